"""AnnData files, read with h5py: the anndata package would constrain the version of pandas."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from omics_lib.errors import InputError
from omics_lib.io.matrix_file import FormatMetadata
from omics_lib.io.text import check_size_limit, read_first_bytes
from omics_lib.preprocessing.scales import MAX_TYPICAL_LOG, is_standardised


def is_h5ad(path: Path) -> bool:
    return read_first_bytes(path, 4) == b"\x89HDF"


def read_h5ad_samples(path: Path) -> pd.DataFrame:
    with _open_h5ad(path) as file:
        return _read_h5ad_frame(file["obs"])


def read_h5ad_matrix(path: Path) -> tuple[pd.DataFrame, FormatMetadata]:
    """Return counts if the file has any, or else ``X`` or ``raw/X``, whichever is not z-scores. Genes are in rows."""
    with _open_h5ad(path) as file:
        samples, selected = _read_h5ad_frame(file["obs"]).index, None
        for key in filter(file.__contains__, ("layers/counts", "layers/raw_counts", "X", "raw/X")):
            genes = _read_h5ad_frame(file["raw/var" if key == "raw/X" else "var"])
            check_size_limit(path.name, len(samples) * len(genes), "cells")
            check_size_limit(path.name, len(samples), "columns")
            values = pd.DataFrame(_read_dense_matrix(file[key]).T, genes.index, samples, dtype=float)
            if "counts" in key or (values.min(axis=None) >= 0 and not (values % 1).any(axis=None)):
                selected, log_base = (key, values, genes), None
                break
            is_scaled = key == "X" and {"mean", "std"} <= set(genes)  # scanpy.pp.scale adds these columns
            if selected is None and not is_scaled and not is_standardised(values):
                selected = key, values, genes
                log_base = _read_log_base(file) if values.max(axis=None) <= MAX_TYPICAL_LOG else None
    if selected is None:
        raise InputError(
            f"{path.name} has no expression values: X is absent or holds z-scores, which have no fold changes. "
            "Store the counts in layers['counts'], or save the object before scaling it."
        )
    key, values, genes = selected
    annotation = genes.select_dtypes(exclude=["number", "bool"])
    return pd.concat([annotation, values], axis=1), FormatMetadata(
        source="AnnData",
        scale="counts" if "counts" in key else None,
        log_base=log_base,
        annotation_columns=tuple(annotation),
        notes=() if key == "X" else (f"{path.name}: the values are read from {key}, not X.",),
    )


@contextmanager
def _open_h5ad(path: Path) -> Iterator[Any]:
    try:
        import h5py
    except ImportError as error:
        raise InputError(
            f"Reading {path.name} requires h5py, which is not installed and has no build for Python 3.15. "
            "Use Python 3.14, or export the matrix and obs as CSV."
        ) from error
    try:
        with h5py.File(path) as file:
            yield file
    except (KeyError, OSError) as error:
        raise InputError(f"{path.name} is not an AnnData file of anndata 0.8 or later. Save it again.") from error


def _read_log_base(file: Any) -> float | None:
    """Return the base that ``scanpy.pp.log1p`` recorded. An absent or null base means the natural logarithm."""
    if "uns/log1p" not in file:
        return None
    base = file["uns/log1p"].get("base")
    return np.e if base is None or base.shape is None else float(base[()])


def _read_h5ad_frame(group: Any) -> pd.DataFrame:
    columns = {name: _read_h5ad_column(group[name]) for name in group.attrs["column-order"]}
    return pd.DataFrame(columns, _read_h5ad_column(group[group.attrs["_index"]]))


def _read_h5ad_column(element: Any) -> np.ndarray | pd.Categorical:
    if hasattr(element, "dtype"):
        return element.asstr()[:] if element.dtype.kind in "OS" else element[:]
    if "codes" in element:
        levels = _read_h5ad_column(element["categories"]).astype(object)
        return pd.Categorical.from_codes(element["codes"][:], levels, bool(element.attrs.get("ordered")))
    return np.where(element["mask"][:], np.array(None), _read_h5ad_column(element["values"]))


def _read_dense_matrix(element: Any) -> np.ndarray:
    if hasattr(element, "dtype"):
        return element[:]
    array_type = {"csr_matrix": sparse.csr_array, "csc_matrix": sparse.csc_array}[element.attrs["encoding-type"]]
    matrix = array_type(tuple(element[key][:] for key in ("data", "indices", "indptr")), tuple(element.attrs["shape"]))
    matrix.check_format()
    return matrix.toarray()

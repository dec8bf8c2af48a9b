"""Saved R objects: matrices, data frames, edgeR and tximport lists, and SummarizedExperiments."""

import gc
import warnings
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from omics_lib.errors import InputError
from omics_lib.io.cache import load_cached_table
from omics_lib.io.matrix_file import FormatMetadata

_ROW_NAME_SLOTS = ("NAMES", "rowRanges.partitioning.NAMES", "rowRanges.ranges.NAMES")
_ROW_DATA_SLOTS = ("elementMetadata", "rowRanges.elementMetadata")


def is_r_file(path: Path) -> bool:
    return path.suffix.lower() in (".rds", ".rda", ".rdata")


def read_r_samples(path: Path) -> pd.DataFrame:
    """Return a data frame, a list's ``samples``, or a SummarizedExperiment's ``colData``."""
    saved = _parse_r_file(path)
    if hasattr(saved, "colData"):
        return _convert_s4_frame(saved.colData, _get_s4_slot(saved, "colData.rownames"))
    return _convert_r_table_to_frame(saved.get("samples") if isinstance(saved, dict) else saved, path)


def read_r_matrix(path: Path) -> tuple[pd.DataFrame, FormatMetadata]:
    """Return a matrix or data frame, a list's ``counts``, or a SummarizedExperiment's counts or else first assay."""
    saved = _parse_r_file(path)
    if hasattr(saved, "colData"):
        saved = _convert_experiment_to_list(saved)
    if not isinstance(saved, dict):
        return _convert_r_table_to_frame(saved, path), FormatMetadata()
    values = _convert_r_table_to_frame(saved.get("counts", saved.get("first_assay")), path)
    genes = pd.DataFrame(saved.get("genes", {}), dtype=object).infer_objects().select_dtypes(exclude=["number", "bool"])
    extra_matrices = {}
    if "length" in saved and "no" in saved.get("countsFromAbundance", ["no"]):
        length = pd.DataFrame(np.asarray(saved["length"]), values.index, values.columns)
        abundance = pd.DataFrame(np.asarray(saved.get("abundance", values / length)), values.index, values.columns)
        extra_matrices = {"abundance": abundance, "length": length}
    return pd.concat([genes.set_axis(values.index), values], axis=1) if genes.size else values, FormatMetadata(
        source="the R object",
        scale="counts" if "counts" in saved else None,
        annotation_columns=tuple(genes),
        extra_matrices=extra_matrices,
    )


def load_cached_r_table(path: Path) -> pd.DataFrame:
    """Return a downloaded R object as a table. Parsing takes seconds, so the result is cached."""
    return load_cached_table(path.name, [path], lambda: _flatten_r_object_to_frame(_parse_r_file(path)))


def _convert_experiment_to_list(experiment: Any) -> dict[str, Any]:
    """Return the slots of a SummarizedExperiment under the names that edgeR and tximport use."""
    assays = _get_s4_slot(experiment, "assays.data.listData") or [None]
    assays = assays if isinstance(assays, dict) else {"": assays[0]}
    name = next((name for name in assays if name == "counts" or name.endswith("gene_counts")), None)
    values = next(iter(assays.values())) if name is None else assays[name]
    row_names = [names for slot in _ROW_NAME_SLOTS if (names := _get_s4_slot(experiment, slot)) is not None]
    if row_names and np.ndim(values) == 2:
        values = pd.DataFrame(np.asarray(values), row_names[0], _get_s4_slot(experiment, "colData.rownames"))
    row_data = [_convert_s4_frame(_get_s4_slot(experiment, slot), None) for slot in _ROW_DATA_SLOTS]
    elements = {"first_assay" if name is None else "counts": values, "genes": max(row_data, key=np.size)}
    element_names = {"abundance": "abundance", "length": "length", "avgTxLength": "length"}
    return elements | {new: assays[old] for old, new in element_names.items() if name and old in assays}


def _get_s4_slot(saved: Any, dotted_name: str) -> Any:
    """Return a nested S4 slot, or None if it is absent or NULL, which rdata represents as a string."""
    slot = reduce(lambda parent, name: getattr(parent, name, None), dotted_name.split("."), saved)
    return None if isinstance(slot, str) else slot


def _convert_s4_frame(frame: Any, row_names: np.ndarray | None) -> pd.DataFrame:
    columns = (_get_s4_slot(frame, "listData") or {}).items()
    return pd.DataFrame({name: pd.Series(column).array for name, column in columns if np.ndim(column) == 1}, row_names)


def _convert_r_table_to_frame(saved: Any, path: Path) -> pd.DataFrame:
    if isinstance(saved, pd.DataFrame):
        return saved
    if getattr(saved, "ndim", 0) == 2 and len(getattr(saved, "coords", ())) == 2:
        return saved.to_pandas()
    raise InputError(
        f"{path.name} has no data frame or dense matrix with row and column names. "
        "In R, save that part alone, as in saveRDS(as.matrix(counts), 'counts.rds')."
    )


def _flatten_r_object_to_frame(saved: Any) -> pd.DataFrame:
    """Keep columns as they are. A vector becomes ``value``, and a list of unequal vectors ``name`` and ``value``."""
    if isinstance(saved, dict) and len(set(map(len, saved.values()))) > 1:
        names = np.repeat(list(saved), list(map(len, saved.values())))
        saved = {"name": names, "value": np.concatenate(list(saved.values()))}
    columns = dict(saved.items()) if hasattr(saved, "items") else {"value": np.asarray(saved)}
    return pd.DataFrame({str(name): pd.Series(column).array for name, column in columns.items()})


def _parse_r_file(path: Path) -> Any:
    from rdata import conversion, parser

    is_rds = path.suffix.lower() == ".rds"
    was_collecting = gc.isenabled()
    gc.disable()  # the parser allocates an object per string, and garbage collection would double the time
    try:
        with warnings.catch_warnings(action="ignore"):  # rdata warns of each class that has no constructor
            parsed = parser.parse_file(path, extension=".rds" if is_rds else ".rda")
            # rdata cannot convert the closures and environments in these slots of a DESeqDataSet.
            slot = (parsed.object if is_rds else parsed.object.value[0]).attributes
            while slot is not None and slot.tag is not None:
                if conversion.convert(slot.tag) in ("design", "dispersionFunction"):
                    slot.value = (slot.tag, slot.value[1])
                slot = slot.value[1]
            saved = conversion.convert(parsed)
    except Exception as error:  # the parser has no exception type of its own
        raise InputError(f"{path.name} cannot be read as an R object. In R, save the table with write.csv.") from error
    finally:
        if was_collecting:
            gc.enable()
    if not is_rds and len(saved) != 1:
        raise InputError(f"{path.name} holds {len(saved)} objects. In R, save the one table with saveRDS.")
    return saved if is_rds else next(iter(saved.values()))

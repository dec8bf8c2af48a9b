"""Null backgrounds: real samples with no known group difference."""

import numpy as np
import pandas as pd

from omics_lib.datasets.public import read_public_tables
from omics_lib.design.design import subtract_group_means
from omics_lib.preprocessing.counts import log_cpm


def load_mouse_backgrounds() -> dict[str, pd.DataFrame]:
    """Return the log CPM of each tissue's ten samples, and of all forty with the tissue means equalised."""
    counts, sample_metadata = read_public_tables("mouse_ageing")
    log_values = log_cpm(counts)
    tissues = {f"mouse {tissue}": log_values[rows.index] for tissue, rows in sample_metadata.groupby("tissue")}
    expressed = {name: x[x.mean(axis=1) >= 1] for name, x in tissues.items()}
    combined = pd.concat(expressed.values(), axis=1, join="inner")
    return expressed | {"mouse, all tissues": _equalise_class_means(combined, sample_metadata["tissue"])}


def load_golub_backgrounds() -> dict[str, pd.DataFrame]:
    """Return log2 intensities of ALL-B, of AML, and of ALL with the subtype means equalised.

    Probes that reach the array's lower limit of 20 are dropped, and each sample's median shift is removed.
    """
    x, sample_metadata = read_public_tables("golub")
    subtype, backgrounds = sample_metadata["subtype"], {}
    for name, subtypes in {"Golub ALL-B": ["ALL-B"], "Golub AML": ["AML"], "Golub ALL": ["ALL-B", "ALL-T"]}.items():
        subset = x.loc[:, subtype.isin(subtypes)]
        log_values = np.log2(subset[subset.min(axis=1) > 20])
        sample_shifts = log_values.sub(log_values.median(axis=1), axis=0).median()
        backgrounds[name] = _equalise_class_means(log_values - sample_shifts, subtype)
    return backgrounds


def _equalise_class_means(x: pd.DataFrame, classes: pd.Series) -> pd.DataFrame:
    """Shift each gene of ``x`` so that every class has the gene's overall mean."""
    return subtract_group_means(x, classes).add(x.mean(axis=1), axis=0)

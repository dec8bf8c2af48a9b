"""Checks that every method makes of its matrix, its labels and its options."""

from collections import Counter
from collections.abc import Collection

import numpy as np
import pandas as pd

from omics_lib.errors import InputError, build_unknown_name_error, format_list
from omics_lib.labels import clean_labels


def validate_matrix(x: pd.DataFrame, name: str = "The matrix") -> np.ndarray:
    """Return a labelled matrix's numbers, which may be missing but not infinite."""
    if not isinstance(x, pd.DataFrame):
        hint = " For AnnData, pass adata.to_df().T." if hasattr(x, "to_df") else ""
        raise InputError(f"{name} must be a DataFrame with genes in rows, not {type(x).__name__}.{hint}")
    if x.empty:
        raise InputError(f"{name} is empty: {x.shape[0]} genes by {x.shape[1]} samples.")
    for kind, ids in (("gene", x.index), ("sample", x.columns)):
        if not ids.is_unique:
            duplicates = format_list(ids[ids.duplicated()].unique())
            raise InputError(f"{name} repeats the {kind} ids {duplicates}. Merge or rename.")
    if text := [column for column, kind in x.dtypes.items() if not pd.api.types.is_numeric_dtype(kind)]:
        raise InputError(f"{name} has columns that are not numbers: {format_list(text)}. Leave them out.")
    values = x.to_numpy(dtype=float)
    if np.isinf(values).any():
        ids = x.index[np.isinf(values).any(axis=1)]
        raise InputError(f"{name} has infinite values in {len(ids):,} genes: {format_list(ids)}. Add 1 before a log.")
    return values


def select_samples(x: pd.DataFrame, described: pd.Index) -> pd.DataFrame:
    """Return the matrix's columns that a sheet describes. Every described sample must be there."""
    if described.has_duplicates:
        raise InputError(f"Samples are listed twice: {format_list(described[described.duplicated()].unique())}.")
    if len(absent := described[~described.isin(x.columns)]):
        is_transposed = described.isin(x.index).mean() > 0.5
        advice = "They match its rows: transpose it." if is_transposed else "Make the names agree."
        raise InputError(
            f"{len(absent)} described samples are not in the matrix: {format_list(absent)}. "
            f"Only in the matrix: {format_list(x.columns[~x.columns.isin(described)])}. {advice}"
        )
    return x if len(described) == x.shape[1] else x.loc[:, x.columns.isin(described)]


def align_weights(weights: pd.DataFrame, x: pd.DataFrame, name: str) -> pd.DataFrame:
    """Return weights or reads in the order of ``x``. They must be 0 or more wherever ``x`` has a value."""
    validate_matrix(weights, f"The table of {name}")
    weights = weights.reindex(index=x.index, columns=x.columns)
    if len(invalid := x.index[(~(weights.to_numpy(dtype=float) >= 0) & x.notna().to_numpy()).any(axis=1)]):
        raise InputError(f"{len(invalid):,} genes have negative or missing {name}: {format_list(invalid)}.")
    return weights


def align_labels(samples: pd.Index, labels: pd.Series, kind: str) -> pd.Series:
    """Return each sample's label as text, joined by name."""
    if not isinstance(labels, pd.Series) or labels.index.has_duplicates:
        raise InputError(f"The {kind} labels must be a Series indexed by sample, each sample once.")
    joined = clean_labels(labels if labels.index.identical(samples) else labels.astype(object).reindex(samples))
    if joined.isna().any():
        raise InputError(f"{joined.isna().sum()} samples have no {kind}: {format_list(samples[joined.isna()])}.")
    return joined


def align_groups(x: pd.DataFrame, groups: pd.Series) -> tuple[pd.DataFrame, pd.Series]:
    """Return the matrix and its groups joined by name, if they allow a comparison."""
    validate_matrix(x)
    if isinstance(groups, pd.Series) and not groups.index.equals(x.columns):
        x = select_samples(x, groups.index)
    groups = align_labels(x.columns, groups, "group")
    check_groups_comparable(groups)
    return x, groups


def check_groups_comparable(groups: pd.Series) -> None:
    sizes = Counter(groups.dropna().tolist())
    if len(sizes) < 2:
        raise InputError(f"All samples are in one group, '{format_list(sizes)}'. A comparison needs at least two.")
    if max(sizes.values()) < 2:
        raise InputError(
            f"Each of the {len(sizes)} groups has one sample ({format_list(sizes)}). "
            "A test needs a group of at least two samples, to see how much replicates vary."
        )


def check_choice(kind: str, choice: object, choices: Collection[object]) -> None:
    if choice not in choices:
        raise build_unknown_name_error(kind, choice, choices)


def check_probability(name: str, value: float) -> None:
    if not 0 < value < 1:
        raise InputError(f"{name} must lie between 0 and 1, not {value}.")


def check_count(name: str, value: int, minimum: int = 1) -> None:
    if not isinstance(value, int | np.integer) or value < minimum:
        raise InputError(f"{name} must be an integer of at least {minimum}, not {value}.")

"""The role of a sample variable, as its name suggests."""

import re

import pandas as pd

_BATCH_WORDS = {"batch", "plate", "lane", "flowcell", "run", "pool", "date", "operator", "kit"}
_HOUSING_WORDS = {"litter", "cage"}
# These count only as a whole name, since the age of a donor is no donor.
_SUBJECT_WORDS = {
    "subject",
    "animal",
    "patient",
    "donor",
    "individual",
    "mouse",
    "pair",
    "family",
    "block",
    "rep",
    "replicate",
}
_QUANTITY_WORDS = {"size", "count", "time", "length", "weight", "temperature", "distance", "speed", "days", "reads"}


def is_batch_column(column_name: str) -> bool:
    """Return whether a column is named like a step of the laboratory's work."""
    return _column_name_contains(column_name, _BATCH_WORDS)


def is_unit_column(column_name: str) -> bool:
    """Return whether a column is named like one of subjects or batches."""
    return _is_subject_or_batch_name(column_name) or _column_name_contains(column_name, _BATCH_WORDS | _HOUSING_WORDS)


def is_numbered_factor(column: pd.Series) -> bool:
    """Return whether numbers are labels, as in ``batch``. In ``pool_volume``, decimals are amounts."""
    column_name = str(column.name)
    return _is_subject_or_batch_name(column_name) or (
        is_unit_column(column_name) and bool((column.dropna() % 1 == 0).all())
    )


def _is_subject_or_batch_name(column_name: str) -> bool:
    return (
        re.sub("(id|no|number)$", "", "".join(_split_column_name(column_name)))
        in _BATCH_WORDS | _HOUSING_WORDS | _SUBJECT_WORDS
    )


def _column_name_contains(column_name: str, words: set[str]) -> bool:
    """As in ``seq_batch`` and ``RunDate``. A litter's size is no litter."""
    return not words.isdisjoint(_split_column_name(column_name)) and _QUANTITY_WORDS.isdisjoint(
        _split_column_name(column_name)
    )


def _split_column_name(column_name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(column_name)).lower()
    return re.findall(r"[a-z]+", re.sub(r"flow.cell", "flowcell", spaced))

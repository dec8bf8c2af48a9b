"""The comparison of a run's results with the figures that its paper printed."""

from decimal import Decimal, InvalidOperation
from enum import StrEnum
from pathlib import Path

import pandas as pd


class PublishedMatch(StrEnum):
    AGREES = "agrees"
    DIFFERS = "differs"
    NOT_COMPUTED = ""


def read_published_figures(chapter: str, study: str = "") -> pd.DataFrame:
    """Return the ``quantity`` and printed ``value`` of each figure that a paper gives for ``study``, or its first."""
    path = Path(__file__).with_name(chapter) / "published.tsv"
    table = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False, index_col="key")
    return table.loc[table["study"] == (study or table["study"].iloc[0]), ["quantity", "value"]]


def compare_with_published(published: str, actual: object) -> PublishedMatch:
    """``actual`` agrees if it rounds to ``published``, or exceeds a bound that is printed as ``"above x"``."""
    if pd.isna(actual):
        return PublishedMatch.NOT_COMPUTED
    try:
        expected, value = Decimal(published.removeprefix("above ")), Decimal(str(actual))
    except InvalidOperation:
        agrees = published == str(actual)
    else:
        tolerance = Decimal(10) ** int(expected.as_tuple().exponent) / 2
        agrees = value > expected if published.startswith("above") else abs(value - expected) <= tolerance
    return PublishedMatch.AGREES if agrees else PublishedMatch.DIFFERS

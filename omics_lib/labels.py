"""Normalise, sort and look up labels and ids."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection

import numpy as np
import pandas as pd

from omics_lib.errors import build_unknown_name_error

_GENOTYPE = re.compile(r"(([a-z])/?\2)+")


def normalise_label(label: object) -> str:
    """Return a key that a label's spellings share. Case is kept only in genotypes, as in AA, Aa and aa."""
    text = " ".join(unicodedata.normalize("NFKC", _convert_label_to_text(label)).split())
    text = re.sub(r"^(-?\d+)\.0$", r"\1", text.removesuffix(".") or text)
    return text if _GENOTYPE.fullmatch(text.casefold()) else text.casefold()


def resolve_label(name: object, choices: Collection[str], kind: str) -> str:
    """Return the one of ``choices`` that ``name`` spells. ``kind`` names them in the error if there is none."""
    spellings = {normalise_label(choice): choice for choice in choices}
    if normalise_label(name) not in spellings:
        raise build_unknown_name_error(kind, name, choices)
    return str(name) if name in choices else spellings[normalise_label(name)]


def _convert_label_to_text(label: object) -> str:
    return f"{label:.15g}" if isinstance(label, float) else str(label)  # a dose of 0 beside 0.5 is not 0.0


def clean_labels(labels: pd.Series) -> pd.Series:
    """Return labels as text, each in its most frequent spelling. Blank labels become missing."""
    texts = [" ".join(_convert_label_to_text(label).split()) if pd.notna(label) else "" for label in labels]
    counts = Counter(texts)
    spelling: dict[str, str | None] = {"": None}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        spelling.setdefault(normalise_label(text), text)
    return pd.Series([spelling[normalise_label(text)] for text in texts], labels.index, dtype=object, name=labels.name)


def get_natural_sort_key(label: object) -> tuple[list[str | int], str]:
    """Return a case-insensitive key that sorts s2 before s10."""
    parts = re.split(r"([0-9]+)", str(label).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], str(label)


def get_levels(labels: pd.Series) -> list[str]:
    """Return the distinct labels, in the order that tables and figures use."""
    return sorted(labels.dropna().unique(), key=get_natural_sort_key)


def is_member(ids: pd.Index | pd.Series, others: pd.Index | pd.Series) -> np.ndarray:
    """Equivalent to ``ids.isin(others)``, and thirty times faster for many strings."""
    return pd.Index(others).unique().get_indexer(ids) >= 0


def merge_rows_by_id(values: pd.DataFrame, ids: pd.Index | pd.Series, *, use_sum: bool) -> pd.DataFrame:
    """Sum or average the rows that share an id. A sum with a missing term is missing."""
    rows = values.groupby(ids, sort=False)
    return rows.sum().where(rows.count().eq(rows.size(), axis=0)) if use_sum else rows.mean()


def look_up_symbols(ids: pd.Index, symbols: pd.Series | None) -> pd.Series:
    """Return the symbol of each of ``ids``, or the id itself if ``symbols`` has none or a blank one."""
    names = pd.Series(ids, ids)
    if symbols is None:
        return names
    symbols = symbols[~symbols.index.duplicated()].reindex(ids)
    return symbols.where(symbols.notna() & (symbols != ""), names)

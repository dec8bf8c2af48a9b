"""Interactions: STRING links and plain edge lists."""

import re
from pathlib import Path

import pandas as pd

from omics_lib.errors import InputError
from omics_lib.io.numbers import parse_numbers
from omics_lib.io.table import is_number, normalise_column_name, read_table
from omics_lib.io.text import FilePath

# In order of preference: STRING's API and BioGRID give symbols beside their own ids.
_NODE_COLUMN_PATTERNS = (
    r"(preferredname|officialsymbolinteractor)[ab]",
    r"(gene|protein|node|symbol|interactor|id|stringid)(name|symbol|id)?[ab12]?|from|to|source|target",
)


def read_edges(path: FilePath, *, min_score: float = 0.4) -> pd.DataFrame:
    """Read pairs of interacting genes.

    Parameters
    ----------
    path
        The pair is in columns named like ``gene_a`` or ``from``, or else in the first two. STRING's downloads, web
        export and API table are known, and their ids lose the species prefix.
    min_score
        The combined score, on a scale of 0 to 1, from which STRING's links are kept.

    Returns
    -------
    DataFrame
        ``gene_a`` and ``gene_b``, with each pair once and no gene with itself.
    """
    table = read_table(path, header=False)
    if table.cells.shape[1] < 2:
        raise InputError(f"{table.file_name} needs two genes on each row.")
    with_header = table.use_first_row_as_header()
    first_row, last_row = with_header.cells.columns, table.cells.iloc[-1].fillna("")
    keys = list(map(normalise_column_name, first_row))
    candidates = ([i for i, key in enumerate(keys) if re.fullmatch(pattern, key)] for pattern in _NODE_COLUMN_PATTERNS)
    node_indices = next((indices[:2] for indices in candidates if len(indices) > 1), None)
    attributes = zip(first_row[2:], last_row.iloc[2:], strict=False)
    if node_indices or any(is_number(last) and first and not is_number(first) for first, last in attributes):
        table = with_header
    if ".sif" in Path(path).suffixes:
        if len(first_row) != 3:
            raise InputError(f"{table.file_name} must have one source, one link type and one target on each line.")
        node_indices = [0, 2]
    pairs = table.cells.iloc[:, node_indices or [0, 1]].fillna("").set_axis(["gene_a", "gene_b"], axis=1)
    is_string_api = table.find_column("stringId_A", "preferredName_A")
    if score_column := table.find_column("combined_score") or (is_string_api and table.find_column("score")):
        score = parse_numbers(table, [score_column])[score_column]
        pairs = pairs[score >= min_score * (1000 if score.median() > 1 else 1)]
        pairs = pairs.apply(lambda ids: ids.str.replace(r"^\d+\.", "", regex=True))
    a, b = pairs["gene_a"], pairs["gene_b"]
    ordered = pd.DataFrame({"gene_a": a.where(a < b, b), "gene_b": b.where(a < b, a)})
    edges = ordered[(a != b) & (ordered["gene_a"] != "")].drop_duplicates(ignore_index=True)
    if edges.empty:
        condition = f" with a score of at least min_score={min_score}" if score_column else ""
        raise InputError(f"{table.file_name} has no pair of two genes{condition}.")
    return edges

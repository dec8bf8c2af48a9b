"""Id mappings: gene to symbol, probe to gene, and transcript to gene."""

import re
from pathlib import Path

import pandas as pd

from omics_lib.errors import InputError
from omics_lib.io import geo, regions
from omics_lib.io.table import UNNAMED, are_row_numbers, is_id_column_name, parse_table
from omics_lib.io.text import FilePath, read_text


def read_annotation(path: FilePath) -> pd.DataFrame:
    """Read a table of ids and their other names.

    Parameters
    ----------
    path
        A table, with or without a header, or a GEO platform.

    Returns
    -------
    DataFrame
        Text, indexed by the first column. An id may be on several rows, and a missing name is blank. Without
        a header, the columns are called ``column 1``, ``column 2`` and so on.
    """
    text = read_text(path)
    if geo.is_geo_text(text):
        return geo.read_platform(path).set_index("probe")[["symbol", "accession"]]
    cells = _parse_id_table(text, Path(path).name, "the id used in the matrix, then its symbol")
    return cells.set_index(cells.columns[0])


def read_transcripts(path: FilePath) -> pd.DataFrame:
    """Read a transcript-to-gene table, with or without a header, or derive one from a GTF or GFF3 file."""
    if regions.is_gff(path):
        return regions.read_gff_transcripts(Path(path))
    return _parse_id_table(read_text(path), Path(path).name, "a transcript and its gene")


def _parse_id_table(text: str, file_name: str, expected_columns: str) -> pd.DataFrame:
    cells = parse_table(text, file_name, header=False).cells.fillna("")
    if _has_header(cells):
        cells = parse_table(text, file_name).cells.fillna("")
    else:
        cells = cells.loc[:, (cells != "").any()].rename(columns=lambda index: f"column {index + 1}")
    if cells.shape[1] < 2:
        raise InputError(f"{file_name} needs two columns: {expected_columns}.")
    if cells.shape[1] > 2 and cells.columns[0] in (UNNAMED, "column 1") and are_row_numbers(cells.iloc[:, 0]):
        cells = cells.iloc[:, 1:]
    return cells.replace(["NA", "#N/A", "---"], "")


def _has_header(cells: pd.DataFrame) -> bool:
    """Return whether the first row differs in kind from the rest. A header mistaken for data just matches no gene."""
    first, rest = cells.iloc[0], cells.iloc[1:]
    has_id_name = any(is_id_column_name(cell) and not (rest[index] == cell).any() for index, cell in first.items())
    above_digits = first[[column.str.contains(r"\d").all() for _, column in rest.items()]]
    has_unnamed_ids = first.iloc[0] == "" and (rest.iloc[:, 0] != "").all()
    return bool(has_id_name or has_unnamed_ids or re.fullmatch(r"\D+", "".join(above_digits)))

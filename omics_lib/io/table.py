"""The one parser of delimited tables. It detects the separator and the header, and leaves every cell as text."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from omics_lib.errors import InputError, format_list
from omics_lib.io.cells import split_line_into_cells, split_text_into_cells
from omics_lib.io.text import FilePath, check_size_limit, read_text

UNNAMED = "(unnamed)"
TOTAL_PATTERN = "(?i:(grand )?totals?:?)"
TEXT_DTYPE = pd.StringDtype("pyarrow", na_value=np.nan)
_ID_COLUMN_NAME = re.compile(
    r"(ensembl)?(gene|transcript|protein|feature|sample|probe(set)?|target|tracking|subject|animal|term|locus|mirna)s?"
    r"(stable)?(ids?|name|tag)?(version)?|id(ref)?|ensembl(id)?|(gene|hgnc|mgi)?symbol|name|query|tx(name|id)"
)
_NUMBER = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+)(e[+-]?\d+)?", re.I)


@dataclass(frozen=True)
class Table:
    """Stripped text cells, indexed by line number. A cell beyond the end of a short line is missing.

    A table that was built from a DataFrame keeps its numeric columns.
    """

    file_name: str
    cells: pd.DataFrame
    separator: str = ","

    @cached_property
    def _columns_by_normalised_name(self) -> dict[str, str]:
        return {normalise_column_name(str(column)): column for column in self.cells.columns.tolist()[::-1]}

    def find_column(self, *names: str) -> str | None:
        """Return the first of the columns ``names`` that exists, ignoring case and punctuation."""
        known = self._columns_by_normalised_name
        columns = (name if name in self.cells else known.get(normalise_column_name(name)) for name in names)
        return next(filter(None, columns), None)

    def require_column(self, *names: str) -> str:
        if (column := self.find_column(*names)) is None:
            raise InputError(f"{self.file_name} needs a column '{names[0]}'. It has: {format_list(self.cells, 12)}.")
        return column

    def get_text_column(self, column: str) -> pd.Series:
        """Return a column as text, with missing cells blank."""
        cells = self.cells[column]
        if cells.dtype != TEXT_DTYPE:  # Arrow formats 7157.0 as 7157
            cells = pd.Series(pa.array(cells).cast(pa.large_string()), cells.index, TEXT_DTYPE, column)
        return cells.fillna("")

    def get_ids(self, column: str, index_name: str = "gene") -> pd.Index:
        """Return a column as an index. A blank id is an error."""
        ids = self.get_text_column(column)
        if ids.empty:
            raise InputError(f"{self.file_name} has no rows of values.")
        if len(blank_lines := ids.index[ids == ""]):
            raise InputError(
                f"{self.file_name}: the column '{column}' is blank on line {format_list(blank_lines)}. "
                "Fill it in, or delete a row that holds only units, totals or a second header."
            )
        return pd.Index(ids.array, name=index_name)

    def use_first_row_as_header(self) -> Table:
        """Use the first row as the column names, in a format whose header is optional."""
        names = self.cells.iloc[0].fillna("").tolist()
        if not names[-1] and self.cells.iloc[1:, -1].fillna("").ne("").all():  # R omits the name of the row names
            names = ["", *names[:-1]]
        cells = self.cells.iloc[1:].set_axis(names, axis=1)
        return replace(self, cells=cells.loc[:, ~cells.columns.duplicated()])


def normalise_column_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def is_id_column_name(name: str) -> bool:
    return _ID_COLUMN_NAME.fullmatch(normalise_column_name(name)) is not None


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def are_row_numbers(column: pd.Series) -> bool:
    """Return whether a column holds the row numbers that R and pandas write, which may be filtered."""
    return bool(column.str.fullmatch(r"0|[1-9]\d{0,7}").all()) and column.astype(int).max() <= 5 * len(column)


def convert_frame_to_table(frame: pd.DataFrame, file_name: str) -> Table:
    """Wrap a DataFrame, with its index as an unnamed first column."""
    frame = frame.rename(columns=str)
    if len(duplicates := frame.columns[frame.columns.duplicated()]):
        raise InputError(f"{file_name}: several columns are named {format_list(duplicates)}. Give each its own name.")
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), TEXT_DTYPE))
    cells = pd.concat([frame.index.to_series(name=UNNAMED).astype(TEXT_DTYPE), frame], axis=1)
    return Table(file_name, cells.set_axis(pd.RangeIndex(1, len(cells) + 1)))


def read_table(path: FilePath, *, header: bool = True) -> Table:
    """Read a delimited table. With ``header=False``, columns are numbered and the first row is data."""
    return parse_table(read_text(path), Path(path).name, header=header)


def parse_table(
    text: str, file_name: str, *, header: bool = True, first_line: int = 1, repeatable: str = "", separator: str = ""
) -> Table:
    """Split text into a ``Table``. Column names that match ``repeatable`` may recur, and are numbered as in R."""
    lines = text[: 2**23].split("\n", 200)[: -1 if len(text) > 2**23 else 200][:200]
    if not any(line.strip() for line in lines):
        raise InputError(f"{file_name} holds no table: its first lines are blank, or far too long.")
    separator = separator or _detect_separator(lines)
    rows = [split_line_into_cells(line, separator) for line in lines]
    if not any(map(any, rows)):
        raise InputError(f"{file_name} is empty.")
    header_index = _find_header_row_index(rows, header)
    body_index = header_index + header
    widths = Counter(len(row) for row in rows[body_index:] if any(row))
    if not widths:
        raise InputError(f"{file_name} has a header but no rows.")
    width = widths.most_common(1)[0][0]
    check_size_limit(file_name, width, "columns")
    body = text[sum(len(line) + 1 for line in lines[:body_index]) :]
    cells = split_text_into_cells(body, file_name, separator=separator, width=width, first_line=body_index + first_line)
    nonempty = np.array([pc.binary_length(column).fill_null(0).to_numpy() > 0 for column in cells.columns]).T
    has_comment_prefix = np.asarray(pc.match_substring_regex(cells[0], "^(#|```)").fill_null(False))
    row_indices = np.flatnonzero(nonempty[:, 1:].any(axis=1) | (nonempty[:, 0] & ~has_comment_prefix))
    if not len(row_indices):
        raise InputError(f"{file_name} has no rows of values.")
    if len(row_indices) < len(cells):
        cells, nonempty = cells.take(row_indices), nonempty[row_indices]
    frame = cells.to_pandas(types_mapper={pa.large_string(): TEXT_DTYPE}.get, use_threads=False)
    frame.index, frame.columns = pd.Index(row_indices + body_index + first_line), pd.RangeIndex(frame.shape[1])
    table = Table(file_name, frame, separator)
    return _name_columns_from_header(table, rows[header_index], nonempty, repeatable) if header else table


def _detect_separator(lines: list[str]) -> str:
    """Return the separator that splits most lines into the same number of cells."""
    content = [line for line in lines if line.strip() and not line.startswith("#")] or lines
    content = content[:-30][:1] + content[-30:]  # the header breaks a tie between commas and semicolons
    scores = {}
    for separator in "\t;,| ":
        widths = Counter(len(split_line_into_cells(line, separator)) for line in content if separator in line)
        scores[separator] = max((count for width, count in widths.items() if width > 1), default=0)
    best = max("\t;,|", key=scores.__getitem__)
    if scores["\t"] >= max(scores[best] - 1, 1):  # R's header is one cell short
        return "\t"
    return best if scores[best] * 2 >= len(content) or scores[best] >= scores[" "] else " "


def _find_header_row_index(rows: list[list[str]], header: bool) -> int:
    """Return the index of the first row with about as many cells as the data, unless that row is a title."""
    cell_counts = [1 + sum(map(bool, row[1:])) if any(row) else 0 for row in rows]  # the id column may be unnamed
    modal_count = Counter(count for count in cell_counts[::-1] if count).most_common(1)[0][0]
    full = [index for index, count in enumerate(cell_counts) if count >= max(modal_count - 1, min(modal_count, 2))]
    has_numbers = [any(map(is_number, rows[index][1:])) for index in full[:10]]
    for index, is_data in zip(full, has_numbers, strict=False):
        if is_id_column_name(rows[index][0]):
            return index
        if is_data:
            break
    first = rows[full[0]]
    preceding = [index for index in range(full[0]) if cell_counts[index] and not rows[index][0].startswith("#")]
    if preceding and (has_numbers[0] or first[-1] in [rows[index][-1] for index in full[1:]]) and first[0]:
        # The first full row is data. R's header is one cell short, and HTSeq leaves annotation columns unnamed.
        previous = rows[preceding[-1]]
        if (header and len(previous) == len(first) - 1) or (len(previous) == len(first) and previous[-1]):
            return preceding[-1]
    if not header and (similar := [index for index in preceding if _differ_only_in_digits(rows[index][0], first[0])]):
        return similar[0]  # a data row with blank cells, not a title
    is_title = first[0].startswith("#") or (cell_counts[full[0]] < modal_count and first[0])
    return full[1] if is_title and len(full) > 2 and has_numbers[2] and not has_numbers[1] else full[0]


def _differ_only_in_digits(first: str, second: str) -> bool:
    return re.sub(r"\d+", "0", first) == re.sub(r"\d+", "0", second) and first != second


def _name_columns_from_header(table: Table, header: list[str], nonempty: np.ndarray, repeatable: str) -> Table:
    """Name the columns, and drop those with neither a name nor a value."""
    cells, used = table.cells, np.flatnonzero(nonempty.any(axis=0)).tolist()
    named_count = max(index for index, name in enumerate(header) if name) + 1
    if used[-1] == named_count and header[0] and nonempty[:, named_count].mean() > 0.5:
        header = ["", *header] if _has_unnamed_row_names(table, header) else header
    header = header + [""] * (cells.shape[1] - len(header))
    header[used[0]] = header[used[0]].lstrip("# ") or UNNAMED
    if unnamed := [index for index in used if not header[index]]:
        raise InputError(
            f"{table.file_name}, line {cells.index[nonempty[:, unnamed[0]]][0]}: column {unnamed[0] + 1} has a value "
            "but no name. Name the column, or put quotation marks around a cell that contains the separator."
        )
    indices, name_counts = {}, Counter[str]()
    for index, name in enumerate(header):
        if name and name_counts[name] and not re.fullmatch(repeatable, name):
            numbers = format_list(number for number, other in enumerate(header, 1) if other == name)
            raise InputError(f"{table.file_name}: columns {numbers} are all named '{name}'. Give each its own name.")
        if name:
            indices[f"{name}.{name_counts[name]}" if name_counts[name] else name] = index
            name_counts[name] += 1
    for index in range(cells.shape[1], len(header)):
        cells[index] = pd.Series(index=cells.index, dtype=TEXT_DTYPE)
    cells = cells if len(indices) == cells.shape[1] else cells[list(indices.values())]
    return replace(table, cells=cells.set_axis(list(indices), axis=1))


def _has_unnamed_row_names(table: Table, header: list[str]) -> bool:
    """Return whether a header that is one cell short lacks its first name, as after R's write.table, not its last."""
    first, second = table.cells[0].fillna(""), table.cells[1].fillna("")
    if not is_id_column_name(header[0]) or are_row_numbers(first) or first.equals(second):
        return True
    return bool(first.str.isdigit().all()) and not any(map(is_number, second))

"""Parse text cells as numbers, in the one decimal convention that fits the whole table."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from omics_lib.errors import InputError
from omics_lib.io.table import TEXT_DTYPE, Table

_MARKERS = ["", "na", "n/a", "n.a.", "nan", "null", "none", "nd", "n.d.", "-", "–", "—", "--", "---", ".", "<na>"]
_SPREADSHEET_ERRORS = ["#n/a", "#div/0!", "#value!", "#num!", "#nv", "#wert!"]
_MISSING_MARKERS = pa.array(_MARKERS + _SPREADSHEET_ERRORS)
_BATCH_CELLS = 2**14
_GROUPING_SPACE = "[ \u00a0\u202f'’]"


def _build_number_pattern(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(([{thousands}]|{_GROUPING_SPACE})\d{{3}})+"
    return rf"^[+−-]?((\d+|{grouped})([{decimal}]\d*)?|[{decimal}]\d+)([eE][+−-]?\d+)?$"


_DECIMAL_POINT, _DECIMAL_COMMA = _build_number_pattern(".", ","), _build_number_pattern(",", ".")


def compute_numeric_proportions(cells: pd.DataFrame) -> pd.Series:
    """Return the proportion of numbers among the first non-missing cells of each column; 1 if all are missing."""
    row_count = min(len(cells), 1000, max(20, 100_000 // max(cells.shape[1], 1)))
    text = cells.loc[:, cells.dtypes == TEXT_DTYPE]
    head = _mask_missing_markers(_stack_text_cells(text, row_count).combine_chunks())
    is_numeric = pc.match_substring_regex(head, f"{_DECIMAL_POINT}|{_DECIMAL_COMMA}")
    numeric, present = (
        np.asarray(mask).reshape(text.shape[1], row_count).sum(axis=1)
        for mask in (is_numeric.fill_null(False), is_numeric.is_valid())
    )
    return pd.Series(np.where(present, numeric / present.clip(1), 1), text.columns).reindex(cells.columns, fill_value=1)


def parse_numbers(table: Table, columns: list[str]) -> pd.DataFrame:
    """Return ``columns`` as floats. Missing-value markers become NaN, and other text is an error that locates it."""
    cells = table.cells[columns]
    text = cells.loc[:, cells.dtypes == TEXT_DTYPE]
    if text.size:
        values = _parse_cells_as_floats(table, text).reshape(text.shape, order="F")
        numbers = pd.DataFrame(values, text.index, text.columns, copy=False)
        cells = numbers if text.shape == cells.shape else cells.assign(**numbers)
    values = cells.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(values).any():
        raise _build_error_at_cell(table, cells, int(np.isinf(values.T).argmax()), "the value is infinite. Correct it.")
    return pd.DataFrame(values, cells.index, columns)


def _parse_cells_as_floats(table: Table, text: pd.DataFrame) -> np.ndarray:
    """Return the values of ``text`` in column-major order."""
    cells = _stack_text_cells(text)
    if cells.null_count:
        index = pc.index(cells.is_null(), True).as_py()
        raise _build_error_at_cell(table, text, index, "the line ends early. Is the file truncated?")
    head = _mask_missing_markers(_stack_text_cells(text.iloc[:, :20], 200).combine_chunks())
    rules_out_comma = pc.match_substring_regex(head, _DECIMAL_COMMA).false_count
    if rules_out_comma or not any(b"." in bytes(chunk.buffers()[2] or b"") for chunk in cells.chunks):
        with suppress(pa.ArrowInvalid):  # the fast path, where no point could be a thousands separator
            return _cast_to_floats(cells)
    cells = _mask_missing_markers(cells.combine_chunks())
    point, comma = (pc.match_substring_regex(cells, p).fill_null(True) for p in (_DECIMAL_POINT, _DECIMAL_COMMA))
    uses_comma = comma.true_count > point.true_count
    if (index := pc.index(comma if uses_comma else point, False).as_py()) >= 0:
        message = f"'{cells[index]}' is not a number in the format of the others. Correct it, or leave it blank."
        raise _build_error_at_cell(table, text, index, message)
    if not point.false_count and not comma.false_count:
        uses_comma = table.separator == ";" and pc.any(pc.match_substring(cells, ",")).as_py()
        if (index := _find_ambiguous_decimal_mark(cells, table.separator)) >= 0:
            message = f"'{cells[index]}' could hold a decimal mark or a thousands separator. Save the table without "
            raise _build_error_at_cell(table, text, index, message + "thousands separators, or with more decimals.")
    cells = pc.replace_substring_regex(cells, f"{_GROUPING_SPACE}|[{'.' if uses_comma else ','}]", "")
    cells = pc.replace_substring(pc.replace_substring(cells, ",", "."), "−", "-")
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _build_error_at_cell(table: Table, cells: pd.DataFrame, flat_index: int, message: str) -> InputError:
    column, row = divmod(flat_index, len(cells))
    location = f"line {cells.index[row]} ({table.cells.iat[row, 0]}), column '{cells.columns[column]}'"
    return InputError(f"{table.file_name}, {location}: {message}")


def _stack_text_cells(cells: pd.DataFrame, row_count: int | None = None) -> pa.ChunkedArray:
    """Return the text cells of the first ``row_count`` rows in column-major order, without copying them."""
    columns = (column.array.__arrow_array__()[:row_count] for _, column in cells.items())
    return pa.chunked_array([chunk for column in columns for chunk in column.chunks], pa.large_string())


def _cast_to_floats(cells: pa.ChunkedArray) -> np.ndarray:
    values = np.empty(len(cells))
    for start in range(0, len(cells), _BATCH_CELLS):
        batch = slice(start, start + _BATCH_CELLS)
        try:
            values[batch] = cells[batch].cast(pa.float64())
        except pa.ArrowInvalid:  # masking is slow, so it is left to the batches that need it
            values[batch] = _mask_missing_markers(cells[batch].combine_chunks()).cast(pa.float64())
    return values


def _find_ambiguous_decimal_mark(cells: pa.Array, separator: str) -> int:
    """Return an index, or -1. Three digits follow every mark, so only the separator and the integers can decide."""
    points, commas = (pc.match_substring(cells, mark) for mark in ".,")
    if separator != ";" and commas.true_count:
        return pc.index(commas, True).as_py()
    has_integers = points.false_count and separator != ","  # a fixed format would give these three decimals too
    return pc.index(points, True).as_py() if separator == ";" or has_integers else -1


def _mask_missing_markers(cells: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(pc.utf8_lower(cells), _MISSING_MARKERS), None, cells)

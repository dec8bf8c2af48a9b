"""Write and read result tables."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from omics_lib.io.text import FilePath
from omics_lib.threads import open_thread_pool

# A spreadsheet would run such a cell as a formula. An apostrophe prefix prevents that, and is itself escaped.
_NEEDS_ESCAPE = re.compile(r"[=+\-@\t\r']")
_NEEDS_QUOTES = re.compile(r'["\t\r\n]')
_DIGITS, _BATCH_CELLS, _MIN_BATCH_ROWS = 10, 100_000, 2_500
_TEXT_COLUMNS = ["gene", "symbol", "term", "name", "group", "trait", "tissues", "missed"]  # where 007 is an id


def write_result(table: pd.DataFrame, path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(_generate_row_batches(table, _DIGITS))


def serialise_result(table: pd.DataFrame, digits: int = _DIGITS) -> bytes:
    """Return tab-separated UTF-8 with the index first, ``digits`` significant digits, and blanks for missing values."""
    return b"".join(_generate_row_batches(table, digits))


def join_strings(strings: pa.Array) -> bytes:
    return pc.binary_join(pa.ListArray.from_arrays([0, len(strings)], strings), "")[0].as_buffer().to_pybytes()


def format_floats(values: np.ndarray, digits: int = _DIGITS) -> pa.Array:
    """Return ``%g`` of each value, or null for NaN. Arrow, five times faster, formats those with no exponent."""
    is_plain = (np.abs(values) >= 1e-4) & (np.abs(values) < 10.0 ** (digits - 1))
    plain = np.where(is_plain, values, 1)
    scales = (10.0 ** np.arange(digits + 4))[digits - 1 - np.floor(np.log10(np.abs(plain))).astype(int)]
    text = pa.array(np.rint(plain * scales) / scales, mask=~is_plain).cast(pa.string())
    is_other = ~is_plain & ~np.isnan(values)
    others = map(f"%.{digits}g".__mod__, (values[is_other] + 0.0).tolist())  # adding 0 turns -0 into 0
    return pc.replace_with_mask(text, pa.array(is_other), pa.array(others, pa.string()))


def read_result(path: FilePath) -> pd.DataFrame:
    """Read a table from a run's ``results`` directory.

    Parameters
    ----------
    path
        The ``.tsv`` file.

    Returns
    -------
    DataFrame
        Indexed by its first column, with all text as it was.
    """
    table = pd.read_csv(
        path, sep="\t", dtype=dict.fromkeys([0, *_TEXT_COLUMNS], str), keep_default_na=False, na_values=[""]
    ).rename(columns=_unescape_cell)
    for column in table.select_dtypes(exclude=["number", "bool"]):
        table[column] = table[column].map(_unescape_cell)
    return table.set_index(table.columns[0])


def _generate_row_batches(table: pd.DataFrame, digits: int) -> Iterator[bytes]:
    """Arrow joins the cells, since to_csv took half of the run of a study with many comparisons."""
    flat = table.reset_index()
    yield "\t".join(map(_format_cell, flat.columns)).encode() + b"\n"
    # A gene's mean in each group recurs in every comparison, and is formatted once.
    keys = table.index.codes[-1] if table.index.nlevels > 1 else np.arange(len(table))
    _, first_rows, genes = np.unique(keys, return_index=True, return_inverse=True)

    def is_repeated_across_comparisons(column: pd.Series) -> bool:
        is_candidate = column.dtype == float and 2 * len(first_rows) <= len(genes)
        return is_candidate and np.array_equal(column, column.to_numpy()[first_rows][genes], equal_nan=True)

    fields: list[pd.Series | pa.Array] = []
    for is_constant, columns in groupby((column for _, column in flat.items()), is_repeated_across_comparisons):
        if is_constant:
            fields.append(_join_cells(_format_column(column.iloc[first_rows], digits) for column in columns))
        else:
            fields.extend(columns)
    batch_size = max(_MIN_BATCH_ROWS, _BATCH_CELLS // len(fields))

    def format_rows(start: int) -> bytes:
        rows = slice(start, start + batch_size)
        cells = (
            _format_column(field.iloc[rows], digits) if isinstance(field, pd.Series) else field.take(genes[rows])
            for field in fields
        )
        return join_strings(pc.binary_join_element_wise(_join_cells(cells), "\n", ""))

    with open_thread_pool(limit_blas=False) as pool:
        yield from pool.map(format_rows, range(0, len(flat), batch_size), buffersize=4)


def _join_cells(columns: Iterable[pa.Array]) -> pa.Array:
    return pc.binary_join_element_wise(*columns, "\t", null_handling="replace")


def _format_column(column: pd.Series, digits: int) -> pa.Array:
    if pd.api.types.is_float_dtype(column):
        return format_floats(column.to_numpy(dtype=float, na_value=np.nan), digits)
    if column.dtype == "str" and not column.str.contains(f"^{_NEEDS_ESCAPE.pattern}|{_NEEDS_QUOTES.pattern}").any():
        return pa.chunked_array(column).cast(pa.string()).combine_chunks()
    return pa.array(list(map(_format_cell, column.tolist())), pa.string(), mask=column.isna().to_numpy())


def _format_cell(value: object) -> str:
    text = f"'{value}" if isinstance(value, str) and _NEEDS_ESCAPE.match(value) else str(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _unescape_cell(cell: object) -> object:
    return cell.removeprefix("'") if isinstance(cell, str) else cell

"""Split delimited lines into columns of text."""

import csv
import re
from itertools import zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from omics_lib.errors import InputError
from omics_lib.io.text import LIMITS, check_size_limit

_STRING = pa.large_string()


def split_line_into_cells(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split() if separator == " " else list(map(str.strip, line.split(separator)))
    try:
        cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a cell exceeds the field size limit, so this is not the line's separator
        cells = [line]
    return [cell.strip() for cell in cells]


def split_text_into_cells(body: str, file_name: str, *, separator: str, width: int, first_line: int) -> pa.Table:
    """Return the stripped cells of ``body``. Cells beyond the end of a short line are null."""
    has_quotes = '"' in body
    if separator == " " and ("  " in body or " \n" in body or "\n " in body):
        body = re.sub(r"(?m)^ +| +$|(?<= ) +", "", body)
    if has_quotes:
        body = _normalise_quotes(body, separator, width)
        if (offset := _find_unclosed_quote(body, separator, width)) is not None:
            line = first_line + body.count("\n", 0, offset)
            raise InputError(f"{file_name}, line {line}: a quotation mark is never closed. Remove it.")
    line_count, ragged_rows = body.count("\n") + 1, dict[int, list[str]]()
    check_size_limit(file_name, line_count * width, "cells")

    def collect_ragged_row(row: pyarrow.csv.InvalidRow) -> str:
        ragged_rows[row.number - 1] = split_line_into_cells(row.text.replace("\n", " "), separator)
        return "skip" if len(ragged_rows) <= LIMITS["lines of uneven length"] else "error"

    names = [str(index) for index in range(width)]
    parse_options = pyarrow.csv.ParseOptions(delimiter=separator, invalid_row_handler=collect_ragged_row)
    parse_options.newlines_in_values, parse_options.ignore_empty_lines = has_quotes, False
    try:
        cells = pyarrow.csv.read_csv(
            pa.py_buffer(body.encode()),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=max(2**21, 2**9 * width)),
            parse_options,
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, _STRING), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        check_size_limit(file_name, len(ragged_rows), "lines of uneven length")
        raise InputError(f"{file_name} is not a table. Look for a quotation mark that is never closed.") from error
    if has_quotes or not body.isascii() or any(space in body for space in " \t" if space != separator):
        cells = pa.table([pc.utf8_trim_whitespace(column) for column in cells.columns], names)
    if not ragged_rows:
        return cells
    max_width = max(map(len, ragged_rows.values()))
    check_size_limit(file_name, max_width, "columns")
    check_size_limit(file_name, line_count * max_width, "cells")
    regular_indices = np.delete(np.arange(len(cells) + len(ragged_rows)), list(ragged_rows))
    padded = {str(index): pa.array(column, _STRING) for index, column in enumerate(zip_longest(*ragged_rows.values()))}
    cells = pa.concat_tables([cells, pa.table(padded or {"0": pa.nulls(len(ragged_rows))})], promote_options="default")
    return cells.take(np.argsort(np.append(regular_indices, list(ragged_rows))))


def _normalise_quotes(body: str, separator: str, width: int) -> str:
    """Remove spaces before opening quotes, and escape an unpaired quote, such as a ditto mark, in a complete line."""
    escaped = re.escape(separator)
    if ' "' in body and separator != " ":
        body = re.sub(f'(?m)(^|{escaped}) +"', r'\1"', body)
    lines = body.split("\n")
    unpaired = [index for index, line in enumerate(lines) if line.count('"') % 2]
    if not unpaired or any(lines[index].count(separator) < width - 1 for index in unpaired):
        return body
    for index in unpaired:
        lines[index] = re.sub(f'{escaped}"([^"{escaped}]*)(?=({escaped}[^"]*)?$)', rf'{separator}"""\1"', lines[index])
    return "\n".join(lines)


def _find_unclosed_quote(body: str, separator: str, width: int) -> int | None:
    """Return the offset of a quoted cell that never ends or spans a whole row. A line break alone is valid."""
    if not any(line.count('"') % 2 for line in body.split("\n")):
        return None
    for cell in re.finditer(f'(?<![^\n{re.escape(separator)}])"([^"]*+(?:""[^"]*+)*+)("?)', body):
        if not cell[2] or ("\n" in cell[1] and cell[1].count(separator) >= max(width - 1, 1)):
            return cell.start()
    return None

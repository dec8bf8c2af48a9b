"""Read a plain file, a gzip file or a workbook as text."""

import csv
import gzip
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from isal import igzip, isal_zlib

from omics_lib.errors import InputError
from omics_lib.io import r_objects

FilePath = str | Path
CHUNK_BYTES = 2**22
_XLSX_SIGNATURE, _XLS_SIGNATURE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_NONEMPTY_CELL = re.compile(rb'c (?:[^<>]* )?r="([A-Z]+)(\d+)"[^<>]*(?<!/)>(?!</)')
# Limits are checked before allocation, since a small file can decompress to a very large one.
LIMITS = {
    "bytes once decompressed": 2**30,
    "bytes in a stream": 100 * 2**30,
    "lines": 15_000_000,
    "rows": 5_000_000,
    "lines of uneven length": 1_000_000,
    "columns": 100_000,
    "cells": 150_000_000,
    "cells in its used range": 20_000_000,
}


def check_size_limit(file_name: str, count: int, unit: str, advice: str = "Keep only the part that you need.") -> None:
    if count > LIMITS[unit]:
        raise InputError(f"{file_name} has more than {LIMITS[unit]:,} {unit}, the limit. {advice}")


@contextmanager
def open_decompressed(path: FilePath) -> Iterator[IO[bytes]]:
    """Open a stream of decompressed bytes. Any read error becomes an ``InputError``."""
    path = Path(path)
    try:
        with path.open("rb") as raw:
            yield cast(IO[bytes], igzip.open(raw)) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
    except (EOFError, gzip.BadGzipFile, isal_zlib.error) as error:  # type: ignore[misc]
        raise InputError(f"{path.name} is a truncated or corrupt gzip file. Copy or download it again.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error


def read_first_bytes(path: FilePath, size: int = 2**16) -> bytes:
    with open_decompressed(path) as stream:
        return stream.read(size)


def read_line_chunks(path: Path) -> Iterator[bytes]:
    """Yield whole lines, about ``CHUNK_BYTES`` at a time, from a file that may not fit in memory."""
    with open_decompressed(path) as stream:
        while chunk := stream.read(CHUNK_BYTES):
            check_size_limit(path.name, stream.tell(), "bytes in a stream")
            yield chunk + stream.readline(CHUNK_BYTES)


def read_text(path: FilePath) -> str:
    """Return the whole file as text. A workbook or an R data frame gives tab-separated lines."""
    path = Path(path)
    if r_objects.is_r_file(path):
        return r_objects.read_r_matrix(path)[0].to_csv(sep="\t", index_label="", float_format="%.15g")
    content = read_first_bytes(path, LIMITS["bytes once decompressed"] + 1)
    check_size_limit(path.name, len(content), "bytes once decompressed")
    if content.startswith((_XLSX_SIGNATURE, _XLS_SIGNATURE)):
        return _convert_workbook_to_text(content, path.name)
    text = decode_text(content, path.name)
    check_size_limit(path.name, text.count("\n"), "lines")
    if not text or text.isspace():
        raise InputError(f"{path.name} is empty.")
    return text


def decode_text(content: bytes, file_name: str) -> str:
    """Decode UTF-8 and normalise line endings."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise InputError(f"{file_name} is not UTF-8 text. Save it again as 'CSV UTF-8' or as .xlsx.")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _convert_workbook_to_text(content: bytes, file_name: str) -> str:
    """Return the first visible, non-empty worksheet as tab-separated lines."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        if content.startswith(_XLSX_SIGNATURE):
            _check_worksheet_sizes(zipfile.ZipFile(io.BytesIO(content)), file_name)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for sheet in workbook.sheets_metadata:
            if sheet.visible != SheetVisibleEnum.Visible or sheet.typ != SheetTypeEnum.WorkSheet:
                continue
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about an unused option
                rows = workbook.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
            if rows:
                writer = csv.writer(text := io.StringIO(), delimiter="\t", lineterminator="\n")
                for row in rows:  # Excel stores the id 7157 as 7157.0
                    writer.writerow([int(cell) if isinstance(cell, float) and cell % 1 == 0 else cell for cell in row])
                return text.getvalue()
    except (CalamineError, zipfile.BadZipFile, zlib.error, KeyError) as error:
        raise InputError(f"{file_name} is not a readable .xlsx or .xls workbook. Save it as .xlsx or CSV.") from error
    raise InputError(f"{file_name} is empty, or its non-empty worksheets are hidden.")


def _check_worksheet_sizes(archive: zipfile.ZipFile, file_name: str) -> None:
    """Calamine allocates a worksheet's whole used range, and aborts the process if the allocation fails."""
    archive.getinfo("xl/workbook.xml")
    check_size_limit(file_name, sum(member.file_size for member in archive.infolist()), "bytes once decompressed")
    for member in archive.namelist():
        if "sheets/" in member:
            columns, last_row = {b"A"}, 0
            for cell in _NONEMPTY_CELL.finditer(archive.read(member)):
                columns.add(cell[1])
                last_row = max(last_row, int(cell[2]))
            width = max(sum((code - 64) * 26**power for power, code in enumerate(name[::-1])) for name in columns)
            check_size_limit(
                file_name, width * last_row, "cells in its used range", "Delete stray cells, or save as CSV."
            )

"""Write result tables as an Excel workbook.

The sheets' XML is joined by Arrow. A writer library takes 2 s for one comparison of 20,000 genes, against 0.1 s.
"""

import io
import re
import zipfile
from collections.abc import Iterable, Mapping
from html import escape

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from omics_lib.io.results import format_floats, join_strings
from omics_lib.threads import open_thread_pool

_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN, _RELATIONS = f"{_SCHEMAS}/spreadsheetml/2006/main", f"{_SCHEMAS}/officeDocument/2006/relationships"
_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_FROZEN_HEADER = (
    '<sheetViews><sheetView workbookViewId="0">'
    '<pane ySplit="1" topLeftCell="A2" state="frozen"/></sheetView></sheetViews>'
)
_MAX_ROWS, _MAX_NAME_LENGTH = 2**20 - 1, 31


def serialise_workbook(tables: Mapping[str, pd.DataFrame]) -> bytes:
    """Return an .xlsx file with a sheet for each table, without its index. Text never becomes a formula or a date."""
    numbers, content = range(1, len(tables) + 1), io.BytesIO()
    sheets = (
        f'<sheet name="{escape(name)}" sheetId="{number}" r:id="r{number}"/>'
        for number, name in enumerate(name_sheets(tables), 1)
    )
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f'<Default Extension="xml" ContentType="{_CONTENT_TYPE}.worksheet+xml"/>'
        f'<Override PartName="/xl/workbook.xml" ContentType="{_CONTENT_TYPE}.sheet.main+xml"/></Types>',
        "_rels/.rels": _render_relationships_xml("officeDocument", ["xl/workbook.xml"]),
        "xl/_rels/workbook.xml.rels": _render_relationships_xml(
            "worksheet", (f"worksheets/sheet{n}.xml" for n in numbers)
        ),
        "xl/workbook.xml": f'<workbook xmlns="{_MAIN}" xmlns:r="{_RELATIONS}">'
        f"<sheets>{''.join(sheets)}</sheets></workbook>",
    }
    with zipfile.ZipFile(content, "w") as archive, open_thread_pool(limit_blas=False) as pool:

        def write_zip_member(name: str, xml: str | bytes) -> None:
            archive.writestr(zipfile.ZipInfo(name), xml, zipfile.ZIP_DEFLATED, 1)  # no timestamp, so runs repeat

        for name, xml in parts.items():
            write_zip_member(name, xml)
        for number, sheet in enumerate(pool.map(_render_sheet_xml, tables.values(), buffersize=2), 1):
            write_zip_member(f"xl/worksheets/sheet{number}.xml", sheet)
    return content.getvalue()


def name_sheets(names: Iterable[str]) -> list[str]:
    """Return valid, distinct sheet names. If shortening makes two equal, all are numbered."""
    cleaned = [re.sub(r"[\[\]*?/\\'\x00-\x1f]", "_", name.replace(":", "x")) for name in names]
    if len({_shorten_sheet_name(name).casefold() for name in cleaned}) < len(cleaned):
        cleaned = [f"{number} {name}" for number, name in enumerate(cleaned, 1)]
    return list(map(_shorten_sheet_name, cleaned))


def _shorten_sheet_name(name: str) -> str:
    """Cut the middle, since an interaction's name differs from a main effect's only at its end."""
    half = _MAX_NAME_LENGTH // 2
    return name if len(name) <= _MAX_NAME_LENGTH else f"{name[:half]}…{name[-half:]}"


def _render_relationships_xml(kind: str, targets: Iterable[str]) -> str:
    items = (
        f'<Relationship Id="r{n}" Type="{_RELATIONS}/{kind}" Target="{target}"/>' for n, target in enumerate(targets, 1)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{"".join(items)}</Relationships>'


def _render_sheet_xml(table: pd.DataFrame) -> bytes:
    table = table.head(_MAX_ROWS)
    header = "".join(_render_cells_xml(pd.Series(table.columns, dtype=str)).to_pylist())
    rows = pc.binary_join_element_wise(
        "<row>", *(_render_cells_xml(column) for _, column in table.items()), "</row>", ""
    )
    start = f'<worksheet xmlns="{_MAIN}">{_FROZEN_HEADER}<sheetFormatPr defaultColWidth="18" defaultRowHeight="15"/>'
    return f"{start}<sheetData><row>{header}</row>".encode() + join_strings(rows) + b"</sheetData></worksheet>"


def _render_cells_xml(column: pd.Series) -> pa.Array:
    if column.dtype.kind in "iuf":
        values = column.to_numpy(dtype=float, na_value=np.nan)
        text, tags = format_floats(np.where(np.isfinite(values), values, np.nan)), ("<c><v>", "</v></c>")
    else:
        text = pa.array(column.astype(str), from_pandas=True).cast(pa.string())
        tags = '<c t="inlineStr"><is><t>', "</t></is></c>"
        for pattern, entity in (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), (r"[\x00-\x08\x0b-\x1f]", " ")):
            text = pc.replace_substring_regex(text, pattern, entity)
    return pc.binary_join_element_wise(tags[0], text, tags[1], "").fill_null("<c/>")

"""Tables as HTML. A long one embeds its result file, from which the browser searches, sorts and downloads rows."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from omics_book.report.formatting import format_count, format_number
from omics_book.report.markup import build_element
from omics_book.report.widgets import compress_to_base64
from omics_lib.io.results import serialise_result

MAX_CELLS, MAX_EXCERPT_CELLS = 300_000, 100_000  # a whole table of that size adds about 2 MB to a page
_EXCERPT_DIGITS = 3
_MAX_STATIC_ROWS, _PREVIEW_ROWS, _MAX_UNWRAPPED_LENGTH = 15, 10, 36
_COLUMN_KINDS = {"boolean": "flag", "mixed": "mixed", "mixed-integer": "mixed"}
_COLUMN_KINDS |= dict.fromkeys(["integer", "floating", "mixed-integer-float"], "number")
# The field's terms for the columns of result files, whose own names show on hovering.
_HEADINGS = {
    "p_value": "P value",
    "q_value": "adjusted P",
    "f_statistic": "F",
    "f_p_value": "F test P",
    "f_q_value": "F test adjusted P",
    "found_again": "stability",
    "discoveries": "significant genes",
    "reads": "library size",
    "samples dealt with": "corrected",
}
_GENE_HEADINGS = {"effect": "log2 fold change", "low": "95% CI from", "high": "95% CI to"}


def render_table(table: pd.DataFrame, path: Path | None, *, name: str | None, front: Sequence[str]) -> Markup:
    """Return a short table as static HTML and a long one as a widget. ``path`` is its result file, if it has one."""
    if len(table) > _MAX_STATIC_ROWS:
        return render_table_widget("omics-table", table, path, name=name, front=front)
    return render_static_table(table, front) if len(table) else build_element("p", "It has no rows.", class_="needs")


def render_table_widget(
    tag: str,
    table: pd.DataFrame,
    path: Path | None,
    *,
    name: str | None,
    front: Sequence[str],
    settings: Mapping[str, Any] | None = None,
    excerpt_cells: int = MAX_EXCERPT_CELLS,
    excerpt_columns: Sequence[str] = (),
    is_essential: np.ndarray | None = None,
) -> Markup:
    """Return an element that embeds ``table`` or, above ``MAX_CELLS``, the essential and top rows of its lists."""
    row_count, notice = format_count(table, "row"), ""
    order = np.argsort(table["p_value"].to_numpy(float), kind="stable") if "p_value" in table else np.arange(len(table))
    is_large = len(table) * (table.shape[1] + table.index.nlevels) > MAX_CELLS
    if is_large and excerpt_columns:
        table = table.filter(excerpt_columns)
    if is_large:
        lists = table.index.codes[0][order] if isinstance(table.index, pd.MultiIndex) else np.zeros(len(table))
        ranks = pd.Series(order).groupby(lists).cumcount().to_numpy()
        is_optional = np.ones(len(table), dtype=bool) if is_essential is None else ~is_essential[order]
        retained = order[np.lexsort((ranks, is_optional))[: excerpt_cells // (table.shape[1] + table.index.nlevels)]]
        rows = "" if len(retained) == len(table) else f" holds the top-ranked {len(retained):,} of {row_count}, and"
        text = f"To stay small, this page{rows} rounds to {_EXCERPT_DIGITS} digits."
        if is_essential is not None and (omitted_count := is_essential.sum() - is_essential[retained].sum()):
            text += f" It lacks {format_count(omitted_count, 'significant row')}."
        notice = build_element("p", text, f" The whole table is results/{name}.tsv." if name else "", class_="omitted")
        excerpt = table.iloc[np.sort(retained)]
        if excerpt_columns and isinstance(excerpt.index, pd.MultiIndex):  # a gene's adjacent rows compress far better
            excerpt = excerpt.iloc[np.argsort(excerpt.index.codes[-1], kind="stable")]
        content = serialise_result(excerpt, _EXCERPT_DIGITS)
    else:
        content = path.read_bytes() if path else serialise_result(table)
    flat = _flatten_index(table)
    preview, headings = flat.iloc[order[:_PREVIEW_ROWS]].reset_index(drop=True), _get_column_headings(flat)
    offset = table.index.nlevels + table.shape[1] - flat.shape[1]  # the file also holds a default index
    columns = [
        {"index": index + offset, "kind": _infer_column_kind(flat.iloc[:, index]), "label": headings[index]}
        for index in _order_columns(flat, front)
    ]
    preview_note = build_element("p", f"{len(preview)} of {row_count}.")
    return build_element(
        tag,
        build_element("div", render_static_table(preview, front), preview_note, class_="preview"),
        notice,
        data_settings=json.dumps({"columns": columns, "name": name or "table", **(settings or {})}),
        **({"data_file": f"{name}.tsv"} if name and not notice else {}),
        data_content=compress_to_base64(content),
    )


def render_static_table(table: pd.DataFrame, front: Sequence[str] = ()) -> Markup:
    """Return a plain HTML table, with the ``front`` columns and then the index first."""
    flat = _flatten_index(table)
    flat = flat.iloc[:, _order_columns(flat, front)]
    kinds = [_infer_column_kind(column) for _, column in flat.items()]
    header = (
        build_element("th", heading, scope="col", class_=kind, title=name)
        for name, heading, kind in zip(flat, _get_column_headings(flat), kinds, strict=True)
    )
    rows = (build_element("tr", *map(_render_cell, row, kinds, strict=True)) for row in flat.astype(object).to_numpy())
    content = build_element("thead", build_element("tr", *header)), build_element("tbody", *rows)
    return build_element("div", build_element("table", *content), class_="scroller", tabindex=0)


def _get_column_headings(table: pd.DataFrame) -> list[str]:
    headings = (
        _HEADINGS | _GENE_HEADINGS if "effect" in table and not {"gene", "symbol"}.isdisjoint(table) else _HEADINGS
    )
    return [headings.get(name, str(name)) for name in table.columns]


def _flatten_index(table: pd.DataFrame) -> pd.DataFrame:
    if table.index.names == [None] and isinstance(table.index, pd.RangeIndex):
        return table
    return table.reset_index(names=[name or "" for name in table.index.names], allow_duplicates=True)


def _order_columns(table: pd.DataFrame, front: Sequence[str]) -> list[int]:
    names = list(table.columns)
    return list(dict.fromkeys([*(names.index(name) for name in front if name in names), *range(len(names))]))


def _infer_column_kind(column: pd.Series) -> str:
    dtype = pd.api.types.infer_dtype(column)
    return "genes" if column.name == "genes" and dtype == "string" else _COLUMN_KINDS.get(dtype, "text")


def _render_cell(value: object, kind: str) -> Markup:
    text = format_number(value)
    if kind == "genes" and len(genes := text.split(", ")) > 3:
        summary = build_element("summary", f"{', '.join(genes[:3])} and {len(genes) - 3:,} more")
        return build_element("td", build_element("details", summary, text))
    return build_element("td", text, class_="long" if len(text) > _MAX_UNWRAPPED_LENGTH else kind)

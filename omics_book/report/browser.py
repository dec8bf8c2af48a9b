"""The gene browser: a table, its volcano plot, and the selected gene in every sample, linked."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from omics_book.plotting import style
from omics_book.report import tables
from omics_book.report.markup import build_element
from omics_book.report.widgets import compress_to_base64
from omics_lib.differential_expression.stability import STABLE_PROPORTION
from omics_lib.labels import is_member, look_up_symbols

MAX_VALUES, MAX_BROWSER_CELLS = 2_000_000, 750_000  # genes × samples at a byte each, and cells of the table
_MAIN_COLUMNS = ["symbol", "effect", "low", "high", "p_value", "q_value", "found_again"]
_MAX_CODE, _MISSING_CODE = 254, 255


def add_symbol_column(table: pd.DataFrame, names: pd.Series | None) -> pd.DataFrame:
    """Return a table of genes with a first column ``symbol``, unless it has one or that would repeat the ids."""
    table = table.rename_axis([*table.index.names[:-1], table.index.names[-1] or "gene"])
    codes, ids = table.index.get_level_values(-1).factorize()
    if "symbol" in table or (symbols := pd.Index(look_up_symbols(ids, names))).equals(ids):
        return table
    return table.assign(symbol=symbols[codes])[["symbol", *table.columns]]


def render_gene_browser(
    table: pd.DataFrame,
    path: Path | None,
    x: pd.DataFrame,
    groups: Mapping[str, pd.Series],
    *,
    names: pd.Series | None,
    left_out: pd.Series | None,
    pairs: pd.Series | None,
    name: str | None,
    front: Sequence[str],
    settings: Mapping[str, Any],
) -> Markup:
    """Return the browser of ``table``, which is saved at ``path``. ``Report.show_gene_browser`` defines the rest."""
    ids = table.index.get_level_values(-1)
    p_values = table.get("p_value")
    ranked = (ids if p_values is None else ids[np.argsort(p_values.to_numpy(), kind="stable")]).unique()
    ranked = ranked[is_member(ranked, x.index)]
    embedded = ranked[: MAX_VALUES // max(x.shape[1], 1)]
    left_out = pd.Series(left_out, dtype=object)
    metadata = {
        "comparisons": list(map(str, table.index.unique(0))) if table.index.nlevels > 1 else [""],
        "genes": list(map(str, embedded)),
        "samples": list(map(str, x.columns)),
        "pairs": None if pairs is None else pd.factorize(pairs.reindex(x.columns))[0].tolist(),
        "designs": {str(key): _encode_group_positions(labels.reindex(x.columns)) for key, labels in groups.items()},
        "untested": [
            list(map(str, each)) for each in (left_out.index, look_up_symbols(left_out.index, names), left_out)
        ],
    }
    html = tables.render_table_widget(
        "omics-genes",
        table,
        path,
        name=name,
        front=["symbol" if "symbol" in table else table.index.names[-1], *front],
        excerpt_cells=MAX_BROWSER_CELLS * table.index.nlevels,
        excerpt_columns=_MAIN_COLUMNS if "effect" in table else (),
        is_essential=(table["q_value"] < settings["q"]).to_numpy() if "q_value" in table else None,
        settings={"levels": table.index.nlevels, "minStability": STABLE_PROPORTION, **settings},
    )
    values = compress_to_base64(_quantise_expression_values(x.loc[embedded]))
    html += build_element("span", data_metadata=compress_to_base64(json.dumps(metadata).encode()), data_values=values)
    if len(embedded) < len(ranked):
        text = f"To keep the page small, only the top {len(embedded):,} of {len(ranked):,} genes can be plotted."
        html += build_element("p", text, class_="omitted")
    return html


def _encode_group_positions(groups: pd.Series) -> dict[str, Any]:
    """Return each sample's position on the x axis: its numeric value, or the index of its group."""
    if groups.dtype.kind in "iuf":
        return {"label": str(groups.name or ""), "positions": [None if pd.isna(v) else float(v) for v in groups]}
    colours = style.assign_group_colours(groups)
    indices = [None if index < 0 else int(index) for index in pd.Index(colours).get_indexer(groups)]
    return {"names": list(map(str, colours)), "colours": list(colours.values()), "positions": indices}


def _quantise_expression_values(x: pd.DataFrame) -> bytes:
    """Return each gene's minimum and step, then a byte for each value, which is finer than a pixel of the plot."""
    values = x.to_numpy(float)
    values = np.where(np.isfinite(values), values, np.nan)
    minimum = np.fmin.reduce(values, axis=1, keepdims=True)
    step = (np.fmax.reduce(values, axis=1, keepdims=True) - minimum) / _MAX_CODE
    codes = np.nan_to_num(((values - minimum) / np.where(step > 0, step, 1)).round(), nan=_MISSING_CODE)
    return np.c_[minimum, step].astype("<f4").tobytes() + codes.astype(np.uint8).tobytes()

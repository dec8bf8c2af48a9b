"""Figures in which each mark is a gene or a term."""

import math
import textwrap
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from omics_book.plotting import style
from omics_book.plotting.charts import create_labelled_row_axes, plot_bars
from omics_book.plotting.point_labels import label_points
from omics_lib.decomposition.components.outliers import Extraction
from omics_lib.differential_expression.differential import Differential
from omics_lib.enrichment.collections import select_top_sets
from omics_lib.labels import is_member
from omics_lib.thresholds import SIGNIFICANCE_LEVEL

_GRID_COLUMNS = 5

type _Highlights = dict[str, tuple[pd.Series | np.ndarray, str]]  # legend label: (gene mask, colour)


def plot_vector_tails(values: pd.Series, chosen: pd.Series, xlabel: str, name: str, *, ax: Axes | None = None) -> Axes:
    """Plot a histogram of ``values`` with the ``chosen`` genes highlighted, on a log axis so that the tails show."""
    ax, edges = style.get_or_create_axes(ax), np.histogram_bin_edges(values, 70)
    highlights = {"other genes": (values, style.GREY), name: (values[chosen], style.ACCENT)}
    handles = {
        label: ax.stairs(np.histogram(subset, edges)[0], edges, fill=True, color=colour, linewidth=0)
        for label, (subset, colour) in highlights.items()
    }
    style.set_log_yscale(ax)
    ax.set_ylim(bottom=0.6)
    style.add_legend(ax, handles)
    return style.label_axes(ax, xlabel, "Genes")


def plot_outlier_scores(result: Extraction, *, ax: Axes | None = None) -> Axes:
    """Plot the genes' scores with the outliers highlighted: a histogram for one vector, else a scatter plot."""
    scores, is_outlier = result.scores[list(result.components)], result.table["outlier"]
    first, *others = (column / column.std() for _, column in scores.items())
    labels = [f"Score on vector {number} (SD)" for number in result.components]
    if not others:
        return plot_vector_tails(first, is_outlier, labels[0], "outliers", ax=ax)
    ax = style.get_or_create_axes(ax)
    _draw_gene_points(ax, first, others[0], {"outliers": (is_outlier, style.ACCENT)})
    return style.label_axes(ax, labels[0], labels[1])


def plot_volcano(
    result: Differential,
    marked: pd.Index | None = None,
    *,
    q: float = SIGNIFICANCE_LEVEL,
    names: pd.Series | None = None,
    named: int | Iterable[str] = 8,
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Plot −log10 P against log2 fold change, with a line at the false discovery rate ``q``.

    Significant genes are coloured by direction, unless ``marked`` gives outliers to colour. ``named`` is the genes to
    label, or how many of the top-ranked ones.
    """
    ax, table = style.get_or_create_axes(ax), result.table.dropna(subset=["effect", "p_value"])
    log_p, significant = -np.log10(table["p_value"].clip(1e-300)), table["q_value"] < q
    highlights = (
        _colour_genes_by_direction(table, q)
        if marked is None
        else {"outliers": (is_member(table.index, marked), style.ACCENT)}
    )
    _draw_gene_points(ax, table["effect"], log_p, highlights)
    _label_genes(ax, table["effect"], log_p, _select_labelled_genes(table[significant], named), names)
    if significant.any():
        ax.axhline(log_p[significant].min(), color=style.INK, linestyle="--", linewidth=0.6)
    return style.label_axes(ax, f"log2 fold change ({style.truncate_label(result.comparison, 40)})", "−log10 P", title)


def plot_volcano_grid(results: Mapping[str, Differential], *, q: float = SIGNIFICANCE_LEVEL) -> Axes:
    """Plot a small volcano plot for each comparison, all on the same scales."""
    columns = min(len(results), _GRID_COLUMNS)
    rows = math.ceil(len(results) / columns)
    height = 0.2 + 1.5 * rows
    # Fixed margins, since a layout engine would measure every panel.
    margins = {"left": 0.08, "right": 0.99, "bottom": 0.45 / height, "top": 1 - 0.45 / height}
    figure = Figure((style.WIDE[0], height))
    grid = figure.add_gridspec(rows, columns, **margins, wspace=0.08, hspace=0.6)
    for index, (name, result) in enumerate(results.items()):
        first = next(iter(figure.axes), None)
        ax, table = style.limit_ticks(figure.add_subplot(grid[index], sharex=first, sharey=first), 3), result.table
        log_p = -np.log10(table["p_value"].clip(1e-300))
        _draw_thinned_points(ax, table["effect"], log_p, _colour_genes_by_direction(table, q), grid_size=120)
        ax.set_title(textwrap.fill(style.truncate_label(name, 50), 20), size=style.SMALL - 1, weight="normal", pad=2)
        ax.tick_params(labelleft=index % columns == 0, labelbottom=index >= len(results) - columns)
    figure.supxlabel("log2 fold change", size=9)
    figure.supylabel("−log10 P", size=9, x=0.005)
    return figure.axes[0]


def plot_ma(
    result: Differential,
    *,
    q: float = SIGNIFICANCE_LEVEL,
    names: pd.Series | None = None,
    named: int | Iterable[str] = 6,
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Plot log2 fold change against mean expression, coloured and labelled as in :func:`plot_volcano`."""
    ax, table = style.get_or_create_axes(ax), result.table.dropna(subset=["effect", "p_value"])
    mean = result.mean.reindex(table.index)
    _draw_gene_points(ax, mean, table["effect"], _colour_genes_by_direction(table, q))
    _label_genes(ax, mean, table["effect"], _select_labelled_genes(table[table["q_value"] < q], named), names)
    ax.axhline(0, color=style.INK, linewidth=0.6)
    return style.label_axes(ax, "Mean expression, log2", "log2 fold change", title)


def plot_term_dots(
    terms: pd.DataFrame, *, q: float = SIGNIFICANCE_LEVEL, count: int = 12, title: str = "", ax: Axes | None = None
) -> Axes:
    """Plot the top terms of ``gene_set_test`` by mean log2 fold change. Hollow markers are not significant."""
    top_terms = select_top_sets(terms, count)
    names = style.truncate_labels(top_terms["name"], 40)
    ax = create_labelled_row_axes(
        ax, [f"{name} ({size:,})" for name, size in zip(names, top_terms["size"], strict=True)]
    )
    effects, rows = top_terms["effect"].to_numpy(), np.arange(len(top_terms))
    handles: dict[str, Artist] = {}
    for direction, colour, marker in (("up", style.UP, "^"), ("down", style.DOWN, "v")):
        mask = (top_terms["direction"] == direction).to_numpy()
        face_colours = [colour if value < q else "white" for value in top_terms.loc[mask, "q_value"]]
        ax.hlines(rows[mask], 0, effects[mask], colour, linewidth=1)
        ax.scatter(effects[mask], rows[mask], 30, face_colours, marker=marker, edgecolors=colour, zorder=3)
        handles |= style.build_legend_handles({direction: colour}, marker)
    if (top_terms["q_value"] >= q).any():
        handles[f"adjusted P ≥ {q:g}"] = Line2D(
            [], [], color=style.INK, marker="^", markersize=5, fillstyle="none", linestyle=""
        )
    ax.vlines(np.zeros(len(rows)), rows - 0.15, rows + 0.15, style.INK, linewidth=0.8)
    style.add_legend(ax, handles)
    return style.label_axes(ax, "Mean log2 fold change", title=title)


def plot_term_bars(
    enrichment: pd.DataFrame, *, q: float = SIGNIFICANCE_LEVEL, count: int = 8, title: str = "", ax: Axes | None = None
) -> Axes:
    """Plot the top terms' adjusted P values, with a line at ``q``."""
    top_terms = enrichment.head(count)
    log_p = pd.Series(-np.log10(top_terms["q_value"].clip(1e-300).to_numpy()), top_terms["name"])
    return plot_bars(log_p, "−log10 adjusted P", title=title, level=-np.log10(q), ax=ax)


def _colour_genes_by_direction(table: pd.DataFrame, q: float) -> _Highlights:
    significant = table["q_value"] < q
    down, up = significant & (table["effect"] < 0), significant & (table["effect"] > 0)
    return {f"{down.sum():,} down": (down, style.DOWN), f"{up.sum():,} up": (up, style.UP)}


def _draw_thinned_points(
    ax: Axes, x: pd.Series, y: pd.Series, highlights: _Highlights, *, grid_size: int = 600
) -> None:
    """Of the points of one colour that share a cell of the grid, which is about a pixel, only one is drawn."""
    x_cell, y_cell = (np.rint(grid_size * (each - each.min()) / (each.max() - each.min() or 1)) for each in (x, y))
    cells = (x_cell * (grid_size + 1) + y_cell).to_numpy()
    background = ~np.any([mask for mask, _ in highlights.values()], axis=0)
    for mask, colour in [(background, style.GREY), *highlights.values()]:
        size = 5 if np.sum(mask) < 100 and colour != style.GREY else 3.5
        rows = np.flatnonzero(mask)[~pd.Index(cells[mask]).duplicated()]
        ax.plot(x.iloc[rows], y.iloc[rows], ".", markersize=size, mew=0, color=colour, rasterized=len(x) > style.DENSE)


def _draw_gene_points(ax: Axes, x: pd.Series, y: pd.Series, highlights: _Highlights) -> None:
    _draw_thinned_points(ax, x, y, highlights)
    ax.margins(0.08)
    style.add_legend(
        ax,
        style.build_legend_handles(
            {name: colour for name, (_, colour) in highlights.items()} | {"other genes": style.GREY}
        ),
    )


def _select_labelled_genes(significant: pd.DataFrame, named: int | Iterable[str]) -> list[str]:
    """Return the top-ranked genes, reserving up to a third of the labels for each direction."""
    if not isinstance(named, int):
        return list(named)
    significant = significant.sort_values("p_value", kind="stable")
    top_by_direction = significant.groupby(significant["effect"] > 0).head(named // 3)
    return list(dict.fromkeys([*top_by_direction.index, *significant.index[:named]]))[:named]


def _label_genes(ax: Axes, x: pd.Series, y: pd.Series, genes: list[str], names: pd.Series | None) -> None:
    genes = [gene for gene in genes if gene in x.index]
    labels = genes if names is None else [names.get(gene, gene) for gene in genes]
    label_points(ax, np.c_[x[genes], y[genes]], labels, avoid=np.c_[x, y], italic=True)

"""Heat maps."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator

from omics_book.plotting import style
from omics_book.plotting.samples import sort_samples_by_group
from omics_lib.qc.sample_pca import SampleMap

_MAX_ROW_LABELS, _MAX_COLUMN_LABELS = 50, 32
_MAX_ANNOTATED_SIZE = 12


def plot_heatmap(
    table: pd.DataFrame,
    label: str,
    *,
    limits: tuple[float, float] | None = None,
    numbers: bool = True,
    groups: pd.Series | None = None,
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Plot ``table`` as a heat map, annotated with its ``numbers`` up to 12 × 12. Negative ``limits`` diverge at 0.

    With ``groups``, the columns are samples in group order, under a strip of the groups' colours.
    """
    is_annotated = numbers and max(table.shape) <= _MAX_ANNOTATED_SIZE
    rows, columns = (style.truncate_labels(names, 28) for names in table.axes)
    cell_width, cell_height = (0.37, 0.28) if is_annotated else (style.LINE, style.LINE)
    if len(rows) > (_MAX_COLUMN_LABELS if rows == columns else _MAX_ROW_LABELS):
        rows = []
    if len(columns) > _MAX_COLUMN_LABELS:
        columns = []
    is_rotated = 1.1 * style.estimate_label_inches(columns) > cell_width
    width = style.estimate_label_inches(rows) + (0.15 if is_annotated else 0.85) + cell_width * len(columns)
    height = 0.75 + (style.estimate_label_inches(columns) if is_rotated else 0) + cell_height * len(rows)
    ax = style.get_or_create_axes(ax, (_clip_figure_width(width), max(height, 2) if rows else style.PANEL[1]))
    if groups is not None:
        _draw_group_colour_bar(ax, groups.reindex(table.columns))
    image = _draw_heatmap_cells(ax, table, "" if is_annotated else label, limits)
    ax.set_xticks(range(len(columns)), columns, rotation=90 if is_rotated else 0)
    ax.set_yticks(range(len(rows)), rows)
    if is_annotated:
        _annotate_heatmap_cells(ax, table, image)
    return style.label_axes(ax, label if is_annotated else "", title=title)


def plot_gene_heatmap(
    x: pd.DataFrame,
    groups: pd.Series,
    genes: Iterable[str],
    *,
    names: pd.Series | None = None,
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Plot the mean-centred ``genes`` in every sample, sorted by the group in which each is highest."""
    values = x.loc[list(genes), sort_samples_by_group(x.columns, groups)]
    values = values.sub(values.mean(axis=1), axis=0)
    peak_group = values.T.groupby(groups, sort=False).mean().fillna(0).to_numpy().argmax(axis=0)
    values = values.iloc[np.argsort(peak_group, kind="stable")]
    is_labelled = len(values) <= _MAX_ROW_LABELS
    labels = values.index if names is None else [names.get(gene, gene) for gene in values.index]
    rows = style.truncate_labels(labels, 26, style.truncate_description) if is_labelled else []
    width = style.estimate_label_inches(rows) + 0.85 + style.LINE * values.shape[1]
    ax = style.get_or_create_axes(
        ax, (_clip_figure_width(width), 0.7 + style.LINE * max(len(rows), 6) if is_labelled else 5)
    )
    limit = float(np.nanquantile(values.abs(), 0.98)) if values.size else 0
    ax.set_yticks(range(len(rows)), rows, style="italic")
    _label_samples(ax, values, groups)
    _draw_heatmap_cells(ax, values, "log2, from the gene's mean", (-limit, limit) if limit > 0 else (-1, 1))
    return style.label_axes(ax, title=title)


def plot_sample_correlation(
    x: pd.DataFrame | SampleMap, groups: pd.Series, *, title: str = "", ax: Axes | None = None
) -> Axes:
    """Plot the correlation of every pair of samples, sorted by group."""
    correlation = x.correlation if isinstance(x, SampleMap) else x.corr()
    order = sort_samples_by_group(correlation.columns, groups)
    correlation = correlation.loc[order, order].mask(np.eye(len(order), dtype=bool))
    rows = style.truncate_labels(order, 16) if len(order) <= _MAX_COLUMN_LABELS else []
    width = _clip_figure_width(style.estimate_label_inches(rows) + 0.95 + style.LINE * len(rows))
    ax = style.get_or_create_axes(ax, (width, max(2.4, 0.6 + style.LINE * len(rows))))
    ax.set_yticks(range(len(rows)), rows)
    _label_samples(ax, correlation, groups)
    _draw_heatmap_cells(ax, correlation, "Correlation", None)
    return style.label_axes(ax, title=title)


def plot_component_associations(mapped: SampleMap, *, title: str = "", ax: Axes | None = None) -> Axes:
    """Plot the proportion of each principal component's variance that each sample variable explains."""
    variables = mapped.explained.max(axis=1).nlargest(12).index
    explained = mapped.explained.loc[variables].set_axis(style.truncate_labels(variables, 20))
    ax = plot_heatmap(explained, "Proportion of variance explained", limits=(0, 1), title=title, ax=ax)
    ax.set_xticks(range(len(mapped.share)), [f"{name}\n{share:.0%}" for name, share in mapped.share.items()])
    return ax


def _clip_figure_width(width: float) -> float:
    return float(np.clip(width, style.PANEL[0], style.WIDE[0]))


def _draw_heatmap_cells(ax: Axes, table: pd.DataFrame, label: str, limits: tuple[float, float] | None) -> AxesImage:
    low, high = limits or (None, None)
    colour_map = "RdBu_r" if low is not None and low < 0 else "Blues"
    values = table.to_numpy(float) if table.size else np.full(np.maximum(table.shape, 1), np.nan)
    image = ax.imshow(values, colour_map, aspect="auto", interpolation="none", vmin=low, vmax=high)
    if label:
        colour_bar = ax.figure.colorbar(image, ax=ax, ticks=MaxNLocator(4), aspect=22, pad=0.03)
        colour_bar.set_label(label, size=style.SMALL)
        colour_bar.ax.spines[:].set_visible(False)
    ax.set_facecolor("#C9CCD1")  # missing values
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    return image


def _annotate_heatmap_cells(ax: Axes, table: pd.DataFrame, image: AxesImage) -> None:
    decimals = 0 if all(map(pd.api.types.is_integer_dtype, table.dtypes)) else 2
    for (row, column), value in np.ndenumerate(table.to_numpy(float)):
        if np.isfinite(value):
            luminance = np.dot(image.to_rgba(np.array(value))[:3], [0.3, 0.6, 0.1])
            text, colour = f"{value:.{decimals}f}", "white" if luminance < 0.5 else style.INK
            ax.text(column, row, text, ha="center", va="center", size=style.SMALL, color=colour, in_layout=False)


def _label_samples(ax: Axes, table: pd.DataFrame, groups: pd.Series) -> None:
    """Draw the groups above the columns, and the sample ids below unless there are too many."""
    columns = style.truncate_labels(table.columns, 16) if table.shape[1] <= _MAX_COLUMN_LABELS else []
    ax.set_xticks(range(len(columns)), columns, rotation=90)
    style.increase_figure_height(ax, style.estimate_label_inches(columns))
    _draw_group_colour_bar(ax, groups.reindex(table.columns))


def _draw_group_colour_bar(ax: Axes, labels: pd.Series) -> None:
    colours = style.assign_group_colours(labels)
    for name in style.get_group_order(labels):
        positions = np.flatnonzero(labels == name)
        limits, transform = [positions[0] - 0.45, positions[-1] + 0.45], ax.get_xaxis_transform()
        ax.plot(
            limits,
            [1.025] * 2,
            color=colours[str(name)],
            lw=5,
            solid_capstyle="butt",
            transform=transform,
            clip_on=False,
        )
    style.add_legend(ax, style.build_legend_handles(colours, "s"))

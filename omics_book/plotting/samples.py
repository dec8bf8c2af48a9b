"""Figures in which each mark is a sample."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.gridspec import GridSpecBase

from omics_book.plotting import style
from omics_book.plotting.charts import plot_scatter
from omics_book.plotting.point_labels import label_points
from omics_lib.labels import get_natural_sort_key
from omics_lib.qc.sample_pca import SampleMap, map_samples

_MAX_SAMPLE_LABELS = 24


def plot_by_group(
    values: pd.Series,
    groups: pd.Series,
    ylabel: str,
    *,
    pairs: pd.Series | None = None,
    marked: Iterable[str] = (),
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Plot every sample and each group's mean. Lines join ``pairs``, and the ``marked`` samples are labelled."""
    ax = style.get_or_create_axes(ax)
    points = _draw_strip_plot(ax, values, groups, pairs)
    _highlight_samples(ax, points, marked)
    style.label_categories(ax, style.get_group_order(groups.reindex(values.index)))
    return style.label_axes(ax, "", ylabel, title)


def plot_gene_panels(
    x: pd.DataFrame,
    groups: pd.Series,
    genes: Iterable[str],
    *,
    names: pd.Series | None = None,
    pairs: pd.Series | None = None,
    ylabel: str = "Expression, log2",
    columns: int = 3,
    ax: Axes | None = None,
) -> Axes:
    """Plot a small panel for each gene, with every sample. Three ``columns`` fill a panel's width, six a page's."""
    genes = list(genes)
    columns = max(min(columns, len(genes)), 1)
    rows = max(math.ceil(len(genes) / columns), 1)
    grid: GridSpecBase
    if ax is None:
        width = style.PANEL[0] if columns <= 3 else style.WIDE[0]
        figure = style.create_figure((width, 1.1 + 0.85 * rows if rows > 1 else 2.3))
        grid = figure.add_gridspec(rows, columns)
    else:
        subplot_spec, root_figure = ax.get_subplotspec(), ax.get_figure(root=True)
        assert subplot_spec is not None and root_figure is not None
        figure, grid = root_figure, subplot_spec.subgridspec(rows, columns)
        ax.remove()
    panels = [style.limit_ticks(figure.add_subplot(grid[index]), 3) for index in range(max(len(genes), 1))]
    titles = style.truncate_labels(genes if names is None else [names.get(gene, gene) for gene in genes], 11)
    for panel, gene, title in zip(panels, genes, titles, strict=False):
        _draw_strip_plot(panel, x.loc[gene], groups, pairs, size=16)
        panel.set_xticks([])
        panel.set_title(
            title,
            loc="center" if style.measure_text_width(title) < 10 else "right",
            size=style.SMALL,
            style="italic",
            weight="normal",
            pad=3,
        )
    figure.supylabel(ylabel, size=9)
    style.add_legend(panels[0], style.build_legend_handles(style.assign_group_colours(groups.reindex(x.columns))))
    return panels[0]


def plot_sample_pca(
    x: pd.DataFrame | SampleMap,
    groups: pd.Series,
    *,
    marked: Iterable[str] = (),
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Plot the samples on their first two principal components. The ``marked`` are circled and labelled first."""
    mapped = x if isinstance(x, SampleMap) else map_samples(x, groups.to_frame("group"), components=2)
    points = mapped.scores.reindex(columns=["PC1", "PC2"], fill_value=0)
    labels = (f"{axis} ({mapped.share.get(axis, 0):.0%} of variance)" for axis in points)
    ax = plot_scatter(points["PC1"], points["PC2"], *labels, groups=groups, title=title, ax=ax)
    ax.margins(0.12)
    distances = ((points - points.groupby(groups).transform("median")) ** 2).sum(axis=1)
    _highlight_samples(
        ax, points, marked, unmarked=distances.nlargest(len(points) if len(points) <= _MAX_SAMPLE_LABELS else 4).index
    )
    return ax


def plot_sample_bars(
    values: pd.Series,
    groups: pd.Series,
    label: str,
    *,
    marked: Iterable[str] = (),
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Plot a bar for each sample. Beyond 24 samples, plot points, circle the ``marked`` and label the lowest."""
    if len(values) > _MAX_SAMPLE_LABELS:
        ax = style.get_or_create_axes(ax)
        points = _draw_strip_plot(ax, values, groups, None)
        _circle_samples(ax, points, marked)
        _label_samples(ax, points, values.nsmallest(2).index)
        ax.set_ylim(min(0, values.min()), 1.1 * values.max() or 1)
        style.label_categories(ax, style.get_group_order(groups.reindex(values.index)))
        return style.label_axes(ax, "", label, title)
    values = values[sort_samples_by_group(values.index, groups)]
    ax = style.get_or_create_axes(ax, (style.PANEL[0], 1 + style.LINE * max(len(values), 6)))
    labels, highlighted = groups.reindex(values.index), set(marked)
    colours = style.assign_group_colours(labels)
    ax.barh(range(len(values)), values, 0.72, color=[colours.get(str(group), style.GREY) for group in labels])
    ax.set_yticks(range(len(values)), style.truncate_labels(values.index, 18))
    for sample, text in zip(values.index, ax.get_yticklabels(), strict=True):
        if sample in highlighted:
            text.set(color=style.UP, weight="bold")
    ax.set_ylim(len(values) - 0.4, -0.6)
    ax.tick_params("y", length=0)
    style.add_legend(ax, style.build_legend_handles(colours, "s"))
    return style.label_axes(ax, label, "", title)


def plot_membership(
    membership: pd.DataFrame, *, groups: pd.Series | None = None, title: str = "", ax: Axes | None = None
) -> Axes:
    """Plot each sample's class memberships as a stacked bar. With many samples, only the groups are labelled."""
    sample_count = membership.shape[1]
    is_labelled = sample_count <= (_MAX_SAMPLE_LABELS if groups is not None else 40)
    width = style.PANEL[0] if sample_count <= (16 if is_labelled else 60) else style.WIDE[0]
    ax, handles = style.get_or_create_axes(ax, (width, 2.5)), {}
    tops, half_width = membership.cumsum(), 0.4 if is_labelled else 0.5
    edges = (np.arange(sample_count)[:, None] + [-half_width, half_width]).ravel()
    colours = style.assign_colours(f"class {factor}" for factor in membership.index)
    for factor, (name, colour) in zip(membership.index, colours.items(), strict=True):
        # One patch of steps, with a gap after each sample, is far faster than a patch for each bar.
        top, height = (np.c_[each.loc[factor], np.zeros(sample_count)].ravel()[:-1] for each in (tops, membership))
        handles[name] = ax.stairs(top, edges, baseline=top - height, fill=True, color=colour, linewidth=0)
    if is_labelled:
        style.label_categories(ax, _append_group_names(membership.columns, groups))
    else:
        labels = pd.Series(groups, dtype=object).reindex(membership.columns).reset_index(drop=True)
        runs = [run for _, run in labels.groupby((labels != labels.shift()).cumsum()) if len(run) > sample_count / 40]
        ax.vlines([run.index[0] - 0.5 for run in runs[1:]], 0, 1, style.INK, linewidth=1.2)
        style.label_categories(ax, [run.iloc[0] for run in runs], [np.mean(run.index) for run in runs])
    ax.set(xlim=(-0.6, sample_count - 0.4), ylim=(0, 1))
    style.add_legend(ax, handles)
    return style.label_axes(ax, "", "Membership", title)


def sort_samples_by_group(samples: Iterable[str], groups: pd.Series) -> list[str]:
    """Return ``samples`` in group order, then in natural order."""
    positions = {name: position for position, name in enumerate(style.get_group_order(groups))}
    return sorted(
        samples, key=lambda sample: (positions.get(groups.get(sample), len(positions)), get_natural_sort_key(sample))
    )


def _draw_strip_plot(
    ax: Axes, values: pd.Series, groups: pd.Series, pairs: pd.Series | None, size: int = 28
) -> pd.DataFrame:
    """Draw each group's samples side by side, and return their coordinates."""
    groups = groups.reindex(values.index)
    names = style.get_group_order(groups)
    colours = style.assign_group_colours(groups)
    points = pd.DataFrame({"x": np.nan, "y": values.astype(float)})
    for position, name in enumerate(names):
        members = values.index[groups == name]
        members = members.sort_values() if pairs is None else pairs.reindex(members).sort_values().index
        points.loc[members, "x"] = position + np.linspace(-0.3, 0.3, len(members) + 2)[1:-1]
    points = points.dropna().sort_values("x")
    if pairs is not None:
        segments = [np.r_[pair.to_numpy(), [[np.nan, np.nan]]] for _, pair in points.groupby(pairs)]
        ax.plot(*np.concatenate([np.empty((0, 2)), *segments]).T, color=style.GREY, linewidth=0.7)
    face_colours = [colours[str(group)] for group in groups[points.index]]
    ax.scatter(points["x"], points["y"], size if len(points) <= 40 else size / 2, face_colours, linewidths=0, zorder=3)
    positions = np.arange(len(names))
    means = values.groupby(groups.astype(object)).mean().reindex(names)
    ax.hlines(means, positions - 0.34, positions + 0.34, colors=style.INK, linewidth=1)
    ax.set_xlim(-0.6, len(names) - 0.4)
    ax.margins(y=0.1)
    return points


def _highlight_samples(ax: Axes, points: pd.DataFrame, marked: Iterable[str], unmarked: Iterable[str] = ()) -> None:
    _label_samples(ax, points, [*_circle_samples(ax, points, marked), *unmarked])


def _circle_samples(ax: Axes, points: pd.DataFrame, marked: Iterable[str]) -> list[str]:
    highlighted = [sample for sample in marked if sample in points.index]
    ax.plot(*points.loc[highlighted].to_numpy().T, "o", markersize=9, fillstyle="none", color=style.UP, mew=0.9)
    return highlighted


def _label_samples(ax: Axes, points: pd.DataFrame, samples: Iterable[str]) -> None:
    labelled = [sample for sample in dict.fromkeys(samples) if sample in points.index][:_MAX_SAMPLE_LABELS]
    labels = pd.Series(style.truncate_labels(points.index, 18), points.index)
    label_points(ax, points.loc[labelled], labels[labelled], avoid=points)


def _append_group_names(samples: Iterable[str], groups: pd.Series | None) -> list[str]:
    """Return each sample's id, followed by its group unless the id contains it."""
    return [
        sample if groups is None or groups[sample] in str(sample) else f"{sample} ({groups[sample]})"
        for sample in samples
    ]

"""General-purpose charts of small tables."""

from collections.abc import Iterable
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from omics_book.plotting import style

# These draw with Matplotlib alone: importing seaborn takes 0.8 s of CPU time, which every run would wait for.


def plot_lines(
    table: pd.DataFrame,
    xlabel: str,
    ylabel: str,
    *,
    title: str = "",
    level: float | None = None,
    log: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Plot each column against the index, with a dashed line at ``level``."""
    ax = style.get_or_create_axes(ax)
    colours, handles = style.assign_colours(table.columns), {}
    for name, marker in zip(table, cycle(style.MARKERS)):
        column = table[name].dropna()
        marker = marker if len(column) <= 25 else ""
        (handles[str(name)],) = ax.plot(column.index, column, color=colours[str(name)], marker=marker, markersize=3.5)
    if level is not None:
        ax.axhline(level, color="grey", linestyle="--", linewidth=0.8)
    if log:
        style.set_log_yscale(ax)
    if pd.api.types.is_integer_dtype(table.index):
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    style.add_legend(ax, handles)
    return style.label_axes(ax, xlabel, ylabel, title)


def plot_scatter(
    x: pd.Series,
    y: pd.Series,
    xlabel: str,
    ylabel: str,
    *,
    groups: pd.Series | None = None,
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Plot a point for each id of ``x``. Each group has a colour and a marker; ids without a group are grey."""
    ax, handles = style.get_or_create_axes(ax), {}
    size = 30 if len(x) < 200 else 7
    groups = (pd.Series(dtype=object) if groups is None else groups).reindex(x.index)
    y, names = y.reindex(x.index), style.get_group_order(groups)
    ax.scatter(x[groups.isna()], y[groups.isna()], size, style.GREY if names else style.PALETTE[0], linewidths=0)
    for (name, colour), marker in zip(style.assign_group_colours(groups).items(), cycle(style.MARKERS)):
        handles[name] = ax.scatter(
            x[groups == name], y[groups == name], max(size, 14), colour, marker=marker, linewidths=0
        )
    for points in ax.collections:
        points.set_rasterized(len(x) > style.DENSE)
    style.add_legend(ax, handles)
    return style.label_axes(ax, xlabel, ylabel, title)


def plot_bars(
    values: pd.Series, xlabel: str, *, title: str = "", level: float | None = None, ax: Axes | None = None
) -> Axes:
    """Plot horizontal bars, the first at the top, with a dashed line at ``level``."""
    ax = create_labelled_row_axes(ax, values.index)
    ax.barh(range(len(values)), values, 0.7 if len(ax.get_yticks()) else 0.3, color=style.PALETTE[0])
    if level is not None:
        ax.axvline(level, color=style.ACCENT, linestyle="--", linewidth=0.8)
    return style.label_axes(ax, xlabel, title=title)


def create_labelled_row_axes(ax: Axes | None, names: Iterable[object]) -> Axes:
    """Return axes with a row for each name, from the top. Long names go above their rows, to fit narrow screens."""
    labels = style.truncate_labels(names, 46)
    is_above = style.estimate_label_inches(labels) > 1.5
    ax = style.get_or_create_axes(ax, (style.PANEL[0], 0.8 + (0.31 if is_above else 0.19) * max(len(labels), 3)))
    if is_above:
        ax.set_yticks([])
        for row, label in enumerate(labels):
            ax.text(0.012, row - 0.26, label, transform=ax.get_yaxis_transform(), size=style.SMALL, in_layout=False)
    else:
        ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.5, -0.9 if is_above else -0.6)
    ax.tick_params("y", length=0)
    return ax


def plot_dots(
    table: pd.DataFrame,
    errors: pd.DataFrame,
    ylabel: str,
    *,
    title: str = "",
    level: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot each value of ``table`` with its error bar, the columns side by side within each row."""
    ax, handles = style.get_or_create_axes(ax, style.WIDE), {}
    offsets = np.linspace(-0.28, 0.28, table.shape[1])
    for (name, colour), offset, marker in zip(
        style.assign_colours(table.columns).items(), offsets, cycle(style.MARKERS)
    ):
        positions = np.arange(len(table)) + offset
        handles[name] = ax.errorbar(positions, table[name], errors[name], color=colour, marker=marker, linestyle="")[0]
    for boundary in np.arange(len(table) - 1) + 0.5:
        ax.axvline(boundary, color="#E5E5E5", linewidth=0.8)
    if level is not None:
        ax.axhline(level, color="grey", linestyle="--", linewidth=0.8)
    style.label_categories(ax, list(table.index))
    style.add_legend(ax, handles)
    return style.label_axes(ax, "", ylabel, title)


def plot_band(
    middle: pd.Series,
    low: pd.Series,
    high: pd.Series,
    xlabel: str,
    ylabel: str,
    *,
    observed: pd.Series | None = None,
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Plot ``middle`` in a band from ``low`` to ``high``, with a point for each ``observed`` value."""
    ax, colour = style.get_or_create_axes(ax), style.PALETTE[0]
    handles: dict[str, Artist] = {"expected": ax.plot(middle.index, middle, ".-", color=colour)[0]}
    handles["range"] = ax.fill_between(middle.index, low, high, color=colour, alpha=0.18, linewidth=0)
    if observed is not None:
        handles["observed"] = ax.scatter(observed.index, observed, 26, style.ACCENT, marker="D", linewidths=0, zorder=3)
    ax.set_ylim(min(0, low.min()), max(ax.get_ylim()[1], 1))
    if pd.api.types.is_integer_dtype(middle.index):
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    style.add_legend(ax, handles)
    return style.label_axes(ax, xlabel, ylabel, title)


def plot_null_distribution(
    null: np.ndarray | pd.Series,
    observed: float | None,
    xlabel: str,
    ylabel: str,
    *,
    log: bool = False,
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Plot a histogram of ``null`` with a line at ``observed``. ``log`` uses a log(1 + x) axis, for counts."""
    ax, transform = style.get_or_create_axes(ax), np.log1p if log else np.asarray
    values = transform(np.append(null, [] if observed is None else observed))
    bins = int(np.clip(np.sqrt(len(null)) * 1.5, 16, 30))
    edges = np.histogram_bin_edges(values, bins, (0, max(values.max(), np.log1p(10))) if log else None)
    if np.ptp(values) < bins and not log and (values % 1 == 0).all():  # one bin per integer
        edges = np.arange(values.min() - 0.5, values.max() + 1)
    histogram = ax.stairs(np.histogram(transform(null), edges)[0], edges, fill=True, color=style.GREY)
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    if log:
        ticks = [0, *(10**power for power in range(int(edges[-1] / np.log(10)) + 1))]
        ax.set_xticks(np.log1p(ticks), [f"{tick:,}" for tick in ticks])
    if observed is not None:
        line = ax.axvline(float(transform(observed)), color=style.ACCENT, linewidth=2)
        value = f"{observed:,.0f}" if abs(observed) >= 100 else f"{observed:.3g}"
        style.add_legend(ax, {"by chance": histogram, f"observed: {value}": line})
    return style.label_axes(ax, xlabel, ylabel, title)

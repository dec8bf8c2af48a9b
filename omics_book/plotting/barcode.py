"""The barcode plot of gene sets."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from omics_book.plotting import style
from omics_book.plotting.charts import create_labelled_row_axes


def plot_barcode(
    effects: pd.Series, members: pd.DataFrame, directions: Iterable[str], *, ax: Axes | None = None
) -> Axes:
    """Plot a row for each gene set, with a bar at each member's rank by log2 fold change.

    ``members`` is a boolean table of genes by sets, and ``directions`` has each set's ``"up"`` or ``"down"``.
    """
    ranked = members.loc[effects.dropna().sort_values(ascending=False).index].to_numpy()
    ax = create_labelled_row_axes(ax, members.columns)
    for row, (is_member, direction) in enumerate(zip(ranked.T, directions, strict=True)):
        ranks, colour = np.flatnonzero(is_member) + 1, style.UP if direction == "up" else style.DOWN
        alpha = float(np.clip(60 / max(len(ranks), 1), 0.25, 1))  # large sets show their density
        ax.vlines(ranks, row - 0.14, row + 0.24, colour, linewidth=0.7, alpha=alpha, rasterized=True)
    ax.set_xlim(-0.01 * len(ranked), 1.01 * len(ranked))
    ax.set_xticks([1, len(ranked)], ["1 (up)", f"{len(ranked):,} (down)"])
    ax.get_xticklabels()[0].set_horizontalalignment("left")
    ax.get_xticklabels()[1].set_horizontalalignment("right")
    return style.label_axes(ax, "Rank by log2 fold change")

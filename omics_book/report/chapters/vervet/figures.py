"""The plots that only this chapter draws."""

from collections.abc import Iterable
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from omics_book import plotting
from omics_book.plotting import style
from omics_book.plotting.point_labels import label_points
from omics_lib.decomposition.modules.hogsvd import TissueMatrices
from omics_lib.decomposition.modules.icegm import Modules
from omics_lib.decomposition.modules.profiles import eigengenes

_MAX_SUBJECT_LABELS = 16
_EIGENGENE_LABEL = "Eigengene (SD)"


def plot_eigenvalues(search: Modules) -> Axes:
    """Plot the top eigenvalues, with the 95th percentile of the largest under each null."""
    ax, values = style.get_or_create_axes(None), search.vectors["eigenvalue"]
    handles = {"observed": ax.plot(values.index, values, "o-", markersize=3.5)[0]}
    for name, null, line_style, colour in (
        ("signs flipped", search.null_eigenvalues, ":", style.INK),
        ("subjects permuted", search.shuffled_eigenvalues, "--", style.ACCENT),
    ):
        handles[name] = ax.axhline(np.quantile(null, 0.95), color=colour, linestyle=line_style, linewidth=1)
    ax.set_xticks(values.index[:: 1 + len(values) // 13])
    style.add_legend(ax, handles)
    return style.label_axes(ax, "Vector", "Eigenvalue")


def plot_module_preservation(search: Modules, labels: pd.Series) -> Axes:
    """Plot the mean correlation of each module's genes, in the tissues that preserve it."""
    correlations = search.quality.where(search.is_preserved).loc[labels.index].set_axis(labels)
    return plotting.plot_heatmap(correlations, "Mean correlation", limits=(0, 1))


def plot_eigengene(
    tissues: TissueMatrices, genes: pd.Index, title: str, *, order: Iterable[str] | None = None, xlabel: str = ""
) -> Axes:
    """Plot the eigengene of ``genes`` in each subject and tissue. Subjects are in ``order``, or from low to high."""
    values = pd.DataFrame({name: eigengenes({name: x}, {"": genes})[""] for name, x in tissues.items()})
    values = values.loc[values.mean(axis=1).sort_values().index if order is None else list(order)]
    ax, positions, handles = style.get_or_create_axes(None), np.arange(len(values)), {}
    ax.vlines(positions, values.min(axis=1), values.max(axis=1), color=style.GREY, linewidth=0.7)
    for (name, colour), marker in zip(style.assign_colours(values.columns).items(), cycle(style.MARKERS)):
        handles[name] = ax.scatter(positions, values[name], 20, colour, marker=marker, linewidths=0, zorder=3)
    if len(values) <= _MAX_SUBJECT_LABELS:
        style.label_categories(ax, list(values.index))
    else:
        ax.set_xticks([])
        xlabel = xlabel or "From lowest to highest"
    style.add_legend(ax, handles)
    return style.label_axes(ax, xlabel, _EIGENGENE_LABEL, title)


def plot_trait_association(association: pd.Series, profiles: pd.DataFrame, traits: pd.DataFrame) -> Axes:
    """Plot one row of ``trait_association``, labelling any subject that it depends on."""
    profile, trait = profiles[association["module"]], traits[association["trait"]].dropna()
    marked, title = list(association[["rests_on"]].dropna()), f"Module {profile.name}"
    if not pd.api.types.is_numeric_dtype(trait):
        title += f", by {trait.name}"
        return plotting.plot_by_group(profile, trait, _EIGENGENE_LABEL, marked=marked, title=title)
    ax = plotting.plot_scatter(trait, profile, str(trait.name), _EIGENGENE_LABEL, title=title)
    ax.margins(0.1)
    points = pd.DataFrame({"x": trait, "y": profile}).dropna()
    label_points(ax, points.loc[marked], marked, avoid=points)
    return ax

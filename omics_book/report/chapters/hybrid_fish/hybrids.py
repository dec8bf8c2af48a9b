"""The hybrids' positions between their parents, and their genes' inheritance patterns."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from omics_book import plotting
from omics_book.plotting import style
from omics_book.report.formatting import format_count, format_p_value, join_names
from omics_book.report.report import Report
from omics_lib.differential_expression.evidence import Verdict
from omics_lib.hybrids.patterns import UNDECIDED, Patterns
from omics_lib.hybrids.position import Positions
from omics_lib.papers.hybrid_fish.analysis import PositionEvidence
from omics_lib.preprocessing.rescale import Rescaled
from omics_lib.study.study import Study

POSITIONS_CAPTION = "Each point is a sample on the axis between the parents. A grey bar is a 95% confidence interval."
_MAX_PLOTTED_HYBRIDS = 8


def show_hybrid_inheritance(
    report: Report, study: Study, normalised: Rescaled, evidence: PositionEvidence, patterns: Patterns
) -> None:
    """Show each hybrid's position, and its genes by inheritance pattern."""
    layer, positions, counts = study.layers["expression"], evidence.positions, patterns.counts
    groups, (first, second) = report.order_groups(layer.groups), positions.parents
    differing = patterns.table.index[patterns.table["parents_differ"]].unique()
    report.show_text(
        describe_hybrid_positions(evidence),
        describe_hybrid_position_range(evidence),
        f"The parents differ significantly in {format_count(differing, 'gene')}. Only those can be additive, between,",
        "or like one parent (expression-level dominance). A gene above or below both is transgressive. An undecided",
        "gene may have any pattern: the replicates are too few or too noisy to say.",
    )
    report.show_table("Genes by pattern.", counts.T.rename_axis("pattern"), save="hybrid_patterns")
    genes_caption = (
        "Each point is a gene that differs between the parents or is transgressive; grey ones are undecided. An "
        f"additive gene lies on the curve, one like {first} on the horizontal, and one like {second} on the diagonal."
    )
    with report.collapse("Each hybrid's position and genes, plotted"):
        if evidence.verdict is not Verdict.EMPTY:
            report.show_figure(POSITIONS_CAPTION, plot_hybrid_positions(positions, groups), name="hybrids")
        report.show_table(
            f"{first} is at 0 and {second} at 1. P tests the midpoint, and q is adjusted for the number of hybrids. "
            "off_line, in the same units, is what no mixture of the parents explains.",
            positions.table,
            save="hybrid_positions",
        )
        plotted = counts.index[:_MAX_PLOTTED_HYBRIDS]
        views = {name: (genes_caption, plot_inheritance_patterns(patterns, name)) for name in plotted}
        report.show_explorer("Hybrid", views, name="hybrid_genes")
    with report.collapse("Look up any gene's pattern, and draw it in every sample"):
        report.show_gene_browser(
            f"Each gene's pattern. The effects are log2 fold changes over {first}, of {second} and of the hybrid.",
            # The browser sorts by any P value, which would put the many genes that are alike in all first.
            patterns.table.drop(columns="p_value").rename_axis("gene").set_index("hybrid", append=True).swaplevel(),
            normalised.log,
            groups,
            names=study.names(layer.values.index),
            left_out=normalised.left_out,
            save="hybrid_genes",
        )
    report.record_metrics(**positions.table["position"].add_prefix("position_of_"))
    report.record_method(
        "hybrids",
        f"Each other group was projected on the axis from {first} to {second} on the linear scale, allowing for noise",
        "in the parents' means, with Fieller's interval over samples and a false discovery rate over hybrids. Genes",
        "were given patterns (Rapp et al. 2009) by one-sided moderated t tests and equivalence tests, at a false",
        "discovery rate of 5% for each pattern (Benjamini and Hochberg 1995). The equivalence margin was",
        f"{study.settings['margin']:g}-fold.",
    )


def describe_hybrid_positions(evidence: PositionEvidence) -> str:
    """Say which parent each hybrid is nearer."""
    table, (first, second), nearer = evidence.positions.table, evidence.positions.parents, evidence.nearer_parents
    if evidence.verdict is Verdict.EMPTY:
        return f"{first} and {second} differ too little, beside the noise, for anything to be placed between them."
    if len(table) == 1:
        hybrid = table.iloc[0]
        conclusion = f"so it is nearer {nearer.iloc[0]}" if len(nearer) else "so it could be midway"
        return (
            f"{hybrid.name} lies {hybrid['position']:.0%} of the way from {first} to {second} (95% confidence interval "
            f"{hybrid['low']:.0%} to {hybrid['high']:.0%}), {conclusion} ({format_p_value(hybrid['p_value'])})."
        )
    if nearer.empty:
        return f"None of the {len(table)} hybrids is significantly nearer one parent than the other."
    sentences = [
        f"{join_names(names)} {'is' if len(names) == 1 else 'are'} nearer {parent}."
        for parent, names in nearer.groupby(nearer).groups.items()
    ]
    if len(nearer) < len(table):
        sentences.append("No other hybrid is significantly nearer either parent.")
    return " ".join(sentences)


def describe_hybrid_position_range(evidence: PositionEvidence) -> str:
    """Give the range of several hybrids' positions, and name those that lie far from the axis."""
    values, (first, second) = evidence.positions.table["position"].dropna(), evidence.positions.parents
    sentences = []
    if len(values) > 1:
        low, high = values.min(), values.max()
        sentences.append(f"The hybrids lie {low:.0%} to {high:.0%} of the way from {first} to {second}.")
    if len(evidence.off_axis):
        sentences.append(f"Much of the expression in {join_names(evidence.off_axis)} is like neither parent's.")
    return " ".join(sentences)


def plot_hybrid_positions(positions: Positions, groups: pd.Series) -> Axes:
    """Plot each sample on the axis between the parents, with each hybrid's confidence interval."""
    names, table = [*positions.parents, *positions.table.index], positions.table
    ax = style.get_or_create_axes(None, (style.PANEL[0], max(0.7 + 0.2 * len(names), 2)))
    colours = style.assign_group_colours(groups)
    ax.axvline(0.5, color="grey", linestyle="--", linewidth=0.8)
    ax.hlines(range(2, len(names)), table["low"], table["high"], color=style.GREY, linewidth=9)
    for row, name in enumerate(names):
        values = positions.samples[groups == name]
        ax.scatter(values, row + np.linspace(-0.1, 0.1, len(values)), 24, colours[name], linewidths=0, zorder=3)
    ax.set_yticks(range(len(names)), style.truncate_labels(names))
    ax.set_ylim(len(names) - 0.5, -0.5)
    return style.label_axes(ax, f"From {names[0]} (0) to {names[1]} (1)")


def plot_inheritance_patterns(patterns: Patterns, hybrid: str) -> Axes:
    """Plot the log2 fold change of ``hybrid`` against the second parent's, for transgressive and differing genes."""
    (first, second), genes = patterns.parents, patterns.table[patterns.table["hybrid"] == hybrid]
    genes = genes[genes["parents_differ"] | genes["pattern"].isin(["above both", "below both"])]
    labels = genes["pattern"].mask(genes["pattern"] == UNDECIDED).astype(pd.CategoricalDtype(patterns.counts.columns))
    xlabel, ylabel = (f"{name} over {first}, log2" for name in (second, hybrid))
    ax = plotting.plot_scatter(genes["parents_effect"], genes["hybrid_effect"], xlabel, ylabel, groups=labels)
    effects = np.linspace(*ax.get_xlim())
    for expected in (np.zeros_like(effects), effects, np.logaddexp2(0, effects) - 1):
        ax.plot(effects, expected, color=style.INK, linewidth=0.7)
    return ax

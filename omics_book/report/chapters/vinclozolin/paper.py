"""The paper's claim with the evidence on real data, and its published figures beside a run's."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

import omics_lib as ol
from omics_book import plotting
from omics_book.plotting import style
from omics_book.plotting.point_labels import label_points
from omics_book.report import sections
from omics_book.report.formatting import join_names
from omics_book.report.report import Report
from omics_lib.papers.vinclozolin.claim import PAPER_CUTOFFS, PublishedOverlap, RandomGroups

_CHEMOKINES, _GPCRS = "GO:0070098", "GO:0004930"
_TERM_LABELS = {_CHEMOKINES: "chemokines", _GPCRS: "GPCRs", "GO:0031012": "matrix"}


def show_claim_and_verdict(report: Report, published: PublishedOverlap, random_groups: RandomGroups) -> None:
    """Fill the chapter's first screen."""
    table, splits = published.table, random_groups.splits
    report.assert_claim((table["published"] < table["expected"]).all() and splits["is_significant"].any())
    first = table.iloc[0]
    sections.show_paper_claim(
        report,
        claim=f"the same genes change in both assays, since its lists of the top {table.index[0]:,} share "
        f"{first['published']:.0f} genes (P = {published.p_value:g}).",
        verdict=f"Not on this evidence. Unrelated lists of {table.index[0]:,} share {first['expected']:.0f} genes, so "
        "the paper's overlap is above chance only if its lists held far fewer genes, which we cannot check. Its test "
        f"also finds an overlap in {splits['is_significant'].sum()} of {len(splits)} random splits of real samples. "
        "That does not refute the biology.",
        figure=(
            "(a) The published overlaps, beside those of unrelated lists of the same length, N′. (b) The paper's "
            "procedure on airway cells, in groups that mean nothing.",
            _plot_overlap_bars(table["published"].rename("N′ = {:,}".format), table["expected"], "The paper's rats"),
            _plot_overlap_bars(
                splits["overlap"].add_prefix("split "), splits["expected"], "Random groups of human cells"
            ),
        ),
    )


def show_published_overlap(report: Report, published: PublishedOverlap) -> None:
    """Show the arithmetic of the paper's overlaps."""
    sizes, observed, expected = (_format_count_list(column) for _, column in published.table.reset_index().items())
    report.show_text(
        f"Out of {published.gene_count:,} genes, unrelated lists of {sizes} share {expected} on average. The paper",
        f"reports {observed}. Its P = {published.p_value:g} needs lists of at most about {published.max_length} genes.",
        "That is possible if many top-ranked probes match no shared gene, but we do not have the paper's lists.",
    )


def show_random_group_enrichment(report: Report, random_groups: RandomGroups) -> None:
    """Show the overlap and the enriched terms that the paper's procedure finds between random groups."""
    splits, terms, proportions = random_groups.splits, random_groups.terms, random_groups.enriched_proportions
    report.show_text(
        f"The lists share {_format_count_list(splits['overlap'])} genes, where the paper's test expects",
        f"{splits['expected'].iloc[0]:,.0f}. Those are enriched for",
        f"{_format_count_list(splits['enriched_terms'])} GO terms,",
        f"while the calibrated gene set test finds {join_names(splits['gene_sets'])}. Terms like the paper's are among",
        f"them: chemokine signalling in {terms.loc[_CHEMOKINES, 'split_count']:.0f} of the splits, and",
        f"G-protein-coupled receptors (GPCRs) in {terms.loc[_GPCRS, 'split_count']:.0f}.",
    )
    points = terms[["variance_percentile", "fold_enrichment"]]
    labels = pd.Series("enriched in some split", terms.index[terms["split_count"] > 0], dtype=object)
    axis_labels = "Variance of its genes, percentile", "Fold enrichment"
    ax = plotting.plot_scatter(points["variance_percentile"], points["fold_enrichment"], *axis_labels, groups=labels)
    labelled = points.loc[list(_TERM_LABELS)]
    ax.plot(*labelled.to_numpy().T, "o", color=style.INK, markersize=4)
    label_points(ax, labelled, labelled.index.map(_TERM_LABELS), avoid=points)
    report.show_figure(
        "Real airway cells in random groups. Each point is a large GO term. Of the quarter whose genes vary most, "
        f"{proportions['top']:.0%} are enriched in some split, against {proportions['rest']:.0%} of the rest.",
        ax,
        name="gene_families",
        simulated=False,
    )


def record_random_group_metrics(report: Report, random_groups: RandomGroups) -> None:
    """Record the numbers of terms that random groups give, which the book's other pages quote."""
    splits = random_groups.splits
    report.record_metrics(
        arbitrary_terms_fewest=splits["enriched_terms"].min(),
        arbitrary_terms_most=splits["enriched_terms"].max(),
        arbitrary_gene_sets=splits["gene_sets"].max(),
    )


def show_paper_comparison(
    report: Report,
    study: ol.Study,
    *,
    scans: Mapping[str, ol.OverlapScan],
    scan_at_1000: ol.OverlapScan,
    interactions: Mapping[int, ol.Interactions],
) -> None:
    """Show the published figures beside this run's. ``interactions`` are those of PCA's list, by cut-off."""
    pca, sam_genes = scans["PCA"], scans["SAM"].genes(800)
    report.record_paper_metrics(
        shared_genes=len(pca.ranks),
        **{f"pca_{size}": len(pca.genes(size)) for size in PAPER_CUTOFFS},
        pca_1000_p=scan_at_1000.best["binomial_p"],
        t_best_p=scans["t test"].table["binomial_p"].min(),
        limma_800=len(scans["limma"].genes(800)),
        sam_800=len(sam_genes),
        sam_in_pca=sam_genes.isin(pca.genes(1000)).sum(),
    )
    for size, test in interactions.items():
        report.record_paper_metrics(**{f"edges_{size}": len(test.edges), f"expected_edges_{size}": test.expected})
    sections.show_paper_comparison(report, study)
    with report.collapse("The paper's Tables 6 to 8: its search of the literature, which cannot be rerun"):
        caption = "As published by Taguchi (2015), for rats. This is not a result of this run."
        report.show_table(caption, study.published_genes, simulated=False)


def _format_count_list(counts: pd.Series) -> str:
    return join_names(map("{:,.0f}".format, counts))


def _plot_overlap_bars(observed: pd.Series, expected: pd.Series, title: str) -> Axes:
    ax, bars = style.get_or_create_axes(None, (style.PANEL[0], 2)), {}
    series = [("observed", observed, -0.18, style.ACCENT), ("unrelated lists", expected, 0.18, style.GREY)]
    for name, counts, offset, colour in series:
        container = ax.bar(np.arange(len(counts)) + offset, counts, 0.36, color=colour)
        ax.bar_label(container, fmt="{:,.0f}", size=style.SMALL)
        bars[name] = container[0]
    ax.set_xticks(range(len(observed)), observed.index)
    ax.margins(y=0.15)
    style.add_legend(ax, bars)
    return style.label_axes(ax, "", "Genes in both lists", title)

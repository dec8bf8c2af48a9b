"""The genes that differ in each assay, and those in both lists, with their terms and interactions."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

import omics_lib as ol
from omics_book import plotting
from omics_book.report import findings, sections
from omics_book.report.formatting import format_count
from omics_book.report.report import Report
from omics_lib.enrichment.overrepresentation import confirm_enriched_terms
from omics_lib.papers.vinclozolin import analysis

_EXPLORER_STEPS, _MAX_EDGES, _MAX_TERMS = 5, 400, 5


def show_gene_tests(
    report: Report,
    study: ol.Study,
    normalised: Mapping[str, ol.Rescaled],
    *,
    tests: Mapping[str, ol.Differential],
    adaptive: ol.Differential | None,
) -> None:
    """Show the gene browser of each assay that has replicates."""
    q = study.settings["q"]
    by_gene = {assay: analysis.select_best_probes(study, assay, test) for assay, test in tests.items()}

    def show_assay_gene_browser(assay: str) -> None:
        table = sections.build_gene_table(tests[assay])
        sections.show_differential_expression(
            report, study, normalised[assay], {"": by_gene[assay]}, table, save=f"{assay}_tests", assay=assay
        )
        if study.layers[assay].genes is not None:
            probes = format_count(tests[assay].discoveries(q), "significant probe")
            genes = format_count(by_gene[assay].discoveries(q), "gene")
            report.show_text(f"The table has a row for each probe. Its {probes} measure {genes}.")

    show_assay_gene_browser("expression")
    report.record_metrics(discoveries=len(tests["expression"].discoveries(q)))
    if adaptive:
        with report.collapse("The adaptive test, which is this book's own and has not been peer reviewed"):
            sections.show_adaptive_test(report, analysis.select_best_probes(study, "expression", adaptive), q)
    if study.layers["methylation"].shares_arrays:
        report.show_text("The methylation profiles share arrays, so they can rank genes but cannot test them.")
        return
    report.show_text("In methylation:", findings.describe_significant_genes(by_gene["methylation"], study, q))
    with report.collapse("Every gene's methylation"):
        show_assay_gene_browser("methylation")
    report.record_metrics(methylation_discoveries=len(tests["methylation"].discoveries(q)))


def show_array_ratio_test_error_rate(report: Report, rates: pd.Series) -> None:
    """Show the result of ``estimate_ratio_false_positive_rate``."""
    report.show_text(
        f"The false positive rate is {rates['ratios']:.1%} for the t test on ratios, and {rates['arrays']:.1%} for the",
        "moderated test on the arrays.",
    )
    report.record_metrics(null_rejected_on_ratios=rates["ratios"], null_rejected_on_arrays=rates["arrays"])


def show_shared_genes(
    report: Report,
    study: ol.Study,
    cutoff: int,
    *,
    scans: Mapping[str, ol.OverlapScan],
    overlap_test: ol.OverlapTest,
    tests: Mapping[str, ol.Differential],
) -> None:
    """Show a slider over cut-offs that opens on ``cutoff``, and the shared genes at that cut-off."""
    sizes = overlap_test.table["size"].to_numpy()
    steps = sorted({cutoff, *sizes[np.linspace(0, len(sizes) - 1, _EXPLORER_STEPS).astype(int)]})
    views = {
        f"{size:,}": (
            f"The {describe_overlap(overlap_test, size)}. Each point is a gene, ranked by limma.",
            _plot_rank_scatter(overlap_test, size, max_rank=steps[-1]),
        )
        for size in steps
    }
    report.show_explorer("Cut-off N′", views, start=f"{cutoff:,}")
    lists = {method: scan.genes(cutoff) for method, scan in scans.items()}
    by_limma = analysis.tabulate_shared_genes(study, overlap_test, cutoff, tests)
    by_pca = analysis.tabulate_shared_genes(study, scans["PCA"], cutoff, tests)
    effects = analysis.tabulate_gene_fold_changes(study, tests).add_suffix("_effect")
    with report.collapse(f"The genes in the top {cutoff:,} of both assays"):
        report.show_table(
            "Ranked by limma. Log2 fold changes (effect) and adjusted P values are those of each gene's best row.",
            study.named(by_limma.join(effects)),
            save="agreeing_genes",
        )
        report.show_table("Ranked by PCA, as in the paper.", study.named(by_pca), save="shared_genes")
    report.record_metrics(cut_off=cutoff, overlap=len(lists["PCA"]))
    report.record_gene_lists(lists)


def show_enriched_terms(
    report: Report,
    study: ol.Study,
    comparison: str,
    *,
    set_tests: Mapping[str, pd.DataFrame],
    terms: pd.DataFrame,
    genes: pd.Index,
    cutoff: int,
) -> None:
    """Show the gene set test, and the ``terms`` that are over-represented among PCA's ``genes`` at ``cutoff``."""
    q = study.settings["q"]
    sections.show_gene_set_summary(report, comparison, set_tests, q)
    pca_terms = terms.query("method == 'PCA' and cut_off == @cutoff").droplevel(["method", "cut_off"])
    is_confirmed = confirm_enriched_terms(pca_terms, set_tests, q)
    report.show_text(
        f"The PCA list is enriched for {format_count(is_confirmed, 'term')}.",
        f"The gene set test confirms {is_confirmed.sum():,}." if len(is_confirmed) else "",
    )
    with report.collapse("Terms enriched among the shared genes"):
        sections.show_enrichment(report, terms, q, after="Tables 2 to 5")
        for collection, table in pca_terms[pca_terms["overlap"] > 0].groupby("collection"):
            top_terms = table.index.get_level_values("term")[:_MAX_TERMS]
            members = ol.term_members(genes, study.gene_sets[str(collection)], top_terms, annotation=study.annotation)
            report.show_table(
                f"The PCA list's genes in its top-ranked terms of ‘{collection}’.",
                study.named(members[members.any(axis=1)].rename_axis("gene")),
                after="Tables 6 to 8",
            )


def show_gene_interactions(
    report: Report,
    study: ol.Study,
    lists: Mapping[tuple[str, int], pd.Index],
    interactions: Mapping[tuple[str, int], ol.Interactions],
) -> None:
    """Show the known interactions within each list. Both mappings are by method and cut-off."""
    import networkx as nx  # slow to import, and most studies have no edges

    rows = [(len(lists[key]), len(test.edges), test.expected, test.p_value) for key, test in interactions.items()]
    index = pd.MultiIndex.from_tuples(interactions, names=["method", "cut_off"])
    table = pd.DataFrame(rows, index, ["genes", "edges", "expected", "p_value"])
    max_cutoff = max(size for method, size in interactions if method == "PCA")
    with report.collapse("Known interactions among the shared genes"):
        report.show_table("Interactions within each list, and among genes of equal degree.", table, save="interactions")
        if len(edges := interactions["PCA", max_cutoff].edges.head(_MAX_EDGES)):
            graph = nx.from_pandas_edgelist(edges, "gene_a", "gene_b")
            report.show_figure(
                f"Up to {_MAX_EDGES} interactions within the PCA list at N′ = {max_cutoff:,}. Each point is a gene.",
                plotting.plot_network(graph, names=study.names(pd.Index(graph))),
                name="interactions",
            )


def describe_overlap(test: ol.OverlapTest, cutoff: int) -> str:
    row = analysis.tabulate_null_overlaps(test).loc[cutoff]
    return (
        f"top {cutoff:,} rows of each assay share {format_count(int(row['overlap']), 'gene')}, where permuted labels "
        f"give about {row['median']:,.0f}"
    )


def _plot_rank_scatter(scan: ol.OverlapScan, cutoff: int, *, max_rank: int) -> Axes:
    ranks = scan.ranks.loc[scan.genes(max_rank)]
    labels = pd.Series("in both lists", scan.genes(cutoff), dtype=object)
    ax = plotting.plot_scatter(ranks["a"], ranks["b"], "Rank in expression", "Rank in methylation", groups=labels)
    ax.plot([0, cutoff, cutoff], [cutoff, cutoff, 0], color="grey", linestyle="--", linewidth=0.8)
    return ax

"""The rankings, their overlap at each cut-off, and its permutation test."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

import omics_lib as ol
from omics_book import plotting
from omics_book.report.formatting import describe_min_p, format_count
from omics_book.report.report import Report
from omics_book.report.sections.missing_values import show_missing_values
from omics_lib.papers.vinclozolin.analysis import OverlapEvidence
from omics_lib.thresholds import SIGNIFICANCE_LEVEL


def show_pcs_used_for_ranking(report: Report, study: ol.Study, rankings: Mapping[str, Mapping[str, Any]]) -> None:
    """Show the component by which PCA ranks each assay. ``rankings`` holds results by assay and method."""
    panels, scale = [], "log" if study.settings["transform"] == "log" else "linear"
    sentences = [f"Expression is ranked on the {scale} scale."]
    for assay, results in rankings.items():
        pca, layer, groups = results["PCA"], study.layers[assay], report.order_groups(results["t test"].design.groups)
        best, has_ratios = pca.search.best, layer.shares_arrays or layer.is_control is not None
        test = "whose ratios share arrays and so allow no test" if has_ratios else f"with group_p = {pca.group_p:.3g}"
        sentences.append(f"PCA ranks {assay} by component {best}, {test}.")
        panels.append(plotting.plot_by_group(pca.loadings[best], groups, f"Loading on component {best}", title=assay))
        show_missing_values(report, pca, assay, noun="row", methods="PCA and SAM")
        report.record_paper_metrics(**{f"{assay}_component": best})
    with report.collapse("The components that PCA ranks by"):
        report.show_text(*sentences)
        caption = "Each point is a profile's loading, and a bar is a group's mean."
        report.show_figure(caption, *panels, name="components", after="Figure 2")


def show_overlap_scans(report: Report, scans: Mapping[str, ol.OverlapScan], false_positive_rate: float) -> None:
    """Show each ranking's overlap at each cut-off, with the P values that assume independent genes."""
    pca = scans["PCA"]
    table = pd.concat({method: scan.table.set_index("size") for method, scan in scans.items()}, names=["method"])
    scores = -np.log10(table["binomial_p"].clip(1e-300)).unstack("method")[list(scans)]
    counts = table.loc["PCA", ["overlap", "expected"]].set_axis(["PCA lists", "random lists"], axis=1)
    report.show_text(
        f"PCA can rank {format_count(pca.ranks, 'gene')} in both assays. Trying {format_count(pca.table, 'cut-off')}",
        "is a search: with the genes shuffled,",
        f"some cut-off is still significant in {false_positive_rate:.0%} of scans.",
    )
    report.show_figure(
        "(a) The overlap of the PCA lists, and of random lists of the same length. (b) Each ranking's P value, if "
        f"genes were independent. The dashed line is at P = {SIGNIFICANCE_LEVEL:g}.",
        plotting.plot_lines(counts, "Cut-off N′", "Genes in both lists"),
        plotting.plot_lines(scores, "Cut-off N′", "−log10 binomial P", level=-np.log10(SIGNIFICANCE_LEVEL)),
        name="overlap_scan",
        after="Figure 3",
    )
    with report.collapse("Every scan"):
        report.show_table("These P values assume independent genes.", table, save="overlap_scan")
    report.record_metrics(shared_genes=len(pca.ranks), null_share_any_cut_off=false_positive_rate)
    report.record_method(
        "scan",
        "Following Taguchi 2015, each assay was ranked by PCA, by the t test, by the moderated t test and by SAM, and",
        f"the genes in the top of both rankings were counted at {format_count(pca.table, 'cut-off')}.",
    )


def show_overlap_permutation_tests(
    report: Report,
    study: ol.Study,
    *,
    scans: Mapping[str, ol.OverlapScan],
    stratified: ol.OverlapScan,
    evidence: Mapping[str, OverlapEvidence],
) -> None:
    """Show each ranking's permutation test beside the tests that shuffle genes."""
    test, is_fixed = evidence["limma"].test, study.layers["methylation"].shares_arrays
    rows: dict[str, tuple[float, float, float, str]] = {
        method: (scan.table["p_value"].min(), scan.scan_p, evidence[method].test.scan_p, evidence[method].outcome)
        for method, scan in scans.items()
    }
    rows["PCA, within strata"] = stratified.table["p_value"].min(), stratified.scan_p, np.nan, ""
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["best_p", "shuffled_p", "scan_p", "genes shared"])
    report.show_text(
        f"With limma's ranking, scan_p = {test.scan_p:.3g}; {describe_min_p(test.smallest_p, by_design=test.exact)}.",
        "Only the expression arrays are permuted, since the methylation ratios share theirs." if is_fixed else "",
    )
    report.show_table(
        "Each ranking's smallest P value; shuffled_p, which allows for the search by shuffling genes; and scan_p, "
        "which permutes the labels and ranks the samples' log values again. Only scan_p is calibrated.",
        table.rename_axis("ranking"),
        save="scan_p",
    )
    report.record_metrics(
        best_p=table.loc["PCA", "best_p"],
        shuffled_p=scans["PCA"].scan_p,
        scan_p=evidence["PCA"].test.scan_p,
        scan_p_within_strata=stratified.scan_p,
        scan_p_limma=test.scan_p,
        smallest_scan_p=test.smallest_p,
    )
    permuted = "expression" if is_fixed else "each assay"
    if "both relabelled" in test.nulls:
        permuted += " and of both together"
    report.record_method(
        "overlap test",
        "The strongest overlap of the moderated rankings was compared with that of shuffled genes, and with that after",
        f"permuting the labels of {permuted} and ranking again ({'all' if test.exact else 'random'} permutations).",
        "The largest of those P values is reported.",
    )

"""The answer for one study."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes

import omics_lib as ol
from omics_book import plotting
from omics_book.plotting.point_labels import label_points
from omics_book.report.chapters.vinclozolin.genes import describe_overlap
from omics_book.report.formatting import join_names
from omics_book.report.report import Report
from omics_lib.papers.vinclozolin import analysis
from omics_lib.papers.vinclozolin.analysis import OverlapEvidence, OverlapOutcome

_HEADLINES = {
    ol.Verdict.SUPPORTED: "Expression and methylation point at the same genes.",
    ol.Verdict.INCONCLUSIVE: "Expression and methylation may point at the same genes.",
    ol.Verdict.UNSUPPORTED: "There is no sign that expression and methylation point at the same genes.",
}


def show_study_summary(
    report: Report, study: ol.Study, cutoff: int, *, evidence: OverlapEvidence, tests: Mapping[str, ol.Differential]
) -> None:
    """Summarise whether the two assays select the same genes, with the overlap at ``cutoff``."""
    test, headline, genes = evidence.test, _HEADLINES[evidence.verdict], evidence.test.genes(cutoff)
    top_genes = genes[:0] if evidence.verdict is ol.Verdict.UNSUPPORTED else genes[:3]
    comparison = tests["expression"].design.words.partition(", allowing")[0]
    details = [f"For {comparison}, the {describe_overlap(test, cutoff)}."]
    if len(top_genes):
        details.append(f"Top-ranked in both: {join_names(study.names(top_genes))}.")
    testable = [assay for assay, layer in study.layers.items() if not layer.shares_arrays]
    by_gene = {assay: analysis.select_best_probes(study, assay, tests[assay]) for assay in testable}
    counts = [f"{len(result.discoveries(study.settings['q'])):,} in {assay}" for assay, result in by_gene.items()]
    details.append(f"A test of each gene finds {' and '.join(counts)}.")
    advice = "Settle the warning first." if report.has_warning else _recommend_next_step(evidence)
    if study.kind == "simulated":
        headline, advice = f"In the simulation: {headline}", ""
    observed, low, median, high = (column for _, column in analysis.tabulate_null_overlaps(test).items())
    report.show_answer(
        headline,
        " ".join(details),
        evidence=_describe_overlap_evidence(evidence),
        advice=advice,
        figure=(
            "(a) The genes in both lists, beside the median and the middle 90% under permuted labels. "
            f"(b) Each point is a gene, coloured if it is in the top {cutoff:,} of both assays.",
            plotting.plot_band(median, low, high, "Cut-off N′", "Genes in both lists", observed=observed),
            _plot_fold_change_scatter(
                study, analysis.tabulate_gene_fold_changes(study, tests), genes, labelled=top_genes
            ),
        ),
    )
    report.record_evidence({"overlap": evidence.verdict})


def _describe_overlap_evidence(evidence: OverlapEvidence) -> str:
    test, p = evidence.test, f"(P = {evidence.test.scan_p:.2g})"
    limit = "" if evidence.can_be_significant else f" With so few samples, P cannot be below {test.smallest_p:.3g}."
    match evidence.outcome:
        case OverlapOutcome.EXCESS:
            return f"Yes. Permuted labels seldom match the strongest overlap of the scan {p}."
        case OverlapOutcome.POSSIBLE_EXCESS:
            return f"Probably. No permutation of the labels gives as strong an overlap {p}.{limit}"
        case OverlapOutcome.DEFICIT:
            return f"The lists share even fewer genes than permuted labels give (P = {test.deficit_p:.2g})."
    return f"The overlap is no more than chance {p}. That does not show that the assays are unrelated.{limit}"


def _recommend_next_step(evidence: OverlapEvidence) -> str:
    if evidence.verdict is not ol.Verdict.UNSUPPORTED:
        return "Follow up the table agreeing_genes from its top. It does not show that methylation is the cause."
    advice = "Report each assay on its own, and do not present the shared genes as a finding."
    if evidence.can_be_significant:
        return advice
    return f"{advice} Four unpaired samples a group, or six pairs, would allow a test."


def _plot_fold_change_scatter(study: ol.Study, effects: pd.DataFrame, genes: pd.Index, *, labelled: pd.Index) -> Axes:
    points, labels = effects[["methylation", "expression"]], pd.Series("in both lists", genes, dtype=object)
    axis_labels = "Methylation, log2 fold change", "Expression, log2 fold change"
    ax = plotting.plot_scatter(points["methylation"], points["expression"], *axis_labels, groups=labels)
    labelled = labelled.intersection(points.index)
    label_points(ax, points.loc[labelled], study.names(labelled), avoid=points, italic=True)
    return ax

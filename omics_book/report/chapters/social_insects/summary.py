"""The answer for one study."""

from collections.abc import Mapping

import pandas as pd

import omics_lib as ol
from omics_book import plotting
from omics_book.report import findings
from omics_book.report.chapters.social_insects.outliers import get_pca_scale_name
from omics_book.report.formatting import format_count, join_names
from omics_book.report.report import Report
from omics_lib.papers.social_insects.analysis import PermutedSelections

_PLOTTED_GENES = 6


def show_study_summary(
    report: Report,
    study: ol.Study,
    normalised: ol.Rescaled,
    *,
    selection: ol.PcaExtraction,
    permuted: PermutedSelections,
    tests: Mapping[str, ol.Differential],
    evidence: Mapping[str, ol.Evidence],
) -> None:
    """Summarise which genes differ, and how far the outliers agree with them."""
    q, test, x = study.settings["q"], tests["expression"], normalised.log
    confirmed = selection.outliers.intersection(test.discoveries(q))
    names, pairs = study.names(x.index), study.layers["expression"].subjects
    headline = findings.describe_significant_genes(test, study, q, named=3)
    details = [f"PCA on the {get_pca_scale_name(study)} scale selects {format_count(selection.outliers, 'outlier')}."]
    if len(selection.outliers):
        details.append(f"A test of each gene confirms {len(confirmed) or 'none'}.")
    if len(permuted.table):
        details.append(f"With random groups the rule selects about {permuted.median_outliers:,.0f}.")
    if "methylation" in tests:
        details.append(_describe_methylation_result(tests, evidence["methylation"], q))
    advice = _recommend_next_step(study, evidence["expression"], confirmed)
    if study.kind == "simulated":
        headline, advice = f"In the simulation: {headline}", ""
    elif report.has_warning:
        advice = "Settle the warning first, since every number on this page depends on it."
    genes = findings.select_top_genes(study, test, _PLOTTED_GENES)
    report.show_answer(
        headline,
        " ".join(details),
        evidence=findings.describe_evidence(test, evidence["expression"], q),
        advice=advice,
        figure=(
            "(a) Each point is a gene, and the outliers of PCA are coloured. Genes above a dashed line are "
            "differentially expressed. (b) The top-ranked genes. Each point is a sample. Such genes seem to split the "
            "groups even in noise.",
            plotting.plot_volcano(test, selection.outliers, q=q, names=names),
            plotting.plot_gene_panels(x, report.order_groups(test.design.groups), genes, names=names, pairs=pairs),
        ),
    )
    labels = {"expression": test.comparison, "methylation": f"{test.comparison}, methylation"}
    report.record_evidence({labels[assay]: result.verdict for assay, result in evidence.items()})


def _describe_methylation_result(tests: Mapping[str, ol.Differential], evidence: ol.Evidence, q: float) -> str:
    if evidence.verdict is ol.Verdict.EMPTY:
        return "No gene differs significantly in methylation."
    genes = tests["methylation"].discoveries(q)
    shared_count = genes.isin(tests["expression"].discoveries(q)).sum()
    caveat = ", but random groups can give as many" if evidence.verdict is ol.Verdict.UNSUPPORTED else ""
    return f"Methylation differs in {format_count(genes, 'gene')} ({shared_count or 'none'} in expression too){caveat}."


def _recommend_next_step(study: ol.Study, evidence: ol.Evidence, confirmed: pd.Index) -> str:
    if evidence.verdict in (ol.Verdict.EMPTY, ol.Verdict.UNSUPPORTED) or evidence.unreplicated_groups:
        return "Claim no gene from this study alone, and do not report the outliers as differences."
    advice = "Report genes by their adjusted P value (q_value), not as outliers."
    if confirmed.empty:
        return advice
    return f"{advice} Start with those that pass both, such as {join_names(study.names(confirmed[:3]))}."

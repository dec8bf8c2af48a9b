"""The paper's analysis: the outliers of PCA and of the tensor."""

from collections.abc import Mapping

import pandas as pd

import omics_lib as ol
from omics_book import plotting
from omics_book.report.formatting import describe_min_p, format_count, format_p_value, join_names
from omics_book.report.report import Report
from omics_book.report.sections.missing_values import show_missing_values
from omics_book.report.svg import Drawing
from omics_lib.papers.social_insects.analysis import ComponentEvidence

_CAPTION = "(a) Each point is a sample, and a bar is a group's mean. (b) The genes' scores: the rule selects the tails."
_COMPONENT_VERDICTS = {
    ol.Verdict.SUPPORTED: "The component is associated with the groups",
    ol.Verdict.INCONCLUSIVE: "No permutation separates the groups better, but there are too few to rule out chance",
    ol.Verdict.UNSUPPORTED: "No component is significantly associated with the groups",
}


def show_expression_outliers(
    report: Report,
    study: ol.Study,
    selection: ol.PcaExtraction,
    *,
    evidence: ComponentEvidence,
    alternatives: Mapping[int, ol.PcaExtraction],
) -> None:
    """Show the selected expression component and its outliers, with a slider over the ``alternatives``."""
    layer, scale, best = study.layers["expression"], get_pca_scale_name(study), selection.search.best
    report.show_text(
        f"On the {scale} scale, component {best} separates the groups best, with",
        f"{100 * selection.variance_share[best]:.2g}% of the variance, and the rule selects",
        f"{format_count(selection.outliers, 'gene')}.",
        describe_group_association(evidence),
        "This PCA does not centre each gene, so its components are numbered differently from the sample PCA's above.",
    )
    show_missing_values(report, selection, "expression")
    views = {
        str(component): (
            f"ANOVA {format_p_value(alternative.search.anova_p[component])}, before allowing for the search; "
            f"{format_count(alternative.outliers, 'outlier')}, {alternative.outliers.isin(selection.outliers).sum()} "
            f"of them in the selected list. {_CAPTION}",
            *_plot_loadings_and_scores(report, alternative, layer),
        )
        for component, alternative in alternatives.items()
    }
    report.show_explorer("Component", views, start=str(best))
    with report.collapse("The selection as one figure"):
        panels = _plot_loadings_and_scores(report, selection, layer)
        report.show_figure(_CAPTION, *panels, name="expression_component", after="Figures 4 and 5")
    signs = selection.table.loc[selection.outliers, "score"].gt(0).value_counts()
    report.record_metrics(
        genes=len(selection.table), component=best, outliers=len(selection.outliers), group_p=selection.group_p
    )
    report.record_paper_metrics(
        expression_larger_side=max(signs, default=0), expression_component=_format_component_numbers(selection)
    )
    choice = "was named by the analyst" if study.settings["components"] else "separated the groups best by ANOVA"
    report.record_method(
        "outliers",
        f"Candidate genes were selected by PCA-based feature extraction (Taguchi 2018) on the {scale} scale: as",
        f"outliers (adjusted chi-squared P below {study.settings['alpha']:g}) on component",
        f"{_format_component_numbers(selection)}, which {choice}.",
        f"That choice was repeated under {format_count(selection.search.relabellings, 'permutation')} of the labels.",
    )


def show_methylation_outliers(
    report: Report,
    layer: ol.Layer,
    selection: ol.PcaExtraction,
    *,
    evidence: ComponentEvidence,
    shared: pd.Series | None,
) -> None:
    """Show the methylation outliers. ``evidence`` omits singleton groups, and ``shared`` compares with expression."""
    sentences = [f"Component {join_names(selection.components)} gives {format_count(selection.outliers, 'outlier')}."]
    if shared is not None:
        sentences.append(
            f"They share {format_count(int(shared['overlap']), 'gene')} with the expression outliers, where random "
            f"lists would share {shared['expected']:.1f}."
        )
    if singletons := _list_singleton_groups(layer):
        sentences.append(f"The permutation test leaves out {join_names(singletons)}, with only one sample.")
    report.show_text(*sentences, describe_group_association(evidence))
    show_missing_values(report, selection, "methylation")
    with report.collapse("The methylation component"):
        panels = _plot_loadings_and_scores(report, selection, layer)
        report.show_figure(_CAPTION, *panels, name="methylation_component", after="Figure 3")
    report.record_paper_metrics(methylation_component=_format_component_numbers(selection))
    report.record_method("methylation outliers", "The same rule was applied to the methylation values.")


def show_tensor_outliers(report: Report, study: ol.Study, tensor: ol.TensorExtraction) -> None:
    """Show the tensor's selected vectors, its core and its outliers."""
    rna, dna, v, w = *study.layers.values(), tensor.search_a.best, tensor.search_b.best
    report.show_text(
        f"The tensor gives {format_count(tensor.outliers, 'outlier')} among {format_count(tensor.table, 'gene')}, on",
        f"gene vector {join_names(tensor.components)}. Both of its sample vectors should be associated "
        "with the groups:",
        f"group_p is {tensor.search_a.group_p:.3g} for expression and {tensor.search_b.group_p:.3g} for methylation.",
        *(
            f"The {assay} value counts the single {join_names(singletons)} sample as a group, so it does not show that "
            "the other groups differ."
            for assay, layer in study.layers.items()
            if (singletons := _list_singleton_groups(layer))
        ),
    )
    with report.collapse("The tensor's vectors and core"):
        report.show_figure(
            "(a, b) The selected sample vectors. Each point is a sample. (c) The ten largest core entries at that "
            "pair. (d) The genes' scores.",
            plotting.plot_by_group(tensor.loadings_a[v], report.order_groups(rna.groups), f"Expression vector {v}"),
            plotting.plot_by_group(tensor.loadings_b[w], report.order_groups(dna.groups), f"Methylation vector {w}"),
            plotting.plot_bars(tensor.core.head(10).add_prefix("gene vector "), "Core entry G"),
            plotting.plot_outlier_scores(tensor),
            name="tensor",
            after="Figure 6 and Table 5",
        )
    report.save_table("tensor_core", tensor.core.to_frame())
    report.record_paper_metrics(
        tensor_expression_vector=v,
        tensor_methylation_vector=w,
        tensor_gene_vectors=_format_component_numbers(tensor),
        tensor_core=abs(tensor.core.iloc[0]),
    )
    report.record_method("tensor", "It was also applied to the higher-order SVD of the product of the two assays.")


def show_pooled_tests(report: Report, tests: pd.DataFrame, lists: Mapping[str, pd.Index]) -> None:
    """Show the paper's pooled tests of each outlier list, and record the lists."""
    with report.collapse("The pooled tests of each list"):
        report.show_table(
            "These P values reuse the samples that selected each list, so they are no evidence for it. A blank means "
            "too few genes to test.",
            tests,
            save="pooled_tests",
            after="Tables 2 to 4 and 6",
        )
    report.record_gene_lists(lists)
    report.record_paper_metrics(**{f"{name.split()[0]}_outliers": len(genes) for name, genes in lists.items()})
    for (name, assay), table in tests.groupby(["list", "layer"]):
        if len(table) == 1:
            prefix = f"tensor_{assay}_" if name == "tensor" else f"{assay}_"
            report.record_paper_metrics(**table.iloc[0].add_prefix(prefix))


def describe_group_association(evidence: ComponentEvidence) -> str:
    limit = describe_min_p(evidence.min_p, by_design=evidence.is_design_limit)
    return f"{_COMPONENT_VERDICTS[evidence.verdict]} (group_p = {evidence.p_value:.3g}; {limit})."


def get_pca_scale_name(study: ol.Study) -> str:
    return "log" if study.settings["transform"] == "log" else "linear"


def _list_singleton_groups(layer: ol.Layer) -> list[str]:
    return pd.Series(layer.groups).drop(ol.without_lone_groups(layer.groups).index).tolist()


def _plot_loadings_and_scores(report: Report, selection: ol.PcaExtraction, layer: ol.Layer) -> tuple[Drawing, Drawing]:
    best, groups = selection.search.best, report.order_groups(layer.groups)
    return (
        plotting.plot_by_group(selection.loadings[best], groups, f"Loading on component {best}", pairs=layer.subjects),
        plotting.plot_outlier_scores(selection),
    )


def _format_component_numbers(selection: ol.Extraction) -> str:
    return ", ".join(map(str, sorted(selection.components)))

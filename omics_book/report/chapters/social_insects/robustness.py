"""Our checks of the outliers: a test of each gene, permuted labels, another scale, and enriched terms."""

from collections.abc import Mapping
from functools import partial

import pandas as pd

import omics_lib as ol
from omics_book import plotting
from omics_book.report import sections
from omics_book.report.formatting import format_count, join_names
from omics_book.report.report import Report
from omics_lib.enrichment.overrepresentation import confirm_enriched_terms
from omics_lib.papers.social_insects.analysis import PermutedSelections, build_term_paper_metrics


def show_gene_tests(
    report: Report,
    study: ol.Study,
    normalised: Mapping[str, ol.Rescaled],
    *,
    tests: Mapping[str, ol.Differential],
    adaptive: ol.Differential,
    selections: Mapping[str, ol.Extraction],
    significant: Mapping[str, pd.Index],
) -> None:
    """Show each assay's gene browser, and how many of its outliers are differential."""
    q, test, selection = study.settings["q"], tests["expression"], selections["expression PCA"]
    table = (
        _join_outlier_and_test_tables(test, selection)
        .drop(columns="chi_squared")
        .assign(adaptive_q_value=adaptive.table["q_value"])
    )
    show_test = partial(sections.show_differential_expression, report, study)
    show_test(normalised["expression"], {"": test}, table, save="expression_genes")
    confirmed = {name: selection.outliers.isin(genes).sum() for name, genes in significant.items()}
    report.show_text(
        f"The moderated test confirms {confirmed['moderated test']:,} of "
        f"{format_count(selection.outliers, 'outlier')}.",
        f"An F test of all the groups confirms {confirmed['F test']:,}." if "F test" in confirmed else "",
    )
    with report.collapse("The adaptive test, which is this book's own and has not been peer reviewed"):
        sections.show_adaptive_test(report, adaptive, q)
    report.record_metrics(confirmed_outliers=confirmed["moderated test"], discoveries=len(test.discoveries(q)))
    report.record_gene_lists(significant)
    if "methylation" in tests:
        test, selection, values = tests["methylation"], selections["methylation PCA"], normalised["methylation"]
        genes, table = test.discoveries(q), _join_outlier_and_test_tables(test, selection)
        report.show_text(
            f"In methylation it finds {format_count(genes, 'gene')}, and confirms",
            f"{selection.outliers.isin(genes).sum():,} of {format_count(selection.outliers, 'outlier')}.",
            "With no read counts, all values have the same weight." if values.coverage is None else "",
        )
        with report.collapse("Every gene's methylation"):
            show_test(values, {"": test}, table, save="methylation_genes", assay="methylation")
        report.record_metrics(methylation_discoveries=len(genes))
    if tensor := selections.get("tensor"):
        table = tensor.table.assign(**{f"{assay}_q_value": test.table["q_value"] for assay, test in tests.items()})
        report.save_table("tensor_genes", study.named(table.loc[tensor.ranking]))


def _join_outlier_and_test_tables(test: ol.Differential, selection: ol.Extraction) -> pd.DataFrame:
    """Return a row for each gene that either method used, the most extreme outlier first."""
    table = pd.concat([selection.table.loc[selection.ranking], sections.build_gene_table(test)], axis=1, sort=False)
    return table.assign(outlier=table.index.isin(selection.outliers)).rename_axis("gene")


def show_permuted_gene_counts(
    report: Report, selection: ol.PcaExtraction, permuted: PermutedSelections, evidence: ol.Evidence
) -> None:
    """Show how many genes the outlier rule and the moderated test select under permuted labels."""
    table, test, rates = permuted.table, evidence.permutation_test, permuted.rejection_rates
    # Each method draws its own permutations, so a row's two counts need not come from the same one.
    discoveries = pd.Series(dict(zip(table.index, test.others, strict=False)), dtype="Int64")
    report.save_table("null_check", table.assign(discoveries=discoveries))
    report.record_metrics(
        smallest_group_p=selection.search.relabellings.smallest_p,
        null_median_outliers=permuted.median_outliers,
        null_share_anova_p=rates["anova_p"],
        null_share_group_p=rates["group_p"],
    )
    if table.empty:
        report.show_text("This design allows no permutation of the labels, so nothing can be checked.")
        return
    is_fixed = len(selection.search.anova_p) == len(selection.components)
    report.show_text(
        f"Under {format_count(table, 'permutation')}, the rule selects a median of {permuted.median_outliers:,.0f}",
        f"genes, against {len(selection.outliers):,} with the true labels.",
        "The components were named, so the list does not depend on the labels." if is_fixed else "",
        f"The best component's ANOVA P is significant in {rates['anova_p']:.0%} of them, and group_p, which allows for",
        f"the search, in {rates['group_p']:.0%}.",
    )
    counts = {
        "Outlier rule": (table["outliers"], len(selection.outliers)),
        "Moderated test": (test.others, test.found),
    }
    report.show_figure(
        "The number of genes under permuted labels, and the observed number as a line. A method that tests the groups "
        "seldom selects any gene once the labels are permuted.",
        *(
            plotting.plot_null_distribution(null, observed, "Genes selected", "Permutations", log=True, title=title)
            for title, (null, observed) in counts.items()
        ),
        name="relabellings",
    )
    report.record_method("permutations", "The rule and the moderated test were repeated under permuted labels.")


def show_outliers_by_scale(report: Report, scales: pd.DataFrame) -> None:
    """Show the result of ``compare_outliers_by_scale``."""
    report.show_text(
        *(
            f"On the {row.Index} scale (group_p = {row.group_p:.3g}), the moderated test confirms {row.confirmed:,} of "
            f"{format_count(row.outliers, 'outlier')}, and {row.abundant:,} are in the most abundant tenth of genes."
            for row in scales.itertuples()
        )
    )
    report.save_table("scales", scales)


def show_enriched_terms(
    report: Report,
    comparison: str,
    *,
    set_tests: Mapping[str, pd.DataFrame],
    terms: pd.DataFrame,
    controls: pd.Series,
    q: float,
) -> None:
    """Show the gene set test, the outliers' enriched ``terms``, and the counts of other components as ``controls``."""
    sections.show_gene_set_summary(report, comparison, set_tests, q)
    is_confirmed = confirm_enriched_terms(terms.query("list == 'expression PCA'").droplevel("list"), set_tests, q)
    report.show_text(
        f"The expression outliers are enriched for {format_count(is_confirmed, 'term')}.",
        f"The gene set test confirms {is_confirmed.sum():,}." if len(is_confirmed) else "",
        f"The outliers of components that were not selected give {join_names(controls)}." if len(controls) else "",
    )
    with report.collapse("Terms enriched among the outliers"):
        sections.show_enrichment(report, terms, q, after="Table 7")
    report.record_paper_metrics(**build_term_paper_metrics(terms))

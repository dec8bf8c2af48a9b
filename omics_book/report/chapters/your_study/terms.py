"""F tests of whole terms, profiles over a numeric variable, and two comparisons side by side."""

from collections.abc import Mapping

import pandas as pd

from omics_book import plotting
from omics_book.report.findings import describe_fold_change_threshold
from omics_book.report.formatting import format_count, join_names
from omics_book.report.report import Report
from omics_lib.design.design import Design
from omics_lib.differential_expression.differential import Differential
from omics_lib.differential_expression.term_tests import LackOfFit
from omics_lib.enrichment.gene_list import shared_counts
from omics_lib.papers.your_study.analysis import count_significant_genes_by_term, find_time_course_variable
from omics_lib.preprocessing.rescale import Rescaled
from omics_lib.study.study import Study

_PROFILE_GENES, _MAX_OVERLAPS = 8, 12


def show_term_tests(
    report: Report,
    study: Study,
    normalised: Rescaled,
    design: Design,
    tests: pd.DataFrame,
    lack_of_fit: LackOfFit | None,
) -> None:
    """Show the F test of each term, any test of a line's fit, and the top-ranked genes over time or dose."""
    q = study.settings["q"]
    report.show_text(describe_lack_of_fit(lack_of_fit, q), describe_term_tests(tests, q))
    table = tests
    if lack_of_fit:
        table = pd.concat(
            [tests, pd.concat({f"{lack_of_fit.variable} (lack of fit)": lack_of_fit.table}, names=["term"])]
        )
    if axes := find_time_course_variable(design):
        variable, groups = axes
        terms = [term for term in table.index.unique("term") if str(variable.name) in term]
        ranked = {term: table.loc[term].index[: _PROFILE_GENES // len(terms)] for term in terms}
        genes = pd.Index([gene for genes in ranked.values() for gene in genes]).unique()
        legend = "; ".join(f"{join_names(study.names(top), 8)} for {term}" for term, top in ranked.items())
        report.show_figure(
            f"The top-ranked genes of each F test, over {variable.name}: {legend}. Each "
            "point is a sample, and a line joins a group's means.",
            plotting.plot_profiles(
                normalised.log, variable, report.order_groups(groups), list(genes), study.names(genes)
            ),
            name="profiles",
        )
    symbols = study.named(table.droplevel("term")).set_axis(table.index)
    report.show_table("The F test of each term, smallest P value first.", symbols, save="term_tests")
    report.record_method(
        "term tests",
        "Interactions, and factors with three or more levels, also had a moderated F test of all their contrasts.",
        f"A straight line in {lack_of_fit.variable} was tested for lack of fit against a mean for each value."
        if lack_of_fit
        else "",
    )


def describe_term_tests(tests: pd.DataFrame, q: float) -> str:
    counts = count_significant_genes_by_term(tests, q)
    clauses = [
        f"{format_count(count, 'gene')} for {'the interaction ' if ':' in term else ''}{term}"
        for term, count in counts.items()
    ]
    return f"F tests, for a difference of any size, find {'; '.join(clauses)}." if clauses else ""


def describe_lack_of_fit(test: LackOfFit | None, q: float) -> str:
    if test is None:
        return ""
    genes = format_count(count_significant_genes_by_term(pd.concat({"": test.table}), q).sum(), "gene")
    if test.is_nonlinear:
        return (
            f"A straight line in {test.variable} does not fit {genes}, so {test.variable} is better taken as a factor."
        )
    return f"A straight line in {test.variable} fits: the lack-of-fit test finds {genes}."


def show_comparisons_side_by_side(
    report: Report,
    study: Study,
    results: Mapping[str, Differential],
    pair: Mapping[str, Design],
    patterns: pd.DataFrame,
) -> None:
    """Show which genes two comparisons share, and the overlaps of all the gene lists."""
    first, second = pair
    labels = {"first only": "only the first (x axis)", "second only": "only the second (y axis)"}
    counts = patterns["pattern"].value_counts().reindex(["both", "opposite", *labels, "undecided"], fill_value=0)
    report.show_text(
        f"Comparing ‘{first}’ with ‘{second}’: {format_count(counts['both'], 'gene')} change the same way in both, and",
        f"{counts['opposite']:,} in opposite directions. {counts['first only']:,} are significant only in the first",
        f"and {counts['second only']:,} only in the second, with a significant interaction: their two changes differ,",
        f"though the smaller need not be zero. For {counts['undecided']:,} more, one comparison is significant but the",
        "interaction is not, so they may change equally in both.",
        f"All three tests are for a change{threshold}."
        if (threshold := describe_fold_change_threshold(pair[first]))
        else "",
    )
    groups = patterns["pattern"].astype(object).where(patterns["pattern"].isin(counts.index[:-1]))
    groups = groups.astype(pd.CategoricalDtype(counts.index[:-1])).cat.rename_categories(labels)
    effects = patterns["first_effect"], patterns["second_effect"]
    ax = plotting.plot_scatter(*effects, f"{first}, log2", f"{second}, log2", groups=groups)
    ax.axline((0, 0), slope=1, color="grey", linewidth=0.6)
    caption = "Each gene's log2 fold changes. Those on the diagonal are equal; grey genes are undecided or unchanged."
    report.show_figure(caption, ax, name="side_by_side")
    report.save_table("side_by_side", study.named(patterns).assign(first=first, second=second))
    gene_lists = {
        name: result.discoveries(study.settings["q"]) for name, result in list(results.items())[:_MAX_OVERLAPS]
    }
    with report.collapse("Overlaps between the gene lists"):
        caption = (
            f"Significant genes shared by each two of {len(gene_lists)} comparisons. The diagonal has each list's size."
        )
        report.show_table(caption, shared_counts(gene_lists))

"""Differentially expressed genes."""

from collections.abc import Mapping

import pandas as pd

from omics_book import plotting
from omics_book.report import findings
from omics_book.report.formatting import format_count, join_names
from omics_book.report.report import Report
from omics_book.report.sections.methods import describe_test_methods
from omics_lib.differential_expression.differential import Differential
from omics_lib.preprocessing.rescale import Rescaled
from omics_lib.study.study import Study

_MAX_DESCRIBED = 4


def build_gene_table(test: Differential, *, with_group_means: bool = True) -> pd.DataFrame:
    """Return a test's table with each effect's interval and each group's mean, the strongest evidence first."""
    means = test.group_means.add_prefix("mean_") if with_group_means else pd.DataFrame(index=test.table.index)
    means = means.assign(mean_expression=test.mean)
    table = pd.concat([test.table[["effect"]], test.interval, test.table.drop(columns="effect"), means], axis=1)
    return table.iloc[test.row_order].rename_axis("gene")


def show_differential_expression(
    report: Report,
    study: Study,
    scaled: Rescaled,
    tests: Mapping[str, Differential],
    table: pd.DataFrame,
    *,
    save: str,
    assay: str = "expression",
) -> None:
    """Say what the first comparisons found, and browse ``table``, which is by gene or by comparison and gene."""
    q, layer = study.settings["q"], study.layers[assay]
    for test in list(tests.values())[:_MAX_DESCRIBED]:
        genes = findings.describe_significant_genes(test, study, q, named=8)
        report.show_text(f"The comparison is {test.design.words}.", genes)
    axes = {
        name: test.design.groups if test.design.predictor is None else test.design.predictor
        for name, test in tests.items()
    }
    sentences = [
        "Every gene that was tested, smallest P value first. A log2 fold change of 1 is twofold.",
        "For a numeric variable, it is the change for each unit."
        if any(axis.dtype == float for axis in axes.values())
        else "",
        f"Among genes with an adjusted P below {q:g}, at most about {q * 100:g}% should be false positives.",
        "Stability is the proportion of reruns, with samples left out, in which a gene stays significant."
        if "found_again" in table
        else "",
    ]
    report.show_gene_browser(
        " ".join(filter(None, sentences)),
        table,
        scaled.log,
        axes if table.index.nlevels > 1 else next(iter(axes.values())),
        names=study.names(layer.values.index),
        left_out=scaled.left_out,
        pairs=layer.subjects,
        q=q,
        ylabel=f"{assay.capitalize()}, log2",
        save=save,
        front=["symbol", "effect", "q_value", "found_again"],
    )
    report.record_method(f"{assay} test", *describe_test_methods(scaled, tests, assay, q))


def show_adaptive_test(report: Report, test: Differential, q: float) -> None:
    response = test.response
    assert response is not None
    report.show_figure(
        "Each sample's estimated response, scaled so that the groups' means are 0 and 1.",
        plotting.plot_by_group(response["response"], response["group"], "Estimated response"),
        name="response",
    )
    report.show_text(
        f"The adaptive test of {test.comparison} finds {format_count(test.discoveries(q), 'gene')}.",
        "No response improved on the labels, so it fell back to the moderated test." if test.fell_back else "",
        f"Check the label of {join_names(response.index[response['suspect']])}." if response["suspect"].any() else "",
    )
    report.save_table("response", response.rename_axis("sample"))

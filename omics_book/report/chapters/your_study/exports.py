"""The tables that collaborators ask for."""

from collections.abc import Mapping

import pandas as pd

from omics_book.report import sections
from omics_book.report.report import Report
from omics_lib.differential_expression.differential import Differential
from omics_lib.io.workbook_writer import name_sheets, serialise_workbook
from omics_lib.preprocessing.rescale import Rescaled
from omics_lib.study.study import Study

_WORKBOOK_HEADINGS = {
    "symbol": "symbol",
    "effect": "log2 fold change",
    "low": "95% CI from",
    "high": "95% CI to",
    "p_value": "P value",
    "q_value": "adjusted P",
    "mean_expression": "mean log2 expression",
}


def save_tables(
    report: Report,
    study: Study,
    normalised: Rescaled,
    results: Mapping[str, Differential],
    *,
    tested: pd.DataFrame,
    batch_removed: pd.DataFrame | None,
) -> None:
    """Save the normalised values, the normalisation factors and a workbook of the comparisons."""
    report.save_table("normalised", tested)
    if batch_removed is not None:
        report.save_table("batch_removed_for_plots_only", batch_removed)
    if normalised.depths is not None:
        sizes = normalised.given.sum()
        factors = pd.DataFrame({"library_size": sizes, "normalisation_factor": normalised.depths / sizes})
        report.save_table("normalisation_factors", factors.rename_axis("sample"))
    sheets = {
        name: study.named(sections.build_gene_table(result, with_group_means=False))
        .filter(list(_WORKBOOK_HEADINGS))
        .rename(columns=_WORKBOOK_HEADINGS)
        .reset_index()
        for name, result in results.items()
    }
    index = pd.DataFrame(
        [(name, result.design.words) for name, result in results.items()], columns=["comparison", "definition"]
    )
    sheets = {"Comparisons (index)": index, **sheets}
    index["sheet"] = name_sheets(sheets)[1:]
    workbook = serialise_workbook(sheets)
    report.save_file("genes.xlsx", workbook, "A workbook with a sheet for each comparison:")

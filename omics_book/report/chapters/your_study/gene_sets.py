"""Gene set results."""

from collections.abc import Mapping

import pandas as pd

from omics_book import plotting
from omics_book.report import sections
from omics_book.report.report import Report
from omics_book.report.sections.sets import Terms
from omics_book.report.svg import Drawing
from omics_lib.differential_expression.differential import Differential
from omics_lib.enrichment.overrepresentation import term_members
from omics_lib.study.study import Study


def show_gene_sets(
    report: Report, study: Study, results: Mapping[str, Differential], set_tests: Terms, overrepresented: pd.DataFrame
) -> None:
    """Show the gene set tests with barcode plots, and save the over-representation analysis of the gene lists."""

    def draw_barcode(comparison: str, collection: str, top_sets: pd.DataFrame) -> Drawing:
        effects = results[comparison].table["effect"]
        members = term_members(effects.index, study.gene_sets[collection], top_sets.index, annotation=study.annotation)
        return plotting.plot_barcode(effects, members, top_sets["direction"])

    sections.show_gene_set_tests(report, set_tests, study.settings["q"], draw_barcode)
    report.save_table(
        "enrichment",
        overrepresented,
        "Over-representation analysis describes the lists of up- and downregulated genes. Its P values treat genes as "
        "independent and are too small, so claim a set only from the test above.",
    )
    report.record_method(
        "enrichment",
        "Over-representation in the lists of up- and downregulated genes was described by Fisher's one-sided exact "
        "test, against the tested genes.",
    )

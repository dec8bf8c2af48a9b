"""The content of gene lists: over-represented terms, and planted genes."""

import pandas as pd

from omics_book.report.report import Report


def show_enrichment(
    report: Report, terms: pd.DataFrame, q: float, *, after: str = "", shown: str = "overlap > 0"
) -> None:
    """Show the rows of ``terms``, the result of ``enrich_lists``, that match the query ``shown``."""
    report.show_table(
        f"Terms with selected genes, by P value. A term is enriched if its adjusted P value, q_value, is below {q:g}.",
        terms.query(shown),
        save="enrichment",
        front=["name", "q_value", "overlap", "size"],
        after=after,
    )


def show_planted_gene_recovery(report: Report, recovery: pd.DataFrame) -> None:
    """Show each list's power and false discovery proportion against a simulation's planted genes."""
    report.show_table(
        "Power is the proportion of the planted genes that a list holds. The false discovery proportion, false_share, "
        "is the proportion of the list that was not planted.",
        recovery.rename_axis(recovery.index.name or "list"),
        save="recovery",
    )

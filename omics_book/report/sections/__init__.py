"""The sections that notebooks share. Each displays results that a visible cell has computed."""

from omics_book.report.sections.data import show_data
from omics_book.report.sections.genes import build_gene_table, show_adaptive_test, show_differential_expression
from omics_book.report.sections.lists import show_enrichment, show_planted_gene_recovery
from omics_book.report.sections.paper import show_paper_claim, show_paper_comparison, start_paper_report
from omics_book.report.sections.samples import show_flagged_samples, show_layer_checks, show_sample_check
from omics_book.report.sections.sets import show_gene_set_summary, show_gene_set_tests

__all__ = [
    "build_gene_table",
    "show_adaptive_test",
    "show_data",
    "show_differential_expression",
    "show_enrichment",
    "show_flagged_samples",
    "show_gene_set_summary",
    "show_gene_set_tests",
    "show_layer_checks",
    "show_paper_claim",
    "show_paper_comparison",
    "show_planted_gene_recovery",
    "show_sample_check",
    "start_paper_report",
]

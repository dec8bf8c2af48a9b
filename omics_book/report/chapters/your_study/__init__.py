"""The sections of the ``your_study`` notebook."""

from omics_book.report.chapters.your_study.exports import save_tables
from omics_book.report.chapters.your_study.gene_sets import show_gene_sets
from omics_book.report.chapters.your_study.genes import show_genes
from omics_book.report.chapters.your_study.robustness import show_robustness
from omics_book.report.chapters.your_study.samples import show_sample_warnings
from omics_book.report.chapters.your_study.summary import show_summary
from omics_book.report.chapters.your_study.terms import show_comparisons_side_by_side, show_term_tests
from omics_book.report.sections import show_data, show_sample_check

__all__ = [
    "save_tables",
    "show_comparisons_side_by_side",
    "show_data",
    "show_gene_sets",
    "show_genes",
    "show_robustness",
    "show_sample_check",
    "show_sample_warnings",
    "show_summary",
    "show_term_tests",
]

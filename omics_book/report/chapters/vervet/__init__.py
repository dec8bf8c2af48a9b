"""The sections of the ``vervet`` notebook."""

from omics_book.report.chapters.vervet.annotation import (
    show_coexpression_network,
    show_enriched_terms,
    show_subset_annotation,
)
from omics_book.report.chapters.vervet.figures import plot_eigengene
from omics_book.report.chapters.vervet.modules import (
    show_coexpression_modules,
    show_module_genes,
    show_sample_preprocessing,
)
from omics_book.report.chapters.vervet.paper import (
    show_claim_with_mouse_results,
    show_hogsvd_vector_tails,
    show_paper_comparison,
)
from omics_book.report.chapters.vervet.summary import show_module_summary, show_module_verdicts, show_null_data_check
from omics_book.report.chapters.vervet.traits import show_trait_associations, show_trait_clusters
from omics_book.report.sections import show_data, show_planted_gene_recovery, start_paper_report

__all__ = [
    "plot_eigengene",
    "show_claim_with_mouse_results",
    "show_coexpression_modules",
    "show_coexpression_network",
    "show_data",
    "show_enriched_terms",
    "show_hogsvd_vector_tails",
    "show_module_genes",
    "show_module_summary",
    "show_module_verdicts",
    "show_null_data_check",
    "show_paper_comparison",
    "show_planted_gene_recovery",
    "show_sample_preprocessing",
    "show_subset_annotation",
    "show_trait_associations",
    "show_trait_clusters",
    "start_paper_report",
]

"""The sections of the ``vinclozolin`` notebook."""

from omics_book.report.chapters.vinclozolin.genes import (
    show_array_ratio_test_error_rate,
    show_enriched_terms,
    show_gene_interactions,
    show_gene_tests,
    show_shared_genes,
)
from omics_book.report.chapters.vinclozolin.overlap import (
    show_overlap_permutation_tests,
    show_overlap_scans,
    show_pcs_used_for_ranking,
)
from omics_book.report.chapters.vinclozolin.paper import (
    record_random_group_metrics,
    show_claim_and_verdict,
    show_paper_comparison,
    show_published_overlap,
    show_random_group_enrichment,
)
from omics_book.report.chapters.vinclozolin.summary import show_study_summary
from omics_book.report.sections import (
    show_data,
    show_flagged_samples,
    show_layer_checks,
    show_planted_gene_recovery,
    start_paper_report,
)

__all__ = [
    "record_random_group_metrics",
    "show_array_ratio_test_error_rate",
    "show_claim_and_verdict",
    "show_data",
    "show_enriched_terms",
    "show_flagged_samples",
    "show_gene_interactions",
    "show_gene_tests",
    "show_layer_checks",
    "show_overlap_permutation_tests",
    "show_overlap_scans",
    "show_paper_comparison",
    "show_pcs_used_for_ranking",
    "show_planted_gene_recovery",
    "show_published_overlap",
    "show_random_group_enrichment",
    "show_shared_genes",
    "show_study_summary",
    "start_paper_report",
]

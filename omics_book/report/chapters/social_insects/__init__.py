"""The sections of the ``social_insects`` notebook."""

from omics_book.report.chapters.social_insects.outliers import (
    show_expression_outliers,
    show_methylation_outliers,
    show_pooled_tests,
    show_tensor_outliers,
)
from omics_book.report.chapters.social_insects.paper import (
    record_wasp_metrics,
    show_claim_and_verdict,
    show_wasp_subsample_power,
    show_wasps_beside_published,
)
from omics_book.report.chapters.social_insects.robustness import (
    show_enriched_terms,
    show_gene_tests,
    show_outliers_by_scale,
    show_permuted_gene_counts,
)
from omics_book.report.chapters.social_insects.summary import show_study_summary
from omics_book.report.sections import (
    show_data,
    show_flagged_samples,
    show_layer_checks,
    show_paper_comparison,
    show_planted_gene_recovery,
    start_paper_report,
)

__all__ = [
    "record_wasp_metrics",
    "show_claim_and_verdict",
    "show_data",
    "show_enriched_terms",
    "show_expression_outliers",
    "show_flagged_samples",
    "show_gene_tests",
    "show_layer_checks",
    "show_methylation_outliers",
    "show_outliers_by_scale",
    "show_paper_comparison",
    "show_permuted_gene_counts",
    "show_planted_gene_recovery",
    "show_pooled_tests",
    "show_study_summary",
    "show_tensor_outliers",
    "show_wasp_subsample_power",
    "show_wasps_beside_published",
    "start_paper_report",
]

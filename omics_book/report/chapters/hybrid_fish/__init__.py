"""The sections of the ``hybrid_fish`` notebook."""

from omics_book.report.chapters.hybrid_fish.classes import (
    show_gene_weights,
    show_marker_genes,
    show_mixture_proportions,
    show_rank_survey,
)
from omics_book.report.chapters.hybrid_fish.hybrids import (
    plot_hybrid_positions,
    plot_inheritance_patterns,
    show_hybrid_inheritance,
)
from omics_book.report.chapters.hybrid_fish.paper import (
    show_claim_with_random_groups,
    show_genes_shared_by_classes,
    show_planted_class_recovery,
    show_solver_comparison,
)
from omics_book.report.chapters.hybrid_fish.summary import (
    show_class_and_hybrid_summary,
    show_held_out_test,
    show_training_set_classes,
)
from omics_book.report.sections import (
    show_data,
    show_flagged_samples,
    show_paper_comparison,
    show_sample_check,
    start_paper_report,
)

__all__ = [
    "plot_hybrid_positions",
    "plot_inheritance_patterns",
    "show_claim_with_random_groups",
    "show_class_and_hybrid_summary",
    "show_data",
    "show_flagged_samples",
    "show_gene_weights",
    "show_genes_shared_by_classes",
    "show_held_out_test",
    "show_hybrid_inheritance",
    "show_marker_genes",
    "show_mixture_proportions",
    "show_paper_comparison",
    "show_planted_class_recovery",
    "show_rank_survey",
    "show_sample_check",
    "show_solver_comparison",
    "show_training_set_classes",
    "start_paper_report",
]

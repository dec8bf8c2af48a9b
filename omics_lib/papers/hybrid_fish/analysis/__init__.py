"""What only the ``hybrid_fish`` notebook computes."""

from omics_lib.papers.hybrid_fish.analysis.classes import (
    ClassEvidence,
    ClassReason,
    Composition,
    HeldOutTest,
    NullAgreement,
    assess_nmf_classes,
    compare_with_planted_classes,
    run_held_out_test,
    score_agreement_in_random_groups,
    tabulate_groups_by_class,
)
from omics_lib.papers.hybrid_fish.analysis.fitting import (
    SolverComparison,
    compare_nmf_solvers,
    estimate_mixtures_by_rank,
    list_feasible_nmf_ranks,
    select_nmf_loss,
    select_nmf_transform,
)
from omics_lib.papers.hybrid_fish.analysis.parents import (
    PositionEvidence,
    SharedGenes,
    assess_hybrid_positions,
    count_genes_shared_by_classes,
)
from omics_lib.study.sensitivity import check_corrected_study_is_valid

__all__ = [
    "ClassEvidence",
    "ClassReason",
    "Composition",
    "HeldOutTest",
    "NullAgreement",
    "PositionEvidence",
    "SharedGenes",
    "SolverComparison",
    "assess_hybrid_positions",
    "assess_nmf_classes",
    "check_corrected_study_is_valid",
    "compare_nmf_solvers",
    "compare_with_planted_classes",
    "count_genes_shared_by_classes",
    "estimate_mixtures_by_rank",
    "list_feasible_nmf_ranks",
    "run_held_out_test",
    "score_agreement_in_random_groups",
    "select_nmf_loss",
    "select_nmf_transform",
    "tabulate_groups_by_class",
]

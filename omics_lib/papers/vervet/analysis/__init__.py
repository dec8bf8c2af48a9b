"""What only the ``vervet`` notebook computes."""

from omics_lib.papers.vervet.analysis.modules import (
    ModuleReason,
    assess_modules,
    count_modules_in_null_data,
    match_planted_modules,
    measure_leave_one_out_stability,
    repeat_search_without_outliers,
    select_genes_by_local_fdr,
    select_main_module,
)
from omics_lib.papers.vervet.analysis.preprocessing import TissueData, prepare_tissue_matrices
from omics_lib.papers.vervet.analysis.terms import (
    FollowUp,
    annotate_module_subset,
    enrich_modules,
    filter_enriched_modules,
)
from omics_lib.papers.vervet.analysis.traits import TraitTests, load_mouse_results, run_trait_tests

__all__ = [
    "FollowUp",
    "ModuleReason",
    "TissueData",
    "TraitTests",
    "annotate_module_subset",
    "assess_modules",
    "count_modules_in_null_data",
    "enrich_modules",
    "filter_enriched_modules",
    "load_mouse_results",
    "match_planted_modules",
    "measure_leave_one_out_stability",
    "prepare_tissue_matrices",
    "repeat_search_without_outliers",
    "run_trait_tests",
    "select_genes_by_local_fdr",
    "select_main_module",
]

"""The verdict on each module, and the tests behind it."""

from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum

import numpy as np
import pandas as pd

from omics_lib.decomposition.modules.hogsvd import Hogsvd, TissueMatrices, hogsvd
from omics_lib.decomposition.modules.icegm import Modules
from omics_lib.decomposition.modules.local_fdr import empirical_fdr
from omics_lib.decomposition.modules.profiles import module_stability
from omics_lib.differential_expression.evidence import Verdict
from omics_lib.enrichment.gene_list import recovery
from omics_lib.errors import build_unknown_name_error
from omics_lib.papers.vervet.analysis.preprocessing import prepare_tissue_matrices
from omics_lib.papers.vervet.analysis.terms import GeneLists
from omics_lib.qc.sample_check import SampleCheck
from omics_lib.study.sensitivity import SensitivityAnalysis, build_correction_parameters, run_sensitivity_analysis
from omics_lib.study.study import Study
from omics_lib.thresholds import SIGNIFICANCE_LEVEL

_MIN_RETAINED_PROPORTION = 0.5
_MAX_NULL_RATE = 0.2  # of null data sets with a module. One such data set is always allowed.
_MAX_SUBJECTS_LEFT_OUT = 200  # in a larger study, no single subject makes a module


class ModuleReason(StrEnum):
    """Why a module has its verdict: supported if stable, unsupported if only bimodal, and else inconclusive."""

    STABLE = "significant and stable"
    INFLUENTIAL_SUBJECT = "depends on one subject"
    ATYPICAL_SAMPLES = "not found again without the most atypical samples"
    FAILED_NULL_CHECK = "the search often finds modules in null data"
    BIMODALITY_ONLY = "selected by bimodality alone"


def select_main_module(name: str | None, modules: GeneLists, search: Modules) -> str | None:
    """Return ``name`` if it is given, and else the largest of the modules that the most tissues preserve."""
    if name and name not in modules:
        raise build_unknown_name_error("module", name, modules)
    tissue_counts = search.is_preserved.sum(axis=1)
    return name or max(modules, key=lambda module: (tissue_counts[module], len(modules[module])), default=None)


def select_genes_by_local_fdr(vector: pd.Series, levels: Iterable[float]) -> pd.DataFrame:
    """Return genes by ``levels``: whether the gene's local false discovery rate in ``vector`` is at most that level."""
    local_fdr = empirical_fdr(vector)["local_fdr"]
    return pd.DataFrame({level: local_fdr <= level for level in sorted(set(levels))})


def count_modules_in_null_data(
    nulls: Iterable[TissueMatrices], *, paper_search: Callable[[Hogsvd], GeneLists], search: Callable[[Hogsvd], Modules]
) -> pd.DataFrame:
    """Count the modules that each search finds in each null data set."""
    decompositions = (hogsvd(null, centre=True) for null in nulls)
    rows = [{"bimodality": len(paper_search(null)), "sign_flip": len(search(null).modules)} for null in decompositions]
    return pd.concat({"unshared": pd.DataFrame(rows)}, names=["null_data", "run"])


def measure_leave_one_out_stability(
    tissues: TissueMatrices, modules: GeneLists, *, q: float = SIGNIFICANCE_LEVEL
) -> pd.DataFrame:
    """Return :func:`~omics_lib.module_stability`, or a table with no rows if there are over 200 subjects."""
    if len(set().union(*tissues.values())) > _MAX_SUBJECTS_LEFT_OUT:
        return pd.DataFrame(columns=list(modules), dtype=float)
    return module_stability(tissues, modules, q=q)


def repeat_search_without_outliers(
    study: Study, check: SampleCheck, modules: GeneLists, search: Callable[[TissueMatrices], Modules]
) -> SensitivityAnalysis | None:
    """Repeat ``search`` with the flagged samples corrected or, if there are none, without the most isolated sample.

    The result's ``after`` is the largest proportion of each of the ``modules`` that one new module holds. The result is
    None if no sample is flagged and either there is no module or the design cannot spare a sample.
    """

    def measure_module_recovery(changed_study: Study) -> dict[str, float]:
        found = search(prepare_tissue_matrices(changed_study).matrices).modules.values()
        return {name: max((genes.isin(other).mean() for other in found), default=0) for name, genes in modules.items()}

    if corrections := build_correction_parameters(study, check):
        return run_sensitivity_analysis(study, corrections, before={}, measure=measure_module_recovery)
    if not modules:
        return None
    excluded = [*(study.settings["exclude_samples"] or []), *check.table["isolation"].nlargest(1).index]
    result = run_sensitivity_analysis(study, {"exclude_samples": excluded}, before={}, measure=measure_module_recovery)
    return result if result and result.after else None


def assess_modules(
    stability: pd.DataFrame, null_counts: pd.DataFrame, corrected: SensitivityAnalysis | None, *, gate: str
) -> pd.DataFrame:
    """Return each module's ``verdict`` and its ``reason``.

    ``rests_on`` names a subject without whom most of its genes stop being co-expressed, although most subjects can be
    left out. ``recovered`` is its proportion in ``corrected``, and ``is_recovered`` whether that is at least half.

    Parameters
    ----------
    stability, null_counts
        The results of :func:`measure_leave_one_out_stability` and :func:`count_modules_in_null_data`.
    corrected
        The result of :func:`repeat_search_without_outliers`. If it holds an error, no module counts as recovered.
    gate
        The gate that selected the modules.
    """
    rows = []
    for name, retained in stability.items():
        subject = retained.idxmin() if retained.min() < _MIN_RETAINED_PROPORTION <= retained.median() else None
        recovered, verdict = corrected.after.get(name, 0) if corrected else np.nan, Verdict.INCONCLUSIVE
        if gate == "bimodality":
            verdict, reason = Verdict.UNSUPPORTED, ModuleReason.BIMODALITY_ONLY
        elif subject is not None:
            reason = ModuleReason.INFLUENTIAL_SUBJECT
        elif recovered < _MIN_RETAINED_PROPORTION:
            reason = ModuleReason.ATYPICAL_SAMPLES
        elif (null_counts[gate] > 0).sum() > max(1, _MAX_NULL_RATE * len(null_counts)):
            reason = ModuleReason.FAILED_NULL_CHECK
        else:
            verdict, reason = Verdict.SUPPORTED, ModuleReason.STABLE
        rows.append((verdict.value, reason.value, subject, recovered, recovered >= _MIN_RETAINED_PROPORTION))
    columns = ["verdict", "reason", "rests_on", "recovered", "is_recovered"]
    return pd.DataFrame(rows, stability.columns.rename("module"), columns)


def match_planted_modules(modules: GeneLists, search: Modules, truth: Mapping[str, pd.Index]) -> pd.DataFrame:
    """Match each planted module with the module that holds most of it, if any holds a quarter."""
    rows: dict[str, dict[str, object]] = {}
    for name, genes in truth.items():
        scores = recovery(modules, genes).query("power >= 0.25").sort_values("power")
        rows[name] = {"genes": len(genes), "found_as": "not found"}
        if len(scores):
            match = scores.index[-1]
            rows[name] |= {"found_as": match, "tissues": search.table.loc[match, "tissues"]}
            rows[name] |= scores.loc[match, ["power", "false_share"]].to_dict()
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("planted")

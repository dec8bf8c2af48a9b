"""Whether a comparison's gene list can be believed."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto

import pandas as pd

from omics_lib.design.design import Design
from omics_lib.design.groups import Contrast
from omics_lib.differential_expression.model_input import prepare_model_input, resolve_design
from omics_lib.differential_expression.permutation_test import RelabelledDiscoveries, run_permutation_test
from omics_lib.differential_expression.stability import Stability, measure_stability
from omics_lib.preprocessing.replicates import group_technical_replicates
from omics_lib.preprocessing.rescale import Rescaled
from omics_lib.thresholds import MIN_LIST_LENGTH, SIGNIFICANCE_LEVEL
from omics_lib.validation import check_probability

# The smallest P of four pairs. Three samples a group give 1/10, and two give 1/3.
_MAX_SMALL_STUDY_P = 1 / 8
_REFINEMENT_FACTOR, _RESAMPLES = 10, 50


class Verdict(StrEnum):
    """How far the data support a finding."""

    SUPPORTED = auto()
    INCONCLUSIVE = auto()
    UNSUPPORTED = auto()
    EMPTY = auto()


class EvidenceReason(Enum):
    """Why a gene list has its verdict. Each value is that verdict and a definition."""

    EXCEEDS_PERMUTATIONS = Verdict.SUPPORTED, "permuted labels seldom give as strong a list"
    FEW_PERMUTATIONS = Verdict.INCONCLUSIVE, "the design allows too few permutations for a test"
    SHORT_LIST = Verdict.INCONCLUSIVE, "random groups of this size often give as short a list"
    UNSTABLE_LIST = Verdict.INCONCLUSIVE, "no gene of a short list stays significant when samples are left out"
    INFLUENTIAL_SAMPLE = Verdict.INCONCLUSIVE, "most of the list depends on one sample"
    OMITTED_CONFOUNDER = Verdict.INCONCLUSIVE, "a variable that the model omits accounts for much of the effect"
    UNREPLICATED_GROUP = Verdict.INCONCLUSIVE, "a group has no biological replicate"
    PSEUDOREPLICATION = Verdict.UNSUPPORTED, "some replicates differ only by Poisson variation, so they are technical"
    MATCHED_BY_PERMUTATIONS = Verdict.UNSUPPORTED, "permuted labels often give as strong a list"
    NO_GENES = Verdict.EMPTY, "no gene is significant"


@dataclass(frozen=True)
class Evidence:
    """The verdict on one comparison's gene list.

    Attributes
    ----------
    reason
        Why the list has its ``verdict``.
    permutation_test
        The number of significant genes under each permutation of the labels.
    stability
        What remains of the list when samples are left out.
    unreplicated_groups
        The compared groups that have only one sample.
    is_significant
        Whether the permutation P value is at most the level. A small study's list can be supported without that.
    """

    reason: EvidenceReason
    permutation_test: RelabelledDiscoveries
    stability: Stability
    unreplicated_groups: tuple[str, ...]
    is_significant: bool

    @property
    def verdict(self) -> Verdict:
        """``"supported"``, ``"inconclusive"``, ``"unsupported"`` or ``"empty"``."""
        return self.reason.value[0]

    def __repr__(self) -> str:
        return f"{self.verdict}: {self.reason.value[1]}"


def assess_evidence(
    x: pd.DataFrame | Rescaled,
    groups: pd.Series | Design,
    *,
    q: float = 0.05,
    level: float = SIGNIFICANCE_LEVEL,
    reference: str | None = None,
    contrast: Contrast = None,
    blocks: pd.Series | None = None,
    covariates: pd.DataFrame | None = None,
    permutations: int = 100,
    seed: int = 0,
) -> Evidence:
    """Judge whether a comparison's gene list is supported, inconclusive, unsupported or empty.

    A list is supported if its permutation P value is at most ``level`` and it does not depend on one sample. A list
    of under ten genes also needs one that is stable when samples are left out. Three samples a group, or four pairs,
    cannot reach 0.05. There a list of ten or more genes that exceeds every permutation is supported, since random
    groups of real samples seldom give one.

    Parameters
    ----------
    x, groups, reference, contrast, blocks, covariates
        As in :func:`differential`.
    q
        The false discovery rate that defines the list.
    level
        The significance level of the permutation test.
    permutations, seed
        As in :func:`relabelled_discoveries`. If P is within three Monte Carlo standard errors of ``level``, the test
        is repeated with ten times as many. By default, only a P within 0.014 of 0.05 can then depend on ``seed``.

    Returns
    -------
    Evidence

    Examples
    --------
    >>> import numpy as np
    >>> x = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 8)))
    >>> x.iloc[:20, 4:] += 8
    >>> assess_evidence(x, pd.Series(list("aaaabbbb")))
    supported: permuted labels seldom give as strong a list
    """
    check_probability("q", q)
    design = resolve_design(x, groups, reference=reference, contrast=contrast, blocks=blocks, covariates=covariates)
    data = prepare_model_input(x, design)
    test = run_permutation_test(data, q, permutations, seed)
    is_near_level = abs(test.p_value - level) < 3 * (level * (1 - level) / permutations) ** 0.5
    if is_near_level and not test.relabellings.exact and test.p_value > min(level, test.relabellings.smallest_p):
        test = run_permutation_test(data, q, _REFINEMENT_FACTOR * permutations, seed)
    stability = measure_stability(data, q, _RESAMPLES, seed)
    replicates = design.replicates if design.predictor is None else pd.Series()
    unreplicated = tuple(map(str, replicates.index[replicates == 1]))
    if not test.found:
        reason = EvidenceReason.NO_GENES
    elif _has_technical_replicates(x, design):
        reason = EvidenceReason.PSEUDOREPLICATION
    elif unreplicated:
        reason = EvidenceReason.UNREPLICATED_GROUP
    else:
        reason = _judge_gene_list(test, stability, level)
    return Evidence(reason, test, stability, unreplicated, test.p_value <= level)


def _has_technical_replicates(x: pd.DataFrame | Rescaled, design: Design) -> bool:
    """Return whether two of the units that were permuted are one biological sample."""
    if not isinstance(x, Rescaled) or x.scale != "counts":
        return False
    units = design.permutation_plan["unit"]
    return bool(units.groupby(group_technical_replicates(x.given, design.groups[units.index])).nunique().max() > 1)


def _judge_gene_list(test: RelabelledDiscoveries, stability: Stability, level: float) -> EvidenceReason:
    is_short = test.found < MIN_LIST_LENGTH
    if test.p_value > level:
        if test.p_value > test.relabellings.smallest_p:
            return EvidenceReason.MATCHED_BY_PERMUTATIONS
        if test.p_value > _MAX_SMALL_STUDY_P:
            return EvidenceReason.FEW_PERMUTATIONS
        if is_short:
            return EvidenceReason.SHORT_LIST
    if stability.rests_on:
        return EvidenceReason.INFLUENTIAL_SAMPLE
    # Permutations miss a gene whose variance, and not its mean, differs between groups of unequal size.
    if is_short and stability.held.empty:
        return EvidenceReason.UNSTABLE_LIST
    return EvidenceReason.EXCEEDS_PERMUTATIONS

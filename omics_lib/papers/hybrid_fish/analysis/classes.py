"""The verdict on the classes, and the tests behind it: against the groups, in held-out samples and in random groups."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum

import numpy as np
import pandas as pd

from omics_lib.decomposition.nmf.classes import (
    Agreement,
    Replication,
    class_agreement,
    get_agreement_row,
    held_out,
    match_classes,
    replicate_tests,
    training_samples,
)
from omics_lib.decomposition.nmf.fit import Factorisation, Transform, nmf, nmf_input
from omics_lib.decomposition.nmf.mixtures import Mixtures, ProportionTest, share_test
from omics_lib.design.permutation import compute_permutation_p
from omics_lib.differential_expression.evidence import Verdict
from omics_lib.labels import get_levels
from omics_lib.papers.loading import load_study
from omics_lib.preprocessing.rescale import Rescaled
from omics_lib.study.study import Study
from omics_lib.thresholds import SIGNIFICANCE_LEVEL

_PAPER_GROUP_COUNT, _PAPER_SET_COUNT, _PAPER_RANK = 8, 3, 6
_MIN_PURE_PROPORTION = 0.85
_MIN_EXPLAINED = 0.5  # of the variance in proportions, for a variable to account for the classes


@dataclass(frozen=True)
class HeldOutTest:
    """How the classes of a training set hold in the other replicate sets.

    Attributes
    ----------
    agreement, set_count
        The held-out samples in their group's class, and the number of sets that the training set was selected from.
    designs
        The agreement in each of the paper's test designs.
    by_training_set
        The held-out agreement when each set in turn is the training set.
    """

    agreement: Agreement
    set_count: int
    designs: Replication
    by_training_set: pd.DataFrame

    @property
    def adjusted_p(self) -> float:
        """The Bonferroni-adjusted P value. The group labels select the training set, which inflates the agreement."""
        return min(1, self.set_count * self.agreement.p_value)


@dataclass(frozen=True)
class NullAgreement:
    """The paper's agreement scores: as ``published``, and by run on ``random_groups`` of unrelated real samples.

    Each has ``test_set`` (of 8 samples) and ``all_samples`` (of 24).
    """

    published: pd.Series
    random_groups: pd.DataFrame

    @property
    def runs_reaching_published(self) -> pd.Series:
        """By score: the number of runs that reach the published value."""
        return (self.random_groups >= self.published).sum()

    def is_significant(self, score: str, level: float = SIGNIFICANCE_LEVEL) -> bool:
        """Return whether the published ``score`` exceeds those of random groups."""
        observed = self.published[score]
        return compute_permutation_p(observed, np.r_[observed, self.random_groups[score]]) <= level


def run_held_out_test(
    study: Study,
    normalised: Rescaled,
    trained: Factorisation,
    refit: Callable[[pd.DataFrame], Factorisation],
    transform: Transform,
) -> HeldOutTest:
    """Test ``trained``, which is ``refit`` of one replicate set under ``transform``, on the study's other sets."""
    layer, linear, seed = study.layers["expression"], normalised.linear, study.settings["seed"]
    groups, replicates = layer.groups, layer.replicates
    assert groups is not None and replicates is not None

    def score_held_out_samples(fit: Factorisation) -> Agreement:
        return class_agreement(*held_out(linear, fit, groups, transform), match=None, seed=seed)

    rows = {
        name: get_agreement_row(score_held_out_samples(refit(nmf_input(linear.loc[:, replicates == name], transform))))
        for name in get_levels(replicates)
        if (replicates == name).sum() > len(trained.H)
    }
    table = pd.DataFrame(rows.values(), pd.Index(rows, name="trained_on"), ["held_out", "correct", "chance", "p_value"])
    return HeldOutTest(
        agreement=score_held_out_samples(trained),
        set_count=1 if study.settings["training"] else replicates.nunique(),
        designs=replicate_tests(linear, trained, groups, replicates, transform=transform, refit=refit, seed=seed),
        by_training_set=table,
    )


def score_agreement_in_random_groups(*, runs: int = 20, seed: int = 0) -> NullAgreement:
    """Follow the paper on GEUVADIS women, divided at random into its eight groups of three replicates.

    For speed, this uses every tenth gene and the default solver.
    """
    study, rng = load_study("hybrid_fish", dataset="geuvadis"), np.random.default_rng(seed)
    normalised, sexes = study.rescale(), study.samples["group"]
    linear, log = normalised.linear.iloc[::10], normalised.log.iloc[::10]
    positions, rows = np.arange(_PAPER_GROUP_COUNT * _PAPER_SET_COUNT), []

    def classify_samples(samples: pd.Index) -> pd.Series:
        return nmf(nmf_input(linear[samples], "minmax"), _PAPER_RANK, tolerance=1e-3, seed=seed).classes

    for _ in range(runs):
        samples = pd.Index(rng.choice(sexes.index[sexes.str.lower() == "female"], len(positions), replace=False))
        groups, replicates = (pd.Series(codes, samples).astype(str) for codes in divmod(positions, _PAPER_SET_COUNT))
        training = training_samples(log, groups, replicates)
        expected = groups.map(classify_samples(training).rename(groups))
        test_set = samples[replicates == replicates.drop(training).iloc[0]]
        matched = (match_classes(classify_samples(design), expected) for design in (test_set, samples))
        rows.append([(classes == expected[classes.index]).sum() for classes in matched])
    scores = ["test_set", "all_samples"]
    assert study.published is not None
    values = study.published.loc[["refit_1", "refit_4"], "value"].astype(int).set_axis(scores)
    return NullAgreement(values, pd.DataFrame(rows, columns=scores))


@dataclass(frozen=True)
class Composition:
    """The groups in each class.

    Attributes
    ----------
    mixed_groups
        The groups whose median sample is a mixture of classes. The other attributes exclude them.
    counts
        Groups by classes: the number of samples.
    misclassified
        The samples that are outside their own group's majority class and in another group's.
    """

    mixed_groups: list[str]
    counts: pd.DataFrame
    misclassified: pd.Index


class ClassReason(Enum):
    """Why the classes have their verdict. Each value is that verdict and a definition."""

    MATCH_GROUPS = Verdict.SUPPORTED, "the groups explain most of the mixture proportions"
    MATCH_SUBGROUPS = Verdict.SUPPORTED, "a sample variable that subdivides the groups explains most of them"
    NOT_REPLICATED = Verdict.INCONCLUSIVE, "the classes match, but the held-out test is not significant"
    FEW_PERMUTATIONS = Verdict.INCONCLUSIVE, "the design allows too few permutations for a test"
    WEAK_ASSOCIATION = Verdict.INCONCLUSIVE, "the groups explain a significant but small part of the proportions"
    UNREPLICATED_GROUPS = Verdict.INCONCLUSIVE, "there are no replicated groups to compare with"
    NO_ASSOCIATION = Verdict.UNSUPPORTED, "the proportions are not associated with the groups"
    UNCLEAR_RANK = Verdict.UNSUPPORTED, "the survey supports no rank"


@dataclass(frozen=True)
class ClassEvidence:
    """The verdict on the classes.

    Attributes
    ----------
    reason
        Why the classes have their ``verdict``.
    group_test, is_associated
        The permutation test of the mixture proportions against the groups, and whether it is significant.
    variable_tests
        That test for each sample variable that explains most of the proportions, the strongest first.
    held_out
        The test on samples outside the training set, if there are replicate sets.
    """

    reason: ClassReason
    group_test: ProportionTest
    is_associated: bool
    variable_tests: dict[str, ProportionTest]
    held_out: HeldOutTest | None

    @property
    def verdict(self) -> Verdict:
        return self.reason.value[0]


def tabulate_groups_by_class(mixtures: Mixtures, groups: pd.Series) -> Composition:
    """Count each group's samples by class. A group is never called mixed if it is the purest one of some class."""
    purest_groups = set(mixtures.shares.T.groupby(groups).median().idxmax())
    purity = mixtures.shares.max().groupby(groups).median()
    mixed = [name for name in get_levels(groups) if purity[name] < _MIN_PURE_PROPORTION and name not in purest_groups]
    groups = groups[~groups.isin(mixed)]
    classes = mixtures.classes[groups.index]
    counts = pd.crosstab(groups, classes).reindex(get_levels(groups), columns=mixtures.shares.index, fill_value=0)
    expected = counts.idxmax(axis=1)[counts.max(axis=1) > counts.sum(axis=1) / 2]
    is_misclassified = groups.isin(expected.index) & classes.isin(expected) & (classes != groups.map(expected))
    return Composition(mixed, counts, groups.index[is_misclassified])


def assess_nmf_classes(
    mixtures: Mixtures,
    groups: pd.Series,
    sample_metadata: pd.DataFrame,
    *,
    best_rank: int | None,
    held_out: HeldOutTest | None = None,
    level: float = SIGNIFICANCE_LEVEL,
    seed: int = 0,
) -> ClassEvidence:
    """Decide whether the classes correspond to the groups, or to known subgroups, and hold in held-out samples."""
    test = share_test(mixtures.shares, groups, seed=seed)
    variable_tests = _find_explanatory_variables(mixtures.shares, sample_metadata, level, seed)
    is_associated, is_explained = bool(test.p_value <= level), test.explained >= _MIN_EXPLAINED
    nested = [name for name in variable_tests if (groups.groupby(sample_metadata[name]).nunique() == 1).all()]
    if best_rank is None:
        reason = ClassReason.UNCLEAR_RANK
    elif groups.nunique() in (1, len(groups)):
        reason = ClassReason.UNREPLICATED_GROUPS
    elif not is_associated:
        is_at_floor = test.p_value <= test.smallest_p and is_explained
        reason = ClassReason.FEW_PERMUTATIONS if is_at_floor else ClassReason.NO_ASSOCIATION
    elif not (is_explained or nested):
        reason = ClassReason.WEAK_ASSOCIATION
    elif held_out and held_out.adjusted_p > level:
        reason = ClassReason.NOT_REPLICATED
    elif is_explained:
        reason = ClassReason.MATCH_GROUPS
    else:
        reason, variable_tests = ClassReason.MATCH_SUBGROUPS, {name: variable_tests[name] for name in nested}
    return ClassEvidence(reason, test, is_associated, variable_tests, held_out)


def compare_with_planted_classes(classes: pd.Series, truth: Mapping[str, pd.Index], *, seed: int) -> Agreement:
    """Return the agreement of ``classes`` with the classes that a simulation planted."""
    planted = pd.Series({sample: name for name, samples in truth.items() if name != "poor" for sample in samples})
    return class_agreement(classes, planted, seed=seed)


def _find_explanatory_variables(
    shares: pd.DataFrame, sample_metadata: pd.DataFrame, level: float, seed: int
) -> dict[str, ProportionTest]:
    """Test each categorical column, with a Bonferroni correction, and keep those that explain most of ``shares``."""
    tests = {
        name: share_test(shares, column, seed=seed)
        for name, column in sample_metadata.items()
        if column.notna().all() and 1 < column.nunique() <= len(column) / 2
    }
    ranked, level = sorted(tests.items(), key=lambda item: -item[1].explained), level / max(len(tests), 1)
    return {name: test for name, test in ranked if test.p_value <= level and test.explained >= _MIN_EXPLAINED}

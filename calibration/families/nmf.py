"""NMF: the choice of rank, mixture proportions, and the association of classes with groups."""

from functools import cache
from itertools import permutations

import numpy as np
import pandas as pd

import omics_lib as ol
from calibration.cohorts import draw_null_study, draw_two_class_study, load_cohort
from calibration.trials import (
    Measure,
    Outcomes,
    Trial,
    define_false_positive_rate,
    define_power,
    draw_seed,
    is_significant,
)
from omics_lib.datasets.public import load_public_study
from omics_lib.papers.hybrid_fish.analysis import select_nmf_transform

RANK, PROPORTIONS = "Number of classes", "Proportions"
ASSOCIATION, PREDICTION = "Classes follow groups", "Classes in new samples"
CORRECT_RANK = define_power(RANK, "is the number of strains, tissues or diagnoses", lambda excess: excess == 0)
EXCESS_RANK = Measure(RANK, "is at least 3 more than that", score=lambda excess: excess >= 3, max_value=0.1)
RANK_IN_NOISE = define_false_positive_rate(RANK, "is not “unclear” when each gene is shuffled")
RANK_IN_ONE_CLASS = Measure(RANK, "is not “unclear” in one class, whose hidden patterns are real")
RNA_ERROR = Measure(PROPORTIONS, "have this mean error when some samples are pure", max_value=0.03)
SIGNAL_ERROR = Measure(PROPORTIONS, "have this mean error against each tissue's proportion of the signal")
CALLED_RELATIVE = define_power(PROPORTIONS, "are called relative when no sample is pure", min_value=0.9)

_RAT_TISSUES = ["liver", "brain", "lung"]
# The cohort, and the classes whose number is the true rank.
_KNOWN_RANKS = {
    "yeast": ("yeast", ("wild type", "snf2 deleted")),
    "mouse, three tissues": ("mouse", ("cortex", "liver", "lung")),
    "mouse, four tissues": ("mouse", ("cortex", "liver", "lung", "muscle")),
    "Golub ALL-B and AML": ("Golub", ("ALL-B", "AML")),
}


def _select_rank(x: pd.DataFrame) -> int | None:
    return ol.nmf_survey(x, range(2, min(8, x.shape[1])), restarts=3, loss="kl").best_rank


def measure_rank_selection(background: str, group_size: int, rng: np.random.Generator) -> Outcomes:
    cohort_name, class_names = _KNOWN_RANKS[background]
    cohort = load_cohort(cohort_name)
    samples = cohort.draw_samples(rng, dict.fromkeys(class_names, group_size)).index
    x = ol.nmf_input(cohort.normalise_samples(samples).linear, select_nmf_transform(cohort.scale))
    excess = (_select_rank(x) or 0) - len(class_names)
    permuted = ol.shuffle_within_genes(x, seed=draw_seed(rng))
    return {CORRECT_RANK: excess, EXCESS_RANK: excess, RANK_IN_NOISE: _select_rank(permuted) is not None}


def measure_rank_in_one_class(background: str, sample_count: int, rng: np.random.Generator) -> Outcomes:
    x, _ = draw_null_study(background, sample_count // 2, rng)
    return {RANK_IN_ONE_CLASS: _select_rank(ol.nmf_input(x.linear, select_nmf_transform(x.scale))) is not None}


@cache
def _load_rat_mixtures() -> tuple[pd.DataFrame, pd.DataFrame]:
    study = load_public_study("rat_mixtures")
    return ol.rescale(study.layers["expression"].values, "log").linear, study.samples


def _measure_proportions(linear: pd.DataFrame, expected: dict[Measure, pd.DataFrame]) -> Outcomes:
    """Return the mean absolute error against each table of ``expected``, and whether mixtures alone are relative."""

    def estimate_mixtures(x: pd.DataFrame) -> ol.Mixtures:
        return ol.mixtures(ol.nmf(ol.nmf_input(x, select_nmf_transform("log")), 3, loss="kl", restarts=3), x)

    estimates = estimate_mixtures(linear).shares.to_numpy().T
    errors = {
        measure: min(np.abs(estimates[:, order] - table.to_numpy()).mean() for order in permutations(range(3)))
        for measure, table in expected.items()
    }
    is_mixture = expected[RNA_ERROR].max(axis=1) < 1
    return errors | {CALLED_RELATIVE: len(estimate_mixtures(linear.loc[:, is_mixture]).impure) > 0}


def measure_rat_proportions(background: str, group_size: int, rng: np.random.Generator) -> Outcomes:
    """NMF estimates proportions of the signal, and on these probes liver RNA gives twice that of the other tissues."""
    linear, sample_metadata = _load_rat_mixtures()
    rna = sample_metadata.groupby("group").sample(group_size, random_state=rng)[_RAT_TISSUES].astype(float)
    signal = rna * linear[rna.idxmax()].sum().to_numpy()
    return _measure_proportions(
        linear[rna.index], {RNA_ERROR: rna, SIGNAL_ERROR: signal.div(signal.sum(axis=1), axis=0)}
    )


def measure_mouse_proportions(background: str, group_size: int, rng: np.random.Generator) -> Outcomes:
    """Simulate the rat design, mixing the counts of newly drawn mouse tissues for each sample."""
    cohort = load_cohort("mouse")
    proportions = _load_rat_mixtures()[1][_RAT_TISSUES].astype(float).drop_duplicates()
    counts = {}
    for sample, weights in proportions.iterrows():
        pure = cohort.values[cohort.draw_samples(rng, {"liver": 1, "cortex": 1, "lung": 1}).index]
        counts[sample] = pure / pure.sum() @ weights.to_numpy() * 1e7
    return _measure_proportions(ol.rescale(pd.DataFrame(counts).round(), "counts").linear, {RNA_ERROR: proportions})


def _compute_class_p_values(x: ol.Rescaled, groups: pd.Series) -> dict[str, float]:
    """Test the fit of all samples, and the classes of the samples outside the best of three replicate sets."""
    linear, transform = x.linear.iloc[::4], select_nmf_transform(x.scale)
    full_fit = ol.nmf(ol.nmf_input(linear, transform), 2, loss="kl")
    replicate_sets = (groups.groupby(groups).cumcount() % 3).astype(str)
    training_samples = ol.training_samples(x.log, groups, replicate_sets)
    training_fit = ol.nmf(ol.nmf_input(linear[training_samples], transform), 2, loss="kl")
    agreement = ol.class_agreement(*ol.held_out(linear, training_fit, groups, transform), match=None)
    return {
        ASSOCIATION: ol.share_test(ol.mixtures(full_fit, linear).shares, groups).p_value,
        PREDICTION: min(1, replicate_sets.nunique() * agreement.p_value),  # as HeldOutTest.adjusted_p
    }


def measure_random_groups(background: str, group_size: int, rng: np.random.Generator) -> Outcomes:
    return {
        define_false_positive_rate(check, "P ≤ 0.05 with random groups", is_significant): p_value
        for check, p_value in _compute_class_p_values(*draw_null_study(background, group_size, rng)).items()
    }


def measure_real_classes(background: str, group_size: int, rng: np.random.Generator) -> Outcomes:
    return {
        define_power(check, "P ≤ 0.05 with real groups", is_significant): p_value
        for check, p_value in _compute_class_p_values(*draw_two_class_study(background, group_size, rng)).items()
    }


TRIALS = [
    Trial(measure_rank_selection, "yeast", 6, 20, test_iterations=0),
    Trial(measure_rank_selection, "mouse, three tissues", 3, 20, test_iterations=0),
    Trial(measure_rank_selection, "mouse, four tissues", 3, 20, test_iterations=2),
    Trial(measure_rank_selection, "Golub ALL-B and AML", 8, 20, test_iterations=0),
    *(Trial(measure_rank_in_one_class, name, 10, 20, test_iterations=0) for name in ("yeast snf2", "Golub ALL-B")),
    Trial(measure_rat_proportions, "rat mixtures", 1, 10),
    Trial(measure_mouse_proportions, "mouse tissues, mixed in the computer", 1, 10, test_iterations=0),
    *(Trial(measure_random_groups, name, 9, 300) for name in ("yeast wild type", "Golub ALL-B")),
    *(Trial(measure_real_classes, name, 9, 20, test_iterations=0) for name in ("yeast", "Golub ALL-B and AML")),
]

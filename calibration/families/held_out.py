"""The sample check, the gene set test and the power analysis, on cohorts on which nothing was tuned."""

import numpy as np

import omics_lib as ol
from calibration.cohorts import draw_null_study, load_background
from calibration.families import forecast, gene_sets, samples
from calibration.held_out import NULL_BACKGROUNDS, TWO_CLASS_BACKGROUNDS
from calibration.trials import Outcomes, Trial

# Proportions of significant genes at five samples a group. The yeast has 0.4, and Golub's ALL-B and AML 0.005.
_MIN_PLAIN_PROPORTION, _MIN_SUBTLE_PROPORTION = 1 / 3, 0.005


def measure_label_errors(background: str, group_size: int, rng: np.random.Generator) -> Outcomes:
    """The separation of the classes is graded by the moderated test, which is independent of the sample check."""
    gene_count = np.median(forecast.count_significant_genes(background, group_size))
    proportion = gene_count / len(load_background(background).values)
    if proportion >= _MIN_PLAIN_PROPORTION:
        separation = "plain"
    elif proportion >= _MIN_SUBTLE_PROPORTION:
        separation = "subtle"
    else:
        separation = "faint"
    return samples.measure_label_errors(background, group_size, rng, separation=separation)


def measure_set_test(background: str, group_size: int, rng: np.random.Generator) -> Outcomes:
    x, groups = draw_null_study(background, group_size, rng)
    terms = ol.gene_set_test(x, groups, gene_sets.build_coexpressed_sets(background))
    return {gene_sets.define_null_measure(gene_sets.SET_TEST, gene_sets.COEXPRESSED_SETS): terms["q_value"].min()}


# The chicken cohort is too small to show what a larger study finds.
_FORECAST_BACKGROUNDS = [name for name in TWO_CLASS_BACKGROUNDS if "chickens" not in name]
TRIALS = [
    Trial(experiment, name, group_size, iteration_count, test_iterations=0)  # the test suite runs without R
    for experiment, backgrounds, group_size, iteration_count in (
        (samples.measure_random_groups, list(NULL_BACKGROUNDS), 5, 100),
        (samples.measure_random_groups, list(NULL_BACKGROUNDS), 4, 100),
        (measure_label_errors, list(TWO_CLASS_BACKGROUNDS), 5, 60),
        (samples.measure_failed_samples, list(TWO_CLASS_BACKGROUNDS), 5, 30),
        (measure_set_test, list(NULL_BACKGROUNDS), 5, 60),
        (forecast.measure_accuracy, _FORECAST_BACKGROUNDS, forecast.PILOT_SIZE, 30),
        (forecast.measure_random_groups, list(NULL_BACKGROUNDS), forecast.PILOT_SIZE, 60),
    )
    for name in backgrounds
]

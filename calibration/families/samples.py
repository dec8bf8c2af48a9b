"""The sample check: its power for wrong labels and failed samples, and its false positive rate."""

from functools import cache, partial

import numpy as np
import pandas as pd

import omics_lib as ol
from calibration.cohorts import (
    NULL_BACKGROUNDS,
    TWO_CLASS_BACKGROUNDS,
    draw_null_study,
    draw_two_class_study,
    load_cohort,
)
from calibration.trials import Measure, Outcomes, Trial, define_false_positive_rate, define_power, is_positive
from omics_lib.datasets.public import load_public_study

CHECK = "Sample check"
define_false_flag = partial(define_false_positive_rate, CHECK, score=is_positive)
define_detection = partial(define_power, CHECK)
# The required power for a swap at five samples a group, by the separation of the classes.
MIN_SWAP_POWER = {"plain": 0.9, "subtle": 0.5, "faint": None}


def get_verdicts(x: pd.DataFrame | ol.Rescaled, groups: pd.Series, **options: pd.Series) -> pd.Series:
    return ol.check_samples(x, groups, **options).table["verdict"]


def count_mislabelled(x: pd.DataFrame | ol.Rescaled, groups: pd.Series, **options: pd.Series) -> int:
    return (get_verdicts(x, groups, **options) == "mislabelled").sum()


def swap_labels(groups: pd.Series, first_index: int = 0, second_index: int = -1) -> pd.Series:
    labels = groups.copy()
    labels.iloc[[first_index, second_index]] = groups.iloc[[second_index, first_index]].to_numpy()
    return labels


def detects_wrong_labels(x: ol.Rescaled, groups: pd.Series, labels: pd.Series, **options: pd.Series) -> bool:
    """Return whether the check of ``labels`` flags exactly the samples in which they differ from ``groups``."""
    return bool(((get_verdicts(x, labels, **options) == "mislabelled") == (labels != groups)).all())


def measure_random_groups(background: str, group_size: int, rng: np.random.Generator) -> Outcomes:
    mislabelled_count = count_mislabelled(*draw_null_study(background, group_size, rng))
    return {define_false_flag("calls a sample mislabelled when the groups are random"): mislabelled_count}


def measure_six_random_groups(background: str, group_size: int, rng: np.random.Generator) -> Outcomes:
    mislabelled_count = count_mislabelled(*draw_null_study(background, group_size, rng, tuple("abcdef")))
    return {define_false_flag("calls a sample mislabelled among six random groups"): mislabelled_count}


def measure_label_errors(
    background: str, group_size: int, rng: np.random.Generator, *, separation: str | None = None
) -> Outcomes:
    separation = separation or ("subtle" if "Golub" in background else "plain")
    suffix, min_power = f"between {separation} classes", MIN_SWAP_POWER[separation] if group_size == 5 else None
    x, groups = draw_two_class_study(background, group_size, rng)
    table = ol.check_samples(x, groups).table
    outlier_count, mislabelled_count = ((table["verdict"] == name).sum() for name in ("outlier", "mislabelled"))
    if group_size == 2:
        swap_description = f"flags all four samples for a swap between two groups of two, {suffix}"
        is_swap_detected = count_mislabelled(x, swap_labels(groups)) == 4
    else:
        swap_description = f"names exactly a swapped pair, {suffix}"
        is_swap_detected = detects_wrong_labels(x, groups, swap_labels(groups))
    one_wrong_label = groups.mask(groups.index == groups.index[0], groups.iloc[-1])
    return {
        define_false_flag("calls a sample of a sound study mislabelled"): mislabelled_count,
        define_false_flag("calls a sample of a sound study an outlier", max_value=None): outlier_count,
        define_detection(swap_description, min_value=min_power): is_swap_detected,
        define_detection(f"names exactly one wrong label, {suffix}"): detects_wrong_labels(x, groups, one_wrong_label),
        Measure(CHECK, "gives this isolation to the oddest sample of a sound study"): table["isolation"].max(),
    }


def measure_failed_samples(background: str, group_size: int, rng: np.random.Generator) -> Outcomes:
    """Make the first sample noisy, nearly empty, or a duplicate of the last."""
    x, groups = draw_two_class_study(background, group_size, rng)
    first, last = groups.index[[0, -1]]
    residual_sd = np.sqrt(np.nanmean(x.log.T.groupby(groups).var()))
    noisy, empty, duplicated = x.log.copy(), x.given.copy(), x.given.copy()
    noisy[first] += rng.normal(0, 2 * residual_sd, len(noisy))
    studies = {"names a sample with planted noise of twice the usual spread": noisy}
    if x.scale != "log":
        empty[first] = rng.multinomial(100, empty[first] / empty[first].sum())
        studies["names a planted library of 100 reads"] = ol.rescale(empty, x.scale)
    outcomes = {
        define_detection(description, min_value=0.9): get_verdicts(study, groups)[first] == "outlier"
        for description, study in studies.items()
    }
    duplicated[first] = x.given[last]
    originals = ol.check_samples(ol.rescale(duplicated, x.scale), groups).table["copy_of"]
    return outcomes | {
        define_detection("names a planted copy of a sample of the other group, and its twin", min_value=0.9): (
            originals[first] == last or originals[last] == first
        ),
        define_detection("takes the right one of those twins for the original"): originals[first] == last,
    }


def measure_robustness(background: str, group_size: int, rng: np.random.Generator) -> Outcomes:
    """Add a batch effect with an SD of 1 to a fifth of the genes in half of the samples, or remove values."""
    x, groups = draw_two_class_study(background, group_size, rng)
    batches = pd.Series(rng.permutation(np.arange(2 * group_size) % 2), groups.index)
    with_batch = x.log + np.outer((rng.random(len(x.log)) < 0.2) * rng.normal(size=len(x.log)), batches)
    with_missing = x.log.mask(rng.random(x.log.shape) < 0.3)
    counts = {
        "a planted batch is in the sheet": count_mislabelled(with_batch, groups, blocks=batches),
        "a planted batch is not in the sheet": count_mislabelled(with_batch, groups),
        "30% of the values are blanked": count_mislabelled(with_missing, groups),
    }
    return {define_false_flag(f"calls a sample mislabelled when {case}"): count for case, count in counts.items()}


def measure_multiple_groups(cohort_name: str, group_size: int, rng: np.random.Generator) -> Outcomes:
    cohort = load_cohort(cohort_name)
    groups = cohort.draw_samples(rng, dict.fromkeys(cohort.classes.unique(), group_size))
    x = cohort.normalise_samples(groups.index)
    return {
        define_false_flag("calls a sample mislabelled among three or four groups"): count_mislabelled(x, groups),
        define_detection("names exactly a swapped pair among three or four groups"): detects_wrong_labels(
            x, groups, swap_labels(groups)
        ),
    }


@cache
def load_all_samples(dataset: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the counts and the sample metadata, including the samples that the authors rejected."""
    study = load_public_study(dataset)
    return study.layers["expression"].values, study.samples


def measure_paired_design(dataset: str, pair_count: int, rng: np.random.Generator) -> Outcomes:
    """The two samples of each cell line are adjacent rows of the sample metadata."""
    counts, metadata = load_all_samples(dataset)
    metadata = metadata[
        metadata["cell_line"].isin(rng.choice(metadata["cell_line"].unique(), pair_count, replace=False))
    ]
    x, groups, cell_lines = ol.rescale(counts[metadata.index], "counts"), metadata["group"], metadata["cell_line"]
    first_index = 2 * int(rng.integers(pair_count))
    labels = swap_labels(groups, first_index, first_index + 1)
    flagged_count = (get_verdicts(x, groups, blocks=cell_lines) != "ok").sum()
    is_detected = detects_wrong_labels(x, groups, labels, blocks=cell_lines)
    return {
        define_false_flag("doubts any sample of a sound paired study"): flagged_count,
        define_detection("names exactly a swap within one pair"): is_detected,
    }


def measure_rejected_culture(dataset: str, group_size: int, rng: np.random.Generator) -> Outcomes:
    counts, metadata = load_all_samples(dataset)
    rejected, strains = rng.choice(metadata.index[metadata["authors_verdict"] == "rejected"]), metadata["group"]
    class_sizes = {strain: group_size - (strain == strains[rejected]) for strain in strains.unique()}
    samples = [rejected, *load_cohort(dataset).draw_samples(rng, class_sizes).index]
    is_flagged = get_verdicts(ol.rescale(counts[samples], "counts"), strains[samples])[rejected] == "outlier"
    return {define_detection("names one culture that the yeast's authors rejected, put in a small study"): is_flagged}


def measure_all_cultures(dataset: str, group_size: int, rng: np.random.Generator) -> Outcomes:
    counts, metadata = load_all_samples(dataset)
    is_flagged = get_verdicts(ol.rescale(counts, "counts"), metadata["group"]) != "ok"
    is_rejected = metadata["authors_verdict"] == "rejected"
    return {
        Measure(CHECK, "names so many of the 10 rejected cultures", min_value=8): (is_flagged & is_rejected).sum(),
        Measure(CHECK, "names so many of the 86 kept cultures", max_value=3): (is_flagged & ~is_rejected).sum(),
    }


_TESTED_NULLS = ("yeast wild type", "Golub AML", "mouse lung")
_YEAST_NULLS = ("yeast wild type", "yeast snf2")
_PLAIN_AND_SUBTLE = ("yeast", "Golub ALL-B and AML")
TRIALS = [
    *(
        Trial(measure_random_groups, name, 5, 100, test_iterations=int(name in _TESTED_NULLS))
        for name in NULL_BACKGROUNDS
    ),
    *(
        Trial(measure_random_groups, name, size, 80, test_iterations=0)
        for name in NULL_BACKGROUNDS
        for size in (2, 3, 4)
    ),
    *(Trial(measure_random_groups, name, 10, 80, test_iterations=0) for name in _YEAST_NULLS),
    *(Trial(measure_six_random_groups, name, size, 60, test_iterations=0) for name in _YEAST_NULLS for size in (2, 3)),
    *(
        Trial(measure_label_errors, name, 5, 150, test_iterations=6 if name == "yeast" else 1)
        for name in TWO_CLASS_BACKGROUNDS
    ),
    *(
        Trial(measure_label_errors, name, size, 30, test_iterations=0)
        for name in _PLAIN_AND_SUBTLE
        for size in (2, 3, 4, 10)
    ),
    *(
        Trial(measure_failed_samples, name, 5, 30, test_iterations=int(name == "yeast"))
        for name in TWO_CLASS_BACKGROUNDS
    ),
    *(Trial(measure_robustness, name, 5, 50) for name in _PLAIN_AND_SUBTLE),
    Trial(measure_multiple_groups, "Golub", 5, 20),
    Trial(measure_multiple_groups, "mouse", 3, 20),
    *(Trial(measure_paired_design, "airway", size, 8, test_iterations=int(size == 4)) for size in (3, 4)),
    Trial(measure_rejected_culture, "yeast", 5, 60),
    Trial(measure_all_cultures, "yeast", 48, 1),
]

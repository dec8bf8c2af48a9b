"""How often a column of the sample metadata is suggested as a covariate, with and without a batch effect."""

from dataclasses import replace

import numpy as np
import pandas as pd

import omics_lib as ol
from calibration.cohorts import draw_null_study, draw_two_class_study
from calibration.trials import Outcomes, Trial, define_false_positive_rate, define_power
from omics_lib.qc.covariates import find_unmodelled_covariates

CHECK = "Suggesting a column"
RANDOM_COLUMN = define_false_positive_rate(CHECK, "suggests a random column")
PLANTED_BATCH = define_power(CHECK, "suggests a planted batch that shifts half of the genes, by an SD of 1")
UNBALANCED_COLUMN = define_false_positive_rate(CHECK, "suggests an inert column that nearly coincides with the groups")
CONFOUNDED_BATCH = define_power(CHECK, "suggests a planted batch that nearly coincides with random groups")


def suggests_covariate(x: ol.Rescaled, sample_metadata: pd.DataFrame) -> bool:
    return find_unmodelled_covariates(x, ol.comparisons(sample_metadata), sample_metadata).most_needed is not None


def measure_suggestions(background: str, group_size: int, rng: np.random.Generator) -> Outcomes:
    x, groups = draw_two_class_study(background, group_size, rng)
    is_late = np.concatenate([rng.permutation(group_size) % 2 for _ in range(2)])
    sample_metadata, batches = groups.to_frame("group"), np.where(is_late, "late", "early")
    batch_effects = (rng.random(len(x.log)) < 0.5) * rng.normal(size=len(x.log))
    planted = replace(x, log=x.log + np.outer(batch_effects, is_late))
    return {
        RANDOM_COLUMN: suggests_covariate(x, sample_metadata.assign(shelf=batches)),
        PLANTED_BATCH: suggests_covariate(planted, sample_metadata.assign(shelf=batches)),
    }


def assign_unbalanced_batches(groups: pd.Series) -> pd.DataFrame:
    """Return metadata whose column ``day`` follows the groups in all but the first and the last sample."""
    is_late = (groups == groups.iloc[-1]).to_numpy() ^ np.isin(range(len(groups)), [0, len(groups) - 1])
    return groups.to_frame("group").assign(day=np.where(is_late, "late", "early"))


def measure_inert_column(background: str, group_size: int, rng: np.random.Generator) -> Outcomes:
    x, groups = draw_two_class_study(background, group_size, rng)
    return {UNBALANCED_COLUMN: suggests_covariate(x, assign_unbalanced_batches(groups))}


def measure_confounded_batch(background: str, group_size: int, rng: np.random.Generator) -> Outcomes:
    """The batch shifts a fifth of the genes by twice the median gene's SD."""
    x, groups = draw_null_study(background, group_size, rng)
    sample_metadata = assign_unbalanced_batches(groups)
    effects = (rng.random(len(x.log)) < 0.2) * rng.choice([-2, 2], len(x.log)) * x.log.std(axis=1).median()
    is_late = (sample_metadata["day"] == "late")[x.log.columns]
    return {CONFOUNDED_BATCH: suggests_covariate(replace(x, log=x.log + np.outer(effects, is_late)), sample_metadata)}


_CLASSES, _NULLS = ("yeast", "Golub ALL-B and AML"), ("yeast wild type", "Golub ALL-B")
TRIALS = [
    *(Trial(measure_suggestions, name, size, 100) for name in _CLASSES for size in (3, 5, 10)),
    *(Trial(measure_inert_column, name, size, 100) for name in _CLASSES for size in (6, 9)),
    *(Trial(measure_confounded_batch, name, size, 100) for name in _NULLS for size in (6, 9)),
]

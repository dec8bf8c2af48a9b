"""Real cohorts, and the small studies that are drawn from them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from calibration import held_out
from omics_lib.datasets.public import load_public_study, read_public_tables
from omics_lib.preprocessing.rescale import Rescaled, rescale
from omics_lib.preprocessing.scales import Scale

# A background is a cohort's name and some of its classes. Any split of a null background is random.
NULL_BACKGROUNDS = {
    "yeast wild type": ("yeast", "wild type"),
    "yeast snf2": ("yeast", "snf2 deleted"),
    "Golub ALL-B": ("Golub", "ALL-B"),
    "Golub AML": ("Golub", "AML"),
} | {f"mouse {tissue}": ("mouse", tissue) for tissue in ("cortex", "liver", "lung", "muscle")}
TWO_CLASS_BACKGROUNDS = {
    "yeast": ("yeast", "wild type", "snf2 deleted"),
    "Golub ALL-B and AML": ("Golub", "ALL-B", "AML"),
    "Golub ALL-B and ALL-T": ("Golub", "ALL-B", "ALL-T"),
    "mouse liver and lung": ("mouse", "liver", "lung"),
}
_BACKGROUNDS = {
    **NULL_BACKGROUNDS,
    **TWO_CLASS_BACKGROUNDS,
    **held_out.NULL_BACKGROUNDS,
    **held_out.TWO_CLASS_BACKGROUNDS,
}


@dataclass(frozen=True)
class Cohort:
    """Values before filtering and normalisation, and each sample's class."""

    values: pd.DataFrame
    scale: Scale
    classes: pd.Series

    def draw_samples(self, rng: np.random.Generator, class_sizes: Mapping[str, int]) -> pd.Series:
        """Return the classes of a random subset of samples, drawn without replacement."""
        samples = [
            rng.choice(self.classes.index[self.classes == name], size, replace=False)
            for name, size in class_sizes.items()
        ]
        return self.classes[np.concatenate(samples)]

    def normalise_samples(self, samples: pd.Index) -> Rescaled:
        """Filter and normalise ``samples`` independently of the rest of the cohort."""
        return rescale(self.values[samples], self.scale)


@cache
def load_cohort(name: str) -> Cohort:
    """Load "yeast" (the cultures that its authors kept), "Golub", "mouse", or a held-out cohort."""
    match name:
        case "yeast":
            study = load_public_study("yeast")
            classes = study.samples.query("authors_verdict == 'kept'")["group"]
            return Cohort(study.layers["expression"].values, "counts", classes)
        case "Golub":
            study = load_public_study("golub")
            return Cohort(study.layers["expression"].values, "linear", study.samples["subtype"])
        case "mouse":
            counts, sample_metadata = read_public_tables("mouse_ageing")
            return Cohort(counts.astype(float), "counts", sample_metadata["tissue"])
        case _:
            values, classes = held_out.read_cohort(name)
            return Cohort(values, held_out.SCALES[name], classes)


@cache
def load_background(background: str) -> Cohort:
    """Load the samples of the classes that ``background`` names."""
    cohort_name, *class_names = _BACKGROUNDS[background]
    cohort = load_cohort(cohort_name)
    classes = cohort.classes[cohort.classes.isin(class_names)]
    return Cohort(cohort.values[classes.index], cohort.scale, classes)


def draw_random_groups(
    background: str, group_size: int, rng: np.random.Generator, labels: tuple[str, ...] = ("a", "b")
) -> pd.Series:
    """Assign ``group_size`` random samples of a null background to each of ``labels``."""
    samples = rng.choice(load_background(background).classes.index, len(labels) * group_size, replace=False)
    return pd.Series(np.repeat(labels, group_size), samples, name="group")


def draw_null_study(
    background: str, group_size: int, rng: np.random.Generator, labels: tuple[str, ...] = ("a", "b")
) -> tuple[Rescaled, pd.Series]:
    """Return the normalised values and the labels of random groups from a null background."""
    groups = draw_random_groups(background, group_size, rng, labels)
    return load_background(background).normalise_samples(groups.index), groups


def draw_two_class_study(background: str, group_size: int, rng: np.random.Generator) -> tuple[Rescaled, pd.Series]:
    """Return the normalised values and the classes of ``group_size`` samples from each class of ``background``."""
    cohort = load_background(background)
    groups = cohort.draw_samples(rng, dict.fromkeys(_BACKGROUNDS[background][1:], group_size))
    return cohort.normalise_samples(groups.index), groups

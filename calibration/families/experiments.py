"""The verdict of your_study, under default settings, on ordinary experiments that are built from real samples.

Each experiment is run twice: with no gene changed, and with a fourfold change planted in 5% of the genes.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import omics_lib as ol
from calibration.cohorts import load_background
from calibration.trials import Outcomes, Trial, define_false_positive_rate, define_power, is_positive

CHECK = "The verdict on ordinary experiments"
_MAX_GENES, _LANES, _SWITCHING_GENES = 5000, 3, 200


@dataclass(frozen=True)
class Experiment:
    """Expected counts of biological samples, and how they reach the analyst."""

    counts: pd.DataFrame
    sheet: pd.DataFrame
    is_treated: np.ndarray
    measure: Callable[[pd.DataFrame], pd.DataFrame] = lambda counts: counts
    parameters: dict[str, object] = field(default_factory=dict)


@cache
def load_counts(background: str) -> pd.DataFrame:
    if background == "lymphoblasts of men":
        layer = ol.load_study("your_study", dataset="geuvadis").layers["expression"]
        counts = layer.values.loc[:, layer.sheet["group"] == layer.sheet["group"].mode()[0]]
    else:
        counts = load_background(background).values
    return counts.iloc[:: -(-len(counts) // _MAX_GENES)].reset_index(drop=True).add_prefix("g", axis=0)


def draw_groups(counts: pd.DataFrame, rng: np.random.Generator, *sizes: int) -> Experiment:
    sample = counts.sample(sum(sizes), axis=1, random_state=rng).set_axis(range(sum(sizes)), axis=1).add_prefix("s")
    sheet = pd.DataFrame({"group": np.repeat(["control", "treated"], sizes)}, sample.columns)
    return Experiment(sample, sheet, (sheet["group"] == "treated").to_numpy())


def build_composition(counts: pd.DataFrame, rng: np.random.Generator, size: int) -> Experiment:
    base = draw_groups(counts, rng, size, size)

    def measure(counts: pd.DataFrame) -> pd.DataFrame:
        abundant = pd.DataFrame([counts.sum() * base.is_treated / 7 + 1] * 3, ["planted 1", "planted 2", "planted 3"])
        counts = pd.concat([counts, abundant])
        return counts / counts.sum() * 1e6

    return Experiment(base.counts, base.sheet, base.is_treated, measure)


def build_lanes(counts: pd.DataFrame, rng: np.random.Generator, size: int, *, column: str | None) -> Experiment:
    base = draw_groups(counts, rng, size, size)
    sheet = base.sheet.assign(**{column: base.sheet.index} if column else {}).loc[base.sheet.index.repeat(_LANES)]
    sheet.index = pd.Index([f"library{number}" for number in range(len(sheet))])

    def measure(counts: pd.DataFrame) -> pd.DataFrame:
        lanes = rng.multinomial(counts.to_numpy(dtype=int), np.full(_LANES, 1 / _LANES))
        return pd.DataFrame(lanes.reshape(len(counts), -1), counts.index, sheet.index)

    return Experiment(base.counts, sheet, base.is_treated, measure)


def build_unequal_variances(counts: pd.DataFrame, rng: np.random.Generator, size: int) -> Experiment:
    base = draw_groups(counts, rng, 4 * size, size)
    deviations = np.log(base.counts.clip(lower=1) / base.counts.sum())
    extra_sd = np.sqrt(3) * deviations[base.counts.mean(axis=1) > 100].std(axis=1).median()
    noise = np.exp(rng.normal(0, extra_sd, base.counts.shape) * base.is_treated)
    return Experiment((base.counts * noise).round(), base.sheet, base.is_treated)


def build_unequal_depths(counts: pd.DataFrame, rng: np.random.Generator, size: int) -> Experiment:
    base = draw_groups(counts, rng, size, size)
    depths = np.where(base.is_treated, 0.1, 1)
    return Experiment(base.counts, base.sheet, base.is_treated, lambda x: x * 0 + rng.binomial(x.astype(int), depths))


def build_isoform_switch(counts: pd.DataFrame, rng: np.random.Generator, size: int) -> Experiment:
    """The same number of molecules, of a 1 kb isoform in place of a 3 kb one, gives a third of the reads."""
    base = draw_groups(counts, rng, size, size)
    lengths = base.counts * 0 + 3000
    lengths.iloc[:_SWITCHING_GENES, base.is_treated] = 1000
    return Experiment(base.counts, base.sheet, base.is_treated, lambda x: x * lengths / 3000, {"lengths": lengths})


def build_repeated_measures(counts: pd.DataFrame, rng: np.random.Generator, size: int) -> Experiment:
    """Each measurement is the geometric mean of its subject's real sample and a real sample of its own."""
    base = draw_groups(counts, rng, 3 * size, 3 * size).counts
    subjects, own = base.iloc[:, : 2 * size], base.iloc[:, 2 * size :]
    sheet = pd.DataFrame({"animal": subjects.columns.repeat(2), "time": ["early", "late"] * 2 * size}, own.columns)
    sheet["group"] = np.repeat(["control", "treated"], 2 * size)
    values = np.sqrt(own * subjects[sheet["animal"]].to_numpy()).round()
    parameters = {"formula": "~ group * time + (1 | animal)", "contrasts": "treated vs control"}
    return Experiment(values, sheet, (sheet["group"] == "treated").to_numpy(), parameters=dict(parameters))


def build_simple_effect(counts: pd.DataFrame, rng: np.random.Generator, size: int) -> Experiment:
    base = draw_groups(counts, rng, 2 * size, 2 * size)
    sheet = base.sheet.assign(genotype=["wt", "ko"] * 2 * size)
    parameters = {"formula": "~ genotype * group", "contrasts": "group in genotype=ko"}
    is_changed = base.is_treated & (sheet["genotype"] == "ko").to_numpy()
    return Experiment(base.counts, sheet, is_changed, parameters=dict(parameters))


EXPERIMENTS: dict[str, tuple[Callable[[pd.DataFrame, np.random.Generator, int], Experiment], int]] = {
    "TPM in which three genes take 30% of one group": (build_composition, 6),
    "three lanes of each culture, with its column": (partial(build_lanes, column="source"), 3),
    "three lanes of each culture, with no column": (partial(build_lanes, column=None), 3),
    "an isoform switch in salmon's output": (build_isoform_switch, 6),
    "a group with a quarter of the samples and twice the CV": (build_unequal_variances, 8),
    "one group read ten times less": (build_unequal_depths, 12),
    "repeated measures, compared between subjects": (build_repeated_measures, 5),
    "a treatment within one of two genotypes": (build_simple_effect, 4),
}


def write_expression(values: pd.DataFrame, lengths: pd.DataFrame | None, directory: Path) -> Path:
    if lengths is None:
        values.to_csv(directory / "expression.csv", index_label="gene", float_format="%.8g")
        return directory / "expression.csv"
    for sample, reads in values.items():
        rates, path = reads / lengths[sample], directory / "salmon" / str(sample) / "quant.genes.sf"
        path.parent.mkdir(parents=True)
        columns = {"Length": lengths[sample], "EffectiveLength": lengths[sample], "TPM": rates / rates.sum() * 1e6}
        pd.DataFrame(columns).assign(NumReads=reads).to_csv(path, sep="\t", index_label="Name", float_format="%.8g")
    return directory / "salmon"


def count_supported_genes(experiment: Experiment, counts: pd.DataFrame) -> int:
    """Return the number of significant genes if your_study would call their list supported, and otherwise 0.

    The three abundant genes of the composition experiment do change. A list that is half made of them is no false
    list: with three true genes, a false discovery rate of 5% allows a false one in a sixth of all studies.
    """
    parameters = dict(experiment.parameters)
    with TemporaryDirectory() as directory:
        expression = write_expression(experiment.measure(counts), parameters.pop("lengths", None), Path(directory))
        experiment.sheet.to_csv(samples := Path(directory, "samples.csv"), index_label="sample")
        study = ol.load_study("your_study", expression=expression, samples=samples, **parameters)
    layer, settings = study.layers["expression"], study.settings
    options = {"contrasts": settings["contrasts"], "groups": layer.groups, "covariates": layer.covariates}
    (design,) = ol.comparisons(layer.sheet, settings["formula"], **options).values()
    x = ol.fit_model(study.rescale(groups=design), design)
    genes = ol.differential(x, design).discoveries()
    gene_count = sum(not gene.startswith("planted") for gene in genes)
    return gene_count if gene_count > len(genes) / 2 and ol.assess_evidence(x, design).verdict == "supported" else 0


def measure_experiment(description: str, background: str, group_size: int, rng: np.random.Generator) -> Outcomes:
    experiment = EXPERIMENTS[description][0](load_counts(background), rng, group_size)
    counts = experiment.counts
    effects = (rng.random(len(counts)) < 0.05) * rng.choice([-2, 2], len(counts))
    planted = (counts * 2.0 ** np.outer(effects, experiment.is_treated)).round()
    false_list = define_false_positive_rate(CHECK, f"supports a false list, with {description}", is_positive)
    true_list = define_power(CHECK, f"supports a planted list, with {description}", is_positive, min_value=0.95)
    return {
        false_list: count_supported_genes(experiment, counts),
        true_list: count_supported_genes(experiment, planted),
    }


TRIALS = [
    Trial(partial(measure_experiment, description), background, size, 100, test_iterations=int(is_embedded))
    for description, (_, size) in EXPERIMENTS.items()
    for background, is_embedded in (("yeast wild type", False), ("lymphoblasts of men", True))
]

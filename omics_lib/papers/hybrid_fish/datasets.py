"""The simulated lineage, and the paper's own workbook."""

from dataclasses import replace

import numpy as np
import pandas as pd

from omics_lib.datasets.simulation import generate_ids, initialise_simulation, simulate_noise
from omics_lib.study.study import Layer, Options, Study
from omics_lib.study.user_files import load_user_files

_GENE_COUNT, _CLASS_COUNT = 20_093, 6
_CLASS_BY_GROUP = {"BSB": 0, "TC": 1, "BTF1": 2, "TBF1": 2, "BTF2": 3, "TBF2": 4, "BTF3": 5, "TBF3": 5}
_CONTAMINANT_BY_SAMPLE = {"BTF2_L1": "TBF1", "TBF3_L1": "BSB", "TBF2_L3": "BTF3"}
_BSB_PROPORTIONS = np.array([1, 0, 0.5, 0.7, 0.6, 0.65])  # by class


def simulate_hybrid_lineage(options: Options) -> Study:
    """Simulate three livers each of two parent species and six hybrids. Three samples are contaminated."""
    rng, signal = initialise_simulation(options)
    metadata = pd.DataFrame(
        [(f"{group}_{replicate}", group, replicate) for group in _CLASS_BY_GROUP for replicate in ("L1", "L2", "L3")],
        columns=["sample", "group", "replicate"],
    ).set_index("sample")
    classes, shape = metadata["group"].map(_CLASS_BY_GROUP), (_GENE_COUNT, _CLASS_COUNT)
    inherited_effects = rng.normal(0, 0.7, (_GENE_COUNT, 2)) @ np.array([_BSB_PROPORTIONS, 1 - _BSB_PROPORTIONS])
    class_effects = rng.normal(0, 1.5, shape) * (rng.random(shape) < 0.25)
    profiles = 2 ** (rng.normal(4, 2, (_GENE_COUNT, 1)) + signal * (inherited_effects + class_effects))
    values = pd.DataFrame(profiles[:, classes], generate_ids("SIM", _GENE_COUNT), metadata.index)
    for sample, contaminant in _CONTAMINANT_BY_SAMPLE.items():
        values[sample] = 0.3 * values[sample] + 0.7 * profiles[:, _CLASS_BY_GROUP[contaminant]]
    values *= 2 ** simulate_noise(rng, _GENE_COUNT, len(metadata), 0.25)
    truth = {f"class {index + 1}": metadata.index[classes == index] for index in range(_CLASS_COUNT)}
    planted = f"Six classes are planted, at signal = {signal:g}, and three replicates are mostly another fish's RNA."
    return Study(
        title="A simulated lineage of hybrid fish",
        kind="simulated",
        origin=f"{_GENE_COUNT:,} synthetic genes in 24 livers. {planted if signal else 'Nothing is planted.'}",
        layers={"expression": Layer(values, "linear")},
        samples=metadata,
        truth=truth | {"poor": pd.Index(list(_CONTAMINANT_BY_SAMPLE))} if signal else {},
    )


def load_paper_workbook(options: Options) -> Study:
    origin = "The workbook of Wan et al. 2019, which the authors give on request, as supplied for this run."
    return replace(load_user_files(options), title="Hybrid fish livers", kind="paper", origin=origin)

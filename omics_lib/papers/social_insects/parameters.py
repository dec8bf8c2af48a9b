"""Genes as outliers of PCA and of a tensor (Taguchi 2018): the notebook's parameters and data sets."""

from dataclasses import replace
from typing import Literal

from omics_lib.datasets.registry import EXPRESSION_DATASETS, METHYLATION_DATASETS, USER_DATASETS, Dataset
from omics_lib.papers.chapter import Chapter
from omics_lib.study.parameters import (
    ComparisonParameters,
    Count,
    GeneSetParameters,
    MethylationParameters,
    Probability,
    SimulationParameters,
)

_PAPER_PRESETS = {"transform": "none", "reference": "worker", "contrast": "queen"}


class Parameters(ComparisonParameters, GeneSetParameters, MethylationParameters, SimulationParameters):
    transform: Literal["log", "none"] | None = None
    uncovered: Literal["drop", "zero"] = "drop"
    components: list[Count] | None = None
    methylation_components: list[Count] | None = None
    gene_vectors: Count | None = None
    sd: Literal["plain", "optimised"] = "plain"
    alpha: Probability = 0.01
    null_runs: Count = 100


def _define_simulated_dataset(species: str) -> Dataset:
    return Dataset(f"{__package__}.datasets:simulate_{species}", _PAPER_PRESETS, published_study=species)


def _define_paper_dataset(species: str) -> Dataset:
    return Dataset(
        f"{__package__}.datasets:load_{species}",
        _PAPER_PRESETS,
        fetch_name=f"paper_{species}",
        replaceable_files=("samples", "regions"),
        published_study=species,
    )


CHAPTER = Chapter(
    __package__,
    Parameters,
    {
        "simulated": _define_simulated_dataset("polistes"),
        "simulated_dinoponera": _define_simulated_dataset("dinoponera"),
        "simulated_ferreira": _define_simulated_dataset("ferreira"),
        **EXPRESSION_DATASETS,
        **{
            name: replace(EXPRESSION_DATASETS[name], presets=_PAPER_PRESETS)
            for name in ("polistes", "polistes_dominula")
        },
        **METHYLATION_DATASETS,
        **{f"paper_{species}": _define_paper_dataset(species) for species in ("polistes", "dinoponera", "ferreira")},
        **USER_DATASETS,
    },
    fallbacks={"group_column": "group", "transform": "log"},
    prepare="omics_lib.study.design:resolve_replicates_and_blocks",
)

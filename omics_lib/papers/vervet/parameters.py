"""Modules shared across tissues, by HO-GSVD (Wang et al. 2016): the notebook's parameters and data sets."""

from typing import Literal

from omics_lib.datasets.registry import TISSUE_DATASETS, USER_DATASETS, Dataset
from omics_lib.papers.chapter import Chapter
from omics_lib.study.parameters import (
    Count,
    File,
    GeneSetParameters,
    Level,
    Permutations,
    Probability,
    SimulationParameters,
)


class Parameters(GeneSetParameters, SimulationParameters):
    controls: File | None = None
    traits: File | None = None
    tissue_column: str | None = None
    subject_column: str | None = None
    covariates: list[str] | None = None
    detection_p: Probability = 0.01
    min_cpm: Level = 1.0
    tmm: bool = False
    vectors: Count = 12
    gate: Literal["sign_flip", "bimodality"] = "sign_flip"
    fdr: Literal["tail", "local"] | None = None
    enrichment_filter: bool = False
    module: str | None = None
    follow_up: list[str] | None = None
    flips: Permutations = 199
    null_runs: Count = 10


CHAPTER = Chapter(
    __package__,
    Parameters,
    {
        "simulated": Dataset(
            f"{__package__}.datasets:simulate_monkey_study", {"tissue_column": "tissue", "subject_column": "animal"}
        ),
        **TISSUE_DATASETS,
        "paper": Dataset(f"{__package__}.datasets:load_paper_microarrays", is_user_supplied=True),
        **USER_DATASETS,
    },
    required=("tissue_column",),
    prepare=f"{__package__}.datasets:attach_subject_traits",
)

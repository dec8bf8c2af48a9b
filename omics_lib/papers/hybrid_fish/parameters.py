"""Classes by non-negative matrix factorisation (Wan et al. 2019): the notebook's parameters and data sets."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from omics_lib.datasets.registry import EXPRESSION_DATASETS, USER_DATASETS, Dataset
from omics_lib.papers.chapter import Chapter
from omics_lib.study.parameters import Level, Probability, SimulationParameters

Rank = Annotated[int, Field(ge=2, le=50)]
_SWORDTAIL = EXPRESSION_DATASETS["swordtail"]
_PAPER_PRESETS = {"replicate_column": "replicate", "transform": "minmax", "rank": 6}


class Parameters(SimulationParameters):
    replicate_column: str | None = None
    training: str | None = None
    parents: Annotated[list[str], Field(min_length=2, max_length=2)] | None = None
    margin: Annotated[float, Field(gt=1, lt=100)] = 1.5
    transform: Literal["relative", "minmax", "log", "none"] | None = None
    loss: Literal["frobenius", "kl"] | None = None
    solver: Literal["fast", "spectral_cg"] | None = None
    min_count: Level = 10.0
    ranks: list[Rank] = Field(default=[2, 3, 4, 5, 6, 7], min_length=1)
    rank: Rank | None = None
    restarts: Annotated[int, Field(ge=2, le=1000)] = 20
    rho: Probability = 0.65
    top_share: Probability = 0.02


CHAPTER = Chapter(
    __package__,
    Parameters,
    {
        "simulated": Dataset(
            f"{__package__}.datasets:simulate_hybrid_lineage", _PAPER_PRESETS | {"parents": ["TC", "BSB"]}
        ),
        **EXPRESSION_DATASETS,
        "swordtail": replace(_SWORDTAIL, presets={**_SWORDTAIL.presets, "parents": ["X_birchmanni", "X_malinche"]}),
        "paper": Dataset(
            f"{__package__}.datasets:load_paper_workbook",
            _PAPER_PRESETS | {"solver": "spectral_cg"},
            is_user_supplied=True,
        ),
        **USER_DATASETS,
    },
    prepare="omics_lib.study.design:merge_technical_replicates",
    fallbacks={"group_column": "group", "solver": "fast"},
)

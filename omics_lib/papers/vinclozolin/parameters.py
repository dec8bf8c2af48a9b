"""The overlap of expression and methylation rankings (Taguchi 2015): the notebook's parameters and data sets."""

from pkgutil import resolve_name
from typing import Annotated, Literal

from pydantic import Field

from omics_lib.datasets.registry import METHYLATION_DATASETS, USER_DATASETS, Dataset
from omics_lib.papers.chapter import Chapter
from omics_lib.study.parameters import (
    ComparisonParameters,
    File,
    GeneSetParameters,
    MethylationParameters,
    SimulationParameters,
)

CutOff = Annotated[int, Field(ge=1, le=2_000_000)]
_PAPER_PRESETS = {"treatment_column": "treatment", "transform": "none"}


class Parameters(ComparisonParameters, GeneSetParameters, MethylationParameters, SimulationParameters):
    edges: File | None = None
    treatment_column: str | None = None
    control: str = "control"
    transform: Literal["log", "none"] | None = None
    repeated_peaks: Literal["max", "mean", "sum"] = "max"
    absent_peaks: Literal["drop", "zero"] = "drop"
    sizes: list[CutOff] | None = None
    top: CutOff | None = None


CHAPTER = Chapter(
    __package__,
    Parameters,
    {
        "simulated": Dataset(f"{__package__}.datasets:simulate_germ_cells", _PAPER_PRESETS),
        **METHYLATION_DATASETS,
        "paper_vinclozolin": Dataset(
            f"{__package__}.datasets:load_germ_cells",
            _PAPER_PRESETS,
            fetch_name="paper_vinclozolin",
            # Its files name one another, so listing them needs the readers, which are slow to import.
            list_downloads=lambda name: resolve_name(f"{__package__}.datasets:list_geo_downloads")(name),
        ),
        **USER_DATASETS,
    },
    fallbacks={"group_column": "group", "transform": "log"},
    required=("methylation",),
    prepare=f"{__package__}.datasets:prepare_study",
)

"""The kinds of parameter, and the parameters that notebooks share. A name means the same in every notebook."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field


def expand_home_directory(path: object) -> Path:
    """Expand a leading ``~``. ``Path.expanduser`` would fail on a file that is named ``~old.csv``."""
    return Path(os.path.expanduser(str(path)))  # noqa: PTH111


def _resolve_existing_path(path: Path) -> Path:
    path = expand_home_directory(path).absolute()
    if not path.exists():
        raise ValueError(f"names {path}, which does not exist")
    return path


File = Annotated[Path, AfterValidator(_resolve_existing_path)]
Probability = Annotated[float, Field(gt=0, lt=1)]
Level = Annotated[float, Field(ge=0, le=1_000_000)]
Count = Annotated[int, Field(ge=1, le=1000)]
Permutations = Annotated[int, Field(ge=20, le=100_000)]
Scale = Literal["counts", "linear", "log", "fraction"]
Organism = Literal[
    "human", "mouse", "rat", "macaque", "pig", "cow", "dog", "chicken", "zebrafish", "fly", "worm", "yeast"
]


class StudyParameters(BaseModel):
    """What every notebook takes. Each default is also written in its parameters cell, with its meaning."""

    model_config = ConfigDict(extra="forbid", defer_build=True, coerce_numbers_to_str=True)

    dataset: str = "simulated"
    title: str | None = None
    seed: Annotated[int, Field(ge=0, le=2**32 - 1)] = 0
    expression: File | None = None
    samples: File | None = None
    annotation: File | None = None
    organism: Literal[Organism, "other"] | None = None
    transcripts: File | None = None
    merge_duplicates: Literal["sum", "mean"] | None = None
    expression_scale: Scale | None = None
    normalise: Literal["genes", "spike_ins", "none"] | None = None
    group_column: str | None = None
    exclude_samples: list[str] | None = None
    relabel: list[str] | None = None


class SimulationParameters(StudyParameters):
    signal: Annotated[float, Field(ge=0, le=10)] = 1.0


class GeneSetParameters(StudyParameters):
    gene_sets: list[File] | None = None
    ontology: File | None = None
    q: Probability = 0.05


class ComparisonParameters(StudyParameters):
    reference: str | None = None
    contrast: str | None = None
    subject_column: str | None = None
    replicate_column: str | None = None
    covariates: list[str] | None = None
    min_count: Level = 10.0
    variance: Literal["auto", "pooled", "by_group"] = "auto"
    permutations: Permutations = 1000


class MethylationParameters(StudyParameters):
    methylation: File | None = None
    regions: File | None = None
    region_attribute: str | None = None
    methylation_scale: Scale | None = None
    strand: Literal["both", "same", "opposite"] = "both"

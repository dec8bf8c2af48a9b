"""The types that the matrix readers return."""

from dataclasses import dataclass, field

import pandas as pd

from omics_lib.preprocessing.scales import Scale


@dataclass(frozen=True)
class FormatMetadata:
    """What a format declares about its table. With ``log_base``, the values are logarithms to that base."""

    source: str | None = None
    scale: Scale | None = None
    log_base: float | None = None
    annotation_columns: tuple[str, ...] = ()
    extra_matrices: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


@dataclass
class MatrixFile:
    """A matrix and the rest of its file. ``source`` is the tool or format that implies ``scale``.

    ``extra_matrices`` have the shape of ``values``: ``detection`` P values, or ``abundance`` and effective ``length``.
    """

    values: pd.DataFrame
    annotation: pd.DataFrame = field(default_factory=pd.DataFrame)
    extra_matrices: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    source: str | None = None
    scale: Scale | None = None

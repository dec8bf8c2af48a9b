"""The parameter grid of a sweep."""

import hashlib
import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from omics_book.runner.record import RunRecord, create_chapter_record, relativise_parameters
from omics_lib.errors import InputError
from omics_lib.papers.catalogue import find_chapter

MAX_RUNS = 1000


@dataclass
class GridPoint:
    """One run of a sweep. ``varied`` holds the display text of each varied parameter."""

    label: str
    varied: dict[str, str]
    directory: Path
    parameters: dict[str, Any]
    plan: RunRecord
    error: str = ""


def build_parameter_grid(
    chapter: str, fixed: Mapping[str, Any], axis_specs: Iterable[str], output: Path
) -> list[GridPoint]:
    """Return a point for each distinct combination of the ``NAME=V1,V2`` values, in the order of the values."""
    axes, points = _parse_vary_options(axis_specs), {}
    for combination in product(*axes.values()):
        parameters = find_chapter(chapter).validate_parameters({**fixed, **dict(zip(axes, combination, strict=True))})
        recorded = relativise_parameters(chapter, {name: parameters[name] for name in axes}, output)
        varied = {
            name: _format_parameter_label(chapter, name, value) for name, value in recorded.items() if value is not None
        }
        label = ", ".join(f"{name}={text}" for name, text in varied.items())
        digest = hashlib.sha256(json.dumps(recorded).encode()).hexdigest()[:6]
        directory = output / f"{re.sub(r'[^A-Za-z0-9.]+', '-', label)[:60]}-{digest}"
        points[directory] = GridPoint(
            label, varied, directory, parameters, create_chapter_record(chapter, parameters, directory)
        )
    label_counts = Counter(point.label for point in points.values())
    for number, point in enumerate(points.values(), 1):
        if label_counts[point.label] > 1:  # files with the same name in different directories
            point.label += f" (run {number})"
    return list(points.values())


def _parse_vary_options(axis_specs: Iterable[str]) -> dict[str, list[str]]:
    axes = {}
    for spec in axis_specs:
        name, _, values = spec.partition("=")
        if not values or name in axes:
            raise InputError(f"--vary takes NAME=V1,V2, once for each name, and not '{spec}'.")
        axes[name] = [value.strip() for value in values.split(";" if ";" in values else ",")]
    if (run_count := math.prod(map(len, axes.values()))) > MAX_RUNS:
        raise InputError(f"The grid has {run_count:,} runs, and the limit is {MAX_RUNS:,}.")
    return dict(sorted(axes.items()))


def _format_parameter_label(chapter: str, name: str, value: Any) -> str:
    """Return a parameter's display text. The page may be shared, so a path is reduced to its file name."""
    is_path = find_chapter(chapter).parameter_types[name].is_path
    items = value if isinstance(value, list) else [value]
    return ", ".join(Path(item).name if is_path else str(item) for item in items) or "unset"

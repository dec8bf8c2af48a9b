"""``run.json``: a run's parameters, inputs and versions, from which it can be repeated.

Users share it, so it holds no absolute path.
"""

import hashlib
import json
import os
import platform
import re
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from omics_book.runner.files import compute_checksum
from omics_book.runner.sources import get_chapter_notebook_path
from omics_lib.io.directories import list_data_files
from omics_lib.papers.catalogue import find_chapter
from omics_lib.paths import DATA_DIRECTORY, LIBRARY_DIRECTORY

type RunRecord = dict[str, Any]
FORMAT_VERSION = 1
RESULTS_FORMAT_VERSION = 1
PACKAGE_DIRECTORIES = (LIBRARY_DIRECTORY, Path(__file__).parents[1])
_CODE_SUFFIXES = (".py", ".pyi", ".toml", ".tsv", ".html", ".css", ".js")
_DISTRIBUTIONS = ["omics-book", "numpy", "scipy", "pandas", "statsmodels", "formulaic", "numba", "pyarrow"]
_DISTRIBUTIONS += ["matplotlib", "seaborn", "papermill"]
_get_version = cache(version)
_DIRECTORY_PREFIX = re.compile(r"(?<![\w.:/\\<])(?:[A-Za-z]:)?[\\/](?:[^\s\\/:'\"][^\n\\/:'\"]*[\\/])+")


def create_chapter_record(chapter: str, parameters: Mapping[str, Any], directory: Path = Path()) -> RunRecord:
    """Return the plan of a run of ``chapter`` whose record will be in ``directory``."""
    recorded = relativise_parameters(chapter, parameters, directory)
    return create_notebook_record(get_chapter_notebook_path(chapter), recorded, list_input_files(chapter, parameters))


def create_notebook_record(source: Path, parameters: Mapping[str, Any], inputs: Mapping[str, Path]) -> RunRecord:
    """Return a plan: the part of the record that is known before execution, with its fingerprint."""
    checksums = {
        name: _compute_cached_checksum(path.absolute(), path.stat().st_mtime_ns, path.stat().st_size)
        for name, path in inputs.items()
    }
    plan = {
        "format_version": FORMAT_VERSION,
        "results_format_version": RESULTS_FORMAT_VERSION,
        "chapter": source.stem,
        "seed": parameters.get("seed"),
        "parameters": dict(parameters),
        "inputs": {name: {"file": path.name, "sha256": checksums[name]} for name, path in inputs.items()},
        "versions": {"python": platform.python_version(), **{name: _get_version(name) for name in _DISTRIBUTIONS}},
    }
    return update_fingerprint(plan, compute_checksum(source), _compute_package_checksums())


def update_fingerprint(plan: RunRecord, *dependencies: object) -> RunRecord:
    """Return ``plan`` with a fingerprint of its content and of ``dependencies``."""
    return plan | {"fingerprint": hashlib.sha256(json.dumps([plan, *dependencies]).encode()).hexdigest()}


def list_input_files(chapter: str, parameters: Mapping[str, Any]) -> dict[str, Path]:
    """Return every file that a run reads, under its key in the record's ``inputs``."""
    files = find_chapter(chapter).datasets[parameters["dataset"]].get_input_files()
    for name, value in parameters.items():
        if (parameter_type := find_chapter(chapter).parameter_types[name]).is_path and value:
            for number, path in enumerate(map(Path, value if parameter_type.is_list else [value]), 1):
                key = f"{name} {number}" if parameter_type.is_list else name
                members = list_data_files(path) if path.is_dir() else []
                files |= {f"{key}/{member.relative_to(path).as_posix()}": member for member in members} or {key: path}
    return files


def find_changed_inputs(recorded: Mapping[str, Any], current: Mapping[str, Any]) -> list[str]:
    """Return the keys of the inputs that were added, removed or modified."""
    keys = sorted({*recorded, *current})
    return [key for key in keys if recorded.get(key, {}).get("sha256") != current.get(key, {}).get("sha256")]


def read_completed_record(directory: Path, plan: RunRecord) -> RunRecord | None:
    """Return the record in ``directory`` if it has the fingerprint of ``plan`` and none of its files is missing."""
    try:
        record = json.loads((directory / "run.json").read_text(encoding="utf-8"))
    except OSError, ValueError:
        return None
    is_current = isinstance(record, dict) and record.get("fingerprint") == plan["fingerprint"]
    return record if is_current and all((directory / name).is_file() for name in record["files"]) else None


@cache
def _compute_cached_checksum(path: Path, *_cache_key: int) -> str:
    """The runs of a sweep and the pages of the book share their inputs, so each is read once."""
    return compute_checksum(path)


@cache
def _compute_package_checksums() -> list[str]:
    """Return the checksums of both packages' code, and of the data files that are not inputs of a data set."""
    code = [
        path
        for directory in PACKAGE_DIRECTORIES
        for path in directory.rglob("*.*")
        if path.suffix in _CODE_SUFFIXES and not path.is_relative_to(directory / "content")
    ]
    data = [path for pattern in ("*.tsv", "*.gz", "sheets/*") for path in DATA_DIRECTORY.glob(pattern)]
    return [compute_checksum(path) for path in sorted([*code, *data])]


def relativise_parameters(chapter: str, parameters: Mapping[str, Any], directory: Path) -> dict[str, Any]:
    """Return ``parameters`` with their paths relative to ``directory``."""
    relative = dict(parameters)
    for name, value in parameters.items():
        if value and (parameter_type := find_chapter(chapter).parameter_types[name]).is_path:
            paths = [_relativise_path(Path(path), directory.resolve()) for path in parameter_type.parse_items(value)]
            relative[name] = paths if parameter_type.is_list else paths[0]
    return relative


def strip_directories(message: str) -> str:
    """Return ``message`` with each absolute path reduced to its file name."""
    return _DIRECTORY_PREFIX.sub("", message)


def _relativise_path(path: Path, directory: Path) -> str:
    """Return the shortest relative path. One that enters the home directory starts at ~, to hide the user name."""
    home, physical_path = Path.home().resolve(), path.parent.resolve() / path.name
    if physical_path.is_relative_to(home) and not directory.is_relative_to(home):
        return f"~/{physical_path.relative_to(home).as_posix()}"
    candidates = [
        Path(os.path.relpath(alias, directory))
        for alias in (Path(os.path.normpath(path)), physical_path)
        if alias.resolve() == path.resolve() and alias.anchor == directory.anchor  # no relative path between drives
    ]
    return min(candidates, key=lambda candidate: len(candidate.parts), default=Path(path.name)).as_posix()

"""The registry of real data sets. It imports no loader, so that commands can validate their arguments quickly."""

import csv
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from omics_lib.errors import InputError
from omics_lib.paths import DATA_DIRECTORY, get_download_directory


@dataclass(frozen=True)
class Download:
    file: str
    url: str
    sha256: str | None = None

    @property
    def path(self) -> Path:
        return get_download_directory() / self.file


def list_registered_downloads(dataset: str) -> Iterator[Download]:
    with (DATA_DIRECTORY / "downloads.tsv").open(encoding="utf-8") as registry:
        rows = [row for row in csv.DictReader(registry, delimiter="\t") if row["dataset"] == dataset]
    return (Download(row["file"], row["url"], row["sha256"] or None) for row in rows)


@dataclass(frozen=True)
class Dataset:
    """Where a data set's files come from, and how a chapter loads them."""

    loader: str | None  # "module:name" of a function from the parameters to a Study; None for one of public.toml
    presets: Mapping[str, Any] = field(default_factory=dict)  # values for parameters that the user leaves unset
    embedded_patterns: Sequence[str] = ()  # glob patterns, relative to data/
    fetch_name: str | None = None  # the argument of `omics-book fetch`
    list_downloads: Callable[[str], Iterator[Download]] = list_registered_downloads
    is_user_supplied: bool = False
    replaceable_files: tuple[str, ...] = ()  # file parameters that may override the data set's own files
    published_study: str = ""  # the `study` of published.tsv to compare with, if not the first

    def get_downloads(self) -> Iterator[Download]:
        return self.list_downloads(self.fetch_name) if self.fetch_name else iter(())

    def get_input_files(self) -> dict[str, Path]:
        """Return the data set's files, keyed by a machine-independent name. Raise if one is not downloaded."""
        paths = {
            path.relative_to(DATA_DIRECTORY).as_posix(): path
            for pattern in self.embedded_patterns
            for path in sorted(DATA_DIRECTORY.glob(pattern))
        }
        for download in self.get_downloads():
            if not download.path.is_file():
                raise InputError(f"{download.file} has not been downloaded. Run: omics-book fetch {self.fetch_name}")
            paths[download.file] = download.path
        return paths

    def is_available(self) -> bool:
        return not self.is_user_supplied and all(download.path.is_file() for download in self.get_downloads())


def _define_public_datasets(design: str) -> dict[str, Dataset]:
    return {
        name: Dataset(None, entry.get("presets", {}), entry.get("files", ()), name if name in COMPANION_NAMES else None)
        for name, entry in PUBLIC_DATASETS.items()
        if entry.get("design", "expression") == design
    }


PUBLIC_DATASETS = tomllib.loads(Path(__file__).with_name("public.toml").read_text(encoding="utf-8"))
COMPANION_NAMES = [name for name, entry in PUBLIC_DATASETS.items() if entry["kind"] == "companion"]
EXPRESSION_DATASETS = _define_public_datasets("expression")
METHYLATION_DATASETS = _define_public_datasets("methylation")
TISSUE_DATASETS = _define_public_datasets("tissues")
USER_DATASETS = {"own": Dataset("omics_lib.study.user_files:load_user_files", is_user_supplied=True)}

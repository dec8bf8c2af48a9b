"""Transactional replacement of a directory's files, using only renames.

New files are staged in a hidden subdirectory. A commit moves the old files to a backup directory, moves the staged
files in, and finally renames the backup directory. Until that rename, ``roll_back_commit`` restores the old
files, whether the failed process or the next one calls it.
"""

import json
import os
import shutil
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from omics_book.runner.files import compute_checksum, list_files

_WORK_DIRECTORY = ".omics-book-work"
_COMPLETION_MARKERS = ("run.json", "index.html")


def get_staging_directory(directory: Path) -> Path:
    return directory.absolute() / _WORK_DIRECTORY / "new"


def commit_staged_files(directory: Path, old_files: Iterable[str], checksums: dict[str, str]) -> None:
    """Replace ``old_files`` in ``directory`` by the staged files, whose ``checksums`` are by name."""
    staging, backup, journal = _get_transaction_paths(directory)
    journal.write_text(json.dumps(checksums), encoding="utf-8")
    with ThreadPoolExecutor(16) as executor:  # concurrent fsync calls share one disk flush
        list(executor.map(_fsync_file, [journal, *(staging / name for name in checksums)]))
    backup.mkdir()
    for name in reversed(_sort_completion_markers_last(old_files)):
        _move_file(name, directory, backup)
    for name in _sort_completion_markers_last(checksums):
        _move_file(name, staging, directory)
    backup.rename(backup.with_name("discarded"))


def roll_back_commit(directory: Path) -> None:
    """Undo an incomplete commit, except for files modified since, and delete the work directory."""
    staging, backup, journal = _get_transaction_paths(directory)
    if backup.is_dir():
        checksums = json.loads(journal.read_text(encoding="utf-8"))
        for name in reversed(_sort_completion_markers_last(checksums)):
            was_moved = not (staging / name).exists() and contains_file(directory, name)
            if was_moved and compute_checksum(directory / name) == checksums[name]:
                _move_file(name, directory, staging)
        for name in _sort_completion_markers_last(list_files(backup)):
            if not os.path.lexists(directory / name):
                _move_file(name, backup, directory)
        backup.rename(backup.with_name("discarded"))
    shutil.rmtree(directory / _WORK_DIRECTORY, ignore_errors=True)


def contains_file(directory: Path, name: str) -> bool:
    """Return whether ``name``, read from a manifest or journal, is a file that resolves to inside ``directory``."""
    return (directory / name).is_file() and (directory / name).resolve().is_relative_to(directory.resolve())


def _get_transaction_paths(directory: Path) -> tuple[Path, Path, Path]:
    staging = get_staging_directory(directory)
    return staging, staging.with_name("old"), staging.with_name("journal.json")


def _fsync_file(path: Path) -> None:
    with path.open("rb+") as stream:
        os.fsync(stream.fileno())  # some file systems report ENOSPC only here


def _sort_completion_markers_last(names: Iterable[str]) -> list[str]:
    """A completion marker is removed first and added last, so it never accompanies partial output."""
    return sorted(names, key=lambda name: (name in _COMPLETION_MARKERS, name))


def _move_file(name: str, source: Path, target: Path) -> None:
    (target / name).parent.mkdir(parents=True, exist_ok=True)
    (source / name).rename(target / name)
    with suppress(OSError):  # not empty
        for parent in Path(name).parents[:-1]:
            (source / parent).rmdir()

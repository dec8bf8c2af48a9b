"""Output directories. A command replaces only the unmodified files that the directory's manifest lists."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from omics_book.runner.files import compute_checksum, list_files
from omics_book.runner.transaction import commit_staged_files, contains_file, get_staging_directory, roll_back_commit
from omics_lib.errors import InputError, RunError, format_list

MANIFEST = ".omics-book"
# The first of these files in a manifest identifies the command that wrote the directory.
_COMMAND_BY_FILE = {"run.json": "run", "trials.tsv": "compare", "summary.tsv": "sweep", "index.html": "build"}
_COMMAND_BY_FILE |= {"marks.tsv": "grade", "key.tsv": "projects"}


@contextmanager
def replace_output_directory(
    directory: Path, expected_files: Collection[str], inputs: Iterable[Path] = ()
) -> Iterator[Path]:
    """Yield an empty staging directory, whose files replace the output in ``directory`` if the block succeeds.

    A conflict with ``expected_files`` or ``inputs`` raises InputError before the block runs.
    """
    with _lock_directory(directory):
        _list_replaceable_files(directory, expected_files, inputs)
        staging = get_staging_directory(directory)
        staging.mkdir(parents=True)
        yield staging
        checksums = {name: compute_checksum(staging / name) for name in list_files(staging)}
        manifest = "".join(f"{checksum}  {name}\n" for name, checksum in checksums.items())
        (staging / MANIFEST).write_text(manifest, encoding="utf-8", newline="\n")
        old_files = _list_replaceable_files(directory, checksums)
        checksums[MANIFEST] = compute_checksum(staging / MANIFEST)
        commit_staged_files(directory, [*old_files, MANIFEST] if (directory / MANIFEST).exists() else [], checksums)


def validate_output_directory(directory: Path, expected_files: Collection[str], inputs: Iterable[Path] = ()) -> None:
    """Raise the InputError that ``replace_output_directory`` would raise for the same arguments."""
    if directory.exists():
        with _lock_directory(directory):
            _list_replaceable_files(directory, expected_files, inputs)


@contextmanager
def _lock_directory(directory: Path) -> Iterator[None]:
    """Create and lock ``directory``. On exit, roll back uncommitted changes and remove it if it is new and empty."""
    ancestors = [directory.absolute(), *directory.absolute().parents]
    created = [path for path in ancestors if not path.exists()]
    if files := [path for path in ancestors if path.is_file()]:
        raise InputError(f"{files[0]} is a file. The output must be a directory.")
    lock_file = directory / f"{MANIFEST}.lock"
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with FileLock(lock_file, timeout=0):
            try:
                roll_back_commit(directory)
                yield
            finally:
                roll_back_commit(directory)
                with suppress(OSError):  # on Windows, filelock deletes it on release
                    lock_file.unlink()
    except Timeout:
        raise InputError(f"Another omics-book process is writing to {directory}. Wait for it to finish.") from None
    except OSError as error:
        raise RunError(f"Could not write to {directory}: {error}") from error
    finally:
        for path in created:
            with suppress(OSError):  # not empty
                path.rmdir()


def _list_replaceable_files(directory: Path, new_files: Collection[str], inputs: Iterable[Path] = ()) -> list[str]:
    """Return the previous output in ``directory``. Raise InputError if replacing it by ``new_files`` loses data."""
    checksums, input_paths = _read_manifest(directory), {path.resolve() for path in inputs}
    old_files = [name for name in checksums if contains_file(directory, name)]
    if old_files and (command := _infer_command_from_files(checksums)) != _infer_command_from_files(new_files):
        raise InputError(f"{directory} contains the output of `omics-book {command}`. Choose another directory.")
    conflicts = {
        "inputs of this run": [name for name in old_files if (directory / name).resolve() in input_paths],
        "modified files": [name for name in old_files if compute_checksum(directory / name) != checksums[name]],
        "files that omics-book did not write": [
            name for name in sorted({*new_files} - {*old_files}) if os.path.lexists(directory / name)
        ],
    }
    for cause, names in conflicts.items():
        if names:
            raise InputError(
                f"{directory} contains {cause}: {format_list(names)}. Move them, or choose another directory."
            )
    return old_files


def _read_manifest(directory: Path) -> dict[str, str]:
    """Return the SHA-256 of each output file, by relative path."""
    path = directory / MANIFEST
    text = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
    checksums = {name: checksum for checksum, name in re.findall(r"^([0-9a-f]{64})  (.+)$", text, re.M)}
    if text and not checksums:
        raise InputError(f"{path} has no checksums, so modified files cannot be detected. Choose another directory.")
    return checksums


def _infer_command_from_files(files: Collection[str]) -> str:
    return next((command for name, command in _COMMAND_BY_FILE.items() if name in files), "copy")

"""An output directory loses no data, whichever step fails and whoever else writes to it."""

import errno
import itertools
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import omics_lib as ol
from omics_book.runner.output import replace_output_directory, validate_output_directory
from omics_lib.errors import RunError

FIRST_RUN = {"run.json": "1", "results/genes.tsv": "first", "results/same.tsv": "same", "figures/old.svg": "old"}
SECOND_RUN = {"run.json": "2", "results/genes.tsv": "second", "results/same.tsv": "same", "more/new.tsv": "new"}
FILES_BY_COMMAND = {
    "run": ["run.json", "report.html"],
    "sweep": ["index.html", "summary.tsv"],
    "build": ["index.html"],
    "compare": ["trials.tsv", "summary.tsv"],
    "copy": ["vervet.ipynb"],
}


def write_output(directory, files, inputs=()):
    with replace_output_directory(directory, ["run.json"] if "run.json" in files else files, inputs) as staging:
        for name, text in files.items():
            (staging / name).parent.mkdir(exist_ok=True)
            (staging / name).write_text(text)


def create_previous_run(directory):
    write_output(directory, FIRST_RUN)
    (directory / "results/notes.txt").write_text("a user's file")
    return directory


class ProcessKilled(BaseException):
    pass


def inject_failure(failing_call, error_type, patch):
    """Make one file system call fail, and after ProcessKilled every later one. Return the list of attempted calls."""
    calls = []

    def wrap_function(function):
        def wrapper(*arguments, **options):
            calls.append(function)
            if len(calls) == failing_call or (error_type is ProcessKilled and len(calls) > failing_call):
                raise OSError(errno.ENOSPC, "No space left on device") if error_type is OSError else error_type
            return function(*arguments, **options)

        return wrapper

    for name in ("rename", "mkdir", "write_text", "unlink", "rmdir"):
        patch.setattr(Path, name, wrap_function(getattr(Path, name)))
    patch.setattr(os, "fsync", wrap_function(os.fsync))
    patch.setattr("shutil.rmtree", wrap_function(shutil.rmtree))
    return calls


@pytest.mark.parametrize("error_type", [OSError, KeyboardInterrupt, ProcessKilled])
def test_failure_at_any_call_leaves_one_complete_run(error_type, tmp_path, monkeypatch, read_tree):
    def read_visible_files(directory):
        return {name: content for name, content in read_tree(directory).items() if content and name[0] != "."}

    reference = create_previous_run(tmp_path / "reference")
    old_files = read_visible_files(reference)
    write_output(reference, SECOND_RUN)
    new_files, rollback_count = read_visible_files(reference), 0
    for failing_call in itertools.count(1):
        directory = create_previous_run(tmp_path / str(failing_call))
        with monkeypatch.context() as patch, suppress(RunError, KeyboardInterrupt, ProcessKilled):
            calls = inject_failure(failing_call, error_type, patch)
            write_output(directory, SECOND_RUN)
        if error_type is ProcessKilled:
            if (directory / "run.json").exists():  # it never accompanies partial output
                expected = FIRST_RUN if (directory / "run.json").read_text() == "1" else SECOND_RUN
                assert (directory / "results/genes.tsv").read_text() == expected["results/genes.tsv"]
            validate_output_directory(directory, ["run.json"])
        assert read_visible_files(directory) in (old_files, new_files), failing_call
        rollback_count += read_visible_files(directory) == old_files
        write_output(directory, SECOND_RUN)
        assert read_visible_files(directory) == new_files, failing_call
        assert [path.name for path in directory.glob(".*")] == [".omics-book"]
        if len(calls) < failing_call:
            break
    assert rollback_count > 25


def test_edit_after_crash_survives_rollback(tmp_path, monkeypatch):
    directory, original_rename, is_killed = create_previous_run(tmp_path / "out"), Path.rename, False

    def rename_until_record(path, target):
        nonlocal is_killed
        is_killed = is_killed or (path.name == "run.json" and path.parent.name == "new")
        if is_killed:
            raise ProcessKilled
        return original_rename(path, target)

    with monkeypatch.context() as patch, pytest.raises(ProcessKilled):
        patch.setattr(Path, "rename", rename_until_record)
        write_output(directory, SECOND_RUN)
    (directory / "results/genes.tsv").write_text("edited")
    with pytest.raises(ol.InputError, match=r"modified files: results/genes\.tsv"):
        write_output(directory, SECOND_RUN)
    assert (directory / "results/genes.tsv").read_text() == "edited"


def test_failed_first_run_leaves_no_directory(tmp_path):
    with pytest.raises(ZeroDivisionError), replace_output_directory(tmp_path / "a/b", ["run.json"]):
        _ = 1 / 0
    assert list(tmp_path.iterdir()) == []


def test_replacement_removes_old_output_and_keeps_user_files(tmp_path, read_tree):
    write_output(create_previous_run(tmp_path), SECOND_RUN)
    assert read_tree(tmp_path).keys() == {*SECOND_RUN, "results", "more", "results/notes.txt", ".omics-book"}


@pytest.mark.parametrize("name", ["results/genes.tsv", "figures/old.svg"])
def test_modified_file_is_rejected_before_and_after_execution(name, tmp_path, read_tree):
    write_output(tmp_path, FIRST_RUN)
    with (
        pytest.raises(ol.InputError, match=f"modified files: {name}"),
        replace_output_directory(tmp_path, ["run.json"]) as staging,
    ):
        (staging / "run.json").write_text("2")
        (tmp_path / name).write_text("edited meanwhile")
    expected_tree = read_tree(tmp_path)
    with (
        pytest.raises(ol.InputError, match=f"modified files: {name}"),
        replace_output_directory(tmp_path, ["run.json"]),
    ):
        pytest.fail("the block ran")
    assert read_tree(tmp_path) == expected_tree
    assert expected_tree[name] == b"edited meanwhile"


def test_input_file_is_not_replaced(tmp_path):
    with pytest.raises(ol.InputError, match=r"inputs of this run: results/genes\.tsv"):
        write_output(create_previous_run(tmp_path), SECOND_RUN, [tmp_path / "figures/../results/genes.tsv"])


def test_user_file_is_not_replaced(tmp_path, write):
    user_file = write("original", "results/genes.tsv")
    with pytest.raises(ol.InputError, match=r"did not write: results/genes\.tsv"):
        write_output(tmp_path, FIRST_RUN)
    assert user_file.read_text() == "original"


@pytest.mark.parametrize(("first", "second"), list(itertools.permutations(FILES_BY_COMMAND, 2)))
def test_command_rejects_output_of_another_command(first, second, tmp_path):
    write_output(tmp_path, dict.fromkeys(FILES_BY_COMMAND[first], ""))
    with pytest.raises(ol.InputError, match=f"omics-book {first}"):
        write_output(tmp_path, dict.fromkeys(FILES_BY_COMMAND[second], ""))


def test_locked_directory_rejects_second_process(tmp_path, read_tree):
    code = "import sys, pathlib, omics_book.runner.output as output\n"
    code += "output.validate_output_directory(pathlib.Path(sys.argv[1]), ['run.json'])"
    with replace_output_directory(tmp_path, ["run.json"]) as staging:
        (staging / "run.json").write_text("first")
        second = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True)
    assert "InputError: Another omics-book" in second.stderr
    assert read_tree(tmp_path)["run.json"] == b"first"


def test_manifest_entries_outside_directory_are_ignored(tmp_path, write):
    write_output(tmp_path / "out", FIRST_RUN)
    outside = write(FIRST_RUN["run.json"], "outside.txt")
    manifest = tmp_path / "out/.omics-book"
    record_entry = manifest.read_text().splitlines(keepends=True)[-1]
    extra_entries = [record_entry.replace("run.json", name) for name in ("../outside.txt", str(outside))]
    manifest.write_text(manifest.read_text() + "".join(extra_entries))
    write_output(tmp_path / "out", SECOND_RUN)
    assert outside.read_text() == FIRST_RUN["run.json"]

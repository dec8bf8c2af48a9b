"""The ``grade`` command: nbgrader executes each returned lesson again, and scores its hidden tests."""

import logging
from collections import defaultdict
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import jupytext
import nbformat
import pandas as pd
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbconvert.preprocessors import ExecutePreprocessor
from nbformat import NotebookNode, v4
from nbgrader.preprocessors import Execute
from nbgrader.utils import determine_grade, is_grade

from omics_book.runner.exercises import parse_exercise
from omics_book.runner.files import create_temporary_directory, write_file
from omics_book.runner.kernel import create_kernel_executor, start_kernel
from omics_book.runner.output import replace_output_directory
from omics_book.runner.progress import TaskProgress
from omics_book.runner.sources import SOURCE_KEY, list_lesson_notebook_paths, read_notebook, write_notebook
from omics_lib.errors import InputError
from omics_lib.io.results import serialise_result

_TIMEOUT_ERRORS = {"CellTimeoutError", "KeyboardInterrupt"}
_TEST_SOURCE = """from omics_book.runner.hidden_test import Exercise, run_hidden_test
run_hidden_test({exercise!r}, {submitted_cells!r}, globals())"""


def grade_submissions(directory: Path, output: Path, *, timeout: int, jobs: int | None) -> pd.DataFrame:
    """Write ``marks.tsv`` and the executed notebooks to ``output``, and return the marks by file."""
    names = sorted(
        path.relative_to(directory).as_posix()
        for path in directory.rglob("*.ipynb")
        if not any(part.startswith(".") for part in path.relative_to(directory).parts)  # checkpoints
        and not path.resolve().is_relative_to(output.resolve() / "executed")
    )
    if not names:
        raise InputError(f"{directory} contains no .ipynb file.")
    with replace_output_directory(output, ["marks.tsv"]) as staging, TaskProgress() as progress:

        def grade_file(name: str) -> dict[str, object]:
            with progress.track_task(name):
                return _grade_notebook(directory / name, staging / "executed" / name, timeout)

        with create_kernel_executor(jobs) as executor:
            marks = pd.DataFrame(executor.map(grade_file, names), pd.Index(names, name="file"))
        exercises = sorted(marks.filter(like="exercise_"))
        marks = marks.reindex(columns=["lesson", "marks", "max_marks", *exercises, "note"])
        write_file(staging / "marks.tsv", serialise_result(marks.convert_dtypes()))
    return marks


def _grade_notebook(path: Path, executed_path: Path, timeout: int) -> dict[str, object]:
    try:
        notebook = _merge_submission_into_lesson(nbformat.read(path, as_version=4))
    except InputError as error:
        return {"note": str(error)}
    except Exception as error:  # nbformat raises many types for a corrupt file
        return {"note": f"It cannot be read as a notebook ({type(error).__name__})."}
    _execute_with_timeout(notebook, timeout)
    statuses: dict[str, str] = {}
    errors: list[str] = []
    for cell in notebook.cells:
        if is_grade(cell):
            statuses[cell.metadata.nbgrader.grade_id], errors = _get_exercise_status(cell, errors), []
        elif cell.metadata.get("submitted"):
            errors += [output.ename for output in cell.outputs if output.output_type == "error"]
    notebook.cells = [cell for cell in notebook.cells if not is_grade(cell)]  # the tests contain the solutions
    write_notebook(notebook, executed_path)
    return {
        "lesson": notebook.metadata[SOURCE_KEY]["name"],
        "marks": list(statuses.values()).count("correct"),
        "max_marks": len(statuses),
        **statuses,
    }


def _execute_with_timeout(notebook: NotebookNode, timeout: int) -> None:
    """Execute ``notebook`` in place, in an empty directory. It stops early if the kernel exits or ignores SIGINT."""
    logger = logging.getLogger(__name__)
    logger.setLevel(logging.CRITICAL)  # marks.tsv reports timeouts
    executor = Execute(timeout=timeout, iopub_timeout=timeout, record_timing=False, log=logger)
    with (
        create_temporary_directory() as directory,
        start_kernel(directory, working_directory=directory) as kernel,
        suppress(CellTimeoutError, DeadKernelError),
    ):
        ExecutePreprocessor.preprocess(executor, notebook, {}, km=kernel)


def _get_exercise_status(test_cell: NotebookNode, submitted_errors: list[str]) -> str:
    if not test_cell.outputs:  # nbgrader would give full marks to a test that never ran
        return "not_run"
    score, max_score = determine_grade(test_cell)
    if score == max_score:
        return "correct"
    error = test_cell.outputs[-1]
    if _TIMEOUT_ERRORS & {*submitted_errors, error.get("ename")}:
        return "timeout"
    if error.get("evalue") == "hard_coded" or (error.get("ename") == "AssertionError" and not submitted_errors):
        return error.evalue
    return "error"


def _merge_submission_into_lesson(submitted: NotebookNode) -> NotebookNode:
    """Return the lesson with the student's cells in their positions, and an nbgrader test in place of each check."""
    source = _find_lesson_notebook_path(submitted)
    exercises = [
        parse_exercise(cell.source)
        for cell in jupytext.read(source, fmt="py:percent").cells
        if "exercise" in cell.metadata.get("tags", [])
    ]
    notebook = read_notebook(source, student=True)
    student_code = _group_student_code(submitted, {cell.id for cell in read_notebook(source).cells})
    cells, number = [], 0
    for cell in notebook.cells:
        cells += [v4.new_code_cell(code, metadata={"submitted": True}) for code in student_code[cell.id]]
        if "check" in cell.metadata.tags:
            test = _TEST_SOURCE.format(exercise=exercises[number], submitted_cells=student_code[cell.id])
            number += 1
            grading = {"grade_id": f"exercise_{number}", "grade": True, "solution": False, "points": 1}
            cells += [cell, v4.new_code_cell(test, metadata={"nbgrader": grading})]
        elif not cell.id.endswith("-start"):
            cells.append(cell)
    notebook.cells = cells
    return notebook


def _find_lesson_notebook_path(submitted: NotebookNode) -> Path:
    origin, sources = submitted.metadata.get(SOURCE_KEY, {}), {path.stem: path for path in list_lesson_notebook_paths()}
    if origin.get("name") not in sources:
        raise InputError("It is not a lesson from `omics-book copy` or from the site.")
    if origin.get("version") != version("omics-book"):
        raise InputError(f"It is from omics-book {origin.get('version')}. Grade it with that version.")
    return sources[origin["name"]]


def _group_student_code(submitted: NotebookNode, lesson_ids: set[str]) -> dict[str, list[str]]:
    """Return the code of the answer cells and of added cells, by the id of the lesson's cell that it precedes."""
    grouped, pending = defaultdict[str, list[str]](list), []
    for cell in (cell for cell in submitted.cells if cell.cell_type == "code"):
        cell_id = cell.get("id", "")
        if cell_id not in lesson_ids or cell_id.endswith("-start"):
            pending.append(cell.source)
        if cell_id in lesson_ids:
            grouped[cell_id.replace("-start", "-check")] += pending
            pending = []
    return grouped

"""One run of one notebook by papermill, from validated parameters to a directory of files."""

import json
import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import papermill
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from omics_book.runner.files import list_files
from omics_book.runner.kernel import Kernel
from omics_book.runner.progress import ProgressCallback
from omics_book.runner.record import RunRecord, strip_directories
from omics_book.runner.report import highlight_code, write_html_report
from omics_book.runner.sources import DECLARATION, assemble_notebook, get_chapter_notebook_path, write_notebook
from omics_lib.errors import InputError, RunError

RUN_FILES = ("report.html", "notebook.ipynb", "run.json")


def run_chapter(
    parameters: Mapping[str, Any],
    plan: RunRecord,
    kernel: Kernel,
    report_progress: ProgressCallback | None = None,
    story: Path | None = None,
) -> RunRecord:
    """Execute the chapter of ``plan`` and write its report."""
    notebook = assemble_notebook(get_chapter_notebook_path(plan["chapter"]), parameters, story=story)
    for cell in notebook.cells:  # fills the report's cache while the kernel is still starting
        if cell.cell_type == "code" and "remove-input" not in cell.metadata.tags:
            highlight_code(cell.source)
    return run_notebook(notebook, parameters, plan, kernel, report_progress=report_progress, with_report=True)


def run_notebook(
    notebook: NotebookNode,
    parameters: Mapping[str, Any],
    plan: RunRecord,
    kernel: Kernel,
    *,
    report_progress: ProgressCallback | None = None,
    with_report: bool = False,
) -> RunRecord:
    """Execute ``notebook`` into the kernel's empty output directory, and return ``plan`` extended by its findings."""
    directory, record = kernel.output_directory, dict(plan)
    notebook = execute_notebook(plan["chapter"], notebook, parameters, kernel, report_progress)
    if (findings := directory / "findings.json").exists():
        record |= json.loads(findings.read_text(encoding="utf-8"))
        findings.unlink()
    _merge_parameter_cells(notebook, plan["parameters"], record.get("in_force", {}))
    for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
        if output.get("name") == "stderr":
            output.text = strip_directories(output.text)
    write_notebook(notebook, directory / "notebook.ipynb")
    if with_report:
        write_html_report(notebook, record, directory)
    record["files"] = list_files(directory)
    text = json.dumps(record, indent=2, ensure_ascii=False) + "\n"
    (directory / "run.json").write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")
    return record


def execute_notebook(
    name: str,
    notebook: NotebookNode,
    parameters: Mapping[str, Any],
    kernel: Kernel,
    report_progress: ProgressCallback | None = None,
) -> NotebookNode:
    """Return the executed ``notebook``. It writes its tables and figures to ``kernel.output_directory``."""
    for logger in ("papermill", "asyncio"):  # an interrupted kernel's client would log a traceback
        logging.getLogger(logger).setLevel(logging.CRITICAL)
    headings = ["Starting"]

    def on_cell_start(cell: NotebookNode, cell_index: int) -> None:
        if cell.cell_type == "markdown":
            headings.extend(re.findall(r"^## (.+)", cell.source, re.M))
        elif report_progress:
            report_progress(cell_index / len(notebook.cells), headings[-1])

    options = {"progress_bar": False, "request_save_on_cell_execute": False, "record_timing": False}
    try:
        executed = papermill.execute_notebook(
            notebook, None, dict(parameters), km=kernel, on_cell_start=on_cell_start, **options
        )
    except papermill.PapermillExecutionError as error:
        raise _convert_notebook_error(name, error) from None
    except DeadKernelError:
        raise RunError(f"The kernel running {name} was killed, possibly because it ran out of memory.") from None
    finally:
        kernel.kill()
    for node in (executed, *executed.cells):
        node.metadata.pop("papermill", None)
    return executed


def _convert_notebook_error(name: str, error: papermill.PapermillExecutionError) -> Exception:
    if error.ename == InputError.__name__:
        return InputError(error.evalue)
    if error.ename == OSError.__name__:
        return RunError(f"{name} could not write or read a file: {error.evalue}")
    if error.ename.endswith(MemoryError.__name__):
        return RunError(f"{name} ran out of memory.")
    first_line = error.source.strip().split("\n")[0]
    return RunError(f"{name} failed in the cell `{first_line}`: {error.ename}: {error.evalue}")


def _merge_parameter_cells(notebook: NotebookNode, parameters: Mapping[str, Any], in_force: Mapping[str, str]) -> None:
    """Write ``parameters`` into the parameters cell, and remove papermill's cell, which would override edits to it.

    A data set's preset goes in the comment. As a value, it would still apply after an edit to ``dataset``.
    """

    def format_parameter_declaration(match: re.Match[str]) -> str:
        name, default, description = match.groups()
        value = repr(parameters[name]) if name in parameters else default
        preset = f"In this run: {' '.join(in_force[name].split())}. " if value == "None" and name in in_force else ""
        return f"{name} = {value}  # {preset}{description}"

    notebook.cells = [cell for cell in notebook.cells if "injected-parameters" not in cell.metadata.tags]
    for cell in notebook.cells:
        if "parameters" in cell.metadata.tags:
            cell.source = DECLARATION.sub(format_parameter_declaration, cell.source)

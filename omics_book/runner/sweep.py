"""The ``sweep`` command: parallel and resumable runs over a grid, and the page that compares them."""

from collections.abc import Iterator, Mapping
from concurrent.futures import Executor, as_completed
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from omics_book.report.tables import render_static_table
from omics_book.runner.files import create_temporary_directory, list_files, write_file
from omics_book.runner.grid import GridPoint
from omics_book.runner.kernel import create_kernel_executor, start_kernel
from omics_book.runner.output import replace_output_directory, validate_output_directory
from omics_book.runner.presentation import render_template
from omics_book.runner.progress import TaskProgress
from omics_book.runner.record import RunRecord, list_input_files, read_completed_record, strip_directories
from omics_book.runner.run import RUN_FILES, run_chapter
from omics_lib.errors import InputError, RunError
from omics_lib.io.results import read_result, write_result


def run_sweep(chapter: str, points: list[GridPoint], output: Path, *, jobs: int | None, scheduler: str | None) -> None:
    """Execute the incomplete ``points``, set ``error`` on those that fail, and write the summary to ``output``."""
    inputs = {path for point in points for path in list_input_files(chapter, point.parameters).values()}
    progress = TaskProgress()
    with progress, replace_output_directory(output, ["index.html", "summary.tsv"], inputs) as staging:
        for point in points:  # also verifies the checksums of completed runs
            validate_output_directory(point.directory, RUN_FILES, inputs)
        pending = [point for point in points if not read_completed_record(point.directory, point.plan)]
        progress.console.print(f"{len(points) - len(pending)} of {len(points)} runs are already complete.")
        executor_context = _connect_to_dask(scheduler) if scheduler else create_kernel_executor(jobs)
        with progress.track_task("sweep") as report_progress, executor_context as executor:
            futures = {
                executor.submit(_execute_in_temporary_directory, point.parameters, point.plan): point
                for point in pending
            }
            for future in as_completed(futures):
                point = futures.pop(future)  # releases the run's files from memory
                try:
                    _write_run_files(future.result(), point.directory)
                except (InputError, RunError) as error:
                    point.error = str(error)
                progress.console.print(f"{point.label}: {f'failed. {point.error}' if point.error else 'done'}")
                report_progress(1 - len(futures) / len(pending), "")
        if all(point.error for point in points):
            raise RunError(f"Every run failed, so {output} is unchanged. The first error: {points[0].error}")
        _write_sweep_summary(chapter, points, staging)


@contextmanager
def _connect_to_dask(scheduler: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask. Install omics-book with its extra [dask].") from error
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"Could not connect to a Dask scheduler at {scheduler}: {error}") from error
    with client:
        yield client.get_executor(pure=False)


def _execute_in_temporary_directory(parameters: Mapping[str, Any], plan: RunRecord) -> dict[str, bytes]:
    """Return the content of a run's files, so that a cluster's workers need no access to the output directory."""
    with create_temporary_directory() as directory, start_kernel(directory) as kernel:
        run_chapter(parameters, plan, kernel)
        return {name: (directory / name).read_bytes() for name in list_files(directory)}


def _write_run_files(files: Mapping[str, bytes], directory: Path) -> None:
    with replace_output_directory(directory, files) as staging:
        for name, content in files.items():
            write_file(staging / name, content)


def _write_sweep_summary(chapter: str, points: list[GridPoint], directory: Path) -> None:
    records = {point.label: read_completed_record(point.directory, point.plan) or {} for point in points}
    summary = pd.DataFrame(
        [_build_summary_row(point, records[point.label]) for point in points], range(1, len(points) + 1)
    )
    directory_names = [point.directory.name for point in points]
    write_result(summary.rename_axis("run").assign(folder=directory_names), directory / "summary.tsv")
    page = render_template(
        "sweep.html",
        chapter=chapter,
        points=points,
        records=records,
        data_kinds=sorted({record["data_kind"] for record in records.values() if record}),
        summary=summary,
        memberships=_tabulate_gene_membership([point for point in points if records[point.label]]),
        render_table=render_static_table,
        strip_directories=strip_directories,
    )
    (directory / "index.html").write_text(page, encoding="utf-8")


def _build_summary_row(point: GridPoint, record: RunRecord) -> dict[str, Any]:
    """Return a run's row of the summary. Numeric parameters stay numeric, so that they sort as numbers."""
    numeric = {name: value for name in point.varied if isinstance(value := point.parameters[name], int | float)}
    headline = {name: value for name, value in record.get("headline", {}).items() if name not in point.varied}
    return {**point.varied, **numeric, "status": "done" if record else "failed", **headline}


def _tabulate_gene_membership(points: list[GridPoint]) -> dict[str, pd.DataFrame]:
    """Return, for each name of a gene list, genes by runs: 1 if the run's list has the gene, and otherwise 0."""
    tables = {point.label: read_result(point.directory / "results" / "gene_lists.tsv") for point in points}
    rows = pd.concat(tables, names=["run"]).reset_index()
    return {
        name: pd.crosstab(table["gene"], table["run"]).reindex(columns=list(tables), fill_value=0).clip(upper=1)
        for name, table in rows.groupby("list", sort=False)
    }

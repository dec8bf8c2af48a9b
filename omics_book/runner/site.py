"""The ``build`` command: execute every page whose data is available, and render the book with Jupyter Book."""

import subprocess
import sys
from concurrent.futures import as_completed
from pathlib import Path

from omics_book.runner.files import create_temporary_directory, list_files, write_file
from omics_book.runner.kernel import create_kernel_executor, start_kernel
from omics_book.runner.output import replace_output_directory
from omics_book.runner.pages import SitePage, list_site_pages
from omics_book.runner.progress import TaskProgress
from omics_book.runner.record import read_completed_record, update_fingerprint
from omics_book.runner.run import run_notebook
from omics_book.runner.sources import assemble_notebook
from omics_book.runner.staging import write_book_sources
from omics_lib.errors import InputError, RunError
from omics_lib.paths import CONTENT_DIRECTORY

_JUPYTER_BOOK = [sys.executable, "-P", "-X", "utf8", "-c", "from jupyter_book.cli.main import main; main()"]


def build_site(output: Path, *, jobs: int | None) -> list[SitePage]:
    """Build the site in ``output``, and return the pages that were skipped because their data is not downloaded."""
    pages, progress = list_site_pages(), TaskProgress()
    with progress, replace_output_directory(output, ["index.html"]) as site, create_temporary_directory() as book:
        with create_kernel_executor(jobs) as executor:
            futures = [
                executor.submit(_execute_or_reuse_page, page, output, site, progress) for page in pages if page.record
            ]
            for future in as_completed(futures):
                future.result()
        with progress.track_task("Jupyter Book"):
            write_book_sources(pages, site, book)
            _run_jupyter_book(book)
            for name in list_files(html := book / "_build" / "html"):
                if not name.startswith(("_sources/", ".buildinfo")):
                    write_file(site / name, (html / name).read_bytes())
    return [page for page in pages if not page.record]


def _execute_or_reuse_page(page: SitePage, previous_site: Path, site: Path, progress: TaskProgress) -> None:
    """Copy the page's files from ``previous_site`` if its fingerprint is unchanged, and otherwise execute it."""
    notebook = assemble_notebook(page.source, page.parameters, audience=page.audience, story=page.story)
    plan, directory = update_fingerprint(page.record, notebook), site / page.path
    directory.mkdir(parents=True)
    if record := read_completed_record(previous_site / page.path, plan):
        page.record = record
        for name in ("run.json", *record["files"]):
            write_file(directory / name, (previous_site / page.path / name).read_bytes())
        return
    with progress.track_task(page.path) as report_progress, start_kernel(directory) as kernel:
        try:
            page.record = run_notebook(notebook, plan["parameters"], plan, kernel, report_progress=report_progress)
        except (InputError, RunError) as error:
            raise RunError(f"The page {page.path} could not be built. {error}") from error


def _run_jupyter_book(book: Path) -> None:
    options = ["--config", str(CONTENT_DIRECTORY / "_config.yml"), "--warningiserror", "--keep-going", "--quiet"]
    command = [*_JUPYTER_BOOK, "build", str(book), *options]
    process = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=False)
    if process.returncode:
        message = process.stderr.split("Traceback")[0].strip() or process.stderr[-3000:]
        raise RunError(f"Jupyter Book failed:\n{message}")

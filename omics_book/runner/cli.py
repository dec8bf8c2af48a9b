"""The ``omics-book`` command. Each subcommand imports its own dependencies, which keeps ``--help`` fast."""

import gc
import io
import signal
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from omics_lib.errors import InputError, RunError, build_unknown_name_error, format_list

type Overrides = tuple[tuple[str, str], ...]


def _validate_parameter_flags(_context: click.Context, _option: click.Parameter, overrides: Overrides) -> Overrides:
    if joined := next((name for name, _ in overrides if "=" in name), None):
        raise click.UsageError(f"Put a space between a name and its value: -p {joined.replace('=', ' ', 1)}")
    return overrides


_PATH = click.Path(path_type=Path)
_output_option = partial(click.option, "-o", "--output", type=_PATH, metavar="DIR", help="The output directory.")
_file_option = click.option("-f", "file", type=_PATH, metavar="FILE", help="Parameters in YAML or JSON, or a run.json.")
_jobs_option = click.option("-j", "--jobs", type=click.IntRange(1), help="Parallel jobs. Default: one per core.")
_overrides_option = click.option(
    "-p",
    "overrides",
    nargs=2,
    multiple=True,
    callback=_validate_parameter_flags,
    metavar="NAME VALUE",
    help="A parameter.",
)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="omics-book", message="%(prog)s %(version)s")
def app() -> None:
    """Find signal in omics studies with many genes and few samples, and test whether to believe it.

    \b
    CHAPTER is your_study, or a paper's: social_insects, vinclozolin, hybrid_fish or vervet. Examples:
      omics-book run your_study -p expression counts.csv -p samples sheet.csv -o mine
      omics-book run your_study -p dataset airway -o airway
      omics-book build
    """


@app.command("run")
@click.argument("chapter")
@_overrides_option
@_file_option
@_output_option(required=True)
@click.option("--story", metavar="NAME", help="Add the book's discussion of this study, as its page on the site does.")
def run_one_chapter(chapter: str, overrides: Overrides, file: Path | None, output: Path, story: str | None) -> None:
    """Run one chapter, and write report.html, results/, figures/, notebook.ipynb and run.json.

    \b
    Examples:
      omics-book run your_study -p expression counts.csv -p samples sheet.xlsx -p group_column caste -o mine
      omics-book run your_study -f mine/run.json -o again
      omics-book run hybrid_fish -p dataset golub -p ranks 2,3,4 -o golub
    """
    from omics_book.runner.kernel import start_kernel
    from omics_book.runner.transaction import get_staging_directory

    with start_kernel(get_staging_directory(output)) as kernel:  # its start-up overlaps with the imports below
        _import_jsonschema_without_iri_checker()
        from omics_book.runner.parameter_files import read_parameter_file
        from omics_lib.papers.catalogue import find_chapter

        file_parameters, recorded_inputs = read_parameter_file(chapter, file) if file else ({}, {})
        parameters = find_chapter(chapter).validate_parameters(file_parameters | dict(overrides))

        from omics_book.runner.output import replace_output_directory
        from omics_book.runner.pages import find_story_notebook_path
        from omics_book.runner.progress import TaskProgress
        from omics_book.runner.record import create_chapter_record, find_changed_inputs, list_input_files
        from omics_book.runner.run import RUN_FILES, run_chapter

        story_source = find_story_notebook_path(chapter, story, parameters) if story else None
        plan = create_chapter_record(chapter, parameters, output)
        if recorded_inputs and (changed := find_changed_inputs(recorded_inputs, plan["inputs"])):
            plan["changed_inputs"] = changed
            click.echo(f"Warning: these inputs have changed since the recorded run: {format_list(changed)}.", err=True)
        inputs = list_input_files(chapter, parameters).values()
        with (
            replace_output_directory(output, RUN_FILES, inputs),
            TaskProgress() as progress,
            progress.track_task(chapter) as task,
        ):
            record = run_chapter(parameters, plan, kernel, task, story_source)
    print(f"{record['title']} (simulated data)" if record["data_kind"] == "simulated" else record["title"])
    for prefix, key in (("-", "answer"), ("Warning:", "warnings")):
        for line in record.get(key, []):
            print(prefix, line)
    print(f"The report is at {output / 'report.html'}")


@app.command("params")
@click.argument("chapter")
def print_chapter_parameters(chapter: str) -> None:
    """List a chapter's parameters, with their types, defaults and descriptions.

    \b
    Example:
      omics-book params your_study
    """
    from omics_book.runner.sources import read_declared_parameters
    from omics_lib.papers.catalogue import find_chapter
    from omics_lib.papers.chapter import format_parameter_value

    datasets, types = find_chapter(chapter).datasets, find_chapter(chapter).parameter_types
    for name, (default, description) in read_declared_parameters(chapter).items():
        accepted = ", ".join(datasets) if name == "dataset" else types[name].description
        default_text = "unset" if default is None else format_parameter_value(default)
        print(f"{name} ({accepted}; default: {default_text})\n    {description}")


@app.command("sweep")
@click.argument("chapter")
@click.argument("extra_axes", nargs=-1, metavar="")
@click.option("--vary", multiple=True, required=True, metavar="NAME=V1,V2", help="Values to try. Use ; between lists.")
@_overrides_option
@_file_option
@_output_option(required=True)
@_jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
def sweep_parameter_grid(chapter: str, overrides: Overrides, file: Path | None, output: Path, **options: Any) -> None:
    """Run a chapter over a grid of parameters, and compare the runs. Repeat the command to resume.

    \b
    Example:
      omics-book sweep social_insects --vary alpha=0.01,0.05 --vary transform=log,none -o grid
    """
    from omics_book.runner.grid import build_parameter_grid
    from omics_book.runner.parameter_files import read_parameter_file
    from omics_book.runner.sweep import run_sweep

    fixed = (read_parameter_file(chapter, file)[0] if file else {}) | dict(overrides)
    points = build_parameter_grid(chapter, fixed, [*options["vary"], *options["extra_axes"]], output)
    run_sweep(chapter, points, output, jobs=options["jobs"], scheduler=options["scheduler"])
    print(f"The comparison is at {output / 'index.html'}")
    if failed := [f"({point.label})" for point in points if point.error]:
        raise RunError(f"These runs failed: {format_list(failed)}.")


@app.command("build")
@_output_option(default="_build/html", show_default=True)
@_jobs_option
def build_book_site(output: Path, jobs: int | None) -> None:
    """Execute the notebooks and render the book as a static site.

    \b
    Example:
      omics-book build -o site
    """
    from omics_book.runner.site import build_site

    skipped_pages = build_site(output, jobs=jobs)
    if datasets := dict.fromkeys(page.fetch_name for page in skipped_pages if page.fetch_name):
        print(f"To add {len(skipped_pages)} more runs: omics-book fetch {' '.join(datasets)}")
    print(f"The book is at {output / 'index.html'}")


@app.command("fetch")
@click.argument("datasets", nargs=-1, metavar="[DATASET]...")
@click.option("--mirror", metavar="URL", help="Request the same paths from this server.")
def fetch_datasets(datasets: tuple[str, ...], mirror: str | None) -> None:
    """Download data into OMICS_BOOK_DATA, or your cache directory. No other command downloads anything.

    \b
    Companion studies, the default: termite, raider_ant, polistes,
    polistes_dominula, swordtail, mouse_ageing, yeast.
    The papers' files: paper_polistes, paper_dinoponera, paper_ferreira, paper_vinclozolin.

    \b
    Example:
      omics-book fetch termite swordtail
    """
    from omics_book.runner.fetch import fetch_file
    from omics_book.runner.progress import TaskProgress
    from omics_lib.datasets.registry import COMPANION_NAMES
    from omics_lib.papers.catalogue import list_fetchable_datasets
    from omics_lib.paths import get_download_directory

    fetchable = list_fetchable_datasets()
    if unknown := [name for name in datasets if name not in fetchable]:
        raise build_unknown_name_error("data set to fetch named", unknown[0], fetchable)
    with TaskProgress() as progress:
        for name in dict.fromkeys(datasets or COMPANION_NAMES):
            for download in fetchable[name].get_downloads():
                with progress.track_task(download.file):
                    fetch_file(download, mirror=mirror)
    print(f"The data is in {get_download_directory()}")


@app.command("copy")
@click.argument("directory", type=_PATH, metavar="DIR")
@click.option("--student/--solutions", default=True, help="Omit the solutions, which is the default, or include them.")
def copy_notebooks(directory: Path, student: bool) -> None:
    """Write the chapters and lessons as .ipynb files, for JupyterLab or a class.

    \b
    Example:
      omics-book copy class
    """
    from omics_book.runner.output import replace_output_directory
    from omics_book.runner.sources import list_lesson_notebook_paths, read_notebook, write_notebook
    from omics_lib.paths import NOTEBOOK_DIRECTORY

    sources = {f"{source.stem}.ipynb": source for source in NOTEBOOK_DIRECTORY.glob("*.py")}
    sources |= {f"lessons/{source.stem}.ipynb": source for source in list_lesson_notebook_paths()}
    with replace_output_directory(directory, sources) as staging:
        for name, source in sources.items():
            write_notebook(read_notebook(source, student=student), staging / name)
    print(f"{len(sources)} notebooks are in {directory}")


@app.command("grade")
@click.argument("directory", type=click.Path(exists=True, file_okay=False, path_type=Path), metavar="DIR")
@_output_option(required=True)
@click.option("--timeout", type=click.IntRange(1), default=60, show_default=True, help="Seconds for each cell.")
@_jobs_option
def grade_returned_lessons(directory: Path, output: Path, timeout: int, jobs: int | None) -> None:
    """Execute the returned lessons in DIR again, and write marks.tsv. Needs the extra `teacher`.

    The students' code runs with your permissions.

    \b
    Example:
      omics-book grade returned -o marks
    """
    if not find_spec("nbgrader"):
        raise RunError("Grading needs nbgrader. Install omics-book with the extra [teacher].")
    from omics_book.runner.grading import grade_submissions

    marks = grade_submissions(directory, output, timeout=timeout, jobs=jobs)
    for name, note in marks["note"].dropna().items():
        click.echo(f"Warning: {name} was not graded. {note}", err=True)
    print(f"The marks are at {output / 'marks.tsv'}")


@app.command("projects")
@click.option("--students", type=click.IntRange(1), required=True, help="The number of projects.")
@click.option("--seed", type=click.IntRange(0), required=True, help="Keep it private: it reproduces the key.")
@_output_option(required=True)
def generate_student_projects(students: int, seed: int, output: Path) -> None:
    """Write a small real study for each student's final project, and key.tsv.

    \b
    Example:
      omics-book projects --students 30 --seed 4711 -o projects
    """
    from omics_book.runner.projects import write_student_projects

    write_student_projects(output, student_count=students, seed=seed)
    print(f"The key is at {output / 'key.tsv'}")


@app.command("compare")
@click.argument("backgrounds", nargs=-1, type=_PATH, metavar="[MATRIX]...")
@click.option("--size", "sizes", type=click.IntRange(2), multiple=True, default=[3, 5, 10], help="Samples per group.")
@click.option("--repeats", type=click.IntRange(2), default=100, show_default=True, help="Experiments per case.")
@_output_option(required=True)
@_jobs_option
def compare_selection_methods(backgrounds: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Plant known effects in real samples, and measure each method's power and false discovery rate.

    Each MATRIX holds samples of one class. The default is the leukaemia and mouse samples, at sizes 3, 5 and 10.

    \b
    Example:
      omics-book compare --size 5 --repeats 20 -o comparison
    """
    from omics_book.runner.comparison import run_method_comparison

    run_method_comparison(backgrounds, output, **options)
    print(f"The summary is at {output / 'summary.tsv'}")


def _raise_keyboard_interrupt(signal_number: int, _frame: object) -> None:
    signal.signal(signal_number, signal.SIG_IGN)  # a closing terminal repeats SIGHUP, which would abort the cleanup
    raise KeyboardInterrupt


def _import_jsonschema_without_iri_checker() -> None:
    """Where JupyterLab is installed, jsonschema spends 1 s on a parser for a format that notebooks do not use."""
    if "rfc3987_syntax" not in sys.modules:
        sys.modules["rfc3987_syntax"] = None  # type: ignore[assignment]
        import jsonschema  # noqa: F401

        del sys.modules["rfc3987_syntax"]


def main() -> None:
    gc.set_threshold(100_000)  # imports allocate many objects and little garbage
    if isinstance(sys.stdout, io.TextIOWrapper):  # a completed run must not fail on encoding a minus sign
        sys.stdout.reconfigure(errors="replace")
    for member in signal.Signals:  # Windows has no SIGHUP, and nohup sets it to SIG_IGN
        if member.name in ("SIGTERM", "SIGHUP") and signal.getsignal(member) != signal.SIG_IGN:
            signal.signal(member, _raise_keyboard_interrupt)
    try:
        app(prog_name="omics-book", windows_expand_args=False)  # expansion would alter a formula's ~ and *
    except (InputError, RunError, OSError) as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: out of memory.")
    finally:
        gc.freeze()  # skips the collection over all imported modules at exit

"""The ``compare`` command: gene selection methods on planted effects."""

from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path

import joblib
import pandas as pd

from omics_book.runner.output import replace_output_directory
from omics_book.runner.progress import TaskProgress
from omics_lib.datasets.backgrounds import load_golub_backgrounds, load_mouse_backgrounds
from omics_lib.datasets.registry import TISSUE_DATASETS
from omics_lib.errors import InputError
from omics_lib.io.directories import strip_extensions
from omics_lib.io.matrix import read_matrix_file
from omics_lib.io.results import write_result
from omics_lib.method_comparison import compare_selectors, summarise_trials
from omics_lib.preprocessing.rescale import rescale
from omics_lib.preprocessing.scales import infer_scale


def run_method_comparison(
    files: Sequence[Path], output: Path, *, sizes: Iterable[int], repeats: int, jobs: int | None
) -> None:
    """Write trials.tsv and summary.tsv for the matrices in ``files``, or else for every available background."""
    progress = TaskProgress()
    matrices = {strip_extensions(path): read_matrix_file(path).values for path in files}
    backgrounds = {name: rescale(matrix, infer_scale(matrix)[0]).log for name, matrix in matrices.items()}
    if not backgrounds:
        backgrounds = load_golub_backgrounds()
        if TISSUE_DATASETS["mouse_ageing"].is_available():
            backgrounds |= load_mouse_backgrounds()
        else:
            progress.console.print("To add the mouse backgrounds: omics-book fetch mouse_ageing")
    calls = [
        joblib.delayed(compare_selectors)({name: matrix}, sizes=[size], repeats=repeats)
        for (name, matrix), size in product(backgrounds.items(), sizes)
        if 2 * size <= matrix.shape[1]
    ]
    if not calls:
        raise InputError("No background has enough samples for two groups of that size. Give a smaller --size.")
    with replace_output_directory(output, ["trials.tsv", "summary.tsv"], files) as staging, progress:
        tables = []
        with progress.track_task("comparison") as report_progress:
            for table in joblib.Parallel(jobs or -1, return_as="generator")(calls):
                tables.append(table)
                report_progress(len(tables) / len(calls), "")
        trials = pd.concat(tables)
        write_result(trials.set_index("background"), staging / "trials.tsv")
        write_result(summarise_trials(trials, ["background", "size", "scenario", "method"]), staging / "summary.tsv")

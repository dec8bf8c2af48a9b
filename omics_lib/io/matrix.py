"""Feature-by-sample matrices, from one file or from a directory with a file for each sample."""

import re
import warnings
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pandas as pd

from omics_lib.errors import InputError, format_list
from omics_lib.io.directories import derive_sample_names, list_data_files, select_shallowest_files
from omics_lib.io.layouts import LAYOUTS, STAR_STRANDS
from omics_lib.io.matrix_file import MatrixFile
from omics_lib.io.single_file import MergeMethod, read_matrix_from_one_file
from omics_lib.io.text import FilePath
from omics_lib.validation import check_choice

_MIN_STRANDED_PROPORTION = 0.8


def read_matrix(path: FilePath, *, merge_duplicates: MergeMethod = None) -> pd.DataFrame:
    """Read a matrix with features in rows and samples in columns.

    Ids stay text. Annotation columns and summary, control and decoy rows are left out, and named in a warning.

    Parameters
    ----------
    path
        A table in any format of the :doc:`inputs page </docs/inputs>`, or a directory with one file for each sample.
    merge_duplicates
        ``"sum"`` or ``"mean"`` merges rows that share an id, which is otherwise an error.

    Returns
    -------
    DataFrame
        Floats, missing where a cell is blank or holds a marker such as ``NA``.

    Examples
    --------
    >>> from omics_lib.paths import DATA_DIRECTORY
    >>> read_matrix(DATA_DIRECTORY / "airway" / "counts.tsv.gz").shape
    (33469, 8)
    """
    matrix = read_matrix_file(path, merge_duplicates=merge_duplicates)
    for note in matrix.notes:
        warnings.warn(note, stacklevel=2)
    return matrix.values


def read_matrix_file(
    path: FilePath,
    *,
    merge_duplicates: MergeMethod = None,
    first_sample_index: int = 1,
    sample_ids: Collection[str] = (),
) -> MatrixFile:
    """As ``read_matrix``, but return the whole ``MatrixFile``. Columns before ``first_sample_index`` are annotation."""
    path = Path(path)
    check_choice("merge_duplicates method", merge_duplicates or "sum", ["sum", "mean"])
    files, parts = _select_matrix_files(path) if path.is_dir() else [path], dict[str, MatrixFile]()
    for file in files:
        name = file.relative_to(path).as_posix() if path.is_dir() else path.name
        parts[name] = read_matrix_from_one_file(file, name, merge_duplicates, first_sample_index, sample_ids)
    if len(examples := {part.source: name for name, part in parts.items()}) > 1:
        raise InputError(f"{path.name} mixes file formats, such as {format_list(examples.values())}. Keep one.")
    matrix, tables = next(iter(parts.values())), [part.values for part in parts.values()]
    if matrix.source == "STAR":
        tables = _select_star_strand(tables, matrix.notes)
    values = pd.concat(tables, axis=1)
    if values.shape[1] == len(files):
        values.columns = pd.Index(_select_sample_names(values.columns.tolist(), derive_sample_names(files)))
    if len(duplicates := values.columns[values.columns.duplicated()].unique()):
        raise InputError(f"Several files in {path.name} hold the samples {format_list(duplicates)}. Keep one of each.")
    if incomplete := [name for name, part in parts.items() if len(part.values) < len(values)]:
        message = f"{format_list(incomplete)} in {path.name} lack some of the {len(values):,} ids that the files list."
        if matrix.scale == "counts" or 2 * min(map(len, tables)) < len(values):
            raise InputError(f"{message} Are they truncated, made with another reference, or not samples?")
        matrix.notes.append(f"{message} Those values are missing.")
    extra_matrices = {
        kind: pd.concat([part.extra_matrices[kind] for part in parts.values()], axis=1).set_axis(values.columns, axis=1)
        for kind in matrix.extra_matrices
        if all(kind in part.extra_matrices for part in parts.values())
    }
    return replace(matrix, values=values, extra_matrices=extra_matrices)


def _select_matrix_files(directory: Path) -> list[Path]:
    """Return the files of the first layout that has any in ``directory``, or else the shallowest files."""
    files = list_data_files(directory)
    for pattern in filter(None, (layout.file_pattern for layout in LAYOUTS)):
        if matching := [path for path in files if re.search(rf"({pattern})(\.gz)?$", path.name)]:
            return matching
    return select_shallowest_files(files)


def _select_star_strand(tables: list[pd.DataFrame], notes: list[str]) -> list[pd.DataFrame]:
    """Select one of STAR's three columns: a stranded one only if it has most of the reads in every sample."""
    unstranded, *stranded = STAR_STRANDS
    totals = pd.DataFrame([table[stranded].sum() for table in tables])
    proportions = totals.div(totals.sum(axis=1).clip(lower=1), axis=0)
    strand = next((name for name in stranded if (proportions[name] >= _MIN_STRANDED_PROPORTION).all()), unstranded)
    reverse = " to ".join(dict.fromkeys(f"{value:.0%}" for value in proportions[stranded[1]].agg(["min", "max"])))
    notes.append(f"STAR's {STAR_STRANDS[strand]} counts are used: the reverse strand has {reverse} of the reads.")
    return [table[[strand]].set_axis([""], axis=1) for table in tables]


def _select_sample_names(column_names: list[str], file_names: list[str]) -> list[str]:
    """For files of one column, prefer the column names if they are unique and not paths that contain the file names."""
    are_paths = all("/" in column and file in column for file, column in zip(file_names, column_names, strict=True))
    are_unique = all(column_names) and len(set(column_names)) == len(column_names)
    return column_names if are_unique and not are_paths else file_names

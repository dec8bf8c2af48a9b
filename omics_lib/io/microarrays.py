"""Microarray tables other than the matrix: GenomeStudio's control profiles and NimbleGen's peaks."""

import pandas as pd

from omics_lib.errors import InputError
from omics_lib.io.layouts import detect_tool_layout, extract_matrix_from_tool_table
from omics_lib.io.numbers import parse_numbers
from omics_lib.io.table import read_table
from omics_lib.io.text import FilePath
from omics_lib.labels import normalise_label


def read_controls(path: FilePath) -> pd.DataFrame:
    """Read a GenomeStudio control probe profile.

    Parameters
    ----------
    path
        The profile with a row for each probe, not the averages by type.

    Returns
    -------
    DataFrame
        Probes by samples, indexed by each probe's type in lower case.
    """
    table = read_table(path)
    if (layout := detect_tool_layout(table)) is None or layout.tool != "GenomeStudio":
        raise InputError(f"{table.file_name} has no AVG_Signal columns. Export the Control Probe Profile.")
    types = table.get_text_column(table.require_column("TargetID")).map(normalise_label)
    if (negative_count := (types == "negative").sum()) < 3:
        raise InputError(
            f"{table.file_name} has {negative_count} negative controls, too few to estimate the background. "
            "Export the Control Probe Profile, which lists each probe, not the averages by type."
        )
    return extract_matrix_from_tool_table(table, layout).values.set_axis(pd.Index(types.array, name="type"))


def read_peaks(path: FilePath) -> pd.Series:
    """Read peak scores.

    Parameters
    ----------
    path
        A table of peaks mapped to features, with a column ``PEAK_SCORE``.

    Returns
    -------
    Series
        By transcript. A transcript recurs for each peak, and is absent if it has none.
    """
    table = read_table(path)
    score_column = table.require_column("PEAK_SCORE")
    ids = table.get_text_column(table.require_column("accession", "Name", "gene_id"))
    scores = parse_numbers(table, [score_column])[score_column].set_axis(pd.Index(ids.array, name="gene"))
    if (scores := scores[scores.index != ""].dropna()).empty:
        raise InputError(f"{table.file_name} has no peak with both a '{score_column}' and an id in '{ids.name}'.")
    return scores.rename("score")

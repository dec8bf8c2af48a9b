"""Build a layer from a matrix: determine its scale and its missing values."""

from dataclasses import replace

import numpy as np
import pandas as pd

from omics_lib.errors import InputError, format_list
from omics_lib.io.matrix_file import MatrixFile
from omics_lib.preprocessing.scales import (
    MAX_LOG,
    MAX_TYPICAL_LOG,
    are_zeros_missing,
    infer_scale,
    is_scale_possible,
    is_standardised,
)
from omics_lib.study.sample_metadata import match_samples
from omics_lib.study.study import Layer, Options

SPIKE_IN_PATTERN = r"(?i)g?(spikein[-_.])?(ERCC[-_.]\d{5}|SIRV\d+)([-_.]gene)?"


def build_inferred_scale_layer(values: pd.DataFrame) -> Layer:
    scale, reason = infer_scale(values)
    return Layer(values, scale, f"inferred because {reason}")


def build_fraction_layer(methylated: pd.DataFrame, coverage: pd.DataFrame) -> Layer:
    fractions = methylated / coverage.where(coverage > 0)
    return Layer(fractions, "fraction", "as methylated reads over all reads are", coverage=coverage)


def build_expression_layer(matrix: MatrixFile, metadata: pd.DataFrame, options: Options, notes: list[str]) -> Layer:
    """Use the scale that ``options`` declares, else the one that the format states, else an inferred one."""
    ids, detection = matrix.values.index, matrix.extra_matrices.get("detection")
    is_spike_in, is_control = ids.str.fullmatch(SPIKE_IN_PATTERN), ids.str.startswith("AFFX-")
    for description, mask in (("spike-ins", is_spike_in), ("Affymetrix control probes", is_control)):
        if mask.any():
            notes.append(f"{mask.sum()} {description} are set aside from the genes: {format_list(ids[mask])}.")
    values = matrix.values[~(is_spike_in | is_control)]
    selected = _select_sheet_sample_columns(values, metadata)
    scale = "linear" if detection is not None or options.get("controls") else matrix.scale
    if options.get("expression_scale"):
        layer = Layer(values, options["expression_scale"])
    elif is_standardised(values) or is_standardised(selected):
        raise InputError("Each gene has mean 0 and SD 1: z-scores have no fold changes. Pass the unscaled values.")
    # Someone may have logged the values without changing the format.
    elif scale and is_scale_possible(selected, scale) and (scale != "linear" or selected.max(axis=None) > MAX_LOG):
        layer = Layer(values, scale, f"as stated by {matrix.source or 'the column names'}")
    else:
        layer = replace(build_inferred_scale_layer(selected), values=values)
    if matrix.scale != "log" and are_zeros_missing(selected, layer.scale):
        notes.append(f"{np.count_nonzero(selected == 0):,} zeros mean not detected, and are treated as missing.")
        layer = replace(layer, values=values.mask(values == 0))
    return replace(layer, detection=detection, spike_ins=matrix.values[is_spike_in] if is_spike_in.any() else None)


def build_methylation_layer(values: pd.DataFrame, metadata: pd.DataFrame, options: Options) -> Layer:
    selected, scale = _select_sheet_sample_columns(values, metadata), options.get("methylation_scale")
    minimum, maximum = selected.min(axis=None), selected.max(axis=None)
    could_be_percent = minimum >= 0 and 1 < maximum <= 100
    if could_be_percent and (scale == "fraction" or (not scale and maximum > MAX_TYPICAL_LOG)):
        return Layer(values / 100, "fraction", "inferred because the values look like percentages")
    if scale:
        return Layer(values, scale)
    if could_be_percent and (selected < maximum / 20).mean(axis=None) > 0.1:
        raise InputError(
            f"The methylation values run from {minimum:.4g} to {maximum:.4g}, and could be percentages or logs. "
            "Set methylation_scale to fraction or to log."
        )
    return replace(build_inferred_scale_layer(selected), values=values)


def _select_sheet_sample_columns(values: pd.DataFrame, metadata: pd.DataFrame) -> pd.DataFrame:
    """Return the columns that the sample sheet names, since the others may hold another quantity."""
    columns = match_samples(metadata, values.columns).matched_names.unique()
    return values[columns] if len(columns) else values

"""Apply the parameter ``normalise`` to the expression layer, or ask for it where the data cannot decide."""

from dataclasses import replace

import numpy as np
import pandas as pd

from omics_lib.design.column_roles import is_unit_column
from omics_lib.design.formula import parse_formula
from omics_lib.design.model_matrix import combine_label_columns
from omics_lib.errors import InputError
from omics_lib.preprocessing.composition import (
    Normalisation,
    choose_normalisation,
    convert_to_linear_scale,
    estimate_log_tmm_offsets,
    find_spike_in_shift,
)
from omics_lib.study.notes import Note
from omics_lib.study.study import Layer, Options


def normalise_layer(layer: Layer, settings: Options, notes: list[str]) -> Layer:
    """Return the layer with a user's linear or log values scaled by TMM, if they need it. Counts wait for rescale."""
    requested = settings.get("normalise")
    if requested == "spike_ins" and layer.spike_ins is None:
        raise InputError("normalise is 'spike_ins', but no row of the matrix is named as one, such as ERCC-00002.")
    if requested == "none" and layer.scale == "counts":
        raise InputError(
            "Counts are always corrected for library size. If these are normalised, set expression_scale to linear."
        )
    if requested in ("spike_ins", "none") or settings.get("dataset") != "own" or layer.controls is not None:
        return layer
    if layer.scale == "fraction" or (layer.scale == "counts" and layer.spike_ins is None):
        return layer
    linear, groups = convert_to_linear_scale(layer.values, layer.scale), _label_sample_conditions(layer, settings)
    tissues = [linear.columns] if layer.tissues is None else layer.tissues.groupby(layer.tissues).groups.values()
    offsets = pd.concat(estimate_log_tmm_offsets(linear[samples]) for samples in tissues)[linear.columns]
    if not requested and layer.spike_ins is not None and layer.tissues is None:
        _check_spike_ins_agree_with_genes(convert_to_linear_scale(layer.spike_ins, layer.scale), offsets, groups)
    if layer.scale == "counts":
        return layer
    decision = choose_normalisation(linear, offsets, groups, is_log=layer.scale == "log")
    if decision is Normalisation.NOT_NEEDED:
        return layer
    if decision is Normalisation.AMBIGUOUS and not requested:
        raise InputError(
            f"The replicates look normalised, but {_describe_shift(offsets.groupby(groups).mean())}. If most genes "
            "truly change, keep that with -p normalise none. If it is technical, remove it with -p normalise genes."
        )
    note = (
        "The samples were normalised for library size and composition by the trimmed mean of M values (Robinson and "
        f"Oshlack 2010). Before that, {_describe_shift(offsets)}."
    )
    notes.append(Note.create("normalisation", note))
    spike_ins = None if layer.spike_ins is None else _subtract_log_offsets(layer.spike_ins, offsets, layer)
    return replace(layer, values=_subtract_log_offsets(layer.values, offsets, layer), spike_ins=spike_ins)


def _label_sample_conditions(layer: Layer, settings: Options) -> pd.Series:
    """Return each sample's combination of the compared factors."""
    if formula := settings.get("formula"):
        model = parse_formula(formula, layer.sheet)[0]
        factors = {name for term in model.terms for name in term if name in model.levels and not is_unit_column(name)}
        return combine_label_columns(model.variables[sorted(factors)])
    return pd.Series("", layer.values.columns) if layer.groups is None else layer.groups


def _check_spike_ins_agree_with_genes(spike_ins: pd.DataFrame, offsets: pd.Series, groups: pd.Series) -> None:
    if (levels := find_spike_in_shift(spike_ins, offsets, groups)) is not None:
        raise InputError(
            f"The spike-ins and the genes disagree: relative to the spike-ins, {_describe_shift(levels)}. If they were "
            "added per cell, keep that with -p normalise spike_ins. To assume that most genes do not change, give "
            "-p normalise genes."
        )


def _describe_shift(levels: pd.Series) -> str:
    return f"the typical gene is {2 ** np.ptp(levels):.2f} times as high in {levels.idxmax()} as in {levels.idxmin()}"


def _subtract_log_offsets(x: pd.DataFrame, offsets: pd.Series, layer: Layer) -> pd.DataFrame:
    if layer.scale == "linear":
        return x / 2**offsets
    if layer.values.min(axis=None) == 0:  # log2(x + 1), whose zeros must stay zeros
        return np.log2((2**x - 1) / 2**offsets + 1)
    return x - offsets

"""Join a study's matrices to its sample sheet, and give each layer its design."""

from dataclasses import replace
from typing import Any

import pandas as pd

from omics_lib.design.formula import parse_formula
from omics_lib.design.model_matrix import LinearModel
from omics_lib.errors import InputError, build_unknown_name_error, format_list
from omics_lib.io.table import is_number
from omics_lib.labels import get_levels, get_natural_sort_key, normalise_label
from omics_lib.preprocessing.scales import check_scale
from omics_lib.study.normalisation import normalise_layer
from omics_lib.study.notes import Note
from omics_lib.study.sample_metadata import (
    apply_label_corrections,
    build_missing_group_error,
    convert_numbered_factors,
    get_column,
    has_column,
    match_samples,
    select_assay_rows,
)
from omics_lib.study.study import Layer, Options, Study
from omics_lib.study.subjects import assign_blocks, resolve_experimental_units
from omics_lib.validation import align_labels, check_groups_comparable

MAX_SAMPLES, MAX_FEATURES = 1000, 2_000_000


def apply_sample_metadata(study: Study) -> Study:
    """Return the study with its samples selected, ordered by name, and labelled as its settings say."""
    settings, notes = study.settings, list(study.notes)
    excluded = settings.get("exclude_samples") or []
    for sample in excluded:
        if sample not in study.samples.index:
            raise build_unknown_name_error("sample to exclude named", sample, study.samples.index)
    notes += [f"Excluded on request: {format_list(excluded, 20)}."] if excluded else []
    corrections, group_column = settings.get("relabel") or [], settings.get("group_column") or "group"
    study = replace(
        study,
        samples=convert_numbered_factors(apply_label_corrections(study.samples, corrections, group_column, notes)),
    )
    notes += [_describe_covariate(get_column(study.samples, name)) for name in settings.get("covariates") or []]
    layers = {}
    for name, layer in study.layers.items():
        sheet = select_assay_rows(study, name)
        layer = _select_samples(layer, sheet, name, excluded, notes)
        if scale := settings.get(f"{name}_scale"):
            check_scale(layer.values, scale, name)
            layer = replace(layer, scale=scale, scale_reason="as declared")
        layers[name] = layer = _assign_sample_labels(layer, sheet.loc[layer.values.columns], settings)
        if layer.groups is not None and len(ambiguous := layer.groups.index[layer.groups == "NA"]):
            warning = f"'NA' is taken as a group's name. If it means unknown, exclude {format_list(ambiguous, 20)}."
            notes.append(Note.create("warning", warning))
    layers["expression"] = normalise_layer(layers["expression"], settings, notes)
    return replace(study, layers=layers, notes=tuple(dict.fromkeys(notes)))


def resolve_replicates_and_blocks(study: Study) -> Study:
    """Return the study with one sample for each experimental unit, and with the blocks of its comparisons."""
    study = merge_technical_replicates(study)
    if not study.settings.get("formula"):
        for layer in study.layers.values():
            check_groups_comparable(layer.groups)
    return replace(study, layers={assay: assign_blocks(layer) for assay, layer in study.layers.items()})


def merge_technical_replicates(study: Study) -> Study:
    """Return the study with one sample for each experimental unit under each condition."""
    notes, layers = list(study.notes), {}
    for assay, layer in study.layers.items():
        random_effect = None
        if formula := study.settings.get("formula"):
            model, random_effect = parse_formula(formula, layer.sheet)
        elif layer.groups is None:
            raise build_missing_group_error(layer.sheet)
        else:
            treatments = None if layer.is_control is None else layer.is_control.map(str)
            factors = pd.concat([layer.groups, treatments], axis=1).astype(object)
            model = LinearModel(factors, [tuple(factors)])
        infer = study.kind == "own" and study.infers_subjects and not layer.shares_arrays
        layers[assay] = resolve_experimental_units(layer, model, assay, notes, infer=infer, random_effect=random_effect)
    return replace(study, layers=layers, notes=tuple(notes))


def _describe_covariate(column: pd.Series) -> str:
    if pd.api.types.is_numeric_dtype(column):
        return f"The covariate '{column.name}' is treated as a number."
    text = [cell for cell in column.dropna() if not is_number(cell)]
    if 0 < len(text) < column.count() / 2:
        raise InputError(
            f"The covariate '{column.name}' is mostly numbers, but also holds {format_list(text)}. Correct those."
        )
    return f"The covariate '{column.name}' is treated as a category."


def _select_samples(layer: Layer, sheet: pd.DataFrame, name: str, excluded: list[str], notes: list[str]) -> Layer:
    """Return the layer's columns that the sheet describes, under the sheet's names."""
    samples = pd.Index(sorted(sheet.index.difference(excluded), key=get_natural_sort_key))
    if samples.empty:
        raise InputError(f"Every {name} sample is excluded.")
    if len(layer.values) > MAX_FEATURES or len(samples) > MAX_SAMPLES:
        raise InputError(
            f"The {name} matrix is {len(layer.values):,} × {len(samples):,}. "
            f"A chapter takes up to {MAX_FEATURES:,} features and {MAX_SAMPLES:,} samples."
        )
    match = match_samples(sheet, layer.values.columns)
    unmatched = layer.values.columns.difference(match.matched_names)
    if len(absent := samples.difference(match.matched_names.index)):
        raise InputError(
            f"{len(absent)} described samples are not in the {name} matrix: {format_list(absent)}. "
            f"Only in the matrix: {format_list(unmatched)}. Make the names agree."
        )
    if not match.is_exact:
        sample, column = next(pair for pair in match.matched_names.items() if pair[0] != pair[1])
        notes.append(
            f"{match.describe_matches('samples', f'the {name} matrix')} For example, {sample} is its column {column}."
        )
    if len(unmatched):
        notes.append(
            f"The sample sheet leaves out {len(unmatched)} columns of the {name} matrix: {format_list(unmatched, 12)}."
        )
    renamed = dict(zip(match.matched_names, match.matched_names.index, strict=True))
    tables: dict[str, Any] = {}
    for key in ("values", "coverage", "spike_ins", "detection"):
        if (table := getattr(layer, key)) is not None:
            tables[key] = table[match.names[samples].tolist()].rename(columns=renamed).sort_index()
    values = tables["values"]
    if len(blank := samples[~((values > 0) | (values < 0)).any()]):
        raise InputError(
            f"These {name} samples are blank or zero in every gene: {format_list(blank)}. Use exclude_samples."
        )
    controls = None if layer.controls is None else layer.controls.rename(columns=renamed)
    return replace(layer, controls=controls, peaks=layer.peaks and {s: layer.peaks[s] for s in samples}, **tables)


def _assign_sample_labels(layer: Layer, sheet: pd.DataFrame, settings: Options) -> Layer:
    def read_labels(kind: str) -> pd.Series | None:
        column = settings.get(f"{kind}_column")
        if kind == "group" and (not column or (column == "group" and settings.get("formula"))):
            column = "group" if has_column(sheet, "group") else None
        if column == "group" and not has_column(sheet, column):
            raise build_missing_group_error(sheet)
        return align_labels(sheet.index, get_column(sheet, column), f"value in '{column}'") if column else None

    covariates = pd.DataFrame({name: get_column(sheet, name) for name in settings.get("covariates") or []}, sheet.index)
    is_control = None
    if settings.get("treatment_column") and get_column(sheet, settings["treatment_column"]).notna().any():
        is_control = _mask_control_samples(read_labels("treatment"), settings.get("control") or "control")
    return replace(
        layer,
        sheet=sheet,
        groups=read_labels("group"),
        subjects=read_labels("subject"),
        replicates=read_labels("replicate"),
        tissues=read_labels("tissue"),
        is_control=is_control,
        covariates=covariates if len(covariates.columns) else None,
    )


def _mask_control_samples(treatments: pd.Series, control: str) -> pd.Series:
    is_control = treatments.map(normalise_label) == normalise_label(control)
    if not is_control.any() or treatments.nunique() != 2:
        raise InputError(
            f"The treatments are {format_list(get_levels(treatments))}. There must be two, one named by `control`."
        )
    return is_control

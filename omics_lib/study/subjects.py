"""Make the experimental unit the unit of a comparison: find it, merge its technical replicates, and pair the rest."""

from dataclasses import replace
from typing import Any

import pandas as pd

from omics_lib.design.column_roles import is_unit_column
from omics_lib.design.model_matrix import LinearModel, combine_label_columns
from omics_lib.errors import InputError, format_list
from omics_lib.labels import clean_labels, merge_rows_by_id
from omics_lib.preprocessing.replicates import group_technical_replicates
from omics_lib.preprocessing.rescale import rescale
from omics_lib.qc.experimental_units import find_experimental_unit_column, find_subject_nesting_factor
from omics_lib.study.notes import Note
from omics_lib.study.study import Layer

_SAMPLED_GENES = 4000


def resolve_experimental_units(
    layer: Layer, model: LinearModel, assay: str, notes: list[str], *, infer: bool, random_effect: str | None
) -> Layer:
    """Return the layer with one sample for each subject under each condition of ``model``.

    With ``infer``, subjects that the user has not named are found from the metadata or from the counts.
    """
    conditions = model.variables
    if layer.subjects is not None:
        first = _map_to_first_replicate(layer.subjects, conditions)
        _check_replicates_share_covariates(layer, first)
        layer = _merge_replicate_samples(layer, first, assay, notes)
        return _split_subject_ids_by_level(layer, model, notes) if len(model.levels) > 1 else layer
    if not infer:
        return layer
    conditions = pd.concat([conditions, pd.DataFrame(layer.covariates, conditions.index)], axis=1)
    candidates = _select_candidate_unit_columns(layer.sheet).drop(columns=conditions.columns, errors="ignore")
    if random_effect:  # the user has named the subjects, but a sample may still be split into lanes
        conditions[random_effect] = layer.sheet[random_effect]
    elif not candidates.empty and (
        name := find_experimental_unit_column(_subsample_log_values(layer), model, candidates)
    ):
        reason = (
            f"The column {name} is nested in the groups and explains the residuals, so it is the experimental unit."
        )
        notes.append(Note.create("units", reason))
        first = _map_to_first_replicate(candidates[name], conditions)
        return _merge_replicate_samples(replace(layer, subjects=candidates[name]), first, assay, notes)
    if layer.scale == "counts":
        compared = model.variables.drop(columns=list(filter(is_unit_column, model.variables)))
        groups = combine_label_columns(compared.astype(str).astype(object))
        first = _map_to_first_replicate(group_technical_replicates(layer.values, groups), conditions)
        # If no group is left with a replicate, the report says so.
        if not first.is_unique and groups[first.unique()].duplicated().any():
            reason = "Some samples differ only by Poisson variation, as sequencing lanes do."
            notes.append(Note.create("units", reason))
            return _merge_replicate_samples(layer, first, assay, notes)
    return layer


def assign_blocks(layer: Layer) -> Layer:
    """Add subjects and replicate sets to the covariates, and make the factors among these the blocks."""
    pairings = [labels for labels in (layer.subjects, layer.replicates) if labels is not None]
    repeated = {str(labels.name): labels for labels in pairings if labels.duplicated().any()}
    covariates = pd.DataFrame(layer.covariates, layer.values.columns).assign(**repeated)
    factors = covariates.select_dtypes(exclude="number").astype(object).map(str)
    return replace(
        layer,
        covariates=covariates if len(covariates.columns) else None,
        blocks=combine_label_columns(factors) if len(factors.columns) else None,
    )


def _select_candidate_unit_columns(sheet: pd.DataFrame) -> pd.DataFrame:
    """Return the complete columns that could name units: text that repeats, or consecutive integers."""

    def is_candidate_subject_column(column: pd.Series) -> bool:
        is_numbering = column.dtype.kind not in "iuf" or column.max() - column.min() + 1 == column.nunique()
        return is_numbering and column.notna().all() and 3 < column.nunique() < len(column)

    return pd.DataFrame(
        {name: clean_labels(column) for name, column in sheet.items() if is_candidate_subject_column(column)}
    )


def _subsample_log_values(layer: Layer) -> pd.DataFrame:
    values = layer.values.iloc[:: max(1, len(layer.values) // _SAMPLED_GENES)]
    return rescale(values, layer.scale, min_count=0).log


def _split_subject_ids_by_level(layer: Layer, model: LinearModel, notes: list[str]) -> Layer:
    subjects, model = layer.subjects, LinearModel(model.variables.loc[layer.values.columns], model.terms)
    assert subjects is not None
    name = subjects.name
    if name in model.variables or not (
        factor := find_subject_nesting_factor(_subsample_log_values(layer), model, subjects)
    ):
        return layer
    reason = f"Samples of one {name} are alike only within a level of {factor}, so each level has its own subjects."
    notes.append(Note.create("source", reason))
    return replace(layer, subjects=(model.variables[factor] + " " + subjects).rename(subjects.name))


def _map_to_first_replicate(units: pd.Series, conditions: pd.DataFrame) -> pd.Series:
    """Return, for each sample, the first sample of the same unit under the same conditions."""
    keys = [units, *(column for _, column in conditions.items())]
    return units.index.to_series().groupby(keys, dropna=False).transform("first")


def _merge_replicate_samples(layer: Layer, first: pd.Series, assay: str, notes: list[str]) -> Layer:
    if first.is_unique:
        return layer
    is_counts = layer.scale == "counts"
    operation = "summed" if is_counts or layer.coverage is not None else "averaged"
    merged = format_list(" + ".join(samples) for samples in first.groupby(first).groups.values() if len(samples) > 1)
    notes.append(Note.create("source", f"Technical replicates of {assay} were {operation}: {merged}."))

    def merge_replicate_columns(table: pd.DataFrame, use_sum: bool) -> pd.DataFrame:
        return merge_rows_by_id(table.T, first, use_sum=use_sum).T

    changes: dict[str, Any] = {"values": merge_replicate_columns(layer.values, is_counts), "peaks": None}
    if layer.spike_ins is not None:
        changes["spike_ins"] = merge_replicate_columns(layer.spike_ins, is_counts)
    if layer.coverage is not None:
        changes["coverage"] = reads = merge_replicate_columns(layer.coverage, True)
        changes["values"] = merge_replicate_columns((layer.values * layer.coverage).fillna(0), True) / reads.where(
            reads > 0
        )
    for key in ("sheet", "groups", "subjects", "replicates", "tissues", "is_control", "covariates"):
        if (labels := getattr(layer, key)) is not None:
            changes[key] = labels.loc[first.unique()]
    return replace(layer, **changes)


def _check_replicates_share_covariates(layer: Layer, first: pd.Series) -> None:
    """A merged sample has no value for a covariate on which its parts differ."""
    for name, column in pd.DataFrame(layer.covariates).items():
        differs = column.groupby(first).transform("nunique", dropna=False) > 1
        if differs.any() and layer.subjects is not None:
            parts = first.index[first == first[differs].iloc[0]]
            raise InputError(
                f"The samples {format_list(parts)} are all of {layer.subjects.name} '{layer.subjects[parts[0]]}' in "
                f"one group and would be merged, but they differ in {name}: {format_list(column[parts])}. If they are "
                f"different subjects, give each its own id. If not, exclude all but one, or leave {name} out of the "
                "covariates."
            )

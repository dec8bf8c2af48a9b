"""Look up the columns and rows of a sample sheet, and apply the user's label corrections."""

import shlex
from dataclasses import replace

import numpy as np
import pandas as pd

from omics_lib.design.column_roles import is_batch_column, is_numbered_factor
from omics_lib.design.references import get_ordered_levels
from omics_lib.errors import InputError, build_unknown_name_error, format_list
from omics_lib.identifiers import IdMatch, SampleMatcher
from omics_lib.labels import clean_labels, get_levels, normalise_label, resolve_label
from omics_lib.study.study import Study

_MAX_GROUPS = 12


def get_column(metadata: pd.DataFrame, name: str) -> pd.Series:
    return metadata[resolve_label(name, metadata.columns, "column in the sample sheet named")]


def has_column(metadata: pd.DataFrame, name: str) -> bool:
    return normalise_label(name) in map(normalise_label, metadata.columns)


def convert_numbered_factors(metadata: pd.DataFrame) -> pd.DataFrame:
    """Convert numbered subjects and batches to labels."""
    numbered = [name for name, column in metadata.select_dtypes("number").items() if is_numbered_factor(column)]
    return metadata.assign(**{name: clean_labels(metadata[name]) for name in numbered})


def build_missing_group_error(metadata: pd.DataFrame) -> InputError:
    """Return the error for a missing column ``group``, which lists the columns that could replace it."""
    level_counts = metadata.nunique()
    candidates = level_counts.index[level_counts.between(2, min(_MAX_GROUPS, len(metadata) - 1))]
    candidates = sorted(candidates, key=lambda name: (is_batch_column(name), bool(metadata[name].isna().any())))
    if not candidates:
        return InputError(
            f"A comparison needs groups. Add a column 'group' to the sample sheet: it has {format_list(metadata, 12)}."
        )
    descriptions = format_list((f"{name} ({format_list(get_levels(metadata[name]), 3)})" for name in candidates), 8)
    return InputError(
        f"The sample sheet has no column 'group'. These could hold the groups: {descriptions}. "
        f"Name one, as in: -p group_column {shlex.quote(candidates[0])}"
    )


def select_assay_rows(study: Study, assay: str) -> pd.DataFrame:
    """Return the rows of the sample sheet that describe the layer ``assay``."""
    metadata = study.samples
    if "assay" in metadata:
        assays = metadata["assay"].map(normalise_label)
        if (assays == assay).any():
            return metadata[assays == assay]
        if len(study.layers) > 1 or metadata.index.has_duplicates:
            raise InputError(f"The sample sheet has no assay '{assay}'. It has: {format_list(assays.unique())}.")
    if len(study.layers) == 1:
        return metadata
    masks = {name: match_samples(metadata, layer.values.columns).indices >= 0 for name, layer in study.layers.items()}
    rows = metadata[masks[assay] | ~np.any(list(masks.values()), axis=0)]
    return metadata if rows.empty else rows


def set_reference_from_level_order(study: Study) -> Study:
    """If ``reference`` is unset and the groups are an ordered factor, use its first level. A formula does so itself."""
    settings, layer = study.settings, study.layers["expression"]
    if "reference" not in settings or settings["reference"] or settings.get("formula") or layer.groups is None:
        return study
    levels = get_ordered_levels(layer.sheet[layer.groups.name])
    levels = [level for level in levels if normalise_label(level) != normalise_label(settings["contrast"])]
    return replace(study, settings={**settings, "reference": levels[0]}) if levels else study


def match_samples(metadata: pd.DataFrame, column_names: pd.Index) -> IdMatch:
    """Match the sample ids to ``column_names``. If none matches, try each column that is unique to every sample."""
    matcher = SampleMatcher(column_names)
    match, text_columns = matcher.match(metadata.index), metadata.select_dtypes(exclude="number")
    if match.count:
        return match
    indirect_match = matcher.match(metadata.index, text_columns.loc[:, text_columns.nunique() == len(metadata)])
    return indirect_match if indirect_match.count == len(metadata) else match


def apply_label_corrections(
    metadata: pd.DataFrame, corrections: list[str], group_column: str, notes: list[str]
) -> pd.DataFrame:
    """Return ``metadata`` with each ``sample=label`` or ``sample:column=label`` applied."""
    corrected, changes = metadata.copy(), dict[tuple[str, str], str]()
    for correction in corrections:
        target, _, text = (part.strip() for part in correction.partition("="))
        if not target or not text:
            raise InputError(f"relabel cannot read '{correction}'. Write sample=group, or sample:column=label.")
        sample, _, name = (target, "", "") if target in metadata.index or ":" not in target else target.rpartition(":")
        if (sample := sample.strip()) not in metadata.index:
            raise build_unknown_name_error("sample to relabel named", sample, metadata.index)
        if not name and not has_column(metadata, group_column):
            raise InputError(f"The sheet has no column '{group_column}'. Name one: {sample}:column={text}.")
        column = get_column(metadata, name or group_column)
        if (sample, column.name) in changes:
            raise InputError(f"relabel gives {sample} more than one {column.name}.")
        label = _parse_corrected_label(column, text)
        corrected[column.name] = corrected[column.name].mask(metadata.index == sample, label)
        changes[sample, column.name] = f"{sample} from {column[[sample]].iloc[0]} to {label} ({column.name})"
    notes += [f"Relabelled on request: {format_list(changes.values(), 20)}."] if changes else []
    return corrected


def _parse_corrected_label(column: pd.Series, text: str) -> str | float:
    """Return ``text`` as a value of ``column``. An unknown level is an error, since it is nearly always a typo."""
    if pd.api.types.is_numeric_dtype(column):
        if pd.isna(number := pd.to_numeric(text, errors="coerce")):
            raise InputError(f"The column '{column.name}' holds numbers, and relabel gives it '{text}'.")
        return number
    return resolve_label(text, get_levels(column), f"{column.name} in the sample sheet named")

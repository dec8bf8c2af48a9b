"""The design of a comparison between labelled groups."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import pandas as pd

from omics_lib.design.builder import DesignBuilder
from omics_lib.design.contrasts import ContrastSpec, FactorContrast
from omics_lib.design.design import Design, validate_covariates
from omics_lib.design.model_matrix import LinearModel
from omics_lib.design.references import get_ordered_levels
from omics_lib.errors import InputError, format_list
from omics_lib.labels import get_levels, resolve_label
from omics_lib.validation import align_labels

Contrast = str | Mapping[str, float] | None


def compared_groups(groups: pd.Series, *, reference: str | None = None, contrast: str | None = None) -> tuple[str, str]:
    """Return the reference and the contrast that :func:`differential` would use.

    Parameters
    ----------
    groups
        Each sample's group.
    reference, contrast
        Either group's name, if it is chosen.

    Returns
    -------
    tuple of str
        The reference, then the contrast, spelt as in ``groups``.
    """
    weights = compute_contrast_weights(groups, reference, contrast)
    return min(weights, key=weights.__getitem__), max(weights, key=weights.__getitem__)


def build_group_design(
    groups: pd.Series,
    *,
    reference: str | None = None,
    contrast: Contrast = None,
    blocks: pd.Series | None = None,
    covariates: pd.DataFrame | None = None,
    **fields: Any,
) -> Design:
    """Return the design of one comparison. ``blocks`` that are nested in the groups become a random effect."""
    name, weights = str(groups.name or "group"), compute_contrast_weights(groups, reference, contrast)
    groups = groups.astype(object)
    adjusted = validate_covariates(groups.index, blocks, covariates, taken=[name])
    variables = pd.DataFrame({name: groups, **adjusted})
    model, subject_term = LinearModel(variables, [(column,) for column in variables]), None
    if blocks is not None:
        fields["blocks"] = labels = align_labels(groups.index, blocks, "block")
        if labels.nunique() > groups.nunique() or (labels.groupby(groups).nunique() > 1).any():
            subject_term = next((column,) for column, values in adjusted.items() if values.equals(labels))
    spec = ContrastSpec((FactorContrast(name, {group: weight for group, weight in weights.items() if weight}),))
    fields |= {"groups": groups, "weights": pd.Series(weights)}
    return DesignBuilder(model, subject_term, [(name,)], fields=fields).build_design(spec)


def compute_contrast_weights(groups: pd.Series, reference: str | None, contrast: Contrast) -> dict[str, float]:
    weights = dict.fromkeys(get_levels(groups), 0.0)
    if isinstance(contrast, Mapping):
        weights |= {resolve_label(group, weights, "group"): float(weight) for group, weight in contrast.items()}
        if abs(sum(weights.values())) > 1e-9 or not any(weights.values()):
            raise InputError(
                f"A contrast's weights must add up to 0, and these do not: {format_list(contrast.values())}."
            )
        return weights
    named = [None if name is None else resolve_label(name, weights, "group") for name in (reference, contrast)]
    if named[0] is not None and named[0] == named[1]:
        raise InputError(f"The reference and the contrast are both '{named[0]}'. Name two different groups.")
    sizes = Counter(groups.tolist())
    order = [resolve_label(level, weights, "group") for level in get_ordered_levels(groups)]
    defaults = (group for group in order or sorted(weights, key=lambda group: sizes[group] < 2) if group not in named)
    return weights | {name or next(defaults): sign for name, sign in zip(named, (-1.0, 1.0), strict=True)}

"""The design matrix of a cross: the means of two parents and their hybrids."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from omics_lib.design.design import build_indicator_matrix
from omics_lib.errors import InputError, build_unknown_name_error, format_list
from omics_lib.labels import get_levels, normalise_label
from omics_lib.validation import align_labels


def build_cross_design(
    groups: pd.Series, parents: Sequence[str], blocks: pd.Series | None
) -> tuple[list[str], np.ndarray]:
    """Return the two parents followed by the hybrids, and a design matrix whose first coefficients are their means."""
    parents = _resolve_parent_names(groups, parents)
    names = parents + [name for name in get_levels(groups) if name not in parents]
    matrix = (groups.to_numpy()[:, None] == np.array(names, dtype=object)).astype(float)
    if blocks is not None:
        block_indicators = build_indicator_matrix(align_labels(groups.index, blocks, "block"))
        matrix = np.column_stack([matrix, (block_indicators - block_indicators.mean(axis=0))[:, 1:]])
    if np.linalg.matrix_rank(matrix) < matrix.shape[1] or len(matrix) <= matrix.shape[1]:
        raise InputError("The groups are confounded with the blocks. Each block needs samples of several groups.")
    return names, matrix


def _resolve_parent_names(groups: pd.Series, parents: Sequence[str]) -> list[str]:
    levels = {normalise_label(name): name for name in get_levels(groups)}
    if isinstance(parents, str) or len(parents) != 2 or len({normalise_label(str(name)) for name in parents}) != 2:
        raise InputError(f"parents must name two different groups, from: {format_list(get_levels(groups))}.")
    for name in parents:
        if normalise_label(str(name)) not in levels:
            raise build_unknown_name_error("parent group", name, get_levels(groups))
    resolved = [levels[normalise_label(str(name))] for name in parents]
    if len(levels) == 2:
        raise InputError(f"The only groups are the parents, {format_list(resolved)}, so there is no hybrid to analyse.")
    if singletons := [name for name in resolved if (groups == name).sum() < 2]:
        raise InputError(f"Each parent needs two samples, to estimate its variance. {format_list(singletons)} has one.")
    return resolved

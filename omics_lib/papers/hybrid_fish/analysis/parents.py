"""Which parent the hybrids resemble: by their positions, and by the paper's count of shared genes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from omics_lib.decomposition.nmf.classes import find_majority_classes
from omics_lib.decomposition.nmf.fit import Factorisation
from omics_lib.decomposition.nmf.mixtures import highly_expressed
from omics_lib.differential_expression.evidence import Verdict
from omics_lib.hybrids.position import Positions
from omics_lib.thresholds import SIGNIFICANCE_LEVEL

_MAX_AXIS_DISTANCE = 0.5  # in units of the distance between the parents


@dataclass(frozen=True)
class PositionEvidence:
    """Whether any hybrid is nearer one parent.

    Attributes
    ----------
    verdict
        Empty if the parents do not differ. Supported if a hybrid is nearer one and no sample is in doubt.
    nearer_parents
        For each hybrid that is significantly off the midpoint, the parent that it is nearer.
    off_axis
        The hybrids that no mixture of the parents describes well.
    """

    verdict: Verdict
    positions: Positions
    nearer_parents: pd.Series
    off_axis: pd.Index


@dataclass(frozen=True)
class SharedGenes:
    """The highly expressed genes that classes share.

    Attributes
    ----------
    membership
        Genes by classes: whether the gene is highly expressed. Genes that are so in no class are omitted.
    max_by_parent
        The most genes that each parent's class shares with one other class. Empty unless the parents' classes differ.
    max_in_three
        The most genes that any three classes share, or None with two classes.
    """

    membership: pd.DataFrame
    max_by_parent: pd.Series
    max_in_three: int | None


def assess_hybrid_positions(
    positions: Positions, *, doubtful_samples: Sequence[str] = (), level: float = SIGNIFICANCE_LEVEL
) -> PositionEvidence:
    """Decide which hybrids are nearer one parent, at the false discovery rate ``level``."""
    table, (first, second) = positions.table, positions.parents
    nearer_parents = (table.loc[table["q_value"] <= level, "position"] > 0.5).map({False: first, True: second})
    if table["position"].isna().all():
        verdict = Verdict.EMPTY
    else:
        verdict = Verdict.SUPPORTED if len(nearer_parents) and not len(doubtful_samples) else Verdict.INCONCLUSIVE
    return PositionEvidence(verdict, positions, nearer_parents, table.index[table["off_line"] > _MAX_AXIS_DISTANCE])


def count_genes_shared_by_classes(
    fit: Factorisation, groups: pd.Series, parents: Sequence[str] = (), *, top_share: float
) -> SharedGenes:
    """Select the top ``top_share`` of each column of W, and count the genes that classes have in common."""
    membership = highly_expressed(fit, share=top_share)
    membership = membership[membership.any(axis=1)]
    indicators, max_by_parent, max_in_three = membership.astype(int), pd.Series(dtype=int), None
    if len(fit.H) > 2:
        triple_counts = np.einsum("ga,gb,gc->abc", indicators, indicators, indicators)
        first, second, third = np.indices(triple_counts.shape)
        max_in_three = int(triple_counts[(first < second) & (second < third)].max())
        parent_classes = find_majority_classes(fit.classes, groups).reindex(parents)
        if parent_classes.nunique() == 2:
            pair_counts = (indicators.T @ indicators).loc[parent_classes].drop(columns=parent_classes)
            max_by_parent = pair_counts.max(axis=1).set_axis(parents)
    return SharedGenes(membership, max_by_parent, max_in_three)

"""The one permutation generator, and the one permutation P value."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd

from omics_lib.design.design import Design
from omics_lib.errors import InputError
from omics_lib.labels import get_levels
from omics_lib.validation import align_labels, check_count


@dataclass(frozen=True)
class Permutations:
    """Rows of label codes, with a column for each experimental unit. The first row holds the observed labels.

    ``possible`` counts the permutations that the design allows, and ``design_floor`` is the smallest P that all of them
    could give. ``smallest_p`` is the smallest that these rows can: unless they are ``exact``, more rows lower it.
    """

    codes: np.ndarray
    possible: int
    members: tuple[np.ndarray, ...]  # the indices of each block's units
    symmetric: bool = True  # whether exchanging the groups' names leaves the statistic unchanged

    def __len__(self) -> int:
        return len(self.codes)

    def __repr__(self) -> str:
        return f"{'All ' if self.exact else ''}{len(self):,} permutations; P cannot be below {self.smallest_p:.3g}"

    @property
    def exact(self) -> bool:
        return len(self) == self.possible

    @property
    def ties(self) -> np.ndarray:
        """Which rows partition the units as the observed labels do."""
        _, first, group = np.unique(self.codes[0], return_index=True, return_inverse=True)
        return (self.codes == (self.codes[:, first[group]] if self.symmetric else self.codes[0])).all(axis=1)

    @property
    def smallest_p(self) -> float:
        return float(self.ties.mean())

    @property
    def design_floor(self) -> float:
        """Groups of the same size in every block can exchange names, and so tie with the observed labels."""
        sizes = [np.bincount(self.codes[0, block], minlength=self.codes.max() + 1) for block in self.members]
        equal_sized = Counter(zip(*sizes, strict=True)).values()
        return (math.prod(map(math.factorial, equal_sized)) if self.symmetric else 1) / self.possible

    @cached_property
    def orders(self) -> np.ndarray:
        """For each row, the unit whose label each unit takes: ``matrix[order]`` is the permuted design matrix."""
        orders = np.empty_like(self.codes)
        for block in self.members:
            indices = block[np.argsort(self.codes[:, block], axis=1, kind="stable")]
            np.put_along_axis(orders, indices, indices[:1], axis=1)
        return orders


def relabellings(
    groups: pd.Series, *, blocks: pd.Series | None = None, permutations: int = 1000, seed: int = 0
) -> Permutations:
    """Permute the labels within blocks: in every way if there are at most ``permutations``, else at random.

    Parameters
    ----------
    groups, blocks
        Each sample's group, and its subject or batch.
    permutations, seed
        The maximum number of permutations, the observed labels included, and the seed that draws them.

    Returns
    -------
    Permutations

    Examples
    --------
    >>> relabellings(pd.Series(list("aaabbb")))
    All 20 permutations; P cannot be below 0.1
    """
    check_count("permutations", permutations)
    observed = np.array(list(map(get_levels(groups).index, groups.tolist())))
    members = _list_block_sample_indices(groups.index, blocks)
    possible = math.prod(_count_distinct_permutations(observed[block]) for block in members)
    if possible <= permutations:
        arrangements = [_list_distinct_permutations(observed[block]) for block in members]
        choices = np.array(list(product(*(range(len(each)) for each in arrangements))))
        permuted = np.hstack([each[pick] for each, pick in zip(arrangements, choices.T, strict=True)])
        codes = permuted[:, np.argsort(np.concatenate(members))]
        return Permutations(np.vstack([observed, codes[(codes != observed).any(axis=1)]]), possible, tuple(members))
    rng, codes = np.random.default_rng(seed), np.tile(observed, (permutations, 1))
    for block in members:
        codes[1:, block] = rng.permuted(codes[1:, block], axis=1)
    return Permutations(codes, possible, tuple(members))


def permute_design(design: Design, *, permutations: int, seed: int) -> Permutations:
    """Permute the rows of a design matrix, covariates included, for a test that all groups are equal."""
    if design.subjects is not None:
        raise InputError(f"This test needs one sample for each {design.subjects.name} in a group. Merge their samples.")
    row_codes = np.unique(design.matrix.round(9), axis=0, return_inverse=True)[1].tolist()
    cells = list(zip([None] * len(row_codes) if design.blocks is None else design.blocks, design.groups, strict=True))
    is_plain = len(set(cells)) == len(set(zip(cells, row_codes, strict=True)))
    row_names = dict(sorted(zip(row_codes, map(str, design.samples.tolist()), strict=True), reverse=True))
    labels = design.groups if is_plain else pd.Series([row_names[code] for code in row_codes], design.samples)
    permuted = relabellings(labels, blocks=design.blocks, permutations=permutations, seed=seed)
    return replace(permuted, symmetric=is_plain and design.predictor is None)


def permute_regressor(design: Design, *, permutations: int, seed: int) -> tuple[Permutations, np.ndarray]:
    """Permute the experimental units that a contrast is about. Also return the tested regressor, a row for each."""
    plan = design.permutation_plan
    units = plan.drop_duplicates("unit").set_index("unit")
    scores, codes = np.unique(units["score"], return_inverse=True)
    permuted = relabellings(pd.Series(codes, units.index), blocks=units["block"], permutations=permutations, seed=seed)
    regressors = np.zeros((len(permuted), len(design.samples)))
    permuted_scores = scores[permuted.codes[:, units.index.get_indexer(plan["unit"])]]
    regressors[:, design.samples.get_indexer(plan.index)] = permuted_scores * plan["multiplier"].to_numpy()
    return replace(permuted, symmetric=len(scores) == 2), regressors


def compute_permutation_p(observed: float | np.ndarray, statistics: np.ndarray) -> Any:
    """Return the proportion of ``statistics`` that reach ``observed``, allowing for rounding error in ties.

    ``statistics`` has a row for each permutation, the observed one included, and a column for each test if
    ``observed`` is an array.
    """
    p_value = (statistics >= observed - 1e-9 * np.abs(observed)).mean(axis=0)
    return p_value if p_value.ndim else p_value.item()


def shuffle_within_genes(x: pd.DataFrame, *, blocks: pd.Series | None = None, seed: int = 0) -> pd.DataFrame:
    """Permute each gene's values independently within blocks, which keeps variances and removes correlations.

    Parameters
    ----------
    x, blocks
        Genes by samples, and each sample's subject or batch.
    seed
        Seeds the shuffle.

    Returns
    -------
    DataFrame
        Like ``x``.
    """
    ordered = x.sort_index().sort_index(axis=1)
    rng, permuted = np.random.default_rng(seed), ordered.to_numpy(copy=True)
    for block in _list_block_sample_indices(ordered.columns, blocks):
        permuted[:, block] = rng.permuted(permuted[:, block], axis=1)
    return pd.DataFrame(permuted, ordered.index, ordered.columns).reindex_like(x)


def _list_block_sample_indices(samples: pd.Index, blocks: pd.Series | None) -> list[np.ndarray]:
    """Return the indices of each block's samples, sorted by name so that the order of the columns cannot matter."""
    name_order = np.argsort(list(map(str, samples.tolist())))
    block_labels = np.zeros(len(samples)) if blocks is None else align_labels(samples, blocks, "block").to_numpy()
    return [name_order[block_labels[name_order] == block] for block in np.unique(block_labels)]


def _count_distinct_permutations(labels: np.ndarray) -> int:
    return math.factorial(len(labels)) // math.prod(map(math.factorial, np.bincount(labels)))


def _list_distinct_permutations(labels: np.ndarray) -> np.ndarray:
    """Return every distinct order of ``labels``: each choice of positions for one label, then the rest."""
    others = labels[labels != labels.min()]
    if not len(others):
        return labels[None]
    positions, remainders = (
        np.array(list(combinations(range(len(labels)), len(others)))),
        _list_distinct_permutations(others),
    )
    orders = np.full((len(positions), len(remainders), len(labels)), labels.min())
    np.put_along_axis(orders, positions[:, None, :], remainders[None], axis=2)
    return orders.reshape(-1, len(labels))

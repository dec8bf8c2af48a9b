"""Test a gene list for more interactions than degree-matched random lists have."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from omics_lib.design.permutation import compute_permutation_p
from omics_lib.identifiers import IdMatcher
from omics_lib.validation import check_count

_MIN_BIN_SIZE = 20


@dataclass(frozen=True)
class Interactions:
    """The ``edges`` within a list, the number ``expected`` of genes with the same degrees, and its ``p_value``."""

    edges: pd.DataFrame
    expected: float
    p_value: float

    def __repr__(self) -> str:
        return f"{len(self.edges)} interactions against {self.expected:.1f} expected; P = {self.p_value:.3g}"


def interaction_enrichment(
    genes: Iterable[str],
    edges: pd.DataFrame,
    *,
    background: Iterable[str],
    annotation: pd.DataFrame | None = None,
    permutations: int = 1000,
    seed: int = 0,
) -> Interactions:
    """Count the edges within a list, and within random lists that match its degrees.

    Each gene is replaced by one of equal degree in the background's network; rare degrees are binned with adjacent ones
    until a bin has 20 genes. The network is not rewired, and so keeps its clusters.

    This describes a list, and is no evidence that the list is real: genes that interact are often expressed together,
    so a list selected between random groups is often well connected too.

    Parameters
    ----------
    genes, edges
        The list, and a table whose first two columns are genes that interact.
    background
        Every gene that could have been selected.
    annotation
        Other names of the genes, as in :func:`enrich`.
    permutations, seed
        The number of lists, the observed one included, and the random seed.

    Returns
    -------
    Interactions

    Examples
    --------
    >>> ring = pd.DataFrame({"gene_a": [f"g{n}" for n in range(99)], "gene_b": [f"g{n + 1}" for n in range(99)]})
    >>> interaction_enrichment(["g1", "g2", "g3", "g4"], ring, background=ring.stack()).p_value < 0.01
    True
    """
    check_count("permutations", permutations, 2)
    network_ids = pd.Index(pd.concat([edges.iloc[:, 0], edges.iloc[:, 1]])).unique()
    ids = pd.Index(list(background)).unique()
    names = IdMatcher(network_ids).match(ids, annotation).require_overlap("genes", "the network").names
    nodes = network_ids.intersection(names).sort_values()
    endpoints = np.sort([nodes.get_indexer(edges.iloc[:, side]) for side in (0, 1)], axis=0)
    endpoints = endpoints[:, (endpoints[0] >= 0) & (endpoints[0] != endpoints[1])]
    is_linked = sparse.csr_array((np.ones(endpoints.shape[1], dtype=bool), endpoints), shape=(len(nodes),) * 2)
    network = is_linked.astype(np.int32)
    in_list = nodes.isin(names.reindex(list(genes)))
    bins = _bin_genes_by_degree(network.sum(axis=0) + network.sum(axis=1))
    rng, draws = np.random.default_rng(seed), [np.empty((permutations, 0), dtype=int)]
    for bin_index, count in zip(*np.unique(bins[in_list], return_counts=True), strict=True):
        members = np.flatnonzero(bins == bin_index)
        draws.append(members[_draw_random_subsets(len(members), count, permutations, rng)])
    lists = np.hstack(draws)
    lists[0] = np.flatnonzero(in_list)
    membership = build_membership_matrix(lists, len(nodes))
    counts = (membership @ network).multiply(membership).sum(axis=1)
    first, second = (nodes[in_list][side] for side in network[in_list][:, in_list].nonzero())
    list_edges = pd.DataFrame({"gene_a": first, "gene_b": second})
    return Interactions(list_edges, float(counts[1:].mean()), compute_permutation_p(counts[0], counts))


def build_membership_matrix(lists: np.ndarray, gene_count: int) -> sparse.csr_array:
    """Return a sparse 0/1 matrix of lists by genes, from a row of gene indices for each list."""
    offsets = np.arange(len(lists) + 1) * lists.shape[1]
    return sparse.csr_array((np.ones(lists.size, np.int32), lists.ravel(), offsets), (len(lists), gene_count))


def _draw_random_subsets(total: int, size: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw ``count`` subsets of ``range(total)`` by Floyd's algorithm, whose cost does not grow with ``total``."""
    rows = np.empty((count, size), dtype=int)
    for index, maximum in enumerate(range(total - size, total)):
        drawn = rng.integers(maximum + 1, size=count)
        rows[:, index] = np.where((rows[:, :index] == drawn[:, None]).any(axis=1), maximum, drawn)
    return rows


def _bin_genes_by_degree(degrees: np.ndarray) -> np.ndarray:
    _, degree_index, counts = np.unique(-degrees, return_inverse=True, return_counts=True)
    bins, bin_index, bin_size = [], 0, 0
    for count in counts:
        bins.append(bin_index)
        bin_size += count
        if bin_size >= _MIN_BIN_SIZE:
            bin_index, bin_size = bin_index + 1, 0
    return np.array(bins)[degree_index]

"""Which members account for a gene set's result, and which sets share them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse


def join_member_names(members: sparse.csr_array, names: pd.Series) -> pd.api.extensions.ExtensionArray:
    """Return for each row of ``members`` the comma-separated ``names`` of its columns, in stored order."""
    strings = pa.array(names.astype(str).to_numpy(), pa.large_string()).take(members.indices)
    lists = pa.LargeListArray.from_arrays(members.indptr, strings)
    return pc.binary_join(lists, pa.scalar(", ", pa.large_string())).to_pandas().array


def get_display_names(matched_names: pd.Series, annotation: pd.DataFrame | pd.Series | None) -> pd.Series:
    """Return each id's own ``symbol`` if ``annotation`` has one, since the sets may use orthologs or other ids."""
    if not isinstance(annotation, pd.DataFrame) or "symbol" not in annotation:
        return matched_names
    symbols = annotation["symbol"].reindex(matched_names.index).fillna("")
    return symbols.where(symbols != "", matched_names.astype(str).array)


def filter_sparse_entries(members: sparse.csr_array, mask: np.ndarray) -> sparse.csr_array:
    """Return the stored entries of ``members`` where ``mask`` is true."""
    indptr = np.concatenate([[0], mask.cumsum()])[members.indptr]
    return sparse.csr_array((np.ones(indptr[-1], dtype=bool), members.indices[mask], indptr), members.shape)


def find_leading_edges(members: sparse.csr_array, directions: np.ndarray, effects: np.ndarray) -> sparse.csr_array:
    """Return each set's members up to the peak of GSEA's running sum, the most extreme first.

    The columns of ``members`` are all genes, sorted by decreasing ``effects``, and each row's indices are sorted.
    """
    sizes, starts, gene_count = np.diff(members.indptr), members.indptr[:-1], len(effects)
    rows = np.repeat(np.arange(len(sizes)), sizes)
    positions, is_up = np.arange(members.nnz) - starts[rows], (directions > 0)[rows]
    genes = members.indices[starts[rows] + np.where(is_up, positions, sizes[rows] - 1 - positions)]
    ranks, weights = np.where(is_up, genes, gene_count - 1 - genes), np.abs(effects)[genes]
    # Each sum has an offset from the earlier rows, which does not move its peak.
    hits = (weights / np.add.reduceat(weights, starts).clip(1e-300)[rows]).cumsum()
    running_sums = hits - (ranks - positions) / (gene_count - sizes)[rows]
    is_peak = running_sums == np.maximum.reduceat(running_sums, starts)[rows]
    peaks = np.minimum.reduceat(np.where(is_peak, positions, gene_count), starts)
    ordered = sparse.csr_array((members.data, genes, members.indptr), members.shape)
    return filter_sparse_entries(ordered, positions <= peaks[rows])


def find_redundant_gene_sets(
    members: sparse.csr_array, directions: np.ndarray, ranked_terms: np.ndarray, terms: pd.Index
) -> np.ndarray:
    """Return for each of ``ranked_terms`` the higher-ranked term with which it is redundant, and None for the rest."""
    representatives, sizes = np.full(len(terms), -1), np.diff(members.indptr)
    for direction in (1, -1):
        ranked = ranked_terms[directions[ranked_terms] == direction]
        shared, unassigned = members[ranked] @ members[ranked].T, np.ones(len(ranked), dtype=bool)
        for index, term in enumerate(ranked):
            if unassigned[index]:
                unassigned[index], row = False, slice(*shared.indptr[index : index + 2])
                others = shared.indices[row]
                redundant = others[
                    unassigned[others] & (2 * shared.data[row] > np.minimum(sizes[term], sizes[ranked[others]]))
                ]
                representatives[ranked[redundant]], unassigned[redundant] = term, False
    return np.where(representatives >= 0, terms.to_numpy(object)[representatives], np.array(None))

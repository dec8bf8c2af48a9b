"""Over-representation analysis: Fisher's exact test against an explicit background."""

import warnings
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import gammaln

from omics_lib.differential_expression.multiple_testing import benjamini_hochberg
from omics_lib.enrichment.set_members import get_display_names, join_member_names
from omics_lib.errors import InputError, format_list
from omics_lib.gene_sets import GeneSets
from omics_lib.identifiers import IdMatcher


def compute_log_overlap_p(overlap: ArrayLike, size_a: ArrayLike, size_b: ArrayLike, total: int) -> np.ndarray:
    """Return the log probability that two random lists of these sizes, out of ``total``, share at least ``overlap``.

    The hypergeometric tail is summed over a table of factorials: 0.02 s for 10,000 sets, against SciPy's 2.3 s.
    """
    cases = np.broadcast_arrays(overlap, size_a, size_b)
    # The tail is costly and the same cases recur, so each is computed once.
    keys = (cases[0] * (total + 1) + cases[1]) * (total + 1) + cases[2]
    _, distinct, inverse = np.unique(keys, return_index=True, return_inverse=True)
    shared, a, b = (counts.ravel()[distinct] for counts in cases)
    log_factorial, mean = gammaln(np.arange(total + 1) + 1), a * b / total
    first, last = np.maximum(shared, a + b - total), np.minimum(a, b)
    # Terms over ten SDs past the mean, and past the first term, no longer change the sum.
    term_counts = np.minimum(last - first, (mean - first).clip(0) + 10 * np.sqrt(mean) + 20).astype(int) + 1
    test_index, starts = np.repeat(np.arange(len(a)), term_counts), term_counts.cumsum() - term_counts
    k = first[test_index] + np.arange(len(test_index)) - starts[test_index]
    margins = sum(log_factorial[n] for n in (a, b, total - a, total - b)) - log_factorial[total]
    cells = sum(log_factorial[n] for n in (k, a[test_index] - k, b[test_index] - k, (total - a - b)[test_index] + k))
    peak = np.minimum.reduceat(cells, starts)
    tail = margins - peak + np.log(np.bincount(test_index, np.exp(peak[test_index] - cells), len(a)))
    return np.where(shared > 0, tail.clip(max=0), 0.0)[inverse].reshape(keys.shape)


def enrich(
    genes: Iterable[str],
    gene_sets: Mapping[str, Iterable[str]],
    *,
    background: Iterable[str],
    min_size: int = 1,
    max_size: int | None = None,
    annotation: pd.DataFrame | pd.Series | None = None,
) -> pd.DataFrame:
    """Test each term for over-representation in ``genes`` relative to ``background``, by Fisher's exact test.

    Parameters
    ----------
    genes, gene_sets
        The list, and term to genes.
    background
        Every gene that could have been selected. Genes outside it are left out, named in a warning, and listed in
        ``.attrs["outside_background"]``.
    min_size, max_size
        Limits on a term's size within the background. Every such term counts in the multiple testing correction, even
        without an overlap.
    annotation
        Other names of the genes, indexed by id. The column that the sets use is chosen, and ids that share a name
        count once.

    Returns
    -------
    DataFrame
        By term, smallest P first: ``name``, ``overlap``, ``size``, ``expected``, ``p_value``, ``q_value``, ``genes``.

    Examples
    --------
    >>> result = enrich(list("abcd"), {"term": list("abcd")}, background=list("abcdefghij"))
    >>> round(1 / result.loc["term", "p_value"])
    210
    """
    sets = gene_sets if isinstance(gene_sets, GeneSets) else GeneSets(gene_sets)
    query, ids = _get_unique_ids(genes), _get_unique_ids(background)
    indices = ids.get_indexer(query)
    outside = query[indices < 0]
    if len(outside) and len(outside) == len(query):
        raise InputError(f"No gene of the list ({format_list(query, 3)}) is in the background ({format_list(ids, 3)}).")
    if len(outside):
        message = f"{len(outside)} genes are not in the background and were left out: {format_list(outside)}"
        warnings.warn(message, stacklevel=2)
    match = sets.match(ids, annotation)
    names, columns = match.names, match.indices
    query_names = names.iloc[indices[indices >= 0]].drop_duplicates().sort_values()
    total = len(ids) if match.is_exact else names.nunique()
    in_background = np.zeros(len(sets.genes), dtype=np.int32)
    in_background[columns[columns >= 0]] = 1
    sizes = sets.matrix @ in_background
    tested = np.flatnonzero((sizes >= max(min_size, 1)) & (sizes <= (max_size or total)))
    annotated = query_names[sets.genes.get_indexer(query_names) >= 0]
    hits = sets.matrix[:, sets.genes.get_indexer(annotated)][tested]
    overlap, size = np.diff(hits.indptr).astype(int), sizes[tested].astype(int)
    p = np.exp(compute_log_overlap_p(overlap, size, len(query_names), total))
    table = {
        "name": sets.names.array[tested],
        "overlap": overlap,
        "size": size,
        "expected": size * len(query_names) / total,
        "p_value": p,
        "q_value": benjamini_hochberg(p),
        "genes": join_member_names(hits.sorted_indices(), get_display_names(annotated, annotation)),
    }
    result = pd.DataFrame(table, sets.terms[tested]).sort_values("p_value", kind="stable")
    result.attrs["outside_background"] = list(outside)
    return result


def term_members(
    genes: pd.Index, gene_sets: GeneSets, terms: Iterable[str], *, annotation: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Tabulate the membership of each gene in each term, as genes by term names.

    Parameters
    ----------
    genes
        The ids to look up.
    gene_sets, terms
        A collection, and which of its terms to use.
    annotation
        Other names of the genes, as in :func:`enrich`.

    Returns
    -------
    DataFrame
        True or false. The columns are the terms' ids if their names repeat.
    """
    names, terms = IdMatcher(gene_sets.genes).match(genes, annotation).names, list(terms)
    members = pd.DataFrame({term: names.isin(gene_sets[term]) for term in terms}, genes, dtype=bool)
    return members.set_axis(gene_sets.names[terms].tolist(), axis=1) if gene_sets.names[terms].is_unique else members


def confirm_enriched_terms(terms: pd.DataFrame, set_tests: Mapping[str, pd.DataFrame], q: float) -> pd.Series:
    """Return, for each of one list's ``terms`` that is enriched at ``q``, whether the gene set test confirms it."""
    return pd.concat(set_tests)["q_value"].reindex(terms.index[terms["q_value"] < q]) < q


def _get_unique_ids(genes: Iterable[str]) -> pd.Index:
    if isinstance(genes, str):
        raise InputError(f"Give a list of genes, not the one string '{genes}'.")
    return (genes if isinstance(genes, pd.Index) else pd.Index(list(genes))).unique()

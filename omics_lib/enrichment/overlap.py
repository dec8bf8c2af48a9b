"""The overlap of the top-ranked genes of two rankings, over a range of cut-offs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.typing import SeriesGroupBy
from scipy.stats import binom, random_table

from omics_lib.design.design import subtract_group_means
from omics_lib.design.permutation import compute_permutation_p
from omics_lib.enrichment.overrepresentation import compute_log_overlap_p
from omics_lib.errors import InputError, format_list
from omics_lib.validation import check_count

MAX_DEFAULT_SIZE = 2000


@dataclass(frozen=True)
class OverlapScan:
    """The overlap of two lists at each cut-off.

    Attributes
    ----------
    table
        For each ``size``: the shared genes in each list (``genes_a``, ``genes_b``), their ``overlap``, the
        ``expected`` overlap, and its exact ``p_value``, the ``binomial_p`` that approximates it, and ``shuffle_p``.
        With strata, ``expected`` and ``shuffle_p`` are within them.
    scan_p
        The probability that permuted rankings give as small a ``p_value`` at any size.
    deficit_p
        The same for an overlap that falls as far *below* what is expected.
    ranks
        Each shared gene's best rank in each list, from 1.
    null_best_p
        The smallest ``p_value`` of each permutation.
    """

    table: pd.DataFrame
    scan_p: float
    deficit_p: float
    ranks: pd.DataFrame
    null_best_p: np.ndarray

    @property
    def best(self) -> pd.Series:
        """The row of the table with the strongest evidence, even where several P values round to 0."""
        overlap, in_a, in_b = self.table[["overlap", "genes_a", "genes_b"]].to_numpy().T
        return self.table.iloc[compute_log_overlap_p(overlap, in_a, in_b, len(self.ranks)).argmin()]

    def genes(self, size: int) -> pd.Index:
        """The genes in the top ``size`` of both lists, best first."""
        max_ranks = self.ranks.max(axis=1).sort_values(kind="stable")
        return max_ranks.index[max_ranks <= size]

    def __repr__(self) -> str:
        best = self.best
        summary = f"{best['overlap']:.0f} shared against {best['expected']:.1f} expected"
        return f"Best at size {best['size']:.0f}: {summary}; scan_p = {self.scan_p:.3g}"


def overlap_scan(
    ranked_a: Iterable[str],
    ranked_b: Iterable[str],
    *,
    sizes: Sequence[int] | None = None,
    genes_a: pd.Series | None = None,
    genes_b: pd.Series | None = None,
    strata: pd.Series | None = None,
    permutations: int = 2000,
    seed: int = 0,
) -> OverlapScan:
    """Count the genes in the top of both rankings at several sizes, and correct for having tried several.

    The null uses each list's actual number of genes among those in both rankings. It assumes that genes are
    independent, which real genes are not: to claim that two assays agree, use :func:`overlap_test`.

    Parameters
    ----------
    ranked_a, ranked_b
        Complete rankings, best first. A gene may recur, as when it has several probes.
    sizes
        Cut-offs. By default, 20 even steps to a fifth of the shorter ranking or to 2,000.
    genes_a, genes_b
        If a ranking is of probes, their genes: a Series indexed by probe, in which both may repeat.
    strata
        A label for each gene. Genes are then permuted only within strata.
    permutations, seed
        The number of permutations, the observed order included, and the random seed.

    Returns
    -------
    OverlapScan

    Examples
    --------
    >>> genes = [f"g{number}" for number in range(100)]
    >>> overlap_scan(genes, genes[:5] + genes[:4:-1], sizes=[5, 10], permutations=1000)
    Best at size 5: 5 shared against 0.2 expected; scan_p = 0.001
    """
    check_count("permutations", permutations)
    a, b = get_best_rank_by_gene(ranked_a, genes_a), get_best_rank_by_gene(ranked_b, genes_b)
    ranks = pd.concat({"a": a, "b": b}, axis=1, join="inner").sort_index()
    if ranks.empty:
        examples = f"One has {format_list(a.index, 3)}; the other {format_list(b.index, 3)}"
        raise InputError(f"The rankings share no gene. {examples}.")
    default_sizes = np.linspace(0, min(MAX_DEFAULT_SIZE, a.max() / 5, b.max() / 5), 21)[1:].round().clip(1)
    cutoffs = np.unique(default_sizes.astype(int) if sizes is None else list(sizes))
    check_count("Each size", cutoffs[0] if len(cutoffs) else 0)
    stratum = np.zeros(len(ranks), dtype=int) if strata is None else pd.factorize(strata.reindex(ranks.index))[0] + 1
    tables = np.zeros((stratum.max() + 1, len(cutoffs) + 1, len(cutoffs) + 1), dtype=int)
    np.add.at(tables, (stratum, cutoffs.searchsorted(ranks["a"]), cutoffs.searchsorted(ranks["b"])), 1)
    tables = tables[tables.any(axis=(1, 2))]
    in_a, in_b = (tables.sum(axis=axis).cumsum(axis=1)[:, :-1] for axis in (2, 1))
    count_a, count_b, total = in_a.sum(axis=0), in_b.sum(axis=0), len(ranks)
    rng = np.random.default_rng(seed)
    overlaps = np.asarray(sum(_draw_null_overlaps(table, permutations, rng) for table in tables))
    log_p = compute_log_overlap_p(overlaps, count_a, count_b, total)
    expected = (in_a * in_b / tables.sum(axis=(1, 2))[:, None]).sum(axis=0)
    overlap, max_score, max_deficit = (
        overlaps[0],
        -log_p.min(axis=1),
        compute_overlap_deficits(overlaps, expected).max(axis=1),
    )
    table = {
        "size": cutoffs,
        "genes_a": count_a,
        "genes_b": count_b,
        "overlap": overlap,
        "expected": expected,
        "p_value": np.exp(log_p[0]),
        "binomial_p": binom.sf(overlap - 1, count_a, count_b / total),
        "shuffle_p": compute_permutation_p(overlap, overlaps),
    }
    scan_p = compute_permutation_p(max_score[0], max_score)
    deficit_p = compute_permutation_p(max_deficit[0], max_deficit)
    return OverlapScan(pd.DataFrame(table), scan_p, deficit_p, ranks, np.exp(-max_score[1:]))


def compute_overlap_deficits(overlaps: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Return how far each overlap is below ``expected``, roughly in standard deviations."""
    return (expected - overlaps) / np.sqrt(expected + 1)


def noise_strata(x: pd.DataFrame, groups: pd.Series, *, genes: pd.Series | None = None, bins: int = 5) -> pd.Series:
    """Stratify genes by their within-group variance and their number of probes (up to 3).

    The variance is measured about the group means, so that a real difference does not count as noise.

    Parameters
    ----------
    x, groups
        Genes or probes by samples, and each sample's group.
    genes
        If the rows are probes, their genes: a Series indexed by probe.
    bins
        The number of variance quantiles.

    Returns
    -------
    Series
        By gene: the ``strata`` to give to :func:`overlap_scan`.
    """
    variances = group_probes_by_gene(subtract_group_means(x, groups).pow(2).mean(axis=1), genes)
    quantile = np.ceil(variances.max().rank(pct=True) * bins).fillna(0).astype(int)
    return "noise " + quantile.astype(str) + ", probes " + variances.count().clip(upper=3).astype(str)


def group_probes_by_gene(values: pd.Series, genes: pd.Series | None) -> SeriesGroupBy:
    """Group each probe's value under each of its genes. Without ``genes``, the rows are genes already."""
    return values.groupby(level=0) if genes is None else values.reindex(genes.index).groupby(genes.to_numpy())


def get_best_rank_by_gene(ranked: Iterable[str], genes: pd.Series | None) -> pd.Series:
    """Return the position, from 1, at which each gene or its first probe appears in ``ranked``."""
    ids = ranked if isinstance(ranked, pd.Index) else pd.Index(list(ranked))
    ranks = pd.Series(np.arange(1, len(ids) + 1), ids)[~ids.duplicated()]
    return ranks if genes is None else group_probes_by_gene(ranks, genes).min().dropna().astype(int)


def _draw_null_overlaps(table: np.ndarray, permutations: int, rng: np.random.Generator) -> np.ndarray:
    """Return permutations by sizes: the overlap, the observed one first.

    Permuting genes only redraws the table of rank bins with its margins fixed, whatever the number of genes.
    """
    rows, columns = np.flatnonzero(table.any(axis=1)), np.flatnonzero(table.any(axis=0))
    tables = np.repeat(table[None, rows][:, :, columns], permutations, axis=0)
    if min(len(rows), len(columns)) > 1 and permutations > 1:
        margins = table.sum(axis=1)[rows], table.sum(axis=0)[columns]
        tables[1:] = random_table.rvs(*margins, size=permutations - 1, random_state=rng)
    first_cutoff = np.maximum.outer(rows, columns).ravel()
    is_counted = first_cutoff[:, None] <= np.arange(len(table) - 1)
    return (tables.reshape(permutations, -1).astype(float) @ is_counted).astype(int)

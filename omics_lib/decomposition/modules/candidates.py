"""Candidate modules: the genes in the tails of the top HO-GSVD vectors that are bimodal."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from omics_lib.decomposition.modules.coexpression import CoexpressionTests
from omics_lib.decomposition.modules.hogsvd import Hogsvd
from omics_lib.decomposition.modules.local_fdr import compute_fdr_with_robust_sd, empirical_fdr
from omics_lib.validation import check_count, check_probability

Fdr = Literal["tail", "local"]
_FDR_COLUMNS = {"tail": "q_value", "local": "local_fdr"}
_TOP_GENE_COUNT = 10
_BINS_PER_SD = 50


class Candidate(NamedTuple):
    name: str
    vector: int
    tail: str
    genes: np.ndarray  # row indices, the most extreme first


def bimodal_modules(
    decomposition: Hogsvd, *, q: float = 0.05, vectors: int = 12, min_size: int = 3
) -> dict[str, pd.Index]:
    """Find modules as Wang et al. 2016 do, before their enrichment filter. This procedure also finds modules in noise.

    Each bimodal vector gives one module: the genes on the side of its minor mode, by the local false discovery rate.

    Parameters
    ----------
    decomposition
        From :func:`hogsvd`, with the genes centred.
    q
        The largest local false discovery rate for a gene. The paper gives none.
    vectors, min_size
        The number of top vectors to examine, and the minimum number of genes in a module.

    Returns
    -------
    dict
        Name to genes, the most extreme first. ``V2+`` is the upper tail of vector 2.
    """
    check_probability("q", q)
    bimodal = assess_vector_bimodality(decomposition, vectors).query("bic_gain > 0")
    tails = select_minor_mode_tails(decomposition, bimodal, "local", q)
    return {tail.name: decomposition.vectors.index[tail.genes] for tail in tails if len(tail.genes) >= min_size}


def assess_vector_bimodality(decomposition: Hogsvd, count: int) -> pd.DataFrame:
    """Return the ``eigenvalue``, ``bic_gain`` and minor-mode ``tail`` of the first ``count`` real vectors."""
    check_count("vectors", count)
    eigenvalues = decomposition.eigenvalues[~decomposition.is_complex].iloc[:count]
    fits = [assess_bimodality(decomposition.vectors[number].to_numpy()) for number in eigenvalues.index]
    return eigenvalues.to_frame().join(pd.DataFrame(fits, eigenvalues.index, ["bic_gain", "tail"]))


def select_minor_mode_tails(decomposition: Hogsvd, passed: pd.DataFrame, fdr: Fdr, q: float) -> Iterator[Candidate]:
    for number, tail in passed["tail"].items():
        vector = decomposition.vectors[number]
        genes = _split_significant_genes_by_sign(vector, empirical_fdr(vector)[_FDR_COLUMNS[fdr]] <= q)[tail]
        yield Candidate(f"V{number}{tail}", number, tail, genes)


def select_coexpressed_tails(
    vectors: pd.DataFrame, tests: CoexpressionTests, fdr: Fdr, q: float, min_size: int
) -> Iterator[Candidate]:
    """Yield both tails of each vector without their uncorrelated genes, split where they hold two modules."""
    for number, vector in vectors.items():
        significant = empirical_fdr(vector)[_FDR_COLUMNS[fdr]] <= q
        if not significant.any():  # a broad pattern can widen the fitted null until it covers every gene
            significant = compute_fdr_with_robust_sd(vector) <= q
        for tail, genes in _split_significant_genes_by_sign(vector, significant).items():
            correlated = tests.select_correlated_genes(genes, q, among=genes)
            # The top-ranked genes can form a small module apart from the majority, as Y-linked genes do.
            excluded = genes[~np.isin(genes, correlated)]
            top = excluded[np.isin(excluded, genes[:_TOP_GENE_COUNT])]
            top = tests.select_correlated_genes(tests.select_correlated_genes(top, q, among=top), q, among=excluded)
            yield Candidate(f"V{number}{tail}top", number, tail, top)
            submodules = tests.split_into_submodules(correlated, min_size)
            for suffix, members in zip("ab" if len(submodules) > 1 else [""], submodules, strict=True):
                yield Candidate(f"V{number}{tail}{suffix}", number, tail, members)


def _split_significant_genes_by_sign(vector: pd.Series, significant: pd.Series) -> dict[str, np.ndarray]:
    entries = vector.to_numpy()
    extreme = np.flatnonzero(significant)
    extreme = extreme[np.argsort(-np.abs(entries[extreme]), kind="stable")]
    return {"+": extreme[entries[extreme] > 0], "-": extreme[entries[extreme] < 0]}


def assess_bimodality(values: np.ndarray) -> tuple[float, str]:
    """Return the BIC of one normal minus that of two, and the tail, ``+`` or ``-``, that holds the minor one.

    A positive gain favours two, as heavy tails also do. EM fits the binned ``values``, and BIC uses the unbinned ones.
    scikit-learn's GaussianMixture takes 150 ms against 4 ms for 20,000 genes, and every null data set has 12 vectors.
    """
    z = (values - values.mean()) / (values.std() or 1)
    powers = np.stack([np.ones_like(z), z, z * z])
    bins = ((z - z.min()) * _BINS_PER_SD).astype(int)
    sums = np.array([np.bincount(bins, power) for power in powers])
    sums = sums[:, sums[0] > 0]
    means, totals = sums / sums[0], sums.sum(axis=1)
    responsibilities = np.where(means[2] >= np.quantile(powers[2], 0.95), 0.99, 0.01)
    log_likelihood = -np.inf
    for _ in range(200):
        moments = sums @ responsibilities
        count, first_moment, second_moment = np.array([moments, totals - moments]).T
        count = count + 1e-12
        mean = first_moment / count
        variance = np.maximum(second_moment / count - mean**2, 1e-2)  # or a component could collapse onto one gene
        constant = np.log(count / len(z) / np.sqrt(variance)) - mean**2 / (2 * variance)
        coefficients = np.array([constant, mean / variance, -1 / (2 * variance)]).T
        log_density = coefficients @ means
        responsibilities = expit(log_density[0] - log_density[1])
        previous, log_likelihood = log_likelihood, np.logaddexp(*log_density) @ sums[0]
        if log_likelihood - previous < 0.005:
            break
    gain = 2 * np.logaddexp(*coefficients @ powers).sum() + len(z) - 3 * np.log(len(z))
    return float(gain), "+" if mean[count.argmin()] > 0 else "-"

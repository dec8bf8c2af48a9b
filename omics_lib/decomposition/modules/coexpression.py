"""Co-expression tests of a candidate module: its member genes, its submodules, and its preservation by tissue."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import stdtr

from omics_lib.decomposition.modules.nulls import SubjectPanel
from omics_lib.design.permutation import compute_permutation_p
from omics_lib.differential_expression.multiple_testing import benjamini_hochberg
from omics_lib.enrichment.interactions import build_membership_matrix
from omics_lib.linear_algebra import normalise_rows

_RANDOM_SET_COUNT = 499
_MAX_RANDOM_SET_SIZE = 1000  # smaller sets vary more, so the cap can only make the test stricter
_MAX_BETWEEN_WITHIN_RATIO = 0.6


class CoexpressionTests:
    """Genes normalised within each tissue, prepared once for any number of candidates. Genes are row indices."""

    def __init__(self, panel: SubjectPanel) -> None:
        self.panel, self.tissue_count = panel, len(panel.tissues)
        self.normalised = np.empty(panel.values.shape)
        for mask in panel.tissue_masks:
            self.normalised[:, mask] = normalise_rows(panel.values[:, mask].astype(float))

    def select_correlated_genes(self, genes: np.ndarray, q: float, among: np.ndarray) -> np.ndarray:
        """Return those of ``among`` that correlate with the other ``genes``, at an FDR of ``q`` over all genes.

        A vector's entries grow with a gene's variance, so its tails also collect noisy, uncorrelated genes.
        """
        if len(genes) < 2:
            return genes[:0]
        profile, products = self.normalised[genes].sum(axis=0), self._sum_gene_correlations(genes).sum(axis=1)
        squared_norms = np.full(len(products), profile @ profile)
        squared_norms[genes] -= 2 * products[genes] + self.tissue_count
        correlations = products / np.sqrt(self.tissue_count * squared_norms.clip(1e-12))
        effective_size = self.tissue_count * (profile @ profile) / (profile @ self._null_sample_covariance @ profile)
        p_values = compute_correlation_p(correlations, max(effective_size - 1, 1))
        return among[benjamini_hochberg(p_values)[among] <= q]

    def split_into_submodules(self, genes: np.ndarray, min_size: int) -> list[np.ndarray]:
        """Return ``genes`` as one module, or as two if their 2-means clusters correlate far less between than within.

        Two modules with similar eigenvalues can share a vector, and each would then be credited with the other's
        tissues.
        """
        if len(genes) < 2 * min_size:
            return [genes]
        rows = self.normalised[genes] / np.sqrt(self.tissue_count)
        centred = rows - rows.mean(axis=0)
        in_first = centred @ np.linalg.svd(centred, full_matrices=False)[2][0] > 0
        for _ in range(10):
            if min(in_first.sum(), (~in_first).sum()) < min_size:
                return [genes]
            clusters, sums = [genes[in_first], genes[~in_first]], np.array([in_first, ~in_first]) @ rows
            in_first = np.greater(*(rows @ (sums.T / np.linalg.norm(sums, axis=1))).T)
        sizes = np.array([len(cluster) for cluster in clusters])
        within = (((sums**2).sum(axis=1) - sizes) / (sizes * (sizes - 1))).clip(0)
        is_separated = sums[0] @ sums[1] / sizes.prod() < _MAX_BETWEEN_WITHIN_RATIO * np.sqrt(within.prod())
        return [clusters[index] for index in np.argsort(-within)] if is_separated else [genes]

    def compute_mean_correlations(self, genes: np.ndarray) -> np.ndarray:
        """Return the mean pairwise correlation of ``genes`` in each tissue."""
        return self._convert_sums_to_correlations(self.normalised[genes].sum(axis=0), len(genes))

    def compute_preservation_p(
        self, candidates: Sequence[np.ndarray], permutations: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Return candidates by tissues: the P value of the module's coherence, the larger under two nulls."""
        if not candidates:
            return np.empty((0, self.tissue_count))
        size = min(max(map(len, candidates)), _MAX_RANDOM_SET_SIZE)
        sets = np.array([rng.choice(len(self.normalised), size, replace=False) for _ in range(_RANDOM_SET_COUNT)])
        random_set_p = [self._compute_random_gene_set_p(genes, sets[:, : len(genes)]) for genes in candidates]
        return np.maximum(random_set_p, self._compute_permuted_subject_p(candidates, permutations, rng))

    def _compute_random_gene_set_p(self, genes: np.ndarray, random_sets: np.ndarray) -> np.ndarray:
        """Genes selected with a tissue's data are coherent there even under the null. So as many are selected again
        from the other tissues alone, and both lists must be more coherent than ``random_sets``.
        """
        sums, size = self._sum_gene_correlations(genes).T, len(genes)
        sums[:, genes] *= size / (size - 1)  # a member has one partner fewer, which matters in a small module
        reselected = np.argpartition(sums - sums.sum(axis=0), size - 1)[:, :size]
        held_out_coherence = np.diagonal([self.compute_mean_correlations(selection) for selection in reselected])
        observed = np.minimum(self.compute_mean_correlations(genes), held_out_coherence)
        null_sums = build_membership_matrix(random_sets, len(self.normalised)) @ self.normalised
        null = self._convert_sums_to_correlations(null_sums, random_sets.shape[1])
        return compute_permutation_p(observed, np.vstack([observed, null]))

    def _compute_permuted_subject_p(
        self, candidates: Sequence[np.ndarray], permutations: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Among thousands of genes some match any profile, and a gene that matches in one tissue tends to in the
        others. So a module must be more coherent than as many best-matching genes after permuting subjects.
        """
        profiles = np.array([self.normalised[genes].sum(axis=0) for genes in candidates], np.float32)
        observed = np.array([self.compute_mean_correlations(genes) for genes in candidates])
        statistics = np.repeat(observed[None], 1 + permutations, axis=0)
        null_data = self.panel.permute_subjects(self.normalised.astype(np.float32), permutations, rng)
        for null, permuted in zip(statistics[1:], null_data, strict=True):
            for index, distances in enumerate(-profiles @ permuted.T):
                size = len(candidates[index])
                nearest = np.flatnonzero(distances <= np.partition(distances, size - 1)[size - 1])
                null[index] = self._convert_sums_to_correlations(permuted[nearest].sum(axis=0), len(nearest))
        return compute_permutation_p(observed - 1e-6, statistics)  # ties in single precision

    @cached_property
    def _null_sample_covariance(self) -> np.ndarray:
        """Samples by samples: the covariance of a gene in no module. A subject's tissues are correlated."""
        tissues, subjects, masks = self.panel.tissue_index, self.panel.subject_index, self.panel.tissue_masks
        same_subject = (subjects[:, None] == subjects).astype(float)
        pair_counts = masks @ same_subject @ masks.T
        products = masks @ (self.normalised.T @ self.normalised * same_subject) @ masks.T / len(self.normalised)
        return (products.clip(0) / (pair_counts - 1).clip(1))[np.ix_(tissues, tissues)] * same_subject

    def _sum_gene_correlations(self, genes: np.ndarray) -> np.ndarray:
        """Return all genes by tissues: the sum of a gene's correlations with ``genes``, itself excluded."""
        sums = self.normalised @ (self.normalised[genes].sum(axis=0) * self.panel.tissue_masks).T
        sums[genes] -= 1
        return sums

    def _convert_sums_to_correlations(self, sums: np.ndarray, size: int) -> np.ndarray:
        return (sums**2 @ self.panel.tissue_masks.T - size) / (size * (size - 1))


def compute_correlation_p(correlations: np.ndarray, degrees_of_freedom: float) -> np.ndarray:
    """Return the one-sided P value of each correlation being positive."""
    r = correlations.clip(-1 + 1e-12, 1 - 1e-12)
    return stdtr(degrees_of_freedom, -r * np.sqrt(degrees_of_freedom / (1 - r * r)))

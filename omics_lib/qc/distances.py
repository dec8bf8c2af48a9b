"""Distances between samples, and the duplicates and outliers that they show. Matrices are genes by samples."""

import numpy as np
from scipy.linalg import null_space

from omics_lib.design.design import compute_residuals

# Relative to the median distance between a sample and its nearest neighbour.
_MAX_DUPLICATE_DISTANCE = 0.15
_MIN_ADJUSTED_ISOLATION = 1.25
_LARGE_SAMPLE_COUNT = 24


def centre_genes_and_samples(values: np.ndarray) -> np.ndarray:
    """Subtract each gene's mean, then each sample's median. Missing values stay missing."""
    is_observed = ~np.isnan(values)
    counts = is_observed.sum(axis=1)
    samples = np.compress(counts > 1, values.T - values.sum(axis=1, where=is_observed) / counts.clip(1), axis=1)
    for sample in samples:
        observed = sample[~np.isnan(sample)]
        sample -= np.median(observed) if len(observed) else 0
    return samples.T


def compute_distance_matrix(values: np.ndarray) -> np.ndarray:
    """Return the root mean square difference of each pair of samples, over the genes that are observed in both.

    The diagonal is infinite, so that a sample is never its own nearest neighbour.
    """
    is_observed, filled = ~np.isnan(values), np.nan_to_num(values)
    if is_observed.all():
        squares, gene_counts = np.einsum("ij,ij->j", values, values)[:, None], np.array(len(values))
    else:
        weights = is_observed.astype(float)
        squares, gene_counts = (filled * filled).T @ weights, weights.T @ weights
    distances = np.sqrt((squares + squares.T - 2 * (filled.T @ filled)).clip(0) / gene_counts.clip(1))
    return np.where((gene_counts > 0) & ~np.eye(len(distances), dtype=bool), distances, np.inf)


def find_duplicate_samples(distances: np.ndarray, group_codes: np.ndarray) -> dict[int, int]:
    """Map each duplicate's index to its original's: the one nearer to the rest of its group, or else the earlier."""
    is_finite = np.isfinite(distances)
    is_distinct = is_finite & (distances > 1e-4 * distances[is_finite].max(initial=0))
    nearest_distances = np.where(is_distinct, distances, np.inf).min(axis=1)
    max_distance = _MAX_DUPLICATE_DISTANCE * np.nan_to_num(np.median(nearest_distances), posinf=0)
    is_duplicate = (is_finite & ~is_distinct) | (distances < max_distance)
    is_same_group = group_codes[:, None] == group_codes
    group_distances = np.where(is_same_group & ~is_duplicate, distances, np.inf).min(axis=1)
    originals: dict[int, int] = {}
    for sample in np.argsort(group_distances.round(4), kind="stable"):
        if sample not in originals:
            originals |= {int(duplicate): int(sample) for duplicate in np.flatnonzero(is_duplicate[sample])}
    return originals


def compute_outlier_scores(values: np.ndarray, distances: np.ndarray, group_codes: np.ndarray) -> np.ndarray:
    """Return each sample's distance from the others, as a multiple of that distance for similar samples.

    The others come from any group, so that neither a batch effect nor a wrong label isolates a sample.
    """
    sample_count = len(distances)
    if sample_count < _LARGE_SAMPLE_COUNT:
        complete_genes = values[~np.isnan(values).any(axis=1)]
        if len(complete_genes) > 20 * sample_count:
            affine_distances = _compute_affine_hull_distances(_downweight_variable_genes(complete_genes))
            return _scale_distances_by_neighbours(affine_distances, distances, group_codes)
    return _compute_neighbour_isolation(distances, group_codes)


def find_outliers(
    values: np.ndarray, isolation: np.ndarray, group_codes: np.ndarray, nuisance: np.ndarray
) -> np.ndarray:
    """Mask the samples whose ``isolation`` is too high for the sample count, unless ``nuisance`` explains it."""
    is_outlier = isolation > 1.5 + 4 / len(isolation)
    if is_outlier.any() and nuisance.size:
        distances = compute_distance_matrix(compute_residuals(np.nan_to_num(values), nuisance))
        is_outlier &= _compute_neighbour_isolation(distances, group_codes) > _MIN_ADJUSTED_ISOLATION
    return is_outlier


def mask_last_sample_of_group(is_outlier: np.ndarray, isolation: np.ndarray, group_codes: np.ndarray) -> np.ndarray:
    """Mask the least isolated sample of each group that has only outliers: it merely lacks a sound replicate."""
    is_representative = np.zeros(len(is_outlier), dtype=bool)
    for code in np.unique(group_codes[is_outlier]):
        members = np.flatnonzero(group_codes == code)
        if is_outlier[members].all():
            is_representative[members[isolation[members].argmin()]] = True
    return is_representative


def _downweight_variable_genes(values: np.ndarray) -> np.ndarray:
    """Cap the genes' interquartile ranges at their upper quartile: a failed sample differs in stable genes too."""
    ranges = np.ptp(np.quantile(values, [0.25, 0.75], axis=1), axis=0)
    return values / ranges.clip(np.quantile(ranges, 0.75) or 1)[:, None]


def _compute_affine_hull_distances(values: np.ndarray) -> np.ndarray:
    """Return each sample's distance from the affine hull of the others.

    Weights may be negative, so the only treated sample of a batch is explained: a control of that batch, plus a
    treated sample of another batch, minus a control of that batch.
    """
    gram = values.T @ values
    basis = null_space(np.ones((1, len(gram))))
    centred_gram = basis.T @ gram @ basis
    inverse = np.linalg.inv(centred_gram + np.eye(len(centred_gram)) * 1e-9 * centred_gram.trace())
    return ((basis @ inverse) * basis).sum(axis=1) ** -0.5


def _compute_neighbour_isolation(distances: np.ndarray, group_codes: np.ndarray) -> np.ndarray:
    """Use a more distant neighbour in a large study, where samples that failed in the same way form clusters."""
    ranks = np.minimum(len(distances) // _LARGE_SAMPLE_COUNT, np.bincount(group_codes)[group_codes] // 8)
    neighbour_distances = np.sort(distances, axis=1)[np.arange(len(distances)), ranks]
    return _scale_distances_by_neighbours(neighbour_distances, distances, group_codes)


def _scale_distances_by_neighbours(scores: np.ndarray, distances: np.ndarray, group_codes: np.ndarray) -> np.ndarray:
    """Divide ``scores`` by the median of each sample's neighbours or, if larger, its group's lower quartile."""
    neighbour_count = min(max(9, len(scores) // 5), len(scores) - 1)
    neighbours = np.argsort(distances, axis=1, kind="stable")[:, :neighbour_count]
    group_scores = np.zeros(len(scores))
    for code in np.flatnonzero(np.bincount(group_codes) > 2):
        group_scores[group_codes == code] = np.quantile(scores[group_codes == code], 0.25)
    return scores / np.maximum(np.median(scores[neighbours], axis=1), group_scores).clip(1e-12)

"""Variance parameters that all genes share, estimated by restricted maximum likelihood (REML)."""

import numpy as np

from omics_lib.differential_expression.linear_model import LeastSquares, Observations

_GRID_POINTS, _MAX_CORRELATION, _TRIM = 24, 0.99, 0.15
_SAMPLED_GENES, _ITERATIONS, _PRIOR_GENES = 2000, 6, 10


def estimate_consensus_correlation(
    observations: Observations, matrix: np.ndarray, blocks: tuple[np.ndarray, ...]
) -> float:
    """Return the correlation within ``blocks``, as limma's duplicateCorrelation defines it.

    That is the 15% trimmed mean, on Fisher's z scale, of each gene's REML estimate. Each likelihood is maximised by a
    parabola through the best three points of a grid, which is in the log ratio of R's eigenvalues, and densest near 0.
    """
    size = max(map(len, blocks))
    limits = np.array([1 / (1 - size) + 0.01, _MAX_CORRELATION])
    start, stop = np.arcsinh(np.log((1 + (size - 1) * limits) / (1 - limits)))
    grid = np.sinh(np.linspace(start, stop, _GRID_POINTS))
    counts = np.array([(observations.weights[block] > 0).sum(axis=0) for block in blocks])

    def convert_log_ratio_to_correlation(log_ratio: np.ndarray) -> np.ndarray:
        return np.expm1(log_ratio) / (np.exp(log_ratio) + size - 1)

    def compute_deviance(rho: float) -> np.ndarray:
        fit = LeastSquares(observations.set_block_correlation(blocks, rho), matrix)
        pivots = fit.equations.inverse_pivots
        log_determinant = ((counts - 1) * np.log(1 - rho) + np.log(1 + (counts - 1) * rho)).sum(axis=0)
        log_determinant -= np.log(np.where(pivots > 0, pivots, 1)).sum(axis=0)
        return log_determinant + fit.freedom * np.log(
            np.where((fit.variance > 0) & (fit.freedom > 2), fit.variance, np.nan)
        )

    deviances = np.array([compute_deviance(rho) for rho in convert_log_ratio_to_correlation(grid)])
    deviances = deviances[:, np.ptp(deviances, axis=0) > 1e-6]  # a flat likelihood says nothing
    if not deviances.size:
        return 0.0
    best = deviances.argmin(axis=0)
    neighbours = best.clip(1, _GRID_POINTS - 2) + np.array([[-1], [0], [1]])
    (x0, x1, x2), (y0, y1, y2) = grid[neighbours], np.take_along_axis(deviances, neighbours, axis=0)
    slope = (y1 - y0) / (x1 - x0)
    curvature = ((y2 - y1) / (x2 - x1) - slope) / (x2 - x0)
    vertex = np.where(curvature > 0, (x0 + x1 - slope / curvature.clip(1e-12)) / 2, grid[best]).clip(x0, x2)
    z = np.sort(np.arctanh(convert_log_ratio_to_correlation(vertex)))
    trimmed = int(_TRIM * len(z))
    return float(np.tanh(z[trimmed : len(z) - trimmed].mean()))


def estimate_group_variances(observations: Observations, matrix: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return each sample's relative variance, one value for each group of ``codes``, as limma's arrayWeights does."""
    genes = observations.select_genes(slice(None, None, max(1, len(observations.mean) // _SAMPLED_GENES)))
    values, variances = (genes.centred + genes.mean).T, np.ones(len(codes))
    for _ in range(_ITERATIONS):
        weights = genes.weights / variances[:, None]
        fit = LeastSquares(Observations.from_values(values, weights.T), matrix)
        is_usable = (fit.variance > 0) & (fit.freedom > 1)
        observed = (weights * fit.residuals**2)[:, is_usable] @ (1 / fit.variance[is_usable])
        # A sample's information over its weight is 1 − leverage, the expectation of its term above.
        information = np.array([fit.add_column(indicator).information for indicator in np.eye(len(codes))])
        expected = (information / np.where(weights > 0, weights, 1) * is_usable).sum(axis=1)
        variances *= (np.bincount(codes, observed + _PRIOR_GENES) / np.bincount(codes, expected + _PRIOR_GENES))[codes]
        variances /= np.exp(np.log(variances).mean())
    return variances

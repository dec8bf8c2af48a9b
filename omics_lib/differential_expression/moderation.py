"""limma's empirical Bayes moderation of gene-wise variances."""

from dataclasses import replace

import numpy as np
from scipy.special import digamma, zeta

from omics_lib.differential_expression.linear_model import Fit


def moderate_variances(fit: Fit, trend_basis: np.ndarray | None = None) -> Fit:
    """Shrink each variance towards a prior fitted to all genes: a constant, or a curve in ``trend_basis``."""
    usable = slice(None) if fit.freedom.min() > 0 else fit.freedom > 0
    variance, freedom = fit.variance[usable], fit.freedom[usable]
    if len(variance) < 2 or not variance.any():
        return fit
    if variance.min() < 2e-5 * variance.mean():  # the median is slow, and at most twice the mean
        variance = np.maximum(variance, 1e-5 * (np.median(variance) or 1))
    freedom_index = (freedom if np.ptp(freedom) else freedom[:1]).astype(int) - 1
    half_freedoms = np.arange(1, freedom_index.max() + 2) / 2
    log_variance = np.log(variance) - (digamma(half_freedoms) - np.log(half_freedoms))[freedom_index]
    if trend_basis is None:
        expected, rank = np.full(len(fit.variance), log_variance.mean()), 1
    else:
        basis = trend_basis[usable]
        coefficients, _, rank, _ = np.linalg.lstsq(basis.T @ basis, log_variance @ basis)
        expected = trend_basis @ coefficients
    residuals = log_variance - expected[usable]
    excess = residuals @ residuals / max(len(variance) - rank, 1) - zeta(2, half_freedoms)[freedom_index].mean()
    if excess <= 0:  # the genes differ no more than sampling explains, so all share the prior
        prior = np.full(len(expected), variance.mean()) if trend_basis is None else np.exp(expected)
        return replace(fit, variance=prior, freedom=np.full(len(expected), freedom.sum()))
    half_prior_freedom = _invert_trigamma(excess)
    squares = 2 * np.exp(expected + digamma(half_prior_freedom))  # the prior's degrees of freedom times its variance
    squares[usable] += freedom * fit.variance[usable]
    total = fit.freedom + 2 * half_prior_freedom
    return replace(fit, variance=squares / total, freedom=np.minimum(total, freedom.sum()))


def _invert_trigamma(value: float) -> float:
    """Newton's method on the reciprocal of trigamma, which is nearly a straight line."""
    x = 0.5 + 1 / value
    for _ in range(50):
        trigamma = zeta(2, x)
        step = trigamma * (trigamma / value - 1) / (2 * zeta(3, x))
        x += step
        if abs(step) < 1e-12 * x:
            break
    return x


def build_trend_basis(fit: Fit) -> np.ndarray:
    """Return a natural cubic spline of the genes' means, with up to four knots at their quantiles."""
    mean, usable = fit.mean, fit.freedom > 0
    size = min(1 + sum(usable.sum() >= minimum for minimum in (3, 6, 30)), len(np.unique(mean[usable])))
    knots = np.unique(np.quantile(mean[usable], np.linspace(0, 1, size))) if size else mean[:0]
    if len(knots) < 2:
        return np.ones((len(mean), 1))
    x, knots = ((points - knots[0]) / np.ptp(knots) for points in (mean, knots))
    distances = (x[:, None] - knots).clip(0)
    cubes = distances * distances * distances
    nonlinear = (cubes[:, :-1] - cubes[:, -1:]) / (1 - knots[:-1])
    return np.vstack([np.ones_like(x), x, (nonlinear[:, :-1] - nonlinear[:, -1:]).T]).T

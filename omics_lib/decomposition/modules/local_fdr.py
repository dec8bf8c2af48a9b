"""False discovery rates of scores whose null is a normal of unknown SD, by the method of fdrtool (Strimmer 2008)."""

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression, minimize_scalar
from scipy.special import erf, erfc, ndtri

from omics_lib.differential_expression.multiple_testing import benjamini_hochberg


def empirical_fdr(scores: pd.Series) -> pd.DataFrame:
    """Estimate false discovery rates under an empirical null: two-sided ``p_value``, ``q_value`` and ``local_fdr``.

    A zero-mean normal is fitted to the scores below a cut-off, which gives the null's SD and proportion. The density of
    the P values is the Grenander estimate: the closest non-increasing one.

    Parameters
    ----------
    scores
        One for each gene, most of them null.

    Returns
    -------
    DataFrame
        A row for each score. ``q_value`` is the tail-area false discovery rate, and ``local_fdr`` the probability that
        the score is null.

    Examples
    --------
    >>> scores = pd.Series(np.r_[np.random.default_rng(0).normal(0, 2, 1000), 15, -20])
    >>> empirical_fdr(scores).query("q_value < 0.05").index.tolist()
    [1000, 1001]
    """
    values = scores.to_numpy(dtype=float)
    magnitudes = np.sort(np.abs(values))
    robust_sd = _estimate_robust_sd(values)
    if not robust_sd > 1e-12 * magnitudes[-1]:  # most scores are equal, so there is no null to fit
        return pd.DataFrame(1.0, scores.index, ["p_value", "q_value", "local_fdr"])
    sd, null_proportion = _fit_truncated_normal(values, _select_null_score_cutoff(magnitudes, robust_sd))
    p = erfc(np.abs(values) / (sd * np.sqrt(2)))
    knots, cumulative, density = _estimate_grenander_density(p, null_proportion)
    cdf = np.interp(p, knots, cumulative)
    q = null_proportion * p / np.where(cdf > 0, cdf, 1)
    local = null_proportion / density[(knots.searchsorted(p, side="right") - 1).clip(max=len(density) - 1)]
    return pd.DataFrame({"p_value": p, "q_value": q.clip(max=1), "local_fdr": local.clip(max=1)}, scores.index)


def compute_fdr_with_robust_sd(scores: pd.Series) -> pd.Series:
    """Return Benjamini–Hochberg adjusted P values under a normal null with the interquartile range of ``scores``."""
    sd = _estimate_robust_sd(scores.to_numpy()) or np.inf
    return pd.Series(benjamini_hochberg(erfc(scores.abs() / (sd * np.sqrt(2)))), scores.index)


def _estimate_robust_sd(scores: np.ndarray) -> float:
    return float(np.subtract(*np.quantile(scores, [0.75, 0.25])) / (2 * ndtri(0.75)))


def _select_null_score_cutoff(magnitudes: np.ndarray, sd: float) -> float:
    """Lower the cut-off until the false non-discovery rate stops falling."""
    p = erfc(magnitudes / (sd * np.sqrt(2)))
    lambdas = np.arange(19) * 0.05
    null_proportion = np.quantile(np.minimum((p[:, None] >= lambdas).mean(axis=0) / (1 - lambdas), 1), 0.1)

    def compute_non_discovery_rate(cutoff: float) -> float:
        cdf = magnitudes.searchsorted(cutoff) / len(magnitudes)
        return max(0, 1 - null_proportion * erf(cutoff / (sd * np.sqrt(2))) / cdf) if cdf else 0

    cutoff = float(np.quantile(magnitudes, min(0.99, null_proportion)))
    while compute_non_discovery_rate(0.9 * cutoff) < compute_non_discovery_rate(cutoff):
        cutoff *= 0.9
    return cutoff


def _fit_truncated_normal(scores: np.ndarray, cutoff: float) -> tuple[float, float]:
    """Return the maximum-likelihood SD of a normal truncated at ``cutoff``, and the null proportion."""
    cutoff = max(cutoff, np.abs(scores[scores != 0]).min())
    truncated = scores[np.abs(scores) <= cutoff]
    mean_square, robust_sd = np.mean(truncated**2), _estimate_robust_sd(truncated) or cutoff

    def compute_negative_log_likelihood(sd: float) -> float:
        return np.log(sd) + mean_square / (2 * sd**2) + np.log(erf(cutoff / (sd * np.sqrt(2))))

    bounds = robust_sd / 1000, robust_sd * 1000
    # R's default tolerance, so that the rates are fdrtool's; but never coarse relative to the SD.
    tolerance = min(np.finfo(float).eps ** 0.25, robust_sd / 30)
    sd = minimize_scalar(
        compute_negative_log_likelihood, bounds=bounds, method="bounded", options={"xatol": tolerance}
    ).x
    return sd, min(1.0, len(truncated) / len(scores) / erf(cutoff / (sd * np.sqrt(2))))


def _estimate_grenander_density(p: np.ndarray, null_proportion: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return knots, the least concave majorant of the empirical CDF of ``p`` there, and its slopes between them."""
    knots, counts = np.unique(p, return_counts=True)
    ceiling = 1 - null_proportion * (1 - knots)
    cumulative = np.maximum(np.minimum(counts.cumsum() / len(p), ceiling), null_proportion * knots)
    if knots[-1] < 1:
        knots, cumulative = np.r_[knots, 1], np.r_[cumulative, 1]
    if knots[0] > 0:
        knots, cumulative = np.r_[0, knots], np.r_[0, cumulative]
    cumulative[-2] = 1 - null_proportion * (1 - knots[-2])  # P values near 1 are all null
    widths = np.diff(knots).clip(1e-300)
    density = isotonic_regression(np.diff(cumulative) / widths, weights=widths, increasing=False).x
    return knots, cumulative[0] + np.r_[0, (density * widths).cumsum()], density

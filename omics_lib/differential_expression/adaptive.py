"""A test against each sample's estimated response, rather than against its label. This project's own method."""

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from omics_lib.design.design import Design, compute_residuals
from omics_lib.differential_expression.linear_model import Fit, fit_genes
from omics_lib.differential_expression.moderation import build_trend_basis, moderate_variances
from omics_lib.differential_expression.multiple_testing import benjamini_hochberg
from omics_lib.preprocessing.missing_values import impute_if_sparse
from omics_lib.thresholds import SIGNIFICANCE_LEVEL

# docs/methods/calibration.md names the backgrounds on which these were chosen.
_TOP_PROPORTION, _MIN_TOP_GENES, _ITERATIONS = 0.02, 10, 10
_BULK_QUANTILE, _MIN_SIGNIFICANT_PROPORTION, _MIN_GAIN = 0.8, 0.01, 1.1
# The response is whichever hidden factor follows the labels best, so its P is several times too small.
_MAX_RESPONSE_P = 0.005


def run_adaptive_test(
    x: pd.DataFrame, design: Design, label_fit: Fit, trend: bool
) -> tuple[tuple[np.ndarray, np.ndarray, np.ndarray] | None, pd.DataFrame]:
    """Return effect, statistic and P by gene (None if the labels fit as well), and each sample's response.

    The response is learnt on one half of the genes and used to test the other, so no gene is tested against itself.
    """
    values = x.to_numpy(dtype=float)
    labels = (design.groups == design.weights.idxmax()).to_numpy(dtype=float)
    half = pd.util.hash_array(x.index.astype(str).to_numpy(dtype=object)) % 2 == 0
    imputed = impute_if_sparse(x).to_numpy(dtype=float)
    usable = np.ptp(imputed, axis=1) > 0
    scores = [
        _estimate_sample_responses(imputed[side & usable], labels, design.nuisance, trend) for side in (half, ~half)
    ]
    score = np.mean(scores, axis=0)
    response = pd.DataFrame({"group": design.groups, "response": score, "suspect": False})
    if not _regress_genes_on_response(score[None], labels, design.nuisance).run_t_test()[1][0] < _MAX_RESPONSE_P:
        return None, response
    effect, t, freedom = np.empty((3, len(values)))
    for side, other_score in zip((~half, half), scores, strict=True):
        fit = _fit_moderated_response_model(values[side], other_score, design.nuisance, trend)
        effect[side], t[side], freedom[side] = fit.effects[:, 0], fit.t, fit.freedom
    # A score that has drifted towards a batch or another broad factor widens the bulk of the statistics.
    label_t, label_p = label_fit.run_t_test()
    max_width = max(
        np.nanquantile(np.abs(label_t), _BULK_QUANTILE), stdtrit(np.median(freedom), (1 + _BULK_QUANTILE) / 2)
    )
    t /= max(1, np.nanquantile(np.abs(t), _BULK_QUANTILE) / max_width)
    p = 2 * stdtr(freedom, -np.abs(t))
    count, label_count = ((benjamini_hochberg(each) < SIGNIFICANCE_LEVEL).sum() for each in (p, label_p))
    if count <= _MIN_SIGNIFICANT_PROPORTION * len(values):
        return None, response
    response["suspect"] = (score > 0.5) != labels.astype(bool)
    return (effect, t, p) if count > _MIN_GAIN * label_count else None, response


def _regress_genes_on_response(values: np.ndarray, score: np.ndarray, nuisance: np.ndarray) -> Fit:
    matrix = np.column_stack([score, np.ones(len(score)), nuisance])
    return fit_genes(values, matrix, np.eye(1, matrix.shape[1]))


def _fit_moderated_response_model(values: np.ndarray, score: np.ndarray, nuisance: np.ndarray, trend: bool) -> Fit:
    fit = _regress_genes_on_response(values, score, nuisance)
    return moderate_variances(fit, build_trend_basis(fit) if trend else None)


def _estimate_sample_responses(values: np.ndarray, labels: np.ndarray, nuisance: np.ndarray, trend: bool) -> np.ndarray:
    """Alternate between the genes that follow the score and the score that those genes give."""
    score, count = labels, max(_MIN_TOP_GENES, int(_TOP_PROPORTION * len(values)))
    if len(values) < 5 * count:
        return labels
    adjusted_labels, top_genes = compute_residuals(labels, nuisance), np.array([])
    for _ in range(_ITERATIONS):
        fit = _fit_moderated_response_model(values, score, nuisance, trend)
        previous, top_genes = (
            top_genes,
            np.sort(np.argpartition(-np.nan_to_num(np.abs(fit.t)), count)[:count]),
        )
        pattern = compute_residuals(
            fit.effects[top_genes, 0] / fit.variance[top_genes].clip(1e-12) @ values[top_genes], nuisance
        )
        group_difference = pattern @ adjusted_labels / (adjusted_labels @ adjusted_labels)
        if not group_difference > 0:
            return labels
        score = (
            labels - adjusted_labels + pattern / group_difference
        )  # on the labels' scale: the groups' means are 0 and 1
        if np.array_equal(previous, top_genes):
            break
    return score

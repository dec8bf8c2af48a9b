"""Rank a layer's genes under many permutations at once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from scipy.linalg import orth

from omics_lib.decomposition.components.outliers import compute_unit_residuals
from omics_lib.decomposition.components.pca import compute_principal_components
from omics_lib.design.design import Design, compute_residuals
from omics_lib.differential_expression.linear_model import LeastSquares, Observations
from omics_lib.differential_expression.model_input import ModelInput, prepare_model_input
from omics_lib.differential_expression.moderation import moderate_variances
from omics_lib.differential_expression.sam import estimate_fudge_factor
from omics_lib.preprocessing.rescale import Rescaled

Ranking = Literal["moderated", "t", "sam", "pca"]
type _ScoreFunction = Callable[[np.ndarray], np.ndarray]
_CELLS_PER_BATCH = 2**18


@dataclass(frozen=True)
class Rankings:
    """The distinct rankings under some permutations, as indices into ``row_ids``, and the complete ``observed`` one.

    ``ranking_index`` is each permutation's row of ``top_indices``, or -1 if its labels are confounded with the null
    model. ``r_squared`` breaks ties between permutations with one ranking: that of its component with the labels, or
    else 0.
    """

    row_ids: pd.Index
    observed: pd.Index
    top_indices: np.ndarray
    ranking_index: np.ndarray
    r_squared: np.ndarray


def rank_genes_under_permutations(
    x: pd.DataFrame | Rescaled, design: Design, columns: np.ndarray, ranking: Ranking, depth: int
) -> Rankings:
    """Rank the top ``depth`` rows of ``x`` under each row of ``columns``, which is permutations by samples."""
    directions = compute_unit_residuals(columns, design.null_matrix)
    compute_scores: _ScoreFunction
    if ranking == "pca":  # by the absolute score on the component most associated with the labels
        values = x.log if isinstance(x, Rescaled) else x
        scores, loadings = compute_principal_components(values[design.samples].sort_index())
        explained = (directions @ compute_unit_residuals(loadings.to_numpy().T, design.null_matrix).T) ** 2
        keys, r_squared = explained.argmax(axis=1), explained.max(axis=1)
        row_ids, compute_scores = scores.index, partial(np.take, np.abs(scores.to_numpy().T), axis=0)
    else:  # a contrast column and its negation give one ranking
        first_nonzero = np.take_along_axis(columns, (columns != 0).argmax(axis=1)[:, None], axis=1)
        keys, r_squared = columns * np.sign(first_nonzero) + 0.0, np.zeros(len(columns))
        row_ids, compute_scores = _build_gene_scoring_function(prepare_model_input(x, design), ranking)
    estimable = directions.any(axis=1)
    ranking_index, _ = pd.factorize(pd.Series([key.tobytes() for key in keys]).where(estimable))
    distinct = keys[estimable][np.unique(ranking_index[estimable], return_index=True)[1]]
    order = np.argsort(-compute_scores(distinct[:1])[0], kind="stable")
    depth, batch_size = min(depth, len(order)), max(16, _CELLS_PER_BATCH // len(order))
    batches = np.split(distinct, range(batch_size, len(distinct), batch_size))
    top_indices = np.vstack([_select_top_indices(compute_scores(batch), depth) for batch in batches])
    top_indices[0] = order[:depth]
    return Rankings(row_ids, row_ids[order], top_indices, ranking_index, r_squared)


def _build_gene_scoring_function(data: ModelInput, ranking: Ranking) -> tuple[pd.Index, _ScoreFunction]:
    """Return the testable rows, and a function from contrast columns to their scores.

    The weights and SAM's s0 stay those of the observed labels. The moderated test's prior is fitted under the null
    model. One fitted to the observed labels would give changed genes a small variance, and so keep them top-ranked
    under every permutation that resembles the observed labels.

    Only one column of the model changes, so it is updated here for a batch of permutations. Refitting each with
    linear_model takes 2 s for two layers of 20,000 genes, against 0.6 s for the whole overlap test.
    """
    model, design, solution = data.model, data.design, data.model.solution
    if ranking == "sam":
        solution = LeastSquares(Observations.from_values(model.x.to_numpy(dtype=float)), design.matrix)
    fit, weights = solution.estimate_contrasts(design.contrast[None]), solution.observations.weights
    null_solution, null_basis = LeastSquares(solution.observations, design.null_matrix), orth(design.null_matrix)
    null_fit = replace(fit, variance=null_solution.variance, freedom=null_solution.freedom)
    null_fit = moderate_variances(null_fit, model.trend_basis) if ranking == "moderated" else null_fit
    retained = np.flatnonzero(~np.isnan(fit.effects[:, 0]) & (null_fit.freedom > 1))
    retained = retained[model.x.index[retained].argsort()]
    degrees_of_freedom, residuals = null_fit.freedom[retained] - 1, null_solution.weighted_residuals[:, retained]
    total_squares = (null_fit.variance * null_fit.freedom)[retained].clip(1e-20)
    weights = weights[:, retained] if weights.shape[1] > 1 else weights
    null_axes = _orthonormalise_under_weights(null_basis, weights) if weights.shape[1] > 1 else []
    if ranking == "sam":
        s0 = estimate_fudge_factor(fit.effects[retained, 0], np.nan_to_num(fit.compute_standard_error()[retained]))
        s0 /= (design.weights**2).sum()  # in the units of the contrast column's coefficient

    def compute_test_scores(columns: np.ndarray) -> np.ndarray:
        columns = compute_residuals(columns, null_basis)
        sums, column_squares = columns @ residuals, (columns * columns) @ weights
        for axis in null_axes:
            column_squares -= np.square(columns @ axis)
        np.maximum(column_squares, 1e-9 * weights.max(axis=0), out=column_squares)
        if ranking == "sam":
            residual_squares = (total_squares - sums * sums / column_squares).clip(0)
            standard_error = np.sqrt(residual_squares / (column_squares * degrees_of_freedom))
            return np.abs(sums) / (column_squares * (standard_error + s0)).clip(1e-300)
        sums *= sums
        sums /= column_squares * total_squares  # partial R², which rises with |t|
        if np.ptp(degrees_of_freedom):  # nearly the square of the normal deviate with the same P
            return (0.5 - degrees_of_freedom) * np.log1p(-sums.clip(max=1 - 1e-12))
        return sums

    return model.x.index[retained], compute_test_scores


def _orthonormalise_under_weights(basis: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """Return the columns of ``basis``, made orthonormal under each gene's own ``weights``, and then weighted."""
    axes: list[np.ndarray] = []
    for axis in basis.T[:, :, None]:
        for other in axes:
            axis = axis - other * (weights * other * axis).sum(axis=0)
        squares = (weights * axis * axis).sum(axis=0)
        axes.append(axis / np.sqrt(np.where(squares > 1e-12 * weights.max(axis=0), squares, np.inf)))
    return [axis * weights for axis in axes]


def _select_top_indices(scores: np.ndarray, depth: int) -> np.ndarray:
    """Return the indices of each row's ``depth`` highest scores. Packing the index with the score breaks ties."""
    packed = scores.astype(np.float32).view(np.int32).astype(np.int64)
    packed <<= 32
    packed |= np.arange(scores.shape[1])
    packed.partition(-depth, axis=1)
    return np.sort(packed[:, -depth:], axis=1)[:, ::-1].astype(np.int32)

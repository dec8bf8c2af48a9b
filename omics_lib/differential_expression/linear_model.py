"""One linear model for each gene, fitted by generalised least squares."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import stdtr

from omics_lib.differential_expression.normal_equations import (
    NormalEquations,
    Precision,
    SparseVector,
    multiply_transposed,
)


@dataclass(frozen=True)
class Fit:
    """Estimates of some contrasts for each gene. Their covariance is ``variance * unscaled``."""

    effects: np.ndarray  # genes by contrasts; missing where the gene's samples cannot estimate the contrast
    unscaled: np.ndarray  # one matrix for each gene, or one for all
    variance: np.ndarray
    freedom: np.ndarray
    mean: np.ndarray

    def compute_standard_error(self) -> np.ndarray:
        """Return the standard error of the first contrast, which is missing where it cannot be tested."""
        error = np.sqrt(self.variance * self.unscaled[:, 0, 0])
        return np.where(error > 0, error, np.nan)

    @cached_property
    def t(self) -> np.ndarray:
        return self.effects[:, 0] / self.compute_standard_error()

    def run_t_test(self, threshold: float = 0) -> tuple[np.ndarray, np.ndarray]:
        """Return t and P for the null hypothesis that the first contrast is within ±``threshold`` (limma's treat)."""
        t = self.t
        if not threshold:
            return t, 2 * stdtr(self.freedom, -np.abs(t))
        margin = threshold / self.compute_standard_error()
        p = stdtr(self.freedom, margin - np.abs(t)) + stdtr(self.freedom, -margin - np.abs(t))
        return np.sign(t) * (np.abs(t) - margin).clip(0), p


@dataclass(frozen=True)
class Observations:
    """What every model of the same values needs, computed once. Arrays are samples by genes."""

    mean: np.ndarray
    centred: np.ndarray  # 0 for a missing value
    precision: Precision

    @classmethod
    def from_values(cls, values: np.ndarray, weights: np.ndarray | None = None) -> Observations:
        """``values`` and ``weights`` are genes by samples. One row of weights serves all genes."""
        values = np.ascontiguousarray(values.T)
        weights = np.ones((len(values), 1)) if weights is None else np.ascontiguousarray(weights.T)
        is_observed = ~np.isnan(values) & (weights > 0)
        if is_observed.all():
            return cls(mean := values.mean(axis=0), values - mean, Precision(weights))
        mean = np.where(is_observed, values, 0).sum(axis=0) / is_observed.sum(axis=0).clip(1)
        return cls(mean, np.where(is_observed, values - mean, 0), Precision(np.where(is_observed, weights, 0)))

    @property
    def weights(self) -> np.ndarray:
        return self.precision.weights

    @cached_property
    def weighted(self) -> np.ndarray:
        return self.precision.multiply(self.centred)

    @cached_property
    def total_squares(self) -> np.ndarray:
        return np.einsum("ij,ij->j", self.centred, self.weighted)

    @cached_property
    def rounding_error(self) -> np.ndarray:
        """The sum of squares below which a gene's residuals count as zero."""
        return 1e-13 * self.total_squares + (1e-12 * self.mean) ** 2

    def set_block_correlation(self, blocks: tuple[np.ndarray, ...], correlation: float) -> Observations:
        return replace(self, precision=Precision(self.weights, blocks, correlation))

    def mask_values(self, is_omitted: np.ndarray) -> Observations:
        """Return these observations with no weight where ``is_omitted``. Each gene's ``mean`` is unchanged."""
        return replace(self, precision=replace(self.precision, weights=self.weights * ~is_omitted))

    def select_genes(self, genes: slice | np.ndarray) -> Observations:
        weights = self.weights if self.weights.shape[1] == 1 else self.weights[:, genes]
        return Observations(self.mean[genes], self.centred[:, genes], replace(self.precision, weights=weights))


@dataclass(frozen=True)
class AddedColumn:
    """The coefficient that one more column would get, with its ``information`` (1 / unscaled variance)."""

    coefficient: np.ndarray
    information: np.ndarray  # 0 where the model spans the column already
    projection: SparseVector
    variance: np.ndarray  # the residual variance and degrees of freedom with the column
    freedom: np.ndarray


class LeastSquares:
    """The fit of one design matrix, which must span a constant. No contrast may use that constant."""

    def __init__(self, observations: Observations, matrix: np.ndarray) -> None:
        self.observations, self.matrix = observations, matrix
        self.equations = NormalEquations(matrix, observations.precision)
        self._response = self.equations.solve_lower(dict(enumerate(multiply_transposed(matrix, observations.weighted))))
        self._is_aliased = self.equations.inverse_pivots == 0
        freedom = (observations.weights > 0).sum(axis=0) - (~self._is_aliased).sum(axis=0)
        self.freedom = freedom * np.ones(len(observations.mean))
        self.residual_squares = observations.total_squares - self.equations.compute_inner_product(
            self._response, self._response
        )
        self.variance = self._compute_variance(self.residual_squares, self.freedom)

    @cached_property
    def residuals(self) -> np.ndarray:
        """Samples by genes. Where a value is missing, minus the centred fitted value."""
        response = np.array([self._response[index] for index in range(self.matrix.shape[1])])
        coefficients = self.equations.solve_upper(response * self.equations.inverse_pivots)
        return self.observations.centred - multiply_transposed(self.matrix.T, coefficients)

    @cached_property
    def weighted_residuals(self) -> np.ndarray:
        return self.observations.precision.multiply(self.residuals)

    @property
    def fitted_values(self) -> np.ndarray:
        """Genes by samples."""
        return (self.observations.centred - self.residuals + self.observations.mean).T

    def project_contrast(self, contrast: np.ndarray) -> SparseVector:
        return self.equations.solve_lower({index: contrast[index, None] for index in np.flatnonzero(contrast).tolist()})

    def estimate_contrasts(self, contrasts: np.ndarray) -> Fit:
        mean, inner_product = self.observations.mean, self.equations.compute_inner_product
        projections = [self.project_contrast(contrast) for contrast in contrasts]
        effects = np.array([inner_product(projection, self._response) for projection in projections])
        effects[np.abs(effects) < 1e-12 * np.abs(mean)] = 0  # rounding error must not pass for an effect
        if self._is_aliased.any():
            for effect, projection, scale in zip(effects, projections, np.abs(contrasts).max(axis=1), strict=True):
                for index, entry in projection.items():
                    np.copyto(effect, np.nan, where=self._is_aliased[index] & (np.abs(entry) > 1e-6 * scale))
        ones = np.ones(self._is_aliased.shape[1])
        unscaled = np.array([[inner_product(first, second) * ones for first in projections] for second in projections])
        return Fit(effects.T, unscaled.T, self.variance, self.freedom, mean)

    def add_column(self, column: np.ndarray) -> AddedColumn:
        """Update the fit for one more column. A sample's indicator leaves that sample out."""
        products = self.observations.precision.compute_cross_products(np.column_stack([self.matrix, column]), column)
        norm = products.pop(self.matrix.shape[1])
        projection = self.equations.solve_lower(products)
        information = norm - self.equations.compute_inner_product(projection, projection)
        information = np.where(information > 1e-9 * norm, information, 0)
        rows = np.flatnonzero(column)
        score = column[rows] @ (self.weighted_residuals if len(rows) == len(column) else self.weighted_residuals[rows])
        coefficient = score / np.where(information > 0, information, np.inf)
        freedom = self.freedom - (information > 0)
        variance = self._compute_variance(self.residual_squares - coefficient * score, freedom)
        return AddedColumn(coefficient, information, projection, variance, freedom)

    def _compute_variance(self, squares: np.ndarray, freedom: np.ndarray) -> np.ndarray:
        variance = np.where(squares < self.observations.rounding_error, 0, squares)
        return np.divide(variance, freedom, out=np.full_like(variance, np.nan), where=freedom > 0)


def fit_genes(values: np.ndarray, matrix: np.ndarray, contrasts: np.ndarray, weights: np.ndarray | None = None) -> Fit:
    """Estimate ``contrasts`` on each gene's own observed samples."""
    return LeastSquares(Observations.from_values(values, weights), matrix).estimate_contrasts(contrasts)

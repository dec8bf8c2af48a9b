"""How much of a model's residual variance a sample variable explains."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import null_space, orth

from omics_lib.design.permutation import compute_permutation_p, relabellings

_PERMUTATIONS = 200


@dataclass(frozen=True)
class VariableTest:
    p_value: float
    is_maximum: bool  # no permutation explains more


class ResidualSpace:
    """The residuals of the better expressed half of the genes, where Poisson variation hides less. All count alike."""

    def __init__(self, x: pd.DataFrame, matrix: np.ndarray) -> None:
        self._basis = null_space(matrix.T)
        values, means = x.to_numpy(), x.mean(axis=1).to_numpy()
        residuals = np.where(np.isnan(values), means[:, None], values)[means >= np.nanmedian(means)] @ self._basis
        residuals /= np.linalg.norm(residuals, axis=1, keepdims=True).clip(1e-12)
        self._gram = residuals.T @ residuals / len(residuals)

    @property
    def freedom(self) -> int:
        return len(self._gram)

    def compute_r_squared(self, columns: np.ndarray) -> tuple[float, int]:
        """Return the mean R² of ``columns``, and the degrees of freedom that they add to the model."""
        directions = self._basis.T @ columns
        if np.abs(directions).max(initial=0) < 1e-8:
            return 0, 0
        basis = orth(directions, 1e-8)
        return float(np.sum(self._gram @ basis * basis)), basis.shape[1]

    def compute_adjusted_r_squared(self, columns: np.ndarray) -> float:
        """Return 0 if ``columns`` add nothing to the model, or leave no residual."""
        r_squared, freedom = self.compute_r_squared(columns)
        return (r_squared * self.freedom - freedom) / (self.freedom - freedom) if 0 < freedom < self.freedom else 0

    def run_variable_permutation_test(
        self, variable: pd.Series, columns: np.ndarray, groups: pd.Series, seed: int
    ) -> VariableTest:
        """Permute ``variable``, coded as ``columns``, within ``groups``."""
        permuted = relabellings(variable, blocks=groups, permutations=_PERMUTATIONS, seed=seed)
        statistics = np.array([self.compute_adjusted_r_squared(columns[order]) for order in permuted.orders])
        return VariableTest(compute_permutation_p(statistics[0], statistics), statistics.max() < statistics[0] + 1e-9)

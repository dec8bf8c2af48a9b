"""The position of a hybrid on the axis from one parent to the other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from omics_lib.design.design import compute_residuals
from omics_lib.differential_expression.multiple_testing import benjamini_hochberg
from omics_lib.errors import InputError
from omics_lib.hybrids.cross import build_cross_design
from omics_lib.validation import align_groups


@dataclass(frozen=True)
class Positions:
    """Positions on an axis on which the first of the ``parents`` is 0 and the second is 1.

    Attributes
    ----------
    table
        By hybrid: its ``position``; a 95% confidence interval from ``low`` to ``high``; the ``p_value`` of its being
        midway, and its ``q_value`` among the hybrids; and ``off_line``, its distance from the axis, in units of the
        distance between the parents. All are missing if the parents do not differ significantly.
    samples
        Each sample's position.
    """

    parents: tuple[str, str]
    table: pd.DataFrame
    samples: pd.Series

    def __repr__(self) -> str:
        return f"From {self.parents[0]} (0) to {self.parents[1]} (1):\n{self.table.round(3)}"


def hybrid_positions(
    linear: pd.DataFrame, groups: pd.Series, parents: Sequence[str], *, blocks: pd.Series | None = None
) -> Positions:
    """Project each hybrid on the axis between two parents, over all genes, with a confidence interval.

    The scale is linear, so an additive hybrid lies at 0.5. Noise inflates the distance between the parents' means,
    which would bias every hybrid towards the middle, so its expected contribution is subtracted. Genes are correlated,
    so the replicates of the interval (Fieller's) are samples and not genes.

    Parameters
    ----------
    linear
        Genes by samples, normalised, on a linear scale. Genes with missing values are not used.
    groups, parents
        Each sample's group, and the two groups that are the parents.
    blocks
        Each sample's batch, to adjust for.

    Returns
    -------
    Positions

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> dose = np.repeat([0, 1, 0.8], 3)
    >>> x = pd.DataFrame(rng.lognormal(0, 0.3, (2000, 2)) @ [1 - dose, dose] * rng.gamma(9, size=(2000, 9)))
    >>> hybrid_positions(x, pd.Series(list("aaabbbhhh")), ["a", "b"]).table["position"].round(1).item()
    0.8
    """
    linear, groups = align_groups(linear, groups)
    names, matrix = build_cross_design(groups, parents, blocks)
    values = linear.dropna().to_numpy(dtype=float)
    if not values.any() or values.min() < 0:
        raise InputError("linear must have non-negative values and some complete genes. Use rescale(x).linear.")
    members = matrix[:, : len(names)]
    means = values @ (members / members.sum(axis=0))
    # The mid-parent level favours neither parent. It is raised only for a gene that is far above both in some hybrid.
    level = np.maximum(means[:, :2].mean(axis=1), means.max(axis=1) / 2)[:, None]
    relative = (values - level) / (level + np.median(level[level > 0]))
    axis = _ParentalAxis(matrix, len(names), relative.T @ relative)
    rows = {name: axis.estimate_hybrid_position(index) for index, name in enumerate(names) if index > 1}
    table = pd.DataFrame.from_dict(rows, "index", float, ["position", "low", "high", "p_value", "off_line"])
    table.insert(4, "q_value", benjamini_hochberg(table["p_value"]))
    samples = pd.Series(axis.estimate_sample_positions(), groups.index, name="position")
    return Positions((names[0], names[1]), table.rename_axis("hybrid"), samples)


class _ParentalAxis:
    """Works on the samples' Gram matrix alone, since every profile is a vector of weights on the samples."""

    def __init__(self, matrix: np.ndarray, group_count: int, gram: np.ndarray) -> None:
        means = np.linalg.pinv(matrix)[:group_count]
        self.offsets, self.axis = means - means[0], means[1] - means[0]
        self.members = matrix[:, :group_count].T
        self.residual_maker = compute_residuals(np.eye(len(gram)), matrix)
        self.residual_df = len(gram) - matrix.shape[1]
        # Solve for each sample's noise sum of squares, since each residual mixes the noise of all replicates.
        squares = (self.residual_maker @ gram * self.residual_maker).sum(axis=1)
        pooled = squares.sum() / self.residual_df
        excess = squares - pooled * self.residual_maker.diagonal()
        self.gram = gram - np.diag(pooled + np.linalg.lstsq(self.residual_maker**2, excess, rcond=1e-9)[0])
        self.squared_length = self.axis @ self.gram @ self.axis

    def _compute_position_variances(self, offset: np.ndarray) -> np.ndarray:
        """Return each sample's contribution to the variance of the inner product of ``offset`` with the axis."""
        along, across = (self.residual_maker @ self.gram @ profile for profile in (self.axis, offset))
        products, diagonal = np.array([along**2, across**2, along * across]), self.residual_maker.diagonal()
        # Corrected for leverage. A singleton has no residual, and gets the pooled estimate.
        pooled = products.sum(axis=1, keepdims=True) / self.residual_df
        covariances = np.where(diagonal > 1e-9, products / diagonal.clip(1e-9), pooled)
        return (covariances * [offset**2, self.axis**2, 2 * offset * self.axis]).sum(axis=0)

    def _estimate_degrees_of_freedom(self, variances: np.ndarray) -> float:
        """Use the Welch–Satterthwaite formula, since hybrids may vary more than their parents."""
        group_variances, sizes = self.members @ variances, self.members.sum(axis=1)
        denominator = (group_variances**2 / np.where(sizes > 1, sizes - 1, self.residual_df)).sum()
        return min(group_variances.sum() ** 2 / denominator, self.residual_df) if denominator > 0 else self.residual_df

    def estimate_hybrid_position(self, group: int) -> list[float]:
        """Return the position of ``group``, its confidence limits, its P value and its distance from the axis."""
        if self.squared_length <= 0:
            return [np.nan] * 5
        position = self.offsets[group] @ self.gram @ self.axis / self.squared_length
        normal = self.offsets[group] - position * self.axis
        degrees_of_freedom = self._estimate_degrees_of_freedom(self._compute_position_variances(normal))
        # The variance is quadratic in the hypothesised position, so the confidence limits are two roots.
        before, at, after = (self._compute_position_variances(normal - step * self.axis).sum() for step in (-1, 0, 1))
        variance = np.array([(before + after) / 2 - at, (after - before) / 2, at])
        quadratic = np.array([self.squared_length**2, 0, 0]) - stdtrit(degrees_of_freedom, 0.975) ** 2 * variance
        if quadratic[0] <= 0:
            return [np.nan] * 5
        low, high = position + np.sort(np.roots(quadratic).real)
        standard_error = np.sqrt(max(float(np.polyval(variance, 0.5 - position)), 1e-300)) / self.squared_length
        off_line = np.sqrt(max(normal @ self.gram @ normal, 0) / self.squared_length)
        return [position, low, high, 2 * stdtr(degrees_of_freedom, -abs(position - 0.5) / standard_error), off_line]

    def estimate_sample_positions(self) -> np.ndarray:
        if self.squared_length <= 0:
            return np.full(len(self.gram), np.nan)
        return (self.members.T @ self.offsets + self.residual_maker) @ self.gram @ self.axis / self.squared_length

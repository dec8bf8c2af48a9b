"""The fit that every contrast of one design matrix shares: its values, weights, correlation and variances."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from omics_lib.design.design import Design
from omics_lib.differential_expression.linear_model import Fit, LeastSquares, Observations
from omics_lib.differential_expression.moderation import build_trend_basis, moderate_variances
from omics_lib.differential_expression.variance_components import (
    estimate_consensus_correlation,
    estimate_group_variances,
)
from omics_lib.differential_expression.weights import (
    compute_coverage_weights,
    compute_voom_weights,
    find_structural_zeros,
)
from omics_lib.preprocessing.rescale import Rescaled
from omics_lib.validation import align_weights

_PRELIMINARY_GENES = 2000


@dataclass(frozen=True)
class GeneModel:
    """Log values in the order of a design's samples, and their least-squares ``solution``."""

    x: pd.DataFrame
    solution: LeastSquares
    variance_solution: LeastSquares  # the same, without any structural zeros
    is_weighted: bool
    trend: bool
    variance_groups: pd.Series | None
    designs: list[Design] = field(default_factory=list)  # those that share this fit
    results: dict[Any, Any] = field(default_factory=dict)  # whatever is computed once for all designs

    @cached_property
    def trend_basis(self) -> np.ndarray | None:
        return build_trend_basis(self._variances) if self.trend else None

    @cached_property
    def moderated(self) -> Fit:
        """The moderated variances, with no contrast."""
        return moderate_variances(self._variances, self.trend_basis)

    @property
    def _variances(self) -> Fit:
        solution = self.variance_solution
        return Fit(np.empty(0), np.empty(0), solution.variance, solution.freedom, self.solution.observations.mean)

    def estimate_contrast(self, contrast: np.ndarray, *, moderated: bool = True) -> Fit:
        source = self.moderated if moderated else self.variance_solution
        return replace(
            self.solution.estimate_contrasts(contrast[None]), variance=source.variance, freedom=source.freedom
        )

    def run_f_test(self, reduced_matrix: np.ndarray, *, moderated: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Return F and P for the null hypothesis that the nested model ``reduced_matrix`` is enough."""
        key = "F", reduced_matrix.tobytes(), moderated
        if key not in self.results:
            full, source = self.solution, self.moderated if moderated else self.variance_solution
            reduced = LeastSquares(full.observations, reduced_matrix)
            rank = full.matrix.shape[1] - reduced.matrix.shape[1]
            is_testable = (source.variance > 0) & (reduced.freedom - full.freedom == rank)
            squares = (reduced.residual_squares - full.residual_squares).clip(0)
            f = squares / rank / np.where(is_testable, source.variance, np.nan)
            self.results[key] = f, fdtrc(rank, source.freedom, f)
        return self.results[key]


def fit_gene_model(
    x: pd.DataFrame | Rescaled,
    design: Design,
    variance_groups: pd.Series | None = None,
    *,
    weights: pd.DataFrame | None = None,
    trend: bool | None = None,
) -> GeneModel:
    """Fit as limma's voom and lmFit do or, with a random effect or ``variance_groups``, as edgeR's voomLmFit does."""
    samples, matrix, precision = design.samples, design.matrix, None
    table, structural_zeros = (x.log if isinstance(x, Rescaled) else x)[samples], None
    is_counts = isinstance(x, Rescaled) and x.depths is not None
    is_iterated = design.subjects is not None or variance_groups is not None
    if isinstance(x, Rescaled) and x.depths is not None:
        counts, log_millions = x.given[samples].to_numpy(dtype=float), np.log2((x.depths[samples].to_numpy() + 1) / 1e6)
        table = pd.DataFrame(np.log2(counts + 0.5) - log_millions, table.index, samples, copy=False)
        structural_zeros = find_structural_zeros(counts, matrix, log_millions) if is_iterated else None
    elif isinstance(x, Rescaled) and x.coverage is not None:
        fractions, reads = (each[samples].to_numpy(dtype=float) for each in (x.given, x.coverage))
        precision = compute_coverage_weights(fractions, reads, matrix)
    if weights is not None:
        precision = align_weights(weights, table, "weights").to_numpy(dtype=float)
    values = table.to_numpy(dtype=float)
    blocks = () if design.subjects is None else tuple(design.subjects.groupby(design.subjects).indices.values())
    sample_weights, correlation = np.ones((1, len(samples))), 0.0

    def build_weighted_observations(precision: np.ndarray | None, *, without_zeros: bool = False) -> Observations:
        observed = (
            np.where(structural_zeros, np.nan, values) if without_zeros and structural_zeros is not None else values
        )
        return Observations.from_values(observed, sample_weights if precision is None else precision * sample_weights)

    def fit_weighted_models(precision: np.ndarray | None) -> tuple[LeastSquares, LeastSquares]:
        """Return the fit of all values, and the fit that gives the variances."""
        options = [False, True] if structural_zeros is not None and structural_zeros.any() else [False]
        observations = (build_weighted_observations(precision, without_zeros=option) for option in options)
        solutions = [LeastSquares(each.set_block_correlation(blocks, correlation), matrix) for each in observations]
        return solutions[0], solutions[-1]

    uses_voom = is_counts and weights is None
    # voom's trend and the variance components each depend on the other, so both are estimated twice.
    for is_final in [False, True] if uses_voom and is_iterated else [True]:
        if uses_voom:
            precision = compute_voom_weights(*fit_weighted_models(None), log_millions, (counts > 0).any(axis=1))
        if variance_groups is not None:
            codes = pd.factorize(variance_groups)[0]
            sample_weights = sample_weights / estimate_group_variances(
                build_weighted_observations(precision, without_zeros=True), matrix, codes
            )
        if blocks:
            genes = slice(None, None, 1 if is_final else max(1, len(values) // _PRELIMINARY_GENES))
            correlation = estimate_consensus_correlation(
                build_weighted_observations(precision, without_zeros=True).select_genes(genes), matrix, blocks
            )
    return GeneModel(
        table,
        *fit_weighted_models(precision),
        is_weighted=precision is not None,
        trend=isinstance(x, Rescaled) and not is_counts if trend is None else trend,
        variance_groups=variance_groups,
    )

"""What PCA and the tensor share: select the component that is associated with the groups, and its outlier genes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.special import chdtrc, chdtri, erfc, fdtrc

from omics_lib.design.design import Design, build_indicator_matrix, compute_residuals
from omics_lib.design.permutation import Permutations, compute_permutation_p, permute_design
from omics_lib.differential_expression.multiple_testing import benjamini_hochberg
from omics_lib.errors import InputError, format_list
from omics_lib.validation import check_choice, check_probability

Components = int | Sequence[int] | None
SdMethod = Literal["plain", "optimised"]


@dataclass(frozen=True)
class Extraction:
    """The result of PCA-based or tensor-based feature extraction.

    Attributes
    ----------
    table
        By gene: ``score`` on the first vector used, ``outlier_p``, ``outlier_q`` and ``outlier``. The scores say how
        far a gene lies from the bulk of genes. They do not test a difference between groups.
    outliers
        The genes with ``outlier_q`` below ``alpha``, the most extreme first.
    components
        The gene vectors used, numbered from 1.
    scores
        Genes by gene vectors.
    dropped, filled
        Genes dropped for missing values, and genes whose missing values were imputed with the gene's mean.
    """

    table: pd.DataFrame
    components: tuple[int, ...]
    scores: pd.DataFrame
    dropped: pd.Index
    filled: pd.Index

    @property
    def ranking(self) -> pd.Index:
        """Every gene, the most extreme first."""
        return self.table.sort_index().sort_values("chi_squared", ascending=False, kind="stable").index

    @property
    def outliers(self) -> pd.Index:
        return self.ranking[: self.table["outlier"].sum()]


def score_outliers(scores: pd.DataFrame, alpha: float, sd: SdMethod) -> pd.DataFrame:
    check_probability("alpha", alpha)
    check_choice("sd", sd, ("plain", "optimised"))
    centred = scores.to_numpy() - scores.to_numpy().mean(axis=0)
    chi_squared = ((centred / centred.std(axis=0, ddof=1)) ** 2).sum(axis=1)
    if sd == "optimised":
        chi_squared = chi_squared / _optimise_null_variance(chi_squared, scores.shape[1], alpha)
    # For one degree of freedom, erfc gives the same P in 0.3 ms against 20 ms for 20,000 genes.
    p = chdtrc(scores.shape[1], chi_squared) if scores.shape[1] > 1 else erfc(np.sqrt(chi_squared / 2))
    q = benjamini_hochberg(p)
    columns = {"score": centred[:, 0], "chi_squared": chi_squared, "outlier_p": p, "outlier_q": q, "outlier": q < alpha}
    return pd.DataFrame(columns, scores.index)


def _optimise_null_variance(chi_squared: np.ndarray, degrees_of_freedom: int, alpha: float) -> float:
    """Return the variance that makes the histogram of 1 − P flattest outside the selected genes.

    The SD of the histogram also vanishes as the variance does, so the search stays within a factor of 2 of the robust
    SD.
    """
    ordered = np.sort(chi_squared)
    robust_variance = np.median(ordered) / chdtri(degrees_of_freedom, 0.5) or 1.0
    edges = chdtri(degrees_of_freedom, np.linspace(1, 0, 101))
    critical_values = chdtri(degrees_of_freedom, alpha * np.arange(len(ordered), 0, -1) / len(ordered))

    def compute_p_histogram_sd(variance: float) -> float:
        counts = np.diff(ordered.searchsorted(edges * variance))
        selected = ordered[ordered > critical_values * variance]
        null_bin_count = edges.searchsorted(selected[0] / variance) - 1 if len(selected) else len(counts)
        return counts[: max(null_bin_count, 2)].std()

    return min(robust_variance * np.geomspace(1 / 2, 2, 141) ** 2, key=compute_p_histogram_sd)


@dataclass(frozen=True)
class GroupSearch:
    """The search for the sample vector that separates the groups best.

    ``anova_p`` is not adjusted for the search. ``group_p`` repeats the search under each permutation. ``null_best`` and
    ``null_anova_p`` hold the best vector of each permutation and its ANOVA P, the observed labels first.
    """

    best: int
    anova_p: pd.Series
    group_p: float
    null_best: np.ndarray
    null_anova_p: np.ndarray
    relabellings: Permutations

    def __repr__(self) -> str:
        return f"Vector {self.best}: ANOVA P = {self.anova_p[self.best]:.3g}, group_p = {self.group_p:.3g}"


def select_group_component(
    vectors: pd.DataFrame, requested: Components, parameter: str, design: Design, permutations: int, seed: int
) -> GroupSearch:
    """Test the ``requested`` columns of ``vectors``, or all, by ANOVA, permuting residuals (Freedman–Lane)."""
    numbers = list(vectors) if requested is None else list(dict.fromkeys(np.atleast_1d(requested).tolist()))
    if not numbers or not set(numbers) <= set(vectors):
        raise InputError(f"{parameter} must be between 1 and {vectors.shape[1]} here, not {format_list(numbers)}.")
    vectors = vectors[numbers]
    permuted, nuisance = permute_design(design, permutations=permutations, seed=seed), design.nuisance
    residuals = compute_unit_residuals(vectors.to_numpy().T, nuisance).T
    group_basis = orth(compute_residuals(build_indicator_matrix(design.groups).T, nuisance)[1:].T)
    df_between, df_within = group_basis.shape[1], design.freedom

    def compute_r_squared(basis: np.ndarray) -> np.ndarray:
        return ((basis[permuted.orders].transpose(0, 2, 1) @ residuals) ** 2).sum(axis=1)

    def compute_anova_p(r_squared: np.ndarray) -> np.ndarray:
        return fdtrc(df_between, df_within, r_squared / (1 - r_squared) * df_within / df_between)

    explained = (compute_r_squared(group_basis) / (1 - compute_r_squared(nuisance)).clip(1e-12)).clip(0, 1 - 1e-15)
    max_explained = explained.max(axis=1)
    return GroupSearch(
        best=int(vectors.columns[explained[0].argmax()]),
        anova_p=pd.Series(compute_anova_p(explained[0]), vectors.columns, name="anova_p"),
        group_p=compute_permutation_p(max_explained[0], max_explained),
        null_best=vectors.columns.to_numpy()[explained.argmax(axis=1)],
        null_anova_p=compute_anova_p(max_explained),
        relabellings=permuted,
    )


def compute_unit_residuals(rows: np.ndarray, nuisance: np.ndarray) -> np.ndarray:
    """Return each row's residuals on ``nuisance`` at unit norm, or zeros if ``nuisance`` explains the row."""
    residuals = compute_residuals(rows, nuisance)
    norms = np.linalg.norm(residuals, axis=1, keepdims=True)
    return residuals / np.where(norms > 1e-9, norms, np.inf)

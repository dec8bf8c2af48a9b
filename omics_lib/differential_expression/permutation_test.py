"""A permutation test of a whole gene list."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from omics_lib.design.design import Design
from omics_lib.design.groups import Contrast
from omics_lib.design.permutation import Permutations, compute_permutation_p, permute_regressor
from omics_lib.differential_expression.linear_model import Fit, LeastSquares
from omics_lib.differential_expression.model_input import ModelInput, prepare_model_input, resolve_design
from omics_lib.differential_expression.moderation import moderate_variances
from omics_lib.differential_expression.multiple_testing import mask_significant_genes
from omics_lib.preprocessing.rescale import Rescaled
from omics_lib.threads import map_in_threads
from omics_lib.validation import check_probability


@dataclass(frozen=True)
class RelabelledDiscoveries:
    """A permutation test of a gene list.

    Attributes
    ----------
    counts
        The number of significant genes under each permutation, the observed labels first.
    relabellings
        The permutations.
    strengths
        For each, the sum of t × log2 fold change over its significant genes. Unlike a count, it tells a list of large
        changes from the many small ones that a hidden batch gives.
    """

    counts: np.ndarray
    relabellings: Permutations
    strengths: np.ndarray

    @property
    def found(self) -> int:
        """The number of significant genes with the observed labels."""
        return int(self.counts[0])

    @property
    def others(self) -> np.ndarray:
        """The counts of the permutations that split the samples in another way."""
        return self.counts[~self.relabellings.ties]

    @property
    def p_value(self) -> float:
        """The proportion of permutations, the observed labels included, that give as strong a list."""
        return compute_permutation_p(self.strengths[0], self.strengths)

    @property
    def is_at_design_limit(self) -> bool:
        """Whether ``p_value`` is the smallest that the design allows."""
        return self.p_value <= self.relabellings.design_floor * 1.001

    def __repr__(self) -> str:
        others = "none"
        if len(self.others):
            others = f"a median of {np.median(self.others):,.0f} and at most {self.others.max():,}"
        return f"{self.found:,} genes; {len(self.others):,} other permutations give {others} (P = {self.p_value:.3g})"


def relabelled_discoveries(
    x: pd.DataFrame | Rescaled,
    groups: pd.Series | Design,
    *,
    q: float = 0.05,
    reference: str | None = None,
    contrast: Contrast = None,
    blocks: pd.Series | None = None,
    covariates: pd.DataFrame | None = None,
    permutations: int = 100,
    seed: int = 0,
) -> RelabelledDiscoveries:
    """Run a permutation test of the gene list: repeat the moderated test with the labels permuted.

    Only the samples that the contrast is about are permuted, within blocks. In a comparison between subjects, a
    subject's samples move together. The rest of the model stays, and each value keeps its precision weight.

    Parameters
    ----------
    x, groups, reference, contrast, blocks, covariates
        As in :func:`differential`.
    q
        The false discovery rate at which genes are counted.
    permutations, seed
        The maximum number of permutations, the observed labels included, and the seed that draws them.

    Returns
    -------
    RelabelledDiscoveries

    Examples
    --------
    >>> x = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 8)))
    >>> x.iloc[:20, 4:] += 8
    >>> relabelled_discoveries(x, pd.Series(list("aaaabbbb"))).p_value == 2 / 70
    True
    """
    check_probability("q", q)
    design = resolve_design(x, groups, reference=reference, contrast=contrast, blocks=blocks, covariates=covariates)
    return run_permutation_test(prepare_model_input(x, design), q, permutations, seed)


def run_permutation_test(data: ModelInput, q: float, permutations: int, seed: int) -> RelabelledDiscoveries:
    """Add each permuted regressor to the null model, which is fitted once."""
    design, model = data.design, data.model
    permuted, regressors = permute_regressor(design, permutations=permutations, seed=seed)
    null_fit = LeastSquares(model.solution.observations, design.null_matrix)
    # The effect of a unit of the regressor, so that a fold change means the same in every permutation.
    scale = design.contrast @ np.linalg.lstsq(design.matrix, regressors[0])[0]

    def summarise_significant_genes(fit: Fit) -> tuple[int, float]:
        is_significant = mask_significant_genes(fit, q, design.min_log2_fold_change)
        return is_significant.sum(), fit.t[is_significant] @ fit.effects[is_significant, 0]

    def test_permuted_labels(regressor: np.ndarray) -> tuple[int, float]:
        added = null_fit.add_column(regressor)
        unscaled = scale**2 / np.where(added.information > 0, added.information, np.nan)
        estimates = {"effects": scale * added.coefficient[:, None], "unscaled": unscaled[:, None, None]}
        fit = replace(model.moderated, **estimates, variance=added.variance, freedom=added.freedom)
        return summarise_significant_genes(moderate_variances(fit, model.trend_basis))

    # A regressor and its negative give the same test.
    signs = np.sign(regressors[np.arange(len(regressors)), (regressors != 0).argmax(axis=1)])
    distinct, indices = np.unique(regressors * signs[:, None] + 0.0, axis=0, return_inverse=True)
    observed = summarise_significant_genes(model.estimate_contrast(design.contrast))
    others = map_in_threads(test_permuted_labels, np.delete(distinct, indices[0], axis=0))
    lists = np.array([*others[: indices[0]], observed, *others[indices[0] :]])
    counts, strengths = np.where(permuted.ties[:, None], observed, lists[indices]).T
    return RelabelledDiscoveries(counts.astype(int), permuted, strengths)

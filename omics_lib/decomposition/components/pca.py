"""PCA-based unsupervised feature extraction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from omics_lib.decomposition.components.outliers import (
    Extraction,
    GroupSearch,
    SdMethod,
    score_outliers,
    select_group_component,
)
from omics_lib.design.groups import build_group_design
from omics_lib.errors import InputError, format_list
from omics_lib.linear_algebra import decompose_gram_matrix, standardise_columns
from omics_lib.preprocessing.missing_values import MIN_GENES, find_incomplete_genes, impute_if_sparse
from omics_lib.validation import align_groups


@dataclass(frozen=True, repr=False)
class PcaExtraction(Extraction):
    """An :class:`Extraction` with ``loadings`` (samples by components), each component's proportion of variance
    (``variance_share``), the ``search`` among components, and its ``group_p``.
    """

    loadings: pd.DataFrame
    variance_share: pd.Series
    search: GroupSearch

    @property
    def group_p(self) -> float:
        return self.search.group_p

    def __repr__(self) -> str:
        selected = f"{self.table['outlier'].sum():,} outliers among {len(self.table):,} genes"
        return f"{selected} on PC {format_list(self.components)}; group_p = {self.group_p:.3g}"


def compute_principal_components(x: pd.DataFrame, *, standardise: bool = True) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return gene scores and sample loadings, with genes as observations and each largest loading positive.

    Genes with a missing value are dropped, unless too few are complete.
    """
    x = impute_if_sparse(x).dropna()
    if len(x) < MIN_GENES:
        raise InputError(f"Only {len(x)} genes have enough values, and PCA needs at least {MIN_GENES}.")
    values = standardise_columns(x.to_numpy(dtype=float), scale=standardise)
    singular, axes = decompose_gram_matrix(values.T @ values)
    if not len(singular):
        raise InputError("All genes have the same values, so there are no components.")
    numbers = pd.RangeIndex(1, len(singular) + 1, name="component")
    return pd.DataFrame(values @ axes, x.index, numbers, copy=False), pd.DataFrame(axes, x.columns, numbers)


def pca_fe(
    x: pd.DataFrame,
    groups: pd.Series,
    *,
    components: int | Sequence[int] | None = None,
    alpha: float = 0.01,
    sd: SdMethod = "plain",
    standardise: bool = True,
    blocks: pd.Series | None = None,
    covariates: pd.DataFrame | None = None,
    permutations: int = 1000,
    seed: int = 0,
) -> PcaExtraction:
    """PCA-based feature extraction: select outlier genes on the component associated with the groups (Taguchi 2018).

    Almost any data has outliers. Only ``group_p`` tests whether a component is associated with the groups.

    Parameters
    ----------
    x, groups
        Genes by samples, and each sample's group. Genes with a missing value are dropped, unless under a tenth are
        complete. Then genes with few missing values are imputed with their mean.
    components
        Components to use, from 1. By default, the one with the smallest ANOVA P. If you name them, ``group_p``
        allows only for a search among those, so choose before looking at the loadings.
    alpha
        Threshold on the Benjamini–Hochberg adjusted chi-squared score.
    sd
        ``"plain"`` divides scores by their SD. ``"optimised"`` picks the SD that makes the histogram of P flattest.
    standardise
        Give each sample a variance of 1 over genes. Samples are centred either way.
    blocks
        Each sample's subject or batch. The ANOVA adjusts for it, and labels are permuted within it.
    covariates
        Other columns to adjust for, such as age. The components are unchanged, and their residuals on the covariates
        are tested.
    permutations, seed
        The maximum number of permutations, and the random seed.

    Returns
    -------
    PcaExtraction

    Examples
    --------
    >>> x = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 8)), columns=list("abcdefgh"))
    >>> x.iloc[:5] += [-6] * 4 + [6] * 4
    >>> pca_fe(x, pd.Series(["worker"] * 4 + ["queen"] * 4, x.columns))
    5 outliers among 500 genes on PC 1; group_p = 0.0286
    """
    x, groups = align_groups(x, groups)
    scores, loadings = compute_principal_components(x, standardise=standardise)
    design = build_group_design(groups, blocks=blocks, covariates=covariates)
    search = select_group_component(loadings, components, "components", design, permutations, seed)
    selected = [search.best] if components is None else search.anova_p.index.tolist()
    variance = np.einsum("ij,ij->j", scores, scores)
    return PcaExtraction(
        table=score_outliers(scores[selected], alpha, sd),
        components=tuple(selected),
        scores=scores,
        dropped=x.index.difference(scores.index, sort=False),
        filled=find_incomplete_genes(x, scores.index),
        loadings=loadings,
        variance_share=pd.Series(variance / variance.sum(), scores.columns),
        search=search,
    )

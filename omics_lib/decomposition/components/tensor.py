"""Tensor-based unsupervised feature extraction from two assays of the same genes."""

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
from omics_lib.linear_algebra import decompose_gram_matrix
from omics_lib.preprocessing.missing_values import MIN_GENES, find_incomplete_genes, impute_if_sparse
from omics_lib.validation import align_groups, check_count

MAX_SAMPLE_PAIRS = 4096
_MIN_CORE_RATIO = 0.8


@dataclass(frozen=True, repr=False)
class TensorExtraction(Extraction):
    """An :class:`Extraction` with each layer's sample vectors (``loadings_a``, ``loadings_b``), the search among them
    (``search_a``, ``search_b``), and the ``core`` entries at the chosen pair, largest first.

    ``group_p`` is the larger of the two layers' values, since the claim is that both are associated with the groups.
    """

    loadings_a: pd.DataFrame
    loadings_b: pd.DataFrame
    search_a: GroupSearch
    search_b: GroupSearch
    core: pd.Series

    @property
    def group_p(self) -> float:
        return max(self.search_a.group_p, self.search_b.group_p)

    def __repr__(self) -> str:
        return (
            f"{self.table['outlier'].sum():,} outliers among {len(self.table):,} genes on gene vector "
            f"{format_list(self.components)} (sample vectors {self.search_a.best} and {self.search_b.best}); "
            f"group_p = {self.group_p:.3g}"
        )


def tensor_fe(
    a: pd.DataFrame,
    b: pd.DataFrame,
    groups_a: pd.Series,
    groups_b: pd.Series,
    *,
    vector_a: int | None = None,
    vector_b: int | None = None,
    gene_vectors: int | None = None,
    alpha: float = 0.01,
    sd: SdMethod = "plain",
    blocks_a: pd.Series | None = None,
    blocks_b: pd.Series | None = None,
    covariates_a: pd.DataFrame | None = None,
    covariates_b: pd.DataFrame | None = None,
    permutations: int = 1000,
    seed: int = 0,
) -> TensorExtraction:
    """Select genes from the HOSVD of ``x[i, j, l] = a[i, j] * b[i, l]``, standardised over genes (Taguchi 2018).

    The layers need not share samples. Genes that are absent from either are dropped, and each layer's missing values
    are treated as in :func:`pca_fe`.

    Parameters
    ----------
    a, b, groups_a, groups_b
        Each layer's genes by samples, and each of its samples' group.
    vector_a, vector_b
        Each layer's sample vector, from 1. By default, the one with the smallest ANOVA P.
    gene_vectors
        How many gene vectors to use, in order of their core entry at those sample vectors. By default, all whose
        entry is at least 80% of the largest.
    alpha, sd, permutations, seed
        As in :func:`pca_fe`.
    blocks_a, blocks_b, covariates_a, covariates_b
        What each layer's search adjusts for, as in :func:`pca_fe`.

    Returns
    -------
    TensorExtraction

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> a, b = (pd.DataFrame(rng.normal(5, 0.2, size=(500, 8))) for _ in "ab")
    >>> groups = pd.Series(list("wwwwqqqq"))
    >>> a.iloc[:5] += [-3] * 4 + [3] * 4
    >>> b.iloc[:5] += [-3] * 4 + [3] * 4
    >>> sorted(tensor_fe(a, b, groups, groups).outliers)
    [0, 1, 2, 3, 4]
    """
    (a, groups_a), (b, groups_b) = align_groups(a, groups_a), align_groups(b, groups_b)
    values_a = impute_if_sparse(a).to_numpy(dtype=float)
    values_b = impute_if_sparse(b).reindex(a.index).to_numpy(dtype=float)
    genes, complete = a.index, ~np.isnan(values_a.sum(axis=1) + values_b.sum(axis=1))
    if not complete.all():
        genes, values_a, values_b = genes[complete], values_a[complete], values_b[complete]
    if len(genes) < MIN_GENES:
        raise InputError(
            f"The layers share {len(genes)} complete genes, and the tensor needs {MIN_GENES}. "
            f"One has the ids {format_list(a.index, 3)}; the other {format_list(b.index, 3)}."
        )
    shape = a.shape[1], b.shape[1]
    if shape[0] * shape[1] > MAX_SAMPLE_PAIRS:
        raise InputError(f"{shape[0]} × {shape[1]} samples exceed the tensor's limit of {MAX_SAMPLE_PAIRS:,} pairs.")
    gram, column_sd = _compute_tensor_gram_matrix(values_a, values_b)
    singular, axes = decompose_gram_matrix(gram)
    gram_by_mode = gram.reshape(*shape, *shape)
    design_a = build_group_design(groups_a, blocks=blocks_a, covariates=covariates_a)
    design_b = build_group_design(groups_b, blocks=blocks_b, covariates=covariates_b)
    loadings_a = _compute_sample_vectors(np.einsum("jlkl->jk", gram_by_mode), design_a.samples)
    loadings_b = _compute_sample_vectors(np.einsum("jljm->lm", gram_by_mode), design_b.samples)
    search_a = select_group_component(loadings_a, vector_a, "vector_a", design_a, permutations, seed)
    search_b = select_group_component(loadings_b, vector_b, "vector_b", design_b, permutations, seed)
    core_entries = singular * (np.kron(loadings_a[search_a.best], loadings_b[search_b.best]) @ axes)
    core = pd.Series(core_entries, pd.RangeIndex(1, len(core_entries) + 1, name="gene_vector"), name="core")
    core = core.sort_values(key=abs, ascending=False)
    if gene_vectors is None:
        gene_vectors = int((core.abs() >= _MIN_CORE_RATIO * core.abs().max()).sum())
    check_count("gene_vectors", gene_vectors)
    selected = core.index[:gene_vectors]
    weights = [(axes[:, vector - 1] / column_sd / singular[vector - 1]).reshape(shape) for vector in selected]
    uncentred_scores = np.array([np.einsum("lg,lg->g", w.T @ values_a.T, values_b.T) for w in weights])
    scores = pd.DataFrame((uncentred_scores - uncentred_scores.mean(axis=1, keepdims=True)).T, genes, selected.tolist())
    return TensorExtraction(
        table=score_outliers(scores, alpha, sd),
        components=tuple(selected),
        scores=scores,
        dropped=a.index[~complete].append(b.index.difference(a.index, sort=False)),
        filled=find_incomplete_genes(a, genes).union(find_incomplete_genes(b, genes), sort=False),
        loadings_a=loadings_a,
        loadings_b=loadings_b,
        search_a=search_a,
        search_b=search_b,
        core=core,
    )


def _compute_tensor_gram_matrix(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the Gram matrix of the standardised, unfolded tensor and its column SDs, without storing the tensor."""
    mean = (a.T @ b).ravel() / len(a)
    gram, batch_size = np.zeros((len(mean), len(mean))), max(512, 2 * len(mean))
    a_rows, b_rows = np.ascontiguousarray(a.T), np.ascontiguousarray(b.T)
    for start in range(0, len(a), batch_size):
        batch = slice(start, start + batch_size)
        block = (a_rows[:, None, batch] * b_rows[:, batch]).reshape(len(mean), -1)
        block -= mean[:, None]
        gram += block @ block.T
    column_sd = np.sqrt(gram.diagonal() / (len(a) - 1))
    if not column_sd.all():
        raise InputError("A sample is zero in every gene that the layers share. Exclude it.")
    return gram / np.outer(column_sd, column_sd), column_sd


def _compute_sample_vectors(gram: np.ndarray, samples: pd.Index) -> pd.DataFrame:
    _, axes = decompose_gram_matrix(gram)
    return pd.DataFrame(axes, samples, pd.RangeIndex(1, axes.shape[1] + 1, name="component"))

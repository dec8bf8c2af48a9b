"""Null data in which tissues share subjects but no module, and the null distribution of the largest eigenvalue."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.sparse.linalg import eigs

from omics_lib.decomposition.modules.hogsvd import TissueBases, TissueMatrices, align_tissues_on_genes
from omics_lib.linear_algebra import normalise_rows
from omics_lib.threads import map_in_threads

_MIN_POOL_SIZE = 4096
_MAX_DENSE_SIZE = 80


@dataclass(frozen=True)
class SubjectPanel:
    """The samples of all tissues in one matrix, ordered by subject.

    Subjects with the same tissues form a stratum, and are exchangeable only within it.
    """

    tissues: list[str]
    values: np.ndarray  # genes by samples
    tissue_index: np.ndarray
    subject_index: np.ndarray
    column_index: np.ndarray  # each sample's column when the tissues' matrices are side by side
    strata: list[tuple[int, int]]  # the subject count and tissue count of each stratum

    @cached_property
    def tissue_masks(self) -> np.ndarray:
        """Tissues by samples: whether the sample is of that tissue."""
        return np.arange(len(self.tissues))[:, None] == self.tissue_index

    def permute_subjects(self, values: np.ndarray, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Yield ``count`` copies of ``values``, laid out as this panel, with the subjects permuted for each gene.

        A gene gets the same permutation in every tissue, so it keeps its correlation across tissues.
        """
        gene_count, pool_size, strata = len(values), max(len(values), _MIN_POOL_SIZE), []
        blocks = np.split(values, np.prod(self.strata, axis=1).cumsum()[:-1], axis=1)
        for block, (subject_count, tissue_count) in zip(blocks, self.strata, strict=True):
            # Drawing a permutation is far slower than indexing one, so each gene samples from a precomputed pool.
            pool = rng.permuted(np.tile(np.arange(subject_count), (pool_size, 1)), axis=1)
            rows = np.ascontiguousarray(block).reshape(-1, tissue_count)  # one for each gene and subject
            strata.append((rows, pool, np.arange(gene_count)[:, None] * subject_count))
        for _ in range(count):
            draws = rng.integers(pool_size, size=gene_count)
            permuted = [x.take(pool.take(draws, 0) + start, 0).reshape(gene_count, -1) for x, pool, start in strata]
            yield np.hstack(permuted) if len(permuted) > 1 else permuted[0]

    def split_by_tissue(self, values: np.ndarray, like: TissueMatrices) -> dict[str, pd.DataFrame]:
        """Return ``values``, laid out as this panel, as matrices with the labels of ``like``."""
        order = np.argsort(self.column_index)
        columns = dict(zip(self.tissues, (order[mask[order]] for mask in self.tissue_masks), strict=True))
        return {tissue: pd.DataFrame(values.take(columns[tissue], 1), x.index, x.columns) for tissue, x in like.items()}


def build_subject_panel(matrices: TissueMatrices, dtype: type = np.float64) -> SubjectPanel:
    """Join matrices with the same rows. Columns are ordered by name, so that a seed is independent of input order."""
    tissues = sorted(matrices, key=str)
    subjects = _identify_sample_subjects([matrices[tissue] for tissue in tissues])
    rows = [(subject, tissue) for tissue, names in enumerate(subjects) for subject in names]
    samples = pd.DataFrame(rows, columns=["subject", "tissue"]).sort_values(["subject", "tissue"])
    strata = samples["subject"].map(samples.groupby("subject")["tissue"].agg(tuple)).factorize()[0]
    shapes = samples.groupby(strata).nunique().to_numpy().tolist()
    samples = samples.iloc[strata.argsort(kind="stable")]
    values = np.hstack([matrices[tissue].to_numpy(dtype) for tissue in tissues]).take(samples.index, axis=1)
    subject_index = samples["subject"].factorize()[0]
    return SubjectPanel(tissues, values, samples["tissue"].to_numpy(), subject_index, samples.index.to_numpy(), shapes)


def _identify_sample_subjects(matrices: list[pd.DataFrame]) -> list[list[str]]:
    """Return the subject id of each column: its name or, if no name recurs, that of the most correlated sample.

    Tissues with distinct sample names may still share subjects. Where that could mimic a module, it also correlates a
    subject's samples, so they are matched here.
    """
    names = [[str(column) for column in x.columns] for x in matrices]
    if len({name for columns in names for name in columns}) < sum(map(len, names)):
        return names
    largest, *others = np.argsort([-len(columns) for columns in names], kind="stable")
    subject_profiles = normalise_rows(matrices[largest].to_numpy())
    for index in others:
        normalised = normalise_rows(matrices[index].to_numpy())
        subjects = linear_sum_assignment(normalised.T @ subject_profiles, maximize=True)[1]
        names[index] = [names[largest][subject] for subject in subjects]
        subject_profiles[:, subjects] += normalised
    return names


def compute_sign_flip_eigenvalues(bases: TissueBases, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return the largest eigenvalue of ``count`` data sets with each gene's sign flipped at random in each tissue.

    This keeps the covariance within each tissue and removes what the tissues share.
    """
    rows = bases.rows.astype(np.float32)  # ample for a null, and twice as fast

    def compute_flipped_eigenvalue(is_negated: np.ndarray) -> float:
        flipped = (1 - 2 * is_negated).astype(np.float32)[bases.tissue_index]
        flipped *= rows
        cosines = (flipped @ flipped.T).astype(float)
        return _compute_largest_eigenvalue((bases.weights * cosines) @ cosines)

    shape = bases.tissue_index.max() + 1, rows.shape[1]
    draws = (rng.integers(2, size=shape, dtype=np.int8) for _ in range(count))
    return np.array(map_in_threads(compute_flipped_eigenvalue, draws))


def compute_permuted_eigenvalues(panel: SubjectPanel, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return the largest eigenvalue of ``count`` data sets with each gene's subjects permuted, equally in all tissues.

    This keeps each gene's correlation across tissues and removes the correlation between genes.
    """
    same_tissue, tissue_count = panel.tissue_index[:, None] == panel.tissue_index, len(panel.tissues)

    def compute_permuted_eigenvalue(values: np.ndarray) -> float:
        products = (values.T @ values).astype(float)
        whitened = np.empty_like(products)
        for mask in panel.tissue_masks:
            inverse = np.linalg.pinv(products[np.ix_(mask, mask)], rcond=1e-5, hermitian=True)
            whitened[mask] = inverse @ inverse @ products[mask]
        return _compute_largest_eigenvalue((products * ~same_tissue) @ whitened) / (tissue_count * (tissue_count - 1))

    permuted = panel.permute_subjects(panel.values.astype(np.float32, copy=False), count, rng)
    return np.array(map_in_threads(compute_permuted_eigenvalue, permuted))


def _compute_largest_eigenvalue(matrix: np.ndarray) -> float:
    """Return the largest real part. For a large matrix, Arnoldi iteration is ten times faster than a full solution."""
    if len(matrix) <= _MAX_DENSE_SIZE:
        return np.linalg.eigvals(matrix).real.max()
    return eigs(matrix, 1, which="LR", tol=1e-7, return_eigenvectors=False, rng=0).real.max()


def flip_signs(matrices: TissueMatrices, *, seed: int = 0) -> dict[str, pd.DataFrame]:
    """Generate sign-flip null data: each centred gene is negated at random, independently in each tissue.

    Parameters
    ----------
    matrices
        Tissue to genes by samples.
    seed
        The random seed.

    Returns
    -------
    dict
        The same tissues, centred. Each keeps its own patterns, which the others no longer share.
    """
    rng, flipped = np.random.default_rng(seed), {}
    for tissue in sorted(matrices):
        x = matrices[tissue].sort_index()
        flipped[tissue] = x.sub(x.mean(axis=1), axis=0).mul(rng.choice([-1, 1], len(x)), axis=0)
    return flipped


def shuffle_subjects(matrices: TissueMatrices, *, seed: int = 0) -> dict[str, pd.DataFrame]:
    """Generate permutation null data: each gene's subjects are permuted, in the same way in every tissue.

    Parameters
    ----------
    matrices
        Tissue to genes by samples. Columns with one name in several tissues are one subject. Only subjects with the
        same tissues are exchanged.
    seed
        The random seed.

    Returns
    -------
    dict
        The same tissues, centred. A gene that is high throughout one subject still is, but genes are uncorrelated.
    """
    centred = align_tissues_on_genes(matrices, centre=True)
    panel = build_subject_panel(centred)
    return panel.split_by_tissue(next(panel.permute_subjects(panel.values, 1, np.random.default_rng(seed))), centred)


def unshare(matrices: TissueMatrices, *, seed: int | Sequence[int] = 0) -> dict[str, pd.DataFrame]:
    """Generate null data with tissue-specific modules and gene-specific subject effects, but no shared module.

    Each tissue keeps a third of its principal components over its real subjects, with their gene loadings permuted
    independently in each tissue. Each gene keeps its residuals in all tissues, with the subjects permuted. This differs
    from both nulls inside :func:`icegm`, so it is an independent check of that function.

    Parameters
    ----------
    matrices
        Tissue to genes by samples. Columns with one name in several tissues are one subject.
    seed
        The random seed.

    Returns
    -------
    dict
        The same tissues, centred. Each has modules of its own, and none is shared.
    """
    centred, rng = align_tissues_on_genes(matrices, centre=True), np.random.default_rng(seed)
    panel = build_subject_panel(centred)
    residuals, patterns = np.empty((2, *panel.values.shape))
    for mask in panel.tissue_masks:
        x = panel.values.compress(mask, axis=1)
        axes = np.linalg.eigh(x.T @ x)[1][:, ::-1][:, : mask.sum() // 3]
        loadings = x @ axes
        residuals[:, mask], patterns[:, mask] = x - loadings @ axes.T, rng.permutation(loadings) @ axes.T
    return panel.split_by_tissue(patterns + next(panel.permute_subjects(residuals, 1, rng)), centred)

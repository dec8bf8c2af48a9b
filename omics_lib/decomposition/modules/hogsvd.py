"""The higher-order generalised SVD of matrices that share their genes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import pandas as pd

from omics_lib.errors import InputError, format_list
from omics_lib.labels import is_member
from omics_lib.linear_algebra import compute_sign_convention, compute_thin_svd, decompose_gram_matrix
from omics_lib.validation import validate_matrix

TissueMatrices = Mapping[str, pd.DataFrame]


class TissueBases(NamedTuple):
    """The tissues' orthonormal bases. The method's matrix is ``rows.T @ (weights * (rows @ rows.T)) @ rows``."""

    rows: np.ndarray  # directions by genes
    tissue_index: np.ndarray  # by row, counting the tissues in the order of their names
    weights: np.ndarray


@dataclass(frozen=True)
class Hogsvd:
    """Gene vectors common to all tissues, numbered from 1, the most widely shared first.

    Each tissue's matrix equals ``vectors @ (left[tissue] * strengths.loc[tissue]).T``.

    Attributes
    ----------
    eigenvalues, vectors
        Of the mean of ``E_t @ pinv(E_r)`` over ordered pairs of tissues, ``E`` being a tissue's gene-by-gene
        cross-product. Vectors have unit length, and their largest entry is positive.
    is_complex
        Marks pairs of complex eigenvalues. They are given by their real part, and their vectors by a real basis of
        the same plane.
    left, strengths
        For each tissue, unit sample vectors and their weights.
    matrices, dropped
        The decomposed matrices, and the genes that are absent, incomplete or constant in some tissue.
    """

    eigenvalues: pd.Series
    vectors: pd.DataFrame
    is_complex: pd.Series
    left: dict[str, pd.DataFrame]
    strengths: pd.DataFrame
    matrices: dict[str, pd.DataFrame]
    dropped: pd.Index
    bases: TissueBases  # so that a search for modules need not decompose again

    def __repr__(self) -> str:
        largest = ", ".join(f"{value:.4f}" for value in self.eigenvalues.iloc[:3])
        return f"HO-GSVD of {len(self.vectors):,} genes in {len(self.left)} tissues; leading eigenvalues {largest}"


def align_tissues_on_genes(matrices: TissueMatrices, centre: bool) -> dict[str, pd.DataFrame]:
    """Return the matrices with only the genes that vary in all of them, each centred if ``centre``."""
    if not isinstance(matrices, Mapping) or len(matrices) < 2:
        raise InputError("HO-GSVD needs a mapping of at least two tissues to their matrices.")
    varying_ids = []
    for tissue, x in matrices.items():
        values = validate_matrix(x, f"The matrix of '{tissue}'")
        if x.shape[1] < 2:
            raise InputError(f"The tissue '{tissue}' has one sample, and co-expression needs at least two.")
        varying_ids.append(x.index[np.ptp(values, axis=1) > 0])
    # Sorted, so that a seed gives the same result for any row order.
    genes = reduce(pd.Index.intersection, varying_ids).sort_values()
    if len(genes) < 2:
        examples = "; ".join(f"{tissue}: {format_list(x.index, 2)}" for tissue, x in matrices.items())
        raise InputError(f"Only {len(genes)} genes are complete and vary in every tissue. The ids are {examples}.")
    aligned = {}
    for tissue, x in matrices.items():
        values = x.to_numpy(dtype=float)[x.index.get_indexer(genes)]
        values = values - values.mean(axis=1, keepdims=True) if centre else values
        aligned[tissue] = pd.DataFrame(values, genes, x.columns, copy=False)
    return aligned


def _compute_tissue_bases(matrices: TissueMatrices, is_centred: bool) -> TissueBases:
    bases, singular_values, names = [], [], sorted(matrices, key=str)
    for x in map(np.asarray, matrices.values()):
        # Centring costs one dimension. Removing it first keeps the matrix well conditioned, and the SVD fast.
        full_rank = x @ np.linalg.qr(np.ones((x.shape[1], 1)), "complete")[0][:, 1:] if is_centred else x
        left, singular, _ = compute_thin_svd(full_rank)
        bases.append(left[:, singular > 1e-10 * singular[0]].T)
        singular_values.append(singular[: len(bases[-1])])
    tissue_index = np.repeat([names.index(tissue) for tissue in matrices], [len(basis) for basis in bases])
    squares = np.concatenate(singular_values) ** 2
    weights = (tissue_index[:, None] != tissue_index) * squares[:, None] / squares
    return TissueBases(np.vstack(bases), tissue_index, weights / (len(names) * (len(names) - 1)))


def hogsvd(matrices: TissueMatrices, *, centre: bool = False) -> Hogsvd:
    """Compute the higher-order generalised SVD (HO-GSVD) of two or more matrices of any rank (Xiao et al. 2014).

    The result is exact, and is computed in the span of the samples: no gene-by-gene matrix is formed.

    Parameters
    ----------
    matrices
        Tissue to genes by samples. Genes are joined by id; the samples may differ.
    centre
        Subtract each gene's mean within each tissue first, as a search for co-expression must.

    Returns
    -------
    Hogsvd
        The vectors, their eigenvalues, and each tissue's sample vectors and weights.

    Examples
    --------
    >>> x = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)))
    >>> hogsvd({"fat": x, "muscle": x})
    HO-GSVD of 200 genes in 2 tissues; leading eigenvalues 1.0000, 1.0000, 1.0000
    """
    aligned = align_tissues_on_genes(matrices, centre)
    bases, genes = _compute_tissue_bases(aligned, centre), next(iter(aligned.values())).index
    cosines = bases.rows @ bases.rows.T
    singular, axes = decompose_gram_matrix(cosines, floor=1e-12)
    eigenvalues, reduced = np.linalg.eig((axes * singular).T @ (bases.weights * cosines) @ (axes * singular))
    order = np.argsort(-eigenvalues.real, kind="stable")
    eigenvalues, reduced = eigenvalues[order], reduced[:, order]
    reduced = np.where(eigenvalues.imag < 0, reduced.imag, reduced.real)
    reduced /= np.linalg.norm(reduced, axis=0)
    orthonormaliser = axes / singular
    vectors = bases.rows.T @ (orthonormaliser @ reduced)
    signs = compute_sign_convention(vectors)
    vectors *= signs
    vector_index = pd.RangeIndex(1, len(eigenvalues) + 1, name="vector")
    pseudoinverse = np.linalg.pinv(reduced * signs) @ orthonormaliser.T
    weighted = {tissue: (pseudoinverse @ (bases.rows @ x.to_numpy())).T for tissue, x in aligned.items()}
    strengths = {tissue: np.linalg.norm(columns, axis=0) for tissue, columns in weighted.items()}
    left = {tissue: columns / strengths[tissue].clip(1e-300) for tissue, columns in weighted.items()}
    all_ids = reduce(partial(pd.Index.union, sort=False), (x.index for x in matrices.values()))
    return Hogsvd(
        eigenvalues=pd.Series(eigenvalues.real, vector_index, name="eigenvalue"),
        vectors=pd.DataFrame(vectors, genes, vector_index, copy=False),
        is_complex=pd.Series(np.abs(eigenvalues.imag) > 1e-9 * np.abs(eigenvalues).max(), vector_index),
        left={tissue: pd.DataFrame(left[tissue], x.columns, vector_index) for tissue, x in matrices.items()},
        strengths=pd.DataFrame(strengths, vector_index).T,
        matrices=aligned,
        dropped=all_ids[~is_member(all_ids, genes)],
        bases=bases,
    )

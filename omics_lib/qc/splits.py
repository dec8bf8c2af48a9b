"""Statistics of a split: a boolean label for each sample. docs/methods/samples.md gives the equations."""

import numpy as np
from scipy.linalg import orth

from omics_lib.design.design import compute_residuals

_GENE_COUNT = 1000
# The SD of the gene with this rank is the unit. Sexes differ in so few genes that they need a smaller rank.
_UNIT_RANK, _SPARSE_UNIT_RANK = 20, 5
_TOLERANCE = 1e-6


class SplitModel:
    """The linear model of the most variable genes on ``nuisance`` and a split.

    Genes' SDs are capped at one unit, so that a few genes, such as those of the Y chromosome, cannot outweigh a broad
    difference. ``is_sparse`` raises the cap, for a difference that is known to lie in few genes.
    """

    def __init__(self, values: np.ndarray, nuisance: np.ndarray, *, is_sparse: bool) -> None:
        basis = orth(np.column_stack([np.ones(len(nuisance)), nuisance]))
        self._projection = np.eye(len(basis)) - basis @ basis.T
        values = compute_residuals(values, nuisance)
        sds = values.std(axis=1)
        order = np.argsort(-sds, kind="stable")[:_GENE_COUNT]
        unit = sds[order[: _SPARSE_UNIT_RANK if is_sparse else _UNIT_RANK]].min() + 1e-12
        self.residual_df = len(basis) - basis.shape[1] - 1
        self._values = values[order] / sds[order, None].clip(unit) * np.sqrt(1 - 1 / len(basis))
        self._total_squares = (self._values**2).sum(axis=1, keepdims=True)

    def is_estimable(self, split: np.ndarray) -> bool:
        """Return whether ``split`` can be fitted beside the nuisance, with any one sample left out."""
        return bool(self.residual_df >= 2 and split @ self._projection @ split > _TOLERANCE)

    def score_labellings(self, splits: np.ndarray) -> np.ndarray:
        """Return the sum over genes of the regularised t⁴, for each row of ``splits``."""
        contrasts = splits @ self._projection
        return self._sum_gene_t_statistics(self._values @ contrasts.T, (contrasts**2).sum(axis=1))

    def score_single_label_changes(self, split: np.ndarray) -> np.ndarray:
        """Return the score of ``split`` with each sample in turn moved to the other side, by rank-one updates."""
        contrast, signs = self._projection @ split, np.where(split, -1, 1)
        squared_norms = contrast @ contrast + 2 * signs * contrast + self._projection.diagonal()
        return self._sum_gene_t_statistics((self._values @ contrast)[:, None] + signs * self._values, squared_norms)

    def predict_labels(self, split: np.ndarray) -> np.ndarray:
        """Return each sample's leave-one-out discriminant score: 0 is typical of one side, and 1 of the other.

        Leaving a sample out changes a least-squares fit by a multiple of its residual, so one fit serves for all.
        A sample that does not inform the contrast, as in a block with only one label, gets NaN.
        """
        contrast = self._projection @ split
        influence = contrast / (contrast @ contrast)
        effects = (self._values @ influence)[:, None]
        residuals = self._values - effects * contrast
        residual_proportions = self._projection.diagonal() - contrast * influence  # 1 minus the leverage
        is_informative = (residual_proportions > _TOLERANCE) & (np.abs(contrast) > _TOLERANCE)
        errors = residuals / np.where(is_informative, residual_proportions, np.nan)
        effects = effects - errors * influence
        variances = ((residuals**2).sum(axis=1, keepdims=True) - residuals * errors) / (self.residual_df - 1)
        weights = effects * (effects / (variances + 1)) ** 2
        return split + (weights * errors).sum(axis=0) / (weights * effects).sum(axis=0).clip(1e-300)

    def _sum_gene_t_statistics(self, products: np.ndarray, squared_norms: np.ndarray) -> np.ndarray:
        model_squares = products**2 / squared_norms.clip(_TOLERANCE)
        t_squared = model_squares / ((self._total_squares - model_squares) / self.residual_df + 1)
        return np.einsum("ij,ij->j", t_squared, t_squared)

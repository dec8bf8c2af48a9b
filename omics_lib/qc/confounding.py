"""Whether a sample variable that nearly coincides with the groups accounts for their difference."""

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from omics_lib.design.design import Design
from omics_lib.differential_expression.linear_model import fit_genes
from omics_lib.differential_expression.moderation import moderate_variances

_SIGNATURE_GENES = 100


def compute_signature_scores(x: pd.DataFrame, design: Design) -> np.ndarray:
    """Return each sample's discriminant score on the comparison's top-ranked genes. It is NaN unless ``x`` has it."""
    values = x.reindex(columns=design.samples).to_numpy(dtype=float)
    fit = moderate_variances(fit_genes(values, design.matrix, design.contrast[None]))
    genes = np.argsort(-np.abs(fit.t))[:_SIGNATURE_GENES]
    weights = np.nan_to_num(fit.t / np.sqrt(fit.variance))[genes]
    scores = weights @ np.nan_to_num(values[genes] - fit.mean[genes, None])
    return np.where(design.samples.isin(x.columns), scores, np.nan)


def estimate_confounded_proportion(scores: np.ndarray, design: Design, columns: np.ndarray, level: float) -> float:
    """Return the proportion of the effect on ``scores`` that adjusting for ``columns`` removes, or 0 if P > ``level``.

    The F test of ``columns`` uses only residuals, which are independent of the effects that selected the genes.
    """
    plain = fit_genes(scores[None], design.matrix, design.contrast[None])
    contrast = np.pad(design.contrast, (0, columns.shape[1]))
    adjusted = fit_genes(scores[None], np.hstack([design.matrix, columns]), contrast[None])
    added_freedom, effect = (plain.freedom - adjusted.freedom).item(), plain.effects.item()
    if not (added_freedom and effect and adjusted.variance > 0):
        return 0.0
    f = (plain.variance * plain.freedom / adjusted.variance - adjusted.freedom) / added_freedom
    is_significant = fdtrc(added_freedom, adjusted.freedom, f) <= level
    return float(np.clip(1 - adjusted.effects.item() / effect, 0, 1)) if is_significant else 0.0

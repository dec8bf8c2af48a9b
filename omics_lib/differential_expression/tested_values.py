"""The values that were tested, for use outside the book."""

import numpy as np
import pandas as pd

from omics_lib.design.design import Design, build_nuisance_basis
from omics_lib.design.model_matrix import LinearModel
from omics_lib.differential_expression.model_input import prepare_model_input
from omics_lib.preprocessing.rescale import Rescaled


def get_tested_values(x: Rescaled, design: Design) -> pd.DataFrame:
    """Return the normalised log2 values that a test of ``design`` fits: for counts, voom's log2 counts per million.

    Parameters
    ----------
    x, design
        As in :func:`differential`.

    Returns
    -------
    DataFrame
        Genes by samples.
    """
    return prepare_model_input(x, design).model.x.rename_axis("gene")


def remove_batch_effects(x: Rescaled, design: Design) -> pd.DataFrame | None:
    """Subtract the fitted batches, subjects and covariates from the tested values, as limma's removeBatchEffect does.

    The result is for plots only. A test of it would ignore the degrees of freedom that the adjustment has used.

    Parameters
    ----------
    x, design
        As in :func:`differential`. Each term that is not compared, and is in no interaction, is removed.

    Returns
    -------
    DataFrame or None
        Genes by samples. None if the model adjusts for nothing.
    """
    model, values = design.builder.model, get_tested_values(x, design)
    batches = [term[0] for term in design.builder.list_nuisance_terms(design.changed)]
    if not batches:
        return None
    interest = LinearModel(model.variables, [term for term in model.terms if term[0] not in batches or len(term) > 1])
    interest_matrix = interest.matrix[:, interest.independent_columns]
    basis = build_nuisance_basis(design.samples, None, model.variables[batches])
    # A subject's offset is nested in a factor between subjects, whose own effect must stay.
    overlaps, directions = np.linalg.svd(basis.T @ np.linalg.qr(interest_matrix).Q)[1::-1]
    basis = basis @ directions[:, np.count_nonzero(overlaps > 1 - 1e-9) :]
    filled = values.to_numpy(dtype=float)
    filled = np.where(np.isnan(filled), np.nanmean(filled, axis=1, keepdims=True), filled)
    return values - filled @ np.linalg.pinv(np.hstack([basis, interest_matrix]))[: basis.shape[1]].T @ basis.T

"""The sample variables that a model leaves out, and whether it should."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from omics_lib.design.column_roles import is_batch_column
from omics_lib.design.design import Design
from omics_lib.design.model_matrix import is_estimable
from omics_lib.preprocessing.rescale import Rescaled
from omics_lib.qc.confounding import compute_signature_scores, estimate_confounded_proportion
from omics_lib.qc.residual_variance import ResidualSpace
from omics_lib.qc.sample_check import SampleCheck, check_samples
from omics_lib.thresholds import SIGNIFICANCE_LEVEL

_MIN_R_SQUARED, _MIN_CONFOUNDED_PROPORTION = 0.1, 0.3


@dataclass(frozen=True)
class UnmodelledCovariates:
    """The sample variables that a model leaves out.

    Attributes
    ----------
    table
        By variable, the largest first: its adjusted ``r_squared`` in a typical gene's residuals, the
        ``confounded_proportion`` of a comparison's effect that it accounts for (0 unless over 30%), whether it
        ``is_needed`` in the model, and whether it ``is_pairing`` samples across the groups.
    batches
        The values of the variables that are named like a batch, and that the model could adjust for.
    confounded
        For each variable that is named like a batch and confounded with a comparison, that comparison's name.
    biased_comparisons
        The comparisons in which some variable has a ``confounded_proportion``.
    explains_labels
        Whether the samples that look mislabelled no longer do once the most needed variable is adjusted for.
    """

    table: pd.DataFrame
    batches: pd.DataFrame
    confounded: Mapping[str, str]
    biased_comparisons: frozenset[str]
    explains_labels: bool = False

    @property
    def most_needed(self) -> str | None:
        return next(iter(self.table.index[self.table["is_needed"]]), None)


def check_samples_and_covariates(
    x: Rescaled, designs: Mapping[str, Design], sheet: pd.DataFrame, *, seed: int = 0
) -> tuple[SampleCheck, UnmodelledCovariates]:
    """Check the samples, and find the columns of ``sheet`` that the model should adjust for.

    Each can pass for the other. A batch that nearly coincides with the groups looks like wrong labels, and a failed
    sample makes a variable that singles it out seem to matter.
    """
    covariates = find_unmodelled_covariates(x, designs, sheet, seed=seed)
    check = check_samples(x, designs, covariates=covariates.batches)
    if check.flagged.empty:
        return check, covariates
    if check.corrections and (column := covariates.most_needed):
        adjusted = check_samples(x, designs, covariates=sheet[covariates.batches.columns.union([column])])
        if adjusted.flagged.empty:
            return check, replace(covariates, explains_labels=True)
    return check, find_unmodelled_covariates(x, designs, sheet, omit=check.flagged.index, seed=seed)


def find_unmodelled_covariates(
    x: Rescaled,
    designs: Mapping[str, Design],
    sheet: pd.DataFrame,
    *,
    omit: Collection[str] = (),
    level: float = SIGNIFICANCE_LEVEL,
    seed: int = 0,
) -> UnmodelledCovariates:
    """Find the columns of ``sheet`` that the model needs. The samples in ``omit`` do not count.

    Such a column accounts for 30% of a comparison's effect, or else explains 10% of the residual variance and more
    than its permutations do. A small study allows too few permutations to reach ``level``. There the column must
    exceed all of them, and its P value is added to the 10%.
    """
    design = next(iter(designs.values()))
    is_used = ~design.samples.isin(omit) | design.samples.isin(omit).all()
    values, rows, confounded = x.log[design.samples[is_used]], {}, {}
    space, biased_comparisons = ResidualSpace(values, design.matrix[is_used]), set[str]()
    get_scores = cache(lambda comparison: compute_signature_scores(values, designs[comparison]))
    for name, variable in sheet.loc[design.samples].drop(columns=list(design.columns), errors="ignore").items():
        columns = pd.get_dummies(variable.to_frame()).to_numpy(dtype=float)
        if variable.isna().any() or variable.nunique() < 2 or columns.shape[1] > len(variable) / 2:
            continue
        columns = columns / np.abs(columns).max(axis=0)
        if comparison := next((key for key, each in designs.items() if _is_confounded(each, columns)), None):
            if is_batch_column(str(name)):
                confounded[str(name)] = comparison
        elif r_squared := space.compute_adjusted_r_squared(columns[is_used]):
            proportions = {
                key: proportion
                for key, each in designs.items()
                if (proportion := estimate_confounded_proportion(get_scores(key), each, columns, level))
                > _MIN_CONFOUNDED_PROPORTION
            }
            biased_comparisons |= set(proportions)
            is_needed = bool(proportions)
            if not is_needed and r_squared >= _MIN_R_SQUARED:
                test = space.run_variable_permutation_test(variable[is_used], columns[is_used], design.groups, seed)
                is_needed = test.p_value <= level or (test.is_maximum and r_squared >= _MIN_R_SQUARED + test.p_value)
            is_pairing = columns.shape[1] > 2 and not pd.concat([variable, design.groups], axis=1).duplicated().any()
            rows[str(name)] = r_squared, max(proportions.values(), default=0), is_needed, is_pairing
    table = pd.DataFrame(rows.values(), list(rows), ["r_squared", "confounded_proportion", "is_needed", "is_pairing"])
    table = table.astype({"is_needed": bool}).sort_values(["confounded_proportion", "r_squared"], ascending=False)
    batches = sheet[list(filter(is_batch_column, rows))]
    return UnmodelledCovariates(table, batches, confounded, frozenset(biased_comparisons))


def _is_confounded(design: Design, columns: np.ndarray) -> bool:
    return not is_estimable(np.hstack([design.matrix, columns]), np.pad(design.contrast, (0, columns.shape[1])))

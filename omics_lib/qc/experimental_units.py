"""The experimental unit, where the sample metadata hold it but the user has not named it."""

import pandas as pd

from omics_lib.design.design import build_indicator_matrix
from omics_lib.design.model_matrix import LinearModel, combine_label_columns
from omics_lib.qc.residual_variance import ResidualSpace

# The adjusted R² of a nested factor estimates the intraclass correlation.
_MIN_CORRELATION, _HIGH_CORRELATION, _LEVEL = 0.2, 0.5, 0.01
_MEAN_SQUARE_RATIO = 2


def find_experimental_unit_column(x: pd.DataFrame, model: LinearModel, candidates: pd.DataFrame) -> str | None:
    """Return the one of ``candidates`` that is nested in a factor of ``model`` and explains most of its residuals."""
    factors = model.variables[list(model.levels)]
    nested = [name for name, labels in candidates.items() if any(_is_nested(labels, factors[each]) for each in factors)]
    if not nested:
        return None
    space = ResidualSpace(x, model.matrix)
    indicators = {name: build_indicator_matrix(candidates[name]) for name in nested}
    correlations = {name: space.compute_adjusted_r_squared(columns) for name, columns in indicators.items()}
    for name in sorted(nested, key=correlations.__getitem__, reverse=True):
        if correlations[name] >= _MIN_CORRELATION:
            test = space.run_variable_permutation_test(
                candidates[name], indicators[name], combine_label_columns(factors), seed=0
            )
            if test.p_value <= _LEVEL or (test.is_maximum and correlations[name] >= _HIGH_CORRELATION):
                return str(name)
    return None


def find_subject_nesting_factor(x: pd.DataFrame, model: LinearModel, subjects: pd.Series) -> str | None:
    """Return the factor within whose levels the ``subjects`` are numbered, as when each arm has its own patient 1.

    The sample sheet cannot tell that from a crossed design, but an ANOVA can: samples that share a number are then
    alike within a level, and no more alike across levels.
    """
    cells = {name: subjects + " / " + model.variables[name] for name in model.levels}
    cells = {name: labels for name, labels in cells.items() if subjects.nunique() < labels.nunique() < len(labels)}
    if not cells:
        return None
    space = ResidualSpace(x, model.matrix)
    crossed, crossed_freedom = space.compute_r_squared(build_indicator_matrix(subjects))
    for name, labels in cells.items():
        nested, nested_freedom = space.compute_r_squared(build_indicator_matrix(labels))
        if 0 < crossed_freedom < nested_freedom < space.freedom:
            interaction = (nested - crossed) / (nested_freedom - crossed_freedom)
            residual = (1 - nested) / (space.freedom - nested_freedom)
            if residual * _MEAN_SQUARE_RATIO < interaction > crossed / crossed_freedom / _MEAN_SQUARE_RATIO:
                return name
    return None


def _is_nested(labels: pd.Series, factor: pd.Series) -> bool:
    """Return whether ``labels`` repeat, each lies in one level of ``factor``, and each level has several."""
    is_within = (factor.groupby(labels).nunique() == 1).all()
    return bool(is_within and not labels.is_unique and (labels.groupby(factor).nunique() > 1).all())

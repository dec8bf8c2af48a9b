"""Which samples a permutation may exchange."""

import pandas as pd

from omics_lib.design.contrasts import ContrastSpec


def build_permutation_plan(spec: ContrastSpec, variables: pd.DataFrame, subjects: pd.Series | None) -> pd.DataFrame:
    """Return a row for each sample that the contrast is about.

    The tested regressor is ``score`` × ``multiplier``. A permutation moves the scores between whole experimental
    units (``unit``) of one ``block``. In an interaction, the scores are those of a factor between subjects, if any.
    """
    scores = pd.DataFrame({factor.column: factor.compute_sample_weights(variables) for factor in spec.factors}).dropna()
    for column, level in spec.within.items():
        scores = scores[variables.loc[scores.index, column] == level]
    units = pd.Series(scores.index.astype(str), scores.index)
    between = [] if subjects is None else find_between_subject_columns(scores, subjects)
    permuted, strata = (between or spec.changed)[-1], variables.loc[scores.index]
    if between and subjects is not None:
        units, strata = subjects[scores.index], strata[find_between_subject_columns(strata, subjects)]
    is_paired = subjects is not None and not between
    blocks = find_permutation_strata(strata.drop(columns=permuted), scores[permuted], subjects if is_paired else None)
    multiplier = scores.drop(columns=permuted).prod(axis=1)
    plan = {
        "score": scores[permuted],
        "multiplier": multiplier,
        "unit": units,
        "block": "all" if blocks is None else blocks,
    }
    return pd.DataFrame(plan, scores.index)


def is_paired_contrast(spec: ContrastSpec, variables: pd.DataFrame, subjects: pd.Series) -> bool:
    """Return whether the contrast lies within subjects, some of which have several of its samples."""
    plan = build_permutation_plan(spec, variables, subjects)
    return bool(plan["unit"].is_unique and subjects[plan.index].duplicated().any())


def find_permutation_strata(
    variables: pd.DataFrame, labels: pd.Series, initial: pd.Series | None = None
) -> pd.Series | None:
    """Cross as many factors as leave at least half of the samples in a stratum with different ``labels``."""
    strata = None if initial is None else initial[labels.index]
    factors = [name for name, column in variables.items() if column.dtype == object]
    for name in sorted(factors, key=lambda name: (-variables[name].nunique(), name)):
        finer = variables[name] if strata is None else strata + " / " + variables[name]
        if (labels.groupby(finer).transform("nunique") > 1).mean() >= 0.5:
            strata = finer
    return strata


def find_between_subject_columns(table: pd.DataFrame, subjects: pd.Series) -> list[str]:
    return list(table.columns[(table.groupby(subjects).nunique() == 1).all()])

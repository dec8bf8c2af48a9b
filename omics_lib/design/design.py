"""One comparison within a linear model."""

import re
from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
import pandas as pd
from scipy.linalg import orth

from omics_lib.design.contrasts import ContrastSpec
from omics_lib.design.exchangeability import build_permutation_plan
from omics_lib.design.model_matrix import (
    LinearModel,
    build_null_design_matrix,
    find_independent_columns,
    is_estimable,
    validate_model_column,
)
from omics_lib.errors import InputError, format_list
from omics_lib.labels import get_levels
from omics_lib.validation import align_labels, check_choice

if TYPE_CHECKING:
    from omics_lib.design.builder import DesignBuilder

Variance = Literal["auto", "pooled", "by_group"]


@dataclass(frozen=True)
class Design:
    """A linear model of some samples, and one comparison within it. :func:`comparisons` builds them.

    Attributes
    ----------
    matrix, contrast
        The design matrix, of full column rank, and the combination of its coefficients that is a gene's ``effect``.
    joint
        The contrasts of an F test that three or more groups are all equal. It has no rows if there is no such test.
    groups, weights
        Each sample's group, and each group's weight in the contrast. A slope has no weights.
    blocks
        Permutations stay within these.
    comparison
        The direction of a positive effect, such as ``"treated − control"``.
    words
        The comparison in full, such as ``"treated against control, allowing for batch"``.
    up, down
        What follows "312 genes", such as ``"are higher in treated than in control"`` or ``"rise with dose"``.
    sheet, changed
        The model's variables by sample, numbers as floats and factors as text, and the names of the compared ones.
    columns
        The sample sheet's own names for the model's variables: ``dose``, where the model has ``log2(dose)``.
    predictor
        For a slope, each sample's value of the numeric variable.
    subjects
        If subjects are a random effect, each sample's subject.
    variance
        Whether the groups share one variance: ``"auto"``, ``"pooled"`` or ``"by_group"``.
    min_log2_fold_change
        The size of effect that the null hypothesis allows.
    """

    matrix: np.ndarray
    contrast: np.ndarray
    joint: np.ndarray
    groups: pd.Series
    weights: pd.Series
    blocks: pd.Series | None
    comparison: str
    words: str
    up: str
    down: str
    sheet: pd.DataFrame
    changed: tuple[str, ...]
    columns: tuple[str, ...]
    predictor: pd.Series | None = None
    subjects: pd.Series | None = None
    variance: Variance = "auto"
    min_log2_fold_change: float = 0
    _: KW_ONLY
    builder: "DesignBuilder"  # noqa: UP037  (quoted for the API reference, which evaluates annotations)
    spec: ContrastSpec
    units: pd.Series | None  # each sample's subject, whether those are fixed or random effects

    def __post_init__(self) -> None:
        check_choice("variance", self.variance, get_args(Variance))
        if not self.min_log2_fold_change >= 0:
            raise InputError(f"min_log2_fold_change must be 0 or more, not {self.min_log2_fold_change}.")
        if self.freedom < 1:
            raise InputError(
                f"{len(self.samples)} samples are too few for the {self.matrix.shape[1]} coefficients in the model of "
                f"{self.words}: no residual is left. Leave out a block, a covariate or an interaction."
            )

    def __repr__(self) -> str:
        return f"Design of {len(self.samples)} samples: {self.words}"

    @property
    def samples(self) -> pd.Index:
        return self.groups.index

    @property
    def freedom(self) -> int:
        """The residual degrees of freedom."""
        return self.matrix.shape[0] - self.matrix.shape[1]

    @property
    def null_matrix(self) -> np.ndarray:
        """The design matrix of the model in which the effect is zero."""
        return build_null_design_matrix(self.matrix, self.contrast[None])

    @property
    def joint_null_matrix(self) -> np.ndarray:
        """The design matrix of the model in which all the ``joint`` contrasts are zero."""
        return build_null_design_matrix(self.matrix, self.joint)

    @property
    def nuisance(self) -> np.ndarray:
        """A centred, orthonormal basis of all that is adjusted for: the model without its groups."""
        return _compute_centred_basis(self.joint_null_matrix if len(self.joint) else self.null_matrix)

    @cached_property
    def permutation_plan(self) -> pd.DataFrame:
        return build_permutation_plan(self.spec, self.sheet, self.units)

    @property
    def replicates(self) -> pd.Series:
        """The number of independent experimental units in each compared group."""
        units = self.permutation_plan["unit"]
        return units.groupby(self.groups[units.index]).nunique()

    @property
    def is_between_subjects(self) -> bool:
        """Whether the experimental units are subjects that have several samples."""
        return self.subjects is not None and bool(self.permutation_plan["unit"].isin(self.subjects).all())

    @property
    def formula(self) -> str:
        """The model as a formula, with any random effect."""
        random_term = None if self.subjects is None else self.builder.subject_term
        model = self.builder.model
        names = {
            name: f"C({name})" for name, levels in model.levels.items() if re.fullmatch(r"[-.\d]+", "".join(levels))
        }
        terms = [":".join(names.get(name, name) for name in term) for term in model.terms if term != random_term]
        return "~ " + " + ".join([*terms, f"(1 | {':'.join(random_term)})"] if random_term else terms)

    def shares_model_with(self, other: Design) -> bool:
        """Return whether both have the same samples, design matrix and random effect."""
        has_same_subjects = other.subjects is None if self.subjects is None else self.subjects.equals(other.subjects)
        return has_same_subjects and self.samples.equals(other.samples) and np.array_equal(self.matrix, other.matrix)

    def among(self, samples: pd.Index) -> Design:
        """Return the same comparison in a subset of the samples, without the F test."""
        rows = self.samples.get_indexer(samples)
        if not is_estimable(self.matrix[rows], self.contrast):
            raise InputError(f"The samples {format_list(samples)} cannot give the comparison {self.comparison}.")
        columns = find_independent_columns(self.matrix[rows])
        names = ("groups", "blocks", "sheet", "predictor", "subjects", "units")
        by_sample = {name: getattr(self, name) for name in names}
        return replace(
            self,
            matrix=self.matrix[np.ix_(rows, columns)],
            contrast=self.contrast[columns],
            joint=self.joint[:0, columns],
            weights=self.weights[self.weights.index.isin(self.groups.iloc[rows])],
            **{name: labels.iloc[rows] for name, labels in by_sample.items() if labels is not None},
        )


def build_indicator_matrix(labels: pd.Series) -> np.ndarray:
    return (labels.to_numpy()[:, None] == np.array(get_levels(labels), dtype=object)).astype(float)


def compute_residuals(values: np.ndarray, nuisance: np.ndarray) -> np.ndarray:
    """Return the residuals of each row of ``values`` from an intercept and the ``nuisance`` columns."""
    basis = orth(np.column_stack([np.ones(len(nuisance)), nuisance]))
    return values - values @ basis @ basis.T


def validate_covariates(
    samples: pd.Index, blocks: pd.Series | None, covariates: pd.DataFrame | None, *, taken: Collection[str]
) -> dict[str, pd.Series]:
    """Return the variables to adjust for, under names that are not in ``taken``."""
    supplied = [] if covariates is None else pd.DataFrame(covariates).items()
    validated = [(str(name), validate_model_column(samples, column, name)) for name, column in supplied]
    if blocks is not None:
        labels = align_labels(samples, blocks, "block")
        if not any(labels.equals(column) for _, column in validated):
            validated.append((str(blocks.name or "block"), labels))
    variables: dict[str, pd.Series] = {}
    for name, column in validated:
        variables[f"{name} (adjusted for)" if name in taken or name in variables else name] = column
    return variables


def build_nuisance_basis(samples: pd.Index, blocks: pd.Series | None, covariates: pd.DataFrame | None) -> np.ndarray:
    """Return a centred, orthonormal basis of the blocks and covariates, as in ``Design.nuisance``."""
    variables = validate_covariates(samples, blocks, covariates, taken=[])
    if not variables:
        return np.empty((len(samples), 0))
    return _compute_centred_basis(LinearModel(pd.DataFrame(variables), [(name,) for name in variables]).matrix)


def _compute_centred_basis(matrix: np.ndarray) -> np.ndarray:
    left, singular, _ = np.linalg.svd(matrix - matrix.mean(axis=0), full_matrices=False)
    return left[:, singular > 1e-8]


def without_lone_groups(groups: pd.Series) -> pd.Series:
    """Drop the groups of one sample, such as a single control, provided that two groups remain.

    Parameters
    ----------
    groups
        Each sample's group.

    Returns
    -------
    Series
        The labels of the samples that remain.
    """
    replicated = groups[groups.duplicated(keep=False)]
    return replicated if replicated.nunique() > 1 else groups


def subtract_group_means(x: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    return x - x.T.groupby(groups).transform("mean").T


def without_group_effects(x: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    """Give each gene the same mean in every group, and keep its residual variance.

    Null data should start from this, since some permutations of a gene with a real effect restore that effect.

    Parameters
    ----------
    x, groups
        Genes by samples, and each sample's group.

    Returns
    -------
    DataFrame
        Like ``x``. A gene with a missing value is missing throughout.
    """
    indicators = build_indicator_matrix(align_labels(x.columns, groups, "group"))
    values, (sample_count, group_count) = x.to_numpy(dtype=float), indicators.shape
    residuals = compute_residuals(values, indicators) * np.sqrt((sample_count - 1) / max(sample_count - group_count, 1))
    return pd.DataFrame(residuals + values.mean(axis=1, keepdims=True), x.index, x.columns)

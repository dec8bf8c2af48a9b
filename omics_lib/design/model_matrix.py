"""The design matrix of a linear model, and the contrasts that its samples can estimate."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from math import prod

import numpy as np
import pandas as pd
from scipy.linalg import orth

from omics_lib.errors import InputError, format_list
from omics_lib.labels import get_natural_sort_key
from omics_lib.validation import align_labels

type Term = tuple[str, ...]
type Condition = Mapping[str, str | float]  # a value for some variables; the others are averaged over
type LinearCombination = Sequence[tuple[float, Condition]]  # a weighted sum of the expression under some conditions


@dataclass(frozen=True)
class LinearModel:
    """Sample variables (floats, or text for factors) and the terms that they form.

    Every level of every term has a column, so the coding cannot change what a contrast means. formulaic's matrices are
    not used: their intercept and contrast coding fill in the normal equations, which a fit of many groups needs sparse.
    """

    variables: pd.DataFrame
    terms: Sequence[Term]

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        """The levels of each factor."""
        factors = {name: values for name, values in self._arrays.items() if values.dtype == object}
        return {name: sorted(set(values), key=get_natural_sort_key) for name, values in factors.items()}

    @cached_property
    def matrix(self) -> np.ndarray:
        return self._build_term_columns(
            {name: self._encode_variable(name, values) for name, values in self._arrays.items()}
        )

    @cached_property
    def independent_columns(self) -> list[int]:
        return find_independent_columns(self.matrix)

    def build_contrast(self, combination: LinearCombination) -> np.ndarray:
        contrast = sum(weight * self._encode_condition(condition) for weight, condition in combination)
        return np.where(np.abs(contrast) > 1e-12, contrast, 0)

    def drop_term(self, term: Term) -> LinearModel:
        return LinearModel(self.variables, [other for other in self.terms if other != term])

    def can_estimate(self, contrasts: np.ndarray) -> bool:
        """Return whether ``contrasts`` lie in the row space of the matrix."""
        return _is_in_column_space(contrasts, self._row_space)

    def build_confounding_error(self, combination: LinearCombination) -> InputError:
        """Return the error for a combination that is not estimable, naming the variables at fault."""
        compared = list(combination[0][1])
        for term in self.terms:
            if set(term) & set(compared) and set(term) <= set(self.levels):
                observed = set(self.variables[list(term)].itertuples(index=False, name=None))
                if empty := [cell for cell in product(*(self.levels[name] for name in term)) if cell not in observed]:
                    cell = " and ".join(f"{name} '{level}'" for name, level in zip(term, empty[0], strict=True))
                    return InputError(
                        f"The columns {_quote_names(term)} cannot be told apart, since no sample has {cell}. "
                        "Leave out their interaction, or compare only within the combinations that exist."
                    )
        others = [term for term in self.terms if not set(term) <= set(compared)] or self.terms
        reduced = {term: self.drop_term(term) for term in others}
        confounded = [
            term for term, model in reduced.items() if model.can_estimate(model.build_contrast(combination))
        ] or others
        names = list(dict.fromkeys(name for term in confounded for name in term if name not in compared))
        if not names:
            return InputError(f"The model has no term for {_quote_names(compared)}. Add it to the formula.")
        return InputError(
            f"The effect of {_quote_names(compared)} cannot be told apart from that of {_quote_names(names)}: they are "
            f"confounded. Leave {_quote_names(names)} out of the design, and read the result as the effect of both."
        )

    @cached_property
    def _row_space(self) -> np.ndarray:
        return orth(self.matrix.T, 1e-10)

    @cached_property
    def _arrays(self) -> dict[str, np.ndarray]:
        return {name: column.to_numpy() for name, column in self.variables.items()}

    def _encode_condition(self, condition: Condition) -> np.ndarray:
        encoded = {}
        for name, values in self._arrays.items():
            if name in self.levels and name not in condition:
                encoded[name] = np.full((1, len(self.levels[name])), 1 / len(self.levels[name]))
            else:
                value = condition[name] if name in condition else values.mean()
                encoded[name] = self._encode_variable(name, np.array([value]))
        return self._build_term_columns(encoded)[0]

    def _encode_variable(self, name: str, values: np.ndarray) -> np.ndarray:
        if name in self.levels:
            return (values[:, None] == np.array(self.levels[name], dtype=object)).astype(float)
        # Centring would change a model in which several slopes share one intercept.
        in_interaction = any(name in term and len(term) > 1 for term in self.terms)
        observed = self._arrays[name]
        return (values[:, None] - (0 if in_interaction else observed.mean())) / (observed.std() or 1)

    def _build_term_columns(self, encoded: Mapping[str, np.ndarray]) -> np.ndarray:
        """The term with the most levels comes first, so that its sparse columns are the ones that stay."""
        terms = sorted([*self.terms, ()], key=lambda term: -prod(len(self.levels.get(name, "1")) for name in term))
        intercept = np.ones((len(next(iter(encoded.values()))), 1))
        return np.hstack(
            [reduce(_build_interaction_columns, (encoded[name] for name in term), intercept) for term in terms]
        )


def validate_model_column(samples: pd.Index, column: pd.Series, name: object) -> pd.Series:
    """Return a value for every sample: floats if ``column`` is numeric, and otherwise labels."""
    labels = align_labels(samples, column, f"value of '{name}'")
    if not pd.api.types.is_numeric_dtype(column) or pd.api.types.is_bool_dtype(column):
        return labels
    numbers = column.reindex(samples).astype(float)
    if len(infinite := samples[np.isinf(numbers)]):
        raise InputError(f"'{name}' is infinite in {format_list(infinite)}. Correct it.")
    return numbers


def is_estimable(matrix: np.ndarray, contrasts: np.ndarray) -> bool:
    """Return whether ``contrasts`` lie in the row space of ``matrix``."""
    return _is_in_column_space(contrasts, orth(matrix.T, 1e-10))


def _is_in_column_space(contrasts: np.ndarray, basis: np.ndarray) -> bool:
    projection = contrasts @ basis @ basis.T
    return bool(contrasts.any() and np.abs(projection - contrasts).max() < 1e-7 * np.abs(contrasts).max())


def find_independent_columns(matrix: np.ndarray) -> list[int]:
    """Return the indices of the columns that are no linear combination of earlier ones."""
    basis, indices = np.empty(matrix.shape[::-1]), list[int]()
    for index, column in enumerate(matrix.T):
        span = basis[: len(indices)]
        residual = column - span @ column @ span
        if np.linalg.norm(residual) > 1e-8 * np.maximum(np.linalg.norm(column), 1):
            residual -= span @ residual @ span
            basis[len(indices)] = residual / np.linalg.norm(residual)
            indices.append(index)
    return indices


def build_null_design_matrix(matrix: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    """Return the design matrix in which ``contrasts`` are zero. Elimination keeps sparse columns sparse."""
    rows = np.vstack([contrasts, matrix])
    for _ in contrasts:
        contrast, rows = rows[0], rows[1:]
        if np.abs(contrast).max() > 1e-9 * np.abs(contrasts).max():  # else it follows from the earlier ones
            pivot = np.flatnonzero(np.abs(contrast) > 1e-6 * np.abs(contrast).max())[-1]
            rows = np.delete(rows - np.outer(rows[:, pivot], contrast / contrast[pivot]), pivot, axis=1)
    return rows


def combine_label_columns(variables: pd.DataFrame) -> pd.Series:
    """Return each sample's combination of labels, such as ``"ko / treated"``."""
    return pd.Series([" / ".join(row) for row in variables.to_numpy()], variables.index, dtype=object)


def _build_interaction_columns(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)


def _quote_names(names: Collection[str]) -> str:
    return " and ".join(f"'{name}'" for name in names)

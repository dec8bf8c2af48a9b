"""A contrast between conditions, and its description in words."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod
from typing import Any

import pandas as pd

from omics_lib.design.model_matrix import LinearCombination, LinearModel


@dataclass(frozen=True)
class FactorContrast:
    """Weights for some levels of a factor or, with no ``weights``, one unit more of a numeric variable."""

    column: str
    weights: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def from_levels(cls, column: str, higher: Sequence[str], lower: Sequence[str]) -> FactorContrast:
        """Return the mean of the levels ``higher`` minus that of ``lower``."""
        return cls(column, {level: sign / len(side) for sign, side in ((1, higher), (-1, lower)) for level in side})

    @property
    def is_difference_of_means(self) -> bool:
        return all(
            abs(self.weights[level] * len(side) - sign) < 1e-9
            for sign in (1, -1)
            for side in [self.get_levels_with_sign(sign)]
            for level in side
        )

    def get_levels_with_sign(self, sign: int) -> list[str]:
        return [level for level, weight in self.weights.items() if weight * sign > 0]

    def compute_sample_weights(self, variables: pd.DataFrame) -> pd.Series:
        """Return each sample's weight or centred value. It is missing if the sample's level is not compared."""
        values = variables[self.column]
        return values.map(self.weights).astype(float) if self.weights else values - values.mean()


@dataclass(frozen=True)
class ContrastSpec:
    """One factor's contrast, or the interaction of several, ``within`` fixed levels of other factors."""

    factors: tuple[FactorContrast, ...]
    within: Mapping[str, str] = field(default_factory=dict)

    @property
    def changed(self) -> list[str]:
        return [factor.column for factor in self.factors]

    @property
    def columns(self) -> list[str]:
        return [*self.changed, *self.within]

    @property
    def combination(self) -> LinearCombination:
        steps: list[Mapping[Any, float]] = [factor.weights or {1.0: 1.0, 0.0: -1.0} for factor in self.factors]
        return [
            (
                prod(weight for _, weight in cell),
                {**dict(zip(self.changed, (value for value, _ in cell), strict=True)), **self.within},
            )
            for cell in product(*(step.items() for step in steps))
        ]


@dataclass(frozen=True)
class ContrastText:
    """A comparison's short ``name``, and the texts of the same names in its ``Design``."""

    name: str
    comparison: str
    words: str
    up: str
    down: str


def build_treatment_contrasts(model: LinearModel, column: str, references: Mapping[str, str]) -> list[FactorContrast]:
    """Return each level of a factor against its reference, or the slope of a numeric variable."""
    if column not in model.levels:
        return [FactorContrast(column)]
    others = [level for level in model.levels[column] if level != references[column]]
    return [FactorContrast.from_levels(column, [level], [references[column]]) for level in others]


def describe_contrast(spec: ContrastSpec, model: LinearModel) -> ContrastText:
    def format_levels(column: str, levels: Sequence[str], separator: str = " and ") -> str:
        """A level that means nothing alone, such as 2 or yes, follows its column's name."""
        is_shared = any(set(levels) & set(others) for name, others in model.levels.items() if name != column)
        is_bare = re.fullmatch(r"(?i)[-\d.]+|yes|no|true|false", levels[0])
        return f"{column} {separator.join(levels)}" if is_shared or is_bare else separator.join(levels)

    def format_compared_levels(factor: FactorContrast, separator: str = " and ") -> list[str]:
        return [format_levels(factor.column, factor.get_levels_with_sign(sign), separator) for sign in (1, -1)]

    def abbreviate_contrast(factor: FactorContrast, operator: str) -> str:
        if not factor.weights:
            return factor.column
        return (
            operator.join(format_compared_levels(factor, " + "))
            if factor.is_difference_of_means
            else _format_weights(factor)
        )

    *others, main = sorted(spec.factors, key=lambda factor: not factor.weights)
    if not main.weights:
        words, response = f"the change for each unit of {main.column}", f"with {main.column}"
        up, down = f"rise {response}", f"fall {response}"
    elif main.is_difference_of_means:
        higher, lower = format_compared_levels(main)
        words, response = f"{higher} against {lower}", f"from {lower} to {higher}"
        up, down = (f"are {direction} in {higher} than in {lower}" for direction in ("higher", "lower"))
    else:
        words, response = f"the contrast {_format_weights(main)}", f"in {_format_weights(main)}"
        up, down = (f"are {sign} in {words}" for sign in ("positive", "negative"))
    if others:
        condition = ", and more so ".join(
            "in {} than in {}".format(*format_compared_levels(factor))
            if factor.weights
            else f"at higher {factor.column}"
            for factor in others
        )
        words = f"whether the change {response} is greater {condition}"
        up, down = (
            f"{verbs} {response} {condition}" for verbs in ("rise more (or fall less)", "fall more (or rise less)")
        )
    within = " and ".join(format_levels(column, [level]) for column, level in spec.within.items())
    suffix, clause = (f" in {within}", f", in {within}") if within else ("", "")
    name = " : ".join(abbreviate_contrast(factor, " vs ") for factor in spec.factors) + suffix
    comparison = f"interaction of {name}" if others else abbreviate_contrast(main, " − ") + suffix
    return ContrastText(name, comparison, words + clause, up + clause, down + clause)


def _format_weights(factor: FactorContrast) -> str:
    terms = []
    for level, weight in sorted(factor.weights.items(), key=lambda pair: -pair[1]):
        coefficient = "" if abs(weight) == 1 else f"{abs(weight):g} × "
        terms.append(f"{'+' if weight > 0 else '−'} {coefficient}{level}")
    return " ".join(terms).removeprefix("+ ")

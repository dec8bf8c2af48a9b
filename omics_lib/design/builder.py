"""From a model and a contrast to a ``Design``."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, combinations, pairwise, permutations, product
from typing import Any

import numpy as np
import pandas as pd

from omics_lib.design.column_roles import is_unit_column
from omics_lib.design.contrasts import ContrastSpec, FactorContrast, build_treatment_contrasts, describe_contrast
from omics_lib.design.design import Design
from omics_lib.design.exchangeability import find_between_subject_columns, find_permutation_strata, is_paired_contrast
from omics_lib.design.model_matrix import LinearModel, Term, combine_label_columns
from omics_lib.errors import InputError
from omics_lib.labels import get_levels

_MAX_PAIRWISE_LEVELS = 3
_MAX_DISCRETE_VALUES = 8  # a numeric variable with more is plotted as two halves


@dataclass(frozen=True)
class DesignBuilder:
    """A model whose ``subject_term``, if any, names subjects with repeated samples.

    Subjects are fixed effects where the contrast lies within them. They are a random effect where it does not, and
    wherever ``model`` has no such term, as after ``(1 | subject)``.
    """

    model: LinearModel
    subject_term: Term | None = None
    reported_terms: Sequence[Term] = ()
    references: Mapping[str, str] = field(default_factory=dict)
    fields: Mapping[str, Any] = field(default_factory=dict)  # of every design

    @cached_property
    def _mixed_model(self) -> LinearModel:
        return self.model.drop_term(self.subject_term or ())

    def build_designs(self, specs: Iterable[ContrastSpec] = ()) -> dict[str, Design]:
        """Return the designs of ``specs`` by name or, if there are none, those of each reported term."""
        specs = specs or [spec for term in self.reported_terms for spec in self._list_term_contrasts(term)]
        return {describe_contrast(spec, self.model).name: self.build_design(spec) for spec in specs}

    def build_term_design(self, term: Term) -> Design | None:
        """Return a design whose ``joint`` contrasts are all those of ``term``, unless they are not estimable."""
        specs = self._list_term_contrasts(term)
        try:
            design = self.build_design(specs[0])
        except InputError:
            return None
        model = self.model if design.subjects is None else self._mixed_model
        joint = np.array([model.build_contrast(spec.combination) for spec in specs])
        return replace(design, joint=joint[:, model.independent_columns]) if model.can_estimate(joint) else None

    def build_simple_effects(self, term: Term) -> dict[str, Design]:
        """For an interaction of two factors, compare each one's levels pairwise within each level of the other.

        A factor with more than three levels has too many pairs, and only stratifies the other.
        """
        specs = []
        for name, stratum in permutations(reversed(term)):
            levels = sorted(self.model.levels[name], key=lambda level: level != self.references[name])
            specs += [
                ContrastSpec((FactorContrast.from_levels(name, [higher], [lower]),), {stratum: level})
                for level in self.model.levels[stratum]
                for lower, higher in combinations(levels, 2)
                if len(levels) <= _MAX_PAIRWISE_LEVELS
            ]
        return self.build_designs(specs) if specs else {}

    def convert_to_factor(self, name: str) -> DesignBuilder:
        """Return the builder of the same model with each value of a numeric variable as a level."""
        labels = self.model.variables[name].map("{:.6g}".format).astype(object)
        model = LinearModel(self.model.variables.assign(**{name: labels}), self.model.terms)
        return replace(
            self, model=model, references={**self.references, name: labels[self.model.variables[name].idxmin()]}
        )

    def list_nuisance_terms(self, compared: Collection[str]) -> list[Term]:
        """Return the main effects that are neither compared nor in an interaction, such as batches and subjects."""
        of_interest = {name for term in self.model.terms if len(term) > 1 for name in term} | set(compared)
        return [term for term in self.model.terms if term[0] not in of_interest]

    def list_averaged_variables(self, spec: ContrastSpec) -> list[str]:
        """Return the variables that interact with those of ``spec``, over which its contrast is therefore averaged."""
        terms = [term for term in self.model.terms if term != self.subject_term and set(term) & set(spec.columns)]
        return [name for name in self.model.variables if name not in spec.columns and name in chain(*terms)]

    def list_condition_factors(self) -> list[str]:
        """Return the reported factors, without any that is named like a batch."""
        reported = {name for term in self.reported_terms for name in term}
        factors = [name for name in self.model.levels if name in reported]
        return [name for name in factors if not is_unit_column(name)] or factors

    def _list_term_contrasts(self, term: Term) -> list[ContrastSpec]:
        """In ``a + a:b``, where b has no term of its own, the contrasts are those of b within each a."""
        model, stated = self.model, [set(other) for other in self.model.terms]
        outer = [name for name in term if name in model.levels and len(term) > 1 and set(term) - {name} not in stated]
        outer = outer[: len(term) - 1]
        alternatives = [build_treatment_contrasts(model, name, self.references) for name in term if name not in outer]
        return [
            ContrastSpec(factors, dict(zip(outer, levels, strict=True)))
            for levels in product(*(model.levels[name] for name in outer))
            for factors in product(*alternatives)
        ]

    def build_design(self, spec: ContrastSpec) -> Design:
        """Return the design of ``spec``, or raise if it is not estimable."""
        variables, term = self.model.variables, self.subject_term
        subjects = (
            combine_label_columns(variables[list(term)]).rename(term[-1])
            if term and term[-1] not in spec.changed
            else None
        )
        is_within = subjects is None or (
            term in self.model.terms and find_between_subject_columns(variables[spec.changed], subjects) != spec.changed
        )
        is_fixed = is_within and self.model.can_estimate(self.model.build_contrast(spec.combination))
        model = self.model if is_fixed or subjects is None else self._mixed_model
        contrast = model.build_contrast(spec.combination)
        if not model.can_estimate(contrast):
            raise model.build_confounding_error(spec.combination)
        text, averaged = describe_contrast(spec, model), self.list_averaged_variables(spec)
        averaging = _format_adjustment_clause("averaged over", [name for name in averaged if name in model.levels])
        averaging += _format_adjustment_clause("at the mean", [name for name in averaged if name not in model.levels])
        fitted = [name for name in variables if name in chain(*model.terms)]
        adjustment = _format_adjustment_clause(
            "allowing for", [name for name in fitted if name not in spec.columns + averaged]
        )
        random_effect = None if is_fixed or subjects is None or subjects.is_unique else subjects
        if random_effect is not None:
            adjustment += f", with {random_effect.name} as a random effect"
        groups, weights, predictor = _assign_contrast_groups(spec, model)
        if subjects is not None and is_paired_contrast(spec, variables, subjects):
            blocks = subjects
        else:
            blocks = find_permutation_strata(variables.drop(columns=spec.changed), groups)
        defaults = {
            "matrix": model.matrix[:, model.independent_columns],
            "contrast": contrast[model.independent_columns],
            "joint": _build_joint_contrasts(spec, model)[:, model.independent_columns],
            "groups": groups,
            "weights": weights,
            "blocks": blocks,
            "comparison": text.comparison,
            "words": text.words + averaging + adjustment,
            "up": text.up + averaging,
            "down": text.down + averaging,
            "sheet": variables,
            "changed": tuple(spec.changed),
            "columns": tuple(variables),
            "predictor": predictor,
            "subjects": random_effect,
            "units": subjects,
            "builder": self,
            "spec": spec,
        }
        return Design(**{**defaults, **self.fields})


def _build_joint_contrasts(spec: ContrastSpec, model: LinearModel) -> np.ndarray:
    """Return the contrasts that are all zero if a factor's levels are equal: none unless it has three or more."""
    name = spec.changed[0]
    conditions = [{**spec.within, name: level} for level in model.levels.get(name, [])]
    if len(spec.factors) > 1 or len(conditions) < 3:
        return model.matrix[:0]
    contrasts = np.array([model.build_contrast([(1, after), (-1, before)]) for before, after in pairwise(conditions)])
    return contrasts if model.can_estimate(contrasts) else model.matrix[:0]


def _format_adjustment_clause(phrase: str, names: Collection[str]) -> str:
    bare = [name[1:-1] if name.startswith("(") and name.endswith(")") else name for name in names]
    return f", {phrase} {' and '.join(bare)}" if names else ""


def _assign_contrast_groups(spec: ContrastSpec, model: LinearModel) -> tuple[pd.Series, pd.Series, pd.Series | None]:
    """Return each sample's group, each group's weight, and the numeric variable of a slope."""
    variables = model.variables[[name for name in model.variables if name in spec.columns]]
    numeric = [name for name in variables if name not in model.levels]
    labels = variables.copy()
    for name in numeric:
        halves = pd.Series(np.where(variables[name] > variables[name].median(), "high", "low"), variables.index)
        is_discrete = variables[name].nunique() <= _MAX_DISCRETE_VALUES
        labels[name] = f"{name} " + (variables[name].map("{:.4g}".format) if is_discrete else halves)
    groups = combine_label_columns(labels).rename(" / ".join(variables))
    if numeric:
        return groups, pd.Series(dtype=float), variables[numeric[-1]]
    weights = {" / ".join(str(cell[name]) for name in variables): weight for weight, cell in spec.combination}
    return groups, pd.Series(weights).reindex(get_levels(groups), fill_value=0.0), None

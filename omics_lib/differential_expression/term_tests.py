"""F tests of whole terms, and of a straight line's lack of fit."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from omics_lib.design.design import Design
from omics_lib.differential_expression.model_input import prepare_model_input
from omics_lib.differential_expression.multiple_testing import benjamini_hochberg
from omics_lib.preprocessing.rescale import Rescaled
from omics_lib.thresholds import MIN_LIST_LENGTH

_COLUMNS = ["f_statistic", "p_value", "q_value"]
_MIN_WIDESPREAD_PROPORTION = 0.01


@dataclass(frozen=True)
class LackOfFit:
    """A test of whether expression follows a straight line in a numeric variable.

    Attributes
    ----------
    variable
        The numeric variable.
    table
        By gene: ``f_statistic``, ``p_value`` and ``q_value``.
    is_nonlinear
        Whether at least 1% of the genes, and ten, depart from the line significantly.
    designs
        The comparisons of the same model with the variable as a factor.
    """

    variable: str
    table: pd.DataFrame
    is_nonlinear: bool
    designs: dict[str, Design]


def run_term_tests(x: pd.DataFrame | Rescaled, designs: Mapping[str, Design]) -> pd.DataFrame:
    """Test each gene for any effect of each interaction, and of each factor with three or more levels.

    These are limma's moderated F tests. A factor in an interaction is averaged over the other factor.

    Parameters
    ----------
    x
        As in :func:`differential`.
    designs
        What :func:`comparisons` returns. The terms are those of the first design's model.

    Returns
    -------
    DataFrame
        By ``term`` and ``gene``: ``f_statistic``, ``p_value``, and ``q_value``, which is adjusted within the term. A
        term that the samples cannot estimate is left out.

    Examples
    --------
    >>> x = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 9)))
    >>> x.iloc[:5, 3:6] += 10
    >>> from omics_lib import comparisons
    >>> tests = run_term_tests(x, comparisons(pd.DataFrame({"day": list("aaabbbccc")}), "~ day"))
    >>> len(tests.loc["day"].query("q_value < 0.05"))
    5
    """
    builder, tables = next(iter(designs.values())).builder, {}
    for term in builder.reported_terms:
        design = builder.build_term_design(term)
        if design and (len(term) > 1 or len(design.joint) > 1):
            tables[":".join(term)] = _run_f_test(x, design, design.joint_null_matrix)
    empty = pd.DataFrame(columns=_COLUMNS, index=pd.MultiIndex.from_tuples([], names=["term", "gene"]), dtype=float)
    return pd.concat(tables, names=["term", "gene"]) if tables else empty


def run_lack_of_fit_test(
    x: pd.DataFrame | Rescaled, designs: Mapping[str, Design], *, q: float = 0.05
) -> LackOfFit | None:
    """Test a slope against the model that gives each value of its variable a mean, as for a time course.

    Parameters
    ----------
    x, designs
        As in :func:`run_term_tests`.
    q
        The false discovery rate at which a gene departs from the line.

    Returns
    -------
    LackOfFit or None
        None unless a design is a slope whose variable has three or more values, each with replicates.
    """
    for design in designs.values():
        if design.predictor is None or design.predictor.nunique() < 3 or design.predictor.value_counts().min() < 2:
            continue
        name = str(design.predictor.name)
        factor_builder = design.builder.convert_to_factor(name)
        terms = [term for term in factor_builder.reported_terms if name in term]
        saturated, line = (builder.build_term_design(terms[0]) for builder in (factor_builder, design.builder))
        if saturated and line:
            table = _run_f_test(x, saturated, line.matrix)
            return LackOfFit(name, table, _is_effect_widespread(table, q), factor_builder.build_designs())
    return None


def select_simple_effects(
    x: pd.DataFrame | Rescaled, designs: Mapping[str, Design], *, q: float = 0.05
) -> dict[str, Design]:
    """Return the comparisons within each level of a factor, where an interaction makes their average misleading.

    Parameters
    ----------
    x, designs
        As in :func:`run_term_tests`.
    q
        The false discovery rate of the F test, which must find an interaction in 1% of the genes, and ten.

    Returns
    -------
    dict of str to Design
        For each such interaction of two factors: every pair of levels of a factor that has two or three, within each
        level of the other.
    """
    builder, simple_effects = next(iter(designs.values())).builder, dict[str, Design]()
    for term in builder.reported_terms:
        # In a + a:b, the reported comparisons are simple effects already.
        crossed = [name for name in term if name in builder.model.levels and (name,) in builder.reported_terms]
        design = builder.build_term_design(term) if len(term) == len(crossed) == 2 else None
        if design and _is_effect_widespread(_run_f_test(x, design, design.joint_null_matrix), q):
            simple_effects |= builder.build_simple_effects(term)
    return simple_effects


def _is_effect_widespread(tests: pd.DataFrame, q: float) -> bool:
    return bool((tests["q_value"] < q).sum() >= max(MIN_LIST_LENGTH, _MIN_WIDESPREAD_PROPORTION * len(tests)))


def _run_f_test(x: pd.DataFrame | Rescaled, design: Design, reduced_matrix: np.ndarray) -> pd.DataFrame:
    model = prepare_model_input(x, design, share_matrix=True).model
    f, p = model.run_f_test(reduced_matrix)
    table = pd.DataFrame(dict(zip(_COLUMNS, (f, p, benjamini_hochberg(p)), strict=True)), model.x.index.rename("gene"))
    return table.sort_values("p_value", kind="stable")

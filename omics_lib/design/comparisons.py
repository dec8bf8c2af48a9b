"""From sample metadata, with or without a formula, to the design of each comparison."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from omics_lib.design.builder import DesignBuilder
from omics_lib.design.column_roles import is_unit_column
from omics_lib.design.contrast_parser import parse_contrast
from omics_lib.design.design import Design, Variance, validate_covariates
from omics_lib.design.formula import get_source_column, match_name, parse_formula
from omics_lib.design.model_matrix import LinearModel, Term
from omics_lib.design.references import choose_reference, get_ordered_levels
from omics_lib.errors import InputError, build_unknown_name_error
from omics_lib.validation import align_labels, check_groups_comparable


def comparisons(
    sheet: pd.DataFrame,
    formula: str | None = None,
    *,
    contrasts: str | Sequence[str] | None = None,
    reference: str | Sequence[str] | None = None,
    groups: pd.Series | None = None,
    blocks: pd.Series | None = None,
    covariates: pd.DataFrame | None = None,
    variance: Variance = "auto",
    min_log2_fold_change: float = 0,
) -> dict[str, Design]:
    """Return the comparisons of a study, each as a design that any test takes in place of ``groups``.

    Parameters
    ----------
    sheet
        The sample sheet, indexed by sample.
    formula
        The model, such as ``"~ batch + genotype * treatment"``. It may only name columns, bare or inside ``C()``,
        ``log()``, ``log2()`` or ``log10()``, and one random effect, as ``(1 | subject)``. Without a formula, the groups
        are compared.
    contrasts
        What to report, such as ``"treated vs control"``, ``"dose"``, ``"genotype:treatment"``,
        ``"treated vs control in ko"`` or ``"(a - b) - (c - d)"``. A level alone is compared with the reference. By
        default every term but the subjects, the last first, and each level against the reference. The main effect of a
        column in an interaction is averaged over the other column.
    reference
        The level that the others are compared with, for one column or for several. By default, the first of an
        ordered Categorical, or one named like a control (``wt``, ``uninfected``, ...), or the first in natural order.
    groups
        Each sample's group; by default the sheet's column ``group``. With a formula, it only selects the samples.
    blocks, covariates
        Each sample's subject or batch, and other columns, to adjust for without reporting them. Subjects are a random
        effect in a comparison between them.
    variance, min_log2_fold_change
        As in :func:`differential`.

    Returns
    -------
    dict of str to Design
        By a short name, such as ``"treated vs control"``.

    Examples
    --------
    >>> sheet = pd.DataFrame({"genotype": ["wt"] * 4 + ["ko"] * 4, "diet": ["control", "fat"] * 4})
    >>> designs = comparisons(sheet, "~ genotype * diet")
    >>> list(designs)
    ['ko vs wt : fat vs control', 'fat vs control', 'ko vs wt']
    >>> designs["fat vs control"]
    Design of 8 samples: fat against control, averaged over genotype
    """
    if not isinstance(sheet, pd.DataFrame) or (groups is None and sheet.index.has_duplicates):
        raise InputError("The sample sheet must be a DataFrame indexed by sample, each sample once.")
    if formula:
        source = sheet if groups is None else sheet[~sheet.index.duplicated()].reindex(groups.index)
        stated, random_effect = parse_formula(formula, source)
        for name in filter(is_unit_column, stated.levels):  # once its lanes are summed, a subject may have one sample
            if stated.variables[name].is_unique and len(stated.terms) > 1:
                stated = stated.drop_term((name,))
    else:
        source = _convert_groups_to_frame(sheet.get("group") if groups is None else groups)
        (name,), random_effect = source.columns, None
        stated = LinearModel(align_labels(source.index, source[name], "group").to_frame(name), [(name,)])
        check_groups_comparable(stated.variables[name])
    samples = stated.variables.index
    adjusted = validate_covariates(samples, blocks, covariates, taken=[])
    adjusted = {name: column for name, column in adjusted.items() if not (formula and name in stated.variables)}
    adjusted = validate_covariates(samples, None, pd.DataFrame(adjusted), taken=stated.variables.columns)
    variables = stated.variables.join(pd.DataFrame(adjusted, samples))
    model = LinearModel(variables, [*((name,) for name in adjusted), *stated.terms])
    subject_term = (random_effect,) if random_effect else _find_subject_term(model, stated.terms)
    references = _choose_reference_levels(stated, source, _to_text_list(reference))
    columns = tuple(get_source_column(name, sheet) for name in variables)
    fields = {"columns": columns, "variance": variance, "min_log2_fold_change": min_log2_fold_change}
    reported_terms = [term for term in reversed(stated.terms) if term != subject_term]
    specs = [spec for text in _to_text_list(contrasts) for spec in parse_contrast(text, stated, references)]
    return DesignBuilder(model, subject_term, reported_terms, references, fields).build_designs(specs)


def _to_text_list(texts: str | Sequence[str] | None) -> list[str]:
    return [str(text) for text in np.atleast_1d([] if texts is None else texts) if str(text).strip()]


def _convert_groups_to_frame(groups: pd.Series | None) -> pd.DataFrame:
    if groups is None:
        raise InputError("There is nothing to compare: give a formula, or each sample's group.")
    return groups.to_frame(str(groups.name or "group"))


def _choose_reference_levels(model: LinearModel, source: pd.DataFrame, requested: list[str]) -> dict[str, str]:
    references = {}
    for column, levels in model.levels.items():
        first = [match_name(level, levels) for level in get_ordered_levels(source.rename(columns=str)[column])[:1]]
        references[column] = next(iter(first), None) or choose_reference(model.variables[column], levels)
    for text in requested:
        matches = {
            column: level
            for column, levels in model.levels.items()
            for level in levels
            if match_name(text, [level, f"{column}={level}"])
        }
        if not matches:
            raise build_unknown_name_error("group", text, (level for each in model.levels.values() for level in each))
        references |= matches
    return references


def _find_subject_term(model: LinearModel, stated: Sequence[Term]) -> Term | None:
    """Return the term that names subjects: it is nested in another factor, or no level repeats a condition."""
    variables = model.variables
    # Subjects interact with nothing, unless they are numbered within groups, as in genotype:pair.
    sizes = {
        term: len(variables[list(term)].drop_duplicates())
        for term in model.terms
        if set(term) <= set(model.levels) and any(sum(name in other for other in model.terms) == 1 for name in term)
    }
    if not sizes:
        return None
    is_named = {term: term not in stated or any(map(is_unit_column, term)) for term in sizes}
    term = max(sizes, key=lambda term: (is_named[term], sizes[term]))
    is_of_interest = term == stated[-1] and (len(stated) == 1 or not is_named[term])
    conditions = [name for name in variables if name in model.levels or variables[name].nunique() <= len(variables) / 2]
    constant = variables.groupby(list(term))[[name for name in model.levels if name not in term]].nunique() == 1
    is_nested = any(2 * len(model.levels[name]) <= sizes[term] for name in constant if constant[name].all())
    is_subject = is_nested or not (is_of_interest or variables[conditions].duplicated().any())
    return term if is_subject and 2 < sizes[term] < len(variables) else None

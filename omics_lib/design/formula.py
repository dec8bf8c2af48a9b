"""A model formula, read as names and operators. Nothing in it is ever evaluated."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from omics_lib.design.column_roles import is_numbered_factor
from omics_lib.design.model_matrix import LinearModel, Term, validate_model_column
from omics_lib.errors import InputError, build_unknown_name_error, format_list
from omics_lib.labels import normalise_label
from omics_lib.validation import align_labels

_LOG_FUNCTIONS = {"log": np.log, "log2": np.log2, "log10": np.log10}
_FACTOR_FUNCTIONS = ("C", "factor", "as.factor")
_MAX_LENGTH, _MAX_COLUMNS = 1000, 12


def build_name_pattern(names: Iterable[str]) -> str:
    """Return a pattern for any of the names as a whole word, the longest first, so that odd names need no quotes."""
    alternatives = "|".join(
        r"\s+".join(map(re.escape, name.split())) for name in sorted(names, key=len, reverse=True) if name
    )
    return rf"`[^`]+`|(?<![\w.])(?i:{alternatives})(?![\w.])|\"[^\"]+\"|'[^']+'"


def match_name(token: str, names: Iterable[str]) -> str | None:
    """Return the one of ``names`` that ``token`` means, with or without its quotes."""
    names = list(names)
    texts = [token, token[1:-1]] if token[0] in "`\"'" else [token]
    exact = (name for text in texts for name in names if name == text)
    normalised = (name for text in texts for name in names if normalise_label(name) == normalise_label(text))
    return next(exact, None) or next(normalised, None)


def get_source_column(name: str, sheet: pd.DataFrame) -> str:
    """Return the sheet's column behind a model's variable, such as dose behind ``log2(dose + 1)``."""
    match = re.fullmatch(rf"(?:{'|'.join(_LOG_FUNCTIONS)})\((.+?)(?: \+ [\d.]+)?\)", name)
    return match[1] if match and name not in sheet else name


def parse_formula(formula: str, sheet: pd.DataFrame) -> tuple[LinearModel, str | None]:
    """Return the formula's fixed effects, main effects first, and the column of its random effect, if any."""
    if not isinstance(formula, str) or len(formula) > _MAX_LENGTH:
        raise InputError(f"A formula is text of up to {_MAX_LENGTH:,} characters, such as '~ batch + treatment'.")
    sheet, columns = sheet.rename(columns=str), dict[str, pd.Series]()
    name, function = build_name_pattern(sheet.columns), "|".join(map(re.escape, [*_LOG_FUNCTIONS, *_FACTOR_FUNCTIONS]))
    token = (
        rf"(?P<function>{function})\(\s*(?P<inner>{name}|[\w.]+)\s*(?:\+\s*(?P<offset>\d+\.?\d*)\s*)?\)"
        rf"|(?P<operator>\)\s*(?:\^|\*\*)\s*[23]\b|[01](?![\w.]))|(?P<name>{name})|(?P<sign>[-+*:/()\s])"
        r"|(?P<word>[\w.]+\(?)|."
    )

    def substitute_placeholder(match: re.Match[str]) -> str:
        if match["operator"] or match["sign"]:
            return match[0]
        word = match["inner"] or match["name"] or match["word"]
        if not word or (match["word"] and word.endswith("(")):
            raise InputError(
                f"The formula cannot hold '{match[0]}'. It may name columns of the sample sheet, joined by + * : or /, "
                "and inside C(), log(), log2() or log10(). One random effect may be added as (1 | subject). "
                "For anything else, such as a square, add a column to the sheet."
            )
        column_name = _resolve_column_name(word, sheet)
        label, column = _transform_formula_column(sheet[column_name], column_name, match["function"], match["offset"])
        columns.setdefault(label, column)
        return f" v{list(columns).index(label)} "

    random_term = re.search(rf"\(\s*1\s*\|\s*({name}|[\w.]+)\s*\)", formula)
    fixed_part = formula.replace(random_term[0], "1", 1) if random_term else formula
    symbolic = re.sub(token, substitute_placeholder, fixed_part.strip().removeprefix("~"))
    if len(columns) > _MAX_COLUMNS:
        raise InputError(f"The formula names {len(columns)} columns, and the limit is {_MAX_COLUMNS}.")
    terms = [
        tuple(list(columns)[int(factor[1:])] for factor in term) for term in _expand_formula_terms(symbolic, formula)
    ]
    if not terms:
        raise InputError(
            f"The formula '{formula}' names no column. The sample sheet has: {format_list(sheet.columns, 20)}."
        )
    variables = {name: columns[name] for name in columns if any(name in term for term in terms)}
    subject = _resolve_column_name(random_term[1], sheet) if random_term else None
    if subject:
        if any(subject in term for term in terms):
            raise InputError(f"'{subject}' is both a fixed and a random effect in the formula. Keep one of them.")
        variables[subject] = _transform_formula_column(sheet[subject], subject, "C", None)[1]
    return LinearModel(pd.DataFrame(variables), terms), subject


def _resolve_column_name(token: str, sheet: pd.DataFrame) -> str:
    if not (name := match_name(token, sheet.columns)):
        raise build_unknown_name_error("column in the sample sheet named", token.strip("`\"'"), sheet.columns)
    return name


def _expand_formula_terms(symbolic: str, formula: str) -> list[Term]:
    from formulaic import Formula  # slow to import, and most runs have no formula
    from formulaic.errors import FormulaicError

    try:
        terms = [[factor.expr for factor in term.factors] for term in Formula(symbolic)]
    except FormulaicError:
        raise InputError(
            f"The formula '{formula}' cannot be read. Write it like '~ batch + genotype * treatment'."
        ) from None
    return [named for term in terms if (named := tuple(factor for factor in term if factor.startswith("v")))]


def _transform_formula_column(
    column: pd.Series, name: str, function: str | None, offset: str | None
) -> tuple[str, pd.Series]:
    values = validate_model_column(column.index, column, name)
    if values.nunique() < 2:
        raise InputError(f"Every sample has the same '{name}', so it can explain nothing. Leave it out of the formula.")
    if function in _LOG_FUNCTIONS:
        if values.dtype == object or (values + float(offset or 0) <= 0).any():
            raise InputError(f"{function}({name}) needs numbers above 0. If some are 0, write {function}({name} + 1).")
        return f"{function}({name}{f' + {offset}' if offset else ''})", _LOG_FUNCTIONS[function](
            values + float(offset or 0)
        )
    if values.dtype != object and (function or is_numbered_factor(values.rename(name))):
        return name, align_labels(column.index, values.map("{:.15g}".format), name)
    return name, values

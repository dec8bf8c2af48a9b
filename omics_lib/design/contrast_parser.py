"""A user's text to contrasts."""

import ast
import re
from collections.abc import Iterable, Mapping
from itertools import product

import numpy as np

from omics_lib.design.contrasts import ContrastSpec, FactorContrast, build_treatment_contrasts
from omics_lib.design.formula import build_name_pattern, match_name
from omics_lib.design.model_matrix import LinearModel
from omics_lib.errors import InputError, build_unknown_name_error, format_list

# A token is a name, or an operator behind a space, with which no name starts.
_OPERATORS = dict.fromkeys(("vs", "vs.", "versus", "against", "-", "−"), " vs")
_OPERATORS |= {"in": " in", "and": " +", "×": " *"} | {sign: f" {sign}" for sign in ":*+=()/"}


def parse_contrast(text: str, model: LinearModel, references: Mapping[str, str]) -> list[ContrastSpec]:
    """Parse ``b vs a``, ``dose``, ``genotype:treatment``, ``treatment in genotype=ko`` or ``(a - b) - (c - d)``."""
    tokens, *restrictions = _split_tokens(_tokenise_contrast(text, model), " in")
    conditions = [part for restriction in restrictions for part in _split_tokens(restriction, " +")]
    within = dict(_parse_factor_level(part, model, text) for part in conditions)
    is_chained = tokens.count(" vs") > 1 + tokens.count(" :")
    if " (" in tokens or " /" in tokens or is_chained or any(map(_is_coefficient, tokens)):
        alternatives = [[_parse_arithmetic_contrast(tokens, model, text)]]
    else:
        alternatives = [
            _parse_factor_contrast(part, model, references, text) for part in _split_tokens(tokens, " :", " *")
        ]
    specs = [ContrastSpec(factors, within) for factors in product(*alternatives)]
    if len(set(specs[0].columns)) < len(specs[0].columns):
        raise InputError(f"The contrast '{text}' uses one column twice.")
    return specs


def _tokenise_contrast(text: str, model: LinearModel) -> list[str]:
    names = [*model.variables.columns, *(level for levels in model.levels.values() for level in levels)]
    tokens = []
    for match in re.finditer(rf"((?<=/)\s*[\d.]+|[\d.]+(?=\s*[*×]))|{build_name_pattern(names)}|[\w.]+|\S", text):
        word = match[0].strip()
        if match[1]:
            tokens.append(f" {word}")
        elif word.casefold() in _OPERATORS and not (word.isalpha() and match_name(word, names)):
            tokens.append(_OPERATORS[word.casefold()])
        elif match_name(word, names):
            follows_column = tokens and tokens[-1][0] != " "  # as in "day 3", a report's own name for a level
            tokens += [" =", word] if follows_column else [word]
        elif not re.match(r"[\w`\"']", word):
            raise _build_syntax_error(text)
        else:
            error = build_unknown_name_error("column of the design, or level of one, named", word, names)
            if word[0].isdigit() and (numeric := [name for name in model.variables if name not in model.levels]):
                raise InputError(f"{error} To compare values of a number, write C({numeric[0]}) in the formula.")
            raise error
    return tokens


def _is_coefficient(token: str) -> bool:
    return bool(re.fullmatch(r" [\d.]+", token))


def _split_tokens(tokens: Iterable[str], *separators: str) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    for token in tokens:
        if token in separators:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def _parse_arithmetic_contrast(tokens: list[str], model: LinearModel, text: str) -> FactorContrast:
    """Parse a linear expression in the levels of one factor, as limma's makeContrasts does. No code is run."""
    column = _find_factor_with_levels([[token] for token in tokens if token[0] != " "], model, text)
    levels = model.levels[column]

    def evaluate_level_weights(node: ast.expr) -> np.ndarray:
        match node:
            case ast.Name(id=name):
                return np.eye(len(levels))[int(name[1:])]
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -evaluate_level_weights(operand)
            case ast.BinOp(left=left, op=ast.Add() | ast.Sub() as operator, right=right):
                return evaluate_level_weights(left) + evaluate_level_weights(right) * (
                    1 if isinstance(operator, ast.Add) else -1
                )
            case ast.BinOp(left=ast.Constant(value=int() | float() as number), op=ast.Mult(), right=right):
                return number * evaluate_level_weights(right)
            case ast.BinOp(left=left, op=ast.Div(), right=ast.Constant(value=int() | float() as number)) if number:
                return evaluate_level_weights(left) / number
        raise SyntaxError

    symbols = [token if token[0] == " " else f" v{levels.index(str(match_name(token, levels)))}" for token in tokens]
    try:
        weights = evaluate_level_weights(ast.parse("".join(symbols).replace(" vs", " -").strip(), mode="eval").body)
    except SyntaxError:
        raise _build_syntax_error(text) from None
    if abs(weights.sum()) > 1e-9 or not weights.any():
        raise InputError(f"The weights of the contrast '{text}' must add up to 0, and not all be 0.")
    return FactorContrast(
        column, {level: weight for level, weight in zip(levels, weights.tolist(), strict=True) if weight}
    )


def _parse_factor_contrast(
    tokens: list[str], model: LinearModel, references: Mapping[str, str], text: str
) -> list[FactorContrast]:
    if len(tokens) == 1 and (column := match_name(tokens[0], model.variables.columns)):
        return build_treatment_contrasts(model, column, references)
    sides = [_split_tokens(side, " +") for side in _split_tokens(tokens, " vs")]
    column = _find_factor_with_levels([part for side in sides for part in side], model, text)
    higher, *rest = ([str(match_name(part[-1], model.levels[column])) for part in side] for side in sides)
    others = [level for level in model.levels[column] if level not in higher]
    if not rest and len(others) != 1 and references[column] in higher:
        raise InputError(f"'{references[column]}' is the reference. Name both sides of the contrast, as in 'b vs a'.")
    lower = rest[0] if rest else others if len(others) == 1 else [references[column]]
    if set(higher) & set(lower):
        raise InputError(f"The contrast '{text}' must have two sides with no level in common, such as 'b vs a'.")
    return [FactorContrast.from_levels(column, higher, lower)]


def _parse_factor_level(tokens: list[str], model: LinearModel, text: str) -> tuple[str, str]:
    column = _find_factor_with_levels([tokens], model, text)
    return column, str(match_name(tokens[-1], model.levels[column]))


def _find_factor_with_levels(parts: list[list[str]], model: LinearModel, text: str) -> str:
    """Return the one factor that has all these levels, each written alone or as ``column=level``."""
    if not parts or not all(len(part) == 1 or (len(part) == 3 and part[1] == " =") for part in parts):
        raise _build_syntax_error(text)
    named = {match_name(part[0], model.variables.columns) for part in parts if len(part) == 3}
    candidates = [
        column
        for column, levels in model.levels.items()
        if named <= {column} and all(match_name(part[-1], levels) for part in parts)
    ]
    levels = format_list(part[-1] for part in parts)
    if not candidates:
        raise InputError(f"In the contrast '{text}', no one column has the levels {levels}.")
    if len(candidates) > 1:
        example = f"{candidates[0]}={parts[0][-1]}"
        raise InputError(f"In '{text}', {levels} could be of {format_list(candidates)}. Write {example}.")
    return candidates[0]


def _build_syntax_error(text: str) -> InputError:
    return InputError(
        f"The contrast '{text}' cannot be read. Write it like 'treated vs control', 'low + high vs control', 'dose', "
        "'genotype:treatment', 'treated vs control in ko' or '(a - b) - (c - d)', and several as a list."
    )

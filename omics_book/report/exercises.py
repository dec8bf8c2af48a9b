"""Feedback for students: the check of an exercise, and quizzes."""

import re
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd
from markdown_it import MarkdownIt
from markupsafe import Markup

from omics_book.report.formatting import format_number, join_names
from omics_book.report.markup import build_element, display_html

_COLLECTIONS = (list, tuple, set, np.ndarray, pd.Index, pd.Series)


def check_answer(
    answer: object,
    expected: object,
    *,
    hint: str,
    test: Callable[[Any], object] | None = None,
    within: float = 0.01,
    mistakes: Mapping[Any, str] | None = None,
    explanation: str = "",
) -> None:
    """Say in words whether a student's answer is right. A wrong answer never stops the notebook.

    Parameters
    ----------
    answer
        What the student computed, or ``...`` while it is not filled in.
    expected
        The right value, which is never shown: a number, a text, a set, or several values in order. With ``test``, a
        description, which is shown with the hint.
    hint
        What to try if the answer is wrong.
    test
        Judges an answer whose value depends on the data.
    within
        How far a number may be from the right one, as a proportion of it.
    mistakes
        The values that common mistakes give, each with a hint of its own.
    explanation
        What the result means. It is shown once the answer is right.
    """
    if answer is ...:
        return _show_answer_feedback("empty", "Your turn.", "Replace each ... in the cell above with code, and run it.")
    actual_text = "" if test and not isinstance(answer, Real | str) else f"You have {_format_answer(answer)}."
    if is_answer_correct(answer, expected, test, within):
        return _show_answer_feedback("right", "Right.", f"{actual_text} {explanation}".strip())
    specific_hints = (
        text for value, text in (mistakes or {}).items() if is_answer_correct(answer, value, None, within)
    )
    return _show_answer_feedback(
        "wrong",
        "Not yet.",
        f"{actual_text} Expected: {expected}." if test else actual_text,
        build_element("p", build_element("strong", "Hint: "), next(specific_hints, hint)),
    )


def _show_answer_feedback(state: str, heading: str, sentence: str, *paragraphs: Markup) -> None:
    first = build_element("p", build_element("strong", heading), " ", sentence)
    display_html(build_element("div", first, *paragraphs, class_="check", data_verdict=state, role="status"))


def is_answer_correct(answer: object, expected: object, test: Callable[[Any], object] | None, within: float) -> bool:
    """Return whether ``answer`` passes ``test`` or, without one, matches ``expected``."""
    try:
        return answer is not ... and bool(test(answer) if test else _matches_expected(answer, expected, within))
    except Exception:  # an answer can be any object, and one that cannot be judged is wrong
        return False


def _matches_expected(answer: Any, expected: Any, within: float) -> bool:
    if isinstance(expected, set):
        return set(answer) == expected
    if isinstance(answer, pd.Series) and isinstance(expected, pd.Series) and len(answer) == len(expected):
        answer = answer[expected.index]
    expected_array, actual_array = np.asarray(expected), np.asarray(answer)
    if expected_array.shape != actual_array.shape:
        return False
    if expected_array.dtype.kind in "iuf":
        return np.allclose(actual_array.astype(float), expected_array, rtol=within, atol=1e-9)
    return bool((actual_array == expected_array).all())


def _format_answer(value: Any) -> str:
    if isinstance(value, pd.Series) and value.index.inferred_type == "string":
        return join_names(f"{name}: {_format_answer(each)}" for name, each in value.items())
    if isinstance(value, pd.DataFrame | np.ndarray) and value.ndim != 1:
        shape = " × ".join(map(format_number, value.shape))
        return f"a table of {shape} values" if value.ndim else format_number(value.item())
    if isinstance(value, _COLLECTIONS):
        items = sorted(value, key=str) if isinstance(value, set) else value
        return join_names(map(_format_answer, items), 12 if len(value) <= 12 else 3)
    if isinstance(value, bool | np.bool_) or value is None:
        return str(value)
    return format_number(value) if isinstance(value, Real | str) else f"a {type(value).__name__}"


class Choice(NamedTuple):
    is_right: bool
    text: str
    reason: str


def parse_quiz_questions(text: str) -> dict[str, list[Choice]]:
    """Each paragraph is a question, then lines like ``- [x] a choice -- why``, with ``x`` on the right one."""
    parsed = {}
    for paragraph in re.split(r"\n\s*\n(?!- )", text.strip()):
        question, *lines = (" ".join(part.split()) for part in re.split(r"\n- (?=\[[ x]\])", paragraph))
        choices = [Choice(line[1] == "x", *line[4:].partition(" -- ")[::2]) for line in lines]
        if sum(choice.is_right for choice in choices) != 1 or not all(choice.reason for choice in choices):
            raise ValueError(f"A question needs one right choice, and a reason for every choice: {question}")
        parsed[question] = choices
    return parsed


def show_quiz(text: str) -> None:
    """Show the questions as radio buttons. The style sheet reveals the reason for the chosen one, so no script runs."""
    inline = MarkdownIt(options_update={"html": False}).renderInline
    for question, choices in parse_quiz_questions(text).items():
        button = Markup(f'<input type="radio" name="quiz-{crc32(question.encode()):x}" autocomplete="off">')
        elements = [build_element("legend", Markup(inline(question)))]
        for choice in choices:
            heading, verdict = ("Right. ", "right") if choice.is_right else ("No. ", "wrong")
            reason = build_element("strong", heading) + Markup(inline(choice.reason))
            label = build_element("span", Markup(inline(choice.text)))
            elements.append(build_element("label", button, label, build_element("span", reason, data_verdict=verdict)))
        display_html(build_element("fieldset", *elements, class_="quiz"))

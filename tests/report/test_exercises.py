import re

import numpy as np
import pandas as pd
import pytest

from omics_book.report import exercises

QUIZ = """Is `<b>` bold?
- [ ] Yes -- It is only
  text.
- [x] No -- It is escaped.

A second question?
- [x] One -- Because.
- [ ] Two -- Because not."""


@pytest.fixture
def outputs(monkeypatch):
    displayed = []
    monkeypatch.setattr(exercises, "display_html", displayed.append)
    return displayed


@pytest.mark.parametrize(
    ("answer", "expected", "verdict"),
    [
        (..., 1, "empty"),
        (0.02857, 0.0286, "right"),
        (0.03, 0.0286, "wrong"),
        (1e-12, 0, "right"),
        (np.nan, 1, "wrong"),
        (None, 1, "wrong"),
        ("one", 1, "wrong"),
        (np.mean, 1, "wrong"),
        ([1, 1], 1, "wrong"),
        ([], 1, "wrong"),
        (pd.DataFrame(np.ones((3, 2))), 1, "wrong"),
        (pd.Series([1, 2]), [1, 2], "right"),
        ([2, 1], [1, 2], "wrong"),
        (pd.Series({"b": 2, "a": 1}), pd.Series({"a": 1, "b": 2}), "right"),
        (pd.Series({"c": 1, "b": 2}), pd.Series({"a": 1, "b": 2}), "wrong"),
        (pd.Index(["b", "a"]), {"a", "b"}, "right"),
        (3, {"a"}, "wrong"),
        ("liver", "liver", "right"),
        ("lung", "liver", "wrong"),
    ],
)
def test_any_answer_gets_a_verdict(answer, expected, verdict, outputs):
    exercises.check_answer(answer, expected, hint="Try this.", explanation="It follows.")
    assert f'data-verdict="{verdict}"' in outputs[0]
    assert ("Try this." in outputs[0], "It follows." in outputs[0]) == (verdict == "wrong", verdict == "right")


@pytest.mark.parametrize("answer", [..., 1])
def test_check_does_not_reveal_expected_value(answer, outputs):
    exercises.check_answer(answer, 987, hint="Try this.")
    assert "987" not in outputs[0]


def test_known_mistake_gets_its_own_hint_and_a_test_may_raise(outputs):
    exercises.check_answer(0.05, 0.1, hint="General.", mistakes={0.05: "Count both sides."})
    exercises.check_answer(7, "a fit of rank 2", test=lambda fit: len(fit.H) == 2, hint="General.")
    exercises.check_answer([1, 2], "two values", test=lambda values: len(values) == 2, hint="General.")
    assert "Count both sides." in outputs[0] and "General." not in outputs[0]
    assert "Not yet." in outputs[1] and "a fit of rank 2" in outputs[1]
    assert "Right." in outputs[2]


def test_quiz_gives_every_choice_its_verdict_and_escapes_text(outputs):
    exercises.show_quiz(QUIZ)
    assert [re.findall(r'data-verdict="(\w+)"', each) for each in outputs] == [["wrong", "right"], ["right", "wrong"]]
    assert "<code>&lt;b&gt;</code>" in outputs[0] and "It is only text." in outputs[0]
    for faulty in (QUIZ.replace("[ ] Two", "[x] Two"), QUIZ.replace(" -- Because not.", "")):
        with pytest.raises(ValueError, match="A second question"):
            exercises.parse_quiz_questions(faulty)

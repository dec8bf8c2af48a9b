"""The test of one answer, which runs in the kernel of a returned notebook."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from IPython.core.inputtransformer2 import TransformerManager
from IPython.utils.capture import capture_output

from omics_book.report.exercises import is_answer_correct
from omics_book.runner.exercises import Exercise

type Namespace = dict[str, Any]


class _CheckArguments(NamedTuple):
    answer: Any
    expected: Any
    test: Any
    within: float


def run_hidden_test(exercise: Exercise, submitted_cells: Sequence[str], namespace: Namespace) -> int:
    """Return 1 if the submitted code is right on the lesson's inputs and on the variant's.

    Otherwise raise AssertionError, with the status as its message.
    """
    original = _evaluate_check_arguments(exercise, namespace)
    if not is_answer_correct(*original):
        raise AssertionError("blank" if original.answer is ... else "incorrect")
    with capture_output(), _preserve_namespace(namespace):
        exec(f"{exercise.setup}\n{exercise.variant}", namespace)
        with _preserve_namespace(namespace):
            exec(exercise.answer, namespace)
            expected = _evaluate_check_arguments(exercise, namespace).answer
        for cell in submitted_cells:
            with suppress(Exception):  # an error in a scratch cell does not invalidate the answer
                exec(_remove_setup_statements(cell, exercise.setup), namespace)
        actual = _evaluate_check_arguments(exercise, namespace).answer
    if not is_answer_correct(
        actual, set(expected) if isinstance(original.expected, set) else expected, None, original.within
    ):
        raise AssertionError("hard_coded")
    return 1


def _evaluate_check_arguments(exercise: Exercise, namespace: Namespace) -> _CheckArguments:
    def pack_check_arguments(
        answer: Any, expected: Any, test: Any = None, within: float = 0.01, **_: Any
    ) -> _CheckArguments:
        return _CheckArguments(answer, expected, test, within)

    return eval(
        exercise.check.replace("ob.check_answer(", "_collect(", 1), namespace | {"_collect": pack_check_arguments}
    )


def _remove_setup_statements(cell: str, setup: str) -> str:
    """Return ``cell`` without the statements of ``setup``, which would undo the variant."""
    setup_statements = set(map(ast.unparse, ast.parse(setup).body))
    statements = map(ast.unparse, ast.parse(TransformerManager().transform_cell(cell)).body)
    return "\n".join(statement for statement in statements if statement not in setup_statements)


@contextmanager
def _preserve_namespace(namespace: Namespace) -> Iterator[None]:
    """Undo the block's assignments. A copy would not do, since the lesson's functions read ``namespace`` itself."""
    saved = dict(namespace)
    try:
        yield
    finally:
        for name in namespace.keys() - saved.keys():
            del namespace[name]
        namespace.update(saved)

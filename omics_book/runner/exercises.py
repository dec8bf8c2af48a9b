"""Expansion of one source cell into an exercise's starter code, check and solution. See docs/contributing.md."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nbformat import NotebookNode

_BLANK_MARKER = "# Fill in:"
_VARIANT = re.compile(r"^# Variant: (.+)\n", re.M)


@dataclass(frozen=True)
class Exercise:
    """The code of an exercise.

    ``solution`` is ``setup``, which is given, then ``answer``, the call of ``check_answer`` and a discussion.
    ``variant`` changes the inputs between ``setup`` and ``answer``, for the hidden test.
    """

    starter: str
    check: str
    solution: str
    setup: str
    variant: str
    answer: str


def expand_exercises(cells: Iterable[NotebookNode], *, student: bool) -> list[NotebookNode]:
    """Return ``cells`` with each exercise and quiz expanded. Solutions are collapsed, or omitted if ``student``."""
    expanded = []
    for cell in cells:
        if "exercise" in cell.metadata.tags:
            exercise = parse_exercise(cell.source)
            expanded.append(_create_generated_cell(cell, "start", exercise.starter))
            expanded.append(_create_generated_cell(cell, "check", exercise.check, "check", "remove-input"))
            cell.metadata.tags[cell.metadata.tags.index("exercise")] = "solution"
            cell.source = exercise.solution
        if "quiz" in cell.metadata.tags:
            source = f"# Run this cell to show the quiz.\nob.show_quiz({cell.source!r})"
            cell = _create_generated_cell(cell, "quiz", source, "remove-input")
        if "solution" in cell.metadata.tags:
            if student:
                continue
            cell.metadata["jupyter"] = {"source_hidden": True, "outputs_hidden": True}
        expanded.append(cell)
    for cell in expanded:
        if "remove-input" in cell.metadata.tags:
            cell.metadata["jupyter"] = {"source_hidden": True}
    return expanded


def parse_exercise(source: str) -> Exercise:
    """Split ``source``. The starter has ``...`` for each marked value, and the check has the closing comments."""
    solution = _VARIANT.sub("", source)
    lines, tree = solution.splitlines(), ast.parse(solution)
    checks = [node for node in tree.body if ast.unparse(node).startswith("ob.check_answer(")]
    blanks = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign | ast.Return)
        and (
            _BLANK_MARKER in lines[_get_line_slice(node)][-1]
            or lines[max(node.lineno - 2, 0)].lstrip().startswith(_BLANK_MARKER)
        )
    ]
    if len(checks) != 1 or not blanks:
        raise ValueError(f"An exercise needs a value marked '{_BLANK_MARKER}' and one ob.check_answer:\n{source}")
    check_span = _get_line_slice(checks[0])
    starter = lines[: check_span.start]
    for node in sorted(blanks, key=lambda node: node.lineno, reverse=True):
        target = "return" if isinstance(node, ast.Return) else f"{ast.unparse(node.targets[0])} ="
        comment = "".join(lines[_get_line_slice(node)][-1].partition(_BLANK_MARKER)[1:])
        starter[_get_line_slice(node)] = [f"{' ' * node.col_offset}{target} ...  {comment}".rstrip()]
    explanation = " ".join(line[2:] for line in lines[check_span.stop :] if line.startswith("# "))
    title = "# Run this cell to check your answer."  # JupyterLab shows the first line of a collapsed cell
    variant = _VARIANT.search(source)
    setup = source[: variant.start()] if variant else ""
    return Exercise(
        starter="\n".join(starter).strip(),
        check=f"{title}\n{ast.unparse(checks[0]).removesuffix(')')}, explanation={explanation!r})",
        solution=solution,
        setup=setup,
        variant="\n".join(_VARIANT.findall(source)),
        answer="\n".join(lines[setup.count("\n") : check_span.start]),
    )


def _get_line_slice(node: ast.stmt) -> slice:
    return slice(node.lineno - 1, node.end_lineno)


def _create_generated_cell(original: NotebookNode, role: str, source: str, *tags: str) -> NotebookNode:
    from nbformat.v4 import new_code_cell

    inherited = [tag for tag in original.metadata.tags if tag not in ("exercise", "quiz")]
    return new_code_cell(source, id=f"{original.id}-{role}", metadata={"tags": [*inherited, "generated", *tags]})

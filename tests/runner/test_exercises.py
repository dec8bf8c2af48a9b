"""The content of a student's copy. tests/site/test_course.py tests each starter and solution against its check."""

import ast
import builtins
import symtable

import jupytext
import pytest

from omics_book.runner.exercises import parse_exercise
from omics_book.runner.sources import list_lesson_notebook_paths, read_notebook
from omics_lib.paths import NOTEBOOK_DIRECTORY

SOURCES = [*sorted(NOTEBOOK_DIRECTORY.glob("*.py")), *list_lesson_notebook_paths()]
SOLUTION = """given = 2
# Variant: given = 3
def doubled(value):
    return given * value  # Fill in: twice the value
# Fill in: call it
four = doubled(
    2
)
ob.check_answer(four, 4, hint="Multiply.")
# Two twos are four."""


def test_parse_exercise_blanks_marked_values_and_extracts_check():
    exercise = parse_exercise(SOLUTION)
    assert exercise.starter.splitlines() == [
        "given = 2",
        "def doubled(value):",
        "    return ...  # Fill in: twice the value",
        "# Fill in: call it",
        "four = ...",
    ]
    assert exercise.check.endswith("\nob.check_answer(four, 4, hint='Multiply.', explanation='Two twos are four.')")
    assert exercise.variant == "given = 3" and "Variant" not in exercise.solution
    with pytest.raises(ValueError, match="Fill in"):
        parse_exercise(SOLUTION.replace("Fill in", "Note"))


def find_global_names(cell):
    """Return the global names that a cell assigns, and those that it only reads."""
    tables = [symtable.symtable(cell.source, "cell", "exec")]
    assigned = {symbol.get_name() for symbol in tables[0].get_symbols() if symbol.is_assigned() or symbol.is_imported()}
    for table in tables:
        tables += table.get_children()
    read = {symbol.get_name() for table in tables for symbol in table.get_symbols() if symbol.is_global()}
    # symtable lists the variables of an inlined comprehension as globals, although they do not outlive it.
    temporary = {"_", *(symbol.get_name() for symbol in tables[0].get_symbols() if symbol.is_comp_iter())}
    return assigned - temporary, read - assigned - temporary - set(dir(builtins))


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.stem)
def test_student_copy_neither_contains_nor_needs_solutions(source):
    teacher, student = (read_notebook(source, student=student).cells for student in (False, True))
    assert not any(cell.get("outputs") or "solution" in cell.metadata.tags for cell in student)
    assert [cell for cell in student if "show_quiz" in cell.source] == [
        cell for cell in teacher if "show_quiz" in cell.source
    ]
    text = "\n".join(ast.unparse(ast.parse(cell.source)) for cell in student if cell.id.endswith(("-start", "-check")))
    cells = [cell for cell in teacher if cell.cell_type == "code"]
    names_by_cell = [
        find_global_names(cell) for cell in cells if not {"solution", "generated"} & set(cell.metadata.tags)
    ]
    shared_names = set().union(*(assigned | read for assigned, read in names_by_cell))
    solution_names = set()
    for start, solution in zip(cells, cells[2:], strict=False):
        if start.id.endswith("-start"):
            starter_nodes = {ast.unparse(node) for node in ast.walk(ast.parse(start.source))}
            blanked = [
                node.value
                for node in ast.walk(ast.parse(solution.source.partition("ob.check_answer(")[0]))
                if isinstance(node, ast.Assign | ast.Return) and ast.unparse(node) not in starter_nodes
            ]
            answers = [ast.unparse(value) for value in blanked if not isinstance(value, ast.Constant)]
            assert [answer for answer in answers if answer in text] == []
            assert find_global_names(start)[0] & shared_names == set(), (
                "an exercise reassigns a name that other cells use"
            )
            assert find_global_names(start)[1] & solution_names == set(), "an exercise depends on an earlier solution"
            solution_names |= find_global_names(solution)[0]


@pytest.mark.parametrize("source", list_lesson_notebook_paths(), ids=lambda source: source.stem)
def test_every_lesson_exercise_has_a_variant(source):
    cells = jupytext.read(source, fmt="py:percent").cells
    assert all(parse_exercise(cell.source).variant for cell in cells if "exercise" in cell.metadata.get("tags", []))

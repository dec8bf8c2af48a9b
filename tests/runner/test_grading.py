"""Grading of returned notebooks, on a small lesson."""

import nbformat
import pandas as pd

from omics_book.runner import grading
from omics_book.runner.grading import grade_submissions
from omics_book.runner.sources import read_notebook

EXERCISE = """
# %% tags=["exercise"]
value = 2
# Variant: value = 3
doubled_{0} = 2 * value  # Fill in: twice the value
ob.check_answer(doubled_{0}, 4, hint="Multiply.")
"""
# Each submission is the code of an answer cell, with "#+" before a cell that the student adds.
SUBMISSIONS = [
    ("value = 2\nANSWER = value + value", "correct"),
    ("value = 2\nANSWER = 4", "hard_coded"),
    ("value = 2\nANSWER = value", "incorrect"),
    ("value = 2\nANSWER = ...", "blank"),
    ("ANSWER = 1 / 0", "error"),
    ("while True: pass", "timeout"),
    ("value = 2\nANSWER = ...#+undefined#+%time ANSWER = 2 * value", "correct"),
    ("import os; os._exit(1)", "not_run"),
]


def test_each_answer_is_graded_independently_and_corrupt_file_is_reported(write, tmp_path, monkeypatch):
    source = write("# %%\nimport omics_book as ob\n" + "".join(map(EXERCISE.format, range(8))), "lesson.py")
    monkeypatch.setattr(grading, "list_lesson_notebook_paths", lambda: [source])
    notebook = read_notebook(source, student=True)
    for number, cell in enumerate([cell for cell in notebook.cells if cell.id.endswith("-start")]):
        cell.source, *added = SUBMISSIONS[number][0].replace("ANSWER", f"doubled_{number}").split("#+")
        index = notebook.cells.index(cell) + 1
        notebook.cells[index].source = "print('Right.')"  # the lesson's own check replaces this one
        notebook.cells[index:index] = map(nbformat.v4.new_code_cell, added)
    write(nbformat.writes(notebook), "returned/student_1/renamed.ipynb")
    write(nbformat.writes(notebook), "returned/student_1/.ipynb_checkpoints/renamed.ipynb")
    write("{", "returned/truncated.ipynb")

    grade_submissions(tmp_path / "returned", tmp_path / "marks", timeout=10, jobs=1)

    marks = pd.read_csv(tmp_path / "marks/marks.tsv", sep="\t", index_col="file")
    graded, corrupt = (row for _, row in marks.iterrows())
    assert list(graded.filter(like="exercise_")) == [status for _, status in SUBMISSIONS]
    assert (graded["marks"], graded["max_marks"]) == (2, 8)
    assert pd.isna(corrupt["marks"]) and "cannot be read" in corrupt["note"]
    assert "run_hidden_test" not in (tmp_path / "marks/executed/student_1/renamed.ipynb").read_text(encoding="utf-8")

"""The notebooks' jupytext sources, and the cells that each audience gets."""

import ast
import re
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from omics_book.runner.exercises import expand_exercises
from omics_lib.papers.catalogue import find_chapter
from omics_lib.paths import BOOK_DIRECTORY, NOTEBOOK_DIRECTORY

if TYPE_CHECKING:
    from nbformat import NotebookNode

DECLARATION = re.compile(r"^(\w+) = (.+?)  # (.+)$", re.M)  # a line of the parameters cell
SOURCE_KEY = "omics_source"  # the notebook metadata that identifies a returned lesson
type Audience = Literal["chapter", "study", "report"]


def get_chapter_notebook_path(chapter: str) -> Path:
    return NOTEBOOK_DIRECTORY / f"{find_chapter(chapter).name}.py"


def list_lesson_notebook_paths() -> list[Path]:
    return sorted((BOOK_DIRECTORY / "lessons").glob("*.py"))


def read_declared_parameters(chapter: str) -> dict[str, tuple[Any, str]]:
    """Return the default and the description of each ``name = default  # description`` line of the parameters cell."""
    cell = (
        get_chapter_notebook_path(chapter)
        .read_text(encoding="utf-8")
        .split('tags=["parameters"]')[1]
        .split("\n# %%")[0]
    )
    declarations = DECLARATION.findall(cell)
    return {name: (ast.literal_eval(default), description) for name, default, description in declarations}


def read_notebook(source: Path, *, student: bool = False) -> NotebookNode:
    """Return ``source`` as a notebook with stable cell ids. Solutions are collapsed, or omitted if ``student``."""
    import jupytext  # slow to import, and `omics-book params` does not need it

    notebook = jupytext.read(source, fmt="py:percent")
    notebook.metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    notebook.metadata[SOURCE_KEY] = {"name": source.stem, "version": version("omics-book")}
    for index, cell in enumerate(notebook.cells):
        cell.id, cell.metadata = f"cell-{index}", {"tags": cell.metadata.get("tags", [])}
    notebook.cells = expand_exercises(notebook.cells, student=student)
    return notebook


def write_notebook(notebook: NotebookNode, path: Path) -> None:
    import nbformat

    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, path)


def assemble_notebook(
    source: Path, parameters: Mapping[str, Any], *, audience: Audience | None = None, story: Path | None = None
) -> NotebookNode:
    """Return the notebook to execute.

    A chapter has every cell. The other audiences lose the cells tagged "teaching", and those tagged "paper" if the
    data is unrelated to the paper: the user's files, or a study whose ``story`` notebook has code. The story's
    leading Markdown cells come first, and its other cells precede the last cell, which writes the record.
    """
    has_user_files = parameters.get("dataset") == "own"
    audience = audience or ("study" if story else "report" if has_user_files or parameters.get("title") else "chapter")
    story_cells = read_notebook(story).cells if story else []
    first_code = next((index for index, cell in enumerate(story_cells) if cell.cell_type == "code"), len(story_cells))
    introduction, discussion = story_cells[:first_code], story_cells[first_code:]
    for cell in story_cells:
        cell.id = f"story-{cell.id}"
    for cell in discussion:
        cell.metadata.tags.append("story")

    excluded_tags = set()
    if audience != "chapter":
        excluded_tags = {"teaching", "paper"} if has_user_files or discussion else {"teaching"}
    notebook = read_notebook(source)
    *cells, last_cell = (cell for cell in notebook.cells if excluded_tags.isdisjoint(cell.metadata.tags))
    notebook.cells = [*introduction, *cells, *discussion, last_cell]
    notebook.metadata["omics"] = {"audience": audience, "paper": "paper" not in excluded_tags}
    return notebook

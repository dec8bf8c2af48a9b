"""The source tree that Jupyter Book renders: the book's pages and the executed notebooks."""

import os
import re
import shlex
from base64 import b64decode
from pathlib import Path

import nbformat
import yaml
from jinja2 import Environment, StrictUndefined
from nbformat.v4 import new_markdown_cell

from omics_book.report import widgets
from omics_book.report.citations import read_references
from omics_book.runner import api_reference
from omics_book.runner.files import list_files, write_file
from omics_book.runner.pages import SitePage
from omics_book.runner.presentation import (
    Cells,
    create_html_cell,
    get_cell_html,
    get_cell_tags,
    get_output_html,
    prepare_cells_for_display,
    render_template,
)
from omics_book.runner.sources import read_notebook, write_notebook
from omics_book.runner.wheel import write_wheel
from omics_lib.papers.chapter import format_parameter_value
from omics_lib.paths import BOOK_DIRECTORY, CONTENT_DIRECTORY, DATA_DIRECTORY

_CODE_TOGGLE = '<label><input type="checkbox" id="show-code"> Show the code</label>'
_EXERCISE_NOTE = (
    '<p class="exercise-note">Try it in <a href="{}" download>the notebook</a>, which checks your answer.</p>'
)
_EXAMPLE_CHANGES: dict[str, dict[str, object]] = {
    "your_study": {"min_log2_fold_change": 1},
    "social_insects": {"alpha": 0.05},
    "vinclozolin": {"top": 500},
    "hybrid_fish": {"rank": 4},
    "vervet": {"vectors": 6},
}


def write_book_sources(pages: list[SitePage], site: Path, book: Path) -> None:
    """Write the sources to ``book``. Markdown pages are Jinja templates, so that their numbers come from the runs."""
    for directory in (BOOK_DIRECTORY / "_static", CONTENT_DIRECTORY / "docs"):
        for name in list_files(directory):  # copytree would also copy the permissions of a read-only install
            write_file(book / directory.name / name, (directory / name).read_bytes())
    write_file(book / "_static" / "widgets.css", widgets.read_styles().encode())
    write_file(book / "_static" / "widgets.js", widgets.build_script().encode())
    write_file(book / "data.md", (DATA_DIRECTORY / "README.md").read_bytes())
    executed_pages = [page for page in pages if page.record]
    context = {
        "pages": executed_pages,
        "runs": {page.path: page.record.get("headline") for page in executed_pages},
        "api": api_reference,
        "works": read_references(),
        "wheel": write_wheel(site).name,
        "repository": os.environ.get("OMICS_BOOK_REPOSITORY", ""),
        "citation": yaml.safe_load((CONTENT_DIRECTORY / "CITATION.cff").read_text(encoding="utf-8")),
    }
    templates = Environment(undefined=StrictUndefined, trim_blocks=True, comment_start_string="{##")
    for source in [*BOOK_DIRECTORY.glob("*.md"), BOOK_DIRECTORY / "_toc.yml"]:
        text = templates.from_string(source.read_text(encoding="utf-8")).render(context)
        write_file(book / source.name, text.encode())
    for page in executed_pages:
        notebook = nbformat.read(site / page.path / "notebook.ipynb", as_version=4)
        siblings = [other for other in pages if page.chapter and other.chapter == page.chapter]
        notebook.cells = _format_page_cells(prepare_cells_for_display(notebook, page.record), page, siblings)
        write_notebook(notebook, book / page.path / "index.ipynb")
        if page.audience == "chapter":
            write_notebook(read_notebook(page.source, student=True), site / page.path / page.student_notebook_name)
        if cover := re.search(r'<figure class="cover">.*?base64,([^"]+)', "".join(map(get_cell_html, notebook.cells))):
            write_file(book / page.path / "cover.svg", b64decode(cover[1]))


def format_run_command(page: SitePage, changes: dict[str, object]) -> str:
    """Return the command that repeats ``page``, or that runs its analysis with ``changes`` and without its story."""
    parameters = page.parameters | changes
    flags = [word for name, value in parameters.items() for word in ("-p", name, format_parameter_value(value))]
    story = ["--story", page.story.stem] if page.story and not changes else []
    return shlex.join(["omics-book", "run", page.chapter, *flags, *story, "-o", "changed" if changes else "my_run"])


def _format_page_cells(source_cells: Cells, page: SitePage, siblings: list[SitePage]) -> Cells:
    cells = []
    for cell in source_cells:
        if "solution" in get_cell_tags(cell):
            cells.append(create_html_cell(_EXERCISE_NOTE.format(page.student_notebook_name)))
            get_cell_tags(cell).append("hide-cell")
            cell.metadata["mystnb"] = {"code_prompt_show": "Show solution", "code_prompt_hide": "Hide solution"}
        for output in filter(get_output_html, cell.get("outputs", [])):  # the page already has a title
            output.data["text/html"] = re.sub("<h1>.*?</h1>", "", get_output_html(output))
        cells.append(cell)
    if page.audience == "study":
        cells = _insert_chapter_link(cells, page, siblings[0])
    examples = [{}, _EXAMPLE_CHANGES[page.chapter]] if page.chapter else []
    commands = [format_run_command(page, changes) for changes in examples]
    footer = render_template("page_footer.html", page=page, siblings=siblings, commands=commands, record=page.record)
    return [*cells, new_markdown_cell(f"## Run it yourself\n\n```{{raw}} html\n{footer}\n```")]


def _insert_chapter_link(cells: Cells, page: SitePage, chapter_page: SitePage) -> Cells:
    """A study's page omits the teaching cells, so link to its chapter after the summary and the story."""
    chapter_title = re.findall(r"^# # ([^:\n]+)", page.source.read_text(encoding="utf-8"), re.M)[0]
    is_introduction = ["story" in get_cell_tags(cell) or 'class="opening"' in get_cell_html(cell) for cell in cells]
    end = max((number for number, matches in enumerate(is_introduction, 1) if matches), default=0)
    title = [] if page.story else [new_markdown_cell(f"# {chapter_title}: the analysis of {page.label}")]
    link = f"[{chapter_title}](../../{chapter_page.path}/index)"
    note = new_markdown_cell(f"*The full analysis follows. The chapter {link} explains each step.*")
    return [*title, *cells[:end], note, create_html_cell(_CODE_TOGGLE), *cells[end:]]

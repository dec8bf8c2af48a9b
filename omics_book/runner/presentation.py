"""What the report and the site share: an executed notebook's cells as they are displayed, templates and maths."""

import re
from collections.abc import Iterator
from copy import deepcopy
from html import unescape
from itertools import count
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from latex2mathml.converter import convert
from nbformat import NotebookNode, v4

from omics_book.report import widgets
from omics_book.report.widgets import METADATA_KEY
from omics_book.runner.record import RunRecord
from omics_book.runner.sources import read_declared_parameters

type Cells = list[NotebookNode]
_BODY_LEVEL = 7  # the level of a cell that is not a heading
_TEMPLATES = Environment(loader=PackageLoader("omics_book.runner"), autoescape=True, undefined=StrictUndefined)


def prepare_cells_for_display(notebook: NotebookNode, record: RunRecord) -> Cells:
    """Return the cells to display, without the checks, which need a kernel. ``notebook`` is not modified."""
    cells = [deepcopy(cell) for cell in notebook.cells if "check" not in get_cell_tags(cell)]
    for cell in cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if METADATA_KEY not in output.get("metadata", {})]
    cells = [_create_parameter_table(record) if "parameters" in get_cell_tags(cell) else cell for cell in cells]
    cells = _remove_skipped_steps(
        _move_story_after_summary([part for cell in cells for part in _split_at_headings(cell)])
    )
    figure_numbers = count(1)
    for cell in cells:
        for output in filter(get_output_html, cell.get("outputs", [])):
            html = _number_figures(
                get_output_html(output), figure_numbers, is_collapsed="solution" in get_cell_tags(cell)
            )
            if not notebook.metadata.get("omics", {}).get("paper", True):
                html = re.sub(r'<span class="paper">.*?</span>', "", html)
            output.data["text/html"] = html
    return cells


def _number_figures(html: str, numbers: Iterator[int], *, is_collapsed: bool) -> str:
    """Give each visible figure the next of ``numbers``, and remove the number of a figure in a collapsed element."""
    collapsed_depth = int(is_collapsed)

    def renumber_figure(match: re.Match[str]) -> str:
        nonlocal collapsed_depth
        if match[1]:
            collapsed_depth += -1 if match[1].startswith("/") else 1
            return match[0]
        return "" if collapsed_depth else f'<strong class="number">Figure {next(numbers)}. </strong>'

    return re.sub(r'<(/?details)\b|<strong class="number">Figure \d+\. </strong>', renumber_figure, html)


def get_cell_tags(cell: NotebookNode) -> list[str]:
    return cell.metadata.setdefault("tags", [])


def get_output_html(output: NotebookNode) -> str:
    return output.get("data", {}).get("text/html", "")


def get_cell_html(cell: NotebookNode) -> str:
    return "".join(map(get_output_html, cell.get("outputs", [])))


def create_html_cell(html: str) -> NotebookNode:
    output = v4.new_output("display_data", {"text/html": html})
    return v4.new_code_cell("...", metadata={"tags": ["remove-input"]}, outputs=[output])  # Sphinx skips an empty cell


def _create_parameter_table(record: RunRecord) -> NotebookNode:
    declared = read_declared_parameters(record["chapter"])
    return create_html_cell(render_template("parameters.html", declared=declared, in_force=record.get("in_force", {})))


def _split_at_headings(cell: NotebookNode) -> Iterator[NotebookNode]:
    if cell.cell_type != "markdown" or "```" in cell.source:
        yield cell
        return
    for text in filter(str.strip, re.split(r"^(?=#{1,6} )", cell.source, flags=re.M)):
        yield v4.new_markdown_cell(text.strip(), metadata=deepcopy(cell.metadata))


def _parse_heading(cell: NotebookNode) -> tuple[int, str]:
    """Return the level and the title of the heading that ``cell`` starts with."""
    match = re.match(r"(#{1,6}) (.+)", cell.source) if cell.cell_type == "markdown" else None
    return (len(match[1]), match[2]) if match else (_BODY_LEVEL, "")


def _get_skip_reason(cell: NotebookNode) -> str | None:
    """Return the argument of the cell's ``show_skipped`` call, which may be "", or None if it was not skipped."""
    match = re.search(r'<p class="needs" data-needs="([^"]*)"', get_cell_html(cell))
    return unescape(match[1]) if match else None


def _remove_skipped_steps(cells: Cells) -> Cells:
    """Remove skipped cells, and sections with no other output. Name them in one line before the last section."""
    retained: Cells = []
    titles_by_requirement: dict[str, list[str]] = {}
    index = 0
    while index < len(cells):
        level, title = _parse_heading(cells[index])
        boundaries = (end for end in range(index + 1, len(cells)) if _parse_heading(cells[end])[0] <= level)
        section = cells[index : next(boundaries, len(cells))]
        requirements = [_get_skip_reason(cell) for cell in section if cell.get("outputs")]
        if requirements and None not in requirements:
            if requirement := next(filter(None, requirements), ""):
                titles_by_requirement.setdefault(requirement, []).extend([title] if title else [])
            index += len(section)
        else:
            retained.append(cells[index])
            index += 1
    if titles_by_requirement:
        section_starts = [index for index, cell in enumerate(retained) if _parse_heading(cell)[0] == 2]
        note = create_html_cell(render_template("skipped.html", steps=titles_by_requirement))
        retained.insert(max(section_starts, default=len(retained)), note)
    return retained


def _move_story_after_summary(cells: Cells) -> Cells:
    """Move the cells tagged "story" to directly after the summary."""
    story = [cell for cell in cells if "story" in get_cell_tags(cell)]
    others = [cell for cell in cells if "story" not in get_cell_tags(cell)]
    index = next((number for number, cell in enumerate(others, 1) if 'class="opening"' in get_cell_html(cell)), 0)
    return [*others[:index], *story, *others[index:]]


def render_mathml(latex: str, *, block: bool) -> str:
    """Convert ``latex`` to MathML, which browsers render without a script or the network."""
    mathml = convert(latex.strip(), display="block" if block else "inline")
    return f'<div class="equation">{mathml}</div>' if block else mathml


def render_template(name: str, **context: Any) -> str:
    return _TEMPLATES.get_template(name).render(widgets=widgets, **context)

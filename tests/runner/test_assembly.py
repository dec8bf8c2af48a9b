"""The cells that are executed for each audience, and their order on the page."""

import re

import pytest
from nbformat import v4

from omics_book.runner.presentation import create_html_cell, get_cell_html, prepare_cells_for_display
from omics_book.runner.sources import assemble_notebook

SOURCE = """# %% [markdown] tags=["teaching"]
# # Chapter

# %%
analysis

# %% tags=["paper"]
beside

# %%
closing
"""
STORY = "# %% [markdown]\n# # Study\n\n# %%\nclaim\n\n# %% [markdown]\n# Moral\n"


@pytest.mark.parametrize(
    ("parameters", "audience", "cells"),
    [
        ({"dataset": "simulated"}, None, ["# Chapter", "analysis", "beside", "closing"]),
        ({"dataset": "paper"}, "study", ["analysis", "beside", "closing"]),
        ({"dataset": "paper", "title": "Mine"}, None, ["analysis", "beside", "closing"]),
        ({"dataset": "own"}, None, ["analysis", "closing"]),
    ],
)
def test_cells_are_selected_by_audience(parameters, audience, cells, write):
    assert [
        cell.source for cell in assemble_notebook(write(SOURCE, "a.py"), parameters, audience=audience).cells
    ] == cells


def test_story_executes_last_and_is_displayed_after_summary(write):
    notebook = assemble_notebook(write(SOURCE, "a.py"), {}, audience="study", story=write(STORY, "b.py"))
    assert [cell.source for cell in notebook.cells] == ["# Study", "analysis", "claim", "Moral", "closing"]
    figure = '<strong class="number">Figure {}. </strong><span class="paper"> After the paper</span>'.format
    notebook.cells[1].outputs, notebook.cells[2].outputs = (create_html_cell(figure(n)).outputs for n in (1, 2))
    notebook.cells.insert(1, create_html_cell('<div class="opening">'))
    cells = prepare_cells_for_display(notebook, {})
    assert [cell.source for cell in cells] == ["# Study", "...", "claim", "Moral", "analysis", "closing"]
    assert [get_cell_html(cells[index]) for index in (2, 4)] == [figure(n).partition("<span")[0] for n in (1, 2)]


def test_story_without_code_keeps_paper_cells(write):
    notebook = assemble_notebook(
        write(SOURCE, "a.py"), {}, audience="study", story=write("# %% [markdown]\n# # Ants\n", "b.py")
    )
    assert [cell.source for cell in notebook.cells] == ["# Ants", "analysis", "beside", "closing"]


def test_skipped_steps_are_merged_into_one_note():
    def create_skipped_cell(requirement=""):
        return create_html_cell(f'<p class="needs" data-needs="{requirement}">')

    markdown_cell, executed_cell = (
        v4.new_markdown_cell,
        v4.new_code_cell("ran", outputs=create_html_cell("<p>").outputs),
    )
    cells = [
        markdown_cell("## Analysis\n\n### Tensor"),
        markdown_cell("Why."),
        create_skipped_cell("DNA"),
        create_skipped_cell(),
        markdown_cell("### PCA"),
        executed_cell,
        create_skipped_cell(),
        markdown_cell("## Overlap\n\n### Scan"),
        create_skipped_cell("DNA"),
        markdown_cell("## Notes"),
        markdown_cell("## Methods"),
        create_html_cell("<p>"),
    ]
    displayed = prepare_cells_for_display(v4.new_notebook(cells=cells), {})
    assert [cell.source for cell in displayed] == [
        "## Analysis",
        "### PCA",
        "ran",
        "## Notes",
        "...",
        "## Methods",
        "...",
    ]
    assert re.findall("Tensor|Overlap|Scan|PCA|DNA", get_cell_html(displayed[4])) == ["Tensor", "Overlap", "DNA"]


def test_only_visible_figures_are_numbered():
    figure = '<strong class="number">Figure 9. </strong>'
    cells = [
        create_html_cell(html) for html in (f"<details><details></details>{figure}</details>{figure}", figure, figure)
    ]
    cells[1].metadata.tags.append("solution")
    displayed = prepare_cells_for_display(v4.new_notebook(cells=cells), {})
    assert [re.findall(r"Figure (\d)", get_cell_html(cell)) for cell in displayed] == [["1"], [], ["2"]]

"""The course on the built site. The build has run every exercise's starter and solution through its check."""

import json
import re
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from omics_book.runner.sources import list_lesson_notebook_paths
from omics_lib.paths import CONTENT_DIRECTORY

SITE_DIRECTORY = CONTENT_DIRECTORY / "_build" / "html"
LESSONS = [f"lessons/{source.stem}" for source in list_lesson_notebook_paths() if source.stem[0].isdigit()]
EXECUTED_PAGES = {
    path.parent.relative_to(SITE_DIRECTORY).as_posix() for path in SITE_DIRECTORY.glob("*/*/notebook.ipynb")
}


def find_verdicts(cell):
    html = "".join("".join(output.get("data", {}).get("text/html", "")) for output in cell.get("outputs", []))
    return re.findall(r'class="check" data-verdict="(\w+)"', html)


@pytest.mark.parametrize("page", sorted(EXECUTED_PAGES.union(LESSONS)))
def test_checks_reject_starters_and_accept_solutions(page):
    cells = json.loads((SITE_DIRECTORY / page / "notebook.ipynb").read_text(encoding="utf-8"))["cells"]
    solved_count = 0
    for check_cell, cell in pairwise(cells):
        if "solution" in cell["metadata"].get("tags", []):
            verdicts = find_verdicts(check_cell) + find_verdicts(cell)
            assert verdicts == ["empty", "right"], "".join(cell["source"])
            solved_count += 1
    assert solved_count >= 3 or page not in LESSONS


@pytest.mark.parametrize("page", LESSONS)
def test_lesson_has_glossary_links_api_links_and_quiz(page):
    html = (SITE_DIRECTORY / page / "index.html").read_text(encoding="utf-8")
    for kind, target in (("term", "glossary.html"), ("api", "api.html")):
        anchors = re.findall(rf'<a class="{kind}" href="../../{target}#([^"]+)"', html)
        assert anchors and set(anchors) <= set(
            re.findall(r'id="([^"]+)"', (SITE_DIRECTORY / target).read_text(encoding="utf-8"))
        )
    assert html.count('class="quiz"') >= 3


def test_quiz_supports_keyboard(site_url, open_page):
    page = open_page(site_url, "lessons/0_counts/index.html")
    quiz = page.locator(".quiz").nth(-3)  # the closing questions follow one another
    feedback = quiz.locator("[data-verdict]:visible")
    quiz.get_by_role("radio").first.focus()
    expect(feedback).to_have_count(0)
    page.keyboard.press("Space")
    expect(feedback).to_contain_text("No.")
    page.keyboard.press("ArrowDown")
    expect(feedback).to_contain_text("Right.")
    page.keyboard.press("Tab")
    expect(page.locator(".quiz").nth(-2).get_by_role("radio").first).to_be_focused()


def test_lesson_page_offers_student_copy_and_shows_no_check(site_url, open_page, download_file):
    page = open_page(site_url, "lessons/0_counts/index.html")
    assert page.locator(".check:visible").count() == 0
    notebook = json.loads(download_file(page.locator(".exercise-note a").first).read_text(encoding="utf-8"))
    tags = {tag for cell in notebook["cells"] for tag in cell["metadata"]["tags"]}
    assert "check" in tags and "solution" not in tags


def test_false_list_column_is_visible_on_phone(site_url, open_page):
    page = open_page(site_url, "lessons/which_list/index.html", "phone")
    box = page.get_by_role("columnheader", name="False lists").first.bounding_box()
    assert box["x"] + box["width"] <= page.viewport_size["width"]


@pytest.mark.parametrize("query", ["negative binomial", "normalization"])
def test_search_finds_standard_term_in_glossary(query, site_url, open_page):
    expect(open_page(site_url, f"search.html?q={query}").locator("#search-results")).to_contain_text("Glossary")

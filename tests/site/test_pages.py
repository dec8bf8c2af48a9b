"""The built site."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from functools import cache
from html import unescape
from urllib.parse import urldefrag

import pytest
import yaml
from playwright.sync_api import expect
from support import run_command

from omics_book.runner.cli import app
from omics_book.runner.files import list_files
from omics_lib.papers.catalogue import find_chapter
from omics_lib.papers.social_insects.analysis import load_wasp_results
from omics_lib.paths import BOOK_DIRECTORY, CONTENT_DIRECTORY

SITE_DIRECTORY = CONTENT_DIRECTORY / "_build" / "html"
PAGES = sorted(
    path.relative_to(SITE_DIRECTORY).as_posix()
    for path in SITE_DIRECTORY.rglob("*.html")
    if "_static" not in path.parts
)
RUNS = {
    f"{chapter}/{run.get('page', run['dataset'])}": run | {"main": run is runs[0]}
    for chapter, runs in yaml.safe_load((BOOK_DIRECTORY / "runs.yml").read_text()).items()
    for run in runs
    if (SITE_DIRECTORY / chapter / run.get("page", run["dataset"])).is_dir()
}


@cache
def read_anchors(file):
    return set(re.findall(r'id="([^"]*)"', file.read_text(encoding="utf-8")))


def assert_links_resolve(page, site_url):
    for link in set(page.evaluate("[...document.querySelectorAll('a[href]')].map(link => link.href)")):
        target, anchor = urldefrag(link)
        if target.startswith(site_url):
            file = SITE_DIRECTORY / target.removeprefix(f"{site_url}/")
            assert file.is_file(), link
            assert not anchor or anchor in read_anchors(file), link


@pytest.mark.parametrize("path", [path for path in PAGES if path.removesuffix("/index.html") not in RUNS])
def test_page_has_valid_layout_and_links(path, site_url, open_page, assert_layout):
    page = open_page(site_url, path, "phone")
    assert_layout(page)
    assert_links_resolve(page, site_url)


@pytest.mark.parametrize("path", RUNS)
def test_run_page_has_valid_layout_and_shows_answer_and_cells_for_audience(path, site_url, open_page, assert_layout):
    page, run = open_page(site_url, f"{path}/index.html", "phone"), RUNS[path]
    assert_layout(page)
    assert_links_resolve(page, site_url)
    record = json.loads((SITE_DIRECTORY / path / "run.json").read_text())
    assert page.locator("article h1").count() == 1
    answers, opens_with_claim = page.locator(".answer"), run["main"] and not path.startswith("your_study")
    expect(answers).to_have_count(2 if opens_with_claim else 1)
    expect(answers.first).to_be_in_viewport(ratio=1)
    if opens_with_claim:
        expect(answers.first).to_contain_text("The paper's claim")
        page.locator(".opening").last.evaluate("element => element.scrollIntoView({ block: 'center' })")
    expect(page.locator(f".kind.{record['data_kind']}")).to_be_in_viewport()
    expect(answers.last).to_contain_text(record["answer"][0])
    assert page.locator("p.skipped").count() <= 1 and page.locator("[data-needs]").count() == 0
    assert (page.locator(".tag_solution").count() > 0) == run["main"]
    assert (page.locator(".cell_input:visible").count() > 0) == run["main"]
    assert page.locator(".parameters").count() == 1
    if run["main"]:
        solution = page.locator(".tag_solution").first
        expect(solution.locator("pre").first).to_be_hidden()
        solution.locator("summary").first.click()
        expect(solution.locator("pre").first).to_be_visible()
    else:
        expect(page.get_by_text("explains each step").get_by_role("link")).to_be_visible()
        page.get_by_label("Show the code").check()
        expect(page.locator(".cell_input").first).to_be_visible()
    if "story" in run and record["data_kind"] != "simulated":
        assert page.locator(".omics .paper").count() == 0


@pytest.mark.parametrize("dataset", ["polistes", "polistes_dominula"])
def test_stored_wasp_results_match_run(dataset):
    if f"social_insects/{dataset}" not in RUNS:
        pytest.skip(f"{dataset} is not downloaded")
    headline = json.loads((SITE_DIRECTORY / "social_insects" / dataset / "run.json").read_text())["headline"]
    keys = ["genes", "component", "group_p", "outliers", "null_median_outliers", "discoveries", "confirmed_outliers"]
    expected = load_wasp_results().summary.loc[dataset, keys].to_dict()
    assert {key: headline[key] for key in keys} == pytest.approx(expected)


def test_explorer_starts_at_selected_component(device, site_url, open_page):
    component = json.loads((SITE_DIRECTORY / "social_insects/simulated/run.json").read_text())["headline"]["component"]
    explorer = open_page(site_url, "social_insects/simulated/index.html", device).locator(".explorer").first
    assert component > 1
    expect(explorer.locator("label")).to_have_text(f"Component {component}")


def test_site_works_from_file_urls(open_page, wait_for_widget):
    expect(
        wait_for_widget(open_page(SITE_DIRECTORY.as_uri(), "your_study/airway/index.html"), "omics-genes").locator(
            ".gene svg"
        )
    ).to_be_visible()


def test_search_finds_term(site_url, open_page):
    expect(open_page(site_url, "search.html?q=cophenetic").locator("#search-results")).to_contain_text("Hybrid fish")


def test_menu_opens_on_phone(site_url, open_page):
    page = open_page(site_url, "index.html", "phone")
    page.locator(".primary-toggle:visible").click()
    page.get_by_role("link", name="Glossary and notation").click()
    expect(page.locator("article h1")).to_contain_text("Glossary")


def test_sidebar_scrolls_to_current_page(site_url, open_page):
    expect(open_page(site_url, "cite.html").locator(".bd-sidebar-primary a.current")).to_be_in_viewport()


def read_page_commands(path):
    """Return the arguments of the two commands under "Run it yourself"."""
    html = (SITE_DIRECTORY / path / "index.html").read_text(encoding="utf-8").partition('id="run-it-yourself"')[2]
    return [shlex.split(unescape(command)) for command in re.findall("<pre>omics-book (.*?)</pre>", html)]


def test_page_command_gives_page_answer(tmp_path):
    path = "social_insects/airway"  # it has a story and several parameters
    run_command(*read_page_commands(path)[0], cwd=tmp_path)
    expected, actual = (
        json.loads((directory / "run.json").read_text(encoding="utf-8"))["answer"]
        for directory in (SITE_DIRECTORY / path, tmp_path / "my_run")
    )
    assert actual == expected


@pytest.mark.parametrize("path", RUNS)
def test_page_example_changes_one_parameter(path):
    options = (
        app.commands[name].make_context(name, arguments, **app.context_settings).params
        for name, *arguments in read_page_commands(path)
    )
    repeated, changed = (find_chapter(each["chapter"]).validate_parameters(dict(each["overrides"])) for each in options)
    assert sum(repeated[name] != changed[name] for name in repeated) == 1


def test_site_wheel_has_all_content_and_runs(tmp_path):
    (wheel,) = SITE_DIRECTORY.glob("*.whl")
    assert wheel.name in (SITE_DIRECTORY / "install.html").read_text(encoding="utf-8")
    shutil.unpack_archive(wheel, tmp_path, "zip")
    code = "from omics_book.runner import pages; print(pages.BOOK_DIRECTORY, len(pages.list_site_pages()))"
    assert str(tmp_path) in subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    for name in ("book", "data", "docs", "notebooks"):
        expected = {file for file in list_files(CONTENT_DIRECTORY / name) if "__pycache__" not in file}
        assert expected <= set(list_files(tmp_path / "omics_lib/content" / name))

"""The gene browser, tables and explorers, on a small report whose names contain markup and special characters."""

import json
import os
import subprocess
import sys
import time
from xml.etree import ElementTree

import nbformat
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from support import simulate_noise

import omics_book as ob
import omics_lib as ol
from omics_book import plotting
from omics_book.report import markup
from omics_book.runner.presentation import create_html_cell
from omics_book.runner.report import write_html_report
from omics_lib.paths import OUTPUT_VARIABLE

SCRIPT = "</script><img src=x onerror=alert(1)>"
SPECIAL_NAMES = [SCRIPT, "=1+1", '5" "long"', "two\nlines\tand a tab", "'quoted", "遺伝子", "007"]
X, GROUPS = simulate_noise(300, [3, 3])
X.iloc[:20, 3:] += np.linspace(9, 5, 20)[:, None]
X.iloc[20:30, 3:] -= 5
X.iloc[40, 0] = np.nan
X = X.rename(dict(zip(X.index, SPECIAL_NAMES, strict=False))).rename(columns={"s1": "<b>s1"})
GROUPS = GROUPS.rename({"s1": "<b>s1"}).replace("b", "b<i>")
TABLE = ol.differential(X, GROUPS).table[["effect", "p_value", "q_value"]]
TABLE = TABLE.assign(found_again=pd.Series({"g20": 0.8, "g21": 0.75}), **{SCRIPT: 1})


@pytest.fixture(scope="module")
def report_directory(tmp_path_factory):
    directory, cells = tmp_path_factory.mktemp("widgets"), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(OUTPUT_VARIABLE, str(directory))
        patch.setattr(markup, "display", lambda bundle, raw: cells.append(create_html_cell(bundle["text/html"])))
        report = ob.Report(summary=False)
        report.show_gene_browser(
            "Genes.",
            pd.concat({SCRIPT: TABLE, "dose": TABLE.assign(effect=-TABLE["effect"])}, names=["comparison", "gene"]),
            X,
            {SCRIPT: GROUPS, "dose": pd.Series([0, 1, 2, 4, 8, 16], X.columns, name="dose in mg")},
            names=pd.Series({"g100": "TP53", "g10": "TP53I3", "gone": "ALB"}),
            left_out=pd.Series({"gone": "<b>too few reads"}),
            pairs=pd.Series([1, 2, 3] * 2, X.columns),
            save="genes",
            simulated=True,
        )
        ratios = [np.nan, np.inf, -np.inf, *range(497)]
        sets = pd.DataFrame({"ratio": ratios, "genes": [f"A, B, C, {SCRIPT}, last{n}" for n in range(500)]})
        report.show_table("Sets.", sets, simulated=True)
        views = {str(n): (f"View {n}.", plotting.plot_bars(pd.Series([n]), "x")) for n in (1, 2, 3)}
        report.show_explorer("Rank", views, start="2", simulated=True)
    write_html_report(nbformat.v4.new_notebook(cells=cells), {"title": "", "inputs": {}, "versions": {}}, directory)
    return directory


@pytest.fixture
def report_page(report_directory, device, open_page):
    return open_page(report_directory.as_uri(), "report.html", device)


@pytest.fixture
def gene_browser(report_page, wait_for_widget):
    return wait_for_widget(report_page, "omics-genes")


def get_first_column(widget):
    return widget.locator("tbody td:first-child")


def test_exact_match_is_first_and_is_plotted(gene_browser):
    gene_browser.get_by_label("Search").fill("tp53")
    expect(get_first_column(gene_browser)).to_have_text(["TP53", "TP53I3"])
    assert {"TP53", "b<i>", *X.columns} <= set(
        gene_browser.locator(".gene text").evaluate_all("elements => elements.map(text => text.firstChild?.data)")
    )
    heights = gene_browser.locator(".gene circle").evaluate_all(
        "elements => elements.map(point => -point.cy.baseVal.value)"
    )
    assert np.corrcoef(heights, X.loc["g100"])[0, 1] > 0.9999


def test_search_accepts_list_and_plot_omits_missing_value(gene_browser):
    gene_browser.get_by_label("Search").fill("g40, TP53 nothing")
    assert set(get_first_column(gene_browser).all_inner_texts()) == {"g40", "TP53"}
    get_first_column(gene_browser).get_by_text("g40").click()
    expect(gene_browser.locator(".gene circle")).to_have_count(5)


def test_search_explains_unlisted_genes(gene_browser):
    gene_browser.get_by_label("Search").fill("alb")
    expect(gene_browser.locator(".status")).to_have_text("ALB (gone) was not tested: <b>too few reads.")
    gene_browser.get_by_label("Search").fill("TP53 NOPE alb")
    expect(gene_browser.locator(".status")).to_contain_text("too few reads. No gene here has the name or id NOPE.")
    gene_browser.get_by_label("Search").fill("g100")
    gene_browser.get_by_label("Fold change", exact=True).select_option("4 or more")
    expect(gene_browser.locator(".status")).to_have_text("The filters hide 1 matching gene.")


def test_filtered_download_keeps_text_and_escapes_formulas(gene_browser, download_file):
    gene_browser.get_by_label("Show").select_option("up, adjusted P < 0.05")
    path = download_file(gene_browser.get_by_role("button", name="Download"))
    expected = TABLE.query("q_value < 0.05 and effect > 0").sort_values("p_value")
    actual = ol.read_result(path).set_index("gene")
    assert list(actual.index) == list(expected.index) and set(SPECIAL_NAMES) <= set(actual.index)
    np.testing.assert_allclose(actual["p_value"], expected["p_value"], rtol=1e-9)
    assert "\t=1+1" not in path.read_text()


def test_stability_filter_applies_threshold(gene_browser):
    gene_browser.get_by_label("Show").select_option("significant and stable")
    expect(get_first_column(gene_browser)).to_have_text(["g20"])


def test_user_text_is_not_parsed_as_html(gene_browser, download_file):
    for gene in SPECIAL_NAMES:
        gene_browser.get_by_label("Search").fill(gene.split("\n")[0])
        assert get_first_column(gene_browser).first.text_content() == gene
        expect(gene_browser.locator(".gene circle")).to_have_count(6)
    gene_browser.locator("th").last.click()
    assert gene_browser.locator("th").last.inner_text().strip() == SCRIPT
    assert gene_browser.locator("img, b, i, script").count() == 0
    gene_browser.locator(".gene").hover()
    svg = ElementTree.parse(download_file(gene_browser.get_by_role("button", name="SVG")))
    assert "<b>s1" in {text.text for text in svg.findall(".//{*}text")}


def test_volcano_click_selects_row_and_drag_filters(gene_browser):
    gene_browser.get_by_label("Search").fill("g25")
    gene_browser.locator(".volcano").scroll_into_view_if_needed()
    marker = gene_browser.locator(".volcano circle").first.bounding_box()
    gene_browser.get_by_label("Search").fill("")
    gene_browser.page.wait_for_timeout(200)  # for the points to be painted
    gene_browser.page.mouse.click(marker["x"] + marker["width"] / 2, marker["y"] + marker["height"] / 2)
    expect(gene_browser.locator("tr[aria-current=true] td").first).to_have_text("g25")
    frame, mouse = gene_browser.locator(".volcano").bounding_box(), gene_browser.page.mouse
    mouse.move(frame["x"] + 2, frame["y"] + 2)
    mouse.down()
    mouse.move(frame["x"] + 0.3 * frame["width"], frame["y"] + frame["height"] - 2)
    mouse.up()
    expect(get_first_column(gene_browser)).to_have_count(10)
    assert set(get_first_column(gene_browser).all_inner_texts()) == set(X.index[20:30])


def test_table_supports_keyboard(gene_browser):
    ranked = TABLE.sort_values("effect").index
    gene_browser.locator("th", has_text="log2 fold change").get_by_role("button").press("Enter")
    gene_browser.get_by_role("link", name="Next").press("Enter")
    gene_browser.locator("tbody tr").first.press("ArrowDown")
    expect(gene_browser.locator(".gene svg")).to_have_attribute("aria-label", f"{ranked[11]} in every sample")


def test_comparison_select_changes_rows_and_axis(gene_browser):
    gene_browser.get_by_label("Search").fill("g25")
    gene_browser.get_by_label("Comparison").select_option("dose")
    expect(gene_browser.locator("tbody tr").first).to_contain_text(ob.format_number(-TABLE.loc["g25", "effect"]))
    expect(gene_browser.locator(".gene svg")).to_contain_text("dose in mg")


def test_table_sorts_searches_and_expands_gene_lists(report_page, wait_for_widget):
    table = wait_for_widget(report_page, "omics-table")
    table.locator("th", has_text="ratio").click()
    table.locator("th", has_text="ratio").click()
    expect(get_first_column(table).nth(1)).to_have_text("496")
    table.get_by_label("Search").fill("last499")
    expect(table.locator("summary")).to_have_text("A, B, C and 2 more")
    table.locator("summary").click()
    assert f"{SCRIPT}, last499" in table.inner_text()


def test_explorer_starts_at_given_view_and_steps(report_page):
    expect(report_page.locator(".explorer p:visible")).to_have_text("View 2.")
    report_page.get_by_role("slider").press("ArrowRight")
    expect(report_page.locator(".explorer p:visible")).to_have_text("View 3.")


CELL = """import numpy as np, pandas as pd
import omics_book as ob
import omics_lib as ol
from omics_book.plotting import plot_by_group
report = ob.Report()
x = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 6))).rename("g{}".format)
groups = pd.Series(list("aaabbb"))
report.show_answer("An answer.")
views = {gene: (gene, plot_by_group(x.loc[gene], groups, gene)) for gene in ("g1", "g2", "g3")}
report.show_explorer("Gene", views, start="g2", simulated=True)
report.show_gene_browser("Genes.", ol.differential(x, groups).table, x, groups, simulated=True)"""


@pytest.fixture
def lab_url(tmp_path):
    """The URL of a notebook in a private JupyterLab on loopback."""
    pytest.importorskip("jupyterlab")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(
        nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CELL)], metadata=kernel), tmp_path / "a.ipynb"
    )
    environment = {f"JUPYTER_{kind}_DIR": str(tmp_path) for kind in ("RUNTIME", "CONFIG", "DATA")}
    offline = ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    offline += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", *offline]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | environment, stderr=subprocess.DEVNULL) as server:
        try:
            while not (info_files := [path for path in tmp_path.glob("jpserver-*.json") if path.stat().st_size]):
                assert server.poll() is None
                time.sleep(0.2)
            info = json.loads(info_files[0].read_text())
            yield f"{info['url']}lab/tree/a.ipynb?token={info['token']}"
        finally:
            server.terminate()


def test_widgets_work_in_jupyterlab(lab_url, browser, wait_for_widget):
    with browser.new_page(viewport={"width": 1366, "height": 1400}) as tab:
        tab.set_default_timeout(90_000)
        tab.goto(lab_url)
        tab.get_by_text("| Idle").wait_for()
        tab.locator(".jp-CodeCell .cm-content").first.press("Control+Enter")
        tab.locator("omics-genes").wait_for()
        expect(tab.locator(".answer")).to_have_text("An answer.")
        tab.locator(".explorer").get_by_role("slider").click(position={"x": 4, "y": 6})
        expect(tab.locator(".explorer p:visible")).to_have_text("g1")
        tab.keyboard.press("ArrowRight")
        expect(tab.locator(".explorer p:visible")).to_have_text("g2")
        gene_browser = wait_for_widget(tab, "omics-genes")
        gene_browser.get_by_label("Search").press_sequentially("g17")
        expect(get_first_column(gene_browser)).to_have_text(["g17"])


def test_heat_map_follows_search_and_comparison(gene_browser):
    gene_browser.get_by_text("Heat map of the first genes listed").click()
    cells = gene_browser.locator(".heat-map rect")
    expect(cells).to_have_count(30 * 6)
    gene_browser.get_by_role("searchbox").fill("TP53")
    expect(cells).to_have_count(2 * 6)
    gene_browser.get_by_label("Comparison").select_option(label="dose")
    expect(gene_browser.locator(".heat-map text", has_text="16").first).to_be_visible()

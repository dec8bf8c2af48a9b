"""A standalone report on a user's files, and the same analysis on the site."""

import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect
from support import build_parameter_flags, run_command, simulate_noise

import omics_lib as ol
from omics_lib.paths import CONTENT_DIRECTORY

MARKUP_STRINGS = ["<img src=x onerror=alert(1)>", "*a* $b$ {{c}}", "=1+1", "</script><script>alert(2)</script>"]
TITLE = "<script>alert(3)</script> 酵母の研究"
CONTRAST_RATIO_SCRIPT = """element => {
  const context = document.createElement("canvas").getContext("2d");
  const getLuminance = (...layers) => {
    for (const colour of layers) { context.fillStyle = colour; context.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...context.getImageData(0, 0, 1, 1).data].map((value) => (value / 255) ** 2.2);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const backgrounds = ["white"];
  for (let node = element; node; node = node.parentElement)
    backgrounds.splice(1, 0, getComputedStyle(node).backgroundColor);
  const ratio = getLuminance(...backgrounds) / getLuminance(...backgrounds, getComputedStyle(element).color);
  return Math.max(ratio, 1 / ratio);
}"""


def create_standalone_report(directory, chapter, genes, **parameters):
    """Run `chapter` on files with markup in their names, and return the URL of a directory with only the report."""
    x, groups = simulate_noise(genes, [6, 6])
    x.iloc[:12] += pd.Series(range(12), x.columns) * 1.5
    x.iloc[12:60, 6:] += 3
    x.rename(dict(zip(x.index, MARKUP_STRINGS, strict=False))).to_csv(directory / "x.csv", index_label="gene")
    groups.map({"a": MARKUP_STRINGS[1], "b": MARKUP_STRINGS[0]}).to_csv(directory / "sheet.csv", index_label="sample")
    flags = build_parameter_flags(
        expression=directory / "x.csv", samples=directory / "sheet.csv", title=TITLE, **parameters
    )
    run_command("run", chapter, *flags, "-o", directory / "out")
    (directory / "shared").mkdir()
    shutil.copy(directory / "out" / "report.html", directory / "shared")
    return (directory / "shared").as_uri()


@pytest.fixture(scope="module")
def user_report(tmp_path_factory):
    directory = tmp_path_factory.mktemp("private")
    return create_standalone_report(directory, "your_study", 20_000), "report.html", directory / "out"


@pytest.fixture(params=["report", "site"])
def analysis_page(request):
    """The page's base URL, its relative path, and its run's directory."""
    if request.param == "report":
        return request.getfixturevalue("user_report")
    return (
        request.getfixturevalue("site_url"),
        "your_study/airway/index.html",
        CONTENT_DIRECTORY / "_build/html/your_study/airway",
    )


def assert_search_and_sort_cover_all_genes(gene_browser, gene_file):
    genes = ol.read_result(gene_file).set_index("gene")
    first = gene_browser.locator("tbody tr").first
    expect(first).to_contain_text(genes["p_value"].idxmin())
    gene_browser.locator("th", has=gene_browser.page.get_by_text("log2 fold change", exact=True)).click()
    expect(first).to_contain_text(genes["effect"].idxmin())
    gene_browser.get_by_label("Search").fill(genes["p_value"].idxmax().lower())
    expect(first).to_contain_text(genes["p_value"].idxmax())


def test_gene_table_parameters_and_methods_are_usable(analysis_page, device, open_page, wait_for_widget, download_file):
    base_url, path, directory = analysis_page
    page, gene_file = open_page(base_url, path, device), directory / "results/genes.tsv"
    assert gene_file.stat().st_size > 2**20
    assert download_file(page.get_by_text("Download genes.tsv")).read_bytes() == gene_file.read_bytes()
    assert_search_and_sort_cover_all_genes(wait_for_widget(page, "omics-genes"), gene_file)

    page.get_by_text("Show the parameters").click()
    name, value = ("expression", "x.csv") if path == "report.html" else ("subject_column", "cell_line")
    expect(page.locator(f".parameters tr:has(td:text-is('{name}')) strong")).to_have_text(value)

    page.locator(".methods").get_by_role("button", name="Copy").click()
    expect(page.locator(".methods button")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()").startswith(page.locator(".methods p").first.inner_text())


def test_standalone_report_embeds_or_names_every_result_file(user_report, open_page, download_file):
    links = open_page(*user_report[:2]).locator("#downloads a")
    actual = {link.inner_text(): download_file(link).read_bytes() for link in links.all()}
    expected = {path.name: path.read_bytes() for path in (user_report[2] / "results").iterdir()}
    assert actual == {name: content for name, content in expected.items() if name != "normalised.tsv"}
    expect(links.page.locator("#downloads .omitted")).to_contain_text("normalised.tsv is too large")
    assert (user_report[2] / "report.html").stat().st_size < 10e6


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_text_has_sufficient_contrast_and_prints_dark_on_white(analysis_page, theme, open_page, wait_for_widget):
    page = open_page(*analysis_page[:2], theme=theme)
    wait_for_widget(page, "omics-genes")
    for selector in (".answer p", ".answer strong", ".kind", "figcaption", ".hint", "omics-genes td", ".controls span"):
        assert page.locator(f"{selector}:visible").first.evaluate(CONTRAST_RATIO_SCRIPT) >= 4.5, selector

    page.set_viewport_size({"width": 688, "height": 1000})
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    get_colour = "element => getComputedStyle(element).color.match(/\\d+/g).map(Number)"
    assert max(page.locator(".answer p").first.evaluate(get_colour)) < 80
    assert page.locator(".controls:visible, .action:visible").count() == 0
    right_edges = "elements => elements.map(element => element.getBoundingClientRect().right)"
    assert max(page.locator(".omics :is(table, img):visible").evaluate_all(right_edges)) <= 689


@pytest.mark.parametrize("chapter", ["your_study", "social_insects", "vinclozolin", "hybrid_fish", "vervet"])
def test_user_report_escapes_text_and_omits_teaching(chapter, open_page, tmp_path, assert_layout, request):
    parameters = {
        "social_insects": {"null_runs": 3},
        "vinclozolin": {"methylation": tmp_path / "x.csv", "permutations": 100},
        "hybrid_fish": {"restarts": 4},
        "vervet": {"tissue_column": "group", "null_runs": 1},
    }
    if chapter in parameters:
        base_url, directory = create_standalone_report(tmp_path, chapter, 400, **parameters[chapter]), tmp_path
    else:
        base_url, _, output_directory = request.getfixturevalue("user_report")
        directory = output_directory.parent
    page = open_page(base_url, "report.html", "phone")
    assert_layout(page)
    expect(page.locator("h1")).to_have_text(TITLE)
    expect(page.locator(".answer")).to_be_in_viewport(ratio=1)
    text = page.locator("main").inner_text()
    assert not [word for word in ("Objectives", "Exercises", "After the paper", "Beside the paper") if word in text]
    assert MARKUP_STRINGS[0] in page.locator("main").text_content() and str(directory) not in page.content()
    assert (page.locator("img[onerror]").count(), page.locator("script").count()) == (0, 1)
    assert page.locator(".highlight:visible").count() == 0
    page.get_by_label("Show the code").check()
    assert page.locator(".highlight:visible").count() > 0

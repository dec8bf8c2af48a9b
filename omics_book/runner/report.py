"""``report.html``: an executed notebook as one self-contained file."""

import re
from base64 import b64encode
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt
from markupsafe import escape
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from omics_book.report.widgets import compress_to_base64
from omics_book.runner.presentation import (
    get_cell_tags,
    get_output_html,
    prepare_cells_for_display,
    render_mathml,
    render_template,
)
from omics_book.runner.record import RunRecord

_MAX_COMPRESSION_RATIO = 10  # a larger file is not worth compressing to see whether it fits
_MAX_EMBEDDED_CHARACTERS = 2 * 2**20  # in total, for the result files that no widget embeds


def write_html_report(notebook: NotebookNode, record: RunRecord, directory: Path) -> None:
    markdown = MarkdownIt().enable("table").use(anchors_plugin, min_level=2, max_level=3)
    markdown.use(dollarmath_plugin, renderer=lambda latex, options: render_mathml(latex, block=options["display_mode"]))
    body = "\n".join(
        markdown.render(cell.source) if cell.cell_type == "markdown" else _render_code_cell(cell)
        for cell in prepare_cells_for_display(notebook, record)
    )
    result_files = sorted(directory.glob("results/*"))
    embedded = _encode_embedded_files(result_files, set(re.findall(r' data-file="([^"]+)"', body)))
    for name in embedded:
        body = body.replace(f'<a href="results/{name}"', '<a href="#downloads"')
    page = render_template(
        "report.html",
        body=body,
        record=record,
        sections=re.findall(r'<h2 id="([^"]+)">(.*?)</h2>', body),
        result_files=result_files,
        embedded=embedded,
        show_code=notebook.metadata.get("omics", {}).get("audience", "chapter") == "chapter",
    )
    (directory / "report.html").write_text(page, encoding="utf-8")


def _encode_embedded_files(paths: list[Path], embedded_by_widgets: set[str]) -> dict[str, str]:
    """Return the encoded content of the smallest files that fit, by name. It is "" for a file that a widget embeds."""
    embedded, remaining = {}, _MAX_EMBEDDED_CHARACTERS
    for path in sorted(paths, key=lambda path: path.stat().st_size):
        if path.name not in embedded_by_widgets and path.stat().st_size > _MAX_COMPRESSION_RATIO * remaining:
            continue
        content = "" if path.name in embedded_by_widgets else compress_to_base64(path.read_bytes())
        if len(content) <= remaining:
            embedded[path.name] = content
            remaining -= len(content)
    return embedded


@cache
def highlight_code(source: str) -> str:
    return highlight(source, PythonLexer(), HtmlFormatter())


def _render_code_cell(cell: NotebookNode) -> str:
    code = "" if "remove-input" in get_cell_tags(cell) else highlight_code(cell.source)
    content = code + "".join(map(_render_cell_output, cell.outputs))
    if "solution" in get_cell_tags(cell):
        return f'<details class="solution"><summary>Show solution</summary>{content}</details>'
    return content


def _render_cell_output(output: NotebookNode) -> str:
    if html := get_output_html(output):
        return html
    data = output.get("data", {})
    for mime_type in ("image/png", "image/jpeg", "image/svg+xml"):  # a figure drawn without Report
        if image := data.get(mime_type):
            content = b64encode(image.encode()).decode() if mime_type.endswith("xml") else image.strip()
            return f'<img src="data:{mime_type};base64,{content}" alt="{escape(data.get("text/plain", "A figure"))}">'
    text = output["text"] if output.get("name") == "stdout" else data.get("text/plain", "")
    return f'<pre class="output">{escape(text)}</pre>' if text else ""

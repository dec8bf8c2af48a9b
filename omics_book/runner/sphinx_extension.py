"""The site's Sphinx extension: glossary and API links, MathML, and no script that needs the network.

Links are added to the rendered HTML, so that computed sentences and highlighted code get them too.
"""

import inspect
import re
from annotationlib import Format, get_annotations
from collections.abc import Collection, Mapping
from functools import cache
from html import escape
from typing import Any, NamedTuple

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.writers.html5 import HTML5Translator

import omics_lib
from omics_book.runner.presentation import render_mathml

# Text in these elements is code, a heading, a control or collapsed.
_EXCLUDED_TAG = re.compile(
    r"<(/?)(a|h[1-6]|code|pre|math|svg|script|style|table|details|fieldset|button|omics-\w+)[\s>]"
)
_LINK = r"<a\s.*?</a>"
_HIGHLIGHTED_CALL = r'(?<=<span class="n">ol</span><span class="o">\.</span>)<span class="n">(\w+)</span>'
_INLINE_CODE = r'<code[^>]*><span class="pre">(?:ol\.)?(\w+)(?:\(\))?</span></code>'


class GlossaryEntry(NamedTuple):
    anchor: str
    definition: str


def link_glossary_terms(html: str, glossary: Mapping[str, GlossaryEntry], url: str) -> str:
    """Link the first use of each entry of ``glossary``. A term may be plural, with its initial in either case."""
    spellings = {case(term[0]) + term[1:]: entry for term, entry in glossary.items() for case in (str.lower, str.upper)}
    longest_first = (re.escape(term).replace(r"\ ", r"\s+") for term in sorted(spellings, key=len, reverse=True))
    pattern, linked_entries = re.compile(rf"(?<![\w-])({'|'.join(longest_first)})(?:e?s)?(?![\w-])"), set()

    def link_first_term_use(match: re.Match[str]) -> str:
        entry = spellings[" ".join(match[1].split())]
        if entry in linked_entries:
            return match[0]
        linked_entries.add(entry)
        return f'<a class="term" href="{url}#{entry.anchor}" title="{escape(entry.definition)}">{match[0]}</a>'

    tokens, excluded_depth = re.split(r"(<[^>]*>)", html), 0
    for index, token in enumerate(tokens):
        if tag := _EXCLUDED_TAG.match(token):
            excluded_depth += -1 if tag[1] else 1
        elif not excluded_depth and not token.startswith("<"):
            tokens[index] = pattern.sub(link_first_term_use, token)
    return "".join(tokens)


def link_api_names(html: str, names: Collection[str], url: str) -> str:
    """Link each of ``names`` that appears as ``ol.name`` in a cell, or as inline code outside a link."""

    def link_api_name(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        return f'<a class="api" href="{url}#omics_lib.{name}">{match[0]}</a>' if name in names else match[0]

    return re.sub(f"{_LINK}|{_HIGHLIGHTED_CALL}|{_INLINE_CODE}", link_api_name, html, flags=re.S)


def _visit_math_node(translator: HTML5Translator, node: nodes.Element) -> None:
    translator.body.append(render_mathml(node.astext(), block=isinstance(node, nodes.math_block)))
    raise nodes.SkipNode


@cache
def _read_glossary(app: Sphinx) -> dict[str, GlossaryEntry]:
    glossary: dict[str, GlossaryEntry] = {}
    for item in app.env.get_doctree("glossary").findall(nodes.definition_list_item):
        terms = list(item.findall(nodes.term))
        entry = GlossaryEntry(terms[0]["ids"][0], " ".join(item[-1].astext().split()))
        glossary |= {term.astext(): entry for term in terms}
    return glossary


def _postprocess_html_page(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: object) -> None:
    scripts = context["script_files"]  # Jupyter Book adds Thebe's to every page, even when Thebe is disabled
    scripts[:] = [script for script in scripts if "thebe" not in f"{script.filename}{script.attributes}".lower()]
    if "body" in context and page not in ("glossary", "api", "bibliography"):
        body = link_glossary_terms(context["body"], _read_glossary(app), context["pathto"]("glossary"))
        context["body"] = link_api_names(body, dir(omics_lib), context["pathto"]("api"))


def _stringify_annotations(app: Sphinx, item: object, is_bound: bool) -> None:
    """autodoc would evaluate deferred annotations, which fails for names imported under TYPE_CHECKING."""
    if inspect.isfunction(item):
        item.__annotations__ = get_annotations(item, format=Format.STRING)


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_html_math_renderer("mathml", (_visit_math_node, None), (_visit_math_node, None))
    app.connect("autodoc-before-process-signature", _stringify_annotations)
    app.connect("html-page-context", _postprocess_html_page, priority=900)
    return {"parallel_read_safe": True, "parallel_write_safe": True}

import re

from omics_book.runner.sphinx_extension import GlossaryEntry, link_api_names, link_glossary_terms

FDR, NMF = GlossaryEntry("fdr", 'A "share".'), GlossaryEntry("nmf", "Unmixing.")
GLOSSARY = {"False discovery rate": FDR, "FDR": FDR, "Discovery": GlossaryEntry("discovery", ""), "NMF": NMF}


def find_term_links(html):
    return re.findall(r'href="g#(\w+)"[^>]*>([^<]*)', link_glossary_terms(html, GLOSSARY, "g"))


def test_link_terms_links_only_first_use_in_prose():
    excluded_html = '<h2>NMF</h2><a href="x">NMF</a><img alt="NMF"><details><p>NMF</p><pre>NMF</pre>NMF</details>'
    assert find_term_links(excluded_html + "<p>nmf, NMF-like, NMFx</p>") == []
    prose = "<p>Two false\ndiscovery rates, the FDR, a discovery and <em>NMF</em>, NMF.</p>"
    assert find_term_links(excluded_html + prose) == [
        ("fdr", "false\ndiscovery rates"),
        ("discovery", "discovery"),
        ("nmf", "NMF"),
    ]
    assert re.sub(r'<a class="term"[^>]*>|</a>', "", link_glossary_terms(prose, GLOSSARY, "g")) == prose


def test_link_functions_links_only_unlinked_public_names():
    call = '<span class="n">{}</span><span class="o">.</span><span class="n">cpm</span>'
    inline_code = '<code class="literal"><span class="pre">{}</span></code>'
    for html in (call.format("ol"), inline_code.format("cpm"), inline_code.format("ol.cpm")):
        assert 'href="api#omics_lib.cpm"' in link_api_names(html, ["cpm"], "api")
    for html in (call.format("np"), inline_code.format("seed"), f'<a href="x">{inline_code.format("cpm")}</a>'):
        assert link_api_names(html, ["cpm"], "api") == html

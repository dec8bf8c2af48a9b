"""The build's page cache and its failures, on a book of two small pages."""

import pytest

from omics_book.runner import site, staging
from omics_book.runner.pages import SitePage
from omics_book.runner.record import create_notebook_record
from omics_lib.errors import RunError

PAGE_SOURCE = """# %% [markdown]
# # Page

# %%
import os, pathlib
pathlib.Path(os.environ["OMICS_BOOK_OUTPUT"], "one.svg").write_text("<svg/>")
os.urandom(8)
"""


@pytest.fixture
def build_book(monkeypatch, tmp_path, write):
    """Return a function that builds the book and returns its executed notebooks, which differ on each execution."""
    stories = {
        write(PAGE_SOURCE, "a.py"): None,
        write(PAGE_SOURCE, "b.py"): write("# %% [markdown]\n# # A story\n\n# %%\n1\n", "story.py"),
    }
    write("", "book/_static/book.css")
    write("format: jb-book\nroot: index\nchapters: [{file: a/index}, {file: b/index}]\n", "book/_toc.yml")
    write("# Front\n", "book/index.md")
    write("only_build_toc_files: true\nexecute: {execute_notebooks: 'off'}\n", "_config.yml")

    def list_pages():
        return [
            SitePage(path.stem, path, create_notebook_record(path, {}, {}), story=story)
            for path, story in stories.items()
        ]

    def run_build():
        site.build_site(tmp_path / "out", jobs=2)
        return [(tmp_path / "out" / name / "notebook.ipynb").read_text() for name in "ab"]

    monkeypatch.setattr(site, "list_site_pages", list_pages)
    monkeypatch.setattr(site, "CONTENT_DIRECTORY", tmp_path)
    monkeypatch.setattr(staging, "BOOK_DIRECTORY", tmp_path / "book")
    return run_build


def test_build_executes_only_changed_pages_and_keeps_site_on_failure(build_book, tmp_path, read_tree):
    first = build_book()
    with (tmp_path / "story.py").open("a") as story:
        story.write("# An edit.\n")
    second = build_book()
    assert (first[0] == second[0], first[1] == second[1]) == (True, False)
    assert (tmp_path / "out/a/one.svg").exists()

    expected_tree = read_tree(tmp_path / "out")
    (tmp_path / "book/index.md").write_text("# Front\n\n[link](missing_page)\n")
    with pytest.raises(RunError, match="missing_page"):
        build_book()
    (tmp_path / "a.py").write_text("# %%\n1 / 0\n")
    with pytest.raises(RunError, match=r"page a .*ZeroDivisionError"):
        build_book()
    assert read_tree(tmp_path / "out") == expected_tree

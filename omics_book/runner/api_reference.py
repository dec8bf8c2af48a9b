"""The public names, grouped for ``book/api.md``."""

import inspect
from pkgutil import resolve_name
from typing import Any

import omics_lib
from omics_lib.papers.catalogue import list_chapters

_MODULES_BY_TASK = {
    "Read files": ("io", "errors"),
    "Load a study": ("papers", "datasets", "study"),
    "Filter and normalise": ("preprocessing",),
    "Check the samples": ("qc",),
    "Test genes": ("design", "differential"),
    "Test gene sets and lists": ("enrichment", "gene_sets"),
    "Select genes by components": ("decomposition.components",),
    "Find classes and mixtures": ("decomposition.nmf",),
    "Place hybrids between their parents": ("hybrids",),
    "Find modules that tissues share": ("decomposition.modules",),
    "Check a method against planted truth": ("method_comparison",),
}


def get_docstring_summary(qualified_name: str) -> str:
    """Return the first paragraph of an object's docstring, as one line of Markdown."""
    docstring = inspect.getdoc(resolve_name(qualified_name)) or ""
    return docstring.partition("\n\n")[0].replace("\n", " ").replace("``", "`")


def group_public_names_by_task() -> dict[str, list[dict[str, Any]]]:
    """Return the ``name`` and ``is_class`` of each public object of ``omics_lib``, by task, with functions first."""
    groups: dict[str, list[dict[str, Any]]] = {task: [] for task in [*_MODULES_BY_TASK, "Other"]}
    for name, item in sorted(inspect.getmembers(omics_lib), key=lambda member: inspect.isclass(member[1])):
        module = item.__module__.removeprefix("omics_lib.")
        task = next((task for task, modules in _MODULES_BY_TASK.items() if module.startswith(modules)), "Other")
        groups[task].append({"name": name, "is_class": inspect.isclass(item)})
    return {task: entries for task, entries in groups.items() if entries}


def list_documented_modules() -> list[str]:
    """Return the other modules that notebooks may import. The reference documents the names in their ``__all__``."""
    chapter_modules = (
        module
        for chapter in list_chapters()
        for module in (f"omics_lib.papers.{chapter}.analysis", f"omics_book.report.chapters.{chapter}")
    )
    return ["omics_book", "omics_book.plotting", "omics_book.report.sections", *chapter_modules]

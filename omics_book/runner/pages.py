"""The executed pages of the book: every run in ``runs.yml``, and the lessons."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from omics_book.runner.record import RunRecord, create_chapter_record, create_notebook_record
from omics_book.runner.sources import Audience, get_chapter_notebook_path, list_lesson_notebook_paths
from omics_lib.errors import InputError, build_unknown_name_error
from omics_lib.papers.catalogue import find_chapter
from omics_lib.paths import BOOK_DIRECTORY, DATA_DIRECTORY

_STORY_DIRECTORY = BOOK_DIRECTORY / "studies"


@dataclass
class SitePage:
    """An executed page. ``record`` is its plan until it has run, and is empty if its data is not downloaded."""

    path: str
    source: Path
    record: RunRecord
    label: str = ""
    chapter: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)
    fetch_name: str | None = None
    audience: Audience = "chapter"
    story: Path | None = None

    @property
    def student_notebook_name(self) -> str:
        """The file name of the page's notebook without solutions."""
        return f"{self.source.stem}.ipynb"


def list_site_pages() -> list[SitePage]:
    pages = [
        _create_run_page(chapter, run, "study" if index else "chapter")
        for chapter, runs in _read_book_runs().items()
        for index, run in enumerate(runs)
    ]
    for index, page in enumerate(pages):
        while any(earlier.path == page.path for earlier in pages[:index]):  # the same data set with other parameters
            page.path += "_again"
    data_files = sorted(path for path in DATA_DIRECTORY.rglob("*.*") if path.suffix != ".md")
    inputs = {path.relative_to(DATA_DIRECTORY).as_posix(): path for path in data_files}
    lessons = list_lesson_notebook_paths()
    return pages + [
        SitePage(f"lessons/{lesson.stem}", lesson, create_notebook_record(lesson, {}, inputs)) for lesson in lessons
    ]


def find_story_notebook_path(chapter: str, name: str, parameters: Mapping[str, Any]) -> Path:
    """Return the source of the story ``name``. Its claims hold for one run, so ``parameters`` must be that run's."""
    if name not in (names := sorted(path.stem for path in _STORY_DIRECTORY.glob("*.py"))):
        raise build_unknown_name_error("story named", name, names)
    validate = find_chapter(chapter).validate_parameters
    runs = [run for run in _read_book_runs()[chapter] if run.get("story") == name]
    if not any(validate(_get_run_parameters(run)) == parameters for run in runs):
        raise InputError(f"The story {name} describes a run with other parameters. To change any, leave out --story.")
    return _STORY_DIRECTORY / f"{name}.py"


def _read_book_runs() -> dict[str, list[dict[str, Any]]]:
    return yaml.safe_load((BOOK_DIRECTORY / "runs.yml").read_text(encoding="utf-8"))


def _get_run_parameters(run: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in run.items() if name not in ("label", "page", "story")}


def _create_run_page(chapter: str, run: dict[str, Any], audience: Audience) -> SitePage:
    parameters = _get_run_parameters(run)
    dataset = find_chapter(chapter).datasets[run["dataset"]]
    is_available = dataset.is_available()
    return SitePage(
        path=f"{chapter}/{run.get('page', run['dataset'])}",
        source=get_chapter_notebook_path(chapter),
        record=create_chapter_record(chapter, find_chapter(chapter).validate_parameters(parameters))
        if is_available
        else {},
        label=run["label"],
        chapter=chapter,
        parameters=parameters,
        fetch_name=dataset.fetch_name,
        audience=audience,
        story=_STORY_DIRECTORY / f"{run['story']}.py" if "story" in run else None,
    )

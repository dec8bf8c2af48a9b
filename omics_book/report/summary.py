"""The top of a page: the kind of data, any warnings, and the answer."""

from dataclasses import dataclass, field

from IPython.display import DisplayHandle
from markupsafe import Markup

from omics_book.report.markup import build_element, build_mime_bundle
from omics_lib.study.study import Study

_DATA_LABELS = {
    "simulated": "Simulated data: no result of this run is a finding about real animals.",
    "embedded": "Real data, embedded in the book.",
    "companion": "Real data from a companion study.",
    "paper": "The paper's own data.",
    "own": "Your own data.",
}


@dataclass
class Summary:
    """An output that is displayed first and updated as the notebook runs."""

    study: Study | None
    warnings: dict[str, Markup] = field(default_factory=dict)  # by their plain text
    answer: Markup = field(default_factory=Markup)
    _handle: DisplayHandle = field(default_factory=DisplayHandle)

    def display(self) -> None:
        self._handle.display(self._render_mime_bundle(), raw=True)

    def update(self) -> None:
        self._handle.update(self._render_mime_bundle(), raw=True)

    def _render_mime_bundle(self) -> dict[str, str]:
        heading = _render_heading(self.study) if self.study else ""
        answer = self.answer or build_element("p", "The answer appears here once the whole notebook has run.")
        return build_mime_bundle(build_element("div", heading, *self.warnings.values(), answer, class_="opening"))


def _render_heading(study: Study) -> Markup:
    label = _DATA_LABELS[study.kind]
    if study.published is not None and study.kind in ("embedded", "companion"):
        label += " It is not the paper's."
    emphasised, css_class = build_element("strong", label), f"kind {study.kind}"
    if study.kind == "own" or study.settings.get("title"):
        return build_element("h1", study.title) + build_element("p", emphasised, class_=css_class)
    return build_element("p", emphasised, f" {study.title}.", class_=css_class)

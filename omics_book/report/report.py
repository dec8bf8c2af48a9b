"""The one object through which a notebook displays and saves its results."""

import json
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from IPython import get_ipython
from IPython.display import display
from markupsafe import Markup

from omics_book import plotting
from omics_book.report import widgets
from omics_book.report.browser import add_symbol_column, render_gene_browser
from omics_book.report.citations import describe_software, render_references
from omics_book.report.markup import build_element, display_html, label_caption, render_caption
from omics_book.report.panels import render_panels
from omics_book.report.summary import Summary
from omics_book.report.svg import Drawing, join_panels, render_svg
from omics_book.report.tables import render_static_table, render_table
from omics_lib.design.references import count_control_words
from omics_lib.io.results import write_result
from omics_lib.labels import get_levels, get_natural_sort_key, normalise_label
from omics_lib.paths import OUTPUT_VARIABLE
from omics_lib.study.study import Study


class Report:
    """A notebook's page. Outputs look the same in JupyterLab, the book and ``report.html``.

    All text is plain: none of it is read as Markdown, HTML or maths. Under ``omics-book run``, named figures and
    tables are also saved. In JupyterLab nothing is written.

    Parameters
    ----------
    study
        The data on the page. Figures and tables are labelled as simulated if it is, unless their own ``simulated``
        says otherwise. Without a study, each must give ``simulated``.
    summary
        Whether to reserve an output here for the warnings and the answer.
    """

    def __init__(self, study: Study | None = None, *, summary: bool = True) -> None:
        self.study = study
        self.metrics: dict[str, object] = {}
        self.paper_metrics: dict[str, object] = {}
        self._findings: dict[str, object] = _describe_study(study) if study else {}
        self._gene_lists: dict[str, list[str]] = {}
        self._methods: dict[str, str] = {}
        self._figure_count = 0
        self._collapsed: list[list[Markup]] = []
        self._summary = Summary(study)
        self._output_directory = Path(path) if (path := os.environ.get(OUTPUT_VARIABLE)) else None
        plotting.apply_style()
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # the browser draws the text, with its own fonts
        if get_ipython():
            display({"text/html": widgets.build_notebook_html()}, metadata={widgets.METADATA_KEY: True}, raw=True)
        if summary:
            self._summary.display()

    def show_text(self, *sentences: str) -> None:
        """Show one paragraph. Empty sentences are dropped."""
        self._display_or_collapse(build_element("p", _join_sentences(sentences), class_="finding"))

    def assert_claim(self, condition: object, *sentences: str) -> None:
        """Show a finding, or raise ``AssertionError`` if ``condition`` is false."""
        if not condition:
            raise AssertionError(
                f"The run no longer supports this claim: {_join_sentences(sentences) or 'see the cell'}"
            )
        if sentences:
            self.show_text(*sentences)

    def show_skipped(self, requirement: str = "") -> None:
        """Say that an optional step did not run for lack of ``requirement``. Pages gather these into one line."""
        text = f"Not run here: this step needs {requirement}." if requirement else ""
        self._display_or_collapse(build_element("p", text, class_="needs", data_needs=requirement))

    def show_figure(
        self,
        caption: str,
        *panels: Drawing,
        name: str = "",
        after: str = "",
        cover: bool = False,
        simulated: bool | None = None,
    ) -> None:
        """Show panels side by side, lettered a, b and so on, and save them as ``figures/<name>.svg``.

        ``after`` names the paper's corresponding figure. The ``cover`` figure represents the page on the site's index.
        """
        simulated = self._is_simulated(simulated)
        self._figure_count += 1
        number = build_element("strong", f"Figure {self._figure_count}. ", class_="number")
        text = build_element("figcaption", number, render_caption(caption, simulated=simulated, after=after))
        images = self._render_panels(panels, caption, name or f"figure_{self._figure_count}", simulated)
        self._display_or_collapse(build_element("figure", images, text, class_="cover" if cover else ""))

    def show_explorer(
        self,
        label: str,
        views: Mapping[str, tuple[Any, ...]],
        *,
        start: str | None = None,
        name: str = "",
        simulated: bool | None = None,
    ) -> None:
        """Show a slider over precomputed ``views``, each a sentence followed by its panels, opening on ``start``.

        With a ``name``, each view is saved as ``figures/<name>_<number>_<value>.svg``.
        """
        initial, steps = start if start in views else next(iter(views), None), []
        for number, (value, (text, *panels)) in enumerate(views.items(), 1):
            file_name = "_".join([name, str(number), *re.findall("[A-Za-z0-9]+", str(value))])[:80] if name else ""
            images = self._render_panels(panels, text, file_name, self._is_simulated(simulated))
            content = build_element("summary", f"{label} {value}"), build_element("p", text), images
            steps.append(build_element("details", *content, **({"open": ""} if value == initial else {})))
        self._display_or_collapse(build_element("omics-explorer", *steps, class_="explorer", data_label=label))

    def show_table(
        self,
        caption: str,
        table: pd.DataFrame,
        *,
        save: str | None = None,
        front: Sequence[str] = (),
        after: str = "",
        simulated: bool | None = None,
    ) -> None:
        """Show a table with the ``front`` columns first, and save it as ``results/<save>.tsv``."""
        text = render_caption(caption, simulated=self._is_simulated(simulated), after=after)
        path = self._write_table(save, table)
        self._show_table_with_caption(text, render_table(table, path, name=save, front=front), path)

    def show_gene_browser(
        self,
        caption: str,
        table: pd.DataFrame,
        x: pd.DataFrame,
        groups: pd.Series | Mapping[str, pd.Series],
        *,
        names: pd.Series | None = None,
        left_out: pd.Series | None = None,
        pairs: pd.Series | None = None,
        q: float = 0.05,
        ylabel: str = "Expression, log2",
        save: str | None = None,
        front: Sequence[str] = (),
        simulated: bool | None = None,
    ) -> None:
        """Show a table of genes that can be searched, sorted and filtered, and that plots any gene in every sample.

        Parameters
        ----------
        caption, save, front, simulated
            As for :meth:`show_table`.
        table
            Indexed by gene, or by comparison and gene. With ``effect`` and ``p_value`` it gets a volcano plot and is
            sorted by P value, and with ``q_value`` and ``found_again`` it gets filters.
        x, ylabel
            Genes by samples, as they should be plotted, and the label of those values.
        groups
            Each sample's group, or such a Series for each comparison. A numeric Series becomes an axis.
        names
            Each gene's symbol, which becomes the column ``symbol``.
        left_out
            For each gene that was not tested, the reason, which a search for that gene shows.
        pairs
            Each sample's subject. A line joins a subject's samples.
        q
            The false discovery rate of a significant gene.
        """
        simulated = self._is_simulated(simulated)
        if not isinstance(groups, Mapping):
            groups = {"": groups}
        table = add_symbol_column(table, names)
        path = self._write_table(save, table)
        html = render_gene_browser(
            table,
            path,
            x,
            {name: self.order_groups(labels) for name, labels in groups.items()},
            names=names,
            left_out=left_out,
            pairs=pairs,
            name=save,
            front=front,
            settings={"q": q, "ylabel": ylabel, "stamp": "simulated data" if simulated else ""},
        )
        self._show_table_with_caption(render_caption(caption, simulated=simulated), html, path)

    @contextmanager
    def collapse(self, title: str) -> Iterator[None]:
        """Put what the block shows under one line, which the reader can expand."""
        self._collapsed.append([])
        try:
            yield
        finally:
            if content := self._collapsed.pop():
                self._display_or_collapse(
                    build_element("details", build_element("summary", title), *content, class_="folded")
                )

    @property
    def has_warning(self) -> bool:
        """Whether the summary holds a warning."""
        return bool(self._summary.warnings)

    def show_warning(self, message: str, command: str = "") -> None:
        """Add a warning to the summary, with any ``command`` that acts on it."""
        code = build_element("code", command) if command else ""
        html = build_element("p", build_element("strong", "Warning."), " ", message, " ", code, class_="caution")
        self._summary.warnings[_join_sentences([message, command])] = html
        self._findings["warnings"] = list(self._summary.warnings)
        self._summary.update()

    def show_answer(
        self,
        *lines: str,
        evidence: str = "",
        advice: str = "",
        table: pd.DataFrame | None = None,
        figure: tuple[Any, ...] | None = None,
        simulated: bool | None = None,
    ) -> None:
        """Put the main findings in the summary. A later call replaces an earlier one.

        Parameters
        ----------
        *lines
            The findings. The first is the headline.
        table
            A short table to show after the headline.
        evidence, advice
            Whether they can be believed, and what to do next.
        figure, simulated
            A caption followed by one or two panels, saved as ``figures/answer.svg``, and whether they are simulated.
        """
        findings = list(filter(None, lines))
        replies = {key: text for key, text in (("Can it be believed?", evidence), ("What next?", advice)) if text}
        paragraphs = [build_element("p", line) for line in findings]
        if table is not None:
            paragraphs.insert(1, render_static_table(table))
        self._findings["answer"] = [*findings, *(f"{question} {text}" for question, text in replies.items())]
        html = build_element(
            "div",
            build_element("div", *paragraphs, class_="found"),
            *(build_element("p", build_element("strong", question), " ", text) for question, text in replies.items()),
            class_="answer",
        )
        if figure:
            (caption, *panels), simulated = figure, self._is_simulated(simulated)
            images = self._render_panels(panels, caption, "answer", simulated)
            text = build_element("figcaption", label_caption(caption, simulated))
            html += build_element("figure", images, text, class_="cover")
        self._summary.answer = html
        self._summary.update()

    def order_groups(self, labels: pd.Series) -> pd.Series:
        """Return ``labels`` as a Categorical that fixes each group's position and colour, reference groups first.

        The study's other groups are categories too, so a group has the same colour in every figure.
        """
        if self.study is None or isinstance(labels.dtype, pd.CategoricalDtype) or labels.dtype.kind == "f":
            return labels
        known = [layer.groups for layer in self.study.layers.values() if layer.groups is not None]
        related = [groups for groups in known if labels.isin(groups).any()]
        reference = normalise_label(self.study.settings.get("reference") or "")

        def get_sort_key(level: str) -> list[tuple[bool, int, object]]:
            parts = str(level).split(" / ")
            return [
                (normalise_label(part) != reference, -count_control_words(part), get_natural_sort_key(part))
                for part in parts
            ]

        levels = sorted(get_levels(pd.concat([labels, *related])), key=get_sort_key)
        return labels.astype(pd.CategoricalDtype(levels))

    def save_table(self, name: str, table: pd.DataFrame, description: str = "") -> None:
        """Save a table as ``results/<name>.tsv``, among a report's downloads. Show any ``description`` with a link."""
        if (path := self._write_table(name, table)) and description:
            self._display_or_collapse(build_element("p", description, self._render_download_link(path.name)))

    def save_file(self, name: str, content: bytes, description: str) -> None:
        """Save ``content`` as ``results/<name>``, and show ``description`` with a link to it."""
        if self._output_directory:
            self._write_output_file(f"results/{name}", content)
            self._display_or_collapse(build_element("p", description, self._render_download_link(name)))

    def record_metrics(self, **metrics: object) -> None:
        """Record headline numbers, for ``run.json``, sweeps and the book's other pages."""
        self.metrics |= metrics

    def record_paper_metrics(self, **metrics: object) -> None:
        """Record this run's counterparts of published figures, by their keys in the chapter's ``published.tsv``."""
        self.paper_metrics |= metrics

    def record_gene_lists(self, gene_lists: Mapping[str, Iterable[str]]) -> None:
        """Record named lists of genes, for ``gene_lists.tsv`` and sweeps."""
        self._gene_lists |= {name: list(genes) for name, genes in gene_lists.items()}

    def record_evidence(self, verdicts: Mapping[str, str]) -> None:
        """Record each comparison's verdict, for ``run.json`` and sweeps."""
        self._findings["evidence"] = dict(verdicts)

    def record_method(self, step: str, *sentences: str) -> None:
        """Record a step's sentences for the Methods paragraph. A step that is run again replaces its own."""
        self._methods[step] = _join_sentences(sentences)

    def close(self) -> None:
        """Show the Methods, and hand what was recorded to the command that ran the notebook."""
        steps = [*self._methods.values(), describe_software()]
        self._findings["methods"] = text = _join_sentences(steps)
        paragraphs = (build_element("p", step) for step in steps)
        self._display_or_collapse(build_element("omics-copy", *paragraphs, render_references(text), class_="methods"))
        rows = [(name, gene) for name, genes in self._gene_lists.items() for gene in genes]
        self.save_table("gene_lists", pd.DataFrame(rows, columns=["list", "gene"]).set_index("list"))
        metrics = pd.Series(self.metrics, dtype=object)
        with self.collapse("The headline numbers"):
            self.show_table("A sweep sets these side by side.", metrics.rename_axis("quantity").to_frame("value"))
        findings = self._findings | {"headline": json.loads(metrics.to_json(double_precision=12))}
        self._write_output_file("findings.json", json.dumps(findings).encode())

    def _is_simulated(self, simulated: bool | None) -> bool:
        if simulated is not None:
            return simulated
        if self.study is None:
            raise TypeError(
                "A report without a study needs simulated=True or simulated=False for each figure and table."
            )
        return self.study.kind == "simulated"

    def _display_or_collapse(self, html: Markup) -> None:
        if self._collapsed:
            self._collapsed[-1].append(html)
        else:
            display_html(html)

    def _show_table_with_caption(self, caption: Markup, html: Markup, path: Path | None) -> None:
        link = self._render_download_link(path.name) if path else ""
        self._display_or_collapse(
            build_element("figure", build_element("figcaption", caption, link), html, class_="listing")
        )

    def _render_panels(self, panels: Iterable[Drawing], caption: str, name: str, simulated: bool) -> Markup:
        images = [render_svg(panel, "simulated data" if simulated else "") for panel in panels]
        if name and images:
            self._write_output_file(f"figures/{name}.svg", join_panels(images).document)
        return render_panels(images, label_caption(caption, simulated), name)

    @staticmethod
    def _render_download_link(file_name: str) -> Markup:
        return " " + build_element("a", f"Download {file_name}", href=f"results/{file_name}", download=file_name)

    def _write_table(self, name: str | None, table: pd.DataFrame) -> Path | None:
        if path := self._create_output_path(f"results/{name}.tsv") if name else None:
            write_result(table, path)
        return path

    def _write_output_file(self, name: str, content: bytes) -> None:
        if path := self._create_output_path(name):
            path.write_bytes(content)

    def _create_output_path(self, name: str) -> Path | None:
        if self._output_directory is None:
            return None
        (self._output_directory / name).parent.mkdir(exist_ok=True)
        return self._output_directory / name


def _join_sentences(sentences: Iterable[str]) -> str:
    return " ".join(filter(None, sentences))


def _describe_study(study: Study) -> dict[str, object]:
    in_force = {name: _format_setting(value) for name, value in study.settings.items() if value is not None}
    return {"title": study.title, "data_kind": study.kind, "in_force": in_force}


def _format_setting(value: object) -> str:
    """Return a parameter's value as text. Reports are shared, so a path loses its directories."""
    items = map(str, value if isinstance(value, list | tuple) else [value])
    return ", ".join(Path(item).name if os.path.lexists(item) else item for item in items)

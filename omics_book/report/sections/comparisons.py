"""A figure that is drawn for a study's first comparison."""

from collections.abc import Callable, Mapping

from omics_book.report.report import Report
from omics_book.report.svg import Drawing


def show_first_comparison[Result](
    report: Report,
    caption: str,
    name: str,
    results: Mapping[str, Result],
    draw: Callable[[Result], tuple[Drawing, ...]],
) -> None:
    """Show a figure of the first of ``results``. If there are several, its caption says which."""
    comparison, result = next(iter(results.items()))
    if len(results) > 1:
        caption = f"For {comparison}, the first of the {len(results):,} comparisons. {caption}"
    report.show_figure(caption, *draw(result), name=name)

"""The start of a lesson, whose cells end in bare numbers, tables and plots."""

import numpy as np
import pandas as pd
from IPython import get_ipython
from matplotlib.axes import Axes

from omics_book.report.formatting import format_number
from omics_book.report.markup import build_mime_bundle
from omics_book.report.panels import render_panels
from omics_book.report.report import Report
from omics_book.report.svg import render_svg


def start_lesson() -> Report:
    """Return a report without a summary, and make the notebook print numbers to three significant digits."""
    np.set_printoptions(precision=3, suppress=True)
    pd.set_option("display.float_format", lambda value: format_number(value + 0))  # adding 0 turns -0 into 0
    if shell := get_ipython():
        formatters = shell.display_formatter.formatters
        formatters["text/html"].for_type(Axes, _render_axes_as_html)
        for kind in (float, np.float64, np.int64):
            formatters["text/plain"].for_type(kind, lambda value, out, _: out.text(format_number(value) or "nan"))
    return Report(summary=False)


def _render_axes_as_html(ax: Axes) -> str:
    description = ax.get_ylabel() or ax.get_xlabel() or "A figure"
    return build_mime_bundle(render_panels([render_svg(ax)], description))["text/html"]

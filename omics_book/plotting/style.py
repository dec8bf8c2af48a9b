"""The palette, sizes, labels and legends that every figure shares."""

import re
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from colorsys import hsv_to_rgb
from unicodedata import east_asian_width

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullFormatter

from omics_lib.labels import get_levels

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
PALETTE = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#B8A800", "#333333"]
MARKERS = "os^DvPX*"
INK, GREY, ACCENT, UP, DOWN = "#22272E", "#B9BDC3", "#D55E00", "#B2182B", "#2166AC"
# In inches. A panel fits a phone, and two of them, or one wide figure, fit a printed page.
PANEL, WIDE = (3.5, 2.8), (7.1, 3.1)
SMALL = 8.5  # points: just over 11 pixels on a screen
LINE, LETTER = 0.165, 0.072  # line height and letter width of small text, in inches
DENSE = 500  # more points than this are rasterised


def apply_style() -> None:
    """Set Matplotlib's defaults to the book's."""
    mpl.rcParams.update(
        {
            "axes.edgecolor": "#6B7178",
            "axes.formatter.useoffset": False,
            "axes.labelcolor": INK,
            "axes.linewidth": 0.7,
            "axes.prop_cycle": cycler(color=PALETTE),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlelocation": "left",
            "axes.titlesize": 9,
            "axes.titleweight": "bold",
            "axes.titley": 1,  # a fixed position skips the measurement of every axis
            "figure.figsize": PANEL,
            "font.sans-serif": ["Arial", "Liberation Sans", "DejaVu Sans"],
            "font.size": 9,
            "legend.fontsize": SMALL,
            "legend.frameon": False,
            "legend.handlelength": 1.2,
            "legend.handletextpad": 0.4,
            "lines.linewidth": 1.4,
            "svg.fonttype": "none",  # text stays text: it can be edited, and the browser finds a font for any script
            "svg.hashsalt": "omics",
            "text.color": INK,
            "text.parse_math": False,  # a $ in a label is a dollar sign
        }
    )
    mpl.rc("xtick", color="#6B7178", labelcolor=INK, labelsize=SMALL)
    mpl.rc("ytick", color="#6B7178", labelcolor=INK, labelsize=SMALL)


def get_group_order(groups: pd.Series) -> list[str]:
    """Return the groups that occur, in a Categorical's own order or else in natural order."""
    return list(assign_group_colours(groups))


def assign_group_colours(groups: pd.Series) -> dict[str, str]:
    """Return a colour for each group that occurs. A Categorical's unused categories keep theirs reserved."""
    levels = groups.cat.categories if isinstance(groups.dtype, pd.CategoricalDtype) else get_levels(groups)
    present = set(groups.dropna())
    return {
        level: colour for level, colour in zip(levels, _build_palette(len(levels)), strict=False) if level in present
    }


def assign_colours(labels: Iterable[object]) -> dict[str, str]:
    """Return the palette's colours, in the order of ``labels``."""
    names = list(map(str, labels))
    return dict(zip(names, _build_palette(len(names)), strict=False))


def _build_palette(count: int) -> list[str]:
    if count <= len(PALETTE):
        return PALETTE
    hues = np.linspace(0, 1, count - len(PALETTE), endpoint=False)  # seaborn's palettes take a second to import
    return PALETTE + [to_hex(hsv_to_rgb(hue, 0.55, 0.7)) for hue in hues]


def create_figure(size: tuple[float, float]) -> Figure:
    return Figure(size, layout="constrained")


def get_or_create_axes(ax: Axes | None, size: tuple[float, float] = PANEL) -> Axes:
    return ax or limit_ticks(create_figure(size).add_subplot())


def limit_ticks(ax: Axes, max_count: int = 5) -> Axes:
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(max_count, steps=[1, 2, 5, 10], min_n_ticks=3))
    return ax


def measure_text_width(text: str) -> int:
    """Return the width of ``text`` in Latin letters."""
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)


def estimate_label_inches(labels: Iterable[str]) -> float:
    """Return the approximate width of the longest label, in inches."""
    return LETTER * max(map(measure_text_width, labels), default=0)


def truncate_label(label: object, width: int = 22) -> str:
    text = " ".join(
        "".join(character if character.isprintable() else " " for character in str(label)).split()
    )  # SVG has no control characters
    if measure_text_width(text) <= width:
        return text
    length = width * len(text) // measure_text_width(text) - 1
    return f"{text[: length - length // 3]}…{text[-(length // 3) :]}"


def truncate_description(label: object, width: int = 22) -> str:
    """Truncate a description, such as a probe's, at a word boundary, keeping its start."""
    text = truncate_label(label, 10_000)
    if measure_text_width(text) <= width:
        return text
    start = re.split(r", | \(", text)[0]
    shortened = textwrap.shorten(start, width, placeholder="…", break_long_words=False)
    return truncate_label(start if shortened == "…" else shortened, width)


def truncate_labels(
    labels: Iterable[object], width: int = 22, truncate: Callable[[object, int], str] = truncate_label
) -> list[str]:
    """Truncate ``labels`` to ``width``, keeping them distinct.

    If two would collide, the common prefix and suffix are dropped. Then the labels may grow by half, and as a last
    resort they are numbered.
    """
    texts = list(map(str, labels))
    numbers = {text: number for number, text in enumerate(dict.fromkeys(texts), 1)}
    if len(set(truncated := [truncate(text, width) for text in texts])) == len(numbers):
        return truncated
    words = [re.split(r"([\W_]+)", text) for text in texts]
    start, end = (_count_common_tokens([tokens[::step] for tokens in words]) for step in (1, -1))
    prefix = "…" if start else ""
    distinct_parts = [prefix + "".join(tokens[start : len(tokens) - end]) for tokens in words]
    for max_width in range(width, width * 3 // 2 + 1):
        if len(set(candidates := [truncate(text, max_width) for text in distinct_parts])) == len(numbers):
            return candidates
    return [f"{truncate(text, width - 4)} #{numbers[text]}" for text in texts]


def _count_common_tokens(words: list[list[str]]) -> int:
    return next((count for count, column in enumerate(zip(*words, strict=False)) if len(set(column)) > 1), 0)


def get_axes_width(ax: Axes) -> float:
    """Return the width available to ``ax`` and its labels, in inches."""
    subplot_spec = ax.get_subplotspec()
    return ax.figure.bbox.width / ax.figure.dpi / (subplot_spec.get_gridspec().ncols if subplot_spec else 1)


def label_axes(ax: Axes, xlabel: str = "", ylabel: str = "", title: str = "") -> Axes:
    has_categories = isinstance(ax.yaxis.get_major_locator(), FixedLocator)
    margin = max(
        0.6, estimate_label_inches(text.get_text() for text in ax.get_yticklabels()) + 0.2 if has_categories else 0
    )
    x_characters = max(int((get_axes_width(ax) - margin) / LETTER), 16)
    y_characters = int(ax.figure.bbox.height / ax.figure.dpi * 11)
    ax.set_xlabel(_wrap_text(xlabel, x_characters))
    ax.set_ylabel(_wrap_text(ylabel, y_characters))
    if title:
        ax.set_title(_wrap_text(title, int(x_characters * 0.85)))
    return ax


def _wrap_text(text: str, width: int) -> str:
    text = truncate_label(text, 2 * width - 6)
    return textwrap.fill(text, max(width * len(text) // max(measure_text_width(text), 1), 8))


def label_categories(ax: Axes, names: Sequence[object], positions: Sequence[float] | None = None) -> None:
    """Label ``positions`` on the x axis, rotating the labels if they do not fit."""
    spacing = (get_axes_width(ax) - 0.6) / max(len(names), 1)
    positions = range(len(names)) if positions is None else positions
    labels = truncate_labels(names)
    if spacing > 0.8:
        ax.set_xticks(
            positions, [_wrap_text(label, int(spacing / LETTER)) for label in truncate_labels(names, int(spacing * 22))]
        )
    elif estimate_label_inches(labels) <= spacing:
        ax.set_xticks(positions, labels)
    else:
        angle = 40 if spacing > 0.3 and estimate_label_inches(labels) < 1 else 90
        ax.set_xticks(positions, labels, rotation=angle, ha="right", va="center", rotation_mode="anchor")
        increase_figure_height(ax, estimate_label_inches(labels) * angle / 110)


def increase_figure_height(ax: Axes, inches: float) -> None:
    """Add ``inches`` to a figure that this package created, so that long labels do not shrink the axes."""
    if isinstance(figure := ax.figure, Figure) and figure.canvas.manager is None:
        figure.set_figheight(figure.get_figheight() + inches)


def add_legend(ax: Axes, handles: Mapping[str, Artist]) -> None:
    """Add a legend below the axes, where it covers no data."""
    if not 0 < len(handles) <= 24:
        return
    labels, width = truncate_labels(handles, 40), ax.figure.bbox.width / ax.figure.dpi
    inches = [0.32 + estimate_label_inches([label]) for label in labels]
    columns = len(labels) if sum(inches) < width else max(1, int(width / max(inches)))
    if ax.figure.get_layout_engine() is None or ax.figure.legends:  # the user's own figure
        ax.legend(list(handles.values()), labels)
    else:
        ax.figure.legend(list(handles.values()), labels, loc="outside lower center", ncols=columns, columnspacing=1)
        increase_figure_height(ax, LINE * ((len(labels) - 1) // columns))


def build_legend_handles(colours: Mapping[str, str], marker: str = "o") -> dict[str, Artist]:
    """Return a legend handle for each label, for markers that were drawn in one call."""
    return {
        name: Line2D([], [], color=colour, marker=marker, markersize=5, linestyle="")
        for name, colour in colours.items()
    }


def set_log_yscale(ax: Axes) -> None:
    """Use a log y axis with plain tick labels, since the default ones need the mathtext parser."""
    ax.set_yscale("log")
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.yaxis.set_minor_formatter(NullFormatter())

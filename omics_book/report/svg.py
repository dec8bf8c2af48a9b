"""A figure as SVG: rendered once, then shown on the page and joined to its neighbours in a file."""

import io
import re
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_lowercase

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from omics_book.plotting import style
from omics_book.report.markup import build_element

Drawing = Axes | Figure
_DENSE_POINTS_DPI = 250
_BACKGROUND = '<rect width="100%" height="100%" fill="#fff"/>'
_PAGE_WIDTH, _LETTER_HEIGHT = 72 * style.WIDE[0], 13


@dataclass(frozen=True)
class SvgImage:
    """The content of an SVG, and its size in points."""

    body: str
    width: float
    height: float

    @property
    def document(self) -> bytes:
        size = f'width="{self.width:g}pt" height="{self.height:g}pt" viewBox="0 0 {self.width:g} {self.height:g}"'
        names = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
        return f"<svg {names} {size}>{_BACKGROUND}{self.body}</svg>\n".encode()

    def to_html(self, description: str) -> Markup:
        source, pixels = f"data:image/svg+xml;base64,{b64encode(self.document).decode()}", 96 / 72
        return build_element(
            "img", src=source, alt=description, width=round(self.width * pixels), height=round(self.height * pixels)
        )


def render_svg(drawing: Drawing, watermark: str = "") -> SvgImage:
    """Return the figure as SVG. ``watermark`` is written in a corner, so that a copied image keeps it."""
    figure = drawing if isinstance(drawing, Figure) else drawing.get_figure(root=True)
    assert figure is not None
    if figure.canvas.manager:  # made by pyplot, which would show it a second time
        import matplotlib.pyplot as plt

        plt.close(figure)
        if figure.get_layout_engine() is None:
            figure.set_layout_engine("tight")
    _freeze_figure_layout(figure)
    text = io.StringIO()
    figure.savefig(
        text, format="svg", dpi=_DENSE_POINTS_DPI, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
    )
    body = text.getvalue().partition("<svg ")[2].partition(">")[2].rpartition("</svg>")[0]
    body = re.sub(r'<g id="[^"]*"', "<g", re.sub(r"\n\s*", " ", body))  # these ids would clash between panels
    width, height = 72 * figure.get_size_inches()
    if watermark:
        body = f'<g transform="translate(0 {_LETTER_HEIGHT})">{body}</g>' + _render_svg_text(
            watermark, width - 3, "end", "#8A5A00"
        )
    return SvgImage(body, width, height + _LETTER_HEIGHT * bool(watermark))


def _freeze_figure_layout(figure: Figure) -> None:
    """Fix the layout now. Left to ``savefig``, it would cost a trial drawing of the whole figure."""
    FigureCanvasSVG(figure)
    figure.set_dpi(72)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)


def join_panels(panels: Sequence[SvgImage]) -> SvgImage:
    """Return the panels lettered, in rows as wide as a printed page."""
    if len(panels) == 1:
        return panels[0]
    parts, x, y, width, height = [], 0.0, 0.0, 0.0, 0.0
    for letter, panel in zip(ascii_lowercase * len(panels), panels, strict=False):
        if x and x + panel.width > _PAGE_WIDTH:
            x, y = 0, height
        content = f'<g transform="translate(0 {_LETTER_HEIGHT})">{panel.body}</g>'
        parts.append(f'<g transform="translate({x:g} {y:g})">{content}{_render_svg_text(letter, 3, weight="bold")}</g>')
        x += panel.width
        width, height = max(width, x), max(height, y + _LETTER_HEIGHT + panel.height)
    return SvgImage("".join(parts), width, height)


def _render_svg_text(
    text: str, x: float, anchor: str = "start", colour: str = style.INK, weight: str = "normal"
) -> str:
    font = {"font_family": "Arial, sans-serif", "font_size": 9, "font_weight": weight}
    return str(build_element("text", text, x=f"{x:g}", y=10, text_anchor=anchor, fill=colour, **font))

"""Laying panels out on a figure or on the user's axes, and saving it as journals ask. Lengths are in points."""

import io
import re
import string
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

from baserate import _writing
from baserate._outputs.figures import fonts, legend
from baserate._outputs.figures.charts import Chart
from baserate._outputs.figures.draw import Style, draw, fitted
from baserate._outputs.figures.fonts import is_truetype
from baserate._outputs.figures.groups import Forest, Page
from baserate._wording import numbers
from baserate._wording.messages import bad_input, msg
from baserate._writing import OutputKind, PathLike

_MM = 72 / 25.4
_EDGE = 4
_FOREST_TYPE = 8

FORMATS = (".png", ".svg", ".pdf", ".tif", ".tiff", ".eps")
_TIFF = b"II*\0"
# How a PNG, SVG, PDF or EPS file says that matplotlib made it.
_SIGNED = rb"(Software\0|<dc:title>|/Producer \(|%%Creator: )Matplotlib"
_MOST_BYTES = 1 << 28
_PNG_DPI, _TIFF_DPI = 300, 600


class _PaperSize(NamedTuple):
    """A figure's style, its widths for one panel and for two abreast, and a plot's height over its width."""

    style: Style
    narrow: float
    wide: float
    shape: float


_TEACHING = _PaperSize(Style(), 380, 720, 0.72)
_JOURNAL = _PaperSize(Style(7, journal=True), 85 * _MM, 175 * _MM, 1.0)


class _Figure(Figure):
    """A figure that a notebook can show without pyplot."""

    def _repr_png_(self) -> bytes:
        """Render the figure for a notebook."""
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=144)
        return image.getvalue()


def _rows(panels: Sequence[Chart | Forest]) -> list[list[Chart | Forest]]:
    """Arrange the panels in rows: two charts abreast, or one forest plot."""
    rows: list[list[Chart | Forest]] = []
    for panel in panels:
        if rows and isinstance(panel, Chart) and len(rows[-1]) == 1 and isinstance(rows[-1][0], Chart):
            rows[-1].append(panel)
        else:
            rows.append([panel])
    return rows


class _Layout:
    """A figure of fixed width, whose height follows from drawing and measuring each panel at its final size."""

    def __init__(self, paper: _PaperSize, width: float) -> None:
        # An inch high, until its height is known.
        self.figure = _Figure(figsize=(width / 72, 1))
        self.figure.set_layout_engine("none")
        self._paper, self._width = paper, width
        self._boxes: dict[Axes, tuple[float, float, float, float]] = {}

    def _add(self, left: float, top: float, width: float, height: float) -> Axes:
        ax = self.figure.add_axes((left / self._width, 0, width / self._width, height / 72))
        self._boxes[ax] = left, top, width, height
        return ax

    def _letter(self, ax: Axes, letter: str, left: float) -> None:
        settings: dict[str, Any] = fonts.style(letter, 10) | {"fontweight": "bold", "va": "bottom"}
        ax.annotate(letter, (0, 1), (left, 3), xycoords="axes fraction", textcoords="offset points", **settings)

    def forest(self, forest: Forest, top: float, letter: str) -> float:
        """Draw a forest plot, and return its bottom edge."""
        style, width = self._paper.style, self._width - 2 * _EDGE
        table = fitted(forest, width, min(style.size, _FOREST_TYPE))
        table.draw(ax := self._add(_EDGE, top, width, table.height))
        if letter:
            self._letter(ax, letter, 0)
        return top + table.height

    def chart(self, chart: Chart, top: float, letter: str, column: int, alone: bool) -> float:
        """Draw a chart, and return its bottom edge. If it is `alone` in a wide row, its legend goes beside it."""
        style, cell = self._paper.style, min(self._paper.narrow, self._paper.wide / 2)
        # A count's ticks are longer than a share's.
        digits = max(len(f"{chart.y_range[1]:,.0f}"), 6 if chart.y_range[0] < 0 else 0) if chart.y_range else 7
        if chart.y_log and chart.y_range:
            digits = len(numbers.percent(chart.y_range[0])) + 1
        margin = _EDGE + style.size * (2.9 + 0.62 * max(digits, 4))
        width = cell - margin - (4 if chart.ticks else 2) * style.size
        height = self._paper.shape * (cell - _EDGE - 7.38 * style.size)
        ax = self._add(column * (self._width - cell) + margin, top, width, height)
        contents = draw(chart, ax, style)
        if letter:
            self._letter(ax, letter, _EDGE - margin)
        place = legend.under(ax, style.size)
        if style.journal:
            # A column is narrow, so the legend takes its whole width.
            place = place._replace(right=_EDGE - margin, room=cell - _EDGE - style.size)
        if alone:
            beside = legend.Place((1, 1), 3 * style.size, 0, self._width - cell - style.size - _EDGE)
            return top + max(height + place.down, contents.show_at(ax, beside, style.size))
        return top + height + place.down + contents.show_at(ax, place, style.size)

    def finish(self, height: float) -> None:
        self.figure.set_figheight(height / 72)
        for ax, (left, top, wide, tall) in self._boxes.items():
            ax.set_position((left / self._width, 1 - (top + tall) / height, wide / self._width, tall / height))


def figure(page: Page) -> Figure:
    """Draw a page on a new figure, without pyplot."""
    paper, rows = _JOURNAL if page.title is None else _TEACHING, _rows(page.panels)
    single = len(page.panels) == 1 and isinstance(page.panels[0], Chart)
    width = paper.narrow if single else paper.wide
    letters = iter(string.ascii_uppercase if page.title is None and len(page.panels) > 1 else "")
    title = fonts.wrapped(page.title or "", 12, width - 4 * _EDGE)
    layout, bottom = _Layout(paper, width), 6 + 16.0 * (title.count("\n") + 1) if title else 0.0
    for row in rows:
        above = 32 if page.title is not None else 8 if len(page.panels) == 1 else 22 if bottom else 18
        top = bottom + above
        for column, panel in enumerate(row):
            letter = next(letters, "")
            if isinstance(panel, Forest):
                bottom = layout.forest(panel, top - (14 if title else 0), letter)
            else:
                bottom = max(bottom, layout.chart(panel, top, letter, column, len(row) == 1 and not single))
    layout.finish(height := bottom + 2 * _EDGE)
    if title:
        layout.figure.suptitle(title, y=1 - 8 / height, **fonts.style(title, 12))
    return layout.figure


def new_axes(width: float, height: float) -> Axes:
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=(width / 72, height / 72), layout="constrained")[1]


def chart_on(chart: Chart, ax: Axes | None) -> Axes:
    if ax is not None:
        cell = ax.get_subplotspec()
        if cell and cell.get_gridspec().nrows > 1 and not legend.is_managed(ax):
            # Titles would run into the labels of the row above.
            chart = replace(chart, title="")
        style = Style(min(max(round(legend.points(ax, ax.bbox.width) / 24), 6), Style.size))
        draw(chart, ax, style).show_in_cell(ax, style.size)
        return ax
    ax = new_axes(_TEACHING.narrow, 310)
    below = draw(chart, ax, Style()).show_at(ax, legend.under(ax, Style.size), Style.size)
    assert isinstance(ax.figure, Figure)
    ax.figure.set_figheight((310 + below) / 72)
    return ax


def forest_on(forest: Forest, ax: Axes | None) -> Axes:
    if ax is None:
        table = fitted(forest, _TEACHING.wide - 2 * _EDGE, _FOREST_TYPE)
        ax = new_axes(_TEACHING.wide, table.height + 2 * _EDGE)
    else:
        width, height = (legend.points(ax, side) for side in ax.bbox.size)
        table = fitted(forest, width, _FOREST_TYPE, height)
    table.draw(ax)
    return ax


def _is_figure(file: Path) -> bool:
    """Whether a file looks like one of our figures, and not, say, a paper or a photograph."""
    if file.stat().st_size > _MOST_BYTES:
        return False
    content = file.read_bytes()
    if not content.startswith(_TIFF):
        return re.search(_SIGNED, content) is not None
    try:
        with Image.open(file) as image:
            return (image.info.get("compression"), image.info.get("dpi")) == ("tiff_lzw", (_TIFF_DPI, _TIFF_DPI))
    except Image.DecompressionBombError:
        return False


_FIGURE = OutputKind(msg("a figure like baserate's"), _is_figure)


def check_figure(path: PathLike) -> None:
    if Path(path).suffix.lower() not in FORMATS:
        raise bad_input(
            "Cannot tell a figure's format from '{path}'. End its name with one of {formats:list}.",
            path=path,
            formats=FORMATS,
        )
    _writing.check_destination(path, _FIGURE)


def _write_tiff(figure: Figure, file: io.BytesIO) -> None:
    """Write a TIFF without matplotlib's alpha channel, which journals refuse."""
    pixels = io.BytesIO()
    figure.savefig(pixels, dpi=_TIFF_DPI, format="rgba", transparent=False, facecolor="white")
    width = int(figure.get_figwidth() * _TIFF_DPI)
    image = Image.frombytes("RGBA", (width, pixels.tell() // (4 * width)), pixels.getbuffer())
    image.convert("RGB").save(file, "TIFF", compression="tiff_lzw", dpi=(_TIFF_DPI, _TIFF_DPI))


def render(figure: Figure, kind: str, image: io.BytesIO) -> None:
    # Journals ask for embedded TrueType fonts, and matplotlib can embed another kind only as Type 3.
    fonts = 42 if all(is_truetype(text.get_text()) for text in figure.findobj(Text)) else 3
    # Glyphs as paths let an SVG open where the fonts are not installed.
    with mpl.rc_context({"pdf.fonttype": fonts, "ps.fonttype": fonts, "svg.fonttype": "path", "savefig.bbox": None}):
        if kind in ("tif", "tiff"):
            _write_tiff(figure, image)
        else:
            figure.savefig(image, dpi=_PNG_DPI, format=kind)


def save(figure: Figure, path: PathLike) -> None:
    check_figure(path)
    render(figure, Path(path).suffix[1:].lower(), image := io.BytesIO())
    _writing.write(path, image.getbuffer(), _FIGURE)

"""Drawing a chart or a forest plot with matplotlib, leaving the user's own settings as they were."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from baserate._outputs.figures import fonts, legend
from baserate._outputs.figures.charts import BLACK, BLUE, GREY, SERIES_COLOURS, Chart, Series
from baserate._outputs.figures.groups import Forest, ForestCell, tick
from baserate._outputs.figures.legend import REMARK_COLOUR, LegendContents, LegendEntry
from baserate._wording import numbers

_DASHES = {"solid": "-", "dash": "--", "dot": ":"}
# Dash patterns for print without colour; only guides are dotted. Patterns, shapes and colours repeat out of step.
_PATTERNS = ((), (3.5, 1.5), (6, 1.2, 1, 1.2), (10, 2), (4, 1, 1, 1, 1, 1), (2, 2.5), (7, 1, 2.5, 1), (1, 1, 1, 3))
_SHAPES = "os^DvPX<>"
_TINT, _MARGIN = 0.13, 0.02
# Colours that are closer than this in RGB pass for one, as do our blue and matplotlib's.
_ALIKE = 0.2

# In font sizes.
_GAP, _INDENT, _LEAST_PLOT, _LINE, _TICKS = 1.0, 0.7, 6.0, 1.3, 2.6


@dataclass(frozen=True)
class Style:
    """A chart's type size in points. For a `journal` it has no grid, and its lines differ in pattern too."""

    size: float = 9
    journal: bool = False


class _Band(PolyCollection):
    """A translucent confidence band. In PostScript, which lacks transparency, it is a solid tint with an outline."""

    def _paint(self, renderer: RendererBase, face: Any, edge: Any) -> None:
        own = self.get_facecolor()
        self.set(facecolor=face, edgecolor=edge, linewidth=0.3)
        PolyCollection.draw(self, renderer)
        self.set(facecolor=own, edgecolor="none", linewidth=0)

    def draw(self, renderer: RendererBase) -> None:
        # While a figure is being saved, its canvas is the format's.
        if self.axes is None or self.axes.figure.canvas.get_default_filetype() != "ps":
            return super().draw(renderer)
        self._paint(renderer, 1 - _TINT * (1 - np.array(self.get_facecolor())[0, :3]), "none")
        for band in self.axes.collections:
            if isinstance(band, _Band):
                _Band._paint(band, renderer, "none", 1 - 0.6 * (1 - np.array(band.get_facecolor())[0, :3]))
        return None


def _band(ax: Axes, series: Series) -> None:
    assert series.band is not None
    x, low, high = map(np.asarray, series.band)
    known = np.isfinite(low) & np.isfinite(high)
    runs = (run[known[run]] for run in np.split(np.arange(len(x)), np.flatnonzero(~known)))
    shapes = [np.r_[np.c_[x[run], low[run]], np.c_[x[run], high[run]][::-1]] for run in runs if len(run)]
    ax.add_collection(_Band(shapes, facecolor=(*to_rgb(series.colour), _TINT), linewidth=0, zorder=0.4))


def _plot(ax: Axes, series: Series, style: Style) -> Line2D:
    scale, slot = style.size / 9, series.slot
    settings: dict[str, Any] = {"linestyle": "none", "marker": "none"}
    if series.dash == "points":
        settings |= {"marker": _SHAPES[(slot or 0) % len(_SHAPES)], "markersize": 7.5 * scale, "zorder": 4}
        settings |= {"markeredgecolor": "white", "markeredgewidth": 0.7 * scale}
    elif series.dash == "dots":
        settings |= {"marker": _SHAPES[(slot or 0) % len(_SHAPES)], "markersize": 3.2 * scale}
    elif slot is None:
        settings |= {"linestyle": _DASHES[series.dash], "linewidth": 0.8 if style.journal else 1.1, "zorder": 1.9}
    elif style.journal:
        settings |= {"linestyle": (0, _PATTERNS[slot % len(_PATTERNS)]), "linewidth": 1.1}
    else:
        settings |= {"linestyle": _DASHES[series.dash], "linewidth": 1.9 * scale}
    (line,) = ax.plot(series.x, series.y, color=series.colour, **settings)
    if series.band:
        _band(ax, series)
    if series.bars:
        (x,), (y,), (across, up) = series.x, series.y, series.bars
        for xs, ys, cap in ((across, [y, y], "|"), ([x, x], up, "_")):
            ax.plot(xs, ys, color=series.colour, linestyle="-", linewidth=scale, marker=cap, markersize=5 * scale)
    return line


def _recoloured(ax: Axes, series: Sequence[Series]) -> Sequence[Series]:
    """On axes that have lines already, the chart takes the colours that are least used."""
    if not ax.lines:
        return series
    used = {to_rgb(line.get_color()) for line in ax.lines}
    drawn = [to_rgb(each.lines[0].get_color()) for each in LegendContents.of(ax).entries]

    def uses(colour: str) -> tuple[bool, int]:
        return any(math.dist(to_rgb(colour), each) < _ALIKE for each in used), drawn.count(to_rgb(colour))

    free, own = sorted(SERIES_COLOURS, key=uses), dict.fromkeys(each.colour for each in series if each.slot is not None)
    if not any(uses(colour)[0] for colour in own):
        return series
    new = {colour: free[i % len(free)] for i, colour in enumerate(own)}
    return [replace(each, colour=new.get(each.colour, each.colour)) for each in series]


def _lines(ax: Axes, chart: Chart, style: Style, contents: LegendContents) -> None:
    drawn = []
    for series in _recoloured(ax, chart.series):
        guides = (each.lines[0] for each in contents.entries if each.guide and each.name == series.name)
        if not any(line.axes and np.array_equal(line.get_xydata(), np.c_[series.x, series.y]) for line in guides):
            drawn.append((series, _plot(ax, series, style)))
    for series, line in drawn:
        if series.name:
            guide = series.slot is None
            dots = [dot for other, dot in drawn if not guide and other.slot == series.slot and not other.name]
            if not (guide and any(each.name == series.name and each.lines[0].axes for each in contents.entries)):
                line.set_label(legend.as_label(series.name))
                contents.entries.append(LegendEntry(series.name, [line, *dots], guide))


def _y_axis(ax: Axes, low: float, high: float) -> None:
    """Set the y range. One of 0 to 1 is left to autoscaling, which respects a log scale and the user's limits."""
    if (low, high) == (0, 1):
        ax.update_datalim([(0, 0), (0, 1)], updatex=False)
    elif ax.get_yscale() == "linear":
        ends = [low - _MARGIN * (high - low), high + _MARGIN * (high - low)]
        ends += () if ax.get_autoscaley_on() else ax.get_ylim()
        ax.set_ylim(min(ends), max(ends))
    if high > 10:
        ax.yaxis.set_major_formatter(FuncFormatter(_count))


def _x_axis(ax: Axes, chart: Chart, style: Style) -> None:
    if chart.x_axis in ("log", "risk"):
        start = min([*map(float, chart.series[0].x[:1]), ax.dataLim.minposx])
        ax.set_xscale("log")
        if chart.x_axis == "log":
            ax.set_xlim(start, 1)
        decades = math.ceil(-math.log10(start))
        widest = max(fonts.width(numbers.percent(p), style.size) for p in 0.1 ** np.arange(decades + 1))
        stride = math.ceil(widest * decades / legend.points(ax, ax.bbox.width))
        ax.xaxis.set_major_locator(LogLocator(10.0**stride, numticks=99))
        ax.xaxis.set_minor_formatter(NullFormatter())
    elif chart.x_axis == "positive":
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter(FuncFormatter(_count))
        ax.xaxis.set_minor_formatter(NullFormatter())
    elif chart.x_axis != "free":
        ax.update_datalim([(0, 0), (1, 0)], updatey=False)
    if chart.ticks:
        places, names = zip(*chart.ticks, strict=True)
        ax.set_xticks(places, names, **fonts.style("".join(names), style.size))
    if chart.x_axis in ("log", "risk", "prevalence"):
        ax.xaxis.set_major_formatter(FuncFormatter(_percent))


def _percent(value: float, _: int) -> str:
    return numbers.percent(value)


def _count(value: float, _: int) -> str:
    return numbers.count(value)


def _headings(ax: Axes, chart: Chart, style: Style, contents: LegendContents) -> None:
    """Set the title and axis labels, keeping the user's. Our title is removed if a different chart is added."""
    wide, tall = (legend.points(ax, side) for side in ax.bbox.size)
    if contents.title is None and not any(ax.get_title(side) for side in ("left", "center", "right")):
        size = min(style.size + 1.5, max(6, wide / (fonts.width(chart.title, 1.01) or 1)))
        contents.title = fonts.wrapped(chart.title, size, wide)
        ax.set_title(contents.title, loc="left", **fonts.style(contents.title, size))
    elif contents.title == ax.get_title("left") and "".join(chart.title.split()) != "".join(contents.title.split()):
        ax.set_title("", loc="left")
    for axis, text, room in ((ax.xaxis, chart.x_label, 1.2 * wide), (ax.yaxis, chart.y_label, 1.2 * tall)):
        if text and not axis.get_label_text():
            size = min(style.size + 1, room / fonts.width(text, 1))
            axis.set_label_text(text, **fonts.style(text, size))


def draw(chart: Chart, ax: Axes, style: Style) -> LegendContents:
    """Draw a chart, and return the contents of its legend for the caller to place."""
    contents = LegendContents.of(ax)
    _lines(ax, chart, style, contents)
    contents.remarks = list(dict.fromkeys([*contents.remarks, *filter(None, map(str, chart.remarks))]))
    ax.margins(_MARGIN)
    _x_axis(ax, chart, style)
    if chart.y_log:
        ax.set_yscale("log")
        ax.yaxis.set_minor_formatter(NullFormatter())
    elif chart.y_range:
        _y_axis(ax, *chart.y_range)
    if chart.y_in_percent or chart.y_log:
        ax.yaxis.set_major_formatter(FuncFormatter(_percent))
    _headings(ax, chart, style, contents)
    ax.tick_params(labelsize=style.size, color=BLACK if style.journal else GREY)
    ax.yaxis.get_offset_text().set_fontsize(style.size)
    ax.spines[["top", "right"]].set_visible(False)
    if style.journal:
        ax.grid(False)
    else:
        ax.grid(color="#e6e6e6", linewidth=0.6)
    ax.set_axisbelow(True)
    return contents


def _height(text: str, size: float) -> float:
    return (text.count("\n") + 1) * _LINE * size


def _axis_start(measure: str, cells: Iterable[ForestCell]) -> float:
    """Return 0.8, 0.5 or 0, whichever is first below every bar. A ROC area's axis always includes 0.5."""
    ends = [end for cell in cells for end in (cell.value, cell.low) if not math.isnan(end)]
    lowest = min([*ends, 0.5 if measure == "roc_auc" else 0.8])
    return next((start for start in (0.8, 0.5) if lowest >= start), 0)


class ForestLayout:
    """A forest laid out at one width and size of type."""

    def __init__(self, forest: Forest, width: float, size: float) -> None:
        self._forest, self._width, self._size = forest, width, size
        rows, gap = forest.rows, _GAP * size
        self._indent = _INDENT * size if any(row.is_heading for row in rows) else 0
        self._names = [fonts.wrapped(row.name, size, width * (1 if row.is_heading else 0.19)) for row in rows]
        named = (name for row, name in zip(rows, self._names, strict=True) if not row.is_heading)
        left = self._indent + max(fonts.width(name, size) for name in named) + 1.3 * gap
        # Each column of facts: its left edge, and its heading and texts.
        self._facts: list[tuple[float, list[str]]] = []
        for heading in forest.facts:
            texts = [fonts.wrapped(row.facts.get(heading, ""), size, 0.15 * width) for row in rows]
            room = max(fonts.width(text, size) for text in (*texts, *heading.split()))
            self._facts.append((left, [fonts.wrapped(heading, size, room), *texts]))
            left += room + 1.3 * gap
        self._left, self._column = left, (width - left) / len(forest.measures)
        self._texts = [{key: cell.text for key, cell in row.cells.items()} for row in rows]
        if self._plot_width() < _LEAST_PLOT * size:
            # An interval under its estimate leaves more room for the bars.
            self._texts = [{key: text.replace(" (", "\n(") for key, text in each.items()} for each in self._texts]
        self._headings = [fonts.wrapped(text, size, max(self._column - gap, size)) for text in forest.measures.values()]
        head = max(_height(text, size) for text in (*self._headings, *(texts[0] for _, texts in self._facts)))
        heights = map(self._row_height, range(len(rows)))
        self._tops = list(itertools.accumulate(heights, initial=head + 0.7 * size))
        self._remarks = fonts.wrapped("\n".join(forest.remarks), size, width)
        self.height = self._tops[-1] + _TICKS * size + _height(self._remarks, size)
        self.fits = self._plot_width() >= 4.5 * size

    def _numbers_width(self) -> float:
        return max((fonts.width(text, self._size) for each in self._texts for text in each.values()), default=0)

    def _plot_width(self) -> float:
        return self._column - self._numbers_width() - 2.1 * _GAP * self._size

    def _row_height(self, i: int) -> float:
        texts = self._names[i], *(texts[i + 1] for _, texts in self._facts), *self._texts[i].values()
        return max(_height(text, self._size) for text in texts) + 0.35 * self._size

    def _middle(self, i: int) -> float:
        return (self._tops[i] + self._tops[i + 1]) / 2

    def _write(self, ax: Axes, x: float, y: float, text: str, va: str = "center", colour: str = "black") -> None:
        if text:
            ax.text(x, y, text, va=va, color=colour, **fonts.style(text, self._size))

    def _bars(self, ax: Axes, measure: str, left: float, width: float) -> None:
        size, rows, top, bottom = self._size, self._forest.rows, self._tops[0], self._tops[-1]
        plot = ax.inset_axes((left, top, width, bottom - top), transform=ax.transData)
        cells = {i: row.cells[measure] for i, row in enumerate(rows) if measure in row.cells}
        ends = list(itertools.accumulate(map(len, self._forest.blocks)))
        for i, cell in cells.items():
            y, whole = self._middle(i), rows[i].whole
            settings: dict[str, Any] = {"color": BLACK if whole else BLUE, "clip_on": False}
            plot.plot([cell.low, cell.high], [y, y], "-", linewidth=size / 8, solid_capstyle="butt", **settings)
            plot.plot([cell.value], [y], "D" if whole else "s", markersize=0.42 * size, markeredgewidth=0, **settings)
            if whole:
                end = self._tops[next(end for end in ends if end > i)]
                plot.plot([cell.value] * 2, [y, end], ":", color=GREY, linewidth=0.6, zorder=1)
        start = _axis_start(measure, cells.values())
        ticks = [start, (start + 1) / 2, 1]
        labels = [tick(measure, each) if each in (start, 1) or width > 7 * size else "" for each in ticks]
        plot.set(xlim=(start, 1), ylim=(bottom, top), yticks=[], facecolor="none")
        plot.set_xticks(ticks, labels, **fonts.style("", size))
        plot.tick_params(length=2.5, pad=2, width=0.6)
        plot.grid(False)
        plot.spines[["top", "left", "right"]].set_visible(False)
        plot.spines["bottom"].set_linewidth(0.6)

    def draw(self, ax: Axes) -> None:
        size, rows, rule = self._size, self._forest.rows, self._tops[0] - 0.3 * self._size
        ax.set(xlim=(0, self._width), ylim=(self.height, 0))
        ax.set_axis_off()
        ax.plot([0, self._width], [rule, rule], "-", color=BLACK, linewidth=0.6)
        for i, (row, name) in enumerate(zip(rows, self._names, strict=True)):
            if row.is_heading:
                ax.fill_between([0, self._width], self._tops[i], self._tops[i + 1], color="#eeeeee", linewidth=0)
            self._write(ax, 0.2 * size if row.is_heading else self._indent, self._middle(i), name)
        for left, (heading, *texts) in self._facts:
            self._write(ax, left, rule - 0.3 * size, heading, va="bottom")
            for i, text in enumerate(texts):
                self._write(ax, left, self._middle(i), text)
        gap = _GAP * size
        for j, (measure, heading) in enumerate(zip(self._forest.measures, self._headings, strict=True)):
            left = self._left + j * self._column
            self._write(ax, left, rule - 0.3 * size, heading, va="bottom")
            for i, texts_of_row in enumerate(self._texts):
                self._write(ax, left, self._middle(i), texts_of_row.get(measure, ""))
            self._bars(ax, measure, left + self._numbers_width() + 0.5 * gap, max(self._plot_width(), size))
        bottom = self._tops[-1] + _TICKS * size
        self._write(ax, 0, bottom, self._remarks, va="top", colour=REMARK_COLOUR)


def fitted(forest: Forest, width: float, size: float, height: float = math.inf) -> ForestLayout:
    """Lay out a forest plot in the largest type, up to `size`, with which it fits."""
    table = ForestLayout(forest, width, size)
    while size > 2 and not (table.fits and table.height <= height):
        table = ForestLayout(forest, width, size := size - 0.5)
    return table

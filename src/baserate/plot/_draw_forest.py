"""Drawing a forest plot: a table with a small plot for each measure. Lengths are in points, from the top left."""

import itertools
import math
from collections.abc import Iterable
from typing import Any

from matplotlib.axes import Axes

from baserate.plot import _fonts
from baserate.plot._charts import BLACK, BLUE, GREY
from baserate.plot._forest import Cell, Forest, tick
from baserate.plot._legend import REMARK_COLOUR

# In font sizes.
_GAP, _INDENT, _LEAST_PLOT, _LINE, _TICKS = 1.0, 0.7, 6.0, 1.3, 2.6


def _height(text: str, size: float) -> float:
    return (text.count("\n") + 1) * _LINE * size


def _axis_start(measure: str, cells: Iterable[Cell]) -> float:
    """Below every bar. An area's axis also reaches chance."""
    ends = [end for cell in cells for end in (cell.value, cell.low) if not math.isnan(end)]
    lowest = min([*ends, 0.5 if measure == "roc_auc" else 0.8])
    return next((start for start in (0.8, 0.5) if lowest >= start), 0)


class Table:
    """A forest laid out at one width and size of type."""

    def __init__(self, forest: Forest, width: float, size: float) -> None:
        self._forest, self._width, self._size = forest, width, size
        rows, gap = forest.rows, _GAP * size
        self._indent = _INDENT * size if any(row.is_heading for row in rows) else 0
        self._names = [_fonts.wrapped(row.name, size, width * (1 if row.is_heading else 0.19)) for row in rows]
        named = (name for row, name in zip(rows, self._names, strict=True) if not row.is_heading)
        left = self._indent + max(_fonts.width(name, size) for name in named) + 1.3 * gap
        # Each column of facts: its left edge, and its heading and texts.
        self._facts: list[tuple[float, list[str]]] = []
        for heading in forest.facts:
            texts = [_fonts.wrapped(row.facts.get(heading, ""), size, 0.15 * width) for row in rows]
            room = max(_fonts.width(text, size) for text in (*texts, *heading.split()))
            self._facts.append((left, [_fonts.wrapped(heading, size, room), *texts]))
            left += room + 1.3 * gap
        self._left, self._column = left, (width - left) / len(forest.measures)
        self._texts = [{key: cell.text for key, cell in row.cells.items()} for row in rows]
        if self._plot_width() < _LEAST_PLOT * size:
            # An interval under its estimate leaves more room for the bars.
            self._texts = [{key: text.replace(" (", "\n(") for key, text in each.items()} for each in self._texts]
        self._headings = [
            _fonts.wrapped(text, size, max(self._column - gap, size)) for text in forest.measures.values()
        ]
        head = max(_height(text, size) for text in (*self._headings, *(texts[0] for _, texts in self._facts)))
        heights = map(self._row_height, range(len(rows)))
        self._tops = list(itertools.accumulate(heights, initial=head + 0.7 * size))
        self._remarks = _fonts.wrapped("\n".join(forest.remarks), size, width)
        self.height = self._tops[-1] + _TICKS * size + _height(self._remarks, size)
        self.fits = self._plot_width() >= 4.5 * size

    def _numbers_width(self) -> float:
        return max((_fonts.width(text, self._size) for each in self._texts for text in each.values()), default=0)

    def _plot_width(self) -> float:
        return self._column - self._numbers_width() - 2.1 * _GAP * self._size

    def _row_height(self, i: int) -> float:
        texts = self._names[i], *(texts[i + 1] for _, texts in self._facts), *self._texts[i].values()
        return max(_height(text, self._size) for text in texts) + 0.35 * self._size

    def _middle(self, i: int) -> float:
        return (self._tops[i] + self._tops[i + 1]) / 2

    def _write(self, ax: Axes, x: float, y: float, text: str, va: str = "center", colour: str = "black") -> None:
        if text:
            ax.text(x, y, text, va=va, color=colour, **_fonts.style(text, self._size))

    def _bars(self, ax: Axes, measure: str, left: float, width: float) -> None:
        size, rows, top, bottom = self._size, self._forest.rows, self._tops[0], self._tops[-1]
        plot = ax.inset_axes((left, top, width, bottom - top), transform=ax.transData)
        cells = {i: row.cells[measure] for i, row in enumerate(rows) if measure in row.cells}
        ends = list(itertools.accumulate(map(len, self._forest.blocks)))
        for i, cell in cells.items():
            y, whole = self._middle(i), rows[i].whole
            style: dict[str, Any] = {"color": BLACK if whole else BLUE, "clip_on": False}
            plot.plot([cell.low, cell.high], [y, y], "-", linewidth=size / 8, solid_capstyle="butt", **style)
            plot.plot([cell.value], [y], "D" if whole else "s", markersize=0.42 * size, markeredgewidth=0, **style)
            if whole:
                end = self._tops[next(end for end in ends if end > i)]
                plot.plot([cell.value] * 2, [y, end], ":", color=GREY, linewidth=0.6, zorder=1)
        start = _axis_start(measure, cells.values())
        ticks = [start, (start + 1) / 2, 1]
        labels = [tick(measure, each) if each in (start, 1) or width > 7 * size else "" for each in ticks]
        plot.set(xlim=(start, 1), ylim=(bottom, top), yticks=[], facecolor="none")
        plot.set_xticks(ticks, labels, **_fonts.style("", size))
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


def fitted(forest: Forest, width: float, size: float, height: float = math.inf) -> Table:
    """In the largest type, up to `size`, with which it fits."""
    table = Table(forest, width, size)
    while size > 2 and not (table.fits and table.height <= height):
        table = Table(forest, width, size := size - 0.5)
    return table

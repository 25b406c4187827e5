"""An axes' legend and remarks, which grow with each chart that is drawn on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.layout_engine import ConstrainedLayoutEngine, TightLayoutEngine
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import ScaledTranslation

from baserate._outputs.figures import fonts

REMARK_COLOUR = "#444444"
# In font sizes: a handle, the gap after it, and the ticks and label under an axes.
_HANDLE, _GAP, _UNDER_AXES = 2.8, 0.6, 4.8
# In points.
_SMALL_TYPE, _SMALLEST_TYPE, _LEAST_PLOT = 6, 4, 150
_BARE: dict[str, Any] = {"frameon": False, "borderpad": 0, "borderaxespad": 0}
_VEILED: dict[str, Any] = {
    "frameon": True,
    "borderpad": 0.2,
    "borderaxespad": 0.2,
    "edgecolor": "none",
    "framealpha": 0.7,
}


class Place(NamedTuple):
    """The legend's top left corner, in points from a `corner` of the axes, and the width that it may take."""

    corner: tuple[float, float]
    right: float
    down: float
    room: float


def as_label(name: str) -> str:
    """Escape a name, so that a legend that the user makes does not read it as mathematics."""
    return name.replace("$", r"\$")


@dataclass(frozen=True, eq=False)
class LegendEntry:
    """A named series, whose first line carries the label. A `guide` is a reference line, such as chance."""

    name: str
    lines: Sequence[Line2D]
    guide: bool


class _LegendRow(NamedTuple):
    """A row of the legend. A text that is not `ours` is the user's, and may hold mathematics."""

    handle: Any
    text: str
    ours: bool


def points(ax: Axes, pixels: float) -> float:
    return pixels * 72 / ax.figure.dpi


def is_managed(ax: Axes) -> bool:
    """Whether a layout engine makes room for what stands around the axes."""
    return isinstance(ax.figure.get_layout_engine(), ConstrainedLayoutEngine | TightLayoutEngine)


class LegendContents(Artist):
    """The entries and remarks drawn on an axes so far. It is an invisible artist, so clearing removes it."""

    def __init__(self) -> None:
        super().__init__()
        self.set(visible=False, in_layout=False)
        self.title: str | None = None
        self.entries: list[LegendEntry] = []
        self.remarks: list[str] = []
        self._proxies: list[_LegendRow] = []
        self._legend: Legend | None = None
        self._note: Text | None = None

    @classmethod
    def of(cls, ax: Axes) -> "LegendContents":
        found = next((each for each in ax.artists if isinstance(each, cls)), None)
        if found is None:
            ax.add_artist(found := cls())
        return found

    def _rows(self, ax: Axes) -> list[_LegendRow]:
        """Return the user's own rows, then ours, with the guides last."""
        entries = sorted((each for each in self.entries if each.lines[0].axes), key=lambda each: each.guide)
        handles, labels = ax.get_legend_handles_labels()
        if (legend := ax.get_legend()) and legend is not self._legend:
            pairs = zip(legend.legend_handles, (text.get_text() for text in legend.get_texts()), strict=False)
            self._proxies = [_LegendRow(handle, text, False) for handle, text in pairs if handle and text not in labels]
        firsts = [each.lines[0] for each in entries]
        rows = [
            _LegendRow(handle, text, False)
            for handle, text in zip(handles, labels, strict=True)
            if handle not in firsts
        ]
        rows += self._proxies
        for each in entries:
            label = str(each.lines[0].get_label())
            kept = label == as_label(each.name)
            if not (each.guide and any(row.text == each.name for row in rows)):
                rows.append(_LegendRow(tuple(each.lines), each.name if kept else label, kept))
        return rows

    def _make(self, ax: Axes, rows: Sequence[_LegendRow], size: float, room: float, **settings: Any) -> Legend:
        if self._note is not None and self._note.axes:
            self._note.remove()
        indent = (_HANDLE + _GAP) * size
        texts = [fonts.wrapped(row.text, size, room - indent) if row.ours else row.text for row in rows]
        narrow = all(2 * (fonts.width(text, size) + indent) + size <= room for text in texts)
        # The texts are set afterwards, as one that starts with "_" would be dropped.
        self._legend = ax.legend(
            [row.handle for row in rows],
            ["x"] * len(rows),
            ncols=2 if narrow and len(rows) > 2 else 1,
            fontsize=size,
            labelspacing=0.4,
            columnspacing=1,
            handlelength=_HANDLE,
            handletextpad=_GAP,
            **settings,
        )
        for shown, row, text in zip(self._legend.get_texts(), rows, texts, strict=True):
            shown.set(text=text, **(fonts.style(text, size) if row.ours else {"fontfamily": fonts.families(text)}))
        return self._legend

    def show_at(self, ax: Axes, place: Place, size: float) -> float:
        """Draw the legend and remarks outside the axes, and return their height in points."""
        shift = ScaledTranslation(place.right / 72, -place.down / 72, ax.figure.dpi_scale_trans)
        anchor = {"bbox_to_anchor": place.corner, "bbox_transform": ax.transAxes + shift}
        legend = self._make(ax, self._rows(ax), size, place.room, loc="upper left", **_BARE, **anchor)
        height = points(ax, legend.get_window_extent().height)
        if not self.remarks:
            return height
        small = min(size, 8)
        text = fonts.wrapped("\n".join(self.remarks), small, place.room)
        self._note = ax.annotate(
            text,
            (0, 0),
            (0, -5),
            xycoords=legend,
            textcoords="offset points",
            va="top",
            color=REMARK_COLOUR,
            annotation_clip=False,
            **fonts.style(text, small),
        )
        return height + 5 + points(ax, self._note.get_window_extent().height)

    def _show_inside(self, ax: Axes, size: float) -> None:
        """Draw the legend and remarks inside the axes, in type small enough to leave the curves room."""
        rows = self._rows(ax)
        remarks = [_LegendRow(Line2D([], [], linestyle="none"), text, True) for text in self.remarks]
        room = points(ax, ax.bbox.width) - size
        while True:
            legend = self._make(ax, [*rows, *remarks], size, room, loc="lower right", **_VEILED)
            share = legend.get_window_extent().height / ax.bbox.height
            if size <= _SMALLEST_TYPE or share <= (0.35 if size >= _SMALL_TYPE else 0.9):
                break
            size -= 0.5
        legend.set_loc("best")
        for text in legend.get_texts()[len(rows) :]:
            text.set_color(REMARK_COLOUR)

    def show_in_cell(self, ax: Axes, size: float) -> None:
        """Draw the legend under the user's axes if a layout engine can make room, or else inside."""
        if (cell := ax.get_subplotspec()) and is_managed(ax):
            tall = points(ax, ax.figure.bbox.height) * len(cell.rowspan) / cell.get_gridspec().nrows
            for smaller in range(int(size), _SMALL_TYPE - 1, -1):
                if tall - self.show_at(ax, under(ax, size), smaller) >= _LEAST_PLOT:
                    return
        self._show_inside(ax, size)


def under(ax: Axes, size: float) -> Place:
    """Return the place under the x axis's label."""
    return Place((0, 0), 0, _UNDER_AXES * size, points(ax, ax.bbox.width))

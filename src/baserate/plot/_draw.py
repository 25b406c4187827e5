"""Drawing charts with matplotlib, leaving the user's own settings as they were."""

import functools
import importlib.util
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from baserate._text import layout, numbers
from baserate._text.messages import bad_input
from baserate._text.output import PathLike, writing
from baserate._text.safe import printable
from baserate.plot._charts import GREY, Chart

FORMATS = (".png", ".svg", ".pdf")
_DASHES = {"solid": "-", "dash": "--", "dot": ":"}
_LONGEST_NAME = 70


@functools.cache
def _fonts() -> list[str]:
    """DejaVu Sans, then a Japanese font, whose package is not imported because that would change the global font."""
    spec = importlib.util.find_spec("matplotlib_fontja")
    assert spec is not None and spec.origin is not None
    file = next(Path(spec.origin).parent.rglob("*.ttf"))
    font_manager.fontManager.addfont(file)
    return ["DejaVu Sans", font_manager.get_font(file).family_name]


def _text_style(size: float) -> dict[str, Any]:
    # Set on each text, so that it holds wherever and whenever the user saves the figure.
    return {"fontfamily": _fonts(), "fontsize": size, "parse_math": False, "usetex": False}


def _legend(chart: Chart, ax: Axes, lines: list[Any]) -> None:
    named = [(line, printable(series.name)) for line, series in zip(lines, chart.series, strict=True) if series.name]
    # Under the axes, where it can hide no curve. Labels are set afterwards, as one that starts with "_" is dropped.
    short = all(layout.width(name) <= 26 for _, name in named)
    legend = ax.legend(
        [line for line, _ in named],
        ["x"] * len(named),
        loc="upper left",
        bbox_to_anchor=(0, -0.19),
        borderaxespad=0,
        borderpad=0,
        frameon=False,
        ncols=2 if short else 1,
        fontsize=9,
    )
    for text, (_, name) in zip(legend.get_texts(), named, strict=True):
        half = _LONGEST_NAME // 2
        text.set(
            text=name if len(name) <= _LONGEST_NAME else f"{name[: half - 8]}…{name[-half - 8 :]}", **_text_style(9)
        )
    if chart.remarks:
        place: dict[str, Any] = {
            "xy": (0, 0),
            "xycoords": legend,
            "xytext": (0, -5),
            "textcoords": "offset points",
            "va": "top",
        }
        ax.annotate(
            "\n".join(chart.remarks), color="#555555", annotation_clip=False, linespacing=1.4, **place, **_text_style(8)
        )


def draw(chart: Chart, ax: Axes | None) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        _, ax = plt.subplots(figsize=(5.2, 5.2), layout="constrained")
    lines = []
    for series in chart.series:
        style: dict[str, Any] = {
            "linestyle": "none",
            "marker": "o",
            "markeredgecolor": "white",
            "markersize": 7,
            "zorder": 4,
            "clip_on": False,
        }
        if series.dash != "points":
            style = {"linestyle": _DASHES[series.dash], "linewidth": 1.1 if series.dash == "dot" else 1.9}
        lines += ax.plot(series.x, series.y, color=series.colour, **style)
        if series.band:
            ax.fill_between(*series.band, color=series.colour, alpha=0.13, linewidth=0)
    low, high = chart.y_range
    ax.set_ylim(low - 0.02 * (high - low), high + 0.02 * (high - low))
    if chart.x_axis == "log":
        ax.set_xscale("log")
    if chart.x_axis in ("share", "prevalence"):
        ax.set_xlim(-0.02, 1.02)
    if chart.x_axis in ("log", "prevalence"):
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: numbers.percent(value)))
    if high > 10:
        ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: numbers.count(value)))
    ax.set_title(chart.title, loc="left", **_text_style(11))
    ax.set_xlabel(chart.x_label, **_text_style(10))
    ax.set_ylabel(chart.y_label, **_text_style(10))
    ax.tick_params(labelsize=9, color=GREY)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#e6e6e6", linewidth=0.6)
    ax.set_axisbelow(True)
    _legend(chart, ax, lines)
    return ax


def grid(charts: Sequence[Chart], title: str) -> Figure:
    """The charts, two to a row, on a figure that needs no screen."""
    rows = (len(charts) + 1) // 2
    below = sum(
        max(sum(bool(s.name) for s in c.series) + len(c.remarks) for c in charts[i : i + 2])
        for i in range(0, len(charts), 2)
    )
    figure = Figure(figsize=(10, 0.4 + 3.5 * rows + 0.19 * below), layout="constrained")
    for chart, ax in zip(
        charts, figure.subplots(rows, 2, squeeze=False, gridspec_kw={"hspace": 0.05, "wspace": 0.05}).flat, strict=True
    ):
        draw(chart, ax)
    figure.suptitle(printable(title), **_text_style(13))
    return figure


def check_format(path: PathLike) -> None:
    if Path(path).suffix.lower() not in FORMATS:
        raise bad_input(
            "Cannot tell a figure's format from '{path}'. End its name with one of {formats:list}.",
            path=path,
            formats=FORMATS,
        )


def save(figure: Figure, path: PathLike) -> None:
    check_format(path)
    # Journals ask for embedded TrueType fonts. Glyphs as paths let an SVG open where the fonts are not installed.
    image = io.BytesIO()
    with mpl.rc_context({"pdf.fonttype": 42, "svg.fonttype": "path"}):
        figure.savefig(image, dpi=300, format=Path(path).suffix[1:].lower())
    # From memory, since some formats would seek in a pipe.
    with writing(path) as temporary:
        temporary.write_bytes(image.getbuffer())

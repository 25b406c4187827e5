"""The matrix of several classes. Its colours are on a log scale, on which a rare class still shows."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from baserate._core.analysis.from_results import in_language_of, question_of
from baserate._jobs.classes.result import Classes
from baserate._outputs.figures import canvas, contents, fonts
from baserate._outputs.figures.overview import require_type
from baserate._wording import numbers
from baserate._wording.messages import msg

_MOST_NUMBERED, _MOST_NAMED, _LONGEST_NAME = 15, 40, 24
_SIZE = 9
_SLANTED = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}


def inches(found: Classes) -> tuple[float, float]:
    side = min(max(2.6 + 0.48 * len(found.names), 4.6), 9.5)
    return side + 1, side


def draw(found: Classes, population: float, ax: Axes) -> Axes:
    counts, size = found.shown_counts(population), len(found.names)
    least, most = counts[counts > 0].min(), counts.max()
    # The palest colour must still differ from an empty cell's white.
    norm = LogNorm(min(least / 3, most / 10), most)
    image = ax.imshow(np.ma.masked_equal(counts, 0), cmap="Blues", norm=norm, interpolation="nearest")
    bar = ax.figure.colorbar(image, ax=ax, shrink=0.75)
    bar.ax.yaxis.set(
        major_formatter=FuncFormatter(lambda value, _: numbers.count(value)), minor_formatter=NullFormatter()
    )
    bar.ax.tick_params(labelsize=_SIZE)
    if size <= _MOST_NUMBERED:
        for (row, column), count in np.ndenumerate(counts):
            colour = "#999999" if not count else "white" if norm(count) > 0.6 else "black"
            text = numbers.count(float(count))
            style = fonts.style(text, 8 if len(text) < 8 else 6)
            ax.text(column, row, text, ha="center", va="center", color=colour, **style)
    places = range(0, size, math.ceil(size / _MOST_NAMED))
    names = [contents.shortened(str(found.names[place]), _LONGEST_NAME) for place in places]
    style = fonts.style("".join(names), _SIZE)
    slanted = max(map(len, names)) > (5 if size <= _MOST_NUMBERED else 1)
    ax.set_xticks(places, names, **(style | _SLANTED if slanted else style))
    ax.set_yticks(places, names, **style)
    for write, words in (
        (ax.set_title, found.heading(population)),
        (ax.set_xlabel, msg("predicted class")),
        (ax.set_ylabel, msg("true class")),
    ):
        write(str(words), **fonts.style(str(words), _SIZE + 1))
    ax.grid(False)
    return ax


def heat_map_figure(found: Classes, population: float) -> Figure:
    """Draw the heat map on a new figure, without pyplot."""
    made = Figure(figsize=inches(found), layout="constrained")
    draw(found, population, made.add_subplot())
    return made


def heat_map(
    result: Classes, *, population: float | None = None, ax: Axes | None = None, language: str | None = None
) -> Axes:
    """The matrix of several classes: the study's counts, or at a given mix those to expect in the population."""
    with in_language_of(result, language):
        require_type(result, Classes)
        size, (width, height) = question_of(None, population=population).population, inches(result)
        return draw(result, size, ax or canvas.new_axes(72 * width, 72 * height))

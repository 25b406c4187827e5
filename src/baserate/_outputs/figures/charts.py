"""What each chart shows, as plain data: its lines, bands and words. The figures and the report both draw from these."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from baserate._core.analysis.question import Question
from baserate._core.base_rate import BaseRate
from baserate._core.estimate import Confidence, Estimate
from baserate._core.evidence.score import Area, ExtrapolatedTop
from baserate._core.evidence.two_by_two import Band
from baserate._core.results.calibration import Calibration
from baserate._core.results.curve import Curve
from baserate._core.results.matrix import ConfusionMatrix
from baserate._core.results.names import RATES
from baserate._formulas.measures import MEASURES, Cells, precision, reweight
from baserate._formulas.parallel import Array
from baserate._outputs.figures import contents
from baserate._outputs.figures.contents import named
from baserate._wording import numbers
from baserate._wording.labels import label, short_label
from baserate._wording.messages import Message, msg

_MOST_CORNERS = 600
# A reliability diagram's log axes leave out risks below this share of the prevalence.
_LEAST_RISK = 1e-4
# An extrapolated start of a curve that spans less recall than this is too short to draw.
_LEAST_SHELF = 0.005
_BAND_POINTS = np.linspace(0, 1, 101)[1:]
# Pointwise limits as x, low and high.
Banded = tuple[Array, Array, Array] | None

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, BLACK, GREY = "#CC79A7", "#56B4E9", "#222222", "#777777"
SERIES_COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, BLACK)
# The colour and dash of each line against prevalence. Dashes keep them apart in black and white.
CELL_STYLES = {"tp": (BLUE, "solid"), "fp": (VERMILION, "solid"), "fn": (ORANGE, "dash"), "tn": (SKY, "dash")}
MEASURE_STYLES = {"accuracy": (GREY, "solid"), "ppv": (VERMILION, "solid"), "npv": (BLUE, "dash")}
CELL_NAMES = {
    "tp": msg("true positives"),
    "fp": msg("false positives"),
    "fn": msg("false negatives"),
    "tn": msg("true negatives"),
}
PEOPLE_AXIS, UNIT_AXIS = msg("{unit}, of {n:count} tested"), msg("{unit}, of {n:count}")
RELIABILITY = msg("Reliability at a prevalence of {p:percent}")
DECISION = msg("Decision curve at a prevalence of {p:percent}")
ON_THE_EDGE = msg("A point on the edge has that risk or less, such as a bin with no case")
# PPV that keeps this close to the prevalence looks straight.
_LEAST_BEND = 0.03

# More bands than this cannot be told apart.
MOST_BANDS = 3


@dataclass(frozen=True, eq=False)
class Line:
    """A line's points and its pointwise `band`. Any `extrapolated` part leads up to it, and was not measured."""

    x: Array
    y: Array
    band: Banded = None
    extrapolated: "Line | None" = None


def _banded(x: Array, band: Band | None) -> Banded:
    return None if band is None or np.isnan(band[0]).all() else (x, *band)


def is_rare(prevalence: float) -> bool:
    """Whether a prevalence is too low to see on a linear axis."""
    return 0 < prevalence < 0.05


def risk_range(bins: Sequence[Mapping[str, Array]], prevalence: float) -> tuple[float, float]:
    """Return the range of a reliability diagram's axes. For a rare condition, it ends on powers of ten."""
    risks = np.concatenate([each[key] for each in bins for key in ("predicted", "observed")])
    if not is_rare(prevalence):
        return 0.0, min(1.0, 1.1 * float(risks.max()))
    least = max(risks[risks > 0].min(initial=prevalence), prevalence * _LEAST_RISK)
    return 10.0 ** math.floor(math.log10(least) - 0.3), 10.0 ** math.ceil(math.log10(risks.max(initial=prevalence)))


def log_start(prevalences: Sequence[float]) -> float:
    """Return the start of a log axis: a power of ten that is well below all these prevalences."""
    return min([1e-4, *(10.0 ** math.floor(math.log10(p) - 0.3) for p in prevalences if p > 1e-300)])


def _prevalence_grid(log_from: float | None) -> Array:
    if log_from:
        return np.geomspace(log_from, 1, 241)
    return np.unique(np.r_[np.linspace(0, 1, 201), np.geomspace(1e-4, 0.05, 40)])


def cells_against_prevalence(point: ConfusionMatrix, population: float, log_from: float | None) -> dict[str, Line]:
    grid = _prevalence_grid(log_from)
    shares = reweight(point.cells.map(float), grid, point.table.undecided)
    return {cell: Line(grid, share * population) for cell, share in zip(Cells._fields, shares, strict=True)}


def measure_against_prevalence(
    point: ConfusionMatrix, name: str, confidence: Confidence | None, log_from: float | None
) -> Line:
    grid = _prevalence_grid(log_from)
    inner = grid[(grid > 0) & (grid < 1)]
    band = point.table.band(name, inner, confidence) if confidence else None
    return Line(grid, MEASURES[name].at(point.cells.map(float), grid, point.table.undecided), _banded(inner, band))


def _rates(curves: Sequence[Curve]) -> Array:
    """False positive rates that are close together on a log axis too, from below one negative's share."""
    negatives = max([100, *(curve.evidence.sizes[1] for curve in curves if curve.evidence.sizes)])
    decades = math.ceil(math.log10(2 * negatives))
    return np.append(np.logspace(-decades, -1, 12 * (decades - 1), endpoint=False), _BAND_POINTS[9:])


def diagonal(curves: Sequence[Curve] = (), top: float = 1.0) -> Line:
    """Return the line y = x, with enough points to be drawn correctly on a log axis."""
    along = top * np.r_[0, _rates(curves)]
    return Line(along, along)


def roc(curve: Curve, confidence: Confidence | None) -> Line:
    rates, (fpr, recall) = _rates([curve]), curve.evidence.outline(_MOST_CORNERS)
    # Tied scores make slopes, which a log axis bends.
    between = np.setdiff1d(rates, fpr)
    places = np.searchsorted(fpr, between)
    x, y = np.insert(fpr, places, between), np.insert(recall, places, np.interp(between, fpr, recall))
    return Line(x, y, _banded(rates, curve.evidence.roc_band(rates, confidence) if confidence else None))


def dense_outline(curve: Curve, corners: int = _MOST_CORNERS) -> Line:
    """The ROC curve with points added along its rises, which bend when precision replaces the false positive rate."""
    fpr, recall = curve.evidence.outline(corners)
    pieces = np.ceil(np.where(fpr[1:] > 0, np.diff(recall) * 400, 0)).clip(1).astype(int)
    along = np.concatenate([i + (np.arange(1, n + 1) / n) ** 2 for i, n in enumerate(pieces)])
    # Precision is 0/0 at the origin, so start just beside it.
    along = np.sort(np.r_[np.argmax((recall > 0) | (fpr > 0)) - 1 + 1e-9, along])
    fpr, recall = (np.interp(along, np.arange(len(side)), side) for side in (fpr, recall))
    shown = ((recall > 0) | (fpr > 0)) & np.r_[True, (np.diff(fpr) != 0) | (np.diff(recall) != 0)]
    return Line(fpr[shown], recall[shown])


def extrapolated_top(curve: Curve) -> ExtrapolatedTop | None:
    found = curve.evidence.extrapolated_top
    return found if found and found.recall[-1] >= _LEAST_SHELF else None


def _precision_line(curve: Curve, outline: Line, band: Banded) -> Line:
    """Convert a ROC outline to precision. Below the sample's prevalence, its start is extrapolated."""
    there, weight = curve.evidence.among_decided(curve.base_rate).value, curve.extrapolation_weight
    recall, height = outline.y, precision(outline.y, outline.x, there)
    if not weight:
        return Line(recall, height, band)
    recall, height = recall[outline.x > 0], height[outline.x > 0]
    if (top := extrapolated_top(curve)) is None:
        return Line(recall, height, band)
    extrapolated = 1 - weight * (1 - precision(top.recall, top.fpr, there))
    return Line(recall, height, band, Line(np.r_[top.recall, recall[:1]], np.r_[extrapolated, height[:1]]))


def precision_recall(curve: Curve, prevalences: Sequence[BaseRate], confidence: Confidence | None) -> list[Line]:
    outline = dense_outline(curve)
    bands = precision_bands(curve, prevalences, confidence) if confidence else [None] * len(prevalences)
    return [
        _precision_line(curve.at_prevalence(each), outline, band) for each, band in zip(prevalences, bands, strict=True)
    ]


def precision_bands(curve: Curve, prevalences: Sequence[BaseRate], confidence: Confidence) -> list[Banded]:
    return [_banded(_BAND_POINTS, band) for band in curve.evidence.pr_bands(_BAND_POINTS, prevalences, confidence)]


def areas(
    curve: Curve, name: str, prevalences: Sequence[BaseRate], confidence: Confidence | None
) -> Sequence[Estimate | float]:
    """One area at each prevalence, in one pass over the draws."""
    wanted = [Area.of(name, prevalence) for prevalence in prevalences]
    return curve.evidence.area_estimates(wanted, confidence) if confidence else list(map(curve.evidence.area, wanted))


class Headings(NamedTuple):
    """A chart's titles and axis labels. The title is the `lesson` if the data bear it out, or else the `topic`."""

    lesson: Message
    topic: Message
    x_label: Message | str
    y_label: Message | str

    def title(self, borne_out: bool) -> str:
        return str(self.lesson if borne_out else self.topic)


CELLS = Headings(
    msg("The four cells move with prevalence"), msg("The four cells against prevalence"), label("prevalence"), ""
)
VALUES = Headings(
    msg("Accuracy is linear in prevalence; PPV is not"),
    msg("Accuracy and predictive values"),
    label("prevalence"),
    msg("share correct"),
)


@dataclass(frozen=True, eq=False)
class Series:
    """A line, or with the dash "points" only its points, and with "dots" small ones.

    `band` holds pointwise limits: x, low and high. `bars` holds one point's limits, in x and in y. Series with the
    same `slot` show one thing, and share a legend entry. Those with none are guides, such as chance.
    """

    name: str | None
    x: Any
    y: Any
    colour: str
    dash: str = "solid"
    slot: int | None = None
    band: tuple[Any, Any, Any] | None = None
    bars: tuple[tuple[float, float], tuple[float, float]] | None = None

    @classmethod
    def of(cls, name: object, line: Line, colour: str, dash: str, slot: int | None = None) -> "Series":
        return cls(str(name), line.x, line.y, colour, dash, slot, line.band)


@dataclass(frozen=True)
class Chart:
    """One panel's series, axes and words.

    `x_axis` is "share" (0 to 1), "prevalence" (in percent), "log" (prevalence), "risk" (log), "positive" (log) or
    "free". Without a `y_range`, the axis fits the data. `ticks` name places on the x axis.
    """

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    x_axis: str = "share"
    y_range: tuple[float, float] | None = (0.0, 1.0)
    remarks: Sequence[object] = ()
    ticks: Sequence[tuple[float, str]] = ()
    y_in_percent: bool = False
    y_log: bool = False

    def with_remarks(self, *remarks: object) -> "Chart":
        return replace(self, remarks=[*remarks, *self.remarks])


def colour(index: int) -> str:
    return SERIES_COLOURS[index % len(SERIES_COLOURS)]


def has_bands(series: Sequence[Series]) -> bool:
    return any(each.band for each in series)


def prevalence_lines(prevalences: Sequence[float], top: float, log: bool) -> list[Series]:
    """Return a vertical line at each prevalence, with one legend entry for them all."""
    shown = sorted(p for p in prevalences if p > 0 or not log)
    name = str(msg("prevalence {values:join}", values=list(map(numbers.percent, shown))))
    return [Series(None if i else name, [p, p], [0, top], BLACK, "dot") for i, p in enumerate(shown)]


def cells(point: ConfusionMatrix, population: float, unit: str | None, marks: Sequence[float], log: bool) -> Chart:
    found = cells_against_prevalence(point, population, log_start(marks) if log else None)
    series = [
        Series.of(CELL_NAMES[cell], found[cell], *style, i) for i, (cell, style) in enumerate(CELL_STYLES.items())
    ]
    return Chart(
        CELLS.title(all(0 < point.value(rate) < 1 for rate in RATES)),
        str(CELLS.x_label),
        str((UNIT_AXIS if unit else PEOPLE_AXIS).with_values(unit=unit or point.table.unit, n=population)),
        series + prevalence_lines(marks, population, log),
        "log" if log else "prevalence",
        (0, population),
        point.table.captions,
    )


def predictive_values(
    point: ConfusionMatrix, confidence: Confidence | None, marks: Sequence[float], log: bool
) -> Chart:
    start = log_start(marks) if log else None
    series = [
        Series.of(label(name), measure_against_prevalence(point, name, confidence, start), *style, i)
        for i, (name, style) in enumerate(MEASURE_STYLES.items())
    ]
    even = point.at_prevalence(BaseRate.given(0.5)).value("ppv")
    return Chart(
        # On a log axis, or where some get no result, accuracy bends too.
        VALUES.title(not (log or any(point.table.undecided)) and 0 < even < 1 and abs(even - 0.5) > _LEAST_BEND),
        str(VALUES.x_label),
        str(VALUES.y_label),
        series + prevalence_lines(marks, 1, log),
        "log" if log else "prevalence",
        remarks=[
            contents.interval_remark(confidence, numbers=point.table.has_intervals, bands=has_bands(series)),
            *point.table.captions,
        ],
    )


def of_several(
    points: Mapping[str, ConfusionMatrix], name: str, question: Question, marks: Sequence[float], log: bool
) -> Chart:
    """The chart of cells or of predictive values for several tests: a colour for each, and two lines.

    The two kinds of error stand for the cells, since they settle the other two.
    """
    start, series = log_start(marks) if log else None, []
    banded = question.interval_options if len(points) <= MOST_BANDS else None
    for i, (test, point) in enumerate(points.items()):
        if name == "cells":
            found = cells_against_prevalence(point, question.population, start)
            both: list[tuple[object, Line]] = [(CELL_NAMES[cell], found[cell]) for cell in ("fp", "fn")]
        else:
            both = [(short_label(key), measure_against_prevalence(point, key, banded, start)) for key in ("ppv", "npv")]
        for j, (text, line) in enumerate(both):
            series.append(Series.of(named(test, text), line, colour(i), "dash" if j else "solid", 2 * i + j))
    first = next(iter(points.values()))
    if name == "cells":
        chart = cells(first, question.population, question.unit, marks, log)
        return replace(
            chart,
            title=str(msg("Errors against prevalence")),
            series=series + prevalence_lines(marks, question.population, log),
        )
    chart = predictive_values(first, None, marks, log).with_remarks(
        contents.interval_remark(banded, bands=has_bands(series))
    )
    return replace(
        chart,
        title=str(msg("Predictive values")),
        y_label=str(msg("PPV and NPV")),
        series=series + prevalence_lines(marks, 1, log),
    )


def shift_remark(calibration: Calibration) -> str:
    if calibration.training_prevalence is None:
        return str(msg("Probabilities as given, not shifted"))
    return str(msg("Probabilities shifted from {source:percent} first", source=calibration.training_prevalence))

"""What each chart shows, as plain data. The figures and the report both draw from these descriptions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from baserate._analysis import BaseRate, Confidence, Judged, Point, lines
from baserate._analysis.calibration import BINS
from baserate._text import numbers
from baserate._text.labels import label
from baserate._text.messages import Message, msg
from baserate.plot import _words

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, BLACK, GREY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#222222",
    "#777777",
)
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


class Headings(NamedTuple):
    """The `lesson` is a chart's title where its data bear that out, and the `topic` is where they do not."""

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
    def of(cls, name: object, line: lines.Line, colour: str, dash: str, slot: int | None = None) -> "Series":
        return cls(str(name), line.x, line.y, colour, dash, slot, line.band)


@dataclass(frozen=True)
class Chart:
    """`x_axis` is "share" (0 to 1), "prevalence" (in percent), "log" (prevalence), "risk" (log) or "free".

    Without a `y_range`, the axis fits the data. `ticks` name places on the x axis.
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

    def remarking(self, *remarks: object) -> "Chart":
        return replace(self, remarks=[*remarks, *self.remarks])


def colour(index: int) -> str:
    return SERIES_COLOURS[index % len(SERIES_COLOURS)]


def has_bands(series: Sequence[Series]) -> bool:
    return any(each.band for each in series)


def upright(prevalences: Sequence[float], top: float, log: bool) -> list[Series]:
    """Upright lines, under one name."""
    shown = sorted(p for p in prevalences if p > 0 or not log)
    name = str(msg("prevalence {values:join}", values=list(map(numbers.percent, shown))))
    return [Series(None if i else name, [p, p], [0, top], BLACK, "dot") for i, p in enumerate(shown)]


def cells(point: Point, population: float, unit: str | None, marks: Sequence[float], log: bool) -> Chart:
    found = lines.cells_against_prevalence(point, population, lines.log_start(marks) if log else None)
    series = [
        Series.of(CELL_NAMES[cell], found[cell], *style, i) for i, (cell, style) in enumerate(CELL_STYLES.items())
    ]
    return Chart(
        CELLS.title(all(0 < point.value(rate) < 1 for rate in _words.RATES)),
        str(CELLS.x_label),
        str(
            Message((UNIT_AXIS if unit else PEOPLE_AXIS).template, {"unit": unit or point.table.unit, "n": population})
        ),
        series + upright(marks, population, log),
        "log" if log else "prevalence",
        (0, population),
        point.table.captions,
    )


def predictive_values(point: Point, confidence: Confidence | None, marks: Sequence[float], log: bool) -> Chart:
    start = lines.log_start(marks) if log else None
    series = [
        Series.of(label(name), lines.measure_against_prevalence(point, name, confidence, start), *style, i)
        for i, (name, style) in enumerate(MEASURE_STYLES.items())
    ]
    even = point.at(BaseRate.given(0.5)).value("ppv")
    return Chart(
        # On a log axis, or where some get no result, accuracy bends too.
        VALUES.title(not (log or any(point.table.undecided)) and 0 < even < 1 and abs(even - 0.5) > _LEAST_BEND),
        str(VALUES.x_label),
        str(VALUES.y_label),
        series + upright(marks, 1, log),
        "log" if log else "prevalence",
        remarks=[
            _words.intervals(confidence, numbers=point.table.has_intervals, bands=has_bands(series)),
            *point.table.captions,
        ],
    )


def shift_remark(judged: Judged) -> str:
    if judged.training_prevalence is None:
        return str(msg("Probabilities as given, not shifted"))
    return str(msg("Probabilities shifted from {source:percent} first", source=judged.training_prevalence))


def reliability(judged: Mapping[str | None, Judged], confidence: Confidence | None) -> Chart:
    first, series = next(iter(judged.values())), []
    binned = [each.reliability(BINS, confidence or Confidence()) for each in judged.values()]
    (least, top), log = lines.risk_range(binned, first.prevalence.value), lines.is_rare(first.prevalence.value)
    for i, ((name, each), bins) in enumerate(zip(judged.items(), binned, strict=True)):
        x, y, low, high = (np.maximum(bins[key], least) for key in ("predicted", "observed", "low", "high"))
        text = _words.named(name, f"{label('brier')} {_words.written('brier', each.brier)}")
        series += [
            Series(text, x, y, colour(i), slot=i, band=(x, low, high) if confidence else None),
            Series(None, x, y, colour(i), "points", i),
        ]
    series.append(
        Series(str(msg("ideal")), [least, top], [least, top], GREY, "dot")
        if log
        else Series.of(msg("ideal"), lines.diagonal(top=top), GREY, "dot")
    )
    remarks: list[object] = [
        shift_remark(first),
        *first.evidence.captions,
        _words.intervals(confidence, bands=has_bands(series)),
    ]
    if any(bins[key].min() < least for bins in binned for key in ("predicted", "observed")):
        remarks.append(ON_THE_EDGE)
    title = Message(RELIABILITY.template, {"p": first.prevalence.value})
    labels = str(label("predicted")), str(label("observed"))
    return Chart(str(title), *labels, series, "risk" if log else "free", (least, top), remarks, y_log=log)


def decision_curve(judged: Mapping[str | None, Judged]) -> Chart:
    tables = {name: each.net_benefit() for name, each in judged.items()}
    series = [
        Series(_words.shortened(name or str(msg("the model"))), t["threshold"], t["net_benefit"], colour(i), slot=i)
        for i, (name, t) in enumerate(tables.items())
    ]
    table, first = next(iter(tables.values())), next(iter(judged.values()))
    for key, dash in (("net_benefit_all", "dash"), ("net_benefit_none", "dot")):
        series.append(Series(str(label(key)), table["threshold"], table[key], GREY, dash))
    title = Message(DECISION.template, {"p": first.prevalence.value})
    span = -first.prevalence.value / 2, first.prevalence.value
    return Chart(
        str(title),
        str(msg("risk threshold")),
        str(label("net_benefit")),
        series,
        "risk" if lines.is_rare(first.prevalence.value) else "free",
        span,
        [shift_remark(first), *first.evidence.captions],
    )

"""What each chart shows, as plain data. The figures and the report both draw from these descriptions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from baserate._analysis import BaseRate, Confidence, CurveAt, Judged, Point, lines
from baserate._analysis.calibration import BINS
from baserate._text import numbers
from baserate._text.labels import label
from baserate._text.messages import msg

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


@dataclass(frozen=True, eq=False)
class Series:
    """A line, or with the dash "points" only its points. `band` holds pointwise limits: x, low and high."""

    name: str | None
    x: Any
    y: Any
    colour: str
    dash: str = "solid"
    band: tuple[Any, Any, Any] | None = None

    @classmethod
    def of(cls, name: str | None, line: lines.Line, colour: str, dash: str = "solid") -> "Series":
        return cls(name, line.x, line.y, colour, dash, line.band)


@dataclass(frozen=True)
class Chart:
    """`x_axis` is "share" (0 to 1), "prevalence" (the same in percent), "log" (prevalence) or "free"."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    x_axis: str = "share"
    y_range: tuple[float, float] = (0.0, 1.0)
    remarks: Sequence[str] = ()


def _band_remark(series: Sequence[Series], confidence: Confidence | None) -> list[str]:
    if confidence is None or all(each.band is None for each in series):
        return []
    return [str(msg("Bands: pointwise {level:percent} intervals", level=confidence.level))]


def _clusters(sources: Iterable[Any]) -> list[str]:
    """Of tables, or of scores' evidence."""
    return list(dict.fromkeys(str(each.clustering.caption) for each in sources if each.clustering))


def _sources(curves: Mapping[str | None, CurveAt], point: Point | None) -> list[Any]:
    return [*(curve.evidence for curve in curves.values()), *([point.table] if point else [])]


def cells(point: Point, population: float, log: bool) -> Chart:
    found = lines.cells_against_prevalence(point, population, log)
    series = [Series.of(str(CELL_NAMES[cell]), found[cell], *style) for cell, style in CELL_STYLES.items()]
    title = msg("The four cells move with prevalence")
    people = msg("{unit}, of {n:count} tested", unit=point.table.unit, n=population)
    return Chart(
        str(title),
        str(label("prevalence")),
        str(people),
        series,
        "log" if log else "prevalence",
        (0, population),
        _clusters([point.table]),
    )


def predictive_values(point: Point, confidence: Confidence | None, log: bool) -> Chart:
    series = [
        Series.of(str(label(name)), lines.measure_against_prevalence(point, name, confidence, log), *style)
        for name, style in MEASURE_STYLES.items()
    ]
    title = msg("Accuracy is linear in prevalence; PPV is not")
    axis = "log" if log else "prevalence"
    return Chart(
        str(title),
        str(label("prevalence")),
        str(msg("share correct")),
        series,
        axis,
        remarks=_band_remark(series, confidence) + _clusters([point.table]),
    )


def marked(chart: Chart, prevalence: float | None) -> Chart:
    """A chart against prevalence, with an upright line at the one that was asked about."""
    if prevalence is None:
        return chart
    line = Series(str(msg("prevalence {p:percent}", p=prevalence)), [prevalence] * 2, chart.y_range, BLACK, "dot")
    return replace(chart, series=[*chart.series, line])


def _assumed(curves: Mapping[str | None, CurveAt]) -> list[str]:
    assumed = any(curve.assumed for curve in curves.values())
    return [str(msg("Assumed curve: equal-variance binormal"))] if assumed else []


def _named(name: str | None, text: object) -> str:
    return str(text) if name is None else str(msg("{name}: {text}", name=name, text=text))


def colour(index: int) -> str:
    return SERIES_COLOURS[index % len(SERIES_COLOURS)]


def _point_name(point: Point) -> str:
    return str(msg("the test") if point.threshold is None else msg("at the threshold {t:exact}", t=point.threshold))


def roc(curves: Mapping[str | None, CurveAt], point: Point | None, confidence: Confidence | None) -> Chart:
    series = [Series(str(msg("chance")), [0, 1], [0, 1], GREY, "dot")]
    for i, (name, curve) in enumerate(curves.items()):
        text = _named(name, msg("ROC area {area:number}", area=curve.area("roc_auc")))
        series.insert(i, Series.of(text, lines.roc(curve, confidence), colour(i)))
    if point:
        series.append(Series(_point_name(point), [point.value("fpr")], [point.value("sensitivity")], BLACK, "points"))
    title, x_label = msg("The ROC curve is the same at every prevalence"), msg("false positive rate (1 - specificity)")
    return Chart(
        str(title),
        str(x_label),
        str(label("sensitivity")),
        series,
        remarks=_assumed(curves) + _band_remark(series, confidence) + _clusters(_sources(curves, point)),
    )


def _pr_series(
    name: str | None, curve: CurveAt, prevalences: Sequence[BaseRate], confidence: Confidence | None
) -> list[Series]:
    series = []
    for prevalence, line in zip(prevalences, lines.precision_recall(curve, prevalences, confidence), strict=True):
        there = curve.at(prevalence)
        text = msg(
            "{p:percent}: average precision {area:number}", p=prevalence.value, area=there.area("average_precision")
        )
        if there.doubt:
            text = msg("{text} * (corrected {area:number})", text=text, area=there.doubt.corrected)
        series.append(Series.of(_named(name, text), line, GREY))
    return series


def pr(
    curves: Mapping[str | None, CurveAt],
    prevalences: Sequence[BaseRate],
    point: Point | None,
    confidence: Confidence | None,
) -> Chart:
    """One score gets a colour for each prevalence. Several keep their own colours, and prevalences get dashes."""
    series: list[Series] = []
    for i, (name, curve) in enumerate(curves.items()):
        for j, each in enumerate(_pr_series(name if len(curves) > 1 else None, curve, prevalences, confidence)):
            series.append(
                replace(each, colour=colour(j))
                if len(curves) == 1
                else replace(each, colour=colour(i), dash=("solid", "dash")[j % 2])
            )
    doubtful = any(curve.at(prevalence).doubt for curve in curves.values() for prevalence in prevalences)
    for j, prevalence in enumerate(prevalences):
        shade = colour(j) if len(curves) <= 1 else GREY
        series.append(Series(None, [0, 1], [prevalence.value] * 2, shade, "dot"))
        if point:
            there = point.at(prevalence)
            text = None if curves else numbers.percent(prevalence.value)
            series.append(Series(text, [there.value("sensitivity")], [there.value("ppv")], shade, "points"))
    remarks = [
        *_assumed(curves),
        str(msg("Dotted: chance, which equals the prevalence")),
        *_band_remark(series, confidence),
        *_clusters(_sources(curves, point)),
    ]
    if doubtful:
        remarks.append(str(msg("* Too few negatives for this prevalence: likely too high")))
    return Chart(
        str(msg("Precision falls as the condition gets rarer")),
        str(label("sensitivity")),
        str(label("ppv")),
        series,
        remarks=remarks,
    )


def _shift_remark(judged: Judged) -> str:
    if judged.training_prevalence is None:
        return str(msg("Probabilities as given, not shifted"))
    return str(msg("Probabilities shifted from {source:percent} first", source=judged.training_prevalence))


def reliability(judged: Mapping[str | None, Judged], confidence: Confidence | None) -> Chart:
    series = []
    for i, (name, each) in enumerate(judged.items()):
        bins = each.reliability(BINS, confidence or Confidence())
        band = (bins["predicted"], bins["low"], bins["high"]) if confidence else None
        text = _named(name, msg("Brier score {brier:number}", brier=each.brier))
        series += [
            Series(text, bins["predicted"], bins["observed"], colour(i), band=band),
            Series(None, bins["predicted"], bins["observed"], colour(i), "points"),
        ]
    top = min(1.0, 1.1 * max(float(np.max([each.x, each.y])) for each in series))
    series.append(Series(str(msg("ideal")), [0, top], [0, top], GREY, "dot"))
    first = next(iter(judged.values()))
    title = msg("Reliability at a prevalence of {p:percent}", p=first.prevalence.value)
    remarks = [_shift_remark(first), *_clusters([first.evidence]), *_band_remark(series, confidence)]
    return Chart(str(title), str(label("predicted")), str(label("observed")), series, "free", (0, top), remarks)


def decision_curve(judged: Mapping[str | None, Judged]) -> Chart:
    tables = {name: each.net_benefit() for name, each in judged.items()}
    series = [
        Series(name or str(msg("the model")), t["threshold"], t["net_benefit"], colour(i))
        for i, (name, t) in enumerate(tables.items())
    ]
    table, first = next(iter(tables.values())), next(iter(judged.values()))
    for key, dash in (("net_benefit_all", "dash"), ("net_benefit_none", "dot")):
        series.append(Series(str(label(key)), table["threshold"], table[key], GREY, dash))
    title = msg("Decision curve at a prevalence of {p:percent}", p=first.prevalence.value)
    span = -first.prevalence.value / 2, first.prevalence.value
    return Chart(
        str(title),
        str(msg("risk threshold")),
        str(label("net_benefit")),
        series,
        "free",
        span,
        [_shift_remark(first), *_clusters([first.evidence])],
    )

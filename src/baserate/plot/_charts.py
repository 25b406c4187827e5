"""What each chart shows, as plain data. The figures and the report both draw from these descriptions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from baserate._results import along, matrix_intervals
from baserate._results.calibration import Calibration
from baserate._results.curve import Curve
from baserate._results.estimate import Confidence
from baserate._results.matrix import ConfusionMatrix
from baserate._results.observed import Observed
from baserate._results.prevalence import Setting
from baserate._stats import areas, table_intervals
from baserate._stats.binormal import Binormal
from baserate._stats.blocks import Array
from baserate._stats.measures import MEASURES, precision, reweight
from baserate._stats.proportions import Limits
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

_MOST_CORNERS = 600
_BAND_POINTS = np.linspace(0, 1, 101)[1:]


@dataclass(frozen=True, eq=False)
class Series:
    """A line, or with the dash "points" only its points. `band` holds pointwise limits: x, low and high."""

    name: str | None
    x: Any
    y: Any
    colour: str
    dash: str = "solid"
    band: tuple[Array, Array, Array] | None = None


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


def _prevalence_grid(log: bool) -> Array:
    return np.geomspace(1e-4, 1, 241) if log else np.unique(np.r_[np.linspace(0, 1, 201), np.geomspace(1e-4, 0.05, 40)])


def cells(matrix: ConfusionMatrix, population: float, log: bool) -> Chart:
    grid = _prevalence_grid(log)
    shares = reweight(matrix._cells.map(float), grid)._asdict()
    series = [
        Series(str(CELL_NAMES[cell]), grid, shares[cell] * population, *style) for cell, style in CELL_STYLES.items()
    ]
    title, people = msg("The four cells move with prevalence"), msg("people, of {n:count} tested", n=population)
    return Chart(
        str(title), str(label("prevalence")), str(people), series, "log" if log else "prevalence", (0, population)
    )


def predictive_values(matrix: ConfusionMatrix, confidence: Confidence | None, log: bool) -> Chart:
    grid, series = _prevalence_grid(log), []
    inner = grid[(grid > 0) & (grid < 1)]
    for name, style in MEASURE_STYLES.items():
        band = None
        if confidence and matrix._study:
            _, studies = matrix_intervals.spanned(matrix._study, matrix._choice, confidence)
            each = (
                table_intervals.interval(s, name, Limits(inner, inner, inner), confidence.level, "mover")
                for s in studies
            )
            band = inner, *table_intervals.hull(*each)[1:]
        series.append(Series(str(label(name)), grid, MEASURES[name].at(matrix._cells.map(float), grid), *style, band))
    title = msg("Accuracy is linear in prevalence; PPV is not")
    axis = "log" if log else "prevalence"
    return Chart(
        str(title),
        str(label("prevalence")),
        str(msg("share correct")),
        series,
        axis,
        remarks=_band_remark(series, confidence),
    )


def marked(chart: Chart, prevalence: float | None) -> Chart:
    """A chart against prevalence, with an upright line at the one that was asked about."""
    if prevalence is None:
        return chart
    line = Series(str(msg("prevalence {p:percent}", p=prevalence)), [prevalence] * 2, chart.y_range, BLACK, "dot")
    return replace(chart, series=[*chart.series, line])


def outline(curve: Curve) -> tuple[Array, Array]:
    """False positive rates and sensitivities along the ROC curve, thinned to what can be seen."""
    source = curve._source
    if isinstance(source, Binormal):
        points = source.at(source.grid(400, 6))
        return np.r_[0, points.fp, 1], np.r_[0, points.tp, 1]
    return areas.outline(source.tally.steps.merged(source.tally.landmarks(_MOST_CORNERS)).shares())


def dense_outline(curve: Curve) -> tuple[Array, Array]:
    """The outline with points added along its rises, which bend when precision replaces the false positive rate."""
    fpr, recall = outline(curve)
    pieces = np.ceil(np.diff(recall) * 400 * (fpr[1:] > 0)).clip(1).astype(int)
    along = np.concatenate([i + (np.arange(1, n + 1) / n) ** 2 for i, n in enumerate(pieces)])
    # Precision is 0/0 at the origin, so start just beside it.
    along = np.sort(np.r_[np.argmax((recall > 0) | (fpr > 0)) - 1 + 1e-9, along])
    fpr, recall = (np.interp(along, np.arange(len(side)), side) for side in (fpr, recall))
    shown = (recall > 0) | (fpr > 0)
    return fpr[shown], recall[shown]


def _assumed(curves: Mapping[str | None, Curve]) -> list[str]:
    assumed = any(isinstance(curve._source, Binormal) for curve in curves.values())
    return [str(msg("Assumed curve: equal-variance binormal"))] if assumed else []


def _named(name: str | None, text: object) -> str:
    return str(text) if name is None else str(msg("{name}: {text}", name=name, text=text))


def colour(index: int) -> str:
    return SERIES_COLOURS[index % len(SERIES_COLOURS)]


def _point_name(matrix: ConfusionMatrix) -> str:
    return str(msg("the test") if matrix.threshold is None else msg("at the threshold {t:exact}", t=matrix.threshold))


def roc(curves: Mapping[str | None, Curve], point: ConfusionMatrix | None, confidence: Confidence | None) -> Chart:
    series = [Series(str(msg("chance")), [0, 1], [0, 1], GREY, "dot")]
    for i, (name, curve) in enumerate(curves.items()):
        band = None
        if confidence and isinstance(curve._source, Observed):
            band = _BAND_POINTS, *along.roc_band(curve._source, _BAND_POINTS, confidence)
        text = _named(name, msg("ROC area {area:number}", area=curve.roc_auc))
        series.insert(i, Series(text, *outline(curve), colour(i), band=band))
    if point:
        series.append(Series(_point_name(point), [point._value("fpr")], [point._value("sensitivity")], BLACK, "points"))
    title, x_label = msg("The ROC curve is the same at every prevalence"), msg("false positive rate (1 - specificity)")
    return Chart(
        str(title),
        str(x_label),
        str(label("sensitivity")),
        series,
        remarks=_assumed(curves) + _band_remark(series, confidence),
    )


def _pr_series(
    name: str | None, curve: Curve, settings: Sequence[Setting], confidence: Confidence | None
) -> list[Series]:
    fpr, recall = dense_outline(curve)
    bands: Sequence[Any] = [None] * len(settings)
    if confidence and isinstance(curve._source, Observed):
        bands = [(_BAND_POINTS, *band) for band in along.pr_bands(curve._source, _BAND_POINTS, settings, confidence)]
    series = []
    for setting, band in zip(settings, bands, strict=True):
        there = replace(curve, _setting=setting)
        text = msg("{p:percent}: average precision {area:number}", p=setting.value, area=there._average_precision)
        if there._unresolved:
            text = msg("{text} * (corrected {area:number})", text=text, area=there.corrected_average_precision)
        series.append(Series(_named(name, text), recall, precision(recall, fpr, setting.value), GREY, band=band))
    return series


def pr(
    curves: Mapping[str | None, Curve],
    settings: Sequence[Setting],
    point: ConfusionMatrix | None,
    confidence: Confidence | None,
) -> Chart:
    """One score gets a colour for each prevalence. Several keep their own colours, and prevalences get dashes."""
    series: list[Series] = []
    for i, (name, curve) in enumerate(curves.items()):
        for j, each in enumerate(_pr_series(name if len(curves) > 1 else None, curve, settings, confidence)):
            series.append(
                replace(each, colour=colour(j))
                if len(curves) == 1
                else replace(each, colour=colour(i), dash=("solid", "dash")[j % 2])
            )
    doubtful = any(replace(curve, _setting=setting)._unresolved for curve in curves.values() for setting in settings)
    for j, setting in enumerate(settings):
        shade = colour(j) if len(curves) <= 1 else GREY
        series.append(Series(None, [0, 1], [setting.value] * 2, shade, "dot"))
        if point:
            there = replace(point, _setting=setting)
            text = None if curves else numbers.percent(setting.value)
            series.append(Series(text, [there._value("sensitivity")], [there._value("ppv")], shade, "points"))
    remarks = [
        *_assumed(curves),
        str(msg("Dotted: chance, which equals the prevalence")),
        *_band_remark(series, confidence),
    ]
    remarks += [str(msg("* Too few negatives for this prevalence: likely too high"))] * doubtful
    return Chart(
        str(msg("Precision falls as the condition gets rarer")),
        str(label("sensitivity")),
        str(label("ppv")),
        series,
        remarks=remarks,
    )


def _shift_remark(judged: Calibration) -> str:
    if judged.training_prevalence is None:
        return str(msg("Probabilities as given, not shifted"))
    return str(msg("Probabilities shifted from {source:percent} first", source=judged.training_prevalence))


def reliability(judged: Mapping[str | None, Calibration], confidence: Confidence | None) -> Chart:
    series = []
    for i, (name, each) in enumerate(judged.items()):
        bins = each.reliability(confidence_level=(confidence or Confidence()).level)._columns
        band = (bins["predicted"], bins["low"], bins["high"]) if confidence else None
        text = _named(name, msg("Brier score {brier:number}", brier=each.brier))
        series += [
            Series(text, bins["predicted"], bins["observed"], colour(i), band=band),
            Series(None, bins["predicted"], bins["observed"], colour(i), "points"),
        ]
    top = min(1.0, 1.1 * max(float(np.max([each.x, each.y])) for each in series))
    series.append(Series(str(msg("ideal")), [0, top], [0, top], GREY, "dot"))
    first = next(iter(judged.values()))
    title = msg("Reliability at a prevalence of {p:percent}", p=first.prevalence)
    remarks = [_shift_remark(first), *_band_remark(series, confidence)]
    return Chart(str(title), str(label("predicted")), str(label("observed")), series, "free", (0, top), remarks)


def decision_curve(judged: Mapping[str | None, Calibration]) -> Chart:
    tables = {name: each.net_benefit()._columns for name, each in judged.items()}
    series = [
        Series(name or str(msg("the model")), t["threshold"], t["net_benefit"], colour(i))
        for i, (name, t) in enumerate(tables.items())
    ]
    table, first = next(iter(tables.values())), next(iter(judged.values()))
    for key, dash in (("net_benefit_all", "dash"), ("net_benefit_none", "dot")):
        series.append(Series(str(label(key)), table["threshold"], table[key], GREY, dash))
    title = msg("Decision curve at a prevalence of {p:percent}", p=first.prevalence)
    span = -first.prevalence / 2, first.prevalence
    return Chart(
        str(title), str(msg("risk threshold")), str(label("net_benefit")), series, "free", span, [_shift_remark(first)]
    )

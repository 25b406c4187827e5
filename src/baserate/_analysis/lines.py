"""The lines and bands that figures show."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from baserate._analysis.curve import CurveAt
from baserate._analysis.point import Point
from baserate._evidence.assumed import Assumed
from baserate._evidence.at_cut_off import Band
from baserate._evidence.base_rate import UNKNOWN, BaseRate
from baserate._evidence.estimate import Confidence, Estimate
from baserate._evidence.evidence import Area, Shelf
from baserate._stats.binormal import Binormal
from baserate._stats.blocks import Array
from baserate._stats.measures import MEASURES, Cells, precision, reweight

_MOST_CORNERS = 600
# A risk below this share of the prevalence gets no room of its own.
_LEAST_RISK = 1e-4
# A shelf that is narrower than this would not show.
_LEAST_SHELF = 0.005
_BAND_POINTS = np.linspace(0, 1, 101)[1:]
Banded = tuple[Array, Array, Array] | None


@dataclass(frozen=True, eq=False)
class Line:
    """`band` holds pointwise limits: x, low and high. `guessed` leads up to the line, and was not measured."""

    x: Array
    y: Array
    band: Banded = None
    guessed: "Line | None" = None


def _banded(x: Array, band: Band | None) -> Banded:
    return None if band is None or np.isnan(band[0]).all() else (x, *band)


def is_rare(prevalence: float) -> bool:
    """Whether it would lie on the frame of a linear axis."""
    return 0 < prevalence < 0.05


def risk_range(bins: Sequence[Mapping[str, Array]], prevalence: float) -> tuple[float, float]:
    """That of a reliability diagram's axes. For a rare condition they are logarithmic, and end on powers of ten."""
    risks = np.concatenate([each[key] for each in bins for key in ("predicted", "observed")])
    if not is_rare(prevalence):
        return 0.0, min(1.0, 1.1 * float(risks.max()))
    least = max(risks[risks > 0].min(initial=prevalence), prevalence * _LEAST_RISK)
    return 10.0 ** math.floor(math.log10(least) - 0.3), 10.0 ** math.ceil(math.log10(risks.max(initial=prevalence)))


def log_start(prevalences: Sequence[float]) -> float:
    """Where a log axis starts: a power of ten that is clear of them all."""
    return min([1e-4, *(10.0 ** math.floor(math.log10(p) - 0.3) for p in prevalences if p > 1e-300)])


def _prevalence_grid(log_from: float | None) -> Array:
    if log_from:
        return np.geomspace(log_from, 1, 241)
    return np.unique(np.r_[np.linspace(0, 1, 201), np.geomspace(1e-4, 0.05, 40)])


def cells_against_prevalence(point: Point, population: float, log_from: float | None) -> dict[str, Line]:
    grid = _prevalence_grid(log_from)
    shares = reweight(point.cells.map(float), grid, point.table.undecided)
    return {cell: Line(grid, share * population) for cell, share in zip(Cells._fields, shares, strict=True)}


def measure_against_prevalence(point: Point, name: str, confidence: Confidence | None, log_from: float | None) -> Line:
    grid = _prevalence_grid(log_from)
    inner = grid[(grid > 0) & (grid < 1)]
    band = point.table.band(name, inner, confidence) if confidence else None
    return Line(grid, MEASURES[name].at(point.cells.map(float), grid, point.table.undecided), _banded(inner, band))


def assumed_through(point: Point) -> CurveAt | None:
    """The binormal curve through a test's point, if there is one."""
    rates = point.value("sensitivity"), point.value("specificity")
    return CurveAt(Assumed(Binormal.through(*rates)), UNKNOWN) if all(0 < rate < 1 for rate in rates) else None


def _rates(curves: Sequence[CurveAt]) -> Array:
    """False positive rates that are close together on a log axis too, from below one negative's share."""
    negatives = max([100, *(curve.evidence.sizes[1] for curve in curves if curve.evidence.sizes)])
    decades = math.ceil(math.log10(2 * negatives))
    return np.append(np.logspace(-decades, -1, 12 * (decades - 1), endpoint=False), _BAND_POINTS[9:])


def diagonal(curves: Sequence[CurveAt] = (), top: float = 1.0) -> Line:
    """Two points would not do: a log axis bends the line between them."""
    along = top * np.r_[0, _rates(curves)]
    return Line(along, along)


def roc(curve: CurveAt, confidence: Confidence | None) -> Line:
    rates, (fpr, recall) = _rates([curve]), curve.evidence.outline(_MOST_CORNERS)
    # Tied scores make slopes, which a log axis bends.
    between = np.setdiff1d(rates, fpr)
    places = np.searchsorted(fpr, between)
    x, y = np.insert(fpr, places, between), np.insert(recall, places, np.interp(between, fpr, recall))
    return Line(x, y, _banded(rates, curve.evidence.roc_band(rates, confidence) if confidence else None))


def dense_outline(curve: CurveAt, corners: int = _MOST_CORNERS) -> Line:
    """The ROC curve with points added along its rises, which bend when precision replaces the false positive rate."""
    fpr, recall = curve.evidence.outline(corners)
    pieces = np.ceil(np.diff(recall) * 400 * (fpr[1:] > 0)).clip(1).astype(int)
    along = np.concatenate([i + (np.arange(1, n + 1) / n) ** 2 for i, n in enumerate(pieces)])
    # Precision is 0/0 at the origin, so start just beside it.
    along = np.sort(np.r_[np.argmax((recall > 0) | (fpr > 0)) - 1 + 1e-9, along])
    fpr, recall = (np.interp(along, np.arange(len(side)), side) for side in (fpr, recall))
    shown = ((recall > 0) | (fpr > 0)) & np.r_[True, (np.diff(fpr) != 0) | (np.diff(recall) != 0)]
    return Line(fpr[shown], recall[shown])


def shelf(curve: CurveAt) -> Shelf | None:
    found = curve.evidence.shelf
    return found if found and found.recall[-1] >= _LEAST_SHELF else None


def _precision_line(curve: CurveAt, outline: Line, band: Banded) -> Line:
    """Below the sample's prevalence, the precision of 1 above the highest negative is no measurement."""
    there, reliance = curve.evidence.among_decided(curve.prevalence).value, curve.reliance
    recall, height = outline.y, precision(outline.y, outline.x, there)
    if not reliance:
        return Line(recall, height, band)
    recall, height = recall[outline.x > 0], height[outline.x > 0]
    if (top := shelf(curve)) is None:
        return Line(recall, height, band)
    guessed = 1 - reliance * (1 - precision(top.recall, top.fpr, there))
    return Line(recall, height, band, Line(np.r_[top.recall, recall[:1]], np.r_[guessed, height[:1]]))


def precision_recall(curve: CurveAt, prevalences: Sequence[BaseRate], confidence: Confidence | None) -> list[Line]:
    outline = dense_outline(curve)
    bands = precision_bands(curve, prevalences, confidence) if confidence else [None] * len(prevalences)
    return [_precision_line(curve.at(each), outline, band) for each, band in zip(prevalences, bands, strict=True)]


def precision_bands(curve: CurveAt, prevalences: Sequence[BaseRate], confidence: Confidence) -> list[Banded]:
    return [_banded(_BAND_POINTS, band) for band in curve.evidence.pr_bands(_BAND_POINTS, prevalences, confidence)]


def areas(
    curve: CurveAt, name: str, prevalences: Sequence[BaseRate], confidence: Confidence | None
) -> Sequence[Estimate | float]:
    """One area at each prevalence, in one pass over the draws."""
    wanted = [Area.of(name, prevalence) for prevalence in prevalences]
    return curve.evidence.area_estimates(wanted, confidence) if confidence else list(map(curve.evidence.area, wanted))

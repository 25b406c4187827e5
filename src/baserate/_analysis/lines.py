"""The lines and bands that figures show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from baserate._analysis.curve import CurveAt
from baserate._analysis.point import Point
from baserate._evidence.assumed import Assumed
from baserate._evidence.base_rate import UNKNOWN, BaseRate
from baserate._evidence.estimate import Confidence
from baserate._evidence.evidence import Band
from baserate._stats.binormal import Binormal
from baserate._stats.blocks import Array
from baserate._stats.measures import MEASURES, Cells, precision, reweight

_MOST_CORNERS = 600
_BAND_POINTS = np.linspace(0, 1, 101)[1:]


@dataclass(frozen=True, eq=False)
class Line:
    """`band` holds pointwise limits: x, low and high."""

    x: Array
    y: Array
    band: tuple[Array, Array, Array] | None = None


def _banded(x: Array, band: Band | None) -> tuple[Array, Array, Array] | None:
    return None if band is None or np.isnan(band[0]).all() else (x, *band)


def _prevalence_grid(log: bool) -> Array:
    return np.geomspace(1e-4, 1, 241) if log else np.unique(np.r_[np.linspace(0, 1, 201), np.geomspace(1e-4, 0.05, 40)])


def cells_against_prevalence(point: Point, population: float, log: bool) -> dict[str, Line]:
    grid = _prevalence_grid(log)
    shares = reweight(point.cells.map(float), grid)
    return {cell: Line(grid, share * population) for cell, share in zip(Cells._fields, shares, strict=True)}


def measure_against_prevalence(point: Point, name: str, confidence: Confidence | None, log: bool) -> Line:
    grid = _prevalence_grid(log)
    inner = grid[(grid > 0) & (grid < 1)]
    band = point.table.band(name, inner, confidence) if confidence else None
    return Line(grid, MEASURES[name].at(point.cells.map(float), grid), _banded(inner, band))


def assumed_through(point: Point) -> CurveAt | None:
    """The binormal curve through a test's point, if there is one."""
    rates = point.value("sensitivity"), point.value("specificity")
    return CurveAt(Assumed(Binormal.through(*rates)), UNKNOWN) if all(0 < rate < 1 for rate in rates) else None


def roc(curve: CurveAt, confidence: Confidence | None) -> Line:
    band = curve.evidence.roc_band(_BAND_POINTS, confidence) if confidence else None
    return Line(*curve.evidence.outline(_MOST_CORNERS), _banded(_BAND_POINTS, band))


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


def precision_recall(curve: CurveAt, prevalences: Sequence[BaseRate], confidence: Confidence | None) -> list[Line]:
    outline = dense_outline(curve)
    bands = curve.evidence.pr_bands(_BAND_POINTS, prevalences, confidence) if confidence else [None] * len(prevalences)
    return [
        Line(outline.y, precision(outline.y, outline.x, prevalence.value), _banded(_BAND_POINTS, band))
        for prevalence, band in zip(prevalences, bands, strict=True)
    ]

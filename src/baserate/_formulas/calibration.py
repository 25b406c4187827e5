"""Predicted probabilities: shifting them to another prevalence, and their calibration and net benefit there."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from baserate._formulas.logistic import Logistic, spline_terms
from baserate._formulas.measures import precision, ratio
from baserate._formulas.parallel import Array
from baserate._formulas.tally import Steps

_MOST_KNOTS = 12
_RUN, _FEWEST_RUNS = 33, 1_000


def shift(probabilities: Array, source: float, target: float) -> Array:
    """Move probabilities from the `source` prevalence to the `target` by rescaling their odds. 0 and 1 stay fixed."""
    if source == target:
        return probabilities
    shifted: Array = precision(probabilities / source, (1 - probabilities) / (1 - source), target)
    return shifted


def has_logit(probabilities: Array) -> Array:
    return (probabilities > 0) & (probabilities < 1)


@dataclass(frozen=True, eq=False)
class Forecasts:
    """Distinct probabilities, highest first, and the share of the population that has each and is in each class.

    Resampled forecasts have a row of shares for each draw.
    """

    probabilities: Array
    positive: Array
    negative: Array

    @classmethod
    def at(cls, probabilities: Array, steps: Steps, prevalence: Any) -> "Forecasts":
        """Weight the classes to this prevalence. `steps` must have a level at every probability."""
        positive, negative = np.diff(steps.tp) / steps.tp[..., -1:], np.diff(steps.fp) / steps.above[..., -1:]
        return cls(probabilities, prevalence * positive, (1 - prevalence) * negative)

    def brier(self) -> Any:
        return self.positive @ (1 - self.probabilities) ** 2 + self.negative @ self.probabilities**2

    def observed_over_expected(self) -> Any:
        return ratio(self.positive.sum(axis=-1), (self.positive + self.negative) @ self.probabilities)

    @cached_property
    def inside(self) -> tuple[Array, Array, Array]:
        """The logits of the probabilities that are neither 0 nor 1, and each class's shares there."""
        from scipy.special import logit

        kept = has_logit(self.probabilities)
        return logit(self.probabilities[kept]), self.positive[..., kept], self.negative[..., kept]

    def line(self, *, with_slope: bool, rows: float = 1) -> Logistic:
        """The calibration line, a logistic regression on logit(p) (Cox, 1958); or that with its slope held at 1."""
        x, positive, negative = self.inside
        terms = np.column_stack([np.ones(len(x)), *([x] if with_slope else [])])
        return Logistic(terms, positive * rows, negative * rows, 0.0 if with_slope else x)

    def fit(self, *, with_slope: bool) -> Array:
        """Return the line's intercept and any slope. They are NaN if no finite fit exists."""
        finite = self.classes_overlap if with_slope else all(side.any() for side in self.inside[1:])
        if not finite:
            return np.full(1 + with_slope, math.nan)
        return self.line(with_slope=with_slope).fit(self._rough_fit(with_slope=with_slope))

    def _rough_fit(self, *, with_slope: bool) -> Array | None:
        """Fit runs of neighbouring probabilities, if there are many. From there the exact fit takes few passes."""
        if len(self.probabilities) < _FEWEST_RUNS * _RUN or self.positive.ndim > 1:
            return None
        starts = np.arange(0, len(self.probabilities) - _RUN // 2, _RUN)
        runs = (np.add.reduceat(side, starts) for side in (self.positive, self.negative))
        found = Forecasts(self.probabilities[starts + _RUN // 2], *runs).fit(with_slope=with_slope)
        return None if np.isnan(found).any() else found

    @property
    def classes_overlap(self) -> bool:
        x, positive, negative = self.inside
        cases, controls = x[positive > 0], x[negative > 0]
        return bool(len(cases) and len(controls) and cases.min() < controls.max() and controls.min() < cases.max())

    def logit_quantiles(self, shares: Any) -> Array:
        """Return quantiles of the logits, with the classes weighted equally."""
        x, positive, negative = (each[::-1] for each in self.inside)
        running = (positive / positive.sum() + negative / negative.sum()).cumsum() / 2
        return np.asarray(x.take(running.searchsorted(np.asarray(shares) - 1e-12), mode="clip"))

    def spline(self, knots: Array) -> Logistic:
        x, positive, negative = self.inside
        return Logistic(spline_terms(x, knots), positive, negative)

    def fit_spline(self, fewer: float) -> tuple[Array, Array] | None:
        """Return the knots and coefficients of a smooth calibration curve, or None if not even a line is finite.

        The more subjects the `fewer` class has, the more knots, so that the curve's bias stays below its error.
        """
        if not self.classes_overlap:
            return None
        for count in range(min(max(round(fewer ** (1 / 3)), 3), _MOST_KNOTS), 2, -1):
            outer = 0.1 if count == 3 else 0.05 if count < 7 else 0.025
            knots = np.unique(self.logit_quantiles(np.linspace(outer, 1 - outer, count)))
            if len(knots) == count and not (model := self.spline(knots)).separates(found := model.fit()):
                return knots, found
        ends = self.inside[0][[-1, 0]]
        return ends, self.spline(ends).fit()

    def net_benefit(self, thresholds: Array, treated: Array) -> Array:
        """Return the net benefit at each risk threshold of treating those with the `treated` highest probabilities."""
        found, alarms = (np.r_[0, np.cumsum(share)][treated] for share in (self.positive, self.negative))
        return net_benefit(found, alarms, thresholds)

    def merged(self, cells: int) -> tuple[Array, Array]:
        """Return the corners of so many cells of equal size, cut again at equal steps in the logit, and their means.

        0 and 1 stay apart.
        """
        from scipy.special import expit

        x, positive, negative = self.inside
        ones, size = int(np.count_nonzero(self.probabilities == 1)), len(self.probabilities)
        if size <= 2 * cells or not (positive.any() and negative.any()):
            return np.arange(size + 1), self.probabilities
        cuts = np.r_[np.linspace(x[0], x[-1], cells, endpoint=False), self.logit_quantiles(np.arange(cells) / cells)]
        starts, weights = np.unique((-x).searchsorted(-cuts)), positive + negative
        means = expit(np.add.reduceat(weights * x, starts) / np.add.reduceat(weights, starts))
        corners = np.unique(np.r_[0, ones + starts, ones + len(x), size])
        return corners, np.r_[[1.0] * bool(ones), means, [0.0] * (ones + len(x) < size)]


def threshold_odds(thresholds: Any) -> Any:
    """Return what a false alarm weighs against a case found. It is NaN at a threshold of 1."""
    return thresholds / np.where(thresholds < 1, 1 - thresholds, np.nan)


def net_benefit(found: Array | float, alarms: Array | float, thresholds: Array) -> Array:
    """Return the net benefit (Vickers and Elkin, 2006) from the true and false positives."""
    return np.asarray(found - alarms * threshold_odds(thresholds))


def bin_edges(steps: Steps, bins: int) -> Array:
    """Return the corners of bins of equal size when the classes are weighted equally, so that few bins lack a class."""
    balanced = (steps.tp / steps.positive + steps.fp / steps.negative) / 2
    return np.unique(np.r_[0, np.searchsorted(balanced, np.arange(1, bins) / bins), steps.size])

"""Predicted probabilities: shifting them to another prevalence, and their calibration and net benefit there."""

import math
from dataclasses import dataclass

import numpy as np

from baserate._formulas.measures import precision
from baserate._formulas.parallel import Array
from baserate._formulas.tally import Steps


def shift(probabilities: Array, source: float, target: float) -> Array:
    """Move probabilities from the `source` prevalence to the `target` by rescaling their odds. 0 and 1 stay fixed."""
    if source == target:
        return probabilities
    shifted: Array = precision(probabilities / source, (1 - probabilities) / (1 - source), target)
    return shifted


@dataclass(frozen=True, eq=False)
class Forecasts:
    """Distinct probabilities, highest first, and the share of the population that has each and is in each class."""

    probabilities: Array
    positive: Array
    negative: Array

    @classmethod
    def at(cls, probabilities: Array, steps: Steps, prevalence: float) -> "Forecasts":
        """Weight the classes to this prevalence. `steps` must have a level at every probability."""
        positive, negative = np.diff(steps.tp) / steps.positive, np.diff(steps.fp) / steps.negative
        return cls(probabilities, prevalence * positive, (1 - prevalence) * negative)

    def brier(self) -> float:
        return float((self.positive * (1 - self.probabilities) ** 2 + self.negative * self.probabilities**2).sum())

    def fit(self, with_slope: bool) -> tuple[float, float]:
        """Fit the calibration line, a logistic regression on logit(p) (Cox, 1958), and return its intercept and slope.

        Without `with_slope`, the slope is held at 1. Both are NaN if no finite fit exists. Probabilities of 0 and 1
        have no logit, and are left out.
        """
        from scipy.special import expit, log_expit, logit

        p = self.probabilities
        inside = (p > 0) & (p < 1)
        x, positive, negative = logit(p[inside]), self.positive[inside], self.negative[inside]
        cases, controls = x[positive > 0], x[negative > 0]
        if not len(cases) or not len(controls):
            return math.nan, math.nan
        if with_slope and (cases.min() >= controls.max() or controls.min() >= cases.max()):
            return math.nan, math.nan

        def log_likelihood(line: Array) -> float:
            linear = line[0] + line[1] * x
            return float((positive * log_expit(linear) + negative * log_expit(-linear)).sum())

        free = 2 if with_slope else 1
        log_odds = math.log(positive.sum() / negative.sum())
        line = np.array([log_odds, 0.0] if with_slope else [log_odds - np.average(x, weights=positive + negative), 1.0])
        for _ in range(200):
            fitted = expit(line[0] + line[1] * x)
            residual = positive - (positive + negative) * fitted
            variance = (positive + negative) * fitted * (1 - fitted)
            moments = [(variance * x**power).sum() for power in range(3)]
            curvature = np.array([moments[:2], moments[1:]])[:free, :free]
            step = np.zeros(2)
            step[:free] = np.linalg.lstsq(curvature, np.array([residual.sum(), (residual * x).sum()])[:free])[0]
            if np.abs(step).max() < 1e-10:
                return float(line[0]), float(line[1])
            before = log_likelihood(line)
            while log_likelihood(line + step) < before - 1e-13 * abs(before):
                step /= 2
            line += step
        return math.nan, math.nan

    def net_benefit(self, thresholds: Array, cuts: Array) -> Array:
        """Return the net benefit at each risk threshold of treating those whose probability reaches its cut."""
        treated = np.searchsorted(-self.probabilities, -cuts, "right")
        found, alarms = (np.r_[0, np.cumsum(share)][treated] for share in (self.positive, self.negative))
        return net_benefit(found, alarms, thresholds)


def net_benefit(found: Array | float, alarms: Array | float, thresholds: Array) -> Array:
    """Return the net benefit (Vickers and Elkin, 2006) from the true and false positives. NaN at a threshold of 1."""
    return np.asarray(found - alarms * thresholds / np.where(thresholds < 1, 1 - thresholds, np.nan))


def bin_edges(steps: Steps, bins: int) -> Array:
    """Return the corners of bins of equal size when the classes are weighted equally, so that few bins lack a class."""
    balanced = (steps.tp / steps.positive + steps.fp / steps.negative) / 2
    return np.unique(np.r_[0, np.searchsorted(balanced, np.arange(1, bins) / bins), steps.size])

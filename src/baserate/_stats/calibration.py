"""Probabilities: moving them to another prevalence, and judging them there."""

import math
from dataclasses import dataclass

import numpy as np

from baserate._stats.blocks import Array
from baserate._stats.measures import precision
from baserate._stats.tally import Steps


def shift(probabilities: Array, source: float, target: float) -> Array:
    """Multiply the odds by the change in the prevalence's odds. 0 and 1 stay as they are."""
    if source == target:
        return probabilities
    shifted: Array = precision(probabilities / source, (1 - probabilities) / (1 - source), target)
    return shifted


@dataclass(frozen=True, eq=False)
class Forecasts:
    """Distinct probabilities, highest first, with each class's share of the population on each."""

    probabilities: Array
    positive: Array
    negative: Array

    @classmethod
    def at(cls, probabilities: Array, steps: Steps, prevalence: float) -> "Forecasts":
        positive, negative = np.diff(steps.tp) / steps.positive, np.diff(steps.fp) / steps.negative
        return cls(probabilities, prevalence * positive, (1 - prevalence) * negative)

    def brier(self) -> float:
        return float((self.positive * (1 - self.probabilities) ** 2 + self.negative * self.probabilities**2).sum())

    def fit(self, with_slope: bool) -> tuple[float, float]:
        """Intercept and slope of the logistic regression on logit(p). NaN where no finite fit exists.

        Probabilities of 0 and 1 have no logit, and are left out.
        """
        from scipy.special import expit, log_expit, logit

        p = self.probabilities
        inside = (p > 0) & (p < 1)
        x, positive, negative = logit(p[inside]), self.positive[inside], self.negative[inside]
        ill, well = x[positive > 0], x[negative > 0]
        if not len(ill) or not len(well) or (with_slope and (ill.min() >= well.max() or well.min() >= ill.max())):
            return math.nan, math.nan

        def likelihood(line: Array) -> float:
            linear = line[0] + line[1] * x
            return float((positive * log_expit(linear) + negative * log_expit(-linear)).sum())

        free = 1 + with_slope
        own = math.log(positive.sum() / negative.sum())
        line = np.array([own, 0.0] if with_slope else [own - np.average(x, weights=positive + negative), 1.0])
        for _ in range(200):
            fitted = expit(line[0] + line[1] * x)
            residual, spread = positive - (positive + negative) * fitted, (positive + negative) * fitted * (1 - fitted)
            moments = [(spread * x**power).sum() for power in range(3)]
            curvature = np.array([moments[:2], moments[1:]])[:free, :free]
            step = np.zeros(2)
            step[:free] = np.linalg.lstsq(curvature, np.array([residual.sum(), (residual * x).sum()])[:free])[0]
            if np.abs(step).max() < 1e-10:
                return float(line[0]), float(line[1])
            before = likelihood(line)
            while likelihood(line + step) < before - 1e-13 * abs(before):
                step /= 2
            line += step
        return math.nan, math.nan

    def net_benefit(self, thresholds: Array, cuts: Array) -> Array:
        """The net benefit at each risk threshold, of treating those whose probability reaches its cut."""
        treated = np.searchsorted(-self.probabilities, -cuts, "right")
        found, alarms = (np.r_[0, np.cumsum(share)][treated] for share in (self.positive, self.negative))
        return net_benefit(found, alarms, thresholds)


def net_benefit(found: Array | float, alarms: Array | float, thresholds: Array) -> Array:
    """NaN at a threshold of 1, where a false alarm weighs infinitely much."""
    return np.asarray(found - alarms * thresholds / np.where(thresholds < 1, 1 - thresholds, np.nan))


def bin_edges(steps: Steps, bins: int) -> Array:
    """Corners that split the scores into bins of equal size with the classes balanced, so that few lack either."""
    balanced = (steps.tp / steps.positive + steps.fp / steps.negative) / 2
    return np.unique(np.r_[0, np.searchsorted(balanced, np.arange(1, bins) / bins), steps.size])

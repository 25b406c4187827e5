"""Sample sizes and power."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from baserate._stats import table_intervals
from baserate._stats.blocks import Array
from baserate._stats.delong import doubted, newcombe_spread
from baserate._stats.measures import Cells
from baserate._stats.proportions import Limits, z_for
from baserate._stats.tally import Study

LARGEST_CLASS = 10**9
# Beyond this, floats no longer tell one outcome from the next.
MOST_COUNTABLE = 10**15
SIMULATIONS = 20_000
_MOST_OUTCOMES = 400


def buderer(value: float, half_width: float, level: float) -> float:
    """The size of the one class that a sensitivity or specificity is measured in."""
    return z_for(level) ** 2 * value * (1 - value) / half_width / half_width


@dataclass(frozen=True)
class AreaTest:
    """A test that a ROC area is `gap` above a goal. Each standard error is that of a study with one positive.

    `widening` is the multiple of the variance at the goal that the test takes, for a number of positives.
    """

    method: str
    gap: float
    at_goal: float
    at_area: float
    widening: Callable[[float], float] = lambda _: 1.0

    def size(self, z: float, power: float) -> float:
        from scipy.special import ndtri

        def needed(widening: float) -> float:
            return (max(z * self.at_goal * math.sqrt(widening) + float(ndtri(power)) * self.at_area, 0) / self.gap) ** 2

        # The widening falls as the size grows, so the size that calls for itself lies between these.
        low = max(needed(1), 1e-9)
        high = needed(self.widening(low))
        for _ in range(50):
            middle = (low + high) / 2
            low, high = (middle, high) if needed(self.widening(middle)) > middle else (low, middle)
        return high

    def power(self, z: float, n_positive: float) -> float:
        from scipy.special import ndtr

        at_goal = self.at_goal * math.sqrt(self.widening(n_positive))
        return float(ndtr((math.sqrt(n_positive) * self.gap - z * at_goal) / self.at_area))


def area_tests(area: float, goal: float, ratio: float) -> list[AreaTest]:
    """The tests that a study must have the power for.

    Above one half, Obuchowski's variance can be far below that of the default interval, so that is planned for too.
    """
    from scipy.special import ndtri, owens_t

    def obuchowski(theta: float) -> float:
        # The rounded constants are the published ones, which other tools use too.
        a = 1.414 * float(ndtri(theta))
        return math.sqrt(0.0099 * math.exp(-a * a / 2) * (5 * a * a + 8 + (a * a + 8) / ratio))

    tests = [AreaTest("obuchowski", area - goal, obuchowski(goal), obuchowski(area))]
    if goal > 0.5:
        modelled = goal * (1 - goal) * newcombe_spread(goal) / 2
        # The variance of one subject's placement, for binormal scores of equal spread.
        binormal = area * (1 - area) - 2 * float(owens_t(float(ndtri(area)), 1 / math.sqrt(3)))
        at_goal, at_area = (math.sqrt(each * (1 + 1 / ratio)) for each in (modelled, binormal))
        tests.append(AreaTest("newcombe", area - goal, at_goal, at_area, lambda n: doubted(1, area, n, n * ratio)))
    return tests


def at_most(count: Any, size: Any, chance: float) -> Array:
    """The binomial distribution function. `betaincc` would spare the subtraction, but is far too slow for a scan."""
    from scipy.special import betainc

    inside = betainc(np.maximum(size - count, 1), np.maximum(count, 0) + 1, 1 - chance)
    return np.where(count < 0, 0.0, np.where(count >= size, 1.0, inside))


def likely(size: int, chance: float) -> tuple[int, int]:
    """A range outside which a binomial count is all but impossible."""
    reach = 6 * math.sqrt(size * chance * (1 - chance)) + 8
    return max(math.floor(size * chance - reach), 0), min(math.ceil(size * chance + reach), size)


@dataclass(frozen=True)
class Goal:
    """A study succeeds when the default lower limit of PPV or NPV reaches `goal`."""

    measure: str
    goal: float
    sensitivity: float
    specificity: float
    prevalence: float
    level: float

    def _succeeds(self, tp: Array, tn: Array, n_positive: int, n_negative: int) -> Array:
        study = Study(Cells(tp, n_negative - tn, n_positive - tp, tn))
        known = Limits(self.prevalence, self.prevalence, self.prevalence)
        reached: Array = (
            table_intervals.interval(table_intervals.Effective.of(study), self.measure, known, self.level, "mover").low
            >= self.goal
        )
        return reached

    def power(self, n_positive: int, n_negative: int) -> float:
        """The chance of success, summed over outcomes. In a large study, neighbouring outcomes share their middle."""
        first, last = likely(n_positive, self.sensitivity)
        edges = np.unique(np.linspace(first - 1, last, _MOST_OUTCOMES).round())
        tp = np.ceil((edges[:-1] + edges[1:]) / 2)
        # The limit rises with true negatives, so for each tp the fewest that succeed can be found by halving.
        fewest, most = likely(n_negative, self.specificity)
        low, high = np.full(len(tp), float(fewest)), np.full(len(tp), most + 1.0)
        while (low < high).any():
            middle = np.minimum((low + high) // 2, most)
            succeeds = self._succeeds(tp, middle, n_positive, n_negative)
            low, high = np.where(succeeds, low, middle + 1), np.where(succeeds, middle, high)
        chances = np.diff(at_most(edges, n_positive, self.sensitivity))
        return float(chances @ (1 - at_most(low - 1, n_negative, self.specificity)))

    def simulated_power(self, n_positive: int, n_negative: int, seed: int) -> float:
        rng = np.random.default_rng(seed)
        tp = rng.binomial(n_positive, self.sensitivity, SIMULATIONS)
        tn = rng.binomial(n_negative, self.specificity, SIMULATIONS)
        return float(self._succeeds(tp, tn, n_positive, n_negative).mean())

    def smallest(self, sizes: Callable[[int], tuple[int, int]], power: float) -> tuple[int, int] | None:
        """The class sizes at which power crosses the target as `sizes` grows, or None if it never does."""
        low, high = 0, 1
        if max(sizes(high)) > MOST_COUNTABLE:
            return None
        while self.power(*sizes(high)) < power:
            if max(sizes(high)) > LARGEST_CLASS:
                return None
            low, high = high, 4 * high
        while high - low > max(1, high // 10_000):
            middle = (low + high) // 2
            low, high = (low, middle) if self.power(*sizes(middle)) >= power else (middle, high)
        return sizes(high)

    def best_ratio(self) -> float:
        """The negatives per positive that minimise the variance of the log likelihood ratio for a given total."""
        # Rates of exactly 0 or 1 have no variance, yet still need subjects to bound them.
        se, sp = (min(max(rate, 1e-3), 1 - 1e-6) for rate in (self.sensitivity, self.specificity))
        ratio = math.sqrt(se / (1 - se) * sp / (1 - sp))
        return min(max(ratio if self.measure == "ppv" else 1 / ratio, 1e-3), 1e3)


def specificity_needed(measure: str, goal: float, sensitivity: float, prevalence: float) -> float:
    """The specificity at which the true PPV or NPV equals the goal. Above 1, none would do."""
    odds, goal_odds = prevalence / (1 - prevalence), goal / (1 - goal)
    return 1 - odds * sensitivity / goal_odds if measure == "ppv" else odds * (1 - sensitivity) * goal_odds

"""Losses: what each missed case costs, and the mean of any loss in a class and in a population."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from baserate._formulas import proportions
from baserate._formulas.class_rows import ClassRows
from baserate._formulas.parallel import Array
from baserate._formulas.proportions import Limits
from baserate._formulas.table_intervals import EffectiveTable, rate

# Hill's estimator of the tail uses this many of the largest amounts.
_HILL_POINTS = 10


@dataclass(frozen=True, eq=False)
class MissCosts:
    """The positive rows, and the amount that missing each one would cost."""

    rows: ClassRows
    amounts: Array

    @classmethod
    def joined(cls, parts: list["MissCosts"]) -> "MissCosts":
        rows = ClassRows.joined([part.rows for part in parts])
        return cls(rows, np.concatenate([part.amounts for part in parts]))

    def take(self, chosen: Array) -> "MissCosts":
        return MissCosts(self.rows.take(chosen), self.amounts[chosen])

    @cached_property
    def _weights(self) -> Array:
        return self.rows.weights_or_ones

    def running(self, levels: Array) -> Array:
        """Return the weighted total of the amounts that each corner flags, for a tally with these levels."""
        places = levels[::-1].searchsorted(self.rows.scores)
        return np.append(0, np.bincount(places, self._weights * self.amounts, len(levels))[::-1].cumsum())

    def mean(self, values: Array) -> float:
        return float(self._weights @ values / self._weights.sum())

    @cached_property
    def ceiling(self) -> float:
        """An upper bound for an amount not yet seen: one step beyond the largest, by Hill's (1975) tail estimate.

        In a very heavy tail, most of the mean lies beyond the largest of a small sample, so the step is longer there.
        """
        highest = self.amounts.argsort()[-_HILL_POINTS - 1 :]
        times = 1 if self.rows.frequencies is None else self.rows.frequencies[highest].clip(max=_HILL_POINTS + 1)
        top = self.amounts[highest].repeat(times)[-_HILL_POINTS - 1 :]
        top = top[top > 0]
        if len(top) < 2:
            return float(top.sum())
        step = np.log(top[1:] / top[0]).mean()
        return float(top[-1] * np.exp(step + np.clip(1.5 * step - 1, 0, 2)))


def class_mean(
    rows: ClassRows, values: Array, least: float, most: float, effect: float, unseen: float, level: float
) -> Limits:
    """Return confidence limits for one class's mean of `values`, which lie between `least` and `most`.

    `effect` is the design effect, and `unseen` the sampling weight of a row that the sample may have missed.
    """
    weights = rows.weights_or_ones
    if np.isnan(effect):
        return Limits(float(weights @ values / weights.sum()), np.nan, np.nan)
    squares, span = weights if rows.squares is None else rows.squares, most - least or 1.0
    heaviest = 1.0 if rows.sampling_weights is None else max(rows.sampling_weights.max(), unseen)
    sums = proportions.WeightedSums.of(((values - least) / span).clip(0, 1), weights, squares * effect)
    return Limits(
        *(least + (most - least) * float(end) for end in proportions.mean_limits(sums, heaviest * effect, level))
    )


def population_mean(prevalence: Any, of_positive: Any, of_negative: Any) -> Any:
    """Average a value for positives and a value for negatives over a population with this prevalence."""
    return prevalence * of_positive + (1 - prevalence) * of_negative


def in_population(
    positive: Limits, negative: Limits, table: EffectiveTable, prevalence: Limits | None, level: float
) -> Limits:
    """Average a value for each class over a population, by MOVER on those two and the prevalence."""
    # Allow for a correlation of either sign between the three errors.
    stretch = np.sqrt(1 + abs(table.correlation) + (table.prevalence_correlation if prevalence is None else 0))
    share = prevalence or rate(table, "prevalence", level)
    value = population_mean(share.value, positive.value, negative.value)
    moved = [
        [population_mean(share.value, end, negative.value) for end in positive],
        [population_mean(share.value, positive.value, end) for end in negative],
        [population_mean(end, positive.value, negative.value) for end in share],
    ]
    fall, rise = (stretch * np.linalg.norm(end(moved, axis=1) - value, axis=0) for end in (np.min, np.max))
    return Limits(value, value - fall, value + rise)

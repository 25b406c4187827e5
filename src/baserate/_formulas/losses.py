"""Costs in money: each missed case costs its own amount, and each alert a fixed sum."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from baserate._formulas import proportions
from baserate._formulas.counting import ClassRows
from baserate._formulas.parallel import Array
from baserate._formulas.proportions import Limits

# Hill's estimator of the tail uses this many of the largest amounts.
_HILL_POINTS = 10


@dataclass(frozen=True, eq=False)
class MissCosts:
    """The positive rows, and the amount that missing each one would cost."""

    rows: ClassRows
    amounts: Array

    @classmethod
    def joined(cls, parts: list["MissCosts"]) -> "MissCosts":
        def optional(columns: list[Any]) -> Array | None:
            return None if columns[0] is None else np.concatenate(columns)

        rows = ClassRows(
            np.concatenate([part.rows.scores for part in parts]),
            optional([part.rows.frequencies for part in parts]),
            optional([part.rows.sampling_weights for part in parts]),
            optional([part.rows.links for part in parts]),
        )
        return cls(rows, np.concatenate([part.amounts for part in parts]))

    def take(self, chosen: Array) -> "MissCosts":
        return MissCosts(self.rows.take(chosen), self.amounts[chosen])

    @cached_property
    def _weights(self) -> Array:
        return np.ones(len(self.amounts)) if self.rows.weights is None else self.rows.weights.astype(float)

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

    def limits(self, values: Array, least: float, most: float, effect: float, unseen: float, level: float) -> Limits:
        """Return confidence limits for the positives' mean of `values`, which lie between `least` and `most`.

        `effect` is the design effect, and `unseen` the sampling weight of a positive that the sample may have missed.
        """
        if np.isnan(effect):
            return Limits(self.mean(values), np.nan, np.nan)
        rows, span = self.rows, most - least or 1.0
        squares = self._weights if rows.squares is None else rows.squares
        heaviest = 1.0 if rows.sampling_weights is None else max(rows.sampling_weights.max(), unseen)
        sums = proportions.WeightedSums.of(((values - least) / span).clip(0, 1), self._weights, squares * effect)
        return Limits(
            *(least + (most - least) * float(end) for end in proportions.mean_limits(sums, heaviest * effect, level))
        )


def population_mean(prevalence: Any, of_positive: Any, of_negative: Any) -> Any:
    """Average a value for positives and a value for negatives over a population with this prevalence."""
    return prevalence * of_positive + (1 - prevalence) * of_negative

"""Money: each missed case costs its own amount, and each alert a fixed sum."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from baserate._stats import means
from baserate._stats.blocks import Array
from baserate._stats.counting import ClassRows
from baserate._stats.proportions import Limits

_TAIL = 10


@dataclass(frozen=True, eq=False)
class Losses:
    """The positives, and what missing each would cost."""

    rows: ClassRows
    amounts: Array

    @classmethod
    def joined(cls, parts: list["Losses"]) -> "Losses":
        columns = zip(*((*vars(part.rows).values(), part.amounts) for part in parts), strict=True)
        scores, *others, amounts = (None if each[0] is None else np.concatenate(each) for each in columns)
        assert scores is not None and amounts is not None
        return cls(ClassRows(scores, *others), amounts)

    def take(self, chosen: Array) -> "Losses":
        return Losses(self.rows.take(chosen), self.amounts[chosen])

    @cached_property
    def _weights(self) -> Array:
        return np.ones(len(self.amounts)) if self.rows.weights is None else self.rows.weights.astype(float)

    def running(self, levels: Array) -> Array:
        """The weighted total of the amounts that each corner finds. `levels` are a tally's."""
        places = levels[::-1].searchsorted(self.rows.scores)
        return np.append(0, np.bincount(places, self._weights * self.amounts, len(levels))[::-1].cumsum())

    def mean(self, values: Array) -> float:
        return float(self._weights @ values / self._weights.sum())

    @cached_property
    def ceiling(self) -> float:
        """What an amount beyond the largest might be: the tail's usual step further, by Hill's estimate.

        In a very heavy tail, most of the mean lies beyond the largest of a small sample, so the step is longer there.
        """
        highest = self.amounts.argsort()[-_TAIL - 1 :]
        times = 1 if self.rows.frequencies is None else self.rows.frequencies[highest].clip(max=_TAIL + 1)
        top = self.amounts[highest].repeat(times)[-_TAIL - 1 :]
        top = top[top > 0]
        if len(top) < 2:
            return float(top.sum())
        step = np.log(top[1:] / top[0]).mean()
        return float(top[-1] * np.exp(step + np.clip(1.5 * step - 1, 0, 2)))

    def limits(self, values: Array, least: float, most: float, effect: float, unseen: float, level: float) -> Limits:
        """For the mean of a value that each positive has, within those bounds. One more might weigh `unseen`."""
        if np.isnan(effect):
            return Limits(self.mean(values), np.nan, np.nan)
        rows, span = self.rows, most - least or 1.0
        squares = self._weights if rows.squares is None else rows.squares
        heaviest = 1.0 if rows.sampling_weights is None else max(rows.sampling_weights.max(), unseen)
        sums = means.Sums.of(((values - least) / span).clip(0, 1), self._weights, squares * effect)
        return Limits(*(least + (most - least) * float(end) for end in means.limits(sums, heaviest * effect, level)))


def per_row(prevalence: Any, of_positive: Any, of_negative: Any) -> Any:
    return prevalence * of_positive + (1 - prevalence) * of_negative

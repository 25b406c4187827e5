"""Limits for a weighted mean of values between 0 and 1. For equal weights and values of 0 or 1 they are Clopper and
Pearson's.

Each limit is a quantile of the Beta distribution with the mean and the variance that the sample has after one more row,
of the heaviest weight, at that end of the scale.
"""

from typing import Any, NamedTuple

import numpy as np

from baserate._stats.blocks import Array
from baserate._stats.proportions import Limits


class Sums(NamedTuple):
    """Over rows with a weight w and a value x: of wx and w(1 - x), then of w²x², w²x(1 - x) and w²(1 - x)²."""

    hit: Any
    miss: Any
    hit_square: Any
    cross: Any
    miss_square: Any

    @classmethod
    def of(cls, values: Array, weights: Array, squares: Array) -> "Sums":
        rest = 1 - values
        return cls(weights @ values, weights @ rest, squares @ values**2, squares @ (values * rest), squares @ rest**2)


def _quantile(sums: Sums, tail: float) -> Any:
    from scipy.special import betaincinv

    total = sums.hit + sums.miss
    share, rest = sums.hit / total, sums.miss / total
    spread = rest**2 * sums.hit_square - 2 * share * rest * sums.cross + share**2 * sums.miss_square
    size = sums.hit * sums.miss / spread
    return np.where(spread > 0, betaincinv(share * size, rest * size, tail), share)


@np.errstate(divide="ignore", invalid="ignore")
def limits(sums: Sums, heaviest: Any, level: float) -> Limits:
    """The sums may be arrays."""
    sums, tail = Sums(*(np.asarray(each, float) for each in sums)), (1 - level) / 2
    value = sums.hit / (sums.hit + sums.miss)
    low = _quantile(sums._replace(miss=sums.miss + heaviest, miss_square=sums.miss_square + heaviest**2), tail)
    high = _quantile(sums._replace(hit=sums.hit + heaviest, hit_square=sums.hit_square + heaviest**2), 1 - tail)
    return Limits(value, np.fmin(np.nan_to_num(low), value), np.fmax(np.nan_to_num(high, nan=1), value))

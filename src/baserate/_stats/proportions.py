"""Limits for a proportion, and for ratios and products of proportions. Every function takes arrays too."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from baserate._stats.blocks import Array
from baserate._stats.measures import ratio

# Of a proportion's hits, and of its misses.
Pair = Sequence[Any]


class Limits(NamedTuple):
    value: Any
    low: Any
    high: Any

    def times(self, factor: float) -> "Limits":
        return Limits(*(end * factor for end in self))

    def complement(self) -> "Limits":
        return Limits(1 - self.value, 1 - self.high, 1 - self.low)


def z_for(level: float) -> float:
    """The normal quantile of a two-sided confidence level."""
    from scipy.special import ndtri

    return float(-ndtri((1 - level) / 2))


def t_for(level: float, degrees: Any) -> Any:
    """Student's quantile likewise."""
    from scipy.special import stdtrit

    return -stdtrit(degrees, (1 - level) / 2)


def _floats(*values: Any) -> list[Array]:
    return [np.asarray(value, dtype=float) for value in values]


@np.errstate(divide="ignore", invalid="ignore")
def effective(totals: Pair, squares: Pair, unseen: Pair) -> tuple[Any, Any]:
    """Weighted hits and misses as the counts of an unweighted sample that is no more informative.

    Its size is the smaller of Kish's and the one that matches the linearised variance, to which, on a fair coin, one
    row of the `unseen` weight adds on each side. With one side empty, it is how many such rows the total would make.
    """
    hit, miss, hit_square, miss_square = _floats(*totals, *squares)
    total = hit + miss
    share, rest = hit / total, miss / total
    seen = np.fmin(total**2 / (hit_square + miss_square), hit * miss / (rest**2 * hit_square + share**2 * miss_square))
    more = [np.maximum(weight**2 - (total / seen) ** 2, 0) / 2 for weight in unseen]
    size = 1 / (1 / seen + (rest**2 * more[0] + share**2 * more[1]) / (hit * miss))
    return resized(hit, miss, np.where(hit * miss > 0, size, np.fmin(seen, total / np.where(hit > 0, *unseen[::-1]))))


@np.errstate(divide="ignore", invalid="ignore")
def weighted(totals: Pair, squares: Pair, unseen: Pair, level: float) -> Limits:
    """Clopper and Pearson's limits, for weighted hits and misses.

    Each total is taken as a gamma variable of its own mean and variance. For each limit, one row of the `unseen` weight
    joins the side that lies against it.
    """
    from scipy.special import betaincinv

    totals, squares = _floats(*totals), _floats(*squares)

    def least_odds(side: int) -> Any:
        ours, our_square, weight = totals[side], squares[side], unseen[1 - side]
        theirs, their_square = totals[1 - side] + weight, squares[1 - side] + weight**2
        our_unit, their_unit = our_square / ours, their_square / theirs
        share = betaincinv(ours / our_unit, theirs / their_unit, (1 - level) / 2)
        return np.where(ours > 0, share / (1 - share) * our_unit / their_unit, 0 * their_unit)

    return probability(Limits(totals[0] / totals[1], least_odds(0), 1 / least_odds(1)))


@np.errstate(divide="ignore", invalid="ignore")
def exact(hit: Any, miss: Any, level: float) -> Limits:
    """Clopper and Pearson's limits."""
    from scipy.special import betainccinv, betaincinv

    hit, miss = _floats(hit, miss)
    tail = (1 - level) / 2
    # An effective count can be a sliver of a row, whose limit would be 0 in all but its printing.
    low = np.where(hit < 0.25, 0.0, betaincinv(hit, miss + 1, tail))
    high = np.where(miss < 0.25, 1.0, betainccinv(hit + 1, miss, tail))
    return Limits(hit / (hit + miss), low, high)


@np.errstate(divide="ignore", invalid="ignore")
def wilson(hit: Any, miss: Any, level: float) -> Limits:
    hit, miss = _floats(hit, miss)
    total, z = hit + miss, z_for(level)
    centre, half = hit + z * z / 2, z * np.sqrt(hit * miss / total + z * z / 4)
    low, high = (centre - half) / (total + z * z), (centre + half) / (total + z * z)
    return Limits(hit / total, np.where(hit == 0, 0.0, low), np.where(miss == 0, 1.0, high))


def resized(hit: Any, miss: Any, size: Any) -> tuple[Any, Any]:
    """The same proportion, in a sample of this size."""
    return ratio(hit, hit + miss) * size, ratio(miss, hit + miss) * size


PROPORTION_METHODS = {"exact": exact, "wilson": wilson}


def draw(rng: "np.random.Generator", hit: float, miss: float, size: int) -> Array:
    """Plausible values of a proportion: one more subject joins either side on a fair coin, as in a mid-p interval."""
    coin = rng.integers(2, size=size)
    hits, misses = rng.standard_gamma(hit + coin), rng.standard_gamma(miss + 1 - coin)
    shares: Array = hits / (hits + misses)
    return shares


@np.errstate(divide="ignore", invalid="ignore")
def _lowest_ratio(top: Any, top_low: Any, bottom: Any, bottom_high: Any, correlation: Any) -> Any:
    a, product = top_low * (2 * top - top_low), top * bottom
    if np.any(correlation):
        product = product - correlation * (top - top_low) * (bottom_high - bottom)
    root = np.sqrt(np.maximum(product**2 - a * bottom_high * (2 * bottom - bottom_high), 0))
    return np.where(a == 0, 0.0, a / (product + root))


@np.errstate(divide="ignore", invalid="ignore")
def quotient(top: Limits, bottom: Limits, correlation: Any = 0.0) -> Limits:
    """MOVER limits for the ratio of two quantities whose errors have this correlation."""
    low = _lowest_ratio(top.value, top.low, bottom.value, bottom.high, correlation)
    high = 1 / _lowest_ratio(bottom.value, bottom.low, top.value, top.high, correlation)
    return Limits(np.divide(top.value, bottom.value), low, high)


@np.errstate(invalid="ignore")
def combined(first: Any, second: Any, correlation: Any) -> Any:
    """The size of the sum of two errors of these sizes."""
    together = np.where(correlation == 0, 0, 2 * correlation * np.nan_to_num(first * second, posinf=np.inf))
    return np.sqrt(first**2 + second**2 + together)


@np.errstate(divide="ignore", invalid="ignore")
def product(left: Limits, right: Limits, correlation: Any = 0.0) -> Limits:
    """MOVER limits for a product, on the log scale. At 0 or infinity, the products of the limits."""
    a, a_low, a_high, b, b_low, b_high = _floats(*left, *right)
    value = a * b
    regular = (value > 0) & np.isfinite(value)
    low = value * np.exp(-combined(np.log(a / a_low), np.log(b / b_low), correlation))
    high = value * np.exp(combined(np.log(a_high / a), np.log(b_high / b), correlation))
    return Limits(value, np.where(regular, low, a_low * b_low), np.where(regular, high, a_high * b_high))


def difference(first: Limits, second: Limits) -> Limits:
    """MOVER limits for the difference of two separate numbers. Where one is infinite, those of the outer limits."""
    value = first.value - second.value
    if math.isinf(value):
        return Limits(value, first.low - second.high, first.high - second.low)
    low = value - math.hypot(first.value - first.low, second.high - second.value)
    return Limits(value, low, value + math.hypot(first.high - first.value, second.value - second.low))


def z_from(limits: Limits, null: float, level: float) -> float:
    """A z that reaches the level's critical value just where the interval's nearer limit reaches `null`."""
    value, limit = limits.value, limits.low if limits.value > null else limits.high
    if math.isinf(value):
        return math.nan
    return z_for(level) * float(ratio(value - null, abs(limit - value)))


@np.errstate(divide="ignore", invalid="ignore")
def odds(share: Limits) -> Limits:
    return Limits(*(p / (1 - p) for p in _floats(*share)))


@np.errstate(divide="ignore", invalid="ignore")
def probability(chances: Limits) -> Limits:
    return Limits(*(1 / (1 + 1 / o) for o in _floats(*chances)))

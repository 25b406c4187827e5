"""Confidence limits for a proportion or a weighted mean, and for ratios, products and differences of estimates.

Estimates are combined by MOVER, the method of variance estimates recovery (Zou and Donner, 2008). Most functions take
arrays as well as numbers.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from baserate._formulas.measures import ratio
from baserate._formulas.parallel import Array

# A value for a proportion's hits, and one for its misses.
HitsAndMisses = Sequence[Any]


class Limits(NamedTuple):
    """An estimate with its lower and upper confidence limits."""

    value: Any
    low: Any
    high: Any

    def times(self, factor: Any) -> "Limits":
        return Limits(*(end * factor for end in self))

    def complement(self) -> "Limits":
        return Limits(1 - self.value, 1 - self.high, 1 - self.low)


def z_for(level: float) -> float:
    """Return the normal critical value for a two-sided confidence level."""
    # Not SciPy's, so that a job without other intervals need not load it.
    return -NormalDist().inv_cdf((1 - level) / 2) if level < 1 else math.inf


def t_for(level: float, degrees: Any) -> Any:
    """Return Student's critical value for a two-sided confidence level."""
    from scipy.special import stdtrit

    return -stdtrit(degrees, (1 - level) / 2)


def chi_square_tail(degrees: float, statistic: float) -> float:
    """Return the chance of a larger chi-square, to about nine decimals. Loading SciPy for it would slow a small job."""
    shape, x = degrees / 2, statistic / 2
    reach = 10 * math.sqrt(shape) + 40
    if not 0 < x < shape + reach:
        return float(x <= 0)
    # The series of the lower incomplete gamma function.
    terms = np.cumprod(x / (shape + np.arange(1, 3 * reach)))
    return max(1 - math.exp(shape * math.log(x) - x - math.lgamma(shape + 1)) * (1 + float(terms.sum())), 0.0)


def _floats(*values: Any) -> list[Array]:
    return [np.asarray(value, dtype=float) for value in values]


@np.errstate(divide="ignore", invalid="ignore")
def odds(share: Limits) -> Limits:
    return Limits(*(p / (1 - p) for p in _floats(*share)))


@np.errstate(divide="ignore", invalid="ignore")
def probability(chances: Limits) -> Limits:
    """Convert odds and their limits to a probability."""
    return Limits(*(1 / (1 + 1 / o) for o in _floats(*chances)))


def exact(hit: Any, miss: Any, level: Any) -> Limits:
    """Return the exact binomial limits of Clopper and Pearson (1934)."""
    # Most measures of a table ask for the limits of the same two rates.
    single = all(isinstance(each, int | float) for each in (hit, miss, level))
    return (_remembered_exact if single else _exact)(hit, miss, level)


@np.errstate(divide="ignore", invalid="ignore")
def _exact(hit: Any, miss: Any, level: Any) -> Limits:
    from scipy.special import betainccinv, betaincinv

    hit, miss = _floats(hit, miss)
    tail = (1 - level) / 2
    # An effective count can be a small fraction of a row. Its limit is negligible, and is better printed as 0.
    low = np.where(hit < 0.25, 0.0, betaincinv(hit, miss + 1, tail))
    high = np.where(miss < 0.25, 1.0, betainccinv(hit + 1, miss, tail))
    return Limits(hit / (hit + miss), low[()], high[()])


_remembered_exact = lru_cache(maxsize=64)(_exact)


@np.errstate(divide="ignore", invalid="ignore")
def wilson(hit: Any, miss: Any, level: float) -> Limits:
    """Return Wilson's (1927) score limits."""
    hit, miss = _floats(hit, miss)
    total, z = hit + miss, z_for(level)
    centre, half = hit + z * z / 2, z * np.sqrt(hit * miss / total + z * z / 4)
    low, high = (centre - half) / (total + z * z), (centre + half) / (total + z * z)
    return Limits(hit / total, np.where(hit == 0, 0.0, low), np.where(miss == 0, 1.0, high))


PROPORTION_METHODS = {"exact": exact, "wilson": wilson}


def draw(rng: "np.random.Generator", hit: float, miss: float, size: int) -> Array:
    """Draw from a proportion's mid-p beta distribution: a fair coin adds one subject to the hits or to the misses."""
    coin = rng.integers(2, size=size)
    hits, misses = rng.standard_gamma(hit + coin), rng.standard_gamma(miss + 1 - coin)
    shares: Array = hits / (hits + misses)
    return shares


def resized(hit: Any, miss: Any, size: Any) -> tuple[Any, Any]:
    """Rescale hits and misses to this total, keeping their proportion."""
    return ratio(hit, hit + miss) * size, ratio(miss, hit + miss) * size


@np.errstate(divide="ignore", invalid="ignore")
def effective_counts(totals: HitsAndMisses, squares: HitsAndMisses, unseen: HitsAndMisses) -> tuple[Any, Any]:
    """Convert weighted hits and misses to the counts of an unweighted sample that is no more informative.

    The effective size is the smaller of Kish's and the one that matches the linearised variance. Half the extra
    variance of one row of the `unseen` weight is then added on each side. With no hits or no misses, the size is at
    most the total over that side's unseen weight.
    """
    hit, miss, hit_square, miss_square = _floats(*totals, *squares)
    total = hit + miss
    share, rest = hit / total, miss / total
    seen = np.fmin(total**2 / (hit_square + miss_square), hit * miss / (rest**2 * hit_square + share**2 * miss_square))
    unseen_variances = [np.maximum(weight**2 - (total / seen) ** 2, 0) / 2 for weight in unseen]
    size = 1 / (1 / seen + (rest**2 * unseen_variances[0] + share**2 * unseen_variances[1]) / (hit * miss))
    return resized(hit, miss, np.where(hit * miss > 0, size, np.fmin(seen, total / np.where(hit > 0, *unseen[::-1]))))


@np.errstate(divide="ignore", invalid="ignore")
def weighted_exact(totals: HitsAndMisses, squares: HitsAndMisses, unseen: HitsAndMisses, level: float) -> Limits:
    """Extend Clopper and Pearson's limits to weighted hits and misses. `squares` sums their squared weights.

    Each total is taken as a gamma variable of its own mean and variance. One miss of the `unseen` weight is added for
    the lower limit, and one such hit for the upper.
    """
    from scipy.special import betaincinv

    totals, squares = _floats(*totals), _floats(*squares)

    def lowest_odds(side: int) -> Any:
        ours, our_square, weight = totals[side], squares[side], unseen[1 - side]
        theirs, their_square = totals[1 - side] + weight, squares[1 - side] + weight**2
        our_unit, their_unit = our_square / ours, their_square / theirs
        share = betaincinv(ours / our_unit, theirs / their_unit, (1 - level) / 2)
        return np.where(ours > 0, share / (1 - share) * our_unit / their_unit, 0 * their_unit)

    return probability(Limits(totals[0] / totals[1], lowest_odds(0), 1 / lowest_odds(1)))


class WeightedSums(NamedTuple):
    """The sums that determine the limits of a weighted mean of values x between 0 and 1, with weights w.

    The fields are, in order, the sums of wx, w(1 - x), w²x², w²x(1 - x) and w²(1 - x)².
    """

    hit: Any
    miss: Any
    hit_square: Any
    cross: Any
    miss_square: Any

    @classmethod
    def of(cls, values: Array, weights: Array, squares: Array) -> "WeightedSums":
        rest = 1 - values
        return cls(weights @ values, weights @ rest, squares @ values**2, squares @ (values * rest), squares @ rest**2)


def _beta_quantile(sums: WeightedSums, tail: float) -> Any:
    """Return a quantile of the beta distribution with the weighted mean's value and linearised variance."""
    from scipy.special import betaincinv

    total = sums.hit + sums.miss
    share, rest = sums.hit / total, sums.miss / total
    spread = rest**2 * sums.hit_square - 2 * share * rest * sums.cross + share**2 * sums.miss_square
    size = sums.hit * sums.miss / spread
    return np.where(spread > 0, betaincinv(share * size, rest * size, tail), share)


@np.errstate(divide="ignore", invalid="ignore")
def mean_limits(sums: WeightedSums, heaviest: Any, level: float) -> Limits:
    """Return limits for a weighted mean of values between 0 and 1. For unweighted 0s and 1s, they are `exact`.

    Each limit is a beta quantile, taken after adding one row of the `heaviest` weight at that end of the scale.
    """
    sums, tail = WeightedSums(*(np.asarray(each, float) for each in sums)), (1 - level) / 2
    value = sums.hit / (sums.hit + sums.miss)
    low = _beta_quantile(sums._replace(miss=sums.miss + heaviest, miss_square=sums.miss_square + heaviest**2), tail)
    high = _beta_quantile(sums._replace(hit=sums.hit + heaviest, hit_square=sums.hit_square + heaviest**2), 1 - tail)
    return Limits(value, np.fmin(np.nan_to_num(low), value), np.fmax(np.nan_to_num(high, nan=1), value))


@np.errstate(invalid="ignore")
def combined_error(first: Any, second: Any, correlation: Any) -> Any:
    """Return the standard error of a sum, from those of its two terms and their correlation."""
    if isinstance(correlation, float) and not correlation:
        return np.sqrt(first**2 + second**2)
    covariance_term = np.where(correlation == 0, 0, 2 * correlation * np.nan_to_num(first * second, posinf=np.inf))
    return np.sqrt(first**2 + second**2 + covariance_term)


@np.errstate(divide="ignore", invalid="ignore")
def _ratio_lower_limit(top: Any, top_low: Any, bottom: Any, bottom_high: Any, correlation: Any) -> Any:
    a, product = top_low * (2 * top - top_low), top * bottom
    if np.any(correlation):
        product = product - correlation * (top - top_low) * (bottom_high - bottom)
    root = np.sqrt(np.maximum(product**2 - a * bottom_high * (2 * bottom - bottom_high), 0))
    return np.where(a == 0, 0.0, a / (product + root))


@np.errstate(divide="ignore", invalid="ignore")
def quotient(top: Limits, bottom: Limits, correlation: Any = 0.0) -> Limits:
    """Return MOVER limits for the ratio of two estimates whose errors have this correlation (Donner and Zou, 2012)."""
    low = _ratio_lower_limit(top.value, top.low, bottom.value, bottom.high, correlation)
    high = 1 / _ratio_lower_limit(bottom.value, bottom.low, top.value, top.high, correlation)
    return Limits(np.divide(top.value, bottom.value), low, high)


@np.errstate(divide="ignore", invalid="ignore")
def product(left: Limits, right: Limits, correlation: Any = 0.0) -> Limits:
    """Return MOVER limits for a product, on the log scale. If it is 0 or infinite, the limits are multiplied."""
    a, a_low, a_high, b, b_low, b_high = _floats(*left, *right)
    value = a * b
    regular = (value > 0) & np.isfinite(value)
    low = value * np.exp(-combined_error(np.log(a / a_low), np.log(b / b_low), correlation))
    high = value * np.exp(combined_error(np.log(a_high / a), np.log(b_high / b), correlation))
    return Limits(value, np.where(regular, low, a_low * b_low), np.where(regular, high, a_high * b_high))


def difference(first: Limits, second: Limits) -> Limits:
    """Return MOVER limits for a difference of independent estimates. If it is infinite, the limits are subtracted."""
    value = first.value - second.value
    if math.isinf(value):
        return Limits(value, first.low - second.high, first.high - second.low)
    low = value - math.hypot(first.value - first.low, second.high - second.value)
    return Limits(value, low, value + math.hypot(first.high - first.value, second.value - second.low))


def z_from(limits: Limits, null: float, level: float) -> float:
    """Return a z statistic against `null`, taking the interval's arm on that side as `z_for(level)` standard errors."""
    value, limit = limits.value, limits.low if limits.value > null else limits.high
    if math.isinf(value):
        return math.nan
    return z_for(level) * float(ratio(value - null, abs(limit - value)))


def matching_counts(share: Limits, level: float) -> tuple[float, float]:
    """Return the hits and misses of the largest sample whose exact limits still span these."""

    def spans(log_size: float) -> Any:
        _, low, high = exact(*resized(share.value, 1 - share.value, 2**log_size), level)
        return low <= share.low and share.high <= high

    hit, miss = resized(share.value, 1 - share.value, 2 ** bisection(spans, 0, 50, 30)[0])
    return float(hit), float(miss)


def bisection(holds: Callable[[float], Any], inside: float, outside: float, steps: int) -> tuple[float, float]:
    """Narrow down the boundary between a point where a condition holds and one where it does not, and return both.

    SciPy has solvers, but importing them takes longer than a small job does.
    """
    for _ in range(steps):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return inside, outside

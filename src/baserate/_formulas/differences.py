"""Tests and intervals for a difference: between separate groups, or between two scores on the same subjects.

For yes/no tests, each class is four *paired counts*: flagged by both, by the first alone, by the second alone, and by
neither. A test's *tails* are its one-sided p values for the alternatives "less" and "greater".
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from baserate._formulas.class_rows import ClassRows
from baserate._formulas.counting import count_flagged
from baserate._formulas.measures import MEASURES, Cells, ratio
from baserate._formulas.parallel import Array
from baserate._formulas.proportions import Limits, bisection, chi_square_tail, z_for

ALTERNATIVES = ("two-sided", "greater", "less")
# The number of Dirichlet draws of the paired counts, and the measures whose differences are taken from them.
DRAWS = 20_000
RATIOS = ("ppv", "npv", "lr_pos", "lr_neg")


@np.errstate(divide="ignore", invalid="ignore")
def _z(difference: Any, variance: Any) -> Any:
    """Standardise a difference. With no variance, z is 0 for a difference of 0 and infinite for any other."""
    return np.where(difference == 0, 0.0, difference / np.sqrt(np.maximum(variance, 0)))


def tango(only_first: Any, only_second: Any, total: Any, null: float) -> Any:
    """Return Tango's (1998) z against a difference of `null` between paired proportions. The counts may be arrays."""
    slope = (2 * total - only_first + only_second) * null - only_first - only_second
    root = np.sqrt(np.maximum(slope**2 + 8 * total * only_second * null * (1 - null), 0))
    null_second = (root - slope) / (4 * total)
    return _z(only_first - only_second - total * null, total * (2 * null_second + null * (1 - null)))


def miettinen_nurminen(first: tuple[float, float], second: tuple[float, float], null: float) -> Any:
    """Return Miettinen and Nurminen's (1985) z against a difference of `null` between two (hits, misses) samples."""
    n, m = sum(first), sum(second)
    p, q = first[0] / n, second[0] / m
    # The maximum-likelihood q under the null is a root of the cubic q³ + bq² + cq + d.
    b = ((n + 2 * m) * null - n - m - first[0] - second[0]) / (n + m)
    c = ((m * null - n - m - 2 * second[0]) * null + first[0] + second[0]) / (n + m)
    d = second[0] * null * (1 - null) / (n + m)
    radius = max(b * b / 9 - c / 3, 0) ** 0.5
    cosine = min(max((b**3 / 27 - b * c / 6 + d / 2) / radius**3, -1), 1) if radius else 0
    null_q = 2 * radius * np.cos((np.pi + np.arccos(cosine)) / 3) - b / 3
    variance = (null_q + null) * (1 - null_q - null) / n + null_q * (1 - null_q) / m
    return _z(p - q - null, variance * (n + m) / max(n + m - 1, 1))


def homogeneity_pvalue(hits: Array, misses: Array) -> float:
    """Return the p value of Pearson's chi-square test that several groups have the same proportion.

    Where few hits or misses are expected, the chi-square is rescaled to the statistic's larger variance (Haldane,
    1940).
    """
    sizes, groups = hits + misses, len(hits)
    if groups < 2 or hits.sum() == 0 or misses.sum() == 0:
        return 1.0
    share = hits.sum() / sizes.sum()
    variance = share * (1 - share)
    statistic = ((hits - sizes * share) ** 2 / sizes).sum() / variance
    excess = max((1 / variance - 6) * ((1 / sizes).sum() - groups**2 / sizes.sum()), 0)
    scale = 1 + excess / (2 * (groups - 1))
    return chi_square_tail((groups - 1) / scale, statistic / scale)


def invert_test(z_against: Callable[[float], Any], value: float, level: float) -> Limits:
    """Return the interval of the differences that a two-sided test does not reject, around the estimate `value`."""
    critical = z_for(level)
    # A test that is undefined at one difference strictly between -1 and 1 is undefined at all of them.
    if np.isnan(z_against(value / 2 + 0.25)):
        return Limits(value, np.nan, np.nan)

    low, high = (bisection(lambda null: abs(z_against(null)) < critical, value, end, 40)[0] for end in (-1.0, 1.0))
    return Limits(value, low, high)


def discordant(side: ClassRows, first: Array, second: Array, heaviest: float) -> tuple[float, float, float]:
    """Count one class's subjects that only the first test gets right, those that only the second does, and all.

    With sampling weights these are effective counts. The unit is the class's size-biased mean weight or, if larger,
    that of the discordant rows with one more of the `heaviest` weight among them.
    """
    study = count_flagged(side, side, first & ~second, second & ~first)
    cells, squares, weight = study.cells, study.squares, 1.0
    if squares:
        weight = max(squares.positive / cells.positive, (squares.flagged + heaviest**2) / (cells.flagged + heaviest))
    return cells.tp / weight, cells.fp / weight, cells.positive / weight


def mcnemar_tails(only_first: float, only_second: float) -> tuple[float, float]:
    """Return the tails of McNemar's exact test, from the two discordant counts."""
    from scipy.special import betainc

    def at_most(few: float, many: float) -> float:
        return float(betainc(many, few + 1, 0.5)) if many else 1.0

    return at_most(only_first, only_second), at_most(only_second, only_first)


def bonett_price(only_first: float, only_second: float, total: float, level: float) -> Limits:
    """Return Bonett and Price's (2012) limits for a paired difference: Wald's, with 1 added to each discordant cell."""
    a, b = (only_first + 1) / (total + 2), (only_second + 1) / (total + 2)
    half = z_for(level) * math.sqrt((a + b - (a - b) ** 2) / (total + 2))
    return Limits((only_first - only_second) / total, max(a - b - half, -1.0), min(a - b + half, 1.0))


def patterns(first: Array, second: Array) -> list[Array]:
    """Return a mask of the rows in each of the four paired counts."""
    return [first & second, first & ~second, second & ~first, ~first & ~second]


def _marginal_tables(positives: Any, negatives: Any) -> list[Cells]:
    """Return each test's own 2x2 table, from the paired counts of both classes."""
    (both, first, second, neither), (false_both, false_first, false_second, false_neither) = positives, negatives
    return [
        Cells(tp=both + first, fp=false_both + false_first, fn=neither + second, tn=false_neither + false_second),
        Cells(tp=both + second, fp=false_both + false_second, fn=neither + first, tn=false_neither + false_first),
    ]


def measure_difference(measure: str, positives: Any, negatives: Any, prevalence: Any) -> Any:
    """Return the first test's measure minus the second's, from the paired counts of both classes."""
    first, second = (MEASURES[measure].at(cells, prevalence) for cells in _marginal_tables(positives, negatives))
    with np.errstate(invalid="ignore"):
        return first - second


def draw(rng: "np.random.Generator", counts: Array, size: int) -> Array:
    """Draw a class's paired counts as gamma variables. Fair coins add a discordant and a concordant subject (mid-p)."""
    discordant, concordant = rng.integers(2, size=(2, size))
    added = np.array([concordant, discordant, 1 - discordant, 1 - concordant])
    return np.asarray(rng.standard_gamma(counts[:, None] + added))


def _as_positive_results(measure: str, positives: Array, negatives: Array) -> tuple[Array, Array]:
    """Swap the classes and the results for NPV or LR-, which turns NPV into a PPV and LR- into 1 / LR+."""
    return (positives, negatives) if measure in ("ppv", "lr_pos") else (negatives[::-1], positives[::-1])


def gu_pepe(measure: str, positives: Array, negatives: Array) -> float:
    """Return Gu and Pepe's (2009) z for the log ratio of two likelihood ratios. NaN if it is undefined."""
    logs, variance = [], 0.0
    for both, first, second, _ in _as_positive_results(measure, positives, negatives):
        if both + first == 0 or both + second == 0:
            return math.nan
        logs.append(math.log((both + first) / (both + second)))
        variance += (first + second) / (both + first) / (both + second)
    z = float(ratio(logs[0] - logs[1], math.sqrt(variance)))
    return -z if measure == "lr_neg" else z


def kosinski(measure: str, positives: Array, negatives: Array) -> float:
    """Return the weighted generalised score z for two predictive values in a cohort (Kosinski, 2013)."""
    right, wrong = _as_positive_results(measure, positives, negatives)
    first, second = _marginal_tables(right.tolist(), wrong.tolist())
    flagged = first.flagged + second.flagged
    if first.flagged == 0 or second.flagged == 0:
        return math.nan
    pooled = (first.tp + second.tp) / flagged
    shared = (right[0] * (1 - pooled) ** 2 + wrong[0] * pooled**2) / flagged
    variance = (pooled * (1 - pooled) - 2 * shared) * (1 / first.flagged + 1 / second.flagged)
    difference = first.tp / first.flagged - second.tp / second.flagged
    return difference / math.sqrt(variance) if variance > 1e-12 / flagged**2 else math.nan


def normal_tails(z: float) -> tuple[float, float]:
    return math.erfc(-z / math.sqrt(2)) / 2, math.erfc(z / math.sqrt(2)) / 2


def from_draws(value: float, columns: Sequence[Array], null: float, level: float) -> tuple[Limits, tuple[float, float]]:
    """Return percentile limits and the two tails against `null`, from draws of a difference.

    With several sets of draws in `columns`, the widest limits and the largest tails are taken. The limits exclude
    exactly the nulls that the tails reject. A draw that is NaN counts against rejection on both sides.
    """
    draws = np.array(columns, float)
    if np.isnan(draws).all():
        return Limits(value, math.nan, math.nan), (math.nan, math.nan)
    lows, highs = (np.sort(np.where(np.isnan(draws), end, draws)) for end in (-np.inf, np.inf))
    size = draws.shape[1] + 1
    place = max(math.ceil((1 - level) / 2 * size) - 2, 0)
    less, greater = ((beyond.sum(axis=1).max() + 1) / size for beyond in (highs >= null, lows <= null))
    # The interval is later widened to hold the estimate, so a test must not reject in the opposite direction to it.
    if value >= null:
        less = max(less, 0.5)
    if value <= null:
        greater = max(greater, 0.5)
    return Limits(value, lows[:, place].min(), highs[:, -1 - place].max()), (less, greater)


def pvalue(less: float, greater: float, alternative: str) -> float:
    """Return the p value for one of `ALTERNATIVES`. The two-sided one doubles the smaller tail."""
    return {"less": less, "greater": greater, "two-sided": min(2 * min(less, greater), 1.0)}[alternative]


def holm(pvalues: Sequence[float]) -> list[float]:
    """Adjust p values for multiple testing (Holm, 1979). A test with no p value still counts as one of the family."""
    values = np.array(pvalues, dtype=float)
    order = np.argsort(values)
    adjusted = np.empty_like(values)
    adjusted[order] = np.minimum(np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1)), 1)
    return [float(p) for p in adjusted]

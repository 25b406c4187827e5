"""Intervals for the measures of a 2x2 table.

A prevalence of None means a cohort, whose own prevalence is as uncertain as its counts make it. A known prevalence is
`Limits` of no width.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, reduce
from itertools import compress
from typing import Any

import numpy as np

from baserate._stats import proportions
from baserate._stats.blocks import Array
from baserate._stats.measures import MEASURES, Cells, Measure, rate_cells, ratio
from baserate._stats.proportions import (
    PROPORTION_METHODS,
    Limits,
    Pair,
    combined,
    odds,
    probability,
    product,
    quotient,
    z_for,
)
from baserate._stats.tally import Study

# Each likelihood ratio is one proportion over another, and decides one predictive value.
_RATIOS = {"lr_pos": ("sensitivity", "fpr"), "lr_neg": ("fnr", "specificity")}
_PREDICTIVE = {"ppv": "lr_pos", "npv": "lr_neg"}
# Ends the name of a method whose limits are moved out from the textbook's.
WIDENED = "_widened"


@dataclass(frozen=True)
class Effective:
    """A table as its intervals see it. `counts` gives a named proportion's effective hits and misses.

    `correlation` is that of the errors of sensitivity and specificity; it counts only where it widens an interval.
    `with_prevalence` is the size of their correlations with a cohort's own prevalence. `limits`, if given, has a
    named proportion's default limits at a level and a design effect, where no pair of counts would give them.
    """

    counts: Callable[[str], tuple[Any, Any]]
    correlation: Any = 0.0
    with_prevalence: Any = 0.0
    limits: Callable[[str, float, Any], Limits] | None = None

    @classmethod
    def of(cls, study: Study) -> "Effective":
        """For independent rows."""
        if study.squares is None:
            return cls(lambda name: split_of(name)(study.cells))
        squares, unseen = study.squares, study.unseen_weights()

        def sides(name: str, effect: Any) -> tuple[Pair, Pair, Pair]:
            split = split_of(name)
            heaviest = [reduce(np.maximum, compress(unseen, side)) * effect for side in sides_of(name)]
            return split(study.cells), [each * effect for each in split(squares)], heaviest

        def limits(name: str, level: float, effect: Any) -> Limits:
            return proportions.weighted(*sides(name, effect), level)

        return cls(lambda name: proportions.effective(*sides(name, 1)), limits=limits)

    def shrunk(self, factor: Any) -> "Effective":
        def counts(name: str) -> tuple[Any, Any]:
            hit, miss = self.counts(name)
            return hit / factor, miss / factor

        def limits(name: str, level: float, effect: Any) -> Limits:
            assert self.limits is not None
            return self.limits(name, level, effect * factor)

        return Effective(counts, self.correlation, limits=limits if self.limits else None)

    @property
    def adding(self) -> Any:
        """The correlation that counts for a measure that gains from both rates."""
        return np.maximum(self.correlation, 0)


def split_of(name: str) -> Callable[[Cells], tuple[Any, Any]]:
    return MEASURES[name].split or _overlap


@cache
def sides_of(name: str) -> tuple[Array, Array]:
    """Which cells are a proportion's hits, and which its misses."""
    return split_of(name)(Cells(*np.eye(4)))


def methods(name: str, cohort: bool) -> tuple[str, ...]:
    """The methods that apply, the default first."""
    measure = MEASURES[name]
    direct = tuple(PROPORTION_METHODS) if measure.split and (cohort or not measure.moves) else ()
    if name in _PREDICTIVE:
        return (*direct, "mover", "logit", "adjusted_logit")
    if name in _RATIOS or name == "dor":
        return ("mover", "log")
    if name == "f1" and cohort:
        return ("exact",)
    return direct or ("mover",)


def _overlap(cells: Cells) -> tuple[Any, Any]:
    """The Jaccard index J, a proportion in a cohort. F1 is 2J / (1 + J)."""
    return cells.tp, cells.fp + cells.fn


def rate(study: Effective, name: str, level: float, method: str = "exact") -> Limits:
    if study.limits and method == "exact":
        return study.limits(name, level, 1.0)
    return PROPORTION_METHODS[method](*study.counts(name), level)


def _oriented(name: str, risk: Limits) -> Limits:
    return risk if name == "ppv" else risk.complement()


def _predictive_value(study: Effective, name: str, prevalence: Limits, level: float) -> Limits:
    if np.all((prevalence.low == 0) & (prevalence.high == 1)):
        return Limits(np.nan, 0.0, 1.0)
    top, bottom = (rate(study, part, level) for part in _RATIOS[_PREDICTIVE[name]])
    # Infinite odds cannot be multiplied in, so there the inverse odds go to the other side.
    if np.all(prevalence.high < 1):
        top = product(top, odds(prevalence))
    else:
        bottom = product(bottom, odds(prevalence.complement()))
    return _oriented(name, probability(quotient(top, bottom, -study.adding)))


def _square_and_add(
    measure: Measure, sensitivity: Limits, specificity: Limits, prevalence: Limits, correlation: Any
) -> Limits:
    """MOVER for any measure: move each input to its limits in turn, and combine the changes as errors."""
    # Each input's estimate and two limits lie along an axis of its own.
    inputs = np.array(np.broadcast_arrays(*sensitivity, *specificity, *prevalence), float)
    grid = measure.at(rate_cells(inputs[0:3, None, None], inputs[None, 3:6, None]), inputs[None, None, 6:9])
    grid = np.broadcast_to(grid, (3, 3, 3, *inputs.shape[1:]))
    value = grid[0, 0, 0]
    changes = np.array([grid[:, 0, 0], grid[0, :, 0], grid[0, 0, :]]) - value
    direction = np.sign(np.nan_to_num((changes[:2, 2] - changes[:2, 1]).prod(axis=0)))
    falls, rises = (
        np.hypot(combined(moves[0], moves[1], np.maximum(direction * correlation, 0)), moves[2])
        for moves in (end.reduce(changes, axis=1, initial=0) for end in (np.fmin, np.fmax))
    )
    # Nothing can lie beyond what the inputs' limits allow all at once.
    extremes = grid.reshape(27, *value.shape)
    least, most = np.fmin.reduce(extremes), np.fmax.reduce(extremes)
    # With a class empty, one input can mask another, and moving them in turn would miss their joint effect.
    masked = (prevalence.value == 0) | (prevalence.value == 1)
    low = np.where(masked | (falls == 0), least, np.maximum(value - falls, least))
    return Limits(value, low, np.where(masked | (rises == 0), most, np.minimum(value + rises, most)))


@np.errstate(divide="ignore", invalid="ignore")
def _wald(study: Effective, name: str, prevalence: float, level: float, added: float) -> Limits:
    """The textbook limits on the log scale, with `added` put in every cell first. A zero cell leaves none."""
    (tp, fn), (fp, tn) = study.counts("sensitivity"), study.counts("fpr")
    cells = Cells(tp, fp, fn, tn).map(lambda cell: np.float64(cell) + added)
    basis = _PREDICTIVE.get(name, name)
    if basis == "dor":
        variances = 1 / cells.tp + 1 / cells.fn, 1 / cells.fp + 1 / cells.tn
    else:
        top, bottom = (cells.tp, cells.fp) if basis == "lr_pos" else (cells.fn, cells.tn)
        variances = 1 / top - 1 / cells.positive, 1 / bottom - 1 / cells.negative
    value = np.float64(MEASURES[basis](cells))
    error = combined(np.sqrt(variances[0]), np.sqrt(variances[1]), study.adding)
    spread = np.where(np.isfinite(error), z_for(level) * error, np.nan)
    limits = Limits(value, value * np.exp(-spread), value * np.exp(spread))
    if basis == name:
        return limits
    return _oriented(name, probability(Limits(*(end * ratio(prevalence, 1 - prevalence) for end in limits))))


@np.errstate(divide="ignore", invalid="ignore")
def interval(study: Effective, name: str, prevalence: Limits | None, level: float, method: str) -> Limits:
    """Limits by one of `methods(name, ...)`. The cells may be arrays, for many cut-offs at once."""
    if method in PROPORTION_METHODS:
        limits = rate(study, name, level, method)
        return Limits(*(2 * j / (1 + j) for j in limits)) if name == "f1" else limits
    if method == "mover" and name in _RATIOS:
        top, bottom = (rate(study, part, level) for part in _RATIOS[name])
        return quotient(top, bottom, -study.adding)
    if method == "mover" and name == "dor":
        return product(odds(rate(study, "sensitivity", level)), odds(rate(study, "specificity", level)), study.adding)
    if prevalence is None and MEASURES[name].moves:
        study = study.shrunk(1 + study.with_prevalence)
    prevalence = prevalence or rate(study, "prevalence", level)
    if method != "mover":
        added = z_for(level) ** 2 / 2 if method == "adjusted_logit" else 0.0
        return _wald(study, name, prevalence.value, level, added)
    if name in _PREDICTIVE:
        return _predictive_value(study, name, prevalence, level)
    rates = rate(study, "sensitivity", level), rate(study, "specificity", level)
    return _square_and_add(MEASURES[name], *rates, prevalence, study.correlation)


def percentiles(value: float, draws: Array, level: float) -> Limits:
    """The central share of the draws that are defined."""
    defined = draws[~np.isnan(draws)]
    if not len(defined):
        return Limits(value, np.nan, np.nan)
    return Limits(value, *np.quantile(defined, [(1 - level) / 2, (1 + level) / 2]))


def hull(first: Limits, *others: Limits) -> Limits:
    """The first estimate, with the outer limits of all. An interval that is undefined has no say."""
    low, high = first.low, first.high
    for other in others:
        low, high = np.fmin(low, other.low), np.fmax(high, other.high)
    return Limits(first.value, low, high)

"""Confidence intervals for the measures of a 2x2 table, from its effective counts under any sampling design.

A prevalence of None means a cohort, whose own prevalence is estimated from its counts. A known prevalence is `Limits`
of no width.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, reduce
from itertools import compress
from typing import Any

import numpy as np

from baserate._formulas import proportions
from baserate._formulas.measures import MEASURES, Cells, Measure, rate_cells, ratio
from baserate._formulas.parallel import Array
from baserate._formulas.proportions import (
    PROPORTION_METHODS,
    HitsAndMisses,
    Limits,
    combined_error,
    odds,
    probability,
    product,
    quotient,
    z_for,
)
from baserate._formulas.tally import Study

# Each likelihood ratio is one proportion over another, and with the prevalence determines one predictive value.
_RATIOS = {"lr_pos": ("sensitivity", "fpr"), "lr_neg": ("fnr", "specificity")}
_PREDICTIVE = {"ppv": "lr_pos", "npv": "lr_neg"}
# The suffix in the name of a method whose limits are wider than the textbook's.
WIDENED = "_widened"
# To first order, the error of any measure is a linear combination of the errors of these three.
BASIC_RATES = ("sensitivity", "specificity", "prevalence")


def _jaccard_split(cells: Cells) -> tuple[Any, Any]:
    """Return the hits and misses of the Jaccard index J, a proportion in a cohort. F1 is 2J / (1 + J)."""
    return cells.tp, cells.fp + cells.fn


def split_of(name: str) -> Callable[[Cells], tuple[Any, Any]]:
    """Return the function that splits cells into a proportion's hits and misses. F1 gets the Jaccard index's."""
    return MEASURES[name].split or _jaccard_split


@cache
def cell_masks(name: str) -> tuple[Array, Array]:
    """Return 0/1 vectors over tp, fp, fn and tn that mark a proportion's hits, and its misses."""
    return split_of(name)(Cells(*np.eye(4)))


@dataclass(frozen=True)
class EffectiveTable:
    """A table's effective counts and correlations, through which a sampling design enters its intervals.

    `counts` gives the effective hits and misses of a named proportion. `correlation` is between the errors of
    sensitivity and specificity, and is used only where it widens an interval. `prevalence_correlation` is the combined
    size of their correlations with a cohort's prevalence. `limits`, if set, replaces the exact limits of a named
    proportion; it takes the confidence level and a further design effect.
    """

    counts: Callable[[str], tuple[Any, Any]]
    correlation: Any = 0.0
    prevalence_correlation: Any = 0.0
    limits: Callable[[str, float, Any], Limits] | None = None

    @classmethod
    def of(cls, study: Study) -> "EffectiveTable":
        """Build the effective table of independent rows, with or without sampling weights."""
        if study.squares is None:
            return cls(lambda name: split_of(name)(study.cells))
        squares, unseen = study.squares, study.unseen_weights()

        def weight_sums(name: str, effect: Any) -> tuple[HitsAndMisses, HitsAndMisses, HitsAndMisses]:
            split = split_of(name)
            heaviest = [reduce(np.maximum, compress(unseen, side)) * effect for side in cell_masks(name)]
            return split(study.cells), [each * effect for each in split(squares)], heaviest

        def limits(name: str, level: float, effect: Any) -> Limits:
            return proportions.weighted_exact(*weight_sums(name, effect), level)

        return cls(lambda name: proportions.effective_counts(*weight_sums(name, 1)), limits=limits)

    def with_design_effect(self, factor: Any) -> "EffectiveTable":
        """Divide the counts by a design effect. The result has no `prevalence_correlation`."""

        def counts(name: str) -> tuple[Any, Any]:
            hit, miss = self.counts(name)
            return hit / factor, miss / factor

        def limits(name: str, level: float, effect: Any) -> Limits:
            assert self.limits is not None
            return self.limits(name, level, effect * factor)

        return EffectiveTable(counts, self.correlation, limits=limits if self.limits else None)

    @property
    def positive_correlation(self) -> Any:
        """The correlation if it is positive, which is when it widens a measure that rises with both rates."""
        return np.maximum(self.correlation, 0)


def methods(name: str, cohort: bool) -> tuple[str, ...]:
    """List the interval methods that apply to a measure, the default first."""
    measure = MEASURES[name]
    direct = tuple(PROPORTION_METHODS) if measure.split and (cohort or not measure.depends_on_prevalence) else ()
    if name in _PREDICTIVE:
        return (*direct, "mover", "logit", "adjusted_logit")
    if name in _RATIOS or name == "dor":
        return ("mover", "log")
    if name == "f1" and cohort:
        return ("exact",)
    return direct or ("mover",)


@np.errstate(divide="ignore", invalid="ignore")
def interval(study: EffectiveTable, name: str, prevalence: Limits | None, level: float, method: str) -> Limits:
    """Return a measure's limits by one of its `methods`. The cells may be arrays, for many cut-offs at once."""
    if method in PROPORTION_METHODS:
        limits = rate(study, name, level, method)
        return Limits(*(2 * j / (1 + j) for j in limits)) if name == "f1" else limits
    if method == "mover" and name in _RATIOS:
        top, bottom = (rate(study, part, level) for part in _RATIOS[name])
        return quotient(top, bottom, -study.positive_correlation)
    if method == "mover" and name == "dor":
        sensitivity, specificity = rate(study, "sensitivity", level), rate(study, "specificity", level)
        return product(odds(sensitivity), odds(specificity), study.positive_correlation)
    if prevalence is None and MEASURES[name].depends_on_prevalence:
        study = study.with_design_effect(1 + study.prevalence_correlation)
    prevalence = prevalence or rate(study, "prevalence", level)
    if method != "mover":
        added = z_for(level) ** 2 / 2 if method == "adjusted_logit" else 0.0
        return _wald(study, name, prevalence.value, level, added)
    if name in _PREDICTIVE:
        return _predictive_value(study, name, prevalence, level)
    rates = rate(study, "sensitivity", level), rate(study, "specificity", level)
    return _mover(MEASURES[name], *rates, prevalence, study.correlation)


def rate(study: EffectiveTable, name: str, level: float, method: str = "exact") -> Limits:
    """Return the limits of a named proportion, such as the sensitivity."""
    if study.limits and method == "exact":
        return study.limits(name, level, 1.0)
    return PROPORTION_METHODS[method](*study.counts(name), level)


def _from_risk(name: str, risk: Limits) -> Limits:
    """Convert the risk of the condition after a result to PPV, which equals it, or NPV, its complement."""
    return risk if name == "ppv" else risk.complement()


def _predictive_value(study: EffectiveTable, name: str, prevalence: Limits, level: float) -> Limits:
    """Return MOVER limits for PPV or NPV, as the prior odds times a likelihood ratio."""
    if np.all((prevalence.low == 0) & (prevalence.high == 1)):
        return Limits(np.nan, 0.0, 1.0)
    top, bottom = (rate(study, part, level) for part in _RATIOS[_PREDICTIVE[name]])
    # Infinite odds cannot be multiplied in, so there the inverse odds go to the other side.
    if np.all(prevalence.high < 1):
        top = product(top, odds(prevalence))
    else:
        bottom = product(bottom, odds(prevalence.complement()))
    return _from_risk(name, probability(quotient(top, bottom, -study.positive_correlation)))


def _stacked(*values: Any) -> Array:
    """Broadcast the values along a new first axis. Plain numbers are spared that, since it is slow."""
    return np.array(np.broadcast_arrays(*values) if np.broadcast(*values).ndim else values, float)


def _mover(measure: Measure, sensitivity: Limits, specificity: Limits, prevalence: Limits, correlation: Any) -> Limits:
    """Return MOVER limits for any measure: move each input to its limits in turn, and add the changes in quadrature."""
    # Each input's estimate and two limits lie along an axis of its own.
    inputs = _stacked(*sensitivity, *specificity, *prevalence)
    grid = measure.at(rate_cells(inputs[0:3, None, None], inputs[None, 3:6, None]), inputs[None, None, 6:9])
    grid = np.broadcast_to(grid, (3, 3, 3, *inputs.shape[1:]))
    value = grid[0, 0, 0]
    changes = np.array([grid[:, 0, 0], grid[0, :, 0], grid[0, 0, :]]) - value
    if np.any(correlation):
        direction = np.sign(np.nan_to_num((changes[:2, 2] - changes[:2, 1]).prod(axis=0)))
        correlation = np.maximum(direction * correlation, 0)
    moves = np.array([end.reduce(changes, axis=1, initial=0) for end in (np.fmin, np.fmax)])
    falls, rises = np.hypot(combined_error(moves[:, 0], moves[:, 1], correlation), moves[:, 2])
    # Nothing can lie beyond what the inputs' limits allow all at once.
    extremes = grid.reshape(27, *value.shape)
    least, most = np.fmin.reduce(extremes), np.fmax.reduce(extremes)
    # With a class empty, one input can mask another, and moving them in turn would miss their joint effect.
    masked = (prevalence.value == 0) | (prevalence.value == 1)
    low = np.where(masked | (falls == 0), least, np.maximum(value - falls, least))
    return Limits(value, low, np.where(masked | (rises == 0), most, np.minimum(value + rises, most)))


@np.errstate(divide="ignore", invalid="ignore")
def _wald(study: EffectiveTable, name: str, prevalence: float, level: float, added: float) -> Limits:
    """Return Wald limits on the log scale (Simel and others, 1991; for predictive values, Mercaldo and others, 2007).

    `added` is first put in every cell. A zero cell leaves the limits undefined.
    """
    (tp, fn), (fp, tn) = study.counts("sensitivity"), study.counts("fpr")
    cells = Cells(tp, fp, fn, tn).map(lambda cell: np.float64(cell) + added)
    basis = _PREDICTIVE.get(name, name)
    if basis == "dor":
        variances = 1 / cells.tp + 1 / cells.fn, 1 / cells.fp + 1 / cells.tn
    else:
        top, bottom = (cells.tp, cells.fp) if basis == "lr_pos" else (cells.fn, cells.tn)
        variances = 1 / top - 1 / cells.positive, 1 / bottom - 1 / cells.negative
    value = np.float64(MEASURES[basis](cells))
    error = combined_error(np.sqrt(variances[0]), np.sqrt(variances[1]), study.positive_correlation)
    spread = np.where(np.isfinite(error), z_for(level) * error, np.nan)
    limits = Limits(value, value * np.exp(-spread), value * np.exp(spread))
    if basis == name:
        return limits
    return _from_risk(name, probability(Limits(*(end * ratio(prevalence, 1 - prevalence) for end in limits))))


def percentiles(value: float, draws: Array, level: float) -> Limits:
    """Return the percentile interval of the draws, ignoring those that are NaN."""
    defined = draws[~np.isnan(draws)]
    if not len(defined):
        return Limits(value, np.nan, np.nan)
    return Limits(value, *np.quantile(defined, [(1 - level) / 2, (1 + level) / 2]))


def hull(first: Limits, *others: Limits) -> Limits:
    """Return the first estimate with the lowest and highest of all the limits, ignoring those that are NaN."""
    low, high = first.low, first.high
    for other in others:
        low, high = np.fmin(low, other.low), np.fmax(high, other.high)
    return Limits(first.value, low, high)


def deviations(cells: Array, name: str) -> Array:
    """Return each cell's residual from a proportion p: 1 - p for hits, -p for misses. Cells lie on the last axis."""
    hits, misses = cell_masks(name)
    hit, miss = (cells @ hits)[..., None], (cells @ misses)[..., None]
    return np.asarray((miss * hits - hit * misses) / np.maximum(hit + miss, 1e-300))


def bilinear(left: Array, matrix: Array, right: Array) -> Any:
    return np.einsum("...i,...ij,...j->...", left, matrix, right)


def diagonal_matrix(values: Array) -> Array:
    return np.asarray(values[..., None] * np.eye(4))


@np.errstate(divide="ignore", invalid="ignore")
def correlations(cells: Array, covariance: Array, shared: Array) -> dict[tuple[int, int], Any]:
    """Return the correlation of the errors of each pair of `BASIC_RATES`, keyed by their two indices.

    `covariance` is that of the four cells, and `shared` is the part of it that is due to clusters or verification
    bands.
    """
    each = [deviations(cells, name) for name in BASIC_RATES]
    # Each variance is at least that of independent rows, so that one that is low by chance cannot inflate the ratio.
    errors = [np.sqrt(np.maximum(bilinear(u, covariance, u), bilinear(u, covariance - shared, u))) for u in each]
    found = {(i, j): bilinear(each[i], shared, each[j]) / errors[i] / errors[j] for i, j in ((0, 1), (0, 2), (1, 2))}
    return {pair: np.nan_to_num(r, posinf=0, neginf=0).clip(-1, 1) for pair, r in found.items()}


def contributions(cells: Array, squares: Array, name: str) -> list[Any]:
    """Return the signed part of a proportion's error that each of `BASIC_RATES` causes, if rows are independent."""
    # Add half a row to each cell, so that an empty cell does not make a contribution zero.
    typical = squares.sum(axis=-1, keepdims=True) / cells.sum(axis=-1, keepdims=True)
    cells, squares = cells + typical / 2, squares + typical**2 / 2
    own = deviations(cells, name) * cells
    parts = []
    for part in BASIC_RATES:
        hit, miss = ((own @ side) / (cells @ side) for side in cell_masks(part))
        parts.append((hit - miss) * np.sqrt((deviations(cells, part) ** 2 * squares).sum(axis=-1)))
    return parts

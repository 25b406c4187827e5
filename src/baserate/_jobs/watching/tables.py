"""The 2x2 table of each period, what the decision expected of it, and their limits."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from baserate._core.estimate import Confidence, Estimate
from baserate._core.results.decision import Decision
from baserate._formulas import proportions, table_intervals
from baserate._formulas.class_rows import ClassRows
from baserate._formulas.design_effects import ClusteredMean, ClusterSizes
from baserate._formulas.measures import Cells, precision, ratio
from baserate._formulas.parallel import Array
from baserate._formulas.proportions import Limits
from baserate._formulas.table_intervals import EffectiveTable, cell_masks
from baserate._formulas.tally import Study
from baserate._jobs.watching.periods import Periods
from baserate._jobs.watching.totals import Counted, RowCells
from baserate._wording.messages import Option, bad_input

RATES = ("positive_rate", "prevalence", "ppv", "sensitivity", "fpr")
# A stated prevalence counts as a sample of this size.
_AS_IF_EXACT = 1e11
# The place of each of the six cells of a period among tp, fp, fn and tn. For the share flagged, all rows have one.
_AMONG_FOUR = {True: np.array([0, 1, -1, 2, 3, -1]), False: np.array([0, 1, 1, 2, 3, 3])}


@dataclass(frozen=True)
class DesignEffects:
    """How far clusters inflate a rate's variance: in each period alone, and over `all` periods, which they may span."""

    each: Array
    all: float

    def or_more(self, other: "DesignEffects") -> "DesignEffects":
        return DesignEffects(np.maximum(self.each, other.each), max(self.all, other.all))


def _design_effect(rows: RowCells, chosen: Array, values: Array) -> float:
    held, links = np.unique(rows.clusters[chosen], return_inverse=True)
    summed = ClassRows.standing_for(values, rows.weights[chosen], rows.squares[chosen], links)
    if len(held) < 2:
        return ClusterSizes.of(summed).max_effect if len(held) else 1.0
    return ClusteredMean.of(summed, values).design_effect(Confidence.level)


def _of_rate(rows: RowCells, periods: Array, size: int, name: str) -> DesignEffects:
    """`periods` has each row's period. A difference between periods is no effect of the clusters, so it is removed."""
    places = _AMONG_FOUR[name != "positive_rate"][rows.cells]
    hit, miss = (np.append(mask, 0)[places] for mask in cell_masks(name))
    trials = np.flatnonzero((hit + miss) * (periods >= 0))
    trials = trials[periods[trials].argsort(kind="stable")]
    by_period = np.split(trials, periods[trials].searchsorted(np.arange(1, size)))
    residuals = [hit[own] - ratio(hit[own] @ rows.weights[own], rows.weights[own].sum()) for own in by_period]
    each = [_design_effect(rows, own, values) for own, values in zip(by_period, residuals, strict=True)]
    return DesignEffects(np.array(each), _design_effect(rows, trials, np.concatenate(residuals)))


def design_effects(counted: Counted, periods: Periods) -> dict[str, DesignEffects]:
    """Return each rate's design effects, or none if the rows are not in clusters."""
    if (rows := counted.rows) is None:
        return {}
    own = np.array([periods.of_value.get(value, -1) for value in counted.totals])[rows.values]
    return {name: _of_rate(rows, own, len(periods.names), name) for name in RATES}


@dataclass(frozen=True, eq=False)
class Tables:
    """One table for each period. `cells` and `squares` have a row for each, in the order tp, fp, fn, tn.

    A cell that the labels do not show is NaN. `heaviest` is as in a `Study`. Without clusters, there are no `effects`.
    """

    cells: Array
    squares: Array
    heaviest: tuple[float, float] | None = None
    effects: Mapping[str, DesignEffects] = field(default_factory=dict)

    @cached_property
    def _independent(self) -> EffectiveTable:
        weighted = not np.array_equal(self.cells, self.squares, equal_nan=True)
        squares = Cells(*self.squares.T) if weighted else None
        return EffectiveTable.of(Study(Cells(*self.cells.T), squares, heaviest=self.heaviest))

    def hits_and_misses(self, name: str) -> tuple[Array, Array]:
        return table_intervals.split_of(name)(Cells(*self.cells.T))

    def value(self, name: str) -> Array:
        hits, misses = self.hits_and_misses(name)
        return np.asarray(ratio(hits, hits + misses))

    def limits(self, name: str, level: float) -> Limits:
        effect = self.effects[name].each if self.effects else 1.0
        _, low, high = table_intervals.rate(self._independent.with_design_effect(effect), name, level)
        value = self.value(name)
        return Limits(value, np.minimum(low, value), np.maximum(high, value))

    def effective_counts(self, name: str) -> Array:
        """Return the hits and misses that may be added up over periods as if they were independent rows."""
        effect = np.maximum(self.effects[name].each, self.effects[name].all) if self.effects else 1.0
        return np.asarray(np.nan_to_num(np.divide(self._independent.counts(name), effect)))

    def pooled(self, groups: Sequence[Array]) -> "Tables":
        """Add up each group of periods into one table."""

        def totals(values: Array) -> Array:
            return np.array([values[group].sum(axis=0) for group in groups]).reshape(len(groups), *values.shape[1:])

        def pooled(name: str, effects: DesignEffects) -> DesignEffects:
            trials = np.nan_to_num(np.add(*self.hits_and_misses(name)))
            spanning = np.where([len(group) > 1 for group in groups], effects.all, 1)
            return DesignEffects(np.fmax(ratio(totals(trials * effects.each), totals(trials)), spanning), effects.all)

        effects = {name: pooled(name, each) for name, each in self.effects.items()}
        return Tables(totals(self.cells), totals(self.squares), self.heaviest, effects)


@dataclass(frozen=True)
class ExpectedRate:
    """A rate, with the sizes of the plain samples that would give it its lower limit and its upper one."""

    value: float
    sizes: tuple[float, float]

    @classmethod
    def of(cls, stored: Estimate) -> "ExpectedRate":
        """Take the sizes from stored limits, which allow for the sample's design and for the choice of cut-off."""

        def size(side: int) -> float:
            def is_as_wide(log_size: float) -> Any:
                found = cls(stored.value, (math.exp(log_size),) * 2).limits(stored.confidence_level)
                return found.high >= stored.high if side else found.low <= stored.low

            return math.exp(proportions.bisection(is_as_wide, 0, math.log(_AS_IF_EXACT), 40)[0])

        # At 0 or 1, only one limit says anything.
        return cls(stored.value, (size(stored.value == 0), size(stored.value < 1)))

    def complement(self) -> "ExpectedRate":
        return ExpectedRate(1 - self.value, self.sizes[::-1])

    def limits(self, level: float) -> Limits:
        low, high = (proportions.exact(self.value * n, (1 - self.value) * n, level) for n in self.sizes)
        return Limits(self.value, float(low.low), float(high.high))

    @property
    def counts(self) -> Array:
        return np.asarray(np.multiply(min(self.sizes), [self.value, 1 - self.value]))

    @property
    def variance(self) -> float:
        """The variance of the estimate, with one more hit and one more miss so that it is never 0."""
        hits, misses = self.counts + 1
        return float(hits * misses / (hits + misses) ** 3)


@dataclass(frozen=True)
class Expected:
    """What a decision expects at a prevalence."""

    prevalence: ExpectedRate
    sensitivity: ExpectedRate
    fpr: ExpectedRate

    @classmethod
    def of(cls, decision: Decision, prevalence: float | None) -> "Expected":
        rates = decision.expected["sensitivity"], decision.expected["specificity"]
        if not (rates[0].value > 0 and all(each.low <= each.high for each in rates)):
            raise bad_input(
                "The decision's sample was too small to say what recall and false positive rate to expect, so nothing "
                "can be held against it. Store one from more rows."
            )
        if not 0 < (prevalence := prevalence or decision.prevalence) < 1:
            raise bad_input("The decision expects only one class. Give {option}.", option=Option("prevalence"))
        sensitivity, specificity = map(ExpectedRate.of, rates)
        return cls(ExpectedRate(prevalence, (_AS_IF_EXACT,) * 2), sensitivity, specificity.complement())

    @property
    def ppv(self) -> float:
        return float(precision(self.sensitivity.value, self.fpr.value, self.prevalence.value))

    def limits(self, name: str, level: float) -> Limits:
        if name != "ppv":
            return self.rate(name).limits(level)
        likelihood_ratio = proportions.quotient(self.sensitivity.limits(level), self.fpr.limits(level))
        odds = self.prevalence.value / (1 - self.prevalence.value)
        return Limits(*map(float, proportions.probability(likelihood_ratio.times(odds))))

    @property
    def positive_rate(self) -> ExpectedRate:
        shares = np.array([self.prevalence.value, 1 - self.prevalence.value])
        value = float(shares @ [self.sensitivity.value, self.fpr.value])
        size = max(value * (1 - value) / (shares**2 @ [self.sensitivity.variance, self.fpr.variance]), 1)
        return ExpectedRate(value, (size, size))

    def rate(self, name: str) -> ExpectedRate:
        found: ExpectedRate = getattr(self, name)
        return found

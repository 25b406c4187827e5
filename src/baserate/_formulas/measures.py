"""Every measure of a 2x2 table, as a formula of its four cells.

A formula takes exact fractions or float arrays alike. It ends in one division, so fractions are rounded only once.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np


class Undecided(NamedTuple):
    """The numbers of positives and of negatives with an indeterminate result, who are in no cell of the table."""

    positive: Any = 0
    negative: Any = 0


ALL_DECIDED = Undecided()


class Cells(NamedTuple):
    """The four cells of a 2x2 table. Those who test positive are *flagged*, and those who test negative *cleared*."""

    tp: Any
    fp: Any
    fn: Any
    tn: Any

    @property
    def positive(self) -> Any:
        return self.tp + self.fn

    @property
    def negative(self) -> Any:
        return self.fp + self.tn

    @property
    def flagged(self) -> Any:
        return self.tp + self.fp

    @property
    def cleared(self) -> Any:
        return self.fn + self.tn

    @property
    def total(self) -> Any:
        return self.positive + self.negative

    @property
    def cross(self) -> Any:
        """The determinant of the table, which is above zero if the test is better than chance."""
        return self.tp * self.tn - self.fp * self.fn

    def excluding(self, stricter: "Cells") -> "Cells":
        """Return the table of the band between this cut-off and a stricter one, whose flagged rows become cleared."""
        return Cells(self.tp - stricter.tp, self.fp - stricter.fp, self.fn + stricter.tp, self.tn + stricter.fp)

    def with_undecided(self, undecided: Undecided, *, flagged: bool) -> "Cells":
        if flagged:
            return self._replace(tp=self.tp + undecided.positive, fp=self.fp + undecided.negative)
        return self._replace(fn=self.fn + undecided.positive, tn=self.tn + undecided.negative)

    def map(self, function: Callable[[Any], Any]) -> "Cells":
        return Cells(*map(function, self))


def as_fraction(value: float | Fraction) -> Fraction:
    """Convert a number by its shortest decimal form, so that 0.1 is exactly one tenth, as its user meant."""
    return value if isinstance(value, Fraction) else Fraction(str(value))


def ratio(top: Any, bottom: Any) -> Any:
    """Divide without an error or a warning: 0/0 is NaN and x/0 is infinite."""
    if isinstance(top, np.ndarray) or isinstance(bottom, np.ndarray):
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return top / bottom
    if bottom == 0:
        return math.nan if top == 0 or top != top else math.copysign(math.inf, top)
    return top / bottom


def rate_cells(sensitivity: Any, specificity: Any) -> Cells:
    """Return the table with these rates in which each class sums to one."""
    return Cells(sensitivity, 1 - specificity, 1 - sensitivity, specificity)


@np.errstate(invalid="ignore")
def reweight(cells: Cells, prevalence: Any, undecided: Undecided = ALL_DECIDED) -> Cells:
    """Return the cells as shares of a population with this prevalence, in which some results may be indeterminate.

    A prevalence of None is the table's own. That needs no rates, so it works even when a class is empty.
    """
    positives, negatives = cells.positive, cells.negative
    if any(undecided):
        positives, negatives = positives + undecided.positive, negatives + undecided.negative
    if prevalence is None:
        return cells.map(lambda cell: ratio(cell, positives + negatives))
    positive, negative = ratio(prevalence, positives), ratio(1 - prevalence, negatives)
    return Cells(cells.tp * positive, cells.fp * negative, cells.fn * positive, cells.tn * negative)


def among_decided(prevalence: Any, decided: tuple[Any, Any]) -> tuple[Any, Any]:
    """Return the prevalence among those who get a result, and their share of all who are tested.

    `decided` holds the share of the positives, and of the negatives, that get a result.
    """
    cases = prevalence * decided[0]
    share = cases + (1 - prevalence) * decided[1]
    return ratio(cases, share) if share else prevalence, share


@dataclass(frozen=True)
class Measure:
    """A measure of a 2x2 table. `parts` gives its numerator and its denominator.

    `split` is set for a simple proportion, and gives its hits and its misses.

    `result` is set for a measure of one test result, positive (True) or negative (False), such as PPV. It counts an
    indeterminate result with the opposite one. The other measures leave indeterminate results out.
    """

    parts: Callable[[Cells], tuple[Any, Any]]
    depends_on_prevalence: bool
    split: Callable[[Cells], tuple[Any, Any]] | None = None
    result: bool | None = None

    def __call__(self, cells: Cells) -> Any:
        return ratio(*self.parts(cells))

    def counted(self, cells: Cells, undecided: Undecided) -> Cells:
        """Return the cells to apply the formula to, with the indeterminate results added where they count."""
        if self.result is None or not any(undecided):
            return cells
        return cells.with_undecided(undecided, flagged=not self.result)

    def at(self, cells: Cells, prevalence: Any, undecided: Undecided = ALL_DECIDED) -> Any:
        """Evaluate the measure in a population with this prevalence. None is the table's own."""
        cells, left_out = self.counted(cells, undecided), undecided if self.result is None else ALL_DECIDED
        return self(reweight(cells, prevalence, left_out) if self.depends_on_prevalence else cells)


def _proportion(split: Callable[[Cells], tuple[Any, Any]], *, moves: bool, result: bool | None = None) -> Measure:
    def parts(cells: Cells) -> tuple[Any, Any]:
        hit, miss = split(cells)
        return hit, hit + miss

    return Measure(parts, moves, split, result)


MEASURES: dict[str, Measure] = {
    "prevalence": _proportion(lambda c: (c.positive, c.negative), moves=True),
    "ppv": _proportion(lambda c: (c.tp, c.fp), moves=True, result=True),
    "npv": _proportion(lambda c: (c.tn, c.fn), moves=True, result=False),
    "positive_rate": _proportion(lambda c: (c.flagged, c.cleared), moves=True, result=True),
    "accuracy": _proportion(lambda c: (c.tp + c.tn, c.fp + c.fn), moves=True),
    "f1": Measure(lambda c: (2 * c.tp, c.positive + c.flagged), depends_on_prevalence=True),
    "mcc": Measure(
        lambda c: (c.cross, (c.positive * c.negative * c.flagged * c.cleared) ** 0.5), depends_on_prevalence=True
    ),
    "kappa": Measure(
        lambda c: (2 * c.cross, c.flagged * c.negative + c.positive * c.cleared), depends_on_prevalence=True
    ),
    "sensitivity": _proportion(lambda c: (c.tp, c.fn), moves=False),
    "specificity": _proportion(lambda c: (c.tn, c.fp), moves=False),
    "fpr": _proportion(lambda c: (c.fp, c.tn), moves=False),
    "fnr": _proportion(lambda c: (c.fn, c.tp), moves=False),
    "lr_pos": Measure(lambda c: (c.tp * c.negative, c.fp * c.positive), depends_on_prevalence=False, result=True),
    "lr_neg": Measure(lambda c: (c.fn * c.negative, c.tn * c.positive), depends_on_prevalence=False, result=False),
    "dor": Measure(lambda c: (c.tp * c.tn, c.fp * c.fn), depends_on_prevalence=False),
    "youden": Measure(lambda c: (c.cross, c.positive * c.negative), depends_on_prevalence=False),
    "balanced_accuracy": Measure(
        lambda c: (c.tp * c.negative + c.tn * c.positive, 2 * c.positive * c.negative), depends_on_prevalence=False
    ),
}
ALIASES = {"recall": "sensitivity", "tpr": "sensitivity", "tnr": "specificity", "precision": "ppv"}


def precision(sensitivity: Any, fpr: Any, prevalence: Any) -> Any:
    """Compute PPV directly from the two rates, which for a whole curve is cheaper than four arrays of cells."""
    true_positives, flagged = prevalence * sensitivity, (1 - prevalence) * fpr
    flagged += true_positives
    return ratio(true_positives, flagged)


def prevalence_for(cells: Cells, measure: str, goal: Fraction) -> Any:
    """Solve for the prevalence at which PPV or NPV equals the goal. NaN if prevalence does not change the measure."""
    likelihood_ratio = MEASURES["lr_pos" if measure == "ppv" else "lr_neg"](cells)
    risk = goal if measure == "ppv" else 1 - goal
    return risk / (risk + (1 - risk) * likelihood_ratio) if 0 < likelihood_ratio < math.inf else math.nan

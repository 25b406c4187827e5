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
    """Each class's indeterminate results, which are in no cell."""

    positive: Any = 0
    negative: Any = 0


ALL_DECIDED = Undecided()


class Cells(NamedTuple):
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
        return self.tp * self.tn - self.fp * self.fn

    def less(self, stricter: "Cells") -> "Cells":
        """With those whom a stricter cut-off flags counted as cleared."""
        return Cells(self.tp - stricter.tp, self.fp - stricter.fp, self.fn + stricter.tp, self.tn + stricter.fp)

    def with_undecided(self, undecided: Undecided, *, flagged: bool) -> "Cells":
        if flagged:
            return self._replace(tp=self.tp + undecided.positive, fp=self.fp + undecided.negative)
        return self._replace(fn=self.fn + undecided.positive, tn=self.tn + undecided.negative)

    def map(self, function: Callable[[Any], Any]) -> "Cells":
        return Cells(*map(function, self))


def as_fraction(value: float | Fraction) -> Fraction:
    """A given number as its shortest decimal, which is what its user wrote."""
    return value if isinstance(value, Fraction) else Fraction(str(value))


def ratio(top: Any, bottom: Any) -> Any:
    """A quotient in which 0/0 is NaN and x/0 is infinite."""
    if isinstance(top, np.ndarray) or isinstance(bottom, np.ndarray):
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return top / bottom
    if bottom == 0:
        return math.nan if top == 0 or top != top else math.copysign(math.inf, top)
    return top / bottom


def rate_cells(sensitivity: Any, specificity: Any) -> Cells:
    """Cells in which each class sums to one."""
    return Cells(sensitivity, 1 - specificity, 1 - sensitivity, specificity)


@np.errstate(invalid="ignore")
def reweight(cells: Cells, prevalence: Any, undecided: Undecided = ALL_DECIDED) -> Cells:
    """The cells as shares of a population with this prevalence, in which some may have no result.

    None is the cells' own prevalence. That needs no rates, so it has shares even when a class is empty.
    """
    positives, negatives = cells.positive, cells.negative
    if any(undecided):
        positives, negatives = positives + undecided.positive, negatives + undecided.negative
    if prevalence is None:
        return cells.map(lambda cell: ratio(cell, positives + negatives))
    positive, negative = ratio(prevalence, positives), ratio(1 - prevalence, negatives)
    return Cells(cells.tp * positive, cells.fp * negative, cells.fn * positive, cells.tn * negative)


def among_decided(prevalence: Any, decided: tuple[Any, Any]) -> tuple[Any, Any]:
    """Where these shares of each class get a result: the prevalence among those who do, and their share of all."""
    cases = prevalence * decided[0]
    share = cases + (1 - prevalence) * decided[1]
    return ratio(cases, share) if share else prevalence, share


@dataclass(frozen=True)
class Measure:
    """A numerator and a denominator, and whether the quotient moves with prevalence.

    `split` is set for a proportion of the people in some cells: it gives those that count and those that do not.
    `result` is set for a measure of one result, positive (True) or negative. To it, an indeterminate one is just
    another that is not that result. The other measures are of those who have a result.
    """

    parts: Callable[[Cells], tuple[Any, Any]]
    moves: bool
    split: Callable[[Cells], tuple[Any, Any]] | None = None
    result: bool | None = None

    def __call__(self, cells: Cells) -> Any:
        return ratio(*self.parts(cells))

    def counted(self, cells: Cells, undecided: Undecided) -> Cells:
        """The cells that its formula is for."""
        if self.result is None or not any(undecided):
            return cells
        return cells.with_undecided(undecided, flagged=not self.result)

    def at(self, cells: Cells, prevalence: Any, undecided: Undecided = ALL_DECIDED) -> Any:
        cells, left_out = self.counted(cells, undecided), undecided if self.result is None else ALL_DECIDED
        return self(reweight(cells, prevalence, left_out) if self.moves else cells)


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
    "f1": Measure(lambda c: (2 * c.tp, c.positive + c.flagged), moves=True),
    "mcc": Measure(lambda c: (c.cross, (c.positive * c.negative * c.flagged * c.cleared) ** 0.5), moves=True),
    "kappa": Measure(lambda c: (2 * c.cross, c.flagged * c.negative + c.positive * c.cleared), moves=True),
    "sensitivity": _proportion(lambda c: (c.tp, c.fn), moves=False),
    "specificity": _proportion(lambda c: (c.tn, c.fp), moves=False),
    "fpr": _proportion(lambda c: (c.fp, c.tn), moves=False),
    "fnr": _proportion(lambda c: (c.fn, c.tp), moves=False),
    "lr_pos": Measure(lambda c: (c.tp * c.negative, c.fp * c.positive), moves=False, result=True),
    "lr_neg": Measure(lambda c: (c.fn * c.negative, c.tn * c.positive), moves=False, result=False),
    "dor": Measure(lambda c: (c.tp * c.tn, c.fp * c.fn), moves=False),
    "youden": Measure(lambda c: (c.cross, c.positive * c.negative), moves=False),
    "balanced_accuracy": Measure(
        lambda c: (c.tp * c.negative + c.tn * c.positive, 2 * c.positive * c.negative), moves=False
    ),
}
ALIASES = {"recall": "sensitivity", "tpr": "sensitivity", "tnr": "specificity", "precision": "ppv"}


def precision(sensitivity: Any, fpr: Any, prevalence: Any) -> Any:
    """PPV straight from the two rates, for whole curves, where four arrays of cells would be wasted."""
    found, flagged = prevalence * sensitivity, (1 - prevalence) * fpr
    flagged += found
    return ratio(found, flagged)


def prevalence_for(cells: Cells, measure: str, goal: Fraction) -> Any:
    """The prevalence at which PPV or NPV equals the goal, or NaN if it is the same at every prevalence."""
    likelihood = MEASURES["lr_pos" if measure == "ppv" else "lr_neg"](cells)
    risk = goal if measure == "ppv" else 1 - goal
    return risk / (risk + (1 - risk) * likelihood) if 0 < likelihood < math.inf else math.nan

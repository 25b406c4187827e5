"""What a score adds to other predictors: two nested logistic models, and their ROC curves corrected for fitting."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from baserate._formulas import areas
from baserate._formulas.logistic import Logistic
from baserate._formulas.parallel import Array
from baserate._formulas.tally import Steps

DRAWS, _FEWEST_DRAWS = 400, 40
# A large sample has next to no optimism, so it gets as many draws as make about this many rows in all.
_ROWS_IN_ALL_DRAWS = 4_000_000


def standardised(terms: Array) -> Array:
    """Return a constant and the terms, centred and scaled, which conditions the fit and changes none of its risks."""
    terms = terms / np.abs(terms).max(axis=0)
    return np.column_stack([np.ones(len(terms)), (terms - terms.mean(axis=0)) / terms.std(axis=0)])


def first_redundant(terms: Array) -> int | None:
    """Return the first of some standardised terms that those before it determine, if there is one."""
    own = np.abs(np.diagonal(np.linalg.qr(terms, "r"))) / np.sqrt(len(terms))
    return int(np.argmax(own < 1e-6)) if own.min() < 1e-6 else None


@dataclass(frozen=True, eq=False)
class RiskModel:
    """A logistic model of rows. Those with equal terms form one pattern, so that rounding cannot break their tie."""

    patterns: Array
    pattern_of_row: Array
    is_positive: Array
    weights: Array

    @classmethod
    def of(cls, terms: Array, is_positive: Array, weights: Array) -> "RiskModel":
        patterns, of_row = np.unique(terms, axis=0, return_inverse=True)
        return cls(patterns, of_row.ravel(), is_positive, weights)

    def weighted(self, weights: Array) -> Logistic:
        totals = np.bincount(2 * self.pattern_of_row + ~self.is_positive, weights, 2 * len(self.patterns))
        return Logistic(self.patterns, totals[0::2], totals[1::2])

    @cached_property
    def logistic(self) -> Logistic:
        return self.weighted(self.weights)

    @cached_property
    def coefficients(self) -> Array:
        return self.logistic.fit()

    @property
    def separates(self) -> bool:
        return self.logistic.separates(self.coefficients)

    @property
    def log_likelihood(self) -> float:
        return float(self.logistic.log_likelihood(self.coefficients))

    @property
    def logits(self) -> Array:
        """Each row's fitted logit."""
        return self.logistic.logits(self.coefficients)[self.pattern_of_row]

    def performance(self, point: tuple[float, float], weights: Array | None = None) -> Array:
        """Return the ROC area, sensitivity and false positive rate: in the rows that it was fitted to, then in these.

        It is fitted anew to any other `weights`. The rates are at the `point`, as `areas.point_at` takes it.
        """
        own = self.logistic if weights is None else self.weighted(weights)
        order = own.logits(own.fit(self.coefficients)).argsort()[::-1]
        found = []
        for rows in (own, self.logistic):
            tp, fp = (np.append(0, side[order].cumsum()) for side in (rows.positive, rows.negative))
            shares = Steps(tp, fp, fp).shares()
            found.append([1 - areas.roc_deficit(shares), *areas.point_at(shares, *point)[0]])
        return np.array(found)


def score_contributions(without: RiskModel, score: Array) -> tuple[Array, float]:
    """Return each row's part in the score test of one more term, and the variance that the model gives their sum."""
    terms, risks = without.patterns[without.pattern_of_row], without.logistic.risks(without.coefficients)
    variances = without.weights * (risks * (1 - risks))[without.pattern_of_row]
    unexplained = score - terms @ np.linalg.lstsq(without.logistic.information(risks), (variances * score) @ terms)[0]
    return (without.is_positive - risks[without.pattern_of_row]) * unexplained, float(variances @ unexplained**2)


@dataclass(frozen=True, eq=False)
class Optimism:
    """`RiskModel.performance` without the score and with it: as it appears, corrected, and in each draw's own rows."""

    apparent: Array
    corrected: Array
    draws: Array


def draws_for(rows: int) -> int:
    return min(max(_ROWS_IN_ALL_DRAWS // rows, _FEWEST_DRAWS), DRAWS)


def optimism(
    models: tuple[RiskModel, RiskModel], point: tuple[float, float], draw: Callable[[], Array], draws: int
) -> Optimism:
    """Correct by Harrell's bootstrap. `draw` gives new weights, none of them 0, so that no refit is separated.

    Out-of-fold predictions would break the ties of a model of categories against it, and credit that to any score.
    """
    apparent = np.array([model.performance(point)[0] for model in models])
    refitted = np.array(
        [[model.performance(point, each) for model in models] for each in (draw() for _ in range(draws))]
    )
    flattery = (refitted[:, :, 0] - refitted[:, :, 1]).mean(axis=0)
    return Optimism(apparent, (apparent - flattery).clip(0, 1), refitted[:, :, 0])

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
    terms = terms - np.median(terms, axis=0)
    # Medians, since a marker may span many powers of ten, and its few largest values would flatten all the others.
    scales = [np.median(np.abs(each[each != 0])) for each in terms.T]
    return np.column_stack([np.ones(len(terms)), terms / scales])


def first_redundant(terms: Array) -> int | None:
    """Return the first of some standardised terms that those before it determine, if there is one."""
    own = np.abs(np.diagonal(np.linalg.qr(terms, "r"))) / np.linalg.norm(terms, axis=0)
    return int(np.argmax(own < 1e-6)) if own.min() < 1e-6 else None


def _performance(rows: Logistic, order: Array, point: tuple[float, float]) -> Array:
    """Return the ROC area of this order, then the two rates at a point of `areas.point_at`."""
    tp, fp = (np.append(0, side[order].cumsum()) for side in (rows.positive, rows.negative))
    shares = Steps(tp, fp, fp).shares()
    return np.array([1 - areas.roc_deficit(shares), *areas.point_at(shares, *point)[0]])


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

    @cached_property
    def _order(self) -> Array:
        return self.logistic.logits(self.coefficients).argsort()[::-1]

    def apparent(self, point: tuple[float, float]) -> Array:
        return _performance(self.logistic, self._order, point)

    def refitted(self, point: tuple[float, float], weights: Array) -> Array:
        """Refit to other weights. Return the refit's `_performance` under them, and by how much that flatters it.

        What the weights do to the original model is 0 on average, and taking it off removes most of the draws' noise.
        """
        drawn = self.weighted(weights)
        order = drawn.logits(drawn.fit(self.coefficients)).argsort()[::-1]
        own, original = _performance(drawn, order, point), _performance(self.logistic, order, point)
        return np.array([own, own - original - (_performance(drawn, self._order, point) - self.apparent(point))])


def score_contributions(without: RiskModel, score: Array) -> tuple[Array, float]:
    """Return each row's part in the score test of one more term, and the variance that the model gives their sum."""
    terms, risks = without.patterns[without.pattern_of_row], without.logistic.risks(without.coefficients)
    variances = without.weights * (risks * (1 - risks))[without.pattern_of_row]
    unexplained = score - terms @ np.linalg.lstsq(without.logistic.information(risks), (variances * score) @ terms)[0]
    return (without.is_positive - risks[without.pattern_of_row]) * unexplained, float(variances @ unexplained**2)


@dataclass(frozen=True, eq=False)
class Optimism:
    """`_performance` without the score and with it: as it appears, corrected, and in each draw's own rows."""

    apparent: Array
    corrected: Array
    draws: Array

    def spanned(self, share: float) -> list[Array]:
        """Return the draws that an interval must span. `share` is the rate that is held fixed.

        A useless model always seems better than chance. So if the first may be useless, chance stands in for it too.
        """
        if self.corrected[0, 0] - 2 * self.draws[:, 0, 0].std() > 0.5:
            return [self.draws]
        return [self.draws, np.where([[True], [False]], [0.5, share, share], self.draws)]


def draws_for(rows: int) -> int:
    return min(max(_ROWS_IN_ALL_DRAWS // rows, _FEWEST_DRAWS), DRAWS)


def optimism(
    models: tuple[RiskModel, RiskModel], point: tuple[float, float], draw: Callable[[], Array], draws: int
) -> Optimism:
    """Correct by Harrell's bootstrap. `draw` gives new weights, none of them 0, so that no refit is separated.

    Out-of-fold predictions would break the ties of a model of categories against it, and credit that to any score.
    """
    apparent = np.array([model.apparent(point) for model in models])
    refitted = np.array([[model.refitted(point, each) for model in models] for each in (draw() for _ in range(draws))])
    own, flattery = refitted[:, :, 0], refitted[:, :, 1].mean(axis=0)
    return Optimism(apparent, (apparent - flattery).clip(0, 1), own)

"""Average precision below the sample's own prevalence, where it depends on the top of the ROC curve.

The *apparent* value, the plain reweighted sum, gives a precision of 1 to every positive above the highest negative,
however rare the condition. Here their false positive rates are extrapolated instead, along a straight line fitted to
the highest negatives on normal-deviate axes.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from baserate._formulas import areas, resampling
from baserate._formulas.measures import ratio
from baserate._formulas.parallel import Array, in_parallel, spans
from baserate._formulas.tally import Tally, first_reaching

# The line is fitted at `_POINTS` ranks among the highest negatives, down to this one.
_DEEPEST_RANK, _POINTS = 100, 12
# The bounds of its slope, the negatives' spread over the positives'. Beyond them, a small sample's is mostly noise.
_SLOPE_BOUNDS = 0.3, 1.5
# The i-th highest of n has a median tail of about (i - 0.3) / n. A count of none is median-unbiased at 0.35.
_MEDIAN_RANK, _NONE_SEEN = 0.3, 0.35
# Once this many rows of each class are flagged, a correction of half a row no longer matters.
_CORRECTED_ROWS = 1_000
# A prevalence is unresolved if one more negative would remove this share of the apparent value.
_UNRESOLVED_LOSS = 0.25
# If high negatives weigh this many times as much as high positives, they were subsampled, as in a case-control study.
_SUBSAMPLED_RATIO = 5
_ROUNDING = 1e-12


def extrapolation_weight(prevalence: float, observed_odds: float) -> float:
    """Return the extrapolation's weight in the estimate: 0 from the observed odds upward, and near 1 far below them."""
    below = 0 < prevalence < (1 - prevalence) * observed_odds * (1 - _ROUNDING)
    return 1 - prevalence / (1 - prevalence) / observed_odds if below else 0.0


@dataclass(frozen=True, eq=False)
class TailExtrapolation:
    """A tally's average precision, apparent and corrected by extrapolating the top of its ROC curve.

    `effects` returns each class's design effect. It is slow, so it is called only when needed.
    """

    tally: Tally
    effects: Callable[[], tuple[float, float]]
    _apparent_values: dict[float, float] = field(default_factory=dict, init=False)

    def apparent(self, prevalences: Sequence[float]) -> list[float]:
        """Return the apparent average precision at each prevalence, computing each only once."""
        new = [p for p in prevalences if p not in self._apparent_values]
        self._apparent_values.update(zip(new, areas.average_precisions(self.tally.steps, new), strict=True))
        return [self._apparent_values[p] for p in prevalences]

    @cached_property
    def _row_counts(self) -> tuple[float, float]:
        """Each class's total weight, in units of the weight of its highest rows, which are often sampled more fully."""
        steps, squares = self.tally.steps, self.tally.squares
        if squares is None:
            return steps.positive, steps.negative
        corners = self.tally.key_corners(200)

        def rows(sums: Array, squared: Array) -> float:
            enough = (sums > 0) & (sums**2 >= 10 * squared)
            top = enough.argmax() if enough.any() else -1
            return max(1.0, float(sums[-1] * sums[top] / squared[top]))

        return rows(steps.tp[corners], squares.tp[corners]), rows(steps.above[corners], squares.above[corners])

    @cached_property
    def _effective_sizes(self) -> tuple[float, float]:
        """Each class's `_row_counts`, divided by its design effect."""
        positive, negative = (
            max(1.0, rows / effect) for rows, effect in zip(self._row_counts, self.effects(), strict=True)
        )
        return positive, negative

    @cached_property
    def observed_odds(self) -> float:
        """The odds of the condition at and above which the apparent value needs no correction.

        They are the sample's weighted odds, unless the weights take it to a prevalence that its rows cannot resolve.
        Then they are the odds among the rows.
        """
        steps = self.tally.steps
        own, of_rows = steps.positive / steps.negative, self._row_counts[0] / self._row_counts[1]
        subsampled = of_rows >= _SUBSAMPLED_RATIO * own and self._fragile([own / (1 + own)])
        return float(of_rows if subsampled else own)

    def _fragile(self, prevalences: Sequence[float]) -> set[float]:
        """Return the prevalences at which one more negative on top would remove too much of the apparent value."""
        steps, extra = self.tally.steps, 1 / self._effective_sizes[1]
        apparent = dict(zip(prevalences, self.apparent(prevalences), strict=True))
        # A level's precision falls by at most (1 - p) / p * extra / recall. Summed, that rules out most p cheaply.
        first = float(steps.tp[1]) / steps.positive
        loss_bound = extra * (1 - math.log(first)) if first > 0 else math.inf
        suspects = [p for p in prevalences if (1 - p) / p * loss_bound >= _UNRESOLVED_LOSS * apparent[p]]
        with_extra = dict(zip(suspects, areas.average_precisions(steps, suspects, extra), strict=True))
        return {p for p, value in with_extra.items() if value < (1 - _UNRESOLVED_LOSS) * apparent[p]}

    def unresolved(self, prevalences: Sequence[float]) -> list[bool]:
        """Mark the prevalences below the sample's at which one more negative on top would change the value too much."""
        below = [p for p in prevalences if extrapolation_weight(p, self.observed_odds)]
        fragile = self._fragile(below) if below else set()
        return [p in fragile for p in prevalences]

    @cached_property
    def _line(self) -> tuple[float, float, float]:
        """The highest negative's false positive rate and recall, as normal deviates, and the slope there."""
        from scipy.special import ndtri

        steps, (n_positive, n_negative) = self.tally.steps, self._effective_sizes
        ranks = np.geomspace(1, np.clip(n_negative / 2, 2, _DEEPEST_RANK), _POINTS)
        fpr = (ranks - 0.5) / n_negative
        passing = first_reaching(steps.fp, fpr * steps.negative)
        near = np.unique(np.clip(np.r_[0, passing - 1, passing, steps.size], 0, steps.size))
        (recall,) = resampling.interpolate_roc(steps.merged(near).shares(), fpr=fpr)
        x = ndtri((ranks - _MEDIAN_RANK) / (n_negative + 1))
        y = ndtri((recall * n_positive + 0.5) / (n_positive + 1))
        # Once every positive is flagged, the curve is flat only because the sample ends, so leave that part out.
        rising = np.r_[True, recall[:-1] < 1]
        slope = np.polyfit(x[rising], y[rising], 1)[0] if recall[-1] > recall[0] else 1.0
        return x[0], y[0], float(np.clip(slope, *_SLOPE_BOUNDS))

    def fpr(self, recall: Array) -> Array:
        """Extrapolate the false positive rate at recalls that are reached above the highest negative."""
        from scipy.special import ndtr, ndtri

        x, y, slope = self._line
        return np.asarray(ndtr(x + np.minimum(ndtri(recall) - y, 0) / slope))

    def _correction(self, levels: slice, odds: Array) -> Array:
        """Return what the extrapolation adds to these levels' part of the apparent value, at each of these odds."""
        shares, (n_positive, n_negative) = self.tally.steps.shares(levels), self._effective_sizes
        seen = shares.fp[1:]
        # A level with no negative on it lies between two of them. Its precision is taken at the middle of its last row.
        between = shares.above[:-1] == seen
        recall = shares.tp[1:] - np.where(between, np.minimum(shares.gain, 1 / n_positive) / 2, 0)
        fpr = np.where(between, (seen * n_negative + 0.5) / (n_negative + 1), seen)
        top = np.flatnonzero(seen == 0)
        fpr[top] = self.fpr(recall[top])
        grades = top[shares.gain[top] > 1.5 / n_positive]
        fpr[grades] = np.minimum(fpr[grades], _NONE_SEEN / n_negative)
        corrected, apparent = (
            areas.precision_sums(shares.gain, alarms, odds)
            for alarms in (ratio(fpr, recall), ratio(seen, shares.tp[1:]))
        )
        return corrected - apparent

    @cached_property
    def _depth(self) -> int:
        """How many levels are corrected."""
        steps, (n_positive, n_negative) = self.tally.steps, self._effective_sizes
        return max(
            int(first_reaching(steps.tp, np.array([steps.positive * _CORRECTED_ROWS / n_positive]))[0]),
            int(first_reaching(steps.fp, np.array([steps.negative * _CORRECTED_ROWS / n_negative]))[0]),
        )

    def corrected(self, prevalences: Sequence[float], plain: Sequence[float]) -> list[float]:
        """Return the corrected estimates, given the apparent values `plain` at these prevalences."""
        changes = np.array([extrapolation_weight(p, self.observed_odds) for p in prevalences])
        if changes.any():
            below = np.array(prevalences)[changes > 0]
            odds, depth = below / (1 - below), self._depth
            changes[changes > 0] *= sum(in_parallel(lambda levels: self._correction(levels, odds), spans(depth)))
        estimates: list[float] = np.clip(changes + plain, 0, 1).tolist()
        return estimates

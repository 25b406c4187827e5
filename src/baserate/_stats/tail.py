"""Average precision below the sample's own prevalence, where it rests on the top of the curve.

The plain sum gives a precision of 1 to every positive above the highest negative, however rare the condition. Here
their false positive rates continue the line that the highest negatives draw on normal-deviate axes.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from baserate._stats import areas, resampling
from baserate._stats.blocks import Array, in_parallel, spans
from baserate._stats.measures import ratio
from baserate._stats.tally import Tally, first_reaching

_DEEPEST_RANK = 100
_POINTS = 12
# A slope is the negatives' spread over the positives'. Beyond these, a small sample's is mostly noise.
_SLOPES = 0.3, 1.5
# The i-th highest of n has a median tail of about (i - 0.3) / n. A count of none is median-unbiased at 0.35.
_MEDIAN_RANK, _NONE_SEEN = 0.3, 0.35
# Below this many rows of each class, half a row no longer matters.
_PLENTY = 1_000
# A prevalence is unresolved if one more negative would remove this share of the plain sum.
_LARGEST_GAP = 0.25
# High negatives that weigh this many high positives were thinned out, as in a case-control study.
_THINNED = 5
_ROUNDING = 1e-12


def reliance(prevalence: float, observed_odds: float) -> float:
    """The extrapolation's weight in the estimate: 0 from the observed odds upward, and towards 1 far below."""
    below = 0 < prevalence < (1 - prevalence) * observed_odds * (1 - _ROUNDING)
    return 1 - prevalence / (1 - prevalence) / observed_odds if below else 0.0


@dataclass(frozen=True, eq=False)
class Tail:
    """`effects` gives each class's design effect. It is slow, and is called only if something is extrapolated."""

    tally: Tally
    effects: Callable[[], tuple[float, float]]
    _sums: dict[float, float] = field(default_factory=dict, init=False)

    def plain(self, prevalences: Sequence[float]) -> list[float]:
        """The plain sums, each worked out once."""
        new = [p for p in prevalences if p not in self._sums]
        self._sums.update(zip(new, areas.average_precisions(self.tally.steps, new), strict=True))
        return [self._sums[p] for p in prevalences]

    @cached_property
    def _rows(self) -> tuple[float, float]:
        """Each class's total, in rows as heavy as its highest ones. Those are often sampled more fully."""
        steps, squares = self.tally.steps, self.tally.squares
        if squares is None:
            return steps.positive, steps.negative
        corners = self.tally.landmarks(200)

        def rows(sums: Array, squared: Array) -> float:
            enough = (sums > 0) & (sums**2 >= 10 * squared)
            top = enough.argmax() if enough.any() else -1
            return max(1.0, float(sums[-1] * sums[top] / squared[top]))

        return rows(steps.tp[corners], squares.tp[corners]), rows(steps.above[corners], squares.above[corners])

    @cached_property
    def _sizes(self) -> tuple[float, float]:
        """In independent rows."""
        positive, negative = (max(1.0, rows / effect) for rows, effect in zip(self._rows, self.effects(), strict=True))
        return positive, negative

    @cached_property
    def observed_odds(self) -> float:
        """The odds of the condition from which the plain sum stands.

        They are the sample's own, unless only its weights take it to a prevalence that its rows cannot resolve.
        """
        steps = self.tally.steps
        own, of_rows = steps.positive / steps.negative, self._rows[0] / self._rows[1]
        thinned = of_rows >= _THINNED * own and self._fragile([own / (1 + own)])[0]
        return float(of_rows if thinned else own)

    def _fragile(self, prevalences: Sequence[float]) -> list[bool]:
        steps, extra = self.tally.steps, 1 / self._sizes[1]
        plain = dict(zip(prevalences, self.plain(prevalences), strict=True))
        # Level k loses at most odds * extra / recall, and those losses sum to less than a logarithm. Most stop here.
        first = float(steps.tp[1]) / steps.positive
        most = extra * (1 - math.log(first)) if first > 0 else math.inf
        suspects = [p for p in prevalences if (1 - p) / p * most >= _LARGEST_GAP * plain[p]]
        burdened = dict(zip(suspects, areas.average_precisions(steps, suspects, extra), strict=True))
        return [p in burdened and burdened[p] < (1 - _LARGEST_GAP) * plain[p] for p in prevalences]

    def unresolved(self, prevalences: Sequence[float]) -> list[bool]:
        """Where one more negative, above every score, would undo the plain sum."""
        below = [p for p in prevalences if reliance(p, self.observed_odds)]
        fragile = dict(zip(below, self._fragile(below), strict=True)) if below else {}
        return [fragile.get(p, False) for p in prevalences]

    @cached_property
    def _line(self) -> tuple[float, float, float]:
        """The highest negative's false positive rate and recall, as normal deviates, and the slope there."""
        from scipy.special import ndtri

        steps, (n_positive, n_negative) = self.tally.steps, self._sizes
        ranks = np.geomspace(1, np.clip(n_negative / 2, 2, _DEEPEST_RANK), _POINTS)
        fpr = (ranks - 0.5) / n_negative
        passing = first_reaching(steps.fp, fpr * steps.negative)
        near = np.unique(np.clip(np.r_[0, passing - 1, passing, steps.size], 0, steps.size))
        (recall,) = resampling.along(steps.merged(near).shares(), fpr=fpr)
        x = ndtri((ranks - _MEDIAN_RANK) / (n_negative + 1))
        y = ndtri((recall * n_positive + 0.5) / (n_positive + 1))
        # Once every positive is found, the curve is flat for want of rows.
        rising = np.r_[True, recall[:-1] < 1]
        slope = np.polyfit(x[rising], y[rising], 1)[0] if recall[-1] > recall[0] else 1.0
        return x[0], y[0], float(np.clip(slope, *_SLOPES))

    def fpr(self, recall: Array) -> Array:
        """At recalls that are reached above the highest negative."""
        from scipy.special import ndtr, ndtri

        x, y, slope = self._line
        return np.asarray(ndtr(x + np.minimum(ndtri(recall) - y, 0) / slope))

    def _change(self, levels: slice, odds: Array) -> Array:
        """What the extrapolation adds to these levels' part of the plain sum."""
        shares, (n_positive, n_negative) = self.tally.steps.shares(levels), self._sizes
        seen = shares.fp[1:]
        # A level with no negative on it lies between two of them, and is judged at the middle of its last row.
        between = shares.above[:-1] == seen
        recall = shares.tp[1:] - between * np.minimum(shares.gain, 1 / n_positive) / 2
        fpr = np.where(between, (seen * n_negative + 0.5) / (n_negative + 1), seen)
        top = np.flatnonzero(seen == 0)
        fpr[top] = self.fpr(recall[top])
        grades = top[shares.gain[top] > 1.5 / n_positive]
        fpr[grades] = np.minimum(fpr[grades], _NONE_SEEN / n_negative)
        corrected, plain = (
            areas.precision_sums(shares.gain, alarms, odds)
            for alarms in (ratio(fpr, recall), ratio(seen, shares.tp[1:]))
        )
        return corrected - plain

    def corrected(self, prevalences: Sequence[float], plain: Sequence[float]) -> list[float]:
        """The estimates, from the plain sums at these prevalences."""
        found = np.array([reliance(p, self.observed_odds) for p in prevalences])
        if found.any():
            steps, below = self.tally.steps, np.array(prevalences)[found > 0]
            depth = max(
                int(first_reaching(running, np.array([total * _PLENTY / size]))[0])
                for running, total, size in zip(
                    (steps.tp, steps.fp), (steps.positive, steps.negative), self._sizes, strict=True
                )
            )
            found[found > 0] *= sum(in_parallel(lambda levels: self._change(levels, below / (1 - below)), spans(depth)))
        estimates: list[float] = np.clip(found + plain, 0, 1).tolist()
        return estimates

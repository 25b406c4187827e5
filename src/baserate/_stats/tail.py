"""Average precision with the top of the curve extrapolated.

The plain estimate gives a precision of 1 to every positive above the highest negative, however rare the condition. Here
their false positive rates continue the line that the highest negatives draw on normal-deviate axes.
"""

from collections.abc import Sequence

import numpy as np

from baserate._stats import areas, resampling
from baserate._stats.blocks import Array
from baserate._stats.measures import precision
from baserate._stats.tally import Shares, Tally, first_reaching

_DEEPEST_RANK = 100
_POINTS = 12
# A slope is the negatives' spread over the positives'. Beyond these, a small sample's is mostly noise.
_SLOPES = 0.3, 1.5
# The i-th highest of n has a median tail of about (i - 0.3) / n. A count of none is median-unbiased at 0.35.
_MEDIAN_RANK, _NONE_SEEN = 0.3, 0.35


def _sizes(tally: Tally) -> tuple[float, float]:
    """Each class's total, in rows as heavy as its highest ones. Those are often sampled more fully than the rest."""
    steps, squares = tally.steps, tally.squares
    if squares is None:
        return steps.positive, steps.negative
    corners = tally.landmarks(200)

    def rows(sums: Array, squared: Array) -> float:
        enough = (sums > 0) & (sums**2 >= 10 * squared)
        top = enough.argmax() if enough.any() else -1
        return max(1.0, float(sums[-1] * sums[top] / squared[top]))

    return rows(steps.tp[corners], squares.tp[corners]), rows(steps.above[corners], squares.above[corners])


def _line(tally: Tally, n_positive: float, n_negative: float) -> tuple[float, float, float]:
    """The highest negative's false positive rate and recall, as normal deviates, and the slope there."""
    from scipy.special import ndtri

    steps = tally.steps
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


def corrected_average_precisions(tally: Tally, prevalences: Sequence[float]) -> list[float]:
    from scipy.special import ndtr, ndtri

    n_positive, n_negative = _sizes(tally)
    x, y, slope = _line(tally, n_positive, n_negative)

    def sums(shares: Shares) -> Array:
        seen = shares.fp[1:]
        # A level with no negative on it lies between two of them, and is judged at the middle of its last row.
        between = shares.above[:-1] == seen
        recall = shares.tp[1:] - between * np.minimum(shares.gain, 1 / n_positive) / 2
        fpr = np.where(between, (seen * n_negative + 0.5) / (n_negative + 1), seen)
        top = np.flatnonzero(seen == 0)
        fpr[top] = ndtr(x + np.minimum(ndtri(recall[top]) - y, 0) / slope)
        grades = top[shares.gain[top] > 1.5 / n_positive]
        fpr[grades] = np.minimum(fpr[grades], _NONE_SEEN / n_negative)
        return np.array([np.nansum(shares.gain * precision(recall, fpr, p)) for p in prevalences])

    return [min(float(total), 1.0) for total in areas.summed(sums, tally.steps)]

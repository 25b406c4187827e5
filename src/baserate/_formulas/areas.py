"""Areas under the ROC and precision-recall curves, and the operating point at which a curve reaches a given rate.

Each area is a sum over the levels of `Shares`, so one formula serves a whole tally, a block of a long one, and a batch
of resampled ones.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from baserate._formulas.losses import population_mean
from baserate._formulas.measures import precision, ratio
from baserate._formulas.parallel import BLOCK, Array, in_parallel, spans
from baserate._formulas.tally import Shares, Steps, Tally, first_reaching
from baserate._formulas.thresholds import NEAR

# An operating point is read from a curve that is merged to about this many levels, plus those near the point.
_MOST_LEVELS = 100


def _dot(left: Array, right: Array) -> Any:
    return np.einsum("...k,...k->...", left, right)


def summed(area: Callable[[Shares], Any], steps: Steps) -> Any:
    """Compute an area of one tally block by block, in bounded memory."""
    if steps.size <= BLOCK:
        return area(steps.all_shares)
    return sum(in_parallel(lambda block: area(steps.shares(block)), spans(steps.size)))


def at_prevalence(area: Callable[[Shares, float], Any], steps: Steps, prevalence: float) -> float:
    """Compute `average_precision` or `pr_auc` of one tally at a prevalence."""
    return min(float(summed(lambda shares: area(shares, prevalence), steps)), 1.0)


def negatives_above(shares: Shares) -> Array:
    """Return, for each level, the share of the negatives that score above it. A tie counts one half."""
    share: Array = (shares.above[..., :-1] + shares.fp[..., 1:]) / 2
    return share


def roc_deficit(shares: Shares) -> Any:
    """Return one minus the ROC area. Summing the complement makes the area exactly 1 under perfect separation."""
    return _dot(shares.gain, negatives_above(shares))


def roc_auc(steps: Steps) -> float:
    return max(0.0, 1 - float(summed(roc_deficit, steps)))


def partial_auc(shares: Shares, max_fpr: float) -> Any:
    """Return the ROC area left of `max_fpr`: each level's gain in sensitivity times its mean distance from there."""
    gain, start, end = np.atleast_2d(shares.gain, shares.above[..., :-1], shares.fp[..., 1:])
    inside = end <= max_fpr
    twice_width = start + end
    np.subtract(2 * max_fpr, twice_width, out=twice_width)
    # Rates only rise, so just the first level that is not inside can cross the edge. Its part is a triangle.
    first = np.arange(len(end)), inside.argmin(axis=1)
    width, span = np.maximum(max_fpr - start[first], 0), end[first] - start[first]
    triangle = np.divide(width * width, span, out=np.zeros_like(width), where=(width > 0) & ~inside[first])
    np.copyto(twice_width, 0, where=~inside)
    return ((_dot(gain, twice_width) + gain[first] * triangle) / 2).reshape(shares.gain.shape[:-1])[()]


def partial_auc_by_sensitivity(shares: Shares, min_sensitivity: float) -> Any:
    """Return the integral of specificity over the sensitivities from `min_sensitivity` to 1."""
    gain, start, end = shares.gain, shares.above[..., :-1], shares.fp[..., 1:]
    inside = np.clip(shares.tp[..., 1:] - min_sensitivity, 0, gain)
    part = np.divide(inside, gain, out=np.zeros_like(inside), where=inside > 0)
    return _dot(inside, 1 - end + part * (end - start) / 2)


def mcclish(area: Any, width: float) -> Any:
    """Standardise a partial area so that chance is 0.5 and a perfect test 1 (McClish, 1989)."""
    chance = width**2 / 2
    return (1 + (area - chance) / (width - chance)) / 2


def average_precision(shares: Shares, prevalence: Any, recall: Array | None = None) -> Any:
    """Return the mean precision over the positives. `recall` overrides the recall used in each level's precision."""
    recall = shares.tp[..., 1:] if recall is None else recall
    # As `precision`, but in place.
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        precisions = shares.fp[..., 1:] * ratio(1 - prevalence, prevalence)
        precisions += recall
        np.divide(recall, precisions, out=precisions)
    total = _dot(shares.gain, precisions)
    # A resample can leave the top levels empty, and their 0/0 then carries no weight.
    if math.isnan(total.sum()):
        np.copyto(precisions, 0, where=shares.gain == 0)
        return _dot(shares.gain, precisions)
    return total


def precision_sums(gain: Array, fpr_over_recall: Array, odds: Array) -> Array:
    """Sum each level's gain in recall times its precision, at each of these odds of the condition."""
    # NumPy copies short rows through a buffer, so the terms are taken in long rows, a few odds at a time.
    sums, width = np.zeros(len(odds)), min(max(len(gain), 1), BLOCK // 8)
    scratch = np.empty((min(len(odds), 2 * BLOCK // width), width))
    for part in spans(len(gain), width):
        for some in spans(len(odds), len(scratch)):
            terms = scratch[: some.stop - some.start, : part.stop - part.start]
            np.add(odds[some, None], fpr_over_recall[part], out=terms)
            sums[some] += np.einsum("ok->o", np.divide(gain[part], terms, out=terms))
    return np.asarray(odds * sums)


def average_precisions(steps: Steps, prevalences: list[float], extra: float = 0.0) -> list[float]:
    """Compute `average_precision` at many prevalences, several times faster than one by one.

    `extra` adds that share of negatives above every score, at prevalences strictly between 0 and 1.
    """
    inside = [p for p in prevalences if 0 < p < 1]
    odds = np.array([p / (1 - p) for p in inside])

    def block_sums(shares: Shares) -> Array:
        return precision_sums(shares.gain, ratio((shares.fp[1:] + extra) / (1 + extra), shares.tp[1:]), odds)

    values = np.minimum(summed(block_sums, steps), 1).tolist() if inside else []
    by_prevalence = dict(zip(inside, values, strict=True))
    return [by_prevalence[p] if p in by_prevalence else at_prevalence(average_precision, steps, p) for p in prevalences]


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def pr_auc(shares: Shares, prevalence: Any) -> Any:
    """Integrate precision over recall along the straight-line ROC curve, in closed form."""
    gain, found, start, end = shares.gain, shares.tp[..., :-1], shares.above[..., :-1], shares.fp[..., 1:]
    # Rows are counted per positive. The steps work in place, since resampling spends most of its time here.
    odds_against = ratio(1 - prevalence, prevalence)
    flagged, newly_flagged = start * odds_against, end * odds_against
    newly_flagged -= flagged
    newly_flagged += gain
    flagged += found
    log_growth = newly_flagged / flagged
    np.log1p(log_growth, out=log_growth)
    slope = np.divide(gain, newly_flagged, out=newly_flagged)
    # A segment's area is slope * (gain + (found - slope * flagged) * log_growth).
    area = np.multiply(slope, flagged, out=flagged)
    np.subtract(found, area, out=area)
    area *= log_growth
    area += gain
    area *= slope
    # Precision is constant along a segment that starts with nothing flagged, and at a prevalence of 0.
    odd = ..., np.flatnonzero(~np.isfinite(np.atleast_2d(area).sum(axis=0)))
    gain, part = gain[odd], area[odd]
    constant = gain * precision(found[odd] + gain, end[odd], prevalence)
    area[odd] = np.where(gain == 0, 0, np.where(np.isfinite(part), part, constant))
    return area.sum(axis=-1)


def roc_vertices(shares: Shares) -> tuple[Array, Array]:
    """Return the vertices of the ROC curve, as false positive rates and sensitivities."""
    return shares.interleaved(), np.repeat(shares.tp, 2, axis=-1)


def point_at(shares: Shares, weight: Any, share: float) -> Array:
    """Interpolate the point of each curve at which weight * recall + (1 - weight) * false positive rate is `share`.

    So a weight of 1 fixes the sensitivity, 0 the false positive rate, and a prevalence the share flagged. The weight
    may be a column, with one value for each curve. Each row of the result holds a recall and a false positive rate.
    """
    fpr, recall = map(np.atleast_2d, roc_vertices(shares))
    flagged = population_mean(weight, recall, fpr)
    # Where a whole segment of the curve qualifies, take its better end.
    after = np.where(weight == 1, flagged < share, flagged <= share).sum(axis=1)
    rows, after = np.arange(len(flagged)), after.clip(1, flagged.shape[1] - 1)
    x0, x1 = flagged[rows, after - 1], flagged[rows, after]
    part = np.divide(share - x0, x1 - x0, out=np.ones(len(rows)), where=x1 > x0)
    ends = ((side[rows, after - 1], side[rows, after]) for side in (recall, fpr))
    return np.column_stack([np.where(part == 1, y1, y0 + part * (y1 - y0)) for y0, y1 in ends])


@dataclass(frozen=True, eq=False)
class OperatingPoint:
    """The point of a curve that `weight` and `share` fix, as in `point_at`.

    `tally` is merged to these `corners` of the original, which leave the curve exact near the point.
    """

    tally: Tally
    corners: Array
    weight: float
    share: float

    @classmethod
    def of(cls, tally: Tally, weight: float, share: float) -> "OperatingPoint":
        steps = tally.steps
        running = steps.tp if weight == 1 else steps.fp
        total = steps.positive if weight == 1 else steps.negative
        if 0 < weight < 1:
            running, total = population_mean(weight, steps.tp / steps.positive, steps.fp / steps.negative), 1
        slack = -NEAR if weight == 1 else NEAR
        corner = int(first_reaching(running, np.array([share * total * (1 + slack)]))[0])
        # Rounding in sums of weights must not put a corner on the wrong side of the point.
        near = [float(x) / total for x in running[max(corner - 1, 0) : corner + 1]]
        share = next((x for x in near if math.isclose(x, share, rel_tol=NEAR)), share)
        corners = tally.key_corners_around(corner, _MOST_LEVELS)
        return cls(tally.merged(corners), corners, weight, share)

    @cached_property
    def rates(self) -> Array:
        """The sensitivity and the false positive rate at the point."""
        return np.asarray(point_at(self.tally.steps.all_shares, self.weight, self.share)[0])

    @property
    def among_ties(self) -> bool:
        """Whether the point is inside a sloping segment of the ROC curve, where positives and negatives are tied."""
        shares, (recall, fpr) = self.tally.steps.all_shares, self.rates
        return not any(
            np.isclose(rate, corners, rtol=NEAR, atol=0).any()
            for rate, corners in ((recall, shares.tp), (fpr, shares.interleaved()))
        )

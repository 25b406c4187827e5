"""Areas under the ROC and precision-recall curves.

Each is a sum over levels of `Shares`, so the same formula serves one tally, a block of a long one,
and a batch of resampled ones.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from baserate._stats.blocks import BLOCK, Array, in_parallel, spans
from baserate._stats.measures import precision, ratio
from baserate._stats.tally import Shares, Steps


def _dot(left: Array, right: Array) -> Any:
    return np.einsum("...k,...k->...", left, right)


def summed(area: Callable[[Shares], Any], steps: Steps) -> Any:
    """An area of one tally, in bounded memory."""
    if steps.size <= BLOCK:
        return area(steps.all_shares)
    return sum(in_parallel(lambda block: area(steps.shares(block)), spans(steps.size)))


def outranked(shares: Shares) -> Array:
    """For each level, the share of negatives that outrank it, a tie counting one half."""
    share: Array = (shares.above[..., :-1] + shares.fp[..., 1:]) / 2
    return share


def roc_deficit(shares: Shares) -> Any:
    """One minus the ROC area. Summed this way round, perfect separation is exactly 1."""
    return _dot(shares.gain, outranked(shares))


def roc_auc(steps: Steps) -> float:
    return max(0.0, 1 - float(summed(roc_deficit, steps)))


def partial_auc(shares: Shares, max_fpr: float) -> Any:
    """The ROC area left of `max_fpr`: each level adds its rise times the mean room to its right."""
    start, end = shares.above[..., :-1], shares.fp[..., 1:]
    room = np.maximum(max_fpr - start, 0)
    crossing = (room > 0) & (end > max_fpr)
    mean_room = np.maximum(max_fpr - (start + end) / 2, 0)
    np.divide(room * room / 2, end - start, out=mean_room, where=crossing)
    return _dot(shares.gain, mean_room)


def sensitive_auc(shares: Shares, min_sensitivity: float) -> Any:
    """The integral of specificity over the sensitivities from this one up."""
    gain, start, end = shares.gain, shares.above[..., :-1], shares.fp[..., 1:]
    inside = np.clip(shares.tp[..., 1:] - min_sensitivity, 0, gain)
    part = np.divide(inside, gain, out=np.zeros_like(inside), where=inside > 0)
    return _dot(inside, 1 - end + part * (end - start) / 2)


def mcclish(area: Any, width: float) -> Any:
    """Rescale a partial area so that chance is 0.5 and perfection 1."""
    chance = width**2 / 2
    return (1 + (area - chance) / (width - chance)) / 2


def average_precision(shares: Shares, prevalence: Any, recall: Array | None = None) -> Any:
    """The mean precision over the positives. `recall` replaces the recall at which each level is judged."""
    recall = shares.tp[..., 1:] if recall is None else recall
    precisions = precision(recall, shares.fp[..., 1:], prevalence)
    total = _dot(shares.gain, precisions)
    # A resample can leave the top levels empty, and their 0/0 then carries no weight.
    if math.isnan(total.sum()):
        np.copyto(precisions, 0, where=shares.gain == 0)
        return _dot(shares.gain, precisions)
    return total


def pr_auc(shares: Shares, prevalence: Any) -> Any:
    """The integral of precision over recall along the straight-line ROC curve, in closed form."""
    gain = shares.gain
    found, newly_found = prevalence * shares.tp[..., :-1], prevalence * gain
    flagged = found + (1 - prevalence) * shares.above[..., :-1]
    newly_flagged = newly_found + (1 - prevalence) * (shares.fp[..., 1:] - shares.above[..., :-1])
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        # Along a segment, precision slides from its starting value towards that of the newly flagged rows.
        growth = newly_flagged / flagged
        stay = np.log1p(growth) / growth
        mean = stay * (found / flagged) + (1 - stay) * (newly_found / newly_flagged)
        # It stays put where nothing is newly flagged, or nothing was before.
        odd = ..., np.flatnonzero(np.isnan(np.atleast_2d(mean)).any(axis=0))
        steady = np.where(flagged[odd] > 0, found[odd] / flagged[odd], newly_found[odd] / newly_flagged[odd])
    mean[odd] = np.where(gain[odd] == 0, 0, np.where(np.isnan(mean[odd]), steady, mean[odd]))
    return _dot(gain, mean)


def at_prevalence(area: Callable[[Shares, float], Any], steps: Steps, prevalence: float) -> float:
    return min(float(summed(lambda shares: area(shares, prevalence), steps)), 1.0)


def precision_sums(gain: Array, alarms: Array, odds: Array) -> Array:
    """The gains times their precisions, at each of these odds. `alarms` is the false positive rate over the recall."""
    sums, width = np.zeros(len(odds)), max(1, 2 * BLOCK // len(odds))
    scratch = np.empty((len(odds), min(width, len(gain))))
    for part in spans(len(gain), width):
        terms = np.add(odds[:, None], alarms[part], out=scratch[:, : part.stop - part.start])
        sums += np.divide(gain[part], terms, out=terms).sum(axis=1)
    return np.asarray(odds * sums)


def average_precisions(steps: Steps, prevalences: list[float], extra: float = 0.0) -> list[float]:
    """`average_precision` at many prevalences, several times faster than one by one.

    `extra` adds that share of negatives above every score, at prevalences strictly between 0 and 1.
    """
    inside = [p for p in prevalences if 0 < p < 1]
    odds = np.array([p / (1 - p) for p in inside])

    def block_sums(shares: Shares) -> Array:
        return precision_sums(shares.gain, ratio((shares.fp[1:] + extra) / (1 + extra), shares.tp[1:]), odds)

    found = dict(zip(inside, np.minimum(summed(block_sums, steps) if inside else odds, 1).tolist(), strict=True))
    return [found[p] if p in found else at_prevalence(average_precision, steps, p) for p in prevalences]


def outline(shares: Shares) -> tuple[Array, Array]:
    """The vertices of the ROC curve, as false positive rates and sensitivities."""
    return shares.interleaved(), np.repeat(shares.tp, 2, axis=-1)

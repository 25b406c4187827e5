"""DeLong's variance of a ROC area, and the intervals built on it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from baserate._stats.areas import outranked
from baserate._stats.blocks import BLOCK, Array, in_parallel, spans
from baserate._stats.measures import MEASURES, Cells
from baserate._stats.proportions import Limits, t_for, z_for
from baserate._stats.tally import Shares, Steps, Tally

# A small class is taken to hold up to this many rows of the worst kind, and none once it has enough of its own.
_DOUBTED_ROWS, _ENOUGH_ROWS = 7, 60


def placements(shares: Shares) -> tuple[Array, Array]:
    """The share of the other class that each cell is rightly ordered against, in the order of `cell_totals`."""
    negative = np.empty(2 * shares.size + 1)
    negative[0::2] = shares.tp
    negative[1::2] = (shares.tp[:-1] + shares.tp[1:]) / 2
    return 1 - outranked(shares), negative


def scaled_variance(tally: Tally, spreads: Any) -> float:
    """A variance from each class's sum of squared, weighted deviations. NaN if a class has a single row."""
    if min(tally.n_positive, tally.n_negative) < 2:
        return math.nan
    classes = (tally.steps.positive, tally.n_positive), (tally.steps.negative, tally.n_negative)
    return float(sum(spread / total / total * n / (n - 1) for spread, (total, n) in zip(spreads, classes, strict=True)))


def variance(tally: Tally, area: float) -> float:
    squares = tally.squares or tally.steps

    def spreads(block: slice) -> Array:
        span = slice(block.start, block.stop + 1)
        positive, negative = Steps(squares.tp[span], squares.fp[span], squares.above[span]).cell_totals()
        if block.stop < squares.size:
            negative[-1] = 0  # the gap below this block is the next block's first cell
        on_positive, on_negative = placements(tally.steps.shares(block))
        return np.array([(positive * (on_positive - area) ** 2).sum(), (negative * (on_negative - area) ** 2).sum()])

    return scaled_variance(tally, sum(in_parallel(spreads, spans(squares.size, BLOCK // 2))))


def unseen_weights(tally: Tally) -> Cells:
    """`Study.unseen_weights` at the cut-off that parts the classes best."""
    corners = tally.landmarks(100)
    return tally.study(corners[np.abs(MEASURES["youden"](tally.steps.at(corners))).argmax()]).unseen_weights()


def unseen_variance(tally: Tally, area: float, heaviest: tuple[float, float]) -> float:
    """What sampling weights may hide: on a fair coin, one heavy, misranked row in each class.

    It is 0 for equal weights, and fades faster than the variance as the sample grows.
    """
    totals = tally.steps.positive, tally.steps.negative
    excess = sum(
        (max(usual, weight) / total) ** 2 - (usual / total) ** 2
        for weight, usual, total in zip(heaviest, tally.typical_weights(), totals, strict=True)
    )
    return float(excess) * max(area, 1 - area) ** 2 / 2


def wald(value: float, variance: float, level: float, floor: float = 0.0) -> Limits:
    half = z_for(level) * math.sqrt(variance)
    return Limits(value, np.maximum(value - half, floor), np.minimum(value + half, 1.0))


def welch(
    value: float, variances: Sequence[float], sizes: Sequence[int], null: float, level: float
) -> tuple[Limits, tuple[float, float], float]:
    """For a difference of two separate areas: its limits, the two tails, and Student's t."""
    from scipy.special import stdtr

    error = math.sqrt(sum(variances))
    degrees = error**4 / sum(variance**2 / (size - 1) for variance, size in zip(variances, sizes, strict=True))
    t, half = (value - null) / error, t_for(level, degrees) * error
    return (
        Limits(value, max(value - half, -1), min(value + half, 1)),
        (float(stdtr(degrees, t)), float(stdtr(degrees, -t))),
        t,
    )


def newcombe_spread(area: float) -> float:
    """In his model, what a subject of each class adds to the variance, summed, over area * (1 - area)."""
    return (1 - area) / (2 - area) + area / (1 + area)


def _shape(area: float, n_positive: float, n_negative: float) -> float:
    """His model's variance, over area * (1 - area)."""
    return (1 + ((n_positive + n_negative) / 2 - 1) * newcombe_spread(area)) / (n_positive * n_negative)


def doubted(factor: float, area: float, n_positive: float, n_negative: float) -> float:
    """A multiple of his model's variance, raised towards the most that the smaller class could give.

    A few rows may not show that their class spreads wider than a large one.
    """
    fewest, most = sorted((n_positive, n_negative))
    doubt = _DOUBTED_ROWS * (1 - fewest / most) * max(1 - fewest / _ENOUGH_ROWS, 0)
    worst = 1 / fewest / _shape(area, n_positive, n_negative)
    return max(factor, (doubt * worst + fewest * factor) / (doubt + fewest))


def newcombe(area: float, delong_variance: float, n_positive: float, n_negative: float, level: float) -> Limits:
    """Newcombe's score interval, widened where the data vary more than its model."""
    modelled = area * (1 - area) * _shape(area, n_positive, n_negative)
    factor = max(1.0, delong_variance / modelled) if delong_variance > 0 < modelled else 1.0
    scale = z_for(level) ** 2 * doubted(factor, area, n_positive, n_negative)

    def lower(estimate: float) -> float:
        """The model is symmetric, so this gives the upper limit too."""
        if estimate == 0:
            return 0.0

        def excess(theta: float) -> float:
            # Divided through by 1 - theta, which removes the false root at an estimate of 1.
            closeness = 1.0 if estimate == 1 else (estimate - theta) / (1 - theta)
            return (estimate - theta) * closeness - scale * theta * _shape(theta, n_positive, n_negative)

        # By halving, since importing a solver would take longer than a small job does.
        low, high = 0.0, estimate
        for _ in range(52):
            middle = (low + high) / 2
            low, high = (middle, high) if excess(middle) > 0 else (low, middle)
        return low

    return Limits(area, lower(area), 1 - lower(1 - area))

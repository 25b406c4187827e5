"""The variance of a ROC area (DeLong and others, 1988), and the Wald, Welch and Newcombe intervals built on it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from baserate._formulas.areas import negatives_above
from baserate._formulas.measures import MEASURES, Cells
from baserate._formulas.parallel import BLOCK, Array, in_parallel, spans
from baserate._formulas.proportions import Limits, bisection, t_for, z_for
from baserate._formulas.tally import Shares, Steps, Tally

# A small class's variance is pooled with the largest possible one, which counts as up to `_PRIOR_ROWS` rows.
# That weight falls to zero as the class grows to `_ENOUGH_ROWS`.
_PRIOR_ROWS, _ENOUGH_ROWS = 7, 60


def placements(shares: Shares) -> tuple[Array, Array]:
    """Return, for each of the `cell_totals`, the share of the other class that it is correctly ranked against."""
    negative = np.empty(2 * shares.size + 1)
    negative[0::2] = shares.tp
    negative[1::2] = (shares.tp[:-1] + shares.tp[1:]) / 2
    return 1 - negatives_above(shares), negative


def variance_from_sums(tally: Tally, sums_of_squares: Any) -> float:
    """Return DeLong's variance from each class's weighted sum of squared deviations. NaN if a class has one row."""
    if min(tally.n_positive, tally.n_negative) < 2:
        return math.nan
    classes = (tally.steps.positive, tally.n_positive), (tally.steps.negative, tally.n_negative)
    return float(sum(ss / total / total * n / (n - 1) for ss, (total, n) in zip(sums_of_squares, classes, strict=True)))


def variance(tally: Tally, area: float) -> float:
    """Return DeLong's variance of a ROC area, linearised if there are sampling weights."""
    squares = tally.squares or tally.steps

    def sums_of_squares(block: slice) -> Array:
        span = slice(block.start, block.stop + 1)
        positive, negative = Steps(squares.tp[span], squares.fp[span], squares.above[span]).cell_totals()
        if block.stop < squares.size:
            negative[-1] = 0  # the gap below this block is the next block's first cell
        on_positive, on_negative = placements(tally.steps.shares(block))
        return np.array([(positive * (on_positive - area) ** 2).sum(), (negative * (on_negative - area) ** 2).sum()])

    return variance_from_sums(tally, sum(in_parallel(sums_of_squares, spans(squares.size, BLOCK // 2))))


def unseen_weights(tally: Tally) -> Cells:
    """Return `Study.unseen_weights` at the cut-off that separates the classes best by Youden's index."""
    corners = tally.key_corners(100)
    return tally.study(corners[np.abs(MEASURES["youden"](tally.steps.at(corners))).argmax()]).unseen_weights()


def unseen_variance(tally: Tally, area: float, heaviest: tuple[float, float]) -> float:
    """Return half the extra variance of one misranked row of the `heaviest` weight in each class.

    This allows for a heavy row that was not drawn. It is 0 for equal weights, and falls faster than DeLong's variance
    as the sample grows.
    """
    totals = tally.steps.positive, tally.steps.negative
    excess = sum(
        (max(usual, weight) / total) ** 2 - (usual / total) ** 2
        for weight, usual, total in zip(heaviest, tally.typical_weights(), totals, strict=True)
    )
    return float(excess) * max(area, 1 - area) ** 2 / 2


def wald(value: float, variance: float, level: float, floor: float = 0.0) -> Limits:
    """Return normal limits, clipped to the range from `floor` to 1."""
    half = z_for(level) * math.sqrt(variance)
    return Limits(value, np.maximum(value - half, floor), np.minimum(value + half, 1.0))


def welch(
    value: float, variances: Sequence[float], sizes: Sequence[int], null: float, level: float
) -> tuple[Limits, tuple[float, float], float]:
    """Test a difference of two independent areas by Welch's t. Return its limits, the two tails, and t."""
    from scipy.special import stdtr

    error = math.sqrt(sum(variances))
    degrees = error**4 / sum(variance**2 / (size - 1) for variance, size in zip(variances, sizes, strict=True))
    t, half = (value - null) / error, t_for(level, degrees) * error
    return (
        Limits(value, max(value - half, -1), min(value + half, 1)),
        (float(stdtr(degrees, t)), float(stdtr(degrees, -t))),
        t,
    )


def newcombe_placement_variance(area: float) -> float:
    """Return the sum of both classes' placement variances in Newcombe's model, divided by area * (1 - area)."""
    return (1 - area) / (2 - area) + area / (1 + area)


def _newcombe_variance(area: float, n_positive: float, n_negative: float) -> float:
    """Return the variance of the ROC area in Newcombe's model, divided by area * (1 - area)."""
    return (1 + ((n_positive + n_negative) / 2 - 1) * newcombe_placement_variance(area)) / (n_positive * n_negative)


def small_class_inflation(factor: float, area: float, n_positive: float, n_negative: float) -> float:
    """Raise a multiple of Newcombe's variance towards the largest that the smaller class could give.

    A few rows may not show that their class spreads wider than a large one.
    """
    fewest, most = sorted((n_positive, n_negative))
    prior_rows = _PRIOR_ROWS * (1 - fewest / most) * max(1 - fewest / _ENOUGH_ROWS, 0)
    worst = 1 / fewest / _newcombe_variance(area, n_positive, n_negative)
    return max(factor, (prior_rows * worst + fewest * factor) / (prior_rows + fewest))


def modified_newcombe(
    area: float, delong_variance: float, n_positive: float, n_negative: float, level: float
) -> Limits:
    """Return Newcombe's interval with its variance inflated.

    The variance is scaled up to DeLong's where that is larger, and further for a small class.
    """
    modelled = area * (1 - area) * _newcombe_variance(area, n_positive, n_negative)
    factor = max(1.0, delong_variance / modelled) if delong_variance > 0 and modelled > 0 else 1.0
    return newcombe(area, n_positive, n_negative, level, small_class_inflation(factor, area, n_positive, n_negative))


def newcombe(area: float, n_positive: float, n_negative: float, level: float, inflation: float = 1.0) -> Limits:
    """Return Newcombe's (2006) score interval for a ROC area, his method 5. `inflation` multiplies its variance."""
    scale = z_for(level) ** 2 * inflation

    def lower(estimate: float) -> float:
        """Solve for the lower limit. The model is symmetric, so this gives the upper limit too."""
        if estimate == 0:
            return 0.0

        def rejected(theta: float) -> bool:
            # Divided through by 1 - theta, which removes the false root at an estimate of 1.
            closeness = 1.0 if estimate == 1 else (estimate - theta) / (1 - theta)
            return (estimate - theta) * closeness > scale * theta * _newcombe_variance(theta, n_positive, n_negative)

        return bisection(rejected, 0.0, estimate, 52)[0]

    return Limits(area, lower(area), 1 - lower(1 - area))

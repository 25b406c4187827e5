"""Differences between two scores measured on the same subjects."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from baserate._stats import delong
from baserate._stats.blocks import Array
from baserate._stats.counting import ClassRows, count_calls
from baserate._stats.locate import Locator
from baserate._stats.proportions import Limits, z_for
from baserate._stats.tally import Tally

ALTERNATIVES = ("two-sided", "greater", "less")


@dataclass(frozen=True, eq=False)
class Ranked:
    """One score's tally, with the cell of every positive and every negative as `Locator` numbers them."""

    tally: Tally
    by_class: Sequence[ClassRows]

    @cached_property
    def cells(self) -> list[Array]:
        rows = sum(len(side.scores) for side in self.by_class)
        locate = Locator(np.ascontiguousarray(self.tally.levels[::-1]), rows)
        return [locate(side.scores) for side in self.by_class]

    @cached_property
    def placements(self) -> list[Array]:
        return [self.look_up(*each) for each in enumerate(delong.placements(self.tally.steps.shares()))]

    def look_up(self, side: int, table: Array) -> Array:
        """For one class, each subject's entry in a table that is in the order of `Steps.cell_totals`."""
        return table[::-1].take(self.cells[1] if side else self.cells[0] >> 1)


def pvalue(less: float, greater: float, alternative: str) -> float:
    return {"less": less, "greater": greater, "two-sided": min(2 * min(less, greater), 1.0)}[alternative]


def delong_variance(first: Ranked, second: Ranked, difference: float) -> float:
    spreads = []
    for side, a, b in zip(first.by_class, first.placements, second.placements, strict=True):
        deviations = a - b - difference
        # Placements that differ only by a constant leave rounding, which must not pass for a tiny variance.
        if max(deviations.max(), -deviations.min()) < 1e-14:
            deviations[:] = 0
        amounts = side.frequencies if side.sampling_weights is None else side.squares
        spreads.append((deviations**2 if amounts is None else deviations**2 * amounts).sum())
    return delong.scaled_variance(first.tally, spreads)


def normal_tails(z: float) -> tuple[float, float]:
    return math.erfc(-z / math.sqrt(2)) / 2, math.erfc(z / math.sqrt(2)) / 2


def discordant(side: ClassRows, first: Array, second: Array, heaviest: float) -> tuple[float, float, float]:
    """How many subjects only the first test gets right, only the second, and how many there are.

    With sampling weights they are effective counts. A row is as heavy as the class's or, if that is heavier, as the
    discordant ones with one of the `heaviest` among them.
    """
    study = count_calls(side, side, first & ~second, second & ~first)
    cells, squares, weight = study.cells, study.squares, 1.0
    if squares:
        weight = max(squares.positive / cells.positive, (squares.flagged + heaviest**2) / (cells.flagged + heaviest))
    return cells.tp / weight, cells.fp / weight, cells.positive / weight


def mcnemar_tails(only_first: float, only_second: float) -> tuple[float, float]:
    from scipy.special import betainc

    def at_most(few: float, many: float) -> float:
        return float(betainc(many, few + 1, 0.5)) if many else 1.0

    return at_most(only_first, only_second), at_most(only_second, only_first)


def bonett_price(only_first: float, only_second: float, total: float, level: float) -> Limits:
    """Limits for a difference of paired proportions: Wald's, after one more subject in each discordant cell."""
    a, b = (only_first + 1) / (total + 2), (only_second + 1) / (total + 2)
    half = z_for(level) * math.sqrt((a + b - (a - b) ** 2) / (total + 2))
    return Limits((only_first - only_second) / total, max(a - b - half, -1.0), min(a - b + half, 1.0))


def from_draws(value: float, columns: Sequence[Array], null: float, level: float) -> tuple[Limits, tuple[float, float]]:
    """Limits that span every column's, and the two tails. The limits leave out just the nulls that those reject.

    A draw that is undefined could lie at either end.
    """
    draws = np.array(columns, float)
    if np.isnan(draws).all():
        return Limits(value, math.nan, math.nan), (math.nan, math.nan)
    lows, highs = (np.sort(np.where(np.isnan(draws), end, draws)) for end in (-np.inf, np.inf))
    size = draws.shape[1] + 1
    place = max(math.ceil((1 - level) / 2 * size) - 2, 0)
    less, greater = ((beyond.sum(axis=1).max() + 1) / size for beyond in (highs >= null, lows <= null))
    # The interval is stretched to hold the estimate, so no test may find against the estimate's own side.
    tails = max(less, (value >= null) / 2), max(greater, (value <= null) / 2)
    return Limits(value, lows[:, place].min(), highs[:, -1 - place].max()), tails


def holm(pvalues: Sequence[float]) -> list[float]:
    """Holm's adjustment. A test that gave no p value still counts as one of the family."""
    values = np.array(pvalues, dtype=float)
    order = np.argsort(values)
    adjusted = np.empty_like(values)
    adjusted[order] = np.minimum(np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1)), 1)
    return [float(p) for p in adjusted]


def rank_alike(first: Ranked, second: Ranked) -> bool:
    """Whether two scores put all the subjects in the same order, ties included."""
    if not all(map(np.array_equal, first.cells, second.cells)):
        return False
    ours, theirs = (
        np.unique(np.concatenate([side.scores for side in score.by_class]), return_inverse=True)[1]
        for score in (first, second)
    )
    return np.array_equal(ours, theirs)

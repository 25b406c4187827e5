"""Differences between two scores measured on the same subjects."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from baserate._stats import areas, delong, resampling
from baserate._stats.blocks import BLOCK, Array, in_parallel
from baserate._stats.counting import Sample, count_calls
from baserate._stats.locate import Locator
from baserate._stats.measures import ratio
from baserate._stats.proportions import Limits, z_for
from baserate._stats.tally import Tally, effective_rows

ALTERNATIVES = ("two-sided", "greater", "less")
# Joint cells grow as the square of this.
_MOST_LEVELS = 100
# Up to here each score keeps its own coin. Sharing sooner lost coverage for scores that are nearly copies.
_FEW_NEGATIVES = 2_000


@dataclass(frozen=True, eq=False)
class Ranked:
    """One score's tally, with the cell of every positive and every negative as `Locator` numbers them."""

    tally: Tally
    cells: Sequence[Array]

    @classmethod
    def of(cls, tally: Tally, samples: Sequence[Sample]) -> "Ranked":
        locate = Locator(np.ascontiguousarray(tally.levels[::-1]), sum(len(sample.scores) for sample in samples))
        return cls(tally, [locate(sample.scores) for sample in samples])

    def look_up(self, tables: Sequence[Array]) -> list[Array]:
        """Each subject's entry, from one table for each class in the order of `Steps.cell_totals`."""
        return [tables[0][::-1].take(self.cells[0] >> 1), tables[1][::-1].take(self.cells[1])]


def pvalue(less: float, greater: float, alternative: str) -> float:
    return {"less": less, "greater": greater, "two-sided": min(2 * min(less, greater), 1.0)}[alternative]


def delong_variance(first: Ranked, second: Ranked, samples: Sequence[Sample], difference: float) -> float:
    def placements(score: Ranked) -> list[Array]:
        return score.look_up(delong.placements(score.tally.steps.shares()))

    ours, theirs = in_parallel(placements, [first, second], worthwhile=len(first.cells[1]) > BLOCK)
    spreads = []
    for sample, a, b in zip(samples, ours, theirs, strict=True):
        deviations = a - b - difference
        # Placements that differ only by a constant leave rounding, which must not pass for a tiny variance.
        if max(deviations.max(), -deviations.min()) < 1e-14:
            deviations[:] = 0
        amounts = sample.frequencies if sample.sampling_weights is None else sample.squares
        spreads.append((deviations**2 if amounts is None else deviations**2 * amounts).sum())
    return delong.scaled_variance(first.tally, spreads)


def normal_tails(z: float) -> tuple[float, float]:
    return math.erfc(-z / math.sqrt(2)) / 2, math.erfc(z / math.sqrt(2)) / 2


def discordant(sample: Sample, first: Array, second: Array) -> tuple[Any, Any]:
    """How many subjects only the first test gets right, and only the second."""
    cells = count_calls(sample, sample, first & ~second, second & ~first).cells
    return cells.tp, cells.fp


def mcnemar_tails(only_first: int, only_second: int) -> tuple[float, float]:
    from scipy.special import betainc

    def at_most(few: int, many: int) -> float:
        return float(betainc(many, few + 1, 0.5)) if many else 1.0

    return at_most(only_first, only_second), at_most(only_second, only_first)


def bonett_price(only_first: int, only_second: int, total: int, level: float) -> Limits:
    """Limits for a difference of paired proportions: Wald's, after one more subject in each discordant cell."""
    a, b = (only_first + 1) / (total + 2), (only_second + 1) / (total + 2)
    half = z_for(level) * math.sqrt((a + b - (a - b) ** 2) / (total + 2))
    return Limits((only_first - only_second) / total, max(a - b - half, -1.0), min(a - b + half, 1.0))


def draw_tails(draws: Array) -> tuple[float, float]:
    draws = draws[~np.isnan(draws)]
    if not len(draws):
        return math.nan, math.nan
    return ((draws >= 0).sum() + 1) / (len(draws) + 1), ((draws <= 0).sum() + 1) / (len(draws) + 1)


def holm(pvalues: Sequence[float]) -> list[float]:
    """Holm's adjustment. A test that gave no p value still counts as one of the family."""
    values = np.array(pvalues, dtype=float)
    order = np.argsort(values)
    adjusted = np.empty_like(values)
    adjusted[order] = np.minimum(np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1)), 1)
    return [float(p) for p in adjusted]


def _coarse(score: Ranked) -> tuple[Tally, list[Array]]:
    """The merged tally, and each subject's cell in it."""
    corners = score.tally.landmarks(_MOST_LEVELS)
    groups = np.arange(len(corners) - 1)
    # A merged level keeps the gap above its top member. Everything else down to its lowest member is tied on it.
    negative = np.r_[np.repeat(2 * groups + 1, 2 * np.diff(corners)), 2 * len(groups)]
    negative[2 * corners[:-1]] -= 1
    return score.tally.merged(corners), score.look_up([np.repeat(groups, np.diff(corners)), negative])


def rank_alike(first: Ranked, second: Ranked, samples: Sequence[Sequence[Sample]]) -> bool:
    """Whether two scores put all the subjects in the same order, ties included."""
    if not all(map(np.array_equal, first.cells, second.cells)):
        return False
    ours, theirs = (np.unique(np.r_[ill.scores, well.scores], return_inverse=True)[1] for ill, well in samples)
    return np.array_equal(ours, theirs)


def separateness(tallies: Sequence[Tally], prevalence: float) -> float:
    """How far the two scores' unseen negatives must be allowed to differ: 0 for one coin, 1 for a coin each.

    One coin misses a difference in tails that the sample has not reached. That matters the more, the fewer the
    negatives and the more of either average precision rests on them.
    """
    negatives = tallies[0].effective_sizes()[1]
    if not 0 < prevalence < 1:
        return 1.0
    burdens = (
        ratio(*(areas.average_precisions(tally.steps, [prevalence], extra)[0] for extra in (0, 1 / negatives)))
        for tally in tallies
    )
    return min(1.0, max(math.sqrt(_FEW_NEGATIVES / negatives), max(burdens) - 1))


def dirichlet(
    first: Ranked,
    second: Ranked,
    samples: Sequence[Sample],
    statistics: Sequence[resampling.Statistic],
    seed: int,
    advance: resampling.Advance,
) -> tuple[list[Tally], list[Array]]:
    """The merged tallies, and draws of each statistic's difference.

    The scores share each subject's weight. A draw has two columns: with the extra subjects' coins shared too, and with
    each score tossing its own.
    """
    from scipy.sparse import csr_array

    tallies, places = zip(*(_coarse(score) for score in (first, second)), strict=True)
    joint: list[tuple[Array, Array]] = []
    margins: list[list[Any]] = [[], []]
    for i, sample in enumerate(samples):
        sizes = [(i + 1) * tally.steps.size + i for tally in tallies]
        codes = places[0][i] * sizes[1] + places[1][i]
        totals = np.bincount(codes, sample.weights).astype(float)
        squares = totals if sample.squares is None else np.bincount(codes, sample.squares)
        filled = np.flatnonzero(totals)
        joint.append(effective_rows(totals[filled], squares[filled]))
        for margin, cells, size in zip(margins, divmod(filled, sizes[1]), sizes, strict=True):
            margin.append(csr_array((np.ones(len(filled)), (np.arange(len(filled)), cells)), (len(filled), size)))
    lone = [resampling.lone_positives(tally) for tally in tallies]

    def work(rng: "np.random.Generator", rows: slice) -> list[Array]:
        size = rows.stop - rows.start
        positive, negative = (resampling.gamma_weights(rng, cells, size) for cells in joint)
        extras = resampling.extra_weights(rng, first.tally, size)
        weights = [(positive @ margin[0], negative @ margin[1]) for margin in margins]
        ours, theirs = rng.integers(2, size=(2, 2, size))
        a, alike, apart = (
            resampling.with_extras(*weights[score], extras, coins, lone[score], rows)
            for score, coins in ((0, ours), (1, ours), (1, theirs))
        )
        return [statistic(a)[:, None] - np.c_[statistic(alike), statistic(apart)] for statistic in statistics]

    width = max(len(joint[0][0]) + len(joint[1][0]), 16) // 2
    return list(tallies), resampling.in_batches(work, resampling.DIRICHLET_DRAWS, width, seed, advance)

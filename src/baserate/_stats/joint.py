"""A Bayesian bootstrap of several scores at once. Each subject's weight is drawn once, and serves every score."""

import math
import zlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from baserate._stats import areas, resampling
from baserate._stats.blocks import Array
from baserate._stats.dice import Dice, Stream
from baserate._stats.measures import ratio
from baserate._stats.paired import Ranked
from baserate._stats.tally import Tally

DRAWS = 10_000
_MOST_LEVELS = 100
# Up to here each score keeps its own coin. Sharing sooner lost coverage for scores that are nearly copies.
_FEW_NEGATIVES = 2_000
# In a larger class, only the subjects in some score's thin cells get weights of their own.
_MOST_OWN_WEIGHTS, _THIN, _BUCKETS = 12_000, 25, 2048
_DRAWS_AT_ONCE = 250

# For a batch of draws, each member's running totals, as `resampling.running_weights` gives them.
Drawer = Callable[[slice], Iterator[list[Array]]]


@dataclass(frozen=True, eq=False)
class Member:
    """A score on some of the subjects. `rows` names those. The draws keep the corners `near`, if given."""

    ranked: Ranked
    rows: Hashable
    near: Array | None = None

    @cached_property
    def corners(self) -> Array:
        return self.ranked.tally.landmarks(_MOST_LEVELS) if self.near is None else self.near

    @cached_property
    def merged(self) -> Tally:
        return self.ranked.tally.merged(self.corners)

    @property
    def coin(self) -> int:
        """Its own coin's seed. It comes from the scores, so that no name or order of them changes a result."""
        return sum(zlib.crc32(side.scores.astype(float).data) for side in self.ranked.by_class)


def separateness(tally: Tally, prevalence: float) -> float:
    """How far a score's unseen negatives must be allowed to differ from a rival's: 0 for one coin, 1 for a coin each.

    One coin misses a difference in tails that the sample has not reached. That matters the more, the fewer the
    negatives and the more of the average precision rests on them.
    """
    negatives = tally.effective_sizes()[1]
    if negatives <= _FEW_NEGATIVES or not 0 < prevalence < 1:
        return 1.0
    plain, burdened = (areas.average_precisions(tally.steps, [prevalence], extra)[0] for extra in (0, 1 / negatives))
    return min(1.0, max(math.sqrt(_FEW_NEGATIVES / negatives), float(ratio(plain, burdened)) - 1))


def _merged_cells(member: Member, side: int) -> Array:
    """Each subject's cell in the merged tally, counted from 1."""
    score, corners = member.ranked, member.corners
    groups = np.arange(len(corners) - 1)
    # A merged level keeps the gap above its top member. Everything else down to its lowest member is tied on it.
    negative = np.r_[np.repeat(2 * groups + 1, 2 * np.diff(corners)), 2 * len(groups)]
    negative[2 * corners[:-1]] -= 1
    return score.look_up(side, 1 + (negative if side else np.repeat(groups, np.diff(corners))))


class _Source:
    """One class's random numbers for one batch of draws. The first subjects' are the same however many follow."""

    def __init__(self, dice: Dice, side: int, batch: slice, most: int) -> None:
        self._dice, self._place, self._draws, self._most = dice, (side, batch.start), batch.stop - batch.start, most
        self._made: dict[Stream, Array] = {}

    def weights(self, frequencies: Array) -> Array:
        """A row for each subject."""
        rng = self._dice.generator(Stream.SUBJECTS, *self._place)
        if (frequencies != 1).any():
            return rng.standard_gamma(frequencies[:, None], (len(frequencies), self._draws)).astype(np.float32)
        if Stream.SUBJECTS not in self._made:
            self._made[Stream.SUBJECTS] = rng.standard_exponential((self._most, self._draws), np.float32)
        return self._made[Stream.SUBJECTS][: len(frequencies)]

    def normals(self) -> Array:
        """A row for each bucket, and a last row of ones."""
        if Stream.BUCKETS not in self._made:
            rows = self._dice.generator(Stream.BUCKETS, *self._place).standard_normal(
                (_BUCKETS + 1, self._draws), np.float32
            )
            rows[-1] = 1
            self._made[Stream.BUCKETS] = rows
        return self._made[Stream.BUCKETS]


class _Class:
    """One class of the rows that some members share, and for each member the matrices that sum them into its cells.

    A cell of many subjects has a total that is all but normal. So in a large class, the bulk share a few thousand
    normal draws, each with a random sign. That keeps every variance and covariance to within about 3%.
    """

    def __init__(self, side: int, members: Sequence[Member], dice: Dice) -> None:
        rows = members[0].ranked.by_class[side]
        ones = np.ones(len(rows.scores))
        frequencies = ones if rows.frequencies is None else rows.frequencies.astype(float)
        weights = ones if rows.sampling_weights is None else rows.sampling_weights
        # Totals count the heaviest row as 1, so that none overflows a narrow float.
        self.unit = float(weights.max())
        weights = weights / self.unit
        cells = [_merged_cells(member, side) for member in members]
        own = np.full(len(ones), len(ones) <= _MOST_OWN_WEIGHTS)
        if not own.all():
            for each in cells:
                totals, squares = (np.bincount(each, frequencies * weights**power) for power in (1, 2))
                own |= (totals**2 < _THIN * squares)[each]
        self.frequencies = frequencies[own]
        heights = [(side + 1) * (member.merged.steps.size + 1) for member in members]
        self._own = [_summing(each[own], weights[own], height) for each, height in zip(cells, heights, strict=True)]
        self._bulk: list[Array] = []
        if not own.all():
            buckets, signs = divmod(dice.generator(Stream.SIGNS, side).integers(2 * _BUCKETS, size=(~own).sum()), 2)
            means, spreads = (frequencies * weights)[~own], (np.sqrt(frequencies) * weights)[~own] * (2 * signs - 1)
            for each, height in zip(cells, heights, strict=True):
                spread = np.bincount(each[~own] * _BUCKETS + buckets, spreads, height * _BUCKETS).reshape(height, -1)
                self._bulk.append(np.column_stack([spread, np.bincount(each[~own], means, height)]).astype(np.float32))

    def totals(self, source: _Source) -> list[Array]:
        """For each member, a draw of every cell's weight in each column."""
        weights = source.weights(self.frequencies)
        totals = [matrix @ weights for matrix in self._own]
        for total, matrix in zip(totals, self._bulk, strict=False):
            np.maximum(total + matrix @ source.normals(), 0, out=total)
        return totals


def _summing(cells: Array, weights: Array, height: int) -> Any:
    from scipy.sparse import csr_array

    return csr_array((weights.astype(np.float32), (cells, np.arange(len(cells)))), shape=(height, len(cells)))


def _own_coins(seed: int, draws: int, dice: Dice) -> Array:
    def toss() -> Array:
        return dice.generator(Stream.COINS, seed).integers(2, size=(2, draws), dtype=np.int8)

    return dice.keep((Stream.COINS, seed, draws), toss, 2 * draws)


def subject_weights(members: Sequence[Member], draws: int, dice: Dice) -> Drawer:
    families: dict[Hashable, list[Member]] = {}
    for member in members:
        families.setdefault(member.rows, []).append(member)
    classes = {rows: [_Class(side, family, dice) for side in (0, 1)] for rows, family in families.items()}
    most = [max(len(both[side].frequencies) for both in classes.values()) for side in (0, 1)]
    cells = sum(3 * member.merged.steps.size + 3 for member in members)

    def totals(batch: slice) -> dict[Member, tuple[Array, ...]]:
        sources = [_Source(dice, side, batch, most[side]) for side in (0, 1)]
        return {
            member: totals
            for rows, family in families.items()
            for member, totals in zip(
                family, zip(*map(_Class.totals, classes[rows], sources), strict=True), strict=True
            )
        }

    def draw(batch: slice) -> Iterator[list[Array]]:
        size = 4 * cells * (batch.stop - batch.start)
        drawn = dice.keep((tuple(members), draws, batch.start), lambda: totals(batch), size)
        for member in members:
            sides = zip(drawn[member], classes[member.rows], strict=True)
            yield [own.cumsum(axis=0, dtype=float) * each.unit for own, each in sides]

    return draw


def dirichlet(
    members: Sequence[Member],
    draw: Drawer,
    ends: Sequence[Array],
    statistics: Sequence[resampling.Statistic],
    draws: int,
    dice: Dice,
    advance: resampling.Advance,
) -> list[list[Array]]:
    """For each member, draws of each statistic. `ends` are each one's, as `resampling.weighed` takes them.

    A draw has two columns: with coins for the extra subjects that all members share, and with the score's own.
    """
    lone = [resampling.lone_positives(member.merged) for member in members]
    extras, shared_coins = resampling.extra_subjects(dice, draws)
    coins = [_own_coins(member.coin, draws, dice) for member in members]

    def work(batch: slice) -> list[Array]:
        found = []
        for (positive, negative), heavy, single, own_coins in zip(draw(batch), ends, lone, coins, strict=True):
            alike, apart = (
                resampling.with_extras(
                    positive, negative, resampling.weighed(extras[:, batch], tossed, heavy), tossed, single, batch
                )
                for tossed in (shared_coins[:, batch], own_coins[:, batch])
            )
            found += [np.column_stack([statistic(alike), statistic(apart)]) for statistic in statistics]
        return found

    joined = iter(resampling.in_batches(work, draws, _DRAWS_AT_ONCE, advance))
    return [[next(joined) for _ in statistics] for _ in members]

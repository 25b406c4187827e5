"""A Bayesian bootstrap of several scores on the same subjects. Each subject's weight is drawn once, for every score.

As in `resampling`, a fair coin puts each class's extra subject above or below all the data.
"""

import math
import zlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from baserate._formulas import areas, resampling
from baserate._formulas.caches import DrawCache, RandomStream
from baserate._formulas.measures import ratio
from baserate._formulas.paired import RankedScore
from baserate._formulas.parallel import Array, float_bits
from baserate._formulas.passes import Block, Lines, Sums, cell_numbers, scrambled
from baserate._formulas.tally import Tally

DRAWS = 10_000
# Each score's curve is merged to about this many levels.
_MOST_LEVELS = 100
# With up to this many negatives, scores toss independent coins. Sharing sooner lost coverage for near-identical scores.
_FEW_NEGATIVES = 2_000
# In a class larger than this, only the subjects that some score puts in a small cell get weights of their own.
_MOST_OWN_WEIGHTS, _SMALL_CELL = 12_000, 25
# The other subjects share this many normal draws.
_BUCKETS = 2048
_DRAWS_AT_ONCE = 250

# Takes a slice of the draws, and yields each score's cumulative weights in the form of `resampling.running_weights`.
WeightSampler = Callable[[slice], Iterator[list[Array]]]


@dataclass(frozen=True, eq=False)
class JointScore:
    """One score in a joint bootstrap. Scores with equal `rows` keys have the same subjects, and share their weights.

    The curve is merged to the corners `near` if they are given, and otherwise to its key corners.
    """

    ranked: RankedScore
    rows: Hashable
    near: Array | None = None

    @cached_property
    def corners(self) -> Array:
        return self.ranked.tally.key_corners(_MOST_LEVELS) if self.near is None else self.near

    @cached_property
    def merged(self) -> Tally:
        return self.ranked.tally.merged(self.corners)

    @property
    def checksum(self) -> int:
        """A checksum of the curve, which seeds this score's own coins so that its name and position do not matter."""
        steps = self.merged.steps
        shares = np.concatenate([steps.tp / steps.positive, steps.fp / steps.negative])
        return zlib.crc32(float_bits(self.merged.levels).data, zlib.crc32(shares.astype(np.float16).data))


def tail_independence(tally: Tally, prevalence: float) -> float:
    """Return how independently two scores' extra subjects are placed, from 0 (a shared coin) to 1 (a coin each).

    A shared coin misses a difference in tails that the sample has not reached. That matters more when negatives are
    few, and when one more of them on top would lower the average precision by much.
    """
    negatives = tally.effective_sizes()[1]
    if negatives <= _FEW_NEGATIVES or not 0 < prevalence < 1:
        return 1.0
    apparent, with_extra = (
        areas.average_precisions(tally.steps, [prevalence], extra)[0] for extra in (0, 1 / negatives)
    )
    return min(1.0, max(math.sqrt(_FEW_NEGATIVES / negatives), float(ratio(apparent, with_extra)) - 1))


def _exponentials(rng: "np.random.Generator", rows: int, columns: int) -> Array:
    """Draw from 65,536 evenly spaced quantiles of Exp(1), which is several times faster than NumPy's own method."""
    bits = rng.bit_generator.random_raw(-(-rows * columns // 4)).astype("<u8", copy=False).view("<u2")
    drawn = np.add(bits[: rows * columns].reshape(rows, columns), 0.5, dtype=np.float32)
    return np.asarray(np.subtract(np.float32(math.log(2**16)), np.log(drawn, out=drawn), out=drawn))


class _BatchRandomNumbers:
    """One class's random numbers for one batch of draws. A subject's do not depend on how many subjects follow."""

    def __init__(self, draw_cache: DrawCache, side: int, batch: slice, most: int) -> None:
        self._dice, self._place, self._draws, self._most = (
            draw_cache,
            (side, batch.start),
            batch.stop - batch.start,
            most,
        )
        self._cached: dict[RandomStream, Array] = {}

    def weights(self, frequencies: Array) -> Array:
        """Return a row of weights for each subject: exponential, or gamma with its frequency as the shape."""
        rng = self._dice.generator(RandomStream.SUBJECTS, *self._place)
        if (frequencies != 1).any():
            return rng.standard_gamma(frequencies[:, None], (len(frequencies), self._draws)).astype(np.float32)
        if RandomStream.SUBJECTS not in self._cached:
            self._cached[RandomStream.SUBJECTS] = _exponentials(rng, self._most, self._draws)
        return self._cached[RandomStream.SUBJECTS][: len(frequencies)]

    def normals(self) -> Array:
        """Return a row of standard normal draws for each bucket, and a last row of ones to multiply the means."""
        if RandomStream.BUCKETS not in self._cached:
            rng = self._dice.generator(RandomStream.BUCKETS, *self._place)
            rows = rng.standard_normal((_BUCKETS + 1, self._draws), np.float32)
            rows[-1] = 1
            self._cached[RandomStream.BUCKETS] = rows
        return self._cached[RandomStream.BUCKETS]


def _small_cells(member: JointScore, side: int) -> Array:
    """Mark, after a leading zero, the cells of one class whose subjects get weights of their own."""
    rows = member.merged.effective_cells()[side][0]
    return np.append(False, (rows < _SMALL_CELL - 1e-6) | (member.ranked.rows.lines[side] <= _MOST_OWN_WEIGHTS))


def _sort_subjects(members: Sequence[JointScore], seed: int) -> list[Any]:
    """Make a pass that lists each class's subjects with weights of their own, and sums the others into buckets.

    For each class there is the list, of places, frequencies, weights and each score's cell. Then come the buckets.
    """
    lookups = [cell_numbers(each.ranked.rows, each.ranked.tally.levels, each.corners) for each in members]
    small = [[_small_cells(member, side) for member in members] for side in (0, 1)]

    def of_class(block: Block, side: int) -> list[Sums | Lines]:
        rows = block.by_class[side]
        cells = [look_up(side, each[side].scores) for look_up, each in zip(lookups, block.scores, strict=True)]
        own = np.flatnonzero(np.logical_or.reduce(list(map(np.take, small[side], cells))))
        places = np.arange(block.starts[side], block.starts[side] + len(rows.scores))
        amounts = (np.ones(len(own)) if each is None else each for each in rows.weight_columns(own))
        found: list[Sums | Lines] = [Lines([places[own], *amounts, *(each[own] for each in cells)])]
        if small[side][0][1:].all():
            return found
        hashes = scrambled(places, 2 * seed + side).view(np.int64)
        buckets, spreads = hashes & (_BUCKETS - 1), np.copysign(1.0, hashes)
        if (squares := rows.squares_or_frequencies) is not None:
            spreads *= np.sqrt(squares)
        spreads[own] = 0
        for each, marks in zip(cells, small[side], strict=True):
            found.append(Sums(each * _BUCKETS + buckets, [spreads], len(marks) * _BUCKETS))
        return found

    first, *others = (member.ranked.rows for member in members)
    found = first.run(lambda block: of_class(block, 0) + of_class(block, 1), others, in_order=True)
    split = 1 if small[0][0][1:].all() else 1 + len(members)
    return [found[:split], found[split:]]


class _ClassMatrices:
    """For one class of subjects, the matrices that turn random numbers into each score's cell totals.

    The total of a large cell is nearly normal. So in a large class, most subjects share a few thousand normal draws,
    each with a random sign. That keeps every variance and covariance to within about 3%.
    """

    def __init__(self, side: int, members: Sequence[JointScore], listed: Sequence[Array], *buckets: Array) -> None:
        order = listed[0].argsort()
        self.frequencies, weights, *cells = (column[order] for column in listed[1:])
        # Weights are divided by a typical one, which keeps the totals from overflowing a float32.
        self.unit = members[0].merged.typical_weights()[side]
        # After a leading zero, positives have a cell for each level, and negatives one for each gap too.
        totals = [np.r_[0, member.merged.steps.cell_totals()[side]] for member in members]
        self._own = [_sum_matrix(own, weights / self.unit, len(each)) for own, each in zip(cells, totals, strict=True)]
        self._bulk: list[Array] = []
        for own, each, spreads in zip(cells, totals, buckets, strict=False):
            means = each - np.bincount(own, self.frequencies * weights, len(each))
            self._bulk.append((np.column_stack([spreads.reshape(len(each), -1), means]) / self.unit).astype(np.float32))

    def totals(self, source: _BatchRandomNumbers) -> list[Array]:
        """Return each score's cell totals, with a row for each cell and a column for each draw."""
        weights = source.weights(self.frequencies)
        totals = [matrix @ weights for matrix in self._own]
        for total, matrix in zip(totals, self._bulk, strict=False):
            np.maximum(total + matrix @ source.normals(), 0, out=total)
        return totals


def _sum_matrix(cells: Array, weights: Array, height: int) -> Any:
    """Return the sparse matrix that sums weighted subjects into their cells."""
    from scipy.sparse import csr_array

    return csr_array((weights.astype(np.float32), (cells, np.arange(len(cells)))), shape=(height, len(cells)))


def _own_coins(seed: tuple[int, int], draws: int, draw_cache: DrawCache) -> Array:
    def toss() -> Array:
        return draw_cache.generator(RandomStream.COINS, *seed).integers(2, size=(2, draws), dtype=np.int8)

    return draw_cache.get_or_make((RandomStream.COINS, seed, draws), toss, 2 * draws)


def subject_weights(members: Sequence[JointScore], draws: int, draw_cache: DrawCache) -> WeightSampler:
    """Return a sampler that gives each subject an independent weight, the same for every score."""
    by_subjects: dict[Hashable, list[JointScore]] = {}
    for member in members:
        by_subjects.setdefault(member.rows, []).append(member)
    classes = {
        rows: [_ClassMatrices(side, group, *each) for side, each in enumerate(_sort_subjects(group, draw_cache.seed))]
        for rows, group in by_subjects.items()
    }
    most = [max(len(both[side].frequencies) for both in classes.values()) for side in (0, 1)]
    cells = sum(3 * member.merged.steps.size + 3 for member in members)

    def totals(batch: slice) -> dict[JointScore, tuple[Array, Array]]:
        sources = [_BatchRandomNumbers(draw_cache, side, batch, most[side]) for side in (0, 1)]
        by_member = {}
        for rows, group in by_subjects.items():
            positives, negatives = (classes[rows][side].totals(sources[side]) for side in (0, 1))
            for member, positive, negative in zip(group, positives, negatives, strict=True):
                by_member[member] = positive, negative
        return by_member

    def draw(batch: slice) -> Iterator[list[Array]]:
        size = 4 * cells * (batch.stop - batch.start)
        drawn = draw_cache.get_or_make((tuple(members), draws, batch.start), lambda: totals(batch), size)
        for member in members:
            sides = zip(drawn[member], classes[member.rows], strict=True)
            yield [resampling.cumulative_rows(np.multiply(own, each.unit, dtype=float)) for own, each in sides]

    return draw


def dirichlet(
    members: Sequence[JointScore],
    draw: WeightSampler,
    ends: Sequence[Array],
    statistics: Sequence[resampling.Statistic],
    draws: int,
    draw_cache: DrawCache,
    advance: resampling.ProgressCallback,
) -> list[list[Array]]:
    """Return, for each score, the draws of each statistic. `ends` holds each score's weights for `scale_extras`.

    A draw has two columns: one where all the scores share the coins that place the extra subjects, and one where the
    score tosses its own.
    """
    lone = [resampling.untied_positives(member.merged) for member in members]
    extras, shared_coins = resampling.extra_subjects(draw_cache, draws)
    # Two scores with the same curve must still toss coins of their own.
    checksums = [member.checksum for member in members]
    coins = [_own_coins((each, checksums[:i].count(each)), draws, draw_cache) for i, each in enumerate(checksums)]

    def work(batch: slice) -> list[Array]:
        results = []
        for (positive, negative), end_weights, untied, own_coins in zip(draw(batch), ends, lone, coins, strict=True):
            curves = []
            for tossed in (shared_coins[:, batch], own_coins[:, batch]):
                scaled = resampling.scale_extras(extras[:, batch], tossed, end_weights)
                curves.append(resampling.with_extras(positive, negative, scaled, tossed, untied, batch))
            results += [np.column_stack([statistic(each) for each in curves]) for statistic in statistics]
        return results

    joined = iter(resampling.in_batches(work, draws, _DRAWS_AT_ONCE, advance))
    return [[next(joined) for _ in statistics] for _ in members]

"""Resampling whole clusters: each gets one random weight, for all its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from baserate._formulas import joint, resampling
from baserate._formulas.caches import DrawCache, RandomStream
from baserate._formulas.class_rows import ClassRows
from baserate._formulas.design_effects import (
    ClusteredMean,
)
from baserate._formulas.linked import CornerPositions
from baserate._formulas.parallel import Array
from baserate._formulas.passes import (
    LazyLocator,
    Sums,
    cell_numbers,
    links_of,
    scrambled,
)
from baserate._formulas.tally import Tally

# More clusters than this are pooled at random into this many resampling units, which keeps a variance to about 3%.
_MOST_UNITS = 2_048
# A shortfall below this share of the design effect is ignored, since it would cost a random number for every cell.
_NEGLIGIBLE_SHORTFALL = 0.03


def _sort_keys(placed: CornerPositions) -> Array:
    """Return a sort key for each cluster from its contents, so that names and row order cannot change a draw."""
    locate, size = LazyLocator(placed.levels[::-1], placed.rows.source), placed.rows.size

    def sums(side: int, rows: ClassRows) -> Sums:
        # Whole numbers of this size add up exactly.
        marks = (scrambled(locate(rows.scores), side) >> np.uint64(28)) + 1.0
        return Sums(links_of(rows), [marks if rows.is_plain else marks * rows.weights], size)

    positives, negatives = placed.rows.source.run(lambda block: [sums(*each) for each in enumerate(block.by_class)])
    return np.asarray(positives[0] + negatives[0])


def _resampling_units(samples: Sequence[CornerPositions], draw_cache: DrawCache) -> Array:
    """Assign each cluster to a resampling unit, whose random weight it takes."""
    length = max(placed.rows.size for placed in samples)

    def make() -> Array:
        keys = np.array(
            sorted((np.pad(_sort_keys(each), (0, length - each.rows.size)) for each in samples), key=np.sum)
        )
        held = np.flatnonzero(keys.any(axis=0))
        units, places = np.zeros(length, np.int16), np.arange(len(held))
        if len(held) > _MOST_UNITS:
            places = draw_cache.generator(RandomStream.BUCKETS).permutation(places) % _MOST_UNITS
        units[held[np.lexsort(keys[:, held])]] = places
        return units

    return draw_cache.get_or_make((RandomStream.CLUSTERS, *(placed.rows for placed in samples)), make, 2 * length)


@dataclass(frozen=True, eq=False)
class _UnitTotals:
    """For each class, a matrix of every resampling unit's total (a column) in every cell (a row, after one of zeros).

    Weights are divided by a `scale`, so that they fit a float32.
    """

    matrices: list[Array]
    scale: float

    @classmethod
    def of(cls, placed: CornerPositions, units: Array) -> "_UnitTotals":
        source, width, height = placed.rows.source, int(units.max()) + 1, len(placed.through)
        cells = cell_numbers(source, placed.levels, placed.corners)

        def sums(side: int, rows: ClassRows) -> Sums:
            places = cells(side, rows.scores) * width + units.take(links_of(rows))
            return Sums(places, [rows.weights], (side + 1) * height * width)

        totals = source.run(lambda block: [sums(*each) for each in enumerate(block.by_class)])
        scale = float(placed.rows.totals.max())
        return cls([(each / scale).reshape(-1, width).astype(np.float32) for each in totals], scale)

    def totals(self, weights: Array) -> list[Array]:
        return [np.multiply(matrix @ weights, self.scale, dtype=float) for matrix in self.matrices]


def _unit_weights(units: Array, stream: RandomStream, draws: int, draw_cache: DrawCache) -> Array:
    """Draw a row of weights for each unit. A unit's row does not depend on how many units follow."""
    count = int(units.max()) + 1
    made = 1 << (count - 1).bit_length()

    def make() -> Array:
        rng = draw_cache.generator(RandomStream.CLUSTERS, stream)
        if stream is RandomStream.POISSON:
            return rng.poisson(1, (made, draws)).astype(np.float32)
        return rng.standard_exponential((made, draws), np.float32)

    return draw_cache.get_or_make((RandomStream.CLUSTERS, stream, made, draws), make, 4 * made * draws)[:count]


def _positions(tally: Tally) -> CornerPositions:
    assert tally.placed is not None
    return tally.placed


def drawn_variance(means: Sequence[ClusteredMean]) -> float:
    """Return the variance that a Bayesian bootstrap of the clusters gives to the sum of these means."""
    errors, clusters = np.sum([mean.errors for mean in means], axis=0), min(m.sizes.effective_count for m in means)
    return float(errors @ errors) * clusters / (clusters + 1)


def shortfall(mean: ClusteredMean, effect: float) -> float:
    """Return the part of a design effect that resampling the clusters does not reproduce."""
    missing = effect - (drawn_variance([mean]) / mean.independent_variance if mean.independent_variance else 0)
    return missing if missing > _NEGLIGIBLE_SHORTFALL * effect else 0.0


def running_weights(
    tally: Tally, draw_cache: DrawCache, stream: RandomStream, draws: int, shortfalls: Sequence[float] = (0, 0, 0)
) -> list[Array]:
    """Draw cumulative weights as `resampling.running_weights` does, but with one weight for each cluster.

    `shortfalls` are those of the positives, the negatives and the prevalence. Independent noise makes up for them.
    """
    units = _resampling_units([_positions(tally)], draw_cache)
    totals = _UnitTotals.of(_positions(tally), units).totals(_unit_weights(units, stream, draws, draw_cache))
    # Rounded, so that floating-point error in a design effect cannot change which random numbers a cell draws.
    *within, between = (float(f"{each:.3g}") for each in shortfalls)
    for side, (cells, (rows, _), missing) in enumerate(zip(totals, tally.effective_cells(), within, strict=True)):
        if missing:
            held, rng = np.flatnonzero(rows), draw_cache.generator(RandomStream.SHORTFALL, side)
            shapes = (rows[held, None] / missing).astype(np.float32)
            cells[held + 1] *= rng.standard_gamma(shapes, (len(held), draws), np.float32) / shapes + 1e-30
    if between:
        spread = np.sqrt(between * np.reciprocal(tally.effective_sizes()).sum())
        factors = np.exp(draw_cache.generator(RandomStream.SHORTFALL, 2).normal(0, spread / 2, draws))
        totals = [totals[0] * factors, totals[1] / factors]
    return list(map(resampling.cumulative_rows, totals))


def shared_weights(members: Sequence[joint.JointScore], draws: int, draw_cache: DrawCache) -> joint.WeightSampler:
    """Return a sampler like that of `joint.subject_weights`, but with one weight for each cluster."""
    placed = [_positions(member.merged) for member in members]
    units = _resampling_units(placed, draw_cache)
    weights, cells = (
        _unit_weights(units, RandomStream.GAMMA, draws, draw_cache),
        [_UnitTotals.of(each, units) for each in placed],
    )

    def draw(batch: slice) -> Iterator[list[Array]]:
        return ([side.cumsum(axis=0) for side in each.totals(weights[:, batch])] for each in cells)

    return draw

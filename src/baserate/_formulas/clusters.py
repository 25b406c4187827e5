"""Inference for a clustered sample: the effective counts of its tables, and resampling of whole clusters.

`design_effects` has the formulas for a single mean. This module applies them to a tally's rows.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from baserate._formulas import delong, joint, proportions, resampling, table_intervals
from baserate._formulas.caches import DrawCache, Memo, RandomStream
from baserate._formulas.class_rows import ClassRows
from baserate._formulas.design_effects import (
    ClusteredMean,
    ClusterSizes,
    UnseenClusters,
    deviation_sums,
    widen_for_unseen_clusters,
)
from baserate._formulas.linked import CellProducts, CornerPositions, FlaggedRows, LinkedRows
from baserate._formulas.measures import ratio
from baserate._formulas.ordering import distinct
from baserate._formulas.parallel import Array, float_bits
from baserate._formulas.passes import (
    Block,
    CellLookup,
    LazyLocator,
    Lines,
    ScoreRows,
    Sums,
    cell_numbers,
    links_of,
    scrambled,
)
from baserate._formulas.proportions import Limits, t_for
from baserate._formulas.table_intervals import BASIC_RATES, EffectiveTable, bilinear, cell_masks, deviations, rate
from baserate._formulas.tally import Tally

# More clusters than this are pooled at random into this many resampling units, which keeps a variance to about 3%.
_MOST_UNITS = 2_048
# A class with more distinct scores than this is ranked among this many of them.
_MOST_MARKS = 4_096
# A shortfall below this share of the design effect is ignored, since it would cost a random number for every cell.
_NEGLIGIBLE_SHORTFALL = 0.03


@dataclass(frozen=True, eq=False)
class Clusters:
    """A sample's clusters, with the design effects that they give its tables and means."""

    rows: LinkedRows
    _memo: Memo = field(default_factory=Memo, init=False)

    @cached_property
    def counts(self) -> tuple[int, int, int]:
        """The numbers of all the clusters, of those that hold a positive, and of those that hold a negative."""
        held = self.rows.counts > 0
        return int(held.any(axis=1).sum()), int(held[:, 0].sum()), int(held[:, 1].sum())

    @property
    def class_in_one_cluster(self) -> bool:
        """Whether all the positives, or all the negatives, lie in one cluster, which leaves no variance to estimate."""
        return 1 in self.counts[1:]

    @cached_property
    def affect_intervals(self) -> bool:
        """Whether the clusters change any interval. They do not if each class has several, all of a single row."""
        return self.class_in_one_cluster or self.counts[0] < self.rows.counts.sum()

    @cached_property
    def _sizes(self) -> list[ClusterSizes]:
        rows = self.rows
        return [ClusterSizes(rows.totals[:, side].copy(), rows.squares[:, side].copy()) for side in (0, 1)]

    def means_of(self, deviations: Callable[[Block, int], Array], *others: ScoreRows) -> list[ClusteredMean]:
        """Return each class's clustered mean of a value, given its `deviations` from the mean in a block and class."""
        size = self.rows.size

        def task(block: Block) -> list[Sums]:
            return [deviation_sums(rows, deviations(block, side), size) for side, rows in enumerate(block.by_class)]

        return list(map(ClusteredMean, self._sizes, self.rows.source.run(task, others)))

    @cached_property
    def ranks(self) -> list[ClusteredMean]:
        """Each class's mean of its own mid-ranks, whose intraclass correlation stands in for that at any cut-off."""
        source = self.rows.source
        marks = source.run(lambda block: [Lines([_marks(side.scores)], _marks) for side in block.by_class])
        sizes, locators = [2 * len(own) + 1 for (own,) in marks], [LazyLocator(own, source) for (own,) in marks]

        def task(block: Block) -> list[Sums]:
            each = zip(block.by_class, locators, sizes, strict=True)
            return [Sums(locate(side.scores), [side.weights], size) for side, locate, size in each]

        # Ranks count from the highest score, and their mean is one half.
        ranks = [0.5 - (tied.cumsum() - tied / 2) / (tied.sum() or 1) for (tied,) in source.run(task)]
        return self.means_of(lambda block, side: ranks[side].take(locators[side](block.by_class[side].scores)))

    @cached_property
    def labels(self) -> ClusteredMean:
        """The mean of the 0/1 labels, which is the prevalence."""
        totals, squares = self.rows.totals, self.rows.squares
        share = totals[:, 0].sum() / (totals.sum() or 1)
        gaps = np.array([1 - share, -share])
        beside = totals.T * (np.abs(gaps) > 0)[:, None]
        sums = np.array([*beside, totals @ gaps, totals @ gaps**2, squares @ gaps**2])
        return ClusteredMean(ClusterSizes(totals.sum(axis=1), squares.sum(axis=1)), sums)

    @cached_property
    def products(self) -> CellProducts:
        return CellProducts(self.rows, np.ones(self.rows.size))

    def means(self, tally: Tally, values: Sequence[Array]) -> list[ClusteredMean]:
        """Return each class's clustered mean of a value that is given for every cell of a tally."""
        placed, totals = _positions(tally), tally.steps.cell_totals()
        gaps = [each - np.average(each, weights=weights) for each, weights in zip(values, totals, strict=True)]
        look_up = CellLookup(self.rows.source, gaps, placed.levels, placed.corners)
        return self.means_of(lambda block, side: look_up(side, block.by_class[side].scores))

    def placements(self, tally: Tally) -> list[ClusteredMean]:
        """Return each class's clustered mean of DeLong's placements."""
        return self._memo.get_or_make(tally, lambda: self.means(tally, delong.placements(tally.steps.shares())))

    def class_effects(self, means: Sequence[ClusteredMean], level: float) -> list[float]:
        """Return the design effects of a mean in each class, modelled on its ranks, and of the prevalence if third."""
        return [
            float(
                mean.sizes.capped_effect(mean.raw_effect, model.model_effect(level), mean.contributing_clusters, level)
            )
            for mean, model in zip(means, (*self.ranks, self.labels), strict=False)
        ]

    @np.errstate(divide="ignore", invalid="ignore")
    def _basic_effects(self, run: FlaggedRows, level: float) -> tuple[list[Any], dict[tuple[int, int], Any], Array]:
        """Return the design effect of each of `BASIC_RATES`, their correlations, and the table's `_moved_cells`."""
        cells, products = run.cells, run.cell_products(self.products)
        own = table_intervals.diagonal_matrix(run.squares)
        correlations = table_intervals.correlations(cells, products, products - own)
        effects, raw_effects = [], []
        for name, mean in zip(BASIC_RATES, (*self.ranks, self.labels), strict=True):
            u, (hits, misses) = deviations(cells, name), cell_masks(name)
            raw_effect = np.nan_to_num(bilinear(u, products, u) / bilinear(u, own, u), posinf=0, neginf=0)
            rarer = np.where((cells @ hits < cells @ misses)[..., None], hits, misses)
            contributing = (rarer * cells).sum(axis=-1) ** 2 / bilinear(rarer, products, rarer)
            sizes, model = mean.sizes, mean.model_effect(level)
            effects.append(sizes.capped_effect(raw_effect, model, contributing, level) if sizes.count else 1.0)
            raw_effects.append(raw_effect)
        return effects, correlations, self._moved_cells(cells, raw_effects, level)

    def unseen(self, level: float) -> list[UnseenClusters]:
        """Return each class's allowance for clusters that were not drawn."""

        def make() -> list[UnseenClusters]:
            sizes, rows = self.rows.totals.sum(axis=1), self.rows.counts.sum(axis=0)
            return [UnseenClusters.of(ranks, sizes, n, level) for ranks, n in zip(self.ranks, rows, strict=True)]

        return self._memo.get_or_make(level, make)

    @np.errstate(divide="ignore", invalid="ignore")
    def _moved_cells(self, cells: Array, raw_effects: list[Any], level: float) -> Array:
        """Return the tables in which unseen clusters have moved part of one cell across the cut-off.

        Two axes are added in front: the cell that loses rows, and which of the two `UnseenClusters.losses` it loses.
        """
        moved = []
        for source, target in enumerate((2, 3, 0, 1)):
            side, total = source % 2, cells[..., source] + cells[..., target]
            lost = self.unseen(level)[side].losses(cells[..., source] / total, raw_effects[side], high=source < 2)
            moved.append(cells + np.nan_to_num(total * lost)[..., None] * (np.eye(4)[target] - np.eye(4)[source]))
        return np.array(moved)

    def effective(self, run: FlaggedRows, independent: EffectiveTable, level: float) -> EffectiveTable:
        """Divide the `independent` table's counts by their design effects, and widen its limits for unseen clusters."""
        effects, correlations, moved = run.memo.get_or_make((self, level), partial(self._basic_effects, run, level))

        def effect(name: str) -> Any:
            parts = table_intervals.contributions(run.cells, run.squares, name)
            whole = sum(part**2 for part in parts)
            # A rate that contributes nothing may have a design effect of NaN, which must not spread.
            errors = [np.where(p**2 > 1e-20 * whole, p * np.sqrt(d), 0) for p, d in zip(parts, effects, strict=True)]
            shared = sum(np.maximum(2 * r * errors[i] * errors[j], 0) for (i, j), r in correlations.items())
            return (sum(error**2 for error in errors) + shared) / whole

        def shrunk(name: str, further_effect: Any = 1.0) -> EffectiveTable:
            return independent.with_design_effect(
                further_effect * run.memo.get_or_make((self, level, name), partial(effect, name))
            )

        def limits(name: str, level: float, further_effect: Any) -> Limits:
            hits, misses = cell_masks(name)
            after, before = (ratio(each @ hits, each @ (hits + misses)) for each in (moved, run.cells))
            falls, rises = (np.fmax.reduce(each, initial=0) for each in (before - after, after - before))
            clustered = rate(shrunk(name, further_effect), name, level)
            return widen_for_unseen_clusters(clustered, rate(independent, name, level), falls, rises)

        with_prevalence = np.hypot(correlations[0, 2], correlations[1, 2])
        return EffectiveTable(lambda name: shrunk(name).counts(name), correlations[0, 1], with_prevalence, limits)

    @np.errstate(divide="ignore", invalid="ignore")
    def korn_graubard(self, run: FlaggedRows, name: str, level: float) -> Limits:
        """Return Korn and Graubard's (1998) limits. Se and Sp count their class's clusters; other proportions, all."""
        hits, misses = cell_masks(name)
        counts = self.rows.counts[:, (hits + misses).reshape(2, 2).any(axis=0)].sum(axis=1)
        clusters, u = np.count_nonzero(counts), deviations(run.cells, name)
        hit, miss = run.cells @ hits, run.cells @ misses
        variance = bilinear(u, run.cell_products(self.products), u) * ratio(clusters, clusters - 1)
        independent = (hit + miss) ** 2 / (run.squares @ (hits + misses))
        size = np.where(variance > 1e-12 * hit * miss / independent, hit * miss / variance, independent)
        size = size * (t_for(level, counts.sum() - 1) / t_for(level, clusters - 1)) ** 2
        return proportions.exact(*proportions.resized(hit, miss, size), level)


def _marks(scores: Array) -> Array:
    """Choose the distinct scores among which a class is ranked: all of few, and else those with the lowest hashes."""
    scores = distinct(scores)
    if len(scores) <= _MOST_MARKS:
        return scores
    return np.sort(scores[scrambled(float_bits(scores)).argpartition(_MOST_MARKS)[:_MOST_MARKS]])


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

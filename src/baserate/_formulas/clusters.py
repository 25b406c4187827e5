"""Inference for a clustered sample: the design effects of its means, and the effective counts of its tables.

`design_effects` has the formulas for a single mean. This module applies them to a tally's rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from baserate._formulas import delong, proportions, table_intervals
from baserate._formulas.caches import Memo
from baserate._formulas.design_effects import (
    ClusteredMean,
    ClusterSizes,
    UnseenClusters,
    deviation_sums,
    widen_for_unseen_clusters,
)
from baserate._formulas.linked import CellProducts, FlaggedRows, LinkedRows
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
    scrambled,
)
from baserate._formulas.proportions import Limits, t_for
from baserate._formulas.table_intervals import BASIC_RATES, EffectiveTable, bilinear, cell_masks, deviations, rate
from baserate._formulas.tally import Tally

# A class with more distinct scores than this is ranked among this many of them.
_MOST_MARKS = 4_096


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
        placed, totals = tally.placed, tally.steps.cell_totals()
        assert placed is not None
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

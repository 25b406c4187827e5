"""A sample's clusters, and what they do to its tables. Vectors of cells are as in `linked`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from baserate._stats import linked_tables, proportions
from baserate._stats.blocks import Array
from baserate._stats.design_effects import Mean, Sizes
from baserate._stats.linked import LinkedRows, Placed, Products, Run
from baserate._stats.linked_tables import PARTS, deviations, form
from baserate._stats.measures import ratio
from baserate._stats.ordering import run_starts
from baserate._stats.proportions import Limits, t_for
from baserate._stats.table_intervals import Effective, rate, sides_of
from baserate._stats.unseen_clusters import Unseen, widened


@dataclass(frozen=True, eq=False)
class Clusters:
    """A sample's clusters, and the means that its design effects are modelled on."""

    rows: LinkedRows
    _unseen: dict[float, list[Unseen]] = field(default_factory=dict, init=False)

    @cached_property
    def counts(self) -> tuple[int, int, int]:
        """How many there are, how many hold a positive, and how many a negative."""
        held = self.rows.counts > 0
        return int(held.any(axis=1).sum()), int(held[:, 0].sum()), int(held[:, 1].sum())

    @property
    def lone(self) -> bool:
        """Whether some class lies in a single cluster."""
        return 1 in self.counts[1:]

    @cached_property
    def matter(self) -> bool:
        """False if every row is a cluster of its own."""
        return self.lone or self.counts[0] < self.rows.frequencies.sum()

    def _sizes(self, chosen: Array | slice) -> Sizes:
        rows = self.rows
        amounts = rows.amounts[chosen]
        return Sizes(rows.links[chosen], amounts, amounts * rows.weights[chosen], rows.size)

    def _ranks(self, side: Array) -> Mean:
        sizes, starts = self._sizes(side), run_starts(self.rows.scores[side])
        runs = starts.cumsum() - 1
        tied = np.bincount(runs, sizes.amounts)
        return Mean(sizes, ((tied.cumsum() - tied / 2) / tied.sum())[runs])

    @cached_property
    def ranks(self) -> list[Mean]:
        """Within each class. Their correlation stands in for that of the results at any cut-off."""
        return list(map(self._ranks, self.rows.sides))

    @cached_property
    def labels(self) -> Mean:
        """Their mean is the prevalence."""
        return Mean(self._sizes(slice(None)), self.rows.positive.astype(float))

    @cached_property
    def products(self) -> Products:
        return Products(self.rows, np.ones(self.rows.size))

    def means(self, placed: Placed, values: Sequence[Array]) -> list[Mean]:
        """In each class, of a value for every cell of a tally."""
        return [Mean(self.ranks[side].sizes, values[side][placed.cells(side)]) for side in (0, 1)]

    def class_effects(self, means: Sequence[Mean], level: float) -> list[float]:
        """Of a mean in each class, whose values follow from the ranks; and of the prevalence, if it comes third."""
        return [
            float(mean.sizes.effect(mean.plain, model.modelled(level), mean.carriers, level))
            for mean, model in zip(means, (*self.ranks, self.labels), strict=False)
        ]

    @np.errstate(divide="ignore", invalid="ignore")
    def _parts(self, run: Run, level: float) -> tuple[list[Any], dict[tuple[int, int], Any], Array]:
        """The design effect of each of `PARTS`, their correlations, and the cells as `_moved` gives them."""
        cells, products = run.cells, run.summed(self.products)
        own = linked_tables.diagonal(run.squares)
        correlations = linked_tables.correlations(cells, products, products - own)
        effects, plains = [], []
        for name, mean in zip(PARTS, (*self.ranks, self.labels), strict=True):
            u, (hits, misses) = deviations(cells, name), sides_of(name)
            plain = np.nan_to_num(form(u, products, u) / form(u, own, u), posinf=0, neginf=0)
            rarer = np.where((cells @ hits < cells @ misses)[..., None], hits, misses)
            carriers = (rarer * cells).sum(axis=-1) ** 2 / form(rarer, products, rarer)
            effects.append(mean.sizes.effect(plain, mean.modelled(level), carriers, level) if mean.sizes.count else 1.0)
            plains.append(plain)
        return effects, correlations, self._moved(cells, plains, level)

    def unseen(self, level: float) -> list[Unseen]:
        """For each class."""
        if level not in self._unseen:
            sizes, rows = self.rows.totals.sum(axis=1), self.rows.counts.sum(axis=0)
            self._unseen[level] = [Unseen.of(ranks, sizes, n, level) for ranks, n in zip(self.ranks, rows, strict=True)]
        return self._unseen[level]

    @np.errstate(divide="ignore", invalid="ignore")
    def _moved(self, cells: Array, plains: list[Any], level: float) -> Array:
        """The cells after each of `Unseen.losses` from each cell, along two new first axes."""
        found = []
        for source, target in enumerate((2, 3, 0, 1)):
            side, total = source % 2, cells[..., source] + cells[..., target]
            lost = self.unseen(level)[side].losses(cells[..., source] / total, plains[side], high=source < 2)
            found.append(cells + np.nan_to_num(total * lost)[..., None] * (np.eye(4)[target] - np.eye(4)[source]))
        return np.array(found)

    def effective(self, run: Run, independent: Effective, level: float) -> Effective:
        """A table's counts, divided by their design effects."""
        effects, correlations, moved = run.kept((self, level), partial(self._parts, run, level))

        def effect(name: str) -> Any:
            parts = linked_tables.contributions(run.cells, run.squares, name)
            whole = sum(part**2 for part in parts)
            # A part that plays no role may have no design effect.
            errors = [np.where(p**2 > 1e-20 * whole, p * np.sqrt(d), 0) for p, d in zip(parts, effects, strict=True)]
            shared = sum(np.maximum(2 * r * errors[i] * errors[j], 0) for (i, j), r in correlations.items())
            return (sum(error**2 for error in errors) + shared) / whole

        def shrunk(name: str, more: Any = 1.0) -> Effective:
            return independent.shrunk(more * run.kept((self, level, name), partial(effect, name)))

        def limits(name: str, level: float, more: Any) -> Limits:
            hits, misses = sides_of(name)
            after, before = (ratio(each @ hits, each @ (hits + misses)) for each in (moved, run.cells))
            falls, rises = (np.fmax.reduce(each, initial=0) for each in (before - after, after - before))
            return widened(rate(shrunk(name, more), name, level), rate(independent, name, level), falls, rises)

        with_prevalence = np.hypot(correlations[0, 2], correlations[1, 2])
        return Effective(lambda name: shrunk(name).counts(name), correlations[0, 1], with_prevalence, limits)

    @np.errstate(divide="ignore", invalid="ignore")
    def korn_graubard(self, run: Run, name: str, level: float) -> Limits:
        """A rate is taken among its own class's clusters, and any other proportion among all."""
        hits, misses = sides_of(name)
        counts = self.rows.counts[:, (hits + misses).reshape(2, 2).any(axis=0)].sum(axis=1)
        clusters, u = np.count_nonzero(counts), deviations(run.cells, name)
        hit, miss = run.cells @ hits, run.cells @ misses
        spread = form(u, run.summed(self.products), u) * ratio(clusters, clusters - 1)
        independent = (hit + miss) ** 2 / (run.squares @ (hits + misses))
        size = np.where(spread > 1e-12 * hit * miss / independent, hit * miss / spread, independent)
        size = size * (t_for(level, counts.sum() - 1) / t_for(level, clusters - 1)) ** 2
        return proportions.exact(*proportions.resized(hit, miss, size), level)

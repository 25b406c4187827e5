"""Rows whose errors are correlated because they share a *link*: a cluster, or a band of partial verification.

Cell totals do not determine their variances, so a tally of such rows keeps the means to pass over the rows again.
Every vector of cells here is in the order tp, fp, fn, tn, along the last axis.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from baserate._formulas.caches import Memo
from baserate._formulas.class_rows import ClassRows
from baserate._formulas.measures import Cells
from baserate._formulas.ordering import run_starts, sort_with_rows
from baserate._formulas.parallel import Array
from baserate._formulas.passes import Block, HeldRows, ScoreRows, Sums, held, links_of

# Maps a link's flagged positives, flagged negatives, all positives and all negatives to its four cells.
_TO_CELLS = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [-1, 0, 1, 0], [0, -1, 0, 1]])
# The products of those four that depend on the cut-off.
_CHANGING = ((0, 0), (1, 1), (0, 1), (0, 2), (0, 3), (1, 2), (1, 3))


@dataclass(frozen=True, eq=False)
class LinkedRows:
    """Rows whose `links` number their clusters or bands from 0, with the cut-offs at which they can be split.

    A *place* counts these descending `cuts`, and flags the rows that reach the last of them. Place 0 flags none.
    """

    source: ScoreRows
    cuts: Array

    @classmethod
    def of(cls, positives: ClassRows, negatives: ClassRows) -> "LinkedRows":
        """Link rows in memory. Each has a cut of its own, so a place is a number of rows."""
        scores = np.concatenate([positives.scores, negatives.scores])
        scores.sort()
        return cls(HeldRows((positives, negatives)), scores[::-1])

    @cached_property
    def size(self) -> int:
        return self.source.link_count

    @cached_property
    def _by_link(self) -> Array:
        size = self.size

        def task(block: Block) -> list[Sums]:
            return [Sums(links_of(side), side.summed_columns, size) for side in block.by_class]

        return np.stack(self.source.run(task), axis=-1)

    @property
    def counts(self) -> Array:
        """The number of rows, with a row for each link and a column each for positives and negatives."""
        return np.asarray(self._by_link[0])

    @property
    def totals(self) -> Array:
        """Likewise, the sum of the weights."""
        return np.asarray(self._by_link[len(self._by_link) // 2])

    @property
    def squares(self) -> Array:
        """Likewise, the sum of the squared weights."""
        return np.asarray(self._by_link[-1])

    @cached_property
    def largest(self) -> float:
        """The most rows that one link has."""
        return float(self.counts.sum(axis=1).max(initial=1))

    def flagged(self, start: int, stop: int) -> Array:
        """Return the `totals` of the rows between two places."""
        if start == stop:
            return np.zeros((self.size, 2))
        lowest, beyond, size = self.cuts[stop - 1], self.cuts[start - 1] if start else None, self.size

        def sums(side: ClassRows) -> Sums:
            chosen = side.scores >= lowest
            side = side.take(np.flatnonzero(chosen if beyond is None else chosen & (side.scores < beyond)))
            return Sums(links_of(side), [side.weights], size)

        return np.concatenate(self.source.run(lambda block: list(map(sums, block.by_class)))).T

    def place_of(self, cuts: Any) -> Any:
        return len(self.cuts) - self.cuts[::-1].searchsorted(cuts)

    @cached_property
    def in_order(self) -> ClassRows:
        """Both classes' rows, the highest score first. They must be in memory."""
        rows = ClassRows.joined(held(self.source))
        return rows.take(sort_with_rows(rows.scores)[1][::-1])

    @property
    def weights(self) -> Array:
        """The sampling weights of the rows `in_order`."""
        weights = self.in_order.sampling_weights
        return np.ones(len(self.cuts)) if weights is None else weights

    def heaviest(self, start: Any, stop: Any) -> tuple[Any, Any]:
        """Return the largest weight in rows `start` to `stop`, and the largest among the rest. It is 0 for no rows."""
        before, after = self._running_heaviest
        if not np.any(start):
            return before[stop], after[stop]
        within = [self.weights[a:b].max(initial=0) for a, b in np.broadcast(start, stop)]
        return np.reshape(within, np.shape(stop)), np.maximum(before[start], after[stop])

    @cached_property
    def _running_heaviest(self) -> tuple[Array, Array]:
        """The largest weight before each position, and from each position on."""
        padded = np.r_[0, self.weights, 0]
        return np.maximum.accumulate(padded)[:-1], np.maximum.accumulate(padded[::-1])[::-1][1:]


@dataclass(frozen=True, eq=False)
class CellProducts:
    """Sums, over the links, `scale` times the outer product of each link's four cells.

    Call it with the places between which rows are flagged, or with arrays of them, to get a 4x4 matrix for each. With
    a scale of 1, this is the middle of the sandwich estimator of the cells' covariance.
    """

    rows: LinkedRows
    scale: Array
    _memo: Memo = field(default_factory=Memo, init=False)

    def __call__(self, start: Any, stop: Any) -> Array:
        if not np.ndim(stop):
            return self._of_range(start, stop)
        if np.any(start):
            return np.array(list(map(self._of_range, start, stop)))
        products = np.empty((len(stop), 4, 4))
        products[:, 2:, 2:] = self._of_totals
        for (i, j), running in zip(_CHANGING, self._cumulative, strict=True):
            products[:, i, j] = products[:, j, i] = running[stop]
        return np.asarray(_TO_CELLS @ products @ _TO_CELLS.T)

    def _of_range(self, start: int, stop: int) -> Array:
        def make() -> Array:
            flagged = self.rows.flagged(start, stop)
            cells = np.hstack([flagged, self.rows.totals - flagged])
            return np.asarray((cells.T * self.scale) @ cells)

        return self._memo.get_or_make((int(start), int(stop)), make)

    @cached_property
    def _of_totals(self) -> Array:
        return np.asarray((self.rows.totals.T * self.scale) @ self.rows.totals)

    @cached_property
    def _cumulative(self) -> Array:
        """The `_CHANGING` products at every place."""
        ascending, totals, scale = np.ascontiguousarray(self.rows.cuts[::-1]), self.rows.totals, self.scale

        def task(block: Block) -> list[Sums]:
            rows = ClassRows.joined(block.by_class)
            scores, order = sort_with_rows(rows.scores)
            # Rows below every cut go to a last place, which nothing asks for.
            places, order = (len(ascending) + 1 - ascending.searchsorted(scores, "right"))[::-1], order[::-1]
            links, amounts, positive = links_of(rows)[order], rows.weights_or_ones[order], order < block.lines[0]
            changes = _product_changes(links, [amounts * positive, amounts * ~positive], totals)
            return [Sums(places, [change * scale[links] for change in changes], len(ascending) + 2)]

        return np.asarray(self.rows.source.run(task, whole_links=True)[0].cumsum(axis=1))


def _product_changes(links: Array, steps: list[Array], totals: Array) -> list[Array]:
    """Return what flagging each row in turn adds to the `_CHANGING` products. `steps` has its weight in each class."""
    ordered, order = sort_with_rows(links)
    firsts, before = np.maximum.accumulate(np.arange(len(links)) * run_starts(ordered)), np.empty((2, len(links)))
    for step, own in zip(steps, before, strict=True):
        running = np.r_[0, step[order].cumsum()]
        own[order] = running[:-1] - running[firsts]
    return [
        *(steps[i] * (2 * before[i] + steps[i]) for i in (0, 1)),
        steps[0] * before[1] + steps[1] * before[0],
        *(steps[i] * totals[links, j] for i in (0, 1) for j in (0, 1)),
    ]


@dataclass(frozen=True, eq=False)
class CornerPositions:
    """The place of each of a tally's corners among its rows.

    `levels` are those that the tally was counted at. If it was merged since, `corners` are the ones that it kept.
    """

    rows: LinkedRows
    levels: Array
    through: Array
    corners: Array | None = None

    @classmethod
    def of(cls, rows: LinkedRows, levels: Array) -> "CornerPositions":
        # Ascending keys are several times faster to search for.
        return cls(rows, levels, np.r_[0, rows.place_of(levels[::-1])[::-1]])

    def merged(self, corners: Array) -> "CornerPositions":
        kept = corners if self.corners is None else self.corners[corners]
        return CornerPositions(self.rows, self.levels, self.through[corners], kept)


@dataclass(frozen=True, eq=False)
class FlaggedRows:
    """The places, `start` and `stop`, between which a table flags the rows; or arrays of them, for many tables.

    `cells` and `squares` are those rows' table as observed. They stay so when the table is corrected for optimism.
    """

    rows: LinkedRows
    start: Any
    stop: Any
    cells: Array
    squares: Array
    # What all of the table's measures share.
    memo: Memo = field(default_factory=Memo, init=False)

    @classmethod
    def of(cls, rows: LinkedRows, start: Any, stop: Any, cells: Cells, squares: Cells | None) -> "FlaggedRows":
        return cls(rows, start, stop, _as_vector(cells), _as_vector(squares or cells))

    def cell_products(self, products: CellProducts) -> Any:
        """Evaluate `products` for these rows, once."""
        return self.memo.get_or_make(products, lambda: products(self.start, self.stop))


def _as_vector(cells: Cells) -> Array:
    return np.stack(np.broadcast_arrays(*cells), axis=-1).astype(float)

"""Rows whose errors are correlated because they share a *link*: a cluster, or a band of partial verification.

Cell totals do not determine their variances, so a tally of such rows keeps the rows themselves, in order of score.
Every vector of cells here is in the order tp, fp, fn, tn, along the last axis.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from baserate._formulas.caches import Memo
from baserate._formulas.measures import Cells
from baserate._formulas.ordering import run_starts, sort_with_rows
from baserate._formulas.parallel import Array

# Maps a link's flagged positives, flagged negatives, all positives and all negatives to its four cells.
_TO_CELLS = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [-1, 0, 1, 0], [0, -1, 0, 1]])


@dataclass(frozen=True, eq=False)
class LinkedRows:
    """Both classes' rows, the highest score first. `links` numbers each row's cluster or band, from 0."""

    scores: Array
    positive: Array
    links: Array
    frequencies: Array
    weights: Array

    @classmethod
    def ordered(cls, scores: Array, *columns: Array) -> "LinkedRows":
        """Sort the rows by score. `columns` are the remaining fields, in order."""
        ascending, rows = sort_with_rows(scores)
        return cls(ascending[::-1], *(column.take(rows[::-1]) for column in columns))

    @cached_property
    def amounts(self) -> Array:
        """Each row's frequency times its sampling weight."""
        return np.asarray(self.frequencies * self.weights)

    @cached_property
    def sides(self) -> tuple[Array, Array]:
        """The positions of the positives, and those of the negatives."""
        return np.flatnonzero(self.positive), np.flatnonzero(~self.positive)

    @cached_property
    def size(self) -> int:
        return int(self.links.max(initial=-1)) + 1

    def sum_by_link(self, values: Array, part: slice = slice(None)) -> Array:
        """Sum the values of these rows, with a row for each link and a column each for positives and negatives."""
        places = 2 * self.links[part] + ~self.positive[part]
        return np.bincount(places, values[part], 2 * self.size).reshape(-1, 2)

    @cached_property
    def totals(self) -> Array:
        """The total weight of each link's positives and negatives."""
        return self.sum_by_link(self.amounts)

    @cached_property
    def counts(self) -> Array:
        """The numbers of positive and negative rows in each link."""
        return self.sum_by_link(self.frequencies)

    def count_reaching(self, cuts: Any, *, strictly: bool = False) -> Any:
        """Count the rows at or above each cut, or strictly above it."""
        return len(self.scores) - self.scores[::-1].searchsorted(cuts, "right" if strictly else "left")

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

    Call it with the range of rows that are flagged, or with arrays of ranges, to get a 4x4 matrix for each. With a
    scale of 1, this is the middle of the sandwich estimator of the cells' covariance.
    """

    rows: LinkedRows
    scale: Array

    def __call__(self, start: Any, stop: Any) -> Array:
        if not np.ndim(stop):
            return self._of_range(start, stop)
        if np.any(start):
            return np.array(list(map(self._of_range, start, stop)))
        products = np.empty((len(stop), 4, 4))
        products[:, 2:, 2:] = self._of_totals
        for (i, j), running in self._cumulative.items():
            products[:, i, j] = products[:, j, i] = running[stop]
        return np.asarray(_TO_CELLS @ products @ _TO_CELLS.T)

    def _of_range(self, start: int, stop: int) -> Array:
        flagged = self.rows.sum_by_link(self.rows.amounts, slice(start, stop))
        cells = np.hstack([flagged, self.rows.totals - flagged])
        return np.asarray((cells.T * self.scale) @ cells)

    @cached_property
    def _of_totals(self) -> Array:
        return np.asarray((self.rows.totals.T * self.scale) @ self.rows.totals)

    @cached_property
    def _cumulative(self) -> dict[tuple[int, int], Array]:
        """The entries that depend on the cut-off, for every number of flagged rows at once."""
        rows = self.rows
        links, order = sort_with_rows(rows.links)
        firsts = np.maximum.accumulate(np.arange(len(links)) * run_starts(links))
        steps, before = [rows.amounts * rows.positive, rows.amounts * ~rows.positive], np.empty((2, len(links)))
        for step, own in zip(steps, before, strict=True):
            running = np.r_[0, step[order].cumsum()]
            own[order] = running[:-1] - running[firsts]
        changes = {(i, i): steps[i] * (2 * before[i] + steps[i]) for i in (0, 1)}
        changes[0, 1] = steps[0] * before[1] + steps[1] * before[0]
        changes |= {(i, 2 + j): steps[i] * rows.totals[rows.links, j] for i in (0, 1) for j in (0, 1)}
        return {place: np.r_[0, (change * self.scale[rows.links]).cumsum()] for place, change in changes.items()}


@dataclass(frozen=True, eq=False)
class CornerPositions:
    """The positions of a tally's corners among its rows.

    `through[k]` rows of both classes are flagged at corner k, and `above[k]` lie strictly above the next level down.
    """

    rows: LinkedRows
    through: Array
    above: Array

    @classmethod
    def of(cls, rows: LinkedRows, levels: Array) -> "CornerPositions":
        # Ascending keys are several times faster to search for.
        through, above = (rows.count_reaching(levels[::-1], strictly=strictly)[::-1] for strictly in (False, True))
        return cls(rows, np.r_[0, through], np.r_[above, len(rows.scores)])

    def merged(self, corners: Array) -> "CornerPositions":
        return CornerPositions(self.rows, self.through[corners], self.above[corners])

    def cells(self, side: int) -> Array:
        """Return the cell of each row of one class (`side` 0 is the positives), in the order of `Steps.cell_totals`."""
        sizes = np.diff(np.column_stack([self.through, self.above]).ravel())
        cells = np.arange(len(sizes)).repeat(sizes)[self.rows.sides[side]]
        # Gaps and levels alternate, and positives lie only on the levels.
        return cells >> 1 if side == 0 else cells


@dataclass(frozen=True, eq=False)
class FlaggedRows:
    """The range of rows, `start` to `stop`, that a table flags; or arrays of ranges, for many tables.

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

"""Passes over rows, for what a tally does not determine: the pairing of scores, and clusters.

A *task* turns a block of rows into totals, which add across blocks. So one formula serves rows in memory, a file that
is read again, and Spark. Spark's executors are sent a task with all that it refers to, which must be NumPy arrays and
plain functions or classes: no tally, and no module of this package.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from baserate._formulas.class_rows import ClassRows
from baserate._formulas.ordering import Locator, distinct
from baserate._formulas.parallel import BLOCK, Array, add_at, pipelined


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows. `scores` has the positives and the negatives of each score, all with the same weights and links.

    `starts` counts each class's rows in the blocks before. `miss_costs` are those of the positives.
    """

    scores: Sequence[Sequence[ClassRows]]
    starts: tuple[int, int] = (0, 0)
    miss_costs: Array | None = None

    @property
    def by_class(self) -> Sequence[ClassRows]:
        return self.scores[0]

    @property
    def lines(self) -> tuple[int, int]:
        """The numbers of stored rows, whatever their frequencies."""
        return len(self.by_class[0].scores), len(self.by_class[1].scores)

    @classmethod
    def joined(cls, blocks: Sequence["Block"]) -> "Block":
        by_score = zip(*(block.scores for block in blocks), strict=True)
        return cls([list(map(ClassRows.joined, zip(*each, strict=True))) for each in by_score])

    def take(self, chosen: Sequence[Array | slice]) -> "Block":
        """Keep the chosen positives and the chosen negatives."""
        scores = [[side.take(own) for side, own in zip(each, chosen, strict=True)] for each in self.scores]
        return Block(scores, self.starts, None if self.miss_costs is None else self.miss_costs[chosen[0]])

    def pieces(self) -> Iterator["Block"]:
        """Split the rows into blocks that fit the CPU cache."""
        count = max(1, -(-max(self.lines) // BLOCK))
        for i in range(count):
            positives, negatives = (slice(n * i // count, n * (i + 1) // count) for n in self.lines)
            starts = self.starts[0] + positives.start, self.starts[1] + negatives.start
            yield replace(self.take((positives, negatives)), starts=starts)


@dataclass(frozen=True, eq=False)
class Sums:
    """Values to add up under `keys`, which are below `size`. A value of None is 1. The total has a row for each."""

    keys: Array
    values: Sequence[Array | None]
    size: int


@dataclass(frozen=True, eq=False)
class Lines:
    """Columns to keep. The total is a list of them, each joined over the blocks and then passed through `condense`."""

    columns: Sequence[Array]
    condense: Callable[[Array], Array] | None = None


Task = Callable[[Block], Sequence[Sums | Lines]]


def _joined(parts: Sequence[Lines]) -> Lines:
    condense, columns = parts[0].condense, map(np.concatenate, zip(*(part.columns for part in parts), strict=True))
    return Lines(list(map(condense, columns) if condense else columns), condense)


def total(results: Iterable[Sequence[Sums | Lines]]) -> list[Any]:
    """Add up what a task gave for each block, in order."""
    totals: dict[int, Any] = {}
    for result in results:
        for i, part in enumerate(result):
            if isinstance(part, Lines):
                parts = totals.setdefault(i, [])
                parts.append(part)
                if part.condense:
                    totals[i] = [_joined(parts)]
                continue
            if i not in totals:
                # A key's sums lie side by side, so that they share one fetch from memory.
                totals[i] = np.zeros((part.size, len(part.values))).T
            for row, values in zip(totals[i], part.values, strict=True):
                add_at(row, part.keys, 1 if values is None else values)
    return [_joined(each).columns if isinstance(each, list) else each for each in totals.values()]


class ScoreRows(ABC):
    """One score's rows, wherever they are kept."""

    @property
    @abstractmethod
    def lines(self) -> tuple[int, int]:
        """Each class's number of stored rows, whatever their frequencies."""

    @property
    @abstractmethod
    def link_count(self) -> int:
        """A number above every link."""

    @abstractmethod
    def run(
        self, task: Task, others: Sequence["ScoreRows"] = (), *, whole_links: bool = False, in_order: bool = False
    ) -> list[Any]:
        """Make a pass, and return the `total` of a task. `others` are more scores of the same rows.

        With `whole_links`, no link is split between blocks. A block's `starts` are right only with `in_order`.
        """


@dataclass(frozen=True, eq=False)
class HeldRows(ScoreRows):
    """Rows in memory."""

    by_class: Sequence[ClassRows]
    miss_costs: Array | None = None

    @property
    def lines(self) -> tuple[int, int]:
        return Block([self.by_class]).lines

    @property
    def link_count(self) -> int:
        return 1 + max(-1 if side.links is None else int(side.links.max(initial=-1)) for side in self.by_class)

    def run(
        self, task: Task, others: Sequence[ScoreRows] = (), *, whole_links: bool = False, in_order: bool = False
    ) -> list[Any]:
        block = Block([self.by_class, *map(held, others)], miss_costs=self.miss_costs)
        if whole_links or max(block.lines) <= BLOCK:
            return total([task(block)])
        return total(pipelined(task, block.pieces()))


def held(rows: ScoreRows) -> Sequence[ClassRows]:
    """Return the positives and the negatives of rows that are known to be in memory."""
    assert isinstance(rows, HeldRows)
    return rows.by_class


def links_of(side: ClassRows) -> Array:
    """Return each row's link. Rows without links all share the first."""
    return np.zeros(len(side.scores), np.intp) if side.links is None else side.links


def scrambled(numbers: Array, salt: int = 0) -> Array:
    """Hash 64-bit integers to uint64 values that pass for random. Different numbers get different hashes."""
    bits = numbers.view(np.uint64) + np.uint64((salt + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits ^= bits >> np.uint64(30)
        bits *= np.uint64(multiplier)
    bits ^= bits >> np.uint64(31)
    return np.asarray(bits)


class LazyLocator:
    """A `Locator` that is built where it is first used, so that a task travels without the lookup table."""

    def __init__(self, levels: Array, rows: ScoreRows) -> None:
        self._levels, self._rows = np.ascontiguousarray(levels), sum(rows.lines)
        self._locate: Locator | None = None

    def __call__(self, scores: Array) -> Array:
        if not len(scores):
            return np.zeros(0, np.intp)
        self._locate = self._locate or Locator(self._levels, self._rows)
        return self._locate(scores)


class CellLookup:
    """Gives each row of a class its cell's entry in that class's table, which is in the order of `Steps.cell_totals`.

    `levels` are a tally's, and `corners` those that it is merged to, if any. A merged level keeps the gap above its
    highest original level, and all rows from there to its lowest are tied on it.
    """

    def __init__(self, rows: ScoreRows, tables: Sequence[Array], levels: Array, corners: Array | None = None) -> None:
        edges, (positive, negative) = levels[::-1], (table[::-1] for table in tables)
        if corners is not None:
            lows, tops = levels[corners[:0:-1] - 1], levels[corners[-2::-1]]
            edges = distinct(np.concatenate([lows, tops]))
            reached = lows.searchsorted(edges, "right")
            cells = np.zeros(2 * len(edges) + 1, np.intp)
            cells[1::2] = reached + tops.searchsorted(edges)
            cells[2::2] = reached + tops.searchsorted(edges, "right")
            positive, negative = positive[reached - 1], negative[cells]
        self._locate, self._tables = LazyLocator(edges, rows), list(map(np.ascontiguousarray, (positive, negative)))

    def __call__(self, side: int, scores: Array) -> Array:
        cells = self._locate(scores)
        return np.asarray(self._tables[side].take(cells if side else cells >> 1, mode="clip"))


def cell_numbers(rows: ScoreRows, levels: Array, corners: Array | None = None) -> CellLookup:
    """Return the lookup of each row's cell, counted from 1."""
    size = len(levels) if corners is None else len(corners) - 1
    return CellLookup(rows, [np.arange(1, size + 1), np.arange(1, 2 * size + 2)], levels, corners)

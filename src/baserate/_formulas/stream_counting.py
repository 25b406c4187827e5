"""Counting a stream of rows in one pass, without sorting.

For a sample in groups, `BandTotals` counts every group at fixed cut-offs, and `GroupLevels` lets one `TallyBuilder`
count every group's whole curve.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from baserate._formulas.class_rows import ClassRows
from baserate._formulas.counting import TallyBuilder
from baserate._formulas.linked import CornerPositions, LinkedRows
from baserate._formulas.measures import Cells
from baserate._formulas.ordering import distinct
from baserate._formulas.parallel import Array
from baserate._formulas.passes import Block, LazyLocator, ScoreRows, Sums
from baserate._formulas.tally import Study, Tally


def padded_sum(first: Array, second: Array) -> Array:
    """Add two arrays with a row for each group, where one may lack the last groups of the other."""
    longer, shorter = (first, second) if len(first) > len(second) else (second, first)
    total = longer.copy()
    total[: len(shorter)] += shorter
    return total


@dataclass(frozen=True, eq=False)
class BandTotals:
    """Each group's totals in the bands of score between the ascending `cuts`.

    The axes of `totals` are the group; the class, positives first; the band, lowest first; and the quantity. That is
    the number of rows and, with sampling weights, also the sum of the weights and the sum of their squares.
    """

    cuts: Sequence[float]
    totals: Array

    @classmethod
    def of(cls, by_class: Sequence[ClassRows], cuts: Sequence[float], groups: int) -> "BandTotals":
        """Count one block of rows, whose `links` are their groups."""
        bands, sides = len(cuts) + 1, []
        for side in by_class:
            assert side.links is not None
            places = np.multiply(side.links, bands, dtype=np.intp)
            for cut in cuts:
                places += side.scores >= cut
            sums = (np.bincount(places, each, groups * bands) for each in side.summed_columns)
            sides.append([each.reshape(groups, bands) for each in sums])
        return cls(cuts, np.array(sides, float).transpose(2, 0, 3, 1))

    def __add__(self, other: "BandTotals") -> "BandTotals":
        return BandTotals(self.cuts, padded_sum(self.totals, other.totals))

    def sizes(self, group: int) -> tuple[int, int]:
        positives, negatives = self.totals[group, :, :, 0].sum(axis=1)
        return int(positives), int(negatives)

    def tables_at_cuts(self, group: int | None) -> dict[float, Study]:
        """Return a group's 2x2 table at each cut. A group of None is all the groups together."""
        positive, negative = self.totals.sum(axis=0) if group is None else self.totals[group]
        tables = {}
        for i, cut in enumerate(self.cuts, 1):
            parts = positive[i:], negative[i:], positive[:i], negative[:i]
            rows, *weights = (Cells(*cells) for cells in np.transpose([part.sum(axis=0) for part in parts]).tolist())
            tables[cut] = Study(*weights) if weights else Study(rows.map(int))
        return tables


class GroupLevels:
    """All the groups' levels as one ascending array of integer `keys`, so that one lookup serves every group.

    A row's key encodes its group and its cell among the whole sample's `levels`. Each group's range starts with a key
    that no row has, which keeps its negatives apart from the previous group's.
    """

    def __init__(self, levels: Array, groups: Array, scores: Array) -> None:
        """`groups` and `scores` describe the positive rows only."""
        self._levels, self.width = levels, 2 * len(levels) + 2
        starts = np.arange(int(groups.max(initial=-1)) + 2) * self.width
        self.keys = distinct(np.concatenate([starts, self.key(groups, 2 * levels.searchsorted(scores) + 1)]))
        self._starts = self.keys.searchsorted(starts)

    def key(self, groups: Array, cells: Array) -> Array:
        keys = np.multiply(groups, self.width, dtype=np.int64)
        keys += cells
        keys += 1
        return keys

    def tally(self, counter: TallyBuilder, bands: BandTotals, group: int) -> Tally:
        """Extract one group's tally from a builder whose levels are the `keys`."""
        positives, negatives = bands.sizes(group)
        if positives:
            own = slice(self._starts[group] + 1, self._starts[group + 1])
            tally = counter.part(own, positives + negatives).tally(positives, negatives)
            return replace(tally, levels=self._levels[tally.levels % self.width // 2 - 1])
        rows, *weights = bands.totals[group, 1].sum(axis=0)[:, None]
        alone = TallyBuilder(self._levels[:0], negatives, weighted=bool(weights))
        alone.add(False, np.zeros(1, int), *(weights or [rows]))
        return alone.tally(0, negatives)


def cuts_in_type(cuts: Sequence[float], dtype: np.dtype[Any]) -> Array:
    """Convert cuts to the scores' type, dropping those that lie above every integer of it."""
    if dtype.kind == "f":
        return np.array(cuts, dtype)
    limits = np.iinfo(dtype)
    return np.array([max(cut, limits.min) for cut in cuts if cut <= limits.max], dtype)


def recount(rows: ScoreRows, wider: Tally, cuts: Sequence[Array]) -> tuple[Tally, list[Study]]:
    """Tally some rows of a `wider` tally, and count them at each cut, which is an array of one score or none."""
    edges = distinct(np.concatenate([wider.levels, *cuts]))
    locate, size = LazyLocator(edges, rows), 2 * len(edges) + 1

    def task(block: Block) -> list[Sums]:
        return [Sums(locate(side.scores), side.summed_columns, size) for side in block.by_class]

    positives, negatives = rows.run(task)
    kept, sizes = positives[0, 1::2] > 0, (int(positives[0].sum()), int(negatives[0].sum()))
    # An edge without a positive is no level, so it joins the gaps beside it.
    cells = np.r_[0, kept.repeat(2)].cumsum()
    builder = TallyBuilder(edges[kept], sum(sizes), weighted=len(positives) > 1)
    for positive, (counts, *weights) in ((True, positives), (False, negatives)):
        builder.add(positive, cells[counts > 0], *(each[counts > 0] for each in weights or [counts]))
    studies: list[Study] = []
    for cut in cuts:
        first = 2 * edges.searchsorted(cut[0]) + 1 if len(cut) else size
        bands = [[side[:, :first].sum(axis=1), side[:, first:].sum(axis=1)] for side in (positives, negatives)]
        studies += BandTotals([0], np.array([bands])).tables_at_cuts(0).values()
    tally = builder.tally(*sizes)
    if wider.placed:
        tally = replace(tally, placed=CornerPositions.of(LinkedRows(rows, tally.levels), tally.levels))
    return tally, studies

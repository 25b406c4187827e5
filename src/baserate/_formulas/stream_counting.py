"""Counting a stream of rows in one pass, without sorting.

For a sample in groups, `BandTotals` counts every group at fixed cut-offs, and `GroupLevels` lets one `TallyBuilder`
count every group's whole curve.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from baserate._formulas.counting import ClassRows, TallyBuilder
from baserate._formulas.measures import Cells
from baserate._formulas.ordering import distinct
from baserate._formulas.parallel import Array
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
            amounts = [side.frequencies, *([] if side.sampling_weights is None else [side.weights, side.squares])]
            sides.append([np.bincount(places, each, groups * bands).reshape(groups, bands) for each in amounts])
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

"""Counting many groups in one pass, in whatever order their rows come. Groups are numbered from 0."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from baserate._stats.blocks import Array
from baserate._stats.counting import ClassRows, Counter
from baserate._stats.measures import Cells
from baserate._stats.ordering import distinct
from baserate._stats.tally import Study, Tally


def padded_sum(first: Array, second: Array) -> Array:
    """Of totals with a row for each group, where one has met more groups than the other."""
    longer, shorter = (first, second) if len(first) > len(second) else (second, first)
    total = longer.copy()
    total[: len(shorter)] += shorter
    return total


@dataclass(frozen=True, eq=False)
class Bands:
    """The totals between ascending `cuts`.

    Their axes are the group; the class, positives first; how many cuts a score reaches; and the amount: rows, and with
    sampling weights also those and their squares.
    """

    cuts: Sequence[float]
    totals: Array

    @classmethod
    def of(cls, by_class: Sequence[ClassRows], cuts: Sequence[float], groups: int) -> "Bands":
        """The rows' links are their groups."""
        bands, sides = len(cuts) + 1, []
        for side in by_class:
            assert side.links is not None
            places = np.multiply(side.links, bands, dtype=np.intp)
            for cut in cuts:
                places += side.scores >= cut
            amounts = [side.frequencies, *([] if side.sampling_weights is None else [side.weights, side.squares])]
            sides.append([np.bincount(places, each, groups * bands).reshape(groups, bands) for each in amounts])
        return cls(cuts, np.array(sides, float).transpose(2, 0, 3, 1))

    def __add__(self, other: "Bands") -> "Bands":
        return Bands(self.cuts, padded_sum(self.totals, other.totals))

    def _of(self, group: int | None) -> Array:
        return np.asarray(self.totals.sum(axis=0) if group is None else self.totals[group])

    def sizes(self, group: int) -> tuple[int, int]:
        positives, negatives = self.totals[group, :, :, 0].sum(axis=1)
        return int(positives), int(negatives)

    def named(self, group: int | None) -> dict[float, Study]:
        """The table at each cut. None is all the groups together."""
        (positive, negative), found = self._of(group), {}
        for i, cut in enumerate(self.cuts, 1):
            parts = positive[i:], negative[i:], positive[:i], negative[:i]
            rows, *weights = (Cells(*cells) for cells in np.transpose([part.sum(axis=0) for part in parts]).tolist())
            found[cut] = Study(*weights) if weights else Study(rows.map(int))
        return found


class GroupLevels:
    """Every group's levels in one ascending line of whole numbers, so that one lookup serves all the groups.

    A row's key is its group and its cell among the whole sample's `levels`. A key that no row has starts each group.
    """

    def __init__(self, levels: Array, groups: Array, scores: Array) -> None:
        """`groups` and `scores` are those of the positives."""
        self._levels, self.width = levels, 2 * len(levels) + 2
        starts = np.arange(int(groups.max(initial=-1)) + 2) * self.width
        self.keys = distinct(np.concatenate([starts, self.key(groups, 2 * levels.searchsorted(scores) + 1)]))
        self._starts = self.keys.searchsorted(starts)

    def key(self, groups: Array, cells: Array) -> Array:
        keys = np.multiply(groups, self.width, dtype=np.int64)
        keys += cells
        keys += 1
        return keys

    def tally(self, counter: Counter, bands: Bands, group: int) -> Tally:
        """From a counter whose levels are the `keys`."""
        positives, negatives = bands.sizes(group)
        if positives:
            own = slice(self._starts[group] + 1, self._starts[group + 1])
            tally = counter.part(own, positives + negatives).tally(positives, negatives)
            return replace(tally, levels=self._levels[tally.levels % self.width // 2 - 1])
        rows, *weights = bands.totals[group, 1].sum(axis=0)[:, None]
        alone = Counter(self._levels[:0], negatives, weighted=bool(weights))
        alone.add(False, np.zeros(1, int), *(weights or [rows]))
        return alone.tally(0, negatives)

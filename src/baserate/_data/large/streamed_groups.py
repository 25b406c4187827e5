"""What the passes over a scan do besides, when its rows are grouped."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from baserate._data import labels
from baserate._data.counted import CountedScore, Streamed
from baserate._data.large import refusals
from baserate._data.large.grouping import GroupIds
from baserate._data.large.scan import Block, Scan
from baserate._data.large.survey import Labelling
from baserate._data.rows import LeftOut, Scored, absent
from baserate._stats.blocks import Array
from baserate._stats.counting import ClassRows, Counter
from baserate._stats.grouped import Bands, GroupLevels, padded_sum
from baserate._stats.locate import Locator
from baserate._stats.ordering import run_starts
from baserate._text.messages import msg
from baserate._text.progress import progress

_FEWEST_TO_COMPACT = 1 << 21


class Pairs:
    """The positives' groups and scores. Repeats go whenever the list has doubled."""

    def __init__(self) -> None:
        self._parts: list[tuple[Array, Array]] = []
        self._size, self._room = 0, _FEWEST_TO_COMPACT

    def add(self, groups: Array, scores: Array) -> None:
        self._parts.append((groups, scores))
        self._size += len(groups)
        if self._size > self._room:
            groups, scores = self.joined()
            order = np.lexsort((scores, groups))
            kept = order[run_starts(groups[order]) | run_starts(scores[order])]
            self._parts, self._size = [(groups[kept], scores[kept])], len(kept)
            self._room = max(self._room, 2 * len(kept))

    def joined(self) -> tuple[Array, Array]:
        groups, scores = map(np.concatenate, zip(*self._parts, strict=True))
        return groups, scores


@dataclass(frozen=True, eq=False)
class Totals:
    """A block's, with a row for each group."""

    bands: Bands
    left_out: Array

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(self.bands + other.bands, padded_sum(self.left_out, other.left_out))


class Grouped:
    def __init__(self, scan: Scan, labelling: Labelling, ids: GroupIds, levels: GroupLevels, rows: int) -> None:
        self._scan, self._labelling, self._ids, self._levels = scan, labelling, ids, levels
        self._locate = Locator(levels.keys, labelling.rows)
        self._counter = Counter(levels.keys, rows, weighted=scan.roles.sample_weight is not None)
        ids.forget_spellings()

    def numbered(self, blocks: Iterator[Block]) -> Iterator[Block]:
        return (replace(block, links=self._ids.of(block.by)) for block in blocks)

    def cells(self, part: ClassRows, whole_cells: Array) -> Array:
        assert part.links is not None
        return self._locate(self._levels.key(part.links, whole_cells))

    def add(self, positive: bool, cells: Array, part: ClassRows) -> None:
        if positive and not (cells & 1).all():
            raise refusals.changed()
        self._counter.add(positive, cells, part.weights, part.squares)

    def totals(self, block: Block, scored: Scored, cuts: Sequence[float]) -> Totals:
        assert block.links is not None
        size = int(block.links.max()) + 1
        left_out = np.zeros((size, 3))
        if scored.left_out != LeftOut():
            rows, unscored = self._labelling.rows_of(block), absent(block.numbers[self._scan.roles.scores[0]])
            for column, kind in enumerate((labels.POSITIVE, labels.NEGATIVE, labels.MISSING)):
                if kind == labels.MISSING or unscored is not None:
                    lost = rows.in_play((rows.classes == kind) & (kind == labels.MISSING or unscored))
                    left_out[:, column] = np.bincount(block.links[lost], rows.stands_for(lost), size)
        return Totals(Bands.of(scored.by_class, cuts, size), left_out)

    def _recount(self, cuts: Sequence[float], groups: Array) -> Bands:
        size, total = len(self._ids), None
        with progress(msg("Counting the groups without positives")) as advance:
            for block in self.numbered(self._scan.where_grouped_by(self._ids.values_in(groups)).blocks(advance)):
                if (scored := self._labelling.scored(block)) is None or len(self._ids) > size:
                    raise refusals.changed()
                bands = Bands.of(scored.by_class, cuts, size)
                total = total + bands if total else bands
        if total is None:
            raise refusals.changed()
        return total

    def finish(self, whole: CountedScore, totals: Totals) -> Streamed:
        return self._ids.finish(whole, self._levels, self._counter, totals.bands, totals.left_out, self._recount)

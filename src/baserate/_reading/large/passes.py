"""The passes over a scan that come before counting: for its labels, faults, distinct scores and unlabelled rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from baserate._formulas.ordering import Locator, run_starts
from baserate._formulas.parallel import BLOCK, Array, in_parallel, pipelined, spans, thread_count
from baserate._formulas.stream_counting import GroupLevels
from baserate._reading import labels, large
from baserate._reading.columns import Categories, Columns, missing_mask
from baserate._reading.large import condensing
from baserate._reading.large.condensing import GROUP_SHIFT, KINDS
from baserate._reading.large.grouping import GroupIds
from baserate._reading.large.scan import Scan, ScanBlock
from baserate._reading.request import Roles
from baserate._reading.rereading import data_changed
from baserate._reading.rows import Rows, ScoredRows, refuse_missing
from baserate._wording.messages import Message, msg
from baserate._wording.progress import progress
from baserate.errors import InputError

# `DistinctScores` starts with room for at most this many.
FIRST_CAPACITY = 1 << 26

# The most condensed rows to keep. Each takes some 400 bytes by the time that it is counted.
MOST_LINES = 10_000_000

# Up to this many values, comparing with each is faster than a sort.
_FEW = 8

# Repeats are not looked for until this many entries have been collected.
_FEWEST_TO_COMPACT = 1 << 21
_FEWEST_TO_MERGE = 1 << 21


@dataclass(frozen=True)
class LabelSummary:
    """The class of every label value in the source, and counts of the stored rows, whether usable or not."""

    roles: Roles
    classes: Mapping[object, int]
    positives: int
    rows: int
    unlabelled: int

    def rows_of(self, block: Columns) -> Rows:
        values = block.categories[self.roles.label].values
        if not all(value in self.classes for value in values):
            raise data_changed()
        return Rows.of(block, self.roles, [self.classes[value] for value in values])

    def scored(self, block: ScanBlock) -> ScoredRows | None:
        """Return a block's usable rows, or None if it has a fault, which only `first_fault` can word in full."""
        try:
            return replace(self.rows_of(block), links=block.links).scored(self.roles.scores[0])
        except InputError:
            return None


def read_labels(blocks: Iterable[Columns], roles: Roles) -> LabelSummary:
    """Make a pass over the labels, and assign their classes."""
    sizes: dict[object, int] = {}
    places: list[Message] = []
    rows = 0
    for block in blocks:
        column = block.categories[roles.label]
        rows += len(column.codes)
        for value, (size, first) in zip(column.values, _sizes_and_first_rows(column), strict=True):
            if value not in sizes:
                places.append(block.where(first))
            sizes[value] = sizes.get(value, 0) + size
        if len(sizes) > large.most_labels(roles):
            raise large.too_many_labels(roles)
    # One row for each value stands in for the column, so that an error can say where a stray label first occurs.
    firsts, counts = Categories(np.arange(len(sizes)), list(sizes)), list(sizes.values())
    classes = labels.assign_by_roles(roles, firsts, places.__getitem__, counts)
    positives = sum(size for size, kind in zip(counts, classes, strict=True) if kind == labels.POSITIVE)
    labelled = sum(size for size, kind in zip(counts, classes, strict=True) if kind != labels.MISSING)
    return LabelSummary(roles, dict(zip(sizes, classes, strict=True)), positives, rows, rows - labelled)


def labels_of(scan: Scan) -> LabelSummary:
    with progress(msg("Reading the labels"), scan.rows) as advance:
        return read_labels(scan.blocks(advance, labels_only=True), scan.roles)


def _sizes_and_first_rows(column: Categories) -> list[tuple[int, int]]:
    """Return each value's number of rows and its first row."""
    if len(column.values) <= _FEW:
        matches = (column.codes == code for code in range(len(column.values)))
        return [(int(np.count_nonzero(same)), int(same.argmax())) for same in matches]
    codes, firsts, sizes = np.unique(column.codes, return_index=True, return_counts=True)
    return list(zip(sizes[codes >= 0].tolist(), firsts[codes >= 0].tolist(), strict=True))


def first_fault(blocks: Iterable[Columns], labelling: LabelSummary) -> InputError:
    """Word the error for data in which some block has failed its checks.

    As in memory, missing labels come first, then missing scores, frequencies and weights, wherever each occurs.
    """
    roles, (score,) = labelling.roles, labelling.roles.scores
    lenient = replace(roles, nan_policy="omit")
    counts = [0, 0]
    places: tuple[list[Message], list[Message]] = [], []
    amounts: dict[int, InputError] = {}
    for block in blocks:
        rows = labelling.rows_of(block)
        for i, missing in enumerate((rows.classes == labels.MISSING, missing_mask(block.numbers[score]))):
            if missing is not None and (roles.nan_policy == "raise" if i else roles.refuses_unlabelled):
                found = np.flatnonzero(rows.in_use(missing))
                counts[i] += len(found)
                places[i].extend(block.where(row) for row in found[: 3 - len(places[i])].tolist())
        for i, checked in enumerate((replace(lenient, sample_weight=None), lenient)):
            try:
                replace(rows, roles=checked).scored(score)
            except InputError as error:
                amounts.setdefault(i, error)
    for name, count, first in zip((roles.label, score), counts, places, strict=True):
        if count:
            return refuse_missing(name, count, first, is_label=name == roles.label)
    return amounts[min(amounts)] if amounts else data_changed()


class DistinctScores:
    """Collects distinct scores, given how many are `expected` in all. Repeats are dropped whenever it is full."""

    def __init__(self, dtype: np.dtype[Any], expected: int) -> None:
        self._buffer: Array = np.empty(min(expected, FIRST_CAPACITY), dtype)
        self._size, self._expected = 0, expected

    def add(self, scores: Array) -> None:
        if self._size + len(scores) > len(self._buffer):
            self._compact()
            wanted = self._size + max(len(scores), min(self._size, self._expected))
            if wanted > len(self._buffer):
                grown = np.empty(wanted, self._buffer.dtype)
                grown[: self._size] = self._buffer[: self._size]
                self._buffer = grown
        self._buffer[self._size : self._size + len(scores)] = scores
        self._size += len(scores)
        self._expected -= len(scores)

    def ascending(self) -> Array:
        self._compact()
        if 2 * self._size < len(self._buffer):
            self._buffer = self._buffer[: self._size].copy()
        return self._buffer[: self._size]

    def _compact(self) -> None:
        scores = self._buffer[: self._size]
        parts = [scores]
        while len(parts) < thread_count() and len(parts[0]) > 2 * BLOCK:
            parts = [half for halves in in_parallel(_halves, parts) for half in halves]
        in_parallel(np.ndarray.sort, parts)
        self._size = 0
        for span in spans(len(scores)):
            block = scores[span]
            fresh = block[np.r_[not self._size or block[0] != scores[self._size - 1], block[1:] != block[:-1]]]
            scores[self._size : self._size + len(fresh)] = fresh
            self._size += len(fresh)


def _halves(scores: Array) -> tuple[Array, Array]:
    """Partition the scores into a lower and an upper half, which threads can sort with nothing to merge."""
    middle = len(scores) // 2
    scores.partition(middle)
    return scores[:middle], scores[middle:]


class GroupScores:
    """Collects pairs of a group and a score. Repeats are dropped whenever the list has doubled."""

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


class ScanEngine:
    """The passes that `condensing.Engine` describes, made over a scan."""

    def __init__(self, scan: Scan, labelling: LabelSummary) -> None:
        self._scan, self.ids = scan, GroupIds(scan.roles)
        self._labelling = replace(labelling, roles=replace(labelling.roles, reweights=True))

    def _blocks(self, grouped: bool) -> Iterator[ScanBlock]:
        with progress(msg("Looking at the rows without a label"), self._labelling.rows) as advance:
            for block in self._scan.blocks(advance):
                yield replace(block, links=self.ids.of(block.by)) if grouped else block

    def scores(self, kinds: Sequence[int], *, grouped: bool) -> tuple[Array, Array]:
        (name,), labelling, pairs, levels = self._scan.roles.scores, self._labelling, GroupScores(), None
        sizes = {labels.POSITIVE: labelling.positives, labels.MISSING: labelling.unlabelled}
        expected = sum(sizes.get(kind, labelling.rows - sum(sizes.values())) for kind in kinds)
        for block in self._blocks(grouped):
            rows = labelling.rows_of(block)
            chosen = rows.in_use(np.logical_or.reduce([rows.classes == kind for kind in kinds]) & ~rows.missing(name))
            scores = block.numbers[name].values.compress(chosen)
            if block.links is None:
                levels = levels or DistinctScores(scores.dtype, expected)
                levels.add(scores)
            else:
                pairs.add(block.links.compress(chosen), scores)
        return (np.zeros(0, int), levels.ascending()) if levels else pairs.joined()

    def totals(self, levels: Array, in_groups: GroupLevels | None, *, grouped: bool, exact: bool) -> pl.DataFrame:
        roles, (name,), labelling = self._scan.roles, self._scan.roles.scores, self._labelling
        if len(levels) > MOST_LINES:
            raise condensing.too_varied_to_correct(name, MOST_LINES)
        locate = Locator(levels, labelling.rows)
        locate_in_group = Locator(in_groups.keys, labelling.rows) if in_groups else None

        def work(block: ScanBlock) -> pl.DataFrame | None:
            rows = labelling.rows_of(block)
            placed, kept = ~rows.missing(name), rows.in_use(np.ones(len(rows.classes), bool))
            if exact and labelling.scored(block) is None:
                return None
            if exact:
                unverified = [kept & placed & (rows.classes == labels.MISSING)]
                rows.amounts(roles.frequency, unverified, "frequency")
                rows.amounts(roles.sample_weight, unverified, "weight")
            elif roles.sample_weight is not None:
                placed &= ~rows.missing(roles.sample_weight)
            scores = np.where(placed, block.numbers[name].values, levels[0])
            cells = locate(scores)
            if in_groups and locate_in_group and block.links is not None:
                cells = locate_in_group(in_groups.key(block.links, cells))
            keys = (cells + 1) * placed * KINDS + (rows.classes + 1)
            if block.links is not None:
                keys += block.links.astype(np.int64) << GROUP_SHIFT
            lines = {"key": keys}
            amounts = {"weight": (roles.sample_weight, placed)}
            amounts["miss_cost"] = roles.miss_cost, placed & (rows.classes == labels.POSITIVE)
            for column, (source, read) in amounts.items():
                if exact and source is not None:
                    lines[column] = np.where(read, block.numbers[source].values, 1).astype(float)
            frame = pl.DataFrame(lines | {"low": scores, "high": scores})
            frame = frame if rows.kept is None else frame.filter(kept)
            return _merge_equal_keys(frame.with_columns(rows=rows.frequencies(kept).astype(np.int64)))

        parts, size, room = [], 0, _FEWEST_TO_MERGE
        for found in pipelined(work, self._blocks(grouped)):
            if found is None:
                raise first_fault(self._scan.blocks(lambda amount: None), labelling)
            parts.append(found)
            if (size := size + len(found)) > room:
                parts = [self._bounded(parts)]
                size, room = len(parts[0]), max(room, 2 * len(parts[0]))
        return self._bounded(parts)

    def _bounded(self, parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
        if len(merged := _merge_equal_keys(pl.concat(parts))) > MOST_LINES:
            raise condensing.too_varied_to_correct(self._scan.roles.scores[0], MOST_LINES)
        return merged


def _merge_equal_keys(lines: pl.DataFrame) -> pl.DataFrame:
    keys = [name for name in lines.columns if name not in ("low", "high", "rows")]
    return lines.group_by(keys).agg(pl.min("low"), pl.max("high"), pl.sum("rows"))

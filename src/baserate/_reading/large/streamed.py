"""Counting a scan in three passes: the labels, the positives' distinct scores, then every row against those.

Data with few distinct scores take a single pass.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from baserate._formulas import counting
from baserate._formulas.class_rows import ClassRows
from baserate._formulas.counting import TallyBuilder
from baserate._formulas.losses import MissCosts
from baserate._formulas.ordering import Locator
from baserate._formulas.parallel import Array, pipelined, spans
from baserate._formulas.stream_counting import BandTotals, GroupLevels, padded_sum
from baserate._formulas.tally import Study
from baserate._formulas.ties import LABEL_CODES, TieCounter
from baserate._reading import labels, selection
from baserate._reading.columns import Categories, Columns, Numbers, missing_mask
from baserate._reading.counted import CondensedRows, CountedScore, StreamedCounts, cuts_to_count
from baserate._reading.large import condensing, passes
from baserate._reading.large.grouping import GroupIds
from baserate._reading.large.passes import DistinctScores, GroupScores, LabelSummary, ScanEngine
from baserate._reading.large.scan import Scan, ScanBlock
from baserate._reading.request import Roles
from baserate._reading.rereading import checksum, data_changed
from baserate._reading.rows import MOST_ROWS, LeftOut, Rows, ScoredRows, require_both_classes, too_many_rows
from baserate._reading.scale import Scale
from baserate._wording.messages import msg
from baserate._wording.progress import progress
from baserate.errors import InputError

Advance = Callable[[float], None]


def count(
    scan: Scan, thresholds: Sequence[float], labelling: LabelSummary | None = None
) -> StreamedCounts | CondensedRows:
    """Count one score. `labelling` saves the first pass, if another score has made it."""
    roles = scan.roles
    plain = not (roles.frequency or roles.sample_weight or roles.miss_cost or roles.by)
    if plain and (tied_rows := _count_tied(scan, thresholds)):
        return tied_rows
    labelling = replace(labelling or passes.labels_of(scan), roles=roles)
    found = condensing.condense_if_needed(ScanEngine(scan, labelling), roles) if labelling.unlabelled else ()
    if isinstance(found, CondensedRows):
        return found
    with progress(msg("Finding the positives' scores"), labelling.rows) as advance:
        gathered = _gather(scan, labelling, advance)
    with progress(msg("Counting the rows"), labelling.rows) as advance:
        return _count_against(gathered, scan, labelling, thresholds, advance).with_notes(found)


def _count_tied(scan: Scan, thresholds: Sequence[float]) -> StreamedCounts | CondensedRows | None:
    """Count heavily tied scores in one pass, or return None if the three passes are needed."""
    (name,) = scan.roles.scores
    try:
        with progress(msg("Counting the rows"), scan.rows) as advance:
            rows = _condense_ties(scan.blocks(advance), scan.roles)
        if rows is None:
            return None
        verdict = selection.check_dependence(rows)
        scored = rows.reweighting(verdict.reweights).scored(name)
        if verdict.reweights:
            return CondensedRows(lambda _: rows, lambda *_: ((), ()))
    except InputError:
        # Merged rows cannot say where a fault is. The three passes meet the same fault, and can.
        return None
    require_both_classes(scan.roles, *(side.rows for side in scored.by_class))
    tally = counting.count(*scored.by_class)
    named = {
        cut: counting.count_at_cut(scored.by_class, cut)
        for cut in cuts_to_count(thresholds, tally.levels, scored.scale)
    }
    whole = CountedScore.streamed(tally, scored.scale, named, scored.left_out)
    return StreamedCounts(whole).with_notes(verdict.cautions.get(name, ()))


def _condense_ties(blocks: Iterable[Columns], roles: Roles) -> Rows | None:
    """Merge equal rows into rows with frequencies, or return None as soon as the scores prove too varied."""
    (score,) = roles.scores
    counter, empty = TieCounter(), True
    codes: dict[object, int] = {}
    for block in blocks:
        column, scores = block.categories[roles.label], block.numbers[score]
        known = [codes.setdefault(value, len(codes)) for value in column.values]
        if len(codes) >= LABEL_CODES or scores.missing is not None:
            return None
        if not counter.add(scores.values, labels.classes_of(column, known) + 1):
            return None
        empty = False
    if empty:
        return None
    values, kinds, sizes = counter.rows()
    frequency = f"{score} frequency"
    numbers = {score: Numbers(values), frequency: Numbers(sizes)}
    columns = Columns(numbers, {roles.label: Categories(kinds - 1, list(codes))})
    return Rows.of(columns, replace(roles, frequency=frequency))


@dataclass(frozen=True)
class _PassSummary:
    """What two passes over unchanged data must agree on: the rows, and each class's size and checksum."""

    rows: int = 0
    sizes: tuple[int, int] = (0, 0)
    checksums: tuple[int, int] = (0, 0)
    left_out: LeftOut = field(default_factory=LeftOut)

    @classmethod
    def of(cls, block: Columns, scored: ScoredRows) -> "_PassSummary":
        (labels,), (positives, negatives) = block.categories.values(), scored.by_class
        checksums = checksum(positives), checksum(negatives)
        return cls(len(labels.codes), (positives.rows, negatives.rows), checksums, scored.left_out)

    def __add__(self, other: "_PassSummary") -> "_PassSummary":
        return _PassSummary(
            self.rows + other.rows,
            (self.sizes[0] + other.sizes[0], self.sizes[1] + other.sizes[1]),
            ((self.checksums[0] + other.checksums[0]) % 2**64, (self.checksums[1] + other.checksums[1]) % 2**64),
            self.left_out + other.left_out,
        )


@dataclass(frozen=True, eq=False)
class _GroupTotals:
    """Each group's totals between the named cuts, and its rows that were left out."""

    bands: BandTotals
    left_out: Array

    def __add__(self, other: "_GroupTotals") -> "_GroupTotals":
        return _GroupTotals(self.bands + other.bands, padded_sum(self.left_out, other.left_out))


class _GroupCounter:
    """Counts each group's rows against its own levels, during the pass that counts the whole sample."""

    def __init__(self, scan: Scan, labelling: LabelSummary, ids: GroupIds, levels: GroupLevels, rows: int) -> None:
        self._scan, self._labelling, self._ids, self._levels = scan, labelling, ids, levels
        self._locate = Locator(levels.keys, labelling.rows)
        self._counter = TallyBuilder(levels.keys, rows, weighted=scan.roles.sample_weight is not None)
        ids.forget_spellings()

    def numbered(self, blocks: Iterator[ScanBlock]) -> Iterator[ScanBlock]:
        """Set each block's `links` to its rows' group numbers."""
        return (replace(block, links=self._ids.of(block.by)) for block in blocks)

    def cells(self, part: ClassRows, whole_cells: Array) -> Array:
        assert part.links is not None
        return self._locate(self._levels.key(part.links, whole_cells))

    def add(self, positive: bool, cells: Array, part: ClassRows) -> None:
        if positive and not (cells & 1).all():
            raise data_changed()
        self._counter.add(positive, cells, part.weights, part.squares)

    def totals(self, block: ScanBlock, scored: ScoredRows, cuts: Sequence[float]) -> _GroupTotals:
        assert block.links is not None
        size = int(block.links.max()) + 1
        left_out = np.zeros((size, 3))
        if scored.left_out != LeftOut():
            rows, unscored = self._labelling.rows_of(block), missing_mask(block.numbers[self._scan.roles.scores[0]])
            for column, kind in enumerate((labels.POSITIVE, labels.NEGATIVE, labels.MISSING)):
                if kind == labels.MISSING or unscored is not None:
                    lost = rows.in_use((rows.classes == kind) & (kind == labels.MISSING or unscored))
                    left_out[:, column] = np.bincount(block.links[lost], rows.frequencies(lost), size)
        return _GroupTotals(BandTotals.of(scored.by_class, cuts, size), left_out)

    def _recount(self, cuts: Sequence[float], groups: Array) -> BandTotals:
        """Count some groups again, at other cuts."""
        size, total = len(self._ids), None
        with progress(msg("Counting the groups without positives")) as advance:
            for block in self.numbered(self._scan.where_grouped_by(self._ids.values_in(groups)).blocks(advance)):
                if (scored := self._labelling.scored(block)) is None or len(self._ids) > size:
                    raise data_changed()
                bands = BandTotals.of(scored.by_class, cuts, size)
                total = total + bands if total else bands
        if total is None:
            raise data_changed()
        return total

    def finish(self, whole: CountedScore, totals: _GroupTotals) -> StreamedCounts:
        return self._ids.finish(
            whole,
            self._levels,
            self._counter,
            totals.bands,
            totals.left_out,
            self._recount,
            lambda number: self._ids.values_in(np.array([number])),
        )


@dataclass(frozen=True, eq=False)
class _Gathered:
    """What the second pass finds: the levels to count against, and a summary to check the third pass by."""

    levels: Array
    scale: Scale
    fingerprint: _PassSummary
    losses: MissCosts | None
    grouped: _GroupCounter | None


def _gather(scan: Scan, labelling: passes.LabelSummary, advance: Advance) -> _Gathered:
    """Check every row, and collect the positives' distinct scores."""
    roles = scan.roles

    def work(block: ScanBlock) -> tuple[ScoredRows, _PassSummary, ScanBlock] | None:
        # Only the positives' groups are needed yet, so each row is linked to its own place.
        places = np.arange(len(block.by[0]), dtype=np.int32) if block.by else None
        scored = labelling.scored(replace(block, links=places))
        return None if scored is None else (scored, _PassSummary.of(block, scored), block)

    levels = scale = None
    fingerprint, weights, losses, ids, pairs = _PassSummary(), [0.0, 0.0], [], GroupIds(roles), GroupScores()
    for found in pipelined(work, scan.blocks(advance)):
        if found is None:
            raise passes.first_fault(scan.blocks(lambda amount: None), labelling)
        scored, summary, block = found
        scale, positives = scored.scale, scored.by_class[0]
        levels = levels or DistinctScores(scale.dtype, labelling.positives)
        levels.add(positives.scores)
        if positives.links is not None:
            groups = ids.of([column.gather(positives.links) for column in block.by])
            pairs.add(groups, positives.scores)
            positives = replace(positives, links=groups)
        if scored.losses:
            losses.append(MissCosts(positives, scored.losses.amounts))
        fingerprint += summary
        for i, side in enumerate(scored.by_class):
            weights[i] += side.total_weight
    if fingerprint.rows != labelling.rows:
        raise data_changed()
    if sum(fingerprint.sizes) > MOST_ROWS:
        raise too_many_rows(roles.frequency)
    require_both_classes(roles, *weights)
    assert levels is not None and scale is not None
    ascending, grouped = levels.ascending(), None
    if roles.by:
        grouped = _GroupCounter(scan, labelling, ids, GroupLevels(ascending, *pairs.joined()), sum(fingerprint.sizes))
    return _Gathered(ascending, scale, fingerprint, MissCosts.joined(losses) if losses else None, grouped)


@dataclass(frozen=True, eq=False)
class _LocatedBlock:
    """A block ready to be added up. Each part has its class, rows, cells, and cells within their groups."""

    parts: list[tuple[bool, ClassRows, Array, Array | None]]
    fingerprint: _PassSummary
    named: dict[float, Study]
    totals: _GroupTotals | None


def _count_against(
    gathered: _Gathered, scan: Scan, labelling: passes.LabelSummary, thresholds: Sequence[float], advance: Advance
) -> StreamedCounts:
    """Count every row against the levels, and check that the rows are those of the pass before."""
    weighted, sizes, grouped = scan.roles.sample_weight is not None, gathered.fingerprint.sizes, gathered.grouped
    locate = Locator(gathered.levels, labelling.rows)
    counter = TallyBuilder(gathered.levels, sum(sizes), weighted=weighted)
    cuts = cuts_to_count(thresholds, gathered.levels, gathered.scale)

    def work(block: ScanBlock) -> _LocatedBlock | None:
        if (scored := labelling.scored(block)) is None:
            return None
        parts = []
        for side in scored.by_class:
            # The parts are small enough that `locate` starts no threads of its own.
            for part in map(side.take, spans(len(side.scores))):
                cells = locate(part.scores)
                parts.append((side is scored.by_class[0], part, cells, grouped.cells(part, cells) if grouped else None))
        named = {cut: counting.count_at_cut(scored.by_class, cut) for cut in cuts}
        totals = grouped.totals(block, scored, cuts) if grouped else None
        return _LocatedBlock(parts, _PassSummary.of(block, scored), named, totals)

    fingerprint, totals, blocks = _PassSummary(), None, scan.blocks(advance)
    named: dict[float, Study] = {}
    for found in pipelined(work, grouped.numbered(blocks) if grouped else blocks):
        if found is None:
            # These rows passed the same checks before.
            raise data_changed()
        for positive, part, cells, in_group in found.parts:
            if positive and not (cells & 1).all():
                raise data_changed()
            counter.add(positive, cells, part.weights, part.squares)
            if grouped and in_group is not None:
                grouped.add(positive, in_group, part)
        fingerprint += found.fingerprint
        named = {cut: study + named[cut] if named else study for cut, study in found.named.items()}
        totals = totals + found.totals if totals and found.totals else found.totals
    if fingerprint != gathered.fingerprint:
        raise data_changed()
    whole = CountedScore.streamed(counter.tally(*sizes), gathered.scale, named, fingerprint.left_out, gathered.losses)
    return grouped.finish(whole, totals) if grouped and totals else StreamedCounts(whole)

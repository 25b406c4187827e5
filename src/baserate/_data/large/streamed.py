"""A tally from a scan: decide the labels, gather the positives' distinct scores, then count every row against them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from baserate._data import dependence
from baserate._data.counted import Condensed, CountedScore, Streamed
from baserate._data.large import condensing, refusals, survey, tied
from baserate._data.large.fingerprint import Fingerprint
from baserate._data.large.grouping import GroupIds
from baserate._data.large.levels import Levels
from baserate._data.large.scan import Block, Scan
from baserate._data.large.scan_cells import ScanCells
from baserate._data.large.streamed_groups import Grouped, Pairs, Totals
from baserate._data.rows import MOST_ROWS, Scored, require_both_classes, too_many_rows
from baserate._data.scale import Scale
from baserate._stats import counting
from baserate._stats.blocks import Array, pipelined, spans
from baserate._stats.counting import ClassRows, Counter
from baserate._stats.grouped import GroupLevels
from baserate._stats.locate import Locator
from baserate._stats.losses import Losses
from baserate._stats.tally import Study
from baserate._text.messages import msg
from baserate._text.progress import progress
from baserate.errors import InputError

Advance = Callable[[float], None]


@dataclass(frozen=True, eq=False)
class _Gathered:
    levels: Array
    scale: Scale
    fingerprint: Fingerprint
    losses: Losses | None
    grouped: Grouped | None


def count(scan: Scan, thresholds: Sequence[float]) -> Streamed | Condensed:
    roles = scan.roles
    plain = not (roles.frequency or roles.sample_weight or roles.miss_cost or roles.by)
    if plain and (tied_rows := _count_tied(scan, thresholds)):
        return tied_rows
    with progress(msg("Reading the labels"), scan.rows) as advance:
        labelling = survey.label(scan.blocks(advance, labels_only=True), roles)
    found = condensing.examine(ScanCells(scan, labelling), roles) if labelling.unlabelled else ()
    if isinstance(found, Condensed):
        return found
    with progress(msg("Finding the positives' scores"), labelling.rows) as advance:
        gathered = _gather(scan, labelling, advance)
    with progress(msg("Counting the rows"), labelling.rows) as advance:
        return _count_against(gathered, scan, labelling, thresholds, advance).with_notes(found)


def _count_tied(scan: Scan, thresholds: Sequence[float]) -> Streamed | Condensed | None:
    (name,) = scan.roles.scores
    try:
        with progress(msg("Counting the rows"), scan.rows) as advance:
            rows = tied.condensed(scan.blocks(advance), scan.roles)
        if rows is None:
            return None
        verdict = dependence.verdict(rows)
        scored = replace(rows, roles=replace(rows.roles, reweights=verdict.reweights)).scored(name)
        if verdict.reweights:
            return Condensed(lambda _: rows, lambda *_: ((), ()))
    except InputError:
        # Condensed rows have no places. The longer way meets the same fault, and can say where.
        return None
    require_both_classes(scan.roles, *(side.rows for side in scored.by_class))
    named = {cut: _study(scored.by_class, cut) for cut in map(scored.scale.cut, thresholds)}
    whole = CountedScore.streamed(counting.count(*scored.by_class), scored.scale, named, scored.left_out)
    return Streamed(whole).with_notes(verdict.cautions.get(name, ()))


def _gather(scan: Scan, labelling: survey.Labelling, advance: Advance) -> _Gathered:
    roles = scan.roles

    def work(block: Block) -> tuple[Scored, Fingerprint, Block] | None:
        # Only the positives' groups are needed yet, so each row is linked to its own place.
        places = np.arange(len(block.by[0]), dtype=np.int32) if block.by else None
        scored = labelling.scored(replace(block, links=places))
        return None if scored is None else (scored, Fingerprint.of(block, scored), block)

    levels = scale = None
    fingerprint, weights, losses, ids, pairs = Fingerprint(), [0.0, 0.0], [], GroupIds(roles), Pairs()
    for found in pipelined(work, scan.blocks(advance)):
        if found is None:
            raise survey.first_fault(scan.blocks(lambda amount: None), labelling)
        scored, scale = found[0], found[0].scale
        levels = levels or Levels(scale.dtype, labelling.positives)
        levels.add((positives := scored.by_class[0]).scores)
        if positives.links is not None:
            groups = ids.of([column.gather(positives.links) for column in found[2].by])
            pairs.add(groups, positives.scores)
            positives = replace(positives, links=groups)
        if scored.losses:
            losses.append(Losses(positives, scored.losses.amounts))
        fingerprint += found[1]
        for i, side in enumerate(scored.by_class):
            weights[i] += side.mass
    if fingerprint.rows != labelling.rows:
        raise refusals.changed()
    if sum(fingerprint.sizes) > MOST_ROWS:
        raise too_many_rows(roles.frequency)
    require_both_classes(roles, *weights)
    assert levels is not None and scale is not None
    ascending, grouped = levels.ascending(), None
    if roles.by:
        grouped = Grouped(scan, labelling, ids, GroupLevels(ascending, *pairs.joined()), sum(fingerprint.sizes))
    return _Gathered(ascending, scale, fingerprint, Losses.joined(losses) if losses else None, grouped)


@dataclass(frozen=True, eq=False)
class _Located:
    """A block's parts, each with its class, its cells, and with groups its cells in those."""

    parts: list[tuple[bool, ClassRows, Array, Array | None]]
    fingerprint: Fingerprint
    named: dict[float, Study]
    totals: Totals | None


def _count_against(
    gathered: _Gathered, scan: Scan, labelling: survey.Labelling, thresholds: Sequence[float], advance: Advance
) -> Streamed:
    weighted, sizes, grouped = scan.roles.sample_weight is not None, gathered.fingerprint.sizes, gathered.grouped
    locate = Locator(gathered.levels, labelling.rows)
    counter = Counter(gathered.levels, sum(sizes), weighted=weighted)
    cuts = sorted(set(map(gathered.scale.cut, thresholds)))

    def work(block: Block) -> _Located | None:
        if (scored := labelling.scored(block)) is None:
            return None
        parts = []
        for side in scored.by_class:
            # In parts that `locate` does not spread over threads of its own.
            for part in map(side.take, spans(len(side.scores))):
                cells = locate(part.scores)
                parts.append((side is scored.by_class[0], part, cells, grouped.cells(part, cells) if grouped else None))
        named = {cut: _study(scored.by_class, cut) for cut in cuts}
        return _Located(
            parts, Fingerprint.of(block, scored), named, grouped.totals(block, scored, cuts) if grouped else None
        )

    fingerprint, totals, blocks = Fingerprint(), None, scan.blocks(advance)
    named: dict[float, Study] = {}
    for found in pipelined(work, grouped.numbered(blocks) if grouped else blocks):
        if found is None:
            # These rows passed the same checks before.
            raise refusals.changed()
        for positive, part, cells, in_group in found.parts:
            if positive and not (cells & 1).all():
                raise refusals.changed()
            counter.add(positive, cells, part.weights, part.squares)
            if grouped and in_group is not None:
                grouped.add(positive, in_group, part)
        fingerprint += found.fingerprint
        named = {cut: study + named[cut] if named else study for cut, study in found.named.items()}
        totals = totals + found.totals if totals and found.totals else found.totals
    if fingerprint != gathered.fingerprint:
        raise refusals.changed()
    whole = CountedScore.streamed(counter.tally(*sizes), gathered.scale, named, fingerprint.left_out, gathered.losses)
    return grouped.finish(whole, totals) if grouped and totals else Streamed(whole)


def _study(by_class: tuple[ClassRows, ClassRows], cut: float) -> Study:
    return counting.count_calls(*by_class, *(side.scores >= cut for side in by_class))

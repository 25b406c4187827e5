"""A tally from a scan: decide the labels, gather the positives' distinct scores, then count every row against them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from baserate._data.columns import Columns
from baserate._data.counted import CountedScore
from baserate._data.large import refusals, survey, tied
from baserate._data.large.fingerprint import Fingerprint
from baserate._data.large.levels import Levels
from baserate._data.large.scan import Scan
from baserate._data.rows import MOST_ROWS, Scored, require_both_classes, too_many_rows
from baserate._data.scale import Scale
from baserate._stats import counting
from baserate._stats.blocks import Array, pipelined, spans
from baserate._stats.counting import ClassRows, Counter
from baserate._stats.locate import Locator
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


def count(scan: Scan, thresholds: Sequence[float]) -> CountedScore:
    roles = scan.roles
    if roles.frequency is None and roles.sample_weight is None and (found := _count_tied(scan, thresholds)):
        return found
    with progress(msg("Reading the labels"), scan.rows) as advance:
        labelling = survey.label(scan.blocks(advance, labels_only=True), roles)
    with progress(msg("Finding the positives' scores"), labelling.rows) as advance:
        gathered = _gather(scan, labelling, advance)
    with progress(msg("Counting the rows"), labelling.rows) as advance:
        return _count_against(gathered, scan, labelling, thresholds, advance)


def _count_tied(scan: Scan, thresholds: Sequence[float]) -> CountedScore | None:
    try:
        with progress(msg("Counting the rows"), scan.rows) as advance:
            rows = tied.condensed(scan.blocks(advance), scan.roles)
        if rows is None:
            return None
        scored = rows.scored(scan.roles.scores[0])
    except InputError:
        # Condensed rows have no places. The longer way meets the same fault, and can say where.
        return None
    require_both_classes(scan.roles, *(side.rows for side in scored.by_class))
    named = {cut: _study(scored.by_class, cut) for cut in map(scored.scale.cut, thresholds)}
    return CountedScore.streamed(counting.count(*scored.by_class), scored.scale, named, scored.left_out)


def _gather(scan: Scan, labelling: survey.Labelling, advance: Advance) -> _Gathered:
    roles = scan.roles

    def work(block: Columns) -> tuple[Scored, Fingerprint] | None:
        scored = labelling.scored(block)
        return None if scored is None else (scored, Fingerprint.of(block, scored))

    levels = scale = None
    fingerprint, weights = Fingerprint(), [0.0, 0.0]
    for found in pipelined(work, scan.blocks(advance)):
        if found is None:
            raise survey.first_fault(scan.blocks(lambda amount: None), labelling)
        scored, scale = found[0], found[0].scale
        levels = levels or Levels(scale.dtype, labelling.positives)
        levels.add(scored.by_class[0].scores)
        fingerprint += found[1]
        for i, side in enumerate(scored.by_class):
            weights[i] += side.mass
    if fingerprint.rows != labelling.rows:
        raise refusals.changed()
    if sum(fingerprint.sizes) > MOST_ROWS:
        raise too_many_rows(roles.frequency)
    require_both_classes(roles, *weights)
    assert levels is not None and scale is not None
    return _Gathered(levels.ascending(), scale, fingerprint)


def _count_against(
    gathered: _Gathered, scan: Scan, labelling: survey.Labelling, thresholds: Sequence[float], advance: Advance
) -> CountedScore:
    weighted, sizes = scan.roles.sample_weight is not None, gathered.fingerprint.sizes
    locate = Locator(gathered.levels, labelling.rows)
    counter = Counter(gathered.levels, sum(sizes), weighted=weighted)
    cuts = set(map(gathered.scale.cut, thresholds))

    def work(block: Columns) -> tuple[list[tuple[bool, Array, ClassRows]], Fingerprint, dict[float, Study]] | None:
        if (scored := labelling.scored(block)) is None:
            return None
        # In parts that `locate` does not spread over threads of its own.
        parts = [
            (side is scored.by_class[0], locate(side.scores[span]), side.take(span))
            for side in scored.by_class
            for span in spans(len(side.scores))
        ]
        return parts, Fingerprint.of(block, scored), {cut: _study(scored.by_class, cut) for cut in cuts}

    fingerprint = Fingerprint()
    named: dict[float, Study] = {}
    for found in pipelined(work, scan.blocks(advance)):
        if found is None:
            # These rows passed the same checks before.
            raise refusals.changed()
        parts, mark, studies = found
        for positive, cells, part in parts:
            if positive and not (cells & 1).all():
                raise refusals.changed()
            counter.add(positive, cells, part.weights, part.squares)
        fingerprint += mark
        named = {cut: study + named[cut] if named else study for cut, study in studies.items()}
    if fingerprint != gathered.fingerprint:
        raise refusals.changed()
    return CountedScore.streamed(counter.tally(*sizes), gathered.scale, named, fingerprint.left_out)


def _study(by_class: tuple[ClassRows, ClassRows], cut: float) -> Study:
    return counting.count_calls(*by_class, *(side.scores >= cut for side in by_class))

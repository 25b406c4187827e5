"""A tally from a scan: decide the labels, gather the positives' distinct scores, then count every row against them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from baserate._data.columns import Columns
from baserate._data.large import refusals, survey, tied
from baserate._data.large.fingerprint import Fingerprint
from baserate._data.large.levels import Levels
from baserate._data.large.scan import Scan
from baserate._data.rows import MOST_ROWS, Scored, require_both_classes, too_many_rows
from baserate._results.observed import Observed
from baserate._results.scale import Scale
from baserate._stats import counting
from baserate._stats.blocks import Array, pipelined, spans
from baserate._stats.counting import Counter, Sample
from baserate._stats.locate import Locator
from baserate._stats.measures import Cells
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


def count(scan: Scan, thresholds: Sequence[float]) -> Observed:
    request = scan.request
    if request.frequency is None and request.sample_weight is None and (found := _count_tied(scan, thresholds)):
        return found
    with progress(msg("Reading the labels"), scan.rows) as advance:
        labelling = survey.label(scan.blocks(advance, labels_only=True), request)
    with progress(msg("Finding the positives' scores"), labelling.rows) as advance:
        gathered = _gather(scan, labelling, advance)
    with progress(msg("Counting the rows"), labelling.rows) as advance:
        return _count_against(gathered, scan, labelling, thresholds, advance)


def _count_tied(scan: Scan, thresholds: Sequence[float]) -> Observed | None:
    try:
        with progress(msg("Counting the rows"), scan.rows) as advance:
            rows = tied.condensed(scan.blocks(advance), scan.request)
        if rows is None:
            return None
        scored = rows.scored(scan.request.scores[0])
    except InputError:
        # Condensed rows have no places. The longer way meets the same fault, and can say where.
        return None
    require_both_classes(scan.request, *(sample.rows for sample in scored.samples))
    named = {cut: _study(scored.samples, cut) for cut in map(scored.scale.cut, thresholds)}
    return Observed(counting.count(*scored.samples), scored.scale, None, named, scored.left_out.notes())


def _gather(scan: Scan, labelling: survey.Labelling, advance: Advance) -> _Gathered:
    request = scan.request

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
        levels.add(scored.samples[0].scores)
        fingerprint += found[1]
        for i, sample in enumerate(scored.samples):
            weights[i] += sample.mass
    if fingerprint.rows != labelling.rows:
        raise refusals.changed()
    if sum(fingerprint.sizes) > MOST_ROWS:
        raise too_many_rows(request.frequency)
    require_both_classes(request, *weights)
    assert levels is not None and scale is not None
    return _Gathered(levels.ascending(), scale, fingerprint)


def _count_against(
    gathered: _Gathered, scan: Scan, labelling: survey.Labelling, thresholds: Sequence[float], advance: Advance
) -> Observed:
    weighted, sizes = scan.request.sample_weight is not None, gathered.fingerprint.sizes
    locate = Locator(gathered.levels, labelling.rows)
    counter = Counter(gathered.levels, sum(sizes), weighted=weighted)
    cuts = set(map(gathered.scale.cut, thresholds))

    def work(block: Columns) -> tuple[list[tuple[bool, Array, Sample]], Fingerprint, dict[float, Study]] | None:
        if (scored := labelling.scored(block)) is None:
            return None
        # In parts that `locate` does not spread over threads of its own.
        parts = [
            (sample is scored.samples[0], locate(sample.scores[span]), sample.take(span))
            for sample in scored.samples
            for span in spans(len(sample.scores))
        ]
        return parts, Fingerprint.of(block, scored), {cut: _study(scored.samples, cut) for cut in cuts}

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
        named = {cut: _added(study, named.get(cut)) for cut, study in studies.items()}
    if fingerprint != gathered.fingerprint:
        raise refusals.changed()
    return Observed(counter.tally(*sizes), gathered.scale, None, named, fingerprint.left_out.notes())


def _study(samples: tuple[Sample, Sample], cut: float) -> Study:
    return counting.count_calls(*samples, *(sample.scores >= cut for sample in samples))


def _added(study: Study, other: Study | None) -> Study:
    def total(a: Cells, b: Cells) -> Cells:
        return Cells(a.tp + b.tp, a.fp + b.fp, a.fn + b.fn, a.tn + b.tn)

    if other is None:
        return study
    squares = total(study.squares, other.squares) if study.squares and other.squares else None
    return Study(total(study.cells, other.cells), squares)

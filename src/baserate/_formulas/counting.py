"""Counting rows into a tally. Counts add across blocks of rows, so threads, streaming and Spark give one answer."""

from dataclasses import replace
from typing import Any

import numpy as np

from baserate._formulas.class_rows import ClassRows
from baserate._formulas.linked import CornerPositions, LinkedRows
from baserate._formulas.measures import Cells
from baserate._formulas.ordering import Locator, distinct, run_starts, sort_with_rows, sorts_quickly
from baserate._formulas.parallel import BLOCK, Array, in_parallel, pipelined, spans
from baserate._formulas.tally import Steps, Study, Tally

# With more negatives than this for each positive, sorting all the negatives at once is no longer fastest.
_MANY_NEGATIVES = 8


def count_flagged(
    positives: ClassRows,
    negatives: ClassRows,
    flagged_positives: Array,
    flagged_negatives: Array,
    *,
    rows: LinkedRows | None = None,
) -> Study:
    """Count the 2x2 table of a yes/no test, from a mask of the flagged rows in each class.

    If there are clusters or verification bands, `rows` holds the same rows, ordered with the flagged ones first.
    """

    def cells(squared: bool) -> Cells:
        (tp, fn), (fp, tn) = positives.split(flagged_positives, squared), negatives.split(flagged_negatives, squared)
        return Cells(tp, fp, fn, tn)

    study = Study(cells(False), None if positives.sampling_weights is None else cells(True))
    if rows is None:
        return study
    return study.with_flagged_rows(rows, 0, np.count_nonzero(flagged_positives) + np.count_nonzero(flagged_negatives))


def _count_type(rows: int) -> type[np.signedinteger[Any]]:
    return np.int32 if rows < 2**31 else np.int64


def _add_at(totals: Array, places: Array, amounts: Any) -> None:
    # NumPy takes a path thirty times slower unless both sides have the very same dtype object.
    np.add.at(totals, places, np.asarray(amounts, totals.dtype).view(totals.dtype))


class TallyBuilder:
    """Accumulates blocks of rows into a tally with fixed ascending levels. Cells are numbered as by `Locator`."""

    def __init__(self, levels: Array, rows: int, *, weighted: bool) -> None:
        """`rows` is the sum of all the frequencies. `weighted` means sampling weights, whose squares are summed too."""
        self.levels = levels
        dtype = np.float64 if weighted else _count_type(rows)
        # Each array has a spare zero at its high end, so that it can be summed in place into `Steps`.
        sizes = {True: len(levels) + 1, False: 2 * len(levels) + 2}
        self._totals = {positive: np.zeros(size, dtype) for positive, size in sizes.items()}
        self._squares = {positive: np.zeros(size) for positive, size in sizes.items()} if weighted else None

    def add(self, positive: bool, cells: Array, weights: Array | None = None, squares: Array | None = None) -> None:
        """Add rows of one class to their cells. Every positive must be on a level."""
        totals = self._totals[positive]
        places = cells >> 1 if positive else cells
        _add_at(totals, places, 1 if weights is None else weights)
        if self._squares is not None and squares is not None:
            _add_at(self._squares[positive], places, squares)

    def part(self, levels: slice, rows: int) -> "TallyBuilder":
        """Copy the totals on these levels, and in the gaps between and beside them, into a new builder."""
        part = TallyBuilder(self.levels[levels], rows, weighted=self._squares is not None)
        for positive, places in ((True, levels), (False, slice(2 * levels.start, 2 * levels.stop + 1))):
            totals = self._totals[positive][places]
            cells = np.arange(len(totals))
            squares = self._squares[positive][places] if self._squares else None
            part.add(positive, 2 * cells + 1 if positive else cells, totals, squares)
        return part

    def tally(self, n_positive: int, n_negative: int) -> Tally:
        """Return the finished tally. It takes over the builder's arrays, so nothing can be added afterwards."""

        def steps(totals: dict[bool, Array]) -> Steps:
            return Steps.from_cells(totals[True][::-1], totals[False][::-1])

        sides = [self._totals, self._squares] if self._squares else [self._totals]
        totals, *squares = in_parallel(steps, sides, worthwhile=len(self.levels) > BLOCK)
        return Tally(self.levels[::-1], totals, squares[0] if squares else None, n_positive, n_negative)


def _sorted(side: ClassRows) -> ClassRows:
    if side.is_plain:
        return ClassRows(np.sort(side.scores))
    scores, rows = sort_with_rows(side.scores)
    return ClassRows(scores, *side.weight_columns(rows))


def _count_sorted(positives: Array, negatives: Array, *, threaded: bool = False) -> Tally:
    """Tally unweighted rows from the sorted scores of each class, by searching for each level among the negatives."""
    starts = run_starts(positives).nonzero()[0]
    levels = positives if len(starts) == len(positives) else positives[starts]
    tp, fp, above = np.zeros((3, len(levels) + 1), _count_type(len(positives) + len(negatives)))
    above[-1] = len(negatives)

    def search(block: slice) -> None:
        wanted = levels[block]
        first = int(negatives.searchsorted(wanted[0]))
        near = negatives[first : negatives.searchsorted(wanted[-1], "right") + 1]
        below = near.searchsorted(wanted)
        tp[:0:-1][block] = len(positives) - starts[block]
        fp[:0:-1][block] = above[-2::-1][block] = len(negatives) - first - below
        if len(near) and len(tied := (near.take(below, mode="clip") == wanted).nonzero()[0]):
            above[-2::-1][block][tied] = len(negatives) - first - near.searchsorted(wanted[tied], "right")

    in_parallel(search, spans(len(levels), BLOCK // 4), worthwhile=threaded)
    return Tally(levels[::-1], Steps(tp, fp, above), None, len(positives), len(negatives))


def in_pieces(positives: Array, negatives: Array) -> Tally:
    """Tally unweighted rows with few positives. Each thread sorts and counts one piece of the negatives."""
    ordered = np.sort(positives)
    pieces = spans(len(negatives), max(4 * BLOCK, _MANY_NEGATIVES * len(positives)))
    tallies = in_parallel(lambda piece: _count_sorted(ordered, np.sort(negatives[piece])), pieces)
    dtype, steps = _count_type(len(positives) + len(negatives)), [tally.steps for tally in tallies]
    fp, above = np.sum([(each.fp, each.above) for each in steps], axis=0, dtype=dtype)
    return replace(tallies[0], steps=Steps(steps[0].tp.astype(dtype), fp, above), n_negative=len(negatives))


def _builder_for(levels: Array, positives: ClassRows, negatives: ClassRows) -> TallyBuilder:
    return TallyBuilder(levels, positives.rows + negatives.rows, weighted=positives.sampling_weights is not None)


def by_sorting(*by_class: ClassRows) -> Tally:
    """Tally the rows, positives first, by sorting both classes."""
    worthwhile = len(by_class[0].scores) > BLOCK
    positives, negatives = in_parallel(_sorted, by_class, worthwhile=worthwhile)
    unweighted = _count_sorted(positives.scores, negatives.scores, threaded=worthwhile)
    if positives.is_plain:
        return unweighted
    builder = _builder_for(unweighted.levels[::-1], positives, negatives)

    def weigh(positive: bool) -> None:
        # Sorted rows fill the cells in turn, so the cells' sizes say where each row belongs.
        side, steps = positives if positive else negatives, unweighted.steps
        sizes = np.diff(steps.tp if positive else steps.interleaved())[::-1]
        start = 0
        for block in spans(len(sizes)):
            cells = np.arange(block.start, block.stop).repeat(sizes[block])
            part = side.take(slice(start, start + len(cells)))
            start += len(cells)
            builder.add(positive, 2 * cells + 1 if positive else cells, part.weights, part.squares)

    in_parallel(weigh, [False, True], worthwhile=worthwhile)
    return builder.tally(positives.rows, negatives.rows)


def by_lookup(levels: Array, positives: ClassRows, negatives: ClassRows) -> Tally:
    """Tally the rows by looking up each one's cell among the ascending `levels`, without sorting them."""
    rows = len(positives.scores) + len(negatives.scores)
    locate, builder = Locator(levels, rows), _builder_for(levels, positives, negatives)
    parts = [
        (side is positives, side.take(span)) for side in (positives, negatives) for span in spans(len(side.scores))
    ]
    located = pipelined(lambda part: locate(part[1].scores), parts, worthwhile=rows > 2 * BLOCK)
    for (positive, part), cells in zip(parts, located, strict=True):
        builder.add(positive, cells, part.weights, part.squares)
    return builder.tally(positives.rows, negatives.rows)


def linked_rows(positives: ClassRows, negatives: ClassRows) -> LinkedRows | None:
    """Link the rows, or return None if they have no clusters or verification bands."""
    return None if positives.links is None or negatives.links is None else LinkedRows.of(positives, negatives)


def count_results(positives: ClassRows, negatives: ClassRows) -> Study:
    """Count the 2x2 table of a yes/no test whose results are stored as scores, above zero if flagged."""
    linked = linked_rows(positives, negatives)
    return count_flagged(positives, negatives, positives.scores > 0, negatives.scores > 0, rows=linked)


def _with_positions(tally: Tally, rows: LinkedRows | None) -> Tally:
    return tally if rows is None else replace(tally, placed=CornerPositions.of(rows, tally.levels))


def count(positives: ClassRows, negatives: ClassRows) -> Tally:
    """Tally the rows, and locate the corners among them if they have clusters or verification bands."""
    return _with_positions(_count_fastest(positives, negatives), linked_rows(positives, negatives))


def _count_fastest(positives: ClassRows, negatives: ClassRows) -> Tally:
    """Tally the rows by the method that benchmarks/counting.py finds fastest for these sizes."""
    if len(negatives.scores) <= max(BLOCK, _MANY_NEGATIVES * len(positives.scores)):
        return by_sorting(positives, negatives)
    if positives.is_plain and sorts_quickly():
        return in_pieces(positives.scores, negatives.scores)
    return by_lookup(distinct(positives.scores), positives, negatives)


def count_at_every_score(positives: ClassRows, negatives: ClassRows, rows: LinkedRows | None = None) -> Tally:
    """Tally with a level at every distinct score of either class. `rows` is their `linked_rows`, if they have any."""
    levels = distinct(np.concatenate([positives.scores, negatives.scores]))
    return _with_positions(by_lookup(levels, positives, negatives), rows)

"""Counting rows into a tally. Counts add across blocks of rows, so threads, streaming and Spark give one answer."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from baserate._formulas.class_rows import ClassRows
from baserate._formulas.linked import CornerPositions, LinkedRows
from baserate._formulas.measures import Cells
from baserate._formulas.ordering import Locator, count_below, distinct, run_starts, sort_columns, sorts_quickly
from baserate._formulas.parallel import BLOCK, Array, add_at, in_parallel, pipelined, spans, thread_count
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


def count_at_cut(by_class: Sequence[ClassRows], cut: float, rows: LinkedRows | None = None) -> Study:
    """Count the 2x2 table that flags the scores at or above a cut. `rows` is as in `count_flagged`."""
    positives, negatives = by_class
    return count_flagged(positives, negatives, positives.scores >= cut, negatives.scores >= cut, rows=rows)


def _count_type(rows: int) -> type[np.signedinteger[Any]]:
    return np.int32 if rows < 2**31 else np.int64


def _total_type(rows: int, *, weighted: bool) -> Any:
    """Sampling weights are summed as complex numbers, whose imaginary parts sum the squares in hardly any more time."""
    return np.complex128 if weighted else _count_type(rows)


def _amounts(dtype: Any, weights: Any, squares: Array | None) -> Array:
    amounts = np.array(weights, dtype)
    if squares is not None:
        amounts.imag = squares
    return amounts


def _tally_of(levels: Array, totals: Steps, n_positive: int, n_negative: int) -> Tally:
    """Make a tally from steps of the `_total_type`."""
    tp, fp, above = totals.tp, totals.fp, totals.above
    squares = Steps(tp.imag, fp.imag, above.imag) if tp.dtype.kind == "c" else None
    return Tally(levels, Steps(tp.real, fp.real, above.real), squares, n_positive, n_negative)


class TallyBuilder:
    """Accumulates blocks of rows into a tally with fixed ascending levels. Cells are numbered as by `Locator`."""

    def __init__(self, levels: Array, rows: int, *, weighted: bool) -> None:
        """`rows` is the sum of all the frequencies. `weighted` means sampling weights, whose squares are summed too."""
        self.levels, self._weighted = levels, weighted
        # Each array has a spare zero at its high end, so that it can be summed in place into `Steps`.
        sizes = {True: len(levels) + 1, False: 2 * len(levels) + 2}
        dtype = _total_type(rows, weighted=weighted)
        self._totals = {positive: np.zeros(size, dtype) for positive, size in sizes.items()}

    def add(self, positive: bool, cells: Array, weights: Array | None = None, squares: Array | None = None) -> None:
        """Add rows of one class to their cells. Every positive must be on a level."""
        totals = self._totals[positive]
        amounts = _amounts(totals.dtype, 1 if weights is None else weights, squares if self._weighted else None)
        add_at(totals, cells >> 1 if positive else cells, amounts)

    def absorb(self, other: Self) -> None:
        """Add the totals of a builder with the same levels."""
        for positive, totals in other._totals.items():
            self._totals[positive] += totals

    def part(self, levels: slice, rows: int) -> "TallyBuilder":
        """Copy the totals on these levels, and in the gaps between and beside them, into a new builder."""
        part = TallyBuilder(self.levels[levels], rows, weighted=self._weighted)
        for positive, places in ((True, levels), (False, slice(2 * levels.start, 2 * levels.stop + 1))):
            part._totals[positive][:-1] = self._totals[positive][places]
        return part

    def tally(self, n_positive: int, n_negative: int) -> Tally:
        """Return the finished tally. It takes over the builder's arrays, so nothing can be added afterwards."""
        totals = Steps.from_cells(self._totals[True][::-1], self._totals[False][::-1])
        return _tally_of(self.levels[::-1], totals, n_positive, n_negative)


def _count_sorted(positives: Array, negatives: Array, *, threaded: bool = False) -> Tally:
    """Tally unweighted rows from the sorted scores of each class, by searching for each level among the negatives."""
    is_level = run_starts(positives)
    starts = None if is_level.all() else is_level.nonzero()[0]
    levels = positives if starts is None else positives[starts]
    tp, fp, above = np.zeros((3, len(levels) + 1), _count_type(len(positives) + len(negatives)))
    above[-1] = len(negatives)

    def search(block: slice) -> None:
        wanted = levels[block]
        first = int(negatives.searchsorted(wanted[0]))
        near = negatives[first : negatives.searchsorted(wanted[-1], "right") + 1]
        below = count_below(near, wanted)
        tp[:0:-1][block] = len(positives) - (np.arange(block.start, block.stop) if starts is None else starts[block])
        fp[:0:-1][block] = above[-2::-1][block] = len(negatives) - first - below
        if len(near) and len(tied := (near.take(below, mode="clip") == wanted).nonzero()[0]):
            above[-2::-1][block][tied] = len(negatives) - first - near.searchsorted(wanted[tied], "right")

    in_parallel(search, spans(len(levels), BLOCK // 2), worthwhile=threaded)
    return Tally(levels[::-1], Steps(tp, fp, above), None, len(positives), len(negatives))


def in_pieces(positives: Array, negatives: Array) -> Tally:
    """Tally unweighted rows with few positives. Each thread sorts and counts one piece of the negatives at a time."""
    ordered = np.sort(positives)
    # Every piece is searched for every level, so pieces are large, and the threads get equal numbers of them.
    largest, threads = max(4 * BLOCK, 4 * _MANY_NEGATIVES * len(positives)), thread_count()
    pieces = np.array_split(negatives, threads * math.ceil(len(negatives) / largest / threads))
    tallies = in_parallel(
        lambda piece: _count_sorted(ordered, np.sort(piece)), pieces, worthwhile=len(negatives) > 4 * BLOCK
    )
    dtype, steps = _count_type(len(positives) + len(negatives)), [tally.steps for tally in tallies]
    fp, above = np.sum([(each.fp, each.above) for each in steps], axis=0, dtype=dtype)
    return replace(tallies[0], steps=Steps(steps[0].tp.astype(dtype), fp, above), n_negative=len(negatives))


def _sorted(side: ClassRows) -> ClassRows:
    """Sort the rows by score, without their links."""
    if side.is_plain:
        return ClassRows(np.sort(side.scores))
    columns = {name: each for name, each in vars(side).items() if each is not None and name != "links"}
    return ClassRows(**dict(zip(columns, sort_columns(*columns.values()), strict=True)))


def _sorted_with_totals(side: ClassRows, dtype: Any) -> tuple[Array, Array]:
    """Return the scores ascending, and the total weight of the highest 0, 1, 2 and so on."""
    ordered = _sorted(side)
    descending, running = ordered.take(slice(None, None, -1)), np.zeros(len(side.scores) + 1, dtype)
    for block in spans(len(side.scores), BLOCK // 2):
        part = descending.take(block)
        amounts = _amounts(dtype, part.weights, part.squares)
        amounts[0] += running[block.start]
        amounts.cumsum(dtype=dtype, out=running[1:][block])
    return ordered.scores, running


def _taken(values: Array, places: Array) -> Array:
    found = np.empty(len(places), values.dtype)
    in_parallel(lambda block: values.take(places[block], out=found[block], mode="clip"), spans(len(places), 2 * BLOCK))
    return found


def by_sorting(positives: ClassRows, negatives: ClassRows) -> Tally:
    """Tally the rows by sorting both classes."""
    worthwhile = len(positives.scores) > BLOCK
    if positives.is_plain:
        positives, negatives = in_parallel(_sorted, [positives, negatives], worthwhile=worthwhile)
        return _count_sorted(positives.scores, negatives.scores, threaded=worthwhile)
    sizes = positives.rows, negatives.rows
    dtype = _total_type(sum(sizes), weighted=positives.sampling_weights is not None)
    sides = in_parallel(lambda side: _sorted_with_totals(side, dtype), [positives, negatives], worthwhile=worthwhile)
    ordered, (of_positives, of_negatives) = zip(*sides, strict=True)
    unweighted = _count_sorted(*ordered, threaded=worthwhile)
    del sides, ordered
    # A corner that flags n rows of a class flags the weight of its highest n. Without ties, arrays can be shared.
    rows = unweighted.steps
    tp = of_positives if rows.size == len(positives.scores) else _taken(of_positives, rows.tp)
    if np.array_equal(rows.fp[1:], rows.above[:-1]):
        both = _taken(of_negatives, np.append(rows.fp, rows.above[-1]))
        fp, above = both[:-1], both[1:]
    else:
        fp, above = _taken(of_negatives, rows.fp), _taken(of_negatives, rows.above)
    return _tally_of(unweighted.levels, Steps(tp, fp, above), *sizes)


def by_lookup(levels: Array, positives: ClassRows, negatives: ClassRows) -> Tally:
    """Tally the rows by looking up each one's cell among the ascending `levels`."""
    rows, sizes = len(positives.scores) + len(negatives.scores), (positives.rows, negatives.rows)
    # For this many rows, sorting makes a plain search quick, and costs less than building a lookup table.
    if presorted := BLOCK // 16 < rows <= 2 * BLOCK:
        positives, negatives = _sorted(positives), _sorted(negatives)
    locate = Locator(levels, 0 if presorted else rows)
    parts = [
        (side is positives, side.take(span)) for side in (positives, negatives) for span in spans(len(side.scores))
    ]
    # Up to four threads each count into totals of their own. With very many levels, one set must do.
    pieces = spans(len(parts), max(4, math.ceil(len(parts) / 4), 4 * len(levels) // BLOCK)) or [slice(0)]

    def count_piece(piece: slice) -> TallyBuilder:
        builder = TallyBuilder(levels, sum(sizes), weighted=positives.sampling_weights is not None)
        threaded = len(pieces) == 1 and rows > 2 * BLOCK
        located = pipelined(lambda part: locate(part[1].scores), parts[piece], worthwhile=threaded)
        for (positive, part), cells in zip(parts[piece], located, strict=True):
            builder.add(positive, cells, part.weights, part.squares)
        return builder

    builder, *others = in_parallel(count_piece, pieces)
    for other in others:
        builder.absorb(other)
    return builder.tally(*sizes)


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


def _has_many_levels(scores: Array) -> bool:
    """Judge from the first rows whether more than about 100,000 scores are distinct."""
    if len(scores) <= 2 * BLOCK:
        return False
    sample = scores[: BLOCK // 4]
    return len(distinct(sample)) > 0.92 * len(sample)


def _count_fastest(positives: ClassRows, negatives: ClassRows) -> Tally:
    """Tally the rows by the method that benchmarks/counting.py finds fastest for these sizes."""
    # Sorting sums the weights row by row. Where cells hold many rows, summing each cell first also rounds less.
    sortable = positives.sampling_weights is None or _has_many_levels(positives.scores)
    if sortable and len(negatives.scores) <= max(BLOCK, _MANY_NEGATIVES * len(positives.scores)):
        return by_sorting(positives, negatives)
    if positives.is_plain and sorts_quickly():
        return in_pieces(positives.scores, negatives.scores)
    return by_lookup(distinct(positives.scores), positives, negatives)


def count_at_every_score(positives: ClassRows, negatives: ClassRows, rows: LinkedRows | None = None) -> Tally:
    """Tally with a level at every distinct score of either class. `rows` is their `linked_rows`, if they have any."""
    levels = distinct(np.concatenate([positives.scores, negatives.scores]))
    return _with_positions(by_lookup(levels, positives, negatives), rows)

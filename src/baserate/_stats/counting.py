"""From rows to a tally. Counts add across blocks of rows, which gives threads, streaming and Spark one answer."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from baserate._stats.blocks import BLOCK, Array, in_parallel, pipelined, spans
from baserate._stats.linked import LinkedRows, Placed
from baserate._stats.locate import Locator
from baserate._stats.measures import Cells
from baserate._stats.ordering import distinct, run_starts, sort_with_rows, sorts_quickly
from baserate._stats.tally import Steps, Study, Tally

# With more negatives than this to each positive, sorting them all together is no longer the quickest way.
_MANY_NEGATIVES = 8


@dataclass(frozen=True, eq=False)
class ClassRows:
    """The rows of one class. `links` is as in `LinkedRows`."""

    scores: Array
    frequencies: Array | None = None
    sampling_weights: Array | None = None
    links: Array | None = None

    @property
    def rows(self) -> int:
        return len(self.scores) if self.frequencies is None else int(self.frequencies.sum())

    @property
    def mass(self) -> float:
        """The sum of the sampling weights, or without them the number of rows."""
        return self.rows if self.sampling_weights is None else float(self.sampling_weights.sum())

    @property
    def is_plain(self) -> bool:
        return self.frequencies is None and self.sampling_weights is None

    @property
    def weights(self) -> Array | None:
        """What each row adds to a total, or None if that is one."""
        if self.sampling_weights is None:
            return self.frequencies
        return self.sampling_weights if self.frequencies is None else self.sampling_weights * self.frequencies

    @property
    def squares(self) -> Array | None:
        """What each row adds to the squared sampling weights."""
        return None if self.sampling_weights is None else self.sampling_weights * self.weights

    def amounts_of(self, chosen: Array | slice) -> list[Array | None]:
        return [None if column is None else column[chosen] for column in (self.frequencies, self.sampling_weights)]

    def take(self, chosen: Array | slice) -> "ClassRows":
        frequencies, weights = self.amounts_of(chosen)
        return ClassRows(self.scores[chosen], frequencies, weights, None if self.links is None else self.links[chosen])

    def split(self, flagged: Array, squared: bool = False) -> tuple[Any, Any]:
        """The totals of the flagged rows and of the rest."""
        amounts = self.squares if squared else self.weights
        if amounts is None:
            hits = int(np.count_nonzero(flagged))
            return hits, len(flagged) - hits
        return amounts[flagged].sum().item(), amounts[~flagged].sum().item()


def count_calls(
    positives: ClassRows,
    negatives: ClassRows,
    flagged_positives: Array,
    flagged_negatives: Array,
    *,
    rows: LinkedRows | None = None,
) -> Study:
    """`rows` are the same rows, if they are linked. Those flagged are then the highest."""

    def cells(squared: bool) -> Cells:
        (tp, fn), (fp, tn) = positives.split(flagged_positives, squared), negatives.split(flagged_negatives, squared)
        return Cells(tp, fp, fn, tn)

    study = Study(cells(False), None if positives.sampling_weights is None else cells(True))
    if rows is None:
        return study
    return study.among(rows, 0, np.count_nonzero(flagged_positives) + np.count_nonzero(flagged_negatives))


def _count_type(rows: int) -> type[np.signedinteger[Any]]:
    return np.int32 if rows < 2**31 else np.int64


def _add_at(totals: Array, places: Array, amounts: Any) -> None:
    # NumPy takes a path thirty times slower unless both sides have the very same dtype object.
    np.add.at(totals, places, np.asarray(amounts, totals.dtype).view(totals.dtype))


class Counter:
    """Running cell totals against fixed ascending levels, for cells numbered as `Locator` numbers them."""

    def __init__(self, levels: Array, rows: int, *, weighted: bool) -> None:
        """`rows` counts frequencies in full; `weighted` is for sampling weights, whose squares are summed too."""
        self.levels = levels
        dtype = np.float64 if weighted else _count_type(rows)
        # Each array has a spare zero at its high end, so that it can be summed in place into `Steps`.
        sizes = {True: len(levels) + 1, False: 2 * len(levels) + 2}
        self._totals = {positive: np.zeros(size, dtype) for positive, size in sizes.items()}
        self._squares = {positive: np.zeros(size) for positive, size in sizes.items()} if weighted else None

    def add(self, positive: bool, cells: Array, weights: Array | None = None, squares: Array | None = None) -> None:
        """Count rows of one class. Every positive must be on a level."""
        totals = self._totals[positive]
        places = cells >> 1 if positive else cells
        _add_at(totals, places, 1 if weights is None else weights)
        if self._squares is not None and squares is not None:
            _add_at(self._squares[positive], places, squares)

    def part(self, levels: slice, rows: int) -> "Counter":
        """A copy of the totals on these levels, and in the gaps between and beside them."""
        part = Counter(self.levels[levels], rows, weighted=self._squares is not None)
        for positive, places in ((True, levels), (False, slice(2 * levels.start, 2 * levels.stop + 1))):
            totals = self._totals[positive][places]
            cells = np.arange(len(totals))
            squares = self._squares[positive][places] if self._squares else None
            part.add(positive, 2 * cells + 1 if positive else cells, totals, squares)
        return part

    def tally(self, n_positive: int, n_negative: int) -> Tally:
        """The finished tally. It takes over the counter's arrays."""

        def steps(totals: dict[bool, Array]) -> Steps:
            return Steps.from_cells(totals[True][::-1], totals[False][::-1])

        sides = [self._totals, self._squares] if self._squares else [self._totals]
        totals, *squares = in_parallel(steps, sides, worthwhile=len(self.levels) > BLOCK)
        return Tally(self.levels[::-1], totals, squares[0] if squares else None, n_positive, n_negative)


def _sorted(side: ClassRows) -> ClassRows:
    if side.is_plain:
        return ClassRows(np.sort(side.scores))
    scores, rows = sort_with_rows(side.scores)
    return ClassRows(scores, *side.amounts_of(rows))


def _count_sorted(ordered: Array, others: Array, *, threaded: bool = False) -> Tally:
    """From the positives' and the negatives' scores, each ascending."""
    starts = run_starts(ordered).nonzero()[0]
    levels = ordered if len(starts) == len(ordered) else ordered[starts]
    tp, fp, above = np.zeros((3, len(levels) + 1), _count_type(len(ordered) + len(others)))
    above[-1] = len(others)

    def search(block: slice) -> None:
        wanted = levels[block]
        first = int(others.searchsorted(wanted[0]))
        near = others[first : others.searchsorted(wanted[-1], "right") + 1]
        below = near.searchsorted(wanted)
        tp[:0:-1][block] = len(ordered) - starts[block]
        fp[:0:-1][block] = above[-2::-1][block] = len(others) - first - below
        if len(near) and len(tied := (near.take(below, mode="clip") == wanted).nonzero()[0]):
            above[-2::-1][block][tied] = len(others) - first - near.searchsorted(wanted[tied], "right")

    in_parallel(search, spans(len(levels), BLOCK // 4), worthwhile=threaded)
    return Tally(levels[::-1], Steps(tp, fp, above), None, len(ordered), len(others))


def in_pieces(positives: Array, negatives: Array) -> Tally:
    """For plain rows with few positives: the threads sort and count a piece of the negatives each."""
    ordered = np.sort(positives)
    pieces = spans(len(negatives), max(4 * BLOCK, _MANY_NEGATIVES * len(positives)))
    tallies = in_parallel(lambda piece: _count_sorted(ordered, np.sort(negatives[piece])), pieces)
    dtype, steps = _count_type(len(positives) + len(negatives)), [tally.steps for tally in tallies]
    fp, above = np.sum([(each.fp, each.above) for each in steps], axis=0, dtype=dtype)
    return replace(tallies[0], steps=Steps(steps[0].tp.astype(dtype), fp, above), n_negative=len(negatives))


def _counter_for(levels: Array, positives: ClassRows, negatives: ClassRows) -> Counter:
    return Counter(levels, positives.rows + negatives.rows, weighted=positives.sampling_weights is not None)


def by_sorting(*by_class: ClassRows) -> Tally:
    worthwhile = len(by_class[0].scores) > BLOCK
    positives, negatives = in_parallel(_sorted, by_class, worthwhile=worthwhile)
    unweighted = _count_sorted(positives.scores, negatives.scores, threaded=worthwhile)
    if positives.is_plain:
        return unweighted
    counter = _counter_for(unweighted.levels[::-1], positives, negatives)

    def weigh(positive: bool) -> None:
        # Sorted rows fill the cells in turn, so the cells' sizes say where each row belongs.
        side, steps = positives if positive else negatives, unweighted.steps
        sizes = np.diff(steps.tp if positive else steps.interleaved())[::-1]
        start = 0
        for block in spans(len(sizes)):
            cells = np.arange(block.start, block.stop).repeat(sizes[block])
            part = side.take(slice(start, start + len(cells)))
            start += len(cells)
            counter.add(positive, 2 * cells + 1 if positive else cells, part.weights, part.squares)

    in_parallel(weigh, [False, True], worthwhile=worthwhile)
    return counter.tally(positives.rows, negatives.rows)


def by_lookup(levels: Array, positives: ClassRows, negatives: ClassRows) -> Tally:
    rows = len(positives.scores) + len(negatives.scores)
    locate, counter = Locator(levels, rows), _counter_for(levels, positives, negatives)
    parts = [
        (side is positives, side.take(span)) for side in (positives, negatives) for span in spans(len(side.scores))
    ]
    located = pipelined(lambda part: locate(part[1].scores), parts, worthwhile=rows > 2 * BLOCK)
    for (positive, part), cells in zip(parts, located, strict=True):
        counter.add(positive, cells, part.weights, part.squares)
    return counter.tally(positives.rows, negatives.rows)


def linked_rows(positives: ClassRows, negatives: ClassRows) -> LinkedRows | None:
    if positives.links is None or negatives.links is None:
        return None
    scores = np.concatenate([positives.scores, negatives.scores])

    def joined(ours: Array | None, theirs: Array | None) -> Array:
        return np.ones(len(scores)) if ours is None or theirs is None else np.concatenate([ours, theirs], dtype=float)

    return LinkedRows.ordered(
        scores,
        np.arange(len(scores)) < len(positives.scores),
        np.concatenate([positives.links, negatives.links]),
        joined(positives.frequencies, negatives.frequencies),
        joined(positives.sampling_weights, negatives.sampling_weights),
    )


def count_results(positives: ClassRows, negatives: ClassRows) -> Study:
    """Of rows whose scores are results already: above zero if flagged."""
    linked = linked_rows(positives, negatives)
    return count_calls(positives, negatives, positives.scores > 0, negatives.scores > 0, rows=linked)


def _placed(tally: Tally, rows: LinkedRows | None) -> Tally:
    return tally if rows is None else replace(tally, placed=Placed.of(rows, tally.levels))


def count(positives: ClassRows, negatives: ClassRows) -> Tally:
    return _placed(_count(positives, negatives), linked_rows(positives, negatives))


def _count(positives: ClassRows, negatives: ClassRows) -> Tally:
    """By whichever way is the faster for these sizes, in benchmarks/counting.py."""
    if len(negatives.scores) <= max(BLOCK, _MANY_NEGATIVES * len(positives.scores)):
        return by_sorting(positives, negatives)
    if positives.is_plain and sorts_quickly():
        return in_pieces(positives.scores, negatives.scores)
    return by_lookup(distinct(positives.scores), positives, negatives)


def count_everywhere(positives: ClassRows, negatives: ClassRows, rows: LinkedRows | None = None) -> Tally:
    """A tally with a level at every distinct score of either class. `rows` are the same rows, if they are linked."""
    levels = distinct(np.concatenate([positives.scores, negatives.scores]))
    return _placed(by_lookup(levels, positives, negatives), rows)

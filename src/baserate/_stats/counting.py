"""From rows to a tally. Counts add across blocks of rows, which gives threads, streaming and Spark one answer."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from baserate._stats.blocks import BLOCK, Array, in_parallel, spans, thread_count
from baserate._stats.locate import Locator
from baserate._stats.measures import Cells
from baserate._stats.tally import Steps, Study, Tally

_ROWS_AT_ONCE = 16 * BLOCK
# With more negatives than this to each level, looking them up beats sorting them.
_LOOK_UP_BEYOND = 8


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows of one class."""

    scores: Array
    frequencies: Array | None = None
    sampling_weights: Array | None = None

    @property
    def rows(self) -> int:
        return len(self.scores) if self.frequencies is None else int(self.frequencies.sum())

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

    def take(self, chosen: Array | slice) -> "Sample":
        amounts = (None if column is None else column[chosen] for column in (self.frequencies, self.sampling_weights))
        return Sample(self.scores[chosen], *amounts)

    def split(self, flagged: Array, squared: bool = False) -> tuple[Any, Any]:
        """The totals of the flagged rows and of the rest."""
        amounts = self.squares if squared else self.weights
        if amounts is None:
            hits = int(np.count_nonzero(flagged))
            return hits, len(flagged) - hits
        return amounts[flagged].sum().item(), amounts[~flagged].sum().item()


def count_calls(positives: Sample, negatives: Sample, flagged_positives: Array, flagged_negatives: Array) -> Study:
    def cells(squared: bool) -> Cells:
        (tp, fn), (fp, tn) = positives.split(flagged_positives, squared), negatives.split(flagged_negatives, squared)
        return Cells(tp, fp, fn, tn)

    return Study(cells(False), None if positives.sampling_weights is None else cells(True))


def count_type(rows: int) -> type[np.signedinteger[Any]]:
    return np.int32 if rows < 2**31 else np.int64


def _add_at(totals: Array, places: Array, amounts: Any) -> None:
    # NumPy takes a path thirty times slower unless both sides have the very same dtype object.
    np.add.at(totals, places, np.asarray(amounts, totals.dtype).view(totals.dtype))


class Counter:
    """Running cell totals against fixed ascending levels, for cells numbered as `Locator` numbers them."""

    def __init__(self, levels: Array, dtype: type[np.number[Any]], *, squares: bool) -> None:
        self.levels = levels
        # Each array has a spare zero at its high end, so that it can be summed in place into `Steps`.
        sizes = {True: len(levels) + 1, False: 2 * len(levels) + 2}
        self._totals = {positive: np.zeros(size, dtype) for positive, size in sizes.items()}
        self._squares = {positive: np.zeros(size) for positive, size in sizes.items()} if squares else None

    def add(self, positive: bool, cells: Array, weights: Array | None = None, squares: Array | None = None) -> None:
        """Count rows of one class. Every positive must be on a level."""
        totals = self._totals[positive]
        places = cells >> 1 if positive else cells
        _add_at(totals, places, 1 if weights is None else weights)
        if self._squares is not None and squares is not None:
            _add_at(self._squares[positive], places, squares)

    def tally(self, n_positive: int, n_negative: int) -> Tally:
        """The finished tally. It takes over the counter's arrays."""

        def steps(totals: dict[bool, Array]) -> Steps:
            return Steps.from_cells(totals[True][::-1], totals[False][::-1])

        squares = steps(self._squares) if self._squares else None
        return Tally(self.levels[::-1], steps(self._totals), squares, n_positive, n_negative)


def _run_starts(ordered: Array) -> Array:
    starts = np.empty(len(ordered), bool)
    starts[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:])
    return starts


def distinct(scores: Array) -> Array:
    """The distinct scores, ascending."""
    if len(scores) > 2 * BLOCK and thread_count() > 1:
        # Halves are sorted side by side; a stable sort then merges the two runs in one pass.
        ordered = scores.copy()
        in_parallel(np.ndarray.sort, np.array_split(ordered, 2))
        ordered.sort(kind="stable")
    else:
        ordered = np.sort(scores)
    levels: Array = ordered[_run_starts(ordered)]
    return levels


def _count_by_sorting(positives: Array, negatives: Array) -> Tally:
    worthwhile = len(positives) > BLOCK
    ordered, others = in_parallel(np.sort, [positives, negatives], worthwhile=worthwhile)
    starts = _run_starts(ordered).nonzero()[0]
    levels = ordered if len(starts) == len(ordered) else ordered[starts]
    tp, fp, above = np.zeros((3, len(levels) + 1), count_type(len(positives) + len(negatives)))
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

    in_parallel(search, spans(len(levels), BLOCK // 4), worthwhile=worthwhile)
    return Tally(levels[::-1], Steps(tp, fp, above), None, len(positives), len(negatives))


def _count_against(levels: Array, positives: Sample, negatives: Sample) -> Tally:
    locate = Locator(levels, len(positives.scores) + len(negatives.scores))
    weighted = positives.sampling_weights is not None
    counter = Counter(levels, np.float64 if weighted else count_type(positives.rows + negatives.rows), squares=weighted)
    for sample in (positives, negatives):
        for block in spans(len(sample.scores), _ROWS_AT_ONCE):
            part = sample.take(block)
            counter.add(sample is positives, locate(part.scores), part.weights, part.squares)
    return counter.tally(positives.rows, negatives.rows)


def count(positives: Sample, negatives: Sample) -> Tally:
    plain = positives.frequencies is None and positives.sampling_weights is None
    if plain and len(negatives.scores) <= max(BLOCK, _LOOK_UP_BEYOND * len(positives.scores)):
        return _count_by_sorting(positives.scores, negatives.scores)
    return _count_against(distinct(positives.scores), positives, negatives)


def count_everywhere(positives: Sample, negatives: Sample) -> Tally:
    """A tally with a level at every distinct score of either class."""
    return _count_against(distinct(np.concatenate([positives.scores, negatives.scores])), positives, negatives)

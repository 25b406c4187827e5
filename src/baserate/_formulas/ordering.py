"""Sorting scores, and finding their cells among sorted levels, faster than NumPy's general routines."""

import timeit
from functools import cache

import numpy as np

from baserate._formulas.parallel import BLOCK, Array, float_bits, in_parallel, spans, thread_count

# The size of a `Locator`'s lookup table.
_SLOTS_PER_LEVEL = 6
_FEWEST_SLOTS, _MOST_SLOTS = 1 << 14, 1 << 23
# A float64's top 16 bits give its segment of the number line, and the next 32 its offset within that segment.
_SEGMENTS = 1 << 16
_OFFSET_BITS = 32


@cache
def sorts_quickly() -> bool:
    """Time NumPy's sort, which takes a few nanoseconds a value on most processors but ten times that on Zen 4."""
    values = np.sin(np.arange(1 << 14))
    return min(timeit.repeat(lambda: np.sort(values), number=1, repeat=3)) < 20e-9 * len(values)


def run_starts(ordered: Array) -> Array:
    """Mark the first element of each run of equal values."""
    starts = np.empty(len(ordered), bool)
    starts[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:])
    return starts


def first_rows(codes: Array, size: int) -> Array:
    """Return the first row that has each code below `size`, or -1 if none has."""
    firsts = np.full(size, -1)
    # Where an index is repeated, the last value stays.
    firsts[codes[::-1]] = np.arange(len(codes) - 1, -1, -1)
    return firsts


def distinct(scores: Array) -> Array:
    """Return the distinct scores, ascending."""
    if len(scores) > 2 * BLOCK and thread_count() > 1:
        # Halves are sorted side by side; a stable sort then merges the two runs in one pass.
        ordered = scores.copy()
        in_parallel(np.ndarray.sort, np.array_split(ordered, 2))
        ordered.sort(kind="stable")
    else:
        ordered = np.sort(scores)
    levels: Array = ordered[run_starts(ordered)]
    return levels


def _sorted_keys(scores: Array) -> tuple[Array, int]:
    """Put each row's number in place of its score's lowest bits, and sort the two as one. Also return those bits."""
    row_mask = (1 << len(scores).bit_length()) - 1
    keys = np.empty(len(scores), np.int64)
    for block in spans(len(scores)):
        bits = float_bits(scores[block])
        bits ^= (bits >> 63) & (2**63 - 1)  # the bits of negative floats run backwards
        bits &= ~row_mask
        np.bitwise_or(bits, np.arange(block.start, block.stop), out=keys[block])
    keys.sort()
    return keys, row_mask


def _finish_sort(keys: Array, row_mask: int, scores: Array, *others: Array) -> None:
    """Given columns in the order of the keys, reorder the rows whose scores differ only in the replaced bits."""
    if len(falls := np.flatnonzero(scores[1:] < scores[:-1])):
        shared = keys[falls] & ~row_mask
        shared = shared[run_starts(shared)]
        starts, stops = keys.searchsorted(shared), keys.searchsorted(shared | row_mask, "right")
        ends = np.cumsum(stops - starts)
        ambiguous = np.arange(ends[-1]) + (stops - ends).repeat(stops - starts)
        resorted = ambiguous[scores[ambiguous].argsort(kind="stable")]
        for column in (scores, *others):
            column[ambiguous] = column[resorted]


def sort_with_rows(scores: Array) -> tuple[Array, Array]:
    """Return the scores ascending, and the row that each came from, as a stable `argsort` would give it."""
    keys, row_mask = _sorted_keys(scores)
    rows = keys & row_mask
    ordered = scores.take(rows, mode="clip")
    _finish_sort(keys, row_mask, ordered, rows)
    return ordered, rows


def sort_columns(*columns: Array) -> list[Array]:
    """Sort columns by the first. Waiting for memory takes most of the time, so each row is fetched as one record."""
    records = np.empty(len(columns[0]), [(str(i), column.dtype) for i, column in enumerate(columns)])
    blocks, ordered = spans(len(records), BLOCK // 2), [np.empty_like(column) for column in columns]
    for block in blocks:
        for i, column in enumerate(columns):
            records[str(i)][block] = column[block]
    keys, row_mask = _sorted_keys(columns[0])
    for block in blocks:
        fetched = records.take(keys[block] & row_mask, mode="clip")
        for i, column in enumerate(ordered):
            column[block] = fetched[str(i)]
    _finish_sort(keys, row_mask, *ordered)
    return ordered


def count_below(ordered: Array, wanted: Array) -> Array:
    """Count the `ordered` values below each of the ascending `wanted`."""
    if not BLOCK // 8 < len(ordered) < 3 * len(wanted):
        return ordered.searchsorted(wanted)
    # Between arrays of like size, the one merge of a stable sort is faster than a search for each value.
    places = np.flatnonzero(np.concatenate([wanted, ordered]).argsort(kind="stable") < len(wanted))
    return places - np.arange(len(wanted))


class Locator:
    """Finds each score's cell among ascending `levels`: 2i between levels i - 1 and i, and 2i + 1 on level i.

    For many rows, a lookup table gives each score a starting level just below its own, and a few steps of binary search
    finish the job. A score that those do not settle goes to `searchsorted`, so the answer is always exact.
    """

    def __init__(self, levels: Array, expected_rows: int) -> None:
        self._levels = levels
        self._start: Array | None = None
        if expected_rows > BLOCK // 4 and len(levels):
            self._build_table()

    def _build_table(self) -> None:
        """Tabulate, for each slot of the number line, how many levels lie in the slots below it."""
        levels = self._levels
        blocks = spans(len(levels), 8 * BLOCK)
        per_segment = sum(np.bincount((float_bits(levels[b]) >> 48) % _SEGMENTS, minlength=_SEGMENTS) for b in blocks)
        wanted = min(max(_SLOTS_PER_LEVEL * len(levels), _FEWEST_SLOTS), _MOST_SLOTS)
        self._steps = 1 if wanted >= 2 * len(levels) else int(4 * len(levels) / wanted).bit_length()
        # Each segment gets slots in proportion to its levels. The bits of negative floats run backwards.
        width = 1 + np.asarray(per_segment) * wanted // len(levels)
        half = _SEGMENTS // 2
        ascending = np.r_[_SEGMENTS - 1 : half - 1 : -1, 0:half]
        first = np.empty(_SEGMENTS, np.int64)
        first[ascending] = np.cumsum(width[ascending]) - width[ascending]
        self._first = np.r_[first[:half], (first + width - 1)[half:]]
        self._width = np.r_[width[:half], 1 - width[half:]]
        start = np.zeros(width.sum() + 1, np.int32 if len(levels) < 2**30 else np.int64)
        for block in blocks:
            slots = self._slots(levels[block])
            start[slots[0] + 1 : slots[-1] + 2] += np.bincount(slots - slots[0])
        self._start = np.cumsum(start, out=start)

    def _slots(self, scores: Array) -> Array:
        """Map each score to its slot in the lookup table. Higher scores never get lower slots."""
        slots = float_bits(scores)
        segment = slots >> 48
        segment &= _SEGMENTS - 1
        slots >>= 48 - _OFFSET_BITS
        slots &= (1 << _OFFSET_BITS) - 1
        slots *= self._width.take(segment, mode="clip")
        slots >>= _OFFSET_BITS
        slots += self._first.take(segment, mode="clip")
        return slots

    def _cells(self, scores: Array) -> Array:
        levels = self._levels
        if self._start is None:
            below = np.searchsorted(levels, scores)
            following = levels.take(below, mode="clip")
        else:
            below = self._start.take(self._slots(scores), mode="clip").astype(np.intp)
            # A binary search without branches: each comparison adds its step or nothing.
            for step in range(self._steps - 1, 0, -1):
                below += (levels.take(below + ((1 << step) - 1), mode="clip") < scores) * (1 << step)
            below += levels.take(below, mode="clip") < scores
            following = levels.take(below, mode="clip")
            unsettled = np.flatnonzero(following < scores)
            below[unsettled] = np.searchsorted(levels, scores[unsettled])
            following[unsettled] = levels.take(below[unsettled], mode="clip")
        below *= 2
        below += following == scores
        return below

    def __call__(self, scores: Array) -> Array:
        if not len(self._levels):
            return np.zeros(len(scores), np.intp)
        cells = np.empty(len(scores), np.intp)

        def fill(block: slice) -> None:
            cells[block] = self._cells(scores[block])

        in_parallel(fill, spans(len(scores)))
        return cells

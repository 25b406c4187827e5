"""Find where unsorted scores fall among sorted levels, several times faster than searching for them.

A table gives each score a starting place just below its own, and a few halving steps finish the job. The table only
guides the search: a score that it does not settle goes to `searchsorted`, so the answer is exact for any scores.
"""

import numpy as np

from baserate._stats.blocks import BLOCK, Array, float_bits, in_parallel, spans

_MOST_SLOTS = 1 << 23
_SLOTS_PER_LEVEL = 6
_FEWEST_SLOTS = 1 << 14
# A float64's top 16 bits name its stretch of the number line; the next 32 say how far along that stretch it lies.
_STRETCHES = 1 << 16
_ALONG_BITS = 32


class Locator:
    """Gives each score its cell among ascending `levels`: 2i between levels i - 1 and i, and 2i + 1 on level i."""

    def __init__(self, levels: Array, expected_rows: int) -> None:
        self._levels = levels
        self._start: Array | None = None
        if expected_rows > BLOCK // 4 and len(levels):
            self._build_table()

    def _build_table(self) -> None:
        levels = self._levels
        blocks = spans(len(levels), 8 * BLOCK)
        crowd = sum(np.bincount((float_bits(levels[b]) >> 48) % _STRETCHES, minlength=_STRETCHES) for b in blocks)
        wanted = min(max(_SLOTS_PER_LEVEL * len(levels), _FEWEST_SLOTS), _MOST_SLOTS)
        self._steps = 1 if wanted >= 2 * len(levels) else int(4 * len(levels) / wanted).bit_length()
        # Each stretch gets slots in proportion to its levels. The bits of negative floats run backwards.
        width = 1 + np.asarray(crowd) * wanted // len(levels)
        half = _STRETCHES // 2
        ascending = np.r_[_STRETCHES - 1 : half - 1 : -1, 0:half]
        first = np.empty(_STRETCHES, np.int64)
        first[ascending] = np.cumsum(width[ascending]) - width[ascending]
        self._first = np.r_[first[:half], (first + width - 1)[half:]]
        self._width = np.r_[width[:half], 1 - width[half:]]
        start = np.zeros(width.sum() + 1, np.int32 if len(levels) < 2**30 else np.int64)
        for block in blocks:
            slots = self._slots(levels[block])
            start[slots[0] + 1 : slots[-1] + 2] += np.bincount(slots - slots[0])
        self._start = np.cumsum(start, out=start)

    def _slots(self, scores: Array) -> Array:
        slots = float_bits(scores)
        stretch = slots >> 48
        stretch &= _STRETCHES - 1
        slots >>= 48 - _ALONG_BITS
        slots &= (1 << _ALONG_BITS) - 1
        slots *= self._width.take(stretch, mode="clip")
        slots >>= _ALONG_BITS
        slots += self._first.take(stretch, mode="clip")
        return slots

    def _cells(self, scores: Array) -> Array:
        levels = self._levels
        if self._start is None:
            below = np.searchsorted(levels, scores)
            following = levels.take(below, mode="clip")
        else:
            below = self._start.take(self._slots(scores), mode="clip").astype(np.intp)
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

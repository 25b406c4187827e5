"""Distinct scores gathered from blocks, in one buffer that is sorted in place."""

from typing import Any

import numpy as np

from baserate._stats.blocks import BLOCK, Array, in_parallel, spans, thread_count

FIRST_CAPACITY = 1 << 26


class Levels:
    """`expected` is the number of scores to come. Beyond `FIRST_CAPACITY`, memory follows the distinct ones."""

    def __init__(self, dtype: np.dtype[Any], expected: int) -> None:
        self._buffer: Array = np.empty(min(expected, FIRST_CAPACITY), dtype)
        self._size, self._expected = 0, expected

    def add(self, scores: Array) -> None:
        if self._size + len(scores) > len(self._buffer):
            self._compact()
            wanted = self._size + max(len(scores), min(self._size, self._expected))
            if wanted > len(self._buffer):
                grown = np.empty(wanted, self._buffer.dtype)
                grown[: self._size] = self._buffer[: self._size]
                self._buffer = grown
        self._buffer[self._size : self._size + len(scores)] = scores
        self._size += len(scores)
        self._expected -= len(scores)

    def ascending(self) -> Array:
        self._compact()
        if 2 * self._size < len(self._buffer):
            self._buffer = self._buffer[: self._size].copy()
        return self._buffer[: self._size]

    def _compact(self) -> None:
        scores = self._buffer[: self._size]
        parts = [scores]
        while len(parts) < thread_count() and len(parts[0]) > 2 * BLOCK:
            parts = [half for halves in in_parallel(_halves, parts) for half in halves]
        in_parallel(np.ndarray.sort, parts)
        self._size = 0
        for span in spans(len(scores)):
            block = scores[span]
            fresh = block[np.r_[not self._size or block[0] != scores[self._size - 1], block[1:] != block[:-1]]]
            scores[self._size : self._size + len(fresh)] = fresh
            self._size += len(fresh)


def _halves(scores: Array) -> tuple[Array, Array]:
    """The lower and the upper half, which can then be sorted side by side with nothing to merge."""
    middle = len(scores) // 2
    scores.partition(middle)
    return scores[:middle], scores[middle:]

"""Sorting scores, which NumPy does several times faster by value than by index."""

import timeit
from functools import cache

import numpy as np

from baserate._stats.blocks import BLOCK, Array, float_bits, in_parallel, spans, thread_count


@cache
def sorts_quickly() -> bool:
    """NumPy sorts a value in a few nanoseconds on most processors, but ten times slower on some, as on Zen 4."""
    values = np.sin(np.arange(1 << 14))
    return min(timeit.repeat(lambda: np.sort(values), number=1, repeat=3)) < 20e-9 * len(values)


def run_starts(ordered: Array) -> Array:
    """Whether each score is the first of its value."""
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
    levels: Array = ordered[run_starts(ordered)]
    return levels


def sort_with_rows(scores: Array) -> tuple[Array, Array]:
    """The scores ascending, and the row that each came from, as a stable `argsort` would give it."""
    # Each row's number replaces its score's lowest bits, and the two are sorted as one value.
    low = (1 << len(scores).bit_length()) - 1
    keys = np.empty(len(scores), np.int64)
    for block in spans(len(scores)):
        bits = float_bits(scores[block])
        bits ^= (bits >> 63) & (2**63 - 1)  # the bits of negative floats run backwards
        bits &= ~low
        np.bitwise_or(bits, np.arange(block.start, block.stop), out=keys[block])
    keys.sort()
    rows = keys & low
    ordered = scores.take(rows, mode="clip")
    if (ordered[1:] < ordered[:-1]).any():
        # Some scores differ only in the bits that were given up.
        keys &= ~low
        alone = run_starts(keys)
        alone[:-1] &= alone[1:]
        crowded = np.flatnonzero(~alone)
        mended = crowded[ordered[crowded].argsort(kind="stable")]
        ordered[crowded], rows[crowded] = ordered[mended], rows[mended]
    return ordered, rows

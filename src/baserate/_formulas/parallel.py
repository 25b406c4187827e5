"""Work in blocks that fit the CPU cache, spread over threads. No result depends on the number of threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Item = TypeVar("Item")
Output = TypeVar("Output")

BLOCK = 1 << 16
_MOST_THREADS = 8


def spans(length: int, size: int = BLOCK) -> list[slice]:
    """Split `range(length)` into consecutive slices of at most this size."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def float_bits(scores: Array) -> Array:
    """Return the bits of each score as a float64, with -0 as 0. Different large integers may get the same bits."""
    bits: Array = np.add(scores, 0.0, dtype=np.float64).view(np.int64)
    return bits


def raw_bits(values: Array) -> Array:
    """Return each value's own bits as a uint64, which different values never share. The result may be a view."""
    return values.view(f"u{values.itemsize}").astype(np.uint64, copy=False)


def add_at(totals: Array, places: Array, amounts: Any) -> None:
    # NumPy takes a path thirty times slower unless both sides have the very same dtype object.
    np.add.at(totals, places, np.asarray(amounts, totals.dtype).view(totals.dtype))


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # The usual way to keep a library to its share of a machine; joblib sets it for its workers.
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(limit) if limit.isdecimal() else _MOST_THREADS))


def in_parallel(work: Callable[[Item], Output], items: Sequence[Item], *, worthwhile: bool = True) -> list[Output]:
    """Apply `work` to each item, and return the results in order. NumPy releases the GIL, so threads are enough."""
    if len(items) < 2 or not worthwhile or thread_count() < 2:
        return [work(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    waiting = deque(enumerate(items))
    results: dict[int, Output] = {}

    # Each thread, this one too, takes the next item itself. A future for each item costs more than a block's work.
    def drain() -> None:
        try:
            while True:
                try:
                    place, item = waiting.popleft()
                except IndexError:
                    return
                results[place] = work(item)
        finally:
            waiting.clear()

    others = min(thread_count(), len(items)) - 1
    with ThreadPoolExecutor(others) as pool:
        futures = [pool.submit(drain) for _ in range(others)]
        drain()
        for future in futures:
            future.result()
    return [results[place] for place in range(len(items))]


def extremes(values: Array) -> tuple[Any, Any]:
    """Return the least and the greatest of one or more values. Both are NaN if any value is."""
    if len(values) > 16 * BLOCK:
        # Each block is fetched from memory once for both.
        values = np.ravel(in_parallel(lambda block: extremes(values[block]), spans(len(values), 4 * BLOCK)))
    return values.min(), values.max()


def pipelined(work: Callable[[Item], Output], items: Iterable[Item], *, worthwhile: bool = True) -> Iterator[Output]:
    """Yield `work` of each item in order, holding only a few at a time. `items` is read in the calling thread."""
    if not worthwhile or (threads := thread_count()) < 2:
        yield from map(work, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    pending: deque[Future[Output]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

"""Work in blocks that fit the cache, spread over threads. No result depends on how many threads there are."""

import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from numpy.typing import NDArray

Array = NDArray[Any]
Item = TypeVar("Item")
Result = TypeVar("Result")

BLOCK = 1 << 16
_MOST_THREADS = 8


def spans(length: int, size: int = BLOCK) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # The usual way to keep a library to its share of a machine; joblib sets it for its workers.
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(limit) if limit.isdecimal() else _MOST_THREADS))


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item], *, worthwhile: bool = True) -> list[Result]:
    """`work` on each item, in order. NumPy releases the GIL, so threads are enough."""
    if len(items) < 2 or not worthwhile or thread_count() < 2:
        return [work(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(work, items))

"""The random numbers of one analysis, drawn once and shared."""

import threading
import weakref
from collections.abc import Callable, Hashable
from contextlib import suppress
from enum import IntEnum
from typing import Any, TypeVar

import numpy as np

from baserate._stats.blocks import Array

Kept = TypeVar("Kept")
# What does not fit is made again when it is needed, with the same result.
_ROOM_BYTES = 1 << 28
_in_use: list["weakref.ref[Dice]"] = []


class Stream(IntEnum):
    """What a generator is for. Each has its own numbers."""

    GAMMA = 1
    POISSON = 2
    EXTRAS = 3
    PREVALENCE = 4
    SUBJECTS = 5
    BUCKETS = 6
    SIGNS = 7
    COINS = 8
    CLUSTERS = 9
    SHORTFALL = 10
    PAIRED_TABLES = 11


class Dice:
    """A cell's draws depend only on its size and on how many cells of that size came before it.

    Small samples have cells of the same few sizes, so a hundred groups need hardly more random numbers than one.
    """

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self._kept: dict[Hashable, Any] = {}
        self._room = _ROOM_BYTES
        self._lock = threading.Lock()
        # So that a list of analyses holds no more than one does.
        while _in_use:
            with suppress(IndexError):
                if older := _in_use.pop()():
                    older.forget()
        _in_use.append(weakref.ref(self))

    def forget(self) -> None:
        with self._lock:
            self._kept, self._room = {}, _ROOM_BYTES

    def __reduce__(self) -> tuple[Any, ...]:
        return Dice, (self.seed,)

    def generator(self, stream: Stream, *place: int) -> "np.random.Generator":
        return np.random.default_rng([self.seed, stream, *place, 1])

    def keep(self, key: Hashable, make: Callable[[], Kept], size: int) -> Kept:
        """What `make` gives, kept for the next time if there is room for `size` bytes."""
        found: Kept | None = self._kept.get(key)
        if found is not None:
            return found
        found = make()
        with self._lock:
            if size <= self._room:
                self._kept[key], self._room = found, self._room - size
        return found

    def weights(self, stream: Stream, side: int, sizes: Array, draws: int) -> Array:
        """A row of draws for each cell of one class: the total weight of so many subjects, of 1 each on average."""
        found = np.empty((len(sizes), draws))
        order = sizes.argsort(kind="stable")
        distinct, starts = np.unique(sizes[order], return_index=True)
        for size, start, stop in zip(distinct.tolist(), starts, [*starts[1:], len(sizes)], strict=True):
            found[order[start:stop]] = self._rows(stream, side, size, stop - start, draws) if size else 0
        return found

    def _rows(self, stream: Stream, side: int, size: float, count: int, draws: int) -> Array:
        key = stream, side, size, draws
        with self._lock:
            rng, rows = self._kept.pop(key, None) or (
                self.generator(stream, side, round(size * 1e6)),
                np.empty((0, draws)),
            )
            self._room += rows.nbytes
            if len(rows) < count:
                draw = rng.standard_gamma if stream is Stream.GAMMA else rng.poisson
                rows = np.concatenate([rows, draw(size, (count - len(rows), draws))])
            if rows.nbytes <= self._room:
                self._kept[key], self._room = (rng, rows), self._room - rows.nbytes
        first: Array = rows[:count]
        return first

"""Caches: `Memo` for any computed value, and `DrawCache` for the seeded random numbers that resampling uses."""

import itertools
import threading
import weakref
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from enum import IntEnum
from typing import Any, TypeVar

import numpy as np

from baserate._formulas.parallel import Array

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

# The capacity of a `DrawCache`. What does not fit is drawn again when it is needed, with the same result.
_CAPACITY_BYTES = 1 << 28
# A weak reference to the newest `DrawCache`.
_in_use: list["weakref.ref[DrawCache]"] = []


class Memo:
    """A cache of computed values. A deep copy or a pickle of it is empty, since they can all be computed again."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, ()

    def get_or_make(self, key: Hashable, make: Callable[[], V]) -> V:
        """Return the cached value, calling `make` the first time."""
        if key not in self._values:
            self._values[key] = make()
        value: V = self._values[key]
        return value

    def get_or_make_many(self, kind: Hashable, keys: Sequence[K], make: Callable[[list[K]], Iterable[V]]) -> list[V]:
        """Return the value of each key. One call of `make` computes all the missing ones, so they can share work."""
        known: dict[K, V] = self.get_or_make(kind, dict)
        if new := [key for key in dict.fromkeys(keys) if key not in known]:
            known.update(zip(new, make(new), strict=True))
        return [known[key] for key in keys]


class RandomStream(IntEnum):
    """The purpose of a random generator. It is part of the seed, so each purpose has independent numbers."""

    GAMMA = 1
    POISSON = 2
    EXTRAS = 3
    PREVALENCE = 4
    SUBJECTS = 5
    BUCKETS = 6
    COINS = 8
    CLUSTERS = 9
    SHORTFALL = 10
    PAIRED_TABLES = 11
    COEFFICIENTS = 12
    REFITS = 13


class DrawCache:
    """Seeded resampling weights, cached by cell size.

    A cell's draws depend only on its size and on how many cells of that size came before it. Small samples have cells
    of the same few sizes, so a hundred groups need hardly more random numbers than one.
    """

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self._cached: dict[Hashable, Any] = {}
        self._free_bytes = _CAPACITY_BYTES
        self._lock = threading.Lock()
        # Empty the previous cache, so that a list of analyses takes no more memory than one does.
        while _in_use:
            with suppress(IndexError):
                if older := _in_use.pop()():
                    older.clear()
        _in_use.append(weakref.ref(self))

    def clear(self) -> None:
        with self._lock:
            self._cached, self._free_bytes = {}, _CAPACITY_BYTES

    def __reduce__(self) -> tuple[Any, ...]:
        return DrawCache, (self.seed,)

    def generator(self, stream: RandomStream, *place: int) -> "np.random.Generator":
        """Return a new generator whose numbers depend only on the seed, the stream and the integers in `place`."""
        return np.random.default_rng([self.seed, stream, *place, 1])

    def get_or_make(self, key: Hashable, make: Callable[[], V], size: int) -> V:
        """Return the cached value, or call `make` and cache its result if `size` bytes are free."""
        value: V | None = self._cached.get(key)
        if value is not None:
            return value
        value = make()
        with self._lock:
            if size <= self._free_bytes:
                self._cached[key], self._free_bytes = value, self._free_bytes - size
        return value

    def weights(self, stream: RandomStream, side: int, sizes: Array, draws: int) -> Iterator[Array]:
        """Draw each cell's total weight, for cells of these sizes in one class (`side` 0 is the positives).

        The result has a row of draws for each cell, which must not be changed. A subject's weight has a mean of 1, and
        is exponential or Poisson according to the stream.
        """
        cells, empty = sizes.tolist(), itertools.repeat(np.zeros(draws))
        rows = {
            size: iter(self._draws_for_size(stream, side, size, count, draws)) if size else empty
            for size, count in Counter(cells).items()
        }
        return (next(rows[size]) for size in cells)

    def _draws_for_size(self, stream: RandomStream, side: int, size: float, count: int, draws: int) -> list[Array]:
        """Return the first `count` rows of draws for cells of one size, drawing more if too few are cached."""
        key, row_bytes = (stream, side, size, draws), 8 * draws
        with self._lock:
            rng, rows = self._cached.pop(key, None) or (self.generator(stream, side, round(size * 1e6)), [])
            self._free_bytes += len(rows) * row_bytes
            if len(rows) < count:
                draw = rng.standard_gamma if stream is RandomStream.GAMMA else rng.poisson
                rows.extend(np.asarray(draw(size, (count - len(rows), draws)), float))
            if len(rows) * row_bytes <= self._free_bytes:
                self._cached[key], self._free_bytes = (rng, rows), self._free_bytes - len(rows) * row_bytes
            return list(rows[:count])

"""Heavily tied scores in a stream, counted in one pass without sorting.

Each score is hashed to a slot, which belongs to the first score that reached it. A row is counted only in a slot that
holds its own score, and otherwise goes on to the next table, so a collision costs time but never merges two scores.
"""

import numpy as np

from baserate._stats.blocks import Array, raw_bits, spans

# Each table's bits and multiplier. The first is small, to stay in the cache; together they hold about 100,000 scores.
TABLES = ((16, 0x9E3779B97F4A7C15), (17, 0xC2B2AE3D27D4EB4F), (18, 0xD6E8FEB86659FD93), (18, 0xFF51AFD7ED558CCD))
# A slot counts this many kinds of row: enough for the unlabelled and three label values.
KINDS = 4


class _Table:
    def __init__(self, bits: int, multiplier: int) -> None:
        self._multiplier, self._shift = np.uint64(multiplier), np.uint64(64 - bits)
        self._keys = np.zeros(1 << bits, np.uint64)
        self._taken = np.zeros(1 << bits, bool)
        # Zero hashes to the first slot and to no other, so it can also mark the empty ones.
        self._taken[0] = True
        self._counts = np.zeros((KINDS << bits) + 1, np.int64)
        # Reused, because fresh arrays of a block's size cost more in page faults than the counting does.
        self._scratch = np.empty((2, 0), np.uint64)

    def add(self, keys: Array, kinds: Array) -> Array:
        """Count what fits, and return the positions of the rest."""
        if self._scratch.shape[1] < len(keys):
            self._scratch = np.empty((2, len(keys)), np.uint64)
        hashes, owners = self._scratch[:, : len(keys)]
        np.multiply(keys, self._multiplier, out=hashes)
        hashes >>= self._shift
        slots = hashes.view(np.int64)
        rest = np.flatnonzero(self._keys.take(slots, mode="clip", out=owners) != keys)
        if len(new := rest[~self._taken[slots[rest]]]):
            self._keys[slots[new]], self._taken[slots[new]] = keys[new], True
            rest = rest[self._keys[slots[rest]] != keys[rest]]
        slots *= KINDS
        slots += kinds
        slots[rest] = len(self._counts) - 1
        np.add.at(self._counts, slots, 1)
        return rest

    def rows(self) -> tuple[Array, Array, Array]:
        """Keys, kinds and frequencies."""
        cells = np.flatnonzero(self._counts[:-1])
        return self._keys[cells // KINDS], cells % KINDS, self._counts[cells]


class Ties:
    """The running frequency of each pair of score and kind. All the scores must have one type."""

    def __init__(self) -> None:
        self._tables = [_Table(*table) for table in TABLES]

    def add(self, scores: Array, kinds: Array) -> bool:
        """Count at least one row. False means that the scores are too varied, and that the counts are now useless."""
        self._dtype = scores.dtype
        keys = raw_bits(scores)
        for table in self._tables:
            rest = np.concatenate([part.start + table.add(keys[part], kinds[part]) for part in spans(len(keys))])
            if not len(rest):
                return True
            keys, kinds = keys[rest], kinds[rest]
        return False

    def rows(self) -> tuple[Array, Array, Array]:
        """Scores, kinds and frequencies, in no order."""
        keys, kinds, sizes = map(np.concatenate, zip(*(table.rows() for table in self._tables), strict=True))
        return keys.astype(f"u{self._dtype.itemsize}").view(self._dtype), kinds, sizes

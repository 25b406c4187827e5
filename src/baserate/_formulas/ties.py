"""Counting a stream of heavily tied scores in one pass, by hashing."""

import numpy as np

from baserate._formulas.parallel import Array, raw_bits

# Each hash table's bits and multiplier. Together they hold about 100,000 scores.
TABLES = ((17, 0x9E3779B97F4A7C15), (16, 0xC2B2AE3D27D4EB4F), (18, 0xD6E8FEB86659FD93), (18, 0xFF51AFD7ED558CCD))
# Each slot counts this many label codes: one for a missing label, and three for label values.
LABEL_CODES = 4


class _HashTable:
    """Counts of each label code by score. A slot belongs to the first score that hashes to it.

    A row is counted only in a slot that holds its own score, so a collision never merges two scores.
    """

    def __init__(self, bits: int, multiplier: int) -> None:
        self._multiplier, self._shift = np.uint64(multiplier), np.uint64(64 - bits)
        self._keys = np.zeros(1 << bits, np.uint64)
        self._taken = np.zeros(1 << bits, bool)
        # Zero hashes to the first slot and to no other, so it can also mark the empty ones.
        self._taken[0] = True
        self._counts = np.zeros((LABEL_CODES << bits) + 1, np.int64)
        # Reused, because fresh arrays of a block's size cost more in page faults than the counting does.
        self._scratch = np.empty((2, 0), np.uint64)

    def add(self, keys: Array, kinds: Array) -> Array:
        """Count the rows whose slot is free or their own, and return the positions of those that collided."""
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
        slots *= LABEL_CODES
        slots += kinds
        slots[rest] = len(self._counts) - 1
        np.add.at(self._counts, slots, 1)
        return rest

    def rows(self) -> tuple[Array, Array, Array]:
        """Return the key, the label code and the frequency of every pair that was counted."""
        cells = np.flatnonzero(self._counts[:-1])
        return self._keys[cells // LABEL_CODES], cells % LABEL_CODES, self._counts[cells]


class TieCounter:
    """Counts each pair of score and label code, where few scores are distinct. All the scores must have one dtype.

    Rows that collide in one hash table go on to the next.
    """

    def __init__(self) -> None:
        self._tables = [_HashTable(*table) for table in TABLES]

    def add(self, scores: Array, kinds: Array) -> bool:
        """Count a non-empty block. Return False if there are too many distinct scores, which voids all the counts."""
        self._dtype = scores.dtype
        keys = raw_bits(scores)
        for table in self._tables:
            rest = table.add(keys, kinds)
            if not len(rest):
                return True
            keys, kinds = keys[rest], kinds[rest]
        return False

    def rows(self) -> tuple[Array, Array, Array]:
        """Return the score, the label code and the frequency of every pair that was counted, in no order."""
        keys, kinds, sizes = map(np.concatenate, zip(*(table.rows() for table in self._tables), strict=True))
        return keys.astype(f"u{self._dtype.itemsize}").view(self._dtype), kinds, sizes

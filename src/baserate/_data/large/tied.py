"""Heavily tied rows, condensed in one pass into each pair of label and score with its frequency.

Each score is hashed to a slot, which belongs to the first score that reached it. A row is counted only in a slot that
holds its own score, and otherwise goes on to the next table, so a collision costs time but never merges two scores.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from baserate._data import labels
from baserate._data.columns import Categories, Columns, Numbers
from baserate._data.rows import Request, Rows
from baserate._stats.blocks import Array, spans

# Each table's bits and multiplier. The first is small, to stay in the cache; together they hold about 100,000 scores.
TABLES = ((16, 0x9E3779B97F4A7C15), (17, 0xC2B2AE3D27D4EB4F), (18, 0xD6E8FEB86659FD93), (18, 0xFF51AFD7ED558CCD))
# A slot counts the unlabelled rows and up to three label values.
_KINDS = 4


class _Table:
    def __init__(self, bits: int, multiplier: int) -> None:
        self._multiplier, self._shift = np.uint64(multiplier), np.uint64(64 - bits)
        self._keys = np.zeros(1 << bits, np.uint64)
        self._taken = np.zeros(1 << bits, bool)
        # Zero hashes to the first slot and to no other, so it can also mark the empty ones.
        self._taken[0] = True
        self._counts = np.zeros((_KINDS << bits) + 1, np.int64)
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
        slots *= _KINDS
        slots += kinds
        slots[rest] = len(self._counts) - 1
        np.add.at(self._counts, slots, 1)
        return rest

    def rows(self) -> tuple[Array, Array, Array]:
        """Keys, kinds and frequencies."""
        cells = np.flatnonzero(self._counts[:-1])
        return self._keys[cells // _KINDS], cells % _KINDS, self._counts[cells]


def _counted(tables: list[_Table], keys: Array, kinds: Array) -> bool:
    for table in tables:
        rest = np.concatenate([part.start + table.add(keys[part], kinds[part]) for part in spans(len(keys))])
        if not len(rest):
            return True
        keys, kinds = keys[rest], kinds[rest]
    return False


def condensed(blocks: Iterable[Columns], request: Request) -> Rows | None:
    """Rows with frequencies that stand for all the blocks' rows, or None as soon as they prove too varied."""
    (score,) = request.scores
    tables = [_Table(*table) for table in TABLES]
    codes: dict[object, int] = {}
    dtype = None
    for block in blocks:
        column, scores = block.categories[request.label], block.numbers[score]
        known = [codes.setdefault(value, len(codes)) for value in column.values]
        if len(codes) >= _KINDS or scores.missing is not None:
            return None
        dtype = scores.values.dtype
        kinds, bits = labels.classes_of(column, known) + 1, scores.values.view(f"u{dtype.itemsize}")
        if not _counted(tables, bits.astype(np.uint64, copy=False), kinds):
            return None
    if dtype is None:
        return None
    keys, kinds, sizes = map(np.concatenate, zip(*(table.rows() for table in tables), strict=True))
    frequency = f"{score} frequency"
    numbers = {score: Numbers(keys.astype(f"u{dtype.itemsize}").view(dtype)), frequency: Numbers(sizes)}
    columns = Columns(numbers, {request.label: Categories(kinds - 1, list(codes))})
    return Rows.of(columns, replace(request, frequency=frequency))

"""Telling whether two passes over a source met the same rows, in whatever order and blocks."""

from dataclasses import dataclass, field

import numpy as np

from baserate._data.columns import Columns
from baserate._data.rows import LeftOut, Scored
from baserate._stats.blocks import raw_bits
from baserate._stats.counting import ClassRows

_MULTIPLIER, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


@dataclass(frozen=True)
class Fingerprint:
    """All stored rows; the size and checksum of the positives and of the negatives; and the rows left out."""

    rows: int = 0
    sizes: tuple[int, int] = (0, 0)
    checksums: tuple[int, int] = (0, 0)
    left_out: LeftOut = field(default_factory=LeftOut)

    @classmethod
    def of(cls, block: Columns, scored: Scored) -> "Fingerprint":
        (labels,), (positives, negatives) = block.categories.values(), scored.by_class
        checksums = _checksum(positives), _checksum(negatives)
        return cls(len(labels.codes), (positives.rows, negatives.rows), checksums, scored.left_out)

    def __add__(self, other: "Fingerprint") -> "Fingerprint":
        return Fingerprint(
            self.rows + other.rows,
            (self.sizes[0] + other.sizes[0], self.sizes[1] + other.sizes[1]),
            ((self.checksums[0] + other.checksums[0]) % 2**64, (self.checksums[1] + other.checksums[1]) % 2**64),
            self.left_out + other.left_out,
        )


def _checksum(side: ClassRows) -> int:
    """A sum over rows, of a hash that ties each row's score to its weights."""
    hashes = None
    for column in (side.scores, side.frequencies, side.sampling_weights):
        if column is not None:
            bits = raw_bits(column)
            bits = bits if hashes is None else bits + hashes
            hashes = bits >> _HALF
            hashes ^= bits
            hashes *= _MULTIPLIER
            hashes ^= hashes >> _HALF
    assert hashes is not None
    # Squares, so that two changes do not cancel.
    return int(np.dot(hashes, hashes))

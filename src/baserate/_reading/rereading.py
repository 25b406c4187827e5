"""The rows of data that are not loaded. They are read again for each pass that a pair of scores, or clusters, need."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from baserate._formulas.class_rows import ClassRows
from baserate._formulas.parallel import Array, raw_bits
from baserate._formulas.passes import Block, Lines, ScoreRows, Task
from baserate._wording.messages import bad_input
from baserate.errors import InputError

# An odd constant that mixes the bits of a checksum.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def data_changed() -> InputError:
    return bad_input(
        "The data changed while they were being counted. They are read more than once, so they must give the same "
        "rows each time. Save them to Parquet files that nothing else writes to, and count those."
    )


def checksum(side: ClassRows, *more: Array | None) -> int:
    """Sum over the rows a hash that ties each row's score to its weights, and to any `more` of its values."""
    hashes = None
    for column in (side.scores, side.frequencies, side.sampling_weights, *more):
        if column is not None:
            bits = raw_bits(column)
            bits = bits if hashes is None else bits + hashes
            hashes = bits >> np.uint64(32)
            hashes ^= bits
            hashes *= _MULTIPLIER
            hashes ^= hashes >> np.uint64(32)
    assert hashes is not None
    # Summing squares keeps two changes from cancelling.
    return int(np.dot(hashes, hashes))


class Source(Protocol):
    """The whole sample or one group, as polars or Spark reads it. Rows without a label or a cluster are skipped."""

    @property
    def cluster_count(self) -> int: ...

    @property
    def is_stable(self) -> bool:
        """Whether a change in the data is noticed without checksums."""

    def run(
        self, task: Task, scores: Sequence[str], having: frozenset[str], *, whole_links: int, in_order: bool
    ) -> list[Any]:
        """As `ScoreRows.run`, on these scores, in the rows `having` all of some scores.

        `whole_links` is the number of rows if no link may be split, and otherwise 0.
        """


def _summary(block: Block, checked: bool) -> Lines:
    """Return each class's lines, then its rows, and then if `checked` its checksum of each score."""
    found = [*block.lines, *(side.rows for side in block.by_class)]
    for positives, negatives in block.scores if checked else ():
        found += checksum(positives, positives.links, block.miss_costs), checksum(negatives, negatives.links)
    return Lines([np.array([each], np.uint64) for each in found])


@dataclass(frozen=True, eq=False)
class RereadRows(ScoreRows):
    """One of the `scores` in a `source`, in the rows `having` all of some of them.

    The scores share `seen`, which has the sizes and checksums that earlier passes found.
    """

    source: Source
    scores: Sequence[str]
    name: str
    having: frozenset[str]
    seen: dict[Hashable, tuple[int, ...]]

    def among(self, names: Sequence[str]) -> "RereadRows":
        return replace(self, having=self.having | {*names})

    @property
    def link_count(self) -> int:
        return self.source.cluster_count

    def check(self) -> None:
        """Make a pass that only compares the rows with what was seen."""
        self.run(lambda _: [])

    def _sizes(self, having: frozenset[str]) -> tuple[int, ...]:
        if having not in self.seen:
            # Rows that no pass has seen yet are vouched for by the score's own.
            if (own := frozenset([self.name])) in self.seen and not self.source.is_stable:
                replace(self, having=own).check()
            replace(self, having=having).check()
        return self.seen[having]

    @property
    def lines(self) -> tuple[int, int]:
        positives, negatives, *_ = self._sizes(self.having)
        return positives, negatives

    @property
    def sizes(self) -> tuple[int, int]:
        """Each class's number of rows, with their frequencies."""
        *_, positives, negatives = self._sizes(self.having)
        return positives, negatives

    def missing_pattern(self) -> str | None:
        """Name the first score that is missing in just the same rows as this one, or return None if it is in none."""
        own = self._sizes(self.having)
        if own == self._sizes(frozenset()):
            return None
        return next(
            name for name in self.scores if self._sizes(frozenset([name])) == own == self._sizes(self.having | {name})
        )

    def expect(self, lines: Sequence[int], sizes: Sequence[int]) -> None:
        """Refuse the data unless every pass finds these numbers of lines and of rows."""
        self._require(self.having, (*lines, *sizes))

    def _require(self, key: Hashable, found: tuple[int, ...]) -> None:
        if self.seen.setdefault(key, found) != found:
            raise data_changed()

    def run(
        self, task: Task, others: Sequence[ScoreRows] = (), *, whole_links: bool = False, in_order: bool = False
    ) -> list[Any]:
        names = [each.name for each in (self, *others) if isinstance(each, RereadRows)]
        checked = not self.source.is_stable
        summary, *totals = self.source.run(
            lambda block: [_summary(block, checked), *task(block)],
            names,
            self.having,
            whole_links=sum(self.lines) if whole_links else 0,
            in_order=in_order,
        )
        found = [int(column.sum()) for column in summary]
        self.expect(found[:2], found[2:4])
        for name, *checksums in zip(names, found[4::2], found[5::2], strict=False):
            self._require((name, self.having), tuple(checksums))
        return totals

"""The rows of data that are not loaded. They are read again for each pass that a pair of scores, or clusters, need."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from baserate._formulas.caches import Memo
from baserate._formulas.class_rows import ClassRows
from baserate._formulas.parallel import raw_bits
from baserate._formulas.passes import Block, Lines, ScoreRows, Sums, Task
from baserate._wording.messages import bad_input
from baserate.errors import InputError


def data_changed() -> InputError:
    return bad_input(
        "The data changed while they were being counted. They are read more than once, so they must give the same "
        "rows each time. Save them to Parquet files that nothing else writes to, and count those."
    )


class Source(Protocol):
    """The whole sample or one group, as polars or Spark reads it. Rows without a label or a cluster are skipped."""

    @property
    def cluster_count(self) -> int: ...

    def run(
        self, task: Task, scores: Sequence[str], having: frozenset[str], *, whole_links: bool, in_order: bool
    ) -> list[Any]:
        """As `ScoreRows.run`, on these scores, in the rows `having` all of some scores."""


def _checksum(side: ClassRows) -> np.uint64:
    bits = raw_bits(side.scores)
    return np.uint64((bits if side.links is None else bits ^ raw_bits(side.links)).sum())


def _summary(block: Block) -> Lines:
    """Return each class's lines and rows, and then its checksum of each score and the links."""
    sizes = [*block.lines, *(side.rows for side in block.by_class)]
    checksums = [_checksum(side) for each in block.scores for side in each]
    return Lines([np.array([each], np.uint64) for each in (*sizes, *checksums)])


@dataclass(frozen=True, eq=False)
class RereadRows(ScoreRows):
    """One score's rows in a `source`, among those `having` all of some scores. `seen` has what earlier passes found."""

    source: Source
    name: str
    having: frozenset[str]
    seen: Memo = field(default_factory=Memo)

    def among(self, names: Sequence[str]) -> "RereadRows":
        return replace(self, having=self.having | {*names})

    @property
    def link_count(self) -> int:
        return self.source.cluster_count

    @property
    def _sizes(self) -> tuple[int, ...]:
        def make() -> tuple[int, ...]:
            self.run(lambda _: [])
            return self._sizes

        return self.seen.get_or_make(self.having, make)

    @property
    def lines(self) -> tuple[int, int]:
        return self._sizes[0], self._sizes[1]

    @property
    def sizes(self) -> tuple[int, int]:
        """Each class's number of rows, with their frequencies."""
        return self._sizes[2], self._sizes[3]

    def expect(self, lines: tuple[int, int], sizes: tuple[int, int]) -> None:
        """Refuse the data unless these sizes are those that every pass finds."""
        self._require(self.having, (*lines, *sizes))

    def _require(self, key: Any, found: Any) -> None:
        if self.seen.get_or_make(key, lambda: found) != found:
            raise data_changed()

    def run(
        self, task: Task, others: Sequence[ScoreRows] = (), *, whole_links: bool = False, in_order: bool = False
    ) -> list[Any]:
        names = [each.name for each in (self, *others) if isinstance(each, RereadRows)]

        def checked(block: Block) -> list[Sums | Lines]:
            return [_summary(block), *task(block)]

        summary, *totals = self.source.run(checked, names, self.having, whole_links=whole_links, in_order=in_order)
        found = [int(column.sum()) for column in summary]
        self.expect((found[0], found[1]), (found[2], found[3]))
        for name, *checksums in zip(names, found[4::2], found[5::2], strict=True):
            self._require((name, self.having), checksums)
        return totals

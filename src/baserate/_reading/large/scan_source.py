"""Passes over the rows of Parquet or a LazyFrame, for several scores and for clusters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from baserate._formulas.caches import Memo
from baserate._formulas.ordering import Locator
from baserate._formulas.parallel import Array, pipelined, spans
from baserate._formulas.passes import Block, Task, links_of, total
from baserate._reading import labels
from baserate._reading.counted import CondensedRows, StreamedCounts
from baserate._reading.large import passes, streamed
from baserate._reading.large.passes import LabelSummary
from baserate._reading.large.scan import Scan, ScanBlock
from baserate._reading.large.several import ClusterIds
from baserate._reading.rereading import data_changed
from baserate._wording.messages import msg
from baserate._wording.progress import progress

# The most rows to hold: for a task that needs whole clusters, or of one group.
ROWS_AT_ONCE = 1 << 22
_FEWEST_TO_MERGE = 1 << 22


def _keys(ids: pl.Series) -> Array:
    """Return 64 bits for each id, which are the same in every block."""
    ids = ids.alias("id")
    return (ids.cast(pl.String) if ids.dtype == pl.Categorical else ids).hash().to_numpy()


@dataclass(frozen=True, eq=False)
class ScanSource:
    """The `several.Engine` of a scan."""

    scan: Scan
    labelling: LabelSummary
    ids: ClusterIds | None = None
    is_small_group: bool = False
    # What all the groups share.
    _memory: Memo = field(default_factory=Memo)

    @classmethod
    def of(cls, scan: Scan) -> "ScanSource":
        return cls(scan, passes.labels_of(scan))

    @property
    def is_stable(self) -> bool:
        return bool(self.scan.stamps)

    @property
    def cluster_count(self) -> int:
        return self.ids.count if self.ids else 0

    def count(self, score: str, thresholds: Sequence[float]) -> StreamedCounts | CondensedRows:
        return streamed.count(replace(self.scan, roles=self.scan.roles.only(score)), thresholds, self.labelling)

    def within(self, spellings: Sequence[pl.Series], rows: int) -> "ScanSource":
        return replace(self, scan=self.scan.where_grouped_by(spellings), is_small_group=rows <= ROWS_AT_ONCE)

    def numbered(self, ids: ClusterIds) -> "ScanSource":
        return replace(self, ids=ids)

    def distinct_ids(self) -> pl.DataFrame:
        # The engine's own group-by would hold on to the rows.
        parts: list[pl.DataFrame] = []
        room = _FEWEST_TO_MERGE
        with progress(msg("Finding the clusters"), self.labelling.rows) as advance:
            for block in self._with_ids(()).blocks(advance):
                rows = self.labelling.rows_of(block)
                in_use = rows.in_use(np.ones(len(rows.classes), bool)).astype(np.int64)
                parts.append(pl.DataFrame({"id": block.by[0], "rows": in_use}))
                if sum(map(len, parts)) > room:
                    parts = [pl.concat(parts).group_by("id").sum()]
                    room = max(room, 3 * len(parts[0]))
        if not parts:
            raise data_changed()
        found = pl.concat(parts).group_by("id").sum()
        return found.with_columns(key=_keys(found["id"]))

    def _with_ids(self, scores: Sequence[str]) -> Scan:
        """Return the scan of these scores, whose blocks have any cluster ids in place of the columns to group by."""
        cluster = self.scan.roles.cluster
        by = () if cluster is None else ((cluster, cluster),)
        return replace(self.scan, frame=self._frame(), roles=replace(self.scan.roles, scores=tuple(scores), by=by))

    def _frame(self) -> pl.LazyFrame:
        """A group's passes mostly follow one another, so the rows of the latest small one are kept."""
        if not self.is_small_group:
            return self.scan.frame
        latest: dict[Scan, pl.DataFrame] = self._memory.get_or_make("group", dict)
        if (rows := latest.get(self.scan)) is None:
            latest.clear()
            with self.scan.guarded_pass():
                rows = latest[self.scan] = self.scan.frame.collect(engine="streaming")
        return rows.lazy()

    def _blocks(self, scores: Sequence[str], having: frozenset[str]) -> Iterator[Block]:
        """Yield the usable rows, in order."""
        ids, scan, starts = self.ids, self._with_ids([*scores, *sorted(having)]), np.zeros(2, int)
        locate = Locator(ids.keys, self.labelling.rows) if ids else None
        numbers = np.append(ids.numbers if ids else [], -1).astype(np.int32)

        def usable(block: ScanBlock) -> Block:
            rows = self.labelling.rows_of(block)
            kept = rows.in_use(~np.logical_or.reduce([np.zeros(len(rows.classes), bool), *map(rows.missing, having)]))
            if ids and locate:
                keys = _keys(block.by[0])
                cells = np.concatenate([locate(keys[part]) for part in spans(len(keys))])
                if (kept & (cells & 1 == 0)).any():
                    raise data_changed()
                links = numbers.take(cells >> 1)
                rows, kept = replace(rows, links=links), kept & (links >= 0)
            masks = [kept & (rows.classes == kind) for kind in (labels.POSITIVE, labels.NEGATIVE)]
            (costs,) = rows.amounts(scan.roles.miss_cost, masks[:1], "miss_cost")
            return Block([rows.by_class(name, masks) for name in scores], miss_costs=costs)

        block = None
        with progress(msg("Reading the rows again"), self.labelling.rows) as advance:
            for block in pipelined(usable, scan.blocks(advance)):
                yield replace(block, starts=(int(starts[0]), int(starts[1])))
                starts += block.lines
        if block is None:
            raise data_changed()

    def _of_whole_clusters(self, scores: Sequence[str], having: frozenset[str], rows: int) -> Iterator[Block]:
        count = min(-(-rows // ROWS_AT_ONCE), max(self.cluster_count, 1))
        for part in range(count):
            blocks = self._blocks(scores, having)
            yield Block.joined(
                [each.take([links_of(side) % count == part for side in each.by_class]) for each in blocks]
            )

    def run(
        self, task: Task, scores: Sequence[str], having: frozenset[str], *, whole_links: int, in_order: bool
    ) -> list[Any]:
        if whole_links:
            return total(map(task, self._of_whole_clusters(scores, having, whole_links)))
        return total(pipelined(task, (piece for block in self._blocks(scores, having) for piece in block.pieces())))

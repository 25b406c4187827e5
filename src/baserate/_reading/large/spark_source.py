"""Passes over the rows of a Spark DataFrame, for several scores and for clusters. Only totals reach the driver."""

import io
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql import functions as sql

import baserate
from baserate._formulas.caches import Memo
from baserate._formulas.class_rows import ClassRows
from baserate._formulas.parallel import Array, spans
from baserate._formulas.passes import Block, Lines, Sums, Task, total
from baserate._formulas.tally import orient
from baserate._reading import labels
from baserate._reading.counted import CondensedRows, StreamedCounts
from baserate._reading.large import spark
from baserate._reading.large.several import ClusterIds
from baserate._reading.large.spark_columns import FirstPass, PreparedFrame, first_pass, prepare
from baserate._reading.request import Roles
from baserate._wording.messages import bad_input, msg
from baserate._wording.progress import progress

# Each cluster's id and its sums come back. This many fit a driver with Spark's default 1 GB.
MOST_CLUSTERS = 1_000_000
# Sums travel in chunks of this many keys. Lines travel as the chunk -1.
_CHUNK = 1 << 16
_TOTALS = "part long, chunk long, data binary"

# Each class's rows in each partition.
Sizes = Mapping[int, tuple[int, ...]]


@contextmanager
def _sending_code() -> Iterator[None]:
    """Pickle this package's functions with their code, since the executors need not have it."""
    cloudpickle.register_pickle_by_value(baserate)  # type: ignore[no-untyped-call]
    try:
        yield
    finally:
        cloudpickle.unregister_pickle_by_value(baserate)  # type: ignore[no-untyped-call]


def _packed(part: int, chunk: int, arrays: Iterable[Array]) -> Any:
    file = io.BytesIO()
    np.savez(file, *arrays)
    return pa.RecordBatch.from_pydict({"part": [part], "chunk": [chunk], "data": [file.getvalue()]})


def _unpacked(batches: Iterable[Any]) -> Iterator[tuple[int, int, list[Array]]]:
    for batch in batches:
        for line in batch.to_pylist():
            yield line["part"], line["chunk"], list(np.load(io.BytesIO(line["data"])).values())


def _block(table: Any, lower: Sequence[bool], starts: Array) -> Block:
    """Split an Arrow table by class. Its first columns are the scores, of which some may be `lower` for positives."""
    positive, sides = table["positive"].to_numpy(), []
    for mask in (positive, ~positive):
        part = table.filter(pa.array(mask, pa.bool_()))
        columns = {name: part[name].to_numpy() for name in part.column_names}
        frequencies = columns["frequency"].astype(np.int64) if "frequency" in columns else None
        shared = frequencies, columns.get("weight"), columns.get("link")
        sides.append([ClassRows(orient(columns[f"s{i}"], each), *shared) for i, each in enumerate(lower)])
    costs = table["miss_cost"].to_numpy()[positive] if "miss_cost" in table.column_names else None
    return Block(list(zip(*sides, strict=True)), (int(starts[0]), int(starts[1])), costs)


def _on_partition(task: Task, lower: Sequence[bool], at_once: float, sizes: Sizes | None) -> Callable[[Any], Any]:
    """Make the function for `mapInArrow` that totals a task. A last part has the partition's own sizes."""

    def results(batches: Iterable[Any]) -> Iterator[list[Sums | Lines]]:
        from pyspark import TaskContext

        held, rows, own = [], 0, TaskContext.get().partitionId()  # type: ignore[union-attr]
        # Without the sizes, each partition starts far from the others.
        before = [each for partition, each in sizes.items() if partition < own] if sizes else [(own << 40, own << 40)]
        starts = np.sum([(0, 0), *before], axis=0)
        for batch in itertools.chain(batches, [None]):
            if batch is not None:
                held.append(batch)
                rows += len(batch)
            if rows and (batch is None or rows >= at_once):
                block, held, rows = _block(pa.Table.from_batches(held), lower, starts), [], 0
                starts += block.lines
                yield [*task(block), Lines([np.array([each]) for each in (own, *block.lines)])]

    def totals(batches: Iterable[Any]) -> Iterator[Any]:
        for part, found in enumerate(total(results(batches))):
            if isinstance(found, list):
                yield _packed(part, -1, found)
                continue
            for chunk, keys in enumerate(spans(found.shape[1], _CHUNK)):
                if found[:, keys].any():
                    yield _packed(part, chunk, [found[:, keys]])

    return totals


def _add_chunks(batches: Iterable[Any]) -> Iterator[Any]:
    sums: dict[tuple[int, int], Any] = {}
    for part, chunk, arrays in _unpacked(batches):
        if chunk < 0:
            yield _packed(part, chunk, arrays)
        else:
            sums[part, chunk] = sums.get((part, chunk), 0) + arrays[0]
    yield from (_packed(*key, [each]) for key, each in sums.items())


@dataclass(frozen=True, eq=False)
class SparkSource:
    """The `several.Engine` of a Spark DataFrame."""

    data: Any
    roles: Roles
    prepared: PreparedFrame
    ids: ClusterIds | None = None
    # What the whole sample and its groups share.
    _memory: Memo = field(default_factory=Memo)
    is_stable = False

    @classmethod
    def of(cls, data: Any, roles: Roles) -> "SparkSource":
        spark.require_usable(data)
        return cls(data, roles, prepare(data, roles))

    @property
    def cluster_count(self) -> int:
        return self.ids.count if self.ids else 0

    @property
    def _surveyed(self) -> FirstPass:
        return self._memory.get_or_make("labels", lambda: first_pass(prepare(self.data, self.roles), self.roles))

    def count(self, score: str, thresholds: Sequence[float]) -> StreamedCounts | CondensedRows:
        return spark.count(self.data, self.roles.only(score), thresholds)

    def within(self, spellings: Sequence[str], rows: int) -> "SparkSource":
        frame = self.prepared.frame.where(sql.col("group").isin(list(spellings)))
        return replace(self, prepared=replace(self.prepared, frame=frame))

    def numbered(self, ids: ClusterIds) -> "SparkSource":
        return replace(self, ids=ids)

    def distinct_ids(self) -> pl.DataFrame:
        columns = sql.first("cluster").alias("id"), sql.first("cluster_hash").alias("key")
        lines = self.prepared.frame.groupBy("cluster_spelling").agg(
            *columns, sql.count_if(self.prepared.kept).alias("rows")
        )
        if (
            len(found := pl.DataFrame(lines.drop("cluster_spelling").limit(MOST_CLUSTERS + 1).toArrow()))
            > MOST_CLUSTERS
        ):
            raise bad_input(
                "{name:quote} has more than {most:count} clusters, the limit on Spark. Write the columns to Parquet "
                "and pass that folder.",
                name=self.roles.cluster,
                most=MOST_CLUSTERS,
            )
        return found

    @cached_property
    def _linked(self) -> Any:
        """The rows with the number of their cluster as `link`, without those that have none."""
        if self.ids is None:
            return self.prepared.frame
        known = self.ids.numbers >= 0
        table = pa.table({"cluster_hash": self.ids.keys[known], "link": self.ids.numbers[known].astype(np.int64)})
        return self.prepared.frame.join(sql.broadcast(self.data.sparkSession.createDataFrame(table)), "cluster_hash")

    def _rows(self, scores: Sequence[str], having: frozenset[str]) -> Any:
        def column(name: str) -> Any:
            return sql.col(f"score{self.roles.scores.index(name) or ''}")

        kind, frame = self._surveyed.kind, self._linked.where(self.prepared.kept)
        for name in sorted(having):
            frame = frame.where(column(name).isNotNull())
        return frame.where(kind != labels.MISSING).select(
            *(column(name).alias(f"s{i}") for i, name in enumerate(scores)),
            (kind == labels.POSITIVE).alias("positive"),
            *(role for role in self.prepared.names if role != "score"),
            *(["link"] if self.ids else []),
        )

    def _run(
        self, rows: Any, task: Task, lower: list[bool], at_once: float, sizes: Sizes | None
    ) -> tuple[list[Any], Sizes]:
        with _sending_code():
            totals = rows.mapInArrow(_on_partition(task, lower, at_once, sizes), _TOTALS)
            table = totals.repartition("part", "chunk").mapInArrow(_add_chunks, _TOTALS).toArrow()
        # A block of no rows shows the form of the totals, even if no partition had any.
        empty = [*task(_block(rows.limit(0).toArrow(), lower, np.zeros(2))), Lines([np.zeros(0, int)] * 3)]
        found = total([empty])
        for part, chunk, arrays in _unpacked(table.to_batches()):
            if isinstance(lines := empty[part], Lines):
                (found[part],) = total([[replace(lines, columns=each)] for each in (found[part], arrays)])
            else:
                found[part][:, chunk * _CHUNK : (chunk + 1) * _CHUNK] = arrays[0]
        *found, (partitions, *counts) = found
        return found, {
            own: tuple(int(each[partitions == own].sum()) for each in counts) for own in set(partitions.tolist())
        }

    def run(
        self, task: Task, scores: Sequence[str], having: frozenset[str], *, whole_links: int, in_order: bool
    ) -> list[Any]:
        rows, lower = self._rows(scores, having), [name in self.roles.lower_is_positive for name in scores]
        at_once, sizes = float(spark.ROWS_AT_ONCE), None
        with progress(msg("Counting on Spark"), None):
            if whole_links:
                rows, at_once = rows.repartition(1 + whole_links // spark.ROWS_AT_ONCE, "link"), np.inf
            if in_order:
                counts = rows.groupBy(sql.spark_partition_id()).agg(sql.count_if("positive"), sql.count(sql.lit(1)))
                sizes = {own: (positives, every - positives) for own, positives, every in counts.collect()}
            found, seen = self._run(rows, task, lower, at_once, sizes)
            # After a shuffle, Spark may partition the rows differently each time. They then have no order to keep.
            return self._run(rows, task, lower, at_once, None)[0] if sizes and seen != sizes else found

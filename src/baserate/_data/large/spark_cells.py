"""The passes over a Spark DataFrame that condense its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from pyspark.sql import functions as sql

from baserate._data import labels
from baserate._data.large import executor, refusals
from baserate._data.large.condensing import GROUP_SHIFT, KINDS
from baserate._data.large.grouping import GroupIds
from baserate._data.large.spark_columns import Prepared
from baserate._data.large.spark_survey import Survey, check, stands_for
from baserate._data.roles import Roles
from baserate._stats.blocks import Array
from baserate._stats.grouped import GroupLevels


@dataclass(eq=False)
class SparkCells:
    """As `condensing.Cells`. `numbers` has each spelling's group, and the driver has room for `most` levels."""

    prepared: Prepared
    surveyed: Survey
    roles: Roles
    ids: GroupIds
    numbers: dict[str, int]
    most: int

    def scores(self, kinds: Sequence[int], *, grouped: bool) -> tuple[Array, Array]:
        chosen = self.prepared.kept & sql.col("score").isNotNull() & self.surveyed.kind.isin(list(kinds))
        lines = self.prepared.frame.where(chosen).select("score", *(["group"] if grouped else [])).distinct()
        if len(found := pl.DataFrame(lines.limit(self.most + 1).toArrow())) > self.most:
            refusal = refusals.too_many_positives if kinds == [labels.POSITIVE] else refusals.too_varied_to_correct
            raise refusal(self.roles.scores[0], self.most)
        if grouped and not found["group"].is_in(list(self.numbers)).all():
            raise refusals.changed()
        groups = (
            found["group"].replace_strict(self.numbers, return_dtype=pl.Int64)
            if grouped
            else pl.Series([], dtype=pl.Int64)
        )
        return groups.to_numpy(), np.asarray(found["score"].to_numpy(), self.prepared.dtype)

    def totals(self, levels: Array, in_groups: GroupLevels | None, *, grouped: bool, exact: bool) -> pl.DataFrame:
        prepared, kind, placed = self.prepared, self.surveyed.kind, sql.col("score").isNotNull()
        if exact:
            check(prepared, self.surveyed, replace(self.roles, reweights=True))
        elif "weight" in prepared.names:
            placed &= sql.col("weight").isNotNull()
        read = {"weight": placed, "miss_cost": placed & (kind == labels.POSITIVE)}
        amounts = [name for name in read if exact and name in prepared.names]
        sent = prepared.frame.where(prepared.kept).select(
            sql.when(placed, sql.col("score")).otherwise(sql.lit(0).cast("byte")).alias("score"),
            stands_for(prepared).cast("long").alias("rows"),
            *(sql.when(read[name], sql.col(name)).otherwise(1.0).alias(name) for name in amounts),
            placed.alias("placed"),
            kind.cast("long").alias("kind"),
            *(["group"] if grouped else []),
        )
        work = executor.keyer(levels, in_groups, self.numbers if grouped else None, KINDS, GROUP_SHIFT)
        schema = [
            f"score {dict(sent.dtypes)['score']}",
            "`rows` long",
            *(f"{name} double" for name in amounts),
            "key long",
        ]
        totals = sql.min("score").alias("low"), sql.max("score").alias("high"), sql.sum("rows").alias("rows")
        # A level makes a line on it and one beside it.
        lines = sent.mapInArrow(work, ", ".join(schema)).groupBy("key", *amounts).agg(*totals).limit(2 * self.most + 1)
        if len(found := pl.DataFrame(lines.toArrow())) > 2 * self.most:
            raise refusals.too_varied_to_correct(self.roles.scores[0], self.most)
        return found

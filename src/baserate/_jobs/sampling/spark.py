"""Drawing from a Spark DataFrame. Only totals, a pilot sample and the chosen rows reach the driver."""

from typing import Any

import numpy as np
import polars as pl
from pyspark.sql import Column
from pyspark.sql import functions as sql

from baserate._formulas.parallel import Array
from baserate._formulas.tally import orient
from baserate._jobs.sampling import whole_rows
from baserate._jobs.sampling.ranked import Candidates, Census, RankedRows
from baserate._reading import large
from baserate._reading.large import spark, spark_columns
from baserate._reading.request import Roles
from baserate._reading.scale import Scale
from baserate._reading.spelling import find_column


class OnSpark(RankedRows):
    """Spark's rows have no lasting order, so a row is known by a hash of its content, and by which copy it is."""

    def __init__(self, data: Any, roles: Roles) -> None:
        spark.require_usable(data)
        large.refuse_tickets(data.columns)
        (self._name,), self._header = roles.scores, data.columns
        self._place = find_column(self._name, self._header)
        frame = spark_columns.by_position(data)
        kind = data.schema.fields[self._place].dataType
        number = spark_columns.number_expression(self._name, sql.col(f"c{self._place}"), kind, vectors=True)
        number = spark_columns.without_codes(frame, self._name, number, roles.missing)
        if not frame.where(number.unfit).isEmpty():
            raise spark_columns.unfit_number(self._name, from_vector=number.from_vector)
        nested = (isinstance(field.dataType, spark_columns.NESTED) for field in data.schema.fields)
        hashed = [
            frame[name].cast("string") if text else frame[name]
            for name, text in zip(frame.columns, nested, strict=True)
        ]
        # The hash skips nulls, so their places go in too.
        content = sql.xxhash64(*hashed, *map(sql.isnull, hashed))
        self._frame = frame.withColumns({"content": content, "score": number.value})
        self._contents: dict[int, int] = {}
        self.scale = Scale(np.dtype(number.dtype), bool(roles.lower_is_positive))

    def _stratum(self, edges: Array) -> Column:
        score, lower = sql.col("score"), self.scale.lower_is_positive
        beyond = (score > edge if lower else score < edge for edge in orient(edges, lower).tolist())
        return sum((each.cast("int") for each in beyond), sql.when(score.isNotNull(), 0))

    def census(self, edges: Array) -> Census:
        totals = sql.count("*"), sql.sum(sql.col("content").cast("decimal(20)"))
        sizes, missing, checksum = np.zeros(len(edges) + 1, np.int64), 0, 0
        for stratum, rows, digest in self._frame.groupBy(self._stratum(edges)).agg(*totals).collect():
            checksum += int(digest)
            if stratum is None:
                missing = rows
            else:
                sizes[stratum] = rows
        return Census(sizes, missing, [], checksum)

    def thinned(self, edges: Array, shares: Array, seed: int) -> Candidates:
        lot = sql.shiftrightunsigned(sql.xxhash64(sql.lit(str(seed)), "row"), 11) * 2.0**-53
        share = sql.get(sql.lit(shares.tolist()), self._stratum(edges))
        counted = self._frame.groupBy("content", "score").count()
        copies = counted.withColumn("copy", sql.explode(sql.sequence(sql.lit(1), "count")))
        # A ticket has room for 18 digits.
        numbered = copies.withColumn("row", sql.shiftrightunsigned(sql.xxhash64("content", "copy"), 5))
        found = numbered.where(lot < share).select("row", "score", lot, "content").toArrow()
        rows, scores, lots, contents = (column.to_numpy() for column in found.columns)
        self._contents = dict(zip(rows.tolist(), contents.tolist(), strict=True))
        return Candidates(rows, orient(scores, self.scale.lower_is_positive), lots)

    def whole(self, rows: Array, scores: Array) -> pl.DataFrame:
        contents = pl.DataFrame({"content": [self._contents[row] for row in rows.tolist()]})
        wanted = self._frame.sparkSession.createDataFrame(contents.unique().to_arrow())
        distinct = self._frame.join(sql.broadcast(wanted), "content").dropDuplicates(["content"]).toArrow()
        found = contents.join(pl.DataFrame(distinct), "content", maintain_order="left")
        columns = [found["score" if i == self._place else f"c{i}"] for i in range(len(self._header))]
        return whole_rows.with_scores(whole_rows.frame_of(self._header, columns), self._name, scores, self.scale)

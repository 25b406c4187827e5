"""Counting a Spark DataFrame by period. Only the totals reach the driver."""

import itertools
import math
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as sql

from baserate._core.results.decision import Decision
from baserate._formulas.stream_counting import cuts_in_type
from baserate._formulas.tally import orient
from baserate._jobs.watching.periods import MOST_VALUES, too_many_periods
from baserate._jobs.watching.totals import CELLS, Counted, Totals, centre_of, period_name, period_values
from baserate._reading import labels
from baserate._reading.dates import TO_THE_HOUR
from baserate._reading.frames import hours_of
from baserate._reading.large import spark, spark_columns
from baserate._reading.large.spark_columns import CHECKSUMS, PreparedFrame
from baserate._reading.request import NO_LABEL, Roles
from baserate._reading.rereading import data_changed
from baserate._reading.scale import Scale
from baserate._reading.spelling import find_column

_MILLISECONDS_AN_HOUR = 3_600_000


def _by_the_hour(data: DataFrame, roles: Roles) -> tuple[DataFrame, list[bool]]:
    """Drop the minutes of the period's times, as `hours_of` does, and say which of its columns were timestamps.

    Those become hours since 1970 on the session's clock, since Spark is slow to write times as text.
    """
    header, kinds, timed = data.columns, [field.dataType for field in data.schema.fields], []
    frame = spark_columns.by_position(data)
    for place in (find_column(name, header, lambda *_: True) for _, name in roles.by):
        timed.append(isinstance(kinds[place], types.TimestampType | types.TimestampNTZType))
        if timed[-1]:
            frame = frame.withColumn(f"c{place}", 24 * sql.unix_date(sql.to_date(f"c{place}")) + sql.hour(f"c{place}"))
        elif isinstance(kinds[place], types.StringType):
            frame = frame.withColumn(f"c{place}", sql.regexp_replace(f"c{place}", *TO_THE_HOUR))
    if roles.label == NO_LABEL:
        frame, header = frame.withColumn("label", sql.lit(None).cast("int")), [*header, NO_LABEL]
    return frame.toDF(*header), timed


def _flagged(prepared: PreparedFrame, decision: Decision) -> Column:
    score, lower = sql.col("score"), decision.lower_is_positive
    cuts = cuts_in_type([Scale(prepared.dtype, lower).cut(decision.typed_threshold)], prepared.dtype)
    if not len(cuts):
        return sql.when(score.isNotNull(), False)
    edge: float = orient(cuts, lower).item()
    return score <= edge if lower else score >= edge


def _sums(prepared: PreparedFrame, decision: Decision, is_positive: Column) -> list[Column]:
    """Return the sums of `Totals`, in its order."""
    sampling = sql.col("weight") if "weight" in prepared.names else sql.lit(1.0)
    weight = spark_columns.row_frequency(prepared).cast("double") * sampling
    distance = sql.col("score").cast("double") - centre_of(decision)
    scored = sql.when(sql.abs(distance) < math.inf, weight)
    amount = sql.when(is_positive, sql.col("miss_cost")) if "miss_cost" in prepared.names else sql.lit(0.0)
    terms = weight, weight * sampling, scored, scored * distance, scored * distance * distance, weight * amount
    return [sql.sum(term).alias(name) for name, term in zip(Totals._fields, terms, strict=True)]


def count(data: Any, roles: Roles, decision: Decision) -> Counted:
    spark.require_usable(data)
    frame, timed = _by_the_hour(data, roles)
    prepared = spark_columns.prepare(frame, roles)
    surveyed = spark_columns.first_pass(prepared, roles)
    spark_columns.check_rows(prepared, surveyed, replace(roles, reweights=True))
    cell = (~_flagged(prepared, decision)).cast("int") * CELLS[1] + labels.POSITIVE - surveyed.kind
    totals = [
        *(sql.first(name).alias(name) for name in prepared.by),
        *(sql.sum(name).alias(name) for name in CHECKSUMS),
        sql.count("*").alias("lines"),
        *_sums(prepared, decision, surveyed.kind == labels.POSITIVE),
    ]
    grouped = prepared.frame.groupBy("group", prepared.kept.alias("kept"), cell.alias("cell")).agg(*totals)
    most = MOST_VALUES * math.prod(CELLS)
    if len(lines := pl.DataFrame(grouped.limit(most + 1).toArrow())) > most:
        raise too_many_periods()
    if [lines[name].sum() for name in CHECKSUMS] != surveyed.checksums:
        raise data_changed()
    found = Counted(in_order=False)
    found.lose(roles.scores[0], int(lines.filter("kept", pl.col("cell").is_null())["lines"].sum()))
    lines = lines.filter("kept").drop_nulls("cell").sort("group", "cell")
    times = itertools.compress(prepared.by, timed)
    lines = lines.with_columns(
        (pl.col(by).cast(pl.Int64) * _MILLISECONDS_AN_HOUR).cast(pl.Datetime("ms")) for by in times
    )
    named = zip(roles.by, prepared.by, strict=True)
    places, values = period_values([roles.missing.in_categories(n, hours_of(lines[by], n)) for (_, n), by in named])
    found.lose(period_name(roles), int(lines["lines"].filter(places < 0).sum()))
    lines, places = lines.filter(places >= 0), places[places >= 0]
    sums = np.zeros((len(values), math.prod(CELLS), len(Totals._fields)))
    np.add.at(sums, (places, lines["cell"].to_numpy()), lines.select(Totals._fields).fill_null(0).to_numpy())
    held = np.unique(places)
    found.add((values[i] for i in held), sums[held].transpose(0, 2, 1).reshape(len(held), len(Totals._fields), *CELLS))
    return found

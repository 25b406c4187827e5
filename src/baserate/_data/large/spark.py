"""A tally from a Spark DataFrame, through the DataFrame API alone. Only levels and totals reach the driver."""

import importlib.util
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
import pyspark
from pyspark.sql import functions as sql

from baserate._data import labels
from baserate._data.counted import Condensed, CountedScore, Streamed
from baserate._data.large import condensing, executor, refusals
from baserate._data.large.grouping import MOST_SPELLINGS, GroupIds
from baserate._data.large.spark_cells import SparkCells
from baserate._data.large.spark_columns import CHECKSUMS, Prepared, prepare
from baserate._data.large.spark_survey import Survey, check, stands_for, survey
from baserate._data.roles import Roles
from baserate._data.rows import LeftOut
from baserate._data.scale import Scale
from baserate._stats.blocks import Array
from baserate._stats.counting import ClassRows, Counter
from baserate._stats.grouped import Bands, GroupLevels
from baserate._stats.losses import Losses
from baserate._stats.ordering import distinct
from baserate._stats.tally import orient
from baserate._text.messages import bad_input, msg
from baserate._text.progress import progress

# Up to three totals come back for each level. At this many they fit a driver with Spark's default 1 GB, which at five
# times as many runs out of memory and hangs.
MOST_LEVELS = 1_000_000


def count(data: Any, roles: Roles, thresholds: Sequence[float]) -> Streamed | Condensed:
    _require_usable(data)
    prepared = prepare(data, roles)
    scale = Scale(prepared.dtype, roles.scores[0] in roles.lower_is_positive)
    cuts, ids, groups = sorted(set(map(scale.cut, thresholds))), GroupIds(roles), None
    with progress(msg("Counting on Spark"), 3) as advance:
        surveyed = survey(prepared, roles)
        numbers, left_out = _groups(prepared, surveyed, ids) if roles.by else ({}, np.zeros((1, 3)))
        cells = SparkCells(prepared, surveyed, roles, ids, numbers, MOST_LEVELS)
        found = condensing.examine(cells, roles) if surveyed.left_out.unlabelled else ()
        if isinstance(found, Condensed):
            return found
        check(prepared, surveyed, roles)
        advance(1)
        positives, losses = _positives(prepared, surveyed, scale, numbers)
        levels = distinct(positives.scores)
        if positives.links is not None:
            groups = executor.Groups(numbers, GroupLevels(levels, positives.links, positives.scores))
        advance(1)
        totals = _totals(prepared, surveyed, levels, cuts, scale, groups)
    tally = _counter(totals, executor.CELLS, levels, surveyed).tally(*surveyed.sizes)
    bands = _bands(totals, cuts, scale, len(left_out))
    whole = CountedScore.streamed(tally, scale, bands.named(None), surveyed.left_out, losses)
    if groups is None:
        return Streamed(whole).with_notes(found)

    def recount(others: Sequence[float], _: Array) -> Bands:
        return _bands(_totals(prepared, surveyed, levels, others, scale, groups), others, scale, len(left_out))

    counter = _counter(totals, executor.GROUP_CELLS, groups.levels.keys, surveyed)
    return ids.finish(whole, groups.levels, counter, bands, left_out, recount).with_notes(found)


def _require_usable(data: Any) -> None:
    if not hasattr(type(data), "mapInArrow"):
        raise bad_input(
            "data is a {kind}. Pass a pyspark.sql.DataFrame; pandas-on-Spark gives one with to_spark().",
            kind=f"{type(data).__module__}.{type(data).__name__}",
        )
    if int(pyspark.__version__.partition(".")[0]) < 4:
        raise bad_input(
            "Counting on Spark needs PySpark 4.0 or later, but this is {version}. Upgrade it, or write the columns "
            "to Parquet and pass that folder.",
            version=pyspark.__version__,
        )
    # PySpark asks for pandas even where it exchanges only Arrow.
    if not all(map(importlib.util.find_spec, ("pyarrow", "pandas"))):
        raise bad_input("Counting on Spark needs pyarrow and pandas. Install them with: pip install 'baserate[spark]'")
    if data.isStreaming:
        raise bad_input("data is a streaming DataFrame, which has no last row. Pass one batch of it, or a table.")


def _groups(prepared: Prepared, surveyed: Survey, ids: GroupIds) -> tuple[dict[str, int], Array]:
    """Each spelling's group, and each group's rows that are left out."""
    totals = [*(sql.first(name).alias(name) for name in prepared.by), *(sql.sum(n).cast("long") for n in surveyed.lost)]
    found = prepared.frame.groupBy("group").agg(*totals).limit(MOST_SPELLINGS + 1).toArrow()
    names = ["group", *prepared.by, *vars(LeftOut())]
    lines = pl.DataFrame(found.rename_columns(names)).sort("group")
    numbers = ids.of(lines[prepared.by].get_columns())
    left_out = np.zeros((len(ids), 3))
    np.add.at(left_out, numbers, lines[names[-3:]].to_numpy())
    return dict(zip(lines["group"], numbers.tolist(), strict=True)), left_out


def _positives(
    prepared: Prepared, surveyed: Survey, scale: Scale, numbers: Mapping[str, int]
) -> tuple[ClassRows, Losses | None]:
    """The positives that differ in score or group; with costs, also in those or in weight. Their links are groups."""
    priced, grouped = "miss_cost" in prepared.names, ["group"] if prepared.by else []
    names = ["score", *grouped, *(name for name in ("miss_cost", "weight") if priced and name in prepared.names)]
    rows = sql.sum(stands_for(prepared)).cast("long").alias("rows")
    # With groups, each level's totals come back twice.
    positives, most = prepared.frame.where(surveyed.counted_as == labels.POSITIVE), MOST_LEVELS // (1 + len(grouped))
    found = pl.DataFrame(positives.groupBy(names).agg(rows).limit(most + 1).toArrow()).sort(names)
    if len(found) > most:
        raise refusals.too_many_positives(prepared.names["score"], most)
    if found["rows"].sum() != surveyed.sizes[0] or (grouped and not found["group"].is_in(list(numbers)).all()):
        raise refusals.changed()
    columns = {name: found[name].to_numpy() for name in found.columns if name != "group"}
    links = found["group"].replace_strict(numbers).to_numpy() if grouped else None
    side = ClassRows(orient(columns["score"], scale.lower_is_positive), columns["rows"], columns.get("weight"), links)
    return side, Losses(side, columns["miss_cost"]) if priced else None


def _totals(
    prepared: Prepared,
    surveyed: Survey,
    levels: Array,
    cuts: Sequence[float],
    scale: Scale,
    groups: executor.Groups | None,
) -> list[Array]:
    """The keys and their rows; with sampling weights, also the weights and their squares."""
    weighted = "weight" in prepared.names
    columns = {"rows": "long"} | ({"weights": "double", "squares": "double"} if weighted else {})
    work = executor.counter(
        levels,
        condensing.reachable(cuts, scale.dtype),
        lower_is_positive=scale.lower_is_positive,
        weighted=weighted,
        checksums=CHECKSUMS,
        groups=groups,
    )
    sent = ["score", *prepared.amounts, *CHECKSUMS, *(["group"] if groups else [])]
    table = (
        prepared.frame.select(surveyed.counted_as.cast("byte").alias("counted_as"), *sent)
        .mapInArrow(work, ", ".join(f"`{name}` {kind}" for name, kind in {"key": "long", **columns}.items()))
        .groupBy("key")
        .agg(*(sql.sum(name).alias(name) for name in columns))
        .toArrow()
    )
    totals = [column.to_numpy() for column in table.columns]
    places, checksums, *_ = _of_kind(totals, executor.CHECKSUMS)
    on_levels = _of_kind(totals, executor.CELLS + True)[0]
    if checksums[places.argsort()].tolist() != surveyed.checksums or len(on_levels) != len(levels):
        raise refusals.changed()
    return totals


def _of_kind(totals: list[Array], kind: int) -> list[Array]:
    """The places of one kind, and their totals."""
    keys, *amounts = totals
    chosen = keys % executor.KINDS == kind
    return [keys[chosen] // executor.KINDS, *(amount[chosen] for amount in amounts)]


def _counter(totals: list[Array], kind: int, levels: Array, surveyed: Survey) -> Counter:
    counter = Counter(levels, sum(surveyed.sizes), weighted=len(totals) > 2)
    for positive, size in zip((True, False), surveyed.sizes, strict=True):
        cells, rows, *weights = _of_kind(totals, kind + positive)
        if rows.sum() != size or (positive and not (cells & 1).all()):
            raise refusals.changed()
        counter.add(positive, cells, *(weights or [rows]))
    return counter


def _bands(totals: list[Array], cuts: Sequence[float], scale: Scale, groups: int) -> Bands:
    found = np.zeros((groups, 2, len(cuts) + 1, len(totals) - 1))
    for side, positive in enumerate((True, False)):
        places, *amounts = _of_kind(totals, executor.BANDS + positive)
        group, band = np.divmod(places, len(condensing.reachable(cuts, scale.dtype)) + 1)
        found[group, side, band] = np.transpose(amounts)
    return Bands(cuts, found)

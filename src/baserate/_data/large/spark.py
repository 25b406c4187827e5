"""A tally from a Spark DataFrame, through the DataFrame API alone. Only levels and totals reach the driver."""

import importlib.util
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyspark
from pyspark.sql import functions as sql

from baserate._data import labels
from baserate._data.counted import CountedScore
from baserate._data.large import executor, refusals
from baserate._data.large.spark_columns import CHECKSUMS, Prepared, prepare
from baserate._data.large.spark_survey import Survey, survey
from baserate._data.roles import Roles
from baserate._data.scale import Scale
from baserate._stats import counting
from baserate._stats.blocks import Array
from baserate._stats.measures import Cells
from baserate._stats.ordering import distinct
from baserate._stats.tally import Study, orient
from baserate._text.messages import bad_input, msg
from baserate._text.progress import progress

# Up to three totals come back for each level. At this many they fit a driver with Spark's default 1 GB, which at five
# times as many runs out of memory and hangs.
MOST_LEVELS = 1_000_000


def count(data: Any, roles: Roles, thresholds: Sequence[float]) -> CountedScore:
    _require_usable(data)
    prepared = prepare(data, roles)
    scale = Scale(prepared.dtype, roles.scores[0] in roles.lower_is_positive)
    cuts = sorted(set(map(scale.cut, thresholds)))
    with progress(msg("Counting on Spark"), 3) as advance:
        surveyed = survey(prepared, roles)
        advance(1)
        levels = _levels(prepared, surveyed, scale)
        advance(1)
        totals = _totals(prepared, surveyed, levels, _reachable(cuts, scale), scale)

    weighted = "weight" in prepared.names
    counter = counting.Counter(levels, sum(surveyed.sizes), weighted=weighted)
    for positive, size in zip((True, False), surveyed.sizes, strict=True):
        cells, rows, *weights = _of_kind(totals, executor.CELLS + positive)
        # The positives must be on the levels, and on every one of them.
        if rows.sum() != size or (positive and (len(cells) != len(levels) or not (cells & 1).all())):
            raise refusals.changed()
        counter.add(positive, cells, *(weights or [rows]))
    places, checksums, *_ = _of_kind(totals, executor.CHECKSUMS)
    if checksums[places.argsort()].tolist() != surveyed.checksums:
        raise refusals.changed()
    return CountedScore.streamed(counter.tally(*surveyed.sizes), scale, _named(totals, cuts), surveyed.left_out)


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


def _levels(prepared: Prepared, surveyed: Survey, scale: Scale) -> Array:
    positives = prepared.frame.where(surveyed.counted_as == labels.POSITIVE)
    found = positives.select("score").distinct().limit(MOST_LEVELS + 1).toArrow()
    if len(found) > MOST_LEVELS:
        raise bad_input(
            "{name:quote} has more than {most:count} different values among the positives, the limit on Spark. "
            "Write the columns to Parquet and pass that folder, or round the scores yourself.",
            name=prepared.names["score"],
            most=MOST_LEVELS,
        )
    if not len(found):
        raise refusals.changed()
    return distinct(orient(found["score"].to_numpy(), scale.lower_is_positive))


def _reachable(cuts: list[float], scale: Scale) -> Array:
    """Ascending cuts in the scores' type, without the last ones if they lie above every integer."""
    if scale.dtype.kind == "f":
        return np.array(cuts, scale.dtype)
    limits = np.iinfo(scale.dtype)
    return np.array([max(cut, limits.min) for cut in cuts if cut <= limits.max], scale.dtype)


def _totals(prepared: Prepared, surveyed: Survey, levels: Array, cuts: Array, scale: Scale) -> list[Array]:
    """The keys and their rows; with sampling weights, also the weights and their squares."""
    weighted = "weight" in prepared.names
    columns = {"rows": "long"} | ({"weights": "double", "squares": "double"} if weighted else {})
    work = executor.counter(
        levels, cuts, lower_is_positive=scale.lower_is_positive, weighted=weighted, checksums=CHECKSUMS
    )
    table = (
        prepared.frame.select(surveyed.counted_as.cast("byte").alias("counted_as"), *prepared.names, *CHECKSUMS)
        .mapInArrow(work, ", ".join(f"`{name}` {kind}" for name, kind in {"key": "long", **columns}.items()))
        .groupBy("key")
        .agg(*(sql.sum(name).alias(name) for name in columns))
        .toArrow()
    )
    return [column.to_numpy() for column in table.columns]


def _of_kind(totals: list[Array], kind: int) -> list[Array]:
    """The places of one kind, and their totals."""
    keys, *amounts = totals
    chosen = keys % executor.KINDS == kind
    return [keys[chosen] // executor.KINDS, *(amount[chosen] for amount in amounts)]


def _named(totals: list[Array], cuts: list[float]) -> dict[float, Study]:
    (positive_bands, *positives), (negative_bands, *negatives) = (
        _of_kind(totals, executor.BANDS + positive) for positive in (True, False)
    )
    named = {}
    for index, cut in enumerate(cuts):
        hit, alarm = positive_bands > index, negative_bands > index
        rows, *weights = (
            Cells(*(part.sum().item() for part in (p[hit], n[alarm], p[~hit], n[~alarm])))
            for p, n in zip(positives, negatives, strict=True)
        )
        named[cut] = Study(*weights) if weights else Study(rows)
    return named

"""Counting a Spark DataFrame through the DataFrame API alone. Only levels and totals reach the driver."""

import importlib.util
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
import pyspark
from pyspark.sql import functions as sql

from baserate._formulas.class_rows import ClassRows
from baserate._formulas.counting import TallyBuilder
from baserate._formulas.losses import MissCosts
from baserate._formulas.ordering import distinct
from baserate._formulas.parallel import Array
from baserate._formulas.stream_counting import BandTotals, GroupLevels, cuts_in_type
from baserate._formulas.tally import orient
from baserate._reading import labels
from baserate._reading.counted import CondensedRows, CountedScore, StreamedCounts, cuts_to_count
from baserate._reading.large import condensing
from baserate._reading.large.condensing import GROUP_SHIFT, KINDS
from baserate._reading.large.grouping import MOST_SPELLINGS, GroupIds
from baserate._reading.large.spark_columns import (
    CHECKSUMS,
    FirstPass,
    PreparedFrame,
    check_rows,
    first_pass,
    prepare,
    row_frequency,
)
from baserate._reading.request import Roles
from baserate._reading.rereading import data_changed
from baserate._reading.rows import LeftOut
from baserate._reading.scale import Scale
from baserate._wording.messages import bad_input, msg
from baserate._wording.progress import progress
from baserate.errors import InputError

# Up to three totals come back for each level. This many fit a driver with Spark's default 1 GB, which runs out of
# memory and hangs at five times as many.
MOST_LEVELS = 1_000_000
# An executor joins its batches until they have this many rows.
ROWS_AT_ONCE = 1 << 20

# Each total comes back under the key `_KINDS * place + kind`. Rows are counted by cell, numbered as `Locator` numbers
# them, and by band, the number of named cuts at or below their score. Each group has bands of its own, and cells among
# the keys of a `GroupLevels`. The kind of the positives is one more than that of the negatives.
_CELLS, _BANDS, _SUMS, _GROUP_CELLS, _KINDS = 0, 2, 4, 6, 8


@dataclass(frozen=True)
class _GroupLookup:
    """The group number of each spelling, and the groups' levels."""

    ids: dict[str, int]
    levels: GroupLevels


def count(data: Any, roles: Roles, thresholds: Sequence[float]) -> StreamedCounts | CondensedRows:
    require_usable(data)
    prepared = prepare(data, roles)
    scale = Scale(prepared.dtype, roles.scores[0] in roles.lower_is_positive)
    ids, groups = GroupIds(roles), None
    with progress(msg("Counting on Spark"), 3) as advance:
        surveyed = first_pass(prepared, roles)
        numbers, left_out = _find_groups(prepared, surveyed, ids) if roles.by else ({}, np.zeros((1, 3)))
        engine = _SparkEngine(prepared, surveyed, roles, ids, numbers)
        found = condensing.condense_if_needed(engine, roles) if surveyed.left_out.unlabelled else ()
        if isinstance(found, CondensedRows):
            return found
        check_rows(prepared, surveyed, roles)
        advance(1)
        positives, losses = _positives(prepared, surveyed, scale, numbers)
        levels = distinct(positives.scores)
        cuts = cuts_to_count(thresholds, levels, scale)
        if positives.links is not None:
            groups = _GroupLookup(numbers, GroupLevels(levels, positives.links, positives.scores))
        advance(1)
        totals = _count_on_executors(prepared, surveyed, levels, cuts, scale, groups)
    tally = _counter_from(totals, _CELLS, levels, surveyed).tally(*surveyed.sizes)
    bands = _bands_from(totals, cuts, scale, len(left_out))
    whole = CountedScore.streamed(tally, scale, bands.tables_at_cuts(None), surveyed.left_out, losses)
    if groups is None:
        return StreamedCounts(whole).with_notes(found)

    def recount(others: Sequence[float], _: Array) -> BandTotals:
        return _bands_from(
            _count_on_executors(prepared, surveyed, levels, others, scale, groups), others, scale, len(left_out)
        )

    counter = _counter_from(totals, _GROUP_CELLS, groups.levels.keys, surveyed)

    def spellings(number: int) -> list[str]:
        return [spelling for spelling, own in numbers.items() if own == number]

    return ids.finish(whole, groups.levels, counter, bands, left_out, recount, spellings).with_notes(found)


def require_usable(data: Any) -> None:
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


def _too_many_positives(name: str, most: int) -> InputError:
    return bad_input(
        "{name:quote} has more than {most:count} different values among the positives, the limit on Spark. "
        "Write the columns to Parquet and pass that folder, or round the scores yourself.",
        name=name,
        most=most,
    )


def _find_groups(prepared: PreparedFrame, surveyed: FirstPass, ids: GroupIds) -> tuple[dict[str, int], Array]:
    """Return each spelling's group number, and each group's counts of rows left out."""
    totals = [*(sql.first(name).alias(name) for name in prepared.by), *(sql.sum(n).cast("long") for n in surveyed.lost)]
    found = prepared.frame.groupBy("group").agg(*totals).limit(MOST_SPELLINGS + 1).toArrow()
    names = ["group", *prepared.by, *vars(LeftOut())]
    lines = pl.DataFrame(found.rename_columns(names)).sort("group")
    numbers = ids.of(lines[prepared.by].get_columns())
    left_out = np.zeros((len(ids), 3))
    np.add.at(left_out, numbers, lines[names[-3:]].to_numpy())
    return dict(zip(lines["group"], numbers.tolist(), strict=True)), left_out


def _group_numbers(found: pl.DataFrame, numbers: Mapping[str, int]) -> Array:
    if not found["group"].is_in(list(numbers)).all():
        raise data_changed()
    return found["group"].replace_strict(numbers, return_dtype=pl.Int64).to_numpy()


def _positives(
    prepared: PreparedFrame, surveyed: FirstPass, scale: Scale, numbers: Mapping[str, int]
) -> tuple[ClassRows, MissCosts | None]:
    """Collect the positives that differ in score or group, and with costs also in cost or weight."""
    priced, grouped = "miss_cost" in prepared.names, ["group"] if prepared.by else []
    names = ["score", *grouped, *(name for name in ("miss_cost", "weight") if priced and name in prepared.names)]
    rows = sql.sum(row_frequency(prepared)).cast("long").alias("rows")
    # With groups, each level's totals come back twice.
    positives, most = prepared.frame.where(surveyed.counted_as == labels.POSITIVE), MOST_LEVELS // (1 + len(grouped))
    found = pl.DataFrame(positives.groupBy(names).agg(rows).limit(most + 1).toArrow()).sort(names)
    if len(found) > most:
        raise _too_many_positives(prepared.names["score"], most)
    if found["rows"].sum() != surveyed.sizes[0]:
        raise data_changed()
    columns = {name: found[name].to_numpy() for name in found.columns if name != "group"}
    links = _group_numbers(found, numbers) if grouped else None
    side = ClassRows(orient(columns["score"], scale.lower_is_positive), columns["rows"], columns.get("weight"), links)
    return side, MissCosts(side, columns["miss_cost"]) if priced else None


def _count_on_executors(
    prepared: PreparedFrame,
    surveyed: FirstPass,
    levels: Array,
    cuts: Sequence[float],
    scale: Scale,
    groups: _GroupLookup | None,
) -> list[Array]:
    """Return arrays of the keys and their rows, and with sampling weights of the weights and their squares."""
    weighted = "weight" in prepared.names
    columns = {"rows": "long"} | ({"weights": "double", "squares": "double"} if weighted else {})
    work = _counting_task(
        levels,
        cuts_in_type(cuts, scale.dtype),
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
    places, checksums, *_ = _of_kind(totals, _SUMS)
    on_levels = _of_kind(totals, _CELLS + True)[0]
    if checksums[places.argsort()].tolist() != surveyed.checksums or len(on_levels) != len(levels):
        raise data_changed()
    return totals


def _of_kind(totals: list[Array], kind: int) -> list[Array]:
    """Select the totals of one kind, and return their places first."""
    keys, *amounts = totals
    chosen = keys % _KINDS == kind
    return [keys[chosen] // _KINDS, *(amount[chosen] for amount in amounts)]


def _counter_from(totals: list[Array], kind: int, levels: Array, surveyed: FirstPass) -> TallyBuilder:
    counter = TallyBuilder(levels, sum(surveyed.sizes), weighted=len(totals) > 2)
    for positive, size in zip((True, False), surveyed.sizes, strict=True):
        cells, rows, *weights = _of_kind(totals, kind + positive)
        if rows.sum() != size or (positive and not (cells & 1).all()):
            raise data_changed()
        counter.add(positive, cells, *(weights or [rows]))
    return counter


def _bands_from(totals: list[Array], cuts: Sequence[float], scale: Scale, groups: int) -> BandTotals:
    found = np.zeros((groups, 2, len(cuts) + 1, len(totals) - 1))
    for side, positive in enumerate((True, False)):
        places, *amounts = _of_kind(totals, _BANDS + positive)
        group, band = np.divmod(places, len(cuts_in_type(cuts, scale.dtype)) + 1)
        found[group, side, band] = np.transpose(amounts)
    return BandTotals(cuts, found)


@dataclass(eq=False)
class _SparkEngine:
    """The passes that `condensing.Engine` describes, made on Spark. `numbers` has each spelling's group."""

    prepared: PreparedFrame
    surveyed: FirstPass
    roles: Roles
    ids: GroupIds
    numbers: dict[str, int]

    def scores(self, kinds: Sequence[int], *, grouped: bool) -> tuple[Array, Array]:
        chosen = self.prepared.kept & sql.col("score").isNotNull() & self.surveyed.kind.isin(list(kinds))
        lines = self.prepared.frame.where(chosen).select("score", *(["group"] if grouped else [])).distinct()
        if len(found := pl.DataFrame(lines.limit(MOST_LEVELS + 1).toArrow())) > MOST_LEVELS:
            refusal = _too_many_positives if kinds == [labels.POSITIVE] else condensing.too_varied_to_correct
            raise refusal(self.roles.scores[0], MOST_LEVELS)
        groups = _group_numbers(found, self.numbers) if grouped else np.zeros(0, np.int64)
        return groups, np.asarray(found["score"].to_numpy(), self.prepared.dtype)

    def totals(self, levels: Array, in_groups: GroupLevels | None, *, grouped: bool, exact: bool) -> pl.DataFrame:
        prepared, kind, placed = self.prepared, self.surveyed.kind, sql.col("score").isNotNull()
        if exact:
            check_rows(prepared, self.surveyed, replace(self.roles, reweights=True))
        elif "weight" in prepared.names:
            placed &= sql.col("weight").isNotNull()
        read = {"weight": placed, "miss_cost": placed & (kind == labels.POSITIVE)}
        amounts = [name for name in read if exact and name in prepared.names]
        sent = prepared.frame.where(prepared.kept).select(
            sql.when(placed, sql.col("score")).otherwise(sql.lit(0).cast("byte")).alias("score"),
            row_frequency(prepared).cast("long").alias("rows"),
            *(sql.when(read[name], sql.col(name)).otherwise(1.0).alias(name) for name in amounts),
            placed.alias("placed"),
            kind.cast("long").alias("kind"),
            *(["group"] if grouped else []),
        )
        work = _keying_task(levels, in_groups, self.numbers if grouped else None, KINDS, GROUP_SHIFT)
        schema = [
            f"score {dict(sent.dtypes)['score']}",
            "`rows` long",
            *(f"{name} double" for name in amounts),
            "key long",
        ]
        totals = sql.min("score").alias("low"), sql.max("score").alias("high"), sql.sum("rows").alias("rows")
        # Each level has a line for the rows on it, and one for those beside it.
        lines = (
            sent.mapInArrow(work, ", ".join(schema)).groupBy("key", *amounts).agg(*totals).limit(2 * MOST_LEVELS + 1)
        )
        if len(found := pl.DataFrame(lines.toArrow())) > 2 * MOST_LEVELS:
            raise condensing.too_varied_to_correct(self.roles.scores[0], MOST_LEVELS)
        return found


def _executor_helpers() -> tuple[Callable[[Any, Any], Any], Callable[[Any, dict[str, int]], Any]]:
    """Make the helpers of the functions that run on the executors, which need not have this package.

    All those functions are nested so that they are pickled by value, and must use no name from this module. Arrays
    travel as bytes, since the executors' NumPy may not read the driver's pickles.
    """

    def located(ascending: Any, values: Any) -> Any:
        below = ascending.searchsorted(values)
        return 2 * below + (ascending.take(below, mode="clip") == values) if len(ascending) else below

    def group_numbers(spellings: Any, numbers: dict[str, int]) -> Any:
        import numpy as np

        encoded = spellings.dictionary_encode()
        # A group that was not there before changes the checksums, where the driver notices it.
        known = [numbers.get(each, 0) for each in encoded.dictionary.to_pylist()]
        return np.array(known, np.int64)[encoded.indices.to_numpy()]

    return located, group_numbers


def _counting_task(
    levels: Array,
    cuts: Array,
    *,
    lower_is_positive: bool,
    weighted: bool,
    checksums: list[str],
    groups: _GroupLookup | None,
) -> Callable[[Any], Iterator[Any]]:
    """Make the function for `mapInArrow` that turns batches of rows into totals under their keys."""
    located, group_numbers = _executor_helpers()
    dtype, packed = levels.dtype.str, (levels.tobytes(), cuts.tobytes())
    cells_kind, bands_kind, checksums_kind, kinds, at_once = _CELLS, _BANDS, _SUMS, _KINDS, ROWS_AT_ONCE
    group_cells_kind, numbers = _GROUP_CELLS, groups.ids if groups else {}
    packed_keys, width = (groups.levels.keys.tobytes(), groups.levels.width) if groups else (b"", 0)

    def count(batches: Any) -> Iterator[Any]:
        import numpy as np
        import pyarrow as pa

        levels, cuts = (np.frombuffer(data, dtype) for data in packed)

        def batch_of(keys: Any, rows: Any, *weights: Any) -> Any:
            names = ["key", "rows", "weights", "squares"][: 2 + len(weights)]
            return pa.RecordBatch.from_arrays([np.asarray(keys, np.int64), np.asarray(rows, np.int64), *weights], names)

        def summed(kind: int, places: Any, amounts: list[Any]) -> Any:
            order = np.argsort(places, kind="stable")
            starts = np.flatnonzero(np.diff(places[order], prepend=-1))
            sums = (np.add.reduceat(amount[order], starts) for amount in amounts)
            return batch_of(kinds * places[order[starts]] + kind, *sums)

        def totals(table: Any) -> Iterator[Any]:
            sums = [table[name].to_numpy().sum() for name in checksums]
            no_weights = [np.zeros(len(sums))] * 2 if weighted else []
            yield batch_of(kinds * np.arange(len(sums)) + checksums_kind, sums, *no_weights)
            for positive in (0, 1):
                part = table.filter(pa.array(table["counted_as"].to_numpy() == positive))
                if not len(part):
                    continue
                scores = part["score"].to_numpy()
                if lower_is_positive:
                    scores = -scores if scores.dtype.kind == "f" else ~scores
                order = np.argsort(scores)
                scores = scores[order]
                rows = part["frequency"].to_numpy()[order] if "frequency" in part.column_names else np.ones(len(part))
                amounts = [rows.astype(np.int64)]
                if weighted:
                    weights = part["weight"].to_numpy()[order]
                    amounts += [weights * rows, weights * (weights * rows)]
                cells, bands = located(levels, scores), cuts.searchsorted(scores, "right")
                if numbers:
                    ids = group_numbers(part["group"].combine_chunks(), numbers)[order]
                    in_group = located(np.frombuffer(packed_keys, np.int64), ids * width + cells + 1)
                    yield summed(group_cells_kind + positive, in_group, amounts)
                    bands += ids * (len(cuts) + 1)
                yield summed(cells_kind + positive, cells, amounts)
                yield summed(bands_kind + positive, bands, amounts)

        held, size = [], 0
        for batch in batches:
            held.append(batch)
            size += len(batch)
            if size >= at_once:
                yield from totals(pa.Table.from_batches(held))
                held, size = [], 0
        if size:
            yield from totals(pa.Table.from_batches(held))

    return count


def _keying_task(
    levels: Array, in_groups: GroupLevels | None, numbers: dict[str, int] | None, kinds: int, group_shift: int
) -> Callable[[Any], Iterator[Any]]:
    """Make the function for `mapInArrow` that gives each row its key, as `condensing` defines it."""
    located, group_numbers = _executor_helpers()
    dtype, packed = levels.dtype.str, levels.tobytes()
    packed_keys, width = (in_groups.keys.tobytes(), in_groups.width) if in_groups else (b"", 0)

    def keyed(batches: Any) -> Iterator[Any]:
        import numpy as np
        import pyarrow as pa

        for batch in batches:
            cells, ids = located(np.frombuffer(packed, dtype), batch["score"].to_numpy()), 0
            if numbers is not None:
                ids = group_numbers(batch["group"], numbers)
            if width:
                cells = located(np.frombuffer(packed_keys, np.int64), ids * width + cells + 1)
            cells = np.where(batch["placed"].to_numpy(zero_copy_only=False), cells + 1, 0)
            keys = (ids << group_shift) + cells * kinds + batch["kind"].to_numpy() + 1
            kept = [name for name in batch.schema.names if name not in ("group", "kind", "placed")]
            yield batch.select(kept).append_column("key", pa.array(keys, pa.int64()))

    return keyed

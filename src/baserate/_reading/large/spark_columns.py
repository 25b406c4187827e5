"""Preparing a Spark DataFrame's columns, and checking its rows as rows in memory are checked."""

import functools
import itertools
import operator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as sql

from baserate._reading import labels, large
from baserate._reading.frames import categories_of
from baserate._reading.request import MissingValues, Roles
from baserate._reading.rows import (
    LARGEST_WEIGHT,
    MOST_ROWS,
    LeftOut,
    refuse_amount,
    refuse_missing,
    require_both_classes,
    too_many_rows,
)
from baserate._reading.spelling import find_column, label_key
from baserate._wording.messages import bad_input, msg
from baserate.errors import InputError

CHECKSUMS = ["checksum_low", "checksum_high"]
# Short enough that the sums of a million million rows do not overflow, which ANSI mode would refuse.
_CHECKSUM_BITS = 22
_VECTORS = ("pyspark.ml.linalg.VectorUDT", "pyspark.mllib.linalg.VectorUDT")
NESTED = (types.ArrayType, types.MapType, types.StructType, types.UserDefinedType, types.VariantType)

_LARGEST = {"frequency": float(MOST_ROWS), "weight": LARGEST_WEIGHT, "miss_cost": LARGEST_WEIGHT}

# The totals of the rows that share one spelling of the label, under the names in `_label_totals`.
SpellingTotals = dict[str, Any]


@dataclass(frozen=True, eq=False)
class NumberExpression:
    """A numeric column. `unfit` marks the rows whose number `value` cannot represent."""

    value: Column
    dtype: type[np.number[Any]]
    unfit: Column
    from_vector: bool = False


@dataclass(frozen=True, eq=False)
class PreparedFrame:
    """A DataFrame whose columns have fixed names. `names` maps those of the numbers to the user's.

    They are `label`, and `spelling`, by which it is matched; `score`, and where requested `frequency`, `weight` and
    `miss_cost`, each null where missing and with an `unfit_` flag; and the `CHECKSUMS`. With groups there are also the
    columns `by`, and `group`, which spells them all. Further scores are `score1` and so on. With clusters there are
    `cluster`, `cluster_spelling` and `cluster_hash`.
    """

    frame: DataFrame
    names: dict[str, str]
    dtype: np.dtype[Any]
    from_vector: bool
    by: list[str]

    @property
    def amounts(self) -> list[str]:
        return [role for role in self.names if role in ("frequency", "weight")]

    @property
    def kept(self) -> Column:
        """The rows in use. A weight or frequency of zero removes its row before any other check."""
        kept = sql.lit(True)
        for role in self.amounts:
            kept &= ~sql.col(role).eqNullSafe(0.0)
        return kept


def by_position(data: DataFrame) -> DataFrame:
    """Name the columns c0, c1 and so on, since Spark reads dots and backticks in a name as syntax, and ignores case."""
    return data.toDF(*(f"c{i}" for i in range(len(data.columns))))


def prepare(data: DataFrame, roles: Roles) -> PreparedFrame:
    fields = data.schema.fields
    large.refuse_tickets(header := [field.name for field in fields])
    frame = by_position(data)

    def same(one: int, other: int) -> bool:
        """Tell whether two columns are equal, as when a join has left one twice."""
        alike = fields[one].dataType == fields[other].dataType and not isinstance(fields[one].dataType, NESTED)
        return alike and frame.filter(~sql.col(f"c{one}").eqNullSafe(sql.col(f"c{other}"))).isEmpty()

    def column(name: str) -> tuple[str, Column, types.DataType]:
        position = find_column(name, header, same)
        return name, sql.col(f"c{position}"), fields[position].dataType

    label, spelling = _label_expressions(*column(roles.label))
    parts = {
        "score": roles.scores[0],
        "frequency": roles.frequency,
        "weight": roles.sample_weight,
        "miss_cost": roles.miss_cost,
    }
    names = {role: name for role, name in parts.items() if name is not None}
    numbers = {role: number_expression(*column(name), vectors=role == "score") for role, name in names.items()}
    for role, name in names.items():
        numbers[role] = without_codes(frame, name, numbers[role], roles.missing)
    chosen = [label.alias("label"), spelling.alias("spelling")]
    for role, number in numbers.items():
        value = number.value if role == "score" else number.value.cast("double")
        chosen += [value.alias(role), number.unfit.alias(f"unfit_{role}")]
    by = {f"by{i}": _label_expressions(*column(name)) for i, (_, name) in enumerate(roles.by)}
    if by:
        chosen += [value.alias(name) for name, (value, _) in by.items()]
        chosen.append(sql.concat_ws(",", *(sql.coalesce(each, sql.lit("")) for _, each in by.values())).alias("group"))
    for i, name in enumerate(roles.scores[1:], 1):
        further = without_codes(frame, name, number_expression(*column(name), vectors=True), roles.missing)
        chosen.append(further.value.alias(f"score{i}"))
    if roles.cluster is not None:
        cluster, spelt = _label_expressions(*column(roles.cluster))
        # Two ids with one hash are noticed among the distinct ids.
        chosen += [cluster.alias("cluster"), sql.xxhash64(spelt).alias("cluster_hash"), spelt.alias("cluster_spelling")]
    # The hash skips nulls, so their places go in too.
    hashed = ["spelling", *names, *(["group"] if by else [])]
    digest, mask = sql.xxhash64(*hashed, *map(sql.isnull, hashed)), (1 << _CHECKSUM_BITS) - 1
    checksums = {name: sql.shiftright(digest, 32 * i).bitwiseAND(mask) for i, name in enumerate(CHECKSUMS)}
    score = numbers["score"]
    return PreparedFrame(
        frame.select(chosen).withColumns(checksums), names, np.dtype(score.dtype), score.from_vector, list(by)
    )


def _label_expressions(name: str, column: Column, kind: types.DataType) -> tuple[Column, Column]:
    """Return a label or group column, and the text by which its values are matched."""
    if isinstance(kind, NESTED):
        raise bad_input(
            "Column {name:quote} is of type {type}, not labels. Choose another column, or convert this one.",
            name=name,
            type=kind.simpleString(),
        )
    if isinstance(kind, types.NumericType | types.BooleanType):
        return column, column.cast("string")
    # Bytes are matched as they are, whatever collation the column has.
    label = column if isinstance(kind, types.BinaryType) else column.cast("string")
    return label, sql.hex(label)


def number_expression(name: str, column: Column, kind: types.DataType, *, vectors: bool) -> NumberExpression:
    if isinstance(kind, types.FloatType | types.DoubleType):
        dtype = np.float32 if isinstance(kind, types.FloatType) else np.float64
        return NumberExpression(_without_nan(column), dtype, sql.lit(False))
    if isinstance(kind, types.IntegralType | types.BooleanType | types.NullType):
        return NumberExpression(column.cast("long"), np.int64, sql.lit(False))
    if isinstance(kind, types.DecimalType) and not kind.scale:
        whole = column.try_cast("long")
        return NumberExpression(whole, np.int64, whole.isNull() & column.isNotNull())
    if isinstance(kind, types.DecimalType):
        # Going through text rounds only once.
        rounded = column.cast("string").cast("double")
        return NumberExpression(rounded, np.float64, sql.abs(rounded) >= 2.0**53)
    if vectors and f"{type(kind).__module__}.{type(kind).__name__}" in _VECTORS:
        return _second_entry(column)
    raise bad_input(
        "Column {name:quote} is of type {type}, not numbers. Choose another column, or convert this one.",
        name=name,
        type=kind.simpleString(),
    )


def without_codes(frame: DataFrame, name: str, number: NumberExpression, missing: MissingValues) -> NumberExpression:
    """Make null the numbers that the user named as missing."""
    if not (codes := missing.numbers(name)):
        return number
    # As in memory, a code is compared in the column's own type.
    tests = [number.value == (float(np.float32(code)) if number.dtype is np.float32 else code) for code in codes]
    others = sql.when(~functools.reduce(operator.or_, tests), number.value)
    lowest, highest, *found = frame.select(sql.min(others), sql.max(others), *map(sql.bool_or, tests)).collect()[0]
    for code in itertools.compress(codes, found) if lowest is not None else ():
        missing.require_apart(name, code, lowest, highest)
    return replace(number, value=others)


def _without_nan(column: Column) -> Column:
    return sql.when(~sql.isnan(column), column)


def _second_entry(column: Column) -> NumberExpression:
    """Take the probability of class 1 from the struct that stores a dense or a sparse vector."""
    vector = sql.unwrap_udt(column)
    dense, values = vector["type"] == 1, vector["values"]
    place = sql.when(dense, 1).otherwise(sql.array_position(vector["indices"], 1).cast("int") - 1)
    entry = sql.when(place >= 0, sql.get(values, place)).when(place < 0, 0.0)
    size = sql.when(dense, sql.array_size(values)).otherwise(vector["size"])
    return NumberExpression(_without_nan(entry), np.float64, size != 2, from_vector=True)


@dataclass(frozen=True, eq=False)
class FirstPass:
    """The totals from the first pass, and the expressions that follow from its labels.

    `kind` is each row's class, and `counted_as` the same but `labels.MISSING` for a row that is not counted. `lines`
    has the totals of the positive, the negative and the unlabelled spellings. `lost` has what each row adds to each
    count of `LeftOut`.
    """

    kind: Column
    lines: tuple[list[SpellingTotals], list[SpellingTotals], list[SpellingTotals]]
    counted_as: Column
    lost: list[Column]
    left_out: LeftOut
    checksums: list[int]
    sizes: tuple[int, int]


def unfit_number(name: str, *, from_vector: bool) -> InputError:
    return _not_two_entries(name) if from_vector else large.too_large(name)


def first_pass(prepared: PreparedFrame, roles: Roles) -> FirstPass:
    """Total the rows by the spelling of their label, and assign the classes."""
    most = large.most_labels(roles)
    totals = [total.alias(name) for name, total in _label_totals(prepared).items()]
    lines = prepared.frame.groupBy("spelling").agg(*totals).limit(most + 1).toArrow().to_pylist()
    if len(lines) > most:
        raise large.too_many_labels(roles)
    for role, name in prepared.names.items():
        if any(line[f"unfit_{role}"] for line in lines):
            raise unfit_number(name, from_vector=role == "score" and prepared.from_vector)
    positive, negative, unlabelled = _by_class(sorted(lines, key=lambda line: line["spelling"] or ""), roles)
    unscored = [int(_sum(part, "unscored_rows")) for part in (positive, negative)]
    scored, spelling = sql.col("score").isNotNull(), sql.col("spelling")
    is_positive, is_negative = (
        spelling.isNotNull() & spelling.isin([line["spelling"] for line in part]) for part in (positive, negative)
    )
    usable = prepared.kept & scored
    lost = is_positive & ~scored, is_negative & ~scored, ~is_positive & ~is_negative
    kind = sql.when(is_positive, labels.POSITIVE).when(is_negative, labels.NEGATIVE).otherwise(labels.MISSING)
    return FirstPass(
        kind=kind,
        lines=(positive, negative, unlabelled),
        counted_as=sql.when(usable, kind).otherwise(labels.MISSING),
        lost=[sql.when(prepared.kept & each, row_frequency(prepared)).otherwise(0) for each in lost],
        left_out=LeftOut(unscored[0], unscored[1], int(_sum(unlabelled, "kept_rows"))),
        checksums=[_sum(lines, name) for name in CHECKSUMS],
        sizes=(int(_sum(positive, "rows")), int(_sum(negative, "rows"))),
    )


def check_rows(prepared: PreparedFrame, surveyed: FirstPass, roles: Roles) -> None:
    """Refuse missing values, bad weights and an empty class. With reweighting, unlabelled rows are checked too."""
    positive, negative, unlabelled = surveyed.lines
    if roles.refuses_unlabelled and (count := _sum(unlabelled, "kept")):
        raise refuse_missing(roles.label, count, [], is_label=True)
    if roles.nan_policy == "raise" and (count := _sum(positive + negative + unlabelled, "unscored")):
        raise refuse_missing(roles.scores[0], count, [])
    counted = positive + negative + (unlabelled if roles.reweights else [])
    for role in prepared.amounts:
        _refuse_amounts(role, prepared.names[role], counted)
        if role == "frequency" and _sum(counted, "rows") > MOST_ROWS:
            raise too_many_rows(roles.frequency)
    if roles.miss_cost is not None:
        _refuse_amounts("miss_cost", roles.miss_cost, positive)
    if not roles.reweights:
        require_both_classes(roles, _sum(positive, "weight"), _sum(negative, "weight"))
    if prepared.from_vector:
        _require_indices(positive, negative, roles)


def row_frequency(prepared: PreparedFrame) -> Column:
    if "frequency" not in prepared.names:
        return sql.lit(1)
    # As in memory, a row that is left out counts once if its frequency is unusable. Decimals cannot overflow.
    frequency = sql.col("frequency")
    rows = sql.when(frequency.between(1, _LARGEST["frequency"]), frequency).otherwise(1.0)
    return rows.cast("long").cast("decimal(20,0)")


def _label_totals(prepared: PreparedFrame) -> dict[str, Column]:
    kept, scored, rows = prepared.kept, sql.col("score").isNotNull(), row_frequency(prepared)
    totals = {
        "label": sql.first("label"),
        "size": sql.count(sql.lit(1)),
        "kept": sql.count_if(kept),
        "unscored": sql.count_if(kept & ~scored),
        "kept_rows": sql.sum(sql.when(kept, rows)),
        "unscored_rows": sql.sum(sql.when(kept & ~scored, rows)),
        "rows": sql.sum(sql.when(kept & scored, rows)),
        "weight": sql.sum(sql.when(kept & scored, sql.col("weight") if "weight" in prepared.names else 1.0)),
    }
    totals |= {name: sql.sum(name) for name in CHECKSUMS}
    totals |= {f"unfit_{role}": sql.bool_or(f"unfit_{role}") for role in prepared.names}
    for role in prepared.names.keys() - {"score"}:
        amount = sql.col(role)
        good = amount.between(0, _LARGEST[role]) & (amount == sql.rint(amount) if role == "frequency" else True)
        totals[f"no_{role}"] = sql.count_if(kept & scored & amount.isNull())
        totals[f"bad_{role}"] = sql.min(sql.when(kept & scored & ~good, amount))
    return totals


def _sum(lines: list[SpellingTotals], name: str) -> Any:
    return sum(line[name] or 0 for line in lines)


def _by_class(
    lines: list[SpellingTotals], roles: Roles
) -> tuple[list[SpellingTotals], list[SpellingTotals], list[SpellingTotals]]:
    """Divide the spellings into the positive, the negative and the unlabelled."""
    values = pl.DataFrame({"label": [line["label"] for line in lines]})
    column = roles.missing.in_categories(roles.label, categories_of(values["label"], "label"))
    sizes = [0] * (len(column.values) + 1)
    for code, line in zip(column.codes.tolist(), lines, strict=True):
        sizes[code] += line["size"]
    classes = labels.assign_by_roles(roles, column, None, sizes[:-1])
    kinds = labels.classes_of(column, classes).tolist()
    positive, negative, unlabelled = (
        [line for line, kind in zip(lines, kinds, strict=True) if kind == wanted]
        for wanted in (labels.POSITIVE, labels.NEGATIVE, labels.MISSING)
    )
    return positive, negative, unlabelled


def _refuse_amounts(role: str, name: str, lines: list[SpellingTotals]) -> None:
    bad = [line[f"bad_{role}"] for line in lines if line[f"bad_{role}"] is not None]
    if bad or _sum(lines, f"no_{role}"):
        value = min(bad) if bad else msg("a missing value")
        raise refuse_amount(name, value, msg("one of the DataFrame's rows"), role)


def _not_two_entries(name: str) -> InputError:
    return bad_input(
        "{name:quote} holds vectors that do not have two entries. Select the condition's entry with "
        "pyspark.ml.functions.vector_to_array, and name that column.",
        name=name,
    )


def _require_indices(positive: list[SpellingTotals], negative: list[SpellingTotals], roles: Roles) -> None:
    """Refuse a vector of scores unless the labels are its indices, since nothing else says which entry is which."""
    if [{label_key(line["label"]) for line in part} for part in (positive, negative)] != [{1}, {0}]:
        raise bad_input(
            "{name:quote} is a vector, whose entry 1 is the score only if {label:quote} is 1 for the condition and "
            "0 otherwise. Here the condition is {values:list}. Select the condition's entry with "
            "pyspark.ml.functions.vector_to_array, and name that column.",
            name=roles.scores[0],
            label=roles.label,
            values=[line["label"] for line in positive],
        )

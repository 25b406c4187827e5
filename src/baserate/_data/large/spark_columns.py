"""A Spark DataFrame's columns as expressions that mean what the same values mean in memory."""

import functools
import itertools
import operator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as sql

from baserate._data.missing import MissingValues
from baserate._data.roles import Roles
from baserate._data.spelling import find_column
from baserate._text.messages import bad_input

CHECKSUMS = ["checksum_low", "checksum_high"]
# Short enough that the sums of a million million rows do not overflow, which ANSI mode would refuse.
_CHECKSUM_BITS = 22
_VECTORS = ("pyspark.ml.linalg.VectorUDT", "pyspark.mllib.linalg.VectorUDT")
_NESTED = (types.ArrayType, types.MapType, types.StructType, types.UserDefinedType, types.VariantType)


@dataclass(frozen=True, eq=False)
class Number:
    """A numeric column. `unfit` marks the rows that `value` cannot stand for."""

    value: Column
    dtype: type[np.number[Any]]
    unfit: Column
    from_vector: bool = False


@dataclass(frozen=True, eq=False)
class Prepared:
    """A frame whose columns have our own names.

    They are `label`, and `spelling`, by which it is matched; `score`, and where asked for `frequency`, `weight` and
    `miss_cost`, each null where missing; for each of those an `unfit_` flag; and the `CHECKSUMS`. `names` gives the
    user's names. With groups there are also the columns `by`, and `group`, which spells them all.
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
        """A weight or frequency of zero removes its row before anything else is asked of it."""
        kept = sql.lit(True)
        for role in self.amounts:
            kept &= ~sql.col(role).eqNullSafe(0.0)
        return kept


def prepare(data: DataFrame, roles: Roles) -> Prepared:
    fields = data.schema.fields
    header = [field.name for field in fields]
    # Spark reads dots and backticks in a name as syntax, and ignores case, so columns are taken by position.
    frame = data.toDF(*(f"c{i}" for i in range(len(header))))

    def same(one: int, other: int) -> bool:
        """A join often leaves a column twice."""
        alike = fields[one].dataType == fields[other].dataType and not isinstance(fields[one].dataType, _NESTED)
        return alike and frame.filter(~sql.col(f"c{one}").eqNullSafe(sql.col(f"c{other}"))).isEmpty()

    def column(name: str) -> tuple[str, Column, types.DataType]:
        position = find_column(name, header, same)
        return name, sql.col(f"c{position}"), fields[position].dataType

    label, spelling = _label(*column(roles.label))
    parts = {
        "score": roles.scores[0],
        "frequency": roles.frequency,
        "weight": roles.sample_weight,
        "miss_cost": roles.miss_cost,
    }
    names = {role: name for role, name in parts.items() if name is not None}
    numbers = {role: _number(*column(name), vectors=role == "score") for role, name in names.items()}
    for role, name in names.items():
        numbers[role] = _without_codes(frame, name, numbers[role], roles.missing)
    chosen = [label.alias("label"), spelling.alias("spelling")]
    for role, number in numbers.items():
        value = number.value if role == "score" else number.value.cast("double")
        chosen += [value.alias(role), number.unfit.alias(f"unfit_{role}")]
    by = {f"by{i}": _label(*column(name)) for i, (_, name) in enumerate(roles.by)}
    if by:
        chosen += [value.alias(name) for name, (value, _) in by.items()]
        chosen.append(sql.concat_ws(",", *(sql.coalesce(each, sql.lit("")) for _, each in by.values())).alias("group"))
    # The hash skips nulls, so their places go in too.
    hashed = ["spelling", *names, *(["group"] if by else [])]
    digest, mask = sql.xxhash64(*hashed, *map(sql.isnull, hashed)), (1 << _CHECKSUM_BITS) - 1
    checksums = {name: sql.shiftright(digest, 32 * i).bitwiseAND(mask) for i, name in enumerate(CHECKSUMS)}
    score = numbers["score"]
    return Prepared(
        frame.select(chosen).withColumns(checksums), names, np.dtype(score.dtype), score.from_vector, list(by)
    )


def _label(name: str, column: Column, kind: types.DataType) -> tuple[Column, Column]:
    if isinstance(kind, _NESTED):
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


def _number(name: str, column: Column, kind: types.DataType, *, vectors: bool) -> Number:
    if isinstance(kind, types.FloatType | types.DoubleType):
        dtype = np.float32 if isinstance(kind, types.FloatType) else np.float64
        return Number(_without_nan(column), dtype, sql.lit(False))
    if isinstance(kind, types.IntegralType | types.BooleanType | types.NullType):
        return Number(column.cast("long"), np.int64, sql.lit(False))
    if isinstance(kind, types.DecimalType) and not kind.scale:
        whole = column.try_cast("long")
        return Number(whole, np.int64, whole.isNull() & column.isNotNull())
    if isinstance(kind, types.DecimalType):
        # Through text, which rounds once.
        rounded = column.cast("string").cast("double")
        return Number(rounded, np.float64, sql.abs(rounded) >= 2.0**53)
    if vectors and f"{type(kind).__module__}.{type(kind).__name__}" in _VECTORS:
        return _second_entry(column)
    raise bad_input(
        "Column {name:quote} is of type {type}, not numbers. Choose another column, or convert this one.",
        name=name,
        type=kind.simpleString(),
    )


def _without_codes(frame: DataFrame, name: str, number: Number, missing: MissingValues) -> Number:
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


def _second_entry(column: Column) -> Number:
    """The probability of class 1, from the struct that stores a dense or a sparse vector."""
    vector = sql.unwrap_udt(column)
    dense, values = vector["type"] == 1, vector["values"]
    place = sql.when(dense, 1).otherwise(sql.array_position(vector["indices"], 1).cast("int") - 1)
    entry = sql.when(place >= 0, sql.get(values, place)).when(place < 0, 0.0)
    size = sql.when(dense, sql.array_size(values)).otherwise(vector["size"])
    return Number(_without_nan(entry), np.float64, size != 2, from_vector=True)

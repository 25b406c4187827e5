"""The first pass over a Spark DataFrame: one line of totals for each label value, from which every check is made."""

from dataclasses import dataclass
from typing import Any

import polars as pl
from pyspark.sql import Column
from pyspark.sql import functions as sql

from baserate._data import labels
from baserate._data.files.frames import categories_of
from baserate._data.large import refusals
from baserate._data.large.spark_columns import CHECKSUMS, Prepared
from baserate._data.roles import Roles
from baserate._data.rows import (
    IF_UNVERIFIED,
    LARGEST_WEIGHT,
    MOST_ROWS,
    LeftOut,
    refuse_amount,
    require_both_classes,
    too_many_rows,
)
from baserate._data.spelling import label_key
from baserate._text.messages import Option, bad_input, msg
from baserate.errors import InputError

_LARGEST = {"frequency": float(MOST_ROWS), "weight": LARGEST_WEIGHT, "miss_cost": LARGEST_WEIGHT}

Line = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Survey:
    """`counted_as` is each row's class, or `labels.MISSING` if it is not to be counted.

    `lost` has, for each count of `LeftOut`, how many rows each row adds to it. `kind` is each row's class, and `lines`
    are those of the positives, the negatives and the unlabelled.
    """

    kind: Column
    lines: tuple[list[Line], list[Line], list[Line]]
    counted_as: Column
    lost: list[Column]
    left_out: LeftOut
    checksums: list[int]
    sizes: tuple[int, int]


def survey(prepared: Prepared, roles: Roles) -> Survey:
    most = refusals.most_labels(roles)
    totals = [total.alias(name) for name, total in _totals(prepared).items()]
    lines = prepared.frame.groupBy("spelling").agg(*totals).limit(most + 1).toArrow().to_pylist()
    if len(lines) > most:
        raise refusals.too_many_labels(roles)
    for role, name in prepared.names.items():
        if any(line[f"unfit_{role}"] for line in lines):
            raise _not_two_entries(name) if role == "score" and prepared.from_vector else refusals.too_large(name)
    positive, negative, unlabelled = _by_class(sorted(lines, key=lambda line: line["spelling"] or ""), roles)
    unscored = [int(_sum(part, "unscored_rows")) for part in (positive, negative)]
    scored, spelling = sql.col("score").isNotNull(), sql.col("spelling")
    is_positive, is_negative = (
        spelling.isNotNull() & spelling.isin([line["spelling"] for line in part]) for part in (positive, negative)
    )
    usable = prepared.kept & scored
    lost = is_positive & ~scored, is_negative & ~scored, ~is_positive & ~is_negative
    return Survey(
        sql.when(is_positive, labels.POSITIVE).when(is_negative, labels.NEGATIVE).otherwise(labels.MISSING),
        (positive, negative, unlabelled),
        sql.when(usable & is_positive, labels.POSITIVE)
        .when(usable & is_negative, labels.NEGATIVE)
        .otherwise(labels.MISSING),
        [sql.when(prepared.kept & each, stands_for(prepared)).otherwise(0) for each in lost],
        LeftOut(unscored[0], unscored[1], int(_sum(unlabelled, "kept_rows"))),
        [_sum(lines, name) for name in CHECKSUMS],
        (int(_sum(positive, "rows")), int(_sum(negative, "rows"))),
    )


def check(prepared: Prepared, surveyed: Survey, roles: Roles) -> None:
    """Rows without a label are counted too if they are made up for, and may then leave a class empty."""
    positive, negative, unlabelled = surveyed.lines
    if roles.refuses_unlabelled:
        _refuse_missing(roles.label, _sum(unlabelled, "kept"), is_label=True)
    if roles.nan_policy == "raise":
        _refuse_missing(roles.scores[0], _sum(positive + negative + unlabelled, "unscored"))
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


def stands_for(prepared: Prepared) -> Column:
    if "frequency" not in prepared.names:
        return sql.lit(1)
    # As in memory, a row that is left out counts once if its frequency is unusable. Decimals cannot overflow.
    frequency = sql.col("frequency")
    rows = sql.when(frequency.between(1, _LARGEST["frequency"]), frequency).otherwise(1.0)
    return rows.cast("long").cast("decimal(20,0)")


def _totals(prepared: Prepared) -> dict[str, Column]:
    kept, scored, rows = prepared.kept, sql.col("score").isNotNull(), stands_for(prepared)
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


def _sum(lines: list[Line], name: str) -> Any:
    return sum(line[name] or 0 for line in lines)


def _by_class(lines: list[Line], roles: Roles) -> tuple[list[Line], list[Line], list[Line]]:
    """The positive, the negative and the unlabelled lines."""
    values = pl.DataFrame({"label": [line["label"] for line in lines]})
    column = roles.missing.in_categories(roles.label, categories_of(values["label"], "label"))
    sizes = [0] * (len(column.values) + 1)
    for code, line in zip(column.codes.tolist(), lines, strict=True):
        sizes[code] += line["size"]
    classes = labels.of_roles(roles, column, None, lambda: sizes[:-1])
    kinds = labels.classes_of(column, classes).tolist()
    positive, negative, unlabelled = (
        [line for line, kind in zip(lines, kinds, strict=True) if kind == wanted]
        for wanted in (labels.POSITIVE, labels.NEGATIVE, labels.MISSING)
    )
    return positive, negative, unlabelled


def _refuse_missing(name: str, count: int, *, is_label: bool = False) -> None:
    # Spark's rows have no order, so there is no first place to name.
    if count:
        text = msg(
            "{name:quote} is missing in {n:# row|# rows}. To leave such rows out, pass {option}.",
            name=name,
            n=count,
            option=Option("nan_policy", "omit"),
        )
        raise InputError(msg("{text} {more}", text=text, more=IF_UNVERIFIED) if is_label else text)


def _refuse_amounts(role: str, name: str, lines: list[Line]) -> None:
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


def _require_indices(positive: list[Line], negative: list[Line], roles: Roles) -> None:
    """Nothing in a vector says which label an entry belongs to, unless the labels are its indices."""
    if [{label_key(line["label"]) for line in part} for part in (positive, negative)] != [{1}, {0}]:
        raise bad_input(
            "{name:quote} is a vector, whose entry 1 is the score only if {label:quote} is 1 for the condition and "
            "0 otherwise. Here the condition is {values:list}. Select the condition's entry with "
            "pyspark.ml.functions.vector_to_array, and name that column.",
            name=roles.scores[0],
            label=roles.label,
            values=[line["label"] for line in positive],
        )

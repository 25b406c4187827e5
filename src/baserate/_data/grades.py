"""Test results that are not numbers: grades in an order, and results that are indeterminate."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from baserate._data.columns import Categories, Columns, Numbers
from baserate._data.spelling import is_missing, label_key, usual_positive
from baserate._stats.blocks import Array
from baserate._text.messages import ByInterface, Message, Option, bad_input, msg, sentences, takes_options
from baserate._text.note import Note
from baserate.errors import InputError

_MOST_LISTED = 12


def grade_key(value: object) -> object:
    """As labels are compared, with any lone dash as a minus."""
    key = label_key(value)
    return "-" if isinstance(key, str) and re.fullmatch("[\u2010-\u2015\u30fc]", key) else key


def place_of(value: object, grades: Sequence[object]) -> int:
    """Among the grades, or -1. Those that differ only in case, as genotypes do, must be spelt exactly."""
    key = grade_key(value)
    alike = [place for place, grade in enumerate(grades) if grade_key(grade) == key]
    return next((place for place in alike if len(alike) == 1 or str(grades[place]) == str(value).strip()), -1)


class NotANumberError(InputError):
    """`advice` is for a `column` of scores."""

    column: str
    advice: list[Message]


def odd_one_out(values: Sequence[object]) -> object | None:
    """The third value beside a yes/no pair."""
    keys = {label_key(value): value for value in values[:100] if not is_missing(value)}
    return next((keys[key] for key in keys if len(keys) == 3 and usual_positive(set(keys) - {key})), None)


def if_indeterminate(value: object) -> Message:
    return msg(
        "If {value:quote} is a result that is neither positive nor negative, name it: {option}.",
        value=value,
        option=Option("indeterminate", value),
    )


def not_a_number(name: str, value: str, where: Message, found: Sequence[str]) -> NotANumberError:
    """`found` has the column's distinct texts, or the first of many."""
    fault = msg(
        "Column {name:quote} holds {value:quote} at {where}, which is not a number. Correct it if it is a mistake.",
        name=name,
        value=value,
        where=where,
    )
    advice: list[Message] = []
    if len(found) <= _MOST_LISTED and not any(re.match(r"#|-?[0-9]*[.,][0-9]", text) for text in found):
        advice.append(
            msg(
                "If {values:list} are grades, give them in order, lowest first: {option}.",
                values=found,
                option=ByInterface("order=[...]", Option("order", f"{name}=...,...")),
            )
        )
    odd = odd_one_out(found)
    # An error of a spreadsheet's is no result, and nor is a unit such as mg/dL.
    if not re.match(r"#|[^+]*\w/\w|[(\[].*[)\]]$|%$", value):
        advice.append(if_indeterminate(odd or value))
    if not takes_options():
        advice = []
    else:
        missing = Option("missing_values", value)
        fault = msg("{text} {more}", text=fault, more=msg("Only if it means missing, pass {option}.", option=missing))
    error = NotANumberError(fault)
    error.column, error.advice = name, advice[::-1] if odd else advice
    return error


def _ranked(column: Categories, places: Sequence[int], grades: Sequence[object]) -> Numbers:
    """`places` has each value's place among the grades, or -1."""
    ranks = np.array([*places, -1], np.int64)[column.codes]
    return Numbers(ranks.clip(0), ranks < 0, grades=tuple(map(str, grades)))


def in_declared_order(name: str, column: Categories, notes: list[Note]) -> Numbers:
    known = [not is_missing(value) for value in column.values]
    grades = [value for value, is_grade in zip(column.values, known, strict=True) if is_grade]
    text = msg("Column {name:quote} was read as grades, in its type's order: {grades:list}.", name=name, grades=grades)
    notes.append(Note("declared_order", text))
    return _ranked(column, np.where(known, np.cumsum(known) - 1, -1).tolist(), grades)


def two_orders(name: str, declared: Sequence[str]) -> InputError:
    return bad_input(
        "Column {name:quote} holds numbers, but its type orders them {values:list}. To use that order, give it with "
        "{option}. To use their size, convert the column to numbers.",
        name=name,
        values=declared,
        option=Option("order"),
    )


def marking(column: Categories, values: Sequence[object]) -> tuple[Categories, Array]:
    """The column without these values, and where they were."""
    keys = set(map(grade_key, values))
    named = [bool({grade_key(value), grade_key(column.stored.get(value))} & keys) for value in column.values]
    places = np.where([*named, True], -1, np.cumsum([*np.logical_not(named), 0]) - 1).astype(np.intp)
    kept = [value for value, gone in zip(column.values, named, strict=True) if not gone]
    return replace(column, codes=places[column.codes], values=kept), np.array([*named, False])[column.codes]


@dataclass(frozen=True)
class Grading:
    """How to read one score: its grades, lowest first, if they were given; and its indeterminate values."""

    order: tuple[object, ...] = ()
    indeterminate: tuple[object, ...] = ()

    def __post_init__(self) -> None:
        for place, value in enumerate((*self.order, *self.indeterminate)):
            among = place if place < len(self.order) else -1
            both = among >= 0 and grade_key(value) in map(grade_key, self.indeterminate)
            if grade_key(value) is None or both or place_of(value, self.order) != among:
                raise bad_input(
                    "{value:quote} is the same as another result that was named, or means a missing value. Name each "
                    "result once, and leave out the missing.",
                    value=value,
                )
        if len(self.order) == 1:
            raise bad_input(
                "{option} needs a list of two grades or more, lowest first.", option=Option("order", self.order[0])
            )

    def __bool__(self) -> bool:
        return bool(self.order or self.indeterminate)

    def read(self, name: str, columns: Columns, decimal: str | None) -> tuple[Numbers, list[Note]]:
        """From the column, which was read as categories."""
        column, marked = marking(columns.categories[name], self.indeterminate)
        found, notes = (
            (self._in_order(name, column, columns), []) if self.order else _parsed(name, column, columns, decimal)
        )
        return replace(found, indeterminate=marked if self.indeterminate else None), notes

    def _in_order(self, name: str, column: Categories, columns: Columns) -> Numbers:
        places = [
            max(place_of(value, self.order), place_of(column.stored.get(value), self.order)) for value in column.values
        ]
        strays = [place < 0 and not is_missing(value) for place, value in zip(places, column.values, strict=True)]
        if len(rows := np.flatnonzero(np.array([*strays, False])[column.codes])):
            fault = msg(
                "Column {name:quote} holds {value:quote} at {where}, which is not among the grades {grades:list}.",
                name=name,
                value=column.values[column.codes[rows[0]]],
                where=columns.where(int(rows[0])),
                grades=self.order,
            )
            way = msg(
                "Add it to {order}, or name it with {other} or {missing}.",
                order=Option("order"),
                other=Option("indeterminate"),
                missing=Option("missing_values"),
            )
            raise InputError(sentences([fault, way if takes_options() else msg("Correct it.")]))
        return _ranked(column, places, self.order)


def _parsed(name: str, column: Categories, columns: Columns, decimal: str | None) -> tuple[Numbers, list[Note]]:
    """What is left of a column, read as any other score is."""
    import polars as pl

    from baserate._data.files.frames import numbers_of
    from baserate._data.files.numerals import NumberColumn

    reader = NumberColumn(name, columns.where, decimal, columns.has_points)
    values = list(map(str, column.values)) if column.ordered else column.values
    cells: Any = np.array([*values, None], object)[column.codes].tolist()
    if column.ordered:
        cells = pl.Series(cells, dtype=pl.Enum(map(str, values)))
    return numbers_of(cells, reader), reader.notes

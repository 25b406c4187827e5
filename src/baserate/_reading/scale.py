"""The scale of a score: its grades and indeterminate results, and the thresholds on it."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import Any

import numpy as np

from baserate._formulas.parallel import Array
from baserate._formulas.tally import orient
from baserate._reading.columns import Categories, Censored, Numbers
from baserate._reading.spelling import is_missing, label_key, usual_positive
from baserate._wording import checks
from baserate._wording.messages import Message, Note, Option, bad_input, msg, sentences, takes_options
from baserate.errors import InputError

# A cut-off with fewer digits might flag the same rows of a small sample, but different patients later.
_FEWEST_DIGITS = 3


def grade_key(value: object) -> object:
    """Return what a grade is compared by: its `label_key`, with any lone dash as a minus."""
    key = label_key(value)
    return "-" if isinstance(key, str) and re.fullmatch("[\u2010-\u2015\u30fc]", key) else key


def grade_rank(value: object, grades: Sequence[object]) -> int:
    """Return a value's rank among the grades, or -1. Grades that differ only in case must be spelt exactly."""
    key = grade_key(value)
    alike = [place for place, grade in enumerate(grades) if grade_key(grade) == key]
    return next((place for place in alike if len(alike) == 1 or str(grades[place]) == str(value).strip()), -1)


@dataclass(frozen=True)
class Grading:
    """The grades of one score, lowest first, if the user gave them, and its indeterminate values."""

    order: tuple[object, ...] = ()
    indeterminate: tuple[object, ...] = ()

    def __post_init__(self) -> None:
        for place, value in enumerate((*self.order, *self.indeterminate)):
            among = place if place < len(self.order) else -1
            both = among >= 0 and grade_key(value) in map(grade_key, self.indeterminate)
            if grade_key(value) is None or both or grade_rank(value, self.order) != among:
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

    def ranks(self, name: str, column: Categories, where: Callable[[int], Message]) -> Numbers:
        """Convert a column to its values' ranks in `order`."""
        places = [
            max(grade_rank(value, self.order), grade_rank(column.stored.get(value), self.order))
            for value in column.values
        ]
        strays = [place < 0 and not is_missing(value) for place, value in zip(places, column.values, strict=True)]
        if len(rows := np.flatnonzero(np.array([*strays, False])[column.codes])):
            fault = msg(
                "Column {name:quote} holds {value:quote} at {where}, which is not among the grades {grades:list}.",
                name=name,
                value=column.values[column.codes[rows[0]]],
                where=where(int(rows[0])),
                grades=self.order,
            )
            way = msg(
                "Add it to {order}, or name it with {other} or {missing}.",
                order=Option("order"),
                other=Option("indeterminate"),
                missing=Option("missing_values"),
            )
            raise InputError(sentences([fault, way if takes_options() else msg("Correct it.")]))
        return _as_ranks(column, places, self.order)


def _as_ranks(column: Categories, places: Sequence[int], grades: Sequence[object]) -> Numbers:
    """Convert a column to ranks, given each value's rank among the grades or -1."""
    ranks = np.array([*places, -1], np.int64)[column.codes]
    return Numbers(ranks.clip(0), ranks < 0, grades=tuple(map(str, grades)))


def in_declared_order(name: str, column: Categories, notes: list[Note]) -> Numbers:
    """Read an ordered column as grades, in the order of its type."""
    known = [not is_missing(value) for value in column.values]
    grades = [value for value, is_grade in zip(column.values, known, strict=True) if is_grade]
    text = msg("Column {name:quote} was read as grades, in its type's order: {grades:list}.", name=name, grades=grades)
    notes.append(Note("declared_order", text))
    return _as_ranks(column, np.where(known, np.cumsum(known) - 1, -1).tolist(), grades)


def without_values(column: Categories, values: Sequence[object]) -> tuple[Categories, Array]:
    """Return the column with these values made missing, and a mask of the rows that held them."""
    keys = set(map(grade_key, values))
    named = [bool({grade_key(value), grade_key(column.stored.get(value))} & keys) for value in column.values]
    kept = [code for code, gone in enumerate(named) if not gone]
    # The spare last entry is for the code -1.
    new_codes = np.full(len(named) + 1, -1, np.intp)
    new_codes[kept] = np.arange(len(kept))
    remaining = replace(column, codes=new_codes[column.codes], values=[column.values[code] for code in kept])
    return remaining, np.array([*named, False])[column.codes]


def third_value(values: Sequence[object]) -> object | None:
    """Return the one value that is not part of a yes/no pair, if the values are such a pair and one more."""
    keys = {label_key(value): value for value in values[:100] if not is_missing(value)}
    return next((keys[key] for key in keys if len(keys) == 3 and usual_positive(set(keys) - {key})), None)


def indeterminate_advice(value: object) -> Message:
    return msg(
        "If {value:quote} is a result that is neither positive nor negative, name it: {option}.",
        value=value,
        option=Option("indeterminate", value),
    )


class Grade(int):
    """A threshold on a scale of grades. It computes as its rank, and is written as its name."""

    name: str

    def __repr__(self) -> str:
        return self.name


class NarrowThreshold(float):
    """A threshold chosen among 16- or 32-bit scores. Wider scores are compared with it as if rounded to that type."""

    kind: type[np.floating[Any]]

    def __repr__(self) -> str:
        return str(self.kind(self))

    def edge(self, wide: np.dtype[Any], towards: float) -> float:
        """Return the furthest value of the wide type, in that direction, that still rounds to the threshold."""
        own = self.kind(self)
        middle = (wide.type(own) + wide.type(np.nextafter(own, self.kind(towards)))) / 2
        return float(middle if self.kind(middle) == own else np.nextafter(middle, wide.type(own)))


def as_given(threshold: Any) -> Any:
    """Return a threshold as users see it: a grade's name, or else a plain number."""
    if isinstance(threshold, NarrowThreshold):
        return float(threshold)
    return threshold.name if isinstance(threshold, Grade) else threshold


@dataclass(frozen=True)
class Scale:
    """A score's type, direction, limits of measurement and grades.

    It converts between the user's thresholds and the tally's oriented scores, in which higher is always positive.
    """

    dtype: np.dtype[Any]
    lower_is_positive: bool = False
    censored: tuple[Censored, ...] = ()
    grades: tuple[str, ...] = ()

    @property
    def nobody(self) -> float:
        """The threshold that flags nobody."""
        return -math.inf if self.lower_is_positive else math.inf

    def at(self, score: float) -> float:
        """Return the threshold at this score: the score itself, or its grade."""
        if not self.grades:
            return score
        grade = Grade(score)
        grade.name = self.grades[grade]
        return grade

    def checked(self, threshold: Any) -> float:
        """Check a threshold from the user. On a scale of grades it must be a grade's name, and never a rank."""
        if not self.grades or isinstance(threshold, Grade) or threshold in (math.inf, -math.inf):
            return (
                threshold if isinstance(threshold, Grade | NarrowThreshold) else checks.number("threshold", threshold)
            )
        if (place := grade_rank(threshold, self.grades)) < 0:
            checks.choice("threshold", threshold, self.grades)
        return self.at(place)

    def held(self, threshold: float) -> float:
        """Round a threshold to the scores' type, as it is when they are compared with it."""
        with np.errstate(over="ignore"):
            held: float = self.dtype.type(threshold).item() if self.dtype.kind == "f" else threshold
        return held

    def typed(self, threshold: float) -> float:
        """Make a threshold remember a narrow type, so that it flags the same scores once they are widened."""
        if self.dtype.kind != "f" or self.dtype.itemsize > 4 or not math.isfinite(threshold):
            return threshold
        narrow = NarrowThreshold(self.held(threshold))
        narrow.kind = self.dtype.type
        return narrow

    def cut(self, threshold: Any) -> float:
        """Return the oriented value at or above which this threshold flags a row."""
        value = self.checked(threshold)
        for censored in self.censored:
            if censored.hides(value, self.lower_is_positive):
                raise bad_input(
                    "{option} lies among the values recorded only as {text:quote}, which could fall on either side "
                    "of it. Choose a threshold within the measured range.",
                    option=Option("threshold", value),
                    text=censored.text,
                )
        if self.dtype.kind == "f" or not math.isfinite(value):
            if isinstance(value, NarrowThreshold) and self.dtype.itemsize > np.dtype(value.kind).itemsize:
                value = value.edge(self.dtype, -self.nobody)
            value = self.held(value)
            return 0.0 - value if self.lower_is_positive else value
        limits = np.iinfo(self.dtype)
        return limits.min + limits.max - math.floor(value) if self.lower_is_positive else math.ceil(value)

    def hides_between(self, low: float, high: float) -> bool:
        """Tell whether a censored value could lie on either side of some threshold strictly between these."""
        ends = math.nextafter(low, high), math.nextafter(high, low)
        return any(each.hides(end, self.lower_is_positive) for each in self.censored for end in ends)

    def stricter(self, threshold: float) -> float:
        """Return the next stricter threshold that scores of this type can tell from this one."""
        if self.dtype.kind == "f":
            return float(np.nextafter(self.dtype.type(self.held(threshold)), self.dtype.type(self.nobody)))
        if not math.isfinite(threshold):
            return threshold
        return math.ceil(threshold) - 1 if self.lower_is_positive else math.floor(threshold) + 1

    def roundings(self, threshold: float) -> Iterator[float]:
        """Yield a threshold to more and more digits: each time the nearest rounding, then the one that flags more."""
        if self.dtype.kind != "f" or not math.isfinite(threshold):
            return
        if any(threshold == each.stand_in for each in self.censored):
            return
        exact, lenient = Decimal(repr(threshold)), ROUND_CEILING if self.lower_is_positive else ROUND_FLOOR
        for digits in range(max(_FEWEST_DIGITS, min(exact.adjusted() + 1, 17)), 18):
            yield from (float(Context(digits, rounding).plus(exact)) for rounding in (ROUND_HALF_EVEN, lenient))

    def thresholds(self, levels: Array) -> Array:
        """Convert oriented scores back to the user's own."""
        return orient(levels, self.lower_is_positive) + 0

    def describe(self, threshold: float) -> str:
        """Word the rule that flags a row, such as ">= 0.22"."""
        for censored in self.censored:
            if threshold == censored.stand_in and censored.below == self.lower_is_positive:
                return str(msg("recorded as {text:quote}", text=censored.text))
            if threshold == censored.stand_in:
                return str(msg("at any value, even {text:quote}", text=censored.text))
        return f"{'<=' if self.lower_is_positive else '>='} {str(threshold).removesuffix('.0')}"

    def in_print(self, threshold: float, *, flags_nobody: bool) -> str:
        """Word that rule for a page or a paper, in signs such as ≥, or in words where it flags all or none."""
        if threshold == -self.nobody:
            return str(msg("at any value"))
        if threshold == self.nobody and flags_nobody:
            return str(msg("below all values") if self.lower_is_positive else msg("above all values"))
        text = with_math_signs(self.describe(threshold))
        return text.replace("inf", "∞") if math.isinf(threshold) else text


def with_math_signs(text: str) -> str:
    return text.replace("<= ", "≤ ").replace(">= ", "≥ ")

"""Values that the user says mean missing, such as "unknown" or -999."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from baserate._data.columns import Categories, Columns, Numbers
from baserate._data.grades import marking
from baserate._data.spelling import fold, label_key
from baserate._stats.blocks import Array
from baserate._text import checks
from baserate._text.messages import ByInterface, Option, bad_input

AnyColumns = TypeVar("AnyColumns", bound=Columns)


@dataclass(frozen=True)
class MissingValues:
    """Pairs of a column's folded name, or None for every column, and a value's `label_key`."""

    named: frozenset[tuple[str | None, object]] = frozenset()

    @classmethod
    def of(cls, given: Any) -> "MissingValues":
        """From one value or a list, or from a mapping of those under the columns' names."""
        by_column = given if isinstance(given, Mapping) else {None: given}
        return cls(
            frozenset(
                (None if column is None else fold(str(column)), key)
                for column, values in by_column.items()
                for value in checks.several(values)
                if (key := label_key(value)) is not None
            )
        )

    def require_among(self, columns: Iterable[str]) -> None:
        used = list(columns)
        for column in {column for column, _ in self.named} - {None, *map(fold, used)}:
            raise bad_input(
                "{option} is for {name:quote}, but the columns in use are {columns:list}. Name one of those.",
                option=Option("missing_values"),
                name=column,
                columns=used,
            )

    def require_other_than(self, column: str, results: Iterable[object]) -> None:
        for result in results:
            if label_key(result) in self.keys(column):
                raise bad_input("{value:quote} is named both as missing and as a result. Choose one.", value=result)

    def keys(self, column: str) -> frozenset[object]:
        return frozenset(key for name, key in self.named if name in (None, fold(column)))

    def numbers(self, column: str) -> list[float]:
        return [key for key in self.keys(column) if isinstance(key, int | float)]

    def require_apart(self, column: str, code: float, lowest: float, highest: float) -> None:
        """A code such as 9 that was meant for the labels must not take every score of 9 with it."""
        lowest, highest = float(lowest), float(highest)
        in_points = lowest.is_integer() and highest.is_integer() and highest - lowest > 1
        # The code may as well be the end of the scale, unless it is negative where nothing else is.
        margin = 0 if code < 0 <= lowest else max((highest - lowest) / 10, in_points)
        if lowest - margin <= code <= highest + margin and (fold(column), code) not in self.named:
            raise bad_input(
                "{name:quote} has {code:exact} among its ordinary values, so it may not mean missing there. Name each "
                "column where it does, as in {example}.",
                name=column,
                code=code,
                example=ByInterface(f"missing_values={{column: [{code}]}}", Option("missing_values", f"COLUMN={code}")),
            )

    def _among(self, name: str, values: Array, present: Array) -> Array:
        """Where the values are codes."""
        # NumPy compares a Python number in the array's own type.
        with np.errstate(over="ignore"):
            found = {code: present & (values == code) for code in self.numbers(name)}
        coded = np.logical_or.reduce([np.zeros(len(values), bool), *found.values()])
        if coded.any() and len(others := values[present & ~coded & np.isfinite(values)]):
            for code in (code for code, rows in found.items() if rows.any()):
                self.require_apart(name, code, others.min(), others.max())
        return np.asarray(coded)

    def in_numbers(self, name: str, column: Numbers) -> Numbers:
        if column.grades or not self.numbers(name):
            return column
        lacking = np.isnan(column.values) | (False if column.missing is None else column.missing)
        coded = self._among(name, column.values, ~lacking)
        return replace(column, missing=lacking | coded) if coded.any() else column

    def in_categories(self, name: str, column: Categories) -> Categories:
        if not (keys := self.keys(name)):
            return column
        if self.numbers(name):
            found = map(label_key, column.values)
            numbers = np.array([key if isinstance(key, int | float) else np.nan for key in found], float)
            self._among(name, numbers, ~np.isnan(numbers))
        return marking(column, list(keys))[0]

    def applied(self, columns: AnyColumns) -> AnyColumns:
        """Words among numbers are left to the reading of the numbers."""
        return replace(
            columns,
            numbers={name: self.in_numbers(name, each) for name, each in columns.numbers.items()},
            categories={name: self.in_categories(name, each) for name, each in columns.categories.items()},
        )


NONE_MISSING = MissingValues()

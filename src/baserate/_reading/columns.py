"""The form in which every source hands over its columns: typed, with missing and censored values marked."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baserate._formulas.parallel import Array, extremes
from baserate._wording.messages import Message, Note, msg
from baserate.errors import InputError


@dataclass(frozen=True)
class Censored:
    """The values beyond one limit of measurement, such as `<0.01`. They all get one score just past the limit."""

    text: str
    limit: float
    below: bool
    inclusive: bool = False

    @property
    def stand_in(self) -> float:
        return math.nextafter(self.limit, -math.inf if self.below else math.inf)

    def hides(self, threshold: float, lower_is_positive: bool) -> bool:
        """Tell whether these values could lie on either side of the threshold."""
        if threshold == self.limit:
            return self.inclusive and self.below != lower_is_positive
        return threshold != self.stand_in and math.isfinite(threshold) and (threshold < self.limit) == self.below


@dataclass(frozen=True)
class Numbers:
    """A column of scores, weights or frequencies, in its own integer or float type.

    A value is missing where `missing` is set, and wherever it is NaN. A yes/no column arrives as 1 and 0, and `grades`
    as their ranks from 0. Results that are `indeterminate` are marked missing too.
    """

    values: NDArray[Any]
    missing: NDArray[np.bool_] | None = None
    censored: tuple[Censored, ...] = ()
    grades: tuple[str, ...] = ()
    indeterminate: NDArray[np.bool_] | None = None


def missing_mask(column: Numbers) -> Array | None:
    """Mark the rows in which a column is missing, or return None if there are none."""
    values, missing = column.values, column.missing
    if values.dtype.kind == "f" and len(values) and (least := extremes(values)[0]) != least:
        return np.asarray(np.isnan(values) if missing is None else np.isnan(values) | missing)
    return missing if missing is not None and missing.any() else None


class NotANumberError(InputError):
    """A `column` of numbers holds text. The `advice` applies only if the column is a score."""

    column: str
    advice: list[Message]


def not_numbers(column: str, text: Message, advice: Sequence[Message] = ()) -> NotANumberError:
    error = NotANumberError(text)
    error.column, error.advice = column, list(advice)
    return error


@dataclass(frozen=True)
class Categories:
    """A column of labels or groups. `codes` index `values`, and a missing value has the code -1.

    Several values may be spellings of one label. `stored` maps a value label of a statistics package to its code there,
    so that either can be named. A `typed` source has nulls of its own, so a text such as NA is a value there. `ordered`
    values are in an order that their type declares. `declared` ones are of a categorical type, even if numbers.
    """

    codes: NDArray[np.integer[Any]]
    values: Sequence[object]
    stored: Mapping[object, object] = field(default_factory=dict)
    typed: bool = False
    ordered: bool = False
    declared: bool = False

    def sizes(self) -> list[int]:
        """Count the rows of each value."""
        sizes: list[int] = np.bincount(self.codes[self.codes >= 0], minlength=len(self.values)).tolist()
        return sizes

    def used_codes(self) -> list[int]:
        """Return the codes that some row has. A masked entry or an unused category is a value without rows."""
        return [code for code, size in enumerate(self.sizes()) if size]


@dataclass(frozen=True)
class Covariate:
    """A predictor's values in the positives and in the negatives; NaN if missing. A category's index its `levels`."""

    by_class: Sequence[Array]
    levels: tuple[str, ...]


def python_values(values: NDArray[Any]) -> list[Any]:
    """Convert an array to Python values. A 16- or 32-bit float becomes the decimal that it was written as."""
    narrow = values.dtype.kind == "f" and values.itemsize < 8
    found: list[Any] = (values.astype(str).astype(float) if narrow else values).tolist()
    return found


def at_line(line: int) -> Message:
    return msg("line {n}", n=int(line))


def at_index(row: int) -> Message:
    return msg("index {n}", n=row)


@dataclass(frozen=True)
class Columns:
    """The requested columns, all of one length, under the names that they were requested by.

    `where` names a row's place in the source's own terms, such as "line 6". `has_points` says that the source is known
    to use decimal points, and `decimal_comma` that a text file's numbers were read with commas. `header` names every
    column of the source.
    """

    numbers: Mapping[str, Numbers]
    categories: Mapping[str, Categories]
    where: Callable[[int], Message] = at_index
    notes: tuple[Note, ...] = ()
    has_points: bool = True
    header: Sequence[object] = ()
    decimal_comma: bool = False


@contextmanager
def hinting_at_encoding(notes: Sequence[Note]) -> Iterator[None]:
    """Name the guessed encoding in any InputError within the block, since a wrong guess garbles the values."""
    try:
        yield
    except InputError as error:
        if hints := [note.message for note in notes if note.code == "guessed_encoding"]:
            error.args = tuple(str(msg("{text} {more}", text=text, more=hints[0])) for text in error.args)
        raise

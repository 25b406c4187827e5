"""Columns as every source hands them over: typed, with missing values marked, and not yet judged."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baserate._data.censoring import Censored
from baserate._text.messages import Message, Option, bad_input, msg
from baserate._text.note import Note
from baserate.errors import InputError

_DECIMALS = {".": ".", "point": ".", "dot": ".", ",": ",", "comma": ","}


@dataclass(frozen=True)
class Numbers:
    """A column of scores, weights or frequencies, in its own integer or float type.

    A value is missing where `missing` is set, and wherever it is NaN. A yes/no column arrives as 1 and 0, and one of
    `grades` as their places, from 0. Results that are `indeterminate` are marked missing too.
    """

    values: NDArray[Any]
    missing: NDArray[np.bool_] | None = None
    censored: tuple[Censored, ...] = ()
    grades: tuple[str, ...] = ()
    indeterminate: NDArray[np.bool_] | None = None


@dataclass(frozen=True)
class Categories:
    """A column of labels or groups. `codes` index `values`; a missing value has the code -1.

    Several values may be spellings of one label. `stored` maps a value label of a statistics package to its code
    there, so that either can be named. A `typed` source has nulls of its own, so a group such as NA is no missing one.
    `ordered` values are in an order that their type declares.
    """

    codes: NDArray[np.integer[Any]]
    values: Sequence[object]
    stored: Mapping[object, object] = field(default_factory=dict)
    typed: bool = False
    ordered: bool = False


def shortest(values: NDArray[Any]) -> list[Any]:
    """As Python's values. A narrow float becomes the decimal that it was written as."""
    narrow = values.dtype.kind == "f" and values.itemsize < 8
    found: list[Any] = (values.astype(str).astype(float) if narrow else values).tolist()
    return found


def at_line(line: int) -> Message:
    return msg("line {n}", n=int(line))


def at_index(row: int) -> Message:
    return msg("index {n}", n=row)


@dataclass(frozen=True)
class Columns:
    """The columns that were asked for, under the names that they were asked by, all of one length.

    `where` tells a row's place in the source's own terms, such as "line 6". `has_points` is as in `NumberColumn`.
    `header` names every column of the source.
    """

    numbers: Mapping[str, Numbers]
    categories: Mapping[str, Categories]
    where: Callable[[int], Message] = at_index
    notes: tuple[Note, ...] = ()
    has_points: bool = True
    header: Sequence[object] = ()


@dataclass(frozen=True)
class FileOptions:
    """Overrides of what the file reader would guess."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    sheet: str | int | None = None


def decimal_mark(given: str | None) -> str | None:
    if given is not None and given not in _DECIMALS:
        raise bad_input("{option} is {value:quote}. Give '.' or ','.", option=Option("decimal"), value=given)
    return given and _DECIMALS[given]


@contextmanager
def hinting_at_encoding(notes: Sequence[Note]) -> Iterator[None]:
    """Values that make no sense may have been garbled by a wrong guess."""
    try:
        yield
    except InputError as error:
        if hints := [note.message for note in notes if note.code == "guessed_encoding"]:
            error.args = tuple(str(msg("{text} {more}", text=text, more=hints[0])) for text in error.args)
        raise

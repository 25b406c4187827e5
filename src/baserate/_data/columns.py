"""Columns as every source hands them over: typed, with missing values marked, and not yet judged."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baserate._data.censoring import Censored
from baserate._text.messages import Message, msg
from baserate._text.note import Note


@dataclass(frozen=True)
class Numbers:
    """A column of scores, weights or frequencies, in its own integer or float type.

    A value is missing where `missing` is set, and wherever it is NaN. A yes/no column arrives as 1 and 0.
    """

    values: NDArray[Any]
    missing: NDArray[np.bool_] | None = None
    censored: tuple[Censored, ...] = ()


@dataclass(frozen=True)
class Categories:
    """A column of labels or groups. `codes` index `values`; a missing value has the code -1.

    Several values may be spellings of one label. `stored` maps a value label of a statistics package to its code
    there, so that either can be named.
    """

    codes: NDArray[np.integer[Any]]
    values: Sequence[object]
    stored: Mapping[object, object] = field(default_factory=dict)


def at_index(row: int) -> Message:
    return msg("index {n}", n=row)


@dataclass(frozen=True)
class Columns:
    """The columns that were asked for, under the names that they were asked by, all of one length.

    `where` tells a row's place in the source's own terms, such as "line 6".
    """

    numbers: Mapping[str, Numbers]
    categories: Mapping[str, Categories]
    where: Callable[[int], Message] = at_index
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class FileOptions:
    """Overrides of what the file reader would guess."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    sheet: str | int | None = None

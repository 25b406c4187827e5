"""Reading a column of dates. Text must have the year first, since 03/04/2020 is two dates."""

import datetime
import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from baserate._reading.columns import Numbers
from baserate._reading.spelling import is_missing
from baserate._wording.messages import Message, bad_input

MICROSECONDS_A_DAY = 86_400e6

_YEAR_FIRST = re.compile(r"([0-9]{4}) ?[-/.年] ?([0-9]{1,2}) ?[-/.月] ?([0-9]{1,2})日?(?:[ T]+([0-9]{1,2})(:.+))?")
# A pattern and its replacement, for polars and for Spark, which drop the minutes and the zone from a time in text.
TO_THE_HOUR = r"^(\s*[0-9]{4}[^:]*[ T][0-9]{1,2}):[0-9:.]+ ?(?:Z|UTC|[-+][0-9:]+)?\s*$", "$1:00"
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


def moment_of(text: str) -> datetime.datetime | None:
    """Read a date with the year first, and any time of day. Return None for other text."""
    text = unicodedata.normalize("NFKC", text).strip().removesuffix(".0")
    if found := _YEAR_FIRST.fullmatch(text):
        year, month, day, hour, rest = found.groups()
        text = f"{year}-{month:0>2}-{day:0>2}" + (f"T{hour:0>2}{rest}" if hour else "")
    try:
        return datetime.datetime.fromisoformat(text.replace(" UTC", "Z"))
    except ValueError:
        return None


def _microseconds(cell: object) -> float | None:
    """Return a cell's time since 1970: NaN if it is missing, and None if it is no date."""
    if cell is None or is_missing(text := str(cell).strip()) or text == "NaT":
        return np.nan
    if (moment := moment_of(text)) is None:
        return None
    return (moment.replace(tzinfo=moment.tzinfo or datetime.UTC) - _EPOCH) / datetime.timedelta(microseconds=1)


def dates_of(name: str, cells: Any, where: Callable[[int], Message]) -> Numbers:
    """Convert a polars series, a NumPy array or a list to microseconds since 1970, which a float holds exactly."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind == "M":
        return Numbers(np.where(np.isnat(cells), np.nan, cells.astype("datetime64[us]").view(np.int64)))
    if not isinstance(cells, pl.Series):
        cells = pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
    if cells.dtype in (pl.Date, pl.Datetime):
        return Numbers(cells.dt.epoch("us").cast(pl.Float64).to_numpy())
    distinct = cells.unique(maintain_order=True)
    values = list(map(_microseconds, distinct))
    if None in values:
        stray = distinct[values.index(None)]
        raise bad_input(
            "Column {name:quote} holds {value:quote} at {where}, which is not a date with the year first, such as "
            "2024-03-31. Write the dates so, or give the length of follow-up as one column of numbers.",
            name=name,
            value=stray,
            where=where(cells.to_list().index(stray)),
        )
    if cells.null_count() == len(cells):
        return Numbers(np.full(len(cells), np.nan))
    return Numbers(cells.replace_strict(distinct, values, return_dtype=pl.Float64).to_numpy())

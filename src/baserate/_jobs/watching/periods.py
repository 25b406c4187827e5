"""Naming the periods and putting them in order, from the values that the data hold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from baserate._formulas.parallel import Array
from baserate._reading.dates import moment_of
from baserate._reading.groups import MOST_GROUPS, natural_sort_key
from baserate._reading.spelling import label_key
from baserate._wording.messages import Note, Option, bad_input, msg
from baserate.errors import InputError

_FORMATS = {"hour": "%Y-%m-%d %H:00", "day": "%Y-%m-%d", "week": "%Y-%m-%d", "month": "%Y-%m"}
EVERY = tuple(_FORMATS)
# Times are counted by the hour before they are cut into periods.
MOST_VALUES = 24 * MOST_GROUPS

_YEAR_LAST = re.compile(r"([0-9]{1,2}[-/.]){1,2}[0-9]{4}\b|[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}\b|[0-9]{1,2}[- ][A-Za-z]{3}")
_YEAR = re.compile(r"\b(?:19|20)[0-9]{2}\b")
# The last of the months, the days of a month, the weeks and the days of a year.
_LASTS = (12, 28, 29, 30, 31, 52, 53, 365, 366)
_STRAY = 0.01
_DAY = timedelta(days=1)


def too_many_periods() -> InputError:
    return bad_input(
        "{option} would make more than the limit of {most:count} periods. Give a coarser column, or dates to cut with "
        "{every}.",
        option=Option("period"),
        most=MOST_GROUPS,
        every=Option("every"),
    )


@dataclass(frozen=True)
class Periods:
    """The periods' names in order, and the period of each value in the data.

    `places` and `ends` say when each starts and when its last row came: in days if they are `dated`, else in periods.
    """

    names: Sequence[str]
    of_value: dict[str, int]
    places: Array
    ends: Array
    dated: bool
    notes: tuple[Note, ...] = ()

    def younger_than(self, delay: float, rows: Array) -> Array:
        """Count back from the latest period that is more than a few stray `rows`."""
        latest = self.ends[rows >= _STRAY * np.median(rows)][-1]
        return np.asarray((latest - self.ends).clip(0) < delay)


def _start(moment: datetime, every: str) -> datetime:
    day = moment.replace(hour=0, minute=0, second=0, microsecond=0)
    if every == "week":
        return day - day.weekday() * _DAY
    return {"hour": day.replace(hour=moment.hour), "day": day, "month": day.replace(day=1)}[every]


def _of_dates(moments: dict[str, datetime], every: str) -> Periods:
    starts = {value: _start(moment, every) for value, moment in moments.items()}
    numbers = {start: i for i, start in enumerate(sorted(set(starts.values())))}
    first, ends = min(numbers), np.zeros(len(numbers))
    for value, moment in moments.items():
        last = (_start(moment, "hour" if every == "hour" else "day") - first) / _DAY
        ends[numbers[starts[value]]] = max(ends[numbers[starts[value]]], last)
    names, places = [start.strftime(_FORMATS[every]) for start in numbers], [(each - first) / _DAY for each in numbers]
    return Periods(names, {value: numbers[start] for value, start in starts.items()}, np.array(places), ends, True)


def _is_numbered(names: Sequence[str]) -> bool:
    """Tell whether the names are numbers, or differ only in their numbers, as week 9 and week 10 do."""
    are_numbers = all(isinstance(label_key(name), int | float) for name in names)
    return are_numbers or len({re.sub(r"\d+", "0", name).casefold() for name in names}) == 1


def _numbered_in_order(names: Sequence[str]) -> list[str]:
    """Sort by any year, then by the other numbers. Refuse numbers that seem to start again, as weeks do in January."""
    if all(map(_YEAR.search, names)):
        return sorted(names, key=lambda name: (_YEAR.findall(name)[0], natural_sort_key(name)))
    names = sorted(names, key=natural_sort_key)
    numbers = [int(each[0]) for name in names if len(each := re.findall("[0-9]{1,9}", name)) == 1]
    if len(numbers) > 2 and numbers[0] == 1 and numbers[-1] in _LASTS and np.diff(numbers).max() > numbers[-1] / 2:
        raise bad_input(
            "The periods {names:list} seem to start again at 1, so their order is not known. Give dates, or name the "
            "year's column first.",
            names=names,
        )
    return names


def _of_names(values: Sequence[str], *, in_order: bool) -> Periods:
    first_spellings: dict[object, str] = {}
    spellings = {value: first_spellings.setdefault(label_key(value), value) for value in values}
    names, notes = list(first_spellings.values()), list[Note]()
    if _is_numbered(names):
        names = _numbered_in_order(names)
    elif in_order:
        text = msg("The periods are neither dates nor numbered, so they are taken in this order: {n:list}.", n=names)
        notes.append(Note("period_order", text))
    else:
        raise bad_input(
            "The periods {names:list} are neither dates nor numbered, and these rows have no order. Give dates or "
            "numbers.",
            names=sorted(names),
        )
    numbers, places = {name: i for i, name in enumerate(names)}, np.arange(len(names))
    return Periods(names, {value: numbers[name] for value, name in spellings.items()}, places, places, False, (*notes,))


def periods_of(values: Sequence[str], every: str | None, *, in_order: bool) -> Periods:
    """Cut dates into periods, by default days, or take other values as they are. `in_order` is that of the rows."""
    # A week's number is a name, though it could be read as that week's Monday.
    moments = {value: None if "W" in value else moment_of(value) for value in values}
    dates = {value: moment.replace(tzinfo=None) for value, moment in moments.items() if moment}
    strays = [value for value in values if value not in dates]
    year_last = [value for value in strays if _YEAR_LAST.match(value)]
    if year_last or (strays and (every or len(dates) > len(strays))):
        raise bad_input(
            "{option} holds {value:quote}, which is not a date with the year first, such as 2024-03-31. Write the "
            "dates so, or number the periods and leave out {every}.",
            option=Option("period"),
            value=(year_last or strays)[0],
            every=Option("every"),
        )
    found = _of_names(values, in_order=in_order) if strays else _of_dates(dates, every or "day")
    if len(found.names) > MOST_GROUPS:
        raise too_many_periods()
    return found

"""One 2x2 table for each study, checked for the slips that a table of studies invites."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from baserate._data import sources
from baserate._data.arrays import library
from baserate._data.columns import Categories, Columns
from baserate._data.request import Request
from baserate._data.spelling import NoColumnError, fold, is_missing, label_key
from baserate._stats.measures import Cells
from baserate._text.messages import Message, Option, bad_input, msg
from baserate._text.note import Note
from baserate.errors import InputError

MOST_STUDIES = 2_000
MOST_IN_A_CELL = 10**8
# As `fold` spells them. The likeliest headings for the names come first.
_HEADINGS = (
    r"study|研究",
    r"(study|trial|研究|試験|文献)[-_.]?(id|name|label|no\.?|number|名|番号)?|studlab",
    r"(first|1st)?[-_.]?authors?(\W*_?year\)?)?|(筆頭)?著者名?|citation|paper",
)
_SPELT_OUT = {
    "tp": r"truepos(itives?)?|真陽性(者?数|例数?)?",
    "fp": r"falsepos(itives?)?|偽陽性(者?数|例数?)?",
    "fn": r"falseneg(atives?)?|偽陰性(者?数|例数?)?",
    "tn": r"trueneg(atives?)?|真陰性(者?数|例数?)?",
}
_TOTAL = re.compile(r"((sub-?|grand)?totals?|sum|overall|pooled|allstudies|[合小総]?計|全体)([(:].*)?")
_MOST_TRIED = 10


class Entry(NamedTuple):
    """A study as it was given. `where` is its place in the source's own terms."""

    name: str | None
    where: Message
    cells: Cells


def require_few(count: int) -> None:
    if count > MOST_STUDIES:
        raise bad_input(
            "{n:count} studies arrived, but the limit is {most:count}. Check that each row is a study, and not a "
            "subject.",
            n=count,
            most=MOST_STUDIES,
        )


def _rereadable(data: Any) -> Any:
    """Standard input and streams can be read only once, and a query forgets its other columns."""
    if isinstance(data, str) and data == "-":
        from baserate._data.files.source import Piped

        return Piped()
    if sources.is_arrow_stream(data):
        from baserate._data.one_pass import collected

        return collected(data, None)
    if library(data) == "polars" and hasattr(data, "collect"):
        from baserate._data.large.scan import running_query

        with running_query():
            return data.collect()
    return sources.opened(data, [])


def _may_be_names(heading: str, column: Categories) -> bool:
    """Texts, or the numbers of an id, that are not the same in every row."""
    words = any(isinstance(label_key(value), str) for value in column.values)
    return len(column.values) > 1 and (words or fold(heading) == "id")


def _names_column(others: Sequence[str], read: Callable[[str], Columns]) -> str | None:
    """The one with a usual heading. Failing that, the first that could hold names, if it shows a study twice."""
    for pattern in _HEADINGS:
        if found := [heading for heading in others if re.fullmatch(pattern, fold(heading))]:
            return found[0]
    for heading in others[:_MOST_TRIED]:
        with suppress(InputError):
            if _may_be_names(heading, column := read(heading).categories[heading]):
                named = [fold(str(column.values[code])) for code in column.codes.tolist() if code >= 0]
                if len(set(named)) < len(named):
                    return heading
                # An id may only number the rows.
                if fold(heading) != "id":
                    break
    return None


def _in_words(counts: Sequence[str], header: Sequence[object]) -> list[str]:
    """A cell that was not named, and has no column of its own name, may have one heading that spells it out."""
    names, found = [each for each in header if isinstance(each, str)], list(counts)
    for place, (cell, words) in enumerate(_SPELT_OUT.items()):
        pattern = rf"(no|n|numberof|noof)?({cell}|{words})(\((n|{cell}|人|例|件)\)|n)?|{cell}\(({words})\)"
        alike = [name for name in names if re.fullmatch(pattern, re.sub(r"[-_.,]", "", fold(name)))]
        if counts[place] == cell and cell not in map(fold, names) and len(alike) == 1:
            found[place] = alike[0]
    return found


def _counts(source: Any, request: Request) -> tuple[Columns, Request]:
    """Also the request that found them."""
    try:
        return sources.load(source, request), request
    except NoColumnError as error:
        if (spelt := _in_words(request.numbers, error.header)) != list(request.numbers):
            return _counts(source, replace(request, numbers=spelt, counts=spelt))
        if all(fold(name) in map(fold, map(str, error.header)) for name in request.numbers):
            raise
        options = [Option(f"{cell}_column") for cell in Cells._fields]
        raise bad_input("{text} Name the four columns with {options:and}.", text=error, options=options) from None


def _load(data: Any, request: Request, study: str | None) -> tuple[Columns, str | None]:
    """The columns, and that of the names."""
    source = _rereadable(data)
    columns, request = _counts(source, request if study is None else replace(request, categories=[study]))
    request.missing.require_among(request.names)
    if study is not None:
        return columns, study

    def read(name: str) -> Columns:
        return sources.load(source, replace(request, categories=[name]))

    taken = ("", *map(fold, request.numbers))
    study = _names_column([each for each in columns.header if isinstance(each, str) and fold(each) not in taken], read)
    return columns if study is None else read(study), study


def _cells(values: Mapping[str, float], where: Message) -> Cells:
    """A class whose two cells are both empty is one that the study lacks."""
    given = Cells(*values.values())
    for (column, value), other in zip(values.items(), (given.fn, given.tn, given.tp, given.fp), strict=True):
        if math.isnan(value) and not math.isnan(other):
            raise bad_input(
                "{column:quote} is missing at {where}. Fill it in, with 0 for nobody.", column=column, where=where
            )
        if not (math.isnan(value) or (0 <= value <= MOST_IN_A_CELL and value == int(value))):
            raise bad_input(
                "{column:quote} is {value:exact} at {where}, but a count is a whole number from 0 to {most:count}. "
                "Give the study's own count: a zero needs no correction.",
                column=column,
                value=value,
                where=where,
                most=MOST_IN_A_CELL,
            )
    return given.map(lambda value: 0 if math.isnan(value) else int(value))


def read(data: Any, request: Request, study: str | None) -> tuple[list[Entry], list[Note]]:
    """The request's numbers are the columns of tp, fp, fn and tn."""
    counts = request.numbers
    if len(set(map(fold, counts))) < len(counts):
        raise bad_input("Each of the four cells needs a column of its own, but they are {names:list}.", names=counts)
    stated = study is not None
    columns, study = _load(data, request, study)
    values = {}
    for column, found in columns.numbers.items():
        require_few(len(found.values))
        if found.censored or found.grades:
            text = found.censored[0].text if found.censored else found.grades[0]
            raise bad_input(
                "{column:quote} holds {text:quote}, which is no count. Give the number.", column=column, text=text
            )
        values[column] = np.where(False if found.missing is None else found.missing, np.nan, found.values).tolist()
    entries = []
    for row in range(len(next(iter(values.values())))):
        name, where = None, columns.where(row)
        if study is not None and (code := columns.categories[study].codes[row]) >= 0:
            value = columns.categories[study].values[code]
            name = None if is_missing(value, words=False) else str(value).strip()
            name = name and (name.removesuffix(".0") if isinstance(value, float) else name)
        place = _place(Entry(name, where, Cells(0, 0, 0, 0)))
        entries.append(Entry(name, where, _cells({column: each[row] for column, each in values.items()}, place)))
    if not stated and (twice := _named_twice(entries)):
        raise bad_input(
            "{text} The names were taken from {name:quote}; if they are in another column, give it with {option}.",
            text=twice,
            name=study,
            option=Option("study"),
        )
    return entries, list(columns.notes)


def _place(entry: Entry) -> Message:
    return entry.where if entry.name is None else msg("{where} ({name:quote})", where=entry.where, name=entry.name)


def _totals(entry: Entry) -> InputError:
    return bad_input(
        "The counts at {where} are totals, which would count their studies twice. Remove them.", where=_place(entry)
    )


def _require_no_totals(entries: Sequence[Entry]) -> None:
    sums = np.sum([entry.cells for entry in entries], axis=0)
    for entry in entries:
        if not entry.cells.total:
            raise bad_input(
                "All four counts are 0 or missing at {where}. Fill them in, or remove it.", where=_place(entry)
            )
        named = entry.name is not None and _TOTAL.fullmatch(fold(entry.name))
        if named or (len(entries) > 2 and (2 * np.array(entry.cells) == sums).all()):
            raise _totals(entry)


def repeated(where: Message, earlier: Message) -> InputError:
    return bad_input(
        "The study at {where} repeats the one at {earlier}. Keep one table for each study, and give different studies "
        "different names.",
        where=where,
        earlier=earlier,
    )


def _named_twice(entries: Sequence[Entry]) -> InputError | None:
    firsts: dict[str, Entry] = {}
    pairs = [(entry, firsts.setdefault(fold(entry.name), entry)) for entry in entries if entry.name is not None]
    if not (again := [(entry, first) for entry, first in pairs if first is not entry]):
        return None
    error = repeated(_place(again[0][0]), again[0][1].where)
    others = [_place(entry) for entry, _ in again[1:]]
    return bad_input("{text} There are more repeats at {places:list}.", text=error, places=others) if others else error


def _repeats(entries: Sequence[Entry], *, rows: bool) -> Iterator[Note]:
    """Equal counts in `rows` are an error, unless their names tell them apart."""
    tables: dict[Cells, Entry] = {}
    for entry in entries:
        if (earlier := tables.setdefault(entry.cells, entry)) is entry:
            continue
        text = msg("The counts at {where} repeat those at {earlier}.", where=_place(entry), earlier=_place(earlier))
        if rows and (entry.name is None or earlier.name is None):
            raise bad_input(
                "{text} Remove one; or if they are different studies, name them all in a column, with {option}.",
                text=text,
                option=Option("study"),
            )
        yield Note("repeated_counts", msg("{text} Check that it is not one study published twice.", text=text))


def _require_no_subtotals(entries: Sequence[Entry]) -> None:
    """Only the runs of rows that a subtotal would sum are tried, since among all runs chance would often find one."""
    running = np.cumsum([(0, 0, 0, 0), *(entry.cells for entry in entries)], axis=0)
    edges, size = {tuple(sums): i for i, sums in enumerate(running.tolist())}, len(entries)
    for i, entry in enumerate(entries):
        ending = [(edges.get(tuple(running[end] - entry.cells), end), end) for end in (i, size)]
        starting = [(start, edges.get(tuple(running[start] + entry.cells), start)) for start in (i + 1, 0)]
        for start, end in (*ending, *starting):
            if end - start > 1:
                raise bad_input(
                    "The counts at {where} are the sums of those from {first} to {last}, and would count those studies "
                    "twice. Remove the subtotal; or if it is a study, move it to another place in the table.",
                    where=_place(entry),
                    first=_place(entries[start]),
                    last=_place(entries[end - 1]),
                )
    # Subtotals in a block of their own may be of studies that are in any order.
    if (half := edges.get(tuple(running[-1] / 2))) and 2 * half != size:
        block = min(entries[:half], entries[half:], key=len)
        raise bad_input(
            "The counts from {first} to {last} add up to those of all the other rows, and would count those studies "
            "twice. Remove the subtotals; or if they are studies, put the rows in another order.",
            first=_place(block[0]),
            last=_place(block[-1]),
        )


def checked(entries: Sequence[Entry], *, rows: bool) -> tuple[dict[str, Cells], list[Note]]:
    """Each study's cells under its name, or else under its place."""
    require_few(len(entries))
    if not entries:
        raise bad_input("No studies arrived. Give a 2x2 table for each.")
    _require_no_totals(entries)
    if twice := _named_twice(entries):
        raise twice
    _require_no_subtotals(entries)
    notes = list(_repeats(entries, rows=rows))
    found: dict[str, Cells] = {}
    for entry in entries:
        name = entry.name or str(entry.where)
        found[name if name not in found else str(_place(entry._replace(name=name)))] = entry.cells
    return found, notes

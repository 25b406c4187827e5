"""Reading one 2x2 table for each study, and refusing totals, subtotals and studies that are there twice."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from baserate._formulas.measures import Cells
from baserate._reading import sources
from baserate._reading.columns import Categories, Columns
from baserate._reading.groups import ranks_of
from baserate._reading.request import Request
from baserate._reading.spelling import NoColumnError, fold, is_missing, label_key
from baserate._wording.messages import Message, Note, Option, bad_input, msg
from baserate.errors import InputError

MOST_STUDIES = 2_000
MOST_IN_A_CELL = 10**8
# Patterns for the folded heading of the studies' names, the likeliest first.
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


class StudyRow(NamedTuple):
    """One study as it was given. `where` is its place in the source's own terms."""

    name: str | None
    where: Message
    cells: Cells
    group: str | None = None

    @property
    def place(self) -> Message:
        """The study's place and name, for a message."""
        return _place(self.name, self.where)


def require_few(count: int) -> None:
    if count > MOST_STUDIES:
        raise bad_input(
            "{n:count} studies arrived, but the limit is {most:count}. Check that each row is a study, and not a "
            "subject.",
            n=count,
            most=MOST_STUDIES,
        )


def _rereadable(data: Any) -> Any:
    """Return the data in a form that can be read again with all its columns, to look for the studies' names."""
    if isinstance(data, str) and data == "-":
        from baserate._reading.files.source import BufferedStdin

        return BufferedStdin()
    if sources.is_arrow_stream(data) or sources.is_lazy_frame(data):
        from baserate._reading.large import scan

        if sources.is_arrow_stream(data):
            return scan.collect_stream(data, None)
        with scan.running_query():
            return data.collect()
    return sources.rereadable(data, [])


def _may_be_names(heading: str, column: Categories) -> bool:
    """Tell whether a column holds texts, or is headed "id", and has more than one value."""
    words = any(isinstance(label_key(value), str) for value in column.values)
    return len(column.values) > 1 and (words or fold(heading) == "id")


def _names_column(others: Sequence[str], read: Callable[[str], Columns]) -> str | None:
    """Find the column of the studies' names by its heading.

    Failing that, take the first column that could hold names if it has one twice, so that the repeat is refused.
    """
    for pattern in _HEADINGS:
        if found := [heading for heading in others if re.fullmatch(pattern, fold(heading))]:
            return found[0]
    for heading in others[:_MOST_TRIED]:
        with suppress(InputError):
            if _may_be_names(heading, column := read(heading).categories[heading]):
                named = [fold(str(column.values[code])) for code in column.codes.tolist() if code >= 0]
                if len(set(named)) < len(named):
                    return heading
                # An id without repeats may just number the rows, so the next column is tried too.
                if fold(heading) != "id":
                    break
    return None


def _spelt_out_headings(counts: Sequence[str], header: Sequence[object]) -> list[str]:
    """Replace each default name such as "tp" that the header lacks by a heading such as "True positives"."""
    names, found = [each for each in header if isinstance(each, str)], list(counts)
    for place, (cell, words) in enumerate(_SPELT_OUT.items()):
        pattern = rf"(no|n|numberof|noof)?({cell}|{words})(\((n|{cell}|人|例|件)\)|n)?|{cell}\(({words})\)"
        alike = [name for name in names if re.fullmatch(pattern, re.sub(r"[-_.,]", "", fold(name)))]
        if counts[place] == cell and cell not in map(fold, names) and len(alike) == 1:
            found[place] = alike[0]
    return found


def _load_counts(source: Any, request: Request) -> tuple[Columns, Request]:
    """Load the four counts, and return them with the request that found them."""
    try:
        return sources.load(source, request), request
    except NoColumnError as error:
        if (spelt := _spelt_out_headings(request.numbers, error.header)) != list(request.numbers):
            return _load_counts(source, replace(request, numbers=spelt, counts=spelt))
        if all(fold(name) in map(fold, map(str, error.header)) for name in request.numbers):
            raise
        options = [Option(f"{cell}_column") for cell in Cells._fields]
        raise bad_input("{text} Name the four columns with {options:and}.", text=error, options=options) from None


def _load(data: Any, request: Request, study: str | None) -> tuple[Columns, str | None]:
    """Load the counts and the studies' names, and return them with the name of that column, if there is one."""
    source = _rereadable(data)
    columns, request = _load_counts(
        source, request if study is None else replace(request, categories=[*request.categories, study])
    )
    request.missing.require_among(request.names)
    if study is not None:
        return columns, study

    def read(name: str) -> Columns:
        return sources.load(source, replace(request, categories=[*request.categories, name]))

    taken = ("", *map(fold, request.names))
    study = _names_column([each for each in columns.header if isinstance(each, str) and fold(each) not in taken], read)
    return columns if study is None else read(study), study


def _checked_cells(values: Mapping[str, float], where: Message) -> Cells:
    """Check a study's four counts. If both cells of a class are empty, the study lacks that class."""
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


def _groups(name: str, columns: Columns, notes: list[Note]) -> list[str]:
    ranks, names = ranks_of(name, columns.categories[name], None, notes)
    if (ranks < 0).any():
        where = columns.where(int(ranks.argmin()))
        raise bad_input("{name:quote} is missing at {where}. Give each study its group.", name=name, where=where)
    return [names[rank] for rank in ranks]


def read_studies(data: Any, request: Request, study: str | None) -> tuple[list[StudyRow], list[Note]]:
    """Read a table with a study on each row. The request's numbers are the columns of tp, fp, fn and tn.

    Its one category, if any, has the groups.
    """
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
    entries, notes = [], list(columns.notes)
    groups = [_groups(name, columns, notes) for name in request.categories]
    for row in range(len(next(iter(values.values())))):
        name, where = None, columns.where(row)
        if study is not None and (code := columns.categories[study].codes[row]) >= 0:
            value = columns.categories[study].values[code]
            name = None if is_missing(value, words=False) else str(value).strip()
            name = name and (name.removesuffix(".0") if isinstance(value, float) else name)
        cells = _checked_cells({column: each[row] for column, each in values.items()}, _place(name, where))
        entries.append(StudyRow(name, where, cells, *(each[row] for each in groups)))
    if not stated and (twice := _named_twice(entries)):
        raise bad_input(
            "{text} The names were taken from {name:quote}; if they are in another column, give it with {option}.",
            text=twice,
            name=study,
            option=Option("study"),
        )
    return entries, notes


def _place(name: str | None, where: Message) -> Message:
    return where if name is None else msg("{where} ({name:quote})", where=where, name=name)


def _require_no_totals(entries: Sequence[StudyRow]) -> None:
    sums = np.sum([entry.cells for entry in entries], axis=0)
    for entry in entries:
        if not entry.cells.total:
            raise bad_input(
                "All four counts are 0 or missing at {where}. Fill them in, or remove it.", where=entry.place
            )
        named = entry.name is not None and _TOTAL.fullmatch(fold(entry.name))
        if named or (len(entries) > 2 and (2 * np.array(entry.cells) == sums).all()):
            raise bad_input(
                "The counts at {where} are totals, which would count their studies twice. Remove them.",
                where=entry.place,
            )


def repeated_study(where: Message, earlier: Message) -> InputError:
    return bad_input(
        "The study at {where} repeats the one at {earlier}. Keep one table for each study, and give different studies "
        "different names. For several tests or subgroups, name their column with {option}.",
        option=Option("by"),
        where=where,
        earlier=earlier,
    )


def _named_twice(entries: Sequence[StudyRow]) -> InputError | None:
    """Return the error for studies that share a name, if any do."""
    firsts: dict[tuple[str | None, str], StudyRow] = {}
    pairs = [
        (entry, firsts.setdefault((entry.group, fold(entry.name)), entry))
        for entry in entries
        if entry.name is not None
    ]
    if not (again := [(entry, first) for entry, first in pairs if first is not entry]):
        return None
    error = repeated_study(again[0][0].place, again[0][1].where)
    others = [entry.place for entry, _ in again[1:]]
    return bad_input("{text} There are more repeats at {places:list}.", text=error, places=others) if others else error


def _check_equal_counts(entries: Sequence[StudyRow], *, rows: bool) -> Iterator[Note]:
    """Note studies with equal counts. In the `rows` of a table they are refused, unless names tell them apart."""
    tables: dict[Cells, StudyRow] = {}
    for entry in entries:
        if (earlier := tables.setdefault(entry.cells, entry)) is entry:
            continue
        text = msg("The counts at {where} repeat those at {earlier}.", where=entry.place, earlier=earlier.place)
        if rows and (entry.name is None or earlier.name is None):
            raise bad_input(
                "{text} Remove one; or if they are different studies, name them all in a column, with {option}.",
                text=text,
                option=Option("study"),
            )
        yield Note("repeated_counts", msg("{text} Check that it is not one study published twice.", text=text))


def _require_no_subtotals(entries: Sequence[StudyRow]) -> None:
    """Refuse a row that is the sum of a run of rows beside it, or at either end of the table.

    Other runs are not tried, since among all of them chance would often give a match.
    """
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
                    where=entry.place,
                    first=entries[start].place,
                    last=entries[end - 1].place,
                )
    # Subtotals in a block of their own may be of studies that are in any order.
    if (half := edges.get(tuple(running[-1] / 2))) and 2 * half != size:
        block = min(entries[:half], entries[half:], key=len)
        raise bad_input(
            "The counts from {first} to {last} add up to those of all the other rows, and would count those studies "
            "twice. Remove the subtotals; or if they are studies, put the rows in another order.",
            first=block[0].place,
            last=block[-1].place,
        )


def check_studies(entries: Sequence[StudyRow], *, rows: bool) -> tuple[dict[str, Cells], list[Note]]:
    """Check the studies, and return each one's cells under its name, or else under its place."""
    require_few(len(entries))
    if not entries:
        raise bad_input("No studies arrived. Give a 2x2 table for each.")
    _require_no_totals(entries)
    if twice := _named_twice(entries):
        raise twice
    _require_no_subtotals(entries)
    notes = list(_check_equal_counts(entries, rows=rows))
    found: dict[str, Cells] = {}
    for entry in entries:
        name = entry.name or str(entry.where)
        found[name if name not in found else str(_place(name, entry.where))] = entry.cells
    return found, notes

"""The table in a workbook: its sheet, its header and its cells."""

import bisect
import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from python_calamine import CalamineSheet

from baserate._data.columns import Columns
from baserate._data.files import limits
from baserate._data.files.book import Book
from baserate._data.files.frames import cell_columns
from baserate._data.files.header import column_names, find_header, is_blank, skipped_note
from baserate._data.files.request import Request
from baserate._data.files.source import empty
from baserate._data.spelling import fold
from baserate._text.messages import Message, Option, msg
from baserate._text.note import Note
from baserate.errors import InputError


@dataclass(frozen=True)
class SheetTable:
    """Rows and columns are counted from 0, at A1."""

    columns: Columns
    sheet: str
    header: list[str]
    header_row: int
    rows: Sequence[int]
    last_merged_column: int


@dataclass(frozen=True)
class _Candidate:
    name: str
    sheet: CalamineSheet
    top: list[Sequence[object]]
    header_row: int
    merit: tuple[int, int]


def read_workbook(book: Book, request: Request) -> SheetTable:
    found = _choose(book, request)
    header = column_names(found.top[found.header_row])
    positions = request.positions(header)
    notes = skipped_note(found.top[: found.header_row], _at(found.name, [found.header_row], 0))
    if len(book.names) > 1 and request.options.sheet is None:
        text = msg(
            "Sheet {sheet:quote} was read, as the only one with these columns. "
            "To read another, set the option {option}.",
            sheet=found.name,
            option=Option("sheet"),
        )
        notes.insert(0, Note("guessed_sheet", text))

    errors = _errors(book, found, positions)
    error_rows = {row for row, _ in errors}
    cells: dict[str, list[object]] = {name: [] for name in positions}
    rows = []
    for number, row in itertools.islice(enumerate(_rows(found.sheet)), found.header_row + 1, None):
        if number in error_rows or not is_blank(row):
            rows.append(number)
            for name, column in positions.items():
                cells[name].append(errors.get((number, column), row[column]))
    where = functools.partial(_at, found.name, rows)

    merged = found.sheet.merged_cell_ranges or []
    for name in request.categories:
        notes += _fill_merged(name, cells[name], rows, positions[name], merged, found)
    if book.format == "xls" and (gaps := [name for name, column in cells.items() if "" in column]):
        text = msg(
            "In an xls file, an error such as #DIV/0! cannot be told from an empty cell. "
            "Any in {names:list} were read as missing; save the file as xlsx to have them checked.",
            names=gaps,
        )
        notes.append(Note("read_as_missing", text))
    columns = cell_columns(cells, request, where)
    last_merged = max((end[1] for _, end in merged if end[0] >= found.header_row), default=0)
    columns = replace(columns, notes=(*notes, *columns.notes))
    return SheetTable(columns, found.name, header, found.header_row, rows, last_merged)


def _at(sheet: str, rows: Sequence[int], row: int) -> Message:
    return msg("sheet {sheet:quote}, row {n}", sheet=sheet, n=rows[row] + 1)


def _rows(sheet: CalamineSheet) -> Iterator[Sequence[object]]:
    """The rows from A1. calamine starts at the first row, but at the first column that is in use."""
    if sheet.start and sheet.end:
        width = sheet.end[1] + 1
        for row in sheet.iter_rows():
            yield [""] * (width - len(row)) + row


def _choose(book: Book, request: Request) -> _Candidate:
    best, fitting = None, []
    for name in book.names if request.options.sheet is None else [_named_sheet(book.names, request.options.sheet)]:
        sheet = book.sheet(name)
        top = list(itertools.islice(_rows(sheet), limits.HEADER_ROWS))
        found = _Candidate(name, sheet, top, *find_header(top, request))
        if found.merit[0] == len(request.names):
            fitting.append(name)
        if found.merit > (best.merit if best else (0, 0)):
            best = found
    if best is None:
        raise empty(book.source.name)
    if len(fitting) > 1:
        raise InputError(
            msg(
                "The sheets {sheets:list} all have the columns {names:list}. Choose one, such as {option}.",
                sheets=fitting,
                names=request.names,
                option=Option("sheet", fitting[0]),
            )
        )
    if not fitting and len(book.names) > 1 and request.options.sheet is None:
        raise InputError(
            msg(
                "None of the sheets {sheets:list} has the columns {names:list}. "
                "The closest is {sheet:quote}, with {header:list}.",
                sheets=book.names,
                names=request.names,
                sheet=best.name,
                header=[name for name in column_names(best.top[best.header_row]) if name],
            )
        )
    return best


def _named_sheet(names: list[str], wanted: str | int) -> str:
    if isinstance(wanted, str):
        alike = [name for name in names if name == wanted] or [name for name in names if fold(name) == fold(wanted)]
        if len(alike) == 1:
            return alike[0]
    by_number = {name: name for name in names} | {str(number): name for number, name in enumerate(names, 1)}
    if fold(str(wanted)) in by_number:
        return by_number[fold(str(wanted))]
    raise InputError(
        msg(
            "There is no sheet {sheet:quote}. Give one of {sheets:list}, or its number, counting from 1.",
            sheet=wanted,
            sheets=names,
        )
    )


def _errors(book: Book, found: _Candidate, positions: dict[str, int]) -> dict[tuple[int, int], str]:
    """The error values in the wanted columns, as the text that a CSV would hold. Bare formulas are refused."""
    flaws = book.flaws(found.name, set(positions.values()))
    for name, column in positions.items():
        results = {row: value for (row, at), value in flaws.formulas.items() if at == column and row > found.header_row}
        bare = [row for row, value in results.items() if value is None]
        # Some libraries store 0 for every formula, and leave the work to the program that opens the file.
        if len(results) > 1 and set(results.values()) == {"0"} and book.awaits_calculation:
            bare = list(results)
        if bare:
            raise InputError(
                msg(
                    "Column {name:quote} holds a formula with no stored result at {where}. "
                    "Open the file in Excel or LibreOffice, recalculate it, and save it.",
                    name=name,
                    where=_at(found.name, bare, 0),
                )
            )
    return {place: text for place, text in flaws.errors.items() if place[1] in positions.values()}


def _fill_merged(
    name: str,
    cells: list[object],
    rows: list[int],
    column: int,
    merged: Sequence[tuple[tuple[int, int], tuple[int, int]]],
    found: _Candidate,
) -> list[Note]:
    """A label merged down several rows is stored only in the first, but shown for them all."""
    filled = []
    for (top, left), (bottom, _) in merged:
        first, end = bisect.bisect_left(rows, top), bisect.bisect_right(rows, bottom)
        if left == column and end - first > 1 and rows[first] == top:
            cells[first:end] = [cells[first]] * (end - first)
            filled.append(top)
    if not filled:
        return []
    text = msg(
        "Column {name:quote} has merged cells, first at {where}. Each was read as the value of all its rows.",
        name=name,
        where=_at(found.name, sorted(filled), 0),
    )
    return [Note("merged_cells", text)]

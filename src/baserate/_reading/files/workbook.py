"""Reading the table in a workbook: choosing its sheet, and finding its header and its rows of data."""

import bisect
import functools
import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from python_calamine import CalamineSheet

from baserate._reading.columns import Columns
from baserate._reading.files import header, source
from baserate._reading.files.book import CellRange, SpecialCells, Workbook
from baserate._reading.files.header import TableHeader, is_blank
from baserate._reading.files.source import empty_file
from baserate._reading.frames import columns_of
from baserate._reading.request import Request
from baserate._reading.spelling import NoColumnError, fold
from baserate._wording.messages import Message, Note, Option, bad_input, msg


@dataclass(frozen=True)
class SheetTable:
    """The columns that were read, and where they lie in their sheet. Rows and columns count from 0, at A1."""

    columns: Columns
    sheet: str
    header_row: int
    rows: Sequence[int]
    last_merged_column: int


@dataclass(frozen=True)
class _SheetTop:
    """A sheet with its first rows, and the best header among them."""

    name: str
    sheet: CalamineSheet
    top: list[Sequence[object]]
    header: TableHeader

    def at(self, row: int) -> Message:
        return _place_of_row(self.name, [row], 0)


def read_workbook(book: Workbook, request: Request) -> SheetTable:
    found = _choose_sheet(book, request)
    head = found.header
    request = request.with_tickets(head.names, itertools.chain(*found.top[head.last + 1 :][:1]))

    def same(one: int, other: int) -> bool:
        return all(row[one] == row[other] for row in itertools.islice(sheet_rows(found.sheet), head.last + 1, None))

    positions = request.positions(head.names, same)
    notes = [] if all(map(is_blank, found.top[: head.first])) else [header.skipped_above(found.at(head.first))]
    if len(book.names) > 1 and request.options.sheet is None:
        text = msg(
            "Sheet {sheet:quote} was read, as the only one with these columns. "
            "To read another, set the option {option}.",
            sheet=found.name,
            option=Option("sheet"),
        )
        notes.insert(0, Note("guessed_sheet", text))

    special = book.special_cells(found.sheet, set(positions.values()))
    cells, rows, skipped = _data_rows(found, positions, special, request)
    _require_formula_results(book, found, positions, special)
    notes += skipped
    for name in request.categories:
        notes += _fill_merged(name, cells[name], rows, positions[name], special.merged, found)
    columns, _ = columns_of(cells, request, functools.partial(_place_of_row, found.name, rows), notes, has_points=False)
    last_merged = max((end[1] for _, end in special.merged if end[0] >= head.last), default=0)
    return SheetTable(replace(columns, header=head.names), found.name, head.last, rows, last_merged)


def _data_rows(
    found: _SheetTop, positions: dict[str, int], special: SpecialCells, request: Request
) -> tuple[dict[str, list[object]], list[int], list[Note]]:
    """Return the requested cells, their row numbers, and notes on the units, totals and footnotes skipped.

    An error value becomes its text, such as #DIV/0!, as it would in a CSV.
    """
    first, notes = found.header.last + 1, []
    sample = [row for row in found.top[first:] if not is_blank(row)][: header.SAMPLE_ROWS]
    remarks = header.RemarkFinder(sample, positions, request)
    error_rows = {row for row, column in special.errors if column in positions.values()}
    if sample and remarks.is_units_row(sample[0]) and (units := found.top.index(sample[0], first)) not in error_rows:
        notes.append(header.skipped_units(found.at(units)))
        first = units + 1
    cells: dict[str, list[object]] = {name: [] for name in positions}
    rows, last = [], deque[Sequence[object]](maxlen=header.SAMPLE_ROWS)
    for number, row in itertools.islice(enumerate(sheet_rows(found.sheet)), first, None):
        # A row with a sum or an average is a total, unless its other cells look like data: then a gap was filled in.
        if sums := special.sums.get(number):
            others = [(name, row[i]) for name, i in positions.items() if i not in sums and row[i] != ""]
            if all(isinstance(cell, str) and cell not in cells[name] for name, cell in others):
                special.totals.add(number)
        if number not in special.totals and (number in error_rows or not is_blank(row)):
            rows.append(number)
            # A row with an error is never a footnote, so a number stands in for it.
            last.append([0] if number in error_rows else row)
            for name, column in positions.items():
                cells[name].append(special.errors.get((number, column), row[column]))
    if totals := sorted(row for row in special.totals if row >= first):
        text = msg("Skipped {n:# row|# rows} of totals, first at {where}.", n=len(totals), where=found.at(totals[0]))
        notes.append(Note("skipped_rows", text))
    if (end := len(rows) - len(last) + remarks.footnotes_start(last)) < len(rows):
        notes.append(header.skipped_footnotes(found.at(rows[end])))
    return {name: column[:end] for name, column in cells.items()}, rows[:end], notes


def _place_of_row(sheet: str, rows: Sequence[int], row: int) -> Message:
    return msg("sheet {sheet:quote}, row {n}", sheet=sheet, n=rows[row] + 1)


def sheet_rows(sheet: CalamineSheet) -> Iterator[Sequence[object]]:
    """Yield the rows from A1. calamine starts at the first row, but at the first column that is in use."""
    if sheet.start and sheet.end:
        width = sheet.end[1] + 1
        for row in sheet.iter_rows():
            yield [""] * (width - len(row)) + row


def _choose_sheet(book: Workbook, request: Request) -> _SheetTop:
    """Return the sheet that was named, or else the only one that has the requested columns."""
    best, fitting = None, []
    for name in book.names if request.options.sheet is None else [named_sheet(book.names, request.options.sheet)]:
        sheet = book.sheet(name)
        top = list(itertools.islice(sheet_rows(sheet), source.HEADER_ROWS))
        found = _SheetTop(name, sheet, top, TableHeader.find(top, request))
        if found.header.matched == len(request.names):
            fitting.append(name)
        if found.header.rank > (best.header.rank if best else (0, 0)):
            best = found
    if best is None:
        raise empty_file(book.source.name)
    if len(fitting) > 1:
        raise bad_input(
            "The sheets {sheets:list} all have the columns {names:list}. Choose one, such as {option}.",
            sheets=fitting,
            names=request.names,
            option=Option("sheet", fitting[0]),
        )
    if not fitting and len(book.names) > 1 and request.options.sheet is None:
        text = msg(
            "None of the sheets {sheets:list} has the columns {names:list}. "
            "The closest is {sheet:quote}, with {header:list}.",
            sheets=book.names,
            names=request.names,
            sheet=best.name,
            header=[name for name in best.header.names if name],
        )
        raise NoColumnError(text, best.header.names)
    return best


def named_sheet(names: list[str], wanted: str | int) -> str:
    """Find a sheet by its name, however it is spelt, or by its number from 1."""
    if isinstance(wanted, str):
        alike = [name for name in names if name == wanted] or [name for name in names if fold(name) == fold(wanted)]
        if len(alike) == 1:
            return alike[0]
    by_number = {name: name for name in names} | {str(number): name for number, name in enumerate(names, 1)}
    if fold(str(wanted)) in by_number:
        return by_number[fold(str(wanted))]
    raise bad_input(
        "There is no sheet {sheet:quote}. Give one of {sheets:list}, or its number, counting from 1.",
        sheet=wanted,
        sheets=names,
    )


def _require_formula_results(
    book: Workbook, found: _SheetTop, positions: dict[str, int], special: SpecialCells
) -> None:
    """Refuse a formula in a requested column if the file stores no result for it."""
    for name, column in positions.items():
        results = {
            row: value
            for (row, at), value in special.formulas.items()
            if at == column and row > found.header.last and row not in special.totals
        }
        bare = [row for row, value in results.items() if value is None]
        # Some libraries store 0 for every formula, and leave the work to the program that opens the file.
        zeros = [row for row, value in results.items() if value == "0"]
        if bare := bare or (zeros if zeros and book.awaits_calculation else []):
            raise bad_input(
                "Column {name:quote} holds a formula with no stored result at {where}. "
                "Open the file in Excel or LibreOffice, recalculate it, and save it.",
                name=name,
                where=found.at(bare[0]),
            )


def _fill_merged(
    name: str,
    cells: list[object],
    rows: list[int],
    column: int,
    merged: Sequence[CellRange],
    found: _SheetTop,
) -> list[Note]:
    """Copy a label that is merged down several rows into each of them. The file stores it only in the first."""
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
        where=found.at(min(filled)),
    )
    return [Note("merged_cells", text)]

"""Finding the row of column names under any titles, and the separator that goes with it."""

import csv
import io
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from baserate._data.files import limits
from baserate._data.files.numerals import GRAMMARS
from baserate._data.files.request import SEPARATORS, Request
from baserate._data.files.source import empty
from baserate._text.messages import Message, Option, msg
from baserate._text.note import Note
from baserate.errors import InputError

_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 50_000


def is_blank(row: Sequence[object]) -> bool:
    return not any(cell.strip() if isinstance(cell, str) else cell is not None for cell in row)


def column_names(row: Sequence[object]) -> list[str]:
    """A row's cells as names. A workbook stores the heading 2024 as 2024.0."""
    cells = (int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row)
    return [re.sub("[\u200b\u200e\u200f\u2060\ufeff]", "", str(cell)).strip() for cell in cells]


def find_header(rows: Sequence[Sequence[object]], request: Request) -> tuple[int, tuple[int, int]]:
    """The position of the likeliest header, and its merit: the wanted names that it holds, then all its names."""
    best, merit = 0, (0, 0)
    for position, row in enumerate(rows):
        names = [name for name in column_names([cell for cell in row if cell != ""]) if name]
        found = request.matches(names), len(names)
        if found > merit:
            best, merit = position, found
        # A row of one name may be a title that happens to be the name of a column.
        if found[0] == len(request.names) and found[1] > 1:
            break
    return best, merit


def skipped_note(above: Sequence[Sequence[object]], header: Message) -> list[Note]:
    if all(map(is_blank, above)):
        return []
    return [Note("skipped_rows", msg("The column names are at {where}. The rows above were skipped.", where=header))]


@dataclass(frozen=True)
class Layout:
    """How a delimited file is laid out.

    Attributes:
        padded: Whether spaces stand between separators and quotes.
        first_line: The line on which the header starts.
        last_line: The line on which it ends.
        fields: How many fields a row usually has, which is more than the header has if rows end in separators.
        sample: The first rows of data.
    """

    separator: str
    padded: bool
    header: list[str]
    first_line: int
    last_line: int
    fields: int
    sample: list[list[str]]
    notes: list[Note]

    @property
    def named(self) -> int:
        """The number of columns up to the last that has a name."""
        return max((i + 1 for i, name in enumerate(self.header) if name), default=0)

    @property
    def hints_at_decimal_comma(self) -> bool:
        return self.separator == ";" or any(settles(cell, ",") for row in self.sample for cell in row if "," in cell)


def settles(cell: str, mark: str) -> bool:
    """Whether the cell is a number with this decimal mark, and is none with the other."""
    return all(bool(re.match(grammar, cell.strip())) == (key == mark) for key, grammar in GRAMMARS.items())


def find_layout(block: bytes, request: Request, name: Message) -> Layout:
    lines = [line.decode() for line in itertools.islice(io.BytesIO(block), limits.HEADER_ROWS + _SAMPLE_ROWS)]
    if not any(line.strip() for line in lines):
        raise empty(name)
    declared = re.fullmatch(r'"?sep=([\t -/:-@\[-`{-~])"?[,;\t]*\s*', lines[0], re.IGNORECASE)
    if declared:
        lines[0] = "\n"
    stated = request.options.separator or (declared[1] if declared else None)
    text = "".join(lines)
    candidates = [stated] if stated else [mark for mark in SEPARATORS.values() if mark in text] or [","]
    for number, line in enumerate(lines, 1):
        if (
            len(line) > limits.COLUMNS
            and max(re.sub('"[^"]*"', "", line).count(c) for c in candidates) >= limits.COLUMNS
        ):
            raise InputError(
                msg(
                    "Cannot read {file}: line {n} has more columns than the limit of {limit:count}. "
                    "Save only the columns that you need.",
                    file=name,
                    n=number,
                    limit=limits.COLUMNS,
                )
            )
    readings = [_Reading(lines, mark, request) for mark in candidates]
    reading = max(readings, key=lambda each: each.merit)
    if not stated and len(reading.rows[reading.position]) == 1 and reading.separator == ",":
        # With one column there is no separator to find, and a comma is a decimal mark.
        commas = any(re.fullmatch(r"[^,]+,[0-9]+\D{0,4}", line) for line in lines[reading.ends[reading.position] :])
        reading = _Reading(lines, ";", request) if commas else reading
    return reading.layout(guessed=not stated)


class _Reading:
    """The top of a file, split at one separator. It is lenient, since titles need not be valid CSV."""

    def __init__(self, lines: list[str], separator: str, request: Request) -> None:
        self.separator = separator
        self.padded = separator == " " or any(re.search(f'{re.escape(separator)} +"', line) for line in lines)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=self.padded)
        self.rows: list[list[str]] = []
        self.ends: list[int] = []
        cells = 0
        for row in reader:
            self.rows.append(row)
            self.ends.append(reader.line_num)
            cells += len(row)
            if cells > _SAMPLE_CELLS and len(self.rows) > 20:
                break
        self.position, self.merit = find_header(self.rows[: limits.HEADER_ROWS], request)

    def layout(self, *, guessed: bool) -> Layout:
        position = self.position
        header = column_names(self.rows[position])
        sample = [row for row in self.rows[position + 1 :][:_SAMPLE_ROWS] if not is_blank(row)]
        first_line = self.ends[position - 1] + 1 if position else 1
        notes = skipped_note(self.rows[:position], msg("line {n}", n=first_line))
        if guessed and self.separator != "," and len(header) > 1:
            text = msg(
                "The columns were split at {separator:quote}. If that is wrong, set the option {option}.",
                separator=self.separator,
                option=Option("separator"),
            )
            notes.insert(0, Note("guessed_separator", text))
        fields = max(len(header), min((len(row) for row in sample if len(row) > 1), default=0))
        return Layout(self.separator, self.padded, header, first_line, self.ends[position], fields, sample, notes)

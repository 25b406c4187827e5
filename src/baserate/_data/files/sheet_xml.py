"""What calamine does not tell about a sheet: its extent before it is loaded, and its errors and formulas."""

import posixpath
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import IO
from xml.etree import ElementTree
from xml.parsers import expat

from baserate._data.files import limits

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Za-z]+)([0-9]+)[^>]*(?<!/)>""")
_FLAW = re.compile(rb"""t=["']e["']|<(?:\w+:)?f[ >/]""")


@dataclass
class Flaws:
    """Cells by (row, column), counted from 0.

    Attributes:
        errors: Error values, such as #DIV/0!.
        formulas: For each formula, the result that was stored, or None.
    """

    errors: dict[tuple[int, int], str] = field(default_factory=dict)
    formulas: dict[tuple[int, int], str | None] = field(default_factory=dict)


@dataclass
class Cell:
    """A cell of an xlsx sheet. `start` is its offset in the XML."""

    column: int
    start: int
    type: str | None
    value: str | None = None
    formula: bool = False
    filled: bool = False


@dataclass
class Row:
    """`end` is the offset of the closing tag, and `prefix` the namespace prefix with its colon."""

    number: int
    start: int
    prefix: str
    end: int = 0
    cells: list[Cell] = field(default_factory=list)


def column_number(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


def column_letters(number: int) -> str:
    return (column_letters(number // 26 - 1) if number >= 26 else "") + chr(ord("A") + number % 26)


def workbook_part(archive: zipfile.ZipFile) -> str | None:
    return next((name for name in archive.namelist() if posixpath.basename(name).lower() == "workbook.xml"), None)


def sheet_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """The member of an xlsx archive that holds each sheet."""
    members = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
    book = workbook_part(archive) or ""
    folder = posixpath.dirname(book)
    links = ElementTree.fromstring(archive.read(members[posixpath.join(folder, "_rels/workbook.xml.rels").lower()]))
    targets = {link.get("Id"): posixpath.normpath(posixpath.join(folder, link.get("Target", ""))) for link in links}
    return {
        sheet.attrib["name"]: members.get(targets.get(value, "").lstrip("/").lower(), "")
        for sheet in ElementTree.fromstring(archive.read(book)).iterfind(".//{*}sheet")
        for key, value in sheet.attrib.items()
        if key.endswith("}id")
    }


def survey_xlsx(xml: IO[bytes]) -> tuple[int, bool]:
    """The cells from A1 to the furthest value, and whether there may be errors or formulas. No XML is parsed."""
    rows = columns = 0
    flawed, tail = False, b""
    while chunk := xml.read(limits.MIB):
        window, tail = tail + chunk, chunk[-1000:]
        if found := _FILLED_CELL.findall(window):
            letters, numbers = map(set, zip(*found, strict=True))
            rows = max(rows, *map(int, numbers))
            columns = max(columns, *(column_number(each.decode()) + 1 for each in letters))
        flawed = flawed or bool(_FLAW.search(window))
        if rows * columns > limits.SHEET_CELLS:
            break
    return rows * columns, flawed


def walk_xlsx(xml: IO[bytes], visit: Callable[[Row], None]) -> None:
    parser = expat.ParserCreate()
    row = Row(-1, 0, "")
    cell = Cell(0, 0, None)
    inside = in_value = False

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, cell, inside, in_value
        name = tag.rpartition(":")[2]
        if name == "sheetData":
            inside = True
        elif not inside:
            return
        elif name == "c":
            letters = attributes.get("r", "").rstrip("0123456789")
            column = column_number(letters) if letters else row.cells[-1].column + 1 if row.cells else 0
            cell = Cell(column, parser.CurrentByteIndex, attributes.get("t"))
            row.cells.append(cell)
        elif name == "row":
            row = Row(int(attributes.get("r", row.number + 2)) - 1, parser.CurrentByteIndex, tag.removesuffix(name))
        else:
            cell.filled = True
            cell.formula |= name == "f"
            in_value = name == "v"

    def end(tag: str) -> None:
        nonlocal inside, in_value
        in_value = False
        name = tag.rpartition(":")[2]
        if name == "row" and inside:
            row.end = parser.CurrentByteIndex
            visit(row)
        inside &= name != "sheetData"

    def characters(text: str) -> None:
        if in_value:
            cell.value = (cell.value or "") + text

    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, characters
    parser.ParseFile(xml)


def xlsx_flaws(xml: IO[bytes], columns: set[int]) -> Flaws:
    flaws = Flaws()

    def visit(row: Row) -> None:
        for cell in row.cells:
            if cell.column not in columns:
                continue
            if cell.type == "e" and cell.value:
                flaws.errors[row.number, cell.column] = cell.value
            elif cell.formula:
                # A formula that gives "" is stored as text with no characters.
                flaws.formulas[row.number, cell.column] = cell.value or ("" if cell.type == "str" else None)

    walk_xlsx(xml, visit)
    return flaws


class OdsSurvey:
    """The extent and the flaws of every sheet. It stops at the first sheet past the limit, named in `too_large`."""

    def __init__(self, xml: IO[bytes]) -> None:
        self.flaws: dict[str, Flaws] = {}
        self.too_large: str | None = None
        self._sheet = ""
        self._row = self._rows = self._column = self._height = self._width = self._earlier = 0
        self._errors: list[tuple[int, int]] = []
        self._formulas: list[tuple[int, int]] = []
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.CharacterDataHandler = self._start, self._characters
        parser.buffer_text = True
        while not self.too_large and (chunk := xml.read(limits.MIB)):
            parser.Parse(chunk)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table:table":
            self._sheet = attributes.get("table:name", "")
            self.flaws[self._sheet] = Flaws()
            # calamine holds all the sheets of an ods at once.
            self._earlier += self._height * self._width
            self._row = self._rows = self._height = self._width = 0
        elif tag == "table:table-row":
            self._row += self._rows
            self._rows, self._column = int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            self._cell(attributes)
        elif tag == "text:p" and self._formulas:
            # A formula that gives "" has no type either, but it does have a paragraph.
            self.flaws[self._sheet].formulas.update(dict.fromkeys(self._formulas, ""))

    def _cell(self, attributes: dict[str, str]) -> None:
        first = self._column
        self._column += int(attributes.get("table:number-columns-repeated", 1))
        self._errors, self._formulas = [], []
        typed = "office:value-type" in attributes
        error = attributes.get("calcext:value-type") == "error"
        if self.too_large or not (typed or error or "table:formula" in attributes):
            return
        self._height, self._width = self._row + self._rows, max(self._width, self._column)
        if self._earlier + self._height * self._width > limits.SHEET_CELLS:
            self.too_large = self._sheet or "?"
        elif error or not typed:
            places = [(row, column) for row in range(self._row, self._height) for column in range(first, self._column)]
            if error:
                self._errors = places
                self.flaws[self._sheet].errors.update(dict.fromkeys(places, "#VALUE!"))
            else:
                self._formulas = places
                self.flaws[self._sheet].formulas.update(dict.fromkeys(places))

    def _characters(self, text: str) -> None:
        if self._errors and text.strip():
            self.flaws[self._sheet].errors.update(dict.fromkeys(self._errors, text.strip()))
            self._errors = []

"""What calamine does not tell about a sheet: its extent before it is loaded, and its errors, formulas and totals."""

import itertools
import math
import posixpath
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import IO
from xml.etree import ElementTree
from xml.parsers import expat

from baserate._data.files import limits

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Za-z]+)([0-9]+)[^>]*(?<!/)>(?!\s*</)""")
_FLAW = re.compile(rb"""t=["']e["']|<(?:\w+:)?f[ >/]""")
_TOTAL = re.compile(r"(?:SUM|SUBTOTAL|AVERAGE|MEDIAN|MIN|MAX|STDEV|COUNT)\w*\((?:\d+[,;])?([A-Z]+)(\d+):\1(\d+)\)")
_ERROR = re.compile(r"#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|N/A|NULL!)|Err:[0-9]{3}")
Range = tuple[tuple[int, int], tuple[int, int]]


@dataclass
class Flaws:
    """By (row, column), from 0: error values, and each formula's stored result or None."""

    errors: dict[tuple[int, int], str] = field(default_factory=dict)
    formulas: dict[tuple[int, int], str | None] = field(default_factory=dict)
    totals: set[int] = field(default_factory=set)
    sums: dict[int, set[int]] = field(default_factory=dict)
    merged: list[Range] = field(default_factory=list)

    def judge(self, formula: str, row: int, column: int) -> None:
        """A formula over a stretch of its own column, above itself, may be a total."""
        found = formula and _TOTAL.fullmatch(re.sub(r"^(OF:)?=|[][.$ ]", "", formula.upper()))
        if found and column_number(found[1]) == column and int(found[2]) < int(found[3]) <= row:
            self.sums.setdefault(row, set()).add(column)


@dataclass
class Cell:
    """A cell of an xlsx sheet. `start` is its offset in the XML."""

    column: int
    start: int
    type: str | None
    value: str | None = None
    formula: str | None = None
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


def _links(archive: zipfile.ZipFile, part: str) -> dict[str | None, str]:
    """The members that a part refers to, by their ids."""
    members = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
    folder, name = posixpath.split(part.replace("\\", "/"))
    listed = members.get(posixpath.join(folder, "_rels", name + ".rels").lower())
    return {
        link.get("Id"): members.get(
            posixpath.normpath(posixpath.join(folder, link.get("Target", ""))).lstrip("/").lower(), ""
        )
        for link in (ElementTree.fromstring(archive.read(listed)) if listed else ())
    }


def sheet_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """The member of an xlsx archive that holds each sheet."""
    book = workbook_part(archive) or ""
    links = _links(archive, book)
    return {
        sheet.attrib["name"]: links.get(value, "")
        for sheet in ElementTree.fromstring(archive.read(book)).iterfind(".//{*}sheet")
        for key, value in sheet.attrib.items()
        if key.endswith("}id")
    }


def _declared_totals(archive: zipfile.ZipFile, part: str, columns: set[int]) -> Iterator[int]:
    """The totals rows of those of a sheet's tables that hold one of these columns."""
    for member in _links(archive, part).values():
        if (
            "/tables/" in member
            and (table := ElementTree.fromstring(archive.read(member))).get("totalsRowCount") == "1"
        ):
            (left, _), (right, bottom) = re.findall("([A-Z]+)([0-9]+)", table.attrib["ref"])
            if any(column_number(left) <= column <= column_number(right) for column in columns):
                yield int(bottom) - 1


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
    inside, within = False, ""

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, cell, inside, within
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
            cell.filled, within = True, name
            cell.formula = "" if name == "f" else cell.formula

    def end(tag: str) -> None:
        nonlocal inside, within
        name, within = tag.rpartition(":")[2], ""
        if name == "row" and inside:
            row.end = parser.CurrentByteIndex
            visit(row)
        inside &= name != "sheetData"

    def characters(text: str) -> None:
        if within == "v":
            cell.value = (cell.value or "") + text
        elif within == "f":
            cell.formula = (cell.formula or "") + text

    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, characters
    parser.ParseFile(xml)


def xlsx_flaws(archive: zipfile.ZipFile, part: str, columns: set[int], *, in_cells: bool) -> Flaws:
    flaws = Flaws(totals=set(_declared_totals(archive, part, columns)))

    def visit(row: Row) -> None:
        for cell in row.cells:
            if cell.column not in columns:
                continue
            flaws.judge(cell.formula or "", row.number, cell.column)
            if cell.type == "e" and cell.value:
                flaws.errors[row.number, cell.column] = cell.value
            elif cell.formula is not None:
                # A formula that gives "" is stored as text with no characters.
                flaws.formulas[row.number, cell.column] = cell.value or ("" if cell.type == "str" else None)

    if in_cells:
        walk_xlsx(archive.open(part), visit)
    return flaws


def _ods_cells(xml: IO[bytes]) -> Iterator[tuple[str, range, range, dict[str, str], str | None]]:
    """Each cell's sheet, rows, columns, attributes and text."""

    def named(element: ElementTree.Element) -> dict[str, str]:
        # Two namespaces have a value-type, and the later tells of errors.
        return {key.rpartition("}")[2]: value for key, value in element.items()}

    sheet, rows, columns = "", range(0), range(0)
    for event, element in ElementTree.iterparse(xml, ("start", "end")):
        tag = element.tag.rpartition("}")[2]
        if (event, tag) == ("start", "table"):
            sheet, rows = named(element).get("name", ""), range(0)
        elif (event, tag) == ("start", "table-row"):
            rows, columns = range(rows.stop, rows.stop + int(named(element).get("number-rows-repeated", 1))), range(0)
        elif event == "end" and tag in ("table-cell", "covered-table-cell"):
            cell, text = named(element), element.find("{*}p")
            columns = range(columns.stop, columns.stop + int(cell.get("number-columns-repeated", 1)))
            yield sheet, rows, columns, cell, None if text is None else "".join(text.itertext()).strip()
        elif tag == "table-row":
            element.clear()


def survey_ods(archive: zipfile.ZipFile) -> dict[str, Flaws] | str:
    """Every sheet's flaws; or the name of the sheet that passes the limit, since calamine holds them all at once."""
    found: dict[str, Flaws] = defaultdict(Flaws)
    extents: dict[str, tuple[int, int]] = {}
    for sheet, rows, columns, cell, text in _ods_cells(archive.open("content.xml")):
        flaws, kind = found[sheet], cell.get("value-type")
        if (span := int(cell.get("number-rows-spanned", 1))) > 1:
            flaws.merged.append(((rows[0], columns[0]), (rows[0] + span - 1, columns[0])))
        if not kind and "formula" not in cell:
            continue
        extents[sheet] = rows.stop, max(columns.stop, extents.get(sheet, (0, 0))[1])
        if sum(map(math.prod, extents.values())) > limits.SHEET_CELLS:
            return sheet
        flaws.judge(cell.get("formula", ""), rows[0], columns[0])
        # Some programs store an error as the number 0, and only its text shows it.
        if kind == "error" or (kind != "string" and _ERROR.fullmatch(text or "")):
            flaws.errors.update(dict.fromkeys(itertools.product(rows, columns), text or "#VALUE!"))
        # A formula that gives "" has no type either, but it does have a paragraph.
        elif not kind:
            flaws.formulas.update(dict.fromkeys(itertools.product(rows, columns), text))
    return found

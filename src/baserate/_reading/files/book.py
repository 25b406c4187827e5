"""Opening an xlsx, xls or ods workbook within the size limits, and reading the XML for what calamine omits."""

import itertools
import math
import posixpath
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO
from xml.etree import ElementTree
from xml.etree.ElementTree import ParseError
from xml.parsers import expat
from xml.parsers.expat import ExpatError

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, PasswordError, SheetTypeEnum, XmlError, ZipError

from baserate._reading.files import source
from baserate._reading.files.source import FileSource, corrupt_file, encrypted_file, unreadable, unsupported_format
from baserate._wording.messages import Message, msg
from baserate.errors import InputError

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Za-z]+)([0-9]+)[^>]*(?<!/)>(?!\s*</)""")
_ERROR_OR_FORMULA = re.compile(rb"""t=["']e["']|<(?:\w+:)?f[ >/]""")
_TOTAL = re.compile(r"(?:SUM|SUBTOTAL|AVERAGE|MEDIAN|MIN|MAX|STDEV|COUNT)\w*\((?:\d+[,;])?([A-Z]+)(\d+):\1(\d+)\)")
_ERROR = re.compile(r"#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|N/A|NULL!)|Err:[0-9]{3}")
CellRange = tuple[tuple[int, int], tuple[int, int]]


@dataclass
class SpecialCells:
    """The errors, formulas, totals and merged cells of a sheet. Rows and columns count from 0.

    `formulas` has each one's stored result, or None. `totals` are rows, and `sums` has for each row the columns whose
    formula sums up the cells above.
    """

    errors: dict[tuple[int, int], str] = field(default_factory=dict)
    formulas: dict[tuple[int, int], str | None] = field(default_factory=dict)
    totals: set[int] = field(default_factory=set)
    sums: dict[int, set[int]] = field(default_factory=dict)
    merged: list[CellRange] = field(default_factory=list)

    def record_if_sum(self, formula: str, row: int, column: int) -> None:
        """Record a formula such as SUM or AVERAGE over cells above it in its own column, since it may be a total."""
        found = formula and _TOTAL.fullmatch(re.sub(r"^(OF:)?=|[][.$ ]", "", formula.upper()))
        if found and column_number(found[1]) == column and int(found[2]) < int(found[3]) <= row:
            self.sums.setdefault(row, set()).add(column)


@contextmanager
def open_workbook(source: FileSource) -> Iterator["Workbook"]:
    with ExitStack() as stack:
        try:
            yield Workbook(source, stack)
        except PasswordError:
            raise encrypted_file(source.name) from None
        except (zipfile.BadZipFile, ParseError, ExpatError, XmlError, ZipError) as error:
            raise corrupt_file(source.name, error) from error


class Workbook:
    """An open workbook. `names` are its worksheets, and `parts` the archive member of each in an xlsx file."""

    def __init__(self, source: FileSource, stack: ExitStack) -> None:
        self.source = source
        self._sheets_to_parse: set[str] = set()
        if source.head().startswith(b"PK"):
            self.archive = stack.enter_context(zipfile.ZipFile(stack.enter_context(source.open())))
            self.format = self._checked_archive()
        else:
            self._check_size(source.size)
            if "EncryptedPackage".encode("utf-16-le") in stack.enter_context(source.open()).read():
                raise encrypted_file(source.name)
            self.format = "xls"
        self.parts = sheet_parts(self.archive) if self.format == "xlsx" else {}
        self._ods = _ods_special_cells(self.archive, source.name) if self.format == "ods" else {}
        # Given a path, calamine trusts its suffix; given a stream, it cannot say what was wrong.
        if isinstance(source.content, Path) and source.content.suffix == f".{self.format}":
            self._book = CalamineWorkbook.from_path(source.content)
        else:
            self._book = CalamineWorkbook.from_filelike(stack.enter_context(source.open()))
        stack.callback(self._book.close)
        self.names = [sheet.name for sheet in self._book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]

    def sheet(self, name: str) -> CalamineSheet:
        if self.format == "xlsx":
            # calamine sets aside memory for the whole rectangle, however few cells are in it.
            with self.archive.open(self.parts[name]) as xml:
                cells, special = _measure_xlsx(xml)
            if cells > source.SHEET_CELLS:
                raise _too_many_cells(self.source.name, name)
            if special:
                self._sheets_to_parse.add(name)
        return self._book.get_sheet_by_name(name, load_merged_cells=self.format != "ods")

    def special_cells(self, sheet: CalamineSheet, columns: set[int]) -> SpecialCells:
        """Find the special cells of a sheet, at least in these columns. The formulas of an xls cannot be seen."""
        name = sheet.name
        if self.format == "ods":
            return self._ods.get(name, SpecialCells())
        if self.format == "xlsx":
            special = _xlsx_special_cells(
                self.archive, self.parts[name], columns, in_cells=name in self._sheets_to_parse
            )
        else:
            rows: Sequence[Sequence[object]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            cells = ((i, j, cell) for i, row in enumerate(rows) for j, cell in enumerate(row) if j in columns)
            special = SpecialCells({(i, j): cell.value for i, j, cell in cells if isinstance(cell, CellError)})
        special.merged = sheet.merged_cell_ranges
        return special

    @property
    def awaits_calculation(self) -> bool:
        """Whether the file asks to be recalculated when it is opened, so that its stored results may be stale."""
        return self.format == "xlsx" and b"fullCalcOnLoad" in self.archive.read(workbook_part(self.archive) or "")

    def _checked_archive(self) -> str:
        """Refuse a zip archive that is too large, encrypted, corrupt or no workbook. Return its format."""
        archive, name = self.archive, self.source.name
        members = archive.namelist()
        self._check_size(sum(member.file_size for member in archive.infolist()))
        if "META-INF/manifest.xml" in members and b"encryption-data" in archive.read("META-INF/manifest.xml"):
            raise encrypted_file(name)
        if not workbook_part(archive) and "content.xml" not in members:
            raise unsupported_format(name, "xlsb" if "xl/workbook.bin" in members else "zip")
        # This also proves that the sizes just added up are true.
        if member := archive.testzip():
            raise corrupt_file(name, member)
        return "xlsx" if workbook_part(archive) else "ods"

    def _check_size(self, size: int) -> None:
        if size > source.WORKBOOK_BYTES:
            text = msg(
                "unpacked, it is larger than the limit of {limit:count} MiB. Save the sheet as CSV.",
                limit=source.WORKBOOK_BYTES // source.MIB,
            )
            raise unreadable(self.source.name, text)


def _too_many_cells(name: Message, sheet: str) -> InputError:
    text = msg(
        "sheet {sheet:quote} spans more than the limit of {limit:count} cells. Delete any stray cells far from the "
        "table, or save the table as CSV.",
        sheet=sheet,
        limit=source.SHEET_CELLS,
    )
    return unreadable(name, text)


@dataclass
class XmlCell:
    """A cell of an xlsx sheet. `start` is its offset in the XML."""

    column: int
    start: int
    type: str | None
    value: str | None = None
    formula: str | None = None
    filled: bool = False


@dataclass
class XmlRow:
    """A row of an xlsx sheet. `start` and `end` are the offsets of its tags, and `prefix` their namespace prefix."""

    number: int
    start: int
    prefix: str
    end: int = 0
    cells: list[XmlCell] = field(default_factory=list)


def column_number(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


def workbook_part(archive: zipfile.ZipFile) -> str | None:
    return next((name for name in archive.namelist() if posixpath.basename(name).lower() == "workbook.xml"), None)


def _related_parts(archive: zipfile.ZipFile, part: str) -> dict[str | None, str]:
    """Return the archive members that a part refers to, by relationship id."""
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
    """Return the member of an xlsx archive that holds each sheet, by the sheet's name."""
    book = workbook_part(archive) or ""
    links = _related_parts(archive, book)
    return {
        sheet.attrib["name"]: links.get(value, "")
        for sheet in ElementTree.fromstring(archive.read(book)).iterfind(".//{*}sheet")
        for key, value in sheet.attrib.items()
        if key.endswith("}id")
    }


def _declared_totals(archive: zipfile.ZipFile, part: str, columns: set[int]) -> Iterator[int]:
    """Yield the totals row of each Excel table on the sheet that covers one of these columns."""
    for member in _related_parts(archive, part).values():
        if (
            "/tables/" in member
            and (table := ElementTree.fromstring(archive.read(member))).get("totalsRowCount") == "1"
        ):
            (left, _), (right, bottom) = re.findall("([A-Z]+)([0-9]+)", table.attrib["ref"])
            if any(column_number(left) <= column <= column_number(right) for column in columns):
                yield int(bottom) - 1


def _measure_xlsx(xml: IO[bytes]) -> tuple[int, bool]:
    """Count the cells from A1 to the furthest value, and tell whether any may be an error or a formula.

    It searches the bytes, which is much faster than parsing the XML.
    """
    rows = columns = 0
    special, tail = False, b""
    while chunk := xml.read(source.MIB):
        window, tail = tail + chunk, chunk[-1000:]
        if found := _FILLED_CELL.findall(window):
            letters, numbers = map(set, zip(*found, strict=True))
            rows = max(rows, *map(int, numbers))
            columns = max(columns, *(column_number(each.decode()) + 1 for each in letters))
        special = special or bool(_ERROR_OR_FORMULA.search(window))
        if rows * columns > source.SHEET_CELLS:
            break
    return rows * columns, special


def walk_xlsx(xml: IO[bytes], visit: Callable[[XmlRow], None]) -> None:
    """Parse a sheet's XML, and call `visit` with each row."""
    parser = expat.ParserCreate()
    row = XmlRow(-1, 0, "")
    cell = XmlCell(0, 0, None)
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
            cell = XmlCell(column, parser.CurrentByteIndex, attributes.get("t"))
            row.cells.append(cell)
        elif name == "row":
            row = XmlRow(int(attributes.get("r", row.number + 2)) - 1, parser.CurrentByteIndex, tag.removesuffix(name))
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


def _xlsx_special_cells(archive: zipfile.ZipFile, part: str, columns: set[int], *, in_cells: bool) -> SpecialCells:
    """Find the special cells in these columns. Without `in_cells`, only declared totals rows are looked for."""
    special = SpecialCells(totals=set(_declared_totals(archive, part, columns)))

    def visit(row: XmlRow) -> None:
        for cell in row.cells:
            if cell.column not in columns:
                continue
            special.record_if_sum(cell.formula or "", row.number, cell.column)
            if cell.type == "e" and cell.value:
                special.errors[row.number, cell.column] = cell.value
            elif cell.formula is not None:
                # A formula that gives "" is stored as text with no characters.
                special.formulas[row.number, cell.column] = cell.value or ("" if cell.type == "str" else None)

    if in_cells:
        walk_xlsx(archive.open(part), visit)
    return special


def _ods_cells(xml: IO[bytes]) -> Iterator[tuple[str, range, range, dict[str, str], str | None]]:
    """Yield the sheet, rows, columns, attributes and text of each cell. One element may stand for many cells."""

    def attributes(element: ElementTree.Element) -> dict[str, str]:
        # Two namespaces have a value-type. The later one, which marks errors, wins.
        return {key.rpartition("}")[2]: value for key, value in element.items()}

    sheet, rows, columns = "", range(0), range(0)
    for event, element in ElementTree.iterparse(xml, ("start", "end")):
        tag = element.tag.rpartition("}")[2]
        if (event, tag) == ("start", "table"):
            sheet, rows = attributes(element).get("name", ""), range(0)
        elif (event, tag) == ("start", "table-row"):
            rows = range(rows.stop, rows.stop + int(attributes(element).get("number-rows-repeated", 1)))
            columns = range(0)
        elif event == "end" and tag in ("table-cell", "covered-table-cell"):
            cell, text = attributes(element), element.find("{*}p")
            columns = range(columns.stop, columns.stop + int(cell.get("number-columns-repeated", 1)))
            yield sheet, rows, columns, cell, None if text is None else "".join(text.itertext()).strip()
        elif tag == "table-row":
            element.clear()


def _ods_special_cells(archive: zipfile.ZipFile, name: Message) -> dict[str, SpecialCells]:
    """Find every sheet's special cells. The limit on cells is for all sheets, since calamine loads them all."""
    found: dict[str, SpecialCells] = defaultdict(SpecialCells)
    extents: dict[str, tuple[int, int]] = {}
    for sheet, rows, columns, cell, text in _ods_cells(archive.open("content.xml")):
        special, kind = found[sheet], cell.get("value-type")
        if (span := int(cell.get("number-rows-spanned", 1))) > 1:
            special.merged.append(((rows[0], columns[0]), (rows[0] + span - 1, columns[0])))
        if not kind and "formula" not in cell:
            continue
        extents[sheet] = rows.stop, max(columns.stop, extents.get(sheet, (0, 0))[1])
        if sum(map(math.prod, extents.values())) > source.SHEET_CELLS:
            raise _too_many_cells(name, sheet)
        special.record_if_sum(cell.get("formula", ""), rows[0], columns[0])
        # Some programs store an error as the number 0, and only its text shows it.
        if kind == "error" or (kind != "string" and _ERROR.fullmatch(text or "")):
            special.errors.update(dict.fromkeys(itertools.product(rows, columns), text or "#VALUE!"))
        # A formula that gives "" has no type either, but it does have a paragraph.
        elif not kind:
            special.formulas.update(dict.fromkeys(itertools.product(rows, columns), text))
    return found

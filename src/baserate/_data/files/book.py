"""An xlsx, xls or ods file, opened only once it is known to be whole and within the limits."""

import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, PasswordError, SheetTypeEnum, XmlError, ZipError

from baserate._data.files import limits, sheet_xml
from baserate._data.files.source import Source, damaged, encrypted, foreign, unreadable
from baserate._text.messages import msg
from baserate.errors import InputError


@contextmanager
def open_book(source: Source) -> Iterator["Book"]:
    with ExitStack() as stack:
        try:
            yield Book(source, stack)
        except PasswordError:
            raise encrypted(source.name) from None
        except (zipfile.BadZipFile, ParseError, ExpatError, XmlError, ZipError) as error:
            raise damaged(source.name, error) from error


class Book:
    def __init__(self, source: Source, stack: ExitStack) -> None:
        self.source = source
        self._flawed: set[str] = set()
        if source.head().startswith(b"PK"):
            self.archive = stack.enter_context(zipfile.ZipFile(stack.enter_context(source.open())))
            self.format = self._checked_archive()
        else:
            self._check_size(source.size)
            if "EncryptedPackage".encode("utf-16-le") in stack.enter_context(source.open()).read():
                raise encrypted(source.name)
            self.format = "xls"
        self.parts = sheet_xml.sheet_parts(self.archive) if self.format == "xlsx" else {}
        surveyed = sheet_xml.survey_ods(self.archive) if self.format == "ods" else {}
        if isinstance(surveyed, str):
            raise self._too_many_cells(surveyed)
        self._ods = surveyed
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
                cells, flawed = sheet_xml.survey_xlsx(xml)
            if cells > limits.SHEET_CELLS:
                raise self._too_many_cells(name)
            if flawed:
                self._flawed.add(name)
        return self._book.get_sheet_by_name(name, load_merged_cells=self.format != "ods")

    def flaws(self, sheet: CalamineSheet, columns: set[int]) -> sheet_xml.Flaws:
        """The errors, formulas, totals and merged cells of a sheet. The formulas of an xls cannot be seen."""
        name = sheet.name
        if self.format == "ods":
            return self._ods.get(name, sheet_xml.Flaws())
        if self.format == "xlsx":
            flaws = sheet_xml.xlsx_flaws(self.archive, self.parts[name], columns, in_cells=name in self._flawed)
        else:
            rows: Sequence[Sequence[object]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            cells = ((i, j, cell) for i, row in enumerate(rows) for j, cell in enumerate(row) if j in columns)
            flaws = sheet_xml.Flaws({(i, j): cell.value for i, j, cell in cells if isinstance(cell, CellError)})
        flaws.merged = sheet.merged_cell_ranges
        return flaws

    @property
    def awaits_calculation(self) -> bool:
        return self.format == "xlsx" and b"fullCalcOnLoad" in self.archive.read(
            sheet_xml.workbook_part(self.archive) or ""
        )

    def _checked_archive(self) -> str:
        archive, name = self.archive, self.source.name
        members = archive.namelist()
        self._check_size(sum(member.file_size for member in archive.infolist()))
        if "META-INF/manifest.xml" in members and b"encryption-data" in archive.read("META-INF/manifest.xml"):
            raise encrypted(name)
        if not sheet_xml.workbook_part(archive) and "content.xml" not in members:
            raise foreign(name, "xlsb" if "xl/workbook.bin" in members else "zip")
        # This also proves that the sizes just added up are true.
        if member := archive.testzip():
            raise damaged(name, member)
        return "xlsx" if sheet_xml.workbook_part(archive) else "ods"

    def _check_size(self, size: int) -> None:
        if size > limits.WORKBOOK_BYTES:
            text = msg(
                "unpacked, it is larger than the limit of {limit:count} MiB. Save the sheet as CSV.",
                limit=limits.WORKBOOK_BYTES // limits.MIB,
            )
            raise unreadable(self.source.name, text)

    def _too_many_cells(self, sheet: str) -> InputError:
        text = msg(
            "sheet {sheet:quote} spans more than the limit of {limit:count} cells. Delete any stray cells far from the "
            "table, or save the table as CSV.",
            sheet=sheet,
            limit=limits.SHEET_CELLS,
        )
        return unreadable(self.source.name, text)

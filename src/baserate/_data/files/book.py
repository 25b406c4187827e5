"""An xlsx, xls or ods file, opened only once it is known to be whole and within the limits."""

import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from python_calamine import CalamineSheet, CalamineWorkbook, PasswordError, SheetTypeEnum

from baserate._data.files import limits
from baserate._data.files.sheet_xml import Flaws, OdsSurvey, sheet_parts, survey_xlsx, workbook_part, xlsx_flaws
from baserate._data.files.source import Source, damaged, encrypted, foreign
from baserate._text.messages import msg
from baserate.errors import InputError


@contextmanager
def open_book(source: Source) -> Iterator["Book"]:
    with ExitStack() as stack:
        try:
            yield Book(source, stack)
        except PasswordError:
            raise encrypted(source.name) from None


class Book:
    def __init__(self, source: Source, stack: ExitStack) -> None:
        self.source = source
        self._flawed: set[str] = set()
        if source.head().startswith(b"PK"):
            self.archive = stack.enter_context(zipfile.ZipFile(stack.enter_context(source.open())))
            self.format = self._checked_archive()
        else:
            self._check_size(source.size)
            if _holds(stack.enter_context(source.open()), "EncryptedPackage".encode("utf-16-le")):
                raise encrypted(source.name)
            self.format = "xls"
        if self.format == "xlsx":
            self.parts = sheet_parts(self.archive)
        elif self.format == "ods":
            self._ods = OdsSurvey(stack.enter_context(self.archive.open("content.xml")))
            if self._ods.too_large:
                raise self._too_many_cells(self._ods.too_large)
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
                cells, flawed = survey_xlsx(xml)
            if cells > limits.SHEET_CELLS:
                raise self._too_many_cells(name)
            if flawed:
                self._flawed.add(name)
        return self._book.get_sheet_by_name(name)

    def flaws(self, name: str, columns: set[int]) -> Flaws:
        """The errors and formulas of a sheet that has been loaded. Those of an xls cannot be seen."""
        if self.format == "ods":
            return self._ods.flaws.get(name, Flaws())
        if name not in self._flawed:
            return Flaws()
        with self.archive.open(self.parts[name]) as xml:
            return xlsx_flaws(xml, columns)

    @property
    def awaits_calculation(self) -> bool:
        return self.format == "xlsx" and b"fullCalcOnLoad" in self.archive.read(workbook_part(self.archive) or "")

    def _checked_archive(self) -> str:
        archive, name = self.archive, self.source.name
        members = archive.namelist()
        self._check_size(sum(member.file_size for member in archive.infolist()))
        if any(member.flag_bits & 1 for member in archive.infolist()):
            raise encrypted(name)
        if "META-INF/manifest.xml" in members and b"encryption-data" in archive.read("META-INF/manifest.xml"):
            raise encrypted(name)
        if not workbook_part(archive) and "content.xml" not in members:
            raise foreign(name, "xlsb" if "xl/workbook.bin" in members else "zip")
        # This also proves that the sizes just added up are true.
        if member := archive.testzip():
            raise damaged(name, member)
        return "xlsx" if workbook_part(archive) else "ods"

    def _check_size(self, size: int) -> None:
        if size > limits.WORKBOOK_BYTES:
            raise InputError(
                msg(
                    "Cannot read {file}: unpacked, it is larger than the limit of {limit:count} MiB. "
                    "Save the sheet as CSV.",
                    file=self.source.name,
                    limit=limits.WORKBOOK_BYTES // limits.MIB,
                )
            )

    def _too_many_cells(self, sheet: str) -> InputError:
        return InputError(
            msg(
                "Cannot read {file}: sheet {sheet:quote} spans more than the limit of {limit:count} cells. "
                "Delete any stray cells far from the table, or save the table as CSV.",
                file=self.source.name,
                sheet=sheet,
                limit=limits.SHEET_CELLS,
            )
        )


def _holds(stream: IO[bytes], wanted: bytes) -> bool:
    return any(wanted in chunk for chunk in iter(lambda: stream.read(limits.MIB), b""))

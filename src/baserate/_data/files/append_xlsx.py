"""One more column in an xlsx file, spliced into the sheet's XML so that formats, formulas and charts stay."""

import io
import math
import re
import shutil
import zipfile
from collections.abc import Sequence
from html import escape
from typing import IO

from baserate._data.files.book import Book
from baserate._data.files.sheet_xml import Row, column_letters, column_number, walk_xlsx
from baserate._data.files.workbook import SheetTable
from baserate._text.messages import bad_input

_LAST_COLUMN = column_number("XFD")
_SPANS = re.compile(rb"""\sspans=["'][^"']*["']""")
_DIMENSION = re.compile(rb"""(<(?:\w+:)?dimension\s+ref=["'][A-Z]+[0-9]+:)([A-Z]+)""")


def append_xlsx(book: Book, table: SheetTable, name: str, values: Sequence[float], out: IO[bytes]) -> None:
    part = book.parts[table.sheet]
    xml = book.archive.read(part)
    column = _free_column(xml, table)
    if column > _LAST_COLUMN or xml.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise bad_input("A column cannot be added to sheet {sheet:quote}. Save it as CSV first.", sheet=table.sheet)
    contents: dict[int, str | float] = {
        row: value for row, value in zip(table.rows, values, strict=True) if math.isfinite(value)
    }
    contents[table.header_row] = name
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for member in book.archive.namelist():
            with archive.open(member, "w") as copy, book.archive.open(member) as original:
                if member == part:
                    copy.write(_spliced(xml, column, contents))
                else:
                    shutil.copyfileobj(original, copy)


def _free_column(xml: bytes, table: SheetTable) -> int:
    last = table.last_merged_column

    def visit(row: Row) -> None:
        nonlocal last
        if row.number >= table.header_row:
            last = max([last, *(cell.column for cell in row.cells if cell.filled)])

    walk_xlsx(io.BytesIO(xml), visit)
    return last + 1


def _spliced(xml: bytes, column: int, contents: dict[int, str | float]) -> bytes:
    letters = column_letters(column)
    result = io.BytesIO()
    done = 0

    def visit(row: Row) -> None:
        nonlocal done
        if row.number not in contents:
            return
        # An empty cell that only carries a format gives up its place.
        start = next((cell.start for cell in row.cells if cell.column >= column), row.end)
        end = next((cell.start for cell in row.cells if cell.column > column), row.end)
        first = row.cells[0].start
        result.write(xml[done : row.start] + _SPANS.sub(b"", xml[row.start : first]) + xml[first:start])
        result.write(_cell(row.prefix, f"{letters}{row.number + 1}", contents[row.number]))
        done = end

    def widened(found: re.Match[bytes]) -> bytes:
        return found[1] + column_letters(max(column, column_number(found[2].decode()))).encode()

    walk_xlsx(io.BytesIO(xml), visit)
    result.write(xml[done:])
    return _DIMENSION.sub(widened, result.getvalue(), count=1)


def _cell(x: str, reference: str, content: str | float) -> bytes:
    if isinstance(content, str):
        cell = f'<{x}c r="{reference}" t="inlineStr"><{x}is><{x}t>{escape(content, quote=False)}</{x}t></{x}is></{x}c>'
    else:
        cell = f'<{x}c r="{reference}"><{x}v>{content!r}</{x}v></{x}c>'
    return cell.encode("ascii", "xmlcharrefreplace")

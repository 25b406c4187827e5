"""Writing the rows to label, as CSV or xlsx. No text of a user's becomes a formula, and no label is overwritten."""

import csv
import io
import json
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl

from baserate import _writing
from baserate._reading.files.read import read_file
from baserate._reading.request import TICKETS, Request
from baserate._wording.messages import bad_input, msg
from baserate._wording.safe import is_formula
from baserate._writing import OutputKind, PathLike
from baserate.errors import InputError

# A spreadsheet keeps this many digits of a number, so a longer id stays text.
SPREADSHEET_DIGITS = 15
_MOST_CHARACTERS, _MOST_COLUMNS = 32_767, 16_384
_WIDEST = 40


def _kind(label: str, header: Sequence[str] = ()) -> OutputKind:
    """An earlier output can be replaced only while its labels are empty and nobody has added a column."""

    def is_untouched(file: Path) -> bool:
        with suppress(InputError):
            found = read_file(file.absolute(), Request([], [label, TICKETS]))
            return not found.categories[label].values and (not header or len(found.header) == len(header))
        return False

    return OutputKind(msg("a sample that is still unlabelled"), is_untouched)


def cells_of(column: pl.Series) -> Iterator[str | float | None]:
    """Yield each cell as a number that a spreadsheet can hold, or else as text."""
    if column.dtype.is_temporal():
        column = column.dt.to_string("iso")
    elif column.dtype.is_float() and column.dtype != pl.Float64:
        # By way of text, a 32-bit 0.9 stays 0.9, and so on the same side of a cut-off.
        column = column.cast(pl.String).cast(pl.Float64)
    for cell in column.to_list():
        if isinstance(cell, float):
            yield cell if math.isfinite(cell) else None if math.isnan(cell) else str(cell)
        elif isinstance(cell, list | dict):
            yield json.dumps(cell, ensure_ascii=False, default=str)
        elif cell is None or (isinstance(cell, int) and abs(cell) < 10**SPREADSHEET_DIGITS):
            yield cell
        else:
            yield cell.hex() if isinstance(cell, bytes) else str(cell)


def _rows(frame: pl.DataFrame) -> Iterator[Sequence[str | float | None]]:
    yield frame.columns
    yield from zip(*map(cells_of, frame), strict=True)


def _is_harmless(text: str) -> bool:
    """Whether a spreadsheet would show this text, or the number that it is. Grades such as + and -- are."""
    digits = text.removeprefix("-").replace(",", ".").replace(".", "", 1)
    return not is_formula(text) or not text.strip("+-") or (digits.isascii() and digits.isdecimal())


def unguarded(text: str) -> str:
    """Remove the apostrophe that a CSV file was given before a formula."""
    return text[1:] if text.startswith("'") and not _is_harmless(text[1:]) else text


def _csv(frame: pl.DataFrame) -> bytes:
    text = io.StringIO()
    for row in _rows(frame):
        csv.writer(text).writerow("'" + c if isinstance(c, str) and not _is_harmless(c) else c for c in row)
    # Without a byte-order mark, Excel would read it in the system's own code page.
    return text.getvalue().encode("utf-8-sig", "backslashreplace")


def _excel(frame: pl.DataFrame) -> bytes:
    import xlsxwriter

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        wrapped = book.add_format({"text_wrap": True})
        for i, row in enumerate(_rows(frame)):
            for j, cell in enumerate(row):
                if j >= _MOST_COLUMNS or (isinstance(cell, str) and len(cell) > _MOST_CHARACTERS):
                    raise bad_input(
                        "{name:quote} does not fit in a workbook, which holds {columns:count} columns and "
                        "{most:count} characters in a cell. Write CSV instead.",
                        name=frame.columns[j],
                        columns=_MOST_COLUMNS,
                        most=_MOST_CHARACTERS,
                    )
                if isinstance(cell, str):
                    sheet.write_string(i, j, cell, bold if i == 0 else wrapped if "\n" in cell else None)
                elif cell is not None:
                    sheet.write(i, j, cell)
        sheet.freeze_panes(1, 0)
        # Its buttons sort all the columns together.
        sheet.autofilter(0, 0, len(frame), frame.width - 1)
        sheet.autofit(7 * _WIDEST)
    return file.getvalue()


_WRITERS = {".csv": _csv, ".xlsx": _excel}


def check_output(path: PathLike, label: str) -> None:
    _writing.table_format(path, _WRITERS)
    _writing.check_destination(path, _kind(label))


def write_sheet(frame: pl.DataFrame, path: PathLike, label: str) -> None:
    _writing.write(path, _WRITERS[_writing.table_format(path, _WRITERS)](frame), _kind(label, frame.columns))

"""A copy of a file with one more column, in which every other byte, format and formula stays as it was."""

import codecs
import functools
import gzip
import io
import itertools
import json
import math
import os
import re
import shutil
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from html import escape
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl
from numpy.typing import NDArray
from xlsxwriter.utility import xl_col_to_name

from baserate import _writing
from baserate._reading.columns import Columns
from baserate._reading.files.book import Workbook, XmlRow, column_number, open_workbook, walk_xlsx
from baserate._reading.files.columnar import is_interval, read_scan, scan_columnar, with_declared_orders
from baserate._reading.files.delimited import DelimitedFile
from baserate._reading.files.jsonl import read_json_lines
from baserate._reading.files.packages import package_frame, read_package
from baserate._reading.files.read import find_source, read_file, require_rows
from baserate._reading.files.source import COLUMNAR, FileSource, file_errors, local_path
from baserate._reading.files.text import TextFile
from baserate._reading.files.workbook import SheetTable, read_workbook
from baserate._reading.request import NONE_MISSING, FileOptions, MissingValues, Request, normalised_options
from baserate._reading.spelling import fold
from baserate._wording.messages import Note, bad_input, msg
from baserate._wording.progress import progress
from baserate._wording.safe import printable
from baserate._writing import OutputKind, PathLike
from baserate.errors import InputError

# A line's number, and the function that changes its text.
LineEdit = tuple[int, Callable[[str], str]]

_SUFFIXES = {
    "text": (".csv", ".tsv", ".txt"),
    "jsonl": (".jsonl", ".ndjson", ".json"),
    "parquet": (".parquet", ".pq"),
    "arrow": (".arrow", ".feather", ".ipc"),
    "arrows": (".arrows", ".arrow", ".ipc"),
    "workbook": (".xlsx", ".xlsm"),
}
_KNOWN_SUFFIXES = {suffix for suffixes in _SUFFIXES.values() for suffix in suffixes} | {
    *(".xls", ".xlsb", ".ods", ".sav", ".zsav", ".por", ".dta", ".sas7bdat", ".xpt", ".zip", ".bz2", ".xz", ".zst")
}
# Parquet metadata under these keys describes the old set of columns, and would hide the new one.
_STALE_METADATA = ("ARROW:schema", "org.apache.spark", "parquet.avro", "avro.schema", "iceberg.schema")

# For editing the XML of an xlsx sheet.
_LAST_COLUMN = column_number("XFD")
_SPANS = re.compile(rb"""\sspans=["'][^"']*["']""")
_DIMENSION = re.compile(rb"""(<(?:\w+:)?dimension\s+ref=["'][A-Z]+[0-9]+:)([A-Z]+)""")


def append_column(
    source: PathLike,
    destination: PathLike,
    *,
    score: str,
    name: str,
    compute: Callable[[Columns], NDArray[np.float64]],
    options: FileOptions,
    missing: MissingValues = NONE_MISSING,
) -> tuple[Note, ...]:
    """Write `source` to `destination` with a column `name`, computed from the column `score`. NaN is left empty.

    Returns the notes from reading and from writing.
    """
    if os.fspath(destination) == "-":
        raise bad_input("The new file cannot go to standard output. Give a file name.")
    _writing.require_unused(destination, [] if os.fspath(source) == "-" else [local_path(source)])
    if not name.strip() or printable(name) != name:
        raise bad_input("{name:quote} cannot be the name of a column. Choose another name.", name=name)
    request = Request([score], [], normalised_options(options), missing)
    missing.require_among([score])
    kind = OutputKind(
        msg("a table with the columns {names:list}", names=[score, name]),
        functools.cache(lambda file: _is_earlier_output(file, [score, name], request)),
    )
    _writing.check_destination(destination, kind)
    opened = find_source(source, request.options, in_memory=True)
    if opened.is_folder and local_path(source).resolve() in Path(destination).resolve().parents:
        raise bad_input("'{path}' is inside the folder being read. Choose another place.", path=destination)
    appender = _Appender(opened, request, Path(destination), name, compute, io.BytesIO())
    # The copy is built in memory first, so that a full disk is reported by our own writer and not by a library.
    with file_errors(opened.name):
        by_kind = {"text": appender.text, "jsonl": appender.json_lines, "workbook": appender.workbook}
        notes = by_kind.get(opened.kind, appender.columnar if opened.kind in COLUMNAR else appender.package)()
    with progress(msg("Writing '{path}'", path=destination)):
        content = appender.out.getbuffer()
        packed = appender.destination.suffix.lower() == ".gz"
        _writing.write(destination, gzip.compress(content, 6) if packed else content, kind)
    return notes


def _is_earlier_output(file: Path, columns: list[str], request: Request) -> bool:
    """Tell whether a file has these columns, as an earlier output does and the input does not.

    It is also tried without the file options, since an output in another format does not take them.
    """
    for each in dict.fromkeys([request.options, FileOptions()]):
        with suppress(InputError):
            return bool(read_file(file.absolute(), replace(request, numbers=columns, options=each)))
    return False


@dataclass(frozen=True)
class _Appender:
    """Writes the copy to `out`. It has a method for each format, which returns the notes."""

    source: FileSource
    request: Request
    destination: Path
    name: str
    compute: Callable[[Columns], NDArray[np.float64]]
    out: io.BytesIO

    def text(self) -> tuple[Note, ...]:
        self._require_same_format()
        table = DelimitedFile(self.source, self.request)
        columns = table.read()
        _append_delimited(table, columns.decimal_comma, self.name, self._values(columns).tolist(), self.out)
        return columns.notes

    def json_lines(self) -> tuple[Note, ...]:
        self._require_same_format()
        text = TextFile(self.source, self.request.options.encoding)
        columns, lines = read_json_lines(text, self.request)
        _append_json_lines(text, lines, self.name, self._values(columns).tolist(), self.out)
        return columns.notes

    def workbook(self) -> tuple[Note, ...]:
        with open_workbook(self.source) as book:
            if book.format != "xlsx":
                raise bad_input(
                    "A column cannot be added to an {kind} file without losing some of what it holds. "
                    "Save {file} as xlsx or CSV first.",
                    kind=book.format,
                    file=self.source.name,
                )
            # Excel will not open a workbook with macros under the name of one without, nor the reverse.
            macros = b"macroEnabled.main" in book.archive.read("[Content_Types].xml")
            self._require_suffix([".xlsm" if macros else ".xlsx"])
            table = read_workbook(book, self.request)
            _append_xlsx(book, table, self.name, self._values(table.columns).tolist(), self.out)
        return table.columns.notes

    def columnar(self) -> tuple[Note, ...]:
        self._require_same_format()
        source, scan = self.source, scan_columnar(self.source, None)
        self._refuse_lossy([name for name, dtype in scan.collect_schema().items() if _polars_cannot_copy(dtype)])
        frame = with_declared_orders(scan.collect(), source)
        self._refuse_lossy([column.name for column in frame if _is_saturated(column)])
        columns = read_scan(frame.lazy(), self.request, source)
        frame = self._extended(frame, columns)
        if source.kind == "parquet":
            metadata = {} if source.is_folder else pl.read_parquet_metadata(source.open_raw())
            kept = {key: value for key, value in metadata.items() if not key.startswith(_STALE_METADATA)}
            frame.write_parquet(self.out, metadata=kept or None)
        else:
            write = frame.write_ipc if source.kind == "arrow" else frame.write_ipc_stream
            write(self.out, compat_level=pl.CompatLevel.oldest())
        return columns.notes

    def _refuse_lossy(self, columns: list[str]) -> None:
        if columns:
            raise bad_input(
                "{names:list} in {file} cannot be copied unchanged: it is an interval, a decimal has over 38 digits, "
                "or an INT96 time lies outside the years 1677 to 2262. Drop or convert it, or call recalibrate() from "
                "Python.",
                names=columns,
                file=self.source.name,
            )

    def package(self) -> tuple[Note, ...]:
        self._require_suffix([".csv", ".parquet"])
        columns = read_package(self.source, self.request)
        frame = self._extended(package_frame(self.source, self.request.options.encoding), columns)
        if self.destination.suffix.lower() == ".csv":
            frame.write_csv(self.out, include_bom=True)
        else:
            frame.write_parquet(self.out)
        text = msg(
            "'{path}' holds the stored codes without their labels, and user-defined missing values are empty in it.",
            path=self.destination,
        )
        return (*columns.notes, Note("format_changed", text))

    def _extended(self, frame: pl.DataFrame, columns: Columns) -> pl.DataFrame:
        return frame.hstack([pl.Series(self.name, self._values(columns), nan_to_null=True)])

    def _values(self, columns: Columns) -> NDArray[np.float64]:
        """Compute the new column, whose name must be free."""
        if any(fold(str(name)) == fold(self.name) for name in columns.header):
            raise bad_input(
                "{file} already has a column {name:quote}. Choose another name.", file=self.source.name, name=self.name
            )
        return np.asarray(self.compute(self.request.missing.applied(require_rows(columns, self.source))), np.float64)

    def _require_same_format(self) -> None:
        """Refuse a destination whose suffix names another format than the source's."""
        name = self.destination.name.lower()
        suffix = Path(name.removesuffix(".gz") if self.source.kind in ("text", "jsonl") else name).suffix
        if suffix in {*_KNOWN_SUFFIXES, ".gz"} - set(_SUFFIXES[self.source.kind]):
            self._require_suffix(_SUFFIXES[self.source.kind])

    def _require_suffix(self, suffixes: Sequence[str]) -> None:
        if self.destination.suffix.lower() not in suffixes:
            raise bad_input(
                "{file} cannot be written in the format that '{path}' names. End the name in one of {suffixes:list}.",
                file=self.source.name,
                path=self.destination,
                suffixes=suffixes,
            )


def _polars_cannot_copy(dtype: pl.DataType) -> bool:
    return is_interval(dtype) or any(
        int(digits) > 38 for digits in re.findall(r"Decimal\(precision=([0-9]+)", str(dtype))
    )


def _is_saturated(column: pl.Series) -> bool:
    """Tell whether polars has clipped an INT96 time to the last that nanoseconds can hold."""
    if column.dtype == pl.Struct:
        return any(map(_is_saturated, column.struct.unnest()))
    if column.dtype in (pl.List, pl.Array):
        return _is_saturated(column.explode(empty_as_null=True))
    return column.dtype == pl.Datetime and column.to_physical().max() == 2**63 - 1


def _append_delimited(
    table: DelimitedFile, decimal_comma: bool, name: str, values: Sequence[float], out: IO[bytes]
) -> None:
    layout, separator = table.layout, table.layout.separator
    blocks = [(each.lines[1:] - 1, each.fields, each.used_fields) for each in table.blocks()]
    lines, fields, used = map(np.concatenate, zip(*blocks, strict=True))
    # The new column follows the last that is in use, ahead of any separators that only trail.
    width = int(used.max(initial=table.width))

    def cell(text: str) -> str:
        plain = not any(char in text for char in f'{separator}"\r\n')
        return text if plain else '"' + text.replace('"', '""') + '"'

    def insert(line: str, text: str, fields: int) -> str:
        head, *trailing = line.rsplit(separator, max(fields - width, 0))
        return separator.join([head, *[""] * (width - fields), text, *trailing])

    def edits() -> Iterator[LineEdit]:
        last = layout.header.last
        length = len(layout.rows[last]) + layout.row_names
        yield (
            layout.records.lines[last + 1] - 1,
            partial(insert, text=_as_stored(cell(name), table.text), fields=length),
        )
        for line, length, value in zip(lines[used > 0].tolist(), fields[used > 0].tolist(), values, strict=True):
            text = "" if math.isnan(value) else repr(value)
            yield line, partial(insert, text=cell(text.replace(".", ",") if decimal_comma else text), fields=length)

    _copy(table.text, edits(), out)


def _append_json_lines(
    file: TextFile, lines: Sequence[int], name: str, values: Sequence[float], out: IO[bytes]
) -> None:
    key = _as_stored(json.dumps(name, ensure_ascii=file.encoding != "utf-8"), file)

    def insert(value: float, line: str) -> str:
        head, brace, tail = line.rpartition("}")
        comma = "" if head.rstrip().endswith("{") else ", "
        return f"{head}{comma}{key}: {'null' if math.isnan(value) else json.dumps(value)}{brace}{tail}"

    _copy(file, ((line, partial(insert, value)) for line, value in zip(lines, values, strict=True)), out)


def _lossless_encoding(file: TextFile) -> str:
    """Choose an encoding to copy in that gives every byte back. CP932 does not: some characters have two codes."""
    if file.encoding in ("utf-16", "utf-32"):
        # With its byte order named, the codec neither drops the byte-order mark nor writes another.
        is_big_endian = file.source.head().startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))
        return file.encoding + ("-be" if is_big_endian else "-le")
    return file.encoding if file.encoding.startswith(("utf-16", "utf-32")) else "latin-1"


def _as_stored(text: str, file: TextFile) -> str:
    """Spell a text so that writing it in the lossless encoding gives its bytes in the file's own."""
    try:
        return text.encode(file.encoding).decode("latin-1") if _lossless_encoding(file) == "latin-1" else text
    except UnicodeError:
        raise bad_input(
            "The name {name:quote} cannot be written in {encoding}, the file's encoding. Choose another name.",
            name=text,
            encoding=file.encoding,
        ) from None


def _copy(file: TextFile, edits: Iterator[LineEdit], out: IO[bytes]) -> None:
    """Copy a text file, applying edits that are in the order of its lines. Line endings stay as they are."""
    encoding = _lossless_encoding(file)
    with file.source.open() as stream, io.TextIOWrapper(stream, encoding, newline="") as lines:
        done = 0
        for number, change in edits:
            *untouched, line = itertools.islice(lines, number - done)
            body = line.rstrip("\r\n") if line.endswith(("\r", "\n")) else line.removesuffix("\x1a")
            out.write(("".join(untouched) + change(body) + line[len(body) :]).encode(encoding))
            done = number
        out.writelines(line.encode(encoding) for line in lines)


def _append_xlsx(book: Workbook, table: SheetTable, name: str, values: Sequence[float], out: IO[bytes]) -> None:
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
    """Return the first column to the right of every filled or merged cell from the header down."""
    last = table.last_merged_column

    def visit(row: XmlRow) -> None:
        nonlocal last
        if row.number >= table.header_row:
            last = max([last, *(cell.column for cell in row.cells if cell.filled)])

    walk_xlsx(io.BytesIO(xml), visit)
    return last + 1


def _spliced(xml: bytes, column: int, contents: dict[int, str | float]) -> bytes:
    """Insert a cell into each of these rows of a sheet's XML, and widen the sheet's stated dimension."""
    letters = xl_col_to_name(column)
    result = io.BytesIO()
    done = 0

    def visit(row: XmlRow) -> None:
        nonlocal done
        if row.number not in contents:
            return
        # An empty cell in that column, which only carries a format, is replaced.
        start = next((cell.start for cell in row.cells if cell.column >= column), row.end)
        end = next((cell.start for cell in row.cells if cell.column > column), row.end)
        first = row.cells[0].start
        result.write(xml[done : row.start] + _SPANS.sub(b"", xml[row.start : first]) + xml[first:start])
        result.write(_cell_xml(row.prefix, f"{letters}{row.number + 1}", contents[row.number]))
        done = end

    def widened(found: re.Match[bytes]) -> bytes:
        last: str = xl_col_to_name(max(column, column_number(found[2].decode())))
        return found[1] + last.encode()

    walk_xlsx(io.BytesIO(xml), visit)
    result.write(xml[done:])
    return _DIMENSION.sub(widened, result.getvalue(), count=1)


def _cell_xml(ns: str, reference: str, content: str | float) -> bytes:
    """Write one cell. `ns` is the sheet's namespace prefix."""
    if isinstance(content, str):
        text = escape(content, quote=False)
        cell = f'<{ns}c r="{reference}" t="inlineStr"><{ns}is><{ns}t>{text}</{ns}t></{ns}is></{ns}c>'
    else:
        cell = f'<{ns}c r="{reference}"><{ns}v>{content!r}</{ns}v></{ns}c>'
    return cell.encode("ascii", "xmlcharrefreplace")

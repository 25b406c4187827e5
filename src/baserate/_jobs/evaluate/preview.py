"""Reading some rows of every column of a file, when there are no column names to find its header by."""

import itertools
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import polars as pl

from baserate._reading.files import header, source
from baserate._reading.files.book import Workbook, open_workbook
from baserate._reading.files.columnar import is_interval, scan_columnar
from baserate._reading.files.delimited import TextLayout, find_layout
from baserate._reading.files.header import RowCells, TableHeader, is_blank, is_number
from baserate._reading.files.jsonl import json_objects
from baserate._reading.files.packages import package_head
from baserate._reading.files.source import COLUMNAR, COLUMNS, MIB, FileSource, empty_file
from baserate._reading.files.text import RecordBlock, TextFile, not_text
from baserate._reading.files.workbook import named_sheet, sheet_rows
from baserate._reading.frames import ColumnCells
from baserate._reading.request import SEPARATORS, FileOptions, Request
from baserate._reading.spelling import is_missing
from baserate._wording.messages import Note, msg
from baserate.errors import InputError

_MOST_ROWS, _LEAST_ROWS, _MOST_CELLS = 20_000, 20, 500_000
# This much is read from each end of a long text file. Together they fit in one block.
_END_BYTES = 3 * source.MIB
_HEADER_CANDIDATES = 30


@dataclass(frozen=True)
class Preview:
    """Some rows of each column. Unless it is `whole`, they are the first and the last, since files are often sorted."""

    columns: list[tuple[str, ColumnCells]]
    whole: bool
    notes: Sequence[Note] = ()
    sheet: str | None = None
    sheets: Sequence[str] = ()

    @property
    def height(self) -> int:
        return len(self.columns[0][1]) if self.columns else 0


def previews(source: FileSource, options: FileOptions) -> Generator[Preview]:
    """Yield a preview of the file, or of each sheet of a workbook that is not empty."""
    if source.kind == "workbook":
        with open_workbook(source) as book:
            names = book.names if options.sheet is None else [named_sheet(book.names, options.sheet)]
            yield from filter(None, (_preview_sheet(book, name) for name in names))
    elif source.kind in ("text", "jsonl"):
        yield _preview_text(source, options)
    elif source.kind in COLUMNAR:
        yield _preview_columnar(scan_columnar(source, ()))
    else:
        columns = package_head(source, options.encoding, _rows_to_read)
        yield Preview(
            list(columns.items()), all(len(cells) < _rows_to_read(len(columns)) for cells in columns.values())
        )


def _rows_to_read(width: int) -> int:
    """Return how many rows to look at in a table of this width."""
    return min(max(_MOST_CELLS // max(width, 1), _LEAST_ROWS), _MOST_ROWS)


def _preview_columnar(scan: pl.LazyFrame) -> Preview:
    scan = scan.select(pl.nth([i for i, dtype in enumerate(scan.collect_schema().dtypes()) if not is_interval(dtype)]))
    room = _rows_to_read(scan.collect_schema().len())
    frame = scan.head(room + 1).collect()
    if not (whole := len(frame) <= room):
        frame = pl.concat([frame.head(room // 2), scan.tail(room // 2).collect()])
    return Preview([(each.name, each) for each in frame], whole)


def _preview_text(source: FileSource, options: FileOptions) -> Preview:
    read = _preview_delimited if source.kind == "text" else _preview_json_lines
    if ends := _first_and_last_lines(source):
        # After an error the whole file is read, so that the message has the true line number.
        with suppress(InputError):
            return replace(read(ends, options), whole=False)
    return read(source, options)


def _first_and_last_lines(source: FileSource) -> FileSource | None:
    """Cut the middle out of a long text file, or return None if it is short or cannot be cut."""
    with source.open() as stream:
        head = stream.read(2 * _END_BYTES)
        # NUL bytes suggest UTF-16, which cannot be split into lines as bytes.
        if len(head) < 2 * _END_BYTES or b"\0" in head:
            return None
        lines = _with_quotes_closed(head[:_END_BYTES].splitlines(keepends=True)[:-1])
        if lines and not source.gzipped:
            stream.seek(-_END_BYTES, 2)
            lines += _with_quotes_closed(stream.read().splitlines(keepends=True)[:0:-1])[::-1]
    return replace(source, content=b"".join(lines), gzipped=False) if lines else None


def _with_quotes_closed(lines: list[bytes]) -> list[bytes]:
    """Keep the lines up to the last one that leaves no quote open."""
    quotes = itertools.accumulate(line.count(b'"') for line in lines)
    return lines[: max((i for i, count in enumerate(quotes, 1) if count % 2 == 0), default=len(lines))]


def _preview_json_lines(source: FileSource, options: FileOptions) -> Preview:
    text = TextFile(source, options.encoding)
    objects = (dict(pairs) for _, pairs in json_objects(text))
    rows = list(itertools.islice(objects, 1))
    room = _rows_to_read(len(rows[0]) if rows else 0)
    rows += itertools.islice(objects, room - 1)
    names = list(dict.fromkeys(name for row in rows for name in row))[:COLUMNS]
    del rows[(room := min(room, _rows_to_read(len(names)))) :]

    def cells(name: str) -> ColumnCells:
        found = [row.get(name) for row in rows]
        # Nested values are never shown, so any list stands for them.
        return pl.Series([[0]] * len(rows)) if any(isinstance(cell, tuple | list) for cell in found) else found

    return Preview([(name, cells(name)) for name in names], len(rows) < room, text.notes)


def _likely_header(rows: Sequence[RowCells]) -> Request:
    """Request the names in the first row with the most words. A title is too narrow to be taken for it."""
    named = [header.column_names(row) for row in rows[: source.HEADER_ROWS]]
    widths = [sum(map(bool, names)) for names in named]
    usual = Counter(filter(None, reversed(widths))).most_common(1)[0][0] if any(widths) else 0
    wide = [i for i, width in enumerate(widths) if 2 * width > usual][:_HEADER_CANDIDATES]
    if not wide:
        return Request((), ())
    at = max(wide, key=lambda i: sum(not is_missing(name) and not is_number(name) for name in named[i]))
    if len(named) > at + 2 and _completes(named[at], named[at + 1]) and any(map(is_number, named[at + 2])):
        at += 1
    # In a header over two rows, a cell that is merged down has its name in the upper.
    above = named[at - 1] if at and widths[at - 1] > 1 else []
    names = [name or upper for name, upper in itertools.zip_longest(named[at], above, fillvalue="")]
    return Request(list(filter(None, names)), ())


def _completes(upper: Sequence[str], lower: Sequence[str]) -> bool:
    """Tell whether a row of words names a column that the row above leaves out, as under a merged heading."""
    return not any(map(is_number, lower)) and any(b and not a for a, b in zip(upper, lower, strict=False))


def _named_columns(names: Sequence[str], rows: Sequence[RowCells]) -> list[tuple[str, ColumnCells]]:
    """Turn rows into the columns that have a name, without a row of units or footnotes."""
    rows = [row for row in rows if not is_blank(row)]
    remarks = header.RemarkFinder(rows[: header.SAMPLE_ROWS], {}, Request((), ()))
    if len(rows) > 1 and any(map(is_number, rows[1])) and remarks.is_units_row(rows[0]):
        del rows[0]
    rows = rows[: remarks.footnotes_start(rows)] if len(names) > 1 else rows
    return [(name, [row[i] if i < len(row) else "" for row in rows]) for i, name in enumerate(names) if name]


def _likely_separator(block: str, source: FileSource) -> str:
    """Return the separator that the file declares, or else the one that splits the most lines alike."""

    def split_at(mark: str | None) -> TextLayout:
        return find_layout(block, Request((), (), FileOptions(separator=mark)), source.name)

    def merit(mark: str) -> tuple[float, int]:
        fields = split_at(mark).records.fields
        width, lines = max(Counter(fields[fields > 1].tolist()).items(), key=lambda pair: pair[::-1], default=(0, 0))
        # Spaces also occur within values, so they count half.
        return lines / (2 if mark == " " else 1), width

    if not (found := split_at(None)).guessed:
        return found.separator
    # In a tie the comma loses, since it may be a decimal mark.
    return max([*reversed(SEPARATORS.values()), " "], key=merit)


def _preview_delimited(source: FileSource, options: FileOptions) -> Preview:
    text = TextFile(source, options.encoding)
    block, *more = list(itertools.islice(text.blocks(), 2)) or [""]
    if "\0" in block[:MIB]:
        raise not_text(source)
    split = FileOptions(separator=options.separator or _likely_separator(block, source))
    request = _likely_header(find_layout(block, Request((), (), split), source.name).rows)
    if not request.names:
        raise empty_file(source.name)
    layout = find_layout(block, replace(request, options=split), source.name)
    line = int(layout.records.lines[layout.header.last + 1])
    records = RecordBlock.of(block.split("\n", line - 1)[-1].encode(), layout.separator, line)[0]
    count, room = len(records.fields), _rows_to_read(records.fields.max(initial=1))
    parts = [records] if count <= room else [records.part(0, room // 2), records.part(count - room // 2)]
    rows, names = [row for part in parts for row in part.rows()], layout.names
    # R writes row names with no heading.
    if layout.separator != "," and rows and all(len(row) == len(names) + 1 and row[-1].strip() for row in rows):
        names = ["", *names]
    notes = list(text.notes)
    if any(not is_blank(row[len(names) :]) for row in rows):
        caution = msg("Some rows have more fields than the header, so values may stand under the wrong names.")
        notes.append(Note("irregular_rows", caution))
    return Preview(_named_columns(names, rows), not more and count <= room, notes)


def _preview_sheet(book: Workbook, name: str) -> Preview | None:
    sheet = book.sheet(name)
    top = list(itertools.islice(sheet_rows(sheet), min(_rows_to_read(sheet.width), source.HEADER_ROWS)))
    request = _likely_header(top)
    if not request.names:
        return None
    head, special = TableHeader.find(top, request), book.special_cells(sheet, set(range(len(top[0]))))
    first, last, half = head.last + 1, sheet.end[0] if sheet.end else 0, _rows_to_read(sheet.width) // 2
    rows = [
        row
        for i, row in enumerate(sheet_rows(sheet))
        if i >= first and (i < first + half or i > last - half) and i not in special.totals and i not in special.sums
    ]
    return Preview(_named_columns(head.names, rows), last - first < 2 * half, (), name, book.names)

"""CSV and its relatives, block by block. polars reads a regular block, and `records` reads any other."""

import bisect
import itertools
import re
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baserate._data.columns import Columns
from baserate._data.files.decoding import Text, count
from baserate._data.files.frames import series_categories
from baserate._data.files.header import Layout, find_layout, is_blank, settles
from baserate._data.files.numerals import EXACT_INTEGERS, NumberColumn, whole_if_possible
from baserate._data.files.records import RowChecks, after_header, long_fields, records, unclosed_quote
from baserate._data.files.request import Request
from baserate._data.files.source import Source
from baserate._text.messages import Message, Option, msg
from baserate._text.progress import progress
from baserate.errors import InputError

# Past this many columns polars spends more on each column than it saves on the rows.
_WIDE = 2000
# How many blocks polars works on while the next is read.
_AHEAD = 2
_PLAIN_NUMBER = re.compile(r"(-?[0-9]{1,15}(\.[0-9]+)?([eE][+-]?[0-9]+)?|NA|NaN|nan)?")

_T = TypeVar("_T")


@dataclass
class LineNumbers:
    """The line of each row, kept for each block, and as a range wherever no line was skipped."""

    starts: list[int] = field(default_factory=lambda: [0])
    lines: list[range | NDArray[np.int64]] = field(default_factory=list)

    def add(self, lines: range | NDArray[np.int64]) -> None:
        self.lines.append(lines)
        self.starts.append(self.starts[-1] + len(lines))

    def __call__(self, row: int) -> Message:
        block = bisect.bisect_right(self.starts, row) - 1
        return msg("line {n}", n=int(self.lines[block][row - self.starts[block]]))


@dataclass(frozen=True)
class Delimited:
    columns: Columns
    layout: Layout
    encoding: str
    decimal_comma: bool


class _NotPlain(Exception):
    """A column that began with plain numbers holds something else further down."""


def read_delimited(source: Source, request: Request) -> Delimited:
    with long_fields():
        try:
            return _read(source, request, trust_sample=True)
        except _NotPlain:
            pass
        return _read(source, request, trust_sample=False)


def _read(source: Source, request: Request, *, trust_sample: bool) -> Delimited:
    text = Text(source, request.options.encoding, request.names)
    with (
        progress(msg("Reading {file}", file=source.name), source.size) as advance,
        closing(text.blocks(advance)) as blocks,
    ):
        top = next(blocks, b"")
        layout = find_layout(top, request, source.name)
        positions = _positions(layout, request, text, top)
        numbers = [positions[name] for name in request.numbers]
        doubt_point = layout.hints_at_decimal_comma
        plain = {i for i in numbers if trust_sample and _starts_plain(layout, i, request.options.decimal, doubt_point)}
        plain -= {positions[name] for name in request.categories}
        body = _Body(layout, sorted(set(positions.values())), plain, RowChecks(layout, numbers))
        body.read(itertools.chain([after_header(top, layout)], blocks))
    notes = [*text.notes, *layout.notes, *body.checks.finish(text, body.line - 1)]

    frame = pl.concat(body.frames, rechunk=False)
    series = {name: frame[str(i)] for name, i in positions.items()}
    readers = {name: NumberColumn(name, body.where, request.options.decimal, doubt_point) for name in request.numbers}
    columns = Columns(
        {
            name: whole_if_possible(series[name].to_numpy()) if positions[name] in plain else reader.parse(series[name])
            for name, reader in readers.items()
        },
        {name: series_categories(series[name], name) for name in request.categories},
        body.where,
        (*notes, *(note for reader in readers.values() for note in reader.notes)),
    )
    decimal_comma = any(reader.decimal == "," for reader in readers.values())
    return Delimited(columns, layout, text.encoding or "utf-8", decimal_comma)


def _positions(layout: Layout, request: Request, text: Text, top: bytes) -> dict[str, int]:
    """Where the wanted columns are. If one is not there, the likely cause is named too."""
    try:
        return request.positions(layout.header)
    except InputError as error:
        if request.matches(layout.header) == len(request.names):
            raise
        if layout.last_line > layout.first_line and count(top, '"') % 2:
            raise unclosed_quote(layout.first_line) from None
        parts = [str(error), *(note.message for note in text.notes)]
        if layout.named == 1:
            parts.append(str(msg("If these are several columns, set the option {option}.", option=Option("separator"))))
        raise InputError(" ".join(parts)) from None


def _starts_plain(layout: Layout, column: int, decimal: str | None, doubt_point: bool) -> bool:
    """Whether polars may parse this column as floats, to judge by its first cells."""
    cells = [row[column] for row in layout.sample if column < len(row)]
    if decimal == "," or not all(map(_PLAIN_NUMBER.fullmatch, cells)):
        return False
    return decimal == "." or not doubt_point or any(settles(cell, ".") for cell in cells)


class _Body:
    """The wanted columns, gathered from the blocks below the header. Each is named by its position."""

    def __init__(self, layout: Layout, wanted: Sequence[int], plain: set[int], checks: RowChecks) -> None:
        self.layout, self.wanted, self.plain, self.checks = layout, wanted, plain, checks
        self.schema = {str(i): pl.Float64 if i in plain else pl.String for i in range(layout.fields)}
        self.heading = (layout.separator.join(self.schema) + "\n").encode()
        self.line = layout.last_line + 1
        self.frames: list[pl.DataFrame] = []
        self.where = LineNumbers()

    def read(self, blocks: Iterator[bytes]) -> None:
        with ThreadPoolExecutor(_AHEAD) as pool:
            started = _ahead((block, pool.submit(self._parsed, block)) for block in blocks)
            for block, parsed in started:
                frame = self._regular(block, parsed.result())
                if frame is None:
                    frame = self._carefully(block, (following for following, _ in started))
                if any((frame[str(i)].abs() >= EXACT_INTEGERS).any() for i in self.plain):
                    raise _NotPlain
                self.frames.append(frame)

    def _parsed(self, block: bytes) -> pl.DataFrame | None:
        if self.layout.padded or self.layout.fields > _WIDE or not block:
            return None
        try:
            # Every column is parsed, since choosing some would turn off the check for extra fields. The heading
            # keeps polars from judging the width, or seeing a compressed file, in the first row.
            return pl.read_csv(
                self.heading + block,
                separator=self.layout.separator,
                schema=self.schema,
                null_values={str(i): "NA" for i in self.plain} or None,
            )
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            return None

    def _regular(self, block: bytes, frame: pl.DataFrame | None) -> pl.DataFrame | None:
        """What polars read, if there is one row on each line and they all have the usual fields."""
        layout = self.layout
        if frame is None:
            return None
        quoted = b'"' in block
        if quoted and frame.height != count(block, "\n"):
            return None
        if any(frame.to_series(i).null_count() < frame.height for i in range(layout.named, layout.fields)):
            return None
        if frame.to_series(layout.named - 1).null_count() and self._has_short_row(block, frame.height, quoted=quoted):
            return None
        if self._may_have_blank_row(frame):
            return None
        self.where.add(range(self.line, self.line + frame.height))
        self.line += frame.height
        return frame.select(map(str, self.wanted))

    def _has_short_row(self, block: bytes, rows: int, *, quoted: bool) -> bool:
        """polars fills a short row with nulls. No row is long, so the count of separators tells."""
        codes = np.frombuffer(block, np.uint8)
        separators = codes == ord(self.layout.separator)
        if quoted:
            separators &= ~np.logical_xor.accumulate(codes == ord('"'))
        return bool(np.count_nonzero(separators) != rows * (self.layout.fields - 1))

    def _may_have_blank_row(self, frame: pl.DataFrame) -> bool:
        if any(not frame.to_series(i).null_count() for i in self.plain):
            return False
        for i in [*self.plain, *range(self.layout.named)]:
            cells = frame.to_series(i)
            frame = frame.filter(cells.is_null() if i in self.plain else cells.str.strip_chars().fill_null("") == "")
            if frame.is_empty():
                return False
        return True

    def _carefully(self, block: bytes, more: Iterator[bytes]) -> pl.DataFrame:
        named = self.checks.named
        cells: dict[int, list[str | None]] = {i: [] for i in self.wanted}
        lines = []
        for first, last, row in records(block, more, self.line, self.layout):
            self.line = last + 1
            if (not row or not row[0].strip()) and is_blank(row):
                continue
            if len(row) != named or last > first:
                self.checks.check(first, last, row)
            lines.append(first)
            for i, column in cells.items():
                column.append(row[i] if i < len(row) else None)
        self.where.add(np.array(lines, np.int64))
        frame = pl.DataFrame([pl.Series(str(i), column, pl.String) for i, column in cells.items()])
        try:
            return frame.with_columns(pl.col(str(i)).replace(["", "NA"], None).cast(pl.Float64) for i in self.plain)
        except pl.exceptions.InvalidOperationError:
            raise _NotPlain from None


def _ahead(items: Iterator[_T]) -> Iterator[_T]:
    """The items, each drawn a few steps before it is needed."""
    waiting = deque(itertools.islice(items, _AHEAD))
    while waiting:
        waiting.extend(itertools.islice(items, 1))
        yield waiting.popleft()

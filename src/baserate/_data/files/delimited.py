"""CSV and its relatives, block by block."""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from baserate._data.columns import Columns, at_line
from baserate._data.files import header, limits
from baserate._data.files.decoding import Text, not_text
from baserate._data.files.frames import columns_of
from baserate._data.files.layout import find_layout
from baserate._data.files.numerals import EXACT_INTEGERS, settles, whole_if_possible
from baserate._data.files.records import Records
from baserate._data.files.source import Source
from baserate._data.request import Request
from baserate._data.spelling import NoColumnError, find_column, is_missing
from baserate._stats.blocks import Array, pipelined
from baserate._text.messages import Message, Option, bad_input, msg
from baserate._text.note import Note
from baserate._text.progress import progress
from baserate.errors import InputError

_WHOLE = r"^\s*[<>+-]?[0-9]+$"
_FRACTION = r"^[0-9]+(\.[0-9]+|[eE][+-]?[0-9]+)? ?%?\s*$"
# A crash leaves whole sectors of zeros, which may have held any number of rows.
_HOLE = "\0" * 512
_TAIL_BYTES = 1 << 16


def _where(starts: list[int], lines: list[range | Array], row: int) -> Message:
    block = bisect.bisect_right(starts, row) - 1
    return at_line(lines[block][row - starts[block]])


def _joined(blocks: list[pl.Series]) -> pl.Series:
    """Floats become text again if some block holds more than numbers."""
    if len({block.dtype for block in blocks}) > 1:
        blocks = [b.cast(pl.String).str.strip_suffix(".0") if b.dtype.is_float() else b for b in blocks]
    return pl.concat(blocks)


def _unclosed_quote(line: int) -> InputError:
    return bad_input(
        'A quote (") on line {n} is not closed at the end of its field. Close or remove it; '
        'a quote inside a quoted field is written twice ("").',
        n=line,
    )


@dataclass(frozen=True)
class _Part:
    """A block's wanted cells and their lines; and the lines of its short rows."""

    frame: pl.DataFrame
    lines: range | Array
    short: Array


class Delimited:
    """A file whose layout is known. `named` counts the columns up to the last that has a name."""

    def __init__(self, source: Source, request: Request) -> None:
        self.source, self.request = source, request
        self.text = Text(source, request.options.encoding, request.names)
        top = next(self.text.blocks(), "")
        self.layout = layout = find_layout(top, request, source.name)
        copies = self._copies(top)
        self.positions = {name: places[0] for name, places in copies.items()}
        self.named = max(i + 1 for i, name in enumerate(layout.names) if name)
        self._numbers = [place for name in request.numbers for place in copies[name]]
        self._wanted = sorted({place for places in copies.values() for place in places})
        cells = [cell for row in layout.sample for cell in row]
        commas = any(settles(cell, ",") for cell in cells if "," in cell)
        self._points_only = layout.separator == "," and not commas
        self._floats = set(filter(self._has_points, self._numbers)) - {i for x in request.categories for i in copies[x]}
        self._usual = max(len(layout.names), min((len(row) for row in layout.sample if len(row) > 1), default=0))
        self._remarks = header.Remarks(layout.sample, self.positions, request)
        self.notes, first, lines = list(self.text.notes), layout.header.last + 1, layout.records.lines
        if layout.guessed and layout.separator != "," and len(layout.names) > 1:
            text = msg(
                "The columns were split at {separator:quote}. If that is wrong, set the option {option}.",
                separator=layout.separator,
                option=Option("separator"),
            )
            self.notes.append(Note("guessed_separator", text))
        if not all(map(header.is_blank, layout.rows[: layout.header.first])):
            self.notes.append(header.skipped_above(at_line(lines[layout.header.first])))
        if layout.row_names:
            text = msg("Every row has one more field than the header. The first was taken as its name, as R writes it.")
            self.notes.append(Note("irregular_rows", text))
        if layout.sample and self._remarks.are_units(layout.sample[0]):
            first = layout.rows.index(layout.sample[0], first) + 1
            self.notes.append(header.skipped_units(at_line(lines[first - 1])))
        self._first_line = int(lines[first])

    def _copies(self, top: str) -> dict[str, list[int]]:
        """Where the wanted columns are. If one is not there, the likely cause is named too."""
        layout, request = self.layout, self.request
        try:
            return request.copies(layout.names)
        except NoColumnError as error:
            if "\0" in top:
                raise not_text(self.source) from None
            if layout.ends_in_quotes and not layout.header.merit[0]:
                raise _unclosed_quote(layout.records.lines[-1]) from None
            hint = msg("If these are several columns, set the option {option}.", option=Option("separator"))
            parts = [error, *self.text.notes, *([hint] if layout.header.merit[1] == 1 else [])]
            raise NoColumnError(" ".join(map(str, parts)), error.header) from None

    def _has_points(self, column: int) -> bool:
        if self.request.options.decimal or self._points_only:
            return self.request.options.decimal != ","
        return any(settles(row[column], ".") for row in self.layout.sample if column < len(row))

    def blocks(self) -> Iterator[Records]:
        """The records between the header and the footnotes."""
        line, rest, held = self._first_line, b"", None
        with progress(msg("Reading {file}", file=self.source.name), self.source.size) as advance:
            for text in self.text.blocks(advance):
                if "\0" in text and _HOLE in text:
                    raise not_text(self.source)
                if held is not None:
                    yield held
                below = text if held is not None else text.split("\n", line - 1)[-1]
                held, rest, fault = Records.of(rest + below.encode(), self.layout.separator, line)
                line += held.height
                if fault or len(rest) > limits.LINE_BYTES:
                    raise _unclosed_quote(fault or line)
        if rest:
            raise _unclosed_quote(line)
        assert held is not None
        # Footnotes are looked for in the last lines alone, if a record starts there.
        cut = held.data.rfind(b"\n", 0, -_TAIL_BYTES) + 1
        if cut and held.data.count(b'"', cut) % 2 == 0:
            yield Records(held.data[:cut], held.separator, held.line)
            held = Records(held.data[cut:], held.separator, line - held.data.count(b"\n", cut))
        yield self._without_footnotes(held)

    def _without_footnotes(self, records: Records) -> Records:
        count = len(records.fields)
        start = max(count - min(header.SAMPLE_ROWS, limits.COLUMNS // records.fields.max(initial=1)), 0)
        end = start + self._remarks.footnotes_from(records.part(start).rows())
        self._end = records.lines[end], end < count
        return records.part(0, end)

    def _parsed(self, records: Records, columns: Sequence[int], *, strict: bool = False) -> pl.DataFrame | None:
        """With the numbers as floats, if that loses nothing."""
        with suppress(pl.exceptions.PolarsError):
            frame = records.cells(columns, self._floats, strict=strict)
            if not any((frame[str(i)].abs() >= EXACT_INTEGERS).any() for i in self._floats):
                return frame
        return None

    def _is_plain(self, records: Records, frame: pl.DataFrame) -> bool:
        """Whether each line is a whole row, given that none is too long. That spares finding the fields."""
        counted = None if b'"' in records.data else len(frame) * (frame.width - 1)
        if len(frame) != records.height or any(column.count() for column in frame.get_columns()[self.named :]):
            return False
        if frame[:, self.named - 1].null_count() and counted != records.count(records.separator):
            return False
        full = [frame[:, i] for i in [*self._floats, *self._wanted] if not frame[:, i].null_count()]
        return any(each.dtype.is_float() or each.str.contains(r"\S").all() for each in full)

    def _part(self, records: Records) -> _Part:
        frame, wanted = self._parsed(records, range(self._usual), strict=True), list(map(str, self._wanted))
        if frame is not None and b"\0" not in records.data and self._is_plain(records, frame):
            return _Part(frame[wanted], range(records.line, records.line + len(frame)), np.array([], int))
        frame = self._parsed(records, self._wanted) if frame is None else frame[wanted]
        frame = records.cells(self._wanted) if frame is None else frame
        if b"\0" in records.data and any(column.cast(pl.String).str.contains("\0").any() for column in frame):
            raise not_text(self.source)
        self._refuse_extra_fields(records)
        lines, kept = records.lines[:-1], records.used > 0
        several = np.flatnonzero(np.diff(records.lines) > 1).tolist()
        if line := next((lines[i] for i in several if self._holds_rows(records.text(i))), None):
            raise bad_input(
                "A quoted field that starts on line {n} takes in lines that look like rows. If they are rows, remove "
                "the stray quotes. If not, remove the line breaks from that field.",
                n=line,
            )
        return _Part(frame.filter(kept), lines[kept], lines[kept & (records.fields < self.named)])

    def _refuse_extra_fields(self, records: Records) -> None:
        beyond = records.used > self.named
        extra = beyond & (records.fields > len(self.layout.names))
        # A split number can also hide: under a column with no name, or by pushing out an empty last cell.
        if records.separator == "," and (long := beyond | (records.fields > self._usual)).any():
            for i in self._numbers:
                whole, fraction = records.cells([i, i + 1])
                split = whole.str.contains(_WHOLE) & fraction.str.contains(_FRACTION)
                extra |= long & split.fill_null(False).to_numpy()
        if extra.any():
            raise bad_input(
                "There are {n} fields on line {line}, but the header has {expected}. A decimal comma or a "
                "{separator:quote} inside a value may have split it. Put such values in quotes, or name every "
                "column, row names included.",
                n=records.fields[extra.argmax()],
                line=records.lines[extra.argmax()],
                expected=self.named,
                separator=records.separator,
            )

    def _holds_rows(self, record: str) -> bool:
        """Two stray quotes, such as ditto marks, make one valid field out of the rows between them."""

        def is_row(cells: list[str]) -> bool:
            if len(cells) < self.named or not header.is_blank(cells[self.named :]):
                return False
            if self._numbers:
                return all(header.is_number(cells[i]) or is_missing(cells[i]) for i in self._numbers)
            return all(any([cells[i]] == row[i : i + 1] for row in self.layout.sample) for i in self._wanted)

        return sum(is_row(line.split(self.layout.separator)) for line in record.replace('"', "").split("\n")) > 1

    def _notes_on(self, parts: list[_Part]) -> Iterator[Note]:
        short, (end, has_footnotes) = np.concatenate([part.short for part in parts]), self._end
        if has_footnotes:
            yield header.skipped_footnotes(at_line(end))
        elif short.tolist()[:2] == [end - 1] and not self.text.ends_in_newline:
            raise bad_input(
                "{file} seems to be truncated: it ends partway through line {n}. "
                "Copy it again, or complete or delete that line.",
                file=self.source.name,
                n=end - 1,
            )
        if len(short) and self.layout.guessed and self.layout.separator == " ":
            raise bad_input(
                "Line {n} has fewer fields than the header, and between spaces nothing shows which is empty. Save the "
                "file with commas or tabs.",
                n=short[0],
            )
        if len(short):
            text = msg(
                "Fields are lacking in {n:# row|# rows}, first on line {line}. They were taken to be the last "
                "columns, and empty. Check that no value has slipped into the wrong column.",
                n=len(short),
                line=short[0],
            )
            yield Note("irregular_rows", text)

    def read(self) -> tuple[Columns, bool]:
        """The wanted columns, and whether their numbers have decimal commas."""
        parts = list(pipelined(self._part, self.blocks()))
        notes, lines = [*self.notes, *self._notes_on(parts)], [part.lines for part in parts]
        where = partial(_where, [0, *itertools.accumulate(map(len, lines))], lines)
        read = {i: _joined([part.frame[str(i)] for part in parts]) for i in self._wanted}
        names = self.layout.names
        series = {name: read[find_column(name, names, lambda i, j: read[i].equals(read[j]))] for name in self.positions}
        columns, readers = columns_of(series, self.request, where, notes, has_points=self._points_only)
        floats = [name for name in columns.numbers if series[name].dtype.is_float()]
        numbers = {**columns.numbers, **{name: whole_if_possible(columns.numbers[name].values) for name in floats}}
        return replace(columns, numbers=numbers, header=self.layout.names), any(
            reader.decimal == "," for reader in readers
        )

"""Reading CSV and other delimited text: the layout from the first lines, then the cells block by block."""

import bisect
import io
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import polars as pl

from baserate._formulas.parallel import Array, pipelined
from baserate._reading.columns import Categories, Columns, at_line
from baserate._reading.files import header, source
from baserate._reading.files.header import SAMPLE_ROWS, TableHeader, is_blank
from baserate._reading.files.source import FileSource, empty_file, unreadable
from baserate._reading.files.text import RecordBlock, TextFile, not_text
from baserate._reading.frames import FEW_VALUES, categories_of, columns_of, joined_categories
from baserate._reading.numerals import EXACT_INTEGERS, shows_decimal_mark, whole_if_possible
from baserate._reading.request import SEPARATORS, Request
from baserate._reading.spelling import NoColumnError, find_column, find_columns, fold, is_missing
from baserate._wording.messages import Message, Note, Option, bad_input, msg, sentences
from baserate._wording.progress import progress
from baserate.errors import InputError

# The layout is found from about this many cells, or at most that many once short rows are padded.
_SAMPLE_CELLS, _MOST_CELLS = 50_000, 2_000_000
_LAYOUT_LINES = source.HEADER_ROWS + SAMPLE_ROWS

# The two halves of a number that was split at its decimal comma.
_WHOLE = r"^\s*[<>+-]?[0-9]+$"
_FRACTION = r"^[0-9]+(\.[0-9]+|[eE][+-]?[0-9]+)? ?%?\s*$"
# A crash leaves whole sectors of zeros, which may have held any number of rows.
_ZEROED_SECTOR = b"\0" * 512
_TAIL_BYTES = 1 << 16


@dataclass(frozen=True)
class TextLayout:
    """The separator and header of a file, with its first `records` and their cells as `rows`.

    `guessed` says that nobody gave the separator. With `row_names`, each row has a first field that the header lacks.
    """

    records: RecordBlock
    rows: list[list[str]]
    header: TableHeader
    guessed: bool
    ends_in_quotes: bool
    row_names: bool = False

    @property
    def separator(self) -> str:
        return self.records.separator

    @property
    def names(self) -> list[str]:
        return [""] * self.row_names + self.header.names

    @cached_property
    def sample(self) -> list[list[str]]:
        """The first rows under the header that are not blank."""
        return [row for row in self.rows[self.header.last + 1 :][:SAMPLE_ROWS] if not is_blank(row)]


def _layout_with(top: bytes, separator: str, request: Request, name: Message, *, guessed: bool) -> TextLayout:
    """Split the top of a file at one separator, and find the header among the rows."""
    records, rest, _ = RecordBlock.of(top, separator, 1)
    if separator != " " and (wide := records.fields > source.COLUMNS).any():
        text = msg(
            "line {n} has more columns than the limit of {limit:count}. Save only the columns that you need.",
            n=records.lines[wide.argmax()],
            limit=source.COLUMNS,
        )
        raise unreadable(name, text)
    padded_cells = np.maximum.accumulate(records.fields) * np.arange(1, len(records.fields) + 1)
    enough = max(int(records.fields.cumsum().searchsorted(_SAMPLE_CELLS)) + 1, 21)
    rows = records.part(0, min(enough, int(padded_cells.searchsorted(_MOST_CELLS)))).rows()
    return TextLayout(records, rows, TableHeader.find(rows, request), guessed, bool(rest))


def _has_row_names(layout: TextLayout, request: Request) -> bool:
    """Tell whether each row starts with a name that has no heading, as R's write.table saves them.

    A number split at its decimal comma, or a last column without a name, also adds a field, and must not pass.
    """
    sample, names = layout.sample, layout.header.names
    if {len(row) for row in sample} != {len(names) + 1} or len({row[0] for row in sample}) < len(sample):
        return False
    quoted = all(layout.records.text(i).startswith('"') for i in (layout.header.last, layout.rows.index(sample[0])))
    points = any(re.fullmatch(r"-?[0-9]*\.[0-9]+", cell) for row in sample for cell in row)
    quoted_like_r = quoted and (layout.separator != "," or (points and all(row[0].isdecimal() for row in sample)))
    # Without R's quotes, the sign is that the label's few values are found one column further on.
    label = next((i for i, name in enumerate(names) if fold(name) in map(fold, request.categories[:1])), None)
    shifted = False
    if label is not None:
        values_here = len({row[label] for row in sample})
        values_beside = len({row[label + 1] for row in sample})
        shifted = values_beside <= 3 and values_here > max(values_beside, 2 if len(sample) < 4 else 3)
    return (quoted_like_r or shifted) and any(row[-1].strip() for row in sample)


def find_layout(block: str, request: Request, name: Message) -> TextLayout:
    """Find the separator and the header in a file's first block."""
    lines = block.split("\n", _LAYOUT_LINES)[:-1]
    if not any(line.strip() for line in lines):
        raise empty_file(name)
    declared = re.fullmatch(r'"?sep=([\t -/:-@\[-`{-~])"?[,;\t]*\s*', lines[0], re.IGNORECASE)
    top = "\n".join(["" if declared else lines[0], *lines[1:], ""]).encode()
    if stated := request.options.separator or (declared and declared[1]):
        found = _layout_with(top, stated, request, name, guessed=False)
    else:
        found = _guess_layout(top, lines, request, name)
    return replace(found, row_names=_has_row_names(found, request))


def _guess_layout(top: bytes, lines: list[str], request: Request, name: Message) -> TextLayout:
    """Choose the separator that gives the best header. Spaces are tried only if no other finds every name."""
    split_at = partial(_layout_with, top, request=request, name=name, guessed=True)
    separators = [each for each in SEPARATORS.values() if each.encode() in top] or [","]
    found = max(map(split_at, separators), key=lambda layout: layout.header.rank)
    if found.header.matched < len(request.names):
        spaced = split_at(" ")
        if spaced.header.matched == len(request.names) and any(len(row) > 1 for row in spaced.sample[-3:]):
            found = spaced
    # With one column there is no separator to find, and a comma is a decimal mark.
    if len(found.header.names) == 1 and found.separator == ",":
        below = lines[found.records.lines[min(found.header.last + 1, len(found.rows))] - 1 :]
        if any(re.fullmatch(r"[^,]+,[0-9]+\D{0,4}", line) for line in below):
            return split_at(";")
    return found


def _line_of_row(starts: list[int], lines: list[range | Array], row: int) -> Message:
    """Name a row's line, from each block's first row and its rows' lines."""
    block = bisect.bisect_right(starts, row) - 1
    return at_line(lines[block][row - starts[block]])


class _GrowingColumn:
    """Joins a column's blocks. Floats are joined as they arrive, which frees their memory for the next blocks."""

    def __init__(self) -> None:
        self._floats = bytearray()
        self._texts: list[pl.Series] = []

    def add(self, block: pl.Series) -> None:
        if self._texts or not block.dtype.is_float():
            self._texts.append(block)
            return
        for chunk in block.get_chunks():
            self._floats += chunk.to_numpy().data

    def whole(self) -> pl.Series:
        """If any block had to be read as text, the floats of the others become text too."""
        floats = pl.Series(np.frombuffer(self._floats))
        if not self._texts:
            return floats
        blocks = [floats.fill_nan(None), *self._texts] if len(floats) else self._texts
        return pl.concat(b.cast(pl.String).str.strip_suffix(".0") if b.dtype.is_float() else b for b in blocks)


def _unclosed_quote(line: int) -> InputError:
    return bad_input(
        'A quote (") on line {n} is not closed at the end of its field. Close or remove it; '
        'a quote inside a quoted field is written twice ("").',
        n=line,
    )


@dataclass(frozen=True)
class _ParsedBlock:
    """The requested cells of a block, the line of each row, and the lines of the rows that are `short` of fields.

    The columns that are `coded` have left the frame.
    """

    frame: pl.DataFrame
    lines: range | Array
    short: Array
    coded: Mapping[str, Categories] = field(default_factory=dict)


class DelimitedFile:
    """A delimited file whose layout has been found. `width` counts its columns up to the last that has a name."""

    def __init__(self, source: FileSource, request: Request) -> None:
        self.source = source
        self.text = TextFile(source, request.options.encoding)
        top = next(self.text.utf8_blocks(), b"")
        first_lines = b"".join(itertools.islice(io.BytesIO(top), _LAYOUT_LINES))
        self.layout = layout = find_layout(first_lines.decode(), request, source.name)
        self.request = request = request.with_tickets(layout.names, layout.sample[0] if layout.sample else ())
        copies = self._find_columns(top)
        self.positions = {name: places[0] for name, places in copies.items()}
        self.width = max(i + 1 for i, name in enumerate(layout.names) if name)
        self._numbers = [place for name in request.numbers for place in copies[name]]
        self._wanted = sorted({place for places in copies.values() for place in places})
        decimal_commas = any(shows_decimal_mark(cell, ",") for row in layout.sample for cell in row if "," in cell)
        self._points_only = layout.separator == "," and not decimal_commas
        # polars parses these columns as floats, which is much faster than converting their text.
        categories = {place for name in request.categories for place in copies[name]}
        self._floats = set(filter(self._has_decimal_points, self._numbers)) - categories
        self._coded = [name for name in request.categories if self._is_plain_label(name, copies)]
        self._usual_fields = max(len(layout.names), min((len(row) for row in layout.sample if len(row) > 1), default=0))
        self._narrow = len({*self._wanted, self.width - 1}) < self.width
        self._remarks = header.RemarkFinder(layout.sample, self.positions, request)
        self._notes = list(self._layout_notes())
        first = layout.header.last + 1
        if layout.sample and self._remarks.is_units_row(layout.sample[0]):
            first = layout.rows.index(layout.sample[0], first) + 1
            self._notes.append(header.skipped_units(at_line(layout.records.lines[first - 1])))
        self._first_line = int(layout.records.lines[first])

    def _layout_notes(self) -> Iterator[Note]:
        layout = self.layout
        if layout.guessed and layout.separator != "," and len(layout.names) > 1:
            text = msg(
                "The columns were split at {separator:quote}. If that is wrong, set the option {option}.",
                separator=layout.separator,
                option=Option("separator"),
            )
            yield Note("guessed_separator", text)
        if not all(map(header.is_blank, layout.rows[: layout.header.first])):
            yield header.skipped_above(at_line(layout.records.lines[layout.header.first]))
        if layout.row_names:
            text = msg("Every row has one more field than the header. The first was taken as its name, as R writes it.")
            yield Note("irregular_rows", text)

    def _find_columns(self, top: bytes) -> dict[str, list[int]]:
        """Return every position of each requested name. If one is absent, the error also names the likely causes."""
        layout = self.layout
        try:
            return {name: find_columns(name, layout.names) for name in self.request.names}
        except NoColumnError as error:
            if b"\0" in top:
                raise not_text(self.source) from None
            if layout.ends_in_quotes and not layout.header.matched:
                raise _unclosed_quote(layout.records.lines[-1]) from None
            hints = [self.text.encoding_hint]
            if layout.header.width == 1:
                hints.append(msg("If these are several columns, set the option {option}.", option=Option("separator")))
            raise NoColumnError(sentences([error, *hints]), error.header) from None

    def _has_decimal_points(self, column: int) -> bool:
        if self.request.options.decimal or self._points_only:
            return self.request.options.decimal != ","
        return any(shows_decimal_mark(row[column], ".") for row in self.layout.sample if column < len(row))

    def _is_plain_label(self, name: str, copies: Mapping[str, list[int]]) -> bool:
        """Tell whether a column starts with few values, and nothing but `categories_of` needs its text."""
        place, request = copies[name][0], self.request
        uses = [each for other in (*request.numbers, *request.dates, *request.categories) for each in copies[other]]
        values = {row[place] for row in self.layout.sample if place < len(row)}
        return len(copies[name]) == uses.count(place) == 1 and name not in request.periods and len(values) <= FEW_VALUES

    def blocks(self) -> Iterator[RecordBlock]:
        """Yield the records between the header and the footnotes, block by block."""
        line, rest, held = self._first_line, b"", None
        with progress(msg("Reading {file}", file=self.source.name), self.source.size) as advance:
            for text in self.text.utf8_blocks(advance):
                if b"\0" in text and _ZEROED_SECTOR in text:
                    raise not_text(self.source)
                if held is not None:
                    yield held
                below = text if held is not None else text.split(b"\n", line - 1)[-1]
                held, rest, fault = RecordBlock.of(rest + below, self.layout.separator, line)
                line += held.line_count
                if fault or len(rest) > source.LINE_BYTES:
                    raise _unclosed_quote(fault or line)
        if rest:
            raise _unclosed_quote(line)
        assert held is not None
        # Only the last lines are searched for footnotes. They are split off, unless that would cut a quoted field.
        cut = held.data.rfind(b"\n", 0, -_TAIL_BYTES) + 1
        if cut and held.data.count(b'"', cut) % 2 == 0:
            yield RecordBlock(held.data[:cut], held.separator, held.line)
            held = RecordBlock(held.data[cut:], held.separator, line - held.data.count(b"\n", cut))
        yield self._without_footnotes(held)

    def _without_footnotes(self, records: RecordBlock) -> RecordBlock:
        """Drop the footnotes from the last block. Remember the line after the data, and whether there were any."""
        count = len(records.fields)
        start = max(count - min(header.SAMPLE_ROWS, source.COLUMNS // records.fields.max(initial=1)), 0)
        end = start + self._remarks.footnotes_start(records.part(start).rows())
        self._end_of_data = records.lines[end], end < count
        return records.part(0, end)

    def _parse_with_floats(
        self, records: RecordBlock, columns: Sequence[int], *, strict: bool = False
    ) -> pl.DataFrame | None:
        """Parse a block with its numbers as floats, or return None if that fails or could round an integer."""
        with suppress(pl.exceptions.PolarsError):
            frame = records.cells(columns, self._floats, strict=strict)
            if not any((frame[str(i)].abs() >= EXACT_INTEGERS).any() for i in self._floats):
                return frame
        return None

    def _is_one_row_per_line(self, records: RecordBlock, frame: pl.DataFrame) -> bool:
        """Tell whether each line is one complete row, given that none is too long. That spares locating the fields."""
        counted = None if b'"' in records.data else len(frame) * (frame.width - 1)
        if len(frame) != records.line_count or any(column.count() for column in frame.get_columns()[self.width :]):
            return False
        if frame[:, self.width - 1].null_count() and counted != records.count(records.separator):
            return False
        return self._has_no_blank_row(frame)

    def _has_no_blank_row(self, frame: pl.DataFrame) -> bool:
        full = [frame[str(i)] for i in [*self._floats, *self._wanted] if not frame[str(i)].null_count()]
        return any(each.dtype.is_float() or each.str.contains(r"\S").all() for each in full)

    def _parse_narrowly(self, records: RecordBlock) -> pl.DataFrame | None:
        """Parse only the wanted columns and the last, or return None unless each line proves to be one complete row.

        polars then overlooks extra fields. But if no row lacks its last field, each extra one is a separator too many.
        """
        last = self.width - 1
        if self._narrow and records.count(records.separator) == records.line_count * last:
            frame = self._parse_with_floats(records, [*self._wanted, last])
            if frame is not None and frame[str(last)].count() == records.line_count and self._has_no_blank_row(frame):
                return frame
        # The other blocks would probably fail too, and be parsed twice.
        self._narrow = False
        return None

    def _parse(self, records: RecordBlock) -> _ParsedBlock:
        """Parse and check one block."""
        wanted = list(map(str, self._wanted))
        frame, regular = self._parse_narrowly(records), True
        if frame is None:
            frame = self._parse_with_floats(records, range(self._usual_fields), strict=True)
            regular = frame is not None and self._is_one_row_per_line(records, frame)
        if frame is not None and regular and b"\0" not in records.data:
            return _ParsedBlock(frame[wanted], range(records.line, records.line + len(frame)), np.array([], int))
        frame = self._parse_with_floats(records, self._wanted) if frame is None else frame[wanted]
        if frame is None:
            frame = records.cells(self._wanted)
        if b"\0" in records.data and any(column.cast(pl.String).str.contains("\0").any() for column in frame):
            raise not_text(self.source)
        self._refuse_extra_fields(records)
        lines, kept = records.lines[:-1], records.used_fields > 0
        multiline = np.flatnonzero(np.diff(records.lines) > 1).tolist()
        if line := next((lines[i] for i in multiline if self._swallows_rows(records.text(i))), None):
            raise bad_input(
                "A quoted field that starts on line {n} takes in lines that look like rows. If they are rows, remove "
                "the stray quotes. If not, remove the line breaks from that field.",
                n=line,
            )
        return _ParsedBlock(frame.filter(kept), lines[kept], lines[kept & (records.fields < self.width)])

    def _refuse_extra_fields(self, records: RecordBlock) -> None:
        beyond = records.used_fields > self.width
        extra = beyond & (records.fields > len(self.layout.names))
        # Half of a split number may also land in a column without a name, or push out an empty last cell.
        if records.separator == "," and (long := beyond | (records.fields > self._usual_fields)).any():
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
                expected=self.width,
                separator=records.separator,
            )

    def _swallows_rows(self, record: str) -> bool:
        """Tell whether two stray quotes, such as ditto marks, have made one field out of the rows between them."""

        def is_row(cells: list[str]) -> bool:
            if len(cells) < self.width or not header.is_blank(cells[self.width :]):
                return False
            if self._numbers:
                return all(header.is_number(cells[i]) or is_missing(cells[i]) for i in self._numbers)
            return all(any([cells[i]] == row[i : i + 1] for row in self.layout.sample) for i in self._wanted)

        return sum(is_row(line.split(self.layout.separator)) for line in record.replace('"', "").split("\n")) > 1

    def _check_short_rows(self, parts: list[_ParsedBlock]) -> Iterator[Note]:
        """Yield the notes on footnotes and short rows. Refuse short rows that mean truncation or cannot be aligned."""
        short, (end, has_footnotes) = np.concatenate([part.short for part in parts]), self._end_of_data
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

    def _parse_and_code(self, records: RecordBlock) -> _ParsedBlock:
        """Parse a block, and code its labels at once: that is done in threads, and their text takes much memory."""
        block, places = self._parse(records), {name: str(self.positions[name]) for name in self._coded}
        coded = {name: categories_of(block.frame[place], name) for name, place in places.items()}
        return replace(block, frame=block.frame.drop(places.values()), coded=coded)

    def read(self) -> Columns:
        """Return the requested columns."""
        parts, growing = [], defaultdict[int, _GrowingColumn](_GrowingColumn)
        for part in pipelined(self._parse_and_code, self.blocks()):
            for column in part.frame:
                growing[int(column.name)].add(column)
            parts.append(replace(part, frame=pl.DataFrame()))
        notes, lines = [*self.text.notes, *self._notes, *self._check_short_rows(parts)], [part.lines for part in parts]
        where = partial(_line_of_row, [0, *itertools.accumulate(map(len, lines))], lines)
        read = {place: column.whole() for place, column in growing.items()}
        names = self.layout.names
        places = {name: find_column(name, names, lambda i, j: read[i].equals(read[j])) for name in self.positions}
        series = {name: read[place] for name, place in places.items() if name not in self._coded}
        coded = {name: joined_categories([part.coded[name] for part in parts]) for name in self._coded}
        columns, parsers = columns_of(series, self.request, where, notes, has_points=self._points_only, coded=coded)
        floats = [name for name in columns.numbers if series[name].dtype.is_float()]
        numbers = {**columns.numbers, **{name: whole_if_possible(columns.numbers[name].values) for name in floats}}
        decimal_comma = any(parser.decimal == "," for parser in parsers)
        return replace(columns, numbers=numbers, header=names, decimal_comma=decimal_comma)

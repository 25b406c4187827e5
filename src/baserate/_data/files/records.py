"""The careful way through delimited text: one record at a time, knowing its lines."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from baserate._data.files import limits
from baserate._data.files.decoding import Text, count
from baserate._data.files.header import Layout
from baserate._text.messages import msg
from baserate._text.note import Note
from baserate.errors import InputError

_WHOLE = re.compile(r"\s*[<>+-]?[0-9]+")
_FRACTION = re.compile(r"[0-9]+(\.[0-9]+|[eE][+-]?[0-9]+)? ?%?\s*")
_NUMBER = re.compile(r"\s*[+-]?[0-9]*[.,]?[0-9]+\s*")


@contextmanager
def long_fields() -> Iterator[None]:
    """The csv module's limit on a field is global, and lower than ours."""
    before = csv.field_size_limit(limits.LINE_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def after_header(block: bytes, layout: Layout) -> bytes:
    start = 0
    for _ in range(layout.last_line):
        start = block.index(b"\n", start) + 1
    return block[start:]


def records(block: bytes, more: Iterator[bytes], line: int, layout: Layout) -> Iterator[tuple[int, int, list[str]]]:
    """Each record of a block that starts at `line`, with its first and last lines.

    If the block ends inside quotes, the next one is taken from `more` and read as well.
    """
    available = count(block, "\n")

    def lines() -> Iterator[str]:
        nonlocal available
        yield from io.StringIO(block.decode(), newline="\n")
        for following in more:
            available += count(following, "\n")
            yield from io.StringIO(following.decode(), newline="\n")

    reader = csv.reader(lines(), delimiter=layout.separator, skipinitialspace=layout.padded, strict=True)
    done = 0
    try:
        while done < available:
            row = next(reader)
            yield line + done, line + reader.line_num - 1, row
            done = reader.line_num
    except csv.Error:
        raise unclosed_quote(line + done) from None


def unclosed_quote(line: int) -> InputError:
    return InputError(
        msg(
            'A quote (") on line {n} is not closed at the end of its field. Close or remove it; '
            'a quote inside a quoted field is written twice ("").',
            n=line,
        )
    )


class RowChecks:
    """Looks at the rows that do not match the header, whose cells may have slipped into the wrong columns."""

    def __init__(self, layout: Layout, numbers: Sequence[int]) -> None:
        self.layout = layout
        self.named = layout.named
        self.numbers = numbers
        self.short = self.first_short = self.last_short = self.swallowing = 0

    def check(self, first: int, last: int, row: list[str]) -> None:
        layout, named = self.layout, self.named
        if len(row) < named:
            self.short += 1
            self.first_short = self.first_short or first
            self.last_short = last
        elif self._has_extra(row):
            raise InputError(
                msg(
                    "There are {n} fields on line {line}, but the header has {expected}. A decimal comma or a "
                    "{separator:quote} inside a value may have split it. Put such values in quotes, or name every "
                    "column.",
                    n=len(row),
                    line=first,
                    expected=named,
                    separator=layout.separator,
                )
            )
        if last > first and not self.swallowing and self._holds_a_row(row):
            self.swallowing = first

    def _has_extra(self, row: list[str]) -> bool:
        layout, named = self.layout, self.named
        beyond = "".join(row[named:]).strip()
        if beyond and len(row) > len(layout.header):
            return True
        if layout.separator != ",":
            return False
        # A split number can also hide: under a column with no name, or by pushing out an empty last cell.
        return bool(beyond or len(row) > layout.fields) and any(
            i + 1 < len(row) and _WHOLE.fullmatch(row[i]) and _FRACTION.fullmatch(row[i + 1]) for i in self.numbers
        )

    def _holds_a_row(self, row: list[str]) -> bool:
        """Two stray quotes, such as ditto marks, make one valid field out of the rows between them."""
        for line in self.layout.separator.join(row).split("\n")[1:]:
            cells = line.split(self.layout.separator)
            if len(cells) >= self.named and all(_NUMBER.fullmatch(cells[i]) for i in self.numbers):
                return True
        return False

    def finish(self, text: Text, last_line: int) -> list[Note]:
        if self.short == 1 and self.last_short == last_line and not text.ends_in_newline:
            raise InputError(
                msg(
                    "{file} seems to be truncated: it ends partway through line {n}. "
                    "Copy it again, or complete or delete that line.",
                    file=text.source.name,
                    n=last_line,
                )
            )
        notes = []
        if self.short:
            message = msg(
                "Fields are lacking in {n:# row|# rows}, first on line {line}. They were taken to be the last "
                "columns, and empty. Check that no value has slipped into the wrong column.",
                n=self.short,
                line=self.first_short,
            )
            notes.append(Note("irregular_rows", message))
        if self.swallowing:
            message = msg(
                "A quoted field that starts on line {n} takes in lines that look like rows. "
                "If they are rows, remove the stray quotes.",
                n=self.swallowing,
            )
            notes.append(Note("irregular_rows", message))
        return notes

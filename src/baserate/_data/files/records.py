"""Delimited text as records. polars parses their cells; this adds what it cannot tell: their lines and lengths."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from baserate._stats.blocks import Array

_LF, _QUOTE = ord("\n"), ord('"')


def _mended(data: bytes, separator: str) -> tuple[bytes, list[int]]:
    """Quote the fields that polars would misread, such as 5" wide. Also gives the line of each unclosed quote."""
    end, inside = re.escape(separator) + r"\n", '"(?:[^"]++|"")*+'
    faults: list[int] = []
    field = rf'(?<![^{end}])(?: *+({inside}")(?=[{end}])|({inside}\Z)|[^{end}"]*+"[^{end}]*+)'
    if separator == " ":
        field += "|(?<![^ \n]) +"

    def mend(found: re.Match[bytes]) -> bytes:
        if found.lastindex or not found[0].strip():
            return found[1] or found[2] or b""
        if found[0].startswith(b'"') and not faults:
            faults.append(data.count(b"\n", 0, found.start()))
        return b'"' + found[0].replace(b'"', b'""') + b'"'

    return re.sub(field.encode(), mend, data), faults


def _is_regular(data: bytes, separator: str) -> bool:
    if separator == " " and (b"  " in data or b"\n " in data or data.startswith(b" ")):
        return False
    if b'"' not in data:
        return True
    codes = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(codes == _QUOTE)
    quotes[0::2] -= 1
    quotes[1::2] += 1
    outer = codes.take(quotes)
    return len(quotes) % 2 == 0 and bool(((outer == ord(separator)) | (outer == _LF) | (outer == _QUOTE)).all())


@dataclass(frozen=True, eq=False)
class Records:
    """Lines from `line` on, with their quotes in order. The last record may still be open."""

    data: bytes
    separator: str
    line: int

    @classmethod
    def of(cls, data: bytes, separator: str, line: int) -> tuple["Records", bytes, int | None]:
        """Also what is left of a record that is still open, and the first line with a quote that is wrongly closed."""
        if _is_regular(data, separator):
            return cls(data, separator, line), b"", None
        data, faults = _mended(data, separator)
        end = cls(data, separator, line).starts[-1]
        return cls(data[:end], separator, line), data[end:], line + faults[0] if faults else None

    def count(self, char: str) -> int:
        return int(np.count_nonzero(np.frombuffer(self.data, np.uint8) == ord(char)))

    @cached_property
    def height(self) -> int:
        return self.count("\n")

    @cached_property
    def _marks(self) -> tuple[Array, Array, Array]:
        """Where each field ends; then how many fields, and how many lines, lie before each record and the end."""
        codes = np.frombuffer(self.data, np.uint8)
        bounds = np.flatnonzero((codes == ord(self.separator)) | (codes == _LF) | (codes == _QUOTE))
        breaks, quotes = codes.take(bounds) == _LF, codes.take(bounds) == _QUOTE
        outside = ~(np.logical_xor.accumulate(quotes) | quotes)
        edges, lines = (np.r_[0, np.flatnonzero(each) + 1] for each in (breaks[outside], outside[breaks]))
        return bounds[outside], edges, lines

    @cached_property
    def starts(self) -> Array:
        return np.asarray(np.r_[-1, self._marks[0]].take(self._marks[1]) + 1)

    @cached_property
    def fields(self) -> Array:
        return np.diff(self._marks[1])

    @cached_property
    def lines(self) -> Array:
        return self._marks[2] + self.line

    def part(self, start: int, stop: int | None = None) -> "Records":
        ends = self.starts[start : None if stop is None else stop + 1]
        return Records(self.data[ends[0] : ends[-1]], self.separator, int(self.lines[start]))

    def text(self, record: int) -> str:
        return self.data[self.starts[record] : self.starts[record + 1]].decode()

    @cached_property
    def used(self) -> Array:
        """Each record's fields up to the last that is not blank."""
        filled = np.ones(256, bool)
        filled[list(b' \t\n"' + self.separator.encode())] = False
        data = self.data.replace("\u3000".encode(), b"   ").replace("\xa0".encode(), b"  ")
        places = np.r_[-1, np.flatnonzero(filled.take(np.frombuffer(data, np.uint8)))]
        last = places[places.searchsorted(self.starts[1:]) - 1]
        return np.where(last < self.starts[:-1], 0, self._marks[0].searchsorted(last) - self._marks[1][:-1] + 1)

    def cells(self, columns: Sequence[int], floats: Collection[int] = (), *, strict: bool = False) -> pl.DataFrame:
        """Named by their positions, with a null where a record ends. With `strict`, one that goes on is an error."""
        schema = {str(i): pl.Float64 if i in floats else pl.String for i in range(max(columns) + 1)}
        # A heading keeps polars from judging the width, or seeing a compressed file, in the first record.
        return pl.read_csv(
            (self.separator.join(schema) + "\n").encode() + self.data,
            separator=self.separator,
            columns=None if strict else sorted(set(columns)),
            schema=schema,
            null_values={str(i): "NA" for i in floats} or None,
            truncate_ragged_lines=not strict,
        )

    def rows(self) -> list[list[str]]:
        rows = self.cells(range(self.fields.max(initial=1))).rows()
        return [[cell or "" for cell in row[:n]] for row, n in zip(rows, self.fields.tolist(), strict=True)]

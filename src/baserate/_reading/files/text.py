"""Decoding a text file into blocks of whole lines, and splitting those into delimited records."""

import codecs
import io
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from baserate._formulas.parallel import Array, spans
from baserate._reading.files import source
from baserate._reading.files.source import LINE_BYTES, FileSource, line_too_long, unreadable
from baserate._wording.messages import Message, Note, Option, msg
from baserate.errors import InputError

BLOCK_BYTES = 8 * source.MIB

# The encoding is guessed from this many bytes, which start a little before the first that is not ASCII.
SAMPLE_BYTES, _LEADING_BYTES = source.MIB, 256
# A scan of this many bytes stays in the CPU cache.
_CACHED_BYTES = source.MIB // 4
_CR, _LF, _QUOTE = ord("\r"), ord("\n"), ord('"')


class TextFile:
    """A text file in the given encoding, or else in a guessed one."""

    def __init__(self, source: FileSource, encoding: str | None) -> None:
        self.source, self.ends_in_newline = source, True
        self._encoding, self._guessed = encoding, encoding is None

    @property
    def encoding(self) -> str:
        """A guess may read the whole file, so it is put off until it matters."""
        self._encoding = self._encoding or _guess_encoding(self.source)
        return self._encoding

    @property
    def notes(self) -> list[Note]:
        return [Note("guessed_encoding", self.encoding_hint)] if self._guessed and self.encoding != "utf-8" else []

    @property
    def encoding_hint(self) -> Message:
        return msg(
            "The text was read as {encoding}. If it looks garbled, set the option {option}.",
            encoding=self.encoding,
            option=Option("encoding"),
        )

    def blocks(self, advance: Callable[[float], None] = lambda amount: None) -> Iterator[str]:
        """Yield blocks of whole lines, each ending in LF. `advance` is called with the number of bytes read."""
        return map(bytes.decode, self.utf8_blocks(advance))

    def utf8_blocks(self, advance: Callable[[float], None] = lambda amount: None) -> Iterator[bytes]:
        """Yield the same blocks as UTF-8."""
        try:
            for number, block in enumerate(self._as_utf8(advance)):
                start = 0
                while len(block) - start > LINE_BYTES + 1:
                    start = block.rfind(b"\n", start, start + LINE_BYTES + 1) + 1
                    if not start:
                        raise line_too_long(self.source.name)
                # DOS ended a file with Ctrl-Z.
                if whole := block.removeprefix(b"" if number else codecs.BOM_UTF8).removesuffix(b"\x1a"):
                    self.ends_in_newline = whole.endswith(b"\n")
                    yield whole if self.ends_in_newline else whole + b"\n"
        except UnicodeError:
            raise self._decoding_error() from None

    def _as_utf8(self, advance: Callable[[float], None]) -> Iterator[bytes]:
        """Pass on the blocks that are UTF-8 with LF or CRLF, and decode the file from the first that is not."""
        start = 0
        with self.source.open_raw() as raw:
            while not self.source.gzipped:
                # The end is found first, since appending the rest of a line would copy the block.
                raw.seek(start + BLOCK_BYTES)
                size = BLOCK_BYTES + len(raw.readline(LINE_BYTES + 2))
                raw.seek(start)
                if not (block := raw.read(size)):
                    self._encoding = self._encoding or "utf-8"
                    return
                if not self._needs_no_decoder(block):
                    break
                yield block.replace(b"\r", b"")
                advance(len(block))
                start += len(block)
        yield from map(str.encode, self._decoded("strict", advance, start))

    def _needs_no_decoder(self, block: bytes) -> bool:
        if b"\r" in block and _has_lone_cr(block):
            return False
        if block.isascii():
            # Zeros may be halves of UTF-16. Every other encoding that can be guessed agrees with ASCII.
            return self._encoding in (None, "utf-8") and b"\0" not in block
        # A line beyond the limit may have been cut inside a character.
        return self.encoding == "utf-8" and block.endswith(b"\n") and bool(block.decode())

    def _decoded(self, errors: str, advance: Callable[[float], None], done: int = 0) -> Iterator[str]:
        with self.source.open_raw() as raw:
            raw.seek(done)
            with io.TextIOWrapper(self.source.decompressed(raw), self.encoding, errors) as text:
                while block := text.read(BLOCK_BYTES):
                    yield block + text.readline(LINE_BYTES + 2)
                    advance(raw.tell() - done)
                    done = raw.tell()

    def _decoding_error(self) -> InputError:
        """Read the file again to find the first line that does not decode."""
        line = 1
        try:
            for block in self._decoded("replace", lambda amount: None):
                line += block.partition("\ufffd")[0].count("\n")
                if "\ufffd" in block:
                    break
        except UnicodeError:
            # Python's utf-16 and utf-32 refuse a file that has no byte-order mark.
            return not_text(self.source)
        if "\0" in block:
            return not_text(self.source)
        text = msg(
            "line {n} is not valid {encoding}. Save the file again as UTF-8, or name its encoding, such as {option}.",
            n=line,
            encoding=self.encoding,
            option=Option("encoding", "cp1252" if self.encoding == "cp932" else "cp932"),
        )
        return unreadable(self.source.name, text)


def _has_lone_cr(block: bytes) -> bool:
    codes = np.frombuffer(block, np.uint8)
    lone = ((codes[part] == _CR) & (codes[1:][part] != _LF) for part in spans(len(codes) - 1, _CACHED_BYTES))
    return block.endswith(b"\r") or any(map(np.any, lone))


def not_text(source: FileSource) -> InputError:
    text = msg(
        "it is corrupt, or not in a known format. Save it again as CSV, xlsx or Parquet. If it is text, name its "
        "encoding, such as {option}.",
        option=Option("encoding", "utf-16-le" if b"\0" in source.head() else "utf-8"),
    )
    return unreadable(source.name, text)


def _guess_encoding(source: FileSource) -> str:
    if not (sample := _non_ascii_sample(source)):
        return "utf-8"
    import charset_normalizer

    candidates = ["utf_8", "cp932", "cp1252", "utf_16", "utf_32"]
    matches = charset_normalizer.from_bytes(sample, cp_isolation=candidates, threshold=1.0)
    if not matches:
        raise not_text(source)
    # They come best first. Bytes are hardly ever valid UTF-8 by chance, so that match wins whatever its rank.
    best = min(matches, key=lambda match: match.encoding != "utf_8")
    return codecs.lookup(best.encoding).name


def _non_ascii_sample(source: FileSource) -> bytes:
    """Return the bytes to guess the encoding from, or none if the file is all ASCII.

    charset_normalizer judges a few short stretches, the first at the start, and needs all the bytes to decode.
    """
    with source.open() as stream:
        while (block := stream.read(BLOCK_BYTES)).isascii():
            # A line beyond the limit is refused later, so there is no need to read to its end.
            if not block or (len(block) > LINE_BYTES and b"\n" not in block and b"\r" not in block):
                return b""
        first = int((np.frombuffer(block, np.uint8) > 127).argmax())
        sample = block[max(first - _LEADING_BYTES, 0) :][:SAMPLE_BYTES]
        sample += stream.read(SAMPLE_BYTES - len(sample))
    if len(sample) < SAMPLE_BYTES:
        return sample
    # In every candidate encoding, a character ends where two ASCII bytes end at a multiple of four.
    ends = (end for end in range(SAMPLE_BYTES, 0, -4) if sample[end - 2 : end].isascii())
    return sample[: next(ends, SAMPLE_BYTES)]


def _requoted(data: bytes, separator: str) -> tuple[bytes, list[int]]:
    """Quote the fields that polars would misread, such as 5" wide. Also return the line of the first stray quote."""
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


def _has_regular_quotes(data: bytes, separator: str) -> bool:
    """Tell whether every quote is at the edge of a field or doubled, so that polars can read the bytes as they are."""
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
class RecordBlock:
    """Consecutive records of a delimited file, as UTF-8 with regular quotes. The first is on the file's `line`."""

    data: bytes
    separator: str
    line: int

    @classmethod
    def of(cls, data: bytes, separator: str, line: int) -> tuple["RecordBlock", bytes, int | None]:
        """Return the complete records, the bytes of an unfinished last one, and the line of a stray quote, if any."""
        if _has_regular_quotes(data, separator):
            return cls(data, separator, line), b"", None
        data, faults = _requoted(data, separator)
        end = cls(data, separator, line).starts[-1]
        return cls(data[:end], separator, line), data[end:], line + faults[0] if faults else None

    def count(self, char: str) -> int:
        codes = np.frombuffer(self.data, np.uint8)
        return sum(int(np.count_nonzero(codes[part] == ord(char))) for part in spans(len(codes), _CACHED_BYTES))

    @cached_property
    def line_count(self) -> int:
        return self.count("\n")

    @cached_property
    def _boundaries(self) -> tuple[Array, Array, Array]:
        """The offset of each field's end, and the numbers of fields and of lines before each record and the end."""
        codes = np.frombuffer(self.data, np.uint8)
        bounds = np.flatnonzero((codes == ord(self.separator)) | (codes == _LF) | (codes == _QUOTE))
        breaks, quotes = codes.take(bounds) == _LF, codes.take(bounds) == _QUOTE
        outside = ~(np.logical_xor.accumulate(quotes) | quotes)
        fields_before = np.r_[0, np.flatnonzero(breaks[outside]) + 1]
        lines_before = np.r_[0, np.flatnonzero(outside[breaks]) + 1]
        return bounds[outside], fields_before, lines_before

    @cached_property
    def starts(self) -> Array:
        """The offset of each record, and then of the end."""
        return np.asarray(np.r_[-1, self._boundaries[0]].take(self._boundaries[1]) + 1)

    @cached_property
    def fields(self) -> Array:
        """The number of fields in each record."""
        return np.diff(self._boundaries[1])

    @cached_property
    def lines(self) -> Array:
        """The file's line on which each record starts, and then the line after the last."""
        return self._boundaries[2] + self.line

    def part(self, start: int, stop: int | None = None) -> "RecordBlock":
        ends = self.starts[start : None if stop is None else stop + 1]
        return RecordBlock(self.data[ends[0] : ends[-1]], self.separator, int(self.lines[start]))

    def text(self, record: int) -> str:
        return self.data[self.starts[record] : self.starts[record + 1]].decode()

    @cached_property
    def used_fields(self) -> Array:
        """The number of fields in each record, without its trailing blank ones."""
        filled = np.ones(256, bool)
        filled[list(b' \t\n"' + self.separator.encode())] = False
        data = self.data.replace("\u3000".encode(), b"   ").replace("\xa0".encode(), b"  ")
        places = np.r_[-1, np.flatnonzero(filled.take(np.frombuffer(data, np.uint8)))]
        last = places[places.searchsorted(self.starts[1:]) - 1]
        return np.where(
            last < self.starts[:-1], 0, self._boundaries[0].searchsorted(last) - self._boundaries[1][:-1] + 1
        )

    def _needs_no_header(self, width: int) -> bool:
        """Tell whether polars reads the bytes rightly without a header line, which takes a copy of them to add.

        It takes the width from the first record, drops a byte-order mark, and mistakes x^ for compressed data.
        """
        first = re.match(rb'(?=[!-wyz])[^"\n]*+("[^"\n]*+"[^"\n]*+)*+\n', self.data)
        return first is not None and b"".join(first[0].split(b'"')[::2]).count(self.separator.encode()) == width - 1

    def cells(self, columns: Sequence[int], floats: Collection[int] = (), *, strict: bool = False) -> pl.DataFrame:
        """Parse these columns, named by position and null past a record's end. `strict` refuses longer records."""
        schema = {str(i): pl.Float64 if i in floats else pl.String for i in range(max(columns) + 1)}
        bare = self._needs_no_header(len(schema))
        return pl.read_csv(
            self.data if bare else (self.separator.join(schema) + "\n").encode() + self.data,
            has_header=not bare,
            separator=self.separator,
            columns=None if strict else sorted(set(columns)),
            schema=schema,
            # Each of these two slows polars by a tenth, so it is asked for only if the block could need it.
            quote_char='"' if b'"' in self.data else None,
            null_values={str(i): "NA" for i in floats} if floats and b"N" in self.data else None,
            truncate_ragged_lines=not strict,
        )

    def rows(self) -> list[list[str]]:
        rows = self.cells(range(self.fields.max(initial=1))).rows()
        return [[cell or "" for cell in row[:n]] for row, n in zip(rows, self.fields.tolist(), strict=True)]

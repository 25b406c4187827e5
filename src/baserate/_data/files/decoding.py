"""Text in any encoding and with any line ending, as blocks of whole UTF-8 lines that end in LF or CRLF."""

import codecs
import gzip
import io
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import IO

import numpy as np

from baserate._data.files import limits
from baserate._data.files.source import Source, long_line
from baserate._text.messages import Option, msg
from baserate._text.note import Note
from baserate.errors import InputError

BLOCK_BYTES = 8 * limits.MIB

_SAMPLE_LINES = 2000
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class Text:
    """One pass over a text file. Its encoding stays open until the first byte that is not ASCII."""

    def __init__(self, source: Source, encoding: str | None, names: Sequence[str]) -> None:
        self.source = source
        self.names = names
        self.given = encoding
        self.encoding = _announced(source.head(), encoding)
        self.ends_in_newline = True

    @property
    def notes(self) -> list[Note]:
        if self.encoding in (None, "utf-8") or self.encoding.startswith(self.given or "?"):
            return []
        text = msg(
            "The text was read as {encoding}. If it looks garbled, set the option {option}.",
            encoding=self.encoding,
            option=Option("encoding"),
        )
        return [Note("guessed_encoding", text)]

    def blocks(self, advance: Callable[[float], None] = lambda amount: None) -> Generator[bytes]:
        rest, first = b"", True
        for chunk in self._chunks(advance):
            block = rest + (chunk.removeprefix(codecs.BOM_UTF8) if first else chunk)
            first = False
            if b"\0" in chunk:
                raise self._not_text()
            # A final CR waits, in case an LF follows it.
            end = block.rfind(b"\n") + 1
            end = max(end, block.rfind(b"\r", end, -1) + 1)
            block, rest = _without_lone_cr(block[:end]), block[end:]
            if len(rest) > limits.LINE_BYTES or _has_long_line(block):
                raise long_line(self.source.name)
            if block:
                yield block
        # DOS ended a file with Ctrl-Z.
        if rest := rest.removesuffix(b"\x1a"):
            self.ends_in_newline = rest.endswith(b"\r")
            yield _without_lone_cr(rest + b"\n")

    def _chunks(self, advance: Callable[[float], None]) -> Iterator[bytes]:
        decoder = None
        with self.source.packed() as packed:
            stream: IO[bytes] | gzip.GzipFile = gzip.GzipFile(fileobj=packed) if self.source.gzipped else packed
            done = 0
            try:
                while chunk := stream.read(BLOCK_BYTES):
                    # Ending on a whole line spares copies later, and gives a guess whole characters.
                    chunk += stream.readline(limits.LINE_BYTES)
                    advance(packed.tell() - done)
                    done = packed.tell()
                    if not decoder and self.encoding in (None, "utf-8") and chunk.isascii():
                        yield chunk
                        continue
                    if not self.encoding and b"\0" in chunk:
                        raise self._not_text()
                    self.encoding = self.encoding or _guess(chunk, self.names)
                    decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                    yield decoder.decode(chunk).encode()
                if decoder:
                    yield decoder.decode(b"", final=True).encode()
            except UnicodeError:
                raise InputError(
                    msg(
                        "Cannot read {file}: line {n} is not valid {encoding}. Save the file again as UTF-8, "
                        "or name its encoding, such as {option}.",
                        file=self.source.name,
                        n=self._bad_line(),
                        encoding=self.encoding,
                        option=Option("encoding", "cp1252" if self.encoding == "cp932" else "cp932"),
                    )
                ) from None

    def _not_text(self) -> InputError:
        return InputError(
            msg(
                "Cannot read {file}: it is corrupt, or not in a known format. Save it again as CSV, xlsx or "
                "Parquet. If it is text, name its encoding, such as {option}.",
                file=self.source.name,
                option=Option("encoding", "utf-16-le"),
            )
        )

    def _bad_line(self) -> int:
        line = 1
        with self.source.open() as stream, io.TextIOWrapper(stream, self.encoding, errors="replace") as text:
            while chunk := text.read(BLOCK_BYTES):
                good, bad, _ = chunk.partition("\ufffd")
                line += good.count("\n")
                if bad:
                    break
        return line


def count(block: bytes, char: str) -> int:
    """As `bytes.count`, several times faster."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(char)))


def _without_lone_cr(block: bytes) -> bytes:
    if b"\r" not in block:
        return block
    codes = np.frombuffer(block, np.uint8)
    if block.endswith(b"\r") or ((codes[:-1] == ord("\r")) & (codes[1:] != ord("\n"))).any():
        return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return block


def _has_long_line(block: bytes) -> bool:
    start = 0
    while len(block) - start > limits.LINE_BYTES:
        start = block.rfind(b"\n", start, start + limits.LINE_BYTES + 1) + 1
        if not start:
            return True
    return False


def _announced(head: bytes, given: str | None) -> str | None:
    """The encoding that a byte-order mark, the user or the zero bytes of UTF-16 declare, in that order."""
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    if given not in (None, "utf-16"):
        return "utf-32-le" if given == "utf-32" else given
    even, odd = head[::2].count(0), head[1::2].count(0)
    if given or max(even, odd) > max(4 * min(even, odd), len(head) // 20):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _decoded(data: bytes, encoding: str) -> str | None:
    try:
        return codecs.getincrementaldecoder(encoding)().decode(data)
    except UnicodeError:
        return None


def _guess(chunk: bytes, names: Sequence[str]) -> str:
    if _decoded(chunk + b"\n" * (len(chunk) < BLOCK_BYTES), "utf-8") is not None:
        return "utf-8"
    lines = [line for line in chunk.splitlines() if not line.isascii()][:_SAMPLE_LINES]
    # Damaged UTF-8 is refused at its bad line. Read as anything else, all the good lines would be garbled.
    if 2 * sum(_decoded(line + b"\n", "utf-8") is not None for line in lines) >= len(lines):
        return "utf-8"
    sample = b"\n".join(lines) + b"\n"
    japanese, western = sample.decode("cp932", "replace"), sample.decode("cp1252", "replace")
    for name in map(str, names):
        if (name in japanese) != (name in western) and not name.isascii():
            return "cp932" if name in japanese else "cp1252"
    return "cp932" if _is_japanese(japanese) else "cp1252"


def _is_japanese(text: str) -> bool:
    """Western text often decodes as CP932 too, but into rare kanji and lone half-width kana among Latin letters."""
    if len(re.findall("[\ufffd\x80\ue000-\uf8ff]", text)) > text.count("\n") // 100:
        return False
    likely = unlikely = 0
    for run in re.finditer(r"[^\x00-\x7f]+", text):
        word = run[0]
        common = all(char.encode("cp932", "replace") < b"\x99" or "ｦ" <= char <= "ﾟ" for char in word)
        beside = text[max(run.start() - 1, 0) : run.start()] + text[run.end() : run.end() + 1]
        lone = len(word) == 1 and ("｡" <= word <= "ﾟ" or bool(re.search("[A-Za-z]", beside)))
        if not lone and (common or len(word) > 2):
            likely += len(word)
        else:
            unlikely += 1
    return likely > unlikely

"""Text in any encoding and with any line ending, as blocks of whole lines."""

import codecs
import io
import re
from collections.abc import Callable, Iterator, Sequence

from baserate._data.files import limits
from baserate._data.files.source import Source, long_line, unreadable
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
    """A text file. `names` are the wanted columns, which help to guess its encoding."""

    def __init__(self, source: Source, encoding: str | None, names: Sequence[str]) -> None:
        self.source, self.ends_in_newline = source, True
        self.encoding = _announced(source.head(), encoding) or _guessed(source, names)
        self.notes: list[Note] = []
        if self.encoding != "utf-8" and not self.encoding.startswith(encoding or "?"):
            text = msg(
                "The text was read as {encoding}. If it looks garbled, set the option {option}.",
                encoding=self.encoding,
                option=Option("encoding"),
            )
            self.notes.append(Note("guessed_encoding", text))

    def blocks(self, advance: Callable[[float], None] = lambda amount: None) -> Iterator[str]:
        """Each ends in LF. `advance` is told of the bytes that were read."""
        try:
            for block in self._decoded("strict", advance):
                start = 0
                while len(block) - start > limits.LINE_BYTES + 1:
                    if not (start := block.rfind("\n", start, start + limits.LINE_BYTES + 1) + 1):
                        raise long_line(self.source.name)
                # DOS ended a file with Ctrl-Z.
                if whole := block.removesuffix("\x1a"):
                    self.ends_in_newline = whole.endswith("\n")
                    yield whole if self.ends_in_newline else whole + "\n"
        except UnicodeError:
            raise self._undecodable() from None

    def _decoded(self, errors: str, advance: Callable[[float], None]) -> Iterator[str]:
        with (
            self.source.packed() as packed,
            io.TextIOWrapper(self.source.unpacked(packed), self.encoding, errors) as text,
        ):
            done = 0
            while block := text.read(BLOCK_BYTES):
                block += text.readline(limits.LINE_BYTES + 2)
                yield block if done else block.removeprefix("\ufeff")
                advance(packed.tell() - done)
                done = packed.tell()

    def _undecodable(self) -> InputError:
        line = 1
        for block in self._decoded("replace", lambda amount: None):
            line += block.partition("\ufffd")[0].count("\n")
            if "\ufffd" in block:
                break
        text = msg(
            "line {n} is not valid {encoding}. Save the file again as UTF-8, or name its encoding, such as {option}.",
            n=line,
            encoding=self.encoding,
            option=Option("encoding", "cp1252" if self.encoding == "cp932" else "cp932"),
        )
        return (
            not_text(self.source) if "\0" in block and "16" not in self.encoding else unreadable(self.source.name, text)
        )


def not_text(source: Source) -> InputError:
    text = msg(
        "it is corrupt, or not in a known format. Save it again as CSV, xlsx or Parquet. If it is text, name its "
        "encoding, such as {option}.",
        option=Option("encoding", "utf-16-le"),
    )
    return unreadable(source.name, text)


def _guessed(source: Source, names: Sequence[str]) -> str:
    """From the first block that is not ASCII."""
    with source.open() as stream:
        while chunk := stream.read(BLOCK_BYTES):
            if not chunk.isascii():
                return _guess(chunk + stream.readline(limits.LINE_BYTES), names)
            if b"\n" not in chunk and b"\r" not in chunk and len(chunk) > limits.LINE_BYTES:
                break
    return "utf-8"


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

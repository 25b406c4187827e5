"""One more column in delimited text or JSON Lines. Bytes are only added, never decoded and encoded again."""

import io
import itertools
import json
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import IO

from baserate._data.files.decoding import Text
from baserate._data.files.delimited import Delimited
from baserate._data.files.header import is_blank
from baserate._data.files.jsonl import JsonLines
from baserate._data.files.records import after_header, long_fields, records
from baserate._data.files.source import Source
from baserate._text.messages import msg
from baserate.errors import InputError

# A line's number, and what to do to its text.
Edit = tuple[int, Callable[[str, str, int], str], str, int]


def append_delimited(source: Source, table: Delimited, name: str, values: Sequence[float], out: IO[bytes]) -> None:
    layout, separator = table.layout, table.layout.separator
    # The new column follows the last that is in use, ahead of any separators that only trail.
    width = max([layout.named, *(_used(row) for _, row in _rows(source, table) if len(row) > layout.named)])

    def cell(text: str) -> str:
        plain = not any(char in text for char in f'{separator}"\r\n')
        return text if plain else '"' + text.replace('"', '""') + '"'

    def insert(line: str, text: str, fields: int) -> str:
        head, *trailing = line.rsplit(separator, max(fields - width, 0))
        return separator.join([head, *[""] * (width - fields), text, *trailing])

    def edits() -> Iterator[Edit]:
        yield layout.last_line, insert, _as_stored(cell(name), table.encoding), len(layout.header)
        for (line, row), value in zip(_rows(source, table), values, strict=True):
            text = "" if math.isnan(value) else repr(value)
            yield line, insert, cell(text.replace(".", ",") if table.decimal_comma else text), len(row)

    _copy(source, table.encoding, edits(), out)


def append_json_lines(source: Source, table: JsonLines, name: str, values: Sequence[float], out: IO[bytes]) -> None:
    key = _as_stored(json.dumps(name, ensure_ascii=table.encoding != "utf-8"), table.encoding)

    def insert(line: str, text: str, _: int) -> str:
        head, brace, tail = line.rpartition("}")
        return f"{head}{'' if head.rstrip().endswith('{') else ', '}{key}: {text}{brace}{tail}"

    texts = ("null" if math.isnan(value) else json.dumps(value) for value in values)
    _copy(source, table.encoding, ((line, insert, text, 0) for line, text in zip(table.lines, texts, strict=True)), out)


def _used(row: list[str]) -> int:
    return max(i + 1 for i, cell in enumerate(row) if cell.strip())


def _rows(source: Source, table: Delimited) -> Iterator[tuple[int, list[str]]]:
    """Each row of data, with the line on which it ends."""
    line = table.layout.last_line
    with long_fields(), closing(Text(source, table.encoding, ()).blocks()) as blocks:
        for block in itertools.chain([after_header(next(blocks), table.layout)], blocks):
            for _, last, row in records(block, blocks, line + 1, table.layout):
                line = last
                if (row and row[0].strip()) or not is_blank(row):
                    yield last, row


def _carrier(encoding: str) -> str:
    """An encoding that gives every byte back. CP932 does not: it has two codes for some characters."""
    return encoding if encoding.startswith(("utf-16", "utf-32")) else "latin-1"


def _as_stored(text: str, encoding: str) -> str:
    try:
        return text.encode(encoding).decode(_carrier(encoding))
    except UnicodeError:
        raise InputError(
            msg(
                "The name {name:quote} cannot be written in {encoding}, the file's encoding. Choose another name.",
                name=text,
                encoding=encoding,
            )
        ) from None


def _copy(source: Source, encoding: str, edits: Iterator[Edit], out: IO[bytes]) -> None:
    carrier = _carrier(encoding)
    with source.open() as stream, io.TextIOWrapper(stream, carrier, newline="") as lines:
        done = 0
        for number, change, text, fields in edits:
            *untouched, line = itertools.islice(lines, number - done)
            body = line.rstrip("\r\n") if line.endswith(("\r", "\n")) else line.removesuffix("\x1a")
            out.write(("".join(untouched) + change(body, text, fields) + line[len(body) :]).encode(carrier))
            done = number
        out.writelines(line.encode(carrier) for line in lines)

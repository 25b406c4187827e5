"""One more column in delimited text or JSON Lines. Bytes are only added, never decoded and encoded again."""

import io
import itertools
import json
import math
from collections.abc import Callable, Iterator, Sequence
from typing import IO

import numpy as np

from baserate._data.files.delimited import Delimited
from baserate._data.files.jsonl import JsonLines
from baserate._data.files.source import Source
from baserate._text.messages import bad_input

# A line's number, and what to do to its text.
Edit = tuple[int, Callable[[str, str, int], str], str, int]


def append_delimited(table: Delimited, decimal_comma: bool, name: str, values: Sequence[float], out: IO[bytes]) -> None:
    layout, separator, encoding = table.layout, table.layout.separator, table.text.encoding
    blocks = [(each.lines[1:] - 1, each.fields, each.used) for each in table.blocks()]
    lines, fields, used = map(np.concatenate, zip(*blocks, strict=True))
    # The new column follows the last that is in use, ahead of any separators that only trail.
    width = int(used.max(initial=table.named))

    def cell(text: str) -> str:
        plain = not any(char in text for char in f'{separator}"\r\n')
        return text if plain else '"' + text.replace('"', '""') + '"'

    def insert(line: str, text: str, fields: int) -> str:
        head, *trailing = line.rsplit(separator, max(fields - width, 0))
        return separator.join([head, *[""] * (width - fields), text, *trailing])

    def edits() -> Iterator[Edit]:
        last = layout.header.last
        length = len(layout.rows[last]) + layout.row_names
        yield layout.records.lines[last + 1] - 1, insert, _as_stored(cell(name), encoding), length
        for line, length, value in zip(lines[used > 0].tolist(), fields[used > 0].tolist(), values, strict=True):
            text = "" if math.isnan(value) else repr(value)
            yield line, insert, cell(text.replace(".", ",") if decimal_comma else text), length

    _copy(table.source, encoding, edits(), out)


def append_json_lines(source: Source, table: JsonLines, name: str, values: Sequence[float], out: IO[bytes]) -> None:
    key = _as_stored(json.dumps(name, ensure_ascii=table.encoding != "utf-8"), table.encoding)

    def insert(line: str, text: str, _: int) -> str:
        head, brace, tail = line.rpartition("}")
        return f"{head}{'' if head.rstrip().endswith('{') else ', '}{key}: {text}{brace}{tail}"

    texts = ("null" if math.isnan(value) else json.dumps(value) for value in values)
    _copy(source, table.encoding, ((line, insert, text, 0) for line, text in zip(table.lines, texts, strict=True)), out)


def _carrier(encoding: str) -> str:
    """An encoding that gives every byte back. CP932 does not: it has two codes for some characters."""
    return encoding if encoding.startswith(("utf-16", "utf-32")) else "latin-1"


def _as_stored(text: str, encoding: str) -> str:
    try:
        return text.encode(encoding).decode(_carrier(encoding))
    except UnicodeError:
        raise bad_input(
            "The name {name:quote} cannot be written in {encoding}, the file's encoding. Choose another name.",
            name=text,
            encoding=encoding,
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

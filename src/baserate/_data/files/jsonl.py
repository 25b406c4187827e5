"""JSON Lines. polars' reader will not do: it refuses NaN as Python writes it, and takes a repeated key silently."""

import json
from array import array
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from baserate._data.columns import Columns, at_line
from baserate._data.files.decoding import Text
from baserate._data.files.frames import columns_of
from baserate._data.files.source import Source, empty, unreadable
from baserate._data.request import Request
from baserate._data.spelling import find_column, fold
from baserate._text.messages import msg
from baserate._text.progress import progress
from baserate.errors import InputError

Pairs = tuple[tuple[str, object], ...]


@dataclass(frozen=True)
class JsonLines:
    columns: Columns
    keys: list[str]
    encoding: str
    lines: Sequence[int]


def read_json_lines(source: Source, request: Request) -> JsonLines:
    text = Text(source, request.options.encoding, request.names)
    wanted = {fold(name) for name in request.names}
    # Under each spelling of a wanted key, its value in the rows that have it.
    spellings: dict[str, dict[int, object] | None] = {}
    lines = array("q")
    for row, (line, pairs) in enumerate(json_objects(text)):
        lines.append(line)
        for key, value in pairs:
            if key not in spellings:
                spellings[key] = {} if fold(key) in wanted else None
            if (values := spellings[key]) is None:
                continue
            if row in values and values[row] != value:
                find_column(key, [key for key, _ in pairs])
            values[row] = value
    if not lines:
        raise empty(source.name)
    cells = {name: _column(name, spellings, lines) for name in request.names}
    columns, _ = columns_of(cells, request, lambda row: at_line(lines[row]), text.notes, typed=True)
    return JsonLines(replace(columns, header=list(spellings)), list(spellings), text.encoding, lines)


def _column(name: str, spellings: Mapping[str, dict[int, object] | None], lines: Sequence[int]) -> list[object]:
    alike = [values for key, values in spellings.items() if values and fold(key) == fold(name)]
    found = {row: value for values in alike for row, value in values.items()}
    # "Score" cannot stand in for an absent "score" where some line has both.
    if not 0 < len(found) == sum(map(len, alike)):
        found = list(spellings.values())[find_column(name, list(spellings))] or {}
    if nested := [row for row, value in found.items() if isinstance(value, tuple | list)]:
        text = msg(
            "Column {name:quote} holds a list or an object on line {n}. It needs one value on each line.",
            name=name,
            n=lines[min(nested)],
        )
        raise InputError(text)
    return list(map(found.get, range(len(lines))))


def json_objects(text: Text) -> Iterator[tuple[int, Pairs]]:
    # As pairs, so that a key that is there twice is seen.
    decode = json.JSONDecoder(object_pairs_hook=tuple, strict=False).decode
    with progress(msg("Reading {file}", file=text.source.name), text.source.size) as advance:
        for number, line in enumerate((line for block in text.blocks(advance) for line in block[:-1].split("\n")), 1):
            if not line.strip():
                continue
            try:
                pairs = decode(line)
            except (ValueError, RecursionError):
                pairs = None
            if not isinstance(pairs, tuple):
                reason = msg(
                    "line {n}, {text:quote}, is not one whole JSON object. JSON Lines has one object on each line; "
                    "check that the file is not truncated.",
                    n=number,
                    text=line.strip(),
                )
                raise unreadable(text.source.name, reason)
            yield number, pairs

"""Reading JSON Lines. polars' reader refuses NaN as Python writes it, and silently accepts a repeated key."""

import json
from array import array
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from baserate._reading.columns import Columns, at_line
from baserate._reading.files.source import empty_file, unreadable
from baserate._reading.files.text import TextFile
from baserate._reading.frames import columns_of
from baserate._reading.request import TICKETS, Request
from baserate._reading.spelling import NoColumnError, find_column, fold
from baserate._wording.messages import msg, sentences
from baserate._wording.progress import progress
from baserate.errors import InputError

JsonPairs = tuple[tuple[str, object], ...]


def read_json_lines(text: TextFile, request: Request) -> tuple[Columns, Sequence[int]]:
    """Return the requested columns, and the line of each row."""
    wanted = {fold(name) for name in (*request.names, TICKETS)}
    # For each key in the file: its values by row if it is a spelling of a requested name, or else None.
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
                find_column(key, [key for key, _ in pairs])  # raises the error for a repeated column
            values[row] = value
    if not lines:
        raise empty_file(text.source.name)
    request = request.with_tickets(spellings)
    try:
        cells = {name: _column(name, spellings, lines) for name in request.names}
    except NoColumnError as error:
        raise NoColumnError(sentences([error, text.encoding_hint]), error.header) from None
    columns, _ = columns_of(cells, request, lambda row: at_line(lines[row]), text.notes, typed=True)
    return replace(columns, header=list(spellings)), lines


def _column(name: str, spellings: Mapping[str, dict[int, object] | None], lines: Sequence[int]) -> list[object]:
    """Return one value for each row, from whichever spelling of the key the row has."""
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


def json_objects(text: TextFile) -> Iterator[tuple[int, JsonPairs]]:
    """Yield the number and the key-value pairs of each line that is not blank."""
    # Pairs show a repeated key, which a dict would hide.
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

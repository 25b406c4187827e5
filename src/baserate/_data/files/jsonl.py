"""JSON Lines. Parsed line by line, since a value's type may change anywhere in the file."""

import functools
import json
from array import array
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from baserate._data.columns import Columns
from baserate._data.files.decoding import Text
from baserate._data.files.frames import cell_columns
from baserate._data.files.request import Request
from baserate._data.files.source import Source, empty
from baserate._data.spelling import find_column, fold
from baserate._text.messages import Message, msg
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
    keys: dict[str, None] = {}
    twins: set[str] = set()

    @functools.lru_cache(maxsize=256)
    def places(line_keys: tuple[str, ...]) -> list[int | None]:
        keys.update(dict.fromkeys(line_keys))
        folded = [fold(key) for key in line_keys]
        twins.update(name for name in request.names if folded.count(fold(name)) > 1)
        return [find_column(name, line_keys) if fold(name) in folded else None for name in request.names]

    cells: dict[str, list[object]] = {name: [] for name in request.names}
    respelt: dict[str, list[int]] = {name: [] for name in request.names}
    lines = array("q")
    for line, pairs in _objects(text):
        line_keys, values = zip(*pairs, strict=True) if pairs else ((), ())
        for (name, column), place in zip(cells.items(), places(line_keys), strict=True):
            if place is not None and line_keys[place] != name:
                respelt[name].append(len(column))
            if place is not None and isinstance(values[place], tuple | list):
                raise InputError(
                    msg(
                        "Column {name:quote} holds a list or an object on line {n}. It needs one value on each line.",
                        name=name,
                        n=line,
                    )
                )
            column.append(None if place is None else values[place])
        lines.append(line)
    if not lines:
        raise empty(source.name)
    for name in request.names:
        if name in twins:
            # "Score" cannot stand in for an absent "score" where the two are different columns.
            for row in respelt[name]:
                cells[name][row] = None
        elif name not in keys and not respelt[name]:
            find_column(name, list(keys))
    columns = cell_columns(cells, request, functools.partial(_at_line, lines))
    notes = (*text.notes, *columns.notes)
    return JsonLines(replace(columns, notes=notes), list(keys), text.encoding or "utf-8", lines)


def _at_line(lines: Sequence[int], row: int) -> Message:
    return msg("line {n}", n=lines[row])


def _objects(text: Text) -> Iterator[tuple[int, Pairs]]:
    # As pairs, so that a key that is there twice is seen.
    decode = json.JSONDecoder(object_pairs_hook=tuple, strict=False).decode
    number = 0
    with (
        progress(msg("Reading {file}", file=text.source.name), text.source.size) as advance,
        closing(text.blocks(advance)) as blocks,
    ):
        for block in blocks:
            for line in block.decode().split("\n")[:-1]:
                number += 1
                if not line.strip():
                    continue
                try:
                    pairs = decode(line)
                except (ValueError, RecursionError):
                    pairs = None
                if not isinstance(pairs, tuple):
                    raise InputError(
                        msg(
                            "Cannot read {file}: line {n}, {text:quote}, is not one whole JSON object. "
                            "JSON Lines has one object on each line; check that the file is not truncated.",
                            file=text.source.name,
                            n=number,
                            text=line.strip(),
                        )
                    )
                yield number, pairs

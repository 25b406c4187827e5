"""How a delimited file is laid out, from its first lines."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from baserate._data.files import limits
from baserate._data.files.header import SAMPLE_ROWS, Header, is_blank
from baserate._data.files.records import Records
from baserate._data.files.source import empty, unreadable
from baserate._data.request import SEPARATORS, Request
from baserate._data.spelling import fold
from baserate._text.messages import Message, msg

_SAMPLE_CELLS, _MOST_CELLS = 50_000, 2_000_000


@dataclass(frozen=True)
class Layout:
    """`rows` are the file's first `records`. With `row_names`, each has a first field that the header lacks."""

    records: Records
    rows: list[list[str]]
    header: Header
    guessed: bool
    ends_in_quotes: bool
    row_names: bool = False

    @property
    def separator(self) -> str:
        return self.records.separator

    @property
    def names(self) -> list[str]:
        return [""] * self.row_names + self.header.names

    @cached_property
    def sample(self) -> list[list[str]]:
        return [row for row in self.rows[self.header.last + 1 :][:SAMPLE_ROWS] if not is_blank(row)]


def _split(top: bytes, separator: str, request: Request, name: Message, *, guessed: bool) -> Layout:
    records, rest, _ = Records.of(top, separator, 1)
    if separator != " " and (wide := records.fields > limits.COLUMNS).any():
        text = msg(
            "line {n} has more columns than the limit of {limit:count}. Save only the columns that you need.",
            n=records.lines[wide.argmax()],
            limit=limits.COLUMNS,
        )
        raise unreadable(name, text)
    spans = np.maximum.accumulate(records.fields) * np.arange(1, len(records.fields) + 1)
    count = min(
        max(int(records.fields.cumsum().searchsorted(_SAMPLE_CELLS)) + 1, 21), int(spans.searchsorted(_MOST_CELLS))
    )
    rows = records.part(0, count).rows()
    return Layout(records, rows, Header.find(rows, request), guessed, bool(rest))


def _has_row_names(layout: Layout, request: Request) -> bool:
    """As R's write.table saves them. A number that a comma has split, or a last column with no name, must not pass."""
    sample, names = layout.sample, layout.header.names
    if {len(row) for row in sample} != {len(names) + 1} or len({row[0] for row in sample}) < len(sample):
        return False
    quoted = all(layout.records.text(i).startswith('"') for i in (layout.header.last, layout.rows.index(sample[0])))
    points = any(re.fullmatch(r"-?[0-9]*\.[0-9]+", cell) for row in sample for cell in row)
    signed = quoted and (layout.separator != "," or (points and all(row[0].isdecimal() for row in sample)))
    # Or else, the labels make sense only one place further on.
    labels = [i for i, name in enumerate(names) if fold(name) in map(fold, request.categories[:1])]
    kinds = [len({row[i + shift] for row in sample}) for i in labels[:1] for shift in (0, 1)]
    shifted = bool(kinds) and kinds[1] <= 3 and kinds[0] > max(kinds[1], 2 if len(sample) < 4 else 3)
    return (signed or shifted) and any(row[-1].strip() for row in sample)


def find_layout(block: str, request: Request, name: Message) -> Layout:
    lines = block.split("\n", limits.HEADER_ROWS + SAMPLE_ROWS)[:-1]
    if not any(line.strip() for line in lines):
        raise empty(name)
    declared = re.fullmatch(r'"?sep=([\t -/:-@\[-`{-~])"?[,;\t]*\s*', lines[0], re.IGNORECASE)
    top = "\n".join(["" if declared else lines[0], *lines[1:], ""]).encode()
    if stated := request.options.separator or (declared and declared[1]):
        found = _split(top, stated, request, name, guessed=False)
    else:
        marks = [mark for mark in SEPARATORS.values() if mark.encode() in top] or [","]
        found = max((_split(top, mark, request, name, guessed=True) for mark in marks), key=lambda x: x.header.merit)
        if found.header.merit[0] < len(request.names):
            spaced = _split(top, " ", request, name, guessed=True)
            is_table = any(len(row) > 1 for row in spaced.sample[-3:])
            found = spaced if is_table and spaced.header.merit[0] == len(request.names) else found
        # With one column there is no separator to find, and a comma is a decimal mark.
        below = lines[found.records.lines[min(found.header.last + 1, len(found.rows))] - 1 :]
        lone = len(found.header.names) == 1 and found.separator == ","
        if lone and any(re.fullmatch(r"[^,]+,[0-9]+\D{0,4}", line) for line in below):
            found = _split(top, ";", request, name, guessed=True)
    return replace(found, row_names=_has_row_names(found, request))

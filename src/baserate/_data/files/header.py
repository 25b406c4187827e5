"""What surrounds a table's rows, in text and workbooks alike: titles, column names, units and footnotes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from baserate._data.files import limits
from baserate._data.files.request import Request
from baserate._data.spelling import INVISIBLE, fold, is_missing, label_key, usual_positive
from baserate._text.messages import Message, msg
from baserate._text.note import Note

Row = Sequence[object]
SAMPLE_ROWS = 200
_NUMBER = re.compile(r"[<>≤≥≦≧=']*[+-]?[0-9.,']*[0-9][0-9.,']*(e[+-]?[0-9]+)?%?(未満|以下|以上|超過?)?")
_UNIT = re.compile(r"[(\[/=%]")
_PROSE = re.compile(r"^\s*[*＊†‡§¶※#注]|\D[:：]|\w\s+\S+\s+\w|[^\x00-\u2fff]{8}")


def is_blank(row: Row) -> bool:
    return not any(cell.strip() if isinstance(cell, str) else cell is not None for cell in row)


def column_names(row: Row) -> list[str]:
    """A row's cells as names. A workbook stores the heading 2024 as 2024.0."""
    cells = (int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row)
    return [re.sub(f"[{INVISIBLE}]", "", str(cell)).strip() if cell != "" else "" for cell in cells]


def _is_number(cell: object) -> bool:
    return not isinstance(cell, str) or bool(_NUMBER.fullmatch(fold(cell)))


@dataclass(frozen=True)
class Header:
    """The names, from the rows `first` to `last`. `merit` counts the wanted names among them, then all."""

    names: list[str]
    first: int
    last: int
    merit: tuple[int, int]

    @classmethod
    def find(cls, rows: Sequence[Row], request: Request) -> "Header":
        best, stacked, above = cls([], 0, 0, (0, 0)), None, [""]
        for i, row in enumerate(rows[: limits.HEADER_ROWS]):
            names = column_names(row)
            if (merit := (request.matches(names), sum(map(bool, names)))) > best.merit:
                best = cls(names, i, i, merit)
            # A row of one name may be a title that happens to be the name of a column.
            if merit[0] == len(request.names) and merit[1] > 1:
                return best
            # Over two rows, a column is named by the lower, unless that is empty or the upper is the one wanted.
            if not stacked and merit[0] and request.matches([*above, *names]) == len(request.names) > merit[0]:
                both = [a if not b or request.matches([a]) else b for a, b in zip_longest(above, names, fillvalue="")]
                if request.matches(both) == len(request.names):
                    stacked = cls(both, i - 1, i, (len(request.names), sum(map(bool, both))))
            above = names
        return stacked or best


class Remarks:
    """Tells rows of remarks from the data, which `sample` shows. A row with any usable cell is data."""

    def __init__(self, sample: Sequence[Row], positions: dict[str, int], request: Request) -> None:
        self._sample, self._wanted = sample, set(positions.values())
        self._numbers = {positions[name] for name in request.numbers}

    def _cells(self, row: Row) -> dict[int, object]:
        return {i: row[i] for i in self._wanted if i < len(row) and not is_blank([row[i]])}

    def _column(self, i: int, but: Row) -> list[object]:
        return [row[i] for row in self._sample if i < len(row) and row != but and not is_missing(row[i])]

    def _holds_data(self, row: Row) -> bool:
        return any(
            _is_number(cell)
            or is_missing(cell)
            or usual_positive({label_key(cell)}) is not None
            or label_key(cell) in map(label_key, self._column(i, row))
            for i, cell in self._cells(row).items()
        )

    def are_units(self, row: Row) -> bool:
        """For the row under the header. It may also hold the lower names of columns that are not wanted."""
        filled = [cell for cell in row if not is_blank([cell])]
        slipped = {label_key(cell) for i in self._wanted for cell in self._column(i, row)} & set(map(label_key, filled))
        if not filled or slipped or any(map(_is_number, filled)) or self._holds_data(row):
            return False
        if not (cells := self._cells(row)):
            return is_blank(row[:1]) or any(_UNIT.search(fold(str(cell))) for cell in filled)
        return all(
            any(map(_is_number, self._column(i, row))) if i in self._numbers else _UNIT.search(fold(str(cell)))
            for i, cell in cells.items()
        )

    def footnotes_from(self, last_rows: Sequence[Row]) -> int:
        """The place among the table's last rows at which its footnotes start, or else their number."""
        start = len(last_rows)
        for i, row in reversed(list(enumerate(last_rows))):
            if filled := [cell for cell in row if not is_blank([cell])]:
                if any(map(_is_number, filled)) or not _PROSE.search(str(filled[0])) or self._holds_data(row):
                    break
                start = i
        return start


def skipped_above(where: Message) -> Note:
    return Note("skipped_rows", msg("The column names are at {where}. The rows above were skipped.", where=where))


def skipped_units(where: Message) -> Note:
    return Note("skipped_rows", msg("The row at {where} was skipped, as units or part of the header.", where=where))


def skipped_footnotes(where: Message) -> Note:
    return Note("skipped_rows", msg("The rows from {where} on were skipped, as footnotes.", where=where))

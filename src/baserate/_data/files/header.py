"""What surrounds a table's rows, in text and workbooks alike: titles, column names, units and footnotes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from baserate._data.files import limits
from baserate._data.grades import grade_key
from baserate._data.request import Request
from baserate._data.spelling import INVISIBLE, fold, is_missing, label_key
from baserate._text.messages import Message, msg
from baserate._text.note import Note

Row = Sequence[object]
SAMPLE_ROWS = 200
_NUMBER = re.compile(r"[+-]?inf|[<>≤≥≦≧=']*[+-]?[0-9.,']*[0-9][0-9.,']*(e[+-]?[0-9]+)?%?(未満|以下|以上|超過?)?")
# As `fold` spells them: what may stand under the name of a label, and under that of a number.
_CODING = re.compile(r"-|\(.{2,}\)|\[.+\]|.+=.+|0/1|1/0|yes/no|y/n")
_UNIT = re.compile(r"-|[^#<>0-9]*[(\[/%^].*|.?10\^?[0-9]+/.+")
_FOOTNOTE = re.compile(
    r"^\s*([*＊†‡§¶※注]|# |\w\) |\(.+\)$|Notes?$)|^\D+[:：](?!\d+$)\W*\w|(\S+\s+){4}\S|\w\w[.。]$(?<!Jr\.)"
)


def is_blank(row: Row) -> bool:
    return not any(cell.strip() if isinstance(cell, str) else cell is not None for cell in row)


def column_names(row: Row) -> list[str]:
    """A row's cells as names. A workbook stores the heading 2024 as 2024.0."""
    cells = (int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row)
    return [re.sub(f"[{INVISIBLE}]", "", str(cell)).strip() if cell != "" else "" for cell in cells]


def is_number(cell: object) -> bool:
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
    """Tells rows of remarks from the data, which `sample` shows."""

    def __init__(self, sample: Sequence[Row], positions: dict[str, int], request: Request) -> None:
        self._sample, self._wanted = sample, set(positions.values())
        # A score's unit is one too where it also has grades, or results that are indeterminate.
        self._numbers = {positions[name] for name in (*request.numbers, *request.graded)}
        self._results = {
            grade_key(each) for grading in request.graded.values() for each in (*grading.order, *grading.indeterminate)
        }
        self._results.update(*map(request.missing.keys, request.names))

    def _column(self, i: int, but: Row) -> set[object]:
        return {label_key(row[i]) for row in self._sample if i < len(row) and row is not but} - {None}

    def are_units(self, row: Row) -> bool:
        """For the sample's first row. It may also hold the lower names of columns that are not wanted."""
        filled = {i: cell for i, cell in enumerate(row) if not is_missing(cell)}
        seen = set[object]().union(*(self._column(i, row) for i in self._wanted))
        if not filled or any(is_number(cell) or label_key(cell) in seen for cell in filled.values()):
            return False
        # What the user named is a subject's result, unless it is the dash that also stands for no unit.
        if {grade_key(filled[i]) for i in self._wanted & filled.keys()} & self._results - {"-"}:
            return False
        if not (cells := {i: fold(str(filled[i])) for i in self._wanted & filled.keys()}):
            bare = is_blank([row[i] for i in self._wanted if i < len(row)]) and 0 not in filled
            return bare or any(_UNIT.fullmatch(fold(str(cell))) for cell in filled.values())
        # Beside a label that is none, a bare word such as "years" is a unit too.
        return all(
            _UNIT.fullmatch(text) or (text.isalpha() and self._numbers < self._wanted)
            if i in self._numbers
            else _CODING.fullmatch(text)
            for i, text in cells.items()
        )

    def footnotes_from(self, last_rows: Sequence[Row]) -> int:
        """The place among the last rows at which footnotes start. Each is a lone text, which no subject can be."""
        start, spaced = len(last_rows), any(str(cell)[:1] == " " for row in self._sample[:1] for cell in row)
        for i, row in reversed(list(enumerate(last_rows))):
            if cells := [(at, cell) for at, cell in enumerate(row) if not is_blank([cell])]:
                # A sentence that was typed into a CSV is split at its commas.
                (at, text), typed = cells[0], all(str(cell)[:1] == " " and not spaced for _, cell in cells[1:])
                if not typed or is_number(text) or not _FOOTNOTE.search(",".join(str(cell) for _, cell in cells)):
                    break
                if any(
                    label_key(text) == label_key(other[at])
                    for other in self._sample
                    if len(other) > at and other != row
                ):
                    break
                start = i
        return start


def skipped_above(where: Message) -> Note:
    return Note("skipped_rows", msg("The column names are at {where}. The rows above were skipped.", where=where))


def skipped_units(where: Message) -> Note:
    return Note("skipped_rows", msg("The row at {where} was skipped, as units or part of the header.", where=where))


def skipped_footnotes(where: Message) -> Note:
    return Note("skipped_rows", msg("The rows from {where} on were skipped, as footnotes.", where=where))

"""Finding the header of a table in text or a workbook, and the titles, units and footnotes around its data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from baserate._reading.files import source
from baserate._reading.request import Request
from baserate._reading.scale import grade_key
from baserate._reading.spelling import INVISIBLE, fold, is_missing, label_key
from baserate._wording.messages import Message, Note, msg

RowCells = Sequence[object]
SAMPLE_ROWS = 200
_NUMBER = re.compile(r"[+-]?inf|[<>≤≥≦≧=']*[+-]?[0-9.,']*[0-9][0-9.,']*(e[+-]?[0-9]+)?%?(未満|以下|以上|超過?)?")
# Patterns for folded text under the header: how a label is coded, and the unit of a number.
_CODING = re.compile(r"-|\(.{2,}\)|\[.+\]|.+=.+|0/1|1/0|yes/no|y/n")
_UNIT = re.compile(r"-|[^#<>0-9]*[(\[/%^].*|.?10\^?[0-9]+/.+")
_FOOTNOTE = re.compile(
    r"^\s*([*＊†‡§¶※注]|# |\w\) |\(.+\)$|Notes?$)|^\D+[:：](?!\d+$)\W*\w|(\S+\s+){4}\S|\w\w[.。]$(?<!Jr\.)"
)


def is_blank(row: RowCells) -> bool:
    return not any(cell.strip() if isinstance(cell, str) else cell is not None for cell in row)


def column_names(row: RowCells) -> list[str]:
    """Turn a row's cells into column names. A workbook stores the heading 2024 as 2024.0."""
    cells = (int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row)
    return [re.sub(f"[{INVISIBLE}]", "", str(cell)).strip() if cell != "" else "" for cell in cells]


def is_number(cell: object) -> bool:
    return not isinstance(cell, str) or bool(_NUMBER.fullmatch(fold(cell)))


@dataclass(frozen=True)
class TableHeader:
    """The column names in the rows `first` to `last`, of which `matched` are among those requested."""

    names: list[str]
    first: int
    last: int
    matched: int

    @property
    def width(self) -> int:
        """The number of columns that have a name."""
        return sum(map(bool, self.names))

    @property
    def rank(self) -> tuple[int, int]:
        """Among candidates for the header, the highest rank wins."""
        return self.matched, self.width

    @classmethod
    def find(cls, rows: Sequence[RowCells], request: Request) -> "TableHeader":
        """Return the first row with all the requested names, or else two adjacent rows with them, or the closest."""
        wanted = len(request.names)
        best, two_rows, above = cls([], 0, 0, 0), None, [""]
        for i, row in enumerate(rows[: source.HEADER_ROWS]):
            names = column_names(row)
            found = cls(names, i, i, request.matches(names))
            if found.rank > best.rank:
                best = found
            # A row of one name may be a title that happens to be the name of a column.
            if found.matched == wanted and found.width > 1:
                return best
            if not two_rows and 0 < found.matched < wanted and request.matches([*above, *names]) == wanted:
                # The lower cell names the column, unless it is empty or the upper one is a requested name.
                pairs = zip_longest(above, names, fillvalue="")
                both = [upper if not lower or request.matches([upper]) else lower for upper, lower in pairs]
                if request.matches(both) == wanted:
                    two_rows = cls(both, i - 1, i, wanted)
            above = names
        return two_rows or best


class RemarkFinder:
    """Recognises a row of units, and footnotes, by comparing them with `sample`, the first rows under the header."""

    def __init__(self, sample: Sequence[RowCells], positions: dict[str, int], request: Request) -> None:
        self._sample, self._wanted = sample, set(positions.values())
        # A score that is read as grades or with indeterminate results may have a unit too.
        self._numbers = {positions[name] for name in (*request.numbers, *request.graded)}
        self._results = {
            grade_key(each) for grading in request.graded.values() for each in (*grading.order, *grading.indeterminate)
        }
        self._results.update(*map(request.missing.keys, request.names))

    def _values_in(self, i: int, excluded: RowCells) -> set[object]:
        return {label_key(row[i]) for row in self._sample if i < len(row) and row is not excluded} - {None}

    def is_units_row(self, row: RowCells) -> bool:
        """Tell whether the sample's first row holds units, or the second line of other columns' names."""
        filled = {i: cell for i, cell in enumerate(row) if not is_missing(cell)}
        seen = set[object]().union(*(self._values_in(i, row) for i in self._wanted))
        if not filled or any(is_number(cell) or label_key(cell) in seen for cell in filled.values()):
            return False
        # A grade or missing value that the user named is data, except a dash, which also means "no unit".
        if {grade_key(filled[i]) for i in self._wanted & filled.keys()} & self._results - {"-"}:
            return False
        if not (cells := {i: fold(str(filled[i])) for i in self._wanted & filled.keys()}):
            bare = is_blank([row[i] for i in self._wanted if i < len(row)]) and 0 not in filled
            return bare or any(_UNIT.fullmatch(fold(str(cell))) for cell in filled.values())
        # If a label column was checked too, a bare word such as "years" counts as a unit.
        return all(
            _UNIT.fullmatch(text) or (text.isalpha() and self._numbers < self._wanted)
            if i in self._numbers
            else _CODING.fullmatch(text)
            for i, text in cells.items()
        )

    def footnotes_start(self, last_rows: Sequence[RowCells]) -> int:
        """Return the index among the last rows at which the footnotes start, or their length if there are none."""
        start = len(last_rows)
        for i, row in reversed(list(enumerate(last_rows))):
            if is_blank(row):
                continue
            if not self._is_footnote(row):
                break
            start = i
        return start

    def _is_footnote(self, row: RowCells) -> bool:
        """Tell whether a row is a lone sentence or marked remark, which no other row has in that column."""
        (column, text), *rest = [(i, cell) for i, cell in enumerate(row) if not is_blank([cell])]
        # A sentence that was typed into a CSV is split at its commas, and each further piece starts with a space.
        data_are_spaced = any(str(cell)[:1] == " " for first in self._sample[:1] for cell in first)
        if rest and (data_are_spaced or any(str(cell)[:1] != " " for _, cell in rest)):
            return False
        if is_number(text) or not _FOOTNOTE.search(",".join([str(text), *(str(cell) for _, cell in rest)])):
            return False
        others = (other for other in self._sample if len(other) > column and other != row)
        return all(label_key(other[column]) != label_key(text) for other in others)


def skipped_above(where: Message) -> Note:
    return Note("skipped_rows", msg("The column names are at {where}. The rows above were skipped.", where=where))


def skipped_units(where: Message) -> Note:
    return Note("skipped_rows", msg("The row at {where} was skipped, as units or part of the header.", where=where))


def skipped_footnotes(where: Message) -> Note:
    return Note("skipped_rows", msg("The rows from {where} on were skipped, as footnotes.", where=where))

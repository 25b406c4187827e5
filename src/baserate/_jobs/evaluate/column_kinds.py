"""Summarising what each column of a file holds, and suggesting which are the label and the score."""

import datetime
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from baserate._jobs.evaluate.preview import Preview, previews
from baserate._reading.columns import NotANumberError, Numbers, at_index
from baserate._reading.files.header import is_number
from baserate._reading.files.read import find_source, no_rows, read_file
from baserate._reading.files.source import HeldFile, empty_file, file_errors
from baserate._reading.frames import ColumnCells, categories_of, numbers_of
from baserate._reading.numerals import NumberParser
from baserate._reading.request import FileOptions, Request, normalised_options
from baserate._reading.spelling import fold, label_key, usual_positive
from baserate._wording import numbers
from baserate._wording.messages import Message, Option, bad_input, msg
from baserate._writing import PathLike
from baserate.errors import InputError

_LONGEST_NAME = 200
# In a very wide file, at most this many columns are tried as the label or the score.
_MOST_TRIED = 200
# With fewer distinct values than this, consecutive numbers may be the grades of a sorted file, and not ids.
_FEWEST_SUBJECTS = 12
# A file with more rows than this is not taken for a tally of categories.
_MOST_TALLIED = 40
# The usual codes for a missing value.
_CODE = re.compile(r"-9+|99+")
# Patterns for folded column names, and in `_HEALTHY` for folded labels.
_LABEL = re.compile(
    "label|outcome|diagnos|disease|truth|true|gold|reference|class|target|status|condition|^(y|d|dx|case)$"
    "|診断|疾患|転帰|病理|正解|判定|ラベル"
)
_SCORE = re.compile("score|prob|pred|risk|marker|test|スコア|確率|予測|測定|検査")
_BACKGROUND = re.compile(r"^(age|sex|gender|male|female|year|weight|site|fold)(?![a-z])|年齢|性別|施設")
_IDENTIFIER = re.compile(r"(^|[^a-z]|patient|subject|sample|case)(id|no)\.?$|^index$|^unnamed:|番号")
_FREQUENCY = re.compile("n|freq|frequency|度数|人数")
_HEALTHY = re.compile("control|healthy|benign|normal|good|alive|negati|no|対照|健常|良性|正常|生存|非|.*なし$")


@dataclass(frozen=True, eq=False)
class ColumnSummary:
    """What one column holds. Each property is computed on first use, so a column that is not shown costs little."""

    name: str
    cells: ColumnCells
    decimal: str | None

    @cached_property
    def counts(self) -> dict[object, int]:
        """The number of rows of each value that is not missing, under its first spelling."""
        if self._is_nested:
            return {}
        found = categories_of(self.cells, self.name)

        spellings: dict[object, object] = {}
        counts = Counter[object]()
        for value, size in zip(found.values, found.sizes(), strict=True):
            if size and (key := label_key(value)) is not None:
                counts[spellings.setdefault(key, value)] += size
        return counts

    @property
    def _is_nested(self) -> bool:
        return isinstance(self.cells, pl.Series) and self.cells.dtype.is_nested()

    @property
    def _is_dates(self) -> bool:
        if isinstance(self.cells, pl.Series):
            return self.cells.dtype.is_temporal()
        return all(isinstance(cell, datetime.date | datetime.time) for cell in self.cells if cell not in ("", None))

    @cached_property
    def kind(self) -> str:
        if self._is_nested:
            return "nested"
        if not self.counts:
            return "empty"
        if self._is_dates:
            return "dates"
        if len(self.counts) == 1:
            return "constant"
        if len(self.counts) == 2:
            return "two" if self.needs_positive else "yes_no"
        try:
            return "grades" if self._numbers.grades else "numbers"
        except NotANumberError:
            return "mixed" if 2 * len(self.words) < len(self.counts) else "text"
        except InputError:
            # The numbers cannot be read as they stand, for instance because their decimal mark is in doubt.
            return "text" if self.words else "numbers"

    @cached_property
    def _numbers(self) -> Numbers:
        return numbers_of(self.cells, NumberParser(self.name, at_index, self.decimal))

    @property
    def words(self) -> list[object]:
        return [value for value in self.counts if isinstance(value, bytes) or not is_number(value)]

    @property
    def needs_positive(self) -> bool:
        """Whether the user would have to say which value is positive."""
        return usual_positive(set(map(label_key, self.counts))) is None

    @property
    def likely_positive(self) -> object:
        """The value that means the condition by custom, or else the rarest that does not sound healthy."""
        if (usual := usual_positive(set(map(label_key, self.counts)))) is not None:
            return next((value for value in self.counts if label_key(value) == usual), None)
        return min(self.counts, key=lambda value: (bool(_HEALTHY.match(fold(str(value)))), self.counts[value]))

    @property
    def is_whole(self) -> bool:
        return all(isinstance(key, int) and key >= 0 for key in map(label_key, self.counts))

    @property
    def is_serial_number(self) -> bool:
        """Whether the values count up by one, as the numbers of rows or of subjects do."""
        if not self.is_whole or len(self.counts) < min(len(self.cells), _FEWEST_SUBJECTS):
            return False
        steps = np.diff([float(str(label_key(value))) for value in self.counts])
        # One step may be the gap between the first rows and the last.
        return len(steps) > 2 and bool((steps != 1).sum() <= 1)

    @cached_property
    def distinct_numbers(self) -> list[float]:
        """The values in ascending order, if all are plain numbers."""
        keys = list(map(label_key, self.counts)) if self.kind == "numbers" else []
        plain = [key for key in keys if isinstance(key, int | float)]
        return sorted(plain) if len(plain) == len(keys) else []

    @property
    def likely_code(self) -> float | None:
        """A value such as -999 that lies further from the others than they are wide."""
        if len(values := self.distinct_numbers) < _FEWEST_SUBJECTS:
            return None
        for end, near, far in ((values[0], values[1], values[-1]), (values[-1], values[-2], values[0])):
            if _CODE.fullmatch(numbers.exact(end)) and abs(end - near) > abs(near - far):
                return end
        return None

    def is_named(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(fold(self.name)))


@dataclass(frozen=True)
class ColumnGuess:
    """The likely label and score, with the positive label and the column of frequencies where they are needed."""

    label: ColumnSummary
    score: ColumnSummary
    positive: object | None
    frequency: ColumnSummary | None


def _seems_to_count_rows(column: ColumnSummary, among: Sequence[ColumnSummary]) -> bool:
    # "count" may as well be of cells or events, unless the other columns only list categories.
    categories = (len(each.counts) <= max(2, len(each.cells) / 2) for each in among if each is not column)
    is_tally = (
        fold(column.name) == "count" and len(column.cells) <= _MOST_TALLIED and len(among) > 1 and all(categories)
    )
    is_named = is_tally or _FREQUENCY.fullmatch(fold(column.name))
    return bool(is_named and column.counts and column.is_whole and not column.is_serial_number)


def _guess_columns(columns: Sequence[ColumnSummary]) -> ColumnGuess | None:
    """Pick a label and a score, by their names first and then from the left."""
    times = Counter(fold(column.name) for column in columns)
    usable = [
        column
        for column in columns
        if times[fold(column.name)] == 1
        and 0 < len(column.name.strip()) <= _LONGEST_NAME
        and "\0" not in column.name
        and not is_number(column.name)
        and not column.is_named(_IDENTIFIER)
    ]
    label = next(_likely_labels(usable), None)
    if label is None:
        return None
    others = [column for column in usable if column is not label]
    frequency = next((each for each in others if _seems_to_count_rows(each, others)), None)
    score = next(_likely_scores([column for column in others if column is not frequency]), None)
    if score is None:
        return None
    return ColumnGuess(label, score, label.likely_positive if label.needs_positive else None, frequency)


def _likely_labels(columns: Sequence[ColumnSummary]) -> Iterator[ColumnSummary]:
    if len(columns) > _MOST_TRIED:
        named = [column for column in columns if column.is_named(_LABEL)][:_MOST_TRIED]
        columns = [*named, *columns[: _MOST_TRIED // 2], *columns[-_MOST_TRIED // 2 :]]
    for column in sorted(columns, key=lambda each: (each.is_named(_SCORE), not each.is_named(_LABEL))):
        # A few rows cannot show that a column has two values, but they can show that it has more.
        if column.is_named(_BACKGROUND) or len(ColumnSummary(column.name, column.cells[:50], None).counts) > 2:
            continue
        if column.kind in ("yes_no", "two"):
            yield column


def _likely_scores(columns: Sequence[ColumnSummary]) -> Iterator[ColumnSummary]:
    ranked = sorted(columns, key=lambda each: (each.is_named(_BACKGROUND), not each.is_named(_SCORE)))[:_MOST_TRIED]
    for background in (False, True):
        those = [column for column in ranked if column.is_named(_BACKGROUND) == background]
        yield from (each for each in those if each.kind in ("numbers", "grades") and not each.is_serial_number)
        yield from (each for each in those if each.kind == "yes_no" and not background)


@dataclass(frozen=True)
class FileSummary:
    """A file's columns, the guess at their roles, and remarks on running the command that it suggests."""

    preview: Preview
    columns: Sequence[ColumnSummary]
    guess: ColumnGuess | None
    remarks: Sequence[object] = ()

    @property
    def size(self) -> Message:
        size = {"columns": len(self.columns), "rows": self.preview.height}
        if self.preview.whole:
            return msg("{columns:# column|# columns} and {rows:# row|# rows}.", **size)
        return msg("{columns:# column|# columns}, judged from only {rows:count} of the rows.", **size)

    def cautions(self, columns: Sequence[ColumnSummary]) -> Iterator[object]:
        """Yield what would make an analysis of these columns wrong without any error."""
        if self.guess is None and 2 * sum(is_number(each.name) for each in self.columns) >= len(self.columns):
            yield msg("The columns' names look like data. If the file has no row of names, add one.")
        for column in columns:
            if (code := column.likely_code) is None:
                continue
            yield msg(
                "{name:quote} holds {code:exact}, far from its other values. If that means missing, pass {option}.",
                name=column.name,
                code=code,
                option=Option("missing_values", f"{column.name}={numbers.exact(code)}"),
            )


def summarise_file(path: PathLike, **reading: str) -> FileSummary:
    """Summarise a file. In a workbook, take the first sheet that allows a guess, or else the largest."""
    options = normalised_options(FileOptions(**reading))
    source, seen = find_source(path, options), []
    with file_errors(source.name), closing(previews(source, options)) as each:
        for preview in each:
            columns = [ColumnSummary(name, cells, options.decimal) for name, cells in preview.columns]
            seen.append(FileSummary(preview, columns, _guess_columns(columns)))
            if seen[-1].guess:
                break
    if not seen and options.sheet is not None:
        raise bad_input("{option} is an empty sheet. Choose another.", option=Option("sheet", options.sheet))
    if not seen:
        raise empty_file(source.name)
    found = max(seen, key=lambda each: (each.guess is not None, each.preview.height * len(each.columns)))
    if not found.preview.height:
        raise no_rows(source)
    if found.guess is None or isinstance(path, HeldFile):
        return found
    if isinstance(source.content, bytes):
        return replace(found, remarks=[msg("Pipe the same table into it again.")])
    if found.preview.whole:
        try:
            needed = [each.name for each in (found.guess.score, found.guess.frequency) if each]
            options = replace(options, sheet=found.preview.sheet)
            read_file(path, Request(needed, [found.guess.label.name], options))
        except InputError as error:
            return replace(found, remarks=[msg("It will stop until this is settled: {error}", error=error)])
    return found

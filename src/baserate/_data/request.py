"""What a reader is asked for."""

import codecs
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from baserate._data.columns import FileOptions, decimal_mark
from baserate._data.grades import Grading
from baserate._data.missing import NONE_MISSING, MissingValues
from baserate._data.spelling import find_column, find_columns, fold
from baserate._text.messages import Option, bad_input

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|"}
_SEPARATOR_NAMES = SEPARATORS | {"\\t": "\t", "pipe": "|", "space": " "}


@dataclass(frozen=True)
class Request:
    """Some of the categories may be scores, which are `graded` later. Some of the numbers may be `counts`."""

    numbers: Sequence[str]
    categories: Sequence[str]
    options: FileOptions = field(default_factory=FileOptions)
    missing: MissingValues = NONE_MISSING
    graded: Mapping[str, Grading] = field(default_factory=dict)
    counts: Sequence[str] = ()

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.categories, *self.numbers]))

    def positions(self, header: Sequence[object], same: Callable[[int, int], bool] | None = None) -> dict[str, int]:
        return {name: find_column(name, header, same) for name in self.names}

    def copies(self, header: Sequence[object]) -> dict[str, list[int]]:
        """Every position of each name, for a reader that then checks with `find_column` that they are alike."""
        return {name: find_columns(name, header) for name in self.names}

    def matches(self, row: Sequence[object]) -> int:
        """How many of the wanted names this row holds."""
        cells = {fold(str(cell)) for cell in row if cell != ""}
        return sum(fold(str(name)) in cells for name in self.names)


def checked(options: FileOptions) -> FileOptions:
    """The options, each in its one standard spelling."""
    return FileOptions(
        _encoding(options.encoding), _separator(options.separator), decimal_mark(options.decimal), options.sheet
    )


def _separator(given: str | None) -> str | None:
    if given is None:
        return None
    mark = _SEPARATOR_NAMES.get(str(given).lower(), str(given))
    if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n\0':
        raise bad_input(
            "{option} is {value:quote}. Give one punctuation mark, or one of {names:list}.",
            option=Option("separator"),
            value=given,
            names=list(SEPARATORS),
        )
    return mark


def _encoding(given: str | None) -> str | None:
    if given is None:
        return None
    try:
        "a".encode(given)
        name = codecs.lookup(given).name
    except (LookupError, ValueError, TypeError):
        raise bad_input(
            "{option} is {value:quote}, which is not a known encoding. Common ones are {names:list}.",
            option=Option("encoding"),
            value=given,
            names=["utf-8", "utf-16", "cp932", "cp1252"],
        ) from None
    # What Windows calls Shift JIS is CP932, which adds characters such as ①.
    return {"shift_jis": "cp932", "utf-8-sig": "utf-8"}.get(name, name)

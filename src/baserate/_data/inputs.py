"""Arguments that are either arrays or, with `data=`, the names of columns."""

from dataclasses import replace
from typing import Any

from baserate._data import arrays, sources
from baserate._data.columns import Columns, FileOptions, decimal_mark, hinting_at_encoding
from baserate._data.grades import Grading, NotANumberError
from baserate._data.missing import MissingValues
from baserate._data.request import Request
from baserate._text.messages import Message, bad_input, sentences
from baserate.errors import InputError


class Inputs:
    """Collects a function's column arguments, and gives each the name that messages will call it by."""

    def __init__(self, data: Any, options: FileOptions, missing_values: Any = None) -> None:
        self.data, self.options, self.missing = data, options, MissingValues.of(missing_values)
        self._opened: Any = None
        self._numbers: dict[str, Any] = {}
        self._categories: dict[str, Any] = {}
        self.scores: dict[str, Grading] = {}
        self.counts: list[str] = []

    def _add(self, kind: dict[str, Any], argument: str, value: Any) -> str:
        if self.data is not None and not isinstance(value, str):
            raise bad_input(
                "With data=, {name} is the name of a column, but a {kind} arrived.",
                name=argument,
                kind=type(value).__name__,
            )
        name: str = argument if self.data is None else value
        if self.data is None and name in kind:
            raise bad_input("{name:quote} names two columns. Give one of them another name.", name=name)
        kind[name] = value
        return name

    def number(self, argument: str, value: Any) -> str:
        return self._add(self._numbers, argument, value)

    def optional_number(self, argument: str, value: Any) -> str | None:
        return None if value is None else self.number(argument, value)

    def optional_count(self, argument: str, value: Any) -> str | None:
        if (name := self.optional_number(argument, value)) is not None:
            self.counts.append(name)
        return name

    def category(self, argument: str, value: Any) -> str:
        return self._add(self._categories, argument, value)

    @property
    def graded(self) -> bool:
        return any(self.scores.values())

    @property
    def source(self) -> Any:
        """The data, ready to be read. Name every column first."""
        self.missing.require_among([*self._categories, *self._numbers])
        if self._opened is None:
            self._opened = sources.opened(self.data, [*self._categories, *self._numbers])
        return self._opened

    def _read(self, numbers: dict[str, Any], categories: dict[str, Any]) -> Columns:
        graded = {name: grading for name, grading in self.scores.items() if grading}
        for name, grading in graded.items():
            self.missing.require_other_than(name, (*grading.order, *grading.indeterminate))
        request = Request(list(numbers), list(categories), self.options, self.missing, graded, self.counts)
        if (source := self.source) is not None:
            return sources.load(source, request)
        sources.refuse_file_options(self.options)
        return self.missing.applied(arrays.from_arrays(numbers, categories, request))

    def load(self) -> Columns:
        """Only the numbers that are in `scores` may be grades."""
        graded = {name: values for name, values in self._numbers.items() if self.scores.get(name)}
        try:
            plain = {name: values for name, values in self._numbers.items() if name not in graded}
            columns = self._read(plain, self._categories | graded)
            for name in graded:
                with hinting_at_encoding(columns.notes):
                    found, notes = self.scores[name].read(name, columns, decimal_mark(self.options.decimal))
                columns = replace(columns, numbers={**columns.numbers, name: found}, notes=(*columns.notes, *notes))
        except NotANumberError as error:
            advice = error.advice if error.column in self.scores else []
            raise InputError(sentences([Message("{text}", {"text": str(error)}), *advice])) from None
        for name, column in columns.numbers.items():
            if column.grades and name not in self.scores:
                raise bad_input("{name:quote} holds grades, but numbers are needed here.", name=name)
        return columns

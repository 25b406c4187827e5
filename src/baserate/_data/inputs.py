"""Arguments that are either arrays or, with `data=`, the names of columns."""

from typing import Any

from baserate._data import arrays, sources
from baserate._data.columns import Columns, FileOptions
from baserate._text.messages import msg
from baserate.errors import InputError


class Inputs:
    """Collects a function's column arguments, and gives each the name that messages will call it by."""

    def __init__(self, data: Any, options: FileOptions) -> None:
        self.data, self.options = data, options
        self._numbers: dict[str, Any] = {}
        self._categories: dict[str, Any] = {}

    def _add(self, kind: dict[str, Any], argument: str, value: Any) -> str:
        if self.data is not None and not isinstance(value, str):
            raise InputError(
                msg(
                    "With data=, {name} is the name of a column, but a {kind} arrived.",
                    name=argument,
                    kind=type(value).__name__,
                )
            )
        name: str = argument if self.data is None else value
        if self.data is None and name in kind:
            raise InputError(msg("{name:quote} names two columns. Give one of them another name.", name=name))
        kind[name] = value
        return name

    def number(self, argument: str, value: Any) -> str:
        return self._add(self._numbers, argument, value)

    def optional_number(self, argument: str, value: Any) -> str | None:
        return None if value is None else self.number(argument, value)

    def category(self, argument: str, value: Any) -> str:
        return self._add(self._categories, argument, value)

    def load(self) -> Columns:
        if self.data is None:
            sources.refuse_file_options(self.options)
            return arrays.from_arrays(self._numbers, self._categories)
        return sources.load(self.data, list(self._numbers), list(self._categories), self.options)

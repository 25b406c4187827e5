"""Arguments that are either arrays or, with `data=`, the names of columns."""

from collections.abc import Mapping, Sequence
from typing import Any

from baserate._data import arrays, sources
from baserate._data.columns import Columns, FileOptions
from baserate._results import checks
from baserate._results.note import Note, warn
from baserate._text.messages import msg
from baserate.errors import InputError, InputWarning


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


def announce(notes: tuple[Note, ...]) -> None:
    for note in notes:
        warn(note, InputWarning)


def per_score(name: str, value: Any, scores: Sequence[Any]) -> dict[str, Any]:
    """An option that is one value for every score, or a mapping for some of them."""
    if isinstance(value, Mapping):
        return {checks.choice(name, score, scores): each for score, each in value.items()}
    listed = checks.several(value)
    if listed and all(isinstance(each, str) and each in scores for each in listed):
        example = dict.fromkeys(listed, True if name == "lower_is_positive" else 0.5)
    elif isinstance(value, list | tuple | set) and None not in scores:
        example = dict(zip(scores, listed, strict=False))
    else:
        return {} if value is None else dict.fromkeys(scores, value)
    raise InputError(
        msg(
            "{name} is {value:quote}. Give one value for all the scores, or a mapping from their names, as in "
            "{example}.",
            name=name,
            value=value,
            example=f"{name}={example}",
        )
    )

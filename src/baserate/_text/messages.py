"""Messages that are worded late, once the language and the interface are known.

English stands in the code, as the literal first argument of `msg` or `bad_input`. Japanese stands in the gettext
catalogues under `ja/`. A template's fields may name a format:

    {x:number} {x:percent} {x:count} {x:whole} {x:exact} {x:pvalue}    as in `numbers`
    {x:quote}                a user's value, in quotes
    {x:list}                 several values, each quoted unless it is a message; a long list is cut short
    {x:join}                 several messages or plain texts, all of them
    {x:semicolons}           the same, for parts that hold commas
    {x:and}                  the same, with "and" before the last
    {x:# row|# rows}         a count with its singular and plural
"""

import functools
import shlex
import string
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from baserate._text import numbers
from baserate._text.safe import printable, quote
from baserate.errors import InputError

LANGUAGES = ("en", "ja")

_LONGEST_LIST = 20
_FORMATS: dict[str, Callable[[Any], str]] = {
    "number": numbers.number,
    "percent": numbers.percent,
    "count": numbers.count,
    "whole": numbers.whole,
    "exact": numbers.exact,
    "pvalue": numbers.pvalue,
    "quote": quote,
}
# A flag is its argument's name with dashes, but for scikit-learn's names and a list that is given one by one.
_FLAGS = {
    "y_true": "label",
    "y_score": "score",
    "pos_label": "positive",
    "neg_label": "negative",
    "sample_weight": "weight",
    "missing_values": "missing-value",
}

_language: ContextVar[str] = ContextVar("language", default="en")
_command_line: ContextVar[bool] = ContextVar("command_line", default=False)
_takes_options: ContextVar[bool] = ContextVar("takes_options", default=True)


@dataclass(frozen=True)
class Message:
    """A template and its values. `str()` words it in the language being spoken."""

    template: str
    values: Mapping[str, object]

    def __str__(self) -> str:
        return _Formatter().vformat(translate(self.template), (), self.values)


def msg(template: str, /, **values: object) -> Message:
    return Message(template, values)


def bad_input(template: str, /, **values: object) -> InputError:
    return InputError(Message(template, values))


@dataclass(frozen=True)
class Option:
    """An argument as its user would type it: `pos_label='ill'` in Python, `--positive ill` on the command line."""

    name: str
    value: object = None

    def __str__(self) -> str:
        if not _command_line.get():
            return self.name if self.value is None else f"{self.name}={quote(self.value)}"
        flag = _FLAGS.get(self.name, self.name).replace("_", "-")
        if self.value is None or isinstance(self.value, bool):
            return f"--no-{flag}" if self.value is False else f"--{flag}"
        text = printable(str(self.value))
        return f"--{flag} {text if text.isalnum() else shlex.quote(text)}"


@dataclass(frozen=True)
class ByInterface:
    """Advice that differs by more than an option's spelling."""

    python: object
    command_line: object

    def __str__(self) -> str:
        return str(self.command_line if _command_line.get() else self.python)


class _Formatter(string.Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec in _FORMATS:
            return _FORMATS[format_spec](value)
        if "|" in format_spec:
            return format_spec.split("|")[bool(value != 1)].replace("#", numbers.count(value))
        if format_spec in ("join", "semicolons"):
            return str(msg(", ") if format_spec == "join" else msg("; ")).join(printable(str(item)) for item in value)
        if format_spec == "and":
            *others, last = value
            return str(msg("{others:join} and {last}", others=others, last=last) if others else last)
        if format_spec == "list":
            items = list(value)
            shown = [item if isinstance(item, Message) else quote(item) for item in items[:_LONGEST_LIST]]
            if len(items) > _LONGEST_LIST:
                shown.append(msg("and {n:count} more", n=len(items) - _LONGEST_LIST))
            return self.format_field(shown, "join")
        return printable(format(value, format_spec))


@functools.cache
def _catalogue(language: str) -> dict[str, str]:
    from pathlib import Path

    import polib

    files = sorted((Path(__file__).parent / language).glob("*.po"))
    return {entry.msgid: entry.msgstr for file in files for entry in polib.pofile(str(file), encoding="utf-8")}


def translate(template: str) -> str:
    language = _language.get()
    return template if language == "en" else _catalogue(language).get(template) or template


def current_language() -> str:
    return _language.get()


@contextmanager
def without_options() -> Iterator[None]:
    """For a function that takes bare arrays, and none of the options that say how to read them."""
    before = _takes_options.set(False)
    try:
        yield
    finally:
        _takes_options.reset(before)


def takes_options() -> bool:
    """Whether an error may advise such an option."""
    return _takes_options.get()


def sentences(parts: Iterable[object]) -> str:
    """A paragraph. Japanese puts no space between sentences."""
    return ("" if _language.get() == "ja" else " ").join(map(str, parts))


@contextmanager
def speaking(language: str | None, *, command_line: bool | None = None) -> Iterator[None]:
    """Word all messages, errors included, in `language` within the block. None keeps what is being spoken."""
    if language is not None and language not in LANGUAGES:
        raise bad_input(
            "{name} is {value:quote}. Choose from {choices:list}.",
            name=Option("language"),
            value=language,
            choices=LANGUAGES,
        )
    spoken = _language.set(language or _language.get())
    interface = _command_line.set(_command_line.get() if command_line is None else command_line)
    try:
        yield
    finally:
        _command_line.reset(interface)
        _language.reset(spoken)

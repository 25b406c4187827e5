"""Messages that are worded late, once the language and the interface are known, and the notes that carry them.

English stands in the code, as the literal first argument of `msg` or `bad_input`. Japanese stands in gettext
catalogues named `ja.po`: one in each job's folder, and one in each layer's. A template's fields may name a format:

    {x:number} {x:percent} {x:count} {x:whole} {x:exact} {x:pvalue}    as in `numbers`
    {x:quote}                a user's value, in quotes
    {x:list}                 several values, each quoted unless it is a message; a long list is cut short
    {x:join}                 several messages or plain texts, all of them
    {x:semicolons}           the same, for parts that hold commas
    {x:and}                  the same, with "and" before the last
    {x:# row|# rows}         a count with its singular and plural
    {x:has|have}             a verb that agrees with {x:whole}
"""

import functools
import re
import shlex
import string
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from types import FrameType
from typing import Any

from baserate._wording import numbers
from baserate._wording.safe import printable, quote
from baserate.errors import BaserateWarning, InputError

LANGUAGES = ("en", "ja")

LONGEST_LIST = 20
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
    "risk_thresholds": "risk-threshold",
}

_language: ContextVar[str] = ContextVar("language", default="en")
_command_line: ContextVar[bool] = ContextVar("command_line", default=False)
_takes_options: ContextVar[bool] = ContextVar("takes_options", default=True)
_page_terms: ContextVar[Callable[["Option"], object | None] | None] = ContextVar("page_terms", default=None)


@dataclass(frozen=True)
class Message:
    """A template and its values. `str()` translates and formats it in the current language."""

    template: str
    values: Mapping[str, object]

    def __str__(self) -> str:
        template = translate(self.template)
        if _page_terms.get():
            # Nothing is passed to a page.
            template = re.sub(r"\b([Pp])ass (?=\{)", lambda found: "Use " if found[1] == "P" else "use ", template)
        return _Formatter().vformat(template, (), self.values)

    def with_values(self, **values: object) -> "Message":
        return Message(self.template, values)


def msg(template: str, /, **values: object) -> Message:
    return Message(template, values)


def bad_input(template: str, /, **values: object) -> InputError:
    return InputError(Message(template, values))


@dataclass(frozen=True)
class Option:
    """An argument as its user would type it: `pos_label='ill'` in Python, `--positive ill` on the command line."""

    name: str
    value: object = None

    @property
    def flag(self) -> str:
        return _FLAGS.get(self.name, self.name).replace("_", "-")

    def __str__(self) -> str:
        if (terms := _page_terms.get()) and (on_page := terms(self)):
            return str(on_page)
        if not _command_line.get():
            return self.name if self.value is None else f"{self.name}={quote(self.value)}"
        if self.value is None or isinstance(self.value, bool):
            typed = f"--no-{self.flag}" if self.value is False else f"--{self.flag}"
        else:
            text = printable(str(self.value))
            typed = f"--{self.flag} {text if text.isalnum() else shlex.quote(text)}"
        return str(msg("{option} (in a terminal only)", option=typed)) if terms else typed


@dataclass(frozen=True)
class ByInterface:
    """Text that differs between Python and the command line. The local page has the latter, unless it has its own."""

    python: object
    command_line: object
    page: object = None

    def __str__(self) -> str:
        if self.page is not None and _page_terms.get():
            return str(self.page)
        return str(self.command_line if _command_line.get() else self.python)


class _Formatter(string.Formatter):
    """Formats the fields that the module's docstring lists."""

    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec in _FORMATS:
            return _FORMATS[format_spec](value)
        if "|" in format_spec:
            singular, plural = format_spec.split("|")
            is_one = value == 1 if "#" in format_spec else numbers.whole(value) == "1"
            return (singular if is_one else plural).replace("#", numbers.count(value))
        if format_spec in ("join", "semicolons"):
            return str(msg(", ") if format_spec == "join" else msg("; ")).join(printable(str(item)) for item in value)
        if format_spec == "and":
            *others, last = value
            return str(msg("{others:join} and {last}", others=others, last=last) if others else last)
        if format_spec == "list":
            items = list(value)
            shown = [item if isinstance(item, Message) else quote(item) for item in items[:LONGEST_LIST]]
            if len(items) > LONGEST_LIST:
                shown.append(msg("and {n:count} more", n=len(items) - LONGEST_LIST))
            return self.format_field(shown, "join")
        return printable(format(value, format_spec))


@functools.cache
def _catalogue(language: str) -> dict[str, str]:
    from pathlib import Path

    import polib

    files = Path(__file__).parent.parent.rglob(f"{language}.po")
    return {entry.msgid: entry.msgstr for file in files for entry in polib.pofile(str(file), encoding="utf-8")}


def translate(template: str) -> str:
    language = _language.get()
    return template if language == "en" else _catalogue(language).get(template) or template


def current_language() -> str:
    return _language.get()


@contextmanager
def without_options() -> Iterator[None]:
    """Keep errors from advising reading options, within a function that takes only bare arrays."""
    before = _takes_options.set(False)
    try:
        yield
    finally:
        _takes_options.reset(before)


@contextmanager
def in_page_terms(terms: Callable[[Option], object | None]) -> Iterator[None]:
    """Name options as the local page does. `terms` gives None for one that the page lacks."""
    before = _page_terms.set(terms)
    try:
        yield
    finally:
        _page_terms.reset(before)


def takes_options() -> bool:
    """Whether an error may advise a reading option. See `without_options`."""
    return _takes_options.get()


def sentences(parts: Iterable[object]) -> str:
    """A paragraph. Japanese puts no space between sentences."""
    return ("" if _language.get() == "ja" else " ").join(map(str, parts))


@contextmanager
def speaking(language: str | None, *, command_line: bool | None = None) -> Iterator[None]:
    """Set the language and the interface of all messages within the block. None keeps the current one."""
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


@dataclass(frozen=True, repr=False)
class Note:
    """A caution or an explanation.

    Attributes:
        code: A fixed name for programs to match. It is never translated.
        score: The score that the note is about, if it is about one of several.
        group: The subgroup that it is about, if any.
        prevalence: The prevalence that it is about, if any.
    """

    code: str
    _text: Message | str = field(hash=False)
    score: str | None = None
    group: str | None = None
    prevalence: float | None = None

    @property
    def message(self) -> str:
        """The note in words."""
        return str(self._text)

    def __str__(self) -> str:
        return self.message

    def __repr__(self) -> str:
        about = "".join(f", {key}={name!r}" for key in ("score", "group") if (name := getattr(self, key)) is not None)
        return f"Note(code={self.code!r}, message={self.message!r}{about})"


def worded(note: Note) -> Note:
    """Return the note with its text fixed in the current language."""
    return replace(note, _text=note.message)


def warn(note: Note, category: type[BaserateWarning]) -> None:
    """Raise the note as a warning, at the line of the first caller outside this package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in {"baserate", "functools"}:
        level, frame = level + 1, frame.f_back
    warnings.warn(note.message, category, stacklevel=level)


def unique(notes: Iterable[Note]) -> tuple[Note, ...]:
    return tuple({(n.code, n.message, n.score, n.group, n.prevalence): n for n in notes}.values())

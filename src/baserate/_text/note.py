"""Cautions that travel with a result."""

import sys
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from types import FrameType

from baserate._text.messages import Message
from baserate.errors import BaserateWarning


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
    """The note, fixed in the language being spoken."""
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

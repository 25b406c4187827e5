"""Reading the values that options take. Their ranges get the library's own checks, before any file is read."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import click

from baserate._core.base_rate import Prevalence
from baserate._wording import checks, numbers
from baserate._wording.messages import Note, Option, bad_input, msg


class Value(click.ParamType):  # type: ignore[type-arg]
    """An option's type, from a function of the option's name and its text."""

    def __init__(self, name: str, read: Callable[[str, str], Any]) -> None:
        self.name, self._read = name, read

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        assert param is not None
        return self._read(param.opts[0].lstrip("-").replace("-", "_"), value) if isinstance(value, str) else value


def _normalised(text: str) -> str:
    """Convert full-width digits and signs to ASCII. Superscripts are left alone: 10³ is not 103."""
    narrow = (unicodedata.normalize("NFKC", c) if unicodedata.east_asian_width(c) == "F" else c for c in text)
    return "".join(narrow).replace("\u2212", "-").strip()


def split_list(text: str) -> list[str]:
    """Split a list at its commas, Japanese ones included, and strip each item."""
    return [item.strip() for item in re.split("[,，、]", text)]


def read_number(name: str, text: str) -> float:
    plain = _normalised(text)
    try:
        return int(plain) if plain.lstrip("+-").isdecimal() else checks.number(name, numbers.from_text(plain))
    except (ArithmeticError, ValueError):
        raise bad_input(
            "{name} is {value:quote}, but it must be a number, written like 1000, 0.01, 1% or 1/100.",
            name=Option(name),
            value=text,
        ) from None


def read_share(name: str, text: str) -> float:
    value = read_number(name, text)
    if value > 1 and set(_normalised(text)) & set("%/"):
        raise bad_input("{option} is more than 100%, which no share can be.", option=Option(name, text))
    return checks.share(name, value)


def _counts(text: str) -> tuple[int, int] | None:
    part, _, total = (piece.strip() for piece in _normalised(text).partition("/"))
    return (int(part), int(total)) if part.isdecimal() and total.isdecimal() and len(text) < 40 else None


def _read_one_prevalence(name: str, text: str) -> float:
    value = read_number(name, text)
    bare = not set(_normalised(text)) & set("%/")
    if bare and value == 100:
        raise bad_input("{option} lacks a percent sign. Write 100% for everybody.", option=Option(name, text))
    if bare and 1 <= value < 100:
        raise bad_input(
            "{option} is ambiguous. Write {value:exact}% or {share:exact} for that many in a hundred, or 100% for "
            "everybody.",
            option=Option(name, text),
            value=value,
            share=numbers.from_text(f"{value}%"),
        )
    return read_share(name, text)


@dataclass(frozen=True)
class GivenPrevalence:
    """A prevalence from the command line, with anything that should be said about how it was read."""

    prevalence: float | Fraction | Prevalence
    notes: tuple[Note, ...] = ()


def _read_prevalence(name: str, text: str) -> GivenPrevalence:
    value, counts = _read_one_prevalence(name, text), _counts(text)
    if counts is None:
        return GivenPrevalence(value)
    # "1/250" and "3/1000" are how people write a rate. "41/113" was counted.
    is_rate = counts[0] == 1 or str(counts[1]).rstrip("0") == "1"
    if not is_rate and any(each.name == "prevalence_counts" for each in click.get_current_context().command.params):
        raise bad_input(
            "{option} looks like cases that were counted, whose uncertainty belongs in the intervals. If so, pass "
            "{counted}. To take it as exact, pass {exact}.",
            option=Option(name, _normalised(text)),
            counted=Option("prevalence_counts", _normalised(text)),
            exact=Option(name, f"{value:.6g}"),
        )
    caution = msg(
        "The prevalence {text} was taken as exact. If it was counted in a sample, give matrix or evaluate {option}, "
        "which adds its uncertainty to the intervals.",
        text=text,
        option=Option("prevalence_counts", _normalised(text)),
    )
    if counts[0] == 1:
        return GivenPrevalence(Fraction(*counts))
    return GivenPrevalence(Fraction(*counts), (Note("prevalence_taken_as_exact", caution, prevalence=value),))


def _read_counted(name: str, text: str) -> GivenPrevalence:
    counts = _counts(text)
    if counts is None:
        raise bad_input(
            "{name} is {value:quote}, but it must be cases/total, such as 10/1000.", name=Option(name), value=text
        )
    return GivenPrevalence(Prevalence(cases=counts[0], total=counts[1]))


@dataclass(frozen=True)
class Budget:
    """A share, or with `is_count` a number of alerts."""

    text: str
    value: float
    is_count: bool


def _read_budget(name: str, text: str) -> Budget:
    value = read_number(name, text)
    is_count = value >= 1 and not set(_normalised(text)) & set("%/")
    return Budget(text, value if is_count else read_share(name, text), is_count)


def choice(choices: Sequence[str]) -> Value:
    return Value(f"[{'|'.join(choices)}]", lambda name, text: checks.choice(name, text, choices))


TEXT = Value("NAME", checks.short_text)
COUNT = Value("N", lambda name, text: checks.whole(name, read_number(name, text)))
POSITIVE = Value("N", lambda name, text: checks.positive(name, read_number(name, text)))
SHARE = Value("SHARE", read_share)
ONE_PREVALENCE = Value("SHARE", _read_one_prevalence)
PREVALENCE = Value("SHARE", _read_prevalence)
BUDGET = Value("SHARE|N", _read_budget)
COUNTED = Value("CASES/TOTAL", _read_counted)

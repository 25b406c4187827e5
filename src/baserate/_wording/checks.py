"""Checks of single arguments. Each asks whether a value is inside its range, so NaN fails them all."""

import math
import numbers
import sys
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, TypeVar

import numpy as np

from baserate._wording.messages import Option, bad_input

_T = TypeVar("_T")

# Beyond these, a product or a quotient can overflow.
_SMALLEST, _LARGEST = 1e-300, 1e300
_MAX_FLOAT = int(sys.float_info.max)


def _computable(name: str, value: float) -> float:
    if value and not _SMALLEST <= value <= _LARGEST:
        raise bad_input(
            "{name} is {value:.3g}, too extreme to compute with. The range is {least} to {most}.",
            name=Option(name),
            value=value,
            least=_SMALLEST,
            most=_LARGEST,
        )
    return value


def _unwrapped(value: Any) -> Any:
    """Return the scalar inside a zero-dimensional array, and any other value as it is."""
    return value[()] if isinstance(value, np.ndarray) and not value.ndim else value


def number(name: str, value: Any) -> float:
    """Any real number but NaN. An integer stays one, so that a large one keeps its last digits."""
    value = _unwrapped(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Real | Decimal) or value != value:
        raise bad_input("{name} is {value:quote}, but it must be a number.", name=Option(name), value=value)
    if isinstance(value, numbers.Rational) and abs(int(value.numerator)) > _MAX_FLOAT * int(value.denominator):
        raise bad_input("{name} has over 308 digits, too many to compute with. Check it.", name=Option(name))
    return int(value) if isinstance(value, numbers.Integral) else float(value)


def share(name: str, value: Any, *, ends: bool = True) -> float:
    """A number from 0 to 1; without `ends`, strictly between them."""
    value = _unwrapped(value)
    # A float32 of 0.9 means 0.9, not the float64 nearest to it.
    given = float(number(name, float(str(value)) if isinstance(value, np.floating) else value))
    if 0 < given < 1 or (ends and given in (0, 1)):
        return _computable(name, given + 0.0)
    if 1 < given < 100 or (ends and given == 100):
        raise bad_input(
            "{name} is {value:exact}, but a share lies between 0 and 1. For {value:exact}%, pass {meant:exact}.",
            name=Option(name),
            value=given,
            meant=float(Decimal(repr(given)) / 100),
        )
    if given in (0, 1):
        raise bad_input(
            "{name} is {value:exact}, but here it must lie strictly between 0 and 1.", name=Option(name), value=given
        )
    raise bad_input("{name} is {value:exact}, but a share lies between 0 and 1.", name=Option(name), value=given)


def level(value: Any) -> float:
    return share("confidence_level", value, ends=False)


def whole(name: str, value: Any, *, least: int = 0, most: int = 2**63 - 1) -> int:
    given = number(name, value)
    if most < given < math.inf:
        raise bad_input(
            "{name} is {value:quote}, but the limit is {most:count}.", name=Option(name), value=given, most=most
        )
    if least <= given <= most and given == int(given):
        return int(given)
    raise bad_input(
        "{name} is {value:exact}, but it must be a whole number, {least} or more.",
        name=Option(name),
        value=given,
        least=least,
    )


def positive(name: str, value: Any) -> float:
    given = number(name, value)
    if 0 < given < math.inf:
        return _computable(name, given)
    raise bad_input("{name} is {value:exact}, but it must be a finite number above 0.", name=Option(name), value=given)


def part_of(part_name: str, part: Any, whole_name: str, total: Any) -> tuple[int, int]:
    """Check a count and its total."""
    part, total = whole(part_name, part), whole(whole_name, total, least=1)
    if part > total:
        raise bad_input(
            "{part:count} of {total:count} is more than all of them. Check the order of the two counts.",
            part=part,
            total=total,
        )
    return part, total


def choice(name: str, value: Any, choices: Sequence[object]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    raise bad_input(
        "{name} is {value:quote}. Choose from {choices:list}.", name=Option(name), value=value, choices=choices
    )


def short_text(name: str, value: Any, most: int = 40) -> str:
    if isinstance(value, str) and value.strip() and len(value) <= most:
        return value
    raise bad_input(
        "{name} is {value:quote}, but it must be a text of 1 to {most} characters.",
        name=Option(name),
        value=value,
        most=most,
    )


def flag(name: str, value: Any) -> bool:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise bad_input("{name} is {value:quote}, but it must be True or False.", name=Option(name), value=value)


def several(value: Any) -> list[Any]:
    """None, one value or a collection of them, as a list."""
    if value is None:
        return []
    value = _unwrapped(value)
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]


def one_of(**options: Any) -> tuple[str, Any]:
    """The name and value of the only option that was given."""
    given = [(name, value) for name, value in options.items() if value is not None]
    if len(given) != 1:
        raise bad_input(
            "Give exactly one of {options:join}; got {n}.", options=[Option(name) for name in options], n=len(given)
        )
    return given[0]


def once_each(option: str, pairs: Iterable[tuple[str, _T]]) -> dict[str, _T]:
    """Collect an option's names and values in a dict, refusing a name that is repeated."""
    found: dict[str, _T] = {}
    for name, value in pairs:
        if name in found:
            raise bad_input(
                "{name:quote} is given more than once in {option}. Give it once.", name=name, option=Option(option)
            )
        found[name] = value
    return found


def unused(given: Mapping[str, Any], names: Iterable[str], beside: object) -> None:
    """Refuse any of the named options that was given, since it would be ignored."""
    if options := [Option(name) for name in names if given.get(name) is not None]:
        raise bad_input("{options:join} cannot be used with {beside}. Leave it out.", options=options, beside=beside)


def needs(given: Mapping[str, Any], other: Option) -> None:
    """Refuse the first of these options that was given, since the `other` was not."""
    for name, value in given.items():
        if value is not None:
            raise bad_input("{option} needs {other}.", option=Option(name), other=other)

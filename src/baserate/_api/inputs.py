"""What the entry points share: options for each score, and warnings about the input."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from baserate._data.inputs import Inputs
from baserate._data.rows import NAN_POLICIES, Roles
from baserate._text import checks
from baserate._text.messages import msg
from baserate._text.note import Note, warn
from baserate.errors import InputError, InputWarning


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


def fixed_thresholds(threshold: Any, scores: Iterable[Any]) -> dict[Any, float]:
    return {name: checks.number("threshold", t) for name, t in per_score("threshold", threshold, list(scores)).items()}


def roles_of(
    inputs: Inputs,
    label: str,
    columns: Mapping[str, str],
    lower_is_positive: Any,
    pos_label: Any,
    neg_label: Any,
    sample_weight: Any,
    frequency: Any,
    nan_policy: str,
    by: Sequence[tuple[str, str]] = (),
) -> Roles:
    """`columns` gives each score's column, under its name."""
    directions = per_score("lower_is_positive", lower_is_positive, list(columns))
    lower = {name for name, value in directions.items() if checks.flag("lower_is_positive", value)}
    if {columns[name] for name in lower} & {column for name, column in columns.items() if name not in lower}:
        raise InputError(msg("One column is given two directions. Make a copy of it for the second."))
    return Roles(
        label,
        tuple(columns.values()),
        frozenset(columns[name] for name in lower),
        pos_label,
        neg_label,
        inputs.optional_number("sample_weight", sample_weight),
        inputs.optional_number("frequency", frequency),
        checks.choice("nan_policy", nan_policy, NAN_POLICIES),
        tuple(by),
    )

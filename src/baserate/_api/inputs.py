"""What the entry points share: options for each score, and warnings about the input."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from baserate._data.inputs import Inputs
from baserate._data.roles import NAN_POLICIES, Roles
from baserate._text import checks
from baserate._text.messages import Option, msg
from baserate._text.note import Note, warn
from baserate.errors import InputError, InputWarning

UNVERIFIED = ("reweight",)
# These say what was done on request, or go with the intervals.
_NO_CAUSE_FOR_ALARM = ("clusters", "few_clusters", "reweighted", "common_prevalence")


def alarming(notes: Iterable[Note]) -> list[Note]:
    return [note for note in notes if note.code not in _NO_CAUSE_FOR_ALARM]


def announce(notes: Iterable[Note]) -> None:
    for note in alarming(notes):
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


@dataclass(frozen=True)
class Gathering:
    """The options that say what the rows are, as the user gave them."""

    pos_label: Any
    neg_label: Any
    sample_weight: Any
    frequency: Any
    nan_policy: str
    cluster: Any
    per_cluster: bool
    unverified: str | None

    def roles(
        self,
        inputs: Inputs,
        label: str,
        columns: Mapping[str, str],
        lower_is_positive: Any = False,
        by: Sequence[tuple[str, str]] = (),
    ) -> Roles:
        """`columns` gives each score's column, under its name."""
        directions = per_score("lower_is_positive", lower_is_positive, list(columns))
        lower = {name for name, value in directions.items() if checks.flag("lower_is_positive", value)}
        if {columns[name] for name in lower} & {column for name, column in columns.items() if name not in lower}:
            raise InputError(msg("One column is given two directions. Make a copy of it for the second."))
        if checks.flag("per_cluster", self.per_cluster) and self.cluster is None:
            raise InputError(
                msg(
                    "{option} needs {other}, to know the clusters.",
                    option=Option("per_cluster", True),
                    other=Option("cluster"),
                )
            )
        if self.unverified is not None:
            checks.choice("unverified", self.unverified, UNVERIFIED)
        return Roles(
            label,
            tuple(columns.values()),
            frozenset(columns[name] for name in lower),
            self.pos_label,
            self.neg_label,
            inputs.optional_number("sample_weight", self.sample_weight),
            inputs.optional_number("frequency", self.frequency),
            checks.choice("nan_policy", self.nan_policy, NAN_POLICIES),
            tuple(by),
            None if self.cluster is None else inputs.category("cluster", self.cluster),
            bool(self.per_cluster),
            self.unverified is not None,
        )

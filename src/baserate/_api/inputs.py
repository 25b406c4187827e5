"""What the entry points share: options for each score, and warnings about the input."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

from baserate._data.grades import Grading
from baserate._data.inputs import Inputs
from baserate._data.roles import IF_NEEDED, NAN_POLICIES, Roles
from baserate._data.unverified import Unasked
from baserate._text import checks
from baserate._text.messages import Option, bad_input
from baserate._text.note import Note, warn
from baserate.errors import InputWarning

UNVERIFIED = ("reweight", "omit")
# These say what was done on request, or go with the intervals.
_NO_CAUSE_FOR_ALARM = (
    "groups_not_compared",
    "clusters",
    "few_clusters",
    "reweighted",
    "declared_order",
    "indeterminate",
    "common_prevalence",
    "decision",
)


def alarming(notes: Iterable[Note]) -> list[Note]:
    return [note for note in notes if note.code not in _NO_CAUSE_FOR_ALARM or isinstance(note, Unasked)]


def announce(notes: Iterable[Note]) -> None:
    for note in alarming(notes):
        warn(note, InputWarning)


def own_name(column: Any, inputs: Inputs) -> str | None:
    """A column's name, or that of a series."""
    name = column if inputs.data is not None else getattr(column, "name", None)
    return name if isinstance(name, str) and name else None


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
    raise bad_input(
        "{name} is {value:quote}. Give one value for all the scores, or a mapping from their names, as in {example}.",
        name=name,
        value=value,
        example=f"{name}={example}",
    )


def fixed_thresholds(threshold: Any, scores: Iterable[Any]) -> dict[Any, Any]:
    """A text may be a grade, which only the score's scale can tell."""
    given = per_score("threshold", threshold, list(scores))
    return {name: t if isinstance(t, str) else checks.number("threshold", t) for name, t in given.items()}


def grade(inputs: Inputs, columns: Mapping[str, str], order: Any, indeterminate: Any) -> None:
    """Tell the inputs how to read each score. Either option is one list for them all, or a mapping from their names."""

    def each(name: str, given: Any) -> dict[str, tuple[object, ...]]:
        if isinstance(given, Set) and name == "order":
            raise bad_input("{option} needs a list of two grades or more, lowest first.", option=Option(name))
        by_score = (
            per_score(name, given, list(columns)) if isinstance(given, Mapping) else dict.fromkeys(columns, given)
        )
        return {score: tuple(checks.several(by_score.get(score))) for score in columns}

    orders, undecided = each("order", order), each("indeterminate", indeterminate)
    inputs.scores = {column: Grading(orders[name], undecided[name]) for name, column in columns.items()}


@dataclass(frozen=True)
class Gathering:
    """The options that say what the rows are, as the user gave them."""

    pos_label: Any
    neg_label: Any
    sample_weight: Any
    frequency: Any
    nan_policy: str | None
    cluster: Any
    per_cluster: bool
    unverified: str | None
    miss_cost: Any = None

    def roles(
        self,
        inputs: Inputs,
        label: str,
        columns: Mapping[str, str],
        lower_is_positive: Any = None,
        by: Sequence[tuple[str, str]] = (),
    ) -> Roles:
        """`columns` gives each score's column, under its name."""
        directions = per_score("lower_is_positive", lower_is_positive, list(columns))
        lower = {name for name, value in directions.items() if checks.flag("lower_is_positive", value)}
        if {columns[name] for name in lower} & {column for name, column in columns.items() if name not in lower}:
            raise bad_input("One column is given two directions. Make a copy of it for the second.")
        if checks.flag("per_cluster", self.per_cluster) and self.cluster is None:
            raise bad_input(
                "{option} needs {other}, to know the clusters.",
                option=Option("per_cluster", True),
                other=Option("cluster"),
            )
        if self.per_cluster:
            checks.unused(vars(self), ["miss_cost"], Option("per_cluster", True))
        if self.unverified is not None:
            checks.choice("unverified", self.unverified, UNVERIFIED)
        return Roles(
            label,
            tuple(columns.values()),
            frozenset(columns[name] for name in lower),
            self.pos_label,
            self.neg_label,
            inputs.optional_number("sample_weight", self.sample_weight),
            inputs.optional_count("frequency", self.frequency),
            "raise" if self.nan_policy is None else checks.choice("nan_policy", self.nan_policy, NAN_POLICIES),
            tuple(by),
            None if self.cluster is None else inputs.category("cluster", self.cluster),
            bool(self.per_cluster),
            self.unverified or (None if self.nan_policy == "raise" else IF_NEEDED),
            undirected=frozenset(columns.values()) - {columns[name] for name in directions},
            miss_cost=inputs.optional_number("miss_cost", self.miss_cost),
            missing=inputs.missing,
        )

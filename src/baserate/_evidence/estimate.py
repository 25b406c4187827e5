"""A number with its interval, and the options that decide how intervals are made."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from baserate._evidence.clustering import ONE_CLUSTER
from baserate._stats.dice import Dice
from baserate._stats.proportions import Limits
from baserate._text import checks, numbers
from baserate._text.labels import label
from baserate._text.messages import Option, bad_input, msg
from baserate._text.note import Note


@dataclass(frozen=True, kw_only=True, repr=False)
class Estimate:
    """A measure and its two-sided confidence interval. NaN limits mean that there is no sound interval.

    `float(estimate)` is its value, and a format such as `f"{estimate:.3f}"` applies to that.

    Attributes:
        value: The estimate.
        low: The lower limit.
        high: The upper limit.
        method: The name of the interval's method.
        confidence_level: The interval's nominal coverage.
        notes: Cautions about this estimate, and which question it answers where two could be confused.
    """

    value: float
    low: float
    high: float
    method: str
    confidence_level: float
    notes: tuple[Note, ...] = ()

    def __float__(self) -> float:
        return self.value

    def __format__(self, spec: str) -> str:
        return format(self.value, spec) if spec else str(self)

    def __repr__(self) -> str:
        shown = {key: value for key, value in vars(self).items() if key != "notes" and (key, value) != ("margin", None)}
        if self.notes:
            shown["notes"] = [note.code for note in self.notes]
        parts = (f"{k}={numbers.short(v) if isinstance(v, float) else repr(v)}" for k, v in shown.items())
        return f"{type(self).__name__}({', '.join(parts)})"


@dataclass(frozen=True, kw_only=True, repr=False)
class Difference(Estimate):
    """One measure minus another.

    Attributes:
        pvalue: The p value against no difference, or against a loss of `margin`. It is not adjusted for other
            comparisons.
        statistic: The test's z or t. None for an exact or a resampled test, and for "mover".
        n_positive: The positives that have both scores. Of different subjects, those of both samples.
        n_negative: The negatives likewise.
        margin: The margin of non-inferiority, if there is one.
    """

    pvalue: float
    statistic: float | None
    n_positive: int
    n_negative: int
    margin: float | None = None


@dataclass(frozen=True)
class Confidence:
    """The level, the seed, and the methods that the user prefers to the defaults."""

    level: float = 0.95
    seed: int = 0
    methods: tuple[str, ...] = ()

    @property
    def key(self) -> Hashable:
        """For remembering a result without holding on to the dice."""
        return self.level, self.seed, self.methods

    @cached_property
    def dice(self) -> Dice:
        return Dice(self.seed)

    @classmethod
    def of(cls, confidence_level: Any, method: Any, seed: Any) -> "Confidence":
        return cls(checks.level(confidence_level), checks.whole("seed", seed), tuple(checks.several(method)))

    def pick(self, offered: Sequence[str]) -> str:
        """The first preferred method that is on offer, or else the default."""
        return next((method for method in self.methods if method in offered), offered[0])

    def require(self, offered: Sequence[str]) -> None:
        """Refuse a preferred method that would be used for nothing."""
        for method in self.methods:
            if method not in offered:
                raise bad_input(
                    "{option} does not apply here. Choose from {choices:list}.",
                    option=Option("method", method),
                    choices=dict.fromkeys(offered),
                )

    def estimate(self, measure: str, limits: Limits, method: str, notes: Sequence[Note] = ()) -> Estimate:
        value, low, high = map(float, limits)
        if math.isnan(value):
            low = high = math.nan
        elif ONE_CLUSTER in notes and math.isnan(low):
            high = math.nan
        elif math.isnan(low) or math.isnan(high):
            text = msg(
                "The {method} method gives no interval for {measure} on these counts.",
                method=method,
                measure=label(measure),
            )
            notes = [*notes, Note("no_interval", text)]
        else:
            low, high = min(low, value), max(high, value)
        return Estimate(value=value, low=low, high=high, method=method, confidence_level=self.level, notes=tuple(notes))


def takes_prevalence_as_exact(method: str) -> Note:
    text = msg("The {method} intervals are the textbook's, which take the prevalence as exact.", method=method)
    return Note("textbook_interval", text)


def columns_of(estimate: Estimate | float) -> dict[str, Any]:
    """The keys that every row of measures ends with. A bare number has no interval."""
    keys = "value", "low", "high", "confidence_level", "method"
    if isinstance(estimate, Estimate):
        return {key: getattr(estimate, key) for key in keys}
    return dict.fromkeys(keys) | {"value": estimate}


def notes_of(estimate: Estimate | float) -> tuple[Note, ...]:
    return estimate.notes if isinstance(estimate, Estimate) else ()


def value_of(estimate: Estimate | float) -> float:
    return estimate.value if isinstance(estimate, Estimate) else estimate

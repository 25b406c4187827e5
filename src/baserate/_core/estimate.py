"""A number with its interval, a tested difference, and the options that decide how both are made."""

import math
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from baserate._formulas import differences
from baserate._formulas.caches import DrawCache
from baserate._formulas.proportions import Limits
from baserate._wording import checks, numbers
from baserate._wording.labels import is_ratio, label
from baserate._wording.messages import Note, Option, bad_input, msg

ONE_CLUSTER = Note(
    "few_clusters",
    msg("One class lies in a single cluster, which cannot show how clusters vary. What rests on it has no interval."),
)

EFFECTIVE = "_effective"

_LOWER_IS_BETTER = ("lr_neg", "fpr", "fnr", "brier")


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


Estimates = Mapping[str, Estimate | float]


def on_effective_counts(method: str) -> str:
    """The name of a binomial method where a design has replaced the counts by effective ones."""
    return re.sub("^(exact|wilson)", rf"\1{EFFECTIVE}", method)


def takes_prevalence_as_exact(method: str) -> Note:
    text = msg("The {method} intervals are the textbook's, which take the prevalence as exact.", method=method)
    return Note("textbook_interval", text)


def columns_of(estimate: Estimate | float) -> dict[str, Any]:
    """Return an estimate's columns for an output row. A bare number has None in all but `value`."""
    keys = "value", "low", "high", "confidence_level", "method"
    if isinstance(estimate, Estimate):
        return {key: getattr(estimate, key) for key in keys}
    return dict.fromkeys(keys) | {"value": estimate}


def notes_of(estimate: Estimate | float) -> tuple[Note, ...]:
    return estimate.notes if isinstance(estimate, Estimate) else ()


def value_of(estimate: Estimate | float) -> float:
    return estimate.value if isinstance(estimate, Estimate) else estimate


@dataclass(frozen=True)
class Confidence:
    """The options for intervals: the level, the seed, and the methods that the user prefers to the defaults."""

    level: float = 0.95
    seed: int = 0
    methods: tuple[str, ...] = ()

    @property
    def key(self) -> Hashable:
        """A cache key for these options, which keeps no reference to the cached draws."""
        return self.level, self.seed, self.methods

    @cached_property
    def draw_cache(self) -> DrawCache:
        return DrawCache(self.seed)

    @classmethod
    def of(cls, confidence_level: Any, method: Any, seed: Any) -> "Confidence":
        """Check the user's options. A method's "_effective" suffix is dropped, since the design decides that."""
        methods = (each.replace(EFFECTIVE, "") if isinstance(each, str) else each for each in checks.several(method))
        return cls(checks.level(confidence_level), checks.whole("seed", seed), tuple(methods))

    def pick(self, offered: Sequence[str]) -> str:
        """The first preferred method that is on offer, or else the default."""
        return next((method for method in self.methods if method in offered), offered[0])

    def require(self, offered: Sequence[str]) -> None:
        """Raise if a preferred method is not among those offered."""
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


@dataclass(frozen=True)
class DifferenceTest:
    """A difference's limits, and its two one-sided p values (`tails`): for "less" and for "greater"."""

    limits: Limits
    tails: tuple[float, float]
    method: str
    statistic: float | None = None
    notes: tuple[Note, ...] = ()

    @classmethod
    def without_interval(cls, value: float, method: str, note: Note, statistic: float | None) -> "DifferenceTest":
        return cls(Limits(value, math.nan, math.nan), (math.nan, math.nan), method, statistic, (note,))


@dataclass(frozen=True)
class Hypothesis:
    """The alternative of tests of differences. A measure with a margin is tested for non-inferiority instead."""

    alternative: str = "two-sided"
    margins: tuple[tuple[str, float], ...] = ()

    @classmethod
    def of(cls, alternative: str | None, margins: Mapping[str, Any]) -> "Hypothesis":
        checked = (
            (name, checks.positive("margin", m) if is_ratio(name) else checks.share("margin", m, ends=False))
            for name, m in margins.items()
            if m is not None
        )
        if alternative is not None:
            checks.choice("alternative", alternative, differences.ALTERNATIVES)
        return cls(alternative or "two-sided", tuple(checked))

    @classmethod
    def about(cls, measure: str, alternative: str | None, margin: Any) -> "Hypothesis":
        """Build the hypothesis for one measure. Raise if `alternative` contradicts the side that `margin` tests."""
        found = cls.of(alternative, {measure: margin})
        if alternative not in (None, found.side(measure)):
            raise bad_input(
                "A margin tests that the first is not worse, which {option} contradicts. Leave that out, and put the "
                "new test first.",
                option=Option("alternative", alternative),
            )
        return found

    def margin(self, measure: str) -> float | None:
        return dict(self.margins).get(measure)

    def side(self, measure: str) -> str:
        if self.margin(measure) is None:
            return self.alternative
        return "less" if measure in _LOWER_IS_BETTER else "greater"

    def null(self, measure: str) -> float:
        margin = self.margin(measure) or 0.0
        return -margin if margin and self.side(measure) == "greater" else margin

    def difference(
        self, measure: str, test: DifferenceTest, confidence: Confidence, sizes: Sequence[int], notes: Sequence[Note]
    ) -> Difference:
        value, low, high = map(float, test.limits)
        defined = not math.isnan(value)
        return Difference(
            value=value,
            low=min(low, value) if defined else math.nan,
            high=max(high, value) if defined else math.nan,
            method=test.method,
            confidence_level=confidence.level,
            notes=(*notes, *test.notes),
            pvalue=float(differences.pvalue(*test.tails, self.side(measure))) if defined else math.nan,
            statistic=test.statistic,
            n_positive=sizes[0],
            n_negative=sizes[1],
            margin=self.margin(measure),
        )

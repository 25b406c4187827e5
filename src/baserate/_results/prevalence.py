"""Prevalences that were measured, and reading any prevalence that a user gives."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from baserate._analysis import BaseRate, Confidence, Estimate, columns_of
from baserate._evidence.base_rate import Measurement
from baserate._results.public import Public, inner
from baserate._results.table import Table, from_rows
from baserate._text import checks
from baserate._text.messages import bad_input, speaking
from baserate._text.note import Note

DEFAULT_GRID = tuple(percent / 100 for percent in (*range(11), *range(20, 90, 10), *range(90, 101)))


def _interval(measurement: Measurement, confidence: Confidence) -> Estimate:
    confidence.require(measurement.methods)
    return measurement.estimate(confidence)


@dataclass(frozen=True, kw_only=True)
class Prevalence:
    """A prevalence that was counted in a separate sample. Passing it to `at_prevalence` widens the intervals.

    Attributes:
        cases: How many had the condition.
        total: How many were examined.

    Examples:
        >>> br.Prevalence(cases=10, total=1000).value
        0.01
    """

    cases: int
    total: int

    def __post_init__(self) -> None:
        for name, count in zip(
            ("cases", "total"), checks.part_of("cases", self.cases, "total", self.total), strict=True
        ):
            object.__setattr__(self, name, count)

    @property
    def value(self) -> float:
        """The share with the condition."""
        return self.cases / self.total

    def interval(self, *, confidence_level: float = 0.95, method: str | None = None, seed: int = 0) -> Estimate:
        """The prevalence with its confidence interval."""
        return _interval(Measurement.counted(self.cases, self.total), Confidence.of(confidence_level, method, seed))


@dataclass(frozen=True, repr=False)
class PrevalenceEstimate(Public[Measurement]):
    """A prevalence inferred from an imperfect test. `at_prevalence` takes it, and carries its uncertainty along.

    Attributes:
        value: The estimate, within 0 to 1.
        raw_prevalence: The estimate before it was clipped to that range.
        positive_rate: The share that tested positive; None for an estimate from scores.
        notes: The assumptions, and any clipping.
    """

    value: float = field(init=False)
    raw_prevalence: float = field(init=False)
    positive_rate: float | None = field(init=False)
    notes: tuple[Note, ...] = field(init=False)

    def __post_init__(self) -> None:
        found, survey = self._inner, self._inner.survey
        rate = survey.positives / survey.tested if survey else None
        self._expose(value=found.value, raw_prevalence=found.basis.raw, positive_rate=rate, notes=found.notes)

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={getattr(self, name)!r}" for name in ("value", "raw_prevalence", "positive_rate"))
        return f"PrevalenceEstimate({shown})"

    def interval(self, *, confidence_level: float = 0.95, method: str | None = None, seed: int = 0) -> Estimate:
        """The prevalence with its confidence interval."""
        return _interval(self._inner, Confidence.of(confidence_level, method, seed))

    def summary(
        self, *, confidence_level: float = 0.95, method: str | None = None, seed: int = 0, language: str | None = None
    ) -> Table:
        """The estimate with its interval, and the notes."""
        with speaking(language):
            found = self._inner.estimates(Confidence.of(confidence_level, method, seed))
            return from_rows([{"measure": name, **columns_of(e)} for name, e in found.items()], self.notes)


AnyPrevalence = float | Prevalence | PrevalenceEstimate


def base_rate(prevalence: Any) -> BaseRate:
    if isinstance(prevalence, Prevalence):
        cases, total = prevalence.cases, prevalence.total
        return BaseRate(Fraction(cases, total), "measured", Measurement.counted(cases, total))
    if isinstance(prevalence, PrevalenceEstimate):
        return BaseRate(Fraction(prevalence.value), "measured", inner(prevalence))
    share = checks.share("prevalence", prevalence)
    return BaseRate.given(prevalence if isinstance(prevalence, Fraction) else share)


def base_rates(prevalences: Any) -> list[BaseRate]:
    """The prevalences of a sweep."""
    found = checks.several(DEFAULT_GRID if prevalences is None else prevalences)
    if not found:
        raise bad_input("The list of prevalences is empty. Give at least one, or none for the default grid.")
    return list(map(base_rate, found))

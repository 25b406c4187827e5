"""Prevalences that were measured, and the prevalence that a result is expressed at."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from baserate._results import checks
from baserate._results.estimate import Confidence, Estimate, columns_of
from baserate._results.note import Note
from baserate._results.table import Table, from_rows
from baserate._stats.blocks import Array
from baserate._stats.measures import as_fraction
from baserate._stats.prevalence import Adjusted, Counted, Evidence, Surveyed
from baserate._stats.proportions import Limits
from baserate._stats.tally import Study
from baserate._text.messages import ByInterface, Option, msg, speaking
from baserate.errors import InputError

DEFAULT_GRID = tuple(percent / 100 for percent in (*range(11), *range(20, 90, 10), *range(90, 101)))


class _Measured(ABC):
    @property
    @abstractmethod
    def _evidence(self) -> Evidence: ...

    def interval(self, *, confidence_level: float = 0.95, method: str | None = None, seed: int = 0) -> Estimate:
        """The prevalence with its confidence interval."""
        confidence = Confidence.of(confidence_level, method, seed)
        confidence.require(self._evidence.methods)
        return self._estimate(confidence)

    def _estimate(self, confidence: Confidence) -> Estimate:
        method = confidence.pick(self._evidence.methods)
        limits = self._evidence.limits(confidence.level, method, confidence.seed)
        return confidence.estimate("prevalence", limits, method)


@dataclass(frozen=True, kw_only=True)
class Prevalence(_Measured):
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

    @property
    def _evidence(self) -> Evidence:
        return Counted(self.cases, self.total)


@dataclass(frozen=True, kw_only=True)
class PrevalenceEstimate(_Measured):
    """A prevalence inferred from an imperfect test. `at_prevalence` takes it, and carries its uncertainty along.

    Attributes:
        value: The estimate, within 0 to 1.
        raw_prevalence: The estimate before it was clipped to that range.
        positive_rate: The share that tested positive; None for an estimate from scores.
        notes: The assumptions, and any clipping.
    """

    value: float
    raw_prevalence: float
    positive_rate: float | None
    notes: tuple[Note, ...] = field(repr=False)
    _basis: Evidence = field(repr=False)

    @property
    def _evidence(self) -> Evidence:
        return self._basis

    def summary(
        self, *, confidence_level: float = 0.95, method: str | None = None, seed: int = 0, language: str | None = None
    ) -> Table:
        """The estimate with its interval, and the notes."""
        with speaking(language):
            found = self._estimates(Confidence.of(confidence_level, method, seed))
            return from_rows([{"measure": name, **columns_of(e)} for name, e in found.items()], self.notes)

    def _estimates(self, confidence: Confidence) -> dict[str, Estimate | float]:
        confidence.require(self._basis.methods)
        found: dict[str, Estimate | float] = {
            "prevalence": self._estimate(confidence),
            "raw_prevalence": self.raw_prevalence,
        }
        if isinstance(self._basis, Adjusted):
            method = confidence.pick(self._basis.methods)
            raw = self._basis.raw_limits(confidence.level, method, confidence.seed)
            found["raw_prevalence"] = confidence.estimate("raw_prevalence", raw, method)
        if isinstance(self._basis, Surveyed):
            found["positive_rate"] = Prevalence(cases=self._basis.positives, total=self._basis.tested)._estimate(
                confidence
            )
        return found


AnyPrevalence = float | Prevalence | PrevalenceEstimate


@dataclass(frozen=True)
class Setting:
    """The prevalence of a result, and how it is known: `source` is "sample", "given" or "measured"."""

    share: Fraction | None
    source: str
    measured: Prevalence | PrevalenceEstimate | None = None

    @classmethod
    def of(cls, prevalence: Any) -> "Setting":
        if isinstance(prevalence, Setting):
            return prevalence
        if isinstance(prevalence, Prevalence):
            return cls(Fraction(prevalence.cases, prevalence.total), "measured", prevalence)
        if isinstance(prevalence, PrevalenceEstimate):
            return cls(Fraction(prevalence.value), "measured", prevalence)
        share = checks.share("prevalence", prevalence)
        return cls(as_fraction(prevalence if isinstance(prevalence, Fraction) else share), "given")

    @classmethod
    def of_sample(cls, positive: float, negative: float) -> "Setting":
        if isinstance(positive, int) and isinstance(negative, int):
            return cls(Fraction(positive, positive + negative), "sample")
        return cls(Fraction(positive) / (Fraction(positive) + Fraction(negative)), "sample")

    @property
    def exact(self) -> Fraction:
        if self.share is None:
            way_out = ByInterface(
                msg("Pass prevalence=, or call at_prevalence()."), msg("Pass {o}.", o=Option("prevalence"))
            )
            raise InputError(msg("This moves with prevalence, and none was given. {way_out}", way_out=way_out))
        return self.share

    @property
    def value(self) -> float:
        return float(self.exact)

    @property
    def cohort(self) -> bool:
        return self.source == "sample"

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.measured.notes if isinstance(self.measured, PrevalenceEstimate) else ()

    @property
    def columns(self) -> dict[str, Any]:
        known = self.share is not None
        return {"prevalence": self.value if known else None, "prevalence_source": self.source if known else None}

    def limits(self, level: float, seed: int) -> Limits | None:
        """As `table_intervals.interval` takes a prevalence."""
        if self.measured is None:
            return None if self.cohort else Limits(self.value, self.value, self.value)
        estimate = self.measured._estimate(Confidence(level, seed))
        return Limits(self.value, estimate.low, estimate.high)

    def draws(self, size: int, seed: int) -> Array:
        """Plausible prevalences, as a column, for one that is given or measured."""
        if self.measured is None:
            return np.full((size, 1), self.value)
        # A stream of its own, apart from those of the resampling batches.
        return self.measured._evidence.draws(np.random.default_rng([seed, 0, 1]), size)[:, None]

    def rests_on(self, positive: float, negative: float) -> bool:
        """Whether this prevalence was estimated with the help of a labelled sample with these class totals."""
        totals = self.measured._evidence.labelled if self.measured else None
        return totals is not None and np.allclose(totals, [positive, negative], rtol=1e-9, atol=0)

    def survey_with(self, study: Study) -> bool:
        """Whether it was estimated from positive tests, with this very table as the test's validation."""
        survey = self.measured._evidence if self.measured else None
        if not isinstance(survey, Surveyed) or survey.study is None:
            return False
        return np.allclose(survey.study.cells, study.cells, rtol=1e-9, atol=0)


def settings_of(prevalences: Any) -> list[Setting]:
    """The prevalences of a sweep."""
    found = checks.several(DEFAULT_GRID if prevalences is None else prevalences)
    if not found:
        raise InputError(msg("The list of prevalences is empty. Give at least one, or none for the default grid."))
    return [Setting.of(prevalence) for prevalence in found]

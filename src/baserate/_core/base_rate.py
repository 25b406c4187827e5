"""The prevalence that a result is expressed at, and how it is known."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from baserate._core.estimate import Confidence, Estimate
from baserate._formulas.caches import Memo, RandomStream
from baserate._formulas.measures import Cells, as_fraction
from baserate._formulas.parallel import Array
from baserate._formulas.prevalence import AdjustedPrevalence, CountedPrevalence, PrevalenceEstimator, SurveyPrevalence
from baserate._formulas.proportions import Limits
from baserate._wording import checks, numbers
from baserate._wording.messages import ByInterface, Message, Note, Option, bad_input, msg

DEFAULT_GRID = tuple(percent / 100 for percent in (*range(11), *range(20, 90, 10), *range(90, 101)))


@dataclass(frozen=True)
class SampleId:
    """What identifies a sample: a shared fingerprint proves two the same, and equal class totals suggest it."""

    positive: float
    negative: float
    fingerprints: frozenset[Hashable] = frozenset()


@dataclass(frozen=True)
class MeasuredPrevalence:
    """A prevalence estimated from data. `sample` identifies the labelled sample that it used, if any."""

    estimator: PrevalenceEstimator
    sample: SampleId | None = None
    notes: tuple[Note, ...] = ()
    _memory: Memo = field(default_factory=Memo, compare=False, init=False)

    @classmethod
    def counted(cls, cases: int, total: int) -> "MeasuredPrevalence":
        return cls(CountedPrevalence(cases, total))

    @property
    def value(self) -> float:
        return min(max(self.estimator.raw, 0.0), 1.0)

    @property
    def methods(self) -> tuple[str, ...]:
        return self.estimator.methods

    @property
    def survey(self) -> SurveyPrevalence | None:
        """The estimator, if the prevalence was estimated from a count of positive tests."""
        return self.estimator if isinstance(self.estimator, SurveyPrevalence) else None

    def estimate(self, confidence: Confidence) -> Estimate:
        method = confidence.pick(self.methods)

        def make() -> Estimate:
            limits = self.estimator.limits(confidence.level, method, confidence.seed)
            return confidence.estimate("prevalence", limits, method)

        return self._memory.get_or_make((confidence.level, confidence.seed, method), make)

    def interval(self, *, confidence_level: float = 0.95, method: str | None = None, seed: int = 0) -> Estimate:
        """The prevalence with its confidence interval."""
        confidence = Confidence.of(confidence_level, method, seed)
        confidence.require(self.methods)
        return self.estimate(confidence)

    def estimates(self, confidence: Confidence) -> dict[str, Estimate | float]:
        """The prevalence, its value before clipping, and the share that tested positive."""
        confidence.require(self.methods)
        found: dict[str, Estimate | float] = {
            "prevalence": self.estimate(confidence),
            "raw_prevalence": self.estimator.raw,
        }
        if isinstance(self.estimator, AdjustedPrevalence):
            method = confidence.pick(self.methods)
            limits = self.estimator.raw_limits(confidence.level, method, confidence.seed)
            found["raw_prevalence"] = confidence.estimate("raw_prevalence", limits, method)
        if survey := self.survey:
            found["positive_rate"] = MeasuredPrevalence.counted(survey.positives, survey.tested).estimate(confidence)
        return found

    def describe(self) -> Message:
        if isinstance(self.estimator, CountedPrevalence):
            return msg("{p:percent} (measured: {cases:count} of {total:count})", p=self.value, **vars(self.estimator))
        return msg("{p:percent} (estimated)", p=self.value)


@dataclass(frozen=True)
class BaseRate:
    """A prevalence. `source` is "sample", "given" or "measured"; a test known only by its rates may have no `share`."""

    share: Fraction | None
    source: str
    measured: MeasuredPrevalence | None = None

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        # Prevalences are cache keys, and a Fraction is slow to hash.
        return hash(self.share or 0)

    @classmethod
    def given(cls, share: float | Fraction) -> "BaseRate":
        return cls(as_fraction(share), "given")

    @classmethod
    def of_sample(cls, positive: float, negative: float) -> "BaseRate":
        if isinstance(positive, int) and isinstance(negative, int):
            return cls(Fraction(positive, positive + negative), "sample")
        return cls(Fraction(positive) / (Fraction(positive) + Fraction(negative)), "sample")

    @property
    def known(self) -> bool:
        return self.share is not None

    def is_about(self, other: "BaseRate") -> bool:
        """Whether two prevalences are equal, apart from the order in which weights were summed."""
        return self.known and other.known and math.isclose(self.value, other.value, rel_tol=1e-10)

    @property
    def exact(self) -> Fraction:
        if self.share is None:
            way_out = ByInterface(
                msg("Pass prevalence=, or call at_prevalence()."), msg("Pass {o}.", o=Option("prevalence"))
            )
            raise bad_input("This moves with prevalence, and none was given. {way_out}", way_out=way_out)
        return self.share

    @property
    def value(self) -> float:
        return float(self.exact)

    @property
    def from_sample(self) -> bool:
        return self.source == "sample"

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.measured.notes if self.measured else ()

    @property
    def columns(self) -> dict[str, Any]:
        return {
            "prevalence": self.value if self.known else None,
            "prevalence_source": self.source if self.known else None,
        }

    def describe(self) -> Message | str:
        return self.measured.describe() if self.measured else numbers.percent(self.value)

    @property
    def heading(self) -> Message:
        if self.from_sample:
            return msg("At the sample's own prevalence, {p:percent}", p=self.value)
        if self.measured:
            return msg("At a measured prevalence of {p:percent}", p=self.value)
        return msg("At a prevalence of {p:percent}", p=self.value)

    def estimate(self, confidence: Confidence) -> Estimate:
        """Return a measured prevalence with its interval. Raise for any other."""
        if self.measured is None:
            raise bad_input(
                "A given prevalence is taken as exact, so it has no interval. For one, pass Prevalence(cases=, total=)."
            )
        return self.measured.estimate(confidence)

    def limits(self, confidence: Confidence) -> Limits | None:
        """Return the confidence limits: of zero width for a given prevalence, and None for the sample's own."""
        if self.measured is None:
            return None if self.from_sample else Limits(self.value, self.value, self.value)
        estimate = self.measured.estimate(Confidence(confidence.level, confidence.seed))
        return Limits(self.value, estimate.low, estimate.high)

    def may_use(self, sample: SampleId) -> bool:
        """Whether this sample may have been used to estimate the prevalence, so that their errors are correlated.

        Equal class totals prove nothing, but the wider interval holds either way.
        """
        if (own := self.measured.sample if self.measured else None) is None:
            return False
        alike = math.isclose(own.positive, sample.positive) and math.isclose(own.negative, sample.negative)
        return alike or not own.fingerprints.isdisjoint(sample.fingerprints)

    def validated_by(self, cells: Cells) -> bool:
        """Whether it was estimated from a count of positive tests, with these cells as the validation study."""
        study = self.measured.survey.study if self.measured and self.measured.survey else None
        if study is None or np.ndim(cells.tp):
            return False
        return all(math.isclose(ours, theirs, rel_tol=1e-9) for ours, theirs in zip(study.cells, cells, strict=True))

    def draws(self, sample: SampleId, size: int, confidence: Confidence) -> list[Array | None]:
        """Return columns of `size` prevalences to pair with resampled curves. An interval must span all columns.

        A column of None means that each resample keeps its own prevalence.
        """
        limits = self.limits(confidence) if self.known else None
        if limits is None:
            return [None]
        if self.measured is None:
            return [np.full((size, 1), self.value)]
        if np.isnan(limits.low) or self.may_use(sample):
            return [np.full((size, 1), np.clip(end, 1e-12, 1)) for end in limits[1:]]
        basis, cache = self.measured.estimator, confidence.draw_cache

        def make() -> Array:
            return basis.draws(cache.generator(RandomStream.PREVALENCE), size)[:, None]

        return [cache.get_or_make((basis, size), make, 8 * size)]


UNKNOWN = BaseRate(None, "given")
HALF_PREVALENCE = BaseRate.given(0.5)
NO_SAMPLE_ID = SampleId(0, 0)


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
        cases, total = checks.part_of("cases", self.cases, "total", self.total)
        object.__setattr__(self, "cases", cases)
        object.__setattr__(self, "total", total)

    @property
    def value(self) -> float:
        """The share with the condition."""
        return self.cases / self.total

    def interval(self, *, confidence_level: float = 0.95, method: str | None = None, seed: int = 0) -> Estimate:
        """The prevalence with its confidence interval."""
        counted = MeasuredPrevalence.counted(self.cases, self.total)
        return counted.interval(confidence_level=confidence_level, method=method, seed=seed)


# A share, a counted prevalence, or the result of an estimate.
AnyPrevalence = float | Prevalence | MeasuredPrevalence | BaseRate


def as_base_rate(prevalence: Any) -> BaseRate:
    """Check a prevalence in any form that a user may give, and convert it."""
    if isinstance(prevalence, BaseRate):
        return prevalence
    if isinstance(prevalence, Prevalence):
        cases, total = prevalence.cases, prevalence.total
        return BaseRate(Fraction(cases, total), "measured", MeasuredPrevalence.counted(cases, total))
    if isinstance(prevalence, MeasuredPrevalence):
        return BaseRate(Fraction(prevalence.value), "measured", prevalence)
    share = checks.share("prevalence", prevalence)
    return BaseRate.given(prevalence if isinstance(prevalence, Fraction) else share)


def as_base_rates(prevalences: Any) -> list[BaseRate]:
    """Check and convert the prevalences of a sweep. None gives the default grid."""
    found = checks.several(DEFAULT_GRID if prevalences is None else prevalences)
    if not found:
        raise bad_input("The list of prevalences is empty. Give at least one, or none for the default grid.")
    return list(map(as_base_rate, found))

"""The prevalence that a result is expressed at, and how it is known."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from baserate._evidence.estimate import Confidence, Estimate
from baserate._evidence.memory import Memory
from baserate._stats.blocks import Array
from baserate._stats.dice import Stream
from baserate._stats.measures import Cells, as_fraction
from baserate._stats.prevalence import Adjusted, Basis, Counted, Surveyed
from baserate._stats.proportions import Limits
from baserate._text import numbers
from baserate._text.messages import ByInterface, Message, Option, bad_input, msg
from baserate._text.note import Note


@dataclass(frozen=True)
class SampleId:
    """Two results are from one sample if they share a fingerprint, and may be if they have equal class totals."""

    positive: float
    negative: float
    fingerprints: frozenset[Hashable] = frozenset()


@dataclass(frozen=True)
class Measurement:
    """How a prevalence was measured. `sample` is the labelled one that helped, if any did."""

    basis: Basis
    sample: SampleId | None = None
    notes: tuple[Note, ...] = ()
    _memory: Memory = field(default_factory=Memory, compare=False, init=False)

    @classmethod
    def counted(cls, cases: int, total: int) -> "Measurement":
        return cls(Counted(cases, total))

    @property
    def value(self) -> float:
        return min(max(self.basis.raw, 0.0), 1.0)

    @property
    def methods(self) -> tuple[str, ...]:
        return self.basis.methods

    @property
    def survey(self) -> Surveyed | None:
        """The count of positive tests behind it, if that is how it was estimated."""
        return self.basis if isinstance(self.basis, Surveyed) else None

    def estimate(self, confidence: Confidence) -> Estimate:
        method = confidence.pick(self.methods)

        def make() -> Estimate:
            limits = self.basis.limits(confidence.level, method, confidence.seed)
            return confidence.estimate("prevalence", limits, method)

        return self._memory.one((confidence.level, confidence.seed, method), make)

    def estimates(self, confidence: Confidence) -> dict[str, Estimate | float]:
        """The prevalence, its value before clipping, and the share that tested positive."""
        confidence.require(self.methods)
        found: dict[str, Estimate | float] = {"prevalence": self.estimate(confidence), "raw_prevalence": self.basis.raw}
        if isinstance(self.basis, Adjusted):
            method = confidence.pick(self.methods)
            limits = self.basis.raw_limits(confidence.level, method, confidence.seed)
            found["raw_prevalence"] = confidence.estimate("raw_prevalence", limits, method)
        if survey := self.survey:
            found["positive_rate"] = Measurement.counted(survey.positives, survey.tested).estimate(confidence)
        return found

    def describe(self) -> Message:
        if isinstance(self.basis, Counted):
            return msg("{p:percent} (measured: {cases:count} of {total:count})", p=self.value, **vars(self.basis))
        return msg("{p:percent} (estimated)", p=self.value)


@dataclass(frozen=True)
class BaseRate:
    """A prevalence. `source` is "sample", "given" or "measured"; a test known only by its rates may have no `share`."""

    share: Fraction | None
    source: str
    measured: Measurement | None = None

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        # Results are remembered under their prevalence, and a fraction is slow to hash.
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
    def cohort(self) -> bool:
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

    def estimate(self, confidence: Confidence) -> Estimate:
        """Of one that is not a cohort's own."""
        if self.measured is None:
            raise bad_input(
                "A given prevalence is taken as exact, so it has no interval. For one, pass Prevalence(cases=, total=)."
            )
        return self.measured.estimate(confidence)

    def limits(self, confidence: Confidence) -> Limits | None:
        """As `table_intervals.interval` takes a prevalence."""
        if self.measured is None:
            return None if self.cohort else Limits(self.value, self.value, self.value)
        estimate = self.measured.estimate(Confidence(confidence.level, confidence.seed))
        return Limits(self.value, estimate.low, estimate.high)

    def rests_on(self, sample: SampleId) -> bool:
        """Whether this sample may have helped to estimate it. The two then err together, in some unknown way.

        Equal class totals prove nothing, but the wider interval holds either way.
        """
        if (own := self.measured.sample if self.measured else None) is None:
            return False
        alike = math.isclose(own.positive, sample.positive) and math.isclose(own.negative, sample.negative)
        return alike or not own.fingerprints.isdisjoint(sample.fingerprints)

    def validated_by(self, cells: Cells) -> bool:
        """Whether it was estimated from positive tests, with this very table as the test's validation."""
        study = self.measured.survey.study if self.measured and self.measured.survey else None
        if study is None or np.ndim(cells.tp):
            return False
        return all(math.isclose(ours, theirs, rel_tol=1e-9) for ours, theirs in zip(study.cells, cells, strict=True))

    def draws(self, sample: SampleId, size: int, confidence: Confidence) -> list[Array | None]:
        """Columns of prevalences, to go with draws of a curve. Limits must span them all. None is each draw's own."""
        limits = self.limits(confidence)
        if limits is None:
            return [None]
        if self.measured is None:
            return [np.full((size, 1), self.value)]
        if np.isnan(limits.low) or self.rests_on(sample):
            return [np.full((size, 1), np.clip(end, 1e-12, 1)) for end in limits[1:]]
        basis, dice = self.measured.basis, confidence.dice
        return [
            dice.keep((basis, size), lambda: basis.draws(dice.generator(Stream.PREVALENCE), size)[:, None], 8 * size)
        ]


UNKNOWN = BaseRate(None, "given")
EVEN = BaseRate.given(0.5)
NOBODY = SampleId(0, 0)

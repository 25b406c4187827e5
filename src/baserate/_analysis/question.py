"""What is asked of the evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from baserate._analysis.curve import MIN_SPECIFICITY, max_fpr_for
from baserate._analysis.cutoffs import Aim
from baserate._evidence.along import Reading
from baserate._evidence.base_rate import BaseRate
from baserate._evidence.estimate import Confidence

POPULATION = 10_000
AGREEMENTS = {"sensitivity": "positive_agreement", "specificity": "negative_agreement", "accuracy": "overall_agreement"}


@dataclass(frozen=True)
class Question:
    """`thresholds` were fixed in advance. Any other score's is chosen for `aim`, or else is its natural one."""

    prevalences: Sequence[BaseRate] = ()
    confidence: Confidence = field(default_factory=Confidence)
    intervals: bool = True
    population: float = POPULATION
    min_specificity: float = MIN_SPECIFICITY
    alternative: str = "two-sided"
    thresholds: Mapping[Any, float] = field(default_factory=dict)
    aim: Aim | None = None
    calibration: bool = False
    training_prevalence: float | None = None
    # The comparator is no gold standard, so rates are agreements and nothing is predictive.
    agreement: bool = False
    # The group in which the cut-offs are chosen. All others keep them.
    derivation: str | None = None

    def __post_init__(self) -> None:
        # A bad value is refused before any rows are read.
        max_fpr_for(self.min_specificity)

    @property
    def wanted(self) -> Confidence | None:
        """How to make the intervals, if any are wanted."""
        return self.confidence if self.intervals else None

    @cached_property
    def max_fpr(self) -> float:
        return max_fpr_for(self.min_specificity)

    @property
    def readings(self) -> list[Reading]:
        return self.aim.readings if self.aim else []

    def key(self, measure: str) -> str:
        """What a measure goes by in the output."""
        return AGREEMENTS.get(measure, measure) if self.agreement else measure

"""What is asked of the evidence."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from baserate._analysis.curve import MIN_SPECIFICITY
from baserate._analysis.cutoffs import YOUDEN, Aim
from baserate._evidence.along import Reading
from baserate._evidence.base_rate import BaseRate
from baserate._evidence.estimate import Confidence
from baserate._evidence.evidence import Span
from baserate._evidence.hypothesis import Hypothesis
from baserate._text import checks
from baserate._text.messages import Option

POPULATION = 10_000
AGREEMENTS = {"sensitivity": "positive_agreement", "specificity": "negative_agreement", "accuracy": "overall_agreement"}
_WITHOUT_GOLD_STANDARD = (*AGREEMENTS, "kappa", "roc_auc", "partial_auc")


@dataclass(frozen=True)
class Question:
    """`thresholds` were fixed in advance. Any other score's is chosen for `aim`, or else is its natural one."""

    prevalences: Sequence[BaseRate] = ()
    confidence: Confidence = field(default_factory=Confidence)
    intervals: bool = True
    population: float = POPULATION
    named_span: Span | None = None
    hypothesis: Hypothesis = field(default_factory=Hypothesis)
    thresholds: Mapping[Any, float] = field(default_factory=dict)
    aim: Aim | None = None
    calibration: bool = False
    training_prevalence: float | None = None
    # The comparator is no gold standard, so rates are agreements and nothing is predictive.
    agreement: bool = False
    groups_share_clusters: bool = False
    # The group in which the cut-offs are chosen. All others keep them.
    derivation: str | None = None

    def __post_init__(self) -> None:
        if self.agreement:
            aim = self.aim or YOUDEN
            predictive = {
                "prevalence": self.prevalences,
                "calibration": self.calibration,
                "at_ppv": aim.name == "ppv",
                "criterion": aim.name == "f1",
                "cost_ratio": aim.cost_ratio,
            }
            checks.unused(
                {name: True for name, used in predictive.items() if used}, predictive, Option("agreement", True)
            )

    @property
    def wanted(self) -> Confidence | None:
        """How to make the intervals, if any are wanted."""
        return self.confidence if self.intervals else None

    @property
    def span(self) -> Span:
        return self.named_span or Span("specificity", MIN_SPECIFICITY)

    @property
    def readings(self) -> list[Reading]:
        return [each for each in (self.aim.readings if self.aim else []) if self.allowed([each.measure])]

    def key(self, measure: str) -> str:
        """What a measure goes by in the output."""
        return AGREEMENTS.get(measure, measure) if self.agreement else measure

    def allowed(self, measures: Iterable[str]) -> list[str]:
        return [name for name in measures if not self.agreement or name in _WITHOUT_GOLD_STANDARD]

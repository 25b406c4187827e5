"""What is asked of the evidence."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from baserate._analysis.curve import MIN_SPECIFICITY
from baserate._analysis.cutoffs import YOUDEN, Aim
from baserate._analysis.detail import AGREEMENTS
from baserate._analysis.requirement import Requirement
from baserate._evidence.along import Reading
from baserate._evidence.base_rate import BaseRate
from baserate._evidence.estimate import Confidence
from baserate._evidence.evidence import Area, Span
from baserate._evidence.hypothesis import Hypothesis
from baserate._evidence.paired_draws import Target
from baserate._text import checks
from baserate._text.messages import Option

POPULATION = 10_000
_WITHOUT_GOLD_STANDARD = (*AGREEMENTS, "kappa", "roc_auc", "partial_auc")


@dataclass(frozen=True)
class Question:
    """`thresholds` were fixed in advance. Any other score's is chosen for `aim`, or else is its natural one."""

    prevalences: Sequence[BaseRate] = ()
    confidence: Confidence = field(default_factory=Confidence)
    intervals: bool = True
    population: float = POPULATION
    # What the population is made of, in the user's word.
    unit: str | None = None
    named_span: Span | None = None
    hypothesis: Hypothesis = field(default_factory=Hypothesis)
    thresholds: Mapping[Any, float] = field(default_factory=dict)
    aim: Aim | None = None
    alert_cost: float | None = None
    requirements: tuple[Requirement, ...] = ()
    calibration: bool = False
    training_prevalence: float | None = None
    # The comparator is no gold standard, so rates are agreements and nothing is predictive.
    agreement: bool = False
    # The rows are new data for a stored decision.
    judges_decision: bool = False
    groups_share_clusters: bool = False
    # The group in which the cut-offs are chosen. All others keep them.
    derivation: str | None = None

    def __post_init__(self) -> None:
        if self.unit is not None:
            checks.short_text("unit", self.unit)
        if self.agreement:
            aim = self.aim or YOUDEN
            predictive = {
                "prevalence": self.prevalences,
                "calibration": self.calibration,
                "at_ppv": aim.name == "ppv",
                "at_npv": aim.name == "npv",
                "at_positive_rate": aim.name == "positive_rate",
                "criterion": aim.name == "f1",
                "cost_ratio": aim.cost_ratio,
                "alert_cost": self.alert_cost,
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

    @property
    def targets(self) -> list[Target]:
        """The partial area and the readings that were asked for."""
        return [*([Area("partial_auc", span=self.named_span)] if self.named_span else []), *self.readings]

    def key(self, measure: str) -> str:
        """What a measure goes by in the output."""
        return AGREEMENTS.get(measure, measure) if self.agreement else measure

    def allowed(self, measures: Iterable[str]) -> list[str]:
        return [name for name in measures if not self.agreement or name.split("_at_")[0] in _WITHOUT_GOLD_STANDARD]

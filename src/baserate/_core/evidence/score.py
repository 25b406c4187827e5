"""The interface of a score at all its cut-offs, and the binormal curve, which is assumed and has no sample."""

import itertools
import math
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from baserate._core.base_rate import NO_SAMPLE_ID, UNKNOWN, BaseRate, SampleId
from baserate._core.designs.independent import Independent
from baserate._core.estimate import Confidence, Estimate
from baserate._core.evidence.rules import NO_AMOUNTS, UnreachableError, goal_text
from baserate._core.evidence.two_by_two import NO_COUNTS, AssumedTable, Band, TableOrCurve, TwoByTwo
from baserate._formulas import areas
from baserate._formulas.binormal import Binormal
from baserate._formulas.measures import Cells, as_fraction
from baserate._formulas.parallel import Array
from baserate._formulas.tally import Shares
from baserate._formulas.thresholds import Rule
from baserate._reading.rows import Flow
from baserate._reading.scale import Scale
from baserate._wording import checks
from baserate._wording.messages import Message, Note, Option, bad_input, msg
from baserate.errors import InputError

AREAS = ("roc_auc", "partial_auc", "average_precision", "pr_auc")
# The plain sum, for checking against other tools. It has no interval, and no table for people shows it.
APPARENT_AREA = "apparent_average_precision"
PRECISION_RECALL_AREAS = {"average_precision": areas.average_precision, "pr_auc": areas.pr_auc}
NO_SAMPLE = msg("An assumed curve has no sample, so there is no interval. For one, give labels and scores.")
_ASSUMED = Note("assumed_curve", msg("The curve is assumed, not measured: it is the equal-variance binormal one."))
_MOST_THRESHOLDS = 400


@dataclass(frozen=True)
class RocRange:
    """The part of a ROC curve where one rate, specificity or sensitivity, is at least `least`."""

    rate: str = "specificity"
    least: float | Fraction = 0.0

    @cached_property
    def width(self) -> float:
        return float(1 - as_fraction(self.least))


WHOLE_ROC_RANGE, USUAL_RANGE = RocRange(), RocRange("specificity", 0.9)


def partial_range(min_specificity: float | None, min_sensitivity: float | None) -> RocRange | None:
    """Check the range that the user gave for a partial area. Return None if there was none."""
    if min_sensitivity is not None:
        checks.unused({"min_specificity": min_specificity}, ["min_specificity"], Option("min_sensitivity"))
    rate, least = ("specificity", min_specificity) if min_sensitivity is None else ("sensitivity", min_sensitivity)
    if least is None:
        return None
    number = checks.number(f"min_{rate}", least)
    return RocRange(rate, number if number == 0 else checks.share(f"min_{rate}", least, ends=False))


def range_for(
    measure: str, min_specificity: float | None, min_sensitivity: float | None, standardized: bool = False
) -> RocRange:
    """Return the range for a measure's partial area. Raise if one was given for any other measure."""
    if measure != "partial_auc" and (standardized or min_specificity is not None or min_sensitivity is not None):
        raise bad_input(
            "min_specificity, min_sensitivity and standardized apply only to 'partial_auc'. Leave them out."
        )
    return partial_range(min_specificity, min_sensitivity) or USUAL_RANGE


@dataclass(frozen=True)
class Area:
    """An area under a curve. Only precision-recall areas have a `prevalence`, and only the partial one a `span`."""

    name: str
    prevalence: BaseRate = UNKNOWN
    span: RocRange = WHOLE_ROC_RANGE

    @classmethod
    def of(cls, name: str, prevalence: BaseRate, span: RocRange = WHOLE_ROC_RANGE) -> "Area":
        return cls(
            name,
            prevalence if name in PRECISION_RECALL_AREAS else UNKNOWN,
            span if name == "partial_auc" else WHOLE_ROC_RANGE,
        )

    def under(self, shares: Shares, prevalence: Any, recall: Array | None = None) -> Any:
        if self.name == "roc_auc":
            return 1 - areas.roc_deficit(shares)
        if self.span.rate == "sensitivity":
            return areas.partial_auc_by_sensitivity(shares, float(self.span.least))
        if self.name == "partial_auc":
            return areas.partial_auc(shares, self.span.width)
        if self.name == "pr_auc":
            return areas.pr_auc(shares, prevalence)
        return areas.average_precision(shares, prevalence, recall)


class ExtrapolatedTop(NamedTuple):
    """The top of a ROC curve, above the highest negative, as it is extrapolated."""

    recall: Array
    fpr: Array


@dataclass(frozen=True)
class ChosenCutOff:
    """The equally good thresholds, the strictest first, and the table at that one."""

    thresholds: tuple[float, ...]
    table: TwoByTwo
    notes: tuple[Note, ...] = ()


class Evidence(TableOrCurve):
    """A score at every cut-off, whatever the prevalence."""

    @property
    @abstractmethod
    def scale(self) -> Scale: ...

    @property
    @abstractmethod
    def notes(self) -> tuple[Note, ...]: ...

    @property
    @abstractmethod
    def sizes(self) -> tuple[int, int] | None:
        """The rows in each class, if there are rows."""

    @property
    def name(self) -> str | None:
        """What its user calls the score."""
        return None

    @property
    def flow(self) -> Flow | None:
        return None

    @property
    def sample(self) -> SampleId:
        return NO_SAMPLE_ID

    def among_decided(self, prevalence: BaseRate) -> BaseRate:
        """The prevalence among those who get a result, who alone are on the curve."""
        return prevalence

    @property
    def has_curve(self) -> bool:
        return self.sizes is None or all(self.sizes)

    @property
    def is_inverted(self) -> bool:
        """Whether the ROC area is below one half by more than chance."""
        return False

    @property
    def yes_no_threshold(self) -> float | None:
        """The one cut-off of a yes/no test."""
        return None

    def shortest_threshold(self, threshold: float) -> float:
        """A threshold that flags the same rows, with no more digits than that takes."""
        return threshold

    @abstractmethod
    def area(self, area: Area) -> float:
        """Return an area's best estimate, which for average precision extrapolates the top of the curve."""

    def apparent_area(self, area: Area) -> float:
        """Return the area under the curve as it was observed, with no extrapolation."""
        return self.area(area)

    @abstractmethod
    def average_precisions(self, prevalences: Sequence[BaseRate]) -> tuple[list[float], list[float]]:
        """Return the best and the apparent average precision at each prevalence, in one pass."""

    def unresolved(self, prevalences: Sequence[BaseRate]) -> list[bool]:
        """For each prevalence, whether negatives are so few that average precision is largely extrapolated."""
        return [False] * len(prevalences)

    @property
    def observed_odds(self) -> float:
        """The odds of the condition below which precision uses `extrapolated_top`."""
        return 0.0

    @property
    def extrapolated_top(self) -> ExtrapolatedTop | None:
        return None

    @abstractmethod
    def area_methods(self, name: str) -> tuple[str, ...]: ...

    @abstractmethod
    def check(self, confidence: Confidence) -> None:
        """Refuse a named method that is not sound here."""

    @abstractmethod
    def area_estimates(self, wanted: Sequence[Area], confidence: Confidence) -> Sequence[Estimate | float]:
        """Estimate the areas, with intervals if there is a sample. They share one pass over the draws."""

    @abstractmethod
    def points(self) -> tuple[Any, Cells, list[Note]]:
        """Return every known threshold, starting with the one that flags nobody, the cells at each, and notes."""

    @abstractmethod
    def outline(self, corners: int) -> Band:
        """False positive rates and sensitivities along the ROC curve, thinned for drawing."""

    @abstractmethod
    def roc_band(self, fpr: Array, confidence: Confidence) -> Band | None:
        """Pointwise limits of sensitivity at these false positive rates."""

    @abstractmethod
    def pr_bands(self, recall: Array, prevalences: Sequence[BaseRate], confidence: Confidence) -> Sequence[Band | None]:
        """For each prevalence, pointwise limits of precision at these recalls, which must be above 0."""

    def unweighted_at(self, threshold: float) -> Cells | None:
        """Return the table at a threshold in numbers of rows, if the rows were kept."""
        return None

    @abstractmethod
    def table_at(self, threshold: float) -> TwoByTwo: ...

    @abstractmethod
    def tables_at(self, thresholds: Sequence[float]) -> tuple[list[float], TwoByTwo]:
        """Those of the thresholds that can be counted exactly, and their tables as arrays."""

    @abstractmethod
    def some_thresholds(self, most: int) -> Iterable[float]: ...

    @property
    def knows_every_score(self) -> bool:
        return False

    @abstractmethod
    def choose(self, rule: Rule) -> ChosenCutOff:
        """Choose a cut-off by the rule. Raise `UnreachableError` if none meets its goal."""


@dataclass(frozen=True)
class TooFewNegatives:
    """The sample has too few negatives for average precision at one prevalence."""

    note: Note
    # The fewest negatives that are needed, or None if the sample has that many.
    floor: int | None


def too_few_negatives_at(evidence: Evidence, prevalences: Sequence[BaseRate]) -> dict[BaseRate, TooFewNegatives]:
    """Return a caution for each prevalence at which average precision is largely extrapolated."""
    found = {}
    for prevalence in itertools.compress(prevalences, evidence.unresolved(prevalences)):
        assert evidence.sizes is not None
        negatives = evidence.sizes[1]
        text = msg(
            "{n:# negative|# negatives} cannot resolve a prevalence of {prevalence:percent}, so average precision is "
            "extrapolated above the highest negative. Its interval assumes nothing about those scores.",
            n=negatives,
            prevalence=prevalence.value,
        )
        floor = math.ceil(10 * (1 - prevalence.exact) / prevalence.exact)
        if negatives < floor:
            text = msg(
                "{text} At least {floor:count} negatives are needed ({more:count} more).",
                text=text,
                floor=floor,
                more=floor - negatives,
            )
        note = Note("unresolved", text, prevalence=prevalence.value)
        found[prevalence] = TooFewNegatives(note, floor if negatives < floor else None)
    return found


@dataclass(frozen=True)
class AssumedCurve(Evidence):
    """A binormal curve. It has no sample, and so no intervals."""

    model: Binormal

    @property
    def scale(self) -> Scale:
        return Scale(np.dtype(float))

    def shortest_threshold(self, threshold: float) -> float:
        """There are no rows to flag, so a thousandth of a standard deviation is enough."""
        return round(threshold, 3)

    @property
    def notes(self) -> tuple[Note, ...]:
        return (_ASSUMED,)

    @property
    def sizes(self) -> None:
        return None

    def describe(self) -> list[Message]:
        text = msg(
            "No data were analysed: an equal-variance binormal curve with a ROC area of {area:number} was assumed.",
            area=self.model.roc_auc,
        )
        return [text]

    def area(self, area: Area) -> float:
        if area.name == "roc_auc":
            return self.model.roc_auc
        if area.name == "partial_auc":
            # The model is symmetric, so either rate gives the same.
            return self.model.partial_auc(area.span.width)
        return self.model.average_precision(area.prevalence.value)

    def average_precisions(self, prevalences: Sequence[BaseRate]) -> tuple[list[float], list[float]]:
        found = [self.model.average_precision(each.value) for each in prevalences]
        return found, found

    def area_methods(self, name: str) -> tuple[str, ...]:
        """Accept a sample's methods and ignore them, so that one call serves both kinds of curve."""
        return Independent.area_methods[name]

    def check(self, confidence: Confidence) -> None:
        """No method is used."""

    def area_estimates(self, wanted: Sequence[Area], confidence: Confidence) -> list[float]:
        return list(map(self.area, wanted))

    def points(self) -> tuple[Any, Cells, list[Note]]:
        thresholds = np.r_[math.inf, self.model.grid(399, 5), -math.inf]
        return thresholds, self.model.at(thresholds), []

    def outline(self, corners: int) -> Band:
        points = self.model.at(self.model.grid(400, 6))
        return np.r_[0, points.fp, 1], np.r_[0, points.tp, 1]

    def roc_band(self, fpr: Array, confidence: Confidence) -> None:
        return None

    def pr_bands(self, recall: Array, prevalences: Sequence[BaseRate], confidence: Confidence) -> list[None]:
        return [None] * len(prevalences)

    def table_at(self, threshold: float) -> TwoByTwo:
        return AssumedTable(self.model.at(threshold))

    def tables_at(self, thresholds: Sequence[float]) -> tuple[list[float], TwoByTwo]:
        return list(thresholds), AssumedTable(self.model.at(np.array(thresholds, float)))

    def some_thresholds(self, most: int) -> Iterable[float]:
        return map(float, np.round(self.model.grid(min(most, _MOST_THRESHOLDS), 4), 2))

    def choose(self, rule: Rule) -> ChosenCutOff:
        if rule.alert_cost is not None:
            raise InputError(NO_AMOUNTS)
        if rule.level is not None:
            raise InputError(NO_COUNTS)
        threshold = self.model.choose(rule)
        if threshold is None:
            raise UnreachableError(
                msg("No cut-off on this assumed curve gives {goal}. Lower the goal.", goal=goal_text(rule))
            )
        return ChosenCutOff((threshold,), self.table_at(threshold))

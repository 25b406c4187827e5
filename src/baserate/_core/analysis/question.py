"""What is asked: the options of an analysis, its requirements, and the detail in which an output shows it."""

import math
import operator
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from baserate._core.base_rate import BaseRate
from baserate._core.estimate import Confidence, Hypothesis
from baserate._core.evidence.along import FixedRateMeasure
from baserate._core.evidence.costs import COST, COSTS
from baserate._core.evidence.paired_probabilities import OF_PROBABILITIES, ProbabilityMeasure
from baserate._core.evidence.panel import PairedMeasure
from baserate._core.evidence.probabilities import CALIBRATION_MEASURES
from baserate._core.evidence.rules import READINGS, YOUDEN
from baserate._core.evidence.score import AREAS, USUAL_RANGE, Area, RocRange
from baserate._core.results.names import (
    AGREEMENTS,
    BETWEEN_GROUPS,
    DIFFERENCE,
    DIFFERENCES,
    FIXED_RATE_MEASURES,
    OTHER_NAMES,
    POPULATION,
    RATES,
)
from baserate._formulas.measures import MEASURES, Cells
from baserate._formulas.thresholds import Rule
from baserate._wording import checks, numbers
from baserate._wording.labels import LABELS, is_rate
from baserate._wording.messages import Option, bad_input
from baserate.errors import InputError

_SIGNS = {">=": operator.ge, "<=": operator.le, "≥": operator.ge, "≤": operator.le, ">": operator.gt, "<": operator.lt}
_FORM = re.compile(r"\s*([a-z]\w*)(?:\.(\w+))?\s*(>=|<=|[≥≤<>])\s*(\S{1,40})\s*", re.ASCII)
_EXPECTED = tuple(f"expected_{cell}" for cell in (*Cells._fields, "indeterminate"))
_COUNTS = ("n_positive", "n_negative", "n_clusters", *Cells._fields, *_EXPECTED)
_NAMES = (
    *MEASURES,
    *AREAS,
    *FIXED_RATE_MEASURES,
    *COSTS,
    *CALIBRATION_MEASURES,
    *_COUNTS,
    *(k for k in LABELS if "indeterminate" in k),
)
_PAIRED = (*DIFFERENCES, COST)
_ENDS, _PVALUES = ("value", "low", "high"), ("pvalue", "pvalue_adjusted")
_USUAL_GAIN = FixedRateMeasure("ppv", "sensitivity", 0.9)
_WITHOUT_GOLD_STANDARD = (*AGREEMENTS, "kappa", "roc_auc", "partial_auc")


def _unreadable(text: object) -> InputError:
    return bad_input(
        "{option} cannot be read. Write a measure, a sign and a number, in quotes, as in {example}.",
        option=Option("require", text),
        example=Option("require", "ppv.low>=0.5"),
    )


def _limit(text: str, written: str) -> float:
    try:
        limit = numbers.from_text(written)
    except (ArithmeticError, ValueError):
        raise _unreadable(text) from None
    if not math.isfinite(limit):
        raise _unreadable(text)
    return limit


@dataclass(frozen=True)
class Requirement:
    """A parsed `require` option, such as "ppv.low>=0.5", in which `end` is "low". With no `score`, it is for all."""

    text: str
    score: str | None
    measure: str
    of_difference: bool
    end: str
    sign: str
    limit: float

    @classmethod
    def of(cls, text: Any, measures: Sequence[str] = _NAMES) -> "Requirement":
        if not isinstance(text, str):
            raise _unreadable(text)
        score, _, rest = text.replace("：", ":").rpartition(":")
        if not (parts := _FORM.fullmatch(unicodedata.normalize("NFKC", rest).replace("\u2212", "-").lower())):
            raise _unreadable(text)
        of_difference, end = parts[1].endswith(DIFFERENCE), parts[2] or "value"
        measure = "_at_".join(OTHER_NAMES.get(n, n) for n in parts[1].removesuffix(DIFFERENCE).split("_at_"))
        names, ends = (_PAIRED, _ENDS + _PVALUES) if of_difference else (measures, _ENDS)
        for name, known in ((measure, names), (end, ends)):
            if name not in known:
                raise bad_input(
                    "{option} names {name:quote}, which is not known there. Choose from {choices:join}.",
                    option=Option("require", text),
                    name=name + DIFFERENCE if known is _PAIRED else name,
                    choices=[each + DIFFERENCE for each in known] if known is _PAIRED else known,
                )
        limit = _limit(text, parts[4])
        if abs(limit) > 1 and (is_rate(measure) or measure in AREAS or end in _PVALUES):
            raise bad_input(
                "{option} compares a share with a number above 1. For a percentage, add the percent sign.",
                option=Option("require", text),
            )
        return cls(text.strip(), score.strip() or None, measure, of_difference, end, parts[3], limit)

    @property
    def needs_interval(self) -> bool:
        return self.end in ("low", "high")

    @property
    def is_of_pvalue(self) -> bool:
        return self.end in _PVALUES

    def holds_for(self, value: float) -> bool:
        """Whether the value meets the requirement. NaN never does."""
        return bool(_SIGNS[self.sign](value, self.limit))


@dataclass(frozen=True)
class Detail:
    """Which parts of an analysis an output shows, so that no others are computed."""

    measures: tuple[str, ...]
    areas: tuple[str, ...]
    # The measures in which scores are compared, and those in which groups are.
    differences: tuple[str, ...] = ()
    between: tuple[str, ...] = ()
    # Whether the sample's own prevalence stands beside those that were asked for.
    own: bool = True
    # Whether the derivation stands beside the validation.
    derivation: bool = True
    # Whether scores are compared within each group too.
    in_groups: bool = True
    # Whether a yes/no test gets all the areas, as in JSON and CSV, and not only the ROC area.
    yes_no_areas: bool = True
    # Whether it has the measures at fixed rates and the calibration, if those were asked for.
    extras: bool = True
    # Whether the measures at fixed rates include those that move with prevalence.
    prevalence_dependent_fixed_rates: bool = True
    # Whether it shows every subgroup, however many there are. The notes are on all of them either way.
    all_groups: bool = True


EVERYTHING = Detail(tuple(MEASURES), AREAS, _PAIRED, BETWEEN_GROUPS)
NO_ESTIMATES = Detail((), ())


@dataclass(frozen=True)
class Question:
    """The options of an analysis.

    `thresholds` were fixed in advance. Any other score's cut-off is chosen by `rule`, or else is a yes/no test's own.
    """

    prevalences: Sequence[BaseRate] = ()
    confidence: Confidence = field(default_factory=Confidence)
    intervals: bool = True
    named_population: float | None = None
    # What the population is made of, in the user's word.
    unit: str | None = None
    given_roc_range: RocRange | None = None
    hypothesis: Hypothesis = field(default_factory=Hypothesis)
    thresholds: Mapping[Any, float] = field(default_factory=dict)
    rule: Rule | None = None
    alert_cost: float | None = None
    requirements: tuple[Requirement, ...] = ()
    calibration: bool = False
    training_prevalence: float | None = None
    risk_thresholds: tuple[float, ...] = ()
    # The predictors that each score is added to.
    given: tuple[str, ...] = ()
    # The classes were recruited apart, so the sample has no prevalence of its own.
    case_control: bool = False
    # The comparator is not a gold standard, so rates are agreements and there are no predictive values.
    agreement: bool = False
    # Whether groups are shown at their own prevalences, as for a decision or a sample of production data.
    as_observed: bool = False
    groups_share_clusters: bool = False
    # The group in which the cut-offs are chosen. All others keep them.
    derivation: str | None = None

    def __post_init__(self) -> None:
        if self.unit is not None:
            checks.short_text("unit", self.unit)
        if self.agreement:
            rule = self.rule or YOUDEN
            predictive = {
                "prevalence": self.prevalences,
                "calibration": self.calibration,
                "given": self.given,
                "case_control": self.case_control,
                "at_ppv": rule.name == "ppv",
                "at_npv": rule.name == "npv",
                "at_positive_rate": rule.name == "positive_rate",
                "criterion": rule.name == "f1",
                "cost_ratio": rule.cost_ratio,
                "alert_cost": self.alert_cost,
            }
            given = {name: True for name, used in predictive.items() if used}
            checks.unused(given, predictive, Option("agreement", True))

    @property
    def interval_options(self) -> Confidence | None:
        """How to make the intervals, if any are wanted."""
        return self.confidence if self.intervals else None

    @property
    def span(self) -> RocRange:
        return self.given_roc_range or USUAL_RANGE

    @property
    def population(self) -> float:
        return self.named_population or POPULATION

    @property
    def fixed_rate_measures(self) -> list[FixedRateMeasure]:
        """With a goal for one rate, the measures that the curve gives at exactly that rate."""
        if self.rule is None or self.rule.goal is None or not 0 < self.rule.goal < 1:
            return []
        measures = self.allowed(READINGS.get(self.rule.name, ()))
        return [FixedRateMeasure(measure, self.rule.name, float(self.rule.goal)) for measure in measures]

    @property
    def gain_reading(self) -> FixedRateMeasure:
        """Where the PPVs of models with and without a score are compared."""
        rates = (each for each in self.fixed_rate_measures if each.held in RATES)
        return replace(next(rates, _USUAL_GAIN), measure="ppv")

    @property
    def needs_no_cut_off(self) -> bool:
        """Whether it is about probabilities or added value, and nothing asks for a cut-off to be chosen."""
        required = (
            each.measure not in (*AREAS, *CALIBRATION_MEASURES, *OF_PROBABILITIES) for each in self.requirements
        )
        return bool(self.calibration or self.given) and not (self.rule or self.derivation or any(required))

    @property
    def targets(self) -> list[PairedMeasure]:
        """The measures that were asked for, and that a name alone does not specify."""
        risks = (None, *self.risk_thresholds) if self.calibration else ()
        return [
            *([Area("partial_auc", span=self.given_roc_range)] if self.given_roc_range else []),
            *self.fixed_rate_measures,
            *(ProbabilityMeasure(risk, self.training_prevalence) for risk in risks),
        ]

    def key(self, measure: str) -> str:
        """Return a measure's name in the output, where with `agreement` it may have another."""
        return AGREEMENTS.get(measure, measure) if self.agreement else measure

    def shows_natural_frequencies(self, prevalence: BaseRate) -> bool:
        """Whether to give natural frequencies at this prevalence. At the sample's own, only on request."""
        wanted = not prevalence.from_sample or self.named_population or self.unit
        return prevalence.known and not self.agreement and bool(wanted)

    def allowed(self, measures: Iterable[str]) -> list[str]:
        return [name for name in measures if not self.agreement or name.split("_at_")[0] in _WITHOUT_GOLD_STANDARD]

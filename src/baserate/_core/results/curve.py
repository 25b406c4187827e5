"""A score at every cut-off and one prevalence."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from baserate._core.base_rate import AnyPrevalence, BaseRate, as_base_rate, as_base_rates
from baserate._core.estimate import Confidence, Estimate, notes_of, value_of
from baserate._core.evidence.along import FixedRateMeasure
from baserate._core.evidence.rules import YOUDEN, best_rule, goal_rule
from baserate._core.evidence.sampled import require_sample
from baserate._core.evidence.score import (
    APPARENT_AREA,
    AREAS,
    NO_SAMPLE,
    PRECISION_RECALL_AREAS,
    WHOLE_ROC_RANGE,
    Area,
    Evidence,
    RocRange,
    TooFewNegatives,
    range_for,
    too_few_negatives_at,
)
from baserate._core.results.bands import GreyZone, grey_zone, strata
from baserate._core.results.calibration import Calibration, calibration_of
from baserate._core.results.cut_off import CutOff, chosen_cut_off, fixed_cut_off, poor_youden_notes
from baserate._core.results.display import Result, Table, measure_rows, table_of_columns, table_of_rows
from baserate._core.results.names import AreaName, Criterion, LowerBound, ReadingName, UpperBound
from baserate._formulas import areas
from baserate._formulas.measures import ALIASES, MEASURES, ratio
from baserate._formulas.tail import extrapolation_weight
from baserate._formulas.thresholds import Rule
from baserate._wording import checks
from baserate._wording.labels import label
from baserate._wording.messages import Note, msg, speaking, warn
from baserate.errors import InputError, SampleWarning, UndefinedMeasureWarning

_NEEDS_A_POINT = msg(
    "This measure needs a point on the curve. Pass at_specificity= or at_sensitivity=, or ask the table at one "
    "cut-off: curve.at_threshold(t).interval(...). The areas are {choices:list}.",
    choices=AREAS,
)
_ONLY_APPARENT = msg(
    "pr_auc is the area under the curve as it was observed, which runs high at this prevalence. Use average_precision."
)


def _undefined_area(name: str, prevalence: float = 0.0) -> Note:
    text = msg(
        "{measure} is undefined at a prevalence of 0, where the strictest cut-off flags nobody.", measure=label(name)
    )
    if prevalence:
        text = msg(
            "{measure} is not given at a prevalence that the sample cannot resolve. Use average precision.",
            measure=label(name),
        )
    return Note("undefined", text, prevalence=prevalence)


def _warn_of_goals(notes: Iterable[Note]) -> None:
    for note in notes:
        if note.code == "goal_not_assured":
            warn(note, SampleWarning)


def _warn_if_undefined(name: str, value: float) -> float:
    if math.isnan(value):
        warn(_undefined_area(name), UndefinedMeasureWarning)
    return value


@dataclass(frozen=True, eq=False, repr=False)
class Curve(Result):
    """A score at every cut-off and one prevalence. A row is flagged when its score is at or beyond the threshold.

    Examples:
        >>> curve = br.from_scores([1, 0, 1, 0, 0, 1, 0, 0], [8, 7, 6, 5, 4, 3, 2, 1])
        >>> round(curve.roc_auc, 3), round(curve.average_precision, 3)
        (0.733, 0.722)
        >>> round(curve.at_prevalence(0.1).average_precision, 3)
        0.272
    """

    _documented = """
        prevalence n_positive n_negative n_clusters roc_auc average_precision apparent_average_precision pr_auc notes
        partial_auc at_prevalence at_threshold best_threshold at_sensitivity at_specificity at_ppv at_npv
        at_positive_rate grey_zone strata sweep points calibration interval summary
    """

    evidence: Evidence
    base_rate: BaseRate

    def __repr__(self) -> str:
        parts = [f"roc_auc={self.roc_auc:.6g}"]
        if self.base_rate.known:
            parts += [f"average_precision={self.area('average_precision'):.6g}", f"prevalence={self.prevalence:.6g}"]
        parts.append(
            "assumed" if self.n_positive is None else f"n_positive={self.n_positive}, n_negative={self.n_negative}"
        )
        if self.n_clusters is not None:
            parts.append(f"n_clusters={self.n_clusters}")
        return f"Curve({', '.join(parts)})"

    @property
    def prevalence(self) -> float:
        """The prevalence that the curve is expressed at; the sample's own until `at_prevalence` is called."""
        return self.base_rate.value

    @property
    def n_positive(self) -> int | None:
        """The rows with the condition, counting frequencies but not sampling weights. None for an assumed curve."""
        return sizes[0] if (sizes := self.evidence.sizes) else None

    @property
    def n_negative(self) -> int | None:
        """The rows without the condition, counted as for `n_positive`."""
        return sizes[1] if (sizes := self.evidence.sizes) else None

    @property
    def n_clusters(self) -> int | None:
        """How many clusters the rows lie in. None without `cluster=`."""
        return clustering.total if (clustering := self.evidence.clustering) else None

    @property
    def roc_auc(self) -> float:
        """The area under the ROC curve, a tie counting one half. It does not move with prevalence."""
        return self.area("roc_auc")

    @property
    def average_precision(self) -> float:
        """The mean precision over the positives. It moves with prevalence.

        From the sample's own prevalence upward it equals scikit-learn's. Below, the positives above the highest
        negative do not keep their precision of 1: the top of the curve is extrapolated.
        """
        value = self.area("average_precision")
        if self.too_few_negatives:
            warn(self.too_few_negatives.note, SampleWarning)
        return _warn_if_undefined("average_precision", value)

    @property
    def apparent_average_precision(self) -> float:
        """The plain reweighted sum, for checking against other tools. With few negatives it runs far too high."""
        area = Area.of("average_precision", self.base_rate)
        return _warn_if_undefined("average_precision", self.evidence.apparent_area(area))

    @property
    def pr_auc(self) -> float:
        """The integral of precision over recall along the straight-line ROC curve, for checking against other tools.

        It is apparent, as `apparent_average_precision` is. Tables withhold it at a prevalence that is unresolved.
        """
        if self.too_few_negatives:
            warn(Note("unresolved", _ONLY_APPARENT, prevalence=self.prevalence), SampleWarning)
        return _warn_if_undefined("pr_auc", self.area("pr_auc"))

    @property
    def notes(self) -> tuple[Note, ...]:
        """Cautions about the data and about this prevalence."""
        doubt = [self.too_few_negatives.note] if self.too_few_negatives else []
        return (*doubt, *self.evidence.notes, *self.base_rate.notes)

    def partial_auc(
        self,
        *,
        min_specificity: float | None = None,
        min_sensitivity: float | None = None,
        standardized: bool = False,
    ) -> float:
        """The ROC area where specificity, or else sensitivity, is at least this; by default, specificity from 0.9.

        Standardized (McClish), chance is 0.5 and perfection 1.
        """
        span = range_for("partial_auc", min_specificity, min_sensitivity)
        area = self.area("partial_auc", span)
        return float(areas.mcclish(area, span.width)) if checks.flag("standardized", standardized) else area

    def at_prevalence(self, prevalence: AnyPrevalence) -> "Curve":
        """The same score where this share of people has the condition. No row is read again."""
        return Curve(self.evidence, as_base_rate(prevalence))

    def at_threshold(self, threshold: float | str) -> CutOff:
        """The table at a cut-off that was fixed in advance: a number, or one of the score's grades."""
        return fixed_cut_off(self.evidence, threshold, self.base_rate)

    def best_threshold(
        self, criterion: Criterion = "youden", *, cost_ratio: float | None = None, alert_cost: float | None = None
    ) -> CutOff:
        """The table at the best cut-off. Among equally good ones the strictest is taken, and all are listed.

        Args:
            criterion: "youden" maximises sensitivity + specificity, and "closest" comes nearest to the ROC plot's top
                left corner. "f1" and "cost" are judged at the curve's prevalence.
            cost_ratio: The cost of a missed case over that of a false alarm. With it, "closest" weighs its two
                distances by cost and prevalence, as pROC does.
            alert_cost: For "cost", in place of a ratio: what every alert costs, true or false. Each missed case then
                costs its own amount, from `from_scores(miss_cost=)`.

        Examples:
            >>> br.from_scores([1, 0, 1, 0], [4, 3, 2, 1]).best_threshold().tied_thresholds
            (4, 2)
        """
        return self._choose(best_rule(criterion, cost_ratio, alert_cost), Confidence())

    def at_sensitivity(
        self, sensitivity: float, *, bound: LowerBound = "estimate", confidence_level: float = 0.95, seed: int = 0
    ) -> CutOff:
        """The most specific cut-off with at least this sensitivity. `bound` is as in `at_ppv`."""
        return self._choose(goal_rule("sensitivity", sensitivity, bound), Confidence.of(confidence_level, None, seed))

    def at_specificity(
        self, specificity: float, *, bound: LowerBound = "estimate", confidence_level: float = 0.95, seed: int = 0
    ) -> CutOff:
        """The most sensitive cut-off with at least this specificity. `bound` is as in `at_ppv`."""
        return self._choose(goal_rule("specificity", specificity, bound), Confidence.of(confidence_level, None, seed))

    def at_ppv(
        self, ppv: float, *, bound: LowerBound = "estimate", confidence_level: float = 0.95, seed: int = 0
    ) -> CutOff:
        """The most sensitive cut-off with at least this PPV at the curve's prevalence.

        Args:
            ppv: The goal. If no cut-off meets it, the error gives the best attainable value.
            bound: "estimate" asks it of the estimate, and warns if the lower limit misses it. "lower" asks it of
                that limit.
            confidence_level: The level of that limit's two-sided interval.
            seed: For the resampling by which that limit allows for the choice.
        """
        return self._choose(goal_rule("ppv", ppv, bound), Confidence.of(confidence_level, None, seed))

    def at_npv(
        self, npv: float, *, bound: LowerBound = "estimate", confidence_level: float = 0.95, seed: int = 0
    ) -> CutOff:
        """The cut-off that rules out the most people with at least this NPV. The options are as in `at_ppv`."""
        return self._choose(goal_rule("npv", npv, bound), Confidence.of(confidence_level, None, seed))

    def at_positive_rate(
        self, positive_rate: float, *, bound: UpperBound = "estimate", confidence_level: float = 0.95, seed: int = 0
    ) -> CutOff:
        """The most sensitive cut-off that flags no more than this share at the curve's prevalence: a budget of alerts.

        `bound="upper"` asks that of the share's upper limit. The other options are as in `at_ppv`.

        Examples:
            >>> br.from_scores([1, 0, 1, 0, 1, 0], [6, 5, 4, 3, 2, 1]).at_positive_rate(3 / 6).counts
            Counts(tp=2, fp=1, fn=1, tn=2)
        """
        rule = goal_rule("positive_rate", positive_rate, bound)
        return self._choose(rule, Confidence.of(confidence_level, None, seed))

    def grey_zone(
        self,
        *,
        npv: float | None = None,
        sensitivity: float | None = None,
        ppv: float | None = None,
        specificity: float | None = None,
        bound: LowerBound = "estimate",
        confidence_level: float = 0.95,
        seed: int = 0,
    ) -> GreyZone:
        """A cut-off that rules out, for `npv` or `sensitivity`, and one that rules in, for `ppv` or `specificity`.

        The other options are as in `at_ppv`. If one cut-off meets both goals, it serves for both.
        """
        goals = checks.one_of(npv=npv, sensitivity=sensitivity), checks.one_of(ppv=ppv, specificity=specificity)
        rules = goal_rule(*goals[0], bound), goal_rule(*goals[1], bound)
        found = grey_zone(self.evidence, self.base_rate, rules, Confidence.of(confidence_level, None, seed))
        _warn_of_goals(found.notes)
        return found

    def strata(
        self,
        thresholds: Iterable[float | str] | None = None,
        *,
        confidence_level: float = 0.95,
        seed: int = 0,
        language: str | None = None,
    ) -> Table:
        """A row for each band between cut-offs that were fixed in advance, as in `ConfusionMatrix.post_test`.

        A score on a cut-off is in the more positive band. By default each grade is a band, or each of up to 20 values.

        Examples:
            >>> curve = br.from_scores([0, 0, 0, 1, 0, 1, 1, 0], [1, 1, 2, 2, 2, 3, 3, 3])
            >>> [(row["result"], round(row["lr"], 2)) for row in curve.strata().to_dicts()]
            [('1', 0.0), ('2', 0.83), ('3', 3.33)]
        """
        with speaking(language):
            found = strata(self.evidence, self.base_rate, None if thresholds is None else checks.several(thresholds))
            return found.after_each_result(Confidence.of(confidence_level, None, seed)).as_table(found)

    def sweep(self, prevalences: Iterable[AnyPrevalence] | None = None, *, language: str | None = None) -> Table:
        """The ROC area and average precision at each prevalence; by default at 29, dense near 0 and 1."""
        with speaking(language):
            evidence, asked = self.evidence, as_base_rates(prevalences)
            shares = [each.value for each in asked]
            values, apparent = evidence.average_precisions(asked)
            doubtful = too_few_negatives_at(evidence, asked)
            notes = [_undefined_area("average_precision") for value in values if math.isnan(value)]
            notes += (doubt.note for doubt in doubtful.values())
            for note in notes[:1]:
                warn(note, SampleWarning if note.code == "unresolved" else UndefinedMeasureWarning)
            columns = {
                "prevalence": shares,
                "roc_auc": [self.roc_auc] * len(shares),
                "average_precision": values,
                APPARENT_AREA: apparent,
            }
            notes += [*evidence.notes, *(note for each in asked for note in each.notes)]
            return table_of_columns(columns, notes)

    def points(self, *, language: str | None = None) -> Table:
        """The ROC and precision-recall curves: a row for flagging nobody, then one for each distinct score.

        `positive_rate` is the share flagged, and `lift` is PPV over the prevalence.
        """
        thresholds, cells, notes = self.evidence.points()
        prevalence = self.prevalence if self.base_rate.known else math.nan
        measures = {
            name: MEASURES[name].at(cells, prevalence, self.evidence.undecided)
            for name in ("sensitivity", "specificity", "fpr", "ppv", "npv", "positive_rate")
        }
        found = MEASURES["sensitivity"](cells.with_undecided(self.evidence.undecided, flagged=False))
        measures["lift"] = ratio(found, measures["positive_rate"])
        with speaking(language):
            return table_of_columns({"threshold": thresholds, **measures}, [*self.notes, *notes])

    def calibration(self, *, training_prevalence: float | None = None) -> Calibration:
        """How well scores that are probabilities match the risks at the curve's prevalence.

        Args:
            training_prevalence: The prevalence that the model was trained at. If given, the probabilities are first
                shifted from there to the curve's prevalence; if not, they are judged as they are.
        """
        return calibration_of(self.evidence, self.base_rate, training_prevalence)

    def interval(
        self,
        measure: AreaName | ReadingName,
        *,
        confidence_level: float = 0.95,
        method: str | None = None,
        seed: int = 0,
        min_specificity: float | None = None,
        min_sensitivity: float | None = None,
        standardized: bool = False,
        at_sensitivity: float | None = None,
        at_specificity: float | None = None,
        at_positive_rate: float | None = None,
    ) -> Estimate:
        """An area, or a point along the curve, with its confidence interval.

        Args:
            measure: "roc_auc", "partial_auc", "average_precision" or "pr_auc"; or a measure at a point.
            confidence_level: The nominal coverage.
            method: For the ROC area "modified_newcombe" (the default), "newcombe", "delong" or "bootstrap". For the
                others "dirichlet" (the default) or "bootstrap".
            seed: For the random methods.
            min_specificity: As in `partial_auc`.
            min_sensitivity: As in `partial_auc`.
            standardized: As in `partial_auc`.
            at_sensitivity: For "specificity" or "ppv" where the true sensitivity is this, whatever cut-off that takes.
            at_specificity: For "sensitivity" or "ppv" likewise: recall at a false positive rate of 1 minus this.
            at_positive_rate: For those two where exactly this share is flagged: recall or precision at k.
        """
        confidence = Confidence.of(confidence_level, method, seed)
        evidence = require_sample(self.evidence)
        span = range_for(measure, min_specificity, min_sensitivity, standardized)
        if reading := FixedRateMeasure.of(measure, at_sensitivity, at_specificity, at_positive_rate):
            confidence.require(evidence.area_methods("partial_auc"))
            (found,) = evidence.at_fixed_rates([reading.at(self.base_rate)], confidence)
            assert isinstance(found, Estimate)
            return found
        if measure in [*MEASURES, *ALIASES]:
            raise InputError(_NEEDS_A_POINT)
        confidence.require(evidence.area_methods(checks.choice("measure", measure, AREAS)))
        (found,) = evidence.area_estimates(self.areas_named([measure], span), confidence)
        if measure == "partial_auc" and checks.flag("standardized", standardized):
            value, low, high = (areas.mcclish(end, span.width) for end in (found.value, found.low, found.high))
            return replace(found, value=value, low=low, high=high)
        if measure in PRECISION_RECALL_AREAS and self.too_few_negatives:
            return replace(found, notes=(*found.notes, self.too_few_negatives.note))
        return found

    def summary(
        self,
        *,
        confidence_level: float = 0.95,
        method: str | Sequence[str] | None = None,
        seed: int = 0,
        min_specificity: float | None = None,
        min_sensitivity: float | None = None,
        language: str | None = None,
    ) -> Table:
        """Every area with its interval, and the notes. A named method is used wherever it applies."""
        with speaking(language):
            confidence = Confidence.of(confidence_level, method, seed)
            confidence.require(self.methods)
            found = self.estimates(AREAS, range_for("partial_auc", min_specificity, min_sensitivity), confidence)
            return table_of_rows(measure_rows(self.base_rate, found), self.notes_on(found, confidence))

    # The rest is for the package's own use.

    def _choose(self, rule: Rule, confidence: Confidence) -> CutOff:
        chosen = chosen_cut_off(self.evidence, self.base_rate, rule, confidence)
        if rule == YOUDEN:
            chosen = replace(chosen, remarks=(*chosen.remarks, *poor_youden_notes(chosen)))
        _warn_of_goals(chosen.remarks)
        return chosen

    @property
    def is_assumed(self) -> bool:
        return self.evidence.sizes is None

    def area(self, name: str, span: RocRange = WHOLE_ROC_RANGE) -> float:
        return self.evidence.area(Area.of(name, self.base_rate, span))

    @property
    def extrapolation_weight(self) -> float:
        """The weight of the extrapolated top of the curve in precision, at this prevalence."""
        if not self.base_rate.known:
            return 0.0
        return extrapolation_weight(self.evidence.among_decided(self.base_rate).value, self.evidence.observed_odds)

    @cached_property
    def too_few_negatives(self) -> TooFewNegatives | None:
        if not self.base_rate.known:
            return None
        return too_few_negatives_at(self.evidence, [self.base_rate]).get(self.base_rate)

    @property
    def methods(self) -> list[str]:
        return [method for name in AREAS for method in self.evidence.area_methods(name)]

    def areas_named(self, names: Iterable[str], span: RocRange) -> list[Area]:
        """Return these areas at this prevalence, leaving out those that need one if it is unknown."""
        known = self.base_rate.known
        return [Area.of(name, self.base_rate, span) for name in names if known or name not in PRECISION_RECALL_AREAS]

    def estimates(
        self, names: Iterable[str], span: RocRange, confidence: Confidence | None
    ) -> dict[str, Estimate | float]:
        wanted = self.areas_named(names, span)
        found = self.evidence.area_estimates(wanted, confidence) if confidence else map(self.evidence.area, wanted)
        named = {area.name: estimate for area, estimate in zip(wanted, found, strict=True)}
        # pr_auc is never extrapolated, so with too few negatives it would be far too high.
        return named | {"pr_auc": math.nan} if "pr_auc" in named and self.too_few_negatives else named

    def apparent(self, found: Mapping[str, Estimate | float]) -> dict[str, float]:
        """Return apparent average precision if `found` has average precision, for machine-readable rows."""
        if "average_precision" not in found:
            return {}
        return {APPARENT_AREA: self.evidence.apparent_area(Area.of("average_precision", self.base_rate))}

    def notes_on(self, found: Mapping[str, Estimate | float], confidence: Confidence | None) -> list[Note]:
        """Return every note that goes with these estimates."""
        doubts = (
            [self.too_few_negatives.note] if found.keys() & PRECISION_RECALL_AREAS and self.too_few_negatives else []
        )
        notes = [*doubts, *self.evidence.notes, *self.base_rate.notes]
        notes += (note for estimate in found.values() for note in notes_of(estimate))
        missing = [name for name, estimate in found.items() if math.isnan(value_of(estimate))]
        notes += [_undefined_area(name, self.base_rate.value if self.too_few_negatives else 0.0) for name in missing]
        if confidence and self.is_assumed:
            notes.append(Note("no_counts", NO_SAMPLE))
        return notes

"""One test or score, in one group, at one prevalence."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from baserate._core.analysis.question import EVERYTHING, Detail, Question
from baserate._core.base_rate import UNKNOWN, BaseRate
from baserate._core.designs.design import Clustering
from baserate._core.estimate import Estimate, Estimates, columns_of, notes_of
from baserate._core.evidence.added_value import AddedValue, Gain
from baserate._core.evidence.along import FixedRateMeasure
from baserate._core.evidence.costs import COSTS
from baserate._core.evidence.probabilities import CALIBRATION_MEASURES
from baserate._core.evidence.sampled import require_sample
from baserate._core.evidence.score import PRECISION_RECALL_AREAS, Evidence, TooFewNegatives
from baserate._core.results.calibration import Calibration
from baserate._core.results.curve import Curve
from baserate._core.results.flagged_only import FlaggedOnlyMatrix
from baserate._core.results.matrix import DERIVED, FIXED, ConfusionMatrix
from baserate._core.results.names import depends_on_prevalence
from baserate._formulas.caches import Memo
from baserate._reading.scale import with_math_signs
from baserate._wording.labels import label
from baserate._wording.messages import Note, speaking, worded


def worded_for_analysis(note: Note) -> Note:
    """Reword a note that names a Python method to call, since an analysis has that answer among its rows."""
    if note.code not in ("chosen_threshold", "at_this_threshold", "assumes_independence", "pooled_mean"):
        return note
    with speaking(None, command_line=True):
        return worded(note)


@dataclass(frozen=True, eq=False)
class Finding:
    """The results of one test or score, in one group, at one prevalence.

    `point` is the table at the cut-off; if no cut-off meets the goal, `unmet_goal` says so instead. A table without a
    score has no `evidence`, and a group with one class has no `curve`.
    """

    question: Question
    score: str | None
    group: str | None
    prevalence: BaseRate
    evidence: Evidence | None
    curve: Curve | None
    matrix: ConfusionMatrix | None
    unmet_goal: Note | None = None
    calibration: Calibration | None = None
    added: AddedValue | None = None
    remarks: tuple[Note, ...] = ()
    # All the rows that the cut-off is applied to, if `evidence` has only some of them.
    all_rows: Evidence | None = None
    _memory: Memo = field(default_factory=Memo, init=False)

    @property
    def one_class(self) -> bool:
        return self.evidence is not None and self.curve is None

    @property
    def sizes(self) -> tuple[int, int] | None:
        return self.evidence.sizes if self.evidence else None

    @property
    def clustering(self) -> Clustering | None:
        source = self.evidence or (self.matrix.table if self.matrix else None)
        return source.clustering if source else None

    @property
    def yes_no(self) -> bool:
        """Whether the score is a yes/no test at its own cut-off, so that it has no curve worth showing."""
        natural = self.evidence.yes_no_threshold if self.evidence else None
        return natural is not None and self.matrix is not None and self.matrix.typed_threshold == natural

    @cached_property
    def cut_off(self) -> str:
        """What flags a row, such as ">= 0.22". It is empty where that is simply a result of yes."""
        point, rows = self.matrix, self.all_rows or self.evidence
        if rows is None or point is None or point.typed_threshold is None:
            return ""
        if self.yes_no:
            is_plain_yes = not (rows.scale.lower_is_positive or rows.scale.grades)
            return "" if is_plain_yes else f"= {point.typed_threshold!r}".removesuffix(".0")
        return rows.scale.describe(self.shown_threshold)

    @property
    def shown_threshold(self) -> float:
        """The threshold to print: as it was fixed, or else the shortest number that flags the same rows."""
        point, rows = self.matrix, self.all_rows or self.evidence
        assert point is not None and point.typed_threshold is not None
        if rows is None or point.threshold_rule == FIXED:
            return point.typed_threshold
        return rows.shortest_threshold(point.typed_threshold)

    @property
    def cut_off_in_print(self) -> str:
        point, rows = self.matrix, self.all_rows or self.evidence
        if point and rows and point.typed_threshold in (math.inf, -math.inf):
            return rows.scale.in_print(point.typed_threshold, flags_nobody=point.flags_nobody)
        return with_math_signs(self.cut_off)

    @property
    def cut_off_text(self) -> str:
        """With the score's name, as in "s100b >= 0.22"."""
        return self._named(self.cut_off)

    @property
    def cut_off_text_in_print(self) -> str:
        return self._named(self.cut_off_in_print)

    def _named(self, cut_off: str) -> str:
        return f"{self.score or label('score')} {cut_off}".rstrip()

    def has(self, measure: str) -> bool:
        """Whether the measure exists. One class has its own rates; at its own prevalence, a few more."""
        observed = self.prevalence.from_sample and measure in ("ppv", "npv", "positive_rate", *COSTS)
        if not (self.one_class and self.sizes) or observed:
            return True
        return measure in (("sensitivity", "fnr") if self.sizes[0] else ("specificity", "fpr"))

    def is_fixed_for(self, measure: str) -> bool:
        """Whether the measure exists, at a cut-off that was not chosen from these rows."""
        return self.matrix is not None and self.matrix.threshold_rule in (FIXED, DERIVED) and self.has(measure)

    @cached_property
    def corrected_matrix(self) -> ConfusionMatrix | None:
        return self.matrix.corrected(self.question.confidence) if self.matrix else None

    @property
    def best_matrix(self) -> ConfusionMatrix | None:
        """The table at the cut-off, corrected for optimism if the data chose it."""
        return self.corrected_matrix or self.matrix

    def _estimates(self, kind: str, point: ConfusionMatrix | None, detail: Detail) -> Estimates:
        if point is None:
            return {}
        names = point.measure_names(self.question.allowed(detail.measures))
        found = self._memory.get_or_make_many(
            kind, names, lambda new: point.estimates(new, self.question.interval_options).values()
        )
        return dict(zip(names, found, strict=True))

    def measures(self, detail: Detail) -> Estimates:
        return self._estimates("apparent", self.matrix, detail)

    def corrected(self, detail: Detail) -> Estimates:
        """Return the estimates corrected for optimism, or none unless the data chose the cut-off."""
        return self._estimates("corrected", self.corrected_matrix, detail)

    def best(self, detail: Detail) -> Estimates:
        return self.corrected(detail) or self.measures(detail)

    def costs(self, *, corrected: bool = False) -> Estimates:
        point, question = self.corrected_matrix if corrected else self.matrix, self.question
        if point is None or question.alert_cost is None:
            return {}
        make = partial(point.costs, question.alert_cost, question.population, question.confidence)
        found = self._memory.get_or_make(("costs", corrected), make)
        return found if question.intervals else {name: each.value for name, each in found.items()}

    @cached_property
    def indeterminate(self) -> Estimates:
        found = self.matrix.indeterminate(self.question.interval_options) if self.matrix else {}
        left_out = ("ppv", "npv") if self.question.agreement else ()
        return {name: each for name, each in found.items() if not name.startswith(left_out)}

    @cached_property
    def calibrated(self) -> Estimates:
        """The measures of calibration, if the score was judged as probabilities."""
        return (
            self.calibration.estimates(CALIBRATION_MEASURES, self.question.interval_options) if self.calibration else {}
        )

    @cached_property
    def gains(self) -> dict[str, Gain]:
        """What the score adds to the given predictors: in the ROC area and, at a known prevalence, in PPV."""
        question, names = self.question, ("roc_auc", "ppv") if self.prevalence.known else ("roc_auc",)
        there = question.gain_reading, self.prevalence, question.confidence
        return {name: self.added.gain(name, *there, intervals=question.intervals) for name in names if self.added}

    def without_chosen_cut_off(self) -> "Finding":
        if self.matrix is None or self.matrix.threshold_rule == FIXED:
            return self
        return replace(self, matrix=None, remarks=tuple(note for note in self.remarks if note.code != "poor_default"))

    def area_names(self, detail: Detail) -> list[str]:
        names = self.question.allowed(detail.areas)
        return [name for name in names if name == "roc_auc" or detail.yes_no_areas or not self.yes_no]

    def areas(self, detail: Detail) -> Estimates:
        if self.curve is None:
            return dict.fromkeys(self.area_names(detail) if self.one_class else (), math.nan)
        return self.curve.estimates(self.area_names(detail), self.question.span, self.question.interval_options)

    def too_few_negatives(self, detail: Detail) -> TooFewNegatives | None:
        """Return the caution, if an area is shown at a prevalence that the sample cannot resolve."""
        return (
            self.curve.too_few_negatives
            if self.curve and PRECISION_RECALL_AREAS.keys() & self.area_names(detail)
            else None
        )

    @property
    def readings(self) -> list[FixedRateMeasure]:
        wanted = self.question.fixed_rate_measures
        possible = (each for each in wanted if self.prevalence.known or not depends_on_prevalence(each.key))
        return [each.at(self.curve.base_rate) for each in possible] if self.curve else []

    @property
    def at_fixed_rates(self) -> dict[FixedRateMeasure, Estimate | float]:
        """What the curve gives at exactly the rate that the cut-off was chosen for."""
        if not self.curve or not self.readings:
            return {}
        found = require_sample(self.curve.evidence).at_fixed_rates(self.readings, self.question.interval_options)
        return dict(zip(self.readings, found, strict=True))

    def fixed_rate_estimates(self, detail: Detail) -> Estimates:
        shown = (
            each
            for each in self.readings
            if detail.extras and (detail.prevalence_dependent_fixed_rates or not depends_on_prevalence(each.key))
        )
        return {each.key: self.at_fixed_rates[each] for each in shown if each in self.at_fixed_rates}

    def notes(self, detail: Detail) -> list[Note]:
        wanted = self.question.interval_options
        if self.evidence and self.one_class:
            # The analysis says once why most measures are undefined.
            return [*self.evidence.notes, *self.prevalence.notes]
        return [
            *(self.curve.notes_on(self.areas(detail), wanted) if self.curve else ()),
            *self.remarks,
            *(self.calibration.notes_on_values if self.calibration else ()),
            *(self.added.notes if self.added else ()),
            *(note for each in self.gains.values() for note in notes_of(each.gain)),
            *(note for found in self.at_fixed_rates.values() for note in notes_of(found)),
            *map(worded_for_analysis, self.matrix.notes_on(self.measures(detail), wanted) if self.matrix else ()),
            *([self.unmet_goal] if self.unmet_goal else ()),
        ]

    def rows(self, detail: Detail = EVERYTHING) -> Iterator[dict[str, Any]]:
        about = {**self.prevalence.columns, "score": self.score, "group": self.group}

        def each(estimates: Estimates, **more: Any) -> Iterator[dict[str, Any]]:
            for name, value in estimates.items():
                yield {**about, "measure": self.question.key(name), **columns_of(value), **more}

        if self.sizes:
            yield from each({"n_positive": self.sizes[0], "n_negative": self.sizes[1]})
        if self.clustering:
            yield from each({"n_clusters": self.clustering.total})
        if self.evidence and self.evidence.flow and self.evidence.flow.unverified:
            yield from each({"n_unverified": self.evidence.flow.unverified})
        if self.evidence and self.evidence.flow and "censored" in self.evidence.flow.set_aside:
            yield from each({"n_censored": self.evidence.flow.set_aside["censored"]})
        yield from each(self.areas(detail), estimate="apparent")
        yield from each(self.curve.apparent(self.areas(detail)) if self.curve else {}, estimate="apparent")
        for reading, found in self.at_fixed_rates.items():
            yield from each({reading.key: found}, estimate="apparent", **{f"at_{reading.held}": reading.goal})
        yield from each(self.calibrated, estimate="apparent")
        if self.matrix is None:
            return
        cut_off = {"threshold": self.matrix.threshold, "threshold_rule": self.matrix.threshold_rule}
        if self.matrix.observed_cells and self.prevalence.from_sample:
            yield from each(self.matrix.observed_cells._asdict(), **cut_off, estimate="apparent")
        elif self.matrix.observed_cells and self.question.case_control:
            yield from each(self.matrix.observed_cells._asdict(), **cut_off, **UNKNOWN.columns, estimate="apparent")
        counts_people = self.prevalence.known and not self.question.agreement
        for kind, point in (("apparent", self.matrix), ("corrected", self.corrected_matrix)):
            if point:
                yield from each(self._estimates(kind, point, detail), **cut_off, estimate=kind)
                yield from each(self.costs(corrected=kind == "corrected"), **cut_off, estimate=kind)
            if point and counts_people:
                people = point.expected_cells(self.question.population)._asdict()
                yield from each({f"expected_{cell}": n for cell, n in people.items()}, **cut_off, estimate=kind)
        if counts_people and (left_out := self.matrix.expected_indeterminate(self.question.population)):
            yield from each({"expected_indeterminate": sum(left_out)}, **cut_off, estimate="apparent")
        yield from each(self.indeterminate, **cut_off, estimate="apparent")


@dataclass(frozen=True, eq=False)
class FlaggedOnlyFinding(Finding):
    """A finding in data where only flagged rows have labels."""

    matrix: FlaggedOnlyMatrix

    @cached_property
    def cut_off(self) -> str:
        return self.matrix.table.alerts.scale.describe(self.matrix.table.alerts.threshold)

    def areas(self, detail: Detail) -> Estimates:
        return self._undefined(detail.areas)

    def _undefined(self, names: Iterable[str]) -> Estimates:
        """Return NaN estimates with NaN limits, so that a requirement on a limit fails instead of raising."""
        blank = self.matrix.estimates(["sensitivity"], self.question.interval_options)["sensitivity"]
        return dict.fromkeys(names, blank)

    def rows(self, detail: Detail = EVERYTHING) -> Iterator[dict[str, Any]]:
        point, question = self.matrix, self.question
        about = {**self.prevalence.columns, "score": self.score, "group": self.group, "estimate": "apparent"}
        cut_off = {"threshold": point.threshold, "threshold_rule": point.threshold_rule}
        at_cut_off = {
            **(point.observed_cells._asdict() if self.prevalence.from_sample else {}),
            **self.measures(detail),
            **self._undefined(() if question.alert_cost is None else COSTS),
            **{f"expected_{cell}": n for cell, n in point.expected_cells(question.population)._asdict().items()},
        }
        for found, more in ((self.areas(detail), {}), (at_cut_off, cut_off)):
            yield from ({**about, "measure": name, **columns_of(value), **more} for name, value in found.items())


def cut_off_moves(findings: Sequence[Finding]) -> bool:
    return len({finding.matrix.typed_threshold if finding.matrix else None for finding in findings}) > 1

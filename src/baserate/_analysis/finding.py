"""One test or score, in one group, at one prevalence."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from baserate._analysis.calibration import Judged
from baserate._analysis.curve import CurveAt, Doubt
from baserate._analysis.detail import EVERYTHING, Detail, moves
from baserate._analysis.point import DERIVED, FIXED, Point
from baserate._analysis.question import Question
from baserate._data.scale import as_given
from baserate._evidence.along import Reading
from baserate._evidence.assumed import NO_SAMPLE
from baserate._evidence.base_rate import BaseRate
from baserate._evidence.clustering import Clustering
from baserate._evidence.costs import COSTS
from baserate._evidence.estimate import Estimate, columns_of, notes_of
from baserate._evidence.evidence import AREAS_THAT_MOVE, Evidence
from baserate._evidence.memory import Memory
from baserate._stats.measures import Cells
from baserate._text.labels import label
from baserate._text.messages import speaking
from baserate._text.note import Note, worded

Estimates = Mapping[str, Estimate | float]


def in_print(cut_off: str) -> str:
    return re.sub("^<=", "≤", re.sub("^>=", "≥", cut_off))


def pointing_to_rows(note: Note) -> Note:
    """Where a table's note names a method to call, an analysis has the answer among its rows, as the command does."""
    if note.code not in ("chosen_threshold", "at_this_threshold"):
        return note
    with speaking(None, command_line=True):
        return worded(note)


@dataclass(frozen=True, eq=False)
class Finding:
    """A lone table has no `evidence`, and a group with one class no `curve`. `refusal` says why there is no `point`."""

    question: Question
    score: str | None
    group: str | None
    prevalence: BaseRate
    evidence: Evidence | None
    curve: CurveAt | None
    point: Point | None
    refusal: Note | None = None
    calibration: Judged | None = None
    remarks: tuple[Note, ...] = ()
    # All the rows that the cut-off is applied to, if these are only some.
    all_rows: Evidence | None = None
    _memory: Memory = field(default_factory=Memory, init=False)

    @property
    def one_class(self) -> bool:
        return self.evidence is not None and self.curve is None

    @property
    def sizes(self) -> tuple[int, int] | None:
        return self.evidence.sizes if self.evidence else None

    @property
    def clustering(self) -> Clustering | None:
        source = self.evidence or (self.point.table if self.point else None)
        return source.clustering if source else None

    @property
    def yes_no(self) -> bool:
        """Whether the test has one cut-off by nature, and so no curve worth showing."""
        natural = self.evidence.natural_threshold if self.evidence else None
        return natural is not None and self.point is not None and self.point.threshold == natural

    @cached_property
    def cut_off(self) -> str:
        """What flags a row, such as ">= 0.22". It is empty where that is simply a result of yes."""
        point, rows = self.point, self.all_rows or self.evidence
        if rows is None or point is None or point.threshold is None:
            return ""
        if self.yes_no:
            return (
                f"= {point.threshold!r}".removesuffix(".0") if rows.scale.lower_is_positive or rows.scale.grades else ""
            )
        return rows.scale.describe(self.written_threshold)

    @property
    def written_threshold(self) -> float:
        """One that the data chose has no more digits than it takes to flag the same rows."""
        point, rows = self.point, self.all_rows or self.evidence
        assert point is not None and point.threshold is not None
        return point.threshold if rows is None or point.rule == FIXED else rows.written(point.threshold)

    @property
    def cut_off_in_print(self) -> str:
        return in_print(self.cut_off)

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
        """A group with one class has only that class's rates, and as it happened, its predictive values and costs."""
        as_it_happened = self.prevalence.cohort and measure in ("ppv", "npv", "positive_rate", *COSTS)
        if not (self.one_class and self.sizes) or as_it_happened:
            return True
        return measure in (("sensitivity", "fnr") if self.sizes[0] else ("specificity", "fpr"))

    def is_fixed_for(self, measure: str) -> bool:
        """Whether it has the measure, at a cut-off that these rows had no say in."""
        return self.point is not None and self.point.rule in (FIXED, DERIVED) and self.has(measure)

    @cached_property
    def corrected_point(self) -> Point | None:
        return self.point.corrected(self.question.confidence) if self.point else None

    @property
    def best_point(self) -> Point | None:
        """What to expect at the cut-off. Outputs for people lead with this."""
        return self.corrected_point or self.point

    def _estimates(self, kind: str, point: Point | None, detail: Detail) -> Estimates:
        if point is None:
            return {}
        names = point.names(self.question.allowed(detail.measures))
        found = self._memory.each(kind, names, lambda new: point.estimates(new, self.question.wanted).values())
        return dict(zip(names, found, strict=True))

    def measures(self, detail: Detail) -> Estimates:
        return self._estimates("apparent", self.point, detail)

    def corrected(self, detail: Detail) -> Estimates:
        """Empty unless the data chose the cut-off."""
        return self._estimates("corrected", self.corrected_point, detail)

    def best(self, detail: Detail) -> Estimates:
        return self.corrected(detail) or self.measures(detail)

    def costs(self, *, corrected: bool = False) -> Estimates:
        point, question = self.corrected_point if corrected else self.point, self.question
        if point is None or question.alert_cost is None:
            return {}
        make = partial(point.costs, question.alert_cost, question.population, question.confidence)
        found = self._memory.one(("costs", corrected), make)
        return found if question.intervals else {name: each.value for name, each in found.items()}

    @cached_property
    def indeterminate(self) -> Estimates:
        found = self.point.indeterminate(self.question.wanted) if self.point else {}
        return {
            name: each
            for name, each in found.items()
            if not (self.question.agreement and name.startswith(("ppv", "npv")))
        }

    def area_names(self, detail: Detail) -> list[str]:
        names = self.question.allowed(detail.areas)
        return [name for name in names if name == "roc_auc" or detail.yes_no_areas or not self.yes_no]

    def areas(self, detail: Detail) -> Estimates:
        if self.curve is None:
            return dict.fromkeys(self.area_names(detail) if self.one_class else (), math.nan)
        return self.curve.estimates(self.area_names(detail), self.question.span, self.question.wanted)

    def doubt(self, detail: Detail) -> Doubt | None:
        """If an area is shown at a prevalence that the sample cannot resolve."""
        return self.curve.doubt if self.curve and AREAS_THAT_MOVE.keys() & self.area_names(detail) else None

    @property
    def readings(self) -> list[Reading]:
        return [each.at(self.curve.prevalence) for each in self.question.readings] if self.curve else []

    @property
    def along(self) -> dict[Reading, Estimate | float]:
        """What the curve gives at exactly the rate that the cut-off was chosen for."""
        if not self.curve or not self.readings:
            return {}
        found = self.curve.evidence.sampled(NO_SAMPLE).readings(self.readings, self.question.wanted)
        return dict(zip(self.readings, found, strict=True))

    def readings_in(self, detail: Detail) -> Estimates:
        shown = (each for each in self.readings if detail.extras and (detail.moving_readings or not moves(each.key)))
        return {each.key: self.along[each] for each in shown if each in self.along}

    def complete(self, detail: Detail) -> None:
        """Compute now what would otherwise wait until it is shown."""
        self.measures(detail)
        self.corrected(detail)
        self.areas(detail)

    def notes(self, detail: Detail) -> list[Note]:
        wanted = self.question.wanted
        if self.evidence and self.one_class:
            # The analysis says once why most measures are undefined.
            return [*self.evidence.notes, *self.prevalence.notes]
        return [
            *(self.curve.notes_on(self.areas(detail), wanted) if self.curve else ()),
            *self.remarks,
            *(self.calibration.notes_on_values if self.calibration else ()),
            *(note for found in self.along.values() for note in notes_of(found)),
            *map(pointing_to_rows, self.point.notes_on(self.measures(detail), wanted) if self.point else ()),
            *([self.refusal] if self.refusal else ()),
        ]

    def rows(self, detail: Detail = EVERYTHING) -> Iterator[dict[str, Any]]:
        about = {**self.prevalence.columns, "score": self.score, "group": self.group}

        def each(estimates: Estimates, **more: Any) -> Iterator[dict[str, Any]]:
            return (
                {**about, "measure": self.question.key(name), **columns_of(value), **more}
                for name, value in estimates.items()
            )

        if self.sizes:
            yield from each({"n_positive": self.sizes[0], "n_negative": self.sizes[1]})
        if self.clustering:
            yield from each({"n_clusters": self.clustering.total})
        if self.evidence and self.evidence.flow and self.evidence.flow.unverified:
            yield from each({"n_unverified": self.evidence.flow.unverified})
        yield from each(self.areas(detail), estimate="apparent")
        yield from each(self.curve.apparent(self.areas(detail)) if self.curve else {}, estimate="apparent")
        for reading, found in self.along.items():
            yield from each({reading.key: found}, estimate="apparent", **{f"at_{reading.held}": reading.goal})
        yield from each(self.calibration.values if self.calibration else {}, estimate="apparent")
        if self.point is None:
            return
        cut_off = {"threshold": as_given(self.point.threshold), "threshold_rule": self.point.rule}
        if self.point.counts and self.prevalence.cohort:
            yield from each(dict(zip(Cells._fields, self.point.counts, strict=True)), **cut_off, estimate="apparent")
        for kind, point in (("apparent", self.point), ("corrected", self.corrected_point)):
            if point:
                yield from each(self._estimates(kind, point, detail), **cut_off, estimate=kind)
                yield from each(self.costs(corrected=kind == "corrected"), **cut_off, estimate=kind)
            if point and not self.question.agreement:
                people = zip(Cells._fields, point.people(self.question.population), strict=True)
                yield from each({f"expected_{cell}": n for cell, n in people}, **cut_off, estimate=kind)
        if not self.question.agreement and (left_out := self.point.without_result(self.question.population)):
            yield from each({"expected_indeterminate": sum(left_out)}, **cut_off, estimate="apparent")
        yield from each(self.indeterminate, **cut_off, estimate="apparent")


def cut_off_moves(findings: Sequence[Finding]) -> bool:
    return len({finding.point.threshold if finding.point else None for finding in findings}) > 1

"""The analysis of data in which only flagged rows have labels: what they determine, and the rest as undefined."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from baserate._analysis.analysis import Analysis, Group, Test
from baserate._analysis.contrasts import Contrast
from baserate._analysis.detail import EVERYTHING, Detail
from baserate._analysis.finding import Estimates, Finding
from baserate._analysis.point import EMPTY_MARGINS, FIXED, Point
from baserate._analysis.question import Question
from baserate._data.scale import as_given
from baserate._evidence.alerts import UNSHOWN, AlertTable
from baserate._evidence.base_rate import BaseRate
from baserate._evidence.costs import COSTS
from baserate._evidence.estimate import Confidence, Estimate, columns_of, notes_of
from baserate._stats.measures import MEASURES, Cells
from baserate._text.labels import label
from baserate._text.messages import Message, Option, bad_input, msg
from baserate._text.note import Note

LABELLED = "labelled"


@dataclass(frozen=True)
class AlertPoint(Point):
    table: AlertTable

    @classmethod
    def of_table(cls, table: AlertTable, rule: str | None = None, remarks: Sequence[Note] = ()) -> "AlertPoint":
        """Without a rule, it is a yes/no test's."""
        alerts = table.alerts
        return cls(table, UNSHOWN, (*remarks, *alerts.notes), alerts.threshold if rule else None, rule)

    @property
    def how(self) -> Message:
        return msg("the lowest from which rows have labels") if self.rule == LABELLED else super().how

    @property
    def counts(self) -> Cells:
        return self.table.known_cells

    @property
    def flags_nobody(self) -> bool:
        return not self.table.alerts.sizes[0]

    def people(self, population: float) -> Cells:
        flagged, ppv = population * self.value("positive_rate"), self.value("ppv") if self.table.alerts.sizes[0] else 0
        return Cells(flagged * ppv, flagged * (1 - ppv), math.nan, math.nan)

    def names(self, among: Iterable[str] = MEASURES) -> list[str]:
        return list(among)

    def value(self, name: str) -> float:
        if name == "prevalence" and self.prevalence.known:
            return self.prevalence.value
        table = self.table.showing(name, self.prevalence)
        return float(MEASURES[name](table.cells)) if table else math.nan

    def fraction(self, name: str) -> tuple[float, float] | None:
        table = self.table.showing(name, self.prevalence)
        return MEASURES[name].parts(table.cells) if table and table.counts_rows else None

    def undefined(self, name: str) -> Note:
        if name == "ppv" and self.prevalence.cohort and (unknown := self.table.alerts.unknown):
            return Note("undefined", msg("PPV is undefined, since flagged rows lack labels. {fact}", fact=unknown))
        if name == "ppv" and self.prevalence.cohort:
            reason = EMPTY_MARGINS["flagged"]
            return Note("undefined", msg("{measure} is undefined: {reason}.", measure=label(name), reason=reason))
        text = msg(
            "{fact} So the prevalence, sensitivity, specificity and all that follows from them are undefined, as is "
            "every measure at another prevalence. To get them, label a random sample of those rows.",
            fact=self.table.fact,
        )
        return Note("undefined", text)

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.undefined("sensitivity"), *self.remarks

    def notes_on(self, found: Mapping[str, Estimate | float], confidence: Confidence | None) -> list[Note]:
        unknown = [self.undefined("ppv")] if self.prevalence.cohort and math.isnan(self.value("ppv")) else []
        return [*self.notes, *unknown, *(note for estimate in found.values() for note in notes_of(estimate))]


@dataclass(frozen=True, eq=False)
class AlertFinding(Finding):
    point: AlertPoint

    @cached_property
    def cut_off(self) -> str:
        return self.point.table.alerts.scale.describe(self.point.table.alerts.threshold)

    def areas(self, detail: Detail) -> Estimates:
        return self._undefined(detail.areas)

    def _undefined(self, names: Iterable[str]) -> Estimates:
        """With limits, so that a requirement on one of those fails like any other."""
        blank = self.point.estimates(["sensitivity"], self.question.wanted)["sensitivity"]
        return dict.fromkeys(names, blank)

    def rows(self, detail: Detail = EVERYTHING) -> Iterator[dict[str, Any]]:
        point, question = self.point, self.question
        about = {**self.prevalence.columns, "score": self.score, "group": self.group, "estimate": "apparent"}
        cut_off = {"threshold": as_given(point.threshold), "threshold_rule": point.rule}
        at_cut_off = {
            **(point.counts._asdict() if self.prevalence.cohort else {}),
            **self.measures(detail),
            **self._undefined(() if question.alert_cost is None else COSTS),
            **{f"expected_{cell}": n for cell, n in point.people(question.population)._asdict().items()},
        }
        for found, more in ((self.areas(detail), {}), (at_cut_off, cut_off)):
            yield from ({**about, "measure": name, **columns_of(value), **more} for name, value in found.items())


class AlertAnalysis(Analysis):
    def between(self, detail: Detail) -> list[Contrast]:
        return []

    def other_notes(self, detail: Detail) -> list[Note]:
        return list(self.remarks)


def of_tables(
    tables: Mapping[str | None, Mapping[str, AlertTable]], question: Question, notes: Sequence[Note]
) -> AlertAnalysis:
    """They are under their group and score, the whole sample first."""
    fact = next(table.fact for scores in tables.values() for table in scores.values())
    if question.aim:
        raise bad_input(
            "{fact} So no cut-off can be chosen. Fix one with {option}.", fact=fact, option=Option("threshold")
        )
    asked = {
        "calibration": question.calibration,
        "agreement": question.agreement,
        "margin": question.hypothesis.margins,
    }
    if options := [Option(name) for name, given in asked.items() if given]:
        raise bad_input("{fact} So {options:join} cannot be judged.", fact=fact, options=options)

    def test(table: AlertTable, score: str, group: str | None) -> Test:
        point = AlertPoint.of_table(table, FIXED if score in question.thresholds else LABELLED)

        def finding(prevalence: BaseRate) -> Finding:
            return AlertFinding(question, score, group, prevalence, None, None, point.at(prevalence))

        question.confidence.require(point.methods)
        return Test(finding(UNSHOWN), list(map(finding, question.prevalences)))

    tests = [test(table, score, group) for group, scores in tables.items() for score, table in scores.items()]
    return AlertAnalysis(question, tests, {group: Group({}) for group in tables}, tuple(notes))

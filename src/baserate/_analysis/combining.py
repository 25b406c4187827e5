"""Two tests together, at one prevalence."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from baserate._analysis import cutoffs
from baserate._analysis.point import Point
from baserate._evidence import programme, two_tests
from baserate._evidence.base_rate import UNKNOWN, BaseRate
from baserate._evidence.estimate import Confidence, Estimate, columns_of
from baserate._evidence.indeterminate import refuse_undecided
from baserate._evidence.joined import Part
from baserate._evidence.panel import Pair, Panel
from baserate._evidence.two_tests import ASSUMPTION, TwoTests
from baserate._text.messages import ByInterface, msg
from baserate._text.note import Note, unique

_COMBINING = msg("Combining tests")
_CHOSEN = Note(
    "chosen_threshold",
    msg("A cut-off was chosen from the data, so that test's rates were corrected to what new data should give."),
)


def _cut_off(panel: Panel, name: str) -> str:
    score, threshold = panel.scores[name], panel.thresholds[name]
    return name if threshold == score.natural_threshold == 1 else f"{name} {score.scale.describe(threshold)}"


@dataclass(frozen=True)
class CombinedPoint(Point):
    tests: TwoTests = field(kw_only=True, compare=False)
    # Each test's name and cut-off, if it came from a column.
    cut_offs: tuple[str, ...] = field(default=(), kw_only=True, compare=False)

    @classmethod
    def from_panel(cls, panel: Panel, pair: Pair, rule: str, prevalence: BaseRate) -> "CombinedPoint":
        for name in pair:
            refuse_undecided(panel.scores[name].undecided, _COMBINING)
        tests = two_tests.of_panel(panel, pair, rule)
        alone = (cutoffs.at_threshold(panel.scores[name], panel.thresholds[name], UNKNOWN) for name in pair)
        first, second = (each.remarks for each in alone)
        # The rows that lack only the second result are not left out.
        own = (replace(note, score=pair[1]) for note in second if note not in first and note.code != "rows_left_out")
        notes = [*(note if note in second else replace(note, score=pair[0]) for note in first), *own, *tests.notes]
        there = tests.together.own_prevalence if prevalence.cohort else prevalence
        return cls(
            tests.together, there, tuple(notes), tests=tests, cut_offs=tuple(_cut_off(panel, name) for name in pair)
        )

    @classmethod
    def from_points(cls, points: Sequence[Point], rule: str, prevalence: BaseRate, *, shared: bool) -> "CombinedPoint":
        first, second = (each.best(Confidence()) for each in points)
        for point in points:
            refuse_undecided(point.table.undecided, _COMBINING)
        parts = Part(first.table, first.cells), Part(second.table, second.cells)
        tests = two_tests.of_separate(parts, rule, shared=shared)
        remarks = [note for point in points for note in point.at(UNKNOWN).notes]
        remarks = [_CHOSEN if note.code == _CHOSEN.code else note for note in remarks]
        if first.table.has_intervals != second.table.has_intervals:
            text = msg("One test has only rates, which the intervals take as exact. Give its counts to allow for them.")
            remarks.append(Note("rates_taken_as_known", text))
        return cls(tests.together, prevalence, unique(remarks), tests=tests)

    @property
    def _as_given(self) -> BaseRate:
        """For tables that have no prevalence of their own."""
        return replace(self.prevalence, source="given") if self.prevalence.cohort else self.prevalence

    @property
    def first(self) -> Point:
        table, cells = self.tests.first
        return Point(table, self.prevalence, corrected_cells=cells)

    @property
    def scenarios(self) -> dict[str, Point]:
        return {name: Point(table, self._as_given, self.remarks) for name, table in self.tests.scenarios.items()}

    @property
    def notes(self) -> tuple[Note, ...]:
        if not self.tests.assumes_independence:
            return super().notes
        text = msg(
            "{assumption} Real tests often err together. For what holds without that assumption, see {where}.",
            assumption=ASSUMPTION,
            where=ByInterface(msg("worst_case and best_case"), msg("the range from the worst case to the best")),
        )
        return (Note("assumes_independence", text), *super().notes)

    def outer_limits(self, name: str, confidence: Confidence) -> tuple[float, float]:
        """Of a measure that gains from both rates: from the worst case's lower limit to the best case's upper one."""
        worst, best = (self.scenarios[key].estimate(name, confidence) for key in ("worst_case", "best_case"))
        low = worst.low if isinstance(worst, Estimate) else worst
        high = best.high if isinstance(best, Estimate) else best
        # Where a case flags nobody, or clears nobody, its predictive value could be anything.
        return float(np.nan_to_num(low, nan=0)), float(np.nan_to_num(high, nan=1))

    def programme(self, population: float, confidence: Confidence) -> dict[str, dict[str, Estimate | float]]:
        return programme.stages(self.tests, self.prevalence, population, confidence)

    def programme_rows(self, population: float, confidence: Confidence) -> list[dict[str, Any]]:
        return [
            {**self.prevalence.columns, "stage": stage, "measure": _key(name), **columns_of(each)}
            for stage, found in self.programme(population, confidence).items()
            for name, each in found.items()
        ]


def _key(name: str) -> str:
    return name if name == "tests_per_case" else f"expected_{name}"

"""A test at one cut-off and one prevalence."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Self

from baserate._data.scale import Scale
from baserate._evidence.assumed import NO_COUNTS
from baserate._evidence.at_cut_off import Table
from baserate._evidence.base_rate import BaseRate
from baserate._evidence.costs import COSTS
from baserate._evidence.estimate import Confidence, Estimate, notes_of
from baserate._evidence.evidence import Evidence
from baserate._evidence.goals import rule_text
from baserate._stats.measures import MEASURES, Cells, Undecided, as_fraction, reweight
from baserate._stats.thresholds import Rule
from baserate._text.labels import label
from baserate._text.messages import Message, msg
from baserate._text.note import Note

EMPTY_MARGINS = {
    "positive": msg("nobody has the condition (tp + fn = 0)"),
    "negative": msg("everybody has the condition (fp + tn = 0)"),
    "flagged": msg("nobody tested positive (tp + fp = 0)"),
    "cleared": msg("nobody tested negative (fn + tn = 0)"),
}
DENOMINATORS = {"ppv": "flagged", "npv": "cleared", "specificity": "negative", "fpr": "negative"}
FIXED, BORROWED, DERIVED = "fixed", "whole_sample", "derived"
_GIVEN_RULES = {
    FIXED: msg("fixed in advance"),
    BORROWED: msg("chosen in the whole sample"),
    DERIVED: msg("locked after the derivation"),
}
_NO_TOTAL = Note(
    "undefined",
    msg("Total costs depend on what is done after an indeterminate result, so only the saving is given."),
)


@dataclass(frozen=True)
class Point:
    """`corrected_cells` replace the table's in the estimates. The intervals stay the table's."""

    table: Table
    prevalence: BaseRate
    remarks: tuple[Note, ...] = ()
    threshold: float | None = None
    rule: str | None = None
    tied: tuple[float, ...] = ()
    corrected_cells: Cells | None = None
    # For storing it: the score's name, scale and direction, and the rule that chose the cut-off in other rows.
    score: str | None = field(default=None, compare=False)
    scale: Scale | None = field(default=None, compare=False)
    inverted: bool = field(default=False, compare=False)
    derived_by: Rule | None = field(default=None, compare=False)

    def of(self, evidence: Evidence) -> "Point":
        return replace(self, score=evidence.name, scale=evidence.scale, inverted=evidence.is_inverted)

    def at(self, prevalence: BaseRate) -> Self:
        return replace(self, prevalence=prevalence)

    @property
    def in_new_setting(self) -> "Point":
        """With intervals that allow for how settings differ, where that was measured."""
        return self

    def corrected(self, confidence: Confidence) -> "Point | None":
        """What to expect on new data, if the choice of cut-off flatters this."""
        cells = self.table.corrected(confidence)
        return None if cells is None else replace(self, corrected_cells=cells.map(Fraction))

    def best(self, confidence: Confidence) -> "Point":
        """Corrected for the choice of cut-off, where it can be and is not yet."""
        return self if self.corrected_cells else self.corrected(confidence) or self

    @property
    def cells(self) -> Cells:
        return self.corrected_cells or self.table.exact_cells

    @property
    def counts(self) -> Cells | None:
        return self.table.cells if self.table.observed else None

    @cached_property
    def shares(self) -> Cells:
        """Of all who are tested, some of whom may get no result."""
        return reweight(self.cells, self._moved_to, self.table.undecided)

    @property
    def _moved_to(self) -> Fraction | None:
        return None if self.prevalence.cohort else self.prevalence.exact

    @property
    def has_shares(self) -> bool:
        """False where a class is empty, and so cannot be reweighted."""
        return not any(map(math.isnan, self.shares))

    @property
    def flags_nobody(self) -> bool:
        return bool(self.cells.flagged == 0)

    @property
    def notes(self) -> tuple[Note, ...]:
        tables = self.table.indeterminate if any(self.table.undecided) else None
        undecided = [tables.note, *([_NO_TOTAL] if self.table.is_priced else [])] if tables else []
        return (*self.remarks, *undecided, *self.prevalence.notes)

    @property
    def how(self) -> Message:
        """How the cut-off came about, as a phrase."""
        if rule := self.table.chosen_by:
            return rule_text(rule)
        return _GIVEN_RULES.get(self.rule or FIXED, msg("chosen on the assumed curve"))

    def people(self, population: float) -> Cells:
        size = as_fraction(population)
        return self.shares.map(lambda share: float(share * size))

    def without_result(self, population: float) -> Undecided | None:
        """The people of each class whose result is indeterminate, if any may be."""
        if not any(self.table.undecided):
            return None
        cases, size, shares = self.prevalence.exact, as_fraction(population), self.shares
        return Undecided(float(size * (cases - shares.positive)), float(size * (1 - cases - shares.negative)))

    def sentence(self, population: float, unit: str | None) -> Message:
        people = self.people(population)
        if unit is not None:
            return msg(
                "Of {population:count} {unit}, {flagged:whole} are flagged, and {tp:whole} of those rightly.",
                population=population,
                unit=unit,
                flagged=people.flagged,
                tp=people.tp,
            )
        return msg(
            "Of {population:count} {unit} tested, {flagged:whole} test positive, and {tp:whole} of those have the "
            "condition.",
            population=population,
            unit=self.table.unit,
            flagged=people.flagged,
            tp=people.tp,
        )

    def value(self, name: str) -> float:
        if name == "prevalence":
            return self.prevalence.value
        measure, undecided = MEASURES[name], self.table.undecided
        if measure.moves and not any(undecided):
            return float(measure(self.shares))
        return float(measure.at(self.cells, self._moved_to if measure.moves else None, undecided))

    def fraction(self, name: str) -> tuple[float, float] | None:
        """A measure's n and N, if it is a proportion of the study's own rows."""
        measure = MEASURES[name]
        counted = measure.split and self.table.counts_rows and (self.prevalence.cohort or not measure.moves)
        if name == "prevalence" and counted:
            return measure.parts(self.table.cells.with_undecided(self.table.undecided, flagged=False))
        return measure.parts(measure.counted(self.table.cells, self.table.undecided)) if counted else None

    def undefined(self, name: str) -> Note:
        moves = MEASURES[name].moves
        # Where a class is empty there is nothing to reweight, and that is the cause.
        reweighted = moves and self.has_shares
        cells = self.shares if reweighted else self.cells
        margins = list(EMPTY_MARGINS)
        if reweighted or not moves:
            margins.insert(0, DENOMINATORS.get(name, "positive"))
        reason = EMPTY_MARGINS[next(margin for margin in margins if getattr(cells, margin) == 0)]
        text = msg("{measure} is undefined: {reason}.", measure=label(name), reason=reason)
        return Note("undefined", text, prevalence=self.prevalence.value if moves else None)

    def names(self, among: Iterable[str] = MEASURES) -> list[str]:
        """The measures that exist here."""
        return [name for name in among if self.prevalence.known or not MEASURES[name].moves]

    @property
    def methods(self) -> list[str]:
        return [method for name in self.names() for method in self.table.methods(name, self.prevalence)]

    def estimate(self, name: str, confidence: Confidence) -> Estimate | float:
        value, found = self.value(name), self.table.interval(name, self.prevalence, confidence)
        if found is None:
            return value
        # The one method that moves the estimate knows nothing of the correction.
        moved = found.moves_estimate
        estimate = confidence.estimate(
            name, found.limits if moved else found.limits._replace(value=value), found.method, found.notes
        )
        return replace(estimate, value=value) if moved and self.corrected_cells else estimate

    def estimates(self, names: Iterable[str], confidence: Confidence | None) -> dict[str, Estimate | float]:
        """With an interval where one is wanted and possible."""
        given = ("prevalence",) if self.prevalence.source == "given" else ()
        return {
            name: self.value(name) if confidence is None or name in given else self.estimate(name, confidence)
            for name in self.names(names)
        }

    def costs(self, alert_cost: float, population: float, confidence: Confidence) -> dict[str, Estimate]:
        """Among this many rows. Empty unless the misses have amounts."""
        if not self.table.is_priced:
            return {}
        found = self.table.costs(alert_cost, self.prevalence, confidence, corrected=self.corrected_cells is not None)
        return {
            name: confidence.estimate(name, each.limits.times(population), each.method, each.notes)
            for name, each in zip(COSTS, found, strict=True)
        }

    def indeterminate(self, confidence: Confidence | None) -> dict[str, Estimate | float]:
        """The share of such results in each class, and the measures with them counted as wrong."""
        if (tables := self.table.indeterminate) is None:
            return {}
        shares, wrong = (Point(table, self.prevalence) for table in (tables.shares, tables.as_wrong))
        in_positives, in_negatives = shares.estimates(("sensitivity", "fpr"), confidence).values()
        rates = wrong.estimates(("sensitivity", "specificity", "ppv", "npv"), confidence)
        return {"indeterminate_in_positives": in_positives, "indeterminate_in_negatives": in_negatives} | {
            f"{name}_with_indeterminate": found for name, found in rates.items()
        }

    def notes_on(self, found: Mapping[str, Estimate | float], confidence: Confidence | None) -> list[Note]:
        """All that goes with these estimates."""
        notes = [*self.notes, *(self.undefined(name) for name in found if math.isnan(self.value(name)))]
        if confidence and not self.table.has_intervals:
            notes.append(Note("no_counts", NO_COUNTS))
        return [*notes, *(note for estimate in found.values() for note in notes_of(estimate))]

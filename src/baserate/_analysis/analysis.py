"""Everything that one question yields: each score, in each group, at each prevalence.

The terminal, JSON, CSV, the figures and the report are all written from one `Analysis`.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from baserate._analysis.contrasts import Contrast, Contrasts, contrasts
from baserate._analysis.finding import EVERYTHING, Detail, Finding
from baserate._analysis.question import Question
from baserate._data.scale import as_given
from baserate._evidence.assumed import NO_SAMPLE
from baserate._evidence.base_rate import UNKNOWN, BaseRate
from baserate._evidence.evidence import Evidence
from baserate._evidence.memory import Memory
from baserate._evidence.panel import Panel
from baserate._text.messages import Message, msg
from baserate._text.note import Note, unique, worded
from baserate._text.progress import progress
from baserate._text.safe import printable

TABLE_KEYS = ("prevalence", "prevalence_source", "measure", "value", "low", "high", "confidence_level", "method")
SCORE_KEYS = (
    *TABLE_KEYS,
    "score",
    "group",
    "threshold",
    "threshold_rule",
    "estimate",
    "versus",
    "pvalue",
    "pvalue_adjusted",
    "at_sensitivity",
    "at_specificity",
)


@dataclass(frozen=True, eq=False)
class Group:
    """One group's scores, and the panel of those that can be compared."""

    scores: Mapping[Any, Evidence]
    panel: Panel | None = None


@dataclass(frozen=True, eq=False)
class Test:
    """One score, or the one table, in one group: at its `own` prevalence if it has one, and at each that was asked."""

    own: Finding | None
    asked: Sequence[Finding]

    @property
    def findings(self) -> list[Finding]:
        return [self.own, *self.asked] if self.own else list(self.asked)

    @property
    def first(self) -> Finding:
        return self.own or self.asked[0]

    def describe(self) -> list[Message]:
        """For the methods text: the data, then what the design means for them."""
        if self.first.evidence:
            return self.first.evidence.describe()
        return self.first.point.table.describe() if self.first.point else []

    @property
    def assumptions(self) -> list[Message]:
        """What the intervals assume."""
        if self.first.evidence:
            return self.first.evidence.assumptions
        return self.first.point.table.assumptions if self.first.point else []

    def resample(self, detail: Detail) -> None:
        """All the prevalences' areas and readings, in one pass over the draws."""
        question, curve = self.first.question, self.first.curve
        if curve is None or question.wanted is None:
            return
        curves = [finding.curve for finding in self.findings if finding.curve]
        curve.evidence.area_estimates(
            [a for c in curves for a in c.wanted(detail.areas, question.max_fpr)], question.wanted
        )
        if readings := [reading for finding in self.findings for reading in finding.readings]:
            curve.evidence.sampled(NO_SAMPLE).readings(readings, question.wanted)


@dataclass(frozen=True)
class Section:
    """One group's scores at one prevalence. `asked` is its place among those asked for; None is the sample's own."""

    group: str | None
    asked: int | None
    findings: list[Finding]


@dataclass(frozen=True, eq=False)
class Analysis:
    """The group None is the whole sample. With `common_prevalence`, its own prevalence stands in for one asked for."""

    question: Question
    tests: Sequence[Test]
    groups: Mapping[str | None, Group] = field(default_factory=dict)
    remarks: tuple[Note, ...] = ()
    common_prevalence: bool = False
    _memory: Memory = field(default_factory=Memory)

    def with_remarks(self, notes: Sequence[Note]) -> "Analysis":
        return replace(self, remarks=(*self.remarks, *notes))

    def name_of(self, group: str | None) -> str:
        """A group as people read it."""
        if group is not None:
            return str(msg("derivation")) if group == self.question.derivation else printable(group)
        return str(msg("validation") if self.question.derivation else msg("whole sample"))

    @property
    def findings(self) -> list[Finding]:
        return [finding for test in self.tests for finding in test.findings]

    @property
    def sections(self) -> list[Section]:
        """For each prevalence, the sample's own first, and each group."""
        found: dict[tuple[int | None, str | None], list[Finding]] = {}
        for place in (None, *range(len(self.question.prevalences))):
            for test in self.tests:
                if finding := (test.own if place is None else test.asked[place]):
                    found.setdefault((place, finding.group), []).append(finding)
        return [Section(group, place, findings) for (place, group), findings in found.items()]

    def contrasts_at(self, group: str | None, prevalences: Sequence[BaseRate]) -> Contrasts:
        panel = self.groups[group].panel if group in self.groups else None
        if panel is None:
            return Contrasts([[] for _ in prevalences], [])
        return contrasts(panel, prevalences, self.question.alternative, self.question.confidence)

    def _contrasts(self, group: str | None) -> Contrasts:
        """At the group's own prevalence, and at each one asked for."""

        def make() -> Contrasts:
            panel = self.groups[group].panel if group in self.groups else None
            own = next(iter(panel.scores.values())).own_prevalence if panel else UNKNOWN
            return self.contrasts_at(group, [own, *self.question.prevalences])

        return self._memory.one(group, make)

    def contrasts(self, section: Section) -> list[Contrast]:
        return self._contrasts(section.group).at[0 if section.asked is None else section.asked + 1]

    def complete(self, detail: Detail) -> None:
        """Compute all that an output of this detail shows, with a progress bar."""
        self._memory.one(detail, lambda: self._complete(detail))

    def _complete(self, detail: Detail) -> None:
        paired = [group for group, found in self.groups.items() if found.panel]
        steps = len(self.tests) + len(paired) if len(self.tests) > 1 else None
        with progress(msg("Computing the results"), steps) as advance:
            for test in self.tests:
                test.resample(detail)
                for finding in test.findings:
                    finding.complete(detail)
                advance(1)
            for group in paired:
                self._contrasts(group)
                advance(1)

    @property
    def other_notes(self) -> list[Note]:
        """Those that belong to no one finding."""
        of_pairs = (replace(note, group=group) for group in self.groups for note in self._contrasts(group).notes)
        return list(unique([*self.remarks, *of_pairs]))

    def notes(self, detail: Detail = EVERYTHING) -> tuple[Note, ...]:
        """Each note once, the gravest first. One that every score and group shares is not pinned to any."""
        self.complete(detail)
        notes = unique(
            Note(note.code, note.message, finding.score, finding.group, note.prevalence)
            for finding in self.findings
            for note in finding.notes(detail)
            # Each group's count of clusters stands beside its rows.
            if note.code != "clusters" or finding.group is None or None not in self.groups
        )
        holders: dict[tuple[str, float | None], int] = Counter((note.message, note.prevalence) for note in notes)
        curves = sum(not test.first.one_class for test in self.tests)
        shared = (
            replace(note, score=None, group=None)
            if 1 < curves <= holders[note.message, note.prevalence] and note.code != "unresolved"
            else note
            for note in notes
        )
        every = unique([*shared, *map(worded, self.other_notes)])
        return tuple(sorted(every, key=lambda note: note.code != "unresolved"))

    def rows(self) -> list[dict[str, Any]]:
        self.complete(EVERYTHING)
        keys = SCORE_KEYS if self.groups else TABLE_KEYS
        bare = {} if self.question.intervals else dict.fromkeys(("low", "high", "confidence_level"))
        rows: list[dict[str, Any]] = []
        for section in self.sections:
            rows += (row for finding in section.findings for row in finding.rows())
            for contrast in self.contrasts(section):
                cut_off = (
                    {"threshold": as_given(contrast.thresholds[0]), "threshold_rule": "fixed"}
                    if contrast.thresholds
                    else {}
                )
                rows.append({**contrast.columns, "group": section.group, "estimate": "apparent", **cut_off, **bare})
        return [{key: row.get(key) for key in keys} for row in rows]

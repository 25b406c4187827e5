"""Everything that one question yields: each score, in each group, at each prevalence.

The terminal, JSON, CSV, the figures and the report are all written from one `Analysis`.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property, partial
from typing import Any, Self

from baserate._core.analysis.between_costs import between_costs
from baserate._core.analysis.between_groups import between_groups, heterogeneity_notes
from baserate._core.analysis.finding import Finding, cut_off_moves
from baserate._core.analysis.question import EVERYTHING, Detail, Question
from baserate._core.analysis.worst_groups import Shortfall, worst_first
from baserate._core.base_rate import UNKNOWN, BaseRate
from baserate._core.estimate import Hypothesis
from baserate._core.evidence.costs import COST
from baserate._core.evidence.difference_tests import AT_CUT_OFFS
from baserate._core.evidence.panel import PairedScores, name_of
from baserate._core.evidence.sampled import require_sample
from baserate._core.evidence.score import AREAS, Evidence
from baserate._core.results.comparison import Contrast, Contrasts, JointTable, contrasts, joint_tables
from baserate._core.results.names import BETWEEN_GROUPS, depends_on_prevalence
from baserate._formulas.caches import Memo
from baserate._wording.messages import Message, Note, msg, unique, worded
from baserate._wording.progress import progress
from baserate._wording.safe import printable

# 20 groups make 190 pairs.
MOST_GROUPS_COMPARED = 20


@dataclass(frozen=True, eq=False)
class Group:
    """One group's scores, and the panel of those that can be compared. `all_rows` is as in a `Finding`."""

    scores: Mapping[Any, Evidence]
    panel: PairedScores | None = None
    all_rows: Mapping[Any, Evidence] = field(default_factory=dict)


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

    def shown(self, detail: Detail) -> list[Finding]:
        return self.findings if detail.own or not self.asked else list(self.asked)

    def describe(self) -> list[Message]:
        """For the methods text."""
        if self.first.evidence:
            return self.first.evidence.describe()
        return self.first.matrix.describe() if self.first.matrix else []

    @property
    def assumptions(self) -> list[Message]:
        """What the intervals assume."""
        if self.first.evidence:
            return self.first.evidence.assumptions
        return self.first.matrix.table.assumptions if self.first.matrix else []

    def resample(self, detail: Detail) -> None:
        """Compute the areas and the measures at fixed rates for every prevalence, in one pass over the draws."""
        question, curve = self.first.question, self.first.curve
        if curve is None or question.interval_options is None:
            return
        findings, names = self.shown(detail), self.first.area_names(detail)
        areas = [area for each in findings if each.curve for area in each.curve.areas_named(names, question.span)]
        curve.evidence.area_estimates(areas, question.interval_options)
        if readings := [reading for finding in findings for reading in finding.readings]:
            require_sample(curve.evidence).at_fixed_rates(readings, question.interval_options)


def by_group(tests: Iterable[Test]) -> dict[str | None, list[Test]]:
    found: dict[str | None, list[Test]] = {}
    for test in tests:
        found.setdefault(test.first.group, []).append(test)
    return found


def by_score(tests: Iterable[Test]) -> dict[str | None, list[Test]]:
    found: dict[str | None, list[Test]] = {}
    for test in tests:
        found.setdefault(test.first.score, []).append(test)
    return found


@dataclass(frozen=True)
class Section:
    """One group's findings at one prevalence. `asked` indexes the prevalences asked for; None is the sample's own."""

    group: str | None
    asked: int | None
    findings: list[Finding]


@dataclass(frozen=True, eq=False)
class Analysis:
    """Every test in every group, with their comparisons. The group None is the whole sample.

    With `common_prevalence`, the groups were moved to the whole sample's prevalence. If only some groups have labels on
    their flagged rows alone, those are in `flagged_only_groups` and nowhere else.
    """

    question: Question
    tests: Sequence[Test]
    groups: Mapping[str | None, Group] = field(default_factory=dict)
    remarks: tuple[Note, ...] = ()
    common_prevalence: bool = False
    flagged_only_groups: "Analysis | None" = None
    # Whether only flagged rows have labels, in every group.
    flagged_only: bool = False
    # The language of its outputs, unless they are given another.
    language: str | None = None
    _memory: Memo = field(default_factory=Memo)

    def with_remarks(self, notes: Sequence[Note]) -> Self:
        return replace(self, remarks=(*self.remarks, *notes))

    @cached_property
    def as_asked(self) -> Self:
        """The analysis for a short answer or a paper, which leave out a cut-off that nobody asked for."""
        if not self.question.needs_no_cut_off:
            return self
        tests = [
            Test(test.own and test.own.without_chosen_cut_off(), [each.without_chosen_cut_off() for each in test.asked])
            for test in self.tests
        ]
        return replace(self, tests=tests, _memory=Memo())

    def name_of(self, group: str | None) -> str:
        """Return a group's name for display."""
        if group is not None:
            return str(msg("derivation")) if group == self.question.derivation else printable(group)
        return str(msg("validation") if self.question.derivation else msg("whole sample"))

    @property
    def every_test(self) -> list[Test]:
        return [*self.tests, *(self.flagged_only_groups.tests if self.flagged_only_groups else ())]

    @property
    def findings(self) -> list[Finding]:
        return [finding for test in self.tests for finding in test.findings]

    @property
    def sections(self) -> list[Section]:
        """A section for each prevalence and group, with the sample's own prevalence first."""
        found: dict[tuple[int | None, str | None], list[Finding]] = {}
        for place in (None, *range(len(self.question.prevalences))):
            for test in self.tests:
                if finding := (test.own if place is None else test.asked[place]):
                    found.setdefault((place, finding.group), []).append(finding)
        return [Section(group, place, findings) for (place, group), findings in found.items()]

    @property
    def subgroups(self) -> list[str]:
        return [group for group in self.groups if group is not None and group != self.question.derivation]

    @property
    def days(self) -> list[float] | None:
        """If the subgroups are dates or times, how many days each is after the first."""
        try:
            times = [datetime.fromisoformat(group).replace(tzinfo=None) for group in self.subgroups]
        except ValueError:
            return None
        return [(each - times[0]) / timedelta(days=1) for each in times]

    @property
    def is_series(self) -> bool:
        """Whether the subgroups are dates, which are read as a trend."""
        return len(self.days or ()) > 1

    @cached_property
    def worst_groups(self) -> dict[str, Shortfall | None]:
        """The subgroups from the worst on, if there are too many to compare in pairs and they are not dates."""
        subgroups, firsts = set(self.subgroups), [test.first for test in self.tests]
        wholes = [each for each in firsts if each.group is None]
        if len(subgroups) <= MOST_GROUPS_COMPARED or self.is_series or self.flagged_only or not wholes:
            return {}
        return worst_first(wholes, [each for each in firsts if each.group in subgroups])

    @property
    def worse_groups(self) -> dict[str, Shortfall]:
        """Those of `worst_groups` that are shown to be worse than the whole sample."""
        return {group: each for group, each in self.worst_groups.items() if each and each.is_shown}

    def tests_in(self, detail: Detail) -> list[Test]:
        hidden = None if detail.derivation else self.question.derivation
        return [test for test in self.tests if hidden is None or test.first.group != hidden]

    def shown(self, detail: Detail) -> list[Finding]:
        return [finding for test in self.tests_in(detail) for finding in test.shown(detail)]

    def _panel(self, group: str | None) -> PairedScores | None:
        return self.groups[group].panel if group in self.groups else None

    def _paired_in(self, group: str | None, detail: Detail) -> PairedScores | None:
        return self._panel(group) if detail.in_groups or group == self.tests[0].first.group else None

    def contrasts_at(self, group: str | None, prevalences: Sequence[BaseRate], detail: Detail) -> Contrasts:
        panel, question = self._paired_in(group, detail), self.question
        if panel is None:
            return Contrasts([[] for _ in prevalences], [])
        measures = question.allowed(detail.differences)
        if not all(each.known for each in prevalences):
            measures = [name for name in measures if not depends_on_prevalence(name)]
        found = contrasts(panel, prevalences, measures, question.hypothesis, question.confidence, question.targets)
        yes_no = {test.first.score for test in self.tests if test.first.yes_no and not detail.yes_no_areas}

        def kept(each: Contrast) -> bool:
            """Two yes/no tests are compared in no area, and a yes/no test with a score only in the ROC area."""
            if each.measure == "roc_auc":
                return not yes_no >= {each.score, each.versus}
            return each.measure != "average_precision" or yes_no.isdisjoint((each.score, each.versus))

        return replace(found, at=[[replace(each, group=group) for each in there if kept(each)] for there in found.at])

    def _contrasts(self, group: str | None, detail: Detail) -> Contrasts:
        """Return a group's contrasts at its own prevalence (empty if not shown), then at each one asked for."""

        def make() -> Contrasts:
            panel, asked = self._panel(group), self.question.prevalences
            own = [next(iter(panel.scores.values())).own_prevalence] if panel else []
            if self.question.case_control:
                own = [] if asked else [UNKNOWN]
            if own and group is None and self.common_prevalence and own[0].is_about(asked[0]):
                found = self.contrasts_at(group, own, detail)
                shared = [replace(each, prevalence=asked[0]) for each in found.at[0]]
                return replace(found, at=[found.at[0] if detail.own else [], shared])
            if own and (detail.own or not asked):
                return self.contrasts_at(group, [*own, *asked], detail)
            found = self.contrasts_at(group, asked, detail)
            return replace(found, at=[[], *found.at])

        return self._memory.get_or_make((group, detail), make)

    def contrasts(self, section: Section, detail: Detail) -> list[Contrast]:
        found = self._contrasts(section.group, detail).at[0 if section.asked is None else section.asked + 1]
        shown = section.asked is not None or detail.own or not self.question.prevalences
        priced = COST in detail.differences and self.question.alert_cost is not None
        if not (shown and priced and (panel := self._paired_in(section.group, detail))):
            return found
        make = partial(between_costs, panel, section.findings)
        return [*self._memory.get_or_make((COST, section.group, section.asked), make), *found]

    def joint_tables(self, group: str | None) -> list[JointTable]:
        panel = self._panel(group)
        return joint_tables(panel, self.question.confidence) if panel else []

    @property
    def _why_groups_are_not_compared(self) -> Message | None:
        if len(self.subgroups) > MOST_GROUPS_COMPARED:
            return msg("Groups are compared in pairs only if there are {most} or fewer.", most=MOST_GROUPS_COMPARED)
        if self.question.groups_share_clusters:
            return msg("The groups are not compared: they share clusters, and so are not separate samples.")
        return None

    def between(self, detail: Detail) -> list[Contrast]:
        """Each score's differences between groups, at each prevalence that they share."""
        if self.flagged_only or self._why_groups_are_not_compared:
            return []
        scores = by_score(test for test in self.tests if test.first.group in self.subgroups)
        # With several scores, a side or a margin is meant for those.
        hypothesis = self.question.hypothesis if len(scores) == 1 else Hypothesis()
        found: list[Contrast] = []
        for score, tests in scores.items():
            for i, findings in enumerate(zip(*(test.asked or [test.first] for test in tests), strict=True)):
                for measure in self.question.allowed(detail.between):
                    if self.question.prevalences or not depends_on_prevalence(measure):
                        make = partial(between_groups, findings, measure, hypothesis)
                        found += self._memory.get_or_make(("between", score, i, measure), make)
        return found

    def differences(self, detail: Detail) -> list[Contrast]:
        """Return the contrasts between scores and between groups, once if they do not move with prevalence."""
        sections = sorted(self.sections, key=lambda section: section.asked is None)
        every = [*(each for section in sections for each in self.contrasts(section, detail)), *self.between(detail)]
        found: dict[tuple[Any, ...], Contrast] = {}
        for each in every:
            where = each.prevalence if depends_on_prevalence(each.measure) else each.thresholds
            found.setdefault(
                (each.score, each.versus, each.group, each.versus_group, each.measure, where, each.risk_threshold), each
            )
        return list(found.values())

    @property
    def scores(self) -> list[str | None]:
        return list(dict.fromkeys(test.first.score for test in self.tests))

    @property
    def scores_compared_in(self) -> list[str]:
        if (panel := self._panel(self.tests[0].first.group)) is None:
            return []
        rates = AT_CUT_OFFS if len(panel.thresholds) > 1 else ()
        others = [*map(name_of, self.question.targets), *(() if self.question.alert_cost is None else [COST])]
        return self.question.allowed(["roc_auc", "average_precision", *rates, *others])

    @property
    def groups_compared_in(self) -> list[str]:
        if len(self.subgroups) < 2 or self._why_groups_are_not_compared:
            return []
        fixed = any(test.first.is_fixed_for("ppv") for test in self.tests)
        return self.question.allowed(name for name in BETWEEN_GROUPS if name in AREAS or fixed)

    def complete(self, detail: Detail) -> None:
        """Compute all that an output of this detail shows, with a progress bar."""
        self._memory.get_or_make(detail, lambda: self._complete(detail))

    def _complete(self, detail: Detail) -> None:
        paired = [group for group, found in self.groups.items() if found.panel]
        steps = len(self.tests) + len(paired) if len(self.tests) > 1 else None
        with progress(msg("Computing the results"), steps) as advance:
            for test in self.tests:
                test.resample(detail)
                for finding in test.shown(detail):
                    finding.measures(detail)
                    if detail.all_groups:
                        finding.corrected(detail)
                    finding.areas(detail)
                advance(1)
            for group in paired:
                self._contrasts(group, detail)
                advance(1)
            self.between(detail)

    def other_notes(self, detail: Detail) -> list[Note]:
        """Return the notes that belong to no single finding."""
        if self.flagged_only:
            return list(self.remarks)
        of_pairs = (replace(n, group=group) for group in self.groups for n in self._contrasts(group, detail).notes)
        of_groups = (
            replace(note, score=each.score)
            for each in self.between(detail)
            for note in each.difference.notes
            if note.code in ("no_interval", "undefined")
        )
        return list(
            unique([*self.remarks, *self._comparison_notes(), *self._heterogeneity_notes, *of_pairs, *of_groups])
        )

    @cached_property
    def _heterogeneity_notes(self) -> list[Note]:
        if self.question.groups_share_clusters or self.question.agreement or len(subgroups := set(self.subgroups)) < 2:
            return []
        wholes, parts = [], dict[str | None, list[Finding]]()
        for finding in (test.asked[0] if test.asked else test.first for test in self.tests):
            if finding.group is None:
                wholes.append(finding)
            elif finding.group in subgroups:
                parts.setdefault(finding.score, []).append(finding)
        return [
            replace(note, score=whole.score if len(wholes) > 1 else None)
            for whole in wholes
            for note in heterogeneity_notes(whole, parts.get(whole.score, []))
        ]

    def _comparison_notes(self) -> Iterator[Note]:
        if self.common_prevalence:
            text = msg(
                "Each group is moved to the whole sample's prevalence, {p:percent}, so that they can be compared.",
                p=self.question.prevalences[0].value,
            )
            yield Note("common_prevalence", text)
        if reason := self._why_groups_are_not_compared:
            yield Note("groups_not_compared", reason)
        yield from (each.note for each in self.worse_groups.values())
        if self.question.derivation and self._panel(None) and any(cut_off_moves(test.asked) for test in self.tests):
            text = msg("These cut-offs move with the prevalence. To compare the scores at them, ask for only one.")
            yield Note("no_pairs", text)

    def of_whole_sample(self, text: object) -> str:
        """Word a text about the group None, which is the validation set if there is a derivation."""
        return str(msg("In the validation: {text}", text=text) if self.question.derivation else text)

    def notes_for(self, detail: Detail = EVERYTHING) -> tuple[Note, ...]:
        """Return each note once, "unresolved" first. One that all scores and groups share names none of them."""
        self.complete(detail)
        notes = unique(
            Note(note.code, note.message, finding.score, finding.group, note.prevalence)
            for finding in self.shown(detail)
            for note in finding.notes(detail)
            # Each group's count of clusters stands beside its rows.
            if note.code != "clusters" or finding.group is None or None not in self.groups
        )
        holders: dict[tuple[str, float | None], int] = Counter((note.message, note.prevalence) for note in notes)
        curves = sum(not test.first.one_class for test in self.tests)
        shared = (
            replace(note, score=None, group=None)
            if 1 < curves <= holders[note.message, note.prevalence] and note.code != "unresolved"
            else replace(note, _text=self.of_whole_sample(note) if note.group is None else note.message)
            for note in notes
        )
        every = unique([*shared, *map(worded, self.other_notes(detail))])
        return tuple(sorted(every, key=lambda note: note.code != "unresolved"))

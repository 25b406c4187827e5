"""Scores that were measured on the same subjects, and the tests of their differences.

A pair is compared on the rows that have both. All that can be is done once for a score, not once for each pair.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from baserate._evidence.area_intervals import exactly, small_class_notes, statistics_of
from baserate._evidence.base_rate import EVEN, BaseRate
from baserate._evidence.design import Design
from baserate._evidence.estimate import Confidence, Difference
from baserate._evidence.evidence import Area
from baserate._evidence.hypothesis import Hypothesis, Tested
from baserate._evidence.memory import Memory
from baserate._evidence.paired_calls import AT_CUT_OFFS, Calls
from baserate._evidence.sampled import Sampled
from baserate._stats import areas, counting, joint, paired, resampling
from baserate._stats.blocks import Array, spans
from baserate._stats.proportions import Limits
from baserate._stats.table_intervals import hull, percentiles
from baserate._text.messages import Message, msg
from baserate._text.note import Note
from baserate._text.progress import progress

Pair = tuple[str, str]
# Which patterns of missing values a pair must avoid. Each is named by the first score that has it.
Gaps = frozenset[str]
_ALIKE = Note("same_ranking", msg("Two scores rank every row alike, so their average precisions differ by exactly 0."))
# With missing values, each pair may have rows of its own. Only so many are held at a time.
_PAIRS_AT_ONCE = 100


@dataclass(frozen=True, eq=False)
class _Rival:
    """One score on the rows that a pair shares."""

    member: joint.Member
    roc_auc: float

    @property
    def ranked(self) -> paired.Ranked:
        return self.member.ranked

    @property
    def own_prevalence(self) -> BaseRate:
        return BaseRate.of_sample(self.ranked.tally.steps.positive, self.ranked.tally.steps.negative)


@dataclass(frozen=True, eq=False)
class _Drawn:
    """One rival's average precision at one prevalence: its value, and draws for each column of prevalences."""

    value: float
    draws: list[Array]
    separateness: float


@dataclass(frozen=True)
class Compared:
    """A difference, and the prevalence that it is at. A cohort's is that of the shared rows."""

    difference: Difference
    prevalence: BaseRate


@dataclass(frozen=True, eq=False)
class Panel:
    """`thresholds` has the cut-offs that were fixed in advance. Differences are the first score minus the second."""

    scores: Mapping[str, Sampled]
    thresholds: Mapping[str, float]
    _memory: Memory = field(default_factory=Memory, init=False)

    @property
    def design(self) -> Design:
        return next(iter(self.scores.values())).design

    def without_pairs(self, pair: Pair) -> Message | None:
        """Why two scores cannot be compared, if they cannot."""
        if not self._gaps(pair) or all(mask.any() for mask in self._shared(self._gaps(pair))):
            return None
        return msg("{a:quote} and {b:quote} cannot be compared: in one class, no row has both.", a=pair[0], b=pair[1])

    def measures(self, pair: Pair) -> tuple[str, ...]:
        rates = AT_CUT_OFFS if all(name in self.thresholds for name in pair) else ()
        return "roc_auc", "average_precision", *rates

    def joint_counts(self, pair: Pair, confidence: Confidence) -> list[list[float]]:
        """Among the positives, then the negatives: flagged by both, the first alone, the second alone, and neither."""
        rivals = [self._rival(name, self._gaps(pair), confidence) for name in pair]
        return [each.tolist() for each in self._calls(pair, rivals, confidence).counts]

    def compare(
        self, wanted: Sequence[tuple[Pair, str, BaseRate]], hypothesis: Hypothesis, confidence: Confidence
    ) -> list[Compared]:
        """Each pair's difference in a measure at a prevalence."""

        def make(new: list[tuple[Pair, str, BaseRate]]) -> list[Compared]:
            by_pair: dict[Pair, list[tuple[str, BaseRate]]] = {}
            for pair, measure, prevalence in new:
                by_pair.setdefault(pair, []).append((measure, prevalence))
            pairs = list(by_pair)
            found: dict[tuple[Pair, str, BaseRate], Compared] = {}
            for part in spans(len(pairs), _PAIRS_AT_ONCE if self._patterns else len(pairs)):
                found.update(self._compare({pair: by_pair[pair] for pair in pairs[part]}, hypothesis, confidence))
            return [found[key] for key in new]

        # In a large sample, the last digits depend on which scores are drawn together. They must not on earlier calls.
        together = tuple(dict.fromkeys(pair for pair, *_ in wanted))
        return self._memory.each((together, hypothesis, confidence.key), wanted, make)

    @cached_property
    def _patterns(self) -> dict[str, str]:
        firsts: dict[bytes, str] = {}
        return {
            name: firsts.setdefault(np.concatenate(present).tobytes(), name)
            for name, score in self.scores.items()
            if (present := score.counted.present) is not None
        }

    def _gaps(self, pair: Sequence[str]) -> Gaps:
        return frozenset(self._patterns[name] for name in pair if name in self._patterns)

    def _shared(self, gaps: Gaps) -> list[Array]:
        masks = [present for name in gaps if (present := self.scores[name].counted.present)]
        return [np.logical_and.reduce(side) for side in zip(*masks, strict=True)]

    def _rival(self, name: str, gaps: Gaps, confidence: Confidence) -> _Rival:
        score = self.scores[name]
        by_class, present = score.counted.rows(msg("A paired test")), score.counted.present

        def make() -> _Rival:
            if gaps == self._gaps([name]):
                ranked, area = paired.Ranked(score.tally, by_class), score.area(Area("roc_auc"))
            else:
                kept = [
                    side.take(mask[present[i]] if present else mask)
                    for i, (side, mask) in enumerate(zip(by_class, self._shared(gaps), strict=True))
                ]
                ranked = paired.Ranked(counting.count(*kept), kept)
                area = areas.roc_auc(ranked.tally.steps)
            return _Rival(joint.Member(ranked, gaps), area)

        return confidence.dice.keep((self, name, gaps), make, 32 * sum(len(side.scores) for side in by_class))

    def _compare(
        self, wanted: Mapping[Pair, Sequence[tuple[str, BaseRate]]], hypothesis: Hypothesis, confidence: Confidence
    ) -> Iterator[tuple[tuple[Pair, str, BaseRate], Compared]]:
        needed = dict.fromkeys((name, self._gaps(pair)) for pair in wanted for name in pair)
        made = {key: self._rival(*key, confidence) for key in needed}
        rivals = {pair: [made[name, self._gaps(pair)] for name in pair] for pair in wanted}
        prevalences = [p for each in wanted.values() for measure, p in each if measure == "average_precision"]
        drawn = self._draw(list(made.values()), list(dict.fromkeys(prevalences)), confidence) if prevalences else {}
        with progress(msg("Comparing the scores"), len(wanted)) as advance:
            for pair, (first, second) in rivals.items():
                calls = self._calls(pair, (first, second), confidence) if set(pair) <= self.thresholds.keys() else None
                for measure, prevalence in wanted[pair]:
                    null, there = hypothesis.null(measure), first.own_prevalence if prevalence.cohort else prevalence
                    if measure == "average_precision":
                        stretch = partial(self.design.stretch, first.ranked, second.ranked, confidence.level)
                        factor = self._memory.one((pair, confidence.level), stretch)
                        test = _subtracted(first, second, drawn, prevalence, factor, confidence.level, null)
                    else:
                        at = there if measure in ("ppv", "npv") else EVEN
                        if calls and measure != "roc_auc":
                            make = partial(calls.test, measure, at, null)
                        else:
                            make = partial(self._roc_test, first, second, confidence, null)
                        test = self._memory.one((pair, measure, at, null, confidence.key), make)
                    tally = first.ranked.tally
                    sizes, notes = (tally.n_positive, tally.n_negative), self._notes(pair, first, measure, test)
                    difference = hypothesis.difference(measure, test, confidence, sizes, notes)
                    yield (pair, measure, prevalence), Compared(difference, there)
                advance(1)

    def _draw(
        self, rivals: Sequence[_Rival], prevalences: Sequence[BaseRate], confidence: Confidence
    ) -> dict[tuple[_Rival, BaseRate], _Drawn]:
        first = next(iter(self.scores.values()))
        size = resampling.enough_draws(joint.DRAWS, confidence.level)
        groups = [statistics_of(Area("average_precision", p), first.sample, size, confidence) for p in prevalences]
        statistics = [statistic for group in groups for statistic in group]
        with progress(msg("Resampling for the comparison"), 1) as advance:
            members = [rival.member for rival in rivals]
            draws = self.design.resample_together(members, statistics, size, confidence, advance)
        found = {}
        for rival, own in zip(rivals, map(iter, draws), strict=True):
            merged = joint.merged(rival.ranked.tally)
            for prevalence, group in zip(prevalences, groups, strict=True):
                area = Area("average_precision", rival.own_prevalence if prevalence.cohort else prevalence)
                value = exactly(area, rival.ranked.tally)
                shifted = [each + (value - exactly(area, merged)) for each in itertools.islice(own, len(group))]
                found[rival, prevalence] = _Drawn(value, shifted, joint.separateness(merged, area.prevalence.value))
        return found

    def _roc_test(self, first: _Rival, second: _Rival, confidence: Confidence, null: float) -> Tested:
        method, both = confidence.pick(self.design.paired_roc_methods), (first.roc_auc, second.roc_auc)
        return self.design.paired_roc(first.ranked, second.ranked, both, confidence.level, method, null)

    def _calls(self, pair: Pair, rivals: Sequence[_Rival], confidence: Confidence) -> Calls:
        first, second = (
            [side.scores >= self.scores[name].scale.cut(self.thresholds[name]) for side in rival.ranked.by_class]
            for name, rival in zip(pair, rivals, strict=True)
        )
        flagged = list(zip(first, second, strict=True))
        return Calls(self.design, rivals[0].ranked, flagged, self.scores[pair[0]].sample, confidence)

    def _notes(self, pair: Pair, first: _Rival, measure: str, test: Tested) -> list[Note]:
        tally, notes = first.ranked.tally, []
        if self._gaps(pair):
            text = msg(
                "{a:quote} and {b:quote} are compared on the {n:count} rows that have both ({positives:count} "
                "positive, {negatives:count} negative).",
                a=pair[0],
                b=pair[1],
                n=tally.n_positive + tally.n_negative,
                positives=tally.n_positive,
                negatives=tally.n_negative,
            )
            notes.append(Note("paired_rows", text))
        if measure == "roc_auc" and test.statistic is not None and not np.isnan(test.statistic):
            notes += small_class_notes(tally)
        if clustering := self.design.clustering(tally.placed.rows if tally.placed else None):
            notes += clustering.cautions
        return notes


def _subtracted(
    first: _Rival,
    second: _Rival,
    drawn: Mapping[tuple[_Rival, BaseRate], _Drawn],
    prevalence: BaseRate,
    stretch: float,
    level: float,
    null: float,
) -> Tested:
    if paired.rank_alike(first.ranked, second.ranked):
        return Tested(Limits(0, 0, 0), (null <= 0, null >= 0), "dirichlet", notes=(_ALIKE,))
    ours, theirs = drawn[first, prevalence], drawn[second, prevalence]
    apart = max(ours.separateness, theirs.separateness)
    gaps = [a - b for a, b in zip(ours.draws, theirs.draws, strict=True)]
    value, mixed = ours.value - theirs.value, [(1 - apart) * gap[:, 0] + apart * gap[:, 1] for gap in gaps]
    # With one coin, the draws show the sample's own spread alone.
    more = [(stretch - 1) * (gap[:, 0] - value) for gap in gaps]
    draws = list(np.clip(np.add(mixed, more), -1, 1))
    limits = hull(*(percentiles(value, each, level) for each in draws))
    less, greater = np.max([paired.draw_tails(each - null) for each in draws], axis=0)
    return Tested(limits, (less, greater), "dirichlet")

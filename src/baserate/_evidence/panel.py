"""Scores that were measured on the same subjects, and the tests of their differences.

A pair is compared on the rows that have both. All that can be is done once for a score, not once for each pair.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from baserate._evidence.area_intervals import exactly, small_class_notes, statistics_of
from baserate._evidence.base_rate import BaseRate
from baserate._evidence.design import Design, PairedTest
from baserate._evidence.estimate import Confidence, Difference
from baserate._evidence.evidence import Area
from baserate._evidence.memory import Memory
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
        rates = ("sensitivity", "specificity") if all(name in self.thresholds for name in pair) else ()
        return "roc_auc", "average_precision", *rates

    def compare(
        self, wanted: Sequence[tuple[Pair, str, BaseRate]], alternative: str, confidence: Confidence
    ) -> list[Compared]:
        """Each pair's difference in a measure at a prevalence."""

        def make(new: list[tuple[Pair, str, BaseRate]]) -> list[Compared]:
            by_pair: dict[Pair, list[tuple[str, BaseRate]]] = {}
            for pair, measure, prevalence in new:
                by_pair.setdefault(pair, []).append((measure, prevalence))
            pairs = list(by_pair)
            found: dict[tuple[Pair, str, BaseRate], Compared] = {}
            for part in spans(len(pairs), _PAIRS_AT_ONCE if self._patterns else len(pairs)):
                found.update(self._compare({pair: by_pair[pair] for pair in pairs[part]}, alternative, confidence))
            return [found[key] for key in new]

        # In a large sample, the last digits depend on which scores are drawn together. They must not on earlier calls.
        together = tuple(dict.fromkeys(pair for pair, *_ in wanted))
        return self._memory.each((together, alternative, confidence.key), wanted, make)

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
        self, wanted: Mapping[Pair, Sequence[tuple[str, BaseRate]]], alternative: str, confidence: Confidence
    ) -> Iterator[tuple[tuple[Pair, str, BaseRate], Compared]]:
        needed = dict.fromkeys((name, self._gaps(pair)) for pair in wanted for name in pair)
        made = {key: self._rival(*key, confidence) for key in needed}
        rivals = {pair: [made[name, self._gaps(pair)] for name in pair] for pair in wanted}
        prevalences = [p for each in wanted.values() for measure, p in each if measure == "average_precision"]
        drawn = self._draw(list(made.values()), list(dict.fromkeys(prevalences)), confidence) if prevalences else {}
        with progress(msg("Comparing the scores"), len(wanted)) as advance:
            for pair, (first, second) in rivals.items():
                for measure, prevalence in wanted[pair]:
                    if measure == "average_precision":
                        stretch = partial(self.design.stretch, first.ranked, second.ranked, confidence.level)
                        factor = self._memory.one((pair, confidence.level), stretch)
                        test = _subtracted(first, second, drawn, prevalence, factor, confidence.level)
                    else:
                        make = partial(self._fixed_test, pair, first, second, measure, confidence)
                        test = self._memory.one((pair, measure, confidence.key), make)
                    difference = self._difference(pair, first, test, alternative, confidence)
                    there = first.own_prevalence if prevalence.cohort else prevalence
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

    def _fixed_test(
        self, pair: Pair, first: _Rival, second: _Rival, measure: str, confidence: Confidence
    ) -> PairedTest:
        """For a measure that does not move with prevalence."""
        if measure == "roc_auc":
            method = confidence.pick(self.design.paired_roc_methods)
            return self.design.paired_roc(
                first.ranked, second.ranked, (first.roc_auc, second.roc_auc), confidence.level, method
            )
        side = 0 if measure == "sensitivity" else 1
        ours, theirs = (
            (rival.ranked.by_class[side].scores >= self.scores[name].scale.cut(self.thresholds[name])) == (side == 0)
            for name, rival in zip(pair, (first, second), strict=True)
        )
        return self.design.paired_rate(first.ranked, side, ours, theirs, confidence.level)

    def _difference(
        self, pair: Pair, first: _Rival, test: PairedTest, alternative: str, confidence: Confidence
    ) -> Difference:
        tally, (value, low, high), notes = first.ranked.tally, map(float, test.limits), []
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
        if test.statistic is not None and not np.isnan(test.statistic):
            notes += small_class_notes(tally)
        if clustering := self.design.clustering(tally.placed.rows if tally.placed else None):
            notes += clustering.cautions
        return Difference(
            value=value,
            low=min(low, value),
            high=max(high, value),
            method=test.method,
            confidence_level=confidence.level,
            notes=(*notes, *test.notes),
            pvalue=float(paired.pvalue(*test.tails, alternative)),
            statistic=test.statistic,
            n_positive=tally.n_positive,
            n_negative=tally.n_negative,
        )


def _subtracted(
    first: _Rival,
    second: _Rival,
    drawn: Mapping[tuple[_Rival, BaseRate], _Drawn],
    prevalence: BaseRate,
    stretch: float,
    level: float,
) -> PairedTest:
    if paired.rank_alike(first.ranked, second.ranked):
        return PairedTest(Limits(0, 0, 0), (1, 1), "dirichlet", notes=(_ALIKE,))
    ours, theirs = drawn[first, prevalence], drawn[second, prevalence]
    apart = max(ours.separateness, theirs.separateness)
    gaps = [a - b for a, b in zip(ours.draws, theirs.draws, strict=True)]
    value, mixed = ours.value - theirs.value, [(1 - apart) * gap[:, 0] + apart * gap[:, 1] for gap in gaps]
    # With one coin, the draws show the sample's own spread alone.
    more = [(stretch - 1) * (gap[:, 0] - value) for gap in gaps]
    draws = list(np.clip(np.add(mixed, more), -1, 1))
    limits = hull(*(percentiles(value, each, level) for each in draws))
    less, greater = np.max(list(map(paired.draw_tails, draws)), axis=0)
    return PairedTest(limits, (less, greater), "dirichlet")

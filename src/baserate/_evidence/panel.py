"""Scores that were measured on the same subjects, and the tests of their differences.

A pair is compared on the rows that have both. All that can be is done once for a score, not once for each pair.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from baserate._evidence import paired_draws
from baserate._evidence.along import within_sample
from baserate._evidence.area_intervals import small_class_notes
from baserate._evidence.base_rate import EVEN, BaseRate
from baserate._evidence.design import Design
from baserate._evidence.estimate import Confidence, Difference
from baserate._evidence.evidence import Area
from baserate._evidence.hypothesis import Hypothesis, Tested
from baserate._evidence.memory import Memory
from baserate._evidence.paired_calls import AT_CUT_OFFS, Calls
from baserate._evidence.paired_draws import Target, own_prevalence
from baserate._evidence.sampled import Sampled
from baserate._stats import areas, counting, joint, paired
from baserate._stats.blocks import Array, spans
from baserate._text.messages import Message, msg
from baserate._text.note import Note
from baserate._text.progress import progress

Pair = tuple[str, str]
# A measure's name; or a partial area or a reading, which need more than that.
Asked = str | Target
# Which patterns of missing values a pair must avoid. Each is named by the first score that has it.
Gaps = frozenset[str]
# With missing values, each pair may have rows of its own. Only so many are held at a time.
_PAIRS_AT_ONCE = 100
_OF_ALL_TESTED = ("average_precision", "ppv", "npv", "lr_pos", "lr_neg", "positive_rate")


def name_of(asked: Asked) -> str:
    return asked if isinstance(asked, str) else asked.name if isinstance(asked, Area) else asked.key


def _target(asked: Asked, prevalence: BaseRate) -> Target | None:
    """What must be resampled for it, if anything."""
    if isinstance(asked, str):
        return Area(asked, prevalence) if asked == "average_precision" else None
    return asked if isinstance(asked, Area) else asked.at(prevalence)


@dataclass(frozen=True, eq=False)
class _Rival:
    """One score on the rows that a pair shares."""

    member: joint.Member
    roc_auc: float

    @property
    def ranked(self) -> paired.Ranked:
        return self.member.ranked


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

    def withheld(self, pair: Pair, asked: Asked) -> Message | None:
        """The rows that have both results show nothing of how each test does among all who are tested."""
        of_all = any(part in _OF_ALL_TESTED for part in name_of(asked).split("_at_"))
        if not (of_all and any(n for name in pair for n in self.scores[name].undecided)):
            return None
        return msg(
            "{a:quote} and {b:quote} are compared only in sensitivity, specificity and the ROC curve, since some "
            "results are indeterminate. To compare predictive values, recode those as the result that you would act "
            "on.",
            a=pair[0],
            b=pair[1],
        )

    def measures(self, pair: Pair) -> tuple[str, ...]:
        rates = AT_CUT_OFFS if all(name in self.thresholds for name in pair) else ()
        return "roc_auc", "average_precision", *rates

    def joint_counts(self, pair: Pair, confidence: Confidence) -> list[list[float]]:
        """Among the positives, then the negatives: flagged by both, the first alone, the second alone, and neither."""
        rivals = [self._rival(name, self._gaps(pair), confidence) for name in pair]
        return [each.tolist() for each in self._calls(pair, rivals, confidence).counts]

    def compare(
        self, wanted: Sequence[tuple[Pair, Asked, BaseRate]], hypothesis: Hypothesis, confidence: Confidence
    ) -> list[Compared]:
        """Each pair's difference in a measure at a prevalence."""

        def make(new: list[tuple[Pair, Asked, BaseRate]]) -> list[Compared]:
            by_pair: dict[Pair, list[tuple[Asked, BaseRate]]] = {}
            for pair, measure, prevalence in new:
                by_pair.setdefault(pair, []).append((measure, prevalence))
            pairs = list(by_pair)
            found: dict[tuple[Pair, Asked, BaseRate], Compared] = {}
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
        self, wanted: Mapping[Pair, Sequence[tuple[Asked, BaseRate]]], hypothesis: Hypothesis, confidence: Confidence
    ) -> Iterator[tuple[tuple[Pair, Asked, BaseRate], Compared]]:
        needed = dict.fromkeys((name, self._gaps(pair)) for pair in wanted for name in pair)
        made = {key: self._rival(*key, confidence) for key in needed}
        rivals = {pair: [made[name, self._gaps(pair)] for name in pair] for pair in wanted}
        targets = dict.fromkeys(filter(None, (_target(*each) for asked in wanted.values() for each in asked)))
        members, sample = [rival.member for rival in made.values()], next(iter(self.scores.values())).sample
        drawn = paired_draws.draw(self.design, sample, members, list(targets), confidence)
        with progress(msg("Comparing the scores"), len(wanted)) as advance:
            for pair, (first, second) in rivals.items():
                calls = self._calls(pair, (first, second), confidence) if set(pair) <= self.thresholds.keys() else None
                tally = first.ranked.tally
                for asked, prevalence in wanted[pair]:
                    measure, target = name_of(asked), _target(asked, prevalence)
                    null, there = hypothesis.null(measure), own_prevalence(tally) if prevalence.cohort else prevalence
                    if target:
                        stretch = partial(self.design.stretch, first.ranked, second.ranked, confidence.level)
                        factor = self._memory.one((pair, confidence.level), stretch)
                        both = first.member, second.member
                        test = paired_draws.subtracted(both, target, drawn, factor, confidence.level, null)
                    else:
                        at = there if measure in ("ppv", "npv") else EVEN
                        if calls and measure != "roc_auc":
                            make = partial(calls.test, measure, at, null)
                        else:
                            make = partial(self._roc_test, first, second, confidence, null)
                        test = self._memory.one((pair, measure, at, null, confidence.key), make)
                    sizes, notes = (tally.n_positive, tally.n_negative), self._notes(pair, first, measure, test)
                    difference = within_sample(hypothesis.difference(measure, test, confidence, sizes, notes))
                    yield (pair, asked, prevalence), Compared(difference, there)
                advance(1)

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

"""Scores that were measured on the same subjects, and the tests of their differences.

A pair is compared on the rows that have both. Where possible, work is done once per score and not once per pair.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from baserate._core.base_rate import HALF_PREVALENCE, BaseRate
from baserate._core.designs.design import Design
from baserate._core.estimate import Confidence, Difference, DifferenceTest, Hypothesis
from baserate._core.evidence import difference_tests, paired_probabilities
from baserate._core.evidence.along import blank_if_beyond_sample
from baserate._core.evidence.costs import COST, paired_cost
from baserate._core.evidence.difference_tests import AT_CUT_OFFS, PairedResults, Target, own_prevalence
from baserate._core.evidence.paired_probabilities import OF_PROBABILITIES, ProbabilityMeasure, paired_mover
from baserate._core.evidence.sampled import SampledScore, small_class_notes
from baserate._core.evidence.sampled_table import SampledTable
from baserate._core.evidence.score import Area
from baserate._formulas import areas, counting, differences, joint
from baserate._formulas.caches import Memo
from baserate._formulas.parallel import Array, spans
from baserate._formulas.proportions import Limits
from baserate._formulas.table_intervals import hull
from baserate._wording.messages import Message, Note, msg
from baserate._wording.progress import progress

Pair = tuple[str, str]
# A measure's name; or one that a name alone does not specify, such as a partial area.
PairedMeasure = str | Target | ProbabilityMeasure
# The patterns of missing values in a pair of scores. Each is named after the first score that has it.
MissingPatterns = frozenset[str]
# With missing values, each pair may have rows of its own. Only so many are held at a time.
_PAIRS_AT_ONCE = 100
_NEED_ALL_TESTED = ("average_precision", "ppv", "npv", "lr_pos", "lr_neg", "positive_rate", COST, *OF_PROBABILITIES)


def name_of(asked: PairedMeasure) -> str:
    if isinstance(asked, str):
        return asked
    return asked.name if isinstance(asked, Area) else asked.key


def _target(asked: PairedMeasure, prevalence: BaseRate) -> Target | None:
    """Return what must be resampled to compare this measure, or None if it needs no resampled curves."""
    if isinstance(asked, str):
        return Area(asked, prevalence) if asked == "average_precision" else None
    if isinstance(asked, ProbabilityMeasure):
        return None
    return asked if isinstance(asked, Area) else asked.at(prevalence)


@dataclass(frozen=True, eq=False)
class _OnSharedRows:
    """One score on the rows that a pair shares."""

    member: joint.JointScore
    roc_auc: float

    @property
    def ranked(self) -> differences.RankedScore:
        return self.member.ranked


@dataclass(frozen=True)
class Compared:
    """A difference, and the prevalence that it is at. A cohort's is that of the shared rows."""

    difference: Difference
    prevalence: BaseRate


@dataclass(frozen=True, eq=False)
class PairedScores:
    """Scores on the same subjects, with any cut-offs fixed in advance. Differences are first minus second."""

    scores: Mapping[str, SampledScore]
    thresholds: Mapping[str, float]
    _memory: Memo = field(default_factory=Memo, init=False)

    @property
    def design(self) -> Design:
        return next(iter(self.scores.values())).design

    def why_not_paired(self, pair: Pair) -> Message | None:
        """Why two scores cannot be compared, if they cannot."""
        if not self._missing(pair) or all(mask.any() for mask in self._shared_rows(self._missing(pair))):
            return None
        return msg("{a:quote} and {b:quote} cannot be compared: in one class, no row has both.", a=pair[0], b=pair[1])

    def why_not_compared(self, pair: Pair, asked: PairedMeasure) -> Message | None:
        """Why indeterminate results rule out a comparison in this measure, if they do."""
        of_all = any(part in _NEED_ALL_TESTED for part in name_of(asked).split("_at_"))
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
        sides = [self._on_shared_rows(name, self._missing(pair), confidence) for name in pair]
        return [each.tolist() for each in self._paired_results(pair, sides, confidence).counts]

    def compare(
        self, wanted: Sequence[tuple[Pair, PairedMeasure, BaseRate]], hypothesis: Hypothesis, confidence: Confidence
    ) -> list[Compared]:
        """Each pair's difference in a measure at a prevalence."""

        def make(new: list[tuple[Pair, PairedMeasure, BaseRate]]) -> list[Compared]:
            by_pair: dict[Pair, list[tuple[PairedMeasure, BaseRate]]] = {}
            for pair, measure, prevalence in new:
                by_pair.setdefault(pair, []).append((measure, prevalence))
            pairs = list(by_pair)
            found: dict[tuple[Pair, PairedMeasure, BaseRate], Compared] = {}
            for part in spans(len(pairs), _PAIRS_AT_ONCE if self._missing_patterns else len(pairs)):
                found.update(self._compare({pair: by_pair[pair] for pair in pairs[part]}, hypothesis, confidence))
            return [found[key] for key in new]

        # The last digits can depend on which scores are resampled together, so that is part of the cache key.
        together = tuple(dict.fromkeys(pair for pair, *_ in wanted))
        return self._memory.get_or_make_many((together, hypothesis, confidence.key), wanted, make)

    def cost_difference(
        self,
        tables: Mapping[str, SampledTable],
        alert_cost: float,
        population: float,
        prevalence: BaseRate,
        hypothesis: Hypothesis,
        confidence: Confidence,
    ) -> Compared:
        """The cost of the first score's table minus that of the second's, corrected if the data chose the cut-offs."""
        missing, level = self._missing(list(tables)), confidence.level
        sides = [self._on_shared_rows(name, missing, confidence).ranked for name in tables]
        costs = [each.miss_costs for each in tables.values() if each.miss_costs]
        first, second = (
            [cost.flags(rows.scores) for rows in side.by_class] for cost, side in zip(costs, sides, strict=True)
        )
        losses, present = costs[0].losses, self.scores[next(iter(tables))].counted.present
        if missing:
            losses = losses.take(self._shared_rows(missing)[0][present[0] if present else slice(None)])
        flagged = list(zip(first, second, strict=True))
        alike = differences.rank_alike(*sides) and all(np.array_equal(*each) for each in flagged)
        if alike or all(cost.cut is None for cost in costs):
            found = Limits(0, 0, 0)
        else:
            share = prevalence.limits(confidence)
            found = paired_cost(self.design, sides[0], losses, flagged, alert_cost, share, level)
        tally = sides[0].tally
        there = own_prevalence(tally) if prevalence.from_sample else prevalence
        ours, theirs = (each.optimism_of_saving(alert_cost, there, confidence) for each in tables.values())
        estimate, limits = np.subtract(ours, theirs)
        found = hull(*(Limits(*np.add(found, shift)) for shift in (estimate, 0, limits))).times(population)
        test, sizes = paired_mover(found, 0, level), (tally.n_positive, tally.n_negative)
        return Compared(hypothesis.difference(COST, test, confidence, sizes, ()), there)

    @cached_property
    def _missing_patterns(self) -> dict[str, str]:
        firsts: dict[bytes, str] = {}
        return {
            name: firsts.setdefault(np.concatenate(present).tobytes(), name)
            for name, score in self.scores.items()
            if (present := score.counted.present) is not None
        }

    def _missing(self, pair: Sequence[str]) -> MissingPatterns:
        return frozenset(self._missing_patterns[name] for name in pair if name in self._missing_patterns)

    def _shared_rows(self, missing: MissingPatterns) -> list[Array]:
        masks = [present for name in missing if (present := self.scores[name].counted.present)]
        return [np.logical_and.reduce(side) for side in zip(*masks, strict=True)]

    def _on_shared_rows(self, name: str, missing: MissingPatterns, confidence: Confidence) -> _OnSharedRows:
        score = self.scores[name]
        by_class, present = score.counted.rows(msg("A paired test")), score.counted.present

        def make() -> _OnSharedRows:
            if missing == self._missing([name]):
                ranked, area = differences.RankedScore(score.tally, by_class), score.area(Area("roc_auc"))
            else:
                kept = [
                    side.take(mask[present[i]] if present else mask)
                    for i, (side, mask) in enumerate(zip(by_class, self._shared_rows(missing), strict=True))
                ]
                ranked = differences.RankedScore(counting.count(*kept), kept)
                area = areas.roc_auc(ranked.tally.steps)
            return _OnSharedRows(joint.JointScore(ranked, missing), area)

        size = 32 * sum(len(side.scores) for side in by_class)
        return confidence.draw_cache.get_or_make((self, name, missing), make, size)

    def _compare(
        self,
        wanted: Mapping[Pair, Sequence[tuple[PairedMeasure, BaseRate]]],
        hypothesis: Hypothesis,
        confidence: Confidence,
    ) -> Iterator[tuple[tuple[Pair, PairedMeasure, BaseRate], Compared]]:
        needed = dict.fromkeys((name, self._missing(pair)) for pair in wanted for name in pair)
        made = {key: self._on_shared_rows(*key, confidence) for key in needed}
        sides = {pair: [made[name, self._missing(pair)] for name in pair] for pair in wanted}
        targets = dict.fromkeys(filter(None, (_target(*each) for asked in wanted.values() for each in asked)))
        members, sample = [each.member for each in made.values()], next(iter(self.scores.values())).sample
        drawn = difference_tests.draw(self.design, sample, members, list(targets), confidence)
        with progress(msg("Comparing the scores"), len(wanted)) as advance:
            for pair, (first, second) in sides.items():
                has_cut_offs = set(pair) <= self.thresholds.keys()
                results = self._paired_results(pair, (first, second), confidence) if has_cut_offs else None
                tally = first.ranked.tally
                for asked, prevalence in wanted[pair]:
                    measure, target = name_of(asked), _target(asked, prevalence)
                    null = hypothesis.null(measure)
                    there = own_prevalence(tally) if prevalence.from_sample else prevalence
                    if target:
                        stretch = partial(self.design.spread_inflation, first.ranked, second.ranked, confidence.level)
                        factor = self._memory.get_or_make((pair, confidence.level), stretch)
                        both = first.member, second.member
                        test = difference_tests.of_resampled(both, target, drawn, factor, confidence.level, null)
                    elif isinstance(asked, ProbabilityMeasure):
                        ranked = first.ranked, second.ranked
                        limits = paired_probabilities.difference(self.design, ranked, asked, there, confidence)
                        test = paired_mover(limits, null, confidence.level)
                    else:
                        at = there if measure in ("ppv", "npv") else HALF_PREVALENCE
                        if results and measure != "roc_auc":
                            make = partial(results.test, measure, at, null)
                        else:
                            make = partial(self._roc_test, first, second, confidence, null)
                        test = self._memory.get_or_make((pair, measure, at, null, confidence.key), make)
                    sizes, notes = (tally.n_positive, tally.n_negative), self._notes(pair, first, measure, test)
                    difference = blank_if_beyond_sample(hypothesis.difference(measure, test, confidence, sizes, notes))
                    yield (pair, asked, prevalence), Compared(difference, there)
                advance(1)

    def _roc_test(
        self, first: _OnSharedRows, second: _OnSharedRows, confidence: Confidence, null: float
    ) -> DifferenceTest:
        method, both = confidence.pick(self.design.paired_roc_methods), (first.roc_auc, second.roc_auc)
        return self.design.paired_roc(first.ranked, second.ranked, both, confidence.level, method, null)

    def _paired_results(self, pair: Pair, sides: Sequence[_OnSharedRows], confidence: Confidence) -> PairedResults:
        first, second = (
            [side.scores >= self.scores[name].scale.cut(self.thresholds[name]) for side in each.ranked.by_class]
            for name, each in zip(pair, sides, strict=True)
        )
        flagged = list(zip(first, second, strict=True))
        return PairedResults(self.design, sides[0].ranked, flagged, self.scores[pair[0]].sample, confidence)

    def _notes(self, pair: Pair, first: _OnSharedRows, measure: str, test: DifferenceTest) -> list[Note]:
        tally, notes = first.ranked.tally, []
        if self._missing(pair):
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

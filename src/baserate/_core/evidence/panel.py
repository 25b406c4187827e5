"""Scores that were measured on the same subjects, and the tests of their differences.

A pair is compared on the rows that have both. Where possible, work is done once per score and not once per pair.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from baserate._core.base_rate import HALF_PREVALENCE, BaseRate
from baserate._core.designs.design import Design
from baserate._core.estimate import Confidence, Difference, DifferenceTest, Hypothesis
from baserate._core.evidence import difference_tests, paired_probabilities
from baserate._core.evidence.along import blank_if_beyond_sample
from baserate._core.evidence.costs import COST, CostsAtCutOff, paired_cost
from baserate._core.evidence.difference_tests import AT_CUT_OFFS, PairedResults, Target, own_prevalence
from baserate._core.evidence.paired_probabilities import OF_PROBABILITIES, ProbabilityMeasure, paired_mover
from baserate._core.evidence.sampled import SampledScore, small_class_notes
from baserate._core.evidence.sampled_table import SampledTable
from baserate._core.evidence.score import Area
from baserate._formulas import joint, paired
from baserate._formulas.caches import Memo
from baserate._formulas.paired import RankedScore
from baserate._formulas.parallel import spans
from baserate._formulas.proportions import Limits
from baserate._formulas.table_intervals import hull
from baserate._formulas.tally import Tally
from baserate._reading.counted import CountedScore
from baserate._wording.messages import Message, Note, msg
from baserate._wording.progress import progress

Pair = tuple[str, str]
# A measure's name; or one that a name alone does not specify, such as a partial area.
PairedMeasure = str | Target | ProbabilityMeasure
# The patterns of missing values in a pair of scores. Each is named after the first score that has it.
MissingPatterns = frozenset[str]
# With missing values, each pair may have rows of its own. Only so many are held at a time.
_PAIRS_AT_ONCE = 100
# A pair's joint results have lines for every cluster, so with more clusters than this they are not kept.
_FEW_LINKS = 100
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
        missing = self._missing(pair)
        if not missing or self.scores[pair[0]].counted.shares_both_classes(self._having(missing)):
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
        return [each.tolist() for each in self._paired_results(pair, {pair: sides}, confidence).counts]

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
        first, second = (self._on_shared_rows(name, missing, confidence).ranked for name in tables)
        cuts = [each.miss_costs.cut for each in tables.values() if each.miss_costs]
        (results,) = paired.joint_results([(first, second)], dict(zip((first, second), cuts, strict=True)))
        alike = all(np.array_equal(*each) for each in results.flagged) and paired.rank_alike(first, second)
        if alike or cuts == [None, None]:
            found = Limits(0, 0, 0)
        else:
            sides = list(map(CostsAtCutOff, paired.positives_with_costs(first.rows, second.rows), cuts))
            found = paired_cost(self.design, results, sides, alert_cost, prevalence.limits(confidence), level)
        tally = first.tally
        there = own_prevalence(tally) if prevalence.from_sample else prevalence
        ours, theirs = (each.optimism_of_saving(alert_cost, there, confidence) for each in tables.values())
        estimate, limits = np.subtract(ours, theirs)
        found = hull(*(Limits(*np.add(found, shift)) for shift in (estimate, 0, limits))).times(population)
        test, sizes = paired_mover(found, 0, level), (tally.n_positive, tally.n_negative)
        return Compared(hypothesis.difference(COST, test, confidence, sizes, ()), there)

    @cached_property
    def _missing_patterns(self) -> dict[str, str]:
        firsts: dict[Hashable, str] = {}
        return {
            name: firsts.setdefault(pattern, name)
            for name, score in self.scores.items()
            if (pattern := score.counted.missing_pattern) is not None
        }

    def _missing(self, pair: Sequence[str]) -> MissingPatterns:
        return frozenset(self._missing_patterns[name] for name in pair if name in self._missing_patterns)

    def _having(self, missing: MissingPatterns) -> list[CountedScore]:
        return [self.scores[name].counted for name in sorted(missing)]

    def _on_shared_rows(self, name: str, missing: MissingPatterns, confidence: Confidence) -> joint.JointScore:
        counted, has_all_its_rows = self.scores[name].counted, missing == self._missing([name])

        def make() -> joint.JointScore:
            return joint.JointScore(counted.among([] if has_all_its_rows else self._having(missing)), missing)

        if has_all_its_rows:
            return self._memory.get_or_make((name, missing), make)
        size = 32 * (sum(len(side.scores) for side in counted.by_class or ()) + counted.tally.steps.size)
        return confidence.draw_cache.get_or_make((self, name, missing), make, size)

    def _by_rows(self, pairs: Iterable[Pair]) -> Iterable[list[Pair]]:
        """Gather the pairs that share their rows, and can therefore share a pass over them."""
        found: dict[MissingPatterns, list[Pair]] = {}
        for pair in pairs:
            found.setdefault(self._missing(pair), []).append(pair)
        return found.values()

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
        sample = next(iter(self.scores.values())).sample
        drawn = difference_tests.draw(self.design, sample, list(made.values()), list(targets), confidence)
        asking = {pair: {name_of(asked) for asked, _ in each} for pair, each in wanted.items()}
        for pairs in self._by_rows(pair for pair in wanted if "roc_auc" in asking[pair]):
            self.design.prepare_pairs([(sides[pair][0].ranked, sides[pair][1].ranked) for pair in pairs])
        at_cut_offs = {
            pair: both
            for pair, both in sides.items()
            if set(pair) <= self.thresholds.keys() and not asking[pair].isdisjoint(AT_CUT_OFFS)
        }
        with progress(msg("Comparing the scores"), len(wanted)) as advance:
            for pair, (first, second) in sides.items():
                results = self._paired_results(pair, at_cut_offs, confidence) if pair in at_cut_offs else None
                tally = first.ranked.tally
                for asked, prevalence in wanted[pair]:
                    measure, target = name_of(asked), _target(asked, prevalence)
                    null = hypothesis.null(measure)
                    there = own_prevalence(tally) if prevalence.from_sample else prevalence
                    if target:
                        stretch = partial(self.design.spread_inflation, first.ranked, second.ranked, confidence.level)
                        factor = self._memory.get_or_make((pair, confidence.level), stretch)
                        both = first, second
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
                            make = partial(self._roc_test, first.ranked, second.ranked, confidence, null)
                        test = self._memory.get_or_make((pair, measure, at, null, confidence.key), make)
                    sizes, notes = (tally.n_positive, tally.n_negative), self._notes(pair, tally, measure, test)
                    difference = blank_if_beyond_sample(hypothesis.difference(measure, test, confidence, sizes, notes))
                    yield (pair, asked, prevalence), Compared(difference, there)
                advance(1)

    def _roc_test(self, first: RankedScore, second: RankedScore, confidence: Confidence, null: float) -> DifferenceTest:
        method, both = confidence.pick(self.design.paired_roc_methods), (first.roc_auc, second.roc_auc)
        return self.design.paired_roc(first, second, both, confidence.level, method, null)

    def _paired_results(
        self, pair: Pair, sides: Mapping[Pair, Sequence[joint.JointScore]], confidence: Confidence
    ) -> PairedResults:
        """Return a pair's joint results. The other pairs of `sides` on its rows are counted in the same pass."""

        def count(pairs: list[Pair]) -> list[paired.JointResults]:
            cuts: dict[RankedScore, float | None] = {
                member.ranked: self.scores[name].scale.cut(self.thresholds[name])
                for each in pairs
                for name, member in zip(each, sides[each], strict=True)
            }
            return paired.joint_results([(sides[each][0].ranked, sides[each][1].ranked) for each in pairs], cuts)

        known: dict[Pair, paired.JointResults] = self._memory.get_or_make("results", dict)
        if pair not in known and sides[pair][0].ranked.rows.link_count <= _FEW_LINKS:
            pairs = [each for each in sides if self._missing(each) == self._missing(pair) and each not in known]
            known.update(zip(pairs, count(pairs), strict=True))
        found = known.get(pair) or count([pair])[0]
        return PairedResults(self.design, found.ranked, found.flagged, self.scores[pair[0]].sample, confidence)

    def _notes(self, pair: Pair, tally: Tally, measure: str, test: DifferenceTest) -> list[Note]:
        notes = []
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

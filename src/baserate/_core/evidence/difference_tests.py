"""Tests of a difference: between two scores on the same rows, or between samples of separate subjects."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from baserate._core.base_rate import BaseRate, SampleId
from baserate._core.designs.design import Design
from baserate._core.designs.independent import NO_VARIANCE
from baserate._core.estimate import Confidence, DifferenceTest, Estimate
from baserate._core.evidence.along import FixedRateMeasure
from baserate._core.evidence.sampled import SampledScore, area_statistics, corrected_area, plain_area
from baserate._core.evidence.score import Area
from baserate._formulas import delong, differences, joint, paired, proportions, resampling
from baserate._formulas.areas import OperatingPoint
from baserate._formulas.caches import RandomStream
from baserate._formulas.parallel import Array
from baserate._formulas.proportions import Limits
from baserate._formulas.table_intervals import WIDENED
from baserate._formulas.tail import TailExtrapolation
from baserate._formulas.tally import Tally
from baserate._wording.labels import label
from baserate._wording.messages import Note, msg
from baserate._wording.progress import progress

AT_CUT_OFFS = ("sensitivity", "specificity", *differences.RATIOS)

# A measure of a curve whose difference is tested by resampling.
Target = Area | FixedRateMeasure
# A proportion's effective hits and misses.
Trials = tuple[float, float]

_SAME_RANKING = Note("same_ranking", msg("Two scores rank every row alike, so their curves differ by exactly 0."))
_NO_PVALUE = Note("undefined", msg("A difference that is infinite, undefined or without error has no p value."))


@dataclass(frozen=True, eq=False)
class PairedResults:
    """Two tests' yes/no results on the same rows. For each class, `flagged` has each test's mask of `ranked`."""

    design: Design
    ranked: paired.RankedScore
    flagged: list[tuple[Array, Array]]
    sample: SampleId
    confidence: Confidence

    @cached_property
    def counts(self) -> list[Array]:
        """Each class's counts of rows flagged by both tests, the first alone, the second alone, and neither."""
        return [
            np.array([rows.split(mask)[0] for mask in differences.patterns(*flagged)])
            for rows, flagged in zip(self.ranked.by_class, self.flagged, strict=True)
        ]

    @cached_property
    def _subject_weights(self) -> list[float]:
        return [
            self.design.weight_per_subject(self.ranked, side, *self.flagged[side], self.confidence.level)
            for side in (0, 1)
        ]

    @property
    def _effective(self) -> list[Array]:
        return [counts / size for counts, size in zip(self.counts, self._subject_weights, strict=True)]

    def test(self, measure: str, prevalence: BaseRate, null: float) -> DifferenceTest:
        if measure in differences.RATIOS:
            return self._of_ratio(measure, prevalence, null)
        side = AT_CUT_OFFS.index(measure)
        first, second = (each == (side == 0) for each in self.flagged[side])
        return self.design.paired_rate(self.ranked, side, first, second, self.confidence, null)

    def _of_ratio(self, measure: str, prevalence: BaseRate, null: float) -> DifferenceTest:
        positives, negatives = (each.astype(float) for each in self.counts)
        value = float(differences.measure_difference(measure, positives, negatives, prevalence.value))
        if math.isnan(value + sum(self._subject_weights)):
            text = msg(
                "The difference in {measure} has no interval and no p value on these counts.", measure=label(measure)
            )
            return DifferenceTest.without_interval(value, "dirichlet", Note("no_interval", text), None)
        limits, tails = differences.from_draws(value, self._draws(measure, prevalence), null, self.confidence.level)
        # Kosinski's test counts subjects, so a subject must weigh the same in both classes.
        cohort = prevalence.from_sample and math.isclose(*self._subject_weights)
        method = self.confidence.pick(self.design.paired_methods(measure, cohort))
        if method != "dirichlet" and not null and 0 < prevalence.value < 1:
            z = (differences.kosinski if method == "kosinski" else differences.gu_pepe)(measure, *self._effective)
            if math.isfinite(z):
                return DifferenceTest(limits, differences.normal_tails(z), method, z)
        return DifferenceTest(limits, tails, "dirichlet")

    def _draws(self, measure: str, prevalence: BaseRate) -> list[Array]:
        """Return draws of the difference, for each column of prevalences that the limits must span."""
        confidence = self.confidence
        size = resampling.enough_draws(differences.DRAWS, confidence.level)
        rng = confidence.draw_cache.generator(RandomStream.PAIRED_TABLES)
        drawn = [differences.draw(rng, counts, size) for counts in self._effective]

        def own() -> Array:
            whole = self.design.effective(self.ranked.tally.study_at(0), confidence.level)
            cases, others = map(float, whole.counts("prevalence"))
            return proportions.draw(rng, cases, others, size)

        return [
            differences.measure_difference(measure, drawn[0], drawn[1], own() if column is None else column[:, 0])
            for column in prevalence.draws(self.sample, size, confidence)
        ]


@dataclass(frozen=True, eq=False)
class ResampledValue:
    """One score's estimate, its apparent value, and draws around the latter for each column of prevalences."""

    value: float
    apparent: float
    draws: list[Array]
    tail_independence: float
    notes: Sequence[Note] = ()


def own_prevalence(tally: Tally) -> BaseRate:
    return BaseRate.of_sample(tally.steps.positive, tally.steps.negative)


def _at_own_prevalence(target: Target, tally: Tally) -> Target:
    """Replace a cohort's prevalence by that of this tally, which has only the rows that a pair shares."""
    return replace(target, prevalence=own_prevalence(tally)) if target.prevalence.from_sample else target


def _crossing(target: Target, tally: Tally) -> OperatingPoint | None:
    target = _at_own_prevalence(target, tally)
    return target.crossing(tally) if isinstance(target, FixedRateMeasure) else None


def _resampled_value(
    member: joint.JointScore, tail: TailExtrapolation, target: Target, draws: list[Array]
) -> ResampledValue:
    tally, target = member.ranked.tally, _at_own_prevalence(target, member.ranked.tally)
    if isinstance(target, FixedRateMeasure):
        crossing = target.crossing(tally)
        read = target.value(crossing)
        return ResampledValue(read, read, draws, 1.0, target.notes(crossing))
    value = plain_area(target, tally)
    shifted = [each + (value - plain_area(target, member.merged)) for each in draws]
    independence = (
        1.0 if target.name == "partial_auc" else joint.tail_independence(member.merged, target.prevalence.value)
    )
    return ResampledValue(corrected_area(target, value, tail), value, shifted, independence)


def draw(
    design: Design,
    sample: SampleId,
    members: Sequence[joint.JointScore],
    targets: Sequence[Target],
    confidence: Confidence,
) -> dict[tuple[joint.JointScore, Target], ResampledValue]:
    """Resample each target for each score. Targets at one point share draws, on curves kept exact near that point."""
    size, found = resampling.enough_draws(joint.DRAWS, confidence.level), {}
    tails = {
        each: TailExtrapolation(each.ranked.tally, partial(design.rank_design_effects, each.ranked.tally))
        for each in members
    }
    by_point: dict[object, list[Target]] = {}
    for target in targets:
        by_point.setdefault(target.place if isinstance(target, FixedRateMeasure) else None, []).append(target)
    for at_point in by_point.values():
        crossings = [_crossing(at_point[0], member.ranked.tally) for member in members]
        focused = [replace(m, near=c.corners) if c else m for m, c in zip(members, crossings, strict=True)]
        groups = [
            area_statistics(each, sample, size, confidence)
            if isinstance(each, Area)
            else each.statistics(each.share, each.prevalence.draws(sample, size, confidence))
            for each in at_point
        ]
        with progress(msg("Resampling for the comparison"), 1) as advance:
            draws = design.resample_together(focused, list(itertools.chain(*groups)), size, confidence, advance)
        for member, own in zip(members, map(iter, draws), strict=True):
            for target, group in zip(at_point, groups, strict=True):
                found[member, target] = _resampled_value(
                    member, tails[member], target, list(itertools.islice(own, len(group)))
                )
    return found


def of_resampled(
    pair: Sequence[joint.JointScore],
    target: Target,
    drawn: Mapping[tuple[joint.JointScore, Target], ResampledValue],
    stretch: float,
    level: float,
    null: float,
) -> DifferenceTest:
    if paired.rank_alike(pair[0].ranked, pair[1].ranked):
        return DifferenceTest(Limits(0, 0, 0), (null <= 0, null >= 0), "dirichlet", notes=(_SAME_RANKING,))
    ours, theirs = (drawn[member, target] for member in pair)
    independence = max(ours.tail_independence, theirs.tail_independence)
    gaps = [a - b for a, b in zip(ours.draws, theirs.draws, strict=True)]
    value, mixed = (
        ours.value - theirs.value,
        [(1 - independence) * gap[:, 0] + independence * gap[:, 1] for gap in gaps],
    )
    # In column 0 the scores share their extra subjects, so it holds only the sampling error that `stretch` scales.
    inflation = [(stretch - 1) * (gap[:, 0] - (ours.apparent - theirs.apparent)) for gap in gaps]
    most = target.span.width if isinstance(target, Area) else 1
    draws = list(np.clip(np.add(mixed, inflation), -most, most))
    limits, tails = differences.from_draws(value, draws, null, level)
    return DifferenceTest(limits, tails, "dirichlet", notes=(*ours.notes, *theirs.notes))


def of_roc_areas(first: SampledScore, second: SampledScore, null: float, confidence: Confidence) -> DifferenceTest:
    level, both = confidence.level, (first, second)
    areas = [each.area(Area("roc_auc")) for each in both]
    variances = [each.design.roc_variance(each.tally, area, level) for each, area in zip(both, areas, strict=True)]
    widened = any(each.design.paired_roc_methods[0].endswith(WIDENED) for each in both)
    value, method = areas[0] - areas[1], "delong" + WIDENED if widened else "delong"
    if not sum(variances) > 0:
        return DifferenceTest.without_interval(value, method, NO_VARIANCE, math.nan)
    limits, tails, t = delong.welch(value, variances, [sum(each.sizes) for each in both], null, level)
    return DifferenceTest(limits, tails, method, t)


def of_proportions(first: Trials, second: Trials, null: float, confidence: Confidence) -> DifferenceTest:
    z_against = partial(differences.miettinen_nurminen, first, second)
    limits = differences.invert_test(z_against, first[0] / sum(first) - second[0] / sum(second), confidence.level)
    z = float(z_against(null))
    return DifferenceTest(limits, differences.normal_tails(z), "miettinen_nurminen", z)


def of_estimates(first: Estimate, second: Estimate, null: float) -> DifferenceTest:
    """Test a difference in any measure by MOVER on its two intervals, which keeps all that they allow for."""
    limits = proportions.difference(*(Limits(each.value, each.low, each.high) for each in (first, second)))
    z = proportions.z_from(limits, null, first.confidence_level)
    return DifferenceTest(limits, differences.normal_tails(z), "mover", notes=(_NO_PVALUE,) if math.isnan(z) else ())

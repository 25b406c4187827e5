"""Differences that come from resampling two scores together: in areas, and at a point along the curves."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from baserate._evidence.along import Reading
from baserate._evidence.area_intervals import best, exactly, statistics_of
from baserate._evidence.base_rate import BaseRate, SampleId
from baserate._evidence.design import Design
from baserate._evidence.estimate import Confidence
from baserate._evidence.evidence import Area
from baserate._evidence.hypothesis import Tested
from baserate._stats import joint, paired, resampling
from baserate._stats.blocks import Array
from baserate._stats.crossing import Crossing
from baserate._stats.proportions import Limits
from baserate._stats.tail import Tail
from baserate._stats.tally import Tally
from baserate._text.messages import msg
from baserate._text.note import Note
from baserate._text.progress import progress

Target = Area | Reading

_ALIKE = Note("same_ranking", msg("Two scores rank every row alike, so their curves differ by exactly 0."))


@dataclass(frozen=True, eq=False)
class Drawn:
    """One score's estimate; the apparent value, which its draws lie around; and those for each prevalences' column."""

    value: float
    apparent: float
    draws: list[Array]
    separateness: float
    notes: Sequence[Note] = ()


def own_prevalence(tally: Tally) -> BaseRate:
    return BaseRate.of_sample(tally.steps.positive, tally.steps.negative)


def _on(target: Target, tally: Tally) -> Target:
    """A cohort's prevalence is that of the rows that a pair shares."""
    return replace(target, prevalence=own_prevalence(tally)) if target.prevalence.cohort else target


def _crossing(target: Target, tally: Tally) -> Crossing | None:
    there = _on(target, tally)
    return there.crossing(tally) if isinstance(there, Reading) else None


def _drawn(member: joint.Member, tail: Tail, target: Target, draws: list[Array]) -> Drawn:
    tally, target = member.ranked.tally, _on(target, member.ranked.tally)
    if isinstance(target, Reading):
        crossing = target.crossing(tally)
        read = target.value(crossing)
        return Drawn(read, read, draws, 1.0, target.notes(crossing))
    value = exactly(target, tally)
    shifted = [each + (value - exactly(target, member.merged)) for each in draws]
    apart = 1.0 if target.name == "partial_auc" else joint.separateness(member.merged, target.prevalence.value)
    return Drawn(best(target, value, tail), value, shifted, apart)


def draw(
    design: Design, sample: SampleId, members: Sequence[joint.Member], targets: Sequence[Target], confidence: Confidence
) -> dict[tuple[joint.Member, Target], Drawn]:
    """Targets at one point share their draws, in which each curve keeps its corners near that point."""
    size, found = resampling.enough_draws(joint.DRAWS, confidence.level), {}
    tails = {each: Tail(each.ranked.tally, partial(design.rank_effects, each.ranked.tally)) for each in members}
    together: dict[object, list[Target]] = {}
    for target in targets:
        together.setdefault(target.place if isinstance(target, Reading) else None, []).append(target)
    for alike in together.values():
        crossings = [_crossing(alike[0], member.ranked.tally) for member in members]
        focused = [replace(m, near=c.corners) if c else m for m, c in zip(members, crossings, strict=True)]
        groups = [
            statistics_of(each, sample, size, confidence)
            if isinstance(each, Area)
            else each.statistics(each.share, each.prevalence_draws(sample, size, confidence))
            for each in alike
        ]
        with progress(msg("Resampling for the comparison"), 1) as advance:
            draws = design.resample_together(focused, list(itertools.chain(*groups)), size, confidence, advance)
        for member, own in zip(members, map(iter, draws), strict=True):
            for target, group in zip(alike, groups, strict=True):
                found[member, target] = _drawn(member, tails[member], target, list(itertools.islice(own, len(group))))
    return found


def subtracted(
    pair: Sequence[joint.Member],
    target: Target,
    drawn: Mapping[tuple[joint.Member, Target], Drawn],
    stretch: float,
    level: float,
    null: float,
) -> Tested:
    if paired.rank_alike(pair[0].ranked, pair[1].ranked):
        return Tested(Limits(0, 0, 0), (null <= 0, null >= 0), "dirichlet", notes=(_ALIKE,))
    ours, theirs = (drawn[member, target] for member in pair)
    apart = max(ours.separateness, theirs.separateness)
    gaps = [a - b for a, b in zip(ours.draws, theirs.draws, strict=True)]
    value, mixed = ours.value - theirs.value, [(1 - apart) * gap[:, 0] + apart * gap[:, 1] for gap in gaps]
    # With one coin, the draws show the sample's own spread alone.
    more = [(stretch - 1) * (gap[:, 0] - (ours.apparent - theirs.apparent)) for gap in gaps]
    most = target.span.width if isinstance(target, Area) else 1
    draws = list(np.clip(np.add(mixed, more), -most, most))
    return Tested(*paired.from_draws(value, draws, null, level), "dirichlet", notes=(*ours.notes, *theirs.notes))

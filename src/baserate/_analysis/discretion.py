"""The cut-offs of a page that may be mailed.

Two neighbouring cut-offs tell the classes of the people between them, and bound their scores. So the cut-offs are round
numbers, taken from the roundest on, wherever they leave enough people on both sides. Those of the analysis itself stay.
"""

import bisect
import math
from collections.abc import Sequence

import numpy as np

from baserate._analysis import explore
from baserate._analysis.analysis import Test
from baserate._data import round_numbers
from baserate._data.headcount import FEWEST_PEOPLE, Headcount, people_in
from baserate._evidence.sampled import Sampled
from baserate._stats.blocks import Array


def _headcount(evidence: Sampled, thresholds: Sequence[float]) -> Headcount:
    return Headcount(evidence.counted, thresholds, clustered=evidence.clustering is not None)


def _nobodys_own(evidence: Sampled, thresholds: Sequence[float], scores: set[float]) -> set[float]:
    """Those that no score equals, or that many people share. `scores` are some that are known to occur."""
    size = len(thresholds)
    count = _headcount(evidence, [*thresholds, *map(evidence.scale.stricter, thresholds)])
    return {
        threshold
        for i, threshold in enumerate(thresholds)
        if (
            not 0 < count.between(i, size + i) < FEWEST_PEOPLE
            if count.settled[i] and count.settled[size + i]
            else threshold not in scores
        )
    }


def _scores(evidence: Sampled, most: int) -> list[float]:
    return sorted({each for each in evidence.some_thresholds(most) if math.isfinite(each)})


def _candidates(sources: Sequence[Sampled], most: int) -> list[float]:
    """The roundest first."""
    found, seen = set[float](), set[float]()
    for source in sources:
        scores = _scores(source, each := max(20, most // len(sources)))
        seen.update(scores)
        if source.scale.grades:
            continue
        numbers = round_numbers.among(source.counted, scores, each) | explore.round_thresholds(source, each)
        found |= _nobodys_own(source, list(numbers.union(scores)), seen)
    return sorted(seen) if sources[0].scale.grades else sorted(found, key=lambda t: round_numbers.roughness(t, seen))


def _ends(sources: Sequence[Sampled]) -> list[float]:
    """The thresholds that flag nobody and everybody."""
    scale = sources[0].scale
    if scale.grades:
        return [scale.nobody, scale.at(len(scale.grades) - 1 if scale.lower_is_positive else 0)]
    scores = sorted(each for source in sources for each in _scores(source, 10))
    if scale.censored or not (scores and sources[0].knows_every_score):
        return [scale.nobody, -scale.nobody]
    return [scale.nobody, round_numbers.beyond(scores, scale.lower_is_positive)]


def _marks(test: Test, evidence: Sampled) -> list[float]:
    """The cut-offs that were fixed, named or chosen, each also in the short form that the page prints."""
    marks = [point.threshold for point in explore.marked(test) if point.threshold is not None]
    return [*marks, *map(evidence.written, marks), *evidence.counted.named_thresholds()]


class _Offer:
    """The thresholds that one sample or group offers so far, as ascending places in a sorted list."""

    def __init__(self, count: Headcount, fixed: set[int]) -> None:
        self.count, self.places = count, sorted(place for place in fixed if count.settled[place])
        self.has = np.zeros(len(count.settled), bool)
        self.has[self.places] = True

    def has_room_for(self, place: int) -> bool:
        at = bisect.bisect_left(self.places, place)
        neighbours = self.places[max(at - 1, 0) : at + 1]
        return self.count.settled[place] and all(
            self.count.between(place, each) >= FEWEST_PEOPLE for each in neighbours
        )

    def add(self, place: int) -> None:
        bisect.insort(self.places, place)
        self.has[place] = True

    def steps(self, place: int, others: Sequence[int]) -> Array:
        """The totals from this threshold to each of the others, or 0 where that one is not offered."""
        return np.where(self.has[others, None], abs(self.count.flagged[others] - self.count.flagged[place]), 0)


def _leaving_enough(whole: _Offer, groups: list[_Offer], place: int) -> list[_Offer]:
    """Taking the groups from the whole sample gives the counts of those left out, so they must not be few either."""
    groups = sorted(groups, key=lambda group: len(group.places))
    rest = whole.steps(place, whole.places) - sum(group.steps(place, whole.places) for group in groups)
    while groups:
        people = people_in(rest, whole.count.total)
        if not ((people > 0) & (people < FEWEST_PEOPLE)).any():
            break
        rest += groups.pop().steps(place, whole.places)
    return groups


def offered(tests: Sequence[Test], most: int) -> list[list[float]]:
    """For one score, the thresholds of each test: about `most`, or fewer. A whole sample comes before its groups."""
    evidence = [each for test in tests if isinstance(each := test.first.evidence, Sampled)]
    if len(evidence) < len(tests):
        # An assumed curve has no people.
        sampled = [test for test in tests if isinstance(test.first.evidence, Sampled)]
        own = dict(zip(sampled, offered(sampled, most), strict=True)) if sampled else {}
        assumed = explore.shared_thresholds([test for test in tests if test not in own], most)
        return [own.get(test, assumed) for test in tests]
    has_whole, derivation = tests[0].first.group is None, tests[0].first.question.derivation
    apart = [not has_whole or test.first.group in (None, derivation) for test in tests]
    sources = [each for each, alone in zip(evidence, apart, strict=True) if alone or not each.knows_every_score]
    marks, ends = list(map(_marks, tests, evidence)), _ends(sources)
    candidates = list(dict.fromkeys([*(each for own in marks for each in own), *_candidates(sources, most)]))
    thresholds = sorted({*ends, *candidates})
    places = {threshold: place for place, threshold in enumerate(thresholds)}
    offers = [
        _Offer(_headcount(each, thresholds), {places[t] for t in (*ends, *own, *(marks[0] if has_whole else ()))})
        for each, own in zip(evidence, marks, strict=True)
    ]
    whole, parts = offers[0], {offer for offer, alone in zip(offers, apart, strict=True) if not alone}
    for place in map(places.__getitem__, candidates):
        takers = [offer for offer in offers if len(offer.places) < most + len(ends) and offer.has_room_for(place)]
        if parts and whole.count.settled[place]:
            groups = (
                _leaving_enough(whole, [each for each in takers if each in parts], place) if whole in takers else []
            )
            takers = [*(each for each in takers if each not in parts), *groups]
        for offer in takers:
            offer.add(place)
    return [[thresholds[place] for place in offer.places] for offer in offers]


def bands(tests: Sequence[Test], most: int) -> list[float] | None:
    """For a score of few values, the first test's cut-offs between bands; or None if each value may be a band."""
    evidence = tests[0].first.evidence
    assert isinstance(evidence, Sampled)
    thresholds = offered(tests, most)[0]
    count = _headcount(evidence, thresholds)
    flagged = dict(zip(count.flagged[:, 0].tolist(), thresholds, strict=True))
    inner = [threshold for rows, threshold in flagged.items() if 0 < rows < max(flagged)]
    return None if len(inner) + 1 == evidence.counted.everywhere.steps.size else inner

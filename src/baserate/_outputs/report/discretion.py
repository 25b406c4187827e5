"""The cut-offs that a report offers, chosen so that nobody is singled out.

Two neighbouring cut-offs tell the classes of the people between them, and bound their scores. So the cut-offs are round
numbers, taken from the roundest on, wherever they leave enough people on both sides. Those of the analysis itself stay.
"""

import bisect
import math
from collections.abc import Container, Iterator, Sequence
from decimal import ROUND_FLOOR, Decimal
from itertools import compress, pairwise
from operator import not_
from typing import Any

import numpy as np

from baserate._core.analysis.analysis import Test
from baserate._core.analysis.finding import Finding
from baserate._core.evidence.sampled import SampledScore
from baserate._formulas.parallel import Array
from baserate._formulas.passes import links_of
from baserate._formulas.tally import effective_rows
from baserate._outputs.report import cut_offs
from baserate._outputs.text.participants import observed_cells
from baserate._reading.counted import CountedScore
from baserate._wording.messages import msg

FEWEST_PEOPLE = 5
TOO_FEW = msg("In this group it rests on so few people that it could single one out, so it is left out.")
# Running totals of weights are off by about this share of their sum.
_ROUNDING = 1e-10
_FIRST_ROWS = 1_000


def has_enough_of_each(finding: Finding) -> bool:
    """Whether a mean over one class tells nothing of one person. The whole sample's results are always shown."""
    return finding.group is None or not any(0 < size < FEWEST_PEOPLE for size in finding.sizes or ())


def hides_amounts(finding: Finding) -> bool:
    """Whether the sums of the amounts of a group's found cases, and of its missed ones, tell nobody's own."""
    cells = observed_cells(finding)
    return finding.group is None or not (cells is None or any(0 < n < FEWEST_PEOPLE for n in (cells.tp, cells.fn)))


def people_in(totals: Array, whole: Array) -> Array:
    """Return the effective number of rows, from sums of weights and of their squares along the last axis."""
    cleared = np.where(totals > _ROUNDING * whole, totals, 0)
    return effective_rows(cleared[..., 0], cleared[..., 1])[0]


class Headcount:
    """The number of people that one score flags at each of a list of thresholds, which are referred to by index.

    `flagged` has the sums of the weights and of their squares at each one that `is_settled` has said yes to. Only those
    are counted, since the list holds every group's own cut-offs and one group needs few of them.
    """

    def __init__(self, counted: CountedScore, thresholds: Sequence[float], *, clustered: bool) -> None:
        self._counted, self._thresholds, tally = counted, thresholds, counted.tally
        self.flagged = np.zeros((len(thresholds), 2))
        self.total = np.array([each.positive + each.negative for each in (tally.steps, tally.squares or tally.steps)])
        self._linked, self._is_held = counted.linked if clustered else None, counted.by_class is not None
        self._stops: dict[int, Any] = {}

    def is_settled(self, place: int) -> bool:
        """Count the people at a threshold, and say whether that could be done: streaming may not have kept them."""
        if place not in self._stops:
            for study in self._counted.studies_at([self._thresholds[place]]).values():
                self.flagged[place] = study.cells.flagged, (study.squares or study.cells).flagged
                self._stops[place] = study.flagged_rows and study.flagged_rows.stop
        return place in self._stops

    def between(self, one: int, other: int) -> float:
        """Count the people between two thresholds; a cluster is one. Counting may stop once there are enough."""
        if self._linked is None or not self._is_held:
            rows = float(people_in(abs(self.flagged[one] - self.flagged[other]), self.total))
            # Streamed rows are taken to lie in as few clusters as they could.
            return math.ceil(rows / self._linked.largest) if self._linked else rows
        links = links_of(self._linked.in_order)[slice(*sorted(int(self._stops[place]) for place in (one, other)))]
        first = len(np.unique(links[:_FIRST_ROWS]))
        return first if first >= FEWEST_PEOPLE else len(np.unique(links))


def roundest(one: float, other: float) -> float:
    """The number with the fewest digits that is strictly between two others; of several, the nearest to the middle."""
    low, high = sorted(Decimal(repr(end)) for end in (one, other))
    if low < 0 < high:
        return 0
    power = max(abs(low), abs(high)).adjusted()
    while True:
        step = Decimal(1).scaleb(power)
        below = ((low + high) / 2 / step).to_integral_value(ROUND_FLOOR) * step
        if inside := [each for each in (below, below + step) if low < each < high]:
            found = min(inside, key=lambda each: abs(2 * each - low - high))
            return int(found) if power >= 0 and isinstance(one, int) else float(found)
        power -= 1


def roughness(number: float, scores: Container[float]) -> tuple[int, bool, bool, float]:
    """A key that sorts the roundest first. On a scale of points, 1 comes before 0.5."""
    digits = Decimal(repr(number)).normalize().as_tuple().digits
    return len(digits), number not in scores, digits[-1] != 5, -abs(number)


def _ends_of_gaps(counted: CountedScore, most: int) -> Iterator[tuple[float, float]]:
    """Streamed counts are exact between two levels only where no negative lies."""
    tally = counted.tally
    empty = np.flatnonzero(tally.steps.above[1:-1] == tally.steps.fp[1:-1]) + 1
    for corner in np.unique(
        empty.take(empty.searchsorted(tally.key_corners(most)), mode="clip") if len(empty) else empty
    ):
        yield counted.threshold_at(int(corner)), counted.threshold_at(int(corner) + 1)


def _round_numbers_between(counted: CountedScore, scores: list[float], most: int) -> set[float]:
    """Return a round number between each two ascending scores, or if streamed, about `most` of them."""
    pairs = pairwise(scores) if counted.by_class else _ends_of_gaps(counted, most)
    return {roundest(*pair) for pair in pairs if all(map(math.isfinite, pair))}


def _round_number_beyond(scores: list[float], lower_is_positive: bool) -> float:
    """Return a round threshold that flags all these ascending scores without revealing the extreme one."""
    last, away = (scores[-1], 1) if lower_is_positive else (scores[0], -1)
    further = last + away * (scores[-1] - scores[0] or abs(last) or 1)
    return roundest(last, further) if math.isfinite(further) and further != last else away * math.inf


def _headcount(evidence: SampledScore, thresholds: Sequence[float]) -> Headcount:
    return Headcount(evidence.counted, thresholds, clustered=evidence.clustering is not None)


def _anonymous(evidence: SampledScore, thresholds: Sequence[float], scores: set[float]) -> set[float]:
    """Keep the thresholds that equal nobody's score, or that of many people. `scores` are some known to occur."""
    size = len(thresholds)
    count = _headcount(evidence, [*thresholds, *map(evidence.scale.stricter, thresholds)])
    return {
        threshold
        for i, threshold in enumerate(thresholds)
        if (
            not 0 < count.between(i, size + i) < FEWEST_PEOPLE
            if count.is_settled(i) and count.is_settled(size + i)
            else threshold not in scores
        )
    }


def _scores(evidence: SampledScore, most: int) -> list[float]:
    return sorted({each for each in evidence.some_thresholds(most) if math.isfinite(each)})


def _candidates(sources: Sequence[SampledScore], most: int) -> list[float]:
    """List the thresholds that could be offered, the roundest first."""
    found, seen = set[float](), set[float]()
    for source in sources:
        scores = _scores(source, each := max(20, most // len(sources)))
        seen.update(scores)
        if source.scale.grades:
            continue
        numbers = _round_numbers_between(source.counted, scores, each) | cut_offs.round_thresholds(source, each)
        found |= _anonymous(source, list(numbers.union(scores)), seen)
    return sorted(seen) if sources[0].scale.grades else sorted(found, key=lambda t: roughness(t, seen))


def _ends(sources: Sequence[SampledScore]) -> list[float]:
    """The thresholds that flag nobody and everybody."""
    scale = sources[0].scale
    if scale.grades:
        return [scale.nobody, scale.at(len(scale.grades) - 1 if scale.lower_is_positive else 0)]
    scores = sorted(each for source in sources for each in _scores(source, 10))
    if scale.censored or not (scores and sources[0].knows_every_score):
        return [scale.nobody, -scale.nobody]
    return [scale.nobody, _round_number_beyond(scores, scale.lower_is_positive)]


def _marks(test: Test, evidence: SampledScore) -> list[float]:
    """The cut-offs that were fixed, named or chosen, each also in the short form that the page prints."""
    marks = [point.typed_threshold for point in cut_offs.marked(test) if point.typed_threshold is not None]
    return [*marks, *map(evidence.shortest_threshold, marks), *evidence.counted.named_thresholds()]


class _Offer:
    """The thresholds that one sample or group offers so far, as ascending places in a sorted list."""

    def __init__(self, count: Headcount, fixed: set[int]) -> None:
        self.count, self.places = count, sorted(filter(count.is_settled, fixed))
        self.has = np.zeros(len(count.flagged), bool)
        self.has[self.places] = True

    def has_room_for(self, place: int) -> bool:
        at = bisect.bisect_left(self.places, place)
        neighbours = self.places[max(at - 1, 0) : at + 1]
        return self.count.is_settled(place) and all(
            self.count.between(place, each) >= FEWEST_PEOPLE for each in neighbours
        )

    def add(self, place: int) -> None:
        bisect.insort(self.places, place)
        self.has[place] = True

    def steps(self, place: int, others: Sequence[int]) -> Array:
        """The totals from this threshold to each of the others, or 0 where that one is not offered."""
        return np.where(self.has[others, None], abs(self.count.flagged[others] - self.count.flagged[place]), 0)


def _leaving_enough(whole: _Offer, groups: list[_Offer], place: int) -> list[_Offer]:
    """Keep the groups that can offer a threshold without subtraction from the whole revealing a few people."""
    groups = sorted(groups, key=lambda group: len(group.places))
    rest = whole.steps(place, whole.places) - sum(group.steps(place, whole.places) for group in groups)
    while groups:
        people = people_in(rest, whole.count.total)
        if not ((people > 0) & (people < FEWEST_PEOPLE)).any():
            break
        rest += groups.pop().steps(place, whole.places)
    return groups


def offered(tests: Sequence[Test], most: int) -> list[list[float]]:
    """Choose up to about `most` thresholds for each of one score's tests. Any whole sample must come first."""
    evidence = [each for test in tests if isinstance(each := test.first.evidence, SampledScore)]
    if len(evidence) < len(tests):
        # An assumed curve has no people.
        sampled = [test for test in tests if isinstance(test.first.evidence, SampledScore)]
        own = dict(zip(sampled, offered(sampled, most), strict=True)) if sampled else {}
        assumed = cut_offs.shared_thresholds([test for test in tests if test not in own], most)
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
    whole, separate, parts = offers[0], list(compress(offers, apart)), list(compress(offers, map(not_, apart)))

    def taking(some: Sequence[_Offer], place: int) -> list[_Offer]:
        return [offer for offer in some if len(offer.places) < most + len(ends) and offer.has_room_for(place)]

    for place in map(places.__getitem__, candidates):
        takers = taking(separate, place)
        if parts and whole in takers:
            takers += _leaving_enough(whole, taking(parts, place), place)
        elif not whole.count.is_settled(place):
            takers += taking(parts, place)
        for offer in takers:
            offer.add(place)
    return [[thresholds[place] for place in offer.places] for offer in offers]


def bands(tests: Sequence[Test], most: int) -> Iterator[list[float] | None]:
    """For a score of few values, yield each test's cut-offs between bands; or None if each value may be a band."""
    for test, thresholds in zip(tests, offered(tests, most), strict=True):
        evidence = test.first.evidence
        assert isinstance(evidence, SampledScore)
        count = _headcount(evidence, thresholds)
        flagged = {count.flagged[i, 0]: threshold for i, threshold in enumerate(thresholds) if count.is_settled(i)}
        inner = [threshold for rows, threshold in flagged.items() if 0 < rows < max(flagged)]
        if sum(evidence.sizes) < 2 * FEWEST_PEOPLE:
            # Only a cut-off of the analysis itself could divide so few.
            inner = []
        yield None if inner and len(inner) + 1 == evidence.counted.everywhere.steps.size else inner

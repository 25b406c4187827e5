"""Round numbers that lie between a sample's scores."""

import math
from collections.abc import Container, Iterator
from decimal import ROUND_FLOOR, Decimal
from itertools import pairwise

import numpy as np

from baserate._data.counted import CountedScore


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
        empty.take(empty.searchsorted(tally.landmarks(most)), mode="clip") if len(empty) else empty
    ):
        yield counted.threshold_at(int(corner)), counted.threshold_at(int(corner) + 1)


def among(counted: CountedScore, scores: list[float], most: int) -> set[float]:
    """Between each two of these ascending scores; or for streamed data, between about `most` pairs of neighbours."""
    pairs = pairwise(scores) if counted.by_class else _ends_of_gaps(counted, most)
    return {roundest(*pair) for pair in pairs if all(map(math.isfinite, pair))}


def beyond(scores: list[float], lower_is_positive: bool) -> float:
    """A threshold that flags all of these ascending scores, and tells little of the last."""
    last, away = (scores[-1], 1) if lower_is_positive else (scores[0], -1)
    further = last + away * (scores[-1] - scores[0] or abs(last) or 1)
    return roundest(last, further) if math.isfinite(further) and further != last else away * math.inf

"""The power of tests on counts, summed over their outcomes. It rises in saw-teeth, so a plan has two sizes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from baserate._stats import score_tests
from baserate._stats.blocks import Array
from baserate._stats.planning import at_most, likely

# The largest class that is searched for, and the largest whose power is summed.
MOST_PLANNED = 50_000
MOST_GIVEN = 1_000_000
_CELLS_AT_ONCE = 50_000


class Sizes(NamedTuple):
    """The first size with enough power, and the one from which every size has it."""

    first: int
    stable: int


def _last(holds: Callable[[Any], Any], low: Any, high: Any) -> Any:
    """By halving, the last whole number at which something holds, given that it does at `low` and not at `high`."""
    while np.any(unsettled := high - low > 1):
        middle = (low + high) // 2
        held = holds(middle)
        low, high = np.where(unsettled & held, middle, low), np.where(unsettled & ~held, middle, high)
    return low


def _most_misses(sizes: Array, chance: float, alpha: float) -> Array:
    """At each size, the most misses that reject this chance of a miss in an exact one-sided test; or -1."""
    from scipy.special import ndtri

    # A normal guess, corrected for skew, is a step or two away. Halving would take ten times as long.
    z = float(ndtri(alpha))
    guess = sizes * chance + z * np.sqrt(sizes * chance * (1 - chance)) + (z * z - 1) * (1 - 2 * chance) / 6
    misses: Array = np.clip(np.floor(guess - 0.5), -1, sizes - 1)
    for step, tried in ((-1, 0), (1, 1)):
        moving = np.arange(len(sizes))
        while len(moving):
            rejects = at_most(misses[moving] + tried, sizes[moving], chance) <= alpha
            moving = moving[rejects == (step > 0)]
            misses[moving] += step
    return misses


@dataclass(frozen=True)
class RateTest:
    """The exact binomial test that a rate is above `goal`, at the one-sided level `alpha`."""

    rate: float
    goal: float
    alpha: float

    def power(self, sizes: Array) -> Array:
        return at_most(_most_misses(sizes, 1 - self.goal, self.alpha), sizes, 1 - self.rate)

    def _proven_from(self, power: float) -> float:
        """By Chernoff's bound, every study this large both passes at some share of hits and likely reaches it."""
        from scipy.special import rel_entr

        shares = np.linspace(self.goal, self.rate, 202)[1:-1]
        with np.errstate(divide="ignore"):
            passes, reaches = (
                -math.log(risk) / np.maximum(rel_entr(shares, rate) + rel_entr(1 - shares, 1 - rate), 0)
                for rate, risk in ((self.goal, self.alpha), (self.rate, 1 - power))
            )
        return float(np.maximum(passes, reaches).min())

    def sizes(self, power: float) -> Sizes | None:
        """Every size is tried up to the one from which the power is proven. None beyond the limit."""
        if self.power(np.array([MOST_PLANNED]))[0] < power:
            return None
        return _sizes(self.power(np.arange(1, math.ceil(self._proven_from(power)) + 1)) >= power, 1)


def _sizes(enough: Array, start: int) -> Sizes | None:
    stable = start + int(np.flatnonzero(~enough).max(initial=-1)) + 1
    return Sizes(start + int(enough.argmax()), stable) if stable <= MOST_PLANNED else None


@dataclass(frozen=True)
class PairedTest:
    """McNemar's exact test or, with a margin, Tango's. Only a win of the first counts, at the level `alpha`.

    `only_first` and `only_second` are the shares of subjects that only that test gets right.
    """

    only_first: float
    only_second: float
    margin: float
    alpha: float

    def power(self, sizes: Array) -> Array:
        fewest, most = likely(int(sizes.max()), self.only_first + self.only_second)
        parts = min(math.ceil(len(sizes) * (most - fewest + 1) / _CELLS_AT_ONCE), len(sizes))
        return np.concatenate([self._power(part) for part in np.array_split(sizes, parts)])

    def _power(self, sizes: Array) -> Array:
        """Over the numbers of discordant subjects: the chance of each, times that of few enough losses among them."""
        from scipy.special import gammaln, xlog1py, xlogy

        share = min(self.only_first + self.only_second, 1)
        loss = self.only_second / share if share else 0
        split = np.arange(likely(int(sizes.min()), share)[0], likely(int(sizes.max()), share)[1] + 1)
        total = sizes[:, None]
        rest = np.maximum(total - split, 0)
        ways = gammaln(total + 1) - gammaln(split + 1) - gammaln(rest + 1)
        chances = np.exp(np.where(split <= total, ways + xlogy(split, share) + xlog1py(rest, -share), -np.inf))
        if self.margin:
            losses = self._most_losses(split, np.maximum(total, split))
            # Neighbouring sizes share nearly all their critical values.
            least = losses.min(axis=0)
            steps = np.arange((losses - least).max() + 1)[:, None]
            rejects = np.take_along_axis(at_most(least + steps, split, loss), losses - least, axis=0)
        else:
            rejects = at_most(_most_misses(split, 0.5, self.alpha), split, loss)
        return np.asarray(np.minimum((chances * rejects).sum(axis=1), 1))

    def _most_losses(self, split: Array, total: Array) -> Array:
        from scipy.special import ndtri

        critical = -ndtri(self.alpha)

        def rejects(losses: Array) -> Any:
            return score_tests.tango(split - losses, losses, total, -self.margin) > critical

        return np.asarray(_last(rejects, np.full(total.shape, -1), split + 1))

    def sizes(self, power: float) -> Sizes | None:
        """From a crossing, every size is tried until a run of them longer than any tooth lies on each side."""

        def short(size: Any) -> Any:
            return self.power(np.array([size]))[0] < power

        if short(MOST_PLANNED):
            return None
        # A tooth is a step of up to 2 in wins minus losses. Each subject makes up about half the gap of that.
        run = math.ceil(min(4 / (self.only_first - self.only_second + self.margin), MOST_PLANNED)) + 10
        start = stop = int(_last(short, 0, MOST_PLANNED)) + 1
        found: Sizes | None = Sizes(start, start)
        enough = np.zeros(0, bool)
        while found:
            below, above = np.arange(max(found.first - run, 1), start), np.arange(stop, found.stable + run)
            if not len(below) and not len(above):
                break
            before, after = (self.power(part) >= power if len(part) else enough[:0] for part in (below, above))
            enough, start, stop = np.r_[before, enough, after], start - len(below), stop + len(above)
            found = _sizes(enough, start)
        return found


def assured_cohort(size: int, share: float, chance: float) -> int:
    """The smallest cohort that has this chance of holding `size` subjects of a class that is this share of it."""
    enough = math.ceil((size + 10 * math.sqrt(size) + 10) / share)
    return int(_last(lambda total: at_most(size - 1, total, share) > 1 - chance, size - 1, enough)) + 1

"""Sample sizes and power: by formula, and exactly for tests on counts.

The power of an exact test rises in a saw-tooth, so its plan has two sizes: see `RequiredSizes`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from baserate._formulas import differences, table_intervals
from baserate._formulas.delong import newcombe_placement_variance, small_class_inflation
from baserate._formulas.measures import Cells
from baserate._formulas.parallel import Array
from baserate._formulas.proportions import Limits, bisection, z_for
from baserate._formulas.tally import Study

# For PPV and NPV, the search for a size gives up once a class is larger than this.
LARGEST_CLASS = 10**9
# Beyond this, floats no longer tell one outcome from the next.
MOST_COUNTABLE = 10**15
# For the exact tests of a rate: the largest class that a search returns, and the largest whose power is computed.
MOST_PLANNED, MOST_GIVEN = 50_000, 1_000_000

_SIMULATIONS = 20_000
# Power for PPV or NPV is summed over at most this many counts of true positives.
_MOST_OUTCOMES = 400
# Power for a paired test is computed in blocks of about this many outcomes, to bound the memory.
_CELLS_AT_ONCE = 50_000


def binomial_cdf(count: Any, size: Any, chance: float) -> Array:
    """Return P(X <= count) for a binomial X. `betaincc` would spare the subtraction, but is far too slow for a scan."""
    from scipy.special import betainc

    inside = betainc(np.maximum(size - count, 1), np.maximum(count, 0) + 1, 1 - chance)
    return np.where(count < 0, 0.0, np.where(count >= size, 1.0, inside))


def binomial_range(size: int, chance: float) -> tuple[int, int]:
    """Return a range outside which a binomial count has negligible probability."""
    half_width = 6 * math.sqrt(size * chance * (1 - chance)) + 8
    return max(math.floor(size * chance - half_width), 0), min(math.ceil(size * chance + half_width), size)


def _last_true(holds: Callable[[Any], Any], low: Any, high: Any) -> Any:
    """Find by bisection the last integer at which a condition holds, given that it does at `low` and not at `high`."""
    while np.any(unsettled := high - low > 1):
        middle = (low + high) // 2
        held = holds(middle)
        low, high = np.where(unsettled & held, middle, low), np.where(unsettled & ~held, middle, high)
    return low


def buderer(value: float, half_width: float, level: float) -> float:
    """Return the size of the class that estimates a sensitivity or specificity to this half-width (Buderer, 1996)."""
    return z_for(level) ** 2 * value * (1 - value) / half_width / half_width


def assured_cohort(size: int, share: float, chance: float) -> int:
    """Return the smallest cohort that, with this probability, holds `size` subjects of a class with this share."""
    enough = math.ceil((size + 10 * math.sqrt(size) + 10) / share)
    return int(_last_true(lambda total: binomial_cdf(size - 1, total, share) > 1 - chance, size - 1, enough)) + 1


@dataclass(frozen=True)
class AreaTest:
    """A normal test that a ROC area is above a goal, when the true area exceeds the goal by `gap`.

    The standard errors are scaled to a study with one positive. `inflation` gives the factor by which the test
    multiplies the variance at the goal, for a number of positives.
    """

    method: str
    gap: float
    error_at_goal: float
    error_at_area: float
    inflation: Callable[[float], float] = lambda _: 1.0

    def size(self, z: float, power: float) -> float:
        """Return the number of positives, not rounded, that gives this power at the critical value z."""
        from scipy.special import ndtri

        def needed(inflation: float) -> float:
            distance = z * self.error_at_goal * math.sqrt(inflation) + float(ndtri(power)) * self.error_at_area
            return (max(distance, 0) / self.gap) ** 2

        # The inflation falls as the size grows, so the size that just suffices lies between these.
        low = max(needed(1), 1e-9)
        high = needed(self.inflation(low))
        return bisection(lambda size: needed(self.inflation(size)) > size, low, high, 50)[1]

    def power(self, z: float, n_positive: float) -> float:
        from scipy.special import ndtr

        at_goal = self.error_at_goal * math.sqrt(self.inflation(n_positive))
        return float(ndtr((math.sqrt(n_positive) * self.gap - z * at_goal) / self.error_at_area))


def area_tests(area: float, goal: float, ratio: float) -> list[AreaTest]:
    """Return the tests that a study with `ratio` negatives per positive must have the power for.

    For a goal above one half, Obuchowski's (2004) variance can be far below Newcombe's, the default, so both apply.
    """
    from scipy.special import ndtri, owens_t

    def obuchowski(theta: float) -> float:
        # The rounded constants are the published ones, which other tools use too.
        a = 1.414 * float(ndtri(theta))
        return math.sqrt(0.0099 * math.exp(-a * a / 2) * (5 * a * a + 8 + (a * a + 8) / ratio))

    tests = [AreaTest("obuchowski", area - goal, obuchowski(goal), obuchowski(area))]
    if goal > 0.5:
        modelled = goal * (1 - goal) * newcombe_placement_variance(goal) / 2
        # The variance of one subject's placement, for binormal scores of equal spread.
        binormal = area * (1 - area) - 2 * float(owens_t(float(ndtri(area)), 1 / math.sqrt(3)))
        at_goal, at_area = (math.sqrt(each * (1 + 1 / ratio)) for each in (modelled, binormal))
        tests.append(
            AreaTest(
                "modified_newcombe",
                area - goal,
                at_goal,
                at_area,
                lambda n: small_class_inflation(1, area, n, n * ratio),
            )
        )
    return tests


@dataclass(frozen=True)
class PredictiveValueTest:
    """A test of PPV or NPV, which succeeds when the lower MOVER limit at a known prevalence reaches `goal`."""

    measure: str
    goal: float
    sensitivity: float
    specificity: float
    prevalence: float
    level: float

    def _succeeds(self, tp: Array, tn: Array, n_positive: int, n_negative: int) -> Array:
        study = Study(Cells(tp, n_negative - tn, n_positive - tp, tn))
        known = Limits(self.prevalence, self.prevalence, self.prevalence)
        limits = table_intervals.interval(
            table_intervals.EffectiveTable.of(study), self.measure, known, self.level, "mover"
        )
        return np.asarray(limits.low >= self.goal)

    def power(self, n_positive: int, n_negative: int) -> float:
        """Sum the probability of success over the outcomes. A large study's counts of true positives are binned."""
        first, last = binomial_range(n_positive, self.sensitivity)
        edges = np.unique(np.linspace(first - 1, last, _MOST_OUTCOMES).round())
        tp = np.ceil((edges[:-1] + edges[1:]) / 2)
        # The limit rises with true negatives, so for each tp the fewest that succeed can be found by bisection.
        fewest, most = binomial_range(n_negative, self.specificity)
        low, high = np.full(len(tp), float(fewest)), np.full(len(tp), most + 1.0)
        while (low < high).any():
            middle = np.minimum((low + high) // 2, most)
            succeeds = self._succeeds(tp, middle, n_positive, n_negative)
            low, high = np.where(succeeds, low, middle + 1), np.where(succeeds, middle, high)
        chances = np.diff(binomial_cdf(edges, n_positive, self.sensitivity))
        return float(chances @ (1 - binomial_cdf(low - 1, n_negative, self.specificity)))

    def simulated_power(self, n_positive: int, n_negative: int, seed: int) -> float:
        rng = np.random.default_rng(seed)
        tp = rng.binomial(n_positive, self.sensitivity, _SIMULATIONS)
        tn = rng.binomial(n_negative, self.specificity, _SIMULATIONS)
        return float(self._succeeds(tp, tn, n_positive, n_negative).mean())

    def smallest(self, sizes: Callable[[int], tuple[int, int]], power: float) -> tuple[int, int] | None:
        """Find the class sizes `sizes(n)` at which power crosses the target as n grows, or None if it never does."""
        low, high = 0, 1
        if max(sizes(high)) > MOST_COUNTABLE:
            return None
        while self.power(*sizes(high)) < power:
            if max(sizes(high)) > LARGEST_CLASS:
                return None
            low, high = high, 4 * high
        while high - low > max(1, high // 10_000):
            middle = (low + high) // 2
            low, high = (low, middle) if self.power(*sizes(middle)) >= power else (middle, high)
        return sizes(high)

    def best_ratio(self) -> float:
        """Return the negatives per positive that minimise the log likelihood ratio's variance for a given total."""
        # Rates of exactly 0 or 1 have no variance, yet still need subjects to bound them.
        se, sp = (min(max(rate, 1e-3), 1 - 1e-6) for rate in (self.sensitivity, self.specificity))
        ratio = math.sqrt(se / (1 - se) * sp / (1 - sp))
        return min(max(ratio if self.measure == "ppv" else 1 / ratio, 1e-3), 1e3)


def specificity_needed(measure: str, goal: float, sensitivity: float, prevalence: float) -> float:
    """Return the specificity at which the true PPV or NPV equals the goal. Above 1, the goal is out of reach."""
    odds, goal_odds = prevalence / (1 - prevalence), goal / (1 - goal)
    return 1 - odds * sensitivity / goal_odds if measure == "ppv" else odds * (1 - sensitivity) * goal_odds


class RequiredSizes(NamedTuple):
    """The smallest size with enough power, and the size from which every larger one has it too."""

    first: int
    stable: int


def _required_sizes(enough: Array, start: int) -> RequiredSizes | None:
    """Read the required sizes from a mask of those with enough power, whose first entry is for the size `start`."""
    stable = start + int(np.flatnonzero(~enough).max(initial=-1)) + 1
    return RequiredSizes(start + int(enough.argmax()), stable) if stable <= MOST_PLANNED else None


def _critical_misses(sizes: Array, chance: float, alpha: float) -> Array:
    """Return, for each size, the most misses at which the exact one-sided test rejects this miss rate, or -1."""
    from scipy.special import ndtri

    # A normal approximation, corrected for skew, is a step or two away. Bisection would take ten times as long.
    z = float(ndtri(alpha))
    guess = sizes * chance + z * np.sqrt(sizes * chance * (1 - chance)) + (z * z - 1) * (1 - 2 * chance) / 6
    misses: Array = np.clip(np.floor(guess - 0.5), -1, sizes - 1)
    # Step down while the count does not reject, and then up while the next one does.
    for step, tried in ((-1, 0), (1, 1)):
        moving = np.arange(len(sizes))
        while len(moving):
            rejects = binomial_cdf(misses[moving] + tried, sizes[moving], chance) <= alpha
            moving = moving[rejects == (step > 0)]
            misses[moving] += step
    return misses


@dataclass(frozen=True)
class RateTest:
    """The exact binomial test that a rate is above `goal`, at the one-sided level `alpha`, when it is truly `rate`."""

    rate: float
    goal: float
    alpha: float

    def power(self, sizes: Array) -> Array:
        return binomial_cdf(_critical_misses(sizes, 1 - self.goal, self.alpha), sizes, 1 - self.rate)

    def _chernoff_size(self, power: float) -> float:
        """Return a size from which, by Chernoff's bound, a share of hits that rejects is reached with this power."""
        from scipy.special import rel_entr

        shares = np.linspace(self.goal, self.rate, 202)[1:-1]
        with np.errstate(divide="ignore"):
            passes, reaches = (
                -math.log(risk) / np.maximum(rel_entr(shares, rate) + rel_entr(1 - shares, 1 - rate), 0)
                for rate, risk in ((self.goal, self.alpha), (self.rate, 1 - power))
            )
        return float(np.maximum(passes, reaches).min())

    def sizes(self, power: float) -> RequiredSizes | None:
        """Find the required sizes by trying every one up to Chernoff's. None if they exceed `MOST_PLANNED`."""
        if self.power(np.array([MOST_PLANNED]))[0] < power:
            return None
        return _required_sizes(self.power(np.arange(1, math.ceil(self._chernoff_size(power)) + 1)) >= power, 1)


@dataclass(frozen=True)
class PairedTest:
    """McNemar's exact test or, with a margin, Tango's, one-sided at the level `alpha` in favour of the first test.

    `only_first` and `only_second` are the shares of subjects that only that test gets right. The latter are *losses*.
    """

    only_first: float
    only_second: float
    margin: float
    alpha: float

    def power(self, sizes: Array) -> Array:
        fewest, most = binomial_range(int(sizes.max()), self.only_first + self.only_second)
        parts = min(math.ceil(len(sizes) * (most - fewest + 1) / _CELLS_AT_ONCE), len(sizes))
        return np.concatenate([self._power(part) for part in np.array_split(sizes, parts)])

    def _power(self, sizes: Array) -> Array:
        """Sum, over the numbers of discordant subjects, the probability of each times that of rejecting given it."""
        from scipy.special import gammaln, xlog1py, xlogy

        share = min(self.only_first + self.only_second, 1)
        loss = self.only_second / share if share else 0
        fewest, most = binomial_range(int(sizes.min()), share)[0], binomial_range(int(sizes.max()), share)[1]
        discordant = np.arange(fewest, most + 1)
        total = sizes[:, None]
        rest = np.maximum(total - discordant, 0)
        log_ways = gammaln(total + 1) - gammaln(discordant + 1) - gammaln(rest + 1)
        log_chances = log_ways + xlogy(discordant, share) + xlog1py(rest, -share)
        chances = np.exp(np.where(discordant <= total, log_chances, -np.inf))
        if self.margin:
            losses = self._critical_losses(discordant, np.maximum(total, discordant))
            # Neighbouring sizes share nearly all their critical values.
            least = losses.min(axis=0)
            steps = np.arange((losses - least).max() + 1)[:, None]
            rejects = np.take_along_axis(binomial_cdf(least + steps, discordant, loss), losses - least, axis=0)
        else:
            rejects = binomial_cdf(_critical_misses(discordant, 0.5, self.alpha), discordant, loss)
        return np.asarray(np.minimum((chances * rejects).sum(axis=1), 1))

    def _critical_losses(self, discordant: Array, total: Array) -> Array:
        """Return the most losses at which Tango's test rejects, for these numbers of discordant and of all subjects."""
        from scipy.special import ndtri

        critical = -ndtri(self.alpha)

        def rejects(losses: Array) -> Any:
            return differences.tango(discordant - losses, losses, total, -self.margin) > critical

        return np.asarray(_last_true(rejects, np.full(total.shape, -1), discordant + 1))

    def sizes(self, power: float) -> RequiredSizes | None:
        """Find the required sizes, or None if they exceed `MOST_PLANNED`.

        Bisection finds one size at which the power crosses the target. The search then widens until, on each side, a
        run of sizes longer than any saw-tooth has no further crossing.
        """

        def underpowered(size: Any) -> Any:
            return self.power(np.array([size]))[0] < power

        if underpowered(MOST_PLANNED):
            return None
        # At a tooth, the critical wins minus losses jump by up to 2. Each new subject recovers about half the effect.
        run = math.ceil(min(4 / (self.only_first - self.only_second + self.margin), MOST_PLANNED)) + 10
        start = stop = int(_last_true(underpowered, 0, MOST_PLANNED)) + 1
        found: RequiredSizes | None = RequiredSizes(start, start)
        enough = np.zeros(0, bool)
        while found:
            below, above = np.arange(max(found.first - run, 1), start), np.arange(stop, found.stable + run)
            if not len(below) and not len(above):
                break
            before, after = (self.power(part) >= power if len(part) else enough[:0] for part in (below, above))
            enough, start, stop = np.r_[before, enough, after], start - len(below), stop + len(above)
            found = _required_sizes(enough, start)
        return found

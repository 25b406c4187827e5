"""Follow-up that ends before a horizon: inverse probability of censoring weights (Uno and others, 2007).

G(t) is the Kaplan-Meier estimate of still being followed at t. A row whose outcome is known weighs 1/G just before its
time or the horizon, whichever is first. At equal times, events come before censoring.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from baserate._formulas.ordering import run_starts, sort_with_rows
from baserate._formulas.parallel import Array
from baserate._formulas.proportions import z_for

# A horizon can be answered if this many rows reach it, or if any does and G is still this high.
FEWEST_REACHING, _LOWEST_SHARE = 10, 1 / 3
# The significance level at which follow-up is taken to depend on a score. At 1%, a mild dependence is missed so
# often that intervals fall short.
_ALPHA = 0.05
# A score gets a band for every so many censored rows, up to a limit. Of many rows, only some give the edges.
_CENSORED_PER_BAND, _MOST_BANDS, _ROWS_FOR_EDGES = 30, 24, 20_000


@dataclass(frozen=True, eq=False)
class FollowedRows:
    """Each row's time, whether its follow-up ended there with no event of any kind, and its frequency and weight."""

    times: Array
    censored: Array
    horizon: float
    frequencies: Array | None = None
    sampling_weights: Array | None = None

    def take(self, chosen: Array | slice) -> "FollowedRows":
        amounts = (None if each is None else each[chosen] for each in (self.frequencies, self.sampling_weights))
        return FollowedRows(self.times[chosen], self.censored[chosen], self.horizon, *amounts)

    @cached_property
    def _amounts(self) -> Array | None:
        given = [each for each in (self.frequencies, self.sampling_weights) if each is not None]
        return np.prod(given, axis=0, dtype=float) if given else None

    @cached_property
    def _early(self) -> tuple[Array, Array, Array]:
        """The rows that end before the horizon, in order of time: their times, their positions, and their ties."""
        rows = np.flatnonzero(self.times < self.horizon)
        times, order = sort_with_rows(self.times.take(rows))
        return times, rows.take(order), run_starts(times)

    @cached_property
    def _hazards(self) -> Array:
        """The hazard of censoring at each distinct time before the horizon."""
        _, rows, starts = self._early
        lost, ends = self.censored.take(rows), np.flatnonzero(np.r_[starts[1:], len(rows) > 0]) + 1
        if self._amounts is None:
            lost, staying = np.diff(lost.cumsum()[ends - 1], prepend=0), len(self.times) - ends
        else:
            # Summed from the far end, so that rounding cannot leave a negative number at risk.
            amounts, reaching = self._amounts.take(rows), self._amounts[self.times >= self.horizon].sum()
            lost = np.diff((lost * amounts).cumsum()[ends - 1], prepend=0)
            staying = np.r_[amounts[::-1].cumsum()[::-1], 0][ends] + reaching
        return np.asarray(lost / np.maximum(lost + staying, 1e-300))

    @cached_property
    def _followed(self) -> Array:
        """G just before each distinct time, and then just before the horizon."""
        return np.append(1.0, (1 - self._hazards).cumprod())

    def _count(self, chosen: Array) -> int:
        return int(np.count_nonzero(chosen) if self.frequencies is None else self.frequencies[chosen].sum())

    @cached_property
    def lost(self) -> Array:
        """Mark the rows whose outcome at the horizon is unknown."""
        return np.asarray(self.censored & (self.times < self.horizon))

    @property
    def share_followed(self) -> float:
        return float(self._followed[-1])

    @property
    def answerable(self) -> bool:
        reaching = self._count(self.times >= self.horizon)
        if reaching >= FEWEST_REACHING or not self.lost.any():
            return True
        return reaching > 0 and self.share_followed >= _LOWEST_SHARE

    def last_horizon(self) -> float:
        """Return the last horizon that is `answerable`, given that this one is not."""
        times, _, starts = self._early
        by_share = times[starts][min(int((self._followed >= _LOWEST_SHARE).sum()), len(self._hazards)) - 1]
        longest = self.times.argsort()[::-1]
        reaching = (np.ones(len(longest)) if self.frequencies is None else self.frequencies[longest]).cumsum()
        return float(self.times[longest[reaching >= FEWEST_REACHING]].max(initial=by_share))

    def _at_own_time(self, running: Array, *, after_censoring: bool = False) -> Array:
        """Give each row the value of a step function like `_followed`, at its own time or the horizon."""
        _, rows, starts = self._early
        places = starts.cumsum() - 1
        values = np.full(len(self.times), running[-1])
        values[rows] = running.take(places + self.censored.take(rows) if after_censoring else places)
        return values

    def weights(self) -> Array:
        """Return 1/G for each row, or 0 if it was lost."""
        return np.asarray(self._at_own_time(1 / self._followed) * ~self.lost)

    @cached_property
    def _residuals(self) -> Array:
        """Each row's martingale residual for censoring, times its sampling weight."""
        residuals = self.lost - self._at_own_time(np.r_[0, self._hazards.cumsum()], after_censoring=True)
        return np.asarray(residuals if self.sampling_weights is None else residuals * self.sampling_weights)

    def trend(self, bands: Array) -> tuple[float, float]:
        """Return the log-rank statistic for a trend in censoring over numbered bands, and its robust variance."""
        terms = (bands - np.average(bands, weights=self._amounts)) * self._residuals
        counted = terms if self.frequencies is None else terms * self.frequencies
        return float(counted.sum()), float(np.einsum("i,i", counted, terms))


def score_bands(scores: Array, cases: Array, most: int) -> Array:
    """Number up to `most` bands of a score. Cases and all rows count alike, so that a rare condition gets its share."""
    samples = [each[:: 1 + len(each) // _ROWS_FOR_EDGES] for each in (scores, scores.compress(cases)) if len(each)]
    shares = np.concatenate([np.full(len(each), 1 / len(each)) for each in samples])
    edges = np.quantile(np.concatenate(samples), np.arange(1, most) / most, weights=shares, method="inverted_cdf")
    bands = np.zeros(len(scores), np.int8)
    for edge in np.unique(edges):
        # A score that many rows share, such as the 1 of a yes/no test, must be able to start a band.
        bands += scores >= edge if edge > samples[0].min() else scores > edge
    return bands


def bands_wanted(censored: int) -> int:
    return min(max(censored // _CENSORED_PER_BAND, 3), _MOST_BANDS)


def dependences(trends: Sequence[Sequence[tuple[float, float]]]) -> list[int]:
    """From each variable's `trend` in every stratum, list those on which censoring depends, the strongest first."""
    sums = (np.sum(each, axis=0) for each in trends)
    z = np.array([abs(statistic) / math.sqrt(variance) if variance else 0 for statistic, variance in sums])
    return [place for place in np.argsort(-z).tolist() if z[place] > z_for(1 - _ALPHA / len(z))]


def answerable_strata(rows: FollowedRows, strata: Sequence[Array]) -> list[Array]:
    """Merge neighbouring strata, each given by its rows' positions, until all are `answerable`."""
    merged: list[Array] = []
    waiting: list[Array] = []
    for stratum in strata:
        waiting.append(stratum)
        # Only a row that reaches the horizon can help, which keeps the number of trials small.
        hopeful = len(waiting) == 1 or rows.times[stratum].max() >= rows.horizon
        if hopeful and rows.take(joined := np.concatenate(waiting)).answerable:
            merged.append(joined)
            waiting = []
    while waiting and merged and not rows.take(np.concatenate(waiting)).answerable:
        waiting.append(merged.pop())
    return [*merged, np.concatenate(waiting)] if waiting else merged

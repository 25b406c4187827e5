"""Correcting for partial verification, where only some rows have a label (Begg and Greenes, 1983).

The scores are cut into *bands* within which labels are missing at random, and each verified row is weighted by the
inverse of its band's verified share. A *step* is a score at which that share changes, by a likelihood-ratio test.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from baserate._formulas import proportions, table_intervals
from baserate._formulas.linked import CellProducts, FlaggedRows, LinkedRows
from baserate._formulas.measures import Cells
from baserate._formulas.ordering import distinct, run_starts, sort_with_rows
from baserate._formulas.parallel import Array
from baserate._formulas.table_intervals import EffectiveTable, bilinear, cell_masks, deviations, split_of

# With up to this many distinct results, or combinations of results, each is a band of its own.
MOST_GRADES = 12
# The critical deviance for a step. The largest of `_MOST_COMPARISONS` exceeds it in about one sample in a hundred.
_STEP_DEVIANCE = 13.0
# The critical deviance of a single one-sided test at 5%.
_ONE_SIDED_DEVIANCE = 2.71
# A local share is estimated from at least this many verified rows.
_NEIGHBOURS = 10
# The significance level at which a run of unverified rows is too long to be chance.
_GAP_ALPHA = 1e-4
# Neighbouring cuts are so correlated that any number of them count as about this many in Bonferroni's correction.
_MOST_COMPARISONS = 32
# With fewer unverified rows than this, dependence on the score is not tested.
FEWEST_UNVERIFIED = 5

# A step: the index of a score among several, and the value at which the verified share changes.
ChangePoint = tuple[int, Any]


def _deviances(rows: Array, verified: Array) -> Array:
    """Return the deviance for a change in the verified share at each cut, from cumulative counts on the last axis."""

    def log_likelihood(rows: Any, verified: Any) -> Any:
        # Counts are whole, so the floor changes only 0 log 0.
        known, unknown, every = (n * np.log(np.maximum(n, 1)) for n in (verified, rows - verified, rows))
        return known + unknown - every

    every, known = rows[..., -1:], verified[..., -1:]
    split = log_likelihood(rows, verified) + log_likelihood(every - rows, known - verified)
    return np.asarray(2 * (split - log_likelihood(every, known)))


@np.errstate(divide="ignore", invalid="ignore")
def pvalues(rows: Array, verified: Array) -> Array:
    """Test whether labels are missing independently of the score, and return a p value for each sample.

    Each row of the arrays is one sample's counts in ascending cells. A test for the clearest step and a test for a
    trend in the ranks each get half the significance level.
    """
    from scipy.special import chdtrc

    running, total, known = rows.cumsum(axis=1), rows.sum(axis=1), verified.sum(axis=1)
    comparisons = np.minimum(np.count_nonzero(rows, axis=1) - 1, _MOST_COMPARISONS)
    step = chdtrc(1, _deviances(running, verified.cumsum(axis=1)).max(axis=1).clip(0))
    ranks = running - (rows + total[:, None]) / 2
    variance = (rows * ranks**2).sum(axis=1) * known * (total - known) / (total * (total - 1))
    trend = chdtrc(1, (verified * ranks).sum(axis=1) ** 2 / variance)
    combined = np.where(comparisons > 1, 2 * np.fmin(comparisons * step, trend), step)
    return np.where((comparisons > 0) & (known > 0) & (total - known >= FEWEST_UNVERIFIED), combined, 1.0)


@dataclass(frozen=True, eq=False)
class VerificationProfile:
    """Cumulative counts, from 0, of all rows and of verified rows, over ascending runs of scores `lows` to `highs`.

    A run is one score, or a stretch of neighbouring scores that are all verified or all unverified. Nothing here looks
    inside a run, so streamed rows that were condensed to runs give the same results as the rows themselves.
    """

    lows: Array
    highs: Array
    rows: Array
    verified: Array

    @classmethod
    def of(cls, scores: Array, verified: Array, frequencies: Array) -> "VerificationProfile":
        ordered, places = (scores, slice(None)) if (scores[1:] >= scores[:-1]).all() else sort_with_rows(scores)
        edges = np.r_[np.flatnonzero(run_starts(ordered)), len(scores)]
        rows, known = (np.r_[0, each[places].cumsum()][edges] for each in (frequencies, frequencies * verified))
        shares = np.diff(known) / np.diff(rows)
        kept = np.r_[run_starts(shares) | ((shares > 0) & (shares < 1)), True]
        edges = edges[kept]
        return cls(ordered[edges[:-1]], ordered[edges[1:] - 1], rows[kept], known[kept])

    @cached_property
    def deviances(self) -> Array:
        """The deviance for a step at each cut. Cut i lies just below `lows[i]`."""
        return _deviances(self.rows, self.verified)

    def step(self, among: Array | None = None, places: int = 0) -> int | None:
        """Return the cut with the largest deviance, of all or of those `among`, or None if it is not significant.

        If these rows are part of a larger search, `places` is its number of runs, which raises the critical value.
        """
        critical = _STEP_DEVIANCE + 2 * math.log(max(places, len(self.lows), _MOST_COMPARISONS) / _MOST_COMPARISONS)
        cuts = np.arange(len(self.lows)) if among is None else among
        cut = int(cuts[self.deviances[cuts].argmax()]) if len(cuts) else 0
        return cut if self.deviances[cut] > critical else None

    def shares(self, cut: int) -> tuple[float, float]:
        """Return the verified share below a cut, and the share from it upward."""
        rows, verified = self.rows[cut], self.verified[cut]
        return verified / rows, (self.verified[-1] - verified) / (self.rows[-1] - rows)

    @cached_property
    def inner_cuts(self) -> Array:
        """The cuts with a verified row on each side."""
        return np.flatnonzero((self.verified > 0) & (self.verified < self.verified[-1]))

    def unverified_gap(self, places: int) -> tuple[Any, Any] | None:
        """Find a run of unverified rows too long for the verified share on both sides, and return its end scores.

        A run's probability is beta-geometric, with Bonferroni's correction for the number of runs. None if there is
        none.
        """
        from scipy.special import betaln

        sizes, known = np.diff(self.rows), np.diff(self.verified)
        if not len(runs := np.flatnonzero(known == 0)):
            return None
        there, chance = self.verified[runs], np.full(len(runs), -np.inf)
        below = (self.verified.searchsorted(there - _NEIGHBOURS, "right") - 1).clip(0)
        above = self.verified.searchsorted(there + _NEIGHBOURS).clip(max=len(sizes))
        for first, last, furthest in ((below, runs, below), (runs + 1, above, above - 1)):
            verified = self.verified[last] - self.verified[first]
            others = self.rows[last] - self.rows[first] - verified + 1
            verified = np.where(known[furthest] == sizes[furthest], verified.clip(max=_NEIGHBOURS), verified)
            log_chance = betaln(verified + 1, others + sizes[runs]) - betaln(verified + 1, others)
            chance = np.where(last > first, np.maximum(chance, log_chance), chance)
        # A run at an end has one side, so the share among all the other rows stands in for the second.
        verified, others = self.verified[-1], self.rows[-1] - self.verified[-1] + 1
        overall = betaln(verified + 1, others) - betaln(verified + 1, others - sizes[runs])
        chance = np.where((runs == 0) | (runs == len(sizes) - 1), np.maximum(chance, overall), chance)
        if chance.min() + math.log(max(len(runs), places / 2)) > math.log(_GAP_ALPHA):
            return None
        return self.lows[runs[chance.argmin()]], self.highs[runs[chance.argmin()]]


def more_positive_below(scores: Array, positive: Array, frequencies: Array, cut: Any) -> bool:
    """Return whether the rows just below a cut are positive significantly more often than those just above it."""
    sides = []
    for side, outwards in ((scores < cut, -1), (scores >= cut, 1)):
        _, places = np.unique(scores[side], return_inverse=True)
        amounts = (np.bincount(places, each[side])[::outwards] for each in (frequencies, frequencies * positive))
        rows, hits = (np.r_[0, each.cumsum()] for each in amounts)
        nearest = np.minimum(_NEIGHBOURS * 2.0 ** np.arange(40), rows[-1])
        sides.append(np.array([nearest, np.interp(nearest, rows, hits).round()]))
    (below, low), (above, high) = sides
    deviances = _deviances(*np.stack(sides, axis=-1).cumsum(axis=-1))[:, 0]
    # The last comparison is of the whole sides. A useful test has far fewer positives below, so less evidence will do.
    significant = np.r_[deviances[:-1] > _STEP_DEVIANCE, deviances[-1] > _ONE_SIDED_DEVIANCE]
    return bool((significant & (low * above > high * below)).any())


def _grade_codes(scores: Sequence[Array]) -> Array | None:
    """Number each row's combination of results, or return None if there are more than `MOST_GRADES`."""
    codes = np.zeros(len(scores[0]), np.intp)
    for column in scores:
        if len(values := distinct(column)) > MOST_GRADES:
            return None
        combinations, codes = np.unique(codes * MOST_GRADES + values.searchsorted(column), return_inverse=True)
        if len(combinations) > MOST_GRADES:
            return None
    return codes


def are_grades(scores: Sequence[Array]) -> bool:
    """Return whether the scores have so few combinations of results that each can be a band."""
    return _grade_codes(scores) is not None


def grades(scores: Sequence[Array]) -> list[Array]:
    """Return the row numbers of each result, or combination of results, the lowest first."""
    codes = _grade_codes(scores)
    assert codes is not None
    return [np.flatnonzero(codes == code) for code in range(codes.max() + 1)]


def clearest_step(
    profiles: Sequence[VerificationProfile], places: int = 0, *, verified_beside: bool = False
) -> ChangePoint | None:
    """Return the clearest significant step in any score, or None. `verified_beside` tries only the `inner_cuts`."""
    found = [
        (i, each, each.step(each.inner_cuts if verified_beside else None, places)) for i, each in enumerate(profiles)
    ]
    steps = [(each.deviances[cut], i, each.lows[cut]) for i, each, cut in found if cut is not None]
    return max(steps, key=lambda step: step[0])[1:] if steps else None


def _median_split(profiles: Sequence[VerificationProfile]) -> ChangePoint | None:
    """Return a cut near the median of the score whose halves differ most in their verified share."""
    usable = [(i, each) for i, each in enumerate(profiles) if len(each.inner_cuts)]
    halves = [
        (i, each, each.inner_cuts[np.abs(each.rows[each.inner_cuts] - each.rows[-1] / 2).argmin()])
        for i, each in usable
    ]
    if not halves:
        return None
    i, each, cut = max(halves, key=lambda half: half[1].deviances[half[2]])
    return i, each.lows[cut]


def bands(scores: Sequence[Array], verified: Array, frequencies: Array, known: ChangePoint | None) -> list[Array]:
    """Split the rows recursively at gaps, steps and medians, and return each band's row numbers, the lowest first.

    A band may have no verified row. `known` is a step found in a larger sample, for rows too few to show their own.
    """
    # Narrow bands follow a share that changes smoothly, and wide ones give steady weights.
    most = 2 * max(_NEIGHBOURS, math.sqrt(frequencies @ verified))
    # Every band is then in the first score's order, and need not be sorted again.
    waiting, finished = [sort_with_rows(scores[0])[1]], []
    places = 0
    while waiting:
        rows = waiting.pop()
        if verified[rows].all() or not verified[rows].any():
            finished += [rows] if len(rows) else []
            continue
        own = [column[rows] for column in scores]
        profiles = [VerificationProfile.of(column, verified[rows], frequencies[rows]) for column in own]
        places = places or sum(len(each.lows) for each in profiles)
        gaps = (
            (column, gap) for column, each in zip(own, profiles, strict=True) if (gap := each.unverified_gap(places))
        )
        step = None if known is None else clearest_step(profiles) or known
        if step is None and (first := next(gaps, None)):
            column, (low, high) = first
            waiting += [rows[column > high], rows[(column >= low) & (column <= high)], rows[column < low]]
            continue
        step, known = step or clearest_step(profiles, places, verified_beside=True), None
        if step := step or (_median_split(profiles) if profiles[0].verified[-1] > most else None):
            higher = own[step[0]] >= step[1]
            waiting += [rows[higher], rows[~higher]]
        else:
            finished.append(rows)
    return finished


@np.errstate(divide="ignore", invalid="ignore")
def known_totals(rows: LinkedRows) -> CellProducts:
    """Return the reduction in the cells' covariance that comes from each band's total being known, not estimated."""
    verified = rows.counts.sum(axis=1)
    return CellProducts(rows, np.nan_to_num(1 / verified - 1 / rows.totals.sum(axis=1)))


@np.errstate(divide="ignore", invalid="ignore")
def effective(cells: Cells, run: FlaggedRows, known: CellProducts | None) -> EffectiveTable:
    """Return counts that match Begg and Greenes's linearised variance, plus half that of an unseen heavy row."""
    own = table_intervals.diagonal_matrix(run.squares)
    covariance = own - run.cell_products(known) if known else own
    heaviest = np.stack(run.rows.heaviest(run.start, run.stop), axis=-1)[..., [0, 0, 1, 1]]
    # If one side of the cut-off has no rows, take the heaviest weight of the other side.
    heaviest = np.where(heaviest > 0, heaviest, heaviest.max(axis=-1, keepdims=True))
    correlations = table_intervals.correlations(run.cells, covariance, covariance - own)

    @np.errstate(divide="ignore", invalid="ignore")
    def counts(name: str) -> tuple[Any, Any]:
        (hits, misses), u = cell_masks(name), deviations(run.cells, name)
        hit, miss = run.cells @ hits, run.cells @ misses
        empty = (heaviest * np.where((hit == 0)[..., None], hits, misses)).max(axis=-1)
        seen = bilinear(u, covariance, u)
        # Exact limits already allow for one more row of the usual weight. Add half the extra variance of a heavier one.
        usual = np.asarray(seen * (hit + miss) / (hit * miss))[..., None]
        unseen = (u**2 * (heaviest**2 - usual**2).clip(0)).sum(axis=-1) / 2
        size = np.where(hit * miss > 0, hit * miss / (seen + unseen), (hit + miss) / empty)
        return proportions.resized(*split_of(name)(cells), np.minimum(size, hit + miss))

    return EffectiveTable(counts, correlations[0, 1], np.hypot(correlations[0, 2], correlations[1, 2]))

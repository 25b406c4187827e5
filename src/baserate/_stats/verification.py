"""Partial verification: bands of scores within which a label is missing by chance alone.

Begg and Greenes weight each verified row by one over the verified share of its band.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from baserate._stats import linked_tables, proportions
from baserate._stats.blocks import Array
from baserate._stats.linked import LinkedRows, Products, Run
from baserate._stats.linked_tables import deviations, form
from baserate._stats.measures import Cells
from baserate._stats.ordering import distinct, run_starts, sort_with_rows
from baserate._stats.table_intervals import Effective, sides_of, split_of

# Up to this many results, or combinations of results, each is a band.
MOST_GRADES = 12
# A deviance that chance reaches in `_MOST_TRIES` tries about once in a hundred samples.
_A_STEP = 13.0
# The deviance that chance reaches in one direction in one sample of twenty.
_ONE_SIDED = 2.71
_NEIGHBOURS, _BY_CHANCE = 10, 1e-4
# Neighbouring cuts are so alike that any number of them give chance only about this many tries.
_MOST_TRIES = 32
# Fewer rows without a label show nothing plainly.
FEWEST_UNVERIFIED = 5

# A score's place among several, and the value from which the verified share is another.
Step = tuple[int, Any]


def _deviances(rows: Array, verified: Array) -> Array:
    """From running totals along the last axis: the evidence that the verified share differs across each cut."""

    def likelihood(rows: Any, verified: Any) -> Any:
        # Counts are whole, so the floor changes only 0 log 0.
        known, unknown, every = (n * np.log(np.maximum(n, 1)) for n in (verified, rows - verified, rows))
        return known + unknown - every

    every, known = rows[..., -1:], verified[..., -1:]
    split = likelihood(rows, verified) + likelihood(every - rows, known - verified)
    return np.asarray(2 * (split - likelihood(every, known)))


@np.errstate(divide="ignore", invalid="ignore")
def pvalues(rows: Array, verified: Array) -> Array:
    """That labels are missing whatever the score. There is a line for each sample, of its rows in ascending cells.

    The clearest step and a trend in the ranks share the level.
    """
    from scipy.special import chdtrc

    running, total, known = rows.cumsum(axis=1), rows.sum(axis=1), verified.sum(axis=1)
    tries = np.minimum(np.count_nonzero(rows, axis=1) - 1, _MOST_TRIES)
    step = chdtrc(1, _deviances(running, verified.cumsum(axis=1)).max(axis=1).clip(0))
    ranks = running - (rows + total[:, None]) / 2
    variance = (rows * ranks**2).sum(axis=1) * known * (total - known) / (total * (total - 1))
    trend = chdtrc(1, (verified * ranks).sum(axis=1) ** 2 / variance)
    found = np.where(tries > 1, 2 * np.fmin(tries * step, trend), step)
    return np.where((tries > 0) & (known > 0) & (total - known >= FEWEST_UNVERIFIED), found, 1.0)


@dataclass(frozen=True, eq=False)
class Profile:
    """The scores ascending, in runs, with running totals from 0 of all the rows and of the verified.

    A run is one score, or all the neighbouring scores that are wholly verified, or wholly not. Nothing here looks
    inside one, so streamed rows that were condensed to runs give what the rows themselves do.
    """

    lows: Array
    highs: Array
    rows: Array
    verified: Array

    @classmethod
    def of(cls, scores: Array, verified: Array, frequencies: Array) -> "Profile":
        ordered, places = (scores, slice(None)) if (scores[1:] >= scores[:-1]).all() else sort_with_rows(scores)
        edges = np.r_[np.flatnonzero(run_starts(ordered)), len(scores)]
        rows, known = (np.r_[0, each[places].cumsum()][edges] for each in (frequencies, frequencies * verified))
        shares = np.diff(known) / np.diff(rows)
        kept = np.r_[run_starts(shares) | ((shares > 0) & (shares < 1)), True]
        edges = edges[kept]
        return cls(ordered[edges[:-1]], ordered[edges[1:] - 1], rows[kept], known[kept])

    @cached_property
    def deviances(self) -> Array:
        """For each cut, which lies just below `lows[cut]`."""
        return _deviances(self.rows, self.verified)

    def step(self, among: Array | None = None, places: int = 0) -> int | None:
        """The clearest of all the cuts or of some, if chance would seldom give one as clear.

        If these rows are a part of those searched, `places` counts the runs of them all.
        """
        least = _A_STEP + 2 * math.log(max(places, len(self.lows), _MOST_TRIES) / _MOST_TRIES)
        cuts = np.arange(len(self.lows)) if among is None else among
        cut = int(cuts[self.deviances[cuts].argmax()]) if len(cuts) else 0
        return cut if self.deviances[cut] > least else None

    def shares(self, cut: int) -> tuple[float, float]:
        """Those verified below a cut, and from it up."""
        rows, verified = self.rows[cut], self.verified[cut]
        return verified / rows, (self.verified[-1] - verified) / (self.rows[-1] - rows)

    @cached_property
    def cuts(self) -> Array:
        """Those with a verified row on each side."""
        return np.flatnonzero((self.verified > 0) & (self.verified < self.verified[-1]))

    def gap(self, places: int) -> tuple[Any, Any] | None:
        """The ends of a run of unverified rows that is too long for the verified share on either side of it."""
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
        if chance.min() + math.log(max(len(runs), places / 2)) > math.log(_BY_CHANCE):
            return None
        return self.lows[runs[chance.argmin()]], self.highs[runs[chance.argmin()]]


def falls(scores: Array, positive: Array, frequencies: Array, cut: Any) -> bool:
    """Whether the rows just below a cut are plainly positive more often than those just above it."""
    sides = []
    for side, outwards in ((scores < cut, -1), (scores >= cut, 1)):
        _, places = np.unique(scores[side], return_inverse=True)
        amounts = (np.bincount(places, each[side])[::outwards] for each in (frequencies, frequencies * positive))
        rows, hits = (np.r_[0, each.cumsum()] for each in amounts)
        nearest = np.minimum(_NEIGHBOURS * 2.0 ** np.arange(40), rows[-1])
        sides.append(np.array([nearest, np.interp(nearest, rows, hits).round()]))
    (below, low), (above, high) = sides
    deviances = _deviances(*np.stack(sides, axis=-1).cumsum(axis=-1))[:, 0]
    # The last two stretches are the whole sides, which any useful test tells well apart, so it takes less there.
    plain = np.r_[deviances[:-1] > _A_STEP, deviances[-1] > _ONE_SIDED]
    return bool((plain & (low * above > high * below)).any())


def _codes(scores: Sequence[Array]) -> Array | None:
    """Each row's combination of results, if there are few."""
    codes = np.zeros(len(scores[0]), np.intp)
    for column in scores:
        if len(values := distinct(column)) > MOST_GRADES:
            return None
        found, codes = np.unique(codes * MOST_GRADES + values.searchsorted(column), return_inverse=True)
        if len(found) > MOST_GRADES:
            return None
    return codes


def are_grades(scores: Sequence[Array]) -> bool:
    return _codes(scores) is not None


def grades(scores: Sequence[Array]) -> list[Array]:
    """The rows of each result, or combination of results, the lowest first."""
    codes = _codes(scores)
    assert codes is not None
    return [np.flatnonzero(codes == code) for code in range(codes.max() + 1)]


def clearest_step(profiles: Sequence[Profile], places: int = 0, *, verified_beside: bool = False) -> Step | None:
    found = [(i, each, each.step(each.cuts if verified_beside else None, places)) for i, each in enumerate(profiles)]
    steps = [(each.deviances[cut], i, each.lows[cut]) for i, each, cut in found if cut is not None]
    return max(steps, key=lambda step: step[0])[1:] if steps else None


def _halving(profiles: Sequence[Profile]) -> Step | None:
    """Near the median of the score whose halves differ most."""
    usable = [(i, each) for i, each in enumerate(profiles) if len(each.cuts)]
    halves = [(i, each, each.cuts[np.abs(each.rows[each.cuts] - each.rows[-1] / 2).argmin()]) for i, each in usable]
    if not halves:
        return None
    i, each, cut = max(halves, key=lambda half: half[1].deviances[half[2]])
    return i, each.lows[cut]


def bands(scores: Sequence[Array], verified: Array, frequencies: Array, known: Step | None) -> list[Array]:
    """The rows of each band, the lowest first. In some, nobody may be verified.

    `known` is a step that a larger sample shows, for rows that are too few to show their own.
    """
    # Narrow bands follow a share that changes smoothly, and wide ones give steady weights.
    most = 2 * max(_NEIGHBOURS, math.sqrt(frequencies @ verified))
    # Every band is then in the first score's order, and need not be sorted again.
    waiting, found = [sort_with_rows(scores[0])[1]], []
    places = 0
    while waiting:
        rows = waiting.pop()
        if verified[rows].all() or not verified[rows].any():
            found += [rows] if len(rows) else []
            continue
        own = [column[rows] for column in scores]
        profiles = [Profile.of(column, verified[rows], frequencies[rows]) for column in own]
        places = places or sum(len(each.lows) for each in profiles)
        gaps = ((column, gap) for column, each in zip(own, profiles, strict=True) if (gap := each.gap(places)))
        step = None if known is None else clearest_step(profiles) or known
        if step is None and (first := next(gaps, None)):
            column, (low, high) = first
            waiting += [rows[column > high], rows[(column >= low) & (column <= high)], rows[column < low]]
            continue
        step, known = step or clearest_step(profiles, places, verified_beside=True), None
        if step := step or (_halving(profiles) if profiles[0].verified[-1] > most else None):
            higher = own[step[0]] >= step[1]
            waiting += [rows[higher], rows[~higher]]
        else:
            found.append(rows)
    return found


@np.errstate(divide="ignore", invalid="ignore")
def known_totals(rows: LinkedRows) -> Products:
    """What comes off the cells' covariance because each band's total is counted, not estimated."""
    verified = rows.counts.sum(axis=1)
    return Products(rows, np.nan_to_num(1 / verified - 1 / rows.totals.sum(axis=1)))


@np.errstate(divide="ignore", invalid="ignore")
def effective(cells: Cells, run: Run, known: Products | None) -> Effective:
    """Counts with the linearised variance of Begg and Greenes's estimates, and that of a heavy row not seen."""
    own = linked_tables.diagonal(run.squares)
    covariance = own - run.summed(known) if known else own
    heaviest = np.stack(run.rows.heaviest(run.start, run.stop), axis=-1)[..., [0, 0, 1, 1]]
    # Where nobody is flagged, or everybody, a new row might weigh as any does.
    heaviest = np.where(heaviest > 0, heaviest, heaviest.max(axis=-1, keepdims=True))
    correlations = linked_tables.correlations(run.cells, covariance, covariance - own)

    @np.errstate(divide="ignore", invalid="ignore")
    def counts(name: str) -> tuple[Any, Any]:
        (hits, misses), u = sides_of(name), deviations(run.cells, name)
        hit, miss = run.cells @ hits, run.cells @ misses
        empty = (heaviest * np.where((hit == 0)[..., None], hits, misses)).max(axis=-1)
        seen = form(u, covariance, u)
        # Exact limits allow for one more row of the usual weight. On a fair coin, it may be a heavier one.
        usual = np.asarray(seen * (hit + miss) / (hit * miss))[..., None]
        unseen = (u**2 * (heaviest**2 - usual**2).clip(0)).sum(axis=-1) / 2
        size = np.where(hit * miss > 0, hit * miss / (seen + unseen), (hit + miss) / empty)
        return proportions.resized(*split_of(name)(cells), np.minimum(size, hit + miss))

    return Effective(counts, correlations[0, 1], np.hypot(correlations[0, 2], correlations[1, 2]))

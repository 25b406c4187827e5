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
from baserate._stats.linked_tables import deviations, form, sides_of
from baserate._stats.measures import Cells
from baserate._stats.ordering import run_starts, sort_with_rows
from baserate._stats.table_intervals import Effective, split_of

# Up to this many results, or combinations of results, each is a band.
MOST_GRADES = 12
# A deviance that chance reaches at some cut about once in a hundred samples.
_A_STEP = 13.0
_NEIGHBOURS, _BY_CHANCE = 10, 1e-4


@dataclass(frozen=True, eq=False)
class Profile:
    """The distinct scores ascending, and running totals from 0 of all the rows and of the verified."""

    scores: Array
    rows: Array
    verified: Array

    @classmethod
    def of(cls, scores: Array, verified: Array, frequencies: Array) -> "Profile":
        ordered, places = sort_with_rows(scores)
        edges = np.r_[np.flatnonzero(run_starts(ordered)), len(scores)]
        rows, known = (np.r_[0, each[places].cumsum()][edges] for each in (frequencies, frequencies * verified))
        return cls(ordered[edges[:-1]], rows, known)

    @cached_property
    def deviances(self) -> Array:
        """For each cut, the evidence that the verified share differs below `scores[cut]` and from there on."""

        @np.errstate(divide="ignore", invalid="ignore")
        def likelihood(rows: Any, verified: Any) -> Any:
            return sum(np.nan_to_num(part * np.log(part / rows)) for part in (verified, rows - verified))

        rows, verified = self.rows[-1], self.verified[-1]
        split = likelihood(self.rows, self.verified) + likelihood(rows - self.rows, verified - self.verified)
        return np.asarray(2 * (split - likelihood(rows, verified)))

    def step(self) -> int | None:
        """The clearest cut, if chance would give one as clear less than once in a hundred."""
        cut, chances = int(self.deviances.argmax()), min(len(self.scores) - 1, 32)
        return cut if chances and chances * math.erfc(math.sqrt(max(self.deviances[cut], 0) / 2)) < 0.01 else None

    @cached_property
    def cuts(self) -> Array:
        """Those with a verified row on each side."""
        return np.flatnonzero((self.verified > 0) & (self.verified < self.verified[-1]))

    @cached_property
    def _runs(self) -> tuple[Array, Array, Array]:
        """Where each run of unverified scores starts and stops, and its rows."""
        held = np.flatnonzero(np.diff(self.verified))
        starts, stops = np.r_[0, held + 1], np.r_[held, len(self.scores)]
        return starts, stops, self.rows[stops] - self.rows[starts]

    def stretch(self) -> tuple[Any, Any] | None:
        """The ends of the longest run of unverified rows, if it has a tenth of all, whether or not by chance."""
        starts, stops, length = self._runs
        run = length.argmax()
        return (self.scores[starts[run]], self.scores[stops[run] - 1]) if length[run] >= self.rows[-1] / 10 else None

    def gap(self) -> tuple[Any, Any] | None:
        """The ends of a run of unverified rows that is too long for the verified share on either side of it."""
        from scipy.special import betaln

        starts, stops, length = self._runs
        there = self.verified[starts]
        below = (self.verified.searchsorted(there - _NEIGHBOURS, "right") - 1).clip(0)
        above = self.verified.searchsorted(there + _NEIGHBOURS).clip(max=len(self.scores))
        chance = np.full(len(starts), -np.inf)
        for first, last in ((below, starts), (stops, above)):
            rows, verified = self.rows[last] - self.rows[first], self.verified[last] - self.verified[first]
            others = rows - verified + 1
            log_chance = betaln(verified + 1, others + length) - betaln(verified + 1, others)
            chance = np.where(rows > 0, np.maximum(chance, log_chance), chance)
        run = int(np.where(length > 0, chance, 0).argmin())
        if not length[run] or chance[run] + math.log(len(starts)) > math.log(_BY_CHANCE):
            return None
        return self.scores[starts[run]], self.scores[stops[run] - 1]


def _grades(scores: Sequence[Array]) -> list[Array] | None:
    codes = np.zeros(len(scores[0]), np.intp)
    for column in scores:
        if len(values := np.unique(column)) > MOST_GRADES:
            return None
        found, codes = np.unique(codes * MOST_GRADES + values.searchsorted(column), return_inverse=True)
        if len(found) > MOST_GRADES:
            return None
    return [np.flatnonzero(codes == code) for code in range(len(found))]


def _division(profiles: Sequence[Profile], most: float) -> tuple[int, Any] | None:
    """Which score to cut a band by, and where: at a step in the verified share, or else in half if it is large."""
    usable = [(i, each) for i, each in enumerate(profiles) if len(each.cuts)]
    steps = [(i, each, each.cuts[each.deviances[each.cuts].argmax()]) for i, each in usable]
    if not any(each.deviances[cut] > _A_STEP for _, each, cut in steps):
        halves = [(i, each, each.cuts[np.abs(each.rows[each.cuts] - each.rows[-1] / 2).argmin()]) for i, each in usable]
        steps = halves if profiles[0].verified[-1] > most else []
    if not steps:
        return None
    i, each, cut = max(steps, key=lambda step: step[1].deviances[step[2]])
    return i, each.scores[cut]


def bands(scores: Sequence[Array], verified: Array, frequencies: Array) -> list[Array]:
    """The rows of each band, the lowest first. A band in which nobody was verified comes alone."""
    if not verified.any():
        return [np.arange(len(verified))]
    if grades := _grades(scores):
        return next(([rows] for rows in grades if not verified[rows].any()), grades)
    # Narrow bands follow a share that changes smoothly, and wide ones give steady weights.
    most = 2 * max(_NEIGHBOURS, math.sqrt(frequencies @ verified))
    waiting, found = [np.arange(len(verified))], []
    while waiting:
        rows = waiting.pop()
        own = [column[rows] for column in scores]
        profiles = [Profile.of(column, verified[rows], frequencies[rows]) for column in own]
        for column, profile in zip(own, profiles, strict=True):
            if gap := profile.gap():
                return [rows[(column >= gap[0]) & (column <= gap[1])]]
        if division := _division(profiles, most):
            higher = own[division[0]] >= division[1]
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

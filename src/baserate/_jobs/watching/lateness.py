"""Telling when a label of 0 means only that nobody has looked yet.

Fewer positives bring fewer alerts, but late labels do not. So a prevalence that seems to fall while the alerts hold
steady is taken for labels that have yet to arrive.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from baserate._core.estimate import Confidence
from baserate._formulas.parallel import Array
from baserate._jobs.watching.changes import LEAST_RATIO, STRICT_LEVEL, direction, runs_after
from baserate._jobs.watching.tables import Expected, Tables

# In standard errors: how far the alerts must exceed what a true fall would leave, and how far they may have risen.
_CLEARLY, _AT_MOST = 1.645, 3
# Positives have dwindled if they are below this share of what they were.
_DWINDLED = 0.5
# In periods.
_FEWEST_FOR_SWING, _LASTING = 7, 14
_NEXT_TO_NONE, _ALL_BUT_PERFECT = 0.1, 0.95


def without_misses(tables: Tables, expected: Expected) -> Array:
    """Mark the runs of periods with next to no missed positive, where the decision's sample rules out such a recall."""
    known, usual = np.flatnonzero(~np.isnan(tables.cells).any(axis=1)), expected.sensitivity
    hits, misses = (each[known] for each in tables.hits_and_misses("sensitivity"))
    # Victims report a few of the misses. A model that is all but perfect may just have got better.
    most = hits * _NEXT_TO_NONE * (1 - usual.value) / usual.value if usual.value < _ALL_BUT_PERFECT else 0
    found = np.zeros(len(tables.cells), bool)
    for part in np.split(np.arange(len(known)), np.flatnonzero(missed := misses > most)):
        run = known[part[~missed[part]]]
        if len(run) and direction(tables.pooled([run]), "sensitivity", usual, STRICT_LEVEL) > 0:
            found[run] = True
    return found


@dataclass(frozen=True)
class _Level:
    """The prevalence, recall and share flagged in a run of periods, and the variance of the last."""

    prevalence: float
    recall: float
    alerts: float
    variance: float

    def since(self, base: "_Level", fpr: float) -> tuple[float, float]:
        """Return the share flagged that a true fall in prevalence would take away, and its rise at the same recall."""
        lost = (self.recall - fpr) * (base.prevalence - self.prevalence)
        return lost, self.alerts - base.alerts - (self.recall - base.recall) * base.prevalence

    def has_fallen(self, base: "_Level", by: float = LEAST_RATIO) -> bool:
        return by * self.prevalence < base.prevalence


class _Levels:
    """The level of any set of periods, and the `runs` of one prevalence among those that `among` marks.

    Where the prevalence is `implied`, it is taken from the positives among the alerts.
    """

    def __init__(
        self, tables: Tables, alerts: Tables, expected: Expected, recall: Array, implied: Array, among: Array
    ) -> None:
        self._rows, self._sizes = alerts.cells.sum(axis=1), alerts.effective_counts("positive_rate").sum(axis=0)
        guess, flagged = (tables.cells[:, 0] / self._rows / recall.clip(1e-9)).clip(max=1), expected.positive_rate
        shares = np.where(implied, guess, tables.value("prevalence"))
        counts = np.where(implied, self._sizes * recall * [guess, 1 - guess], tables.effective_counts("prevalence"))
        self._columns = np.array([shares, recall, alerts.value("positive_rate")])
        self.runs = [run for run in runs_after(expected.prevalence, counts, among & ~np.isnan(shares)) if len(run)]
        self.usual = _Level(expected.prevalence.value, expected.sensitivity.value, flagged.value, flagged.variance)

    @property
    def swing(self) -> float:
        """The standard deviation of the share flagged from one period to the next, beyond that of chance."""
        if len(flagged := self._columns[2]) < _FEWEST_FOR_SWING:
            return 0.0
        # The median step of a normal series is 0.95 standard deviations, and one true change does not move it.
        variance = (np.median(np.abs(np.diff(flagged))) / 0.95) ** 2
        return math.sqrt(max(variance - np.median(flagged / self._sizes), 0))

    @property
    def periods_of_decline(self) -> int:
        """The number of periods in the latest runs, if the prevalence fell in each of two or more."""
        falls = np.diff([self.of(run).prevalence for run in self.runs])[::-1] < 0
        steps = int(np.cumprod(falls).sum())
        return sum(map(len, self.runs[-steps:])) if steps > 1 else 0

    def of(self, periods: Array) -> _Level:
        prevalence, recall, flagged = np.average(self._columns[:, periods], axis=1, weights=self._rows[periods])
        size = self._sizes[periods].sum()
        return _Level(prevalence, recall, flagged, (flagged + 1 / size) / size)


def _with_steady_alerts(levels: _Levels, fpr: float) -> Iterator[Array]:
    """Yield the latest runs if the prevalence fell in them, but the alerts neither fell with it nor rose.

    An earlier run has had more time, so it is yielded only if next to none of its labels came.
    """
    base = before = levels.usual
    doubted, found = list[Array](), False
    for run in levels.runs:
        now = levels.of(run)
        (lost, rise), error = now.since(base, fpr), math.sqrt(now.variance + base.variance)
        if before.has_fallen(now):
            doubted, found = [], False
        before = now
        # Labels that are newer than late ones are no better, whatever the alerts did.
        if not (found or (lost > 0 and -lost / 2 < rise < _AT_MOST * error)):
            base, doubted = now, []
        elif found or now.has_fallen(base, math.sqrt(LEAST_RATIO)):
            doubted.append(run)
            found = found or (rise + lost > _CLEARLY * error and now.has_fallen(base))
            if found and now.has_fallen(base, 1 / _NEXT_TO_NONE):
                yield run
        elif base is levels.usual:
            # So slight a fall is no reason for doubt, but the next is measured with it.
            base = now
    yield from doubted if found else ()


def _with_displaced_alerts(levels: _Levels, at_best: Tables, expected: Expected) -> Iterator[Array]:
    """Yield the latest periods if false alerts took the place of true ones there, allowing for the daily swing."""
    if not levels.runs:
        return
    known, newest = np.concatenate(levels.runs), levels.of(levels.runs[-1])
    among = np.isin(np.arange(len(at_best.cells)), known)
    runs = [run for run in runs_after(expected.fpr, at_best.effective_counts("fpr"), among) if len(run)]
    rates, highest = at_best.pooled(runs).value("fpr"), expected.fpr.limits(Confidence.level).high
    for i, run in reversed(list(enumerate(runs))):
        raised = rates[i] > LEAST_RATIO * rates[:i].min(initial=highest)
        if not (raised or levels.of(run).has_fallen(levels.usual, 1 / _DWINDLED)):
            return
        latest = levels.of(periods := known[known >= run[0]])
        base = levels.of(known[known < run[0]]) if i else levels.usual
        (lost, rise), swing = latest.since(base, expected.fpr.value), levels.swing / math.sqrt(len(periods))
        most = _AT_MOST * math.sqrt(latest.variance + base.variance + swing**2)
        if dwindled := newest.has_fallen(latest, 1 / _DWINDLED):
            most += lost
        displaced = latest.has_fallen(base) and newest.has_fallen(base) and -lost / 2 - _AT_MOST * swing < rise < most
        # In a wave of positives the alerts rise, but late labels still thin out from one period to the next.
        thinning = dwindled and 2 * levels.periods_of_decline >= len(periods)
        if raised and (displaced or thinning):
            yield periods


def seeming_late(
    tables: Tables,
    at_best: Tables,
    alerts: Tables,
    expected: Expected,
    recall: Array,
    counted: Array,
    unreviewed: Array,
) -> Array:
    """Mark the periods whose labels seem to be late.

    `recall` is the expected one, or less where that was shown. `counted` marks where all the misses are labelled.
    """
    levels, late = _Levels(tables, alerts, expected, recall, ~counted, ~unreviewed), np.zeros(len(recall), bool)
    for periods in (
        *_with_steady_alerts(levels, expected.fpr.value),
        *_with_displaced_alerts(levels, at_best, expected),
    ):
        late[periods] = True
    for run in levels.runs[-1:]:
        # Late labels would have thinned out by now. Where only alerts show it, a worse model may look just like them.
        lasting = len(run) >= _LASTING and not counted[run].any() and not late[: run[0]].any()
        late[run] &= not lasting or levels.of(run).has_fallen(levels.usual, 1 / _NEXT_TO_NONE)
    # Where late labels have been thinning out, the newest periods may have no miss yet.
    for period in np.flatnonzero(unreviewed[1:]) + 1:
        late[period] = late[period - 1]
    return late

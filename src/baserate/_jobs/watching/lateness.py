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
# Positives have dwindled if the newest prevalence is below this share of the latest periods' own. The alerts may then
# have risen further, by so many times what a true fall would have taken away.
_DWINDLED, _MOST_RISE = 0.5, 1
_FEWEST_FOR_SWING = 7


def without_misses(tables: Tables, expected: Expected) -> Array:
    """Mark the runs of periods with no missed positive, where the decision's sample rules out a recall of 100%."""
    known = np.flatnonzero(~np.isnan(tables.cells).any(axis=1))
    missed, found = tables.cells[known, 2] > 0, np.zeros(len(tables.cells), bool)
    for part in np.split(np.arange(len(known)), np.flatnonzero(missed)):
        run = known[part[~missed[part]]]
        if len(run) and direction(tables.pooled([run]), "sensitivity", expected.sensitivity, STRICT_LEVEL) > 0:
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

    def has_fallen(self, base: "_Level") -> bool:
        return LEAST_RATIO * self.prevalence < base.prevalence


class _Levels:
    """The level of any set of periods, and the `runs` of one prevalence. Where only alerts show it, it is implied."""

    def __init__(self, tables: Tables, alerts: Tables, expected: Expected, recall: Array) -> None:
        self._rows, self._sizes = alerts.cells.sum(axis=1), alerts.effective_counts("positive_rate").sum(axis=0)
        implied = (tables.cells[:, 0] / self._rows / recall.clip(1e-9)).clip(max=1)
        lacking, flagged = np.isnan(tables.value("prevalence")), expected.positive_rate
        shares = np.where(lacking, implied, tables.value("prevalence"))
        counts = np.where(lacking, self._sizes * recall * [implied, 1 - implied], tables.effective_counts("prevalence"))
        self._columns = np.array([shares, recall, alerts.value("positive_rate")])
        self.runs = [run for run in runs_after(expected.prevalence, counts, ~np.isnan(shares)) if len(run)]
        self.usual = _Level(expected.prevalence.value, expected.sensitivity.value, flagged.value, flagged.variance)

    @property
    def swing(self) -> float:
        """The standard deviation of the share flagged from one period to the next, beyond that of chance."""
        if len(flagged := self._columns[2]) < _FEWEST_FOR_SWING:
            return 0.0
        # The median step of a normal series is 0.95 standard deviations, and one true change does not move it.
        variance = (np.median(np.abs(np.diff(flagged))) / 0.95) ** 2
        return math.sqrt(max(variance - np.median(flagged / self._sizes), 0))

    def of(self, periods: Array) -> _Level:
        prevalence, recall, flagged = np.average(self._columns[:, periods], axis=1, weights=self._rows[periods])
        size = self._sizes[periods].sum()
        return _Level(prevalence, recall, flagged, (flagged + 1 / size) / size)


def _with_steady_alerts(levels: _Levels, fpr: float) -> Iterator[Array]:
    """Yield the runs in which the prevalence fell, but the alerts neither fell with it nor rose."""
    base, doubted, found = levels.usual, list[Array](), False
    for run in levels.runs:
        now = levels.of(run)
        (lost, rise), error = now.since(base, fpr), math.sqrt(now.variance + base.variance)
        if not (lost > 0 and -lost / 2 < rise < _AT_MOST * error):
            base, doubted, found = now, [], False
            continue
        doubted.append(run)
        if found := found or (rise + lost > _CLEARLY * error and now.has_fallen(base)):
            yield from doubted
            doubted = []


def _with_displaced_alerts(levels: _Levels, at_best: Tables, expected: Expected) -> Iterator[Array]:
    """Yield the latest periods if false alerts took the place of true ones there, allowing for the daily swing."""
    if not levels.runs:
        return
    known, newest = np.concatenate(levels.runs), levels.of(levels.runs[-1])
    among = np.isin(np.arange(len(at_best.cells)), known)
    runs = [run for run in runs_after(expected.fpr, at_best.effective_counts("fpr"), among) if len(run)]
    rates, highest = at_best.pooled(runs).value("fpr"), expected.fpr.limits(Confidence.level).high
    for i, run in reversed(list(enumerate(runs))):
        if not rates[i] > LEAST_RATIO * rates[:i].min(initial=highest):
            return
        latest, base = (
            levels.of(periods := known[known >= run[0]]),
            levels.of(known[known < run[0]]) if i else levels.usual,
        )
        (lost, rise), swing = latest.since(base, expected.fpr.value), levels.swing / math.sqrt(len(periods))
        most = _AT_MOST * math.sqrt(latest.variance + base.variance + swing**2)
        if newest.prevalence < _DWINDLED * latest.prevalence:
            most += _MOST_RISE * lost
        if latest.has_fallen(base) and -lost / 2 - _AT_MOST * swing < rise < most:
            yield periods


def seeming_late(tables: Tables, at_best: Tables, alerts: Tables, expected: Expected, recall: Array) -> Array:
    """Mark the periods whose labels seem to be late. `recall` is the expected one, or less where that was shown."""
    levels, late = _Levels(tables, alerts, expected, recall), np.zeros(len(recall), bool)
    for periods in (
        *_with_steady_alerts(levels, expected.fpr.value),
        *_with_displaced_alerts(levels, at_best, expected),
    ):
        late[periods] = True
    return late

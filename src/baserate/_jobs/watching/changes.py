"""Finding the runs of periods in which a rate is not what the decision expected.

The periods are first cut where the rate changes, with the decision's own sample as the period before the first. Each
run is then pooled, so that a small slip gathers evidence, and is tested against the decision.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from baserate._formulas import proportions
from baserate._formulas.measures import ratio
from baserate._formulas.parallel import Array
from baserate._formulas.proportions import Limits
from baserate._jobs.watching.tables import ExpectedRate, Tables

# A cut must raise the log likelihood by this much, which is a z of 3.7. That holds false alarms below 5% in so many
# periods, whether they are watched together or one at a time: see benchmarks/watching.py. More periods raise it.
_PENALTY, _PERIODS = 6.8, 30
# The confidence level for a run that was cut off, and for one that rests on this test alone.
_LEVEL, STRICT_LEVEL = 0.98, 0.9998
# A smaller ratio of odds is no change, however many rows show it.
LEAST_RATIO = 1.1


def runs(hits: Array, misses: Array) -> list[Array]:
    """Cut a series of binomial counts into runs of one rate, by optimal partitioning (Jackson and others, 2005)."""
    from scipy.special import xlogy

    size = len(hits)
    penalty = _PENALTY + math.log(max(size / _PERIODS, 1))
    totals = np.cumsum([np.append(0, hits), np.append(0, misses)], axis=1)
    best, starts = np.zeros(size + 1), np.zeros(size + 1, int)
    for end in range(1, size + 1):
        counts = (totals[:, end, None] - totals[:, :end]).clip(0)
        gains = best[:end] + xlogy(counts, counts / counts.sum(axis=0).clip(1e-300)).sum(axis=0)
        starts[end] = gains.argmax()
        best[end] = gains[starts[end]] - penalty
    edges = [size]
    while edges[-1]:
        edges.append(starts[edges[-1]])
    return np.split(np.arange(size), edges[-2:0:-1])


def runs_after(expected: ExpectedRate, counts: Array, among: Array) -> list[Array]:
    """Cut the periods that `among` marks into runs. The first goes on at the expected rate, and may be empty."""
    periods = np.flatnonzero(among & (counts.sum(axis=0) > 0))
    return [periods[run[run > 0] - 1] for run in runs(*np.c_[expected.counts, counts[:, periods]])]


def direction(table: Tables, name: str, expected: ExpectedRate, level: float) -> int:
    """Return 1 if the one table's rate is shown to be above the expected one, -1 if below, and otherwise 0."""
    found = Limits(*(float(end[0]) for end in table.limits(name, level)))
    difference = proportions.difference(found, expected.limits(level))
    return int(difference.low > 0) - int(difference.high < 0)


@dataclass(frozen=True, eq=False)
class Change:
    """Periods in which a measure was higher (`sign` 1) or lower (-1) than expected, and its pooled `value` there."""

    measure: str
    sign: int
    periods: Array
    value: float

    @property
    def is_slip(self) -> bool:
        return (self.measure, self.sign) in (("sensitivity", -1), ("fpr", 1))


def changes(tables: Tables, name: str, expected: ExpectedRate, among: Array) -> Iterator[Change]:
    """Yield each run, of the periods that `among` marks, in which the rate is shown not to be as expected."""
    for i, run in enumerate(runs_after(expected, tables.effective_counts(name), among)):
        pooled = tables.pooled([run])
        value = float(pooled.value(name)[0])
        odds_ratio = ratio(value * (1 - expected.value), expected.value * (1 - value))
        material = odds_ratio > LEAST_RATIO or odds_ratio < 1 / LEAST_RATIO
        if material and (sign := direction(pooled, name, expected, _LEVEL if i else STRICT_LEVEL)):
            yield Change(name, sign, run, value)

"""The point at which a ROC curve reaches a given sensitivity or specificity."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from baserate._stats import areas
from baserate._stats.blocks import Array
from baserate._stats.measures import as_fraction
from baserate._stats.tally import Shares, Tally, first_reaching
from baserate._stats.thresholds import NEAR

_MOST_LEVELS = 100


@dataclass(frozen=True, eq=False)
class Crossing:
    """`share` is the recall or else the false positive rate that is held. `tally` is exact near the point."""

    tally: Tally
    holds_recall: bool
    share: float
    rows_needed: int

    @classmethod
    def of(cls, tally: Tally, held: str, goal: float) -> "Crossing":
        steps, rest, holds_recall = tally.steps, 1 - as_fraction(goal), held == "sensitivity"
        if holds_recall:
            share, running, total, slack = goal, steps.tp, steps.positive, -NEAR
        else:
            share, running, total, slack = float(rest), steps.fp, steps.negative, NEAR
        corner = int(first_reaching(running, np.array([share * total * (1 + slack)]))[0])
        # Rounding in sums of weights must not put a corner on the wrong side of the point.
        near = [float(x) / total for x in running[max(corner - 1, 0) : corner + 1]]
        share = next((x for x in near if math.isclose(x, share, rel_tol=NEAR)), share)
        return cls(tally.merged(tally.around(corner, _MOST_LEVELS)), holds_recall, share, math.ceil(1 / rest))

    def read(self, shares: Shares) -> Array:
        """A row for each curve: its recall and false positive rate there."""
        fpr, recall = map(np.atleast_2d, areas.outline(shares))
        held, other = (recall, fpr) if self.holds_recall else (fpr, recall)
        # Where the curve runs along the point, take its best end.
        after = (held < self.share if self.holds_recall else held <= self.share).sum(axis=1)
        rows, after = np.arange(len(held)), after.clip(1, held.shape[1] - 1)
        (x0, x1), (y0, y1) = ((side[rows, after - 1], side[rows, after]) for side in (held, other))
        part = np.divide(self.share - x0, x1 - x0, out=np.ones(len(rows)), where=x1 > x0)
        found = np.where(part == 1, y1, y0 + part * (y1 - y0)), np.full(len(rows), self.share)
        return np.column_stack(found[::-1] if self.holds_recall else found)

    @cached_property
    def rates(self) -> Array:
        return np.asarray(self.read(self.tally.steps.all_shares)[0])

    @property
    def among_ties(self) -> bool:
        shares, (recall, fpr) = self.tally.steps.all_shares, self.rates
        return fpr not in shares.fp if self.holds_recall else recall not in shares.tp

    @property
    def beyond_sample(self) -> bool:
        """Whether the point lies beyond the last row of the class whose rate is held."""
        rows = self.tally.n_positive if self.holds_recall else self.tally.n_negative
        return rows < self.rows_needed

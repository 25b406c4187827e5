"""The point at which a ROC curve reaches a given sensitivity, specificity or share flagged."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from baserate._stats import areas
from baserate._stats.blocks import Array
from baserate._stats.losses import per_row
from baserate._stats.tally import Shares, Tally, first_reaching
from baserate._stats.thresholds import NEAR

_MOST_LEVELS = 100


def read(shares: Shares, weight: Any, share: float) -> Array:
    """A row for each curve: its recall and false positive rate where their mean, with `weight` on recall, is `share`.

    That mean is the share flagged at a prevalence of `weight`, which may be a column.
    """
    fpr, recall = map(np.atleast_2d, areas.outline(shares))
    held = per_row(weight, recall, fpr)
    # Where the curve runs along the point, take its best end.
    after = np.where(weight == 1, held < share, held <= share).sum(axis=1)
    rows, after = np.arange(len(held)), after.clip(1, held.shape[1] - 1)
    x0, x1 = held[rows, after - 1], held[rows, after]
    part = np.divide(share - x0, x1 - x0, out=np.ones(len(rows)), where=x1 > x0)
    ends = ((side[rows, after - 1], side[rows, after]) for side in (recall, fpr))
    return np.column_stack([np.where(part == 1, y1, y0 + part * (y1 - y0)) for y0, y1 in ends])


@dataclass(frozen=True, eq=False)
class Crossing:
    """`weight` and `share` are as in `read`. `tally` keeps these `corners`, and so is exact near the point."""

    tally: Tally
    corners: Array
    weight: float
    share: float

    @classmethod
    def of(cls, tally: Tally, weight: float, share: float) -> "Crossing":
        steps = tally.steps
        running = steps.tp if weight == 1 else steps.fp
        total = steps.positive if weight == 1 else steps.negative
        if 0 < weight < 1:
            running, total = per_row(weight, steps.tp / steps.positive, steps.fp / steps.negative), 1
        slack = -NEAR if weight == 1 else NEAR
        corner = int(first_reaching(running, np.array([share * total * (1 + slack)]))[0])
        # Rounding in sums of weights must not put a corner on the wrong side of the point.
        near = [float(x) / total for x in running[max(corner - 1, 0) : corner + 1]]
        share = next((x for x in near if math.isclose(x, share, rel_tol=NEAR)), share)
        corners = tally.around(corner, _MOST_LEVELS)
        return cls(tally.merged(corners), corners, weight, share)

    @cached_property
    def rates(self) -> Array:
        return np.asarray(read(self.tally.steps.all_shares, self.weight, self.share)[0])

    @property
    def among_ties(self) -> bool:
        """Whether the point is on a slope, which only a positive and a negative with one score make."""
        shares, (recall, fpr) = self.tally.steps.all_shares, self.rates
        return not any(
            np.isclose(rate, corners, rtol=NEAR, atol=0).any()
            for rate, corners in ((recall, shares.tp), (fpr, shares.interleaved()))
        )

"""Limits that allow for clusters which the sample lacks, and whose rows of one class all go the same way.

The clusters' own spread cannot show a rare kind that was not drawn: a card whose every payment is flagged, or a site
larger and harder than any seen. The constants are about the least that cover, in benchmarks/designs.py.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from baserate._stats.blocks import Array
from baserate._stats.design_effects import Mean
from baserate._stats.proportions import Limits

# A kind of cluster that is commoner than this is left to the spread of those that were drawn.
_RARE = 0.035
# The rule of three counts in full for a rate near 100%, and fades by this power of the rate; by a higher one among
# uneven clusters, whose limits are wider already.
_FADING = 12
# Beyond two standard errors, a correlation of a sixth between size and score counts in full.
_LEANING = 6
# Independent rows often show a design effect of this much.
_BY_CHANCE = 1.2


@dataclass(frozen=True)
class Unseen:
    """For one class, as shares of its rows: the rule of three for its clusters, and the largest cluster.

    The second counts as far as large clusters score apart from small ones. It is positive if they score lower.
    """

    rule_of_three: float = 0.0
    large: float = 0.0
    fading: float = _FADING

    @classmethod
    def of(cls, ranks: Mean, sizes: Array, rows: float, level: float) -> "Unseen":
        """`ranks` run from the class's highest score. `sizes` are the clusters', in both classes together."""
        totals, count = ranks.sizes.totals, ranks.sizes.count
        if count < 2:
            return cls()
        logs, means = np.log(sizes[totals > 0]), ranks.errors[totals > 0] / totals[totals > 0]
        link = float(np.corrcoef(logs, means)[0, 1]) if min(np.ptp(logs), np.ptp(means) * totals.sum()) > 1e-9 else 0.0
        lean = math.copysign(np.clip(_LEANING * (abs(link) - 2 / math.sqrt(count)), 0, 1), link)
        # Limits for independent rows already allow for clusters of one.
        rule_of_three = min(1 - (1 - level) ** (1 / count), _RARE) * (1 - count / rows)
        unevenness = math.sqrt(count / ranks.sizes.effective_count)
        return cls(rule_of_three, lean * totals.max() / totals.sum(), _FADING * unevenness)

    def losses(self, rate: Any, plain: Any, *, high: bool) -> Array:
        """How much of the class's share of `high` scores, or of low ones, such clusters might take away.

        The first loss goes with the error of independent rows. The second comes on top of the clusters' own, as far as
        their `plain` design effect shows that they matter.
        """
        rare = self.rule_of_three * rate**self.fading
        large = max(self.large if high else -self.large, 0) * rate
        return np.array([rare, np.clip(plain - _BY_CHANCE, 0, 1) * (rare / 2 + large)])


def widened(seen: Limits, independent: Limits, falls: Array, rises: Array) -> Limits:
    """`falls` and `rises` are what the two `Unseen.losses` would do to the estimate."""
    value, low, high = independent
    low = np.minimum(seen.low - falls[1], value - np.hypot(value - low, falls[0]))
    high = np.maximum(seen.high + rises[1], value + np.hypot(high - value, rises[0]))
    return Limits(seen.value, np.maximum(low, 0), np.minimum(high, 1))

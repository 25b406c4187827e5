"""How many people lie between two cut-offs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from baserate._data.counted import CountedScore
from baserate._stats.blocks import Array
from baserate._stats.tally import effective_rows

FEWEST_PEOPLE = 5
# Running totals of weights are off by about this share of their sum.
_ROUNDING = 1e-10
_FIRST_ROWS = 1_000


def people_in(totals: Array, whole: Array) -> Array:
    """From sums of weights and of their squares, along the last axis. It is never more than the rows themselves."""
    cleared = np.where(totals > _ROUNDING * whole, totals, 0)
    return effective_rows(cleared[..., 0], cleared[..., 1])[0]


class Headcount:
    """One score's rows at a list of thresholds, which go by their places in it.

    `flagged` has the sums of the weights and of their squares at each, or NaN where the counts are not `settled`.
    """

    def __init__(self, counted: CountedScore, thresholds: Sequence[float], *, clustered: bool) -> None:
        studies, tally = counted.studies_at(thresholds), counted.tally
        self.flagged = np.full((len(thresholds), 2), np.nan)
        self.total = np.array([each.positive + each.negative for each in (tally.steps, tally.squares or tally.steps)])
        self._links = counted.linked.links if clustered and counted.linked else None
        self._stops: dict[int, Any] = {}
        for place, threshold in enumerate(thresholds):
            if study := studies.get(threshold):
                self.flagged[place] = study.cells.flagged, (study.squares or study.cells).flagged
                self._stops[place] = study.run and study.run.stop
        self.settled = ~np.isnan(self.flagged[:, 0])

    def between(self, one: int, other: int) -> float:
        """The people, counted as far as it matters. All the rows of a cluster may be one person's."""
        if self._links is None:
            return float(people_in(abs(self.flagged[one] - self.flagged[other]), self.total))
        links = self._links[slice(*sorted(int(self._stops[place]) for place in (one, other)))]
        first = len(np.unique(links[:_FIRST_ROWS]))
        return first if first >= FEWEST_PEOPLE else len(np.unique(links))

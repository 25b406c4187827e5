"""The design in which only some rows were verified, and weights from the verified shares stand in for the rest.

A table's intervals allow for the weights' being estimated. The others take them as given, which errs on the wide side.
"""

import numpy as np

from baserate._evidence.memory import Memory
from baserate._evidence.weighted import Weighted
from baserate._stats import verification
from baserate._stats.blocks import Array
from baserate._stats.table_intervals import Effective
from baserate._stats.tally import Study, Tally
from baserate._text.messages import msg


class Reweighted(Weighted):
    cells_heading = msg("reweighted")
    weighting = msg("Reweighted for partial verification")
    description = (msg("Estimates were corrected for partial verification, and intervals use effective counts."),)

    def __init__(self, *, totals_known: bool) -> None:
        """With `totals_known`, the rows' links are their bands, and each band's weights sum to its counted rows."""
        self._totals_known, self._memory = totals_known, Memory()

    def effective(self, study: Study, level: float) -> Effective:
        assert study.run is not None
        rows = study.run.rows
        known = self._memory.one(rows, lambda: verification.known_totals(rows)) if self._totals_known else None
        return verification.effective(study.cells, study.run, known)

    def heaviest_rows(self, tally: Tally) -> tuple[float, float]:
        """The weights are known: a misjudged positive is among the lowest tenth, and such a negative the highest."""
        assert tally.placed is not None
        rows = tally.placed.rows
        top, bottom = rows.scores[rows.amounts.cumsum().searchsorted(np.array([0.1, 0.9]) * rows.amounts.sum())]
        return rows.weights[rows.scores <= bottom].max(), rows.weights[rows.scores >= top].max()

    def extra_weights(self, tally: Tally, level: float) -> Array:
        return np.array([self.heaviest_rows(tally)] * 2)

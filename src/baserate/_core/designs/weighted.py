"""The designs in which rows have weights: sampling weights, or those that correct for partial verification.

The formulas take effective sizes from the squared weights that a tally carries. This holds what differs beyond that.

A table's intervals allow for estimated weights. All others take the weights as known, which is conservative.
"""

from types import MappingProxyType

import numpy as np

from baserate._core.designs.independent import Independent
from baserate._core.estimate import Confidence, on_effective_counts
from baserate._formulas import delong, verification
from baserate._formulas.caches import Memo
from baserate._formulas.parallel import Array
from baserate._formulas.table_intervals import WIDENED, EffectiveTable
from baserate._formulas.tally import Study, Tally
from baserate._wording.messages import Message, Option, bad_input, msg


class Weighted(Independent):
    """Independent rows with sampling weights."""

    counts_are_exact = False
    cells_heading = msg("sums of weights")
    weighting = msg("With sampling weights")
    description: tuple[Message, ...] = (
        msg("Estimates use the sampling weights, and intervals use effective sample sizes."),
        msg("They allow for one heavily weighted observation that the sample may have missed."),
    )
    area_methods = MappingProxyType(
        {**Independent.area_methods, "roc_auc": ("modified_newcombe", "delong", "bootstrap")}
    )
    paired_roc_methods: tuple[str, ...] = ("delong" + WIDENED, "delong")
    paired_rate_methods = ("tango" + WIDENED, "mcnemar")

    def method_name(self, method: str) -> str:
        return on_effective_counts(method)

    def check(self, confidence: Confidence) -> None:
        if self.asks_for_bootstrap(confidence):
            raise bad_input(
                "{option} resamples counts, which sampling weights are not. Use the default method.",
                option=Option("method", "bootstrap"),
            )

    def heaviest_rows(self, tally: Tally) -> tuple[float, float]:
        unseen = delong.unseen_weights(tally)
        return max(unseen.tp, unseen.fn), max(unseen.fp, unseen.tn)

    def extra_weights(self, tally: Tally, level: float) -> Array:
        unseen = delong.unseen_weights(tally)
        return np.maximum(super().extra_weights(tally, level), [[unseen.fn, unseen.tp], [unseen.tn, unseen.fp]])


class Reweighted(Weighted):
    """Verified rows, weighted to stand for the unverified ones too."""

    cells_heading = msg("reweighted")
    weighting = msg("Reweighted for partial verification")
    description = (msg("Estimates were corrected for partial verification, and intervals use effective counts."),)

    def __init__(self, *, totals_known: bool) -> None:
        """With `totals_known`, rows are linked by score band, and a band's weights sum to its known row count."""
        self._totals_known, self._memory = totals_known, Memo()

    def effective(self, study: Study, level: float) -> EffectiveTable:
        assert study.flagged_rows is not None
        rows = study.flagged_rows.rows
        known = self._memory.get_or_make(rows, lambda: verification.known_totals(rows)) if self._totals_known else None
        return verification.effective(study.cells, study.flagged_rows, known)

    def heaviest_rows(self, tally: Tally) -> tuple[float, float]:
        """Return the largest weight among the lowest tenth of scores, and that among the highest tenth."""
        assert tally.placed is not None
        rows = tally.placed.rows
        scores, amounts = rows.cuts, rows.in_order.weights_or_ones
        top, bottom = scores[amounts.cumsum().searchsorted(np.array([0.1, 0.9]) * amounts.sum())]
        return rows.weights[scores <= bottom].max(), rows.weights[scores >= top].max()

    def extra_weights(self, tally: Tally, level: float) -> Array:
        return np.array([self.heaviest_rows(tally)] * 2)

"""The design in which rows are independent, but were sampled with unequal chances that their weights undo.

The formulas take effective sizes from the squared weights that a tally carries. This holds what differs beyond that.
"""

import numpy as np

from baserate._evidence.estimate import Confidence
from baserate._evidence.independent import Independent
from baserate._stats import delong
from baserate._stats.blocks import Array
from baserate._stats.table_intervals import WIDENED
from baserate._stats.tally import Tally
from baserate._text.messages import Message, Option, bad_input, msg


class Weighted(Independent):
    counts_are_exact = False
    cells_heading = msg("sums of weights")
    weighting = msg("With sampling weights")
    description: tuple[Message, ...] = (
        msg("Estimates use the sampling weights, and intervals use effective sample sizes."),
        msg("They allow for one heavy row that the sample may have missed."),
    )
    paired_roc_methods = ("delong" + WIDENED, "delong")
    paired_rate_methods = ("tango" + WIDENED, "mcnemar")

    def check(self, confidence: Confidence) -> None:
        if self.names_bootstrap(confidence):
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

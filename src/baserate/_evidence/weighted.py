"""The design in which rows are independent, but were sampled with unequal chances that their weights undo.

The formulas take effective sizes from the squared weights that a tally carries. This holds what differs beyond that.
"""

import math

from baserate._evidence.design import PairedTest
from baserate._evidence.estimate import Confidence
from baserate._evidence.independent import Independent
from baserate._stats import delong, paired
from baserate._stats.blocks import Array
from baserate._stats.counting import ClassRows
from baserate._stats.proportions import Limits
from baserate._stats.table_intervals import WIDENED
from baserate._stats.tally import Tally
from baserate._text.messages import Option, msg
from baserate._text.note import Note
from baserate.errors import InputError

_NO_MCNEMAR = Note(
    "no_interval",
    msg("McNemar's test needs plain counts, so with sampling weights there is no interval and no p value."),
)


class Weighted(Independent):
    counts_are_exact = False
    cells_heading = msg("sums of weights")
    description = (msg("Estimates use the sampling weights, and intervals use effective sample sizes."),)
    paired_roc_methods = ("delong" + WIDENED, "delong")

    def check(self, confidence: Confidence) -> None:
        if any(confidence.pick(methods) == "bootstrap" for methods in self.area_methods.values()):
            raise InputError(
                msg(
                    "{option} resamples counts, which sampling weights are not. Use the default method.",
                    option=Option("method", "bootstrap"),
                )
            )

    def unseen_variance(self, tally: Tally, area: float) -> float:
        return delong.unseen_variance(tally, area)

    def paired_rate(self, side: ClassRows, first: Array, second: Array, level: float) -> PairedTest:
        only_first, only_second = paired.discordant(side, first, second)
        limits = Limits((only_first - only_second) / sum(side.split(first)), math.nan, math.nan)
        return PairedTest(limits, (math.nan, math.nan), "mcnemar", notes=(_NO_MCNEMAR,))

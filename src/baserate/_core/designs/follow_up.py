"""The design in which follow-up ended before the horizon for some rows, and the others are weighted to stand for them.

Intervals take the weights as known. That is conservative, since estimating them removes variance.
"""

from baserate._core.designs.weighted import Weighted
from baserate._wording.messages import Message, msg


class Censored(Weighted):
    """Rows weighted by the inverse of their chance of being followed for long enough."""

    cells_heading = msg("reweighted")
    description: tuple[Message, ...] = (
        msg("Intervals use effective sample sizes, and take the weights for follow-up as known."),
    )

    def __init__(self, horizon: float) -> None:
        self.weighting = msg("Events by time {horizon:exact}, weighted for incomplete follow-up", horizon=horizon)

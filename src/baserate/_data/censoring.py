"""Laboratory values such as `<0.01`, whose rank is known though their value is not."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Censored:
    """The values beyond one limit of measurement. They share one stand-in score, just past the limit."""

    text: str
    limit: float
    below: bool
    inclusive: bool = False

    @property
    def stand_in(self) -> float:
        return math.nextafter(self.limit, -math.inf if self.below else math.inf)

    def hides(self, threshold: float, lower_is_positive: bool) -> bool:
        """Whether these values could lie on either side of the threshold."""
        if threshold == self.limit:
            return self.inclusive and self.below != lower_is_positive
        return threshold != self.stand_in and math.isfinite(threshold) and (threshold < self.limit) == self.below

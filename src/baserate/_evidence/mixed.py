"""The design of one class against the rest, where the rest are reweighted to a mix.

A common class that was sampled thinly has heavy rows. One error among them, which the sample may well have missed, can
outweigh all the others. Every limit allows for that one.
"""

from dataclasses import replace
from types import MappingProxyType

import numpy as np

from baserate._evidence.weighted import Weighted
from baserate._stats import means
from baserate._stats.blocks import Array
from baserate._stats.proportions import Limits
from baserate._stats.table_intervals import Effective, split_of
from baserate._stats.tally import Study, Tally
from baserate._text.messages import msg


class Mixed(Weighted):
    cells_heading = msg("reweighted")
    weighting = msg("The other classes are reweighted to the mix")
    description = (msg("The other classes were reweighted to the mix, and intervals allow for their heaviest rows."),)
    # Newcombe's limits scale with the estimate's distance from 1, which one heavy row that was not seen does not.
    area_methods = MappingProxyType(dict.fromkeys(Weighted.area_methods, ("dirichlet",)))

    def __init__(self, heaviest: tuple[float, float]) -> None:
        """The weight of the heaviest positive, and of the heaviest negative."""
        self.heaviest = heaviest

    def table_methods(self, name: str, cohort: bool) -> tuple[str, ...]:
        return super().table_methods(name, cohort)[:1]

    def effective(self, study: Study, level: float) -> Effective:
        def limits(name: str, level: float, effect: float) -> Limits:
            assert study.squares is not None
            hit_square, miss_square = split_of(name)(study.squares)
            sums = means.Sums(*split_of(name)(study.cells), hit_square, 0, miss_square)
            sides = {"sensitivity": 0, "fnr": 0, "specificity": 1, "fpr": 1}
            return means.limits(sums, self.heaviest[sides[name]] if name in sides else max(self.heaviest), level)

        return replace(Effective.of(study), limits=limits)

    def heaviest_rows(self, tally: Tally) -> tuple[float, float]:
        return self.heaviest

    def extra_weights(self, tally: Tally, level: float) -> Array:
        return np.transpose([self.heaviest] * 2)

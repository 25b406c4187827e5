"""What a cut-off costs in money, for each row of a population."""

from dataclasses import dataclass

import numpy as np

from baserate._evidence.design import Design
from baserate._stats import table_intervals
from baserate._stats.blocks import Array
from baserate._stats.losses import Losses, per_row
from baserate._stats.proportions import Limits
from baserate._stats.tally import Study

COSTS = ("expected_cost", "expected_cost_flagging_nobody", "expected_saving")


@dataclass(frozen=True, eq=False)
class Priced:
    """The positives' amounts at one cut. A cut of None flags nobody, whatever the scores."""

    losses: Losses
    cut: float | None

    @property
    def _flagged(self) -> Array:
        scores = self.losses.rows.scores
        return np.zeros(len(scores), bool) if self.cut is None else scores >= self.cut

    def _as_observed(self, study: Study, alert_cost: float, prevalence: Limits | None) -> list[float]:
        """One class has costs only at its own prevalence, and nothing bounds what the other's would be."""
        cells, amounts = study.cells, self.losses.amounts
        if prevalence is not None:
            return [np.nan] * len(COSTS)
        if cells.positive:
            cost, nobody = map(self.losses.mean, (np.where(self._flagged, alert_cost, amounts), amounts))
        else:
            cost, nobody = alert_cost * cells.fp / cells.negative, 0.0
        return [cost, nobody, nobody - cost]

    def limits(
        self, design: Design, study: Study, alert_cost: float, prevalence: Limits | None, level: float
    ) -> list[Limits]:
        """For each of `COSTS`: MOVER on the positives' mean, the false positive rate and the prevalence."""
        if not (study.cells.positive and study.cells.negative):
            return [Limits(value, np.nan, np.nan) for value in self._as_observed(study, alert_cost, prevalence)]
        amounts, ceiling, table = self.losses.amounts, self.losses.ceiling, design.effective(study, level)
        fpr = table_intervals.rate(table, "fpr", level)
        # The three errors may go together, in either direction.
        stretch = np.sqrt(1 + abs(table.correlation) + (table.with_prevalence if prevalence is None else 0))
        share = prevalence or table_intervals.rate(table, "prevalence", level)
        # A positive that the sample lacks, flagged or missed.
        unseen = max(study.unseen_weights()[::2]) if study.squares else 1.0

        def total(values: Array, least: float, most: float, alarm: float) -> Limits:
            effect = design.mean_effect(study, self.losses.rows, values, level)
            mean = self.losses.limits(values, least, most, effect, unseen, level)
            value = per_row(share.value, mean.value, alarm * fpr.value)
            moved = [
                per_row(share.value, np.array(mean), alarm * fpr.value),
                per_row(share.value, mean.value, alarm * np.array(fpr)),
                per_row(np.array(share), mean.value, alarm * fpr.value),
            ]
            fall, rise = (stretch * np.linalg.norm(end(moved, axis=1) - value) for end in (np.min, np.max))
            return Limits(value, np.maximum(value - fall, min(least, 0)), value + rise)

        nobody = total(amounts, 0, ceiling, 0)
        if self.cut is None:
            return [nobody, nobody, Limits(0, 0, 0)]
        return [
            total(np.where(self._flagged, alert_cost, amounts), 0, max(ceiling, alert_cost), alert_cost),
            nobody,
            total(self._flagged * (amounts - alert_cost), -alert_cost, max(ceiling - alert_cost, 0), -alert_cost),
        ]

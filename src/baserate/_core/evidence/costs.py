"""The expected cost of a cut-off, and the difference between the costs of two on the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from baserate._core.designs.design import Design
from baserate._core.estimate import Confidence
from baserate._formulas import table_intervals
from baserate._formulas.losses import MissCosts, class_mean, in_population
from baserate._formulas.paired import JointResults, flags
from baserate._formulas.parallel import Array
from baserate._formulas.proportions import Limits
from baserate._formulas.tally import Study

COSTS = ("expected_cost", "expected_cost_flagging_nobody", "expected_saving")
COST = COSTS[0]


@dataclass(frozen=True, eq=False)
class CostsAtCutOff:
    """The cost of missing each positive, and the cut-off that flags them. A `cut` of None flags nobody."""

    losses: MissCosts
    cut: float | None

    @property
    def flagged(self) -> Array:
        return flags(self.losses.rows.scores, self.cut)

    def _of_one_class(self, study: Study, alert_cost: float, prevalence: Limits | None) -> list[float]:
        """Return the observed costs of a sample with one class, or NaN at any prevalence but its own."""
        cells, amounts = study.cells, self.losses.amounts
        if prevalence is not None:
            return [np.nan] * len(COSTS)
        if cells.positive:
            cost, nobody = map(self.losses.mean, (np.where(self.flagged, alert_cost, amounts), amounts))
        else:
            cost, nobody = alert_cost * cells.fp / cells.negative, 0.0
        return [cost, nobody, nobody - cost]

    def limits(
        self, design: Design, study: Study, alert_cost: float, prevalence: Limits | None, level: float
    ) -> list[Limits]:
        """For each of `COSTS`: MOVER on the positives' mean, the false positive rate and the prevalence."""
        if not (study.cells.positive and study.cells.negative):
            return [Limits(value, np.nan, np.nan) for value in self._of_one_class(study, alert_cost, prevalence)]
        amounts, ceiling, table = self.losses.amounts, self.losses.ceiling, design.effective(study, level)
        fpr = table_intervals.rate(table, "fpr", level)
        # The weight of a positive that the sample may have missed, whether flagged or not.
        flagged, cleared = design.unseen_positives(study)

        def total(values: Array, least: float, most: float, alarm: float) -> Limits:
            effect = design.mean_design_effect(study, self.losses.rows, values, level)
            mean = class_mean(self.losses.rows, values, least, most, effect, max(flagged, cleared), level)
            if alarm < 0 < mean.value:
                # A positive that is not flagged saves nothing, so only a flagged one can raise the saving.
                mean = mean._replace(
                    high=class_mean(self.losses.rows, values, least, most, effect, flagged, level).high
                )
            found = in_population(mean, fpr.times(alarm), table, prevalence, level)
            return found._replace(low=np.maximum(found.low, min(least, 0)))

        nobody = total(amounts, 0, ceiling, 0)
        if self.cut is None:
            return [nobody, nobody, Limits(0, 0, 0)]
        saved = np.where(self.flagged, amounts - alert_cost, 0)
        return [
            total(np.where(self.flagged, alert_cost, amounts), 0, max(ceiling, alert_cost), alert_cost),
            nobody,
            total(saved, -alert_cost, max(ceiling - alert_cost, 0), -alert_cost),
        ]


def paired_cost(
    design: Design,
    results: JointResults,
    sides: Sequence[CostsAtCutOff],
    alert_cost: float,
    prevalence: Limits | None,
    level: float,
) -> Limits:
    """Return one cut-off's cost per row minus another's. Both `sides` have the same positives, in one order."""
    ranked, losses, (first, second) = results.ranked, sides[0].losses, (each.flagged for each in sides)
    study = ranked.tally.study_at(ranked.tally.steps.size)
    gains = (first.astype(np.int8) - second) * (alert_cost - losses.amounts)
    # An unseen large amount matters only if the two disagree about it.
    most = max(
        np.abs(gains).max(), losses.ceiling * losses.mean(first != second), losses.mean(losses.amounts), alert_cost
    )
    effect, unseen = design.mean_design_effect(study, losses.rows, gains, level), max(design.unseen_positives(study))
    positive = class_mean(losses.rows, gains, -most, most, effect, unseen, level)
    negative = design.paired_rate(ranked, 1, *results.flagged[1], Confidence(level), 0).limits.times(alert_cost)
    return in_population(positive, negative, design.effective(study, level), prevalence, level)

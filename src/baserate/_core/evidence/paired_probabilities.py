"""The difference between two scores' Brier scores, or their net benefits, on the same rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from baserate._core.base_rate import BaseRate
from baserate._core.designs.design import Design
from baserate._core.estimate import Confidence, DifferenceTest
from baserate._core.evidence.probabilities import as_judged, cuts_for
from baserate._formulas import differences
from baserate._formulas.calibration import threshold_odds
from baserate._formulas.losses import class_mean, in_population
from baserate._formulas.paired import RankedScore
from baserate._formulas.parallel import Array
from baserate._formulas.proportions import Limits, z_from
from baserate._wording import checks

OF_PROBABILITIES = ("brier", "net_benefit")


@dataclass(frozen=True)
class ProbabilityMeasure:
    """The Brier score or, with a `risk_threshold`, the net benefit there. The probabilities may be shifted first."""

    risk_threshold: float | None
    training_prevalence: float | None

    @classmethod
    def of(cls, risk_threshold: Any, training_prevalence: Any) -> "ProbabilityMeasure":
        given = {"risk_threshold": risk_threshold, "training_prevalence": training_prevalence}
        return cls(*(None if each is None else checks.share(name, each, ends=False) for name, each in given.items()))

    @property
    def key(self) -> str:
        return "brier" if self.risk_threshold is None else "net_benefit"


def paired_mover(limits: Limits, null: float, level: float) -> DifferenceTest:
    """Make a test that agrees with these limits. Limits that are all 0 are those of two tests that never differ."""
    tails = differences.normal_tails(z_from(limits, null, level)) if any(limits) else (null <= 0, null >= 0)
    return DifferenceTest(limits, tails, "paired_mover")


def _squared_errors(design: Design, ranked: RankedScore, risks: list[list[Array]], level: float) -> list[Limits]:
    """Return each class's mean difference in squared error."""
    study, found = ranked.tally.study_at(ranked.tally.steps.size), []
    for side, (rows, outcome) in enumerate(zip(ranked.by_class, (1, 0), strict=True)):
        gaps, if_mistaken = ((outcome - a) ** 2 - (outcome - b) ** 2 for a, b in (risks[side], risks[1 - side]))
        # A subject who was not sampled may look like one of the other class.
        most = max(np.abs(gaps).max(), np.quantile(np.abs(if_mistaken), 0.75))
        effect = design.mean_design_effect(study, rows, gaps, level)
        unseen = 0.0 if side else max(design.unseen_positives(study))
        found.append(class_mean(rows, gaps, -most, most, effect, unseen, level))
    return found


def difference(
    design: Design,
    pair: tuple[RankedScore, RankedScore],
    measure: ProbabilityMeasure,
    prevalence: BaseRate,
    confidence: Confidence,
) -> Limits:
    """Return the first score's measure minus the second's, by MOVER on the paired differences in each class."""
    ranked, level, source = pair[0], confidence.level, measure.training_prevalence
    by_class = list(zip(*([side.scores for side in each.by_class] for each in pair), strict=True))
    risks = [[as_judged(scores, source, prevalence) for scores in both] for both in by_class]
    if all(np.array_equal(a, b) for a, b in risks):
        return Limits(0, 0, 0)
    if measure.risk_threshold is None:
        positive, negative = _squared_errors(design, ranked, risks, level)
    else:
        threshold = np.array(measure.risk_threshold)
        cuts = [cuts_for(threshold, scores, source) for scores in by_class[0]]
        positive, negative = (
            design.paired_rate(ranked, side, (a >= cuts[0]) ^ side, (b >= cuts[1]) ^ side, Confidence(level), 0).limits
            for side, (a, b) in zip((False, True), risks, strict=True)
        )
        negative = negative.times(threshold_odds(threshold))
    table = design.effective(ranked.tally.study_at(ranked.tally.steps.size), level)
    return in_population(positive, negative, table, prevalence.limits(confidence), level)

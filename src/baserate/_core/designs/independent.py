"""The design in which every row is a subject, drawn independently and with the same chance as the rest of its class."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from types import MappingProxyType

import numpy as np

from baserate._core.designs.design import Design
from baserate._core.estimate import Confidence, DifferenceTest
from baserate._formulas import delong, differences, joint, optimism, paired, prevalence, resampling, table_intervals
from baserate._formulas.caches import RandomStream
from baserate._formulas.linked import LinkedRows
from baserate._formulas.measures import Cells
from baserate._formulas.paired import RankedScore
from baserate._formulas.parallel import Array
from baserate._formulas.prevalence import SurveyPrevalence
from baserate._formulas.proportions import Limits
from baserate._formulas.resampling import ProgressCallback, Statistic
from baserate._formulas.table_intervals import EffectiveTable
from baserate._formulas.tally import Study, Tally
from baserate._formulas.thresholds import Rule
from baserate._wording.messages import Message, Note, msg

NO_VARIANCE = Note(
    "no_interval",
    msg(
        "The difference in ROC area has no variance that these rows can estimate, so it has no interval and no p value."
    ),
)


class Independent(Design):
    """Independent, unweighted rows. The other designs override what differs."""

    counts_are_exact = True
    cells_heading = msg("in the study")
    description: tuple[Message, ...] = ()
    assumption = msg("Intervals assume independent rows.")
    area_methods: Mapping[str, tuple[str, ...]] = MappingProxyType(
        {
            "roc_auc": ("modified_newcombe", "newcombe", "delong", "bootstrap"),
            **dict.fromkeys(("partial_auc", "average_precision", "pr_auc"), ("dirichlet", "bootstrap")),
        }
    )
    paired_roc_methods: tuple[str, ...] = ("delong",)
    paired_rate_methods: tuple[str, ...] = ("tango", "mcnemar")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self)

    def __hash__(self) -> int:
        return hash(type(self))

    def asks_for_bootstrap(self, confidence: Confidence) -> bool:
        return any(confidence.pick(methods) == "bootstrap" for methods in self.area_methods.values())

    def check(self, confidence: Confidence) -> None:
        """Every method is sound here."""

    def table_methods(self, name: str, cohort: bool) -> tuple[str, ...]:
        return table_intervals.methods(name, cohort)

    def calibration_methods(self, of_line_in_cohort: bool, rows: LinkedRows | None) -> tuple[str, ...]:
        return ("wald", "dirichlet") if of_line_in_cohort and self.counts_are_exact else ("dirichlet",)

    def effective(self, study: Study, level: float) -> EffectiveTable:
        return EffectiveTable.of(study)

    def table_limits(self, study: Study, name: str, prevalence: Limits | None, level: float, method: str) -> Limits:
        return table_intervals.interval(self.effective(study, level), name, prevalence, level, method)

    def running_weights(self, tally: Tally, stream: RandomStream, draws: int, confidence: Confidence) -> list[Array]:
        return resampling.running_weights(tally, confidence.draw_cache, stream, draws)

    def extra_weights(self, tally: Tally, level: float) -> Array:
        """Return the weights of the extra subject that each class gets in a draw: see `resampling.scale_extras`."""
        return np.transpose([tally.typical_weights()] * 2)

    def single_score_extra_weights(self, tally: Tally, level: float) -> Array:
        """Return `extra_weights` for the intervals of one score, as opposed to those of a difference."""
        return self.extra_weights(tally, level)

    def optimism(self, tally: Tally, rule: Rule, corner: int, confidence: Confidence) -> optimism.Optimism:
        draw = partial(
            self.running_weights, stream=RandomStream.POISSON, draws=optimism.RESAMPLES, confidence=confidence
        )
        return optimism.optimism(tally, rule, corner, draw)

    def heaviest_rows(self, tally: Tally) -> tuple[float, float]:
        """Return the weights of a misclassified positive and negative that the sample may have missed."""
        return 1.0, 1.0

    def unseen_variance(self, tally: Tally, area: float) -> float:
        return delong.unseen_variance(tally, area, self.heaviest_rows(tally))

    def roc_variance(self, tally: Tally, area: float, level: float) -> float:
        return delong.variance(tally, area) + self.unseen_variance(tally, area)

    def roc_limits(self, tally: Tally, area: float, level: float, method: str) -> Limits:
        if method == "delong":
            return delong.wald(area, delong.variance(tally, area), level)
        if method == "newcombe":
            return delong.newcombe(area, *tally.effective_sizes(), level)
        return delong.modified_newcombe(area, self.roc_variance(tally, area, level), *tally.effective_sizes(), level)

    def resample(
        self,
        tally: Tally,
        method: str,
        statistics: Sequence[Statistic],
        draws: int,
        confidence: Confidence,
        advance: ProgressCallback,
    ) -> list[Array]:
        if method == "bootstrap":
            return resampling.bootstrap(tally, statistics, draws, confidence.draw_cache, advance)
        totals = self.running_weights(tally, RandomStream.GAMMA, draws, confidence)
        ends = self.single_score_extra_weights(tally, confidence.level)
        return resampling.dirichlet(tally, totals, ends, statistics, confidence.draw_cache, advance)

    def shared_weights(
        self, members: Sequence[joint.JointScore], draws: int, confidence: Confidence
    ) -> joint.WeightSampler:
        return joint.subject_weights(members, draws, confidence.draw_cache)

    def resample_together(
        self,
        members: Sequence[joint.JointScore],
        statistics: Sequence[Statistic],
        draws: int,
        confidence: Confidence,
        advance: ProgressCallback,
    ) -> list[list[Array]]:
        ends = [self.extra_weights(member.ranked.tally, confidence.level) for member in members]
        draw = self.shared_weights(members, draws, confidence)
        return joint.dirichlet(members, draw, ends, statistics, draws, confidence.draw_cache, advance)

    def prepare_pairs(self, pairs: Sequence[tuple[RankedScore, RankedScore]]) -> None:
        paired.delong_variances(pairs)

    def paired_variance(self, first: RankedScore, second: RankedScore, level: float, method: str) -> float:
        return paired.delong_variances([(first, second)])[0]

    def paired_roc(
        self,
        first: RankedScore,
        second: RankedScore,
        areas: tuple[float, float],
        level: float,
        method: str,
        null: float,
    ) -> DifferenceTest:
        variance = self.paired_variance(first, second, level, method)
        if method != "delong" and not paired.rank_alike(first, second):
            variance += sum(map(self.unseen_variance, (first.tally, second.tally), areas))
        value = areas[0] - areas[1]
        if not variance > 0:
            return DifferenceTest.without_interval(value, method, NO_VARIANCE, math.nan)
        z = (value - null) / math.sqrt(variance)
        return DifferenceTest(delong.wald(value, variance, level, floor=-1), differences.normal_tails(z), method, z)

    def rate_design_effect(self, ranked: RankedScore, side: int, gains: Array, level: float) -> float:
        """Return the design effect on a difference in one class's rate, or NaN if it cannot be estimated."""
        return 1.0

    def paired_rate(
        self, ranked: RankedScore, side: int, first: Array, second: Array, confidence: Confidence, null: float
    ) -> DifferenceTest:
        level, method = confidence.level, self.paired_rate_methods[0]
        counts = differences.discordant(ranked.by_class[side], first, second, self.heaviest_rows(ranked.tally)[side])
        effect = self.rate_design_effect(ranked, side, first.astype(np.int8) - second, level)
        only_first, only_second, total = (count / effect for count in counts)
        value, effective = (counts[0] - counts[1]) / counts[2], (only_first, only_second, total)
        if not null and confidence.pick(self.paired_rate_methods) == "mcnemar":
            limits = differences.bonett_price(*effective, level)
            tails = differences.mcnemar_tails(only_first, only_second)
            return DifferenceTest(limits._replace(value=value), tails, method.replace("tango", "mcnemar"))
        z_against = partial(differences.tango, *effective)
        z = float(z_against(null))
        return DifferenceTest(differences.invert_test(z_against, value, level), differences.normal_tails(z), method, z)

    def weight_per_subject(self, ranked: RankedScore, side: int, first: Array, second: Array, level: float) -> float:
        rows = ranked.by_class[side]
        total = differences.discordant(rows, first, second, self.heaviest_rows(ranked.tally)[side])[2]
        each = first.astype(np.int8), second.astype(np.int8)
        effect = np.max([self.rate_design_effect(ranked, side, values, level) for values in (*each, each[0] - each[1])])
        return float(sum(rows.split(first)) / total * effect)

    def survey(self, study: Study, cells: Cells, positives: int, tested: int) -> SurveyPrevalence:
        # The two rates are drawn independently, so allow for a correlation of either sign by a design effect.
        table = self.effective(study, Confidence.level)
        table = table.with_design_effect(1 + abs(table.correlation))
        counts = tuple((float(hit), float(miss)) for hit, miss in map(table.counts, ("sensitivity", "specificity")))
        return SurveyPrevalence(positives, tested, cells, study, counts)

    def prevalence_from_scores(self, tally: Tally, scores: Array) -> prevalence.ReferencePrevalence:
        return prevalence.prevalence_from_reference(tally, scores)

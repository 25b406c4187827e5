"""The design in which every row is a subject, drawn independently and with the same chance as the rest of its class."""

import math
from collections.abc import Sequence
from functools import partial
from types import MappingProxyType

import numpy as np

from baserate._evidence.design import Design
from baserate._evidence.estimate import Confidence
from baserate._evidence.hypothesis import Tested
from baserate._stats import delong, joint, optimism, paired, reference, resampling, score_tests, table_intervals
from baserate._stats.blocks import Array
from baserate._stats.dice import Stream
from baserate._stats.measures import Cells
from baserate._stats.paired import Ranked
from baserate._stats.prevalence import Surveyed
from baserate._stats.proportions import Limits
from baserate._stats.resampling import Advance, Statistic
from baserate._stats.table_intervals import Effective
from baserate._stats.tally import Study, Tally
from baserate._stats.thresholds import Rule
from baserate._text.messages import Message, msg
from baserate._text.note import Note

NO_VARIANCE = Note(
    "no_interval",
    msg(
        "The difference in ROC area has no variance that these rows can estimate, so it has no interval and no p value."
    ),
)


class Independent(Design):
    counts_are_exact = True
    cells_heading = msg("in the study")
    description: tuple[Message, ...] = ()
    assumption = msg("Intervals assume independent rows.")
    area_methods = MappingProxyType(
        {
            "roc_auc": ("newcombe", "delong", "bootstrap"),
            **dict.fromkeys(("partial_auc", "average_precision", "pr_auc"), ("dirichlet", "bootstrap")),
        }
    )
    paired_roc_methods: tuple[str, ...] = ("delong",)
    paired_rate_methods: tuple[str, ...] = ("tango", "mcnemar")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self)

    def __hash__(self) -> int:
        return hash(type(self))

    def names_bootstrap(self, confidence: Confidence) -> bool:
        return any(confidence.pick(methods) == "bootstrap" for methods in self.area_methods.values())

    def check(self, confidence: Confidence) -> None:
        """Every method is sound here."""

    def table_methods(self, name: str, cohort: bool) -> tuple[str, ...]:
        return table_intervals.methods(name, cohort)

    def effective(self, study: Study, level: float) -> Effective:
        return Effective.of(study)

    def table_limits(self, study: Study, name: str, prevalence: Limits | None, level: float, method: str) -> Limits:
        return table_intervals.interval(self.effective(study, level), name, prevalence, level, method)

    def running_weights(self, tally: Tally, stream: Stream, draws: int, confidence: Confidence) -> list[Array]:
        return resampling.running_weights(tally, confidence.dice, stream, draws)

    def extra_weights(self, tally: Tally, level: float) -> Array:
        """How much each class's next subject might weigh, as `resampling.weighed` takes it."""
        return np.transpose([tally.typical_weights()] * 2)

    def unseen_ends(self, tally: Tally, level: float) -> Array:
        """`extra_weights`, as one score's own intervals take them."""
        return self.extra_weights(tally, level)

    def optimism(self, tally: Tally, rule: Rule, corner: int, confidence: Confidence) -> optimism.Optimism:
        draw = partial(self.running_weights, stream=Stream.POISSON, draws=optimism.RESAMPLES, confidence=confidence)
        return optimism.optimism(tally, rule, corner, draw)

    def heaviest_rows(self, tally: Tally) -> tuple[float, float]:
        """The weight of a misjudged positive, and of a misjudged negative, that the sample may have missed."""
        return 1.0, 1.0

    def unseen_variance(self, tally: Tally, area: float) -> float:
        return delong.unseen_variance(tally, area, self.heaviest_rows(tally))

    def roc_variance(self, tally: Tally, area: float, level: float) -> float:
        return delong.variance(tally, area) + self.unseen_variance(tally, area)

    def roc_limits(self, tally: Tally, area: float, level: float, method: str) -> Limits:
        if method == "delong":
            return delong.wald(area, delong.variance(tally, area), level)
        return delong.newcombe(area, self.roc_variance(tally, area, level), *tally.effective_sizes(), level)

    def resample(
        self,
        tally: Tally,
        method: str,
        statistics: Sequence[Statistic],
        draws: int,
        confidence: Confidence,
        advance: Advance,
    ) -> list[Array]:
        if method == "bootstrap":
            return resampling.bootstrap(tally, statistics, draws, confidence.dice, advance)
        totals = self.running_weights(tally, Stream.GAMMA, draws, confidence)
        ends = self.unseen_ends(tally, confidence.level)
        return resampling.dirichlet(tally, totals, ends, statistics, confidence.dice, advance)

    def shared_weights(self, members: Sequence[joint.Member], draws: int, confidence: Confidence) -> joint.Drawer:
        return joint.subject_weights(members, draws, confidence.dice)

    def resample_together(
        self,
        members: Sequence[joint.Member],
        statistics: Sequence[Statistic],
        draws: int,
        confidence: Confidence,
        advance: Advance,
    ) -> list[list[Array]]:
        ends = [self.extra_weights(member.ranked.tally, confidence.level) for member in members]
        draw = self.shared_weights(members, draws, confidence)
        return joint.dirichlet(members, draw, ends, statistics, draws, confidence.dice, advance)

    def paired_variance(
        self, first: Ranked, second: Ranked, areas: tuple[float, float], level: float, method: str
    ) -> float:
        return paired.delong_variance(first, second, areas[0] - areas[1])

    def paired_roc(
        self, first: Ranked, second: Ranked, areas: tuple[float, float], level: float, method: str, null: float
    ) -> Tested:
        variance = self.paired_variance(first, second, areas, level, method)
        if method != "delong" and not paired.rank_alike(first, second):
            variance += sum(map(self.unseen_variance, (first.tally, second.tally), areas))
        value = areas[0] - areas[1]
        if not variance > 0:
            return Tested(Limits(value, math.nan, math.nan), (math.nan, math.nan), method, math.nan, (NO_VARIANCE,))
        z = (value - null) / math.sqrt(variance)
        return Tested(delong.wald(value, variance, level, floor=-1), paired.normal_tails(z), method, z)

    def rate_effect(self, ranked: Ranked, side: int, gains: Array, level: float) -> float:
        """The design effect of a difference in one class's rate. NaN if it cannot be told."""
        return 1.0

    def paired_rate(
        self, ranked: Ranked, side: int, first: Array, second: Array, confidence: Confidence, null: float
    ) -> Tested:
        level, method = confidence.level, self.paired_rate_methods[0]
        counts = paired.discordant(ranked.by_class[side], first, second, self.heaviest_rows(ranked.tally)[side])
        effect = self.rate_effect(ranked, side, first.astype(np.int8) - second, level)
        only_first, only_second, total = (count / effect for count in counts)
        value, effective = (counts[0] - counts[1]) / counts[2], (only_first, only_second, total)
        if not null and confidence.pick(self.paired_rate_methods) == "mcnemar":
            limits, tails = paired.bonett_price(*effective, level), paired.mcnemar_tails(only_first, only_second)
            return Tested(limits._replace(value=value), tails, method.replace("tango", "mcnemar"))
        z_against = partial(score_tests.tango, *effective)
        z = float(z_against(null))
        return Tested(score_tests.inverted(z_against, value, level), paired.normal_tails(z), method, z)

    def paired_unit(self, ranked: Ranked, side: int, first: Array, second: Array, level: float) -> float:
        rows = ranked.by_class[side]
        total = paired.discordant(rows, first, second, self.heaviest_rows(ranked.tally)[side])[2]
        each = first.astype(np.int8), second.astype(np.int8)
        effect = np.max([self.rate_effect(ranked, side, values, level) for values in (*each, each[0] - each[1])])
        return float(sum(rows.split(first)) / total * effect)

    def survey(self, study: Study, cells: Cells, positives: int, tested: int) -> Surveyed:
        # The two rates are drawn apart, and some measure suffers from a correlation of either sign.
        table = self.effective(study, Confidence.level)
        table = table.shrunk(1 + abs(table.correlation))
        counts = map(table.counts, ("sensitivity", "specificity"))
        return Surveyed(positives, tested, cells, study, tuple((float(hit), float(miss)) for hit, miss in counts))

    def as_reference(self, tally: Tally, scores: Array) -> reference.Referenced:
        return reference.referenced(tally, scores)

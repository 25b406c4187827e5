"""The design in which every row is a subject, drawn independently and with the same chance as the rest of its class."""

import math
from collections.abc import Sequence
from types import MappingProxyType

from baserate._evidence.design import Design, PairedTest
from baserate._evidence.estimate import Confidence
from baserate._stats import delong, joint, optimism, paired, reference, resampling, table_intervals
from baserate._stats.blocks import Array
from baserate._stats.counting import ClassRows
from baserate._stats.measures import Cells
from baserate._stats.paired import Ranked
from baserate._stats.prevalence import Surveyed
from baserate._stats.proportions import Limits
from baserate._stats.resampling import Advance, Statistic
from baserate._stats.tally import Study, Tally
from baserate._stats.thresholds import Rule
from baserate._text.messages import Message, msg
from baserate._text.note import Note

_RESAMPLING = {"dirichlet": resampling.dirichlet, "bootstrap": resampling.bootstrap}
_NO_VARIANCE = Note(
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
            **dict.fromkeys(("partial_auc", "average_precision", "pr_auc"), tuple(_RESAMPLING)),
        }
    )
    paired_roc_methods: tuple[str, ...] = ("delong",)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self)

    def __hash__(self) -> int:
        return hash(type(self))

    def check(self, confidence: Confidence) -> None:
        """Every method is sound here."""

    def table_methods(self, name: str, cohort: bool) -> tuple[str, ...]:
        return table_intervals.methods(name, cohort)

    def table_limits(self, study: Study, name: str, prevalence: Limits | None, level: float, method: str) -> Limits:
        return table_intervals.interval(study, name, prevalence, level, method)

    def optimism(self, tally: Tally, rule: Rule, corner: int, confidence: Confidence) -> optimism.Optimism:
        return optimism.optimism(tally, rule, corner, confidence.dice)

    def unseen_variance(self, tally: Tally, area: float) -> float:
        """What a ROC area's variance may hold beyond DeLong's estimate of it."""
        return 0.0

    def roc_limits(self, tally: Tally, area: float, level: float, method: str) -> Limits:
        variance = delong.variance(tally, area)
        if method == "delong":
            return delong.wald(area, variance, level)
        return delong.newcombe(area, variance + self.unseen_variance(tally, area), *tally.effective_sizes(), level)

    def resample(
        self,
        tally: Tally,
        method: str,
        statistics: Sequence[Statistic],
        draws: int,
        confidence: Confidence,
        advance: Advance,
    ) -> list[Array]:
        return _RESAMPLING[method](tally, statistics, draws, confidence.dice, advance)

    def resample_together(
        self,
        members: Sequence[joint.Member],
        statistics: Sequence[Statistic],
        draws: int,
        confidence: Confidence,
        advance: Advance,
    ) -> list[list[Array]]:
        return joint.dirichlet(members, statistics, draws, confidence.dice, advance)

    def paired_roc(
        self, first: Ranked, second: Ranked, areas: tuple[float, float], level: float, method: str
    ) -> PairedTest:
        value = areas[0] - areas[1]
        variance = paired.delong_variance(first, second, value)
        if method != "delong" and not paired.rank_alike(first, second):
            variance += sum(map(self.unseen_variance, (first.tally, second.tally), areas))
        if not variance > 0:
            return PairedTest(
                Limits(value, math.nan, math.nan), (math.nan, math.nan), method, math.nan, (_NO_VARIANCE,)
            )
        z = value / math.sqrt(variance)
        return PairedTest(delong.wald(value, variance, level, floor=-1), paired.normal_tails(z), method, z)

    def paired_rate(self, side: ClassRows, first: Array, second: Array, level: float) -> PairedTest:
        only_first, only_second = paired.discordant(side, first, second)
        limits = paired.bonett_price(only_first, only_second, side.rows, level)
        return PairedTest(limits, paired.mcnemar_tails(only_first, only_second), "mcnemar")

    def survey(self, study: Study, cells: Cells, positives: int, tested: int) -> Surveyed:
        return Surveyed(positives, tested, cells, study)

    def as_reference(self, tally: Tally, scores: Array) -> reference.Referenced:
        return reference.referenced(tally, scores)

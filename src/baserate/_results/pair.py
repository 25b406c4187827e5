"""Two scores on the subjects that have both, and the tests of their differences."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from baserate._results.area_intervals import Area, small_class_notes
from baserate._results.estimate import Confidence, Difference
from baserate._results.note import Note
from baserate._results.observed import Observed
from baserate._results.prevalence import Setting
from baserate._stats import delong, paired, resampling
from baserate._stats.blocks import BLOCK, in_parallel
from baserate._stats.counting import Sample
from baserate._stats.proportions import Limits
from baserate._stats.table_intervals import WIDENED, hull, percentiles
from baserate._text.messages import msg
from baserate._text.progress import progress

_NO_VARIANCE = Note(
    "no_interval",
    msg(
        "The difference in ROC area has no variance that these rows can estimate, so it has no interval and no p value."
    ),
)
_WEIGHTED = Note(
    "no_interval",
    msg("McNemar's test needs plain counts, so with sampling weights there is no interval and no p value."),
)
_ALIKE = Note(
    "same_ranking", msg("Two scores rank every subject alike, so they are taken as one test, and differ by exactly 0.")
)


def roc_methods(score: Observed) -> tuple[str, ...]:
    """The tests of a difference in ROC area, the default first."""
    return ("delong" + WIDENED, "delong") if score.tally.squares else ("delong",)


@dataclass(frozen=True, eq=False)
class Pair:
    """Both hold the same subjects in the same order. Differences are first minus second."""

    first: Observed
    second: Observed
    notes: tuple[Note, ...]

    @cached_property
    def _samples(self) -> tuple[tuple[Sample, Sample], tuple[Sample, Sample]]:
        return self.first.rows(msg("A paired test")), self.second.rows(msg("A paired test"))

    def setting(self, setting: Setting) -> Setting:
        """A cohort's prevalence is that of the shared rows."""
        steps = self.first.tally.steps
        return Setting.of_sample(steps.positive, steps.negative) if setting.cohort else setting

    def _ranked(self) -> tuple[paired.Ranked, paired.Ranked]:
        sides = list(zip((self.first.tally, self.second.tally), self._samples, strict=True))
        many = self.first.tally.steps.size > BLOCK
        first, second = in_parallel(lambda side: paired.Ranked.of(*side), sides, worthwhile=many)
        return first, second

    def _difference(
        self,
        limits: Limits,
        method: str,
        confidence: Confidence,
        pvalue: float,
        z: float | None = None,
        notes: Sequence[Note] = (),
    ) -> Difference:
        value, low, high = map(float, limits)
        return Difference(
            value=value,
            low=min(low, value),
            high=max(high, value),
            method=method,
            confidence_level=confidence.level,
            notes=(*self.notes, *notes),
            pvalue=float(pvalue),
            statistic=z,
            n_positive=self.first.tally.n_positive,
            n_negative=self.first.tally.n_negative,
        )

    def roc_auc(self, alternative: str, confidence: Confidence) -> Difference:
        value, ranked = self.first.roc_auc - self.second.roc_auc, self._ranked()
        variance = paired.delong_variance(*ranked, self._samples[0], value)
        method = confidence.pick(roc_methods(self.first))
        if method.endswith(WIDENED) and not paired.rank_alike(*ranked, self._samples):
            variance += sum(delong.unseen_variance(score.tally, score.roc_auc) for score in (self.first, self.second))
        if not variance > 0:
            limits = Limits(value, math.nan, math.nan)
            return self._difference(limits, method, confidence, math.nan, math.nan, [_NO_VARIANCE])
        z = value / math.sqrt(variance)
        limits = delong.wald(value, variance, confidence.level, floor=-1)
        pvalue = paired.pvalue(*paired.normal_tails(z), alternative)
        return self._difference(limits, method, confidence, pvalue, z, small_class_notes(self.first.tally))

    def average_precision(
        self, settings: Sequence[Setting], alternative: str, confidence: Confidence
    ) -> list[Difference]:
        """The difference at each prevalence, from one set of draws."""
        ranked = self._ranked()
        if paired.rank_alike(*ranked, self._samples):
            return [self._difference(Limits(0, 0, 0), "dirichlet", confidence, 1, notes=[_ALIKE])] * len(settings)
        areas = [Area("average_precision", self.setting(setting)) for setting in settings]
        groups = [area.statistics(self.first.tally, confidence, resampling.DIRICHLET_DRAWS) for area in areas]
        statistics = [statistic for group in groups for statistic in group]
        with progress(msg("Resampling for the comparison"), 1) as advance:
            merged, drawn = paired.dirichlet(*ranked, self._samples[0], statistics, confidence.seed, advance)
        draws, found = iter(drawn), []
        for area, group in zip(areas, groups, strict=True):
            value = area.exactly(self.first.tally) - area.exactly(self.second.tally)
            shift = value - (area.exactly(merged[0]) - area.exactly(merged[1]))
            apart = paired.separateness(merged, area.setting.value)
            shifted = [np.clip(next(draws) @ [1 - apart, apart] + shift, -1, 1) for _ in group]
            limits = hull(*(percentiles(value, each, confidence.level) for each in shifted))
            pvalue = max(paired.pvalue(*paired.draw_tails(each), alternative) for each in shifted)
            found.append(self._difference(limits, "dirichlet", confidence, pvalue))
        return found

    def rate(self, name: str, thresholds: tuple[float, float], alternative: str, confidence: Confidence) -> Difference:
        """McNemar's exact test of sensitivity or specificity."""
        among = 0 if name == "sensitivity" else 1
        first, second = (
            (samples[among].scores >= score.scale.cut(threshold)) == (name == "sensitivity")
            for score, samples, threshold in zip((self.first, self.second), self._samples, thresholds, strict=True)
        )
        only_first, only_second = paired.discordant(self._samples[0][among], first, second)
        tally = self.first.tally
        total = (tally.steps.positive, tally.steps.negative)[among]
        if tally.squares:
            limits = Limits((only_first - only_second) / total, math.nan, math.nan)
            return self._difference(limits, "mcnemar", confidence, math.nan, notes=[_WEIGHTED])
        limits = paired.bonett_price(only_first, only_second, total, confidence.level)
        return self._difference(
            limits, "mcnemar", confidence, paired.pvalue(*paired.mcnemar_tails(only_first, only_second), alternative)
        )

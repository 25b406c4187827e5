"""Two tests' results on the same rows, at cut-offs that were fixed in advance."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from baserate._evidence.base_rate import BaseRate, SampleId
from baserate._evidence.design import Design
from baserate._evidence.estimate import Confidence
from baserate._evidence.hypothesis import Tested
from baserate._stats import paired, paired_tables, proportions, resampling
from baserate._stats.blocks import Array
from baserate._stats.dice import Stream
from baserate._stats.proportions import Limits
from baserate._text.labels import label
from baserate._text.messages import msg
from baserate._text.note import Note

AT_CUT_OFFS = ("sensitivity", "specificity", *paired_tables.RATIOS)


@dataclass(frozen=True, eq=False)
class Calls:
    """`flagged` has, for the positives and for the negatives, each test's mask of the rows of `ranked`."""

    design: Design
    ranked: paired.Ranked
    flagged: list[tuple[Array, Array]]
    sample: SampleId
    confidence: Confidence

    @cached_property
    def counts(self) -> list[Array]:
        """Each class's four counts, as `paired_tables` takes them."""
        return [
            np.array([rows.split(mask)[0] for mask in paired_tables.patterns(*flagged)])
            for rows, flagged in zip(self.ranked.by_class, self.flagged, strict=True)
        ]

    @cached_property
    def _row_sizes(self) -> list[float]:
        return [
            self.design.paired_unit(self.ranked, side, *self.flagged[side], self.confidence.level) for side in (0, 1)
        ]

    @property
    def _effective(self) -> list[Array]:
        return [counts / size for counts, size in zip(self.counts, self._row_sizes, strict=True)]

    def test(self, measure: str, prevalence: BaseRate, null: float) -> Tested:
        if measure in paired_tables.RATIOS:
            return self._of_ratio(measure, prevalence, null)
        side = AT_CUT_OFFS.index(measure)
        first, second = (each == (side == 0) for each in self.flagged[side])
        return self.design.paired_rate(self.ranked, side, first, second, self.confidence, null)

    def _of_ratio(self, measure: str, prevalence: BaseRate, null: float) -> Tested:
        positives, negatives = (each.astype(float) for each in self.counts)
        value = float(paired_tables.gap(measure, positives, negatives, prevalence.value))
        if math.isnan(value + sum(self._row_sizes)):
            text = msg(
                "The difference in {measure} has no interval and no p value on these counts.", measure=label(measure)
            )
            limits = Limits(value, math.nan, math.nan)
            return Tested(limits, (math.nan, math.nan), "dirichlet", notes=(Note("no_interval", text),))
        limits, tails = paired.from_draws(value, self._draws(measure, prevalence), null, self.confidence.level)
        # Kosinski's test counts subjects, so those of both classes must count alike.
        cohort = prevalence.cohort and math.isclose(*self._row_sizes)
        method = self.confidence.pick(self.design.paired_methods(measure, cohort))
        if method != "dirichlet" and not null and 0 < prevalence.value < 1:
            z = (paired_tables.kosinski if method == "kosinski" else paired_tables.gu_pepe)(measure, *self._effective)
            if math.isfinite(z):
                return Tested(limits, paired.normal_tails(z), method, z)
        return Tested(limits, tails, "dirichlet")

    def _draws(self, measure: str, prevalence: BaseRate) -> list[Array]:
        """For each column of prevalences that the limits must span."""
        confidence = self.confidence
        size = resampling.enough_draws(paired_tables.DRAWS, confidence.level)
        rng = confidence.dice.generator(Stream.PAIRED_TABLES)
        drawn = [paired_tables.draw(rng, counts, size) for counts in self._effective]

        def own() -> Array:
            whole = self.design.effective(self.ranked.tally.study_at(0), confidence.level)
            cases, others = map(float, whole.counts("prevalence"))
            return proportions.draw(rng, cases, others, size)

        return [
            paired_tables.gap(measure, drawn[0], drawn[1], own() if column is None else column[:, 0])
            for column in prevalence.draws(self.sample, size, confidence)
        ]

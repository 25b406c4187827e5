"""Intervals along a curve: where one rate is held, whatever cut-off that takes."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from baserate._evidence.at_cut_off import Band
from baserate._evidence.base_rate import UNKNOWN, BaseRate, SampleId
from baserate._evidence.estimate import Confidence, Estimate, takes_prevalence_as_exact
from baserate._evidence.goals import READINGS
from baserate._stats import resampling
from baserate._stats.blocks import Array
from baserate._stats.crossing import Crossing
from baserate._stats.crossing import read as read_curves
from baserate._stats.measures import ALIASES, as_fraction, precision
from baserate._stats.table_intervals import hull, percentiles
from baserate._stats.tally import Tally
from baserate._stats.thresholds import BUDGET
from baserate._text import checks
from baserate._text.labels import label
from baserate._text.messages import Message, Option, bad_input, msg
from baserate._text.note import Note

if TYPE_CHECKING:
    from baserate._evidence.sampled import Sampled

Found = TypeVar("Found", bound=Estimate)

# Merged levels make a band jagged, which shows while the curve's own steps are still large.
_BAND_LEVELS, _FINE_LEVELS = 500, 20_000


_POINTS = {
    "sensitivity": msg("a sensitivity of {goal:exact}"),
    "specificity": msg("a specificity of {goal:exact}"),
    BUDGET: msg("a share flagged of {goal:exact}"),
}


@dataclass(frozen=True)
class Reading:
    """A measure at the point of the curve where the rate `held` equals `goal`. `prevalence` is for those that move."""

    measure: str
    held: str
    goal: float
    prevalence: BaseRate = UNKNOWN
    # The share of people who get a result, and so are on the curve. A budget is a share of all.
    decided: float = 1.0

    @classmethod
    def of(cls, measure: str, **points: float | None) -> "Reading | None":
        """From the options such as `at_specificity`, if any was given."""
        if all(goal is None for goal in points.values()):
            return None
        option, goal = checks.one_of(**points)
        held = option.removeprefix("at_")
        names = [name for name in (*READINGS[held], *ALIASES) if ALIASES.get(name, name) in READINGS[held]]
        if not isinstance(measure, str) or measure not in names:
            raise bad_input(
                "With {option}, the measure is one of {choices:list}, but {value:quote} arrived.",
                option=Option(option),
                choices=names,
                value=measure,
            )
        return cls(ALIASES.get(measure, measure), held, checks.share(option, goal, ends=False))

    def at(self, prevalence: BaseRate) -> "Reading":
        return replace(self, prevalence=prevalence) if self.measure == "ppv" or self.held == BUDGET else self

    def among_decided(self, evidence: "Sampled") -> "Reading":
        decided = evidence.decided_share(self.prevalence) if self.held == BUDGET else 1.0
        return replace(self, prevalence=evidence.among_decided(self.prevalence), decided=decided)

    @property
    def key(self) -> str:
        return f"{self.measure}_at_{self.held}"

    @property
    def label(self) -> Message:
        return msg("{measure} at {point}", measure=label(self.measure), point=self.point)

    @property
    def point(self) -> Message:
        return Message(_POINTS[self.held].template, {"goal": self.goal})

    @property
    def place(self) -> Hashable:
        """The same for readings at one point of a curve."""
        return self.held, self.goal, self.prevalence if self.held == BUDGET else None

    @property
    def share(self) -> float:
        return float(1 - as_fraction(self.goal)) if self.held == "specificity" else min(self.goal / self.decided, 1.0)

    def _weight(self, prevalence: Any) -> Any:
        return prevalence if self.held == BUDGET else float(self.held == "sensitivity")

    def crossing(self, tally: Tally) -> Crossing:
        return Crossing.of(tally, self._weight(self.prevalence.value if self.held == BUDGET else None), self.share)

    def _of(self, rates: Array, prevalence: Any) -> Any:
        recall, fpr = rates.T
        if self.measure == "ppv":
            return precision(recall, fpr, prevalence)
        return recall if self.measure == "sensitivity" else 1 - fpr

    def value(self, crossing: Crossing) -> float:
        return float(self._of(crossing.rates, self.prevalence.value if self.measure == "ppv" else None))

    def prevalence_draws(self, sample: SampleId, size: int, confidence: Confidence) -> list[Array | None]:
        return self.prevalence.draws(sample, size, confidence) if self.prevalence.known else [None]

    def statistics(self, share: float, prevalences: Sequence[Array | None]) -> list[resampling.Statistic]:
        """The reading in a batch of draws, for each column of prevalences. None is each draw's own."""

        def statistic(column: Array | None, batch: resampling.Draws) -> Any:
            there = batch.prevalence if column is None else column[batch.rows]
            return self._of(read_curves(batch.shares, self._weight(there), share), there[:, 0])

        return [partial(statistic, column) for column in prevalences]

    def _rows_needed(self) -> int:
        """Of the class that decides the point, for one of them to lie beyond it."""
        if self.held == BUDGET:
            return math.ceil((1 - self.prevalence.exact) / as_fraction(self.goal))
        return math.ceil(1 / (1 - as_fraction(self.goal)))

    def is_beyond(self, tally: Tally) -> bool:
        """Whether no row can lie past the point. The last one would stand in for it, and flatter it."""
        return (tally.n_positive if self.held == "sensitivity" else tally.n_negative) < self._rows_needed()

    def notes(self, crossing: Crossing) -> list[Note]:
        text = msg(
            "Intervals along the curve are for {point} exactly, whatever cut-off that takes in the population.",
            point=self.point,
        )
        notes, of_positives = [Note("along_the_curve", text)], self.held == "sensitivity"
        if crossing.among_ties:
            text = msg(
                "No cut-off gives {point}, which falls among tied scores. The curve was interpolated, as if those were "
                "flagged at random.",
                point=self.point,
            )
            notes.append(Note("interpolated", text))
        if self.is_beyond(crossing.tally):
            text = msg(
                "It takes {n:count} {rows} to observe {point}. With fewer there is no estimate, only an interval.",
                n=self._rows_needed(),
                rows=msg("positives") if of_positives else msg("negatives"),
                point=self.point,
            )
            notes.append(Note("beyond_sample", text))
        return notes


def within_sample(found: Found) -> Found:
    """An estimate, or a difference, at a point beyond the sample keeps only its interval."""
    return replace(found, value=math.nan) if any(note.code == "beyond_sample" for note in found.notes) else found


def methods(evidence: "Sampled") -> tuple[str, ...]:
    return evidence.area_methods("partial_auc")


def _at_one_point(
    evidence: "Sampled", wanted: Sequence[Reading], confidence: Confidence | None
) -> list[Estimate | float]:
    crossing = wanted[0].crossing(evidence.tally)
    values = [each.value(crossing) for each in wanted]
    if confidence is None:
        return [math.nan] * len(wanted) if wanted[0].is_beyond(crossing.tally) else list(values)
    evidence.check(confidence)
    method, size = confidence.pick(methods(evidence)), resampling.BOOTSTRAP_DRAWS
    if method != "bootstrap":
        size = resampling.dirichlet_draws(crossing.tally, confidence.level)

    def prevalences(reading: Reading) -> list[Array | None]:
        if method == "bootstrap" and reading.prevalence.known:
            return [np.full((size, 1), reading.prevalence.value)]
        return reading.prevalence_draws(evidence.sample, size, confidence)

    groups = [each.statistics(crossing.share, prevalences(each)) for each in wanted]
    statistics = [statistic for group in groups for statistic in group]
    draws = iter(evidence.design.resample(crossing.tally, method, statistics, size, confidence, lambda _: None))
    found: list[Estimate | float] = []
    for reading, value, group in zip(wanted, values, groups, strict=True):
        notes = [*reading.notes(crossing), *evidence.cautions]
        if method == "bootstrap" and reading.prevalence.measured:
            notes.append(takes_prevalence_as_exact(method))
        limits = hull(*(percentiles(value, next(draws), confidence.level) for _ in group))
        found.append(within_sample(confidence.estimate(reading.measure, limits, method, notes)))
    return found


def read(evidence: "Sampled", wanted: Sequence[Reading], confidence: Confidence | None) -> list[Estimate | float]:
    found: dict[Reading, Estimate | float] = {}
    for place in dict.fromkeys(each.place for each in wanted):
        there = [each for each in wanted if each.place == place]
        found.update(zip(there, _at_one_point(evidence, there, confidence), strict=True))
    return [found[each] for each in wanted]


def _drawn_along(evidence: "Sampled", confidence: Confidence, **held: Array) -> tuple[Array, Array]:
    """Draws of the other rate where one is held at these values, and each draw's own prevalence."""
    tally = resampling.coarse(evidence.tally, _BAND_LEVELS)
    size = resampling.dirichlet_draws(tally, confidence.level)
    statistics: list[resampling.Statistic] = [
        lambda batch: resampling.along(batch.shares, **held),
        lambda batch: batch.prevalence,
    ]
    draws, own = evidence.design.resample(tally, "dirichlet", statistics, size, confidence, lambda _: None)
    fine, merged = (
        resampling.along(each.steps.shares(), **held)
        for each in (resampling.coarse(evidence.tally, _FINE_LEVELS), tally)
    )
    return np.clip(draws + (fine - merged), 0, 1), own


def _band(draws: Array, level: float) -> Band:
    usable = ~np.isnan(draws).any(axis=1)
    low, high = np.quantile(draws[usable] if usable.any() else draws, [(1 - level) / 2, (1 + level) / 2], axis=0)
    return low, high


def roc_band(evidence: "Sampled", fpr: Array, confidence: Confidence) -> Band:
    return _band(_drawn_along(evidence, confidence, fpr=fpr)[0], confidence.level)


def pr_bands(evidence: "Sampled", recall: Array, prevalences: Sequence[BaseRate], confidence: Confidence) -> list[Band]:
    fpr, own = _drawn_along(evidence, confidence, recall=recall)
    found = []
    for prevalence in prevalences:
        columns = (
            own if column is None else column for column in prevalence.draws(evidence.sample, len(own), confidence)
        )
        # At a prevalence of none, precision is 0/0 where no negative is flagged; its limit there is 1.
        lows, highs = zip(
            *(_band(precision(recall, fpr, np.maximum(p, 1e-300)), confidence.level) for p in columns), strict=True
        )
        found.append((np.min(lows, axis=0), np.max(highs, axis=0)))
    return found

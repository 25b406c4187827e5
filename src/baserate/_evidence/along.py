"""Intervals along a curve: where one rate is held, whatever cut-off that takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from baserate._evidence.base_rate import UNKNOWN, BaseRate
from baserate._evidence.estimate import Confidence, Estimate, takes_prevalence_as_exact
from baserate._evidence.evidence import Band
from baserate._evidence.goals import READINGS
from baserate._stats import resampling
from baserate._stats.blocks import Array
from baserate._stats.crossing import Crossing
from baserate._stats.measures import ALIASES, precision
from baserate._stats.table_intervals import hull, percentiles
from baserate._text import checks
from baserate._text.labels import label
from baserate._text.messages import Message, Option, bad_input, msg
from baserate._text.note import Note

if TYPE_CHECKING:
    from baserate._evidence.sampled import Sampled

# Merged levels make a band jagged, which shows while the curve's own steps are still large.
_BAND_LEVELS, _FINE_LEVELS = 500, 20_000


@dataclass(frozen=True)
class Reading:
    """A measure at the point of the curve where the rate `held` equals `goal`. `prevalence` is for PPV."""

    measure: str
    held: str
    goal: float
    prevalence: BaseRate = UNKNOWN

    @classmethod
    def of(cls, measure: str, at_sensitivity: float | None, at_specificity: float | None) -> "Reading":
        option, goal = checks.one_of(at_sensitivity=at_sensitivity, at_specificity=at_specificity)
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
        return Reading(self.measure, self.held, self.goal, prevalence) if self.measure == "ppv" else self

    @property
    def key(self) -> str:
        return f"{self.measure}_at_{self.held}"

    @property
    def label(self) -> Message:
        return msg("{measure} at {point}", measure=label(self.measure), point=self.point)

    @property
    def point(self) -> Message:
        if self.held == "sensitivity":
            return msg("a sensitivity of {goal:exact}", goal=self.goal)
        return msg("a specificity of {goal:exact}", goal=self.goal)

    def value(self, rates: Array, prevalence: Any) -> Any:
        recall, fpr = rates.T
        if self.measure == "ppv":
            return precision(recall, fpr, prevalence)
        return recall if self.measure == "sensitivity" else 1 - fpr


def _notes(reading: Reading, crossing: Crossing) -> list[Note]:
    text = msg(
        "Intervals along the curve are for {point} exactly, whatever cut-off that takes in the population.",
        point=reading.point,
    )
    notes = [Note("along_the_curve", text)]
    if crossing.among_ties:
        text = msg(
            "No cut-off gives {point}, which falls among tied scores. The curve was interpolated, as if those were "
            "flagged at random.",
            point=reading.point,
        )
        notes.append(Note("interpolated", text))
    if crossing.beyond_sample:
        text = msg(
            "It takes {n:count} {rows} to observe {point}. With fewer, trust the interval and not the estimate.",
            n=crossing.rows_needed,
            rows=msg("positives") if reading.held == "sensitivity" else msg("negatives"),
            point=reading.point,
        )
        notes.append(Note("beyond_sample", text))
    return notes


def methods(evidence: "Sampled") -> tuple[str, ...]:
    return evidence.area_methods("partial_auc")


def read(evidence: "Sampled", wanted: Sequence[Reading], confidence: Confidence | None) -> list[Estimate | float]:
    crossing = Crossing.of(evidence.tally, wanted[0].held, wanted[0].goal)
    prevalences = [each.prevalence.value if each.prevalence.known else None for each in wanted]
    values = [float(each.value(crossing.rates, p)) for each, p in zip(wanted, prevalences, strict=True)]
    if confidence is None:
        return list(values)
    evidence.check(confidence)
    method, size = confidence.pick(methods(evidence)), resampling.BOOTSTRAP_DRAWS
    if method != "bootstrap":
        size = resampling.dirichlet_draws(crossing.tally, confidence.level)
    statistics: list[resampling.Statistic] = [lambda batch: crossing.read(batch.shares), lambda batch: batch.prevalence]
    rates, own = evidence.design.resample(crossing.tally, method, statistics, size, confidence, lambda _: None)

    def estimate(reading: Reading, prevalence: float | None, value: float) -> Estimate:
        notes = [*_notes(reading, crossing), *reading.prevalence.notes_beside(evidence.sample), *evidence.cautions]
        columns: list[Any] = [prevalence]
        if method != "bootstrap" and reading.prevalence.known:
            drawn = reading.prevalence.draws(evidence.sample, size, confidence)
            columns = [(own if column is None else column)[:, 0] for column in drawn]
        elif reading.prevalence.measured:
            notes.append(takes_prevalence_as_exact(method))
        limits = hull(*(percentiles(value, reading.value(rates, p), confidence.level) for p in columns))
        return confidence.estimate(reading.measure, limits, method, notes)

    return list(map(estimate, wanted, prevalences, values))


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

"""Intervals along a curve: where one rate is held, whatever cut-off that takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from baserate._results import checks
from baserate._results.area_intervals import prevalence_draws, require_counts
from baserate._results.choice import READINGS
from baserate._results.estimate import Confidence, Estimate
from baserate._results.matrix_intervals import takes_prevalence_as_exact
from baserate._results.note import Note
from baserate._results.observed import Observed
from baserate._results.prevalence import Setting
from baserate._stats import resampling
from baserate._stats.blocks import Array
from baserate._stats.crossing import Crossing
from baserate._stats.measures import ALIASES, precision
from baserate._stats.table_intervals import hull, percentiles
from baserate._text.labels import label
from baserate._text.messages import Message, Option, msg
from baserate.errors import InputError

METHODS = ("dirichlet", "bootstrap")
_BAND_DRAWS = 4_000


@dataclass(frozen=True)
class Reading:
    """A measure at the point of the curve where the rate `held` equals `goal`."""

    measure: str
    held: str
    goal: float

    @classmethod
    def of(cls, measure: str, at_sensitivity: float | None, at_specificity: float | None) -> "Reading":
        option, goal = checks.one_of(at_sensitivity=at_sensitivity, at_specificity=at_specificity)
        held = option.removeprefix("at_")
        names = [name for name in (*READINGS[held], *ALIASES) if ALIASES.get(name, name) in READINGS[held]]
        if not isinstance(measure, str) or measure not in names:
            raise InputError(
                msg(
                    "With {option}, the measure is one of {choices:list}, but {value:quote} arrived.",
                    option=Option(option),
                    choices=names,
                    value=measure,
                )
            )
        return cls(ALIASES.get(measure, measure), held, checks.share(option, goal, ends=False))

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


def read(
    observed: Observed, readings: Sequence[Reading], settings: Sequence[Setting], confidence: Confidence | None
) -> list[dict[Reading, Estimate | float]]:
    """For each prevalence, these readings of one point. They share their draws."""
    crossing = Crossing.of(observed.tally, readings[0].held, readings[0].goal)
    values = [{each: float(each.value(crossing.rates, setting.value)) for each in readings} for setting in settings]
    if confidence is None:
        return [dict(found) for found in values]
    method, tally = confidence.pick(METHODS), crossing.tally
    resample, size = resampling.dirichlet, resampling.DIRICHLET_DRAWS
    if method == "bootstrap":
        require_counts(tally)
        resample, size = resampling.bootstrap, resampling.BOOTSTRAP_DRAWS
    statistics: list[resampling.Statistic] = [lambda batch: crossing.read(batch.shares), lambda batch: batch.prevalence]
    rates, own = resample(tally, statistics, size, confidence.seed, lambda _: None)

    def estimate(reading: Reading, setting: Setting, value: float) -> Estimate:
        notes = _notes(reading, crossing)
        prevalences: list[Any] = [setting.value]
        if method == "dirichlet":
            drawn = prevalence_draws(setting, tally, confidence, size)
            prevalences = [(own if column is None else column)[:, 0] for column in drawn]
        elif setting.measured and reading.measure == "ppv":
            notes.append(takes_prevalence_as_exact(method))
        limits = hull(*(percentiles(value, reading.value(rates, p), confidence.level) for p in prevalences))
        return confidence.estimate(reading.measure, limits, method, notes)

    return [
        {reading: estimate(reading, setting, value) for reading, value in found.items()}
        for setting, found in zip(settings, values, strict=True)
    ]


def _band(draws: Array, confidence: Confidence) -> tuple[Array, Array]:
    usable = ~np.isnan(draws).any(axis=1)
    low, high = np.quantile(
        draws[usable] if usable.any() else draws, [(1 - confidence.level) / 2, (1 + confidence.level) / 2], axis=0
    )
    return low, high


def roc_band(observed: Observed, fpr: Array, confidence: Confidence) -> tuple[Array, Array]:
    """Pointwise limits of sensitivity at these false positive rates."""
    tally = resampling.coarse(observed.tally)
    statistics: list[resampling.Statistic] = [lambda batch: resampling.along(batch.shares, fpr=fpr)]
    (draws,) = resampling.dirichlet(tally, statistics, _BAND_DRAWS, confidence.seed, lambda _: None)
    exact, merged = (
        resampling.along(t.steps.shares(), fpr=fpr) for t in (resampling.coarse(observed.tally, 20_000), tally)
    )
    return _band(np.clip(draws + (exact - merged), 0, 1), confidence)


def pr_bands(
    observed: Observed, recall: Array, settings: Sequence[Setting], confidence: Confidence
) -> list[tuple[Array, Array]]:
    """For each prevalence, pointwise limits of precision at these recalls, which must be above 0."""
    tally = resampling.coarse(observed.tally)
    statistics: list[resampling.Statistic] = [
        lambda batch: resampling.along(batch.shares, recall=recall),
        lambda batch: batch.prevalence,
    ]
    fpr, own = resampling.dirichlet(tally, statistics, _BAND_DRAWS, confidence.seed, lambda _: None)
    exact, merged = (
        resampling.along(t.steps.shares(), recall=recall) for t in (resampling.coarse(observed.tally, 20_000), tally)
    )
    fpr = np.clip(fpr + (exact - merged), 0, 1)
    found = []
    for setting in settings:
        columns = prevalence_draws(setting, tally, confidence, _BAND_DRAWS)
        # At a prevalence of none, precision is 0/0 where no negative is flagged; its limit there is 1.
        each = [_band(precision(recall, fpr, np.maximum(own if p is None else p, 1e-300)), confidence) for p in columns]
        found.append((np.min([low for low, _ in each], axis=0), np.max([high for _, high in each], axis=0)))
    return found

"""Measures and intervals along a curve: at a fixed rate, whatever cut-off that takes, and as pointwise bands."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from baserate._core.base_rate import UNKNOWN, BaseRate, SampleId
from baserate._core.designs.design import Design
from baserate._core.estimate import Confidence, Estimate, takes_prevalence_as_exact
from baserate._core.evidence.rules import READINGS
from baserate._core.evidence.two_by_two import Band
from baserate._formulas import resampling
from baserate._formulas.areas import OperatingPoint, point_at
from baserate._formulas.measures import ALIASES, as_fraction, precision, ratio
from baserate._formulas.parallel import Array
from baserate._formulas.table_intervals import hull, percentiles
from baserate._formulas.tally import Shares, Tally
from baserate._formulas.thresholds import BUDGET
from baserate._wording import checks
from baserate._wording.labels import label
from baserate._wording.messages import Message, Note, Option, bad_input, msg

AnyEstimate = TypeVar("AnyEstimate", bound=Estimate)

# A band is resampled on few levels, then shifted onto a finer curve so that it does not look jagged.
_BAND_LEVELS, _FINE_LEVELS = 500, 20_000


_POINTS = {
    "sensitivity": msg("a sensitivity of {goal:exact}"),
    "specificity": msg("a specificity of {goal:exact}"),
    BUDGET: msg("a share flagged of {goal:exact}"),
}


class Sample(NamedTuple):
    """What resampling a curve needs. `cautions` are the notes that go with every interval."""

    tally: Tally
    design: Design
    identity: SampleId
    cautions: tuple[Note, ...]


@dataclass(frozen=True)
class FixedRateMeasure:
    """A measure at the point of the curve where the rate `held` equals `goal`.

    It has a `prevalence` only if it depends on one.
    """

    measure: str
    held: str
    goal: float
    prevalence: BaseRate = UNKNOWN
    # The share of people whose result is not indeterminate. Only they are on the curve, but a budget counts all.
    decided: float = 1.0

    @classmethod
    def of(cls, measure: str, sensitivity: Any, specificity: Any, positive_rate: Any) -> "FixedRateMeasure | None":
        """Check the options `at_sensitivity`, `at_specificity` and `at_positive_rate`. None if none was given."""
        points = {"at_sensitivity": sensitivity, "at_specificity": specificity, "at_positive_rate": positive_rate}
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

    def at(self, prevalence: BaseRate) -> "FixedRateMeasure":
        return replace(self, prevalence=prevalence) if self.measure == "ppv" or self.held == BUDGET else self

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
        """A key that is equal for measures at the same point of a curve."""
        return self.held, self.goal, self.prevalence if self.held == BUDGET else None

    @property
    def share(self) -> float:
        return float(1 - as_fraction(self.goal)) if self.held == "specificity" else min(self.goal / self.decided, 1.0)

    def weight(self, prevalence: Any) -> Any:
        """The weight of sensitivity in the rate that is held, the rest being the false positive rate."""
        return {BUDGET: prevalence, "sensitivity": 1.0, "specificity": 0.0}[self.held]

    def crossing(self, tally: Tally) -> OperatingPoint:
        prevalence = self.prevalence.value if self.held == BUDGET else None
        return OperatingPoint.of(tally, self.weight(prevalence), self.share)

    def _from_rates(self, rates: Array, prevalence: Any) -> Any:
        recall, fpr = rates.T
        if self.measure == "ppv":
            return precision(recall, fpr, prevalence)
        return recall if self.measure == "sensitivity" else 1 - fpr

    def value(self, crossing: OperatingPoint) -> float:
        return float(self._from_rates(crossing.rates, self.prevalence.value if self.measure == "ppv" else None))

    def statistics(self, share: float, prevalences: Sequence[Array | None]) -> list[resampling.Statistic]:
        """Return the functions that compute the measure in a batch of draws, one for each of `BaseRate.draws`."""

        def statistic(column: Array | None, batch: resampling.ResampledCurves) -> Any:
            there = batch.prevalence if column is None else column[batch.rows]
            return self._from_rates(point_at(batch.shares, self.weight(there), share), there[:, 0])

        return [partial(statistic, column) for column in prevalences]

    def _rows_needed(self) -> int:
        """Return how many rows the class that fixes the point needs, for one to be expected beyond it."""
        if self.held == BUDGET:
            return math.ceil((1 - self.prevalence.exact) / as_fraction(self.goal))
        return math.ceil(1 / (1 - as_fraction(self.goal)))

    def is_beyond_sample(self, tally: Tally) -> bool:
        """Whether the sample is too small to reach the point, so that an estimate there would be optimistic."""
        return (tally.n_positive if self.held == "sensitivity" else tally.n_negative) < self._rows_needed()

    def notes(self, crossing: OperatingPoint) -> list[Note]:
        text = msg(
            "Intervals along the curve are for {point} exactly, whatever cut-off that takes in the population.",
            point=self.point,
        )
        notes = [Note("along_the_curve", text)]
        if crossing.among_ties:
            text = msg(
                "No cut-off gives {point}, which falls among tied scores. The curve was interpolated, as if those were "
                "flagged at random.",
                point=self.point,
            )
            notes.append(Note("interpolated", text))
        if self.is_beyond_sample(crossing.tally):
            text = msg(
                "It takes {n:count} {rows} to observe {point}. With fewer there is no estimate, only an interval.",
                n=self._rows_needed(),
                rows=msg("positives") if self.held == "sensitivity" else msg("negatives"),
                point=self.point,
            )
            notes.append(Note("beyond_sample", text))
        return notes


def blank_if_beyond_sample(found: AnyEstimate) -> AnyEstimate:
    """At a point that the sample cannot reach, set the value to NaN and keep only the interval."""
    return replace(found, value=math.nan) if any(note.code == "beyond_sample" for note in found.notes) else found


def _at_one_point(
    sample: Sample, wanted: Sequence[FixedRateMeasure], confidence: Confidence | None
) -> list[Estimate | float]:
    crossing = wanted[0].crossing(sample.tally)
    values = [each.value(crossing) for each in wanted]
    if confidence is None:
        return [math.nan] * len(wanted) if wanted[0].is_beyond_sample(crossing.tally) else list(values)
    sample.design.check(confidence)
    method, size = confidence.pick(sample.design.area_methods["partial_auc"]), resampling.BOOTSTRAP_DRAWS
    if method != "bootstrap":
        size = resampling.dirichlet_draws(crossing.tally, confidence.level)

    def prevalences(reading: FixedRateMeasure) -> list[Array | None]:
        if method == "bootstrap" and reading.prevalence.known:
            return [np.full((size, 1), reading.prevalence.value)]
        return reading.prevalence.draws(sample.identity, size, confidence)

    groups = [each.statistics(crossing.share, prevalences(each)) for each in wanted]
    statistics = [statistic for group in groups for statistic in group]
    draws = iter(sample.design.resample(crossing.tally, method, statistics, size, confidence, lambda _: None))
    found: list[Estimate | float] = []
    for reading, value, group in zip(wanted, values, groups, strict=True):
        notes = [*reading.notes(crossing), *sample.cautions]
        if method == "bootstrap" and reading.prevalence.measured:
            notes.append(takes_prevalence_as_exact(method))
        limits = hull(*(percentiles(value, next(draws), confidence.level) for _ in group))
        found.append(blank_if_beyond_sample(confidence.estimate(reading.measure, limits, method, notes)))
    return found


def estimates(
    sample: Sample, wanted: Sequence[FixedRateMeasure], confidence: Confidence | None
) -> list[Estimate | float]:
    found: dict[FixedRateMeasure, Estimate | float] = {}
    for place in dict.fromkeys(each.place for each in wanted):
        there = [each for each in wanted if each.place == place]
        found.update(zip(there, _at_one_point(sample, there, confidence), strict=True))
    return [found[each] for each in wanted]


def _read_off(shares: Shares, held: str, rates: Array) -> Array:
    """Do what `interpolate_roc` does, for a whole batch of curves at once. A recall that is held is above 0."""
    tp, fp, above = (np.ascontiguousarray(side.T) for side in (shares.tp, shares.fp, shares.above))
    (corners, draws), (running, reached) = tp.shape, (fp, np.less_equal) if held == "fpr" else (tp, np.less)
    # A curve is flat but for each level's rise. Bisect for the corner before the rise, as a place in the flat arrays.
    places = np.tile(np.arange(draws), (len(rates), 1))
    last, running = places + (corners - 2) * draws, running.ravel()
    for bit in reversed(range((corners - 2).bit_length())):
        places += reached(running[draws << bit :].take(places, mode="clip"), rates[:, None]) * (draws << bit)
    places = np.minimum(places, last)
    across, up = (above[:-1].take(places), fp[1:].take(places)), (tp[:-1].take(places), tp[1:].take(places))
    (start, end), (low, high) = (across, up) if held == "fpr" else (up, across)
    # At a vertical rise that is exactly at the rate, 0/0 counts as all of it.
    part = np.fmax(np.fmin(ratio(rates[:, None] - start, end - start), 1), 0)
    return np.asarray(low + part * (high - low)).T


def _resample_along(sample: Sample, confidence: Confidence, **held: Array) -> list[Array]:
    """For each rate that is held, return draws of the other at its values; and last, each draw's own prevalence."""
    tally, fine = (resampling.coarse(sample.tally, most) for most in (_BAND_LEVELS, _FINE_LEVELS))
    size = resampling.dirichlet_draws(tally, confidence.level)

    def statistic(name: str) -> resampling.Statistic:
        exact, merged = (
            resampling.interpolate_roc(each.steps.shares(), **{name: held[name]}) for each in (fine, tally)
        )
        return lambda batch: np.clip(_read_off(batch.shares, name, held[name]) + (exact - merged), 0, 1)

    statistics = [*map(statistic, held), lambda batch: batch.prevalence]
    *found, own = sample.design.resample(tally, "dirichlet", statistics, size, confidence, lambda _: None)
    for draws in found:
        # Bisection passes over NaN, which is all that a class in one cluster draws.
        draws[np.isnan(own[:, 0])] = np.nan
    return [*found, own]


def band(draws: Array, level: float) -> Band:
    usable = ~np.isnan(draws).any(axis=1)
    # Sorting is several times faster than the selection that `np.quantile` does.
    ordered = np.sort(draws if usable.all() or not usable.any() else draws[usable], axis=0)
    places = (len(ordered) - 1) * np.array([(1 - level) / 2, (1 + level) / 2])
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    low, high = below + places[:, None] % 1 * (above - below)
    return low, high


def roc_band(sample: Sample, fpr: Array, confidence: Confidence) -> Band:
    return band(_resample_along(sample, confidence, fpr=fpr)[0], confidence.level)


def _precision_bands(
    sample: Sample, recall: Array, fpr: Array, own: Array, prevalences: Sequence[BaseRate], confidence: Confidence
) -> list[Band]:
    found = []
    for prevalence in prevalences:
        drawn = prevalence.draws(sample.identity, len(own), confidence)
        columns = (own if column is None else column for column in drawn)
        # At a prevalence of 0, precision is 0/0 where no negative is flagged; its limit there is 1.
        lows, highs = zip(
            *(band(precision(recall, fpr, np.maximum(p, 1e-300)), confidence.level) for p in columns), strict=True
        )
        found.append((np.min(lows, axis=0), np.max(highs, axis=0)))
    return found


def pr_bands(sample: Sample, recall: Array, prevalences: Sequence[BaseRate], confidence: Confidence) -> list[Band]:
    fpr, own = _resample_along(sample, confidence, recall=recall)
    return _precision_bands(sample, recall, fpr, own, prevalences, confidence)


def all_bands(sample: Sample, rates: Array, prevalences: Sequence[BaseRate], confidence: Confidence) -> list[Band]:
    """Return `roc_band` and then `pr_bands`, all at these rates, from one pass over the draws."""
    recall, fpr, own = _resample_along(sample, confidence, fpr=rates, recall=rates)
    return [band(recall, confidence.level), *_precision_bands(sample, rates, fpr, own, prevalences, confidence)]

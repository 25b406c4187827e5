"""Several studies of one test, by the bivariate model: its mean rates, and those to expect in a new setting."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from baserate._core.base_rate import HALF_PREVALENCE, BaseRate
from baserate._core.estimate import Confidence
from baserate._core.evidence.two_by_two import Band, DerivedTable, Rates
from baserate._core.results.names import FEWEST_STUDIES, RATES
from baserate._formulas.measures import MEASURES, Cells
from baserate._formulas.parallel import Array
from baserate._formulas.proportions import Limits
from baserate._formulas.table_intervals import hull, percentiles
from baserate._jobs.pooling import bivariate
from baserate._jobs.pooling.bivariate import POINTS, BivariateFit, LogitRates, cells_at
from baserate._wording.labels import short_label
from baserate._wording.messages import ByInterface, Message, Note, bad_input, msg

FEWEST_FOR_CORRELATION = 5
# A maximum-likelihood spread counts as 0 if it is below this share of the penalised one.
_NO_SPREAD = 0.02
_FEW_ERRORS = 5
# About the smallest multiple of `excess_spread_variance` that gives nominal coverage in benchmarks/clinic.py.
# With up to five studies none is added, since the t distribution is wide enough.
_EXCESS_FACTOR = 3
_OF_ONE_RATE = ("sensitivity", "fnr", "specificity", "fpr")


@dataclass(frozen=True, eq=False)
class PooledTable(DerivedTable):
    """The mean of several studies. `ml_fit` gives the estimates, and `penalised_fit` the intervals.

    `studies` counts those with cases and those with controls. With `for_new_setting`, the intervals are prediction
    intervals.
    """

    ml_fit: BivariateFit
    penalised_fit: BivariateFit
    studies: tuple[int, int]
    notes: tuple[Note, ...]
    for_new_setting: bool = False
    follows_from_rates = False

    @cached_property
    def cells(self) -> Cells:
        return cells_at(self.ml_fit.means).map(float)

    @property
    def method(self) -> str:
        return "bivariate_prediction" if self.for_new_setting else "bivariate"

    @cached_property
    def in_new_setting(self) -> "PooledTable":
        return replace(self, for_new_setting=True)

    @property
    def spreads(self) -> list[float]:
        """The logits' standard deviations between studies. A negligible one is 0."""
        found = np.sqrt(np.diag(self.ml_fit.covariance))
        least = _NO_SPREAD * np.sqrt(np.diag(self.penalised_fit.covariance))
        return [float(each) for each in np.where(found > least, found, 0)]

    @property
    def correlation(self) -> float:
        """The logits' correlation between studies, or NaN if the model was simplified to have none."""
        return float(self.ml_fit.covariance[0, 1] / math.prod(self.spreads)) if self.ml_fit.linked else math.nan

    @cached_property
    def logits(self) -> LogitRates:
        fit, studies = self.penalised_fit, np.array(self.studies)
        if not self.for_new_setting:
            return LogitRates(fit.means, fit.mean_covariance, self.studies)
        excess = np.where(studies > FEWEST_FOR_CORRELATION, _EXCESS_FACTOR * fit.excess_spread_variance(studies), 0)
        return LogitRates(fit.means, fit.mean_covariance + (fit.covariance + np.diag(excess)), self.studies)

    @property
    def captions(self) -> list[Message]:
        return [msg("The mean of several studies. A new setting can differ more")]

    def describe(self) -> list[Message]:
        text = msg(
            "Studies were pooled by the bivariate binomial model, with normal random effects on both logits, fitted by "
            "maximum likelihood."
        )
        return [text, *(Message("{text}", {"text": note}) for note in self.notes)]

    @property
    def assumptions(self) -> list[Message]:
        return [msg("Confidence intervals are for the mean of the studies. A new setting can differ more.")]

    def limits(self, name: str, prevalence: BaseRate, confidence: Confidence) -> Limits:
        measure, level = MEASURES[name], confidence.level
        if name in _OF_ONE_RATE:
            ends = measure(self.logits.ends(level))
            return Limits(measure(self.cells), ends.min(), ends.max())
        there = prevalence if measure.depends_on_prevalence else HALF_PREVALENCE
        columns = there.draws(self.sample_id, POINTS, confidence) if there.measured else [np.array([[there.value]])]
        drawn = (measure.at(self.logits.quasi_random_tables, each[:, 0]) for each in columns if each is not None)
        return hull(*(percentiles(measure.at(self.cells, there.value), each, level) for each in drawn))

    def band(self, name: str, prevalences: Array, confidence: Confidence) -> Band:
        _, low, high = np.array([self.limits(name, BaseRate.given(p), confidence) for p in prevalences.tolist()]).T
        return low, high

    def rates(self, confidence: Confidence) -> Rates:
        sensitivity, specificity = (self.limits(name, HALF_PREVALENCE, confidence) for name in RATES)
        return [(sensitivity, specificity, self.logits.correlation)]


def _require_enough(counts: bivariate.StudyCounts, studies: Sequence[int]) -> None:
    summed = ByInterface("from_counts()", "baserate matrix")
    for name, n, hits, misses in zip(RATES, studies, counts.hits.T, counts.misses.T, strict=True):
        if n < FEWEST_STUDIES:
            raise bad_input(
                "{n:# study gives|# studies give} a {measure}, but it takes {least} to see how settings differ. Judge "
                "each by itself, with {way_in}.",
                n=n,
                measure=short_label(name),
                least=FEWEST_STUDIES,
                way_in=summed,
            )
        if not (hits * misses).any():
            raise bad_input(
                "In every study the {measure} is exactly 100% or 0%, so the model has no finite fit. If the studies "
                "agree, give their sums to {way_in}.",
                measure=short_label(name),
                way_in=summed,
            )


def _converged(found: BivariateFit | None) -> BivariateFit:
    if found is None:
        raise bad_input("The model did not converge on these studies, so there is no result. Check their counts.")
    return found


def _simplified(reason: Message) -> Note:
    text = msg(
        "{reason} The estimates are from the simpler model in which sensitivity and specificity vary independently.",
        reason=reason,
    )
    return Note("simplified_model", text)


def _checked(table: PooledTable, counts: bivariate.StudyCounts) -> PooledTable:
    """Refuse a fit whose spread is too wide to describe, and note a rate that rests on few errors."""
    notes = list(table.notes)
    for name, spread, errors in zip(RATES, table.spreads, counts.misses.sum(axis=0), strict=True):
        if spread > bivariate.WIDEST_SPREAD:
            raise bad_input(
                "The {measure} is 100% or 0% in most studies and far from that in others, which the model cannot "
                "describe. Look for what sets those studies apart, and judge them separately.",
                measure=short_label(name),
            )
        if errors < _FEW_ERRORS:
            text = msg(
                "The {measure} rests on {n:# error|# errors} in all, too few to show how settings differ. Its "
                "intervals rest largely on the model.",
                measure=short_label(name),
                n=errors,
            )
            notes.append(Note("few_errors", text))
    return replace(table, notes=tuple(notes))


def pooled(cells: Sequence[Cells]) -> PooledTable:
    tp, fp, fn, tn = np.array(cells, float).T
    counts = bivariate.StudyCounts(np.c_[tp, tn], np.c_[fn, fp])
    present: Any = counts.hits + counts.misses > 0
    studies = tuple(present.sum(axis=0).tolist())
    _require_enough(counts, studies)
    linked = bool(present.all(axis=1).sum() >= FEWEST_FOR_CORRELATION)
    penalised_fit = _converged(bivariate.fit(counts, counts.start(), linked=linked, penalised=True))
    ml_fit = bivariate.fit(counts, penalised_fit.parameters, linked=True, penalised=False) if linked else None
    if ml_fit and (abs(np.diag(ml_fit.root)) > _NO_SPREAD * abs(np.diag(penalised_fit.root))).all():
        return _checked(PooledTable(ml_fit, penalised_fit, studies, ()), counts)
    if not linked:
        reason = msg("Fewer than {n} studies give both rates, too few for a correlation.", n=FEWEST_FOR_CORRELATION)
    elif ml_fit:
        reason = msg("The full model's best fit is on its boundary, with no spread or a correlation of 1 or -1.")
    else:
        reason = msg("The full model did not converge.")
    simple = _converged(bivariate.fit(counts, penalised_fit.parameters, linked=False, penalised=False))
    table, notes = PooledTable(simple, penalised_fit, studies, ()), [_simplified(reason)]
    if alike := [short_label(name) for name, spread in zip(RATES, table.spreads, strict=True) if not spread]:
        text = msg(
            "The studies differ in {measures:and} no more than by chance, so that spread is estimated as 0. The "
            "intervals still allow for one that they could have missed.",
            measures=alike,
        )
        notes.append(Note("no_spread", text))
    return _checked(replace(table, notes=tuple(notes)), counts)

"""Several studies of one test, by the bivariate model: its mean rates, and those to expect in a new setting."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from baserate._evidence.at_cut_off import Band, Rates
from baserate._evidence.base_rate import EVEN, BaseRate
from baserate._evidence.estimate import Confidence
from baserate._evidence.uncounted import Inferred
from baserate._stats import bivariate
from baserate._stats.bivariate import Fit
from baserate._stats.blocks import Array
from baserate._stats.logit_rates import POINTS, LogitRates, cells_at
from baserate._stats.measures import MEASURES, Cells
from baserate._stats.proportions import Limits
from baserate._stats.table_intervals import hull, percentiles
from baserate._text.labels import short_label
from baserate._text.messages import ByInterface, Message, bad_input, msg
from baserate._text.note import Note

RATES = ("sensitivity", "specificity")
FEWEST, FEWEST_FOR_CORRELATION = 3, 5
# The likeliest spread counts as none below this share of the one that the intervals allow for.
_NO_SPREAD = 0.02
_FEW_ERRORS = 5
# About the least multiple of `Fit.doubt` that covers, in benchmarks/clinic.py. Up to five studies, t is wide enough.
_DOUBT = 3
_SIDES = {"sensitivity": 0, "fnr": 0, "specificity": 1, "fpr": 1}


@dataclass(frozen=True, eq=False)
class PooledTable(Inferred):
    """`likeliest` gives the estimates. `cautious`, which is kept off the boundary, gives the intervals.

    `studies` counts those with cases and those with controls. With `predicts`, intervals are for a new setting.
    """

    likeliest: Fit
    cautious: Fit
    studies: tuple[int, int]
    notes: tuple[Note, ...]
    predicts: bool = False
    follows_from_rates = False

    @cached_property
    def cells(self) -> Cells:
        return cells_at(self.likeliest.means).map(float)

    @property
    def method(self) -> str:
        return "bivariate_prediction" if self.predicts else "bivariate"

    @cached_property
    def in_new_setting(self) -> "PooledTable":
        return replace(self, predicts=True)

    @property
    def spreads(self) -> list[float]:
        found = np.sqrt(np.diag(self.likeliest.covariance))
        return [float(each) for each in found * (found > _NO_SPREAD * np.sqrt(np.diag(self.cautious.covariance)))]

    @property
    def correlation(self) -> float:
        """NaN where the model was simplified to have none."""
        return float(self.likeliest.covariance[0, 1] / math.prod(self.spreads)) if self.likeliest.linked else math.nan

    @cached_property
    def logits(self) -> LogitRates:
        fit, studies = self.cautious, np.array(self.studies)
        between = fit.covariance + np.diag(_DOUBT * fit.doubt(studies) * (studies > FEWEST_FOR_CORRELATION))
        return LogitRates(fit.means, fit.errors + self.predicts * between, self.studies)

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
        if name in _SIDES:
            ends = measure(self.logits.ends(level))
            return Limits(measure(self.cells), ends.min(), ends.max())
        there = prevalence if measure.moves else EVEN
        columns = there.draws(self.sample_id, POINTS, confidence) if there.measured else [np.array([[there.value]])]
        drawn = (measure.at(self.logits.plausible, each[:, 0]) for each in columns if each is not None)
        return hull(*(percentiles(measure.at(self.cells, there.value), each, level) for each in drawn))

    def band(self, name: str, prevalences: Array, confidence: Confidence) -> Band:
        _, low, high = np.array([self.limits(name, BaseRate.given(p), confidence) for p in prevalences.tolist()]).T
        return low, high

    def rates(self, confidence: Confidence) -> Rates:
        sensitivity, specificity = (self.limits(name, EVEN, confidence) for name in RATES)
        return [(sensitivity, specificity, self.logits.correlation)]


def _require_enough(counts: bivariate.Counts, studies: Sequence[int]) -> None:
    summed = ByInterface("from_counts()", "baserate matrix")
    for name, n, hits, misses in zip(RATES, studies, counts.hits.T, counts.misses.T, strict=True):
        if n < FEWEST:
            raise bad_input(
                "{n:# study gives|# studies give} a {measure}, but it takes {least} to see how settings differ. Judge "
                "each by itself, with {way_in}.",
                n=n,
                measure=short_label(name),
                least=FEWEST,
                way_in=summed,
            )
        if not (hits * misses).any():
            raise bad_input(
                "In every study the {measure} is exactly 100% or 0%, so the model has no finite fit. If the studies "
                "agree, give their sums to {way_in}.",
                measure=short_label(name),
                way_in=summed,
            )


def _converged(found: Fit | None) -> Fit:
    if found is None:
        raise bad_input("The model did not converge on these studies, so there is no result. Check their counts.")
    return found


def _simplified(reason: Message) -> Note:
    text = msg(
        "{reason} The estimates are from the simpler model in which sensitivity and specificity vary independently.",
        reason=reason,
    )
    return Note("simplified_model", text)


def _sound(table: PooledTable, counts: bivariate.Counts) -> PooledTable:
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
    counts = bivariate.Counts(np.c_[tp, tn], np.c_[fn, fp])
    present: Any = counts.hits + counts.misses > 0
    studies = tuple(present.sum(axis=0).tolist())
    _require_enough(counts, studies)
    linked = bool(present.all(axis=1).sum() >= FEWEST_FOR_CORRELATION)
    cautious = _converged(bivariate.fit(counts, counts.start(), linked=linked, penalised=True))
    likeliest = bivariate.fit(counts, cautious.parameters, linked=True, penalised=False) if linked else None
    if likeliest and (abs(np.diag(likeliest.root)) > _NO_SPREAD * abs(np.diag(cautious.root))).all():
        return _sound(PooledTable(likeliest, cautious, studies, ()), counts)
    if not linked:
        reason = msg("Fewer than {n} studies give both rates, too few for a correlation.", n=FEWEST_FOR_CORRELATION)
    elif likeliest:
        reason = msg("The full model's best fit is on its boundary, with no spread or a correlation of 1 or -1.")
    else:
        reason = msg("The full model did not converge.")
    simple = _converged(bivariate.fit(counts, cautious.parameters, linked=False, penalised=False))
    table, notes = PooledTable(simple, cautious, studies, ()), [_simplified(reason)]
    if alike := [short_label(name) for name, spread in zip(RATES, table.spreads, strict=True) if not spread]:
        text = msg(
            "The studies differ in {measures:and} no more than by chance, so that spread is estimated as 0. The "
            "intervals still allow for one that they could have missed.",
            measures=alike,
        )
        notes.append(Note("no_spread", text))
    return _sound(replace(table, notes=tuple(notes)), counts)

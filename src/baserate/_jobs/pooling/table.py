"""Several studies of one test, by the bivariate model: its mean rates, and those to expect in a new setting."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from baserate._core.base_rate import HALF_PREVALENCE, BaseRate, SampleId
from baserate._core.estimate import Confidence
from baserate._core.evidence.two_by_two import Band, DerivedTable, Rates
from baserate._core.results.names import FEWEST_STUDIES, RATES
from baserate._formulas.measures import MEASURES, Cells, rate_cells
from baserate._formulas.parallel import Array
from baserate._formulas.proportions import Limits
from baserate._formulas.table_intervals import hull, percentiles
from baserate._jobs.pooling.bivariate import POINTS, BivariateFit, LogitRates, cells_at
from baserate._jobs.pooling.summed import SummedRate
from baserate._wording.labels import short_label
from baserate._wording.messages import Message, Note, bad_input, msg

FEWEST_FOR_CORRELATION = 5
# About the smallest multiple of `excess_spread_variance` that gives nominal coverage in benchmarks/clinic.py.
# With up to five studies none is added, since the t distribution is wide enough.
_EXCESS_FACTOR = 3
_OF_ONE_RATE = ("sensitivity", "fnr", "specificity", "fpr")
# Keeps a ratio finite in the draws of a rate that may be 100%, so that it has percentiles.
_LEAST_SHARE = 1e-80
_TOO_FEW_TO_COMPARE = Note(
    "too_few_studies",
    msg(
        "A difference has no interval or p value if either side has fewer than {least} studies, since so few cannot "
        "tell it from the variation between studies.",
        least=FEWEST_STUDIES,
    ),
)


@dataclass(frozen=True, eq=False)
class Model:
    """The fit that is reported, and the `penalised` one, whose slightly larger spreads set the intervals' widths.

    They are the same fit unless maximum likelihood nearly agrees. `studies` counts those behind each rate.
    """

    fit: BivariateFit
    penalised: BivariateFit
    studies: tuple[int, int]

    def logits(self, *, for_new_setting: bool) -> LogitRates:
        covariance, studies = self.penalised.mean_covariance, np.array(self.studies)
        if for_new_setting:
            excess = (
                _EXCESS_FACTOR * self.penalised.excess_spread_variance(studies) * (studies > FEWEST_FOR_CORRELATION)
            )
            covariance = covariance + self.penalised.covariance + np.diag(excess)
        return LogitRates(self.fit.means, covariance, self.studies)


@dataclass(frozen=True, eq=False)
class PooledTable(DerivedTable):
    """The mean of several studies. Each rate is `summed`, or else from the `model`.

    `sizes` counts those with and without the condition. With `for_new_setting`, the intervals are prediction intervals.
    """

    model: Model | None
    summed: tuple[SummedRate | None, SummedRate | None]
    sizes: tuple[int, int]
    notes: tuple[Note, ...]
    fingerprints: frozenset[Hashable] = frozenset()
    for_new_setting: bool = False
    follows_from_rates = False

    def _tables(self, modelled: Callable[[LogitRates], Cells], summed: Callable[[SummedRate, int], Any]) -> Cells:
        """Return tables in which each rate is `summed`, given its side, or else is that of the `modelled` tables."""
        cells = modelled(self._logits) if self._logits else Cells(0, 0, 0, 0)
        for side, (each, hit, miss) in enumerate(zip(self.summed, ("tp", "tn"), ("fn", "fp"), strict=True)):
            if each:
                rate = summed(each, side)
                cells = cells._replace(**{hit: rate, miss: 1 - rate})
        return cells

    @cached_property
    def cells(self) -> Cells:
        return self._tables(lambda logits: cells_at(logits.means), lambda each, _: each.rate).map(float)

    @property
    def people(self) -> tuple[int, int]:
        return self.sizes

    @property
    def method(self) -> str:
        name = ("bivariate", "univariate", "summed")[sum(map(bool, self.summed))]
        return name + "_prediction" * self.for_new_setting

    @property
    def can_predict(self) -> bool:
        return all(each.studies >= FEWEST_STUDIES for each in self.summed if each)

    @property
    def not_comparable(self) -> Note | None:
        return None if self.can_predict else _TOO_FEW_TO_COMPARE

    @property
    def sample_id(self) -> SampleId:
        return SampleId(*self.sizes, self.fingerprints)

    @cached_property
    def in_new_setting(self) -> "PooledTable":
        first, second = (each and each.in_one_study for each in self.summed)
        return replace(self, summed=(first, second), for_new_setting=True)

    @property
    def spreads(self) -> list[float]:
        """The logits' standard deviations between studies. That of a summed rate is NaN."""
        found = np.sqrt(np.diag(self.model.fit.covariance)).tolist() if self.model else [math.nan] * 2
        return [math.nan if summed else each for summed, each in zip(self.summed, found, strict=True)]

    @property
    def correlation(self) -> float:
        """The logits' correlation between studies, or NaN if the model has none."""
        fit = self.model.fit if self.model else None
        return float(fit.covariance[0, 1] / math.prod(self.spreads)) if fit and fit.linked else math.nan

    @cached_property
    def _logits(self) -> LogitRates | None:
        return self.model.logits(for_new_setting=self.for_new_setting) if self.model else None

    def _ends(self, level: float) -> Cells:
        """Return two tables: one with both rates at their lower limits, and one at their upper limits."""
        return self._tables(lambda logits: logits.ends(level), lambda each, _: np.array(each.limits(level)[1:]))

    @cached_property
    def _quasi_random_tables(self) -> Cells:
        def summed(rate: SummedRate, side: int) -> Array:
            return rate.quantiles((np.arange(POINTS) + 0.5) * math.sqrt(2 + side) % 1)

        return self._tables(lambda logits: logits.quasi_random_tables, summed).map(lambda x: x.clip(_LEAST_SHARE))

    def region(self, level: float) -> Cells:
        """Return the boundary of a joint region for the two rates. With a summed rate, it is a rectangle."""
        if self._logits and not any(self.summed):
            return self._logits.region(level)
        ends = self._ends(math.sqrt(level))
        return rate_cells(ends.tp[[0, 0, 1, 1, 0]], ends.tn[[0, 1, 1, 0, 0]])

    @property
    def captions(self) -> list[Message]:
        return [msg("The mean of several studies. A new setting can differ more")]

    def describe(self) -> list[Message]:
        said = []
        if self.model and any(self.summed):
            name = short_label(RATES[0 if self.summed[1] else 1])
            said.append(
                msg(
                    "The {measure} was pooled by a binomial model with a normal random effect on its logit.",
                    measure=name,
                )
            )
        elif self.model:
            said.append(
                msg("Studies were pooled by the bivariate binomial model, with normal random effects on both logits.")
            )
        if self.model and self.model.fit is not self.model.penalised:
            said.append(msg("The model was fitted by maximum likelihood."))
        return [*said, *(Message("{text}", {"text": note}) for note in self.notes)]

    @property
    def assumptions(self) -> list[Message]:
        return [msg("Confidence intervals are for the mean of the studies. A new setting can differ more.")]

    def limits(self, name: str, prevalence: BaseRate, confidence: Confidence) -> Limits:
        measure, level = MEASURES[name], confidence.level
        if self.for_new_setting and not self.can_predict:
            return Limits(math.nan, math.nan, math.nan)
        if name in _OF_ONE_RATE:
            ends = measure(self._ends(level))
            return Limits(measure(self.cells), ends.min(), ends.max())
        there = prevalence if measure.depends_on_prevalence else HALF_PREVALENCE
        columns = there.draws(self.sample_id, POINTS, confidence) if there.measured else [np.array([[there.value]])]
        drawn = (measure.at(self._quasi_random_tables, each[:, 0]) for each in columns if each is not None)
        return hull(*(percentiles(measure.at(self.cells, there.value), each, level) for each in drawn))

    def survey(self, cells: Cells, positives: int, tested: int) -> NoReturn:
        raise bad_input(
            "A prevalence needs the test's rates in that very setting, which pooled studies do not give. Use a study "
            "in your own setting."
        )

    def band(self, name: str, prevalences: Array, confidence: Confidence) -> Band:
        _, low, high = np.array([self.limits(name, BaseRate.given(p), confidence) for p in prevalences.tolist()]).T
        return low, high

    def rates(self, confidence: Confidence) -> Rates:
        sensitivity, specificity = (self.limits(name, HALF_PREVALENCE, confidence) for name in RATES)
        return [(sensitivity, specificity, self._logits.correlation if self._logits else 0.0)]

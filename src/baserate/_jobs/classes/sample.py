"""A classifier of several classes in a real sample, and the design of one class against the reweighted rest.

A common class that was sampled thinly has heavy rows. One error among them, which the sample may well have missed, can
outweigh all the others. Every limit allows for that one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from types import MappingProxyType

import numpy as np

from baserate._core.base_rate import BaseRate, SampleId
from baserate._core.designs.design import Design
from baserate._core.designs.independent import Independent
from baserate._core.designs.weighted import Weighted
from baserate._core.estimate import Estimate
from baserate._core.evidence.sampled import SampledScore
from baserate._core.evidence.sampled_table import SampledTable
from baserate._formulas import counting, proportions
from baserate._formulas.caches import Memo
from baserate._formulas.class_rows import ClassRows
from baserate._formulas.measures import MEASURES, Cells
from baserate._formulas.parallel import Array
from baserate._formulas.proportions import Limits
from baserate._formulas.table_intervals import EffectiveTable, split_of
from baserate._formulas.tally import Study, Tally
from baserate._jobs.classes.reading import ClassifiedRows
from baserate._reading.counted import CountedScore
from baserate._reading.scale import Scale
from baserate._wording.messages import msg


class ReweightedToMix(Weighted):
    """The design of one class against the rest, whose classes are reweighted to their shares."""

    # Newcombe's limits scale with the estimate's distance from 1, which one heavy row that was not seen does not.
    area_methods = MappingProxyType(dict.fromkeys(Weighted.area_methods, ("dirichlet",)))

    def __init__(self, heaviest: tuple[float, float], *, moved: bool, weighted: bool) -> None:
        """`heaviest` holds the largest weight of a positive, and of a negative. The rows may be `weighted` already."""
        self.heaviest = heaviest
        if moved:
            self.cells_heading, self.weighting = msg("reweighted"), msg("The other classes are reweighted to the mix")
            text = msg("The other classes were reweighted to the mix, and intervals allow for their heaviest rows.")
            self.description = (*(self.description if weighted else ()), text)

    def table_methods(self, name: str, cohort: bool) -> tuple[str, ...]:
        return super().table_methods(name, cohort)[:1]

    def effective(self, study: Study, level: float) -> EffectiveTable:
        def limits(name: str, level: float, effect: float) -> Limits:
            assert study.squares is not None
            hit_square, miss_square = split_of(name)(study.squares)
            sums = proportions.WeightedSums(*split_of(name)(study.cells), hit_square, 0, miss_square)
            sides = {"sensitivity": 0, "fnr": 0, "specificity": 1, "fpr": 1}
            return proportions.mean_limits(
                sums, self.heaviest[sides[name]] if name in sides else max(self.heaviest), level
            )

        return replace(EffectiveTable.of(study), limits=limits)

    def heaviest_rows(self, tally: Tally) -> tuple[float, float]:
        return self.heaviest

    def extra_weights(self, tally: Tally, level: float) -> Array:
        return np.transpose([self.heaviest] * 2)


@dataclass(frozen=True, eq=False)
class ClassSample:
    """The rows of a multiclass sample, and their matrices: true classes by row, predicted ones by column."""

    data: ClassifiedRows

    @property
    def size(self) -> int:
        return len(self.data.names.values)

    @property
    def weighted(self) -> bool:
        return self.data.rows.sampling_weights is not None

    def _matrix(self, amounts: Array | None) -> Array:
        cells = self.data.rows.scores.astype(np.intp) * self.size + self.data.called
        return np.bincount(cells, amounts, self.size**2).reshape(self.size, self.size)

    @cached_property
    def counts(self) -> Array:
        """The confusion matrix: counts of rows, or sums of their sampling weights."""
        found = self._matrix(self.data.rows.weights)
        return found if self.weighted else found.astype(np.int64)

    @cached_property
    def squares(self) -> Array:
        return self._matrix(self.data.rows.squares) if self.weighted else self.counts

    @cached_property
    def totals(self) -> Array:
        return np.asarray(self.counts.sum(axis=1))

    @cached_property
    def total_squares(self) -> Array:
        return np.asarray(self.squares.sum(axis=1))

    @cached_property
    def sizes(self) -> Array:
        """The number of rows in each class."""
        return np.bincount(self.data.rows.scores, self.data.rows.frequencies, self.size).astype(np.int64)

    @cached_property
    def heaviest(self) -> Array:
        rows, found = self.data.rows, np.zeros(self.size)
        np.maximum.at(found, rows.scores, 1.0 if rows.sampling_weights is None else rows.sampling_weights)
        return found

    def factors(self, shares: Array) -> Array:
        """Return the weight for each class's rows that makes its total equal to its share."""
        return np.asarray(np.divide(shares, self.totals, out=np.zeros(self.size), where=self.totals > 0))

    def share_right(self, shares: Array, level: float) -> Limits:
        """Return the mean of the classes' sensitivities, weighted by these shares, with its limits."""
        factors, hits, squares = self.factors(shares), self.counts.diagonal(), self.squares.diagonal()
        misses, miss_squares = self.totals - hits, self.total_squares - squares
        sums = proportions.WeightedSums(
            factors @ hits, factors @ misses, factors**2 @ squares, 0, factors**2 @ miss_squares
        )
        return proportions.mean_limits(sums, (factors * self.heaviest).max(), level)


@dataclass(frozen=True, eq=False)
class Mix:
    """A sample reweighted to the `given` class shares, or at its own if none are given."""

    sample: ClassSample
    given: Sequence[Fraction] | None = None
    _memory: Memo = field(default_factory=Memo)

    @cached_property
    def shares(self) -> Array:
        return np.array(self.given, float) if self.given else self.sample.totals / self.sample.totals.sum()

    def prevalence(self, place: int) -> BaseRate:
        return BaseRate.given(self.given[place]) if self.given else self.table(place).own_prevalence

    def _factors(self, place: int) -> Array:
        """Return each class's weight for one class against the rest: 1 for it, and the rest keep their total."""
        if self.given is None:
            return np.ones(self.sample.size, int)
        factors, others = self.sample.factors(self.shares), np.arange(self.sample.size) != place
        factors *= self.sample.totals[others & (factors > 0)].sum() / self.shares[others].sum()
        factors[place] = 1
        return factors

    def heaviest(self, place: int) -> tuple[float, float]:
        """Return the largest row weight in this class, and in the rest."""
        weights = self._factors(place) * self.sample.heaviest
        return float(weights[place]), float(np.delete(weights, place).max())

    def _design(self, place: int) -> Design:
        if not (self.given or self.sample.weighted):
            return Independent()
        return ReweightedToMix(self.heaviest(place), moved=bool(self.given), weighted=self.sample.weighted)

    def table(self, place: int) -> SampledTable:
        return self._memory.get_or_make(("table", place), lambda: self._table(place))

    def _table(self, place: int) -> SampledTable:
        sample, factors, design = self.sample, self._factors(place), self._design(place)
        factors[place] = 0

        def cells(matrix: Array, totals: Array, factors: Array) -> Cells:
            flagged, cleared = matrix[:, place], totals - matrix[:, place]
            return Cells(flagged[place], factors @ flagged, cleared[place], factors @ cleared).map(np.generic.item)

        squares = None if design.counts_are_exact else cells(sample.squares, sample.total_squares, factors**2)
        study = Study(cells(sample.counts, sample.totals, factors), squares)
        sizes = int(sample.sizes[place]), int(sample.sizes[factors > 0].sum())
        counted = None if sample.weighted else cells(sample.counts, sample.totals, factors > 0)
        return SampledTable(study, design, SampleId(study.cells.positive, study.cells.negative), sizes, counted=counted)

    def curve(self, place: int) -> SampledScore:
        """Count one class's score against the rest. It is not cached, since a thousand would fill the memory."""
        data, design, factors = self.sample.data, self._design(place), self._factors(place)
        assert data.scores is not None
        truth, weights = data.rows.scores, None
        if not design.counts_are_exact:
            weights = factors[truth] * (1.0 if data.rows.sampling_weights is None else data.rows.sampling_weights)
        rows = ClassRows(data.scores[place], data.rows.frequencies, weights)
        by_class = rows.take(truth == place), rows.take((truth != place) & (factors > 0)[truth])
        counted = CountedScore(counting.count(*by_class), Scale(rows.scores.dtype), by_class)
        return SampledScore(counted, design, score=str(data.names.values[place]))

    def macro(self, name: str, places: Sequence[int], each: Sequence[Estimate]) -> Limits:
        """The mean of a measure over these classes, from each one's limits.

        Their errors partly cancel, though each mistake of the classifier's counts in two classes. Their biases do not
        cancel; one more false or true positive in every class bounds those.
        """
        values, lows, highs = np.transpose([(e.value, e.low, e.high) for e in each])

        def with_one_more(cell: str, side: int) -> float:
            def value(place: int) -> float:
                cells = self.table(place).cells
                cells = cells._replace(**{cell: getattr(cells, cell) + self.heaviest(place)[side]})
                return float(MEASURES[name].at(cells, self.shares[place]))

            return float(np.mean(list(map(value, places))))

        fall, rise = (np.sqrt(2) * np.linalg.norm(end - values) / len(values) for end in (lows, highs))
        low, high = with_one_more("fp", 1) - fall, with_one_more("tp", 0) + rise
        return Limits(values.mean(), max(low, lows.mean()), min(high, highs.mean()))

"""A classifier of several classes in a real sample, at any mix of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property

import numpy as np

from baserate._data.classes import Classified
from baserate._data.counted import CountedScore
from baserate._data.scale import Scale
from baserate._evidence.base_rate import BaseRate, SampleId
from baserate._evidence.design import Design
from baserate._evidence.estimate import Estimate
from baserate._evidence.independent import Independent
from baserate._evidence.memory import Memory
from baserate._evidence.mixed import Mixed
from baserate._evidence.sampled import Sampled
from baserate._evidence.table import SampledTable
from baserate._stats import counting, means
from baserate._stats.blocks import Array
from baserate._stats.counting import ClassRows
from baserate._stats.measures import MEASURES, Cells
from baserate._stats.proportions import Limits
from baserate._stats.tally import Study


@dataclass(frozen=True, eq=False)
class ClassSample:
    """In a matrix, a row is a true class and a column a predicted one."""

    data: Classified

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
        """With sampling weights, their sums."""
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
        """Each class's rows."""
        return np.bincount(self.data.rows.scores, self.data.rows.frequencies, self.size).astype(np.int64)

    @cached_property
    def heaviest(self) -> Array:
        rows, found = self.data.rows, np.zeros(self.size)
        np.maximum.at(found, rows.scores, 1.0 if rows.sampling_weights is None else rows.sampling_weights)
        return found

    def factors(self, shares: Array) -> Array:
        """What each class's rows must be multiplied by, for its total to be its share."""
        return np.asarray(np.divide(shares, self.totals, out=np.zeros(self.size), where=self.totals > 0))

    def share_right(self, shares: Array, level: float) -> Limits:
        """The classes' sensitivities, averaged with these weights."""
        factors, hits, squares = self.factors(shares), self.counts.diagonal(), self.squares.diagonal()
        misses, miss_squares = self.totals - hits, self.total_squares - squares
        sums = means.Sums(factors @ hits, factors @ misses, factors**2 @ squares, 0, factors**2 @ miss_squares)
        return means.limits(sums, (factors * self.heaviest).max(), level)


@dataclass(frozen=True, eq=False)
class Mix:
    """The sample where its classes have these shares; with none `given`, their own."""

    sample: ClassSample
    given: Sequence[Fraction] | None = None
    _memory: Memory = field(default_factory=Memory)

    @cached_property
    def shares(self) -> Array:
        return np.array(self.given, float) if self.given else self.sample.totals / self.sample.totals.sum()

    def prevalence(self, place: int) -> BaseRate:
        return BaseRate.given(self.given[place]) if self.given else self.table(place).own_prevalence

    def _factors(self, place: int) -> Array:
        """The class's own rows keep their weight, and the others their total."""
        if self.given is None:
            return np.ones(self.sample.size, int)
        factors, others = self.sample.factors(self.shares), np.arange(self.sample.size) != place
        factors *= self.sample.totals[others & (factors > 0)].sum() / self.shares[others].sum()
        factors[place] = 1
        return factors

    def heaviest(self, place: int) -> tuple[float, float]:
        """Of the class's own rows, and of the others."""
        weights = self._factors(place) * self.sample.heaviest
        return float(weights[place]), float(np.delete(weights, place).max())

    def _design(self, place: int) -> Design:
        return Mixed(self.heaviest(place)) if self.given or self.sample.weighted else Independent()

    def table(self, place: int) -> SampledTable:
        return self._memory.one(("table", place), lambda: self._table(place))

    def _table(self, place: int) -> SampledTable:
        sample, factors, design = self.sample, self._factors(place), self._design(place)
        factors[place] = 0

        def cells(matrix: Array, totals: Array, factors: Array) -> Cells:
            flagged, cleared = matrix[:, place], totals - matrix[:, place]
            return Cells(flagged[place], factors @ flagged, cleared[place], factors @ cleared).map(np.generic.item)

        squares = None if design.counts_are_exact else cells(sample.squares, sample.total_squares, factors**2)
        study = Study(cells(sample.counts, sample.totals, factors), squares)
        sizes = int(sample.sizes[place]), int(sample.sizes[factors > 0].sum())
        return SampledTable(study, design, SampleId(study.cells.positive, study.cells.negative), sizes)

    def curve(self, place: int) -> Sampled:
        """It needs scores, and rows of the class. It is not kept, since a thousand would fill the memory."""
        data, design, factors = self.sample.data, self._design(place), self._factors(place)
        assert data.scores is not None
        truth, weights = data.rows.scores, None
        if not design.counts_are_exact:
            weights = factors[truth] * (1.0 if data.rows.sampling_weights is None else data.rows.sampling_weights)
        rows = ClassRows(data.scores[place], data.rows.frequencies, weights)
        by_class = rows.take(truth == place), rows.take((truth != place) & (factors > 0)[truth])
        counted = CountedScore(counting.count(*by_class), Scale(rows.scores.dtype), by_class)
        return Sampled(counted, design, score=str(data.names.values[place]))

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

"""Design effects: how many times the variance of clustered rows exceeds that of independent ones.

The clusters' own spread (the *sandwich*) is right in the long run, but runs low when few clusters carry it. It is then
raised towards what the correlation within clusters implies. The constants are the least that cover, in
benchmarks/designs.py.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from baserate._stats import proportions
from baserate._stats.blocks import Array
from baserate._stats.counting import ClassRows
from baserate._stats.measures import ratio
from baserate._stats.proportions import t_for, z_for

# With this many clusters or fewer behind a sandwich, it has no say below the model.
_FEW_CARRIERS = 5
# The chance that unseen clusters are wholly alike falls by a factor of e with every so many that vary.
_DOUBT = 1.5


def _allowed(effect: Any, clusters: float, level: float) -> Any:
    """At least 1, and with Student's allowance on the part that was estimated."""
    return 1 + np.maximum(effect - 1, 0) * (t_for(level, max(clusters - 1, 1)) / z_for(level)) ** 2


def raised(sandwich: Any, model: Any, carriers: Any) -> Any:
    """The sandwich, raised towards a higher model. `carriers` is the effective number of clusters behind it."""
    return sandwich + np.maximum(model - sandwich, 0) * _FEW_CARRIERS / np.fmax(carriers, _FEW_CARRIERS)


def _kish(sizes: Array) -> float:
    return float(ratio(float(sizes.sum()) ** 2, float(sizes @ sizes)))


@dataclass(frozen=True, eq=False)
class Sizes:
    """Some rows and their clusters. A row adds `amounts` to a total, and `squares` to its squared weights."""

    links: Array
    amounts: Array
    squares: Array
    length: int

    @classmethod
    def of(cls, sides: Sequence[ClassRows]) -> list["Sizes"]:
        """Of each class, with the clusters numbered alike."""
        links = [side.links for side in sides if side.links is not None]
        length, found = max(int(each.max()) for each in links) + 1, []
        for side, own in zip(sides, links, strict=True):
            amounts = np.ones(len(own)) if side.weights is None else side.weights.astype(float)
            found.append(cls(own, amounts, amounts if side.squares is None else side.squares, length))
        return found

    def summed(self, values: Array) -> Array:
        return np.bincount(self.links, values, self.length)

    @cached_property
    def totals(self) -> Array:
        return self.summed(self.amounts)

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.totals))

    @cached_property
    def effective_count(self) -> float:
        return _kish(self.totals)

    @cached_property
    def most(self) -> float:
        """The design effect if every cluster's rows were alike."""
        return float(ratio(float(self.totals @ self.totals), float(self.squares.sum())))

    def unbiased(self, plain: Any) -> Any:
        """Deviations from an estimated mean run low by the share of one cluster."""
        return plain / max(1 - 1 / self.effective_count, 1e-12)

    def sandwich(self, effect: Any, level: float) -> Any:
        """From the plain ratio of the clusters' squared deviations to the rows'. One cluster tells nothing."""
        if self.count < 2:
            return effect * math.nan
        return _allowed(self.unbiased(np.nan_to_num(effect)), self.count, level)

    def effect(self, plain: Any, model: float, carriers: Any, level: float) -> Any:
        """For limits that allow for few rows themselves, and so need no more than a row for each cluster."""
        return np.minimum(raised(self.sandwich(plain, level), model, carriers), np.maximum(self.most, plain))


@dataclass(frozen=True, eq=False)
class Mean:
    """The mean of a value that each row has."""

    sizes: Sizes
    values: Array

    @cached_property
    def _deviations(self) -> Array:
        # Values that differ only by rounding must not pass for a tiny variance.
        if not len(self.values) or np.ptp(self.values) < 1e-14:
            return np.zeros(len(self.values))
        return np.asarray(self.values - np.average(self.values, weights=self.sizes.amounts))

    @cached_property
    def errors(self) -> Array:
        """Each cluster's part in the mean's error."""
        return np.asarray(self.sizes.summed(self.sizes.amounts * self._deviations) / self.sizes.totals.sum())

    @cached_property
    def _spreads(self) -> Array:
        return np.asarray(self.sizes.summed(self.sizes.squares * self._deviations**2) / self.sizes.totals.sum() ** 2)

    @property
    def independent(self) -> float:
        """The variance, were the rows independent."""
        return float(self._spreads.sum())

    @property
    def carriers(self) -> float:
        return _kish(self._spreads)

    @cached_property
    def plain(self) -> float:
        return float(np.nan_to_num(ratio(float(self.errors @ self.errors), self.independent)))

    @cached_property
    def _correlation(self) -> float:
        """Within clusters, by the analysis of variance."""
        sizes, held = self.sizes, self.sizes.totals > 0
        totals = sizes.totals[held]
        rows = totals**2 / sizes.summed(sizes.squares)[held]
        means = self.errors[held] * totals.sum() / totals
        spreads = sizes.summed(sizes.amounts * self._deviations**2)[held] / totals - means**2
        between = float(rows @ (means - np.average(means, weights=rows)) ** 2) / (sizes.count - 1)
        within = float(rows @ spreads) / max(rows.sum() - sizes.count, 1e-9)
        usual = rows.sum() * (1 - 1 / _kish(rows)) / (sizes.count - 1)
        return float(np.nan_to_num(ratio(between - within, between + (usual - 1) * within)))

    @cached_property
    def _varied(self) -> int:
        """The clusters with a row on the rarer side of the mean."""
        sides = self._deviations > 1e-12, self._deviations < -1e-12
        return min(int(np.count_nonzero(self.sizes.summed(side))) for side in sides)

    def modelled(self, level: float) -> float:
        """The design effect that the correlation implies. Where few clusters vary, it leans towards the largest."""
        sizes = self.sizes
        if sizes.count < 2:
            return math.nan
        seen = max(1 + self._correlation * (sizes.most - 1), sizes.unbiased(self.plain))
        effect = _allowed(seen, min(sizes.count, max(2 * self._varied + 1, 3)), level)
        return float(effect + max(sizes.most - effect, 0) * math.exp(-self._varied / _DOUBT))

    def own_effect(self, level: float) -> float:
        """With no other mean to take a model from."""
        return float(raised(self.sizes.sandwich(self.plain, level), self.modelled(level), self.carriers))


def correlation(means: Sequence[Mean]) -> float:
    """Of the errors of a mean over positives and one over negatives, where a cluster may hold both."""
    spread = math.prod(math.sqrt(mean.independent * max(mean.plain, 1)) for mean in means)
    return float(means[0].errors @ means[1].errors) / spread if spread else 0.0


def total_variance(means: Sequence[Mean], effects: Sequence[float], level: float) -> float:
    """Of the sum of two such means."""
    apart = [mean.independent * effect for mean, effect in zip(means, effects, strict=True)]
    if (shared := correlation(means)) >= 0:
        return float(proportions.combined(math.sqrt(apart[0]), math.sqrt(apart[1]), shared) ** 2)
    # The classes' errors partly cancel, as when a site shifts all its scores.
    errors, independent = means[0].errors + means[1].errors, sum(mean.independent for mean in means)
    fewest = min(means, key=lambda mean: mean.sizes.effective_count).sizes
    together = independent * fewest.sandwich(float(errors @ errors) / independent, level)
    return float(np.minimum(raised(together, sum(apart), min(mean.carriers for mean in means)), sum(apart)))


def modelled_variance(means: Sequence[Mean], level: float) -> float:
    return total_variance(means, [mean.own_effect(level) for mean in means], level)


def obuchowski(means: Sequence[Mean]) -> float:
    """The variance of a ROC area, or of a difference of two, from the means of each class's placements."""
    positive, negative = means
    if min(positive.sizes.count, negative.sizes.count) < 2:
        return math.nan
    clusters = np.count_nonzero(positive.sizes.totals + negative.sizes.totals)
    own = sum(mean.errors @ mean.errors * mean.sizes.count / (mean.sizes.count - 1) for mean in means)
    return max(0.0, float(own + 2 * positive.errors @ negative.errors * clusters / (clusters - 1)))

"""Design effects: the variance of a mean of clustered rows, as a multiple of that of independent rows.

The *sandwich* estimate, from the spread between clusters, is consistent but runs low when few clusters contribute to
it. It is then raised towards the *model* estimate, which the intraclass correlation implies (Kish, 1965). Neither can
show a rare kind of cluster that was not drawn, so `UnseenClusters` widens the limits further.

The constants are about the smallest that give nominal coverage in benchmarks/designs.py.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from baserate._formulas import proportions
from baserate._formulas.class_rows import ClassRows
from baserate._formulas.measures import ratio
from baserate._formulas.parallel import Array
from baserate._formulas.passes import Sums, links_of, total
from baserate._formulas.proportions import Limits, t_for, z_for

# A sandwich estimate that rests on this many clusters or fewer is raised all the way to the model's.
_FEW_CLUSTERS = 5
# The model's pull towards the largest design effect falls by a factor of e with every so many clusters that vary.
_PULL_DECAY = 1.5
# The cap on the share of unseen clusters. Any commoner kind is left to the spread of those that were drawn.
_MOST_UNSEEN_SHARE = 0.035
# The unseen share is multiplied by this power of the rate, so it counts in full only near 100%. The power is higher
# for clusters of uneven size, whose limits are wider already.
_RATE_EXPONENT = 12
# A correlation between cluster size and score counts in full once it exceeds two standard errors by one over this.
_SIZE_CORRELATION_SCALE = 6
# Independent rows often show a raw design effect this large by chance.
_CHANCE_EFFECT = 1.2
_ROUNDING = 1e-12


def _kish_count(sizes: Array) -> float:
    """Return Kish's effective number of units with these sizes."""
    return float(ratio(float(sizes.sum()) ** 2, float(sizes @ sizes)))


def _with_t_allowance(effect: Any, clusters: float, level: float) -> Any:
    """Floor a design effect at 1, and multiply its excess by (t / z)², since that is estimated from few clusters."""
    return 1 + np.maximum(effect - 1, 0) * (t_for(level, max(clusters - 1, 1)) / z_for(level)) ** 2


def _towards_model(sandwich: Any, model: Any, contributing: Any) -> Any:
    """Raise a sandwich estimate towards a higher model one, the further the fewer clusters are `contributing` to it."""
    return sandwich + np.maximum(model - sandwich, 0) * _FEW_CLUSTERS / np.fmax(contributing, _FEW_CLUSTERS)


@dataclass(frozen=True, eq=False)
class ClusterSizes:
    """Each cluster's sum of the weights of some rows, and of their squared weights."""

    totals: Array
    squares: Array

    @classmethod
    def of(cls, rows: ClassRows) -> "ClusterSizes":
        return cls(*(np.bincount(links_of(rows), each) for each in (rows.weights, rows.squares_or_frequencies)))

    @cached_property
    def count(self) -> int:
        """The number of clusters that hold a row."""
        return int(np.count_nonzero(self.totals))

    @cached_property
    def effective_count(self) -> float:
        return _kish_count(self.totals)

    @cached_property
    def max_effect(self) -> float:
        """The design effect if the rows within every cluster were identical."""
        return float(ratio(float(self.totals @ self.totals), float(self.squares.sum())))

    def unbiased(self, raw_effect: Any) -> Any:
        """Correct a raw design effect for the degree of freedom that estimating the mean takes."""
        return raw_effect / max(1 - 1 / self.effective_count, 1e-12)

    def sandwich(self, raw_effect: Any, level: float) -> Any:
        """Return the sandwich estimate: the raw effect with its small-sample corrections. NaN for a single cluster."""
        if self.count < 2:
            return raw_effect * math.nan
        return _with_t_allowance(self.unbiased(np.nan_to_num(raw_effect)), self.count, level)

    def capped_effect(self, raw_effect: Any, model: float, contributing: Any, level: float) -> Any:
        """Blend the sandwich and the model, but cap the result at `max_effect` or the raw effect, whichever is larger.

        This is for limits that allow for a small sample themselves, so that a cluster need never count as less than a
        row.
        """
        blended = _towards_model(self.sandwich(raw_effect, level), model, contributing)
        return np.minimum(blended, np.maximum(self.max_effect, raw_effect))


def deviation_sums(rows: ClassRows, deviations: Array, size: int) -> Sums:
    """Return the sums of a `ClusteredMean` over `size` clusters, from each row's deviation from the mean."""
    # Values that differ only by rounding must not pass for a tiny variance.
    above, below = deviations > _ROUNDING, deviations < -_ROUNDING
    deviations = deviations * (above | below)
    weighted = deviations if (weights := rows.weights) is None else weights * deviations
    squared = [weighted * deviations]
    if rows.sampling_weights is not None:
        squared.append(squared[0] * rows.sampling_weights)
    return Sums(links_of(rows), [above, below, weighted, *squared], size)


@dataclass(frozen=True, eq=False)
class ClusteredMean:
    """The weighted mean of a value over clustered rows, with the estimates of its variance and design effect.

    `sums` has each cluster's rows above the mean and below it, and its weighted deviations and squared deviations. With
    sampling weights, a last row has the squared deviations under the squared weights.
    """

    sizes: ClusterSizes
    sums: Array

    @classmethod
    def of(cls, rows: ClassRows, values: Array) -> "ClusteredMean":
        sizes, mean = ClusterSizes.of(rows), np.average(values, weights=rows.weights) if len(values) else 0.0
        return cls(sizes, *total([[deviation_sums(rows, values - mean, len(sizes.totals))]]))

    @cached_property
    def errors(self) -> Array:
        """Each cluster's contribution to the error of the mean: its summed residuals over the total weight."""
        return np.asarray(self.sums[2] / (self.sizes.totals.sum() or 1))

    @cached_property
    def _variance_by_cluster(self) -> Array:
        """Each cluster's contribution to `independent_variance`."""
        return np.asarray(self.sums[-1] / (self.sizes.totals.sum() or 1) ** 2)

    @property
    def independent_variance(self) -> float:
        """The variance of the mean if the rows were independent."""
        return float(self._variance_by_cluster.sum())

    @property
    def contributing_clusters(self) -> float:
        """Kish's effective number of the clusters that contribute to the variance."""
        return _kish_count(self._variance_by_cluster)

    @cached_property
    def raw_effect(self) -> float:
        """The uncorrected design effect: the clusters' sum of squared residuals over the rows'."""
        return float(np.nan_to_num(ratio(float(self.errors @ self.errors), self.independent_variance)))

    @cached_property
    def _intraclass_correlation(self) -> float:
        """The correlation of rows within a cluster, by one-way analysis of variance."""
        sizes, held = self.sizes, self.sizes.totals > 0
        totals = sizes.totals[held]
        rows = totals**2 / sizes.squares[held]
        means = self.errors[held] * totals.sum() / totals
        variances = self.sums[3][held] / totals - means**2
        between = float(rows @ (means - np.average(means, weights=rows)) ** 2) / (sizes.count - 1)
        within = float(rows @ variances) / max(rows.sum() - sizes.count, 1e-9)
        mean_size = rows.sum() * (1 - 1 / _kish_count(rows)) / (sizes.count - 1)
        return float(np.nan_to_num(ratio(between - within, between + (mean_size - 1) * within)))

    @cached_property
    def _varying_clusters(self) -> int:
        """The number of clusters with a row above the mean, or the number with a row below it if that is smaller."""
        return int(np.count_nonzero(self.sums[:2], axis=1).min())

    def model_effect(self, level: float) -> float:
        """Return Kish's 1 + (m - 1) * correlation, or the bias-corrected raw effect if that is larger.

        It gets an allowance for few clusters, and is pulled towards the largest possible effect where few of them vary.
        """
        sizes = self.sizes
        if sizes.count < 2:
            return math.nan
        seen = max(1 + self._intraclass_correlation * (sizes.max_effect - 1), sizes.unbiased(self.raw_effect))
        effect = _with_t_allowance(seen, min(sizes.count, max(2 * self._varying_clusters + 1, 3)), level)
        return float(effect + max(sizes.max_effect - effect, 0) * math.exp(-self._varying_clusters / _PULL_DECAY))

    def design_effect(self, level: float) -> float:
        """Return the sandwich estimate, raised towards the model estimate from this mean's own values."""
        sandwich = self.sizes.sandwich(self.raw_effect, level)
        return float(_towards_model(sandwich, self.model_effect(level), self.contributing_clusters))


def correlation(means: Sequence[ClusteredMean]) -> float:
    """Return the correlation of a mean over positives with one over negatives, where a cluster may hold both."""
    scale = math.prod(math.sqrt(mean.independent_variance * max(mean.raw_effect, 1)) for mean in means)
    return float(means[0].errors @ means[1].errors) / scale if scale else 0.0


def total_variance(means: Sequence[ClusteredMean], effects: Sequence[float], level: float) -> float:
    """Return the variance of the sum of a mean over positives and one over negatives, given their design effects."""
    variances = [mean.independent_variance * effect for mean, effect in zip(means, effects, strict=True)]
    if (shared := correlation(means)) >= 0:
        return float(proportions.combined_error(math.sqrt(variances[0]), math.sqrt(variances[1]), shared) ** 2)
    # The classes' errors partly cancel, as when a site shifts all its scores.
    errors, independent = means[0].errors + means[1].errors, sum(mean.independent_variance for mean in means)
    fewest = min(means, key=lambda mean: mean.sizes.effective_count).sizes
    sandwich = independent * fewest.sandwich(float(errors @ errors) / independent, level)
    contributing = min(mean.contributing_clusters for mean in means)
    return float(np.minimum(_towards_model(sandwich, sum(variances), contributing), sum(variances)))


def modelled_variance(means: Sequence[ClusteredMean], level: float) -> float:
    """Return `total_variance`, with each mean's own design effect."""
    return total_variance(means, [mean.design_effect(level) for mean in means], level)


def obuchowski(means: Sequence[ClusteredMean]) -> float:
    """Return Obuchowski's (1997) variance of a ROC area, or of a difference of two, from each class's placements."""
    positive, negative = means
    if min(positive.sizes.count, negative.sizes.count) < 2:
        return math.nan
    clusters = np.count_nonzero(positive.sizes.totals + negative.sizes.totals)
    own = sum(mean.errors @ mean.errors * mean.sizes.count / (mean.sizes.count - 1) for mean in means)
    return max(0.0, float(own + 2 * positive.errors @ negative.errors * clusters / (clusters - 1)))


@dataclass(frozen=True)
class UnseenClusters:
    """The share of one class's rows that might lie in a kind of cluster that was not drawn.

    `rare_share` is for a rare kind whose rows are all wrong, by the rule of three. `large_share` is for one more
    cluster as large as the largest. It counts as far as cluster size is correlated with score, and is positive if large
    clusters score lower.
    """

    rare_share: float = 0.0
    large_share: float = 0.0
    rate_exponent: float = _RATE_EXPONENT

    @classmethod
    def of(cls, ranks: ClusteredMean, sizes: Array, rows: float, level: float) -> "UnseenClusters":
        """`ranks` count from the class's highest score. `sizes` are the clusters' totals over both classes."""
        totals, count = ranks.sizes.totals, ranks.sizes.count
        if count < 2:
            return cls()
        logs, means = np.log(sizes[totals > 0]), ranks.errors[totals > 0] / totals[totals > 0]
        both_vary = min(np.ptp(logs), np.ptp(means) * totals.sum()) > 1e-9
        r = float(np.corrcoef(logs, means)[0, 1]) if both_vary else 0.0
        lean = math.copysign(np.clip(_SIZE_CORRELATION_SCALE * (abs(r) - 2 / math.sqrt(count)), 0, 1), r)
        # Limits for independent rows already allow for clusters of one.
        rare_share = min(1 - (1 - level) ** (1 / count), _MOST_UNSEEN_SHARE) * (1 - count / rows)
        unevenness = math.sqrt(count / ranks.sizes.effective_count)
        return cls(rare_share, lean * totals.max() / totals.sum(), _RATE_EXPONENT * unevenness)

    def losses(self, rate: Any, plain: Any, *, high: bool) -> Array:
        """Return two amounts by which such clusters might lower the class's `rate` of high scores, or of low ones.

        The first is added in quadrature to the error of independent rows. The second is added to the clustered error,
        as far as the raw design effect `plain` shows that clusters matter.
        """
        rare = self.rare_share * rate**self.rate_exponent
        large = max(self.large_share if high else -self.large_share, 0) * rate
        return np.array([rare, np.clip(plain - _CHANCE_EFFECT, 0, 1) * (rare / 2 + large)])


def widen_for_unseen_clusters(seen: Limits, independent: Limits, falls: Array, rises: Array) -> Limits:
    """Widen the clustered limits `seen` to allow for clusters that were not drawn.

    `independent` is the interval for independent rows. `falls` and `rises` are the changes in the estimate that the two
    `UnseenClusters.losses` would make.
    """
    value, low, high = independent
    low = np.minimum(seen.low - falls[1], value - np.hypot(value - low, falls[0]))
    high = np.maximum(seen.high + rises[1], value + np.hypot(high - value, rises[0]))
    return Limits(seen.value, np.maximum(low, 0), np.minimum(high, 1))

"""The design in which clusters of rows were drawn independently, and the rows within one may be alike."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from baserate._evidence.clustering import ONE_CLUSTER, Clustering
from baserate._evidence.estimate import Confidence
from baserate._evidence.independent import Independent
from baserate._evidence.memory import Memory
from baserate._stats import areas, cluster_draws, delong, joint, reference
from baserate._stats.blocks import Array
from baserate._stats.clusters import Clusters
from baserate._stats.counting import ClassRows
from baserate._stats.design_effects import Mean, Sizes, correlation, modelled_variance, obuchowski, total_variance
from baserate._stats.dice import Stream
from baserate._stats.linked import LinkedRows, Placed, Run
from baserate._stats.measures import Cells
from baserate._stats.paired import Ranked
from baserate._stats.prevalence import Surveyed
from baserate._stats.proportions import PROPORTION_METHODS, Limits
from baserate._stats.table_intervals import WIDENED, Effective
from baserate._stats.tally import Study, Tally
from baserate._stats.unseen_clusters import widened
from baserate._text.messages import Option, bad_input, msg
from baserate.errors import InputError

_KORN_GRAUBARD = "korn_graubard"
_DESCRIPTION = msg(
    "Intervals and tests allow for the clusters. The default methods divided counts by design effects, from the "
    "clusters' linearised variance with an allowance for few clusters, and resampled whole clusters."
)
_UNSEEN = msg("The intervals of a table and of the ROC area also allow for a rare cluster that was not drawn.")


class Clustered(Independent):
    """Widens the intervals of `base`, the design that the rows would have without clusters.

    Where every row is a cluster of its own, as after `as_units` merged them, it gives exactly those.
    """

    assumption = msg("Intervals assume independent clusters.")

    def __init__(self, base: Independent, as_units: bool) -> None:
        self._base, self._as_units, self._memory = base, as_units, Memory()
        self.counts_are_exact, self.cells_heading = base.counts_are_exact, base.cells_heading
        self.weighting = base.weighting
        self.description = base.description if as_units else (*base.description, _DESCRIPTION, _UNSEEN)
        self.paired_roc_methods = base.paired_roc_methods if as_units else ("delong" + WIDENED, "delong")
        self.paired_rate_methods = base.paired_rate_methods if as_units else ("tango" + WIDENED, "mcnemar")

    def _all(self, rows: LinkedRows) -> Clusters:
        return self._memory.one(rows, lambda: Clusters(rows))

    def _clusters(self, where: Run | Placed | None) -> Clusters | None:
        """None if they make no difference."""
        assert where is not None
        found = self._all(where.rows)
        return found if found.matter else None

    def clustering(self, rows: LinkedRows | None) -> Clustering:
        assert rows is not None
        return Clustering(*self._all(rows).counts, self._as_units)

    def check(self, confidence: Confidence) -> None:
        if not self._as_units and self.names_bootstrap(confidence):
            raise bad_input(
                "{option} resamples rows, so it cannot allow for clusters. The default method resamples clusters.",
                option=Option("method", "bootstrap"),
            )
        self._base.check(confidence)

    def table_methods(self, name: str, cohort: bool) -> tuple[str, ...]:
        methods = super().table_methods(name, cohort)
        return (*methods, _KORN_GRAUBARD) if "wilson" in methods else methods

    def effective(self, study: Study, level: float) -> Effective:
        independent, found = self._base.effective(study, level), self._clusters(study.run)
        return found.effective(study.run, independent, level) if found and study.run else independent

    def table_limits(self, study: Study, name: str, prevalence: Limits | None, level: float, method: str) -> Limits:
        assert study.run is not None
        found = self._all(study.run.rows)
        if method == _KORN_GRAUBARD:
            own = found.korn_graubard(study.run, name, level)
            if not found.lone:
                return own
            # A measure that draws on a class of one cluster has no limits, by any method.
            void = np.isnan(super().table_limits(study, name, prevalence, level, "wilson").low)
            return Limits(own.value, np.where(void, np.nan, own.low), np.where(void, np.nan, own.high))
        limits = super().table_limits(study, name, prevalence, level, method)
        # MOVER would pass over a rate that has no limits.
        if found.lone and method not in PROPORTION_METHODS:
            value = self._base.table_limits(study, name, prevalence, level, method).value
            return Limits(value, value * np.nan, value * np.nan)
        return limits

    def heaviest_rows(self, tally: Tally) -> tuple[float, float]:
        return self._base.heaviest_rows(tally)

    def _widened(self, found: Clusters, tally: Tally, area: float, level: float) -> tuple[float, Array, float]:
        """The ROC area's variance, each class's design effect, and the plain one of both together."""
        assert tally.placed is not None
        means = found.means(tally.placed, delong.placements(tally.steps.shares()))
        effects = np.array(found.class_effects(means, level))
        variance, apart = total_variance(means, effects.tolist(), level), effects @ [m.independent for m in means]
        if variance < apart:
            effects = np.maximum(effects * variance / apart, 1)
        errors, independent = means[0].errors + means[1].errors, sum(mean.independent for mean in means)
        plain = float(errors @ errors) / independent if independent else 1.0
        return variance + self.unseen_variance(tally, area), effects, plain

    def roc_variance(self, tally: Tally, area: float, level: float) -> float:
        if (found := self._clusters(tally.placed)) is None:
            return self._base.roc_variance(tally, area, level)
        return math.nan if found.lone else self._widened(found, tally, area, level)[0]

    def roc_limits(self, tally: Tally, area: float, level: float, method: str) -> Limits:
        found = self._clusters(tally.placed)
        if found is None or tally.placed is None:
            return self._base.roc_limits(tally, area, level, method)
        if found.lone:
            return Limits(area, math.nan, math.nan)
        if method == "delong":
            return delong.wald(
                area, obuchowski(found.means(tally.placed, delong.placements(tally.steps.shares()))), level
            )
        variance, effects, plain = self._widened(found, tally, area, level)
        n_positive, n_negative = tally.effective_sizes() / effects
        seen = delong.newcombe(area, variance, n_positive, n_negative, level)
        positives, negatives = found.unseen(level)
        falls, rises = (
            np.maximum(positives.losses(share, plain, high=rightly), negatives.losses(share, plain, high=not rightly))
            for share, rightly in ((area, True), (1 - area, False))
        )
        return widened(seen, self._base.roc_limits(tally, area, level, method), falls, rises)

    def running_weights(self, tally: Tally, stream: Stream, draws: int, confidence: Confidence) -> list[Array]:
        found = self._clusters(tally.placed)
        if found is None:
            return self._base.running_weights(tally, stream, draws, confidence)
        if stream is Stream.POISSON or found.lone:
            return cluster_draws.running_weights(tally, confidence.dice, stream, draws)
        means = [*found.ranks, found.labels]
        shortfalls = map(cluster_draws.shortfall, means, found.class_effects(means, confidence.level))
        return cluster_draws.running_weights(tally, confidence.dice, stream, draws, list(shortfalls))

    def extra_weights(self, tally: Tally, level: float) -> Array:
        """As heavy as a class's design effect. That of a single cluster is NaN, and so then is every draw."""
        weights, found = self._base.extra_weights(tally, level), self._clusters(tally.placed)
        return weights * np.c_[found.class_effects(found.ranks, level)] if found else weights

    def unseen_ends(self, tally: Tally, level: float) -> Array:
        """A misranked extra subject stands for a rare cluster too."""
        ends, found = self.extra_weights(tally, level), self._clusters(tally.placed)
        if found is None:
            return ends
        area, totals = areas.roc_auc(tally.steps), (tally.steps.positive, tally.steps.negative)
        # On its coin and with its Exp(1) weight, the extra subject reaches this multiple at a limit.
        reach = max(-math.log(1 - level), 1)
        positives, negatives = (
            unseen.losses(area, ranks.plain, high=high) / (reach, 1)
            for unseen, ranks, high in zip(found.unseen(level), found.ranks, (True, False), strict=True)
        )
        return np.asarray(np.maximum(ends, np.diag([positives.max(), negatives.max()]) * totals))

    def rank_effects(self, tally: Tally) -> tuple[float, float]:
        found = self._clusters(tally.placed)
        if found is None or found.lone:
            return 1.0, 1.0
        positive, negative = (max(mean.plain, 1.0) for mean in found.ranks)
        return positive, negative

    def shared_weights(self, members: Sequence[joint.Member], draws: int, confidence: Confidence) -> joint.Drawer:
        if any(self._clusters(member.ranked.tally.placed) for member in members):
            return cluster_draws.shared_weights(members, draws, confidence.dice)
        return self._base.shared_weights(members, draws, confidence)

    def _gains(self, first: Ranked, second: Ranked) -> list[Mean]:
        """In each class, the mean difference of two scores' placements."""
        return list(map(Mean, Sizes.of(first.by_class), map(np.subtract, first.placements, second.placements)))

    def paired_variance(
        self, first: Ranked, second: Ranked, areas: tuple[float, float], level: float, method: str
    ) -> float:
        if not self._clusters(first.tally.placed):
            return self._base.paired_variance(first, second, areas, level, method)
        means = self._gains(first, second)
        return obuchowski(means) if method == "delong" else modelled_variance(means, level)

    def stretch(self, first: Ranked, second: Ranked, level: float) -> float:
        if not self._clusters(first.tally.placed):
            return 1.0
        means = self._gains(first, second)
        # Where these means happen to vary less than independent rows would, another measure's draws need not.
        drawn = max(cluster_draws.drawn_variance(means), sum(mean.independent for mean in means))
        wanted = modelled_variance(means, level)
        return math.sqrt(wanted / drawn) if wanted > drawn > 0 else 1.0

    def rate_effect(self, ranked: Ranked, side: int, gains: Array, level: float) -> float:
        if not self._clusters(ranked.tally.placed):
            return 1.0
        return Mean(Sizes.of(ranked.by_class)[side], gains).own_effect(level)

    def mean_effect(self, study: Study, rows: ClassRows, values: Array, level: float) -> float:
        return Mean(Sizes.of([rows])[0], values).own_effect(level) if self._clusters(study.run) else 1.0

    def survey(self, study: Study, cells: Cells, positives: int, tested: int) -> Surveyed:
        self._require_several(study.run)
        return super().survey(study, cells, positives, tested)

    def as_reference(self, tally: Tally, scores: Array) -> reference.Referenced:
        plain, found = super().as_reference(tally, scores), self._require_several(tally.placed)
        if found is None or plain.reference.placed is None:
            return plain
        means = found.means(plain.reference.placed, (plain.response[1::2], plain.response))
        # The estimate falls with either class's mean response, so their errors add up.
        effects = np.array(found.class_effects(means, Confidence.level)) * (1 + max(correlation(means), 0))
        return replace(plain, effects=tuple(effects.tolist()))

    def _require_several(self, where: Run | Placed | None) -> Clusters | None:
        found = self._clusters(where)
        if found and found.lone:
            raise InputError(ONE_CLUSTER)
        return found

"""The design in which clusters of rows were drawn independently, and the rows within one may be alike."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from baserate._core.designs.design import Clustering
from baserate._core.designs.independent import Independent
from baserate._core.designs.weighted import Weighted
from baserate._core.estimate import ONE_CLUSTER, Confidence, on_effective_counts
from baserate._formulas import areas, cluster_draws, delong, joint, prevalence
from baserate._formulas.caches import Memo, RandomStream
from baserate._formulas.class_rows import ClassRows
from baserate._formulas.clusters import Clusters
from baserate._formulas.design_effects import (
    ClusteredMean,
    correlation,
    modelled_variance,
    obuchowski,
    total_variance,
    widen_for_unseen_clusters,
)
from baserate._formulas.linked import CornerPositions, FlaggedRows, LinkedRows
from baserate._formulas.measures import Cells
from baserate._formulas.paired import RankedScore
from baserate._formulas.parallel import Array
from baserate._formulas.passes import Block
from baserate._formulas.prevalence import SurveyPrevalence
from baserate._formulas.proportions import PROPORTION_METHODS, Limits
from baserate._formulas.table_intervals import WIDENED, EffectiveTable
from baserate._formulas.tally import Study, Tally
from baserate._wording.messages import Option, bad_input, msg
from baserate.errors import InputError

_KORN_GRAUBARD = "korn_graubard"
_DESCRIPTION = msg(
    "Intervals and tests allow for the clusters. Counts were divided by design effects, from the clusters' linearised "
    "variance with an allowance for few clusters, and any resampling was of whole clusters."
)
_UNSEEN = msg("The intervals of a table and of the ROC area also allow for a rare cluster that was not drawn.")


class Clustered(Independent):
    """Rows in clusters. It widens the intervals of `base`, the design that the rows would have without clusters.

    Where every row is a cluster of its own, as with `as_units`, the intervals are exactly those of `base`.
    """

    assumption = msg("Intervals assume independent clusters.")

    def __init__(self, base: Independent, as_units: bool) -> None:
        self._base, self._as_units, self._memory = base, as_units, Memo()
        self.counts_are_exact, self.cells_heading = base.counts_are_exact, base.cells_heading
        self.weighting = base.weighting
        self._last_pair: tuple[RankedScore | None, RankedScore | None, list[ClusteredMean]] = None, None, []
        self.area_methods = dict(base.area_methods if as_units or not base.counts_are_exact else Weighted.area_methods)
        self.description = base.description if as_units else (*base.description, _DESCRIPTION, _UNSEEN)
        self.paired_roc_methods = base.paired_roc_methods if as_units else ("delong" + WIDENED, "delong")
        self.paired_rate_methods = base.paired_rate_methods if as_units else ("tango" + WIDENED, "mcnemar")

    def _clusters_of(self, rows: LinkedRows) -> Clusters:
        return self._memory.get_or_make(rows, lambda: Clusters(rows))

    def _clusters(self, where: FlaggedRows | CornerPositions | None) -> Clusters | None:
        """Return the rows' clusters, or None if they do not affect the intervals."""
        assert where is not None
        found = self._clusters_of(where.rows)
        return found if found.affect_intervals else None

    def clustering(self, rows: LinkedRows | None) -> Clustering:
        assert rows is not None
        return Clustering(*self._clusters_of(rows).counts, self._as_units)

    def method_name(self, method: str) -> str:
        return self._base.method_name(method) if self._as_units else on_effective_counts(method)

    def check(self, confidence: Confidence) -> None:
        if not self._as_units and self.asks_for_bootstrap(confidence):
            raise bad_input(
                "{option} resamples rows, so it cannot allow for clusters. The default method resamples clusters.",
                option=Option("method", "bootstrap"),
            )
        self._base.check(confidence)

    def table_methods(self, name: str, cohort: bool) -> tuple[str, ...]:
        methods = super().table_methods(name, cohort)
        return (*methods, _KORN_GRAUBARD) if "wilson" in methods else methods

    def calibration_methods(self, of_line_in_cohort: bool, rows: LinkedRows | None) -> tuple[str, ...]:
        assert rows is not None
        return self._base.calibration_methods(of_line_in_cohort and not self._clusters_of(rows).affect_intervals, rows)

    def effective(self, study: Study, level: float) -> EffectiveTable:
        independent, found = self._base.effective(study, level), self._clusters(study.flagged_rows)
        return found.effective(study.flagged_rows, independent, level) if found and study.flagged_rows else independent

    def table_limits(self, study: Study, name: str, prevalence: Limits | None, level: float, method: str) -> Limits:
        assert study.flagged_rows is not None
        found = self._clusters_of(study.flagged_rows.rows)
        if method == _KORN_GRAUBARD:
            own = found.korn_graubard(study.flagged_rows, name, level)
            if not found.class_in_one_cluster:
                return own
            # A measure that depends on a class with only one cluster has no limits, by any method.
            undefined = np.isnan(super().table_limits(study, name, prevalence, level, "wilson").low)
            return Limits(own.value, np.where(undefined, np.nan, own.low), np.where(undefined, np.nan, own.high))
        limits = super().table_limits(study, name, prevalence, level, method)
        # MOVER would ignore a rate that has no limits.
        if found.class_in_one_cluster and method not in PROPORTION_METHODS:
            value = self._base.table_limits(study, name, prevalence, level, method).value
            return Limits(value, value * np.nan, value * np.nan)
        return limits

    def unseen_positives(self, study: Study) -> tuple[float, float]:
        return self._base.unseen_positives(study)

    def heaviest_rows(self, tally: Tally) -> tuple[float, float]:
        return self._base.heaviest_rows(tally)

    def _roc_variance_and_effects(
        self, found: Clusters, tally: Tally, area: float, level: float
    ) -> tuple[float, Array, float]:
        """Return the ROC area's variance, each class's design effect, and the raw design effect of both together."""
        means = found.placements(tally)
        effects = np.array(found.class_effects(means, level))
        variance = total_variance(means, effects.tolist(), level)
        uncorrelated = effects @ [mean.independent_variance for mean in means]
        if variance < uncorrelated:
            effects = np.maximum(effects * variance / uncorrelated, 1)
        errors, independent = means[0].errors + means[1].errors, sum(mean.independent_variance for mean in means)
        raw_effect = float(errors @ errors) / independent if independent else 1.0
        return variance + self.unseen_variance(tally, area), effects, raw_effect

    def roc_variance(self, tally: Tally, area: float, level: float) -> float:
        if (found := self._clusters(tally.placed)) is None:
            return self._base.roc_variance(tally, area, level)
        return math.nan if found.class_in_one_cluster else self._roc_variance_and_effects(found, tally, area, level)[0]

    def roc_limits(self, tally: Tally, area: float, level: float, method: str) -> Limits:
        found = self._clusters(tally.placed)
        if found is None:
            return self._base.roc_limits(tally, area, level, method)
        if found.class_in_one_cluster:
            return Limits(area, math.nan, math.nan)
        if method == "delong":
            return delong.wald(area, obuchowski(found.placements(tally)), level)
        variance, effects, raw_effect = self._roc_variance_and_effects(found, tally, area, level)
        n_positive, n_negative = tally.effective_sizes() / effects
        observed = delong.modified_newcombe(area, variance, n_positive, n_negative, level)
        positives, negatives = found.unseen(level)
        falls, rises = (
            np.maximum(
                positives.losses(share, raw_effect, high=rightly), negatives.losses(share, raw_effect, high=not rightly)
            )
            for share, rightly in ((area, True), (1 - area, False))
        )
        return widen_for_unseen_clusters(observed, self._base.roc_limits(tally, area, level, method), falls, rises)

    def running_weights(self, tally: Tally, stream: RandomStream, draws: int, confidence: Confidence) -> list[Array]:
        found = self._clusters(tally.placed)
        if found is None:
            return self._base.running_weights(tally, stream, draws, confidence)
        if stream is RandomStream.POISSON or found.class_in_one_cluster:
            return cluster_draws.running_weights(tally, confidence.draw_cache, stream, draws)
        means = [*found.ranks, found.labels]
        shortfalls = map(cluster_draws.shortfall, means, found.class_effects(means, confidence.level))
        return cluster_draws.running_weights(tally, confidence.draw_cache, stream, draws, list(shortfalls))

    def _scaled(self, weights: Array, tally: Tally, level: float) -> Array:
        """Scale extra weights by each class's design effect. With one cluster that is NaN, and so is every draw."""
        found = self._clusters(tally.placed)
        return weights * np.c_[found.class_effects(found.ranks, level)] if found else weights

    def extra_weights(self, tally: Tally, level: float) -> Array:
        return self._scaled(self._base.extra_weights(tally, level), tally, level)

    def single_score_extra_weights(self, tally: Tally, level: float) -> Array:
        """Make a misranked extra subject heavy enough to stand for a rare cluster that was not sampled."""
        ends = self._scaled(self._base.single_score_extra_weights(tally, level), tally, level)
        if (found := self._clusters(tally.placed)) is None:
            return ends
        area, totals = areas.roc_auc(tally.steps), (tally.steps.positive, tally.steps.negative)
        # The extra subject is misranked in half the draws and weighs Exp(1), so at a limit it weighs this multiple.
        reach = max(-math.log(1 - level), 1)
        positives, negatives = (
            unseen.losses(area, ranks.raw_effect, high=high) / (reach, 1)
            for unseen, ranks, high in zip(found.unseen(level), found.ranks, (True, False), strict=True)
        )
        return np.asarray(np.maximum(ends, np.diag([positives.max(), negatives.max()]) * totals))

    def rank_design_effects(self, tally: Tally) -> tuple[float, float]:
        found = self._clusters(tally.placed)
        if found is None or found.class_in_one_cluster:
            return 1.0, 1.0
        positive, negative = (max(mean.raw_effect, 1.0) for mean in found.ranks)
        return positive, negative

    def shared_weights(
        self, members: Sequence[joint.JointScore], draws: int, confidence: Confidence
    ) -> joint.WeightSampler:
        if any(self._clusters(member.ranked.tally.placed) for member in members):
            return cluster_draws.shared_weights(members, draws, confidence.draw_cache)
        return self._base.shared_weights(members, draws, confidence)

    def _placement_differences(self, first: RankedScore, second: RankedScore) -> list[ClusteredMean] | None:
        """In each class, the mean difference of two scores' placements, if the clusters affect the intervals."""
        if (found := self._clusters(first.tally.placed)) is None:
            return None
        # A pair's tests follow one another, and each pair's sums are as long as the clusters are many.
        if self._last_pair[:2] != (first, second):
            ours, theirs = first.placement_lookup(), second.placement_lookup()

            def deviations(block: Block, side: int) -> Array:
                return np.asarray(ours(side, block.scores[0][side].scores) - theirs(side, block.scores[1][side].scores))

            self._last_pair = first, second, found.means_of(deviations, second.rows)
        return self._last_pair[2]

    def prepare_pairs(self, pairs: Sequence[tuple[RankedScore, RankedScore]]) -> None:
        self._base.prepare_pairs([pair for pair in pairs if not self._clusters(pair[0].tally.placed)])

    def paired_variance(self, first: RankedScore, second: RankedScore, level: float, method: str) -> float:
        if (means := self._placement_differences(first, second)) is None:
            return self._base.paired_variance(first, second, level, method)
        return obuchowski(means) if method == "delong" else modelled_variance(means, level)

    def spread_inflation(self, first: RankedScore, second: RankedScore, level: float) -> float:
        if (means := self._placement_differences(first, second)) is None:
            return 1.0
        # Where these means happen to vary less than independent rows would, another measure's draws need not.
        drawn = max(cluster_draws.drawn_variance(means), sum(mean.independent_variance for mean in means))
        wanted = modelled_variance(means, level)
        return math.sqrt(wanted / drawn) if wanted > drawn > 0 else 1.0

    def rate_design_effect(self, ranked: RankedScore, side: int, gains: Array, level: float) -> float:
        if not self._clusters(ranked.tally.placed):
            return 1.0
        return ClusteredMean.of(ranked.by_class[side], gains).design_effect(level)

    def mean_design_effect(self, study: Study, rows: ClassRows, values: Array, level: float) -> float:
        if not self._clusters(study.flagged_rows):
            return 1.0
        return ClusteredMean.of(rows, values).design_effect(level)

    def survey(self, study: Study, cells: Cells, positives: int, tested: int) -> SurveyPrevalence:
        self._require_several_clusters(study.flagged_rows)
        return super().survey(study, cells, positives, tested)

    def prevalence_from_scores(self, tally: Tally, scores: Array) -> prevalence.ReferencePrevalence:
        plain, found = super().prevalence_from_scores(tally, scores), self._require_several_clusters(tally.placed)
        if found is None:
            return plain
        means = found.means(plain.reference, (plain.response[1::2], plain.response))
        # The estimate falls with either class's mean response, so their errors add up.
        effects = np.array(found.class_effects(means, Confidence.level)) * (1 + max(correlation(means), 0))
        return replace(plain, effects=tuple(effects.tolist()))

    def _require_several_clusters(self, where: FlaggedRows | CornerPositions | None) -> Clusters | None:
        found = self._clusters(where)
        if found and found.class_in_one_cluster:
            raise InputError(ONE_CLUSTER)
        return found

"""A score in a real sample: its counts give the estimates, and its design the intervals."""

import bisect
import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from baserate._core.base_rate import BaseRate, MeasuredPrevalence, SampleId
from baserate._core.designs.design import Clustering, Design
from baserate._core.estimate import ONE_CLUSTER, Confidence, Estimate, takes_prevalence_as_exact
from baserate._core.evidence import along
from baserate._core.evidence.costs import CostsAtCutOff
from baserate._core.evidence.indeterminate import Indeterminate
from baserate._core.evidence.rules import NO_AMOUNTS, UnreachableError, goal_text
from baserate._core.evidence.sampled_table import CutOffChoice, SampledTable
from baserate._core.evidence.score import (
    NO_SAMPLE,
    PRECISION_RECALL_AREAS,
    Area,
    ChosenCutOff,
    Evidence,
    ExtrapolatedTop,
)
from baserate._core.evidence.two_by_two import Band, TwoByTwo
from baserate._formulas import areas, resampling, thresholds
from baserate._formulas.caches import Memo
from baserate._formulas.measures import ALL_DECIDED, Cells, Undecided, among_decided, as_fraction
from baserate._formulas.parallel import Array
from baserate._formulas.prevalence import CountedPrevalence
from baserate._formulas.proportions import Limits
from baserate._formulas.resampling import Statistic
from baserate._formulas.table_intervals import hull, percentiles
from baserate._formulas.tail import TailExtrapolation
from baserate._formulas.tally import Study, Tally
from baserate._formulas.thresholds import BUDGET, Rule
from baserate._reading.counted import CountedScore
from baserate._reading.rows import Flow
from baserate._reading.scale import Scale
from baserate._wording import numbers
from baserate._wording.labels import short_label
from baserate._wording.messages import ByInterface, Message, Note, Option, msg
from baserate._wording.progress import progress
from baserate.errors import InputError

_SMALL_CLASS = 20

_CHOSEN = Note(
    "chosen_threshold",
    msg(
        "The cut-off was chosen from these data, which flatters it: {where} what to expect on new data.",
        where=ByInterface(msg("optimism_corrected() gives"), msg("the corrected estimates give")),
    ),
)
_UNCORRECTABLE = Note(
    "choice_not_allowed_for",
    msg("The cut-off was chosen from these data, and with one row or cluster in a class nothing can correct for it."),
)
_ONLY_CORNERS = Note(
    "corners_only", msg("These data were streamed, so only the positives' scores are listed as thresholds.")
)
_EXTRAPOLATED_POINTS = 60


def plain_area(area: Area, tally: Tally) -> float:
    prevalence = area.prevalence.value if area.prevalence.known else None
    return float(areas.summed(lambda shares: area.under(shares, prevalence), tally.steps))


def corrected_area(area: Area, apparent: float, tail: TailExtrapolation) -> float:
    return tail.corrected([area.prevalence.value], [apparent])[0] if area.name == "average_precision" else apparent


def area_statistics(area: Area, sample: SampleId, draws: int, confidence: Confidence) -> list[Statistic]:
    """Return the functions that compute the area in a batch of draws, one for each column of prevalences."""

    def at(column: Array | None) -> Statistic:
        return lambda batch: area.under(
            batch.shares, batch.prevalence if column is None else column[batch.rows], batch.recall
        )

    return list(map(at, area.prevalence.draws(sample, draws, confidence)))


def small_class_notes(tally: Tally) -> list[Note]:
    if min(tally.n_positive, tally.n_negative) > _SMALL_CLASS:
        return []
    text = msg(
        "With {positives:# positive|# positives} and {negatives:# negative|# negatives}, the ROC area's interval is "
        "only a rough guide: it needs more than {least} in each class.",
        positives=tally.n_positive,
        negatives=tally.n_negative,
        least=_SMALL_CLASS,
    )
    return [Note("small_class", text)]


@dataclass(frozen=True, eq=False)
class SampledScore(Evidence):
    """A score in a real sample. `companions` has the fingerprints of other data on the same subjects."""

    counted: CountedScore
    design: Design
    remarks: tuple[Note, ...] = ()
    companions: frozenset[Hashable] = frozenset()
    score: str | None = None
    memory: Memo = field(default_factory=Memo)

    @property
    def name(self) -> str | None:
        return self.score

    @property
    def tally(self) -> Tally:
        return self.counted.tally

    @property
    def sample(self) -> SampleId:
        def identify() -> SampleId:
            steps = self.tally.steps
            return SampleId(steps.positive, steps.negative, self.companions | self.counted.fingerprints)

        return self.memory.get_or_make("sample", identify)

    @property
    def flow(self) -> Flow | None:
        return self.counted.flow

    @property
    def scale(self) -> Scale:
        return self.counted.scale

    @property
    def notes(self) -> tuple[Note, ...]:
        return (*self.remarks, *(self.clustering.notes if self.clustering else ()))

    @property
    def clustering(self) -> Clustering | None:
        return self.design.clustering(self.counted.linked)

    @property
    def captions(self) -> list[Message]:
        return self.design.captions(self.clustering, bool(self.counted.indeterminate))

    @property
    def cautions(self) -> tuple[Note, ...]:
        """The notes that go with every interval."""
        return self.clustering.cautions if self.clustering else ()

    @property
    def sizes(self) -> tuple[int, int]:
        return self.tally.n_positive, self.tally.n_negative

    @property
    def own_prevalence(self) -> BaseRate:
        steps, undecided = self.tally.steps, self.undecided
        return BaseRate.of_sample(steps.positive + undecided.positive, steps.negative + undecided.negative)

    @cached_property
    def indeterminate(self) -> Indeterminate | None:
        counted = self.counted
        if not (counted.by_class and counted.indeterminate):
            return None
        return Indeterminate.of(counted.by_class, counted.indeterminate)

    @property
    def undecided(self) -> Undecided:
        return self.indeterminate.undecided if self.indeterminate else ALL_DECIDED

    def among_decided(self, prevalence: BaseRate) -> BaseRate:
        return self.indeterminate.among_decided(self.design, prevalence) if self.indeterminate else prevalence

    def decided_share(self, prevalence: BaseRate) -> float:
        """Return the share of all who are tested whose result is not indeterminate."""
        return float(among_decided(prevalence.exact, self.indeterminate.decided)[1]) if self.indeterminate else 1.0

    def area_among_decided(self, area: Area) -> Area:
        return replace(area, prevalence=self.among_decided(area.prevalence)) if self.indeterminate else area

    @property
    def is_inverted(self) -> bool:
        if not any(note.code == "low_roc_auc" for note in self.remarks):
            return False
        # Twice the standard error that Mann and Whitney give the area of a useless score.
        positives, negatives = self.tally.effective_sizes()
        return bool((0.5 - self.area(Area("roc_auc"))) ** 2 > (positives + negatives + 1) / (3 * positives * negatives))

    @property
    def yes_no_threshold(self) -> float | None:
        return self.counted.yes if self.counted.is_yes_no else None

    @property
    def knows_every_score(self) -> bool:
        return self.counted.by_class is not None

    def shortest_threshold(self, threshold: float) -> float:
        return self.memory.get_or_make(("written", threshold), lambda: self.counted.written(threshold))

    def describe(self) -> list[Message]:
        return [*([self.clustering.sentence] if self.clustering else []), *self.design.description]

    @property
    def assumptions(self) -> list[Message]:
        return [self.design.assumption]

    @cached_property
    def tail(self) -> TailExtrapolation:
        return TailExtrapolation(self.tally, partial(self.design.rank_design_effects, self.tally))

    def area(self, area: Area) -> float:
        def make() -> float:
            return corrected_area(self.area_among_decided(area), self.apparent_area(area), self.tail)

        if area.name != "average_precision":
            return self.apparent_area(area)
        return self.memory.get_or_make(("best", area), make)

    def apparent_area(self, area: Area) -> float:
        return self.memory.get_or_make(area, lambda: self._apparent_area(self.area_among_decided(area)))

    def _apparent_area(self, area: Area) -> float:
        steps = self.tally.steps
        if area.name == "roc_auc":
            return areas.roc_auc(steps)
        if area.name in PRECISION_RECALL_AREAS:
            return areas.at_prevalence(PRECISION_RECALL_AREAS[area.name], steps, area.prevalence.value)
        return plain_area(area, self.tally)

    def average_precisions(self, prevalences: Sequence[BaseRate]) -> tuple[list[float], list[float]]:
        shares = [self.among_decided(each).value for each in prevalences]
        apparent = self.tail.apparent(shares)
        return self.tail.corrected(shares, apparent), apparent

    def unresolved(self, prevalences: Sequence[BaseRate]) -> list[bool]:
        return self.tail.unresolved([self.among_decided(each).value for each in prevalences])

    @property
    def observed_odds(self) -> float:
        return self.tail.observed_odds

    @property
    def extrapolated_top(self) -> ExtrapolatedTop | None:
        steps = self.tally.steps
        if not (top := steps.tp[bisect.bisect_right(steps.fp, 0) - 1] / steps.positive):
            return None
        recall = top * np.linspace(0, 1, _EXTRAPOLATED_POINTS + 1)[1:] ** 2
        return ExtrapolatedTop(recall, self.tail.fpr(recall))

    def area_methods(self, name: str) -> tuple[str, ...]:
        return self.design.area_methods[name]

    def check(self, confidence: Confidence) -> None:
        self.design.check(confidence)

    def area_estimates(self, wanted: Sequence[Area], confidence: Confidence) -> list[Estimate]:
        return self.memory.get_or_make_many(confidence.key, wanted, lambda new: _area_estimates(self, new, confidence))

    @property
    def along_curve(self) -> along.Sample:
        return along.Sample(self.tally, self.design, self.sample, self.cautions)

    def at_fixed_rates(
        self, wanted: Sequence[along.FixedRateMeasure], confidence: Confidence | None
    ) -> list[Estimate | float]:
        """Estimate measures at fixed rates along the curve. Those at one point share their draws."""
        key = confidence.key if confidence else None
        if self.indeterminate:
            wanted = [
                replace(
                    each,
                    prevalence=self.among_decided(each.prevalence),
                    decided=self.decided_share(each.prevalence) if each.held == BUDGET else 1.0,
                )
                for each in wanted
            ]
        return self.memory.get_or_make_many(key, wanted, lambda new: along.estimates(self.along_curve, new, confidence))

    def points(self) -> tuple[Any, Cells, list[Note]]:
        everywhere = self.counted.everywhere
        scores = self.scale.thresholds(everywhere.levels)
        # Large integers would not survive in a float column beside the infinity.
        exact = scores.dtype.kind == "f" or max(scores.max().item(), -scores.min().item()) <= 2**53
        listed = np.r_[self.scale.nobody, scores.astype(float if exact else object)]
        if self.scale.grades:
            listed = np.array([str(self.scale.nobody), *np.take(self.scale.grades, scores).tolist()], object)
        return listed, everywhere.steps.at(slice(None)), [] if self.knows_every_score else [_ONLY_CORNERS]

    def outline(self, corners: int) -> Band:
        return areas.roc_vertices(resampling.coarse(self.tally, corners).steps.shares())

    def roc_band(self, fpr: Array, confidence: Confidence) -> Band:
        return self.memory.get_or_make(
            ("roc", fpr.tobytes(), confidence.key), lambda: along.roc_band(self.along_curve, fpr, confidence)
        )

    def pr_bands(self, recall: Array, prevalences: Sequence[BaseRate], confidence: Confidence) -> list[Band]:
        kind, prevalences = ("pr", recall.tobytes(), confidence.key), list(map(self.among_decided, prevalences))
        return self.memory.get_or_make_many(
            kind, prevalences, lambda new: along.pr_bands(self.along_curve, recall, new, confidence)
        )

    def table_of(
        self, study: Study, choice: CutOffChoice | None = None, threshold: float | None = None
    ) -> SampledTable:
        counted, undecided = self.counted, self.indeterminate
        if threshold is not None and undecided:
            undecided = replace(undecided, cut=self.scale.cut(threshold))
        costs = None
        if threshold is not None and counted.losses and (self.has_curve or (any(self.sizes) and not undecided)):
            nobody = threshold == self.scale.nobody and not study.cells.flagged
            costs = CostsAtCutOff(counted.losses, None if nobody else self.scale.cut(threshold))
        return SampledTable(
            self.tally.with_relative_weights(study), self.design, self.sample, self.sizes, choice, undecided, costs
        )

    def table_at(self, threshold: float) -> SampledTable:
        return self.table_of(self.counted.study_at(threshold), threshold=threshold)

    def unweighted_at(self, threshold: float) -> Cells | None:
        if self.counted.by_class is None:
            return None
        (tp, fn), (fp, tn) = (side.rows_reaching(self.scale.cut(threshold)) for side in self.counted.by_class)
        return Cells(tp, fp, fn, tn)

    def tables_at(self, thresholds: Sequence[float]) -> tuple[list[float], SampledTable]:
        studies = self.counted.studies_at(thresholds)
        return list(studies), self.table_of(Study.stacked(list(studies.values())))

    def some_thresholds(self, most: int) -> Iterable[float]:
        return self.counted.some_thresholds(most)

    def choose(self, rule: Rule) -> ChosenCutOff:
        if rule.alert_cost is not None and self.counted.losses is None:
            raise InputError(NO_AMOUNTS)
        return self.memory.get_or_make(rule, lambda: self._choose(rule))

    def _lower_limits(self, rule: Rule, corners: Array) -> Array:
        assert rule.level is not None
        method = self.design.table_methods(rule.name, rule.prevalence_limits is None)[0]
        table = self.table_of(self.tally.study(corners))
        limits = table.limits(table.study, rule.name, rule.prevalence_limits, rule.level, method)
        return np.asarray(limits.low if rule.sign > 0 else -limits.high)

    def _choose(self, rule: Rule) -> ChosenCutOff:
        candidates = thresholds.Candidates(self.tally, self._lower_limits, self.design.counts_are_exact)
        if self.indeterminate:
            rule = replace(rule, decided=self.indeterminate.decided)
        corners = thresholds.choose(candidates, rule)
        if not corners:
            raise UnreachableError(self._why_unreachable(candidates, rule))
        choice = CutOffChoice(self.tally, rule, corners[0], min(self.sizes) > 1 and ONE_CLUSTER not in self.cautions)
        tied = tuple(map(self.counted.threshold_at, corners))
        table = self.table_of(self.tally.study_at(corners[0]), choice, tied[0])
        return ChosenCutOff(tied, table, (_CHOSEN if choice.correctable else _UNCORRECTABLE,))

    def _why_unreachable(self, candidates: thresholds.Candidates, rule: Rule) -> Message:
        best = thresholds.best_attainable(candidates, rule)
        if math.isnan(best) and ONE_CLUSTER in self.cautions:
            return msg("No cut-off gives {goal}. {reason}", goal=goal_text(rule), reason=ONE_CLUSTER)
        if math.isnan(best):
            return msg(
                "No cut-off gives {goal}: the prevalence has no sound interval, so neither has {measure}. Give "
                "another prevalence, or leave {option} out.",
                measure=short_label(rule.name),
                goal=goal_text(rule),
                option=Option("bound"),
            )
        offer = numbers.at_most(best)
        (corner,) = thresholds.choose(candidates, replace(rule, goal=as_fraction(offer)))
        return msg(
            "No cut-off gives {goal}. The best attainable is {best:number}, at the threshold {threshold:exact}. Lower "
            "the goal.",
            goal=goal_text(rule),
            best=offer,
            threshold=self.shortest_threshold(self.counted.threshold_at(corner)),
        )


def _dirichlet_limits(evidence: SampledScore, wanted: Sequence[Area], confidence: Confidence) -> list[Limits]:
    tally = resampling.coarse(evidence.tally)
    size = resampling.dirichlet_draws(tally, confidence.level)
    decided = list(map(evidence.area_among_decided, wanted))
    groups = [area_statistics(area, evidence.sample, size, confidence) for area in decided]
    with progress(msg("Resampling for the intervals"), 1) as advance:
        statistics = [statistic for group in groups for statistic in group]
        draws = iter(evidence.design.resample(tally, "dirichlet", statistics, size, confidence, advance))
    found = []
    for area, drawn, group in zip(wanted, decided, groups, strict=True):
        value = evidence.area(area)
        # The draws allow for unseen negatives in their own way, which assumes no shape for the tail.
        shift = evidence.apparent_area(area) - plain_area(drawn, tally)
        shifted = (np.clip(next(draws) + shift, 0, area.span.width) for _ in group)
        found.append(hull(*(percentiles(value, each, confidence.level) for each in shifted)))
    return found


def _bootstrap_limits(evidence: SampledScore, wanted: Sequence[Area], confidence: Confidence) -> list[Limits]:
    def statistic(area: Area) -> Statistic:
        prevalence = area.prevalence.value if area.prevalence.known else None
        return lambda batch: area.under(batch.shares, prevalence)

    def make(new: list[Area]) -> list[Array]:
        with progress(msg("Resampling for the intervals"), 1) as advance:
            statistics = [statistic(evidence.area_among_decided(area)) for area in new]
            size = resampling.BOOTSTRAP_DRAWS
            return evidence.design.resample(evidence.tally, "bootstrap", statistics, size, confidence, advance)

    # The bootstrap is slow, so the two usual areas are computed in the same pass as the first request.
    there: BaseRate = next((area.prevalence for area in wanted if area.prevalence.known), evidence.own_prevalence)
    usual = [Area.of(name, there) for name in ("roc_auc", "average_precision")]
    draws = evidence.memory.get_or_make_many(("bootstrap", confidence.seed), [*wanted, *usual], make)
    return [percentiles(evidence.area(area), each, confidence.level) for area, each in zip(wanted, draws, strict=False)]


def _area_estimates(evidence: SampledScore, wanted: Sequence[Area], confidence: Confidence) -> list[Estimate]:
    evidence.check(confidence)
    methods = {area: confidence.pick(evidence.area_methods(area.name)) for area in wanted}
    limits: dict[Area, Limits] = {}
    for name, resample in (("dirichlet", _dirichlet_limits), ("bootstrap", _bootstrap_limits)):
        if those := [area for area in wanted if methods[area] == name]:
            limits.update(zip(those, resample(evidence, those, confidence), strict=True))
    found = []
    for area, method in methods.items():
        if area not in limits:
            limits[area] = evidence.design.roc_limits(evidence.tally, evidence.area(area), confidence.level, method)
        notes = small_class_notes(evidence.tally) if area.name == "roc_auc" else []
        notes += evidence.cautions
        if method == "bootstrap" and area.prevalence.measured:
            notes.append(takes_prevalence_as_exact(method))
        found.append(confidence.estimate(area.name, limits[area], method, notes))
    return found


def require_sample(evidence: Evidence | None, otherwise: Message = NO_SAMPLE) -> SampledScore:
    """Return the evidence if it is a real sample, or else raise an error with the message `otherwise`."""
    if not isinstance(evidence, SampledScore):
        raise InputError(otherwise)
    return evidence


@dataclass(frozen=True)
class _WholeSamplePrevalence(MeasuredPrevalence):
    """The whole sample's prevalence, as subgroups are moved to it. `basis` has effective counts, for draws."""

    table: TwoByTwo = field(kw_only=True, compare=False)

    @property
    def value(self) -> float:
        return self.table.own_prevalence.value

    @property
    def methods(self) -> tuple[str, ...]:
        return self.table.methods("prevalence", self.table.own_prevalence)

    def estimate(self, confidence: Confidence) -> Estimate:
        found = self.table.interval("prevalence", self.table.own_prevalence, confidence)
        assert found is not None
        return confidence.estimate("prevalence", found.limits, found.method, found.notes)

    def describe(self) -> Message:
        return msg("{p:percent} (estimated in the whole sample)", p=self.value)


def shared_prevalence(whole: Evidence, level: float) -> BaseRate:
    sample, own = require_sample(whole), whole.own_prevalence
    table = sample.table_of(sample.tally.study_at(0))
    cases, others = table.trials("prevalence", own, level) or (table.cells.positive, table.cells.negative)
    # A class's rates are nearly independent of its size, so the groups may treat this as from a separate sample.
    measured = _WholeSamplePrevalence(CountedPrevalence(cases, cases + others), table=table)
    return BaseRate(own.share, "measured", measured)

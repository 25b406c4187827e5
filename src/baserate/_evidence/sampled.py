"""A score in a real sample: its counts give the estimates, and its design the uncertainty."""

import bisect
import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from baserate._data.counted import CountedScore
from baserate._data.rows import Flow
from baserate._data.scale import Scale
from baserate._evidence import along, area_intervals
from baserate._evidence.at_cut_off import Band
from baserate._evidence.base_rate import BaseRate, SampleId
from baserate._evidence.clustering import ONE_CLUSTER, Clustering
from baserate._evidence.costs import Priced
from baserate._evidence.design import Design
from baserate._evidence.estimate import Confidence, Estimate
from baserate._evidence.evidence import AREAS_THAT_MOVE, Area, Chosen, Evidence, Shelf
from baserate._evidence.goals import NO_AMOUNTS, UnreachableError, goal_text
from baserate._evidence.indeterminate import Indeterminate
from baserate._evidence.memory import Memory
from baserate._evidence.table import Choice, SampledTable
from baserate._stats import areas, resampling, thresholds
from baserate._stats.blocks import Array
from baserate._stats.measures import ALL_DECIDED, Cells, Undecided, as_fraction
from baserate._stats.tail import Tail
from baserate._stats.tally import Study, Tally
from baserate._stats.thresholds import Rule
from baserate._text import numbers
from baserate._text.labels import short_label
from baserate._text.messages import ByInterface, Message, Option, msg
from baserate._text.note import Note
from baserate.errors import InputError

CHOSEN = Note(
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
_SHELF_POINTS = 60


@dataclass(frozen=True, eq=False)
class Sampled(Evidence):
    """`companions` identifies the other scores, and any larger sample, that these subjects belong to."""

    counted: CountedScore
    design: Design
    remarks: tuple[Note, ...] = ()
    companions: frozenset[Hashable] = frozenset()
    score: str | None = None
    memory: Memory = field(default_factory=Memory)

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

        return self.memory.one("sample", identify)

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
        """About all its intervals."""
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
        return float(self.indeterminate.decided_share(prevalence.exact)) if self.indeterminate else 1.0

    def on_the_curve(self, area: Area) -> Area:
        return replace(area, prevalence=self.among_decided(area.prevalence)) if self.indeterminate else area

    @property
    def is_inverted(self) -> bool:
        if not any(note.code == "low_roc_auc" for note in self.remarks):
            return False
        # Twice the standard error that Mann and Whitney give the area of a useless score.
        positives, negatives = self.tally.effective_sizes()
        return bool((0.5 - self.area(Area("roc_auc"))) ** 2 > (positives + negatives + 1) / (3 * positives * negatives))

    @property
    def natural_threshold(self) -> float | None:
        return self.counted.yes if self.counted.is_yes_no else None

    @property
    def knows_every_score(self) -> bool:
        return self.counted.by_class is not None

    def written(self, threshold: float) -> float:
        return self.memory.one(("written", threshold), lambda: self.counted.written(threshold))

    def sampled(self, otherwise: Message) -> "Sampled":
        return self

    def describe(self) -> list[Message]:
        return [*([self.clustering.sentence] if self.clustering else []), *self.design.description]

    @property
    def assumptions(self) -> list[Message]:
        return [self.design.assumption]

    @cached_property
    def tail(self) -> Tail:
        return Tail(self.tally, partial(self.design.rank_effects, self.tally))

    def area(self, area: Area) -> float:
        def make() -> float:
            return area_intervals.best(self.on_the_curve(area), self.apparent_area(area), self.tail)

        return self.memory.one(("best", area), make) if area.name == "average_precision" else self.apparent_area(area)

    def apparent_area(self, area: Area) -> float:
        return self.memory.one(area, lambda: self._apparent_area(self.on_the_curve(area)))

    def _apparent_area(self, area: Area) -> float:
        steps = self.tally.steps
        if area.name == "roc_auc":
            return areas.roc_auc(steps)
        if area.name in AREAS_THAT_MOVE:
            return areas.at_prevalence(AREAS_THAT_MOVE[area.name], steps, area.prevalence.value)
        return area_intervals.exactly(area, self.tally)

    def average_precisions(self, prevalences: Sequence[BaseRate]) -> tuple[list[float], list[float]]:
        shares = [self.among_decided(each).value for each in prevalences]
        apparent = self.tail.plain(shares)
        return self.tail.corrected(shares, apparent), apparent

    def unresolved(self, prevalences: Sequence[BaseRate]) -> list[bool]:
        return self.tail.unresolved([self.among_decided(each).value for each in prevalences])

    @property
    def observed_odds(self) -> float:
        return self.tail.observed_odds

    @property
    def shelf(self) -> Shelf | None:
        steps = self.tally.steps
        if not (top := steps.tp[bisect.bisect_right(steps.fp, 0) - 1] / steps.positive):
            return None
        recall = top * np.linspace(0, 1, _SHELF_POINTS + 1)[1:] ** 2
        return Shelf(recall, self.tail.fpr(recall))

    def area_methods(self, name: str) -> tuple[str, ...]:
        return self.design.area_methods[name]

    def check(self, confidence: Confidence) -> None:
        self.design.check(confidence)

    def area_estimates(self, wanted: Sequence[Area], confidence: Confidence) -> list[Estimate]:
        return self.memory.each(confidence.key, wanted, lambda new: area_intervals.estimates(self, new, confidence))

    def readings(self, wanted: Sequence[along.Reading], confidence: Confidence | None) -> list[Estimate | float]:
        """Measures along the curve. Those at one point share their draws."""
        key = confidence.key if confidence else None
        if self.indeterminate:
            wanted = [each.among_decided(self) for each in wanted]
        return self.memory.each(key, wanted, lambda new: along.read(self, new, confidence))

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
        return areas.outline(resampling.coarse(self.tally, corners).steps.shares())

    def roc_band(self, fpr: Array, confidence: Confidence) -> Band:
        return self.memory.one(("roc", fpr.tobytes(), confidence.key), lambda: along.roc_band(self, fpr, confidence))

    def pr_bands(self, recall: Array, prevalences: Sequence[BaseRate], confidence: Confidence) -> list[Band]:
        kind, prevalences = ("pr", recall.tobytes(), confidence.key), list(map(self.among_decided, prevalences))
        return self.memory.each(kind, prevalences, lambda new: along.pr_bands(self, recall, new, confidence))

    def table_of(self, study: Study, choice: Choice | None = None, threshold: float | None = None) -> SampledTable:
        counted, undecided = self.counted, self.indeterminate
        if threshold is not None and undecided:
            undecided = replace(undecided, cut=self.scale.cut(threshold))
        priced = None
        if threshold is not None and counted.losses and (self.has_curve or (any(self.sizes) and not undecided)):
            nobody = threshold == self.scale.nobody and not study.cells.flagged
            priced = Priced(counted.losses, None if nobody else self.scale.cut(threshold))
        return SampledTable(self.tally.own(study), self.design, self.sample, self.sizes, choice, undecided, priced)

    def table_at(self, threshold: float) -> SampledTable:
        return self.table_of(self.counted.study_at(threshold), threshold=threshold)

    def tables_at(self, thresholds: Sequence[float]) -> tuple[list[float], SampledTable]:
        studies = self.counted.studies_at(thresholds)
        return list(studies), self.table_of(Study.stacked(list(studies.values())))

    def some_thresholds(self, most: int) -> Iterable[float]:
        return self.counted.some_thresholds(most)

    def choose(self, rule: Rule) -> Chosen:
        if rule.alert_cost is not None and self.counted.losses is None:
            raise InputError(NO_AMOUNTS)
        return self.memory.one(rule, lambda: self._choose(rule))

    def _lower_limits(self, rule: Rule, corners: Array) -> Array:
        assert rule.level is not None
        method = self.design.table_methods(rule.name, rule.prevalence_limits is None)[0]
        table = self.table_of(self.tally.study(corners))
        limits = table.limits(table.study, rule.name, rule.prevalence_limits, rule.level, method)
        return np.asarray(limits.low if rule.sign > 0 else -limits.high)

    def _choose(self, rule: Rule) -> Chosen:
        candidates = thresholds.Candidates(self.tally, self._lower_limits, self.design.counts_are_exact)
        if self.indeterminate:
            rule = replace(rule, decided=self.indeterminate.decided)
        corners = thresholds.choose(candidates, rule)
        if not corners:
            raise UnreachableError(self._why_not(candidates, rule))
        choice = Choice(self.tally, rule, corners[0], min(self.sizes) > 1 and ONE_CLUSTER not in self.cautions)
        tied = tuple(map(self.counted.threshold_at, corners))
        table = self.table_of(self.tally.study_at(corners[0]), choice, tied[0])
        return Chosen(tied, table, (CHOSEN if choice.correctable else _UNCORRECTABLE,))

    def _why_not(self, candidates: thresholds.Candidates, rule: Rule) -> Message:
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
            threshold=self.counted.threshold_at(corner),
        )

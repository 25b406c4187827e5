"""One score once it is counted: its tally, its scale and, unless it was streamed, its rows."""

import bisect
import contextlib
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from baserate._formulas import counting
from baserate._formulas.class_rows import ClassRows
from baserate._formulas.linked import LinkedRows
from baserate._formulas.losses import MissCosts
from baserate._formulas.paired import RankedScore
from baserate._formulas.parallel import Array
from baserate._formulas.passes import HeldRows
from baserate._formulas.stream_counting import recount
from baserate._formulas.tally import Study, Tally
from baserate._reading.columns import Covariate
from baserate._reading.rereading import RereadRows
from baserate._reading.rows import Flow, LabelOrder, LeftOut, Rows, ScoredRows
from baserate._reading.scale import Scale
from baserate._reading.selection import VerificationPlan
from baserate._wording.messages import ByInterface, Message, Note, Option, bad_input, msg
from baserate.errors import InputError


def needs_rows(purpose: object) -> InputError:
    return bad_input(
        "{purpose} needs the rows, but these data are streamed and only counts are kept. Pass {option} to load "
        "them, if they fit in memory; from Spark, collect the columns first.",
        purpose=purpose,
        option=Option("stream", False),
    )


def _yes_no_cuts(levels: Array, scale: Scale) -> list[float]:
    """Return the cuts that show whether streamed scores are all 0 or 1, or none if these levels show otherwise.

    They lie on 0, just past it, on 1 and just past that.
    """
    if len(levels) > 2 or not np.isin(scale.thresholds(levels), (0, 1)).all():
        return []
    return [scale.cut(each) for value in (0, 1) for each in (value, scale.stricter(value))]


def cuts_to_count(thresholds: Sequence[float], levels: Array, scale: Scale) -> list[float]:
    """Return the ascending cuts at which to count rows that will not be kept."""
    return sorted({*map(scale.cut, thresholds), *_yes_no_cuts(levels, scale)})


def with_losses(tally: Tally, losses: MissCosts | None) -> Tally:
    return tally if losses is None else replace(tally, found=losses.running(tally.levels))


@dataclass(frozen=True, eq=False)
class CountedScore:
    """A score's tally and its scale.

    `by_class` holds copies of each class's oriented scores, unless the data were streamed. Then `named` has the counts
    at the cuts that were named in advance. If some labelled rows lack the score, `present` marks which of all the
    positives, and of all the negatives, have it. Streamed data with several scores or with clusters can be `reread`.
    """

    tally: Tally
    scale: Scale
    by_class: tuple[ClassRows, ClassRows] | None = None
    named: Mapping[float, Study] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    present: tuple[Array, Array] | None = None
    labels: LabelOrder | None = None
    # A group may happen to hold only 0 and 1 of a score that has other values too.
    has_other_values: bool = False
    indeterminate: tuple[ClassRows, ClassRows] | None = None
    flow: Flow | None = None
    losses: MissCosts | None = None
    reweighted: bool = False
    given: Mapping[str, Covariate] = field(default_factory=dict)
    reread: RereadRows | None = None

    @classmethod
    def streamed(
        cls,
        tally: Tally,
        scale: Scale,
        named: Mapping[float, Study],
        left_out: LeftOut,
        losses: MissCosts | None = None,
    ) -> "CountedScore":
        return cls(with_losses(tally, losses), scale, None, named, left_out.notes(), flow=Flow(left_out), losses=losses)

    @classmethod
    def of(cls, scored: ScoredRows, whole: "CountedScore | None" = None) -> "CountedScore":
        """Count rows in memory. For a group, `whole` is the same score in the whole sample."""
        return cls(
            with_losses(counting.count(*scored.by_class), scored.losses),
            scored.scale,
            scored.by_class,
            notes=scored.notes,
            present=scored.present,
            labels=scored.labels,
            has_other_values=whole is not None and not whole.is_yes_no,
            indeterminate=scored.indeterminate,
            flow=scored.flow,
            losses=scored.losses,
            reweighted=scored.reweighted,
            given=scored.given,
        )

    def without_rows(self, thresholds: Sequence[float]) -> "CountedScore":
        """Drop rows that were condensed, keeping the counts at these thresholds, where they are exact."""
        assert self.by_class is not None
        cuts = cuts_to_count(thresholds, self.tally.levels, self.scale)
        named = {cut: counting.count_at_cut(self.by_class, cut, self.linked) for cut in cuts}
        flow = self.flow and replace(self.flow, lines=None, unverified_rows=None)
        return replace(self, by_class=None, named=named, present=None, labels=None, flow=flow)

    @property
    def fingerprints(self) -> frozenset[Hashable]:
        """Values that are equal for the same rows, however they were read, and almost never for other rows."""
        tally = self.tally
        every = slice(None, None, 1 + tally.steps.size // 32)
        shown = tally.levels[every].astype(float), tally.steps.tp[every], tally.steps.fp[every]
        with np.errstate(over="ignore"):
            own = tally.n_positive, tally.n_negative, np.concatenate(shown).astype(np.float32).tobytes()
        return frozenset([own, *(self.labels.fingerprints if self.labels else ())])

    @property
    def left_out(self) -> LeftOut:
        return self.flow.left_out if self.flow else LeftOut()

    @property
    def linked(self) -> LinkedRows | None:
        return self.tally.placed.rows if self.tally.placed else None

    @cached_property
    def everywhere(self) -> Tally:
        """A tally with a level at every distinct score of either class, as far as those are still known."""
        return counting.count_at_every_score(*self.by_class, self.linked) if self.by_class else self.tally

    @cached_property
    def is_yes_no(self) -> bool:
        """Whether the score is only ever 0 or 1, and so has one cut-off by nature."""
        steps = self.tally.steps
        if steps.size > 2 or self.has_other_values or len(self.scale.grades) > 2:
            return False
        if self.by_class is None:
            cuts = _yes_no_cuts(self.tally.levels, self.scale)
            if not cuts or not self.named.keys() >= set(cuts):
                return False
            reaching = [self.named[cut].cells.fp for cut in cuts]
            return math.isclose(sum(reaching[0::2]) - sum(reaching[1::2]), steps.negative, rel_tol=1e-12)
        return all(np.isin(self.scale.thresholds(side.scores), (0, 1)).all() for side in self.by_class)

    @property
    def yes(self) -> float:
        """The natural cut-off of a yes/no score."""
        return self.scale.at(0 if self.scale.lower_is_positive else 1)

    def rows(self, purpose: Message) -> tuple[ClassRows, ClassRows]:
        if self.by_class is None:
            raise needs_rows(purpose)
        return self.by_class

    @cached_property
    def missing_pattern(self) -> Hashable | None:
        """A value that scores share only if they are missing in the same labelled rows, or None if it is in none."""
        if self.reread is None:
            return None if self.present is None else np.concatenate(self.present).tobytes()
        return self.reread.missing_pattern() if self.left_out.positive or self.left_out.negative else None

    def _shared_masks(self, others: Sequence["CountedScore"]) -> list[Array]:
        """Mark, among each class's rows in memory, those that the other scores have too."""
        shared = map(np.logical_and.reduce, zip(*(each.present for each in others if each.present), strict=True))
        return [mask[self.present[side]] if self.present else mask for side, mask in enumerate(shared)]

    def _shared_rows(self, others: Sequence["CountedScore"]) -> RereadRows:
        assert self.reread is not None
        return self.reread.among([each.reread.name for each in others if each.reread])

    def shares_both_classes(self, others: Sequence["CountedScore"]) -> bool:
        """Whether each class has a row with both this score and others, which are missing in some rows."""
        if self.reread:
            return all(self._shared_rows(others).sizes)
        return all(mask.any() for mask in self._shared_masks(others))

    def among(self, others: Sequence["CountedScore"]) -> RankedScore:
        """Return the score on the rows that also have some others, which are missing in some rows."""
        if self.reread:
            rows = self._shared_rows(others)
            return RankedScore(recount(rows, self.tally, ())[0] if others else self.tally, rows)
        by_class, costs = self.rows(msg("A paired test")), self.losses.amounts if self.losses else None
        if not others:
            return RankedScore(self.tally, HeldRows(by_class, costs))
        masks = self._shared_masks(others)
        kept = list(map(ClassRows.take, by_class, masks))
        return RankedScore(counting.count(*kept), HeldRows(kept, None if costs is None else costs[masks[0]]))

    def threshold_at(self, corner: int) -> float:
        if corner == 0:
            return self.scale.nobody
        return self.scale.at(self.scale.thresholds(self.tally.levels[corner - 1 : corner]).item())

    def study_at(self, threshold: float) -> Study:
        """Return the 2x2 table at a threshold. Streamed data may not have kept the counts that it needs."""
        cut = self.scale.cut(threshold)
        if self.by_class:
            return counting.count_at_cut(self.by_class, cut, self.linked)
        if cut in self.named:
            return self.named[cut]
        levels, steps = self.tally.levels, self.tally.steps
        corner = bisect.bisect_right(levels, -cut, key=lambda level: -level.item())
        on_a_level = corner > 0 and levels[corner - 1].item() == cut
        if on_a_level or steps.above[corner] == steps.fp[corner]:
            return self.tally.study_at(corner)
        raise bad_input(
            "These data were streamed, and the counts that were kept do not settle the threshold "
            "{threshold:exact}. Name it in advance, with {option}.",
            threshold=threshold,
            option=ByInterface(f"thresholds=[{threshold}]", Option("threshold", threshold)),
        )

    def written(self, threshold: float) -> float:
        """Return the shortest rounding of a threshold that is known to flag the same rows."""
        cut, below = self.scale.cut(threshold), None
        if self.by_class:
            lower = [side.scores[side.scores < cut] for side in self.by_class]
            below = max((each.max().item() for each in lower if len(each)), default=-math.inf)
        for rounded in self.scale.roundings(threshold):
            # With censored values or streamed counts, the table at a rounding may be unknown.
            with contextlib.suppress(InputError):
                if below is None and self.study_at(rounded).cells == self.study_at(threshold).cells:
                    return rounded
                if below is not None and below < self.scale.cut(rounded) <= cut:
                    return rounded
        return threshold

    def studies_at(self, thresholds: Sequence[float]) -> dict[float, Study]:
        """Return the table at each threshold, except those that streamed counts or censored values leave open."""
        # A tally with a level at every score gives the table at any threshold without another pass over the rows.
        fine, found = replace(self, tally=self.everywhere, by_class=None), {}
        for threshold in thresholds:
            with contextlib.suppress(InputError):
                found[threshold] = fine.study_at(threshold)
        return found

    def some_thresholds(self, most: int) -> Iterator[float]:
        """Yield about `most` thresholds spread over the scores, and then those that were named in advance."""
        fine = replace(self, tally=self.everywhere)
        yield from map(fine.threshold_at, fine.tally.key_corners(most).tolist())
        yield from self.named_thresholds()

    def named_thresholds(self) -> Iterator[float]:
        unasked = set() if self.has_other_values else set(_yes_no_cuts(self.tally.levels, self.scale)[1::2])
        for cut in (cut for cut in self.named if cut not in unasked):
            # A cut beyond the range of the scores' type flags all or none, as the ends of the list do.
            with contextlib.suppress(OverflowError):
                yield self.scale.thresholds(np.array([cut], self.scale.dtype)).item()


@dataclass(frozen=True, eq=False)
class StreamedCounts:
    """One score, counted in data that were not loaded.

    A group without positives has counts only at the cuts that were named. `recount` counts such groups at more.
    `spellings` gives what the engine needs to select one group's rows.
    """

    whole: CountedScore
    groups: Mapping[str, CountedScore] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    recount: Callable[[Sequence[float]], Mapping[str, CountedScore]] | None = None
    spellings: Callable[[str], Any] | None = None

    def recounted(self, thresholds: Sequence[float]) -> "StreamedCounts":
        return replace(self, groups={**self.groups, **self.recount(thresholds)}) if self.recount else self

    def with_notes(self, notes: Sequence[Note]) -> "StreamedCounts":
        """Add notes to the whole sample's score."""
        return replace(self, whole=replace(self.whole, notes=(*self.whole.notes, *notes)))


@dataclass(frozen=True, eq=False)
class RereadCounts:
    """Several scores, or one with clusters, counted in data that were not loaded. Each is under its column's name."""

    whole: Mapping[str, CountedScore]
    groups: Mapping[str, Mapping[str, CountedScore]]
    notes: tuple[Note, ...]
    groups_share_clusters: bool


# Gives the thresholds that are chosen in the whole sample, at which a group without positives is judged.
SharedThresholds = Callable[[Mapping[str, CountedScore]], Sequence[float]]


@dataclass(frozen=True, eq=False)
class CondensedRows:
    """One score in data that were not loaded, and whose labelled rows have to be reweighted.

    Each function takes thresholds, and returns rows with frequencies that give exact counts at those: `whole` for the
    whole sample, and `groups` for each group.
    """

    whole: Callable[[Sequence[float]], Rows]
    groups: Callable[[Sequence[float], VerificationPlan], tuple[Iterable[tuple[str, Rows]], tuple[Note, ...]]]

"""What a curve knows about one score in a real sample, whatever the prevalence."""

import bisect
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from baserate._results.note import Note
from baserate._results.scale import Scale
from baserate._stats import areas, counting, delong, tail
from baserate._stats.blocks import Array
from baserate._stats.counting import Sample
from baserate._stats.tally import Study, Tally
from baserate._text.messages import ByInterface, Message, Option, msg
from baserate.errors import InputError

AREAS_THAT_MOVE = {"average_precision": areas.average_precision, "pr_auc": areas.pr_auc}


def needs_rows(purpose: object) -> InputError:
    return InputError(
        msg(
            "{purpose} needs the rows, but these data are streamed and only counts are kept. Pass {option} to load "
            "them, if they fit in memory; from Spark, collect the columns first.",
            purpose=purpose,
            option=Option("stream", False),
        )
    )


@dataclass(frozen=True, eq=False)
class Observed:
    """A tally and its scale.

    `samples` holds copies of each class's oriented scores, unless the data were streamed. Then `named` has the counts
    at the cuts that were named in advance.
    """

    tally: Tally
    scale: Scale
    samples: tuple[Sample, Sample] | None = None
    named: Mapping[float, Study] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    # The bootstrap's draws are slow and hold both areas, so they are kept.
    bootstraps: dict[Any, Array] = field(default_factory=dict)
    _corrected: dict[float, float] = field(default_factory=dict, init=False)

    @classmethod
    def counted(cls, samples: tuple[Sample, Sample], scale: Scale, notes: tuple[Note, ...] = ()) -> "Observed":
        return cls(counting.count(*samples), scale, samples, notes=notes)

    @cached_property
    def roc_auc(self) -> float:
        return areas.roc_auc(self.tally.steps)

    @cached_property
    def delong_variance(self) -> float:
        return delong.variance(self.tally, self.roc_auc)

    @cached_property
    def everywhere(self) -> Tally:
        """A tally with a level at each distinct score that is still known."""
        return counting.count_everywhere(*self.samples) if self.samples else self.tally

    @cached_property
    def is_yes_no(self) -> bool:
        """Whether the score is only ever 0 or 1, and so has one cut-off by nature."""
        steps = self.tally.steps
        if steps.size > 2:
            return False
        if self.samples is None:
            return bool(
                np.isin(self.scale.thresholds(self.tally.levels), (0, 1)).all() and (steps.above == steps.fp).all()
            )
        return all(np.isin(self.scale.thresholds(sample.scores), (0, 1)).all() for sample in self.samples)

    @property
    def yes(self) -> int:
        """That natural cut-off."""
        return 0 if self.scale.lower_is_positive else 1

    def partial_auc(self, max_fpr: float) -> float:
        return float(areas.summed(lambda shares: areas.partial_auc(shares, max_fpr), self.tally.steps))

    def areas_at(self, name: str, prevalences: list[float]) -> list[float]:
        if name == "average_precision" and len(prevalences) > 1:
            return areas.average_precisions(self.tally.steps, prevalences)
        return [areas.at_prevalence(AREAS_THAT_MOVE[name], self.tally.steps, p) for p in prevalences]

    def corrected_at(self, prevalences: list[float]) -> list[float]:
        """Average precision with the tail extrapolated."""
        if new := [p for p in prevalences if p not in self._corrected]:
            self._corrected.update(zip(new, tail.corrected_average_precisions(self.tally, new), strict=True))
        return [self._corrected[p] for p in prevalences]

    def rows(self, purpose: Message) -> tuple[Sample, Sample]:
        if self.samples is None:
            raise needs_rows(purpose)
        return self.samples

    def threshold_at(self, corner: int) -> float:
        if corner == 0:
            return self.scale.nobody
        threshold: float = self.scale.thresholds(self.tally.levels[corner - 1 : corner]).item()
        return threshold

    def study_at_corner(self, corner: int) -> Study:
        study = self.tally.study(corner)
        return Study(
            study.cells.map(float if study.squares else int), study.squares.map(float) if study.squares else None
        )

    def study_at(self, threshold: float) -> Study:
        cut = self.scale.cut(threshold)
        if self.samples:
            return counting.count_calls(*self.samples, *(sample.scores >= cut for sample in self.samples))
        if cut in self.named:
            return self.named[cut]
        levels, steps = self.tally.levels, self.tally.steps
        corner = bisect.bisect_right(levels, -cut, key=lambda level: -level.item())
        on_a_level = corner > 0 and levels[corner - 1].item() == cut
        if on_a_level or steps.above[corner] == steps.fp[corner]:
            return self.study_at_corner(corner)
        raise InputError(
            msg(
                "These data were streamed, and the counts that were kept do not settle the threshold "
                "{threshold:exact}. Name it in advance, with {option}.",
                threshold=threshold,
                option=ByInterface(f"thresholds=[{threshold}]", Option("threshold", threshold)),
            )
        )

"""Evidence with no sample: a test known by its rates, and the binormal curve. Nothing here has an interval."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from baserate._data.scale import Scale
from baserate._evidence.at_cut_off import Band, Rates, Table
from baserate._evidence.base_rate import UNKNOWN, BaseRate
from baserate._evidence.estimate import Confidence
from baserate._evidence.evidence import Area, Chosen, Evidence
from baserate._evidence.goals import NO_AMOUNTS, UnreachableError, goal_text
from baserate._evidence.independent import Independent
from baserate._evidence.uncounted import Uncounted
from baserate._stats.binormal import Binormal
from baserate._stats.blocks import Array
from baserate._stats.measures import MEASURES, Cells
from baserate._stats.thresholds import Rule
from baserate._text.messages import ByInterface, Message, msg
from baserate._text.note import Note
from baserate.errors import InputError

NO_COUNTS = msg(
    "Rates alone have no counts, so there is no interval. For one, give the study's counts to {way_in}.",
    way_in=ByInterface("from_counts()", "baserate matrix"),
)
NO_SAMPLE = msg("An assumed curve has no sample, so there is no interval. For one, give labels and scores.")
_ASSUMED = Note("assumed_curve", msg("The curve is assumed, not measured: it is the equal-variance binormal one."))
_MOST_THRESHOLDS = 400


@dataclass(frozen=True)
class AssumedTable(Uncounted):
    shares: Cells

    @property
    def cells(self) -> Cells:
        return self.shares

    def less(self, stricter: Table) -> "AssumedTable":
        return AssumedTable(self.cells.less(stricter.cells))

    def methods(self, name: str, prevalence: BaseRate) -> tuple[str, ...]:
        return ()

    def interval(self, name: str, prevalence: BaseRate, confidence: Confidence) -> None:
        return None

    def band(self, name: str, prevalences: Array, confidence: Confidence) -> None:
        return None

    def rates(self, confidence: Confidence) -> Rates:
        return []

    def describe(self) -> list[Message]:
        se, sp = (float(MEASURES[name](self.exact_cells)) for name in ("sensitivity", "specificity"))
        return [
            msg("A sensitivity of {se:percent} and a specificity of {sp:percent} were taken as exact.", se=se, sp=sp)
        ]


@dataclass(frozen=True)
class Assumed(Evidence):
    model: Binormal

    @property
    def scale(self) -> Scale:
        return Scale(np.dtype(float))

    @property
    def notes(self) -> tuple[Note, ...]:
        return (_ASSUMED,)

    @property
    def sizes(self) -> None:
        return None

    @property
    def own_prevalence(self) -> BaseRate:
        return UNKNOWN

    def sampled(self, otherwise: Message) -> NoReturn:
        raise InputError(otherwise)

    def describe(self) -> list[Message]:
        text = msg(
            "No data were analysed: an equal-variance binormal curve with a ROC area of {area:number} was assumed.",
            area=self.model.roc_auc,
        )
        return [text]

    def area(self, area: Area) -> float:
        if area.name == "roc_auc":
            return self.model.roc_auc
        if area.name == "partial_auc":
            # The model is symmetric, so either rate gives the same.
            return self.model.partial_auc(area.span.width)
        return self.model.average_precision(area.prevalence.value)

    def average_precisions(self, prevalences: Sequence[BaseRate]) -> tuple[list[float], list[float]]:
        found = [self.model.average_precision(each.value) for each in prevalences]
        return found, found

    def area_methods(self, name: str) -> tuple[str, ...]:
        """It takes a sample's methods and ignores them, so that one call serves both kinds of curve."""
        return Independent.area_methods[name]

    def check(self, confidence: Confidence) -> None:
        """No method is used."""

    def area_estimates(self, wanted: Sequence[Area], confidence: Confidence) -> list[float]:
        return list(map(self.area, wanted))

    def points(self) -> tuple[Any, Cells, list[Note]]:
        thresholds = np.r_[math.inf, self.model.grid(399, 5), -math.inf]
        return thresholds, self.model.at(thresholds), []

    def outline(self, corners: int) -> Band:
        points = self.model.at(self.model.grid(400, 6))
        return np.r_[0, points.fp, 1], np.r_[0, points.tp, 1]

    def roc_band(self, fpr: Array, confidence: Confidence) -> None:
        return None

    def pr_bands(self, recall: Array, prevalences: Sequence[BaseRate], confidence: Confidence) -> list[None]:
        return [None] * len(prevalences)

    def table_at(self, threshold: float) -> Table:
        return AssumedTable(self.model.at(threshold))

    def tables_at(self, thresholds: Sequence[float]) -> tuple[list[float], Table]:
        return list(thresholds), AssumedTable(self.model.at(np.array(thresholds, float)))

    def some_thresholds(self, most: int) -> Iterable[float]:
        return map(float, np.round(self.model.grid(min(most, _MOST_THRESHOLDS), 4), 2))

    def choose(self, rule: Rule) -> Chosen:
        if rule.alert_cost is not None:
            raise InputError(NO_AMOUNTS)
        if rule.level is not None:
            raise InputError(NO_COUNTS)
        threshold = self.model.choose(rule)
        if threshold is None:
            raise UnreachableError(
                msg("No cut-off on this assumed curve gives {goal}. Lower the goal.", goal=goal_text(rule))
            )
        return Chosen((threshold,), self.table_at(threshold))

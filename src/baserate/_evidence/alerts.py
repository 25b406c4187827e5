"""A table of which only the flagged rows have labels. It shows PPV and the share flagged, in these data alone."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

from baserate._data.alerts import Alerts
from baserate._evidence.at_cut_off import Interval, Table
from baserate._evidence.base_rate import NOBODY, BaseRate
from baserate._evidence.clustering import Clustering
from baserate._evidence.design import Design
from baserate._evidence.estimate import Confidence
from baserate._evidence.table import SampledTable
from baserate._stats.measures import Cells
from baserate._stats.proportions import Limits
from baserate._text.messages import Message, msg
from baserate.errors import InputError


class _Unshown(BaseRate):
    """The data have a prevalence, but do not show it."""

    @property
    def exact(self) -> NoReturn:
        raise InputError(_NEEDS_MORE)


_NEEDS_MORE = msg(
    "Only flagged rows have labels, so the data do not show the prevalence, sensitivity and specificity that this "
    "needs. Take PPV and the share flagged from the plain answer, or label a random sample of the other rows."
)
UNSHOWN = _Unshown(None, "sample")


@dataclass(frozen=True, eq=False)
class AlertTable(Table):
    """`designs` are those of all the rows and of the flagged ones. Whatever needs all four cells is refused."""

    alerts: Alerts
    designs: tuple[Design, Design]
    fact: Message

    def refuse(self, *_: object, **__: object) -> NoReturn:
        raise InputError(_NEEDS_MORE)

    band = rates = survey = less = refuse

    @property
    def cells(self) -> Cells:
        self.refuse()

    @cached_property
    def _tables(self) -> dict[str, SampledTable]:
        studies = zip(("positive_rate", "ppv"), (self.alerts.everyone, self.alerts.labelled), self.designs, strict=True)
        return {
            name: SampledTable(study, design, NOBODY, self.alerts.sizes)
            for name, study, design in studies
            if study and study.cells.total
        }

    def showing(self, name: str, prevalence: BaseRate) -> SampledTable | None:
        """The table that has this measure among its own, if one does."""
        return self._tables.get(name) if prevalence.cohort else None

    @property
    def known_cells(self) -> Cells:
        tp, fp, *_ = self.alerts.labelled.cells if self.alerts.labelled else (math.nan, math.nan)
        return Cells(tp, fp, math.nan, math.nan)

    @property
    def own_prevalence(self) -> BaseRate:
        return UNSHOWN

    @property
    def heading(self) -> Message:
        return self.designs[1].cells_heading

    @property
    def clustering(self) -> Clustering | None:
        table = self._tables.get("positive_rate")
        return table.clustering if table else None

    def methods(self, name: str, prevalence: BaseRate) -> tuple[str, ...]:
        return self.designs[0].table_methods(name, prevalence.cohort)

    def interval(self, name: str, prevalence: BaseRate, confidence: Confidence) -> Interval:
        if table := self.showing(name, prevalence):
            return table.interval(name, table.own_prevalence, confidence)
        return Interval(Limits(math.nan, math.nan, math.nan), confidence.pick(self.methods(name, prevalence)))

    def describe(self) -> list[Message]:
        return list(self.designs[1].description)

    @property
    def assumptions(self) -> list[Message]:
        return [self.designs[0].assumption]

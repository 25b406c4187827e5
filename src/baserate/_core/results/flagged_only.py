"""A table of which only the flagged rows have labels. It shows PPV and the share flagged, in these data alone."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

from baserate._core.base_rate import NO_SAMPLE_ID, BaseRate
from baserate._core.designs.design import Clustering, Design
from baserate._core.estimate import Confidence, Estimate, notes_of
from baserate._core.evidence.sampled_table import SampledTable
from baserate._core.evidence.two_by_two import Interval, TwoByTwo
from baserate._core.results.matrix import EMPTY_MARGINS, ConfusionMatrix
from baserate._formulas.measures import MEASURES, Cells
from baserate._formulas.proportions import Limits
from baserate._reading.alerts import AlertCounts
from baserate._wording.labels import label
from baserate._wording.messages import Message, Note, msg
from baserate.errors import InputError

NEEDS_MORE_LABELS = msg(
    "Only flagged rows have labels, so the data do not show the prevalence, sensitivity and specificity that this "
    "needs. Take PPV and the share flagged from the plain answer, or label a random sample of the other rows."
)

LABELLED = "labelled"


class _Unobserved(BaseRate):
    """The sample's own prevalence, which cannot be estimated without labels on the other rows."""

    @property
    def exact(self) -> NoReturn:
        raise InputError(NEEDS_MORE_LABELS)


UNOBSERVED = _Unobserved(None, "sample")


@dataclass(frozen=True, eq=False)
class FlaggedOnlyTable(TwoByTwo):
    """A table with labels on its flagged rows only. Whatever needs all four cells raises an error.

    `designs` has the design of all the rows, then that of the flagged ones. `fact` says which rows lack labels.
    """

    alerts: AlertCounts
    designs: tuple[Design, Design]
    fact: Message

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise InputError(NEEDS_MORE_LABELS)

    band = rates = survey = excluding = _refuse

    @property
    def cells(self) -> Cells:
        self._refuse()

    @cached_property
    def _tables(self) -> dict[str, SampledTable]:
        studies = zip(("positive_rate", "ppv"), (self.alerts.everyone, self.alerts.labelled), self.designs, strict=True)
        return {
            name: SampledTable(study, design, NO_SAMPLE_ID, self.alerts.sizes)
            for name, study, design in studies
            if study and study.cells.total
        }

    def table_for(self, name: str, prevalence: BaseRate) -> SampledTable | None:
        """Return the table from which this measure can be estimated, if there is one."""
        return self._tables.get(name) if prevalence.from_sample else None

    @property
    def own_prevalence(self) -> BaseRate:
        return UNOBSERVED

    @property
    def heading(self) -> Message:
        return self.designs[1].cells_heading

    @property
    def clustering(self) -> Clustering | None:
        table = self._tables.get("positive_rate")
        return table.clustering if table else None

    def methods(self, name: str, prevalence: BaseRate) -> tuple[str, ...]:
        return self.designs[0].table_methods(name, prevalence.from_sample)

    def interval(self, name: str, prevalence: BaseRate, confidence: Confidence) -> Interval:
        if table := self.table_for(name, prevalence):
            return table.interval(name, table.own_prevalence, confidence)
        method = self.designs[0].method_name(confidence.pick(self.methods(name, prevalence)))
        return Interval(Limits(math.nan, math.nan, math.nan), method)

    def describe(self) -> list[Message]:
        return list(self.designs[1].description)

    @property
    def assumptions(self) -> list[Message]:
        return [self.designs[0].assumption]


@dataclass(frozen=True, repr=False)
class FlaggedOnlyMatrix(ConfusionMatrix):
    """The result for a `FlaggedOnlyTable`: PPV and the share flagged, with every other measure undefined."""

    table: FlaggedOnlyTable

    @classmethod
    def of_table(
        cls, table: FlaggedOnlyTable, rule: str | None = None, remarks: Sequence[Note] = ()
    ) -> "FlaggedOnlyMatrix":
        """Build the result. `rule` names how the cut-off was set, and is None for a yes/no test."""
        alerts = table.alerts
        return cls(table, UNOBSERVED, (*remarks, *alerts.notes), alerts.threshold if rule else None, rule)

    @property
    def how_chosen(self) -> Message:
        return msg("the lowest from which rows have labels") if self.threshold_rule == LABELLED else super().how_chosen

    @property
    def observed_cells(self) -> Cells:
        labelled = self.table.alerts.labelled
        tp, fp = labelled.cells[:2] if labelled else (math.nan, math.nan)
        return Cells(tp, fp, math.nan, math.nan)

    @property
    def flags_nobody(self) -> bool:
        return not self.table.alerts.sizes[0]

    def expected_cells(self, population: float) -> Cells:
        flagged, ppv = population * self.value("positive_rate"), self.value("ppv") if self.table.alerts.sizes[0] else 0
        return Cells(flagged * ppv, flagged * (1 - ppv), math.nan, math.nan)

    def measure_names(self, among: Iterable[str] = MEASURES) -> list[str]:
        return list(among)

    def value(self, name: str) -> float:
        if name == "prevalence" and self.base_rate.known:
            return self.base_rate.value
        table = self.table.table_for(name, self.base_rate)
        return float(MEASURES[name](table.cells)) if table else math.nan

    def fraction(self, name: str) -> tuple[float, float] | None:
        table = self.table.table_for(name, self.base_rate)
        return MEASURES[name].parts(table.cells) if table and table.counts_rows else None

    def undefined(self, name: str) -> Note:
        if name == "ppv" and self.base_rate.from_sample:
            if unknown := self.table.alerts.unknown:
                return Note("undefined", msg("PPV is undefined, since flagged rows lack labels. {fact}", fact=unknown))
            reason = EMPTY_MARGINS["flagged"]
            return Note("undefined", msg("{measure} is undefined: {reason}.", measure=label(name), reason=reason))
        text = msg(
            "{fact} So the prevalence, sensitivity, specificity and all that follows from them are undefined, as is "
            "every measure at another prevalence. To get them, label a random sample of those rows.",
            fact=self.table.fact,
        )
        return Note("undefined", text)

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.undefined("sensitivity"), *self.remarks

    def notes_on(self, found: Mapping[str, Estimate | float], confidence: Confidence | None) -> list[Note]:
        unknown = [self.undefined("ppv")] if self.base_rate.from_sample and math.isnan(self.value("ppv")) else []
        return [*self.notes, *unknown, *(note for estimate in found.values() for note in notes_of(estimate))]

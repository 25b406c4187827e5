"""Tables that nobody counted: they hold only a sensitivity and a specificity."""

from abc import abstractmethod
from dataclasses import dataclass

from baserate._evidence.at_cut_off import Interval, Table
from baserate._evidence.base_rate import UNKNOWN, BaseRate, Measurement
from baserate._evidence.estimate import Confidence
from baserate._stats.measures import Cells
from baserate._stats.prevalence import Surveyed
from baserate._stats.proportions import Limits
from baserate._text.messages import msg
from baserate.errors import InputError

NOT_ONE_STUDY = msg(
    "This needs the counts of one study, which pooled studies, and tests from separate studies, do not have. Use a "
    "study in your own setting."
)


class Uncounted(Table):
    @property
    def own_prevalence(self) -> BaseRate:
        return UNKNOWN

    @property
    def heading(self) -> None:
        return None

    def survey(self, cells: Cells, positives: int, tested: int) -> Measurement:
        return Measurement(Surveyed(positives, tested, cells, None))


@dataclass(frozen=True, eq=False)
class Inferred(Uncounted):
    """Its rates were worked out from other tables, and have limits by its one `method`."""

    @property
    @abstractmethod
    def method(self) -> str: ...

    @abstractmethod
    def limits(self, name: str, prevalence: BaseRate, confidence: Confidence) -> Limits: ...

    def survey(self, cells: Cells, positives: int, tested: int) -> Measurement:
        if self.has_intervals:
            raise InputError(NOT_ONE_STUDY)
        return super().survey(cells, positives, tested)

    @property
    def has_intervals(self) -> bool:
        return True

    def methods(self, name: str, prevalence: BaseRate) -> tuple[str, ...]:
        if name == "prevalence" and prevalence.measured:
            return prevalence.measured.methods
        return (self.method,) if self.has_intervals else ()

    def interval(self, name: str, prevalence: BaseRate, confidence: Confidence) -> Interval | None:
        if not self.has_intervals:
            return None
        if name == "prevalence":
            return Interval.of_prevalence(prevalence, confidence)
        return Interval(self.limits(name, prevalence, confidence), self.method)

"""What the analysis may ask of a test at one cut-off."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from baserate._evidence.base_rate import NOBODY, BaseRate, Measurement, SampleId
from baserate._evidence.clustering import PEOPLE, Clustering
from baserate._evidence.estimate import Confidence
from baserate._stats.blocks import Array
from baserate._stats.measures import ALL_DECIDED, Cells, Undecided
from baserate._stats.proportions import Limits
from baserate._stats.thresholds import Rule
from baserate._text.messages import Message
from baserate._text.note import Note

Band = tuple[Array, Array]
Rates = list[tuple[Limits, Limits, Any]]


@dataclass(frozen=True)
class Interval:
    """Limits at one cut-off, or at an array of them."""

    limits: Limits
    method: str
    notes: tuple[Note, ...] = ()

    @classmethod
    def of_prevalence(cls, prevalence: BaseRate, confidence: Confidence) -> "Interval":
        found = prevalence.estimate(confidence)
        return cls(Limits(found.value, found.low, found.high), found.method)

    @property
    def moves_estimate(self) -> bool:
        """Whether the method has an estimate of its own, as `limits.value`."""
        return self.method == "adjusted_logit"


class IndeterminateTables(NamedTuple):
    """The table of a test that flags just the indeterminate results; the test's own with them as errors; a note."""

    shares: "Table"
    as_wrong: "Table"
    note: Note


class Table(ABC):
    """A test's cells at one cut-off, or at an array of them."""

    @property
    def follows_from_rates(self) -> bool:
        """Whether MOVER on its `rates` gives its intervals at any given prevalence."""
        return True

    @property
    @abstractmethod
    def cells(self) -> Cells: ...

    @cached_property
    def exact_cells(self) -> Cells:
        return self.cells.map(Fraction)

    @property
    @abstractmethod
    def own_prevalence(self) -> BaseRate: ...

    @property
    @abstractmethod
    def heading(self) -> Message | None:
        """What the cells are, if they were observed."""

    @property
    def observed(self) -> bool:
        return self.heading is not None

    @property
    def has_intervals(self) -> bool:
        return self.observed

    def less(self, stricter: "Table") -> "Table":
        """The table of a test that flags those whom this one does, and the same score's stricter cut-off does not."""
        raise NotImplementedError

    @property
    def counts_rows(self) -> bool:
        """Whether the cells are numbers of rows, and not sums of weights."""
        return False

    @property
    def clustering(self) -> Clustering | None:
        return None

    @property
    def captions(self) -> list[Message]:
        """For a figure: how the rows differ from one for each person."""
        return []

    @property
    def indeterminate(self) -> "IndeterminateTables | None":
        """If there may be such results, and it is a test at one cut-off."""
        return None

    @property
    def undecided(self) -> Undecided:
        return ALL_DECIDED

    @property
    def ruling_out(self) -> "Table":
        """The table whose `positive_rate` is the share of all who lack a negative result."""
        return self

    @property
    def sample_id(self) -> SampleId:
        return NOBODY

    def trials(self, name: str, prevalence: BaseRate, level: float) -> tuple[float, float] | None:
        """A measure's effective hits and misses, if it is a proportion of rows at a cut-off fixed in advance."""
        return None

    @property
    def unit(self) -> Message:
        """What is tested, in the plural."""
        return self.clustering.unit if self.clustering else PEOPLE

    @property
    def chosen_by(self) -> Rule | None:
        """The rule that chose this cut-off from the data, if one did."""
        return None

    def corrected(self, confidence: Confidence) -> Cells | None:
        """The cells to expect on new data, if the choice flatters them."""
        return None

    @property
    def is_priced(self) -> bool:
        return False

    def costs(
        self, alert_cost: float, prevalence: BaseRate, confidence: Confidence, *, corrected: bool
    ) -> list[Interval]:
        """Each of `costs.COSTS`, for one row, if it `is_priced`."""
        raise NotImplementedError

    @abstractmethod
    def methods(self, name: str, prevalence: BaseRate) -> tuple[str, ...]:
        """The interval methods for a measure, the default first."""

    @abstractmethod
    def interval(self, name: str, prevalence: BaseRate, confidence: Confidence) -> Interval | None: ...

    @abstractmethod
    def band(self, name: str, prevalences: Array, confidence: Confidence) -> Band | None:
        """A measure's limits at each of these given prevalences."""

    @abstractmethod
    def rates(self, confidence: Confidence) -> Rates:
        """The limits of sensitivity and specificity that MOVER spans at any given prevalence, and their correlation."""

    @abstractmethod
    def survey(self, cells: Cells, positives: int, tested: int) -> Measurement:
        """The prevalence behind a count of positive results from this test. `cells` are its own, or corrected."""

    @abstractmethod
    def describe(self) -> list[Message]:
        """For the methods text: the data, then what the design means for them."""

    @property
    def assumptions(self) -> list[Message]:
        return []

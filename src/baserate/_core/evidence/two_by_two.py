"""The interface of a test at one cut-off, and the tables that hold only a sensitivity and a specificity."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from baserate._core.base_rate import NO_SAMPLE_ID, UNKNOWN, BaseRate, MeasuredPrevalence, SampleId
from baserate._core.designs.design import PEOPLE, Clustering
from baserate._core.estimate import Confidence
from baserate._formulas.measures import ALL_DECIDED, MEASURES, Cells, Undecided
from baserate._formulas.parallel import Array
from baserate._formulas.prevalence import SurveyPrevalence
from baserate._formulas.proportions import Limits
from baserate._formulas.thresholds import Rule
from baserate._wording.messages import ByInterface, Message, Note, msg

# The lower and the upper limits along a curve.
Band = tuple[Array, Array]
Rates = list[tuple[Limits, Limits, Any]]

NO_COUNTS = msg(
    "Rates alone have no counts, so there is no interval. For one, give the study's counts to {way_in}.",
    way_in=ByInterface("from_counts()", "baserate matrix", msg("“A 2x2 table”")),
)


@dataclass(frozen=True)
class Interval:
    """A measure's limits at one cut-off, or at an array of them, with the method's name and its notes."""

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
    """Two tables: `shares` flags just the indeterminate results, and `as_wrong` counts them as errors."""

    shares: "TwoByTwo"
    as_wrong: "TwoByTwo"
    note: Note


class TableOrCurve(ABC):
    """What a table and a curve both say about the data behind them. The defaults are for having no sample."""

    @property
    def own_prevalence(self) -> BaseRate:
        return UNKNOWN

    @property
    def clustering(self) -> Clustering | None:
        return None

    @property
    def undecided(self) -> Undecided:
        return ALL_DECIDED

    @property
    def captions(self) -> list[Message]:
        """Captions for a figure, on any clusters, weights or indeterminate results."""
        return []

    @abstractmethod
    def describe(self) -> list[Message]:
        """Return sentences for the methods text, on the data and their design, or on what was assumed."""

    @property
    def assumptions(self) -> list[Message]:
        return []


class TwoByTwo(TableOrCurve):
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
    def heading(self) -> Message | None:
        """A heading that says what the cells count, or None if they were not observed."""
        return None

    @property
    def observed(self) -> bool:
        return self.heading is not None

    @property
    def has_intervals(self) -> bool:
        return self.observed

    def excluding(self, stricter: "TwoByTwo") -> "TwoByTwo":
        """Return the table of a test that flags the scores between this cut-off and a stricter one."""
        raise NotImplementedError

    @property
    def counts_rows(self) -> bool:
        """Whether the cells are numbers of rows, and not sums of weights."""
        return False

    @property
    def indeterminate(self) -> IndeterminateTables | None:
        """The tables on indeterminate results, if such results were declared and this is one cut-off."""
        return None

    @property
    def with_indeterminate_flagged(self) -> "TwoByTwo":
        """The table whose `positive_rate` counts indeterminate results as positive."""
        return self

    @property
    def sample_id(self) -> SampleId:
        return NO_SAMPLE_ID

    @property
    def people(self) -> tuple[int, int]:
        """How many with the condition, and how many without, the table rests on."""
        return 0, 0

    @property
    def components(self) -> list["TwoByTwo"]:
        """The tables that this one was combined from, or else itself."""
        return [self]

    @property
    def not_comparable(self) -> Note | None:
        """Why the table's difference from another has no interval, if so."""
        return None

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
        """Return the cells corrected for optimism, if the data chose the cut-off and that can be done."""
        return None

    @property
    def has_miss_costs(self) -> bool:
        return False

    def costs(
        self, alert_cost: float, prevalence: BaseRate, confidence: Confidence, *, corrected: bool
    ) -> list[Interval]:
        """Return each of `costs.COSTS`, per row. Only a table that `has_miss_costs` can."""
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
        """Return the limits of sensitivity and specificity and their correlation, for each table that MOVER spans."""

    def survey(self, cells: Cells, positives: int, tested: int) -> MeasuredPrevalence:
        """Estimate a prevalence from a count of this test's positive results. `cells` are its own, or corrected."""
        return MeasuredPrevalence(SurveyPrevalence(positives, tested, cells, None))


@dataclass(frozen=True, eq=False)
class DerivedTable(TwoByTwo):
    """A table whose rates were computed from other tables. All its limits come from one `method`."""

    @property
    @abstractmethod
    def method(self) -> str: ...

    @abstractmethod
    def limits(self, name: str, prevalence: BaseRate, confidence: Confidence) -> Limits: ...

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


@dataclass(frozen=True)
class AssumedTable(TwoByTwo):
    """A table whose rates are taken as exact, so that it has no intervals."""

    shares: Cells

    @property
    def cells(self) -> Cells:
        return self.shares

    def excluding(self, stricter: TwoByTwo) -> "AssumedTable":
        return AssumedTable(self.cells.excluding(stricter.cells))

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

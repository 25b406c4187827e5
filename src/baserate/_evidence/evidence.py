"""What the analysis may ask of a score, over all its cut-offs."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from baserate._data.rows import Flow
from baserate._data.scale import Scale
from baserate._evidence.at_cut_off import Band, Table
from baserate._evidence.base_rate import NOBODY, UNKNOWN, BaseRate, SampleId
from baserate._evidence.clustering import Clustering
from baserate._evidence.estimate import Confidence, Estimate
from baserate._stats import areas
from baserate._stats.blocks import Array
from baserate._stats.measures import ALL_DECIDED, Cells, Undecided, as_fraction
from baserate._stats.tally import Shares
from baserate._stats.thresholds import Rule
from baserate._text.messages import Message
from baserate._text.note import Note

if TYPE_CHECKING:
    from baserate._evidence.sampled import Sampled

AREAS = ("roc_auc", "partial_auc", "average_precision", "pr_auc")
# The plain sum, for checking against other tools. It has no interval, and no table for people shows it.
APPARENT_AREA = "apparent_average_precision"
AREAS_THAT_MOVE = {"average_precision": areas.average_precision, "pr_auc": areas.pr_auc}


@dataclass(frozen=True)
class Span:
    """The part of a ROC curve where one rate, specificity or sensitivity, is at least `least`."""

    rate: str = "specificity"
    least: float | Fraction = 0.0

    @cached_property
    def width(self) -> float:
        return float(1 - as_fraction(self.least))


WHOLE = Span()


@dataclass(frozen=True)
class Area:
    """One area. `prevalence` is for those that move, and `span` for the partial one."""

    name: str
    prevalence: BaseRate = UNKNOWN
    span: Span = WHOLE

    @classmethod
    def of(cls, name: str, prevalence: BaseRate, span: Span = WHOLE) -> "Area":
        return cls(name, prevalence if name in AREAS_THAT_MOVE else UNKNOWN, span if name == "partial_auc" else WHOLE)

    def under(self, shares: Shares, prevalence: Any, recall: Array | None = None) -> Any:
        if self.name == "roc_auc":
            return 1 - areas.roc_deficit(shares)
        if self.span.rate == "sensitivity":
            return areas.sensitive_auc(shares, float(self.span.least))
        if self.name == "partial_auc":
            return areas.partial_auc(shares, self.span.width)
        if self.name == "pr_auc":
            return areas.pr_auc(shares, prevalence)
        return areas.average_precision(shares, prevalence, recall)


class Shelf(NamedTuple):
    """The top of a ROC curve, above the highest negative, as it is extrapolated."""

    recall: Array
    fpr: Array


@dataclass(frozen=True)
class Chosen:
    """The equally good thresholds, the strictest first, and the table at that one."""

    thresholds: tuple[float, ...]
    table: Table
    notes: tuple[Note, ...] = ()


class Evidence(ABC):
    """A score at every cut-off, whatever the prevalence."""

    @property
    @abstractmethod
    def scale(self) -> Scale: ...

    @property
    @abstractmethod
    def notes(self) -> tuple[Note, ...]: ...

    @property
    @abstractmethod
    def sizes(self) -> tuple[int, int] | None:
        """The rows in each class, if there are rows."""

    @property
    def clustering(self) -> Clustering | None:
        return None

    @property
    def name(self) -> str | None:
        """What its user calls the score."""
        return None

    @property
    def flow(self) -> Flow | None:
        return None

    @property
    def sample(self) -> SampleId:
        return NOBODY

    @property
    def captions(self) -> list[Message]:
        """For a figure: how the rows differ from one for each person."""
        return []

    @property
    def undecided(self) -> Undecided:
        return ALL_DECIDED

    def among_decided(self, prevalence: BaseRate) -> BaseRate:
        """The prevalence among those who get a result, who alone are on the curve."""
        return prevalence

    @property
    def has_curve(self) -> bool:
        return self.sizes is None or all(self.sizes)

    @property
    @abstractmethod
    def own_prevalence(self) -> BaseRate: ...

    @property
    def is_inverted(self) -> bool:
        """Whether the score points away from the condition, beyond chance."""
        return False

    @property
    def natural_threshold(self) -> float | None:
        """The one cut-off of a yes/no test."""
        return None

    def written(self, threshold: float) -> float:
        """A threshold that flags the same rows, with no more digits than that takes."""
        return threshold

    @abstractmethod
    def sampled(self, otherwise: Message) -> "Sampled":
        """The evidence as a real sample, or else that error."""

    @abstractmethod
    def describe(self) -> list[Message]:
        """For the methods text: what the design means for the rows, or what stands in for them."""

    @property
    def assumptions(self) -> list[Message]:
        return []

    @abstractmethod
    def area(self, area: Area) -> float:
        """The best estimate."""

    def apparent_area(self, area: Area) -> float:
        """That under the curve as it was observed."""
        return self.area(area)

    @abstractmethod
    def average_precisions(self, prevalences: Sequence[BaseRate]) -> tuple[list[float], list[float]]:
        """The best estimates, and the apparent ones. Faster than one by one."""

    def unresolved(self, prevalences: Sequence[BaseRate]) -> list[bool]:
        """Where there are so few negatives that average precision rests largely on extrapolation."""
        return [False] * len(prevalences)

    @property
    def observed_odds(self) -> float:
        """The odds of the condition below which precision leans on the extrapolated `shelf`."""
        return 0.0

    @property
    def shelf(self) -> Shelf | None:
        return None

    @abstractmethod
    def area_methods(self, name: str) -> tuple[str, ...]: ...

    @abstractmethod
    def check(self, confidence: Confidence) -> None:
        """Refuse a named method that is not sound here."""

    @abstractmethod
    def area_estimates(self, wanted: Sequence[Area], confidence: Confidence) -> Sequence[Estimate | float]:
        """With intervals, if there is a sample. Areas that are asked for together share one pass over the draws."""

    @abstractmethod
    def points(self) -> tuple[Any, Cells, list[Note]]:
        """Every threshold that is known, from flagging nobody, and the cells at each."""

    @abstractmethod
    def outline(self, corners: int) -> Band:
        """False positive rates and sensitivities along the ROC curve, thinned for drawing."""

    @abstractmethod
    def roc_band(self, fpr: Array, confidence: Confidence) -> Band | None:
        """Pointwise limits of sensitivity at these false positive rates."""

    @abstractmethod
    def pr_bands(self, recall: Array, prevalences: Sequence[BaseRate], confidence: Confidence) -> Sequence[Band | None]:
        """For each prevalence, pointwise limits of precision at these recalls, which must be above 0."""

    @abstractmethod
    def table_at(self, threshold: float) -> Table: ...

    @abstractmethod
    def tables_at(self, thresholds: Sequence[float]) -> tuple[list[float], Table]:
        """Those of the thresholds that can be counted exactly, and their tables as arrays."""

    @abstractmethod
    def some_thresholds(self, most: int) -> Iterable[float]: ...

    @property
    def knows_every_score(self) -> bool:
        return False

    @abstractmethod
    def choose(self, rule: Rule) -> Chosen:
        """Raises `UnreachableError` if no cut-off meets the rule's goal."""

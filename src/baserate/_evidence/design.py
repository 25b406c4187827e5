"""What a study design must answer. Tables, curves and pairs ask it, and never test which design it is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from baserate._evidence.clustering import Clustering
from baserate._evidence.estimate import Confidence
from baserate._evidence.hypothesis import Tested
from baserate._stats.blocks import Array
from baserate._stats.counting import ClassRows
from baserate._stats.joint import Member
from baserate._stats.linked import LinkedRows
from baserate._stats.measures import Cells
from baserate._stats.optimism import Optimism
from baserate._stats.paired import Ranked
from baserate._stats.paired_tables import RATIOS
from baserate._stats.prevalence import Surveyed
from baserate._stats.proportions import Limits
from baserate._stats.reference import Referenced
from baserate._stats.resampling import Advance, Statistic
from baserate._stats.table_intervals import Effective
from baserate._stats.tally import Study, Tally
from baserate._stats.thresholds import Rule
from baserate._text.messages import Message, msg


class Design(ABC):
    """How the rows were gathered. In a list of methods, the default comes first."""

    counts_are_exact: bool
    cells_heading: Message
    # For a figure: how the rows were weighted, in a few words.
    weighting: Message | None = None
    # For the methods text: what the design means for the estimates, and what its intervals assume.
    description: tuple[Message, ...]
    assumption: Message
    area_methods: Mapping[str, tuple[str, ...]]
    paired_roc_methods: tuple[str, ...]
    paired_rate_methods: tuple[str, ...]

    def paired_methods(self, measure: str, cohort: bool) -> tuple[str, ...]:
        """The default's test and interval agree. The others are textbook tests, which may not."""
        if measure in ("sensitivity", "specificity"):
            return self.paired_rate_methods
        if measure in RATIOS:
            return "dirichlet", *(["kosinski"] if cohort and measure in ("ppv", "npv") else []), "gu_pepe"
        return self.paired_roc_methods if measure == "roc_auc" else ("dirichlet",)

    def every_paired_method(self, *, at_cut_offs: bool) -> list[str]:
        measures = ("roc_auc", "sensitivity", "ppv") if at_cut_offs else ("roc_auc",)
        return [method for measure in measures for method in self.paired_methods(measure, True)]

    def clustering(self, rows: LinkedRows | None) -> Clustering | None:
        return None

    def captions(self, clustering: Clustering | None, indeterminate: bool) -> list[Message]:
        found = [clustering.caption if clustering else None, self.weighting]
        if indeterminate:
            found.append(msg("Sensitivity and specificity leave out indeterminate results"))
        return [text for text in found if text]

    @abstractmethod
    def check(self, confidence: Confidence) -> None:
        """Refuse a named method that is not sound for this design."""

    @abstractmethod
    def table_methods(self, name: str, cohort: bool) -> tuple[str, ...]: ...

    @abstractmethod
    def effective(self, study: Study, level: float) -> Effective:
        """The counts that a table's default intervals rest on."""

    @abstractmethod
    def table_limits(self, study: Study, name: str, prevalence: Limits | None, level: float, method: str) -> Limits:
        """At one cut-off fixed in advance, or at an array of them. A prevalence of None is the cohort's own."""

    @abstractmethod
    def optimism(self, tally: Tally, rule: Rule, corner: int, confidence: Confidence) -> Optimism: ...

    @abstractmethod
    def roc_limits(self, tally: Tally, area: float, level: float, method: str) -> Limits:
        """By a method that does not resample."""

    @abstractmethod
    def roc_variance(self, tally: Tally, area: float, level: float) -> float:
        """That of the default method."""

    @abstractmethod
    def resample(
        self,
        tally: Tally,
        method: str,
        statistics: Sequence[Statistic],
        draws: int,
        confidence: Confidence,
        advance: Advance,
    ) -> list[Array]:
        """Draws of each statistic."""

    @abstractmethod
    def resample_together(
        self,
        members: Sequence[Member],
        statistics: Sequence[Statistic],
        draws: int,
        confidence: Confidence,
        advance: Advance,
    ) -> list[list[Array]]:
        """Draws of several scores' statistics, as `joint.dirichlet` gives them."""

    def rank_effects(self, tally: Tally) -> tuple[float, float]:
        """How many rows of each class tell as much about its ranks as one would alone. An estimate, with no margin."""
        return 1.0, 1.0

    def mean_effect(self, study: Study, rows: ClassRows, values: Array, level: float) -> float:
        """The design effect, beyond that of weights, of the mean of a value that one class of the study's rows has."""
        return 1.0

    def stretch(self, first: Ranked, second: Ranked, level: float) -> float:
        """How many times further a pair's differences vary than those draws show."""
        return 1.0

    @abstractmethod
    def paired_roc(
        self, first: Ranked, second: Ranked, areas: tuple[float, float], level: float, method: str, null: float
    ) -> Tested: ...

    @abstractmethod
    def paired_rate(
        self, ranked: Ranked, side: int, first: Array, second: Array, confidence: Confidence, null: float
    ) -> Tested:
        """For the share of the positives (0) or negatives (1) that a test gets right. The masks mark those rows."""

    @abstractmethod
    def paired_unit(self, ranked: Ranked, side: int, first: Array, second: Array, level: float) -> float:
        """How much of one class's weight counts as one subject in the joint table of two tests' results."""

    @abstractmethod
    def survey(self, study: Study, cells: Cells, positives: int, tested: int) -> Surveyed:
        """A prevalence from a count of positive tests, with `study` as the test's validation."""

    @abstractmethod
    def as_reference(self, tally: Tally, scores: Array) -> Referenced:
        """A prevalence from unlabelled scores, with `tally` as their reference."""

"""The interface of a study design. Tables, curves and comparisons call it, and never test which design it is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from baserate._core.estimate import ONE_CLUSTER, Confidence, DifferenceTest
from baserate._formulas.class_rows import ClassRows
from baserate._formulas.differences import RATIOS
from baserate._formulas.joint import JointScore
from baserate._formulas.linked import LinkedRows
from baserate._formulas.measures import Cells
from baserate._formulas.optimism import Optimism
from baserate._formulas.paired import RankedScore
from baserate._formulas.parallel import Array
from baserate._formulas.prevalence import ReferencePrevalence, SurveyPrevalence
from baserate._formulas.proportions import Limits
from baserate._formulas.resampling import ProgressCallback, Statistic
from baserate._formulas.table_intervals import EffectiveTable
from baserate._formulas.tally import Study, Tally
from baserate._formulas.thresholds import Rule
from baserate._wording.messages import Message, Note, msg

PEOPLE = msg("people")
# Coverage was checked by simulation from this many clusters upward.
_ENOUGH_CLUSTERS = 15


@dataclass(frozen=True)
class Clustering:
    """The number of clusters in all, with a positive, and with a negative. With `as_units`, each became one row."""

    total: int
    positive: int
    negative: int
    as_units: bool

    @property
    def unit(self) -> Message:
        """What a prevalence is a share of."""
        return msg("clusters") if self.as_units else msg("rows")

    @property
    def caption(self) -> Message:
        if self.as_units:
            return msg("One result for each of {total:# cluster|# clusters}", total=self.total)
        return msg("Observations in {total:# cluster|# clusters}", total=self.total)

    @property
    def sentence(self) -> Message:
        if self.as_units:
            return msg(
                "Each of the {total:# cluster|# clusters} counts once: it has the condition if any of its observations "
                "has, and the result of its most positive one. A prevalence is a share of clusters.",
                total=self.total,
            )
        return msg(
            "The observations lie in {total:# cluster|# clusters}, of which {positive:count} hold one with the "
            "condition and {negative:count} one without. A prevalence is a share of observations, not of clusters.",
            **vars(self),
        )

    @property
    def cautions(self) -> tuple[Note, ...]:
        if 1 in (self.positive, self.negative):
            return (ONE_CLUSTER,)
        fewest = min(count for count in (self.positive, self.negative, _ENOUGH_CLUSTERS) if count)
        if self.as_units or fewest == _ENOUGH_CLUSTERS:
            return ()
        text = msg(
            "One class lies in only {n} clusters. Below {enough}, intervals are wide and only a rough guide.",
            n=fewest,
            enough=_ENOUGH_CLUSTERS,
        )
        return (Note("few_clusters", text),)

    @property
    def notes(self) -> tuple[Note, ...]:
        return Note("clusters", self.sentence), *self.cautions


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
        """Return a measure's paired tests. The default agrees with its interval; the textbook ones may not."""
        if measure in ("sensitivity", "specificity"):
            return self.paired_rate_methods
        if measure in RATIOS:
            return "dirichlet", *(["kosinski"] if cohort and measure in ("ppv", "npv") else []), "gu_pepe"
        return self.paired_roc_methods if measure == "roc_auc" else ("dirichlet",)

    def every_paired_method(self, *, at_cut_offs: bool) -> list[str]:
        measures = ("roc_auc", "sensitivity", "ppv") if at_cut_offs else ("roc_auc",)
        return [method for measure in measures for method in self.paired_methods(measure, True)]

    def calibration_methods(self, of_line_in_cohort: bool, rows: LinkedRows | None) -> tuple[str, ...]:
        return ("dirichlet",)

    def clustering(self, rows: LinkedRows | None) -> Clustering | None:
        return None

    def method_name(self, method: str) -> str:
        """Return the name to report for a table's method, which says if it used effective counts."""
        return method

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
    def effective(self, study: Study, level: float) -> EffectiveTable:
        """Return the effective counts from which a table's default intervals are computed."""

    @abstractmethod
    def table_limits(self, study: Study, name: str, prevalence: Limits | None, level: float, method: str) -> Limits:
        """Return a measure's limits at one or many fixed cut-offs. A prevalence of None is the cohort's own."""

    @abstractmethod
    def optimism(self, tally: Tally, rule: Rule, corner: int, confidence: Confidence) -> Optimism: ...

    @abstractmethod
    def roc_limits(self, tally: Tally, area: float, level: float, method: str) -> Limits:
        """Return the ROC area's limits, by a method that does not resample."""

    @abstractmethod
    def roc_variance(self, tally: Tally, area: float, level: float) -> float:
        """Return the variance of the ROC area that the default method uses."""

    @abstractmethod
    def resample(
        self,
        tally: Tally,
        method: str,
        statistics: Sequence[Statistic],
        draws: int,
        confidence: Confidence,
        advance: ProgressCallback,
    ) -> list[Array]:
        """Return the resampled values of each statistic."""

    @abstractmethod
    def resample_together(
        self,
        members: Sequence[JointScore],
        statistics: Sequence[Statistic],
        draws: int,
        confidence: Confidence,
        advance: ProgressCallback,
    ) -> list[list[Array]]:
        """Resample several scores with shared weights, and return the draws as `joint.dirichlet` does."""

    def unseen_positives(self, study: Study) -> tuple[float, float]:
        """Return the weights of a flagged and a cleared positive that the sample may have missed."""
        heaviest = max(study.unseen_weights()[::2]) if study.squares else 1.0
        return heaviest, heaviest

    def rank_design_effects(self, tally: Tally) -> tuple[float, float]:
        """Return each class's design effect on its mean rank, as a point estimate with no safety margin."""
        return 1.0, 1.0

    def mean_design_effect(self, study: Study, rows: ClassRows, values: Array, level: float) -> float:
        """Return the design effect, apart from that of weights, on the mean of `values` over one class's rows."""
        return 1.0

    def spread_inflation(self, first: RankedScore, second: RankedScore, level: float) -> float:
        """Return the factor by which `resample_together` understates the standard error of a difference."""
        return 1.0

    @abstractmethod
    def prepare_pairs(self, pairs: Sequence[tuple[RankedScore, RankedScore]]) -> None:
        """Do in one pass over the rows what `paired_roc` would do in one for each pair."""

    @abstractmethod
    def paired_roc(
        self,
        first: RankedScore,
        second: RankedScore,
        areas: tuple[float, float],
        level: float,
        method: str,
        null: float,
    ) -> DifferenceTest: ...

    @abstractmethod
    def paired_rate(
        self, ranked: RankedScore, side: int, first: Array, second: Array, confidence: Confidence, null: float
    ) -> DifferenceTest:
        """Test a difference in sensitivity (`side` 0) or specificity (1). The masks mark each test's correct rows."""

    @abstractmethod
    def weight_per_subject(self, ranked: RankedScore, side: int, first: Array, second: Array, level: float) -> float:
        """Return the weight that makes one effective subject, in one class's joint table of two tests."""

    @abstractmethod
    def survey(self, study: Study, cells: Cells, positives: int, tested: int) -> SurveyPrevalence:
        """Estimate a prevalence from a count of positive tests, with `study` as the validation study."""

    @abstractmethod
    def prevalence_from_scores(self, tally: Tally, scores: Array) -> ReferencePrevalence:
        """Estimate a prevalence from unlabelled scores, with `tally` as the labelled reference sample."""

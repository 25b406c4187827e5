"""Whether a score adds to the given predictors, and how much."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from baserate._core.base_rate import BaseRate
from baserate._core.estimate import Confidence, Estimate, Hypothesis
from baserate._core.evidence.along import FixedRateMeasure, blank_if_beyond_sample
from baserate._core.evidence.indeterminate import refuse_undecided
from baserate._core.evidence.panel import PairedScores
from baserate._core.evidence.sampled import SampledScore
from baserate._formulas import added_value, counting
from baserate._formulas.added_value import Optimism, RiskModel
from baserate._formulas.caches import Memo, RandomStream
from baserate._formulas.calibration import has_logit
from baserate._formulas.class_rows import ClassRows
from baserate._formulas.design_effects import ClusterSizes
from baserate._formulas.measures import precision
from baserate._formulas.parallel import Array
from baserate._formulas.passes import links_of
from baserate._formulas.proportions import Limits
from baserate._formulas.table_intervals import WIDENED, hull, percentiles
from baserate._reading.columns import Covariate
from baserate._reading.counted import CountedScore
from baserate._reading.scale import Scale
from baserate._wording.messages import Note, Option, bad_input, msg
from baserate._wording.progress import progress

# For each term, the fewest in either class and in all. With fewer, the test finds too many false gains.
FEWEST_IN_A_CLASS, FEWEST_IN_ALL = 5, 15
MOST_TERMS = 100
_LEAST_WEIGHT = 1e-3
# A predictor between 0 and 1 is a risk if its logit raises the log likelihood by this much, as a test at 5% asks.
_BETTER_FIT = 2


Terms = list[tuple[str, Array]]


class Gain(NamedTuple):
    """A measure of the model without the score, of that with it, and the difference. All are corrected for fitting."""

    without: float
    with_score: float
    gain: Estimate | float


def _require_enough(sizes: Sequence[int], terms: int) -> None:
    if terms > MOST_TERMS:
        raise bad_input(
            "{option} makes {n:count} terms, but the limit is {most}. Each category but one is a term, so merge some.",
            option=Option("given"),
            n=terms,
            most=MOST_TERMS,
        )
    if min(sizes) < FEWEST_IN_A_CLASS * terms or sum(sizes) < FEWEST_IN_ALL * terms:
        raise bad_input(
            "There are too few for the model: {positive:count} with the condition and {negative:count} without, where "
            "{terms:# term takes|# terms take} {least:count} of each and {total:count} in all. Give fewer predictors, "
            "or merge categories.",
            positive=sizes[0],
            negative=sizes[1],
            terms=terms,
            least=FEWEST_IN_A_CLASS * terms,
            total=FEWEST_IN_ALL * terms,
        )


def _terms_of(name: str, values: Array, levels: Sequence[str], is_positive: Array) -> Iterator[Array]:
    """Yield a number as one term, and each category but the first as one. What is the same in all rows yields none."""
    if not levels:
        yield from [values] if np.ptp(values) else []
        return
    for i, code in enumerate(np.unique(values)):
        if len(np.unique(is_positive[values == code])) == 1:
            raise bad_input(
                "All whose {name:quote} is {level:quote} have the same outcome, so the model has no finite fit "
                "(separation). Merge that category with another, or leave the predictor out.",
                name=name,
                level=levels[int(code)],
            )
        yield from [values == code] if i else []


@dataclass(frozen=True, eq=False)
class AddedValue:
    """Logistic models of the given predictors, without a score and with it, on the rows that have them all.

    `rows` has the positives, then the negatives. `categories` counts each predictor's; a number has 0.
    The `risks` are the predictors that entered as logits.
    """

    evidence: SampledScore
    by_class: tuple[ClassRows, ClassRows]
    rows: ClassRows
    models: tuple[RiskModel, RiskModel]
    categories: Mapping[str, int]
    risks: Collection[str]
    _memory: Memo = field(default_factory=Memo, init=False)

    @classmethod
    def of(cls, evidence: SampledScore) -> "AddedValue":
        return evidence.memory.get_or_make("added value", lambda: _fitted(evidence, evidence.counted.given))

    @property
    def sizes(self) -> tuple[int, int]:
        return self.by_class[0].rows, self.by_class[1].rows

    @property
    def notes(self) -> list[Note]:
        if not (lost := sum(self.evidence.sizes) - sum(self.sizes)):
            return []
        text = msg("The models of added value leave out {n:count} in whom a given predictor is missing.", n=lost)
        return [Note("given_missing", text)]

    @cached_property
    def _design_effect(self) -> float | None:
        """What the likelihood ratio is divided by (Rao and Scott, 1984), or None for plain rows."""
        (without, full), rows, evidence = self.models, self.rows, self.evidence
        if rows.sampling_weights is None and self._clusters is None:
            return None
        parts, variance = added_value.score_contributions(without, full.patterns[full.pattern_of_row, -1])
        of_weights = 1.0 if rows.squares is None else max(rows.squares @ parts**2 / variance, 1)
        study = evidence.tally.study_at(0)
        effect = of_weights * evidence.design.mean_design_effect(study, rows, parts, Confidence.level)
        return effect * self._clusters.count / self._degrees if self._clusters else effect

    @cached_property
    def _clusters(self) -> ClusterSizes | None:
        """The clusters, unless every row is one of its own."""
        found = ClusterSizes.of(self.rows) if self.evidence.clustering else None
        return found if found and found.count < self.rows.rows else None

    @property
    def _degrees(self) -> float:
        """The degrees of freedom that the clusters leave for estimating the design effect."""
        return max(self._clusters.count - self.models[1].patterns.shape[1], 1) if self._clusters else math.inf

    @property
    def method(self) -> str:
        return "likelihood_ratio" if self._design_effect is None else "likelihood_ratio" + WIDENED

    @cached_property
    def statistic(self) -> float:
        """The likelihood-ratio chi-square, on one degree of freedom."""
        return max(2 * (self.models[1].log_likelihood - self.models[0].log_likelihood), 0) / (self._design_effect or 1)

    @property
    def pvalue(self) -> float:
        from scipy.special import stdtr

        return float(2 * stdtr(self._degrees, -math.sqrt(self.statistic)))

    def _optimism(self, reading: FixedRateMeasure, confidence: Confidence) -> Optimism:
        def make() -> Optimism:
            rows, full = self.rows, self.models[1]
            units: Any = slice(None)
            sizes = np.ones(len(rows.scores)) if rows.frequencies is None else rows.frequencies
            if clusters := self._clusters:
                _, firsts, units = np.unique(links_of(rows), return_index=True, return_inverse=True)
                units, few = firsts.argsort().argsort()[units], max(clusters.effective_count, 2)
                # Draws of few clusters vary too little, so their weights are made to vary more.
                sizes = np.full(clusters.count, ((few - 1) / (few + 1)) ** 2)
            rng, draws = confidence.draw_cache.generator(RandomStream.REFITS), added_value.draws_for(len(rows.scores))
            with progress(msg("Refitting the models"), draws) as advance:

                def draw() -> Array:
                    advance(1)
                    return np.asarray(full.weights * (rng.standard_gamma(sizes) / sizes + _LEAST_WEIGHT)[units])

                return added_value.optimism(self.models, (reading.weight(None), reading.share), draw, draws)

        return self._memory.get_or_make((reading.place, confidence.seed), make)

    @cached_property
    def _panel(self) -> PairedScores:
        def as_score(model: RiskModel) -> SampledScore:
            logits = np.split(model.logits, [len(self.by_class[0].scores)])
            ill, well = (replace(side, scores=each) for side, each in zip(self.by_class, logits, strict=True))
            counted = CountedScore(counting.count(ill, well), Scale(ill.scores.dtype), (ill, well))
            return SampledScore(counted, self.evidence.design, companions=self.evidence.sample.fingerprints)

        return PairedScores({"with": as_score(self.models[1]), "without": as_score(self.models[0])}, {})

    def gain(
        self, measure: str, reading: FixedRateMeasure, prevalence: BaseRate, confidence: Confidence, *, intervals: bool
    ) -> Gain:
        """Return the gain in "roc_auc", or in "ppv" at the point of the curves that the `reading` names."""
        found, tally = self._optimism(reading, confidence), self._panel.scores["with"].tally

        def of(performance: Array) -> Any:
            area, recall, fpr = performance.T
            return area if measure == "roc_auc" else precision(recall, fpr, prevalence.value)

        without, with_score = map(float, of(found.corrected))
        if measure == "ppv" and reading.is_beyond_sample(tally):
            without = with_score = np.nan
        if not intervals:
            return Gain(without, with_score, with_score - without)
        wanted = ("with", "without"), measure if measure == "roc_auc" else reading, prevalence
        (paired,) = (each.difference for each in self._panel.compare([wanted], Hypothesis(), confidence))
        value, apparent = (np.diff(of(each))[0] for each in (found.corrected, found.apparent))
        limits = Limits(value, paired.low, paired.high)
        if not np.isnan(limits.low):
            # The paired interval takes the models as fixed, so near no gain it is too narrow without the refits.
            refits = (
                percentiles(value, np.diff(of(each), axis=0)[0], confidence.level)
                for each in found.spanned(reading.share)
            )
            limits = hull(limits, Limits(*np.add(limits, value - apparent)), *refits)
        if self.pvalue >= 1 - confidence.level:
            limits = hull(limits, Limits(0, 0, 0))
        notes = [note for note in paired.notes if note.code in ("beyond_sample", "interpolated", "few_clusters")]
        return Gain(
            without, with_score, blank_if_beyond_sample(confidence.estimate(measure, limits, "refitted", notes))
        )


def _with_risks_as_logits(terms: Terms, is_positive: Array, weights: Array) -> tuple[Terms, list[str]]:
    """Replace a term by its logit if it seems to be a risk, or any score that goes with it would mend the misfit."""
    from scipy.special import logit

    def fit(each: Terms) -> float:
        matrix = added_value.standardised(np.column_stack([term for _, term in each]))
        return RiskModel.of(matrix, is_positive, weights).log_likelihood

    risks = list[str]()
    for i, (name, term) in enumerate(terms):
        if has_logit(term).all():
            tried = [*terms[:i], (name, logit(term)), *terms[i + 1 :]]
            if fit(tried) > fit(terms) + _BETTER_FIT:
                terms, risks = tried, [*risks, name]
    return terms, risks


def _joined(by_class: Sequence[ClassRows]) -> ClassRows:
    """Join the classes. Sampling weights are scaled so that each class sums to its effective size."""
    scaled = [
        side if side.weights is None or side.squares is None
        else replace(side, sampling_weights=side.sampling_weights * side.weights.sum() / side.squares.sum())
        for side in by_class
    ]  # fmt: skip
    return ClassRows.joined(scaled)


def _complete(rows: ClassRows, predictors: Sequence[Array]) -> Array:
    """Return the places of the rows that have every predictor, sorted so that their own order cannot change a draw."""
    order = np.lexsort([*([] if rows.weights is None else [rows.weights]), *predictors, rows.scores])
    return np.asarray(order[~np.isnan(np.sum(predictors, axis=0))[order]])


def _fitted(evidence: SampledScore, given: Mapping[str, Covariate]) -> AddedValue:
    refuse_undecided(evidence.undecided, msg("Added value"))
    by_class = evidence.counted.rows(msg("Added value"))
    kept = [_complete(rows, [each.by_class[side] for each in given.values()]) for side, rows in enumerate(by_class)]
    ill, well = (rows.take(places) for rows, places in zip(by_class, kept, strict=True))
    values = {name: np.concatenate(list(map(np.take, each.by_class, kept))) for name, each in given.items()}
    categories = {name: len(np.unique(values[name])) if each.levels else 0 for name, each in given.items()}
    _require_enough((ill.rows, well.rows), 1 + sum(n - 1 if n else 1 for n in categories.values()))
    rows, score = _joined([ill, well]), str(evidence.name)
    if not np.isfinite(rows.scores).all():
        raise bad_input("{name:quote} has infinite values, which no model can take.", name=score)
    is_positive = np.arange(len(rows.scores)) < len(ill.scores)
    weights = rows.weights_or_ones
    terms = [(name, term) for name in given for term in _terms_of(name, values[name], given[name].levels, is_positive)]
    terms, risks = _with_risks_as_logits(terms, is_positive, weights)
    names, columns = zip(*terms, (score, rows.scores.astype(float)), strict=True)
    matrix = added_value.standardised(np.column_stack(columns)) if np.ptp(columns[-1]) else None
    if matrix is None or (redundant := added_value.first_redundant(matrix)) is not None:
        raise bad_input(
            "{name:quote} is constant, or follows from the other predictors, so it cannot add to them. Leave one out.",
            name=score if matrix is None or redundant is None else names[redundant - 1],
        )
    models = RiskModel.of(matrix[:, :-1], is_positive, weights), RiskModel.of(matrix, is_positive, weights)
    for model, used in zip(models, (names[:-1], names), strict=True):
        if model.separates:
            raise bad_input(
                "The model of {names:list} has no finite fit: in all the data or in a part, it tells those with the "
                "condition from the others without error (separation). Leave a predictor out, or merge categories.",
                names=dict.fromkeys(used),
            )
    return AddedValue(evidence, (ill, well), rows, models, categories, risks)

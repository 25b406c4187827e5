"""Several scores measured on the same subjects, and the differences of every pair."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from baserate._core.base_rate import AnyPrevalence, BaseRate, as_base_rate
from baserate._core.estimate import Confidence, Difference, Hypothesis, columns_of
from baserate._core.evidence.along import FixedRateMeasure
from baserate._core.evidence.difference_tests import AT_CUT_OFFS
from baserate._core.evidence.paired_probabilities import OF_PROBABILITIES, ProbabilityMeasure
from baserate._core.evidence.panel import Pair, PairedMeasure, PairedScores, name_of
from baserate._core.evidence.probabilities import require_probabilities
from baserate._core.evidence.score import WHOLE_ROC_RANGE, Area, range_for
from baserate._core.evidence.two_tests import RULES
from baserate._core.results.combined import Combined
from baserate._core.results.curve import Curve
from baserate._core.results.display import Result, Table, measure_rows, table_of_rows
from baserate._core.results.names import (
    DIFFERENCE,
    DIFFERENCES,
    FIXED_RATE_MEASURES,
    Alternative,
    CombiningRule,
    PairedName,
)
from baserate._formulas import differences
from baserate._formulas.measures import ALIASES
from baserate._wording import checks
from baserate._wording.labels import label
from baserate._wording.messages import Note, Option, bad_input, speaking
from baserate.errors import InputError

_PATTERNS = ("both", "score_only", "versus_only", "neither")

_PAIRED_NAMES = [name for name in DIFFERENCES if name not in FIXED_RATE_MEASURES]


@dataclass(frozen=True)
class Contrast:
    """One score minus another, or one score in `group` minus itself in `versus_group`.

    `thresholds` are the two cut-offs, for a measure that is taken at one.
    """

    score: Any
    versus: Any
    measure: str
    prevalence: BaseRate
    difference: Difference
    thresholds: tuple[float, float] | None
    pvalue_adjusted: float | None = None
    group: str | None = None
    versus_group: str | None = None
    # Whether it is corrected for the choice of cut-offs.
    corrected: bool = False
    # That of a net benefit.
    risk_threshold: float | None = None

    @property
    def columns(self) -> dict[str, Any]:
        tests = {"versus": self.versus, "pvalue": self.difference.pvalue, "pvalue_adjusted": self.pvalue_adjusted}
        about = {"score": self.score, "measure": self.measure + DIFFERENCE}
        return {**self.prevalence.columns, **about, **columns_of(self.difference), **tests}

    @property
    def non_inferior(self) -> bool:
        """With a margin: whether the one-sided test succeeds at the level of the interval's limit."""
        pvalue = self.difference.pvalue if self.pvalue_adjusted is None else self.pvalue_adjusted
        return pvalue < (1 - self.difference.confidence_level) / 2


@dataclass(frozen=True)
class Contrasts:
    """The contrasts at each prevalence, and all their notes."""

    at: list[list[Contrast]]
    notes: list[Note]


@dataclass(frozen=True)
class JointTable:
    """Two tests' results on the same rows. Each class has a count for each of `_PATTERNS`."""

    score: str
    versus: str
    positives: list[float]
    negatives: list[float]

    def rows(self) -> Iterator[dict[str, Any]]:
        for side, counts in (("positives", self.positives), ("negatives", self.negatives)):
            for pattern, count in zip(_PATTERNS, counts, strict=True):
                yield {"score": self.score, "versus": self.versus, "measure": f"{pattern}_in_{side}", "value": count}


def with_holm(family: Sequence[Contrast]) -> list[Contrast]:
    adjusted = differences.holm([each.difference.pvalue for each in family])
    return [replace(each, pvalue_adjusted=pvalue) for each, pvalue in zip(family, adjusted, strict=True)]


def joint_tables(panel: PairedScores, confidence: Confidence) -> list[JointTable]:
    pairs = itertools.combinations((name for name in panel.scores if name in panel.thresholds), 2)
    return [
        JointTable(*pair, *panel.joint_counts(pair, confidence)) for pair in pairs if not panel.why_not_paired(pair)
    ]


def contrasts(
    panel: PairedScores,
    prevalences: Sequence[BaseRate],
    measures: Sequence[str],
    hypothesis: Hypothesis,
    confidence: Confidence,
    targets: Sequence[PairedMeasure] = (),
) -> Contrasts:
    """Compare every score with every later one. Holm's adjustment is within one measure at one prevalence.

    A measure that its name does not specify is compared if it is among both the `measures` and the `targets`.
    """
    reasons = {pair: panel.why_not_paired(pair) for pair in itertools.combinations(panel.scores, 2)}
    notes = [Note("no_pairs", reason) for reason in reasons.values() if reason]
    families: dict[PairedMeasure, list[tuple[str, str]]] = {}
    for pair in (pair for pair, reason in reasons.items() if reason is None):
        for asked in (each for each in (*panel.measures(pair), *targets) if name_of(each) in measures):
            if reason := panel.why_not_compared(pair, asked):
                notes.append(Note("no_pairs", reason))
            else:
                families.setdefault(asked, []).append(pair)
    wanted = [(pair, asked, p) for p in prevalences for asked, pairs in families.items() for pair in pairs]
    compared, found = iter(panel.compare(wanted, hypothesis, confidence)), []
    for _ in prevalences:
        there: list[Contrast] = []
        for asked, pairs in families.items():
            measure, family = name_of(asked), []
            risk = asked.risk_threshold if isinstance(asked, ProbabilityMeasure) else None
            for (score, versus), each in zip(pairs, compared, strict=False):
                thresholds = (panel.thresholds[score], panel.thresholds[versus]) if measure in AT_CUT_OFFS else None
                family.append(
                    Contrast(score, versus, measure, each.prevalence, each.difference, thresholds, risk_threshold=risk)
                )
                notes += each.difference.notes
            there += with_holm(family) if len(panel.scores) > 2 else family
        found.append(there)
    return Contrasts(found, notes)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """Several scores on the same subjects. Each pair is compared on the rows that have both.

    Examples:
        >>> r = br.compare([1, 1, 1, 0, 0, 0], {"new": [6, 5, 3, 4, 2, 1], "old": [6, 2, 3, 5, 4, 1]})
        >>> gain = r.difference("roc_auc", "new", "old", alternative="greater")
        >>> round(gain.value, 3), round(gain.pvalue, 3)
        (0.333, 0.11)
    """

    _documented = "curves notes at_prevalence combined difference summary"

    panel: PairedScores
    # None leaves each score at its own rows' prevalence.
    moved_to: BaseRate | None = None

    def __repr__(self) -> str:
        return f"Comparison({self.curves!r})"

    @property
    def curves(self) -> dict[str, Curve]:
        """Each score's own curve, on all the rows that have it."""
        return dict(self._curves)

    @cached_property
    def _curves(self) -> dict[str, Curve]:
        return {name: Curve(each, self.moved_to or each.own_prevalence) for name, each in self.panel.scores.items()}

    @property
    def base_rate(self) -> BaseRate:
        return next(iter(self._curves.values())).base_rate

    @property
    def notes(self) -> tuple[Note, ...]:
        """Every score's notes."""
        return tuple(replace(note, score=name) for name, curve in self.curves.items() for note in curve.notes)

    def at_prevalence(self, prevalence: AnyPrevalence) -> "Comparison":
        """The same scores where this share of people has the condition."""
        return Comparison(self.panel, as_base_rate(prevalence))

    def combined(self, rule: CombiningRule, first: str | None = None, second: str | None = None) -> Combined:
        """Two of the tests as one, from their joint results and with no assumption. Scores need `threshold=`.

        Args:
            rule: "and" calls positive those who are on both tests, and "or" those who are on either.
            first: The test that everybody takes. Of two, the first by default.
            second: The test for those whom the first does not settle. Only they need to have it.
        """
        checks.choice("rule", rule, RULES)
        names = list(self.panel.scores)
        if len(names) == 2:
            first = first or next(name for name in names if name != second)
            second = second or next(name for name in names if name != first)
        pair = checks.choice("first", first, names), checks.choice("second", second, [n for n in names if n != first])
        return Combined.of_same_subjects(self.panel, pair, rule, self.base_rate)

    def difference(
        self,
        measure: PairedName,
        score: str,
        versus: str,
        *,
        alternative: Alternative | None = None,
        margin: float | None = None,
        confidence_level: float = 0.95,
        method: str | None = None,
        seed: int = 0,
        min_specificity: float | None = None,
        min_sensitivity: float | None = None,
        at_sensitivity: float | None = None,
        at_specificity: float | None = None,
        at_positive_rate: float | None = None,
        risk_threshold: float | None = None,
        training_prevalence: float | None = None,
    ) -> Difference:
        """`score` minus `versus`, with an interval and a p value.

        Args:
            measure: "roc_auc", "partial_auc" or "average_precision"; or a measure at a point along the curves. For
                yes/no tests and fixed thresholds, also "sensitivity", "specificity", "ppv", "npv", "lr_pos" or
                "lr_neg". For probabilities, "brier" or "net_benefit". One that moves is taken at this prevalence.
            score: The name of one score.
            versus: The name of another.
            alternative: "two-sided" (the default), or "greater" or "less" for `score` against `versus`. The interval
                stays two-sided.
            margin: For non-inferiority: the largest loss that would not matter, in the measure's own units. The p value
                is then one-sided, against `score` being worse by that much.
            confidence_level: The nominal coverage.
            method: A textbook's test, in place of the default that agrees with its interval: "mcnemar" for sensitivity
                or specificity, "gu_pepe" for the other measures of a table, or "kosinski" for a cohort's PPV or NPV.
                For the ROC area with weights or clusters, "delong" (with clusters, Obuchowski's).
            seed: For the draws.
            min_specificity: As in `Curve.partial_auc`.
            min_sensitivity: As there.
            at_sensitivity: As in `Curve.interval`: each score is taken at whatever cut-off gives it this.
            at_specificity: Likewise.
            at_positive_rate: Likewise, for one budget of alerts.
            risk_threshold: The probability from which to treat, for "net_benefit".
            training_prevalence: As in `Curve.calibration`, for both scores.
        """
        span = range_for(measure, min_specificity, min_sensitivity)
        reading = FixedRateMeasure.of(measure, at_sensitivity, at_specificity, at_positive_rate)
        asked: PairedMeasure = reading or checks.choice("measure", ALIASES.get(measure, measure), _PAIRED_NAMES)
        if asked == "partial_auc":
            asked = Area("partial_auc", span=span)
        panel = self.panel
        checks.choice("score", score, list(panel.scores))
        checks.choice("versus", versus, [name for name in panel.scores if name != score])
        if asked in OF_PROBABILITIES:
            asked = self._of_probabilities(measure, (score, versus), risk_threshold, training_prevalence)
        else:
            others = {"risk_threshold": risk_threshold, "training_prevalence": training_prevalence}
            checks.unused(others, others, Option("measure", measure))
        hypothesis = Hypothesis.about(name_of(asked), alternative, margin)
        pair, confidence = (score, versus), Confidence.of(confidence_level, method, seed)
        if isinstance(asked, str):
            offered = panel.design.paired_methods(asked, self.base_rate.from_sample)
            # The textbook tests of tables cannot test against a margin.
            confidence.require(offered if margin is None or asked == "roc_auc" else offered[:1])
        elif method is not None:
            checks.unused({"method": method}, ["method"], Option("measure", measure))
        if isinstance(asked, str) and asked not in panel.measures(pair):
            raise bad_input(
                "Comparing {measure} needs a cut-off for each score, fixed in advance. Give "
                "compare() your own, in the form {option}; or compare along the curves, with at_specificity= or "
                "at_positive_rate=.",
                measure=label(asked),
                option=f"threshold={ {name: panel.thresholds.get(name, 0.5) for name in pair} }",
            )
        if reason := panel.why_not_paired(pair) or panel.why_not_compared(pair, asked):
            raise InputError(reason)
        found = panel.compare([(pair, asked, self.base_rate)], hypothesis, confidence)[0].difference
        if measure != "average_precision":
            return found
        doubts = (replace(doubt.note, score=name) for name in pair if (doubt := self.curves[name].too_few_negatives))
        return replace(found, notes=(*found.notes, *doubts))

    def summary(
        self,
        *,
        alternative: Alternative | None = None,
        confidence_level: float = 0.95,
        method: str | Sequence[str] | None = None,
        seed: int = 0,
        language: str | None = None,
    ) -> Table:
        """Each score's areas, then each pair's differences. Beyond two scores, p values also get Holm's adjustment."""
        with speaking(language):
            confidence = Confidence.of(confidence_level, method, seed)
            panel, curves = self.panel, self.curves
            paired = panel.design.every_paired_method(at_cut_offs=len(panel.thresholds) > 1)
            confidence.require([*next(iter(curves.values())).methods, *paired])
            hypothesis = Hypothesis.of(alternative, {})
            rows, notes = [], []
            for name, curve in curves.items():
                found = curve.estimates(("roc_auc", "average_precision"), WHOLE_ROC_RANGE, confidence)
                rows += measure_rows(curve.base_rate, found, score=name)
                notes += [replace(note, score=name) for note in curve.notes_on(found, confidence)]
            pairs = contrasts(panel, [self.base_rate], DIFFERENCES, hypothesis, confidence)
            return table_of_rows([*rows, *(each.columns for each in pairs.at[0])], [*notes, *pairs.notes])

    def _of_probabilities(self, measure: str, pair: Pair, risk_threshold: Any, source: Any) -> ProbabilityMeasure:
        if measure == "brier":
            checks.unused({"risk_threshold": risk_threshold}, ["risk_threshold"], Option("measure", measure))
        elif risk_threshold is None:
            checks.needs({"measure": measure}, Option("risk_threshold"))
        for name in pair:
            require_probabilities(self.panel.scores[name])
        checks.share("prevalence", self.base_rate.value, ends=False)
        return ProbabilityMeasure.of(risk_threshold, source)

"""The differences of every pair of scores, and of every pair of groups, as families of tests."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from baserate._analysis import between
from baserate._analysis.finding import Finding
from baserate._evidence.base_rate import BaseRate
from baserate._evidence.estimate import Confidence, Difference, columns_of
from baserate._evidence.hypothesis import Hypothesis
from baserate._evidence.paired_calls import AT_CUT_OFFS
from baserate._evidence.paired_draws import Target
from baserate._evidence.panel import Asked, Panel, name_of
from baserate._stats import paired
from baserate._text.note import Note

PATTERNS = ("both", "score_only", "versus_only", "neither")


@dataclass(frozen=True)
class Contrast:
    """One score minus another, or itself in `versus_group`. `thresholds` are theirs, for a measure at a cut-off."""

    score: Any
    versus: Any
    measure: str
    prevalence: BaseRate
    difference: Difference
    thresholds: tuple[float, float] | None
    pvalue_adjusted: float | None = None
    group: str | None = None
    versus_group: str | None = None

    @property
    def columns(self) -> dict[str, Any]:
        tests = {"versus": self.versus, "pvalue": self.difference.pvalue, "pvalue_adjusted": self.pvalue_adjusted}
        about = {"score": self.score, "measure": self.measure}
        return {**self.prevalence.columns, **about, **columns_of(self.difference), **tests}

    @property
    def non_inferior(self) -> bool:
        """With a margin: whether the one-sided test succeeds at the level of the interval's limit."""
        pvalue = self.difference.pvalue if self.pvalue_adjusted is None else self.pvalue_adjusted
        return pvalue < (1 - self.difference.confidence_level) / 2


@dataclass(frozen=True)
class Contrasts:
    """A list for each prevalence, and the notes of them all."""

    at: list[list[Contrast]]
    notes: list[Note]


@dataclass(frozen=True)
class JointTable:
    """Two tests' results on the same rows. Each class has a count for each of `PATTERNS`."""

    score: str
    versus: str
    positives: list[float]
    negatives: list[float]

    def rows(self) -> Iterator[dict[str, Any]]:
        for side, counts in (("positives", self.positives), ("negatives", self.negatives)):
            for pattern, count in zip(PATTERNS, counts, strict=True):
                yield {"score": self.score, "versus": self.versus, "measure": f"{pattern}_in_{side}", "value": count}


def _with_holm(family: Sequence[Contrast]) -> list[Contrast]:
    adjusted = paired.holm([each.difference.pvalue for each in family])
    return [replace(each, pvalue_adjusted=pvalue) for each, pvalue in zip(family, adjusted, strict=True)]


def joint_tables(panel: Panel, confidence: Confidence) -> list[JointTable]:
    pairs = itertools.combinations((name for name in panel.scores if name in panel.thresholds), 2)
    return [JointTable(*pair, *panel.joint_counts(pair, confidence)) for pair in pairs if not panel.without_pairs(pair)]


def contrasts(
    panel: Panel,
    prevalences: Sequence[BaseRate],
    measures: Sequence[str],
    hypothesis: Hypothesis,
    confidence: Confidence,
    targets: Sequence[Target] = (),
) -> Contrasts:
    """Every earlier score minus every later one. The pairs of one measure at one prevalence are a family.

    A partial area or a reading is compared if it is among both the `measures` and the `targets`.
    """
    reasons = {pair: panel.without_pairs(pair) for pair in itertools.combinations(panel.scores, 2)}
    notes = [Note("no_pairs", reason) for reason in reasons.values() if reason]
    families: dict[Asked, list[tuple[str, str]]] = {}
    for pair in (pair for pair, reason in reasons.items() if reason is None):
        for asked in (each for each in (*panel.measures(pair), *targets) if name_of(each) in measures):
            if reason := panel.withheld(pair, asked):
                notes.append(Note("no_pairs", reason))
            else:
                families.setdefault(asked, []).append(pair)
    wanted = [(pair, asked, p) for p in prevalences for asked, pairs in families.items() for pair in pairs]
    compared, found = iter(panel.compare(wanted, hypothesis, confidence)), []
    for _ in prevalences:
        there: list[Contrast] = []
        for asked, pairs in families.items():
            measure, family = name_of(asked), []
            for (score, versus), each in zip(pairs, compared, strict=False):
                thresholds = (panel.thresholds[score], panel.thresholds[versus]) if measure in AT_CUT_OFFS else None
                family.append(Contrast(score, versus, measure, each.prevalence, each.difference, thresholds))
                notes += each.difference.notes
            there += _with_holm(family) if len(panel.scores) > 2 else family
        found.append(there)
    return Contrasts(found, notes)


def _two_groups(first: Finding, second: Finding, measure: str, hypothesis: Hypothesis) -> Contrast | None:
    question, thresholds = first.question, None
    if measure not in AT_CUT_OFFS:
        if first.curve is None or second.curve is None:
            return None
        found = between.curves(measure, (first.curve, second.curve), question.span, hypothesis, question.confidence)
    else:
        # Rates at cut-offs that each group chose for itself would say nothing about the test.
        if not (first.point and second.point and first.is_fixed_for(measure) and second.is_fixed_for(measure)):
            return None
        assert first.point.threshold is not None
        found = between.points(measure, (first.point, second.point), hypothesis, question.confidence)
        thresholds = first.point.threshold, first.point.threshold
    return Contrast(
        first.score, first.score, measure, first.prevalence, found, thresholds, None, first.group, second.group
    )


def between_groups(findings: Sequence[Finding], measure: str, hypothesis: Hypothesis) -> list[Contrast]:
    """One score in every earlier group minus every later one, at one prevalence. They are a family."""
    family = [_two_groups(*pair, measure, hypothesis) for pair in itertools.combinations(findings, 2)]
    found = [each for each in family if each]
    return _with_holm(found) if len(found) > 1 else found

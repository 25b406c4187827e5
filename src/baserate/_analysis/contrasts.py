"""Every pair's differences, as families of tests."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from baserate._evidence.base_rate import BaseRate
from baserate._evidence.estimate import Confidence, Difference, columns_of
from baserate._evidence.panel import Panel
from baserate._stats import paired
from baserate._text.note import Note


@dataclass(frozen=True)
class Contrast:
    """One score minus another. `thresholds` are theirs, for a measure at a cut-off."""

    score: str
    versus: str
    measure: str
    prevalence: BaseRate
    difference: Difference
    pvalue_adjusted: float | None
    thresholds: tuple[float, float] | None

    @property
    def columns(self) -> dict[str, Any]:
        tests = {"versus": self.versus, "pvalue": self.difference.pvalue, "pvalue_adjusted": self.pvalue_adjusted}
        about = {"score": self.score, "measure": self.measure}
        return {**self.prevalence.columns, **about, **columns_of(self.difference), **tests}


@dataclass(frozen=True)
class Contrasts:
    """A list for each prevalence, and the notes of them all."""

    at: list[list[Contrast]]
    notes: list[Note]


def contrasts(panel: Panel, prevalences: Sequence[BaseRate], alternative: str, confidence: Confidence) -> Contrasts:
    """Every earlier score minus every later one. The pairs of one measure at one prevalence are a family."""
    reasons = {pair: panel.without_pairs(pair) for pair in itertools.combinations(panel.scores, 2)}
    notes = [Note("no_pairs", reason) for reason in reasons.values() if reason]
    families: dict[str, list[tuple[str, str]]] = {}
    for pair in (pair for pair, reason in reasons.items() if reason is None):
        for measure in panel.measures(pair):
            families.setdefault(measure, []).append(pair)
    wanted = [(pair, measure, p) for p in prevalences for measure, pairs in families.items() for pair in pairs]
    compared, found = iter(panel.compare(wanted, alternative, confidence)), []
    for _ in prevalences:
        there = []
        for measure, pairs in families.items():
            family = list(itertools.islice(compared, len(pairs)))
            adjusted = paired.holm([each.difference.pvalue for each in family])
            for (score, versus), each, pvalue in zip(pairs, family, adjusted, strict=True):
                at_cut_offs = measure in ("sensitivity", "specificity")
                thresholds = (panel.thresholds[score], panel.thresholds[versus]) if at_cut_offs else None
                holm = pvalue if len(panel.scores) > 2 else None
                there.append(Contrast(score, versus, measure, each.prevalence, each.difference, holm, thresholds))
                notes += each.difference.notes
        found.append(there)
    return Contrasts(found, notes)

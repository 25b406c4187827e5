"""A score at every cut-off and one prevalence."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from baserate._evidence.assumed import NO_SAMPLE
from baserate._evidence.base_rate import BaseRate
from baserate._evidence.estimate import Confidence, Estimate, notes_of, value_of
from baserate._evidence.evidence import APPARENT_AREA, AREAS, AREAS_THAT_MOVE, WHOLE, Area, Evidence, Span
from baserate._stats.tail import reliance
from baserate._text import checks
from baserate._text.labels import label
from baserate._text.messages import Option, bad_input, msg
from baserate._text.note import Note

MIN_SPECIFICITY = checks.DefaultFloat(0.9)


def names_a_span(min_specificity: float, min_sensitivity: float | None) -> bool:
    return min_sensitivity is not None or checks.is_given(min_specificity)


def span_of(min_specificity: float, min_sensitivity: float | None) -> Span:
    rate, least = "specificity", min_specificity
    if min_sensitivity is not None:
        rate, least = "sensitivity", min_sensitivity
        if names_a_span(min_specificity, None):
            checks.unused({"min_specificity": min_specificity}, ["min_specificity"], Option("min_sensitivity"))
    return Span(rate, checks.number(f"min_{rate}", least) and checks.share(f"min_{rate}", least, ends=False))


def only_for_partial_area(
    measure: str, min_specificity: float, min_sensitivity: float | None, standardized: bool = False
) -> None:
    if measure != "partial_auc" and (standardized or names_a_span(min_specificity, min_sensitivity)):
        raise bad_input(
            "min_specificity, min_sensitivity and standardized apply only to 'partial_auc'. Leave them out."
        )


def undefined_area(name: str, prevalence: float = 0.0) -> Note:
    text = msg(
        "{measure} is undefined at a prevalence of 0, where the strictest cut-off flags nobody.", measure=label(name)
    )
    if prevalence:
        text = msg(
            "{measure} is not given at a prevalence that the sample cannot resolve. Use average precision.",
            measure=label(name),
        )
    return Note("undefined", text, prevalence=prevalence)


@dataclass(frozen=True)
class Doubt:
    """The sample has too few negatives for average precision at one prevalence."""

    note: Note
    # The least that are needed, if there are fewer.
    floor: int | None


def doubts(evidence: Evidence, prevalences: Sequence[BaseRate]) -> dict[BaseRate, Doubt]:
    """For each prevalence at which average precision rests largely on extrapolation."""
    found = {}
    for prevalence in itertools.compress(prevalences, evidence.unresolved(prevalences)):
        assert evidence.sizes is not None
        negatives = evidence.sizes[1]
        text = msg(
            "{n:# negative|# negatives} cannot resolve a prevalence of {prevalence:percent}, so average precision is "
            "extrapolated above the highest negative. Its interval assumes nothing about those scores.",
            n=negatives,
            prevalence=prevalence.value,
        )
        floor = math.ceil(10 * (1 - prevalence.exact) / prevalence.exact)
        if negatives < floor:
            text = msg(
                "{text} At least {floor:count} negatives are needed ({more:count} more).",
                text=text,
                floor=floor,
                more=floor - negatives,
            )
        found[prevalence] = Doubt(
            Note("unresolved", text, prevalence=prevalence.value), floor if negatives < floor else None
        )
    return found


@dataclass(frozen=True, eq=False)
class CurveAt:
    evidence: Evidence
    prevalence: BaseRate

    def at(self, prevalence: BaseRate) -> "CurveAt":
        return CurveAt(self.evidence, prevalence)

    @property
    def assumed(self) -> bool:
        return self.evidence.sizes is None

    def area(self, name: str, span: Span = WHOLE) -> float:
        return self.evidence.area(Area.of(name, self.prevalence, span))

    @property
    def reliance(self) -> float:
        """The weight that precision gives to extrapolation."""
        if not self.prevalence.known:
            return 0.0
        return reliance(self.evidence.among_decided(self.prevalence).value, self.evidence.observed_odds)

    @cached_property
    def doubt(self) -> Doubt | None:
        if not self.prevalence.known:
            return None
        return doubts(self.evidence, [self.prevalence]).get(self.prevalence)

    @property
    def notes(self) -> tuple[Note, ...]:
        return (*([self.doubt.note] if self.doubt else []), *self.evidence.notes, *self.prevalence.notes)

    @property
    def methods(self) -> list[str]:
        return [method for name in AREAS for method in self.evidence.area_methods(name)]

    def wanted(self, names: Iterable[str], span: Span) -> list[Area]:
        """Those of the named areas that exist here."""
        known = self.prevalence.known
        return [Area.of(name, self.prevalence, span) for name in names if known or name not in AREAS_THAT_MOVE]

    def estimates(self, names: Iterable[str], span: Span, confidence: Confidence | None) -> dict[str, Estimate | float]:
        wanted = self.wanted(names, span)
        found = (
            self.evidence.area_estimates(wanted, confidence) if confidence else list(map(self.evidence.area, wanted))
        )
        named = {area.name: estimate for area, estimate in zip(wanted, found, strict=True)}
        # This area is the observed curve's by definition, so there it would only flatter.
        return named | {"pr_auc": math.nan} if "pr_auc" in named and self.doubt else named

    def apparent(self, found: Mapping[str, Estimate | float]) -> dict[str, float]:
        """The plain sum, to go beside average precision in rows for programs."""
        if "average_precision" not in found:
            return {}
        return {APPARENT_AREA: self.evidence.apparent_area(Area.of("average_precision", self.prevalence))}

    def notes_on(self, found: Mapping[str, Estimate | float], confidence: Confidence | None) -> list[Note]:
        """All that goes with these estimates."""
        doubts = [self.doubt.note] if found.keys() & AREAS_THAT_MOVE and self.doubt else []
        notes = [
            *doubts,
            *self.evidence.notes,
            *self.prevalence.notes,
            *(note for estimate in found.values() for note in notes_of(estimate)),
        ]
        missing = [name for name, estimate in found.items() if math.isnan(value_of(estimate))]
        notes += [undefined_area(name, self.prevalence.value if self.doubt else 0.0) for name in missing]
        if confidence and self.assumed:
            notes.append(Note("no_counts", NO_SAMPLE))
        return notes

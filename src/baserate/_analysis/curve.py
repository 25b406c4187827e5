"""A score at every cut-off and one prevalence."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from baserate._evidence.assumed import NO_SAMPLE
from baserate._evidence.base_rate import BaseRate
from baserate._evidence.estimate import Confidence, Estimate, notes_of, value_of
from baserate._evidence.evidence import AREAS, AREAS_THAT_MOVE, WHOLE, Area, Evidence, Span
from baserate._text import checks
from baserate._text.labels import label
from baserate._text.messages import Option, bad_input, msg
from baserate._text.note import Note


class _Default(float):
    """A default that can be told from the same number given on purpose."""


MIN_SPECIFICITY = _Default(0.9)


def names_a_span(min_specificity: float, min_sensitivity: float | None) -> bool:
    return min_sensitivity is not None or not isinstance(min_specificity, _Default)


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
    if measure != "partial_auc" and (standardized or min_sensitivity is not None or min_specificity != MIN_SPECIFICITY):
        raise bad_input(
            "min_specificity, min_sensitivity and standardized apply only to 'partial_auc'. Leave them out."
        )


def undefined_area(name: str) -> Note:
    text = msg(
        "{measure} is undefined at a prevalence of 0, where the strictest cut-off flags nobody.", measure=label(name)
    )
    return Note("undefined", text, prevalence=0.0)


@dataclass(frozen=True)
class Doubt:
    """The sample has too few negatives for average precision at one prevalence."""

    note: Note
    corrected: float
    # The least that are needed, if there are fewer.
    floor: int | None


def doubts(evidence: Evidence, prevalences: Sequence[BaseRate], estimates: list[float]) -> dict[BaseRate, Doubt]:
    """For each prevalence at which one more negative, above every score, would undo that estimate."""
    verdicts = evidence.unresolved([each.value for each in prevalences], estimates)
    unresolved, found = list(itertools.compress(prevalences, verdicts)), {}
    corrections = evidence.corrected_average_precisions([each.value for each in unresolved])
    for prevalence, corrected in zip(unresolved, corrections, strict=True):
        assert evidence.sizes is not None
        negatives = evidence.sizes[1]
        text = msg(
            "{n:# negative|# negatives} cannot resolve a prevalence of {prevalence:percent}: average precision rests "
            "on too few high-scoring negatives, and tends to run high. Corrected by extrapolation, it is "
            "{corrected:number}. Trust the interval over either.",
            n=negatives,
            prevalence=prevalence.value,
            corrected=corrected,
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
            Note("unresolved", text, prevalence=prevalence.value), corrected, floor if negatives < floor else None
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

    @cached_property
    def doubt(self) -> Doubt | None:
        if not self.prevalence.known:
            return None
        return doubts(self.evidence, [self.prevalence], [self.area("average_precision")]).get(self.prevalence)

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
        return {area.name: estimate for area, estimate in zip(wanted, found, strict=True)}

    def corrected(self, plain: Mapping[str, Estimate | float]) -> dict[str, Estimate | float]:
        """Where the sample cannot resolve the prevalence: the corrected estimate, in the plain one's interval."""
        if "average_precision" not in plain or self.doubt is None:
            return {}
        found, value = plain["average_precision"], self.doubt.corrected
        if isinstance(found, Estimate):
            return {
                "average_precision": replace(found, value=value, low=min(found.low, value), high=max(found.high, value))
            }
        return {"average_precision": value}

    def notes_on(self, found: Mapping[str, Estimate | float], confidence: Confidence | None) -> list[Note]:
        """All that goes with these estimates."""
        doubts = [self.doubt.note] if found.keys() & AREAS_THAT_MOVE and self.doubt else []
        notes = [
            *doubts,
            *self.evidence.notes,
            *self.prevalence.notes,
            *(note for estimate in found.values() for note in notes_of(estimate)),
        ]
        notes += [undefined_area(name) for name, estimate in found.items() if math.isnan(value_of(estimate))]
        if confidence and self.assumed:
            notes.append(Note("no_counts", NO_SAMPLE))
        return notes

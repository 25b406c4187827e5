"""The cut-offs that the threshold control offers. Each is counted exactly.

A *mark* is a cut-off that the analysis fixed or chose. The *cuts* are all the others, stored as columns.
"""

from collections.abc import Mapping, Sequence

from baserate._analysis import BaseRate, Finding, Point, explore
from baserate._analysis.finding import pointing_to_rows
from baserate._report import limits
from baserate._report.packing import Json, column, fraction
from baserate._text import numbers
from baserate._text.messages import msg

MOST_CUTS = 2_000


def mark(point: Point, finding: Finding, prevalences: Mapping[str, BaseRate]) -> Json:
    question, is_corrected = finding.question, point.corrected_cells is not None
    notes = [pointing_to_rows(note).message for note in point.notes if note not in point.prevalence.notes]
    found: Json = {"cells": list(map(fraction, point.cells)), "notes": notes}
    if point.threshold is not None:
        exact = numbers.exact(point.threshold)
        found |= {
            "threshold": exact,
            "described": finding.evidence.scale.describe(point.threshold) if finding.evidence else exact,
            "rule": str(msg("{rule}, corrected for optimism", rule=point.how) if is_corrected else point.how),
            "ruleKey": point.rule,
            "isCorrected": is_corrected,
        }
    if not is_corrected and (corrected := point.corrected(question.confidence)):
        found["corrected"] = list(map(fraction, corrected.cells))
    if question.wanted:
        found |= limits.packed(explore.intervals(point.table, prevalences, question.wanted, point))
    if not finding.evidence:
        found["notes"] += (note.message for note in point.notes_on({}, question.wanted) if note.code == "no_counts")
    return found


def cuts(finding: Finding, offered: Sequence[float], prevalences: Mapping[str, BaseRate]) -> Json:
    """The cuts, and as marks those of them that have a method of their own."""
    assert finding.evidence is not None
    found, scale = explore.cuts(finding, offered, prevalences), finding.evidence.scale
    sign = scale.describe(scale.nobody).split()[0]
    described = {numbers.exact(t): text for t in found.thresholds if not (text := scale.describe(t)).startswith(sign)}
    columns = limits.packed(found.intervals) | {
        "thresholds": list(map(numbers.exact, found.thresholds)),
        "sign": sign,
        "graded": bool(scale.grades),
        "censored": described,
        "cells": list(map(column, found.cells)),
    }
    return {"cuts": columns, "surveyed": [mark(point, finding, prevalences) for point in found.surveyed]}

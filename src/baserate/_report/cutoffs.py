"""The cut-offs that the threshold control offers. Each is counted exactly.

A *mark* is a cut-off that the analysis fixed or chose. The *cuts* are all the others, stored as columns.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from baserate._analysis import BaseRate, Finding, Point, explore
from baserate._analysis.finding import in_print, pointing_to_rows
from baserate._report import limits
from baserate._report.packing import Json, column, fraction
from baserate._text import numbers
from baserate._text.messages import msg
from baserate._text.note import Note

MOST_CUTS = 2_000


def _in_print(point: Point) -> str:
    assert point.threshold is not None
    return in_print(point.scale.describe(point.threshold)) if point.scale else numbers.exact(point.threshold)


def _placed(note: Note) -> str:
    """A note stays on the page as the slider moves, so one that holds at one prevalence names it."""
    # Its own words list the cut-offs, each of which is somebody's score.
    tied = note.code == "tied_thresholds"
    text = str(msg("Other cut-offs are equally good. The strictest is used.")) if tied else note.message
    if note.prevalence is None:
        return text
    return str(msg("{name}: {text}", name=msg("At a prevalence of {p:percent}", p=note.prevalence), text=text))


def mark(point: Point, finding: Finding, prevalences: Mapping[str, BaseRate]) -> Json:
    question, observed = finding.question, point
    point = observed.best(question.confidence)
    is_corrected = point.corrected_cells is not None
    notes = [_placed(pointing_to_rows(note)) for note in point.notes if note not in point.prevalence.notes]
    found: Json = {"cells": list(map(fraction, point.cells)), "notes": notes, "chosen": bool(point.table.chosen_by)}
    if counts := point.counts:
        found["counts"] = list(map(float, counts))
    if point.threshold is not None:
        there = replace(finding, point=point)
        found |= {
            "threshold": numbers.exact(point.threshold),
            "written": numbers.exact(there.written_threshold),
            "described": there.cut_off_in_print if finding.evidence else _in_print(point),
            "rule": str(msg("{rule}, corrected for optimism", rule=point.how) if is_corrected else point.how),
            "ruleKey": point.rule,
            "isCorrected": is_corrected,
        }
    if point is not observed:
        found["apparent"] = list(map(fraction, observed.cells))
    if question.wanted:
        found |= limits.packed(explore.intervals(point.table, prevalences, question.wanted, point))
    if question.wanted and (new := point.in_new_setting) is not point:
        found["prediction"] = limits.packed(explore.intervals(new.table, prevalences, question.wanted))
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
        "sign": in_print(sign),
        "gaps": found.gaps,
        "precision": scale.dtype.itemsize if scale.dtype.kind == "f" else None,
        "graded": bool(scale.grades),
        "censored": described,
        "cells": list(map(column, found.cells)),
    }
    return {"cuts": columns, "surveyed": [mark(point, finding, prevalences) for point in found.surveyed]}

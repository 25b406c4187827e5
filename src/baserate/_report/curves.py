"""What a score's whole curve gives at each stop: areas, bands, and differences between scores."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from baserate._analysis import (
    AREAS_THAT_MOVE,
    EVERYTHING,
    Analysis,
    BaseRate,
    Confidence,
    CurveAt,
    Estimates,
    Finding,
    Section,
    Test,
    explore,
    lines,
    moves,
    notes_of,
)
from baserate._report import packing
from baserate._report.packing import Json, column
from baserate._report.stops import Stops
from baserate._tables.sheet import name_of
from baserate._text import numbers
from baserate._text.messages import msg
from baserate._text.safe import printable

DETAIL = replace(EVERYTHING, between=("roc_auc", "sensitivity", "specificity"), yes_no_areas=False)
# The differences that are worked out at every stop, and not only at those that were asked for.
_ON_THE_GRID = replace(DETAIL, differences=("average_precision", "ppv", "npv"))
# These stand beside the headline numbers.
_GRAVE = ("reweighted", "partial_verification", "few_clusters", "partly_labelled", "low_roc_auc")


def _estimates(found: Estimates) -> Json:
    return {name: packing.estimate(each) for name, each in found.items()}


def _at_stop(finding: Finding) -> Json:
    """The areas and readings that move, and the notes that belong to one prevalence."""
    notes = [finding.refusal.message] if finding.refusal else []
    if finding.yes_no:
        return {"areas": {}, "notes": notes}
    doubt = finding.curve.doubt if finding.curve else None
    readings = {reading.key: found for reading, found in finding.along.items() if moves(reading.key)}
    return {
        "areas": _estimates({**finding.areas(explore.MOVING_AREAS), **readings}),
        "unresolved": doubt.note.message if doubt else None,
        "notes": notes,
    }


def _drawn(columns: Iterable[Any] | None) -> list[Json] | None:
    return [column(each, for_drawing=True) for each in columns] if columns else None


def _bands(curve: CurveAt, uncertain: Mapping[str, BaseRate], confidence: Confidence) -> Json:
    """That of precision is at a prevalence of one half, from which Bayes' rule carries it to any given one."""
    places = {explore.GIVEN: BaseRate.given(0.5), **uncertain}
    each = lines.precision_bands(curve, list(places.values()), confidence)
    return {"roc": _drawn(lines.roc(curve, confidence).band), "pr": dict(zip(places, map(_drawn, each), strict=True))}


def of_score(test: Test, stops: Stops, corners: int) -> Json:
    first, wanted = test.first, test.first.question.wanted
    assert first.evidence is not None
    sizes, areas = first.sizes or [None, None], first.areas(DETAIL)
    if first.curve is None:
        return {"sizes": sizes, "notes": [note.message for note in first.evidence.notes], "areas": _estimates(areas)}
    unmoved = {**areas, **{reading.key: found for reading, found in first.along.items()}}
    unmoved = {name: found for name, found in unmoved.items() if not moves(name)}
    assumed = [note for note in first.curve.notes_on({}, wanted) if note.code == "no_counts"]
    notes = [*first.evidence.notes, *(note for found in unmoved.values() for note in notes_of(found)), *assumed]
    there = [*([] if first.yes_no else explore.curves_at(test, list(stops.grid.values()))), *test.findings]
    found = {
        "sizes": sizes,
        "notes": [note.message for note in notes],
        "warnings": [note.message for note in first.evidence.notes if note.code in _GRAVE],
        "rough": [note.message for note in notes if note.code == "small_class"],
        "areas": _estimates(unmoved),
        "stops": {key: _at_stop(finding) for finding in there if (key := stops.key(finding.prevalence))},
    }
    if first.yes_no:
        return found
    outline, top = lines.dense_outline(first.curve, corners), lines.shelf(first.curve)
    return found | {
        "moving": [*AREAS_THAT_MOVE, *(reading.key for reading in first.along if moves(reading.key))],
        # For drawing only. The script turns the same points into precision.
        "outline": {"fpr": column(outline.x, for_drawing=True), "recall": column(outline.y, for_drawing=True)},
        "observedOdds": first.evidence.observed_odds,
        "shelf": top and {"fpr": column(top.fpr, for_drawing=True), "recall": column(top.recall, for_drawing=True)},
        "bands": _bands(first.curve, stops.uncertain(first.prevalence), wanted) if wanted else None,
    }


def contrasts(analysis: Analysis, sections: Sequence[Section], stops: Stops) -> Json | None:
    """For one group, the differences that hold at every prevalence, and for each stop those that move."""
    asked = [contrast for section in sections for contrast in analysis.contrasts(section, DETAIL)]
    if not asked:
        return None
    on_grid = analysis.contrasts_at(sections[0].group, list(stops.grid.values()), _ON_THE_GRID).at
    yes_no = {finding.score for finding in sections[0].findings if finding.yes_no}
    unmoved: dict[tuple[str, ...], Json] = {}
    moving: dict[str | None, list[Json]] = {}
    for contrast in (*asked, *(contrast for there in on_grid for contrast in there)):
        pair, name = (contrast.score, contrast.versus), name_of(contrast.measure, analysis.question)
        at = list(map(numbers.exact, contrast.thresholds or ()))
        if at and not yes_no >= set(pair):
            name = msg("{measure}, at the thresholds {thresholds:join}", measure=name, thresholds=at)
        if (margin := contrast.difference.margin) is not None:
            name = msg("{measure}; p is for a margin of {margin:exact}", measure=name, margin=margin)
        row = packing.estimate(contrast.difference if analysis.question.intervals else contrast.difference.value) | {
            "score": printable(str(contrast.score)),
            "versus": printable(str(contrast.versus)),
            "measure": contrast.measure,
            "test": contrast.difference.method,
            "label": str(name),
            "thresholds": at,
            "pvalue": packing.number(contrast.difference.pvalue),
            "pvalue_adjusted": packing.number(contrast.pvalue_adjusted),
        }
        if moves(contrast.measure):
            moving.setdefault(stops.key(contrast.prevalence), []).append(row)
        else:
            unmoved.setdefault((*pair, contrast.measure), row)
    return {"fixed": list(unmoved.values()), "stops": moving}

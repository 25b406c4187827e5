"""What a score's whole curve gives at each stop: areas, differences between scores, and calibration."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from baserate._analysis import (
    AREAS_THAT_MOVE,
    CALIBRATION_MEASURES,
    EVERYTHING,
    Analysis,
    Estimates,
    Finding,
    Judged,
    Question,
    Section,
    Test,
    explore,
    lines,
    notes_of,
    value_of,
)
from baserate._report import packing
from baserate._report.packing import Json, column
from baserate._report.stops import Stops
from baserate._text import numbers
from baserate._text.labels import label
from baserate._text.messages import msg
from baserate._text.safe import printable
from baserate.plot import _charts

DETAIL = replace(EVERYTHING, differences=("roc_auc", "average_precision", "sensitivity", "specificity"), between=())
# Fitting the calibration line passes over every distinct score many times, at every stop.
_MOST_LEVELS_TO_FIT_EVERYWHERE = 50_000
# These stand beside the headline numbers.
_GRAVE = ("partial_verification", "few_clusters", "partly_labelled")


def _estimates(found: Estimates) -> Json:
    return {name: packing.estimate(each) for name, each in found.items()}


def _at_stop(finding: Finding) -> Json:
    """The areas that move, and the notes that belong to one prevalence."""
    doubt = finding.curve.doubt if finding.curve else None
    return {
        "areas": _estimates(finding.areas(explore.MOVING_AREAS)),
        "unresolved": doubt.note.message if doubt else None,
        "corrected": {name: value_of(each) for name, each in finding.corrected_areas(explore.MOVING_AREAS).items()},
        "notes": [finding.refusal.message] if finding.refusal else [],
    }


def of_score(test: Test, stops: Stops, corners: int) -> Json:
    first = test.first
    assert first.evidence is not None
    sizes, areas = first.sizes or [None, None], first.areas(DETAIL)
    if first.curve is None:
        return {"sizes": sizes, "notes": [note.message for note in first.evidence.notes], "areas": _estimates(areas)}
    unmoved = {name: found for name, found in areas.items() if name not in AREAS_THAT_MOVE}
    unmoved |= {reading.key: found for reading, found in first.along.items() if reading.measure != "ppv"}
    assumed = [note for note in first.curve.notes_on({}, first.question.wanted) if note.code == "no_counts"]
    notes = [*first.evidence.notes, *(note for found in unmoved.values() for note in notes_of(found)), *assumed]
    outline = lines.dense_outline(first.curve, corners)
    there = [*explore.curves_at(test, list(stops.grid.values())), *test.findings]
    return {
        "sizes": sizes,
        "notes": [note.message for note in notes],
        "warnings": [note.message for note in first.evidence.notes if note.code in _GRAVE],
        # For drawing only. The script turns the same points into precision.
        "outline": {"fpr": column(outline.x, for_drawing=True), "recall": column(outline.y, for_drawing=True)},
        "areas": _estimates(unmoved),
        "stops": {key: _at_stop(finding) for finding in there if (key := stops.key(finding.prevalence))},
    }


def contrasts(analysis: Analysis, sections: Sequence[Section], stops: Stops) -> Json | None:
    """For one group, the differences that hold at every prevalence, and for each stop those that move."""
    asked = [contrast for section in sections for contrast in analysis.contrasts(section, DETAIL)]
    if not asked:
        return None
    on_grid = analysis.contrasts_at(sections[0].group, list(stops.grid.values()), DETAIL).at
    unmoved: dict[tuple[str, ...], Json] = {}
    moving: dict[str | None, list[Json]] = {}
    for contrast in (*asked, *(contrast for there in on_grid for contrast in there)):
        pair, name = (contrast.score, contrast.versus), label(contrast.measure)
        if contrast.thresholds:
            at = list(map(numbers.exact, contrast.thresholds))
            name = msg("{measure}, at the thresholds {thresholds:join}", measure=name, thresholds=at)
        if (margin := contrast.difference.margin) is not None:
            name = msg("{measure}; p is for a margin of {margin:exact}", measure=name, margin=margin)
        row = packing.estimate(contrast.difference if analysis.question.intervals else contrast.difference.value) | {
            "score": printable(str(contrast.score)),
            "versus": printable(str(contrast.versus)),
            "measure": contrast.measure,
            "label": str(name),
            "pvalue": packing.number(contrast.difference.pvalue),
            "pvalue_adjusted": packing.number(contrast.pvalue_adjusted),
        }
        if contrast.measure in AREAS_THAT_MOVE:
            moving.setdefault(stops.key(contrast.prevalence), []).append(row)
        else:
            unmoved.setdefault((*pair, contrast.measure), row)
    return {"fixed": list(unmoved.values()), "stops": moving}


def _chart(chart: _charts.Chart) -> Json:
    series = [
        {
            "name": each.name and printable(each.name),
            "x": column(each.x, for_drawing=True),
            "y": column(each.y, for_drawing=True),
            "colour": each.colour,
            "dash": each.dash,
            "band": each.band and [column(side, for_drawing=True) for side in each.band],
        }
        for each in chart.series
    ]
    labels = {"title": chart.title, "xLabel": chart.x_label, "yLabel": chart.y_label, "remarks": list(chart.remarks)}
    return labels | {"series": series, "xAxis": chart.x_axis, "yRange": list(map(float, chart.y_range or ()))}


def _judged(scores: Mapping[str | None, Judged | None], question: Question) -> Json:
    judged = {score: each for score, each in scores.items() if each}
    values = (each.values if each else dict.fromkeys(CALIBRATION_MEASURES, math.nan) for each in scores.values())
    return {
        "values": [{name: packing.number(value) for name, value in each.items()} for each in values],
        "notes": [[note.message for note in each.notes_on_values] if each else [] for each in scores.values()],
        "reliability": _chart(_charts.reliability(judged, question.wanted)),
        "decision": _chart(_charts.decision_curve(judged)),
    }


def calibration(sections: Sequence[Section], stops: Stops, question: Question, *, on_grid: bool) -> Json | None:
    """For one group's scores, at each stop where it is affordable."""
    found = {
        str(stops.key(section.findings[0].prevalence)): {f.score: f.calibration for f in section.findings}
        for section in sections
        if any(finding.calibration for finding in section.findings)
    }
    if not found:
        return None
    first = next(iter(found.values()))
    if on_grid and all(each.distinct_scores <= _MOST_LEVELS_TO_FIT_EVERYWHERE for each in first.values() if each):
        for key, prevalence in stops.grid.items():
            found[key] = {score: each.at(prevalence) if each else None for score, each in first.items()}
    return {key: _judged(judged, question) for key, judged in found.items()}

"""What a score's whole curve gives at each slider stop: areas, bands and differences."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from baserate._core.analysis.analysis import Analysis, Section, Test
from baserate._core.analysis.finding import Finding
from baserate._core.analysis.question import EVERYTHING, Detail
from baserate._core.base_rate import BaseRate
from baserate._core.estimate import Confidence, Estimates, notes_of
from baserate._core.evidence import along
from baserate._core.evidence.costs import COST
from baserate._core.evidence.sampled import SampledScore
from baserate._core.evidence.score import PRECISION_RECALL_AREAS, Area, Evidence, too_few_negatives_at
from baserate._core.results.curve import Curve
from baserate._core.results.names import depends_on_prevalence
from baserate._outputs.figures import charts
from baserate._outputs.report import cut_offs, packing
from baserate._outputs.report.methods import writer_of
from baserate._outputs.report.packing import Json, SliderStops, column
from baserate._outputs.text import differences, methods
from baserate._outputs.text.methods import LEADING_NOTES, paragraph
from baserate._wording import numbers
from baserate._wording.labels import label
from baserate._wording.messages import msg
from baserate._wording.safe import printable

DETAIL = replace(EVERYTHING, between=("roc_auc", "sensitivity", "specificity"), yes_no_areas=False)
# The differences that are worked out at the grid's stops, and not only at those that were asked for.
_ON_THE_GRID = replace(DETAIL, differences=("average_precision", "ppv", "npv"))
_MOVING_AREAS = Detail((), tuple(PRECISION_RECALL_AREAS))
# The rates at which one of many groups has its bands. They are drawn as bars, since lines between so few would mislead.
_BARS_AT = np.array([0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95])
# The codes of the notes that are shown beside the headline numbers.
_WARNING_NOTES = (
    *LEADING_NOTES,
    "reweighted",
    "partial_verification",
    "few_clusters",
    "partly_labelled",
    "low_roc_auc",
)


def _estimates(found: Estimates) -> Json:
    return {name: packing.estimate(each) for name, each in found.items()}


def _curves_at(test: Test, prevalences: Iterable[BaseRate]) -> list[Finding]:
    """Return the test's curve at each prevalence, with the areas that depend on it computed in one pass."""
    first, evidence = test.first, test.first.evidence
    assert evidence is not None
    question = replace(first.question, rule=None)
    findings = [Finding(question, first.score, first.group, p, evidence, Curve(evidence, p), None) for p in prevalences]
    if findings:
        Test(None, findings).resample(_MOVING_AREAS)
    return findings


def _at_stop(finding: Finding) -> Json:
    """The areas and readings that move, and the notes that belong to one prevalence."""
    notes = [finding.unmet_goal.message] if finding.unmet_goal else []
    refusal = str(methods.refusal(finding)) if finding.unmet_goal else None
    if finding.yes_no:
        return {"areas": {}, "notes": notes, "refusal": refusal}
    doubt = finding.curve.too_few_negatives if finding.curve else None
    readings = {
        reading.key: found for reading, found in finding.at_fixed_rates.items() if depends_on_prevalence(reading.key)
    }
    return {
        "areas": _estimates({**finding.areas(_MOVING_AREAS), **readings}),
        "unresolved": doubt.note.message if doubt else None,
        "notes": notes,
        "refusal": refusal,
    }


def _estimates_alone(evidence: Evidence, prevalences: Sequence[BaseRate]) -> Iterator[Json]:
    """Yield what `_at_stop` gives without intervals, in one pass for all the prevalences."""
    if not prevalences:
        return
    doubts, (best, _) = too_few_negatives_at(evidence, prevalences), evidence.average_precisions(prevalences)
    for prevalence, average in zip(prevalences, best, strict=True):
        doubt = doubts.get(prevalence)
        area = math.nan if doubt else evidence.area(Area.of("pr_auc", prevalence))
        areas = _estimates({"average_precision": average, "pr_auc": area})
        yield {"areas": areas, "unresolved": doubt.note.message if doubt else None, "notes": [], "refusal": None}


def _drawn(columns: Iterable[Any] | None) -> list[Json] | None:
    return [column(each, for_drawing=True) for each in columns] if columns else None


def _bands(finding: Finding, stops: SliderStops, confidence: Confidence) -> Json:
    """Pack the ROC and precision bands. The script carries precision's from one half to any given prevalence."""
    curve, evidence, as_bars = finding.curve, finding.evidence, finding.group in stops.many_groups
    assert curve is not None
    places = {cut_offs.GIVEN: BaseRate.given(0.5), **stops.uncertain(finding.prevalence)}
    there = list(places.values())
    if as_bars and isinstance(evidence, SampledScore):
        found = along.all_bands(evidence.along_curve, _BARS_AT, list(map(evidence.among_decided, there)), confidence)
        roc, *each = (None if np.isnan(low).all() else (_BARS_AT, low, high) for low, high in found)
    else:
        roc, each = charts.roc(curve, confidence).band, charts.precision_bands(curve, there, confidence)
    return {"roc": _drawn(roc), "pr": dict(zip(places, map(_drawn, each), strict=True)), "asBars": as_bars}


def of_score(test: Test, stops: SliderStops, corners: int) -> Json:
    first, wanted = test.first, test.first.question.interval_options
    assert first.evidence is not None
    sizes, areas = first.sizes or [None, None], first.areas(DETAIL)
    if first.curve is None:
        return {"sizes": sizes, "notes": [note.message for note in first.evidence.notes], "areas": _estimates(areas)}
    unmoved = {**areas, **{reading.key: found for reading, found in first.at_fixed_rates.items()}}
    unmoved = {name: found for name, found in unmoved.items() if not depends_on_prevalence(name)}
    assumed = [note for note in first.curve.notes_on({}, wanted) if note.code == "no_counts"]
    notes = [*first.evidence.notes, *(note for found in unmoved.values() for note in notes_of(found)), *assumed]
    grid, resampled = ({}, {}) if first.yes_no else (stops.grid, stops.resampled_for(first))
    plain = {key: each for key, each in grid.items() if key not in resampled}
    there = [*_curves_at(test, resampled.values()), *test.findings]
    found = {
        "sizes": sizes,
        "notes": [note.message for note in notes],
        "warnings": [note.message for note in first.evidence.notes if note.code in _WARNING_NOTES],
        "rough": [note.message for note in notes if note.code == "small_class"],
        "areas": _estimates(unmoved),
        "stops": dict(zip(plain, _estimates_alone(first.evidence, list(plain.values())), strict=True))
        | {key: _at_stop(finding) for finding in there if (key := stops.key(finding.prevalence))},
    }
    if first.yes_no:
        return found
    outline, top = charts.dense_outline(first.curve, corners), charts.extrapolated_top(first.curve)
    return found | {
        "moving": [
            *PRECISION_RECALL_AREAS,
            *(reading.key for reading in first.at_fixed_rates if depends_on_prevalence(reading.key)),
        ],
        # For drawing only. The script turns the same points into precision.
        "outline": {"fpr": column(outline.x, for_drawing=True), "recall": column(outline.y, for_drawing=True)},
        "observedOdds": first.evidence.observed_odds,
        "shelf": top and {"fpr": column(top.fpr, for_drawing=True), "recall": column(top.recall, for_drawing=True)},
        "bands": _bands(first, stops, wanted) if wanted else None,
        "withoutIntervals": list(plain) if wanted else [],
    }


def contrasts(analysis: Analysis, sections: Sequence[Section], stops: SliderStops) -> Json | None:
    """For one group, the differences that hold at every prevalence, and for each stop those that move."""
    asked = [contrast for section in sections for contrast in analysis.contrasts(section, DETAIL)]
    if not asked:
        return None
    first = sections[0].findings[0]
    grid = list(stops.resampled_for(first).values())
    on_grid = analysis.contrasts_at(first.group, grid, _ON_THE_GRID).at if grid else []
    yes_no = {finding.score for finding in sections[0].findings if finding.yes_no}
    findings = (finding for section in sections for finding in section.findings)
    shown = {(each.score, each.matrix.typed_threshold): each.shown_threshold for each in findings if each.matrix}
    unmoved: dict[tuple[str, ...], Json] = {}
    moving: dict[str | None, list[Json]] = {}
    for contrast in (*asked, *(contrast for there in on_grid for contrast in there)):
        pair, name = (contrast.score, contrast.versus), differences.heading(contrast, analysis.question)
        # The script says which population a cost is for.
        name = label(COST) if contrast.measure == COST else name
        cut_offs = zip(pair, contrast.thresholds or (), strict=False)
        at = [numbers.exact(shown.get(each, each[1])) for each in cut_offs]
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
        if depends_on_prevalence(contrast.measure):
            moving.setdefault(stops.key(contrast.prevalence), []).append(row)
        else:
            unmoved.setdefault((*pair, contrast.measure), row)
    return {
        "fixed": list(unmoved.values()),
        "stops": moving,
        "ofManyGroups": first.group in stops.many_groups,
        "methods": paragraph(writer_of(analysis).between(asked)),
    }

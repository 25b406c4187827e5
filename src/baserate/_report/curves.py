"""What a score's whole curve gives at each stop: areas, differences between scores, and calibration."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from baserate._report import packing
from baserate._report.packing import Json, column
from baserate._report.stops import Stops
from baserate._results import area_intervals
from baserate._results.analysis import Analysis, Finding, Options
from baserate._results.area_intervals import Area
from baserate._results.calibration import Calibration
from baserate._results.curve import Curve
from baserate._results.estimate import Estimate, notes_of, value_of
from baserate._results.observed import AREAS_THAT_MOVE, Observed
from baserate._results.resolution import resolution_notes
from baserate._stats import resampling
from baserate._text import numbers
from baserate._text.labels import label
from baserate._text.messages import msg
from baserate._text.safe import printable
from baserate.plot import _charts

# Fitting the calibration line passes over every distinct score many times, at every stop.
_MOST_LEVELS_TO_FIT_EVERYWHERE = 50_000


def outline(curve: Curve, most: int) -> Json:
    """For drawing only. The script turns the same points into precision."""
    if isinstance(curve._source, Observed):
        curve = replace(curve, _source=replace(curve._source, tally=resampling.coarse(curve._source.tally, most)))
    points = np.array(_charts.dense_outline(curve))
    fpr, recall = points[:, np.r_[True, np.diff(points).any(axis=0)]]
    return {"fpr": column(fpr, for_drawing=True), "recall": column(recall, for_drawing=True)}


def _fixed(finding: Finding) -> dict[str, Estimate | float]:
    """What the whole curve gives at every prevalence alike."""
    areas = {name: found for name, found in finding.areas.items() if name not in AREAS_THAT_MOVE}
    return areas | {reading.key: found for reading, found in finding.along.items() if reading.measure != "ppv"}


def fixed_areas(finding: Finding) -> Json:
    return {name: packing.estimate(found) for name, found in _fixed(finding).items()}


def own_notes(finding: Finding) -> list[str]:
    """The notes that hold at every prevalence and threshold."""
    assert finding.curve is not None
    of_areas = [note for found in _fixed(finding).values() for note in notes_of(found)]
    assumed = [note for note in finding.notes if note.code == "no_counts"][:1]
    return [note.message for note in (*finding.curve._own_notes, *of_areas, *assumed)]


def _on_grid(curve: Curve, stops: Stops, options: Options) -> dict[str, Json]:
    source, settings = curve._source, list(stops.grid.values())
    values = {name: curve._areas_at(name, [setting.value for setting in settings]) for name in AREAS_THAT_MOVE}
    wanted = [(Area(name, setting), values[name][i]) for i, setting in enumerate(settings) for name in values]
    found: Sequence[Estimate | float] = [value for _, value in wanted]
    unresolved, corrected = {}, {}
    if isinstance(source, Observed):
        unresolved = {n.prevalence: n.message for n in resolution_notes(source, settings, values["average_precision"])}
        doubtful = [setting.value for setting in settings if setting.value in unresolved]
        corrected = dict(zip(doubtful, source.corrected_at(doubtful), strict=True))
        if options.wanted and wanted:
            found = area_intervals.estimates(source, wanted, options.wanted)
    each = iter(found)
    return {
        key: {
            "areas": {name: packing.estimate(next(each)) for name in values},
            "unresolved": unresolved.get(setting.value),
            "corrected": {"average_precision": corrected[setting.value]} if setting.value in corrected else {},
            "notes": [],
        }
        for key, setting in stops.grid.items()
    }


def at_stops(findings: Sequence[Finding], stops: Stops, options: Options) -> dict[str, Json]:
    """The areas that move, and the notes that belong to one prevalence."""
    assert findings[0].curve is not None
    found = _on_grid(findings[0].curve, stops, options)
    for finding in findings:
        if key := stops.key(finding.setting):
            found[key] = {
                "areas": {name: packing.estimate(finding.areas[name]) for name in AREAS_THAT_MOVE},
                "unresolved": next((note.message for note in finding.notes if note.code == "unresolved"), None),
                "corrected": {name: value_of(found) for name, found in finding.corrected_areas.items()},
                "notes": [note.message for note in finding.notes if note.code == "goal_unreachable"],
            }
    return found


def contrasts(analysis: Analysis, group: str | None, stops: Stops) -> Json | None:
    """The differences that hold at every prevalence, and for each stop those that move."""
    if not analysis.contrasts.get(group):
        return None
    comparison, options = analysis.comparisons[group], analysis.options
    more, _ = comparison._contrasts(list(stops.grid.values()), options.alternative, options.confidence)
    fixed: dict[tuple[str, ...], Json] = {}
    moving: dict[str | None, list[Json]] = {}
    for contrast in (*analysis.contrasts[group], *more):
        pair, name = (contrast.score, contrast.versus), label(contrast.measure)
        if contrast.measure in ("sensitivity", "specificity"):
            at = [numbers.exact(comparison._thresholds[score]) for score in pair]
            name = msg("{measure}, at the thresholds {thresholds:join}", measure=name, thresholds=at)
        row = packing.estimate(contrast.difference if options.intervals else contrast.difference.value) | {
            "score": printable(str(contrast.score)),
            "versus": printable(str(contrast.versus)),
            "measure": contrast.measure,
            "pvalue": packing.number(contrast.difference.pvalue),
            "pvalue_adjusted": packing.number(contrast.pvalue_adjusted),
        }
        if contrast.measure in AREAS_THAT_MOVE:
            moving.setdefault(stops.key(contrast.setting), []).append(row)
        else:
            fixed.setdefault((*pair, contrast.measure), row | {"label": str(name)})
    return {"fixed": list(fixed.values()), "stops": moving}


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
    return labels | {"series": series, "xAxis": chart.x_axis, "yRange": list(map(float, chart.y_range))}


def _judged(judged: Mapping[str | None, Calibration], options: Options) -> Json:
    return {
        "values": [{name: packing.number(v) for name, v in each._values().items()} for each in judged.values()],
        "notes": [[note.message for note in each._all_notes()] for each in judged.values()],
        "reliability": _chart(_charts.reliability(judged, options.wanted)),
        "decision": _chart(_charts.decision_curve(judged)),
    }


def calibration(findings: Sequence[Finding], stops: Stops, options: Options, *, on_grid: bool) -> Json | None:
    """For one group's scores, at each stop where it is affordable."""
    found: dict[str | None, dict[str | None, Calibration]] = {}
    for finding in findings:
        if finding.calibration:
            found.setdefault(stops.key(finding.setting), {})[finding.score] = finding.calibration
    if not found:
        return None
    first = next(iter(found.values()))
    packed = {str(key): _judged(judged, options) for key, judged in found.items()}
    if on_grid and all(each._tally.steps.size <= _MOST_LEVELS_TO_FIT_EVERYWHERE for each in first.values()):
        for key, setting in stops.grid.items():
            packed[key] = _judged({score: each.at_prevalence(setting) for score, each in first.items()}, options)
    return packed

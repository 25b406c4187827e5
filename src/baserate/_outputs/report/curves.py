"""What a score's whole curve gives at each slider stop: areas, bands, differences and calibration."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from baserate._core.analysis.analysis import Analysis, Section, Test
from baserate._core.analysis.finding import Finding
from baserate._core.analysis.question import EVERYTHING, Detail, Question
from baserate._core.base_rate import BaseRate
from baserate._core.estimate import Confidence, Estimates, notes_of
from baserate._core.evidence.probabilities import CALIBRATION_MEASURES
from baserate._core.evidence.score import PRECISION_RECALL_AREAS
from baserate._core.results.calibration import BINS, Calibration
from baserate._core.results.curve import Curve
from baserate._core.results.names import depends_on_prevalence
from baserate._outputs.figures import charts
from baserate._outputs.report import cut_offs, packing
from baserate._outputs.report.packing import Json, SliderStops, column
from baserate._outputs.text import differences
from baserate._outputs.text.methods import LEADING_NOTES
from baserate._wording import numbers
from baserate._wording.messages import msg
from baserate._wording.safe import printable

DETAIL = replace(EVERYTHING, between=("roc_auc", "sensitivity", "specificity"), yes_no_areas=False)
# The differences that are worked out at every stop, and not only at those that were asked for.
_ON_THE_GRID = replace(DETAIL, differences=("average_precision", "ppv", "npv"))
_MOVING_AREAS = Detail((), tuple(PRECISION_RECALL_AREAS))
# The codes of the notes that are shown beside the headline numbers.
_WARNING_NOTES = (
    *LEADING_NOTES,
    "reweighted",
    "partial_verification",
    "few_clusters",
    "partly_labelled",
    "low_roc_auc",
)

Scores = Mapping[str | None, Calibration | None]
# Fitting the calibration line passes over every distinct score many times.
_MOST_LEVELS_TO_FIT_EVERYWHERE = 50_000


def _estimates(found: Estimates) -> Json:
    return {name: packing.estimate(each) for name, each in found.items()}


def _curves_at(test: Test, prevalences: Sequence[BaseRate]) -> list[Finding]:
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
    if finding.yes_no:
        return {"areas": {}, "notes": notes}
    doubt = finding.curve.too_few_negatives if finding.curve else None
    readings = {
        reading.key: found for reading, found in finding.at_fixed_rates.items() if depends_on_prevalence(reading.key)
    }
    return {
        "areas": _estimates({**finding.areas(_MOVING_AREAS), **readings}),
        "unresolved": doubt.note.message if doubt else None,
        "notes": notes,
    }


def _drawn(columns: Iterable[Any] | None) -> list[Json] | None:
    return [column(each, for_drawing=True) for each in columns] if columns else None


def _bands(curve: Curve, uncertain: Mapping[str, BaseRate], confidence: Confidence) -> Json:
    """Pack the ROC and precision bands. The script carries precision's from one half to any given prevalence."""
    places = {cut_offs.GIVEN: BaseRate.given(0.5), **uncertain}
    each = charts.precision_bands(curve, list(places.values()), confidence)
    return {"roc": _drawn(charts.roc(curve, confidence).band), "pr": dict(zip(places, map(_drawn, each), strict=True))}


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
    there = [*([] if first.yes_no else _curves_at(test, list(stops.grid.values()))), *test.findings]
    found = {
        "sizes": sizes,
        "notes": [note.message for note in notes],
        "warnings": [note.message for note in first.evidence.notes if note.code in _WARNING_NOTES],
        "rough": [note.message for note in notes if note.code == "small_class"],
        "areas": _estimates(unmoved),
        "stops": {key: _at_stop(finding) for finding in there if (key := stops.key(finding.prevalence))},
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
        "bands": _bands(first.curve, stops.uncertain(first.prevalence), wanted) if wanted else None,
    }


def contrasts(analysis: Analysis, sections: Sequence[Section], stops: SliderStops) -> Json | None:
    """For one group, the differences that hold at every prevalence, and for each stop those that move."""
    asked = [contrast for section in sections for contrast in analysis.contrasts(section, DETAIL)]
    if not asked:
        return None
    on_grid = analysis.contrasts_at(sections[0].group, list(stops.grid.values()), _ON_THE_GRID).at
    yes_no = {finding.score for finding in sections[0].findings if finding.yes_no}
    findings = (finding for section in sections for finding in section.findings)
    shown = {(each.score, each.matrix.typed_threshold): each.shown_threshold for each in findings if each.matrix}
    unmoved: dict[tuple[str, ...], Json] = {}
    moving: dict[str | None, list[Json]] = {}
    for contrast in (*asked, *(contrast for there in on_grid for contrast in there)):
        pair, name = (contrast.score, contrast.versus), differences.heading(contrast, analysis.question)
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
    return {"fixed": list(unmoved.values()), "stops": moving}


def _calibrations_by_stop(sections: Sequence[Section], stops: SliderStops) -> Iterator[tuple[str, Scores, bool]]:
    """Yield each stop's calibrations and whether to fit their lines, one at a time to save memory."""
    asked = {
        str(stops.key(section.findings[0].prevalence)): {each.score: each.calibration for each in section.findings}
        for section in sections
        if any(finding.calibration for finding in section.findings)
    }
    yield from ((key, scores, True) for key, scores in asked.items())
    first = next(iter(asked.values()), {})
    fitted = all(
        each.probabilities.tally.steps.size <= _MOST_LEVELS_TO_FIT_EVERYWHERE for each in first.values() if each
    )
    for key, prevalence in stops.grid.items() if first else ():
        yield key, {score: each and each.at_prevalence(prevalence) for score, each in first.items()}, fitted


@dataclass
class Calibrations:
    """Packs each group's calibration. `shared` collects the risk thresholds and the benefit of treating all."""

    question: Question
    stops: SliderStops
    all_thresholds: bool
    shared: dict[str, Json] = field(default_factory=dict)

    def of_group(self, sections: Sequence[Section]) -> Json | None:
        return {
            key: self._at(scores, fitted) for key, scores, fitted in _calibrations_by_stop(sections, self.stops)
        } or None

    def _bins(self, calibration: Calibration) -> int:
        """Return the number of bins. Three of the smaller class for each bin give it at least five rows."""
        return BINS if self.all_thresholds else min(max(min(calibration.evidence.sizes) // 3, 1), BINS)

    def _at(self, scores: Scores, fitted: bool) -> Json:
        calibrations = {score: each for score, each in scores.items() if each}
        bins = {
            score: each.reliability_columns(self._bins(each), self.question.confidence)
            for score, each in calibrations.items()
        }
        first = next(iter(calibrations.values()))
        return {
            "scores": [self._score(each, bins[score], fitted) if each else None for score, each in scores.items()],
            "risks": charts.risk_range(list(bins.values()), first.base_rate.value),
            "log": charts.is_rare(first.base_rate.value),
            "shift": str(charts.shift_remark(first)),
        }

    def _score(self, calibration: Calibration, bins: Json, fitted: bool) -> Json:
        benefits, place = (
            calibration.net_benefit_columns(calibration.risk_thresholds()),
            repr(calibration.base_rate.value),
        )
        self.shared.setdefault(place, {key: column(benefits[key]) for key in ("threshold", "net_benefit_all")})
        values = (
            calibration.values
            if fitted
            else dict.fromkeys(CALIBRATION_MEASURES)
            | {"observed_over_expected": calibration.observed_over_expected, "brier": calibration.brier}
        )
        kept = bins if self.question.intervals else ("predicted", "observed")
        return {
            "values": {name: packing.number(value) for name, value in values.items()},
            "notes": [note.message for note in (calibration.notes_on_values if fitted else calibration.notes)],
            "bins": {key: column(bins[key]) for key in kept},
            "benefit": column(benefits["net_benefit"]),
            "place": place,
        }

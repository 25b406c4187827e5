"""One result minus another from different subjects."""

from dataclasses import replace

import numpy as np

from baserate._analysis.curve import CurveAt
from baserate._analysis.detail import moves
from baserate._analysis.point import Point
from baserate._evidence import separate
from baserate._evidence.area_intervals import small_class_notes
from baserate._evidence.assumed import NO_COUNTS, NO_SAMPLE
from baserate._evidence.base_rate import BaseRate
from baserate._evidence.estimate import Confidence, Difference, Estimate
from baserate._evidence.evidence import Area, Span
from baserate._evidence.hypothesis import Hypothesis
from baserate._evidence.table import SampledTable
from baserate._evidence.uncounted import NOT_ONE_STUDY
from baserate.errors import InputError


def curves(
    measure: str, both: tuple[CurveAt, CurveAt], span: Span, hypothesis: Hypothesis, confidence: Confidence
) -> Difference:
    first, second = samples = [each.evidence.sampled(NO_SAMPLE) for each in both]
    null = hypothesis.null(measure)
    if measure == "roc_auc":
        test = separate.of_roc_areas(first, second, null, confidence)
        notes = [note for each in samples for note in (*small_class_notes(each.tally), *each.cautions)]
    else:
        ours, theirs = (
            sample.area_estimates([Area.of(measure, curve.prevalence, span)], confidence)[0]
            for sample, curve in zip(samples, both, strict=True)
        )
        test, notes = separate.of_estimates(ours, theirs, null), [*ours.notes, *theirs.notes]
        notes += (each.doubt.note for each in both if measure != "partial_auc" and each.doubt)
    sizes = [a + b for a, b in zip(first.sizes, second.sizes, strict=True)]
    return hypothesis.difference(measure, test, confidence, sizes, notes)


def points(measure: str, both: tuple[Point, Point], hypothesis: Hypothesis, confidence: Confidence) -> Difference:
    """One estimated prevalence moves both alike, so its error is not counted as each one's own."""
    shared = both[0].prevalence
    alike = shared.measured and shared == both[1].prevalence and moves(measure) and measure != "prevalence"
    limits = shared.limits(confidence) if alike else None
    if limits is None or not 0 < limits.low < limits.high < 1:
        return _separate(measure, both, hypothesis, confidence)
    places = (BaseRate.given(float(p)) for p in limits)
    found = [_separate(measure, (both[0].at(p), both[1].at(p)), hypothesis, confidence) for p in places]
    low, high, pvalue = np.transpose([(each.low, each.high, each.pvalue) for each in found])
    return replace(found[0], low=float(low.min()), high=float(high.max()), pvalue=float(pvalue.max()))


def _separate(measure: str, both: tuple[Point, Point], hypothesis: Hypothesis, confidence: Confidence) -> Difference:
    ours, theirs = (each.estimate(measure, confidence) for each in both)
    tables = [each.table for each in both if isinstance(each.table, SampledTable)]
    if len(tables) < 2 or not isinstance(ours, Estimate) or not isinstance(theirs, Estimate):
        raise InputError(NOT_ONE_STUDY if all(each.table.has_intervals for each in both) else NO_COUNTS)
    null = hypothesis.null(measure)
    first, second = (each.table.trials(measure, each.prevalence, confidence.level) for each in both)
    if first and second:
        test = separate.of_proportions(first, second, null, confidence)
        test = replace(test, limits=test.limits._replace(value=ours.value - theirs.value))
    else:
        test = separate.of_estimates(ours, theirs, null)
    sizes = [a + b for a, b in zip(*(each.sizes for each in tables), strict=True)]
    return hypothesis.difference(measure, test, confidence, sizes, [*ours.notes, *theirs.notes])

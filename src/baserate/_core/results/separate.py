"""Differences between results from separate subjects."""

import math
from dataclasses import replace

import numpy as np

from baserate._core.base_rate import BaseRate, SampleId
from baserate._core.estimate import Confidence, Difference, DifferenceTest, Estimate, Hypothesis
from baserate._core.evidence.difference_tests import of_estimates, of_proportions, of_roc_areas
from baserate._core.evidence.sampled import require_sample, small_class_notes
from baserate._core.evidence.score import AREAS, Area, RocRange, range_for
from baserate._core.evidence.two_by_two import NO_COUNTS
from baserate._core.results.curve import Curve
from baserate._core.results.matrix import ConfusionMatrix
from baserate._core.results.names import Alternative, AreaName, MeasureName, depends_on_prevalence
from baserate._formulas.measures import ALIASES, MEASURES
from baserate._reading.rows import LabelOrder
from baserate._wording import checks
from baserate._wording.labels import label
from baserate._wording.messages import Note, Option, bad_input, msg, unique, warn
from baserate.errors import InputError, InputWarning

_SHARED_TEST = Note(
    "shared_test",
    msg("Both results rest on one study, but were compared as independent, so the interval is wider than it need be."),
)


def curve_difference(
    measure: str, both: tuple[Curve, Curve], span: RocRange, hypothesis: Hypothesis, confidence: Confidence
) -> Difference:
    first, second = samples = [require_sample(each.evidence) for each in both]
    null = hypothesis.null(measure)
    if measure == "roc_auc":
        test = of_roc_areas(first, second, null, confidence)
        notes = [note for each in samples for note in (*small_class_notes(each.tally), *each.cautions)]
    else:
        ours, theirs = (
            sample.area_estimates([Area.of(measure, curve.base_rate, span)], confidence)[0]
            for sample, curve in zip(samples, both, strict=True)
        )
        test, notes = of_estimates(ours, theirs, null), [*ours.notes, *theirs.notes]
        notes += (each.too_few_negatives.note for each in both if measure != "partial_auc" and each.too_few_negatives)
    sizes = [a + b for a, b in zip(first.sizes, second.sizes, strict=True)]
    return hypothesis.difference(measure, test, confidence, sizes, notes)


def table_difference(
    measure: str, both: tuple[ConfusionMatrix, ConfusionMatrix], hypothesis: Hypothesis, confidence: Confidence
) -> Difference:
    """Test a difference between tables. A shared estimated prevalence is one error, spanned at its limits."""
    shared = both[0].base_rate
    alike = (
        shared.measured and shared == both[1].base_rate and depends_on_prevalence(measure) and measure != "prevalence"
    )
    limits = shared.limits(confidence) if alike else None
    if limits is None or not 0 < limits.low < limits.high < 1:
        return _independent_difference(measure, both, hypothesis, confidence)
    places = (BaseRate.given(float(p)) for p in limits)
    moved = ((both[0].at_prevalence(p), both[1].at_prevalence(p)) for p in places)
    found = [_independent_difference(measure, pair, hypothesis, confidence) for pair in moved]
    low, high, pvalue = np.transpose([(each.low, each.high, each.pvalue) for each in found])
    return replace(found[0], low=float(low.min()), high=float(high.max()), pvalue=float(pvalue.max()))


def _independent_difference(
    measure: str, both: tuple[ConfusionMatrix, ConfusionMatrix], hypothesis: Hypothesis, confidence: Confidence
) -> Difference:
    ours, theirs = (each.estimate(measure, confidence) for each in both)
    if not isinstance(ours, Estimate) or not isinstance(theirs, Estimate):
        raise InputError(NO_COUNTS)
    null = hypothesis.null(measure)
    first, second = (each.table.trials(measure, each.base_rate, confidence.level) for each in both)
    if reason := both[0].table.not_comparable or both[1].table.not_comparable:
        test = DifferenceTest.without_interval(ours.value - theirs.value, "mover", reason, None)
    elif first and second:
        test = of_proportions(first, second, null, confidence)
        test = replace(test, limits=test.limits._replace(value=ours.value - theirs.value))
    else:
        test = of_estimates(ours, theirs, null)
    parts = [{id(part): part.people for part in each.table.components} for each in both]
    sizes = [sum(side) for side in zip(*(parts[0] | parts[1]).values(), strict=True)]
    shared = [_SHARED_TEST] if parts[0].keys() & parts[1].keys() else []
    return hypothesis.difference(measure, test, confidence, sizes, [*ours.notes, *theirs.notes, *shared])


def _may_share_subjects(first: SampleId, second: SampleId) -> bool:
    """Whether two samples have a fingerprint in common, or come from rows with the same labels or totals."""
    if not first.fingerprints.isdisjoint(second.fingerprints):
        return True
    ours, theirs = ([each for each in one.fingerprints if isinstance(each, LabelOrder)] for one in (first, second))
    if any(a.rows == b.rows and np.array_equal(a.first, b.first) for a in ours for b in theirs):
        return True
    # Counts that were typed in have no fingerprint, and no rows to pair.
    from_rows = bool(first.fingerprints and second.fingerprints)
    return from_rows and math.isclose(first.positive, second.positive) and math.isclose(first.negative, second.negative)


def require_separate(first: SampleId, second: SampleId, separate: bool, paired: str) -> None:
    """Raise if the samples may share subjects, unless `separate`. `paired` names the call to use instead."""
    if not checks.flag("separate", separate) and _may_share_subjects(first, second):
        raise bad_input(
            "These two results seem to come from the same subjects, and taking them as separate would be wrong. Use "
            "{paired}, which pairs the rows. If the subjects do differ, pass {option}.",
            paired=paired,
            option=Option("separate", True),
        )


def difference(
    measure: MeasureName | AreaName,
    first: Curve | ConfusionMatrix,
    second: Curve | ConfusionMatrix,
    *,
    alternative: Alternative | None = None,
    margin: float | None = None,
    confidence_level: float = 0.95,
    seed: int = 0,
    min_specificity: float | None = None,
    min_sensitivity: float | None = None,
    separate: bool = False,
) -> Difference:
    """`first` minus `second`, two curves or two tables from different subjects. For the same subjects, use `compare`.

    Args:
        measure: An area of two curves, or any measure of two tables. Each is taken at its own result's prevalence.
        first: A curve or a table.
        second: Another of the same kind.
        alternative: As in `Comparison.difference`.
        margin: As there.
        confidence_level: The nominal coverage.
        seed: For the random methods.
        min_specificity: As in `Curve.partial_auc`.
        min_sensitivity: As there.
        separate: The subjects differ, though both results come from rows with the same labels or class totals.

    Examples:
        >>> women, men = br.from_counts(tp=56, fn=14, fp=9, tn=91), br.from_counts(tp=48, fn=32, fp=12, tn=88)
        >>> gap = br.difference("sensitivity", women, men)
        >>> round(gap.value, 3), round(gap.low, 3), round(gap.high, 3)
        (0.2, 0.053, 0.338)
    """
    name = checks.choice("measure", measure, [*AREAS, *MEASURES, *ALIASES])
    name = ALIASES.get(name, name)
    span = range_for(name, min_specificity, min_sensitivity)
    hypothesis, confidence = Hypothesis.about(name, alternative, margin), Confidence.of(confidence_level, None, seed)
    if name in AREAS and isinstance(first, Curve) and isinstance(second, Curve):
        found = curve_difference(name, (first, second), span, hypothesis, confidence)
        samples = first.evidence.sample, second.evidence.sample
    elif name in MEASURES and isinstance(first, ConfusionMatrix) and isinstance(second, ConfusionMatrix):
        found = table_difference(name, (first, second), hypothesis, confidence)
        samples = first.table.sample_id, second.table.sample_id
    else:
        raise bad_input(
            "A difference in {measure} needs two of {kind}, but {a} and {b} arrived. A curve gives its table with "
            "at_threshold().",
            measure=label(name),
            kind="Curve" if name in AREAS else "ConfusionMatrix",
            a=type(first).__name__,
            b=type(second).__name__,
        )
    require_separate(*samples, separate, "compare().difference()")
    cautions = []
    if depends_on_prevalence(name) and name != "prevalence" and first.base_rate.share != second.base_rate.share:
        text = msg(
            "These results are at prevalences of {a:percent} and {b:percent}, which alone moves {measure}. To compare "
            "the tests, move both to one with at_prevalence().",
            a=first.base_rate.value,
            b=second.base_rate.value,
            measure=label(name),
        )
        cautions.append(Note("different_prevalences", text))
        warn(cautions[0], InputWarning)
    return replace(found, notes=unique([*cautions, *found.notes]))

"""The entry point for results from different subjects."""

from dataclasses import replace

from baserate._analysis import AREAS, MEASURES, Confidence, between, moves
from baserate._analysis.curve import MIN_SPECIFICITY, only_for_partial_area, span_of
from baserate._api.pairing import require_separate
from baserate._evidence.estimate import Difference
from baserate._evidence.hypothesis import Hypothesis
from baserate._results.curve import Curve
from baserate._results.literals import Alternative, AreaName, MeasureName
from baserate._results.matrix import ConfusionMatrix
from baserate._results.public import inner
from baserate._stats.measures import ALIASES
from baserate._text import checks
from baserate._text.labels import label
from baserate._text.messages import bad_input, msg
from baserate._text.note import Note, unique, warn
from baserate.errors import InputWarning


def difference(
    measure: MeasureName | AreaName,
    first: Curve | ConfusionMatrix,
    second: Curve | ConfusionMatrix,
    *,
    alternative: Alternative = checks.TWO_SIDED,
    margin: float | None = None,
    confidence_level: float = 0.95,
    seed: int = 0,
    min_specificity: float = MIN_SPECIFICITY,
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
    only_for_partial_area(name, min_specificity, min_sensitivity)
    hypothesis, confidence = Hypothesis.about(name, alternative, margin), Confidence.of(confidence_level, None, seed)
    if name in AREAS and isinstance(first, Curve) and isinstance(second, Curve):
        curves = inner(first), inner(second)
        found = between.curves(name, curves, span_of(min_specificity, min_sensitivity), hypothesis, confidence)
        samples, prevalences = [each.evidence.sample for each in curves], [each.prevalence for each in curves]
    elif name in MEASURES and isinstance(first, ConfusionMatrix) and isinstance(second, ConfusionMatrix):
        points = inner(first), inner(second)
        found = between.points(name, points, hypothesis, confidence)
        samples, prevalences = [each.table.sample_id for each in points], [each.prevalence for each in points]
    else:
        raise bad_input(
            "A difference in {measure} needs two of {kind}, but {a} and {b} arrived. A curve gives its table with "
            "at_threshold().",
            measure=label(name),
            kind="Curve" if name in AREAS else "ConfusionMatrix",
            a=type(first).__name__,
            b=type(second).__name__,
        )
    require_separate(samples[0], samples[1], separate, "compare().difference()")
    cautions = []
    if moves(name) and name != "prevalence" and prevalences[0].share != prevalences[1].share:
        text = msg(
            "These results are at prevalences of {a:percent} and {b:percent}, which alone moves {measure}. To compare "
            "the tests, move both to one with at_prevalence().",
            a=prevalences[0].value,
            b=prevalences[1].value,
            measure=label(name),
        )
        cautions.append(Note("different_prevalences", text))
    for note in cautions:
        warn(note, InputWarning)
    return replace(found, notes=unique([*cautions, *found.notes]))

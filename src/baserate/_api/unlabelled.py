"""Estimating a prevalence from scores whose labels are not known."""

from dataclasses import replace
from typing import Any

import numpy as np

from baserate._api.estimates import clipping_notes
from baserate._api.inputs import announce
from baserate._api.probabilities import probabilities_in
from baserate._data.columns import Columns, FileOptions, Numbers
from baserate._data.grades import Grading
from baserate._data.inputs import Inputs
from baserate._data.roles import NAN_POLICIES
from baserate._data.rows import absent, refuse_missing
from baserate._evidence.base_rate import Measurement
from baserate._evidence.indeterminate import ESTIMATING, refuse_undecided
from baserate._evidence.sampled import Sampled
from baserate._results.curve import Curve
from baserate._results.prevalence import PrevalenceEstimate
from baserate._results.public import inner
from baserate._stats import calibration
from baserate._stats.blocks import Array
from baserate._stats.prevalence import Mixture
from baserate._stats.tally import orient
from baserate._text import checks
from baserate._text.messages import Option, bad_input, msg, speaking
from baserate._text.note import Note
from baserate.errors import InputError

_ASSUMED = Note(
    "assumes_reference",
    msg("This assumes that each class scores as it did in the reference. The interval allows for both samples."),
)


def _usable_rows(columns: Columns, name: str, nan_policy: str) -> tuple[Array | slice, tuple[Note, ...]]:
    missing = absent(columns.numbers[name])
    if missing is None:
        return slice(None), columns.notes
    rows = np.flatnonzero(missing)
    if nan_policy == "raise":
        raise refuse_missing(name, len(rows), [columns.where(int(row)) for row in rows[:3]])
    text = msg("Left out {n:# row|# rows} with a missing value.", n=len(rows))
    return ~missing, (*columns.notes, Note("rows_left_out", text))


def _labelled(reference: Any) -> Sampled:
    refusal = msg("reference is {value:quote}. Pass the result of from_scores on labelled rows.", value=reference)
    if not isinstance(reference, Curve):
        raise InputError(refusal)
    evidence = inner(reference).evidence.sampled(refusal)
    refuse_undecided(evidence.undecided, ESTIMATING)
    if reference.roc_auc <= 0.5:
        raise bad_input(
            "The reference's ROC area is {area:number}, no better than chance, so its scores say nothing about "
            "prevalence. Check {direction} and {label}.",
            area=reference.roc_auc,
            direction=Option("lower_is_positive"),
            label=Option("pos_label"),
        )
    return evidence


def _on_one_scale(column: Numbers, name: str, reference: Sampled) -> tuple[Array, Array]:
    """The scores and the reference's levels, of one type and oriented alike."""
    scale, scores = reference.scale, column.values
    levels = scale.thresholds(reference.tally.levels)
    for censored in column.censored:
        if any(censored.hides(float(end), scale.lower_is_positive) for end in (levels[0], levels[-1])):
            raise bad_input(
                "{name:quote} has {value:quote}, which cannot be ranked among the reference's scores. Record both "
                "with the same limits of measurement.",
                name=name,
                value=censored.text,
            )
    for censored in scale.censored:
        scores = (np.maximum if censored.below else np.minimum)(scores, np.float64(censored.stand_in))
    # A float32 of 0.7 and a float64 of 0.7 are one grade.
    floats = [each.dtype for each in (scores, levels) if each.dtype.kind == "f"]
    narrow = len(floats) == 2 and not column.censored and not scale.censored
    kind = min(floats, key=lambda each: each.itemsize) if narrow else np.result_type(scores, levels)
    with np.errstate(over="ignore"):
        return orient(scores.astype(kind), scale.lower_is_positive), orient(
            levels.astype(kind), scale.lower_is_positive
        )


def _by_reference(column: Numbers, name: str, reference: Sampled, notes: tuple[Note, ...]) -> PrevalenceEstimate:
    scores, levels = _on_one_scale(column, name, reference)
    basis = reference.design.as_reference(replace(reference.tally, levels=levels), scores)
    if not basis.fits:
        raise bad_input(
            "These scores are no mixture of the reference's two classes, so more than the prevalence has changed, and "
            "any estimate could be far off. Check that both come from the same model, or label a recent sample."
        )
    found = Measurement(basis, reference.sample)
    cautions = clipping_notes(
        found,
        msg("Chance can cause that, and so can scores that have drifted from the reference's."),
        msg("That is beyond chance: the scores have drifted from the reference's, so there is no sound interval."),
    )
    announce((*notes, *cautions))
    return PrevalenceEstimate(replace(found, notes=(*notes, *cautions, _ASSUMED)))


def _by_calibration(values: Array, name: str, source: float, notes: tuple[Note, ...]) -> PrevalenceEstimate:
    distinct, counts = np.unique(values, return_counts=True)
    if (distinct == source).all():
        raise bad_input(
            "{name:quote} has no probability other than the training prevalence, so it says nothing about the new one.",
            name=name,
        )
    mixture = Mixture(calibration.shift(distinct, source, 0.5), counts)
    text = msg(
        "This assumes that the probabilities were calibrated at a prevalence of {source:percent}, and that only the "
        "prevalence has changed. A slight miscalibration can put it off many times over, far outside its interval. "
        "With labelled scores as {option}, no calibration is needed.",
        source=source,
        option=Option("reference"),
    )
    notes += (Note("assumes_calibration", text),)
    announce(notes)
    return PrevalenceEstimate(Measurement(mixture, notes=notes))


def estimate_prevalence_from_scores(
    y_score: Any,
    *,
    reference: Curve | None = None,
    training_prevalence: float | None = None,
    data: Any = None,
    nan_policy: str = "raise",
    missing_values: Any = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    language: str | None = None,
) -> PrevalenceEstimate:
    """The prevalence among unlabelled rows, if only the prevalence has changed. Other options are `from_scores`'s.

    Args:
        y_score: The unlabelled rows' scores.
        reference: The same score's curve on labelled rows that the model was not trained on, at any prevalence. The
            scores need not be probabilities, and the interval ("joint") allows for both samples.
        training_prevalence: In place of a reference: the prevalence at which the scores are calibrated probabilities.
            This is the EM method of Saerens. Its interval ("likelihood") covers sampling error alone, so it warns.

    Examples:
        >>> labelled = br.from_scores([1] * 10 + [0] * 10, [1] * 9 + [0] * 10 + [1])
        >>> round(br.estimate_prevalence_from_scores([1] * 18 + [0] * 82, reference=labelled).value, 3)
        0.1
    """
    with speaking(language):
        checks.one_of(reference=reference, training_prevalence=training_prevalence)
        checks.choice("nan_policy", nan_policy, NAN_POLICIES)
        labelled = None if reference is None else _labelled(reference)
        inputs = Inputs(data, FileOptions(encoding, separator, decimal, sheet), missing_values)
        name = inputs.number("y_score", y_score)
        if labelled and labelled.scale.grades:
            inputs.scores[name] = Grading(labelled.scale.grades)
        columns = inputs.load()
        usable, notes = _usable_rows(columns, name, nan_policy)
        column = replace(columns.numbers[name], values=columns.numbers[name].values[usable], missing=None)
        if not len(column.values):
            raise bad_input("{name:quote} has no scores. At least one is needed.", name=name)
        if labelled:
            return _by_reference(column, name, labelled, notes)
        source = checks.share("training_prevalence", training_prevalence, ends=False)
        return _by_calibration(probabilities_in(columns, name)[usable], name, source, notes)

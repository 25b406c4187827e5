"""Estimating a prevalence from a count of positive tests, or from scores whose labels are not known."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from baserate._core.base_rate import MeasuredPrevalence
from baserate._core.estimate import Confidence, columns_of
from baserate._core.evidence.indeterminate import ESTIMATING, refuse_undecided
from baserate._core.evidence.sampled import SampledScore, require_sample
from baserate._core.from_rows import probabilities_in, warn_of_notes
from baserate._core.results.curve import Curve
from baserate._core.results.display import Result, Table, table_of_rows
from baserate._core.results.matrix import ConfusionMatrix
from baserate._formulas import calibration
from baserate._formulas.parallel import Array
from baserate._formulas.prevalence import MixturePrevalence
from baserate._formulas.tally import orient
from baserate._reading.columns import Columns, Numbers, missing_mask
from baserate._reading.request import NAN_POLICIES, FileOptions
from baserate._reading.rows import refuse_missing
from baserate._reading.scale import Grading
from baserate._reading.sources import Inputs
from baserate._wording import checks
from baserate._wording.messages import Message, Note, Option, bad_input, msg, speaking
from baserate.errors import InputError

OR_THE_MODEL = Note(
    "prevalence_or_model",
    msg(
        "That holds only if the model is unchanged. Scores alone cannot tell fewer positives from a model that misses "
        "more of them: that takes labels."
    ),
)
_ASSUMED = Note(
    "assumes_reference",
    msg("This assumes that each class scores as it did in the reference. The interval allows for both samples."),
)
_RATES_TAKEN_AS_KNOWN = Note(
    "rates_taken_as_known",
    msg("Sensitivity and specificity were taken as exact. Give the validation counts to include their uncertainty."),
)


@dataclass(frozen=True, repr=False)
class PrevalenceEstimate(MeasuredPrevalence, Result):
    """A prevalence inferred from an imperfect test. `at_prevalence` takes it, and carries its uncertainty along.

    Attributes:
        value: The estimate, within 0 to 1.
        notes: The assumptions, and any clipping.
    """

    _documented = "value raw_prevalence positive_rate notes interval summary"

    @property
    def raw_prevalence(self) -> float:
        """The estimate before it was clipped to the range from 0 to 1."""
        return self.estimator.raw

    @property
    def positive_rate(self) -> float | None:
        """The share that tested positive; None for an estimate from scores."""
        return self.survey.positives / self.survey.tested if self.survey else None

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={getattr(self, name)!r}" for name in ("value", "raw_prevalence", "positive_rate"))
        return f"PrevalenceEstimate({shown})"

    def summary(
        self, *, confidence_level: float = 0.95, method: str | None = None, seed: int = 0, language: str | None = None
    ) -> Table:
        """The estimate with its interval, and the notes."""
        with speaking(language):
            found = self.estimates(Confidence.of(confidence_level, method, seed))
            return table_of_rows([{"measure": name, **columns_of(e)} for name, e in found.items()], self.notes)


def _clipping_notes(found: MeasuredPrevalence, by_chance: Message, beyond_chance: Message) -> list[Note]:
    if found.estimator.raw == found.value:
        return []
    text = msg(
        "The estimate was {raw:percent}, and was clipped to {value:percent}. {cause}",
        raw=found.estimator.raw,
        value=found.value,
        cause=beyond_chance if math.isnan(found.estimate(Confidence()).low) else by_chance,
    )
    return [Note("clipped", text)]


def estimate_prevalence(test: ConfusionMatrix, *, tested_positive: int, tested: int) -> PrevalenceEstimate:
    """The true prevalence behind a count of positive tests (Rogan and Gladen).

    Args:
        test: The test. If it has counts, the interval includes the uncertainty of its sensitivity and specificity
            (the method "joint"). Otherwise they are taken as known ("exact" or "wilson"). If its own data chose
            its cut-off, they are corrected for that first.
        tested_positive: How many tested positive.
        tested: How many were tested.

    Examples:
        >>> test = br.from_rates(sensitivity=0.9, specificity=0.8)
        >>> br.estimate_prevalence(test, tested_positive=2070, tested=10_000).value
        0.01
    """
    if not isinstance(test, ConfusionMatrix):
        raise bad_input(
            "test is a {kind}. Pass the result of from_counts, from_rates or at_threshold.", kind=type(test).__name__
        )
    tested_positive, tested = checks.part_of("tested_positive", tested_positive, "tested", tested)
    point = test.best(Confidence())
    if not point.cells.cross > 0:
        raise bad_input(
            "With sensitivity {se:number} and specificity {sp:number}, the test is no better than chance, so its "
            "results say nothing about prevalence. The two must sum to more than 1.",
            se=point.value("sensitivity"),
            sp=point.value("specificity"),
        )
    found = point.table.survey(point.cells, tested_positive, tested)
    if point.table.chosen_by and found.survey:
        found = replace(found, estimator=found.survey.centred())
    notes = _clipping_notes(
        found,
        msg("Chance can cause that, and so can a sensitivity or specificity that does not hold for these people."),
        msg(
            "That is beyond chance: the test's sensitivity or specificity does not hold for these people, so there is "
            "no sound interval."
        ),
    )
    warn_of_notes(notes)
    notes += (note for note in point.notes if note.code in ("assumes_independence", "rates_taken_as_known"))
    if not point.table.has_intervals:
        notes.append(_RATES_TAKEN_AS_KNOWN)
    return PrevalenceEstimate(found.estimator, found.sample, tuple(notes))


def _usable_rows(columns: Columns, name: str, nan_policy: str) -> tuple[Array | slice, tuple[Note, ...]]:
    missing = missing_mask(columns.numbers[name])
    if missing is None:
        return slice(None), columns.notes
    rows = np.flatnonzero(missing)
    if nan_policy == "raise":
        raise refuse_missing(name, len(rows), [columns.where(int(row)) for row in rows[:3]])
    text = msg("Left out {n:# row|# rows} with a missing value.", n=len(rows))
    return ~missing, (*columns.notes, Note("rows_left_out", text))


def _labelled(reference: Any) -> SampledScore:
    refusal = msg("reference is {value:quote}. Pass the result of from_scores on labelled rows.", value=reference)
    if not isinstance(reference, Curve):
        raise InputError(refusal)
    evidence = require_sample(reference.evidence, refusal)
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


def _on_one_scale(column: Numbers, name: str, reference: SampledScore) -> tuple[Array, Array]:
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
        scores, levels = scores.astype(kind), levels.astype(kind)
    return orient(scores, scale.lower_is_positive), orient(levels, scale.lower_is_positive)


def _by_reference(column: Numbers, name: str, reference: SampledScore, notes: tuple[Note, ...]) -> PrevalenceEstimate:
    scores, levels = _on_one_scale(column, name, reference)
    basis = reference.design.prevalence_from_scores(replace(reference.tally, levels=levels), scores)
    if not basis.fits:
        raise bad_input(
            "These scores are no mixture of the reference's two classes, so more than the prevalence has changed, and "
            "any estimate could be far off. Check that both come from the same model, or label a recent sample."
        )
    found = MeasuredPrevalence(basis, reference.sample)
    cautions = _clipping_notes(
        found,
        msg("Chance can cause that, and so can scores that have drifted from the reference's."),
        msg("That is beyond chance: the scores have drifted from the reference's, so there is no sound interval."),
    )
    warn_of_notes((*notes, *cautions))
    return PrevalenceEstimate(basis, reference.sample, (*notes, *cautions, OR_THE_MODEL, _ASSUMED))


def _by_calibration(values: Array, name: str, source: float, notes: tuple[Note, ...]) -> PrevalenceEstimate:
    distinct, counts = np.unique(values, return_counts=True)
    if (distinct == source).all():
        raise bad_input(
            "{name:quote} has no probability other than the training prevalence, so it says nothing about the new one.",
            name=name,
        )
    mixture = MixturePrevalence(calibration.shift(distinct, source, 0.5), counts)
    text = msg(
        "This assumes that the probabilities were calibrated at a prevalence of {source:percent}, and that only the "
        "prevalence has changed. A slight miscalibration can put it off many times over, far outside its interval. "
        "With labelled scores as {option}, no calibration is needed.",
        source=source,
        option=Option("reference"),
    )
    notes += (Note("assumes_calibration", text),)
    warn_of_notes(notes)
    return PrevalenceEstimate(mixture, notes=(*notes, OR_THE_MODEL))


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

    Scores alone cannot tell fewer positives from a model that misses more of them. `watch` can, given labels.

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

"""Entry points that estimate a prevalence where nobody's condition is known."""

import math
from typing import Any

import numpy as np

from baserate._api.inputs import Inputs, announce
from baserate._api.probabilities import probabilities_in
from baserate._data.columns import FileOptions
from baserate._data.rows import NAN_POLICIES, refuse_missing
from baserate._results import checks
from baserate._results.matrix import ConfusionMatrix
from baserate._results.note import Note
from baserate._results.prevalence import PrevalenceEstimate
from baserate._stats import calibration
from baserate._stats.prevalence import Mixture, Surveyed
from baserate._text.messages import msg, speaking
from baserate.errors import InputError


def estimate_prevalence(test: ConfusionMatrix, *, tested_positive: int, tested: int) -> PrevalenceEstimate:
    """The true prevalence behind a count of positive tests (Rogan and Gladen).

    Args:
        test: The test. If it has counts, the interval includes the uncertainty of its sensitivity and specificity
            (the method "joint"). Otherwise they are taken as known ("exact" or "wilson").
        tested_positive: How many tested positive.
        tested: How many were tested.

    Examples:
        >>> test = br.from_rates(sensitivity=0.9, specificity=0.8)
        >>> br.estimate_prevalence(test, tested_positive=2070, tested=10_000).value
        0.01
    """
    if not isinstance(test, ConfusionMatrix):
        raise InputError(
            msg(
                "test is a {kind}. Pass the result of from_counts, from_rates or at_threshold.",
                kind=type(test).__name__,
            )
        )
    tested_positive, tested = checks.part_of("tested_positive", tested_positive, "tested", tested)
    if not test._cells.cross > 0:
        raise InputError(
            msg(
                "With sensitivity {se:number} and specificity {sp:number}, the test is no better than chance, so its "
                "results say nothing about prevalence. The two must sum to more than 1.",
                se=test._value("sensitivity"),
                sp=test._value("specificity"),
            )
        )
    basis = Surveyed(tested_positive, tested, test._cells, test._study)
    raw = basis.raw
    value = min(max(raw, 0.0), 1.0)
    notes = []
    if value != raw:
        cause = msg(
            "Chance can cause that, and so can a sensitivity or specificity that does not hold for these people."
        )
        if math.isnan(basis.limits(0.95, basis.methods[0], 0).low):
            cause = msg(
                "That is beyond chance: the test's sensitivity or specificity does not hold for these people, so "
                "there is no sound interval."
            )
        text = msg(
            "The estimate was {raw:percent}, and was clipped to {value:percent}. {cause}",
            raw=raw,
            value=value,
            cause=cause,
        )
        notes.append(Note("clipped", text))
    if test._study is None:
        notes.append(
            Note(
                "rates_taken_as_known",
                msg(
                    "Sensitivity and specificity were taken as exact. Give the validation counts to include their "
                    "uncertainty."
                ),
            )
        )
    if test._choice is not None:
        notes.append(
            Note(
                "choice_not_allowed_for",
                msg(
                    "The test's cut-off was chosen from its validation data, and the prevalence's interval does not "
                    "allow for that."
                ),
            )
        )
    announce(tuple(note for note in notes if note.code != "rates_taken_as_known"))
    return PrevalenceEstimate(
        value=value, raw_prevalence=raw, positive_rate=tested_positive / tested, notes=tuple(notes), _basis=basis
    )


def estimate_prevalence_from_scores(
    y_score: Any,
    *,
    training_prevalence: float,
    data: Any = None,
    nan_policy: str = "raise",
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    language: str | None = None,
) -> PrevalenceEstimate:
    """The prevalence among unlabelled rows, by maximum likelihood: the point that the EM method of Saerens reaches.

    It assumes that the probabilities were calibrated at `training_prevalence`, and that only the prevalence has
    changed since. The interval ("likelihood") covers sampling error alone. Other options are those of `from_scores`.

    Examples:
        >>> scores = [0.9] * 18 + [0.1] * 82
        >>> round(br.estimate_prevalence_from_scores(scores, training_prevalence=0.5).value, 3)
        0.1
    """
    with speaking(language):
        source = checks.share("training_prevalence", training_prevalence, ends=False)
        checks.choice("nan_policy", nan_policy, NAN_POLICIES)
        inputs = Inputs(data, FileOptions(encoding, separator, decimal, sheet))
        name = inputs.number("y_score", y_score)
        columns = inputs.load()
        values, notes = probabilities_in(columns, name), columns.notes
        if len(missing := np.flatnonzero(np.isnan(values))):
            if nan_policy == "raise":
                raise refuse_missing(name, len(missing), [columns.where(int(row)) for row in missing[:3]])
            notes += (Note("rows_left_out", msg("Left out {n:# row|# rows} with a missing value.", n=len(missing))),)
        distinct, counts = np.unique(np.delete(values, missing), return_counts=True)
        if (distinct == source).all():
            raise InputError(
                msg(
                    "{name:quote} has no probability other than the training prevalence, so it says nothing about the "
                    "new one.",
                    name=name,
                )
            )
        announce(notes)
        mixture = Mixture(calibration.shift(distinct, source, 0.5), counts)
        text = msg(
            "This assumes that the probabilities were calibrated at a prevalence of {source:percent}, and that only "
            "the prevalence has changed. The interval does not cover a failure of either.",
            source=source,
        )
        notes += (Note("assumes_calibration", text),)
        return PrevalenceEstimate(
            value=mixture.estimate, raw_prevalence=mixture.estimate, positive_rate=None, notes=notes, _basis=mixture
        )

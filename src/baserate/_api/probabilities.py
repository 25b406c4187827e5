"""Entry points for a model in use: moving its probabilities, and estimating the prevalence that it meets."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from baserate._api.inputs import Inputs, announce
from baserate._data.columns import Columns, FileOptions
from baserate._data.rows import NAN_POLICIES, absent, refuse_missing
from baserate._results import checks
from baserate._results.matrix import ConfusionMatrix
from baserate._results.note import Note
from baserate._results.prevalence import AnyPrevalence, PrevalenceEstimate, Setting
from baserate._stats import calibration
from baserate._stats.prevalence import Mixture, Surveyed
from baserate._text.messages import msg, speaking
from baserate.errors import InputError


def _probabilities(columns: Columns, name: str) -> NDArray[np.float64]:
    """A copy of the column, with NaN where it is missing."""
    column = columns.numbers[name]
    values = column.values.astype(np.float64)
    if (missing := absent(column)) is not None:
        values[missing] = np.nan
    outside = (values < 0) | (values > 1)
    for censored in column.censored:
        outside |= values == censored.stand_in
    if outside.any():
        row = int(outside.argmax())
        value = next((c.text for c in column.censored if c.stand_in == values[row]), column.values[row].item())
        raise InputError(
            msg(
                "{name:quote} has {value:quote} at {where}, but a probability is a number between 0 and 1. Give the "
                "predicted probability of the condition.",
                name=name,
                value=value,
                where=columns.where(row),
            )
        )
    return values


def _shifted(columns: Columns, name: str, training_prevalence: float, prevalence: AnyPrevalence) -> NDArray[np.float64]:
    source = checks.share("training_prevalence", training_prevalence, ends=False)
    target = checks.share("prevalence", Setting.of(prevalence).value, ends=False)
    return calibration.shift(_probabilities(columns, name), source, target)


def recalibrate(y_score: Any, *, training_prevalence: float, prevalence: AnyPrevalence) -> NDArray[np.float64]:
    """Shift probabilities from the prevalence that a model was trained at to the one that it meets.

    The ranking is kept, 0 and 1 stay as they are, and a missing probability comes back as NaN.

    Examples:
        >>> br.recalibrate([0, 0.5, 0.9, 1], training_prevalence=0.5, prevalence=0.01).round(3).tolist()
        [0.0, 0.01, 0.083, 1.0]
    """
    inputs = Inputs(None, FileOptions())
    name = inputs.number("y_score", y_score)
    return _shifted(inputs.load(), name, training_prevalence, prevalence)


def recalibrate_file(
    source: str,
    destination: str,
    score: str,
    column: str,
    training_prevalence: float,
    prevalence: float,
    options: FileOptions,
) -> list[Note]:
    """Write `source` again with the shifted probabilities as one more column."""
    from baserate._data.files import append_column

    notes = []

    def compute(columns: Columns) -> NDArray[np.float64]:
        shifted = _shifted(columns, score, training_prevalence, prevalence)
        if missing := int(np.isnan(shifted).sum()):
            text = msg(
                "{name:quote} is missing in {n:# row|# rows}. The new column is empty there.", name=score, n=missing
            )
            notes.append(Note("missing_scores", text))
        return shifted

    return [*append_column(source, destination, score=score, name=column, compute=compute, options=options), *notes]


def estimate_prevalence(test: ConfusionMatrix, *, positives: int, tested: int) -> PrevalenceEstimate:
    """The true prevalence behind a count of positive tests (Rogan and Gladen).

    Args:
        test: The test. If it has counts, the interval includes the uncertainty of its sensitivity and specificity
            (the method "joint"). Otherwise they are taken as known ("exact" or "wilson").
        positives: How many tested positive.
        tested: How many were tested.

    Examples:
        >>> test = br.from_rates(sensitivity=0.9, specificity=0.8)
        >>> br.estimate_prevalence(test, positives=2070, tested=10_000).value
        0.01
    """
    if not isinstance(test, ConfusionMatrix):
        raise InputError(
            msg(
                "test is a {kind}. Pass the result of from_counts, from_rates or at_threshold.",
                kind=type(test).__name__,
            )
        )
    positives, tested = checks.part_of("positives", positives, "tested", tested)
    if not test._cells.cross > 0:
        raise InputError(
            msg(
                "With sensitivity {se:number} and specificity {sp:number}, the test is no better than chance, so its "
                "results say nothing about prevalence. The two must sum to more than 1.",
                se=test._value("sensitivity"),
                sp=test._value("specificity"),
            )
        )
    basis = Surveyed(positives, tested, test._cells, test._study)
    raw = basis.raw
    value = min(max(raw, 0.0), 1.0)
    notes = []
    if value != raw:
        text = msg(
            "The estimate was {raw:percent}, and was clipped to {value:percent}. Chance can cause that, and so can a "
            "sensitivity or specificity that does not hold for these people.",
            raw=raw,
            value=value,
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
                "chosen_threshold",
                msg(
                    "The test's cut-off was chosen from its validation data, and the prevalence's interval does not "
                    "allow for that."
                ),
            )
        )
    announce(tuple(note for note in notes if note.code != "rates_taken_as_known"))
    return PrevalenceEstimate(
        value=value, raw_prevalence=raw, positive_rate=positives / tested, notes=tuple(notes), _basis=basis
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
        values, notes = _probabilities(columns, name), columns.notes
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

"""Entry points that move probabilities to another prevalence."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from baserate._data.columns import Columns, FileOptions
from baserate._data.inputs import Inputs
from baserate._data.missing import MissingValues
from baserate._data.rows import absent
from baserate._results.prevalence import AnyPrevalence, base_rate
from baserate._stats import calibration
from baserate._text import checks
from baserate._text.messages import bad_input, msg, without_options
from baserate._text.note import Note


def probabilities_in(columns: Columns, name: str) -> NDArray[np.float64]:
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
        raise bad_input(
            "{name:quote} has {value:quote} at {where}, but a probability is a number between 0 and 1. Give the "
            "predicted probability of the condition.",
            name=name,
            value=value,
            where=columns.where(row),
        )
    return values


def _shifted(columns: Columns, name: str, training_prevalence: float, prevalence: AnyPrevalence) -> NDArray[np.float64]:
    source = checks.share("training_prevalence", training_prevalence, ends=False)
    target = checks.share("prevalence", base_rate(prevalence).value, ends=False)
    return calibration.shift(probabilities_in(columns, name), source, target)


def recalibrate(y_score: Any, *, training_prevalence: float, prevalence: AnyPrevalence) -> NDArray[np.float64]:
    """Shift probabilities from the prevalence that a model was trained at to the one that it meets.

    The ranking is kept, 0 and 1 stay as they are, and a missing probability comes back as NaN.

    Examples:
        >>> br.recalibrate([0, 0.5, 0.9, 1], training_prevalence=0.5, prevalence=0.01).round(3).tolist()
        [0.0, 0.01, 0.083, 1.0]
    """
    inputs = Inputs(None, FileOptions())
    name = inputs.number("y_score", y_score)
    with without_options():
        return _shifted(inputs.load(), name, training_prevalence, prevalence)


def recalibrate_file(
    source: str,
    destination: str,
    score: str,
    column: str,
    training_prevalence: float,
    prevalence: float,
    missing_values: Any = None,
    **reading: Any,
) -> list[Note]:
    """Write `source` again with the shifted probabilities as one more column."""
    from baserate._data.files import append_column

    notes = []

    def compute(columns: Columns) -> NDArray[np.float64]:
        shifted = _shifted(columns, score, training_prevalence, prevalence)
        if lacking := int(np.isnan(shifted).sum()):
            text = msg(
                "{name:quote} is missing in {n:# row|# rows}. The new column is empty there.", name=score, n=lacking
            )
            notes.append(Note("missing_scores", text))
        return shifted

    options, missing = FileOptions(**reading), MissingValues.of(missing_values)
    read = append_column(
        source, destination, score=score, name=column, compute=compute, options=options, missing=missing
    )
    return [*read, *notes]

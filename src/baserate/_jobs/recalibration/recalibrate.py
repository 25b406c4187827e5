"""Shifting probabilities from one prevalence to another."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from baserate._core.base_rate import AnyPrevalence, as_base_rate
from baserate._core.from_rows import probabilities_in
from baserate._formulas import calibration
from baserate._reading.columns import Columns
from baserate._reading.request import FileOptions
from baserate._reading.sources import Inputs
from baserate._wording import checks
from baserate._wording.messages import without_options


def shifted_column(
    columns: Columns, name: str, training_prevalence: float, prevalence: AnyPrevalence
) -> NDArray[np.float64]:
    source = checks.share("training_prevalence", training_prevalence, ends=False)
    target = checks.share("prevalence", as_base_rate(prevalence).value, ends=False)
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
        return shifted_column(inputs.load(), name, training_prevalence, prevalence)

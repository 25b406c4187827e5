"""Whether probabilities mean what they say at a prevalence."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from baserate._analysis import Confidence, Judged
from baserate._analysis.calibration import BINS, NO_FIT
from baserate._results.prevalence import AnyPrevalence, base_rate
from baserate._results.public import Public
from baserate._results.table import Table, from_columns, from_rows, measure_rows
from baserate._text import checks
from baserate._text.messages import msg, speaking
from baserate._text.note import Note, warn
from baserate.errors import InputWarning, UndefinedMeasureWarning

_NO_BENEFIT = Note(
    "undefined", msg("Net benefit is undefined at a threshold of 1, where a false alarm weighs infinitely much.")
)


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Public[Judged]):
    """Probabilities judged at one prevalence, by reweighting the classes. Every number here moves with prevalence.

    Attributes:
        training_prevalence: The prevalence that the probabilities were shifted from, or None if they were not.

    Examples:
        >>> curve = br.from_scores([1, 1, 0, 1, 0, 0], [0.9, 0.7, 0.6, 0.4, 0.3, 0.1])
        >>> round(curve.calibration().brier, 4)
        0.1533
    """

    training_prevalence: float | None = field(init=False)

    def __post_init__(self) -> None:
        self._expose(training_prevalence=self._inner.training_prevalence)

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value:.6g}" for name, value in self._inner.values.items())
        return f"Calibration({values}, prevalence={self.prevalence:.6g})"

    @property
    def prevalence(self) -> float:
        """The prevalence at which the probabilities are judged."""
        return self._inner.prevalence.value

    @property
    def brier(self) -> float:
        """The mean squared difference between probability and outcome."""
        return self._inner.brier

    @property
    def intercept(self) -> float:
        """a in logit P(condition) = a + b logit(p), fitted together with the slope. 0 is ideal."""
        return self._cautioned(self._inner.line[0])

    @property
    def slope(self) -> float:
        """b in the same fit. 1 is ideal; below 1, the probabilities are too extreme."""
        return self._cautioned(self._inner.line[1])

    @property
    def intercept_in_the_large(self) -> float:
        """a with b held at 1. Below 0, the probabilities overstate the risk."""
        return self._cautioned(self._inner.offset)

    @property
    def notes(self) -> tuple[Note, ...]:
        """Whether the probabilities were shifted first, and any rows that the calibration line leaves out."""
        return self._inner.notes

    def at_prevalence(self, prevalence: AnyPrevalence) -> "Calibration":
        """The same probabilities, judged at another prevalence; and shifted there, if they were shifted here."""
        return Calibration(self._inner.at(base_rate(prevalence)))

    def reliability(self, *, bins: int = BINS, confidence_level: float = 0.95, language: str | None = None) -> Table:
        """The points of a reliability diagram: each bin's mean probability, and its observed risk with limits."""
        with speaking(language):
            confidence = Confidence(checks.level(confidence_level))
            columns = self._inner.reliability(checks.whole("bins", bins, least=1, most=10**8), confidence)
            return from_columns(columns, [self._inner.shift_note])

    def net_benefit(self, thresholds: Iterable[float] | None = None, *, language: str | None = None) -> Table:
        """A decision curve: the net benefit of treating from each risk threshold, beside treating all and none.

        The default thresholds span odds from a tenth of the prevalence's to fifty times them.
        """
        with speaking(language):
            given = np.array([checks.share("thresholds", threshold) for threshold in checks.several(thresholds)])
            notes = [self._inner.shift_note]
            if 1 in given:
                warn(_NO_BENEFIT, UndefinedMeasureWarning)
                notes.append(_NO_BENEFIT)
            return from_columns(self._inner.net_benefit(None if thresholds is None else given), notes)

    def summary(self, *, language: str | None = None) -> Table:
        """The Brier score, the intercepts and the slope, and the notes."""
        with speaking(language):
            return from_rows(measure_rows(self._inner.prevalence, self._inner.values), self._inner.notes_on_values)

    def _cautioned(self, value: float) -> float:
        if math.isnan(value):
            warn(NO_FIT, UndefinedMeasureWarning)
        elif (certainties := self._inner.certainties) and certainties.wrong:
            warn(certainties.note, InputWarning)
        return value

"""Whether probabilities mean what they say at a prevalence."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from baserate._results import checks
from baserate._results.estimate import columns_of
from baserate._results.note import Note, warn
from baserate._results.observed import Observed
from baserate._results.prevalence import AnyPrevalence, Setting
from baserate._results.table import Table, from_columns, from_rows
from baserate._stats import calibration, table_intervals
from baserate._stats.calibration import Forecasts
from baserate._stats.measures import Cells
from baserate._stats.tally import Steps, Study, Tally
from baserate._text.messages import Option, msg, speaking
from baserate.errors import InputError, InputWarning, UndefinedMeasureWarning

_NAMES = ("brier", "intercept", "slope", "intercept_in_the_large")
_NO_FIT = Note(
    "undefined",
    msg(
        "The calibration line has no finite fit: among the probabilities strictly between 0 and 1, the two classes do "
        "not overlap."
    ),
)
_NO_BENEFIT = Note(
    "undefined", msg("Net benefit is undefined at a threshold of 1, where a false alarm weighs infinitely much.")
)


def one_class_note(prevalence: float) -> Note:
    text = msg("Calibration is undefined at a prevalence of {p:percent}, where there is only one class.", p=prevalence)
    return Note("undefined", text, prevalence=prevalence)


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """Probabilities judged at one prevalence, by reweighting the classes. Every number here moves with prevalence.

    Attributes:
        training_prevalence: The prevalence that the probabilities were shifted from, or None if they were not shifted.

    Examples:
        >>> curve = br.from_scores([1, 1, 0, 1, 0, 0], [0.9, 0.7, 0.6, 0.4, 0.3, 0.1])
        >>> round(curve.calibration().brier, 4)
        0.1533
    """

    _observed: Observed = field(repr=False)
    _setting: Setting
    training_prevalence: float | None

    @classmethod
    def _of(cls, observed: Observed, setting: Setting, training_prevalence: float | None) -> "Calibration":
        observed.rows(msg("Calibration"))
        if observed.scale.lower_is_positive:
            raise InputError(
                msg(
                    "Calibration needs probabilities of the condition, but {option} was given. Use 1 minus the score.",
                    option=Option("lower_is_positive"),
                )
            )
        if observed.scale.censored:
            raise InputError(
                msg(
                    "Calibration needs exact probabilities, but some are only {text:quote}. Give their values.",
                    text=observed.scale.censored[0].text,
                )
            )
        levels = observed.everywhere.levels
        if not 0 <= levels[-1] <= levels[0] <= 1:
            raise InputError(
                msg(
                    "Calibration needs probabilities between 0 and 1, but the scores run from {low:exact} to "
                    "{high:exact}. Give the predicted probability of the condition.",
                    low=levels[-1].item(),
                    high=levels[0].item(),
                )
            )
        if training_prevalence is not None:
            training_prevalence = checks.share("training_prevalence", training_prevalence, ends=False)
        return cls(observed, setting, training_prevalence).at_prevalence(setting)

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value:.6g}" for name, value in self._values().items())
        return f"Calibration({values}, prevalence={self.prevalence:.6g})"

    @property
    def prevalence(self) -> float:
        """The prevalence at which the probabilities are judged."""
        return self._setting.value

    @property
    def brier(self) -> float:
        """The mean squared difference between probability and outcome."""
        return self._forecasts.brier()

    @property
    def intercept(self) -> float:
        """a in logit P(condition) = a + b logit(p), fitted together with the slope. 0 is ideal."""
        return self._cautioned(self._line[0])

    @property
    def slope(self) -> float:
        """b in the same fit. 1 is ideal; below 1, the probabilities are too extreme."""
        return self._cautioned(self._line[1])

    @property
    def intercept_in_the_large(self) -> float:
        """a with b held at 1. Below 0, the probabilities overstate the risk."""
        return self._cautioned(self._offset)

    @property
    def notes(self) -> tuple[Note, ...]:
        """Whether the probabilities were shifted first, and any rows that the calibration line leaves out."""
        return (self._shift_note, *self._left_out[0])

    @property
    def _shift_note(self) -> Note:
        if self.training_prevalence is None:
            text = msg(
                "The probabilities were judged as they are, not shifted. To shift them first, pass {option}.",
                option=Option("training_prevalence"),
            )
            return Note("not_shifted", text)
        text = msg(
            "The probabilities were shifted from a prevalence of {source:percent} to {target:percent} before they "
            "were judged.",
            source=self.training_prevalence,
            target=self.prevalence,
        )
        return Note("shifted", text, prevalence=self.prevalence)

    def at_prevalence(self, prevalence: AnyPrevalence | Setting) -> "Calibration":
        """The same probabilities, judged at another prevalence; and shifted there, if they were shifted here."""
        setting = Setting.of(prevalence)
        checks.share("prevalence", setting.value, ends=False)
        return replace(self, _setting=setting)

    def reliability(self, *, bins: int = 10, confidence_level: float = 0.95, language: str | None = None) -> Table:
        """The points of a reliability diagram: each bin's mean probability, and its observed risk with limits."""
        tally, forecasts, level = self._tally, self._forecasts, checks.level(confidence_level)
        edges = calibration.bin_edges(tally.steps, checks.whole("bins", bins, least=1, most=10**8))
        people = forecasts.positive + forecasts.negative
        predicted = np.add.reduceat(people * forecasts.probabilities, edges[:-1]) / np.add.reduceat(people, edges[:-1])

        def in_bin(steps: Steps) -> Cells:
            tp, fp = np.diff(steps.tp[edges]).astype(float), np.diff(steps.fp[edges]).astype(float)
            return Cells(tp, fp, steps.positive - tp, steps.negative - fp)

        # The risk in a bin is the PPV of a test that flags that bin alone.
        study = Study(in_bin(tally.steps), in_bin(tally.squares) if tally.squares else None)
        method = table_intervals.methods("ppv", self._setting.cohort)[0]
        risk = table_intervals.interval(study, "ppv", self._setting.limits(level, 0), level, method)
        columns = {"predicted": predicted, "observed": risk.value, "low": risk.low, "high": risk.high}
        with speaking(language):
            return from_columns({key: column[::-1] for key, column in columns.items()}, [self._shift_note])

    def net_benefit(self, thresholds: Iterable[float] | None = None, *, language: str | None = None) -> Table:
        """A decision curve: the net benefit of treating from each risk threshold, beside treating all and none.

        The default thresholds span odds from a tenth of the prevalence's to fifty times them.
        """
        if thresholds is None:
            odds = self.prevalence / (1 - self.prevalence)
            odds_grid = np.geomspace(odds / 10, min(odds * 50, max(9, 2 * odds)), 60)
            cuts = np.unique([float(f"{min(o / (1 + o), 0.999):.3g}") for o in odds_grid])
        else:
            cuts = np.array([checks.share("thresholds", threshold) for threshold in checks.several(thresholds)])
        # Unshifted probabilities meet a threshold in their own float type, as everywhere else.
        own_type = (
            self._tally.levels.dtype if self._tally.levels.dtype.kind == "f" and not self.training_prevalence else float
        )
        columns = {
            "threshold": cuts,
            "net_benefit": self._forecasts.net_benefit(cuts, cuts.astype(own_type).astype(float)),
            "net_benefit_all": calibration.net_benefit(self.prevalence, 1 - self.prevalence, cuts),
            "net_benefit_none": np.zeros(len(cuts)),
        }
        with speaking(language):
            if 1 not in cuts:
                return from_columns(columns, [self._shift_note])
            warn(_NO_BENEFIT, UndefinedMeasureWarning)
            return from_columns(columns, [self._shift_note, _NO_BENEFIT])

    def summary(self, *, language: str | None = None) -> Table:
        """The Brier score, the intercepts and the slope, and the notes."""
        with speaking(language):
            rows = [
                {**self._setting.columns, "measure": name, **columns_of(value)}
                for name, value in self._values().items()
            ]
            return from_rows(rows, self._all_notes())

    def _values(self) -> dict[str, float]:
        return dict(zip(_NAMES, (self.brier, *self._line, self._offset), strict=True))

    def _all_notes(self) -> list[Note]:
        return [*self.notes, *([_NO_FIT] if math.isnan(self._line[1]) else [])]

    def _cautioned(self, value: float) -> float:
        notes, wrong = self._left_out
        if math.isnan(value):
            warn(_NO_FIT, UndefinedMeasureWarning)
        elif wrong:
            warn(notes[0], InputWarning)
        return value

    @property
    def _tally(self) -> Tally:
        return self._observed.everywhere

    @cached_property
    def _left_out(self) -> tuple[list[Note], int]:
        """A note on the rows whose probability is exactly 0 or 1, and how many of those were wrong."""
        ones, zeros = (self._tally.levels[self._forecasts.probabilities == end] for end in (1, 0))
        if not len(ones) and not len(zeros):
            return [], 0
        (right_ones, wrong_zeros), (wrong_ones, right_zeros) = (
            [sample.take(np.isin(sample.scores, certain)).rows for certain in (ones, zeros)]
            for sample in self._observed.rows(msg("Calibration"))
        )
        wrong = wrong_ones + wrong_zeros
        text = msg(
            "The calibration slope and intercepts leave out {n:# row|# rows} with a probability of exactly 0 or 1, "
            "which has no logit. The probability was wrong in {wrong:count} of them. The other results use every row.",
            n=right_ones + right_zeros + wrong,
            wrong=wrong,
        )
        return [Note("certain_probabilities", text)], wrong

    @cached_property
    def _forecasts(self) -> Forecasts:
        probabilities = self._tally.levels.astype(float)
        if self.training_prevalence is not None:
            probabilities = calibration.shift(probabilities, self.training_prevalence, self.prevalence)
        return Forecasts.at(probabilities, self._tally.steps, self.prevalence)

    @cached_property
    def _line(self) -> tuple[float, float]:
        return self._forecasts.fit(with_slope=True)

    @cached_property
    def _offset(self) -> float:
        return self._forecasts.fit(with_slope=False)[0]

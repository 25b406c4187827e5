"""Whether probabilities mean what they say at a prevalence."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from baserate._core.base_rate import AnyPrevalence, BaseRate, as_base_rate
from baserate._core.estimate import Confidence
from baserate._core.evidence.sampled import SampledScore, require_sample
from baserate._core.evidence.score import Evidence
from baserate._core.results.display import Result, Table, measure_rows, table_of_columns, table_of_rows
from baserate._core.results.names import CALIBRATION_MEASURES
from baserate._formulas import calibration
from baserate._formulas.calibration import Forecasts
from baserate._formulas.parallel import Array
from baserate._formulas.tally import Tally
from baserate._wording import checks
from baserate._wording.messages import Note, Option, bad_input, msg, speaking, warn
from baserate.errors import InputWarning, UndefinedMeasureWarning

BINS = 10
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


@dataclass(frozen=True)
class _CertainRows:
    """The rows whose probability is exactly 0 or 1, and how many of those were wrong."""

    rows: int
    wrong: int

    @property
    def note(self) -> Note:
        text = msg(
            "The calibration slope and intercepts leave out {n:# row|# rows} with a probability of exactly 0 or 1, "
            "which has no logit. The probability was wrong in {wrong:count} of them. The other results use every row.",
            n=self.rows,
            wrong=self.wrong,
        )
        return Note("certain_probabilities", text)


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Result):
    """Probabilities judged at one prevalence, by reweighting the classes. Every number here moves with prevalence.

    Attributes:
        training_prevalence: The prevalence that the probabilities were shifted from, or None if they were not.

    Examples:
        >>> curve = br.from_scores([1, 1, 0, 1, 0, 0], [0.9, 0.7, 0.6, 0.4, 0.3, 0.1])
        >>> round(curve.calibration().brier, 4)
        0.1533
    """

    _documented = """
        training_prevalence prevalence brier intercept slope intercept_in_the_large notes at_prevalence reliability
        net_benefit summary
    """

    evidence: SampledScore
    base_rate: BaseRate
    training_prevalence: float | None

    def __post_init__(self) -> None:
        checks.share("prevalence", self.base_rate.value, ends=False)

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value:.6g}" for name, value in self.values.items())
        return f"Calibration({values}, prevalence={self.prevalence:.6g})"

    @property
    def prevalence(self) -> float:
        """The prevalence at which the probabilities are judged."""
        return self.base_rate.value

    @property
    def brier(self) -> float:
        """The mean squared difference between probability and outcome."""
        return self._forecasts.brier()

    @property
    def intercept(self) -> float:
        """a in logit P(condition) = a + b logit(p), fitted together with the slope. 0 is ideal."""
        return self._with_warnings(self._intercept_and_slope[0])

    @property
    def slope(self) -> float:
        """b in the same fit. 1 is ideal; below 1, the probabilities are too extreme."""
        return self._with_warnings(self._intercept_and_slope[1])

    @property
    def intercept_in_the_large(self) -> float:
        """a with b held at 1. Below 0, the probabilities overstate the risk."""
        return self._with_warnings(self._intercept_in_the_large)

    @property
    def notes(self) -> tuple[Note, ...]:
        """Whether the probabilities were shifted first, and any rows that the calibration line leaves out."""
        return (self._shift_note, self._certain_rows.note) if self._certain_rows else (self._shift_note,)

    def at_prevalence(self, prevalence: AnyPrevalence) -> "Calibration":
        """The same probabilities, judged at another prevalence; and shifted there, if they were shifted here."""
        return replace(self, base_rate=as_base_rate(prevalence))

    def reliability(self, *, bins: int = BINS, confidence_level: float = 0.95, language: str | None = None) -> Table:
        """The points of a reliability diagram: each bin's mean probability, and its observed risk with limits."""
        with speaking(language):
            confidence = Confidence(checks.level(confidence_level))
            columns = self.reliability_columns(checks.whole("bins", bins, least=1, most=10**8), confidence)
            return table_of_columns(columns, [self._shift_note])

    def net_benefit(self, thresholds: Iterable[float] | None = None, *, language: str | None = None) -> Table:
        """A decision curve: the net benefit of treating from each risk threshold, beside treating all and none.

        The default thresholds span odds from a tenth of the prevalence's to fifty times them.
        """
        with speaking(language):
            given = np.array([checks.share("thresholds", threshold) for threshold in checks.several(thresholds)])
            notes = [self._shift_note]
            if 1 in given:
                warn(_NO_BENEFIT, UndefinedMeasureWarning)
                notes.append(_NO_BENEFIT)
            return table_of_columns(self.net_benefit_columns(None if thresholds is None else given), notes)

    def summary(self, *, language: str | None = None) -> Table:
        """The Brier score, the intercepts and the slope, and the notes."""
        with speaking(language):
            return table_of_rows(measure_rows(self.base_rate, self.values), self.notes_on_values)

    # The rest is for the package's own use.

    def _with_warnings(self, value: float) -> float:
        if math.isnan(value):
            warn(_NO_FIT, UndefinedMeasureWarning)
        elif (certain := self._certain_rows) and certain.wrong:
            warn(certain.note, InputWarning)
        return value

    @property
    def _tally(self) -> Tally:
        return self.evidence.counted.everywhere

    @property
    def distinct_scores(self) -> int:
        return self._tally.steps.size

    @cached_property
    def _forecasts(self) -> Forecasts:
        probabilities = self._tally.levels.astype(float)
        if self.training_prevalence is not None:
            probabilities = calibration.shift(probabilities, self.training_prevalence, self.base_rate.value)
        return Forecasts.at(probabilities, self._tally.steps, self.evidence.among_decided(self.base_rate).value)

    @cached_property
    def _intercept_and_slope(self) -> tuple[float, float]:
        return self._forecasts.fit(with_slope=True)

    @cached_property
    def _intercept_in_the_large(self) -> float:
        return self._forecasts.fit(with_slope=False)[0]

    @property
    def values(self) -> dict[str, float]:
        values = self.brier, *self._intercept_and_slope, self._intercept_in_the_large
        return dict(zip(CALIBRATION_MEASURES, values, strict=True))

    @cached_property
    def _certain_rows(self) -> _CertainRows | None:
        ones, zeros = (self._tally.levels[self._forecasts.probabilities == end] for end in (1, 0))
        if not len(ones) and not len(zeros):
            return None
        (right_ones, wrong_zeros), (wrong_ones, right_zeros) = (
            [side.take(np.isin(side.scores, certain)).rows for certain in (ones, zeros)]
            for side in self.evidence.counted.rows(msg("Calibration"))
        )
        return _CertainRows(right_ones + right_zeros + wrong_ones + wrong_zeros, wrong_ones + wrong_zeros)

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
            target=self.base_rate.value,
        )
        return Note("shifted", text, prevalence=self.base_rate.value)

    @property
    def notes_on_values(self) -> tuple[Note, ...]:
        return (*self.notes, _NO_FIT) if math.isnan(self._intercept_and_slope[1]) else self.notes

    def reliability_columns(self, bins: int, confidence: Confidence) -> dict[str, Array]:
        """Each bin's mean probability, and its observed risk with limits."""
        forecasts, edges = self._forecasts, calibration.bin_edges(self._tally.steps, bins)
        people = forecasts.positive + forecasts.negative
        predicted = np.add.reduceat(people * forecasts.probabilities, edges[:-1]) / np.add.reduceat(people, edges[:-1])
        # The risk in a bin is the PPV of a test that flags that bin alone.
        table = self.evidence.table_of(self._tally.between(edges))
        risk = table.interval("ppv", self.base_rate, Confidence(confidence.level)).limits
        columns = {"predicted": predicted, "observed": risk.value, "low": risk.low, "high": risk.high}
        return {key: np.broadcast_to(column, predicted.shape)[::-1] for key, column in columns.items()}

    def chart_rows(self, confidence: Confidence, *, intervals: bool) -> Iterator[dict[str, Any]]:
        """The points of the reliability diagram and of the decision curve, as rows of measures."""
        bins, benefits = self.reliability_columns(BINS, confidence), self.net_benefit_columns()
        design = self.evidence.design
        method = design.method_name(design.table_methods("ppv", self.base_rate.from_sample)[0])
        points = zip(*(column.tolist() for column in bins.values()), strict=True)
        for i, (predicted, observed, low, high) in enumerate(points, 1):
            yield {"measure": "predicted", "value": predicted, "bin": i}
            limits = {"low": low, "high": high, "confidence_level": confidence.level, "method": method}
            yield {"measure": "observed", "value": observed, "bin": i, **(limits if intervals else {})}
        for name in ("net_benefit", "net_benefit_all"):
            for threshold, value in zip(benefits["threshold"].tolist(), benefits[name].tolist(), strict=True):
                yield {"measure": name, "value": value, "risk_threshold": threshold}

    def net_benefit_columns(self, thresholds: Array | None = None) -> dict[str, Array]:
        prevalence, levels = self.base_rate.value, self._tally.levels
        if thresholds is None:
            odds = prevalence / (1 - prevalence)
            grid = np.geomspace(odds / 10, min(odds * 50, max(9, 2 * odds)), 60)
            thresholds = np.unique([float(f"{min(o / (1 + o), 0.999):.3g}") for o in grid])
        # Unshifted probabilities are compared with a threshold in their own float type, as all scores are.
        own_type = levels.dtype if levels.dtype.kind == "f" and not self.training_prevalence else float
        benefit = self._forecasts.net_benefit(thresholds, thresholds.astype(own_type).astype(float))
        return {
            "threshold": thresholds,
            "net_benefit": benefit * self.evidence.decided_share(self.base_rate),
            "net_benefit_all": calibration.net_benefit(prevalence, 1 - prevalence, thresholds),
            "net_benefit_none": np.zeros(len(thresholds)),
        }


def _require_probabilities(evidence: SampledScore) -> None:
    evidence.counted.rows(msg("Calibration"))
    if evidence.scale.lower_is_positive:
        raise bad_input(
            "Calibration needs probabilities of the condition, but {option} was given. Use 1 minus the score.",
            option=Option("lower_is_positive"),
        )
    if evidence.scale.grades:
        raise bad_input("Calibration needs probabilities, but the scores are grades. Give each grade's risk.")
    if evidence.scale.censored:
        raise bad_input(
            "Calibration needs exact probabilities, but some are only {text:quote}. Give their values.",
            text=evidence.scale.censored[0].text,
        )
    levels = evidence.counted.everywhere.levels
    if not 0 <= levels[-1] <= levels[0] <= 1:
        raise bad_input(
            "Calibration needs probabilities between 0 and 1, but the scores run from {low:exact} to "
            "{high:exact}. Give the predicted probability of the condition.",
            low=levels[-1].item(),
            high=levels[0].item(),
        )


def calibration_of(evidence: Evidence, prevalence: BaseRate, training_prevalence: float | None) -> Calibration:
    sample = require_sample(evidence, msg("An assumed curve has no probabilities to judge. Give labels and scores."))
    _require_probabilities(sample)
    if training_prevalence is not None:
        training_prevalence = checks.share("training_prevalence", training_prevalence, ends=False)
    return Calibration(sample, prevalence, training_prevalence)

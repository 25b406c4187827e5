"""Probabilities, judged at one prevalence."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from baserate._analysis.curve import CurveAt
from baserate._evidence.base_rate import BaseRate
from baserate._evidence.estimate import Confidence
from baserate._evidence.sampled import Sampled
from baserate._stats import calibration
from baserate._stats.blocks import Array
from baserate._stats.calibration import Forecasts
from baserate._stats.tally import Tally
from baserate._text import checks
from baserate._text.messages import Option, bad_input, msg
from baserate._text.note import Note

CALIBRATION_MEASURES = ("brier", "intercept", "slope", "intercept_in_the_large")
BINS = 10
NO_FIT = Note(
    "undefined",
    msg(
        "The calibration line has no finite fit: among the probabilities strictly between 0 and 1, the two classes do "
        "not overlap."
    ),
)


def _require_probabilities(evidence: Sampled) -> None:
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


@dataclass(frozen=True)
class Certainties:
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


@dataclass(frozen=True, eq=False)
class Judged:
    evidence: Sampled
    prevalence: BaseRate
    training_prevalence: float | None

    @classmethod
    def of(cls, curve: CurveAt, training_prevalence: float | None) -> "Judged":
        evidence = curve.evidence.sampled(
            msg("An assumed curve has no probabilities to judge. Give labels and scores.")
        )
        _require_probabilities(evidence)
        if training_prevalence is not None:
            training_prevalence = checks.share("training_prevalence", training_prevalence, ends=False)
        return cls(evidence, curve.prevalence, training_prevalence).at(curve.prevalence)

    def at(self, prevalence: BaseRate) -> "Judged":
        checks.share("prevalence", prevalence.value, ends=False)
        return replace(self, prevalence=prevalence)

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
            probabilities = calibration.shift(probabilities, self.training_prevalence, self.prevalence.value)
        return Forecasts.at(probabilities, self._tally.steps, self.evidence.among_decided(self.prevalence).value)

    @property
    def brier(self) -> float:
        return self._forecasts.brier()

    @cached_property
    def line(self) -> tuple[float, float]:
        return self._forecasts.fit(with_slope=True)

    @cached_property
    def offset(self) -> float:
        return self._forecasts.fit(with_slope=False)[0]

    @property
    def values(self) -> dict[str, float]:
        return dict(zip(CALIBRATION_MEASURES, (self.brier, *self.line, self.offset), strict=True))

    @cached_property
    def certainties(self) -> Certainties | None:
        ones, zeros = (self._tally.levels[self._forecasts.probabilities == end] for end in (1, 0))
        if not len(ones) and not len(zeros):
            return None
        (right_ones, wrong_zeros), (wrong_ones, right_zeros) = (
            [side.take(np.isin(side.scores, certain)).rows for certain in (ones, zeros)]
            for side in self.evidence.counted.rows(msg("Calibration"))
        )
        return Certainties(right_ones + right_zeros + wrong_ones + wrong_zeros, wrong_ones + wrong_zeros)

    @property
    def shift_note(self) -> Note:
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
            target=self.prevalence.value,
        )
        return Note("shifted", text, prevalence=self.prevalence.value)

    @property
    def notes(self) -> tuple[Note, ...]:
        return (self.shift_note, self.certainties.note) if self.certainties else (self.shift_note,)

    @property
    def notes_on_values(self) -> tuple[Note, ...]:
        return (*self.notes, NO_FIT) if math.isnan(self.line[1]) else self.notes

    def reliability(self, bins: int, confidence: Confidence) -> dict[str, Array]:
        """Each bin's mean probability, and its observed risk with limits."""
        forecasts, edges = self._forecasts, calibration.bin_edges(self._tally.steps, bins)
        people = forecasts.positive + forecasts.negative
        predicted = np.add.reduceat(people * forecasts.probabilities, edges[:-1]) / np.add.reduceat(people, edges[:-1])
        # The risk in a bin is the PPV of a test that flags that bin alone.
        table = self.evidence.table_of(self._tally.between(edges))
        risk = table.interval("ppv", self.prevalence, Confidence(confidence.level)).limits
        columns = {"predicted": predicted, "observed": risk.value, "low": risk.low, "high": risk.high}
        return {key: np.broadcast_to(column, predicted.shape)[::-1] for key, column in columns.items()}

    def chart_rows(self, confidence: Confidence, *, intervals: bool) -> Iterator[dict[str, Any]]:
        """The points of the reliability diagram and of the decision curve, as rows of measures."""
        bins, benefits = self.reliability(BINS, confidence), self.net_benefit()
        method = self.evidence.design.table_methods("ppv", self.prevalence.cohort)[0]
        for i, (predicted, *observed) in enumerate(zip(*(each.tolist() for each in bins.values()), strict=True), 1):
            yield {"measure": "predicted", "value": predicted, "bin": i}
            limits = dict(
                zip(
                    ("low", "high", "confidence_level", "method"),
                    (*observed[1:], confidence.level, method),
                    strict=True,
                )
            )
            yield {"measure": "observed", "value": observed[0], "bin": i, **(limits if intervals else {})}
        for name in ("net_benefit", "net_benefit_all"):
            for threshold, value in zip(benefits["threshold"].tolist(), benefits[name].tolist(), strict=True):
                yield {"measure": name, "value": value, "risk_threshold": threshold}

    def net_benefit(self, thresholds: Array | None = None) -> dict[str, Array]:
        prevalence, levels = self.prevalence.value, self._tally.levels
        if thresholds is None:
            odds = prevalence / (1 - prevalence)
            grid = np.geomspace(odds / 10, min(odds * 50, max(9, 2 * odds)), 60)
            thresholds = np.unique([float(f"{min(o / (1 + o), 0.999):.3g}") for o in grid])
        # Unshifted probabilities meet a threshold in their own float type, as everywhere else.
        own_type = levels.dtype if levels.dtype.kind == "f" and not self.training_prevalence else float
        benefit = self._forecasts.net_benefit(thresholds, thresholds.astype(own_type).astype(float))
        return {
            "threshold": thresholds,
            "net_benefit": benefit * self.evidence.decided_share(self.prevalence),
            "net_benefit_all": calibration.net_benefit(prevalence, 1 - prevalence, thresholds),
            "net_benefit_none": np.zeros(len(thresholds)),
        }

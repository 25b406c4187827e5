"""Whether probabilities mean what they say at a prevalence."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from baserate._core.base_rate import AnyPrevalence, BaseRate, as_base_rate
from baserate._core.estimate import Confidence, Estimate, Estimates, notes_of
from baserate._core.evidence.probabilities import CALIBRATION_MEASURES, FITTED, Probabilities, require_probabilities
from baserate._core.evidence.sampled import SampledScore, require_sample
from baserate._core.evidence.score import Evidence
from baserate._core.results import display
from baserate._core.results.display import Result, Table, measure_rows, table_of_columns, table_of_rows
from baserate._core.results.names import CalibrationName
from baserate._formulas import calibration
from baserate._formulas.parallel import Array
from baserate._wording import checks, numbers
from baserate._wording.blocks import Grid
from baserate._wording.labels import label, with_interval
from baserate._wording.messages import Note, Option, msg, speaking, warn
from baserate.errors import InputWarning, UndefinedMeasureWarning

BINS = 10
_NO_FIT = Note(
    "undefined",
    msg(
        "The calibration line has no finite fit: the probabilities strictly between 0 and 1 are all the same, or do "
        "not overlap between the two classes."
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
            "The calibration slope, intercept and curve leave out {n:# probability|# probabilities} of exactly 0 or 1, "
            "which have no logit. Of those, {wrong:count} were wrong. The other results include them.",
            n=self.rows,
            wrong=self.wrong,
        )
        return Note("certain_probabilities", text)


def benefit_grid(columns: dict[str, Array], level: float | None) -> Grid:
    """Lay out `Calibration.net_benefit_columns`."""
    heading = display.heading_with_interval(label("net_benefit"), level)
    rows = [[str(label("risk_threshold")), heading, str(label("net_benefit_all"))]]
    for threshold, benefit, of_all, _, *limits in zip(*(each.tolist() for each in columns.values()), strict=True):
        texts = with_interval("net_benefit", benefit, *limits), with_interval("net_benefit", of_all)
        rows.append([numbers.percent(threshold), *texts])
    return Grid.filled(rows)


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
        training_prevalence prevalence intercept_in_the_large slope observed_over_expected brier intercept notes
        at_prevalence interval reliability smooth net_benefit summary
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
    def intercept_in_the_large(self) -> float:
        """The intercept that validations report: a in logit P(condition) = a + logit(p). Below 0, p is too high."""
        return self._with_warnings("intercept_in_the_large")

    @property
    def slope(self) -> float:
        """b in logit P(condition) = a + b logit(p). 1 is ideal; below 1, the probabilities are too extreme."""
        return self._with_warnings("slope")

    @property
    def observed_over_expected(self) -> float:
        """The prevalence over the mean probability. 1 is ideal; below 1, the probabilities overstate the risk."""
        return float(self.probabilities.forecasts.observed_over_expected())

    @property
    def brier(self) -> float:
        """The mean squared difference between probability and outcome."""
        return float(self.probabilities.forecasts.brier())

    @property
    def intercept(self) -> float:
        """a, fitted together with the slope. It is the miscalibration at a probability of one half only."""
        return self._with_warnings("intercept")

    @property
    def notes(self) -> tuple[Note, ...]:
        """Whether the probabilities were shifted first, and any rows that the calibration line leaves out."""
        return (self._shift_note, self._certain_rows.note) if self._certain_rows else (self._shift_note,)

    def at_prevalence(self, prevalence: AnyPrevalence) -> "Calibration":
        """The same probabilities, judged at another prevalence; and shifted there, if they were shifted here."""
        return replace(self, base_rate=as_base_rate(prevalence))

    def interval(
        self, measure: CalibrationName, *, confidence_level: float = 0.95, method: str | None = None, seed: int = 0
    ) -> Estimate:
        """A measure with its confidence interval.

        Args:
            measure: "intercept_in_the_large", "slope", "observed_over_expected", "brier" or "intercept".
            confidence_level: The nominal coverage.
            method: "dirichlet"; or "wald", for the slope and intercepts of a plain sample at its own prevalence. There
                the default is "wald", unless the data vary more than the line allows.
            seed: For the draws.
        """
        name = checks.choice("measure", measure, CALIBRATION_MEASURES)
        confidence = Confidence.of(confidence_level, method, seed)
        confidence.require(self.probabilities.methods(name))
        self._with_warnings(name)
        return self.probabilities.estimate(name, confidence)

    def reliability(self, *, bins: int = BINS, confidence_level: float = 0.95, language: str | None = None) -> Table:
        """The points of a reliability diagram: each bin's mean probability, and its observed risk with limits."""
        with speaking(language):
            confidence = Confidence(checks.level(confidence_level))
            columns = self.reliability_columns(checks.whole("bins", bins, least=1, most=10**8), confidence)
            return table_of_columns(columns, [self._shift_note])

    def smooth(self, *, confidence_level: float = 0.95, seed: int = 0, language: str | None = None) -> Table:
        """The smooth calibration curve: the observed risk at 50 probabilities, with pointwise limits."""
        with speaking(language):
            columns = self.probabilities.smooth(Confidence.of(confidence_level, None, seed))
            return table_of_columns(columns, self.notes_on_values)

    def net_benefit(
        self, thresholds: Iterable[float] | None = None, *, confidence_level: float = 0.95, language: str | None = None
    ) -> Table:
        """A decision curve: the net benefit of treating from each risk threshold, beside treating all and none.

        `low` and `high` are its limits. The default thresholds span odds from a tenth of the prevalence's to fifty
        times them.
        """
        with speaking(language):
            given = np.array([checks.share("thresholds", threshold) for threshold in checks.several(thresholds)])
            notes, confidence = [self._shift_note, *self.evidence.cautions], Confidence(checks.level(confidence_level))
            if 1 in given:
                warn(_NO_BENEFIT, UndefinedMeasureWarning)
                notes.append(_NO_BENEFIT)
            columns = self.net_benefit_columns(self.risk_thresholds() if thresholds is None else given, confidence)
            return table_of_columns(columns, notes, [benefit_grid(columns, confidence.level)] if len(given) else ())

    def summary(self, *, confidence_level: float = 0.95, seed: int = 0, language: str | None = None) -> Table:
        """Every measure with its interval, and the notes."""
        with speaking(language):
            found = self.estimates(CALIBRATION_MEASURES, Confidence.of(confidence_level, None, seed))
            return table_of_rows(measure_rows(self.base_rate, found), self.notes_on(found))

    # The rest is for the package's own use.

    @cached_property
    def probabilities(self) -> Probabilities:
        return Probabilities(self.evidence, self.base_rate, self.training_prevalence)

    @property
    def values(self) -> dict[str, float]:
        return self.probabilities.values

    @property
    def methods(self) -> list[str]:
        return [method for name in CALIBRATION_MEASURES for method in self.probabilities.methods(name)]

    def estimates(self, names: Iterable[str], confidence: Confidence | None) -> Estimates:
        estimate = self.probabilities.estimate
        return {name: estimate(name, confidence) if confidence else self.values[name] for name in names}

    def _with_warnings(self, name: str) -> float:
        if math.isnan(value := self.values[name]):
            warn(_NO_FIT, UndefinedMeasureWarning)
        elif name in FITTED and (certain := self._certain_rows) and certain.wrong:
            warn(certain.note, InputWarning)
        return value

    @cached_property
    def _certain_rows(self) -> _CertainRows | None:
        levels, probabilities = self.probabilities.tally.levels, self.probabilities.forecasts.probabilities
        ones, zeros = (levels[probabilities == end] for end in (1, 0))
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
        return (*self.notes, _NO_FIT) if math.isnan(self.values["slope"]) else self.notes

    def notes_on(self, found: Estimates) -> list[Note]:
        return [*self.notes_on_values, *(note for each in found.values() for note in notes_of(each))]

    def bin_shares(self, bins: int) -> Array:
        """Each bin's share of the people, from the lowest probability."""
        forecasts, edges = self.probabilities.forecasts, calibration.bin_edges(self.probabilities.tally.steps, bins)
        return np.add.reduceat(forecasts.positive + forecasts.negative, edges[:-1])[::-1]

    def reliability_columns(self, bins: int, confidence: Confidence) -> dict[str, Array]:
        """Each bin's mean probability, and its observed risk with limits."""
        tally, forecasts = self.probabilities.tally, self.probabilities.forecasts
        edges, people = calibration.bin_edges(tally.steps, bins), forecasts.positive + forecasts.negative
        predicted = np.add.reduceat(people * forecasts.probabilities, edges[:-1]) / np.add.reduceat(people, edges[:-1])
        # The risk in a bin is the PPV of a test that flags that bin alone.
        table = self.evidence.table_of(tally.between(edges))
        risk = table.interval("ppv", self.base_rate, Confidence(confidence.level)).limits
        columns = {"predicted": predicted, "observed": risk.value, "low": risk.low, "high": risk.high}
        return {key: np.broadcast_to(column, predicted.shape)[::-1] for key, column in columns.items()}

    def risk_thresholds(self, named: Sequence[float] = ()) -> Array:
        """Return the thresholds of a decision curve, which include the `named` ones."""
        odds = self.base_rate.value / (1 - self.base_rate.value)
        grid = np.geomspace(odds / 10, min(odds * 50, max(9, 2 * odds)), 60)
        return np.unique([*(float(f"{min(o / (1 + o), 0.999):.3g}") for o in grid), *named])

    def net_benefit_columns(self, thresholds: Array, confidence: Confidence | None = None) -> dict[str, Array]:
        prevalence, benefit = self.base_rate.value, self.probabilities.net_benefit(thresholds, confidence)
        return {
            "threshold": thresholds,
            "net_benefit": benefit.value,
            "net_benefit_all": calibration.net_benefit(prevalence, 1 - prevalence, thresholds),
            "net_benefit_none": np.zeros(len(thresholds)),
            **({"low": benefit.low, "high": benefit.high} if confidence else {}),
        }

    def chart_rows(
        self, named: Sequence[float], confidence: Confidence, *, intervals: bool
    ) -> Iterator[dict[str, Any]]:
        """The points of the reliability diagram, the smooth curve and the decision curve, as rows of measures."""
        design, wanted = self.evidence.design, confidence if intervals else None
        of_bins = design.method_name(design.table_methods("ppv", self.base_rate.from_sample)[0])

        def rows(columns: dict[str, Array], key: str, measure: str, method: str | None) -> Iterator[dict[str, Any]]:
            for i, value in enumerate(columns[key].tolist()):
                row = {"measure": measure, "value": value}
                if intervals and method:
                    row |= {end: float(columns[end][i]) for end in ("low", "high")}
                    row |= {"confidence_level": confidence.level, "method": method}
                yield row

        for columns, suffix, method in (
            (self.reliability_columns(BINS, confidence), "", of_bins),
            (self.probabilities.smooth(wanted), "_smooth", "dirichlet"),
        ):
            both = (rows(columns, key, key + suffix, how) for key, how in (("predicted", None), ("observed", method)))
            for i, pair in enumerate(zip(*both, strict=True), 1):
                yield from (row | {"bin": i} for row in pair)
        benefits = self.net_benefit_columns(self.risk_thresholds(named), wanted)
        for name, how in (("net_benefit", "mover"), ("net_benefit_all", None)):
            for threshold, row in zip(benefits["threshold"].tolist(), rows(benefits, name, name, how), strict=True):
                yield row | {"risk_threshold": threshold}


def calibration_of(evidence: Evidence, prevalence: BaseRate, training_prevalence: float | None) -> Calibration:
    sample = require_sample(evidence, msg("An assumed curve has no probabilities to judge. Give labels and scores."))
    require_probabilities(sample)
    if training_prevalence is not None:
        training_prevalence = checks.share("training_prevalence", training_prevalence, ends=False)
    return Calibration(sample, prevalence, training_prevalence)

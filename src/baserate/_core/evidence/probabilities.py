"""A sample's scores as probabilities at one prevalence: their measures and smooth curve, with intervals."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from baserate._core.base_rate import BaseRate
from baserate._core.estimate import Confidence, Estimate
from baserate._core.evidence.sampled import SampledScore
from baserate._core.evidence.smooth_curve import RiskCells, SmoothCurve, draws_for, has_unequal_weights
from baserate._formulas import calibration, resampling
from baserate._formulas.caches import Memo
from baserate._formulas.calibration import Forecasts
from baserate._formulas.losses import in_population
from baserate._formulas.parallel import Array
from baserate._formulas.proportions import Limits, z_for
from baserate._formulas.table_intervals import hull, percentiles, rate
from baserate._formulas.tally import Tally
from baserate._wording.messages import Option, bad_input, msg

# The intercept that a validation reports is the first, with the slope held at 1. The last is fitted with the slope.
CALIBRATION_MEASURES = ("intercept_in_the_large", "slope", "observed_over_expected", "brier", "intercept")
FITTED = ("intercept_in_the_large", "intercept", "slope")
# From this ratio of the odds of the prevalence and the sample's, one class's rows stand for many.
_FAR_ODDS = 4


def require_probabilities(evidence: SampledScore) -> None:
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


def as_judged(scores: Array, training_prevalence: float | None, prevalence: BaseRate) -> Array:
    """Return scores as probabilities, shifted to the prevalence if they were trained at another."""
    probabilities = scores.astype(float)
    if training_prevalence is None:
        return probabilities
    return calibration.shift(probabilities, training_prevalence, prevalence.value)


def cuts_for(thresholds: Array, scores: Array, training_prevalence: float | None) -> Array:
    """Unshifted probabilities are compared with a risk threshold in their own float type, as all scores are."""
    own_type = scores.dtype if scores.dtype.kind == "f" and training_prevalence is None else float
    return thresholds.astype(own_type).astype(float)


def _measures(forecasts: Forecasts, fit: Callable[..., Array]) -> Array:
    """Return `CALIBRATION_MEASURES` along the last axis."""
    in_the_large, line = fit(with_slope=False), fit(with_slope=True)
    found = in_the_large[..., 0], line[..., 1], forecasts.observed_over_expected(), forecasts.brier(), line[..., 0]
    return np.stack(found, axis=-1)


@dataclass(frozen=True, eq=False)
class Probabilities:
    """Scores as probabilities at a prevalence. Any shift to it is taken as fixed, as it would be in use."""

    evidence: SampledScore
    base_rate: BaseRate
    training_prevalence: float | None
    _memory: Memo = field(default_factory=Memo, init=False)

    @property
    def tally(self) -> Tally:
        return self.evidence.counted.everywhere

    @cached_property
    def _among_decided(self) -> BaseRate:
        return self.evidence.among_decided(self.base_rate)

    def _judged(self, scores: Array) -> Array:
        return as_judged(scores, self.training_prevalence, self.base_rate)

    @cached_property
    def forecasts(self) -> Forecasts:
        return Forecasts.at(self._judged(self.tally.levels), self.tally.steps, self._among_decided.value)

    @cached_property
    def values(self) -> dict[str, float]:
        return dict(zip(CALIBRATION_MEASURES, _measures(self.forecasts, self.forecasts.fit).tolist(), strict=True))

    def _coefficients(self, *, with_slope: bool) -> Array:
        return np.array([self.values[name] for name in (FITTED[1:] if with_slope else FITTED[:1])])

    def methods(self, name: str) -> tuple[str, ...]:
        of_line_in_cohort = name in FITTED and self.base_rate.from_sample
        return self.evidence.design.calibration_methods(of_line_in_cohort, self.evidence.counted.linked)

    def _wald(self, name: str, level: float) -> tuple[Limits, bool]:
        """Return a coefficient's Wald limits, and whether the sandwich estimate bears out the model's variance."""
        with_slope, i = name != FITTED[0], int(name == "slope")
        line = self.forecasts.line(with_slope=with_slope, rows=sum(self.evidence.sizes))
        model, sandwich, error = (each[i] for each in line.variances(self._coefficients(with_slope=with_slope)))
        value, half_width = self.values[name], z_for(level) * math.sqrt(model)
        return Limits(value, value - half_width, value + half_width), bool(sandwich - error <= model)

    @property
    def _reach(self) -> float:
        """How far out the extra subjects lie. Reweighting gives a sample's unseen tails more pull on the line."""
        from scipy.special import logit

        sizes = self.evidence.sizes
        if has_unequal_weights(self.evidence):
            return 1.0
        return float(
            min(abs(logit(self._among_decided.value) - math.log(sizes[0] / sizes[1])) / math.log(_FAR_ODDS), 1)
        )

    @np.errstate(invalid="ignore")
    def _resampled(self, confidence: Confidence) -> dict[str, Limits]:
        cells, size = RiskCells.of(self.evidence), draws_for(confidence)
        extended = self._judged(cells.extended(self._reach))

        def refitted(forecasts: Forecasts, *, with_slope: bool) -> Array:
            start = self._coefficients(with_slope=with_slope)
            if np.isnan(start).any():
                return np.full((*forecasts.positive.shape[:-1], len(start)), np.nan)
            return forecasts.line(with_slope=with_slope).fit(start)

        def statistic(column: Array | None, batch: resampling.ResampledCurves) -> Array:
            there = batch.prevalence if column is None else column[batch.rows].clip(1e-12, 1 - 1e-12)
            forecasts = Forecasts.at(extended, batch.shares, there)
            return _measures(forecasts, partial(refitted, forecasts))

        columns = self._among_decided.draws(self.evidence.sample, size, confidence)
        statistics: list[resampling.Statistic] = [partial(statistic, column) for column in columns]
        draws = self.evidence.design.resample(cells.tally, "dirichlet", statistics, size, confidence, lambda _: None)
        merged = Forecasts.at(self._judged(cells.probabilities), cells.tally.steps, self._among_decided.value)
        shifts = np.array(list(self.values.values())) - _measures(merged, partial(refitted, merged))
        return {
            name: hull(*(percentiles(value, each[:, i] + shifts[i], confidence.level) for each in draws))
            for i, (name, value) in enumerate(self.values.items())
        }

    def estimate(self, name: str, confidence: Confidence) -> Estimate:
        method, notes = confidence.pick(self.methods(name)), self.evidence.cautions
        if method == "wald" and not math.isnan(self.values[name]):
            limits, borne_out = self._wald(name, confidence.level)
            if borne_out or method in confidence.methods:
                return confidence.estimate(name, limits, method, notes)
        resampled = self._memory.get_or_make(confidence.key, lambda: self._resampled(confidence))
        return confidence.estimate(name, resampled[name], "dirichlet", notes)

    @property
    def knots(self) -> int:
        """The number of knots of the smooth curve. Two make it a line, and with none there is no curve."""
        return len(spline.knots) if (spline := SmoothCurve.of(self.evidence)) else 0

    def smooth(self, confidence: Confidence | None) -> dict[str, Array]:
        """Return the points of the smooth curve, with pointwise limits if there is a `confidence`."""
        from scipy.special import expit

        if (spline := SmoothCurve.of(self.evidence)) is None:
            return {key: np.empty(0) for key in ("predicted", "observed", *(("low", "high") if confidence else ()))}
        found = {"predicted": self._judged(expit(spline.places)), "observed": spline.risks(self._among_decided.value)}
        if confidence:
            found["low"], found["high"] = spline.band(self._among_decided, confidence)
        return found

    def net_benefit(self, thresholds: Array, confidence: Confidence | None) -> Limits:
        """Return the net benefit at each risk threshold. Its limits are by MOVER, or NaN without a `confidence`."""
        evidence, cuts = self.evidence, cuts_for(thresholds, self.tally.levels, self.training_prevalence)
        treated = np.searchsorted(-self.forecasts.probabilities, -cuts, "right")
        value = self.forecasts.net_benefit(thresholds, treated) * evidence.decided_share(self.base_rate)
        if confidence is None or not len(thresholds):
            return Limits(value, value * np.nan, value * np.nan)
        level = confidence.level
        table = evidence.design.effective(evidence.table_of(self.tally.study(treated)).study, level)
        alarms = rate(table, "fpr", level).times(-calibration.threshold_odds(thresholds))
        share = self._among_decided.limits(confidence)
        found = in_population(rate(table, "sensitivity", level), alarms, table, share, level)
        if evidence.indeterminate:
            decided = evidence.indeterminate.decided_limits(evidence.design, self.base_rate.limits(confidence), level)
            found = hull(*map(found.times, decided))
        return found._replace(value=value)

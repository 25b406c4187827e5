"""A sample's scores as probabilities at one prevalence: their measures and smooth curve, with intervals."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from baserate._core.base_rate import BaseRate
from baserate._core.estimate import Confidence, Estimate
from baserate._core.evidence.along import band
from baserate._core.evidence.sampled import SampledScore
from baserate._core.evidence.two_by_two import Band
from baserate._formulas import calibration, resampling
from baserate._formulas.caches import Memo, RandomStream
from baserate._formulas.calibration import Forecasts
from baserate._formulas.logistic import spline_terms
from baserate._formulas.losses import in_population
from baserate._formulas.parallel import Array
from baserate._formulas.proportions import Limits, z_for
from baserate._formulas.table_intervals import hull, percentiles, rate
from baserate._formulas.tally import Tally
from baserate._wording.messages import Option, bad_input, msg

# The intercept that a validation reports is the first, with the slope held at 1. The last is fitted with the slope.
CALIBRATION_MEASURES = ("intercept_in_the_large", "slope", "observed_over_expected", "brier", "intercept")
FITTED = ("intercept_in_the_large", "intercept", "slope")
DRAWS = 2_000
# The smooth curve has so many points, and leaves out this share of the subjects at each end.
_POINTS, _LEFT_OUT = 50, 0.025
# The `cells` of `Forecasts.merged`, for resampling and for fitting that curve.
_CELLS_TO_RESAMPLE, _CELLS_TO_FIT = 40, 2_000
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
class _Cells:
    """A score's probabilities, merged into few cells.

    The two extra subjects' logits lie from `near`, where a class has been seen or the other is usual, to `far`.
    """

    tally: Tally
    probabilities: Array
    near: Array
    far: Array

    @classmethod
    def of(cls, evidence: SampledScore, cells: int = _CELLS_TO_RESAMPLE) -> "_Cells":
        def make() -> _Cells:
            tally = evidence.counted.everywhere
            balanced = Forecasts.at(tally.levels.astype(float), tally.steps, 0.5)
            (corners, probabilities), (logits, ill, well) = balanced.merged(cells), balanced.inside
            near = far = logits[[0, -1]] if len(logits) else np.array([np.inf, -np.inf])
            if ill.any() and well.any():
                usual = [logits[side.cumsum().searchsorted(side.sum() / 2)] for side in (ill, well)]
                near = np.array([max(logits[well > 0][0], usual[0]), min(logits[ill > 0][-1], usual[1])])
            return cls(tally.merged(corners), probabilities, near, far)

        return evidence.memory.get_or_make(("cells", cells), make)

    def extended(self, reach: float) -> Array:
        """Return the probabilities between those of the extra subjects, who lie this share of the way to `far`."""
        from scipy.special import expit

        top, bottom = expit(self.far if self.near is self.far else self.near + reach * (self.far - self.near))
        return np.concatenate([[top], self.probabilities, [bottom]])


def _draws(confidence: Confidence) -> int:
    return resampling.enough_draws(DRAWS, confidence.level)


@dataclass(frozen=True, eq=False)
class _Spline:
    """The smooth curve of the scores as they are given. Another prevalence only moves its logits.

    It is fitted at the `prevalence` of the classes' effective sizes, where it is most precise.
    """

    evidence: SampledScore
    prevalence: float
    knots: Array
    coefficients: Array
    places: Array

    @classmethod
    def of(cls, evidence: SampledScore) -> "_Spline | None":
        def make() -> _Spline | None:
            cells, sizes = _Cells.of(evidence, _CELLS_TO_FIT), evidence.tally.effective_sizes()
            forecasts = Forecasts.at(cells.probabilities, cells.tally.steps, sizes[0] / sum(sizes))
            if (found := forecasts.fit_spline(min(sizes))) is None:
                return None
            low, high = forecasts.logit_quantiles([_LEFT_OUT, 1 - _LEFT_OUT])
            return cls(evidence, sizes[0] / sum(sizes), *found, np.linspace(low, high, _POINTS))

        return evidence.memory.get_or_make("spline", make)

    def risks(self, coefficients: Array, prevalence: float | Array) -> Array:
        from scipy.special import expit, logit

        logits = coefficients @ spline_terms(self.places, self.knots).T
        return np.asarray(expit(logits + logit(prevalence) - logit(self.prevalence)))

    def resampled(self, confidence: Confidence) -> list[Array]:
        """Return two sets of draws of the coefficients, which a band spans, and each draw's own prevalence."""
        cells, sizes = _Cells.of(self.evidence), self.evidence.tally.effective_sizes()
        extended = cells.extended(1)

        def fit(batch: resampling.ResampledCurves) -> Array:
            return Forecasts.at(extended, batch.shares, self.prevalence).spline(self.knots).fit(self.coefficients)

        def make() -> list[Array]:
            statistics: list[resampling.Statistic] = [fit, lambda batch: batch.prevalence]
            drawn, own = self.evidence.design.resample(
                cells.tally, "dirichlet", statistics, _draws(confidence), confidence, lambda _: None
            )
            merged, squared = (
                Forecasts.at(cells.probabilities, steps, self.prevalence).spline(self.knots)
                for steps in (cells.tally.steps, cells.tally.squares or cells.tally.steps)
            )
            # Draws of the rows cannot show an outcome that is rare where few rows are, but the model's variance does.
            risks = merged.risks(self.coefficients)
            inverse = np.linalg.pinv(merged.information(risks))
            covariance = inverse @ squared.information(risks) @ inverse / sum(sizes)
            rng = confidence.draw_cache.generator(RandomStream.COEFFICIENTS)
            modelled = rng.multivariate_normal(self.coefficients, covariance, len(own), "ignore")
            return [np.array([drawn + self.coefficients - merged.fit(self.coefficients), modelled]), own]

        return self.evidence.memory.get_or_make(("spline", confidence.key), make)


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
        if not np.allclose(self.evidence.tally.effective_sizes(), sizes):
            return 1.0
        return float(
            min(abs(logit(self._among_decided.value) - math.log(sizes[0] / sizes[1])) / math.log(_FAR_ODDS), 1)
        )

    @np.errstate(invalid="ignore")
    def _resampled(self, confidence: Confidence) -> dict[str, Limits]:
        cells, size = _Cells.of(self.evidence), _draws(confidence)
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
        return len(spline.knots) if (spline := _Spline.of(self.evidence)) else 0

    def smooth(self, confidence: Confidence | None) -> dict[str, Array]:
        """Return the points of the smooth curve, with pointwise limits if there is a `confidence`."""
        from scipy.special import expit

        if (spline := _Spline.of(self.evidence)) is None:
            return {key: np.empty(0) for key in ("predicted", "observed", *(("low", "high") if confidence else ()))}
        risks = spline.risks(spline.coefficients, self._among_decided.value)
        found = {"predicted": self._judged(expit(spline.places)), "observed": risks}
        if confidence is None:
            return found
        drawn, own = spline.resampled(confidence)
        ends = list[Band]()
        for column in self._among_decided.draws(self.evidence.sample, len(own), confidence):
            ends += (band(each, confidence.level) for each in spline.risks(drawn, own if column is None else column))
        return found | {"low": np.minimum(np.min(ends, (0, 1)), risks), "high": np.maximum(np.max(ends, (0, 1)), risks)}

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

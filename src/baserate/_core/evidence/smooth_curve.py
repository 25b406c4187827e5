"""A score's probabilities merged into few cells, and the smooth calibration curve through them, with its band."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from baserate._core.base_rate import BaseRate
from baserate._core.estimate import Confidence
from baserate._core.evidence.along import band
from baserate._core.evidence.sampled import SampledScore
from baserate._core.evidence.two_by_two import Band
from baserate._formulas import resampling
from baserate._formulas.caches import RandomStream
from baserate._formulas.calibration import Forecasts, has_logit
from baserate._formulas.logistic import Logistic, spline_terms
from baserate._formulas.parallel import Array
from baserate._formulas.tally import Tally

DRAWS = 2_000
# The curve has so many points, and leaves out this share of the subjects at each end.
_POINTS, _LEFT_OUT = 50, 0.025
# The `cells` of `Forecasts.merged`, for resampling and for fitting the curve.
_CELLS_TO_RESAMPLE, _CELLS_TO_FIT = 40, 2_000


def has_unequal_weights(evidence: SampledScore) -> bool:
    return not np.allclose(evidence.tally.effective_sizes(), evidence.sizes)


@dataclass(frozen=True, eq=False)
class RiskCells:
    """A score's probabilities, merged into few cells.

    The two extra subjects' logits lie from `near`, where a class has been seen or the other is usual, to `far`.
    """

    tally: Tally
    probabilities: Array
    near: Array
    far: Array

    @classmethod
    def of(cls, evidence: SampledScore, cells: int = _CELLS_TO_RESAMPLE) -> "RiskCells":
        def make() -> RiskCells:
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


def draws_for(confidence: Confidence) -> int:
    return resampling.enough_draws(DRAWS, confidence.level)


@dataclass(frozen=True, eq=False)
class SmoothCurve:
    """The smooth curve of the scores as they are given. Another prevalence only moves its logits.

    It is fitted at the `prevalence` of the classes' effective sizes, where it is most precise.
    """

    evidence: SampledScore
    prevalence: float
    knots: Array
    coefficients: Array
    places: Array

    @classmethod
    def of(cls, evidence: SampledScore) -> "SmoothCurve | None":
        def make() -> SmoothCurve | None:
            cells, sizes = RiskCells.of(evidence, _CELLS_TO_FIT), evidence.tally.effective_sizes()
            forecasts = Forecasts.at(cells.probabilities, cells.tally.steps, sizes[0] / sum(sizes))
            if (found := forecasts.fit_spline(min(sizes))) is None:
                return None
            low, high = forecasts.logit_quantiles([_LEFT_OUT, 1 - _LEFT_OUT])
            return cls(evidence, sizes[0] / sum(sizes), *found, np.linspace(low, high, _POINTS))

        return evidence.memory.get_or_make("spline", make)

    @property
    def _terms(self) -> Array:
        return spline_terms(self.places, self.knots)

    def _risks(self, logits: Array, prevalence: float | Array) -> Array:
        from scipy.special import expit, logit

        return np.asarray(expit(logits + logit(prevalence) - logit(self.prevalence)))

    def risks(self, prevalence: float) -> Array:
        return self._risks(self._terms @ self.coefficients, prevalence)

    @cached_property
    def _merged(self) -> tuple[Logistic, Logistic]:
        """The model of the cells that are resampled, and the same with the squares of the rows' weights."""
        cells, rows = RiskCells.of(self.evidence), sum(self.evidence.tally.effective_sizes())
        merged, squared = (
            Forecasts.at(cells.probabilities, steps, self.prevalence).spline(self.knots)
            for steps in (cells.tally.steps, cells.tally.squares or cells.tally.steps)
        )
        return merged, replace(squared, positive=squared.positive / rows, negative=squared.negative / rows)

    def _wald(self, model: Logistic, squared: Logistic, coefficients: Array) -> tuple[Array, Array]:
        """Return the logit at each place and its standard error, by one fit or by a fit for each place."""
        risks = model.risks(coefficients)
        pulls = (self._terms[:, None] @ np.linalg.pinv(model.information(risks)))[:, 0]
        variances = (pulls[:, None] @ squared.information(risks) @ pulls[..., None]).ravel()
        return (self._terms * coefficients).sum(axis=-1), np.sqrt(variances.clip(0))

    def _with_one_more(self, side: str) -> tuple[Array, Array]:
        """As `_wald`, after one more subject of a class is put at each place, with the weight of the rows there."""
        (merged, squared), cells = self._merged, RiskCells.of(self.evidence)
        tally, inside = cells.tally, has_logit(cells.probabilities)
        totals, squares = (
            (np.diff(each.tp) + np.diff(each.above))[inside] for each in (tally.steps, tally.squares or tally.steps)
        )
        nearest = np.abs(self._terms[:, 1, None] - merged.terms[:, 1]).argmin(axis=1)
        scale = (self.prevalence if side == "positive" else 1 - self.prevalence) / getattr(tally.steps, side)
        more = np.eye(len(totals))[nearest] * squares / totals * scale
        model, squared = (
            replace(each, **{side: getattr(each, side) + added}) for each, added in ((merged, more), (squared, more**2))
        )
        return self._wald(model, squared, model.fit(self.coefficients))

    def _drawn(self, confidence: Confidence) -> tuple[list[Array], Array]:
        """Return the sets of draws of the logits that a band spans, and each draw's own prevalence."""
        cells, merged = RiskCells.of(self.evidence), self._merged[0]
        extended = cells.extended(1)

        def fit(batch: resampling.ResampledCurves) -> Array:
            return Forecasts.at(extended, batch.shares, self.prevalence).spline(self.knots).fit(self.coefficients)

        statistics: list[resampling.Statistic] = [fit, lambda batch: batch.prevalence]
        drawn, own = self.evidence.design.resample(
            cells.tally, "dirichlet", statistics, draws_for(confidence), confidence, lambda _: None
        )
        # Draws of the rows cannot show an outcome that is rare where few rows are, but the model's variance does.
        modelled = [self._wald(*self._merged, self.coefficients)]
        if has_unequal_weights(self.evidence):
            # Where rows were sampled thinly, a class may not have been met at all.
            modelled += map(self._with_one_more, ("positive", "negative"))
        errors = confidence.draw_cache.generator(RandomStream.COEFFICIENTS).standard_normal((len(own), 1))
        resampled = (drawn + self.coefficients - merged.fit(self.coefficients)) @ self._terms.T
        return [resampled, *(logits + errors * error for logits, error in modelled)], own

    def band(self, prevalence: BaseRate, confidence: Confidence) -> Band:
        drawn, own = self.evidence.memory.get_or_make(("spline", confidence.key), lambda: self._drawn(confidence))
        ends = [[self.risks(prevalence.value)] * 2]
        for column in prevalence.draws(self.evidence.sample, len(own), confidence):
            there = own if column is None else column
            ends += (list(band(self._risks(each, there), confidence.level)) for each in drawn)
        return np.nanmin(ends, (0, 1)), np.nanmax(ends, (0, 1))

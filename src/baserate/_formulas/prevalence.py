"""Estimating a prevalence: from test results, from unlabelled probabilities, or against a labelled reference.

Each has a `raw` estimate, confidence `limits` by one of its `methods`, and random `draws` that carry its uncertainty.

Give every score any *response* between 0 and 1. The unlabelled rows' mean response lies between the negatives' and the
positives', in proportion to the prevalence, so Rogan and Gladen's formula applies. The choice of response affects only
the variance. It is taken from a binormal curve, since one fitted closely to the sample would be overfitted.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from baserate._formulas import areas, proportions
from baserate._formulas.binormal import Binormal
from baserate._formulas.caches import Memo
from baserate._formulas.measures import MEASURES, Cells, rate_cells, ratio
from baserate._formulas.parallel import Array
from baserate._formulas.proportions import PROPORTION_METHODS, Limits, z_for
from baserate._formulas.table_intervals import percentiles
from baserate._formulas.tally import Study, Tally

JOINT_DRAWS = 40_000

_MOST_LEVELS = 80
DRAWS = 10_000
# The response levels off where the reference has only this many negatives left above.
_LAST_NEGATIVES = 2
# Kolmogorov's critical value at 1%.
_KOLMOGOROV_CRITICAL = 1.63


@dataclass(frozen=True)
class CountedPrevalence:
    """The proportion of cases among people whose condition is known. With weights or clusters, counts are effective."""

    cases: float
    total: float
    methods = tuple(PROPORTION_METHODS)

    @property
    def raw(self) -> float:
        return self.cases / self.total

    def limits(self, level: float, method: str, seed: int) -> Limits:
        return PROPORTION_METHODS[method](self.cases, self.total - self.cases, level)

    def draws(self, rng: "np.random.Generator", size: int) -> Array:
        return proportions.draw(rng, self.cases, self.total - self.cases, size)


def rogan_gladen(apparent: Any, cells: Cells) -> Any:
    """Correct an apparent prevalence for the test's errors (Rogan and Gladen, 1978). It can fall outside 0 to 1."""
    return ratio(apparent - MEASURES["fpr"](cells), MEASURES["youden"](cells))


class AdjustedPrevalence(ABC):
    """An apparent prevalence corrected for misclassification. `raw` and `raw_limits` can fall outside 0 to 1."""

    @property
    @abstractmethod
    def methods(self) -> tuple[str, ...]: ...

    @property
    @abstractmethod
    def raw(self) -> float: ...

    @abstractmethod
    def raw_limits(self, level: float, method: str, seed: int) -> Limits: ...

    @abstractmethod
    def draws(self, rng: "np.random.Generator", size: int) -> Array: ...

    def limits(self, level: float, method: str, seed: int) -> Limits:
        """Clip the raw limits to 0 to 1. If they lie wholly outside, the data are inconsistent and they are NaN."""
        value, low, high = np.clip(self.raw_limits(level, method, seed), 0, 1).tolist()
        return Limits(value, low, high) if low < high else Limits(value, math.nan, math.nan)


@dataclass(frozen=True)
class SurveyPrevalence(AdjustedPrevalence):
    """The prevalence implied by the positive results of an imperfect test, whose rates are those of `cells`.

    The rates are taken as known unless they come from a validation `study`. `counts` then holds the effective hits and
    misses of the sensitivity and of the specificity.
    """

    positives: int
    tested: int
    cells: Cells
    study: Study | None
    counts: tuple[tuple[float, float], ...] = ()

    @property
    def methods(self) -> tuple[str, ...]:
        return ("joint", *PROPORTION_METHODS) if self.study else tuple(PROPORTION_METHODS)

    @property
    def raw(self) -> float:
        return float(rogan_gladen(Fraction(self.positives, self.tested), self.cells))

    def centred(self) -> "SurveyPrevalence":
        """Move `counts` to the rates of `cells`, which were corrected for optimism, and keep their sizes."""
        rates = (float(MEASURES[name](self.cells)) for name in ("sensitivity", "specificity"))
        counts = ((sum(each) * rate, sum(each) * (1 - rate)) for each, rate in zip(self.counts, rates, strict=True))
        return replace(self, counts=tuple(counts))

    def joint_draws(self, rng: "np.random.Generator", size: int) -> tuple[Cells, Array]:
        """Draw the test's rates and the raw prevalence that each implies, NaN where it is no better than chance."""
        cells = self.cells.map(float)
        if self.study:
            cells = rate_cells(*(proportions.draw(rng, hit, miss, size) for hit, miss in self.counts))
        apparent = proportions.draw(rng, self.positives, self.tested - self.positives, size)
        return cells, np.where(cells.cross > 0, rogan_gladen(apparent, cells), np.nan)

    def draws(self, rng: "np.random.Generator", size: int) -> Array:
        return self.joint_draws(rng, size)[1].clip(0, 1)

    def raw_limits(self, level: float, method: str, seed: int) -> Limits:
        if method == "joint":
            return percentiles(self.raw, self.joint_draws(np.random.default_rng(seed), JOINT_DRAWS)[1], level)
        apparent = PROPORTION_METHODS[method](self.positives, self.tested - self.positives, level)
        return Limits(self.raw, *(rogan_gladen(float(end), self.cells) for end in apparent[1:]))


@dataclass(frozen=True, eq=False)
class MixturePrevalence:
    """The maximum-likelihood prevalence among unlabelled rows, from their calibrated probabilities.

    `balanced` holds each distinct probability q, shifted to a prevalence of one half, and `counts` its frequency. The
    likelihood of a prevalence p is the product of p * q + (1 - p) * (1 - q). Its logarithm is concave, so the root of
    its slope is the point that the EM algorithm of Saerens and others (2002) converges to.
    """

    balanced: Array
    counts: Array
    methods = ("likelihood",)

    def _density(self, prevalence: float) -> Array:
        return np.asarray(prevalence * self.balanced + (1 - prevalence) * (1 - self.balanced))

    @np.errstate(divide="ignore")
    def _log_likelihood(self, prevalence: float) -> float:
        return float((self.counts * np.log(self._density(prevalence))).sum())

    @cached_property
    def raw(self) -> float:
        from scipy.optimize import brentq

        @np.errstate(divide="ignore", over="ignore")
        def slope(prevalence: float) -> float:
            return math.atan((self.counts * (2 * self.balanced - 1) / self._density(prevalence)).sum())

        if slope(0) <= 0 or slope(1) >= 0:
            return 0.0 if slope(0) <= 0 else 1.0
        return float(brentq(slope, 0, 1, xtol=1e-15))

    @cached_property
    def _max_log_likelihood(self) -> float:
        return self._log_likelihood(self.raw)

    def _root_deviance(self, prevalence: float) -> float:
        """Return the square root of the deviance, capped so that it stays finite at an impossible prevalence."""
        return min(math.sqrt(max(2 * (self._max_log_likelihood - self._log_likelihood(prevalence)), 0)), 1e6)

    def _likelihood_limit(self, z: float, end: float) -> float:
        """Find the prevalence between the estimate and `end` (0 or 1) at which the root deviance reaches z."""
        from scipy.optimize import brentq

        if self._root_deviance(end) <= z:
            return end
        return float(brentq(lambda p: self._root_deviance(p) - z, self.raw, end, xtol=1e-14, rtol=1e-10))

    def limits(self, level: float, method: str, seed: int) -> Limits:
        return Limits(self.raw, self._likelihood_limit(z_for(level), 0.0), self._likelihood_limit(z_for(level), 1.0))

    @cached_property
    def _signed_root_grid(self) -> tuple[Array, Array]:
        """The signed root deviance, which is about standard normal, and the grid of prevalences that it is taken on."""
        low, high = self._likelihood_limit(5, 0.0), self._likelihood_limit(5, 1.0)
        grid = np.linspace(math.sqrt(low), math.sqrt(high), 48) ** 2
        return np.array([math.copysign(self._root_deviance(p), p - self.raw) for p in grid]), grid

    def draws(self, rng: "np.random.Generator", size: int) -> Array:
        return np.interp(rng.standard_normal(size), *self._signed_root_grid)


PrevalenceEstimator = CountedPrevalence | AdjustedPrevalence | MixturePrevalence


@dataclass(frozen=True, eq=False)
class ReferencePrevalence(AdjustedPrevalence):
    """The prevalence among unlabelled rows, from their `counts` in each of the reference's cells.

    Cells are in the order of the negatives in `Steps.cell_totals`. `effects` are the design effects of the reference's
    classes, which widen the interval but do not move the estimate.
    """

    reference: Tally
    counts: Array
    effects: tuple[float, ...] = (1.0, 1.0)
    _draws_by_seed: Memo = field(default_factory=Memo, init=False)

    @property
    def methods(self) -> tuple[str, ...]:
        return ("joint",)

    @cached_property
    def _shares(self) -> Array:
        """The distribution over the cells of the positives, the negatives and the unlabelled, as three rows."""
        on_levels, negative = self.reference.steps.cell_totals()
        totals = np.array([_with_empty_gaps(on_levels), negative, self.counts])
        return np.asarray(totals / totals.sum(axis=1, keepdims=True))

    def _variance_factors(self, prevalence: float, effects: tuple[float, ...] = (1.0, 1.0)) -> tuple[float, float]:
        """Return the factors by which the positives' and the negatives' variances enter that of a mean response."""
        (n_positive, n_negative), n = np.divide(self.reference.effective_sizes(), effects), self.counts.sum()
        return prevalence / n + prevalence**2 / n_positive, (1 - prevalence) / n + (1 - prevalence) ** 2 / n_negative

    def _from_mean_responses(self, positive: Array, negative: Array, unlabelled: Array) -> Array:
        """Apply Rogan and Gladen's formula. It gives NaN unless the positives' mean is above the negatives'."""
        cells = rate_cells(positive, 1 - negative)
        return np.where(cells.cross > 0, rogan_gladen(unlabelled, cells), np.nan)

    @cached_property
    def response(self) -> Array:
        """Each cell's binormal probability of the condition, at the prior odds that minimise the variance."""
        from scipy.special import expit, ndtri

        model = Binormal.with_area(min(areas.roc_auc(self.reference.steps), 0.9999))
        grid = model.grid(400, 7)
        pooled, modelled = self._shares[:2].mean(axis=0), model.at(grid)
        scores = np.interp(pooled.cumsum() - pooled / 2, (modelled.tp + modelled.fp) / 2, grid)
        scores = scores.clip(scores[pooled > 0].min(), scores[pooled > 0].max())
        last = -ndtri(min(_LAST_NEGATIVES / self.reference.effective_sizes()[1], 0.5))

        def at(prevalence: float) -> Array:
            positive, negative = self._variance_factors(prevalence)
            middle = model.separation / 2 - math.log(positive / negative) / model.separation
            return np.asarray(expit(model.separation * (scores - np.clip(middle, -last, last + model.separation / 4))))

        first = np.nan_to_num(self._from_mean_responses(*self._shares @ at(0.5)), nan=0.5)
        response = at(float(np.clip(first, 1e-9, 1 - 1e-9)))
        if np.isfinite(self._from_mean_responses(*self._shares @ response)):
            return response
        return np.asarray(1 - pooled.cumsum() + pooled / 2)

    @property
    def raw(self) -> float:
        return float(self._from_mean_responses(*self._shares @ self.response))

    def _raw_draws(self, rng: "np.random.Generator", size: int) -> Array:
        """Draw prevalences by a Bayesian bootstrap of all three samples, each with an extra row at a random end."""
        positive, negative = self.reference.effective_cells()
        unlabelled = self.counts, np.ones(len(self.counts))
        samples = [(_with_empty_gaps(positive[0]), _with_empty_gaps(positive[1])), negative, unlabelled]
        means = []
        typicals = (*self.reference.typical_weights(), 1.0)
        for (rows, weight), typical, effect in zip(samples, typicals, (*self.effects, 1.0), strict=True):
            weights = rng.standard_gamma(rows / effect, (size, len(rows))) * weight
            extra = rng.exponential(typical, size)
            ends = rng.choice(self.response[[0, -1]], size)
            means.append((weights @ self.response + extra * ends) / (weights.sum(axis=1) + extra))
        return self._from_mean_responses(*means)

    def draws(self, rng: "np.random.Generator", size: int) -> Array:
        return self._raw_draws(rng, size).clip(0, 1)

    def raw_limits(self, level: float, method: str, seed: int) -> Limits:
        draws = self._draws_by_seed.get_or_make(seed, lambda: self._raw_draws(np.random.default_rng(seed), DRAWS))
        return percentiles(self.raw, draws, level)

    @property
    def fits(self) -> bool:
        """Whether the unlabelled scores fit a mixture of the classes at a plausible prevalence (Kolmogorov's test)."""
        positive, negative, unlabelled = self._shares.cumsum(axis=1)
        _, low, high = np.clip(self.raw_limits(0.99, "joint", 0), 0, 1)
        return any(
            np.abs(p * positive + (1 - p) * negative - unlabelled).max()
            <= _KOLMOGOROV_CRITICAL * math.sqrt(sum(self._variance_factors(p, self.effects)))
            for p in np.linspace(low, high, 50)
        )


def _with_empty_gaps(on_levels: Array) -> Array:
    """Spread the positives' values on the levels over all the cells, with a zero in each gap."""
    cells = np.zeros(2 * len(on_levels) + 1)
    cells[1::2] = on_levels
    return cells


def prevalence_from_reference(tally: Tally, scores: Array) -> ReferencePrevalence:
    """Count unlabelled scores into the cells of a reference. They must have its levels' orientation and dtype."""
    corners = tally.key_corners(_MOST_LEVELS)
    tops, bottoms = tally.levels[corners[:-1]], tally.levels[corners[1:] - 1]
    ordered = np.sort(scores)
    below = np.stack([ordered.searchsorted(tops, "right"), ordered.searchsorted(bottoms, "left")], axis=1).ravel()
    # Levels that were rounded to a narrower type may coincide.
    below = np.minimum.accumulate(below)
    return ReferencePrevalence(tally.merged(corners), (-np.diff(np.r_[len(scores), below, 0])).astype(float))

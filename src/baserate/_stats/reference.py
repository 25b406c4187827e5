"""A prevalence from unlabelled scores, by comparing them with a labelled sample. Only their ranks are used.

Give every score any response between 0 and 1. The unlabelled rows' mean response lies between the negatives' and the
positives', in proportion to the prevalence: Rogan and Gladen's formula, for a soft test. The choice of response
affects the width alone. It comes from a binormal curve, since one fitted closely to the sample would flatter itself.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from baserate._stats import areas
from baserate._stats.binormal import Binormal
from baserate._stats.blocks import Array
from baserate._stats.measures import rate_cells
from baserate._stats.prevalence import Adjusted, rogan_gladen
from baserate._stats.proportions import Limits
from baserate._stats.table_intervals import percentiles
from baserate._stats.tally import Tally

MOST_LEVELS = 80
DRAWS = 10_000
# The response levels off where the reference has only this many negatives left above.
_LAST_NEGATIVES = 2
# Kolmogorov's critical value at 1%.
_MISFIT = 1.63


@dataclass(frozen=True, eq=False)
class Referenced(Adjusted):
    """`counts` has the unlabelled rows in each of the reference's cells, in the order of `Steps.interleaved`.

    `effects` are the design effects of the reference's classes. They widen the interval, and leave the estimate.
    """

    reference: Tally
    counts: Array
    effects: tuple[float, ...] = (1.0, 1.0)
    _by_seed: dict[int, Array] = field(default_factory=dict, init=False)

    @property
    def methods(self) -> tuple[str, ...]:
        return ("joint",)

    @cached_property
    def _shares(self) -> Array:
        """A row each for the positives, the negatives and the unlabelled."""
        on_levels, negative = self.reference.steps.cell_totals()
        totals = np.array([_in_cells(on_levels), negative, self.counts])
        return np.asarray(totals / totals.sum(axis=1, keepdims=True))

    def _variances(self, prevalence: float, effects: tuple[float, ...] = (1.0, 1.0)) -> tuple[float, float]:
        """How much the spread among positives, and among negatives, adds to the error of a mean response."""
        (n_positive, n_negative), n = np.divide(self.reference.effective_sizes(), effects), self.counts.sum()
        return prevalence / n + prevalence**2 / n_positive, (1 - prevalence) / n + (1 - prevalence) ** 2 / n_negative

    def _adjusted(self, positive: Array, negative: Array, unlabelled: Array) -> Array:
        cells = rate_cells(positive, 1 - negative)
        return np.where(cells.cross > 0, rogan_gladen(unlabelled, cells), np.nan)

    @cached_property
    def response(self) -> Array:
        """The probability of the condition, at the prior odds that minimise the variance."""
        from scipy.special import expit, ndtri

        model = Binormal.with_area(min(areas.roc_auc(self.reference.steps), 0.9999))
        grid = model.grid(400, 7)
        pooled, modelled = self._shares[:2].mean(axis=0), model.at(grid)
        scores = np.interp(pooled.cumsum() - pooled / 2, (modelled.tp + modelled.fp) / 2, grid)
        scores = scores.clip(scores[pooled > 0].min(), scores[pooled > 0].max())
        last = -ndtri(min(_LAST_NEGATIVES / self.reference.effective_sizes()[1], 0.5))

        def at(prevalence: float) -> Array:
            positive, negative = self._variances(prevalence)
            middle = model.separation / 2 - math.log(positive / negative) / model.separation
            return np.asarray(expit(model.separation * (scores - np.clip(middle, -last, last + model.separation / 4))))

        first = np.nan_to_num(self._adjusted(*self._shares @ at(0.5)), nan=0.5)
        response = at(float(np.clip(first, 1e-9, 1 - 1e-9)))
        return response if np.isfinite(self._adjusted(*self._shares @ response)) else 1 - pooled.cumsum() + pooled / 2

    @property
    def raw(self) -> float:
        return float(self._adjusted(*self._shares @ self.response))

    def _raw_draws(self, rng: "np.random.Generator", size: int) -> Array:
        """A Bayesian bootstrap of all three samples, each with an extra row at either end of the scale."""
        positive, negative = self.reference.effective_cells()
        samples = [(_in_cells(positive[0]), _in_cells(positive[1])), negative, (self.counts, np.ones(len(self.counts)))]
        means = []
        typicals = (*self.reference.typical_weights(), 1.0)
        for (rows, weight), typical, effect in zip(samples, typicals, (*self.effects, 1.0), strict=True):
            weights, extra = (
                rng.standard_gamma(rows / effect, (size, len(rows))) * weight,
                rng.exponential(typical, size),
            )
            ends = rng.choice(self.response[[0, -1]], size)
            means.append((weights @ self.response + extra * ends) / (weights.sum(axis=1) + extra))
        return self._adjusted(*means)

    def draws(self, rng: "np.random.Generator", size: int) -> Array:
        return self._raw_draws(rng, size).clip(0, 1)

    def raw_limits(self, level: float, method: str, seed: int) -> Limits:
        if seed not in self._by_seed:
            self._by_seed[seed] = self._raw_draws(np.random.default_rng(seed), DRAWS)
        return percentiles(self.raw, self._by_seed[seed], level)

    @property
    def fits(self) -> bool:
        """Whether the unlabelled scores could be a mixture of the two classes, at any plausible prevalence."""
        positive, negative, unlabelled = self._shares.cumsum(axis=1)
        _, low, high = np.clip(self.raw_limits(0.99, "joint", 0), 0, 1)
        return any(
            np.abs(p * positive + (1 - p) * negative - unlabelled).max()
            <= _MISFIT * math.sqrt(sum(self._variances(p, self.effects)))
            for p in np.linspace(low, high, 50)
        )


def _in_cells(on_levels: Array) -> Array:
    """With an empty cell for each gap, where no positive lies."""
    cells = np.zeros(2 * len(on_levels) + 1)
    cells[1::2] = on_levels
    return cells


def referenced(tally: Tally, scores: Array) -> Referenced:
    """`scores` are oriented as the tally's levels are, and of their type."""
    corners = tally.landmarks(MOST_LEVELS)
    tops, bottoms = tally.levels[corners[:-1]], tally.levels[corners[1:] - 1]
    ordered = np.sort(scores)
    below = np.stack([ordered.searchsorted(tops, "right"), ordered.searchsorted(bottoms, "left")], axis=1).ravel()
    # Levels that were rounded to a narrower type may coincide.
    below = np.minimum.accumulate(below)
    return Referenced(tally.merged(corners), (-np.diff(np.r_[len(scores), below, 0])).astype(float))

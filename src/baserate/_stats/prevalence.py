"""Estimating a prevalence from test results or from unlabelled probabilities."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from baserate._stats import proportions
from baserate._stats.blocks import Array
from baserate._stats.measures import MEASURES, Cells, rate_cells, ratio
from baserate._stats.proportions import PROPORTION_METHODS, Limits, z_for
from baserate._stats.table_intervals import percentiles
from baserate._stats.tally import Study

JOINT_DRAWS = 40_000


@dataclass(frozen=True)
class Counted:
    """Cases among people whose condition was known. With weights or clusters, the effective counts."""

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
    """The prevalence at which a test flags this share of people. It can fall outside 0 to 1."""
    return ratio(apparent - MEASURES["fpr"](cells), MEASURES["youden"](cells))


class Adjusted(ABC):
    """An apparent prevalence, adjusted for how each class responds. `raw` can fall outside 0 to 1."""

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
        """Within 0 to 1. If the raw limits lie wholly outside, the data contradict each other, and there are none."""
        value, low, high = np.clip(self.raw_limits(level, method, seed), 0, 1).tolist()
        return Limits(value, low, high) if low < high else Limits(value, math.nan, math.nan)


@dataclass(frozen=True)
class Surveyed(Adjusted):
    """Positive results from an imperfect test, whose rates are known or come from a validation `study`.

    `counts` are then the effective hits and misses of its sensitivity and specificity.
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

    def centred(self) -> "Surveyed":
        """With counts of the same size that give the rates of `cells`, where those were corrected."""
        rates = (float(MEASURES[name](self.cells)) for name in ("sensitivity", "specificity"))
        counts = ((sum(each) * rate, sum(each) * (1 - rate)) for each, rate in zip(self.counts, rates, strict=True))
        return replace(self, counts=tuple(counts))

    def joint_draws(self, rng: "np.random.Generator", size: int) -> tuple[Cells, Array]:
        """Draws of the test's rates, with the raw prevalence that each implies; NaN for a useless test."""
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
class Mixture:
    """Unlabelled probabilities, shifted to a prevalence of one half, with how often each occurs.

    The likelihood of a prevalence p is the product of p * q + (1 - p) * (1 - q). Its logarithm is concave, so the
    root of its slope is the point that the EM algorithm of Saerens and others converges to.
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
    def _peak(self) -> float:
        return self._log_likelihood(self.raw)

    def _distance(self, prevalence: float) -> float:
        """The root of the deviance, capped so that an impossible prevalence stays finite."""
        return min(math.sqrt(max(2 * (self._peak - self._log_likelihood(prevalence)), 0)), 1e6)

    def _reach(self, z: float, end: float) -> float:
        from scipy.optimize import brentq

        if self._distance(end) <= z:
            return end
        return float(brentq(lambda p: self._distance(p) - z, self.raw, end, xtol=1e-14, rtol=1e-10))

    def limits(self, level: float, method: str, seed: int) -> Limits:
        return Limits(self.raw, self._reach(z_for(level), 0.0), self._reach(z_for(level), 1.0))

    @cached_property
    def _profile(self) -> tuple[Array, Array]:
        grid = np.linspace(math.sqrt(self._reach(5, 0.0)), math.sqrt(self._reach(5, 1.0)), 48) ** 2
        return np.array([math.copysign(self._distance(p), p - self.raw) for p in grid]), grid

    def draws(self, rng: "np.random.Generator", size: int) -> Array:
        return np.interp(rng.standard_normal(size), *self._profile)


Basis = Counted | Adjusted | Mixture

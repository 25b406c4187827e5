"""The equal-variance binormal model: negatives score N(0, 1) and positives N(separation, 1)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from baserate._formulas.measures import Cells, precision
from baserate._formulas.parallel import Array
from baserate._formulas.thresholds import Rule

# Beyond this many standard deviations from its mean, a class's tail is too small to matter to any area.
_TAIL_LIMIT = 12.0


def _quadrature(start: float, stop: float) -> tuple[Array, Array]:
    """Return Gauss-Legendre points and weights that integrate a smooth function against the standard normal density."""
    points, weights = np.polynomial.legendre.leggauss(16)
    edges = np.linspace(start, stop, 97)
    half = (edges[1] - edges[0]) / 2
    z = (edges[:-1, None] + half * (1 + points)).ravel()
    return z, np.tile(weights * half, 96) * np.exp(-z * z / 2) / math.sqrt(2 * math.pi)


@dataclass(frozen=True)
class Binormal:
    """A binormal ROC curve. `separation` is the distance between the classes' means, in standard deviations."""

    separation: float

    @classmethod
    def with_area(cls, roc_auc: float) -> "Binormal":
        from scipy.special import ndtri

        return cls(math.sqrt(2) * float(ndtri(roc_auc)))

    @classmethod
    def through(cls, sensitivity: float, specificity: float) -> "Binormal":
        """Return the curve that passes through this operating point."""
        from scipy.special import ndtri

        return cls(float(ndtri(sensitivity) + ndtri(specificity)))

    @property
    def roc_auc(self) -> float:
        return math.erfc(-self.separation / 2) / 2

    def at(self, threshold: Any) -> Cells:
        """Return the table at a threshold, with each class summing to one."""
        from scipy.special import ndtr

        shifted = threshold - self.separation
        return Cells(ndtr(-shifted), ndtr(-threshold), ndtr(shifted), ndtr(threshold))

    def grid(self, size: int, reach: float) -> Array:
        """Return evenly spaced thresholds from `reach` above the higher mean to `reach` below the lower."""
        return np.linspace(max(self.separation, 0) + reach, min(self.separation, 0) - reach, size)

    def average_precision(self, prevalence: float) -> float:
        z, weights = _quadrature(-_TAIL_LIMIT, _TAIL_LIMIT)
        cells = self.at(z + self.separation)
        return min(float(weights @ precision(cells.tp, cells.fp, prevalence)), 1.0)

    def partial_auc(self, max_fpr: float) -> float:
        from scipy.special import ndtri

        z, weights = _quadrature(max(-float(ndtri(max_fpr)), -_TAIL_LIMIT), _TAIL_LIMIT)
        return float(weights @ self.at(z).tp)

    def choose(self, rule: Rule) -> float | None:
        """Return the threshold that the rule chooses, or None if its goal cannot be met."""
        from scipy.optimize import brentq, minimize_scalar
        from scipy.special import ndtri

        if rule.goal is not None and rule.name in ("sensitivity", "specificity"):
            z = float(ndtri(float(rule.goal)))
            return z if rule.name == "specificity" else self.separation - z
        grid = np.r_[math.inf, self.grid(2001, 2 * _TAIL_LIMIT), -math.inf]
        values = rule.objective(self.at(grid))
        if rule.goal is not None:
            goal = rule.sign * float(rule.goal)
            meeting = np.flatnonzero(values >= goal)
            if not len(meeting) or (goal == 1 and rule.prevalence != (0 if rule.rules_out else 1)):
                return None
            # The goal is crossed between this threshold and the next.
            last = meeting[0] - 1 if rule.rules_out else meeting[-1]
            if last <= 0 or (goal == 0 and rule.sign < 0):
                return math.inf
            if last >= len(grid) - 2:
                return -math.inf
            root = brentq(lambda t: rule.objective(self.at(t)) - goal, grid[last + 1], grid[last], xtol=1e-14)
            return float(root) + (-1e-12 if rule.rules_out else 1e-12)  # on the side that meets the goal
        best = int(np.argmax(values))
        if values[best] <= max(values[0], values[-1]) or best in (1, len(grid) - 2):
            return math.inf if values[0] >= values[-1] else -math.inf
        bounds = grid[best + 1], grid[best - 1]
        return float(minimize_scalar(lambda t: -rule.objective(self.at(t)), bounds=bounds, options={"xatol": 1e-12}).x)

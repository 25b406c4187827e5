"""Logistic regression by Newton's method, for one sample or a batch of resampled ones.

`terms` has a row for each observation and a column for each coefficient. `positive` and `negative` weigh each
observation in the two classes; in a batch they have a row for each draw.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from baserate._formulas.parallel import Array

_MOST_STEPS = 200
# A fit has converged when a step would add less than this share of the smaller class's weight to the log likelihood.
_CONVERGED = 1e-16
# A row with less information than this share of that weight has a risk of 0 or 1, and holds no coefficient back.
_CERTAIN = 1e-12


@dataclass(frozen=True, eq=False)
class Logistic:
    """A logistic model and its data. The first term is the constant."""

    terms: Array
    positive: Array
    negative: Array
    offset: Any = 0.0

    def logits(self, coefficients: Array) -> Array:
        return np.asarray(coefficients @ self.terms.T + self.offset)

    def log_likelihood(self, coefficients: Array) -> Any:
        from scipy.special import log_expit

        logits = self.logits(coefficients)
        return (self.positive * log_expit(logits) + self.negative * log_expit(-logits)).sum(axis=-1)

    def risks(self, coefficients: Array) -> Array:
        from scipy.special import expit

        return np.asarray(expit(self.logits(coefficients)))

    def _products(self, weights: Array) -> Array:
        return np.asarray((self.terms.T * weights[..., None, :]) @ self.terms)

    def information(self, risks: Array) -> Array:
        return self._products((self.positive + self.negative) * risks * (1 - risks))

    def _start(self) -> Array:
        start, everybody = np.zeros(self.terms.shape[1]), self.positive + self.negative
        start[0] = np.log(self.positive.sum() / self.negative.sum()) - (everybody * self.offset).sum() / everybody.sum()
        return start

    def fit(self, start: Array | None = None) -> Array:
        """Return the coefficients of greatest likelihood, or NaN where they do not converge."""
        size, smaller = self.terms.shape[1], np.minimum(self.positive.sum(axis=-1), self.negative.sum(axis=-1))
        found = np.zeros((*np.shape(smaller), size)) + (self._start() if start is None else start)
        for _ in range(_MOST_STEPS):
            risks = self.risks(found)
            gradient = (self.positive * (1 - risks) - self.negative * risks) @ self.terms
            # The ridge keeps a singular matrix solvable, and does not move the maximum.
            information = self.information(risks) + 1e-13 * smaller[..., None, None] * np.eye(size)
            step = np.linalg.solve(information, gradient[..., None])[..., 0]
            moving = (step * gradient).sum(axis=-1) > _CONVERGED * smaller
            found = found + self._uphill(found, step)
            if not moving.any():
                break
        return np.where(moving[..., None], np.nan, found)

    def _uphill(self, found: Array, step: Array) -> Array:
        """Halve a Newton step until it raises the likelihood. One that moves no logit by more than 1 always does."""
        reach = np.abs(step @ self.terms.T).max(axis=-1)
        if not (doubtful := reach > 1).any():
            return step
        before = self.log_likelihood(found)
        while (doubtful := doubtful & (reach > 1) & (self.log_likelihood(found + step) < before)).any():
            step, reach = step / (1 + doubtful[..., None]), reach / (1 + doubtful)
        return step

    def separates(self, coefficients: Array) -> bool:
        """Whether the fit of one sample is not finite, since the terms part the classes, in all rows or in some."""
        if np.isnan(coefficients).any():
            return True
        risks, smaller = self.risks(coefficients), min(self.positive.sum(), self.negative.sum())
        uncertain = self.terms[(self.positive + self.negative) * risks * (1 - risks) > _CERTAIN * smaller]
        return not len(uncertain) or bool(np.linalg.matrix_rank(uncertain, rtol=1e-10) < len(coefficients))

    def variances(self, coefficients: Array) -> tuple[Array, Array, Array]:
        """For counts of independent rows: the model's variances, the sandwich's, and the latter's standard errors."""
        risks = self.risks(coefficients)
        covariance = np.linalg.pinv(self.information(risks), hermitian=True)
        squares = (self.terms @ covariance) ** 2
        second, fourth = (self.positive * (1 - risks) ** k + self.negative * risks**k for k in (2, 4))
        sandwich, rows = second @ squares, (self.positive + self.negative).sum()
        return covariance.diagonal(), sandwich, np.sqrt(np.maximum(fourth @ squares**2 - sandwich**2 / rows, 0))


def spline_terms(x: Array, knots: Array) -> Array:
    """Return a restricted cubic spline's terms: 1, x, and one more for each knot beyond two."""
    x, knots = ((each - knots[0]) / (knots[-1] - knots[0]) for each in (x, knots))
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    slopes = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([np.ones(len(x)), x, slopes[:, :-1] - slopes[:, -1:]])

"""The bivariate model for a meta-analysis of diagnostic accuracy (Chu and Cole, 2006).

Each study's counts are binomial, and its logits of sensitivity and specificity are bivariate normal between studies.
Arrays have a row for each study and a column for each rate. The five parameters are the two mean logits and the lower
triangle of a Cholesky factor of their covariance. The factor is unconstrained, so zero variance is not a boundary.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from baserate._formulas.measures import Cells
from baserate._formulas.parallel import Array
from baserate._formulas.proportions import t_for

# The number of quadrature points along each axis.
_NODES = 21
# The positions of the Cholesky factor's entries among the parameters, and the logit that each parameter acts on.
_DIAGONAL, _OFF_DIAGONAL = [2, 4], 3
_LOGIT_OF_PARAMETER = np.array([0, 1, 0, 1, 1])
# Where the data do not bound a between-study standard deviation, the penalty holds it to about this.
_SPREAD_SCALE = 3.0
# With hardly any errors, a mean logit and its variance can diverge together, so one beyond this gets a normal penalty.
_FREE_LOGIT, _LOGIT_SCALE = 4.0, 2.0
# A fit has converged when Newton's next step is this share of a standard error.
_CONVERGED = 0.01
# The number of quasi-random points from which a measure's percentiles are taken.
POINTS = 40_000
# Logits are clipped to this, so that no cell, nor a product of two, underflows to 0 and leaves a ratio undefined.
_LARGEST_LOGIT = 200


def _cholesky_factor(parameters: Array) -> Array:
    return np.array([[parameters[2], 0], parameters[3:]])


@cache
def _quadrature_grid() -> tuple[Array, Array]:
    """Return Gauss-Hermite points in the plane, and their log weights with the normal kernel divided out."""
    points, weights = np.polynomial.hermite_e.hermegauss(_NODES)
    logs = np.log(weights) + points**2 / 2
    return np.array(np.meshgrid(points, points)).reshape(2, -1), np.add.outer(logs, logs).ravel()


@dataclass(frozen=True, eq=False)
class StudyCounts:
    """Each study's correct results (tp, tn) and errors (fn, fp). A missing class is two zeros, and adds nothing."""

    hits: Array
    misses: Array

    @property
    def empirical_logits(self) -> Array:
        """Each study's observed logits, with one half added to every count."""
        return np.asarray(np.log((self.hits + 0.5) / (self.misses + 0.5)))

    def _binomial_terms(self, logits: Array) -> tuple[Array, Array, Array]:
        """Return each study's binomial log likelihood, and its first and negated second derivatives in the logits.

        The quadrature points lie along a third axis of `logits`.
        """
        hits, misses = self.hits[..., None], self.misses[..., None]
        wrong = np.logaddexp(0, logits)
        right = wrong - logits
        rate, rest = np.exp(-right), np.exp(-wrong)
        return -(hits * right + misses * wrong).sum(axis=1), hits * rest - misses * rate, (hits + misses) * rate * rest

    def _modes(self, means: Array, root: Array) -> tuple[Array, Array]:
        """Find the mode of each study's standardised random effects by Newton's method, and the curvature there."""

        def at(effects: Array) -> tuple[Array, Array, Array]:
            value, slopes, information = (
                each[..., 0] for each in self._binomial_terms((means + effects @ root.T)[..., None])
            )
            curvature = np.eye(2) + root.T @ (information[..., None] * root)
            return value - (effects**2).sum(axis=1) / 2, slopes @ root - effects, curvature

        weights = self._binomial_terms(self.empirical_logits[..., None])[2]
        pull = (weights[..., 0] * (self.empirical_logits - means)) @ root
        effects = np.linalg.solve(np.eye(2) + root.T @ (weights * root), pull[..., None])[..., 0]
        value, slope, curvature = at(effects)
        for _ in range(100):
            step = np.linalg.solve(curvature, slope[..., None])[..., 0]
            if (step * slope).sum(axis=1).max() < 1e-10:
                break
            for _ in range(40):
                moved = at(effects + step)
                if not (worse := moved[0] < value - 1e-12 * (1 + abs(value))).any():
                    break
                step[worse] /= 2
            effects, (value, slope, curvature) = effects + step, moved
        return effects, curvature

    def likelihood(self, parameters: Array) -> tuple[float, Array, Array]:
        """Return the log likelihood less a constant (adaptive quadrature), its gradient, and its Hessian (Louis)."""
        means, root, (points, log_weights) = parameters[:2], _cholesky_factor(parameters), _quadrature_grid()
        modes, curvature = self._modes(means, root)
        scales = np.linalg.cholesky(np.linalg.inv(curvature))
        effects = modes[..., None] + scales @ points
        value, slopes, information = self._binomial_terms(means[:, None] + root @ effects)
        logs = value - (effects**2).sum(axis=1) / 2 + log_weights
        peaks = logs.max(axis=1, keepdims=True)
        weights = np.exp(logs - peaks)
        totals = weights.sum(axis=1, keepdims=True)
        weights = (weights / totals)[:, None]
        ones = np.ones_like(value)
        derivatives = np.stack([ones, ones, effects[:, 0], effects[:, 0], effects[:, 1]], axis=1)
        scores = derivatives * slopes[:, _LOGIT_OF_PARAMETER]
        expected = (weights * scores).sum(axis=2)
        score_variance = ((weights * scores) @ scores.transpose(0, 2, 1)).sum(axis=0) - expected.T @ expected
        weighted = weights * derivatives * information[:, _LOGIT_OF_PARAMETER]
        expected_information = (weighted @ derivatives.transpose(0, 2, 1)).sum(axis=0)
        each = peaks[:, 0] + np.log(totals[:, 0] * np.linalg.det(scales))
        hessian = score_variance - expected_information * np.equal.outer(_LOGIT_OF_PARAMETER, _LOGIT_OF_PARAMETER)
        return float(each.sum()), expected.sum(axis=0), hessian

    def start(self) -> Array:
        """Return starting parameters from the mean and the spread of the empirical logits, with no correlation."""
        present, logits = self.hits + self.misses > 0, self.empirical_logits
        first, second = np.hypot(logits.std(axis=0, where=present), 1 / np.sqrt((self.hits + self.misses).sum(axis=0)))
        return np.array([*logits.mean(axis=0, where=present), first, 0, second])


def _penalty(parameters: Array) -> tuple[float, Array, Array]:
    """Return the penalty that is added to the log likelihood, with its gradient and its Hessian.

    Half the log determinant of the covariance keeps it from being singular, and makes its divisor about k - 1 for k
    studies (Chung and others, 2015). Quadratic terms hold back large standard deviations and extreme mean logits.
    """
    diagonal, precision = parameters[_DIAGONAL], np.array([0, 0, 1, 1, 1]) / _SPREAD_SCALE**2
    gradient, curvature = -precision * parameters, -precision
    gradient[_DIAGONAL] += 1 / diagonal
    curvature[_DIAGONAL] -= 1 / diagonal**2
    beyond = parameters[:2] - parameters[:2].clip(-_FREE_LOGIT, _FREE_LOGIT)
    gradient[:2], curvature[:2] = -beyond / _LOGIT_SCALE**2, np.where(beyond != 0, -1 / _LOGIT_SCALE**2, 0)
    squares = precision @ parameters**2 + beyond @ beyond / _LOGIT_SCALE**2
    return float(np.log(abs(diagonal)).sum() - squares / 2), gradient, np.diag(curvature)


@dataclass(frozen=True, eq=False)
class BivariateFit:
    """A fitted bivariate model: its five parameters and their sampling covariances."""

    parameters: Array
    # The sampling covariance of the two mean logits.
    mean_covariance: Array
    # Whether the model lets the two logits correlate between studies.
    linked: bool
    # The sampling covariance of the Cholesky factor's three entries.
    cholesky_covariance: Array

    @property
    def means(self) -> Array:
        return self.parameters[:2]

    @property
    def root(self) -> Array:
        """The Cholesky factor of `covariance`."""
        return _cholesky_factor(self.parameters)

    @property
    def covariance(self) -> Array:
        """The between-study covariance of the two logits."""
        return np.asarray(self.root @ self.root.T)

    def excess_spread_variance(self, studies: Array) -> Array:
        """Return the sampling variance of each logit's standard deviation, beyond what infinitely large studies leave.

        `studies` counts those behind each rate. Student's t allows for their number, but not for their being small.
        """
        variances, (first, off_diagonal, second) = self.covariance.diagonal(), self.parameters[2:]
        slopes = np.array([[first, 0, 0], [0, off_diagonal, second]])
        errors = (slopes @ self.cholesky_covariance @ slopes.T).diagonal() / variances
        return np.asarray(np.maximum(errors - variances / (2 * (studies - 1)), 0))


@np.errstate(over="ignore", invalid="ignore", divide="ignore")
def fit(counts: StudyCounts, start: Array, *, linked: bool, penalised: bool) -> BivariateFit | None:
    """Maximise the likelihood by Newton's method, with no correlation unless `linked`. None if it does not converge."""
    free = [i for i in range(5) if linked or i != _OFF_DIAGONAL]

    def at(values: Array) -> tuple[Array, float, Array, Array]:
        parameters = np.zeros(5)
        parameters[free] = values
        parts = [counts.likelihood(parameters)]
        if penalised:
            parts.append(_penalty(parameters))
        value, gradient, hessian = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
        return parameters, value, gradient[free], hessian[np.ix_(free, free)]

    parameters, value, gradient, hessian = at(start[free])
    for _ in range(100):
        # Newton's step, with absolute eigenvalues so that it goes uphill where the surface is not concave.
        eigenvalues, eigenvectors = np.linalg.eigh(-hessian)
        inverse = eigenvectors / np.maximum(abs(eigenvalues), 1e-6) @ eigenvectors.T
        step = inverse @ gradient
        if (distance := np.sqrt(step @ gradient)) < _CONVERGED / 100:
            break
        step /= max(1, abs(step).max())
        # Near the maximum, quadrature error can hide a gain, so a small loss is accepted.
        tolerance = 0.01 if distance < 0.3 else 0.0
        for _ in range(12):
            if (moved := at(parameters[free] + step))[1] > value - tolerance:
                break
            step /= 2
        else:
            break
        parameters, value, gradient, hessian = moved
    if not (distance < _CONVERGED and eigenvalues.min() > -1e-2):
        return None
    errors = np.zeros((5, 5))
    errors[np.ix_(free, free)] = inverse
    return BivariateFit(parameters, errors[:2, :2], linked, errors[2:, 2:])


def cells_at(logits: Array) -> Cells:
    """Return the table with these logits of sensitivity and specificity, in which each class sums to one."""
    from scipy.special import expit

    sensitivity, specificity = np.clip(logits, -_LARGEST_LOGIT, _LARGEST_LOGIT)
    return Cells(expit(sensitivity), expit(-specificity), expit(-sensitivity), expit(specificity))


def _radius(tail: Array | float, degrees: int) -> Array:
    """Return the radius of the circle outside which a standard bivariate t has probability `tail`."""
    return np.asarray(np.sqrt(degrees * (np.power(tail, -2 / degrees) - 1)))


@dataclass(frozen=True, eq=False)
class LogitRates:
    """A bivariate t distribution for the logits of sensitivity and specificity, with the scale matrix `covariance`.

    `studies` counts the studies behind each rate. The degrees of freedom are one fewer.
    """

    means: Array
    covariance: Array
    studies: tuple[int, int]

    @property
    def correlation(self) -> float:
        return float(self.covariance[0, 1] / np.sqrt(np.diag(self.covariance).prod()))

    def _at_polar(self, radii: Array, angles: Array) -> Cells:
        """Return the tables at these polar coordinates of the standardised distribution."""
        offsets = np.linalg.cholesky(self.covariance) @ (radii * np.array([np.cos(angles), np.sin(angles)]))
        return cells_at(self.means[:, None] + offsets)

    def ends(self, level: float) -> Cells:
        """Return two tables: one with both rates at their lower confidence limits, and one at their upper limits."""
        half_width = t_for(level, np.array(self.studies) - 1) * np.sqrt(np.diag(self.covariance))
        return cells_at(self.means[:, None] + np.outer(half_width, [-1, 1]))

    @cached_property
    def quasi_random_tables(self) -> Cells:
        """Equally likely tables from the distribution, on a Fibonacci spiral, which is more even than random draws."""
        places = np.arange(POINTS) + 0.5
        return self._at_polar(_radius(places / POINTS, min(self.studies) - 1), places * math.pi * (3 - math.sqrt(5)))

    def region(self, level: float) -> Cells:
        """Return the boundary of Hotelling's joint confidence region for the two rates."""
        k = min(self.studies)
        radius = _radius(1 - level, k - 2) * math.sqrt((k - 1) / (k - 2))
        return self._at_polar(radius, np.linspace(0, 2 * math.pi, 721))

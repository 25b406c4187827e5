"""The bivariate model of several studies: binomial counts, whose two logits are normal between studies.

Arrays have a row for each study, and a column for sensitivity and for specificity. The five parameters are the two mean
logits and the lower triangle of a root of their covariance. That root has no bounds, so no spread is an ordinary point.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from baserate._stats.blocks import Array

_NODES = 21
_DIAGONAL, _LINK = [2, 4], 3
# The logit that each parameter moves.
_MOVED = np.array([0, 1, 0, 1, 1])
# The penalty lets a spread grow no further than about this, where the studies set it no limit.
WIDEST_SPREAD = 5.0
# With hardly any errors, a mean logit and its spread could grow together without end. Beyond this one, it is held back.
_FREE_LOGIT, _LOGIT_SCALE = 4.0, 2.0
# A fit has converged when Newton's next step is this share of a standard error.
_CONVERGED = 0.01


@dataclass(frozen=True, eq=False)
class Fit:
    parameters: Array
    # The covariance of the two mean logits' errors.
    errors: Array
    # Whether the two logits were let correlate.
    linked: bool
    # That of the errors of the root's three entries.
    root_errors: Array

    @property
    def means(self) -> Array:
        return self.parameters[:2]

    @property
    def root(self) -> Array:
        return _root(self.parameters)

    @property
    def covariance(self) -> Array:
        return np.asarray(self.root @ self.root.T)

    def doubt(self, studies: Array) -> Array:
        """The error variance of each logit's spread, beyond what this many exact studies would leave.

        Student's t allows only for that much, but small studies blur the spread further.
        """
        variances, (first, link, second) = self.covariance.diagonal(), self.parameters[2:]
        slopes = np.array([[first, 0, 0], [0, link, second]])
        errors = (slopes @ self.root_errors @ slopes.T).diagonal() / variances
        return np.asarray(np.maximum(errors - variances / (2 * (studies - 1)), 0))


def _root(parameters: Array) -> Array:
    return np.array([[parameters[2], 0], parameters[3:]])


@cache
def _grid() -> tuple[Array, Array]:
    """Gauss-Hermite points in the plane, and the logs of their weights for a flat measure."""
    points, weights = np.polynomial.hermite_e.hermegauss(_NODES)
    logs = np.log(weights) + points**2 / 2
    return np.array(np.meshgrid(points, points)).reshape(2, -1), np.add.outer(logs, logs).ravel()


@dataclass(frozen=True, eq=False)
class Counts:
    """Each study's right and wrong results. A class that a study lacks is two zeros, and adds nothing."""

    hits: Array
    misses: Array

    @property
    def rough_logits(self) -> Array:
        return np.asarray(np.log((self.hits + 0.5) / (self.misses + 0.5)))

    def _at(self, logits: Array) -> tuple[Array, Array, Array]:
        """Each study's log likelihood, its slopes and its downward curvatures. Nodes lie on a third axis."""
        hits, misses = self.hits[..., None], self.misses[..., None]
        wrong = np.logaddexp(0, logits)
        right = wrong - logits
        rate, rest = np.exp(-right), np.exp(-wrong)
        return -(hits * right + misses * wrong).sum(axis=1), hits * rest - misses * rate, (hits + misses) * rate * rest

    def _modes(self, means: Array, root: Array) -> tuple[Array, Array]:
        """Each study's likeliest standardised effects, and the curvature there."""

        def at(effects: Array) -> tuple[Array, Array, Array]:
            value, slopes, curves = (each[..., 0] for each in self._at((means + effects @ root.T)[..., None]))
            curvature = np.eye(2) + root.T @ (curves[..., None] * root)
            return value - (effects**2).sum(axis=1) / 2, slopes @ root - effects, curvature

        weights = self._at(self.rough_logits[..., None])[2]
        pull = (weights[..., 0] * (self.rough_logits - means)) @ root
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
        """Its log by adaptive quadrature, less a constant; then the gradient and, by Louis's identity, the Hessian."""
        means, root, (points, log_weights) = parameters[:2], _root(parameters), _grid()
        modes, curvature = self._modes(means, root)
        scales = np.linalg.cholesky(np.linalg.inv(curvature))
        effects = modes[..., None] + scales @ points
        value, slopes, curves = self._at(means[:, None] + root @ effects)
        logs = value - (effects**2).sum(axis=1) / 2 + log_weights
        peaks = logs.max(axis=1, keepdims=True)
        weights = np.exp(logs - peaks)
        totals = weights.sum(axis=1, keepdims=True)
        weights = (weights / totals)[:, None]
        ones = np.ones_like(value)
        levers = np.stack([ones, ones, effects[:, 0], effects[:, 0], effects[:, 1]], axis=1)
        scores = levers * slopes[:, _MOVED]
        expected = (weights * scores).sum(axis=2)
        spread = ((weights * scores) @ scores.transpose(0, 2, 1)).sum(axis=0) - expected.T @ expected
        bend = ((weights * levers * curves[:, _MOVED]) @ levers.transpose(0, 2, 1)).sum(axis=0)
        each = peaks[:, 0] + np.log(totals[:, 0] * np.linalg.det(scales))
        return float(each.sum()), expected.sum(axis=0), spread - bend * np.equal.outer(_MOVED, _MOVED)

    def start(self) -> Array:
        present, logits = self.hits + self.misses > 0, self.rough_logits
        first, second = np.hypot(logits.std(axis=0, where=present), 1 / np.sqrt((self.hits + self.misses).sum(axis=0)))
        return np.array([*logits.mean(axis=0, where=present), first, 0, second])


def _penalty(parameters: Array) -> tuple[float, Array, Array]:
    """Half the log determinant of the covariance, which keeps it off the boundary and makes its divisor k - 1."""
    diagonal, pull = parameters[_DIAGONAL], np.array([0, 0, 1, 1, 1]) / WIDEST_SPREAD**2
    gradient, bend = -pull * parameters, -pull
    gradient[_DIAGONAL] += 1 / diagonal
    bend[_DIAGONAL] -= 1 / diagonal**2
    beyond = parameters[:2] - parameters[:2].clip(-_FREE_LOGIT, _FREE_LOGIT)
    gradient[:2], bend[:2] = -beyond / _LOGIT_SCALE**2, -1.0 * (beyond != 0) / _LOGIT_SCALE**2
    squares = pull @ parameters**2 + beyond @ beyond / _LOGIT_SCALE**2
    return float(np.log(abs(diagonal)).sum() - squares / 2), gradient, np.diag(bend)


@np.errstate(over="ignore", invalid="ignore", divide="ignore")
def fit(counts: Counts, start: Array, *, linked: bool, penalised: bool) -> Fit | None:
    """The maximum of the likelihood, or None if it was not reached."""
    free = [i for i in range(5) if linked or i != _LINK]

    def at(values: Array) -> tuple[Array, float, Array, Array]:
        parameters = np.zeros(5)
        parameters[free] = values
        parts = [counts.likelihood(parameters), *([_penalty(parameters)] if penalised else [])]
        value, gradient, hessian = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
        return parameters, value, gradient[free], hessian[np.ix_(free, free)]

    parameters, value, gradient, hessian = at(start[free])
    for _ in range(100):
        # Newton's step, but uphill where the surface bends the wrong way.
        bends, axes = np.linalg.eigh(-hessian)
        inverse = axes / np.maximum(abs(bends), 1e-6) @ axes.T
        step = inverse @ gradient
        if (distance := np.sqrt(step @ gradient)) < _CONVERGED / 100:
            break
        step /= max(1, abs(step).max())
        for _ in range(12):
            # Near the top, the quadrature's own error would hide a gain.
            if (moved := at(parameters[free] + step))[1] > value - 0.01 * (distance < 0.3):
                break
            step /= 2
        else:
            break
        parameters, value, gradient, hessian = moved
    if not (distance < _CONVERGED and bends.min() > -1e-2):
        return None
    errors = np.zeros((5, 5))
    errors[np.ix_(free, free)] = inverse
    return Fit(parameters, errors[:2, :2], linked, errors[2:, 2:])

"""Populations with known answers, for measuring coverage. Nothing here uses baserate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

FIVE_LEVEL_CUTS = np.array([0.0, 0.8, 1.5, 2.2])


@dataclass(frozen=True)
class Population:
    """Negatives are N(0, 1). Positives are shifted, and for "wide" twice as spread; "five" keeps five levels only."""

    shape: str
    roc_auc: float

    @property
    def spread(self):
        return 2.0 if self.shape == "wide" else 1.0

    def _curve(self, shift):
        cuts = FIVE_LEVEL_CUTS[::-1] if self.shape == "five" else np.linspace(shift + 14, -9, 40_001)
        return np.r_[0, ndtr(-cuts), 1], np.r_[0, ndtr((shift - cuts) / self.spread), 1]

    @cached_property
    def shift(self):
        if self.shape != "five":
            return ndtri(self.roc_auc) * np.hypot(1, self.spread)
        return brentq(lambda shift: np.trapezoid(*self._curve(shift)[::-1]) - self.roc_auc, 0, 6)

    @cached_property
    def curve(self):
        """False positive rates and sensitivities."""
        return self._curve(self.shift)

    def rates(self, threshold):
        """The true sensitivity and false positive rate at a cut-off."""
        if self.shape == "five":
            threshold = np.r_[-np.inf, FIVE_LEVEL_CUTS, np.inf][int(np.clip(np.ceil(threshold), 0, 5))]
        return ndtr((self.shift - threshold) / self.spread), ndtr(-threshold)

    def area(self, name, prevalence):
        fpr, recall = self.curve
        if name == "roc_auc":
            return self.roc_auc
        if name == "partial_auc":
            grid = np.linspace(0, 0.1, 20_001)
            return np.trapezoid(np.interp(grid, fpr, recall), grid)
        if name == "pr_auc":
            return self.precision((np.arange(50_000) + 0.5) / 50_000, prevalence).mean()
        return (np.diff(recall) * prevalence * recall[1:] / (prevalence * recall + (1 - prevalence) * fpr)[1:]).sum()

    def sensitive_area(self, least):
        """The partial area over the sensitivities from `least` up."""
        grid = np.linspace(least, 1, 20_001)
        return np.trapezoid(1 - np.interp(grid, *self.curve[::-1]), grid)

    def precision(self, recall, prevalence):
        fpr = np.interp(recall, *self.curve[::-1])
        return prevalence * recall / (prevalence * recall + (1 - prevalence) * fpr)

    def scores(self, labels, noise):
        latent = np.where(labels, self.shift + self.spread * noise, noise)
        return np.searchsorted(FIVE_LEVEL_CUTS, latent) if self.shape == "five" else latent

    def sample(self, rng, n_positive, n_negative):
        labels = np.arange(n_positive + n_negative) < n_positive
        return labels, self.scores(labels, rng.standard_normal(len(labels)))

    def weighted_sample(self, rng, n_positive, n_negative, high, low):
        """Rows sampled in inverse proportion to a weight that depends on whether the score reaches 1."""
        parts = []
        for positive, size in ((True, n_positive), (False, n_negative)):
            scores = self.scores(positive, rng.standard_normal(40 * size))
            weights = np.where(scores >= 1, high, low)
            kept = np.flatnonzero(rng.random(len(scores)) < 1 / weights)[:size]
            parts.append((np.full(size, positive), scores[kept], weights[kept].astype(float)))
        return tuple(map(np.concatenate, zip(*parts, strict=True)))


def correlated(rng, correlation, size):
    """Two standard normal columns."""
    first, other = rng.standard_normal((2, size))
    return first, correlation * first + np.sqrt(1 - correlation**2) * other


def measures(sensitivity, fpr, prevalence):
    """Every measure of a 2x2 table, from the textbook."""
    se, sp, p = sensitivity, 1 - fpr, prevalence
    flagged, accuracy = p * se + (1 - p) * fpr, p * se + (1 - p) * sp
    chance = p * flagged + (1 - p) * (1 - flagged)
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "sensitivity": se,
            "specificity": sp,
            "lr_pos": se / fpr,
            "lr_neg": (1 - se) / sp,
            "dor": se * sp / ((1 - se) * fpr),
            "youden": se + sp - 1,
            "ppv": p * se / flagged,
            "npv": (1 - p) * sp / (1 - flagged),
            "positive_rate": flagged,
            "accuracy": accuracy,
            "f1": 2 * p * se / (p + flagged),
            "mcc": (se + sp - 1) * np.sqrt(p * (1 - p) / (flagged * (1 - flagged))),
            "kappa": (accuracy - chance) / (1 - chance),
        }

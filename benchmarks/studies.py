"""Clustered, thinned and partly verified studies with known answers. Nothing here uses baserate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit


@dataclass(frozen=True)
class Clustered:
    """Each row's noise is standard normal, with this correlation within a cluster's class.

    `mix` says what a cluster holds. "pure": one class. "shift": both, which its effect moves alike. "spread": both,
    which it moves apart. Skewed sizes are lognormal with a sigma of 1.5: the largest of 15 holds over a third.
    """

    clusters: int
    size: int
    skewed: bool
    correlation: float
    mix: str
    prevalence = 0.4

    def rows(self, rng):
        """Each row's cluster and label. A study needs each class in three clusters."""
        while True:
            sizes = np.full(self.clusters, self.size)
            if self.skewed:
                sizes = np.ceil(self.size * rng.lognormal(-1.125, 1.5, self.clusters)).astype(int)
            ids = np.arange(self.clusters).repeat(sizes)
            if self.mix == "pure":
                risks = rng.random(self.clusters) < self.prevalence
            else:
                risks = rng.beta(5 * self.prevalence, 5 * (1 - self.prevalence), self.clusters)
            labels = rng.random(len(ids)) < risks[ids]
            if min(len(np.unique(ids[side])) for side in (labels, ~labels)) >= 3:
                return ids, labels

    def noise(self, rng, ids, labels):
        effects = rng.standard_normal(self.clusters)[ids] * np.where(~labels & (self.mix == "spread"), -1, 1)
        return np.sqrt(self.correlation) * effects + np.sqrt(1 - self.correlation) * rng.standard_normal(len(ids))


@dataclass(frozen=True)
class Verified:
    """A cohort in which the chance of a label rises with the score, from `low`: in a "step" at 1, or "smooth"ly."""

    rows: int
    low: float
    rise: str
    prevalence = 0.2

    def labels(self, rng, truth, scores):
        steep = scores >= 1 if self.rise == "step" else expit(2 * (scores - 1))
        return np.where(rng.random(len(truth)) < self.low + (1 - self.low) * steep, truth, np.nan)


@dataclass(frozen=True)
class Uneven:
    """Rare clusters decide the truth. "hard": the larger one is, the worse it scores. "hot": 2% flag every negative."""

    name: str
    clusters: int

    def sample(self, rng):
        effects = rng.standard_normal(self.clusters)
        ids = np.arange(self.clusters).repeat(1 + rng.poisson(np.exp(1 - effects)) if self.name == "hard" else 20)
        labels = rng.random(len(ids)) < 0.3
        shift = (
            0.7 * effects[ids] * (2 * labels - 1) if self.name == "hard" else 3.5 * (~labels & (effects > 2.05)[ids])
        )
        return ids, labels, shift + 0.7 * rng.standard_normal(len(ids)) + 2.5 * labels

    @cached_property
    def truths(self):
        """The ROC area, the specificity at 1.25 and average precision, among millions of rows."""
        _, labels, scores = Uneven(self.name, 500_000).sample(np.random.default_rng(0))
        negatives = np.sort(scores[~labels])
        below = negatives.searchsorted(np.sort(scores[labels]))
        found = np.arange(len(below), 0, -1)
        return (
            below.mean() / len(negatives),
            (negatives < 1.25).mean(),
            np.mean(found / (found + len(negatives) - below)),
        )


@dataclass(frozen=True)
class Thinned:
    """200,000 rows, 0.5% positive. Negatives and a tenth of the positives score Exp(1), the rest Exp(mean 30).

    A row is labelled with a chance of 0.3 from a score of 5 up, 0.1 from 3, and `low` below. With `every_positive`,
    only the negatives are thinned.
    """

    low: float
    every_positive: bool = False
    prevalence = 0.005

    def sample(self, rng):
        labels = rng.random(200_000) < self.prevalence
        scores = rng.exponential(size=len(labels)) * np.where(labels & (rng.random(len(labels)) < 0.9), 30, 1)
        chances = np.select([labels & self.every_positive, scores >= 5, scores >= 3], [1, 0.3, 0.1], self.low)
        kept = rng.random(len(labels)) < chances
        return labels[kept], scores[kept], 1 / chances[kept]

    def rates(self, threshold):
        return 0.9 * np.exp(-threshold / 30) + 0.1 * np.exp(-threshold), np.exp(-threshold)

    def area(self, name):
        recall, fpr = self.rates(np.r_[np.linspace(600, 30, 2000), np.linspace(30, 0, 30_000)])
        found = self.prevalence * recall
        if name == "roc_auc":
            return np.trapezoid(recall, fpr)
        return np.trapezoid(found / (found + (1 - self.prevalence) * fpr), recall)

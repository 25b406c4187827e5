"""Slow, obvious versions of the library's formulas, in exact fractions, and samples to try them on."""

from fractions import Fraction
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parent.parent
WDBC = ROOT / "examples" / "wdbc.csv"


def sample(seed, size=None):
    """Labels with both classes, and scores that are tied for an odd seed."""
    rng = np.random.default_rng(seed)
    size = size or int(rng.integers(4, 60))
    y = np.r_[True, False, rng.random(size - 2) < rng.uniform(0.15, 0.7)]
    scores = rng.normal(size=size) + y
    return y, (2 * scores).round() / 2 if seed % 2 else scores


def rates(y, scores, threshold):
    flagged = scores >= threshold
    return Fraction(int((flagged & y).sum()), int(y.sum())), Fraction(int((flagged & ~y).sum()), int((~y).sum()))


def ppv(sensitivity, fpr, prevalence):
    return prevalence * sensitivity / (prevalence * sensitivity + (1 - prevalence) * fpr)


def wins(y, scores):
    """For each positive and negative: 1 if they are in the right order, and one half for a tie."""
    return (np.sign(scores[y][:, None] - scores[~y]) + 1) / 2


def average_precision(y, scores, prevalence):
    return sum(ppv(*rates(y, scores, x), prevalence) for x in scores[y]) / int(y.sum())


def delong_variance(table):
    return table.mean(axis=1).var(ddof=1) / table.shape[0] + table.mean(axis=0).var(ddof=1) / table.shape[1]


def roc_points(y, scores):
    return [(t, *rates(y, scores, t)) for t in [np.inf, *np.unique(scores)[::-1]]]

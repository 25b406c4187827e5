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


def dirichlet_areas(y, columns, prevalence, draws, one_coin=False):
    """For each column of untied scores, draws of average precision and of the ROC area up to a false positive rate of
    0.1. Every row has a weight of its own, which the columns share."""
    rng, found = np.random.default_rng(7), []
    for _ in range(draws // 200):
        weights, extras, batch = rng.exponential(size=(200, len(y))), rng.exponential(size=(2, 200, 1)), []
        coins = rng.integers(2, size=(len(columns), *extras.shape))
        for i, scores in enumerate(columns):
            order, tops = np.argsort(-scores), extras * coins[0 if one_coin else i]
            recall, fpr = (
                np.c_[top, weights[:, order] * side[order]].cumsum(axis=1)[:, np.r_[True, y[order]]]
                / (weights[:, side].sum(axis=1, keepdims=True) + extra)
                for side, top, extra in zip((y, ~y), tops, extras, strict=True)
            )
            gain = np.diff(recall, prepend=0)
            with np.errstate(invalid="ignore"):
                precisions = ppv(np.c_[recall[:, 0], (recall - gain / 2)[:, 1:]], fpr, prevalence)
            precision = np.nansum(gain * precisions, axis=1) + (1 - recall[:, -1]) * prevalence
            batch.append([precision, (gain * np.maximum(0.1 - fpr, 0)).sum(axis=1)])
        found.append(batch)
    return np.concatenate(found, axis=-1)


def within_a_twentieth_of_the_width(estimate, draws):
    low, high = np.quantile(draws, [0.025, 0.975])
    return max(abs(estimate.low - low), abs(estimate.high - high)) < (high - low) / 20

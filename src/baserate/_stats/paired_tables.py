"""Two yes/no results on the same subjects, compared in their predictive values and likelihood ratios.

Each class is four counts: flagged by both, by the first alone, by the second alone, and by neither.
"""

import math
from typing import Any

import numpy as np

from baserate._stats.blocks import Array
from baserate._stats.measures import MEASURES, Cells, ratio

DRAWS = 20_000
RATIOS = ("ppv", "npv", "lr_pos", "lr_neg")


def patterns(first: Array, second: Array) -> list[Array]:
    """Masks of the four counts' rows."""
    return [first & second, first & ~second, second & ~first, ~first & ~second]


def tables(positives: Any, negatives: Any) -> list[Cells]:
    """Each test's own table."""
    (both, first, second, neither), (false_both, false_first, false_second, false_neither) = positives, negatives
    return [
        Cells(tp=both + first, fp=false_both + false_first, fn=neither + second, tn=false_neither + false_second),
        Cells(tp=both + second, fp=false_both + false_second, fn=neither + first, tn=false_neither + false_first),
    ]


def gap(measure: str, positives: Any, negatives: Any, prevalence: Any) -> Any:
    first, second = (MEASURES[measure].at(cells, prevalence) for cells in tables(positives, negatives))
    with np.errstate(invalid="ignore"):
        return first - second


def _about_positive_results(measure: str, positives: Array, negatives: Array) -> tuple[Array, Array]:
    """A negative result is a positive one for the other class. That makes NPV a PPV, and inverts LR-."""
    return (positives, negatives) if measure in ("ppv", "lr_pos") else (negatives[::-1], positives[::-1])


def gu_pepe(measure: str, positives: Array, negatives: Array) -> float:
    """Wald's z for the log of the ratio of two likelihood ratios. NaN with an empty cell, or no discordant subject."""
    logs, variance = [], 0.0
    for both, first, second, _ in _about_positive_results(measure, positives, negatives):
        if not (both + first) * (both + second):
            return math.nan
        logs.append(math.log((both + first) / (both + second)))
        variance += (first + second) / (both + first) / (both + second)
    z = float(ratio(logs[0] - logs[1], math.sqrt(variance)))
    return -z if measure == "lr_neg" else z


def kosinski(measure: str, positives: Array, negatives: Array) -> float:
    """The weighted generalised score z for two predictive values in a cohort."""
    right, wrong = _about_positive_results(measure, positives, negatives)
    first, second = tables(right.tolist(), wrong.tolist())
    flagged = first.flagged + second.flagged
    if not first.flagged * second.flagged:
        return math.nan
    pooled = (first.tp + second.tp) / flagged
    shared = (right[0] * (1 - pooled) ** 2 + wrong[0] * pooled**2) / flagged
    variance = (pooled * (1 - pooled) - 2 * shared) * (1 / first.flagged + 1 / second.flagged)
    difference = first.tp / first.flagged - second.tp / second.flagged
    return difference / math.sqrt(variance) if variance > 1e-12 / flagged**2 else math.nan


def draw(rng: "np.random.Generator", counts: Array, size: int) -> Array:
    """Plausible counts of one class. As in a mid-p interval, fair coins add a discordant and a concordant subject."""
    discordant, concordant = rng.integers(2, size=(2, size))
    added = np.array([concordant, discordant, 1 - discordant, 1 - concordant])
    return np.asarray(rng.standard_gamma(counts[:, None] + added))

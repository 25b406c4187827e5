"""Coverage of the default for missing labels, which tests for dependence and then corrects, in seeded simulations.

Writes its tables into docs/coverage. Exits with 1 if a default interval is below 93% by more than simulation error.
"""

import argparse
import itertools
import math
import sys
import warnings

import numpy as np
from pages import publish
from scipy.stats import norm

import baserate as br

STUDIES = 400
PREVALENCE, SHIFT, CUT_OFF = 0.2, 1.5, 1.0
SENSITIVITY, FPR = norm.sf(CUT_OFF - SHIFT), norm.sf(CUT_OFF)
TRUTHS = {
    "sensitivity": SENSITIVITY,
    "specificity": 1 - FPR,
    "ppv": 0.01 * SENSITIVITY / (0.01 * SENSITIVITY + 0.99 * FPR),
    "roc_auc": norm.cdf(SHIFT / math.sqrt(2)),
}
# The chance of a label from the cut-off up, and below it. The mild ones are hardest: the test often misses them.
SHARES = {
    300: [(0.9, 0.9), (0.5, 0.5), (0.95, 0.85), (0.6, 0.5), (0.65, 0.45), (1, 0.4), (1, 0.1)],
    3000: [(0.9, 0.9), (0.5, 0.5), (0.92, 0.89), (0.84, 0.8), (0.74, 0.7), (0.54, 0.5), (0.23, 0.2), (1, 0.1)],
}


def cohort(rng, rows):
    y = rng.random(rows) < PREVALENCE
    return y, rng.normal(SHIFT * y)


def covered(labels, scores, **options):
    """For each of `TRUTHS`, and whether the answer was corrected. A refusal is NaN."""
    try:
        curve = br.from_scores(labels, scores, **options)
    except br.InputError:
        return [math.nan] * (len(TRUTHS) + 1)
    table = curve.at_threshold(CUT_OFF).at_prevalence(0.01)
    found = [(curve if name == "roc_auc" else table).interval(name) for name in TRUTHS]
    corrected = any(note.code == "reweighted" for note in curve.notes)
    return [*(each.low <= truth <= each.high for each, truth in zip(found, TRUTHS.values(), strict=True)), corrected]


def partly_verified(studies):
    """Publish the table, and return the default's lowest coverage."""
    table = [
        ("Rows", "Labelled: flagged, others", "Corrected", "Refused", "Se", "Sp", "PPV at 1%", "ROC area", "`omit`")
    ]
    lowest = 1
    for rows, cases in SHARES.items():
        for above, below in cases:
            rng, found = np.random.default_rng([rows, round(100 * above), round(100 * below)]), []
            for _ in range(studies):
                y, scores = cohort(rng, rows)
                labels = np.where(rng.random(rows) < np.where(scores >= CUT_OFF, above, below), y, np.nan)
                default = covered(labels, scores, nan_policy="omit")
                found.append([default, covered(labels, scores, unverified="omit") if default[-1] else default])
            found = np.array(found, float)
            (*own, corrected), (*omitted, _) = np.nanmean(found, axis=0)
            shares = f"{above:.0%}, {below:.0%}", f"{corrected:.0%}", f"{np.isnan(found[:, 0, 0]).mean():.1%}"
            table.append((f"{rows:,}", *shares, *(f"{each:.3f}" for each in (*own, min(omitted)))))
            lowest = min(lowest, *own)
    publish("tested_then_reweighted", table, full=studies == STUDIES)
    return lowest


def queue(rng, rows, reviewed, clustered):
    """Whether PPV and the share flagged are covered. Clusters of five share half the variance of their scores."""
    y, scores = cohort(rng, rows)
    ids = np.arange(rows) // 5 if clustered else None
    if clustered:
        y = y[ids]
        scores = SHIFT * y + (rng.normal(size=rows)[ids] + rng.normal(size=rows)) / math.sqrt(2)
    labels = np.where((scores >= CUT_OFF) & (rng.random(rows) < reviewed(scores)), y, np.nan)
    found = {row["measure"]: row for row in br.evaluate(labels, scores, threshold=CUT_OFF, cluster=ids).to_dicts()}
    flagged = PREVALENCE * SENSITIVITY + (1 - PREVALENCE) * FPR
    truths = {"ppv": PREVALENCE * SENSITIVITY / flagged, "positive_rate": flagged}
    return [
        math.nan if math.isnan(found[name]["value"]) else found[name]["low"] <= truth <= found[name]["high"]
        for name, truth in truths.items()
    ]


def only_flagged(studies):
    """Publish the table, and return the lowest coverage."""
    table, lowest = [("Rows", "Alerts reviewed", "Clusters", "PPV", "Share flagged", "PPV undefined")], 1
    reviews = {"all": lambda s: 1, "80%": lambda s: 0.8, "all from 2, else 30%": lambda s: np.where(s >= 2, 1, 0.3)}
    for i, (name, (rows, clustered)) in enumerate(itertools.product(reviews, ((300, False), (1000, True)))):
        rng = np.random.default_rng(i)
        found = np.array([queue(rng, rows, reviews[name], clustered) for _ in range(studies)], float)
        (ppv, flagged), undefined = np.nanmean(found, axis=0), np.isnan(found[:, 0]).mean()
        figures = f"{ppv:.3f}", f"{flagged:.3f}", f"{undefined:.1%}"
        table.append((f"{rows:,}", name, "of 5" if clustered else "none", *figures))
        lowest = min(lowest, ppv, flagged)
    publish("only_flagged", table, full=studies == STUDIES)
    return lowest


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=STUDIES)
    studies = parser.parse_args().studies
    warnings.simplefilter("ignore", br.errors.BaserateWarning)
    lowest = min(partly_verified(studies), only_flagged(studies))
    sys.exit(int(lowest < 0.93 - 2 * math.sqrt(0.93 * 0.07 / studies)))


if __name__ == "__main__":
    main()

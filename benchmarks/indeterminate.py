"""Coverage of the default intervals where some results are indeterminate. Exits with 1 if any falls short.

Each class is binormal. Rows lose their result at a rate that differs by class, whatever their score.
The table is written into docs/coverage.
"""

import argparse
import sys
import warnings
from collections import defaultdict

import numpy as np
from pages import publish
from populations import Population, measures
from scipy.special import ndtri

import baserate as br

POPULATION, CUT, PREVALENCE, BUDGET, TARGET = Population("equal", 0.9), 1.2, 0.05, 0.1, 0.93
# Cases, controls, and the share of each that is indeterminate.
SCENARIOS = [(100, 200, 0.45, 0.025), (40, 40, 0.1, 0.3), (300, 1_000, 0.2, 0.2)]
DESIGNS, STUDIES = ("independent", "weights", "clusters"), 1_000
TITLES = {
    "ppv": "PPV",
    "lr_pos": "LR+",
    "positive_rate": "Share testing positive",
    "npv": "NPV",
    "lr_neg": "LR−",
    "accuracy": "Accuracy",
    "f1": "F1",
    "mcc": "MCC",
    "kappa": "Kappa",
    "sensitivity_at_budget": "Sensitivity at 10% flagged",
    "ppv_at_budget": "PPV at 10% flagged",
    "average_precision": "Average precision",
}


def truths(lost):
    (se, fpr), p, (ill, well) = POPULATION.rates(CUT), PREVALENCE, 1 - lost
    share = p * ill + (1 - p) * well
    decided = p * ill / share
    found = {name: measures(se * ill, fpr * well, p)[name] for name in ("ppv", "lr_pos", "positive_rate")}
    found |= {name: measures(1 - (1 - se) * ill, 1 - (1 - fpr) * well, p)[name] for name in ("npv", "lr_neg")}
    found |= {name: measures(se, fpr, decided)[name] for name in ("accuracy", "f1", "mcc", "kappa")}
    alarms, recalls = POPULATION.curve
    recall = np.interp(BUDGET / share, decided * recalls + (1 - decided) * alarms, recalls)
    along = {"sensitivity_at_budget": recall, "ppv_at_budget": p * ill * recall / BUDGET}
    return found, along | {"average_precision": POPULATION.area("average_precision", decided)}


def curve_of(rng, sizes, lost, design):
    labels = np.arange(sum(sizes)) < sizes[0]
    noise, options = rng.standard_normal((2, len(labels))), {}
    if design == "weights":
        options["sample_weight"] = rng.lognormal(0, 0.7, len(labels))
    if design == "clusters":
        # Both the score and its being indeterminate are alike within a cluster of four.
        options["cluster"] = cluster = np.arange(len(labels)) // 4
        noise = (noise + rng.standard_normal(noise.shape)[:, cluster]) / np.sqrt(2)
    gone = noise[1] < ndtri(np.where(labels, *lost))
    scores = np.where(gone, -99, POPULATION.scores(labels, noise[0]))
    return br.from_scores(labels, scores, indeterminate=-99, **options).at_prevalence(PREVALENCE)


def coverage(scenario, design, studies):
    rng, lost, hits = (
        np.random.default_rng([*scenario[:2], DESIGNS.index(design)]),
        np.array(scenario[2:]),
        defaultdict(list),
    )
    at_cut, along = truths(lost)
    for study in range(studies):
        curve = curve_of(rng, scenario[:2], lost, design)
        table = curve.at_threshold(CUT)
        found = {name: table.interval(name) for name in at_cut}
        # These are resampled, and so take most of the time.
        if study < studies // 4:
            found |= {
                f"{name}_at_budget": curve.interval(name, at_positive_rate=BUDGET) for name in ("sensitivity", "ppv")
            }
            found["average_precision"] = curve.interval("average_precision")
        for name, each in found.items():
            hits[name].append(each.low <= (at_cut | along)[name] <= each.high)
    return hits


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=STUDIES)
    studies, short = parser.parse_args().studies, False
    warnings.simplefilter("ignore")
    found = {design: [coverage(scenario, design, studies) for scenario in SCENARIOS] for design in DESIGNS}
    table = [("Measure", "Independent rows", "Weights", "Clusters of four")]
    for name, hits in found[DESIGNS[0]][0].items():
        shares = [[np.mean(each[name]) for each in found[design]] for design in DESIGNS]
        short |= np.min(shares) < TARGET - 2 * np.sqrt(TARGET * (1 - TARGET) / len(hits))
        table.append((TITLES[name], *(f"{min(each):.3f} to {max(each):.3f}" for each in shares)))
    publish("indeterminate", table, full=studies == STUDIES)
    sys.exit(int(short))


if __name__ == "__main__":
    main()

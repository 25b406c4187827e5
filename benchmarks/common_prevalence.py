"""Coverage in groups that were moved to the whole sample's prevalence, beside that of taking it as exact.

Writes its tables into docs/coverage. Exits with 1 if a default interval is below 93% by more than simulation error.
"""

import itertools

import numpy as np
from intervals import FIGURES, Table, coverage_of, report, summarised
from populations import measures
from scipy.special import expit, logit

import baserate as br
from baserate._core.analysis.question import Detail

THRESHOLD, CLUSTER = 1.0, 10
NAMES = {"ppv": "PPV", "npv": "NPV", "accuracy": "Accuracy", "average_precision": "Average precision"}
SHOWN = Detail(("ppv", "npv", "accuracy"), ("average_precision",), between=("ppv", "npv"))
# The rows, the prevalence, and each group's separation. Where that is wide, the prevalence is most of the error.
SCENARIOS = list(itertools.product(((150, 0.35), (1000, 0.1), (5000, 0.02)), ((1.5, 1.0), (3.5, 1.5))))
DESIGNS = ("rows", "weights", "clusters")


def population(rng, design, rows, prevalence, separations):
    """Group 0 has 70% of the rows and more of the cases. A cluster with more cases also sets them further apart."""
    ids = np.arange(rows) // (CLUSTER if design == "clusters" else 1)
    groups = (rng.random(ids[-1] + 1) < 0.3).astype(int)[ids]
    effects = 0.7 * rng.standard_normal(ids[-1] + 1)[ids] * (design == "clusters")
    labels = rng.random(rows) < expit(logit(prevalence) + 0.2 - 0.7 * groups + effects)
    scores = rng.standard_normal(rows) + np.take(separations, groups) * labels + 0.5 * effects * (2 * labels - 1)
    return labels, scores, groups, ids


def truths(design, prevalence, separations):
    """Each group's measures at the whole population's prevalence, among millions of rows."""
    labels, scores, groups, _ = population(np.random.default_rng(0), design, 10_000_000, prevalence, separations)
    p, found = labels.mean(), []
    for group in (0, 1):
        cases, others = (np.sort(scores[(groups == group) & side]) for side in (labels, ~labels))
        recall, fpr = (1 - side.searchsorted(np.r_[THRESHOLD, cases]) / len(side) for side in (cases, others))
        along = measures(recall, fpr, p)
        found.append({name: each[0] for name, each in along.items()} | {"average_precision": along["ppv"][1:].mean()})
    return found


def study(rng, design, scenario, true, seed):
    (rows, prevalence), separations = scenario
    labels, scores, groups, ids = population(
        rng, design, rows * (2 if design == "weights" else 1), prevalence, separations
    )
    options = {"cluster": ids} if design == "clusters" else {}
    if design == "weights":
        chances = np.where(scores < 0.5, 0.25, 1)
        kept = rng.random(len(labels)) < chances
        labels, scores, groups, options = labels[kept], scores[kept], groups[kept], {"sample_weight": 1 / chances[kept]}
    if min(np.count_nonzero(labels[groups == group]) for group in (0, 1)) < 2:
        return
    own = np.average(labels, weights=options.get("sample_weight"))
    for method, asked in (("estimated", None), ("taken as exact*", [own])):
        found = br.evaluate(labels, scores, by=groups, threshold=THRESHOLD, prevalences=asked, seed=seed, **options)
        for group, test in enumerate(found.tests[1:]):
            for name, each in (test.asked[0].measures(SHOWN) | test.asked[0].areas(SHOWN)).items():
                if not np.isnan(each.low):
                    yield f"{NAMES[name]}: {design}", method, group, true[group][name], each.low, each.high
        for contrast in found.between(SHOWN):
            name, each = contrast.measure, contrast.difference
            if not np.isnan(each.low):
                gap = true[0][name] - true[1][name]
                yield f"{NAMES[name]} difference: {design}", method, None, gap, each.low, each.high


def measure(design, scenario, studies):
    rng = np.random.default_rng([DESIGNS.index(design), SCENARIOS.index(scenario)])
    true = truths(design, scenario[0][1], scenario[1])
    return summarised(each for seed in range(studies) for each in study(rng, design, scenario, true, seed))


def beside_exact(results):
    yield "Quantity", *FIGURES, "Taken as exact"
    for scenarios in results.values():
        for quantity in sorted({quantity for _, found in scenarios for quantity, *_ in found}):
            yield quantity, *coverage_of(results, quantity), coverage_of(results, quantity, default=False).lowest


if __name__ == "__main__":
    report(__doc__, measure, dict.fromkeys(DESIGNS, SCENARIOS), [Table("common_prevalence", DESIGNS, beside_exact)])

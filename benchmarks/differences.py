"""Coverage, size and power for differences, margins, derived cut-offs and the partial area over sensitivity.

Writes its tables into docs/coverage. Exits with 1 if an interval is below 93% by more than simulation error.
"""

import itertools
from collections import defaultdict
from functools import partial

import numpy as np
from designs import CLUSTERED, POPULATIONS, two_scores
from experiments import AREAS, GROUPS, cohort_sizes
from intervals import SCENARIOS, Table, overall, report, summarised, unchecked
from populations import Population, correlated, measures
from studies import Clustered

import baserate as br

RATES, RATIOS = ("sensitivity", "specificity"), ("ppv", "npv", "lr_pos", "lr_neg")
NAMES = AREAS | GROUPS
INDEPENDENT = [Clustered(rows, 1, False, 0, "pure") for rows in (100, 500, 2500)]


def row(quantity, case, truth, found):
    if not np.isnan(found.value):
        yield quantity, found.method, case, truth, found.low, found.high


def gaps(first, second, prevalence):
    """The true differences between two tests' pairs of rates."""
    ours, theirs = measures(*first, prevalence), measures(*second, prevalence)
    return {name: ours[name] - theirs[name] for name in ours}


def same_subjects(both, rates, cohort, seed):
    """Tango's interval is the same for any margin, or none."""
    for name in RATES:
        found = both.difference(name, "a", "b", margin=0.1)
        yield from row(f"{NAMES[name]}: paired", name, gaps(*rates, 0.5)[name], found)
    for names, prevalence, state in ((RATIOS, 0.01, "paired"), (RATIOS[:2], None, "paired, cohort")):
        moved, truths = both.at_prevalence(prevalence) if prevalence else both, gaps(*rates, prevalence or cohort)
        for name in names:
            found = moved.difference(name, "a", "b", seed=seed)
            if not np.isnan(found.value):
                yield f"{NAMES[name]}: {state}", "dirichlet", name, truths[name], found.low, found.high


def other_subjects(curves, populations, cohort, seed):
    first, second = populations
    rare = [curve.at_prevalence(0.01) for curve in curves]
    for name in ("roc_auc", "partial_auc", "average_precision"):
        truth = first.area(name, 0.01) - second.area(name, 0.01)
        yield from row(f"{NAMES[name]}: separate", None, truth, br.difference(name, *rare, seed=seed, separate=True))
    for state, prevalence, names, tables in (
        ("separate", 0.01, RATES + RATIOS, [each.at_threshold(1) for each in rare]),
        ("separate, cohort", cohort, RATIOS[:2], [each.at_threshold(1) for each in curves]),
        ("separate, chosen cut-offs", 0.01, RATES + RATIOS[:2], [each.best_threshold() for each in rare]),
    ):
        truths = gaps(*(p.rates(each.threshold) for p, each in zip(populations, tables, strict=True)), prevalence)
        for name in names:
            yield from row(
                f"{NAMES[name]}: {state}", name, truths[name], br.difference(name, *tables, seed=seed, separate=True)
            )


def sensitive(curve, population, seed):
    for least in (0.8, 0.9):
        found = curve.interval("partial_auc", min_sensitivity=least, seed=seed)
        yield from row("Partial ROC area over sensitivity", least, population.sensitive_area(least), found)


def pair_of(rng, populations, sizes, thresholds, correlation=0.5):
    y = np.arange(sum(sizes)) < sizes[0]
    a, b = (
        each.scores(y, noise) for each, noise in zip(populations, correlated(rng, correlation, len(y)), strict=True)
    )
    return br.compare(y, {"a": a, "b": b}, threshold=dict(zip("ab", thresholds, strict=True)))


def paired(rng, scenario, seed):
    shape, roc_auc, sizes = scenario
    populations = Population(shape, roc_auc), Population(shape, 0.8)
    for thresholds, correlation in (((1, 1), 0.9), ((1, 2), 0.5)):
        both = pair_of(rng, populations, cohort_sizes(rng, sizes), thresholds, correlation)
        rates = [each.rates(threshold) for each, threshold in zip(populations, thresholds, strict=True)]
        for quantity, method, case, *rest in same_subjects(both, rates, sizes[0] / sum(sizes), seed):
            yield quantity, method, (case, thresholds), *rest


def separate(rng, scenario, seed):
    """The second sample is four times as large in the middle scenarios, so that one side's error dominates."""
    shape, roc_auc, sizes = scenario
    populations, times = (Population(shape, roc_auc), Population(shape, 0.8)), (1, 4 if sizes[0] == 50 else 1)
    curves = [
        br.from_scores(*each.sample(rng, *cohort_sizes(rng, np.multiply(sizes, n))))
        for each, n in zip(populations, times, strict=True)
    ]
    yield from other_subjects(curves, populations, sizes[0] / sum(sizes), seed)
    yield from sensitive(curves[0], populations[0], seed)


def derived(rng, scenario, seed):
    shape, roc_auc, sizes = scenario
    population = Population(shape, roc_auc)
    y, scores = map(np.concatenate, zip(*(population.sample(rng, *sizes) for _ in range(2)), strict=True))
    data = {"y": y, "s": scores, "part": np.repeat(["first", "second"], sum(sizes))}
    found = br.evaluate("y", "s", data=data, derive_on={"part": "first"}, prevalences=[0.01], seed=seed)
    for each in found.to_dicts():
        if each["threshold_rule"] == "derived" and each["prevalence"] == 0.01 and each["measure"] in RATES + RATIOS[:2]:
            name, truths = each["measure"], measures(*population.rates(each["threshold"]), 0.01)
            yield f"{NAMES[name]}: validation", each["method"], name, truths[name], each["low"], each["high"]


def designed(rng, case, seed, weighted):
    """With weights, rows that score below 1 are kept one time in two."""
    (study, population), samples = case, []
    while len(samples) < 2:
        ids, y, scores = two_scores(rng, study, population)
        weights = np.where(weighted & (scores["a"] < 1), 2, 1)
        kept = rng.random(len(y)) < 1 / weights
        if min(len(np.unique(ids[kept & side])) for side in (y, ~y)) >= 2:
            design = {"sample_weight": weights[kept]} if weighted else {"cluster": ids[kept]}
            scores = {name: each[kept] for name, each in scores.items()}
            samples.append(br.compare(y[kept], scores, threshold={"a": 1, "b": 2}, **design))
    curves = [each.curves["a"] for each in samples]
    yield from same_subjects(samples[0], [population.rates(1), population.rates(2)], study.prevalence, seed)
    yield from other_subjects(curves, (population, population), study.prevalence, seed)
    yield from sensitive(curves[0], population, seed)


def rejections(rng, sizes, seed):
    """A rejection counts as a hit. The worse score has a ROC area of 0.75, and the better 0.85."""
    better, worse = Population("equal", 0.85), Population("equal", 0.75)
    loss = gaps(better.rates(1), worse.rates(1), 0.5)["sensitivity"]

    def rejected(test, case, found, alpha=0.05):
        return test, "", case, 1, 0, float(found.pvalue < alpha)

    for case, populations in (("size", (better, better)), ("power", (better, worse))):
        both = pair_of(rng, populations, cohort_sizes(rng, sizes), (1, 1))
        curves = [br.from_scores(*each.sample(rng, *sizes)).at_prevalence(0.01) for each in populations]
        tables = [each.at_threshold(1) for each in curves]
        for name in ("ppv", "npv"):
            yield rejected(f"Paired {name.upper()}, cohort", case, both.difference(name, "a", "b"))
            yield rejected(f"Paired {name.upper()} at 1%", case, both.at_prevalence(0.01).difference(name, "a", "b"))
            yield rejected(f"Separate {name.upper()} at 1%", case, br.difference(name, *tables, separate=True))
        yield rejected("Paired sensitivity", case, both.difference("sensitivity", "a", "b"))
        exact = both.difference("sensitivity", "a", "b", method="mcnemar")
        yield rejected("Paired sensitivity, McNemar's exact (textbook)", case, exact)
        yield rejected("Separate ROC area", case, br.difference("roc_auc", *curves, separate=True))
        yield rejected("Separate sensitivity", case, br.difference("sensitivity", *tables, separate=True))
    for case, populations in (("size", (worse, better)), ("power", (better, better))):
        both = pair_of(rng, populations, sizes, (1, 1))
        tables = [br.from_scores(*each.sample(rng, *sizes)).at_threshold(1) for each in populations]
        for name, margin in (("sensitivity", loss), ("roc_auc", 0.1)):
            found = both.difference(name, "a", "b", margin=margin)
            yield rejected(f"Non-inferior paired {AREAS.get(name, name)}", case, found, 0.025)
        yield rejected(
            "Non-inferior separate sensitivity",
            case,
            br.difference("sensitivity", *tables, margin=loss, separate=True),
            0.025,
        )


EXPERIMENTS = {
    "paired": (paired, SCENARIOS),
    "separate": (separate, SCENARIOS),
    "derived": (derived, SCENARIOS[::2]),
    "clusters": (partial(designed, weighted=False), list(zip(CLUSTERED[::5], itertools.cycle(POPULATIONS)))),
    "weights": (partial(designed, weighted=True), list(itertools.product(INDEPENDENT, POPULATIONS))),
    "rejections": (rejections, [(30, 30), (50, 200), (200, 2000)]),
}


def measure(experiment, case, studies):
    run, cases = EXPERIMENTS[experiment]
    rng = np.random.default_rng([list(EXPERIMENTS).index(experiment), cases.index(case)])
    studies *= 5 if run is rejections else 1
    return summarised(each for seed in range(studies) for each in run(rng, case, seed))


def size_and_power(results):
    shares = defaultdict(list)
    for _, found in results["rejections"]:
        for (test, _, case), (hits, total, _) in found.items():
            shares[test, case].append(f"{hits / total:.3f}")
    yield "Test", "Size", "Power"
    for test in sorted({test for test, _ in shares}):
        yield test, ", ".join(shares[test, "size"]), ", ".join(shares[test, "power"])


by_design = partial(
    overall,
    labels={"weights": "With sampling weights", "clusters": "With clusters", "heavy_tail": "With very uneven amounts"},
)
TABLES = [
    Table("differences", ("paired", "separate", "derived")),
    Table("differences_by_design", ("weights", "clusters"), by_design),
    Table("tests_of_differences", ("rejections",), size_and_power),
]

if __name__ == "__main__":
    report(
        __doc__,
        measure,
        {name: each for name, (_, each) in EXPERIMENTS.items()},
        TABLES,
        checks={"rejections": unchecked},
    )

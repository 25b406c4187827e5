"""Coverage, false wins and width for clustered, weighted and partly verified studies, in seeded simulations.

Writes its tables into docs/coverage. Exits with 1 if a default interval is below 93% in any case by more than
simulation error, or too wide. `--only all_clusters` runs all 72 scenarios with clusters, which no table shows.
"""

import itertools
import sys
from collections import defaultdict
from functools import partial

import numpy as np
from experiments import AREAS, GROUPS, area_limits, average_precision_gains
from intervals import Table, by_quantity, overall, report, summarised
from populations import Population, measures
from studies import Clustered, Thinned, Uneven, Verified

import baserate as br
from baserate._core.estimate import Confidence

WIDEST = 1.25
POPULATIONS = [Population("equal", 0.85), Population("wide", 0.8), Population("five", 0.85)]
SIZES = ((15, 5, False), (15, 40, False), (15, 20, True), (50, 10, False), (50, 20, True), (400, 5, True))
CLUSTERED = [
    Clustered(*sizes, correlation, mix)
    for sizes, correlation, mix in itertools.product(SIZES, (0, 0.05, 0.3, 0.7), ("pure", "shift", "spread"))
]
VERIFIED = [
    Verified(*each) for each in itertools.product((300, 3000), (0.1, 0.4), ("step", "smooth")) for _ in range(3)
]
# With two hot clusters expected, one sample in seven has none, and the rest of it looks precise.
UNLUCKY = [Uneven("hot", 100)]
AT_ONE_PERCENT = ("sensitivity", "specificity", "lr_pos", "lr_neg", "youden", "ppv", "npv", "positive_rate")
IN_A_COHORT = ("ppv", "npv", "accuracy", "mcc")


def table(matrix, rates, prevalence, names, state=""):
    truths = measures(*rates, prevalence)
    for name in names:
        if not np.isnan((found := matrix.interval(name)).value):
            yield GROUPS[name] + state, found.method, (name, matrix.threshold_rule), truths[name], found.low, found.high


def fixed(matrix, rates, cohort, state=""):
    yield from table(matrix.at_prevalence(0.01), rates, 0.01, AT_ONE_PERCENT, state)
    yield from table(matrix, rates, cohort, IN_A_COHORT, state or ": cohort")


def one_score(curve, population, cohort, seed, state=""):
    for threshold in (1, 2):
        for *key, case, truth, low, high in fixed(
            curve.at_threshold(threshold), population.rates(threshold), cohort, state
        ):
            yield *key, (case, threshold), truth, low, high
    wanted = [(name, None, state, population.area(name, None), None) for name in ("roc_auc", "partial_auc")]
    wanted += [("average_precision", p, state, population.area("average_precision", p), p) for p in (0.5, 0.01)]
    wanted.append(("average_precision", None, state, population.area("average_precision", cohort), None))
    yield from area_limits(curve, wanted, seed)


def along_and_chosen(curve, population, seed):
    rare, fprs = curve.at_prevalence(0.01), np.array([0.05, 0.3])
    band = curve.evidence.roc_band(fprs, Confidence(seed=seed))
    for each in zip(fprs, np.interp(fprs, *population.curve), *band, strict=True):
        yield "ROC band, pointwise", "dirichlet", *each
    found = curve.interval("sensitivity", at_specificity=0.9, seed=seed)
    yield (
        "Sensitivity at a given specificity",
        found.method,
        None,
        np.interp(0.1, *population.curve),
        found.low,
        found.high,
    )
    for matrix in (rare.best_threshold(), rare.at_specificity(0.9)):
        rates = population.rates(matrix.threshold)
        yield from table(matrix, rates, 0.01, ("sensitivity", "specificity", "ppv", "npv"), ": chosen cut-off")
    try:
        truth = measures(*population.rates(rare.at_ppv(0.03, bound="lower").threshold), 0.01)["ppv"]
    except br.InputError:
        truth = 1.0
    yield 'PPV goal kept, with `bound="lower"`', "mover_widened", None, truth, 0.03, 1.0


def no_false_win(both, seed):
    """For scores that are equally good. A p value below 0.05 counts as a miss."""
    found = {name: both.difference(name, "a", "b") for name in ("roc_auc", "sensitivity", "specificity")}
    found |= dict(average_precision_gains(both, (0.5, 0.01), seed))
    for key, each in found.items():
        name = (AREAS | GROUPS).get(key, "Average precision")
        yield f"{name}: difference", each.method, key, 0, each.low, each.high
        yield f"{name}: no false win", each.method, key, 0, float(each.pvalue < 0.05), 1
    textbook = both.difference("roc_auc", "a", "b", method="delong")
    yield "ROC area: no false win", "delong*", None, 0, float(textbook.pvalue < 0.05), 1


def two_scores(rng, study, population):
    ids, y = study.rows(rng)
    shared, *own = (study.noise(rng, ids, y) for _ in range(3))
    return ids, y, {name: population.scores(y, (shared + e) / np.sqrt(2)) for name, e in zip("ab", own, strict=True)}


def clusters(rng, study, population, seed):
    ids, y, scores = two_scores(rng, study, population)
    both = br.compare(y, scores, threshold=1, cluster=ids)
    curve, rates = both.curves["a"], population.rates(1)
    yield from one_score(curve, population, study.prevalence, seed)
    yield from along_and_chosen(curve, population, seed)
    yield from no_false_win(both, seed)
    yes_no = br.from_predictions(y, scores["a"] >= 2, cluster=ids).at_prevalence(0.01)
    yield from table(yes_no, population.rates(2), 0.01, ("sensitivity", "specificity", "ppv", "npv"), ": yes/no test")
    found = curve.interval("roc_auc", method="delong")
    yield "ROC area", "delong*", None, population.roc_auc, found.low, found.high
    for name, truth in (("sensitivity", rates[0]), ("specificity", 1 - rates[1])):
        found = curve.at_threshold(1).interval(name, method="korn_graubard")
        yield GROUPS[name], "korn_graubard*", name, truth, found.low, found.high
    yield (
        "ROC area",
        "ignoring the clusters*",
        None,
        population.roc_auc,
        *limits(br.from_scores(y, scores["a"]), "roc_auc"),
    )


def weighted_clusters(rng, study, population, seed):
    """Rows that score below 1 are kept one time in two, and weigh twice as much."""
    ids, y, scores = two_scores(rng, study, population)
    weights = np.where(scores["a"] < 1, 2, 1)
    kept = rng.random(len(y)) < 1 / weights
    if min(len(np.unique(ids[kept & side])) for side in (y, ~y)) < 2:
        return
    scores = {name: each[kept] for name, each in scores.items()}
    both = br.compare(y[kept], scores, threshold=1, cluster=ids[kept], sample_weight=weights[kept])
    yield from one_score(both.curves["a"], population, study.prevalence, seed)
    yield from no_false_win(both, seed)


def unverified(rng, study, population, seed):
    y = rng.random(study.rows) < study.prevalence
    shared, *own = rng.standard_normal((3, study.rows))
    a, b = (population.scores(y, (shared + noise) / np.sqrt(2)) for noise in own)
    labels = study.labels(rng, y, a)
    if study.rise == "step":
        yes_no = br.from_predictions(labels, a >= 1, unverified="reweight")
        yield from fixed(yes_no, population.rates(1), study.prevalence, ": yes/no test")
    try:
        curve = br.from_scores(labels, a, unverified="reweight")
        both = br.compare(labels, {"a": a, "b": b}, threshold=1, unverified="reweight")
    except br.InputError:
        yield "Not refused", "bands*", None, 0, 1, 1
        return
    yield "Not refused", "bands*", None, 0, 0, 0
    yield from one_score(curve, population, study.prevalence, seed)
    yield from along_and_chosen(curve, population, seed)
    yield from no_false_win(both, seed)
    plain = br.from_scores(labels, a, unverified="omit").at_threshold(1)
    yield GROUPS["sensitivity"], "leaving the rows out*", None, population.rates(1)[0], *limits(plain, "sensitivity")


def unseen(rng, study, population, seed):
    ids, y, scores = study.sample(rng)
    curve = br.from_scores(y, scores, cluster=ids)
    yield f"ROC area: {study.name}", "modified_newcombe", None, study.truths[0], *limits(curve, "roc_auc")
    yield (
        f"Specificity: {study.name}",
        "exact_effective",
        None,
        study.truths[1],
        *limits(curve.at_threshold(1.25), "specificity"),
    )
    yield f"Average precision: {study.name}", "dirichlet", None, study.truths[2], *limits(curve, "average_precision")


def thinned(rng, study, population, seed):
    """Most samples hold none of the heavy positives that look like negatives."""
    y, scores, weights = study.sample(rng)
    curve = br.from_scores(y, scores, sample_weight=weights, miss_cost=np.ones(len(y)))
    tables = {threshold: (threshold, curve.at_threshold(threshold)) for threshold in (1, 3, 5, 8, 20)}
    tables["yes/no"] = 5, br.from_predictions(y, scores >= 5, sample_weight=weights)
    tables["chosen"] = (best := curve.best_threshold("f1")).threshold, best
    for case, (threshold, matrix) in tables.items():
        truths = measures(*study.rates(threshold), study.prevalence)
        for name in ("sensitivity", "specificity", "ppv", "npv", "f1"):
            found = matrix.interval(name, seed=seed)
            quantity = "Recall" if name == "sensitivity" else "Specificity, PPV, NPV, F1"
            quantity += " at 5" * (case == 5 and name == "sensitivity") + ": every positive kept" * study.every_positive
            yield quantity, found.method.removesuffix("_widened"), (case, name), truths[name], found.low, found.high
    for name in ("roc_auc", "average_precision"):
        found = curve.interval(name, seed=seed)
        yield AREAS[name], found.method, None, study.area(name), found.low, found.high
    found = curve.interval("sensitivity", at_specificity=0.99, seed=seed)
    yield "Recall at a given specificity", found.method, None, study.rates(np.log(100))[0], found.low, found.high
    found = curve.at_threshold(5).expected_costs(1, alert_cost=1e-9).cost
    yield "Cost of the misses", found.method, None, study.prevalence * (1 - study.rates(5)[0]), found.low, found.high
    both = br.compare(y, {"a": scores, "b": scores}, threshold={"a": 1, "b": 5}, sample_weight=weights)
    found, truth = both.difference("sensitivity", "a", "b"), study.rates(1)[0] - study.rates(5)[0]
    yield "Recall: difference", found.method, None, truth, found.low, found.high


def few_cases(rng, sizes, population, seed):
    for roc_auc in (0.75, 0.9, 0.97):
        curve = br.from_scores(*Population("wide", roc_auc).sample(rng, *sizes))
        yield "ROC area: few cases", "modified_newcombe", roc_auc, roc_auc, *limits(curve, "roc_auc")


def limits(result, name):
    found = result.interval(name)
    return found.low, found.high


def widths(rng, study, population, seed):
    ids, y, scores = two_scores(rng, study, population)
    for method, cluster in (("clusters", ids), ("rows", None)):
        both = br.compare(y, scores, threshold=1, cluster=cluster).at_prevalence(0.01)
        curve, yes_no = both.curves["a"], br.from_predictions(y, scores["a"] >= 1, cluster=cluster).at_prevalence(0.01)
        for name in ("roc_auc", "average_precision"):
            yield AREAS[name], method, name, 0, *limits(curve, name)
        for name in ("sensitivity", "specificity", "ppv", "npv"):
            yield GROUPS[name], method, name, 0, *limits(curve.at_threshold(1), name)
            yield GROUPS[name] + ": yes/no test", method, name, 0, *limits(yes_no, name)
        for name in ("roc_auc", "average_precision", "sensitivity"):
            found = both.difference(name, "a", "b")
            yield "Differences", method, name, 0, found.low, found.high


EXPERIMENTS = {
    "clusters": (clusters, CLUSTERED),
    "weighted_clusters": (weighted_clusters, CLUSTERED[::5]),
    "unverified": (unverified, VERIFIED),
    "widths": (widths, [each for each in CLUSTERED if each.clusters >= 50 and not each.correlation]),
    "unseen": (unseen, [Uneven(name, clusters) for name in ("hard", "hot") for clusters in (50, 200, 800)] + UNLUCKY),
    "thinned": (thinned, [Thinned(0.001), Thinned(0.01), Thinned(0.1), Thinned(0.001, every_positive=True)]),
    "few_cases": (few_cases, [(2, 200), (5, 200), (10, 30), (10, 200), (20, 500), (30, 500)]),
}


# The places of the cases that each experiment runs. The table of clusters has every seventh, since all take hours.
PLACES = {name: range(len(cases)) for name, (_, cases) in EXPERIMENTS.items()}
PLACES |= {"clusters": range(2, len(CLUSTERED), 7), "all_clusters": range(len(CLUSTERED))}


def measure(experiment, place, studies):
    studies //= 2 if experiment in ("clusters", "weighted_clusters") else 1
    experiment = experiment.removeprefix("all_")
    run, cases = EXPERIMENTS[experiment]
    rng = np.random.default_rng([list(EXPERIMENTS).index(experiment), place])
    # Each kind of score meets each kind of study somewhere.
    population = POPULATIONS[(place + place // 3) % 3]
    return summarised(row for seed in range(studies) for row in run(rng, cases[place], population, seed))


def width_ratios(scenarios):
    """Each case's median width with clusters, over that of independent rows."""
    for place, found in scenarios:
        for (quantity, method, case), (*_, width) in found.items():
            if method == "clusters":
                yield quantity, place, case, width / found[quantity, "rows", case][2]


def check_widths(experiment, scenarios):
    wide = [each for each in width_ratios(scenarios) if each[-1] > WIDEST]
    for quantity, place, case, ratio in wide:
        print("wide:", quantity, EXPERIMENTS[experiment][1][place], case, f"{ratio:.2f}", file=sys.stderr)
    return bool(wide)


def by_width(results):
    ratios = defaultdict(list)
    for quantity, *_, ratio in width_ratios(results["widths"]):
        ratios[quantity].append(ratio)
    yield "Quantity", "Widest", "Mean"
    for quantity, each in ratios.items():
        yield quantity, f"{max(each):.2f}", f"{np.mean(each):.2f}"


in_one_row = partial(
    overall, labels={"weighted_clusters": "Clusters with sampling weights", "few_cases": "ROC area with few positives"}
)
TABLES = [
    Table("clusters", ("clusters",)),
    Table("weighted_clusters", ("weighted_clusters",), in_one_row),
    Table("reweighted", ("unverified",), partial(by_quantity, without="Not refused")),
    Table("cluster_widths", ("widths",), by_width),
    Table("unseen_clusters", ("unseen",)),
    Table("thinly_sampled", ("thinned",)),
    Table("few_positives", ("few_cases",), in_one_row),
]

if __name__ == "__main__":
    report(__doc__, measure, PLACES, TABLES, studies=300, checks={"widths": check_widths})

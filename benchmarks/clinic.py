"""Coverage for one patient, two tests and pooled studies; and the size and power of the note that groups differ.

Prints Markdown. Exits with 1 if an interval is below 93% in any case by more than simulation error.
"""

import itertools
import sys

import numpy as np
from designs import CLUSTERED, POPULATIONS, two_scores
from differences import row
from intervals import HEADER, SCENARIOS, print_rows, simulated, summarised
from matplotlib.path import Path
from populations import Population, measures
from scipy.special import expit, logit, ndtr, ndtri

import baserate as br
from baserate._core.estimate import Confidence
from baserate._formulas import differences

PREVALENCE = 0.1
OF_A_BAND = {"post_test_probability": "Post-test probability", "lr": "Likelihood ratio", "share": "Share of people"}


def band_rows(table, shares, prevalence, state, case):
    """`shares` has each band's true share of the positives and of the negatives."""
    for found, (ill, well) in zip(table.to_dicts(), shares, strict=True):
        share = prevalence * ill + (1 - prevalence) * well
        truths = {"share": share}
        if share > 0:
            truths |= {"post_test_probability": prevalence * ill / share, "lr": np.divide(ill, well)}
        for key, truth in truths.items():
            ends = found[f"{key}_low"], found[f"{key}_high"]
            yield f"{OF_A_BAND[key]}: {state}", found["method"], (case, found["result"]), truth, *ends


def between(population, thresholds):
    rates = np.array([(1, 1), *map(population.rates, thresholds), (0, 0)], float)
    return -np.diff(rates, axis=0)


def bands(rng, case, seed):
    shape, roc_auc, sizes = case
    population, cuts = Population(shape, roc_auc), [1, 2, 3]
    curve = br.from_scores(*population.sample(rng, *sizes)).at_prevalence(PREVALENCE)
    yield from band_rows(curve.strata(cuts), between(population, cuts), PREVALENCE, "bands", None)


def clustered_bands(rng, case, seed):
    cluster, labels, scores = two_scores(rng, case, POPULATIONS[0])
    if min(len(np.unique(cluster[side])) for side in (labels, ~labels)) < 2:
        return
    curve = br.from_scores(labels, scores["a"], cluster=cluster).at_prevalence(PREVALENCE)
    yield from band_rows(curve.strata([0.5, 1.5]), between(POPULATIONS[0], [0.5, 1.5]), PREVALENCE, "clusters", None)


def chosen(rng, case, seed):
    shape, roc_auc, sizes = case
    population = Population(shape, roc_auc)
    curve = br.from_scores(*population.sample(rng, *sizes)).at_prevalence(PREVALENCE)
    for goals in ({"npv": 0.97, "ppv": 0.3}, {"sensitivity": 0.9, "specificity": 0.9}):
        try:
            zone = curve.grey_zone(**goals, seed=seed)
        except br.InputError:
            continue
        shares = between(population, list(dict.fromkeys([zone.rule_out.threshold, zone.rule_in.threshold])))
        if len(shares) == 2:
            yield (
                "Share of people: grey zone's cut-offs",
                "mover",
                (tuple(goals), "grey_zone"),
                0,
                0,
                zone.interval().high,
            )
        yield from band_rows(zone.post_test(seed=seed), shares, PREVALENCE, "grey zone's cut-offs", tuple(goals))
    for goal in (0.95, 0.98):
        # A refusal assures nothing.
        try:
            truth = measures(*population.rates(curve.at_npv(goal, bound="lower").threshold), PREVALENCE)["npv"]
        except br.InputError:
            truth = 1.0
        yield 'NPV goal kept, with `bound="lower"`', "mover_widened", goal, truth, goal, 1.0


def joint(first, second, link):
    """A class's shares with both results positive, the first alone, the second alone, and neither."""
    both = first * second + link * (min(first, second) - first * second)
    return np.array([both, first - both, second - both, 1 - first - second + both]).clip(0)


def combined_rows(found, ill, well, prevalence, state, case):
    rule = case[0]
    flagged = [1, 0, 0, 0] if rule == "and" else [1, 1, 1, 0]
    truths = measures(ill @ flagged, well @ flagged, prevalence)
    for name in ("sensitivity", "specificity", "ppv", "npv"):
        yield from row(f"Two tests, {state}", (*case, name), truths[name], found.interval(name))
    cases, others = prevalence * ill, (1 - prevalence) * well
    on, off = ([1, 1, 0, 0], [0, 1, 0, 0]) if rule == "and" else ([0, 0, 1, 1], [0, 0, 0, 1])
    sent = (cases + others) @ on
    people = {
        ("second", "expected_tests"): sent,
        ("second", "expected_fn"): cases @ off,
        ("second", "expected_tp"): cases @ on - cases @ off,
        ("both", "expected_fp"): others @ flagged,
        ("both", "tests_per_case"): (1 + sent) / (cases @ flagged),
    }
    for each in found.programme(1).to_dicts():
        if (key := (each["stage"], each["measure"])) in people:
            yield f"The programme, {state}", "mover", (*case, key), people[key], each["low"], each["high"]


def study_of(rng, sizes, rates):
    tp, tn = rng.binomial(sizes, rates)
    return br.from_counts(tp=tp, fn=sizes[0] - tp, tn=tn, fp=sizes[1] - tn)


def two_tests(rng, case, seed):
    ((se1, sp1), (se2, sp2)), link, sizes = case
    ill, well = joint(se1, se2, link), joint(1 - sp1, 1 - sp2, link)
    patterns = np.concatenate([rng.choice(4, n, p=p) for n, p in zip(sizes, (ill, well), strict=True)])
    labels, first, second = np.arange(sum(sizes)) < sizes[0], patterns < 2, patterns % 2 == 0
    apart = [study_of(rng, sizes, rates) for rates in case[0]]
    both = br.compare(labels, {"a": first, "b": second})
    gaps = br.compare(
        labels, {"a": first, "b": np.where(rng.random(len(first)) < 0.2, np.nan, second)}, nan_policy="omit"
    )
    counted = br.Prevalence(cases=rng.binomial(1000, 0.05), total=1000)
    for rule in ("and", "or"):
        yield from combined_rows(both.combined(rule).at_prevalence(0.01), ill, well, 0.01, "same subjects", (rule,))
        try:
            found = gaps.combined(rule).at_prevalence(0.01)
            yield from combined_rows(found, ill, well, 0.01, "second results missing", (rule,))
        except br.InputError:
            pass
        found = br.combine(*apart, rule=rule)
        if not link:
            for given, p in ((0.01, 0.01), (counted, 0.05)):
                yield from combined_rows(
                    found.at_prevalence(given), ill, well, p, "separate and independent", (rule, p)
                )
        flagged = [1, 0, 0, 0] if rule == "and" else [1, 1, 1, 0]
        truths, there = measures(ill @ flagged, well @ flagged, 0.01), found.at_prevalence(0.01)
        for name in ("sensitivity", "specificity", "ppv", "npv"):
            ends = there.outer_limits(name, Confidence())
            yield "Two tests, worst to best case", "mover", (rule, name), truths[name], *ends


# The mean rates, the logits' spreads and correlation, and a typical study's cases and controls.
FIELDS = [
    ((0.8, 0.8), (0, 0), 0, (30, 100)),
    ((0.8, 0.8), (0.3, 0.3), -0.5, (30, 100)),
    ((0.8, 0.9), (0.7, 0.7), 0.5, (50, 200)),
    ((0.92, 0.78), (1.5, 0.6), -0.8, (80, 500)),
    ((0.95, 0.98), (0.8, 1.0), 0, (25, 100)),
    ((0.995, 0.998), (0.5, 0.5), 0, (100, 300)),
    ((0.7, 0.9), (0.4, 0.4), -0.3, (1000, 10_000)),
]


def settings(rng, field, n):
    """True sensitivities and specificities, in two rows."""
    means, (first, second), link, _ = field
    root = np.array([[first, 0], [link * second, second * np.sqrt(1 - link**2)]])
    return expit(logit(means)[:, None] + root @ rng.standard_normal((2, n)))


def studies_of(rng, field, n):
    sizes = np.ceil(np.outer(field[3], rng.lognormal(0, 0.7, n))).astype(int)
    tp, tn = rng.binomial(sizes, settings(rng, field, n))
    return {"study": np.arange(n), "tp": tp, "fp": sizes[1] - tn, "fn": sizes[0] - tp, "tn": tn}


def pooled(rng, case, seed):
    """Each simulated review is judged on one new setting, so that the trials are independent."""
    n, field = case
    state = "3 or 4 studies" if n < 5 else "5 studies" if n == 5 else "10 or 30 studies"
    try:
        found = br.pool(studies_of(rng, field, n)).at_prevalence(PREVALENCE)
    except br.InputError as error:
        yield f"Refused, {state}", "no errors*" if "exactly" in str(error) else "no fit*", None, 0, 0, 0
        return
    places = {"Mean": field[0], "New setting": settings(rng, field, 1)[:, 0]}
    regions = found.regions(Confidence())[::-1]
    asks = found.interval, found.prediction_interval
    for (what, (se, sp)), ask, region in zip(places.items(), asks, regions, strict=True):
        truths = measures(se, 1 - sp, PREVALENCE)
        for name in ("sensitivity", "specificity", "ppv", "npv", "lr_pos", "accuracy"):
            yield from row(f"{what}, {state}", name, truths[name], ask(name))
        edge = Path(logit(np.c_[region.x, region.y].clip(1e-15, 1 - 1e-15)))
        yield f"{what}, region", "bivariate", None, float(edge.contains_point(logit([1 - sp, se]))), 1, 1


def differing(rng, case, seed):
    """As `evaluate` tests the groups: each of the two rates at 2.5%."""
    groups, size, rate, spread = case
    sizes = np.ceil(size * rng.lognormal(0, 0.7, (2, groups)))
    hits = rng.binomial(sizes.astype(int), ndtr(ndtri(rate) + spread * rng.standard_normal(sizes.shape)))
    quiet = min(map(differences.homogeneity_pvalue, hits, sizes - hits)) >= 0.025
    yield ("Power", "pearson*", None, 1 - quiet, 1, 1) if spread else ("No false note", "pearson", None, quiet, 1, 1)


TESTS = (((0.9, 0.8), (0.95, 0.98)), ((0.7, 0.95), (0.75, 0.7)))
EXPERIMENTS = {
    "bands": (bands, SCENARIOS),
    "clustered_bands": (clustered_bands, CLUSTERED[::5]),
    "chosen": (chosen, SCENARIOS),
    "two_tests": (two_tests, list(itertools.product(TESTS, (0, 0.5, 1), ((30, 30), (50, 200), (200, 2000))))),
    "pooled": (pooled, list(itertools.product((3, 4, 5, 10, 30), FIELDS))),
    "differing": (differing, list(itertools.product((2, 5, 14, 100), (5, 50, 1000), (0.8, 0.99), (0, 0.3)))),
}


def measure(experiment, case, studies):
    run, cases = EXPERIMENTS[experiment]
    rng = np.random.default_rng([list(EXPERIMENTS).index(experiment), cases.index(case)])
    studies = int(studies * {"differing": 10, "two_tests": 0.5, "clustered_bands": 0.5}.get(experiment, 1))
    return summarised(each for seed in range(studies) for each in run(rng, case, seed))


def main():
    failed, cases = False, {name: each for name, (_, each) in EXPERIMENTS.items()}
    for experiment, results in simulated(__doc__, measure, cases, 400):
        print(f"\n{experiment}\n\n{HEADER}")
        failed |= print_rows(results)
        for case, found in results:
            for (quantity, method, _), (covered, total, _) in found.items():
                if method.endswith("*"):
                    print(quantity, method[:-1], case, f"{covered} of {total}")
    sys.exit(int(failed))


if __name__ == "__main__":
    main()

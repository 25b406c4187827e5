"""Coverage for one patient, two tests and pooled studies; and the size and power of the note that groups differ.

Writes its tables into docs/coverage. Exits with 1 if an interval is below 93% by more than simulation error.
"""

import itertools
import sys
from functools import partial

import numpy as np
from designs import CLUSTERED, POPULATIONS, two_scores
from differences import row
from intervals import SCENARIOS, Table, by_quantity, check_coverage, report, shares_of, summarised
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
        yield f"Refused, {state}", "as a subtotal*" if "twice" in str(error) else "no fit*", None, 0, 0, 0
        return
    places = {"Mean": field[0], "New setting": settings(rng, field, 1)[:, 0]}
    regions = found.regions(Confidence())[::-1]
    asks = found.interval, found.prediction_interval
    for (what, (se, sp)), ask, region in zip(places.items(), asks, regions, strict=True):
        truths = measures(se, 1 - sp, PREVALENCE)
        for name in ("sensitivity", "specificity", "ppv", "npv", "lr_pos", "accuracy"):
            each = ask(name)
            yield f"{what}, {state}", "default", name, truths[name], each.low, each.high
        edge = Path(logit(np.c_[region.x, region.y].clip(1e-15, 1 - 1e-15)))
        yield f"{what}, region", "default", None, float(edge.contains_point(logit([1 - sp, se]))), 1, 1


def two_studies(rng, field, seed):
    """The interval is for the two studies' own people. How often it holds the mean of all settings is shown too."""
    sizes, rates = np.ceil(np.outer(field[3], rng.lognormal(0, 0.7, 2))).astype(int), settings(rng, field, 2)
    found = br.pool([study_of(rng, *each) for each in zip(sizes.T, rates.T, strict=True)]).at_prevalence(PREVALENCE)
    own = np.average(rates, axis=1, weights=sizes)
    for quantity, method, (se, sp) in (("their own rates", "summed", own), ("the mean of all", "summed*", field[0])):
        for name in ("sensitivity", "specificity", "ppv"):
            each = found.interval(name)
            yield f"Two studies, {quantity}", method, name, measures(se, 1 - sp, PREVALENCE)[name], each.low, each.high


def pooled_groups(rng, case, seed):
    """Two tests with so many studies each. The second's logit of sensitivity is lower by `gap`."""
    n, field, gap = case
    other = ((expit(logit(field[0][0]) - gap), field[0][1]), *field[1:])
    both = [br.pool(studies_of(rng, each, n)).at_prevalence(PREVALENCE) for each in (field, other)]
    truths = [measures(each[0][0], 1 - each[0][1], PREVALENCE) for each in (field, other)]
    for name in ("sensitivity", "ppv"):
        found = br.difference(name, *both)
        yield from row("Difference between pooled groups", name, truths[0][name] - truths[1][name], found)
        if not gap:
            yield "Pooled groups: no false win", "mover", name, found.pvalue >= 0.05, 1, 1
        elif name == "sensitivity":
            yield f"Pooled groups: power with {n} studies each", "mover*", None, found.pvalue < 0.05, 1, 1


def combined_survey(rng, case, seed):
    """A prevalence from 2,000 results of two independent tests, which come from separate studies."""
    rates, sizes, rule = case
    flagged = [1, 0, 0, 0] if rule == "and" else [1, 1, 1, 0]
    ill, well = joint(rates[0][0], rates[1][0], 0) @ flagged, joint(1 - rates[0][1], 1 - rates[1][1], 0) @ flagged
    test = br.combine(*(study_of(rng, sizes, each) for each in rates), rule=rule)
    positives = rng.binomial(2000, PREVALENCE * ill + (1 - PREVALENCE) * well)
    found = br.estimate_prevalence(test, tested_positive=positives, tested=2000)
    yield from row("Prevalence from two combined tests", None, PREVALENCE, found.interval(seed=seed))
    truth = measures(ill, well, PREVALENCE)["ppv"]
    yield from row("Their PPV at that prevalence", None, truth, test.at_prevalence(found).interval("ppv", seed=seed))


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
    "two_studies": (two_studies, FIELDS),
    "pooled_groups": (pooled_groups, list(itertools.product((4, 10), FIELDS[1:3], (0, 0.8)))),
    "combined_survey": (combined_survey, list(itertools.product(TESTS, ((50, 200), (200, 2000)), ("and", "or")))),
}


def measure(experiment, case, studies):
    run, cases = EXPERIMENTS[experiment]
    rng = np.random.default_rng([list(EXPERIMENTS).index(experiment), cases.index(case)])
    studies = int(studies * {"differing": 10, "bands": 1, "chosen": 1, "pooled": 1}.get(experiment, 0.5))
    return summarised(each for seed in range(studies) for each in run(rng, case, seed))


def check_and_count(experiment, scenarios):
    """Also log, case by case, what is counted beside the intervals: refusals, and power."""
    for scenario, found in scenarios:
        for (quantity, method, _), (covered, total, _) in found.items():
            if method.endswith("*"):
                print(quantity, method[:-1], scenario, f"{covered} of {total}", file=sys.stderr)
    return check_coverage(experiment, scenarios)


def power_by_size(results):
    """At a rate of 80%."""
    power = {
        (size, groups): f"{shares_of(found.values())[0]:.2f}"
        for (groups, size, rate, spread), found in results["differing"]
        if spread and rate == 0.8
    }
    sizes, counts = (sorted({key[i] for key in power}) for i in (0, 1))
    yield "Rows of each class in a typical group", *(f"{groups} groups" for groups in counts)
    for size in sizes:
        yield f"{size:,}", *(power.get((size, groups), "") for groups in counts)


intervals_only = partial(by_quantity, without=("Refused", "Pooled groups:", "Two studies, the mean"))
TABLES = [
    Table("one_patient", ("bands", "clustered_bands", "chosen")),
    Table("two_tests", ("two_tests",)),
    Table("prevalence_from_two_tests", ("combined_survey",)),
    Table("pooled", ("pooled",), intervals_only),
    Table("two_studies_and_groups", ("two_studies", "pooled_groups"), intervals_only),
    Table("groups_that_differ", ("differing",), power_by_size),
]

if __name__ == "__main__":
    report(
        __doc__,
        measure,
        {name: each for name, (_, each) in EXPERIMENTS.items()},
        TABLES,
        checks=dict.fromkeys(EXPERIMENTS, check_and_count),
    )

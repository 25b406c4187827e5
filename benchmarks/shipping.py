"""Coverage for budgets, money, differences along the curves and several classes; and the size and power of those tests.

Writes its tables into docs/coverage. Exits with 1 if an interval is below 93% by more than simulation error.
"""

import itertools
from functools import cache, partial

import numpy as np
from designs import CLUSTERED, POPULATIONS, two_scores
from differences import INDEPENDENT, by_design, pair_of, row, size_and_power
from experiments import cohort_sizes
from intervals import SCENARIOS, Table, report, summarised, unchecked
from populations import Population, correlated, measures
from scipy.special import ndtr, ndtri

import baserate as br

NAMES = {"sensitivity": "Sensitivity", "ppv": "PPV", "positive_rate": "Share flagged"}
# The amounts' spread on the log scale, and their correlation with a positive's score.
AMOUNTS = [(0, 0), (1, 0.5), (1.5, -0.3), (1.5, 0.5)]
ALERT_COST = 0.05


@cache
def along(population, prevalence, held, goal):
    """The true measures where the curve has this specificity, or flags this share."""
    fpr, recall = population.curve
    weight, share = (0, 1 - goal) if held == "at_specificity" else (prevalence, goal)
    flagged = weight * recall + (1 - weight) * fpr
    return measures(np.interp(share, flagged, recall), np.interp(share, flagged, fpr), prevalence)


def budgets(curve, population, cohort, seed):
    for prevalence, budget in ((0.01, 0.01), (0.01, 0.1), (None, 0.1)):
        there, case = curve.at_prevalence(prevalence) if prevalence else curve, (prevalence, budget)
        table = there.at_positive_rate(budget, seed=seed)
        truths = measures(*population.rates(table.threshold), prevalence or cohort)
        for name in () if table.flags_nobody else NAMES:
            yield from row(f"{NAMES[name]}: at a budget's cut-off", case, truths[name], table.interval(name, seed=seed))
        for name in ("sensitivity", "ppv"):
            truth = along(population, prevalence or cohort, "at_positive_rate", budget)[name]
            found = there.interval(name, at_positive_rate=budget, seed=seed)
            yield from row(f"{NAMES[name]}: at exactly a budget", case, truth, found)
        safe = there.at_positive_rate(budget, bound="upper", seed=seed)
        flagged = (
            0
            if safe.flags_nobody
            else measures(*population.rates(safe.threshold), prevalence or cohort)["positive_rate"]
        )
        yield "Budget kept", "upper", case, flagged, 0, budget


def pairs(both, populations, cohort, seed):
    for prevalence, held, goal in (
        (0.01, "at_specificity", 0.9),
        (0.01, "at_specificity", 0.99),
        (0.01, "at_positive_rate", 0.02),
        (None, "at_positive_rate", 0.1),
    ):
        there = both.at_prevalence(prevalence) if prevalence else both
        first, second = (along(each, prevalence or cohort, held, goal) for each in populations)
        for name in ("sensitivity", "ppv"):
            found = there.difference(name, "a", "b", seed=seed, **{held: goal})
            point = "a specificity" if held == "at_specificity" else "a budget"
            yield from row(f"{NAMES[name]}: paired, at {point}", (prevalence, goal), first[name] - second[name], found)
    for span, area in (
        ({}, partial(Population.area, name="partial_auc", prevalence=0.5)),
        ({"min_sensitivity": 0.8}, partial(Population.sensitive_area, least=0.8)),
    ):
        found = both.difference("partial_auc", "a", "b", seed=seed, **span)
        yield from row("Partial ROC area: paired", bool(span), area(populations[0]) - area(populations[1]), found)


def money(curve, population, cohort, amounts, seed):
    spread, link = amounts
    for prevalence in (0.01, None):
        there, p = curve.at_prevalence(prevalence) if prevalence else curve, prevalence or cohort
        alert = ALERT_COST if prevalence else 0.5
        for state, table in (
            ("fixed", there.at_threshold(1)),
            ("cheapest", there.best_threshold("cost", alert_cost=alert)),
        ):
            recall, fpr = population.rates(table.threshold)
            caught = ndtr(link * spread + ndtri(recall))
            saving = p * caught - alert * (p * recall + (1 - p) * fpr)
            found = table.expected_costs(1, alert_cost=alert, seed=seed)
            yield from row(f"Cost: {state} cut-off", (amounts, prevalence), p - saving, found.cost)
            yield from row(f"Saving: {state} cut-off", (amounts, prevalence), saving, found.saving)
        yield from row("Cost of flagging nobody", (amounts, prevalence), p, found.flagging_nobody)


def lognormal(spread, noise):
    """With a mean of 1."""
    return np.exp(spread * noise - spread**2 / 2)


def of_budgets(rng, scenario, seed):
    shape, roc_auc, sizes = scenario
    population = Population(shape, roc_auc)
    curve = br.from_scores(*population.sample(rng, *cohort_sizes(rng, sizes)))
    return budgets(curve, population, sizes[0] / sum(sizes), seed)


def of_pairs(rng, scenario, seed):
    shape, roc_auc, sizes = scenario
    populations = Population(shape, roc_auc), Population(shape, 0.8)
    both = pair_of(rng, populations, cohort_sizes(rng, sizes), (1, 1), 0.9 if roc_auc < 0.8 else 0.5)
    return pairs(both, populations, sizes[0] / sum(sizes), seed)


def of_money(rng, scenario, seed, each_of=AMOUNTS):
    shape, roc_auc, sizes = scenario
    population, (positives, negatives) = Population(shape, roc_auc), cohort_sizes(rng, sizes)
    y = np.arange(positives + negatives) < positives
    for amounts in each_of:
        noise, other = correlated(rng, amounts[1], len(y))
        curve = br.from_scores(y, population.scores(y, noise), miss_cost=lognormal(amounts[0], other))
        yield from money(curve, population, sizes[0] / sum(sizes), amounts, seed)


def designed(rng, case, seed, weighted):
    """With weights, rows that score below 1 are kept one time in two. A cluster's amounts correlate at 0.5."""
    study, population = case
    while True:
        ids, y, scores = two_scores(rng, study, population)
        weights = np.where(weighted & (scores["a"] < 1), 2, 1)
        kept = rng.random(len(y)) < 1 / weights
        if min(len(np.unique(ids[kept & side])) for side in (y, ~y)) >= 2:
            break
    amounts = lognormal(1, (rng.standard_normal(ids.max() + 1)[ids] + rng.standard_normal(len(y))) / np.sqrt(2))
    design = {"sample_weight": weights[kept]} if weighted else {"cluster": ids[kept]}
    both = br.compare(y[kept], {name: each[kept] for name, each in scores.items()}, miss_cost=amounts[kept], **design)
    yield from budgets(both.curves["a"], population, study.prevalence, seed)
    yield from money(both.curves["a"], population, study.prevalence, (1, 0), seed)
    yield from pairs(both, (population, population), study.prevalence, seed)


def rejections(rng, sizes, seed):
    """A rejection counts as a hit. The worse score has a ROC area of 0.75, and the better 0.85."""
    better, worse = Population("equal", 0.85), Population("equal", 0.75)
    for case, populations in (("size", (better, better)), ("power", (better, worse))):
        both = pair_of(rng, populations, sizes, (1, 1)).at_prevalence(0.01)
        for test, name, options in (
            ("Sensitivity at a specificity of 90%", "sensitivity", {"at_specificity": 0.9}),
            ("PPV at a specificity of 90%", "ppv", {"at_specificity": 0.9}),
            ("Sensitivity or PPV at a budget of 2%", "ppv", {"at_positive_rate": 0.02}),
            ("Partial ROC area", "partial_auc", {}),
        ):
            yield test, "", case, 1, 0, float(both.difference(name, "a", "b", seed=seed, **options).pvalue < 0.05)


def _mix(size, kind):
    shares = {"even": np.ones(size), "one common": np.r_[20 * size, np.ones(size - 1)]}.get(kind)
    shares = 1 / np.arange(1, size + 1) ** 1.5 if shares is None else shares
    return shares / shares.sum()


@cache
def _confusions(size, errors):
    """Each class errs at its own rate, mostly towards a few others."""
    rng = np.random.default_rng(size)
    towards = rng.gamma(0.4, size=(size, size)) * (1 - np.eye(size)) + 1e-3 * (1 - np.eye(size))
    wrong = errors * rng.uniform(0.3, 1.7, size)
    return np.diag(1 - wrong) + wrong[:, None] * towards / towards.sum(axis=1, keepdims=True)


def of_classes(rng, case, seed):
    """Even samples. "own" draws the classes at random instead, and "weighted" thins the rows that are right."""
    size, rows, errors, kind = case
    rates, mix = _confusions(size, errors), _mix(size, "even" if kind == "own" else kind)
    thinned = np.where(np.eye(size) * (kind == "weighted"), 3.0, 1.0)
    drawn = rates / thinned / (rates / thinned).sum(axis=1, keepdims=True)
    counts = rng.multinomial(rng.multinomial(size * rows, mix) if kind == "own" else rows, drawn)
    true, called = np.nonzero(counts)
    weights = thinned[true, called] if kind == "weighted" else None
    found = br.from_classes(true, called, frequency=counts[true, called], sample_weight=weights)
    found = found if kind == "own" else found.at_prevalence(dict(enumerate(mix)))
    recall = rates.diagonal()
    truths = measures(recall, (mix @ rates - mix * recall) / (1 - mix), mix)
    yield from row("Accuracy", None, mix @ recall, found.interval("accuracy"))
    for name, title in (("sensitivity", "sensitivity"), ("ppv", "PPV"), ("f1", "F1")):
        yield from row(f"Macro {title}", None, truths[name].mean(), found.interval(f"macro_{name}"))
    for place in (0, 1, size - 1):
        for name, truth in truths.items():
            quantity = {"ppv": "One class: PPV", "f1": "One class: F1"}.get(name, "One class: other measures")
            for quantity_, _, *rest in row(quantity, (place, name), truth[place], found[place].interval(name)):
                yield quantity_, "exact or mover", *rest


def of_class_curves(rng, case, seed):
    """Class 0 is rare. Among its scores, the common class 1 lies `near` it, and class 2 far."""
    rows, near, common = case
    mix, centres = np.array([0.02, common, 0.98 - common]), np.array([3.0, near, 0.0])
    true, cuts = np.repeat([0, 1, 2], rows), np.linspace(12, -8, 20_001)
    scores = rng.standard_normal((len(true), 3))
    scores[:, 0] += centres[true]
    curve = br.from_classes(true, scores).at_prevalence(dict(enumerate(mix))).curve(0)
    flagged = ndtr(centres[:, None] - cuts)
    truths = {
        "roc_auc": ndtr((centres[0] - centres[1:]) / np.sqrt(2)) @ mix[1:] / mix[1:].sum(),
        "average_precision": np.trapezoid(mix[0] * flagged[0] / (mix @ flagged), flagged[0]),
    }
    for name, title in (("roc_auc", "ROC area"), ("average_precision", "average precision")):
        yield from row(f"One class: {title}", None, truths[name], curve.interval(name, seed=seed))


CLASSES = [
    *itertools.product((3, 10), (30, 200), (0.02, 0.2), ("one common", "power law", "own")),
    *itertools.product((10,), (100,), (0.02, 0.2), ("weighted", "even")),
    *itertools.product((100,), (30,), (0.2,), ("even", "power law", "own")),
]
EXPERIMENTS = {
    "budgets": (of_budgets, SCENARIOS[::2]),
    "pairs": (of_pairs, SCENARIOS[::2]),
    "money": (of_money, SCENARIOS[::2]),
    "clusters": (partial(designed, weighted=False), list(zip(CLUSTERED[::10], itertools.cycle(POPULATIONS)))),
    "weights": (partial(designed, weighted=True), list(itertools.product(INDEPENDENT, POPULATIONS))[::2]),
    "classes": (of_classes, CLASSES),
    "class_curves": (of_class_curves, list(itertools.product((30, 200), (-1.5, 1.0), (0.5, 0.95)))),
    "rejections": (rejections, [(30, 30), (50, 200), (200, 2000)]),
    "heavy_tail": (partial(of_money, each_of=[(2.5, 0)]), SCENARIOS[3:6]),
}


def measure(experiment, case, studies):
    run, cases = EXPERIMENTS[experiment]
    rng = np.random.default_rng([list(EXPERIMENTS).index(experiment), cases.index(case)])
    studies = int(studies * {"rejections": 2.5, "clusters": 0.5, "weights": 0.5}.get(experiment, 1))
    return summarised(each for seed in range(studies) for each in run(rng, case, seed))


TABLES = [
    Table("budgets", ("budgets",)),
    Table("paired_along_curves", ("pairs",)),
    Table("money", ("money",)),
    Table("budgets_by_design", ("clusters", "weights"), by_design),
    Table("classes", ("classes", "class_curves")),
    Table("tests_along_curves", ("rejections",), size_and_power),
    Table("uneven_amounts", ("heavy_tail",), by_design),
]

if __name__ == "__main__":
    report(
        __doc__,
        measure,
        {name: each for name, (_, each) in EXPERIMENTS.items()},
        TABLES,
        checks={"rejections": unchecked},
    )

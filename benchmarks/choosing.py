"""Coverage, size and power of the paired difference in cost, and how often the worst of many groups is named rightly.

Writes its tables into docs/coverage. Exits with 1 if an interval is below 93% by more than simulation error.
"""

import itertools

import numpy as np
from intervals import Table, report, summarised, unchecked
from scipy.special import ndtr

import baserate as br
from baserate._core.analysis.question import Detail

SEPARATIONS = {"a": 2.0, "b": 1.5}


def true_cost(threshold, separation, spread, link, prevalence, alert):
    """Amounts are log-normal with a mean of 1, and their log correlates by `link` with a positive's score."""
    recall, caught = ndtr(separation - threshold), ndtr(separation - threshold + link * spread)
    return prevalence * (1 - caught) + alert * (prevalence * recall + (1 - prevalence) * ndtr(-threshold))


def _study(rng, sizes, spread, design, separations, links):
    """Two scores and the amounts share one factor each. In a cluster of four rows, half of every variance is shared."""
    y = np.arange(sum(sizes)) < (rng.binomial(sum(sizes), sizes[0] / sum(sizes)) if design == "cohort" else sizes[0])
    ids, noise = np.arange(len(y)) // 4, rng.standard_normal((4, len(y)))
    if design == "clusters":
        noise = (noise + rng.standard_normal((4, ids[-1] + 1))[:, ids]) / np.sqrt(2)
    money, shared, *own = noise
    scores = {
        name: separations[name] * y + link * money + np.sqrt((1 - link**2) / 2) * (shared + each)
        for name, link, each in zip(separations, links, own, strict=True)
    }
    weights = np.where((design == "weights") & (scores["a"] < 1), 2, 1)
    kept = rng.random(len(y)) < 1 / weights
    options = {"clusters": {"cluster": ids}, "weights": {"sample_weight": weights[kept]}}.get(design, {})
    amounts = np.exp(spread * money - spread**2 / 2)
    return y[kept], {name: each[kept] for name, each in scores.items()}, options | {"miss_cost": amounts[kept]}


def _difference(rng, sizes, spread, design, chosen, separations, links):
    """Return the difference in cost for one row, and its true value at the cut-offs that were used."""
    y, scores, options = _study(rng, sizes, spread, design, separations, links)
    prevalence, alert = (sizes[0] / sum(sizes), 0.4) if design == "cohort" else (0.02, 0.1)
    options |= {"prevalences": None if design == "cohort" else [prevalence], "threshold": None if chosen else 1.5}
    found = br.evaluate(y, scores, alert_cost=alert, population=1, **options)
    # Only this difference is wanted, and not the resampled ones that every output has too.
    detail = Detail((), (), differences=("expected_cost",), own=False)
    for each in found.differences(detail):
        costs = (
            true_cost(threshold, separation, spread, link, prevalence, alert)
            for threshold, separation, link in zip(each.thresholds, separations.values(), links, strict=True)
        )
        yield each.difference, np.subtract(*costs)


def costs(rng, case):
    sizes, spread, design, chosen = case
    for found, truth in _difference(rng, sizes, spread, design, chosen, SEPARATIONS, (-0.3, 0.5)):
        quantity = f"Cost: paired, at {'the cheapest' if chosen else 'fixed'} cut-offs"
        yield quantity, found.method, None, truth, found.low, found.high


def rejections(rng, sizes):
    """A rejection counts as a hit. The dearer score has the better curve, but catches the small amounts."""
    for name, separations, links in (("size", {"a": 2, "b": 2}, (0, 0)), ("power", {"a": 2.1, "b": 1.9}, (-0.3, 0.5))):
        for found, _ in _difference(rng, sizes, 1, "independent", False, separations, links):
            yield f"With {sizes[0]} positives", "", name, 1, 0, float(found.pvalue < 0.05)


def groups(rng, case):
    """Ninety groups of very uneven size. The bad one, if any, is of middling size, and misses far more."""
    fixed, bad = case
    sizes = np.geomspace(20, 6000, 90).astype(int)
    group = np.arange(90).repeat(sizes)
    y = rng.random(len(group)) < 0.1
    scores = rng.standard_normal(len(y)) + y * np.where(bad & (group == 50), 0.8, 2)
    ranked = br.evaluate(y, scores, by=group, threshold=1.5 if fixed else None, intervals=False).worst_groups
    worse, name = [name for name, each in ranked.items() if each and each.is_shown], "rates" if fixed else "ROC area"
    if bad:
        yield f"By {name}: the bad group is named first", "", "", 1, 0, float(worse[:1] == ["50"])
    else:
        yield f"By {name}: a group is named, though all are alike", "", "", 1, 0, float(bool(worse))
        yield f"By {name}: the first is among the smaller half", "", "", 1, 0, float(int(next(iter(ranked))) < 45)


EXPERIMENTS = {
    "costs": (
        costs,
        list(
            itertools.product(
                ((60, 200), (400, 4000)), (0, 1.5), ("independent", "cohort", "clusters", "weights"), (False, True)
            )
        ),
    ),
    "rejections": (rejections, [(60, 200), (400, 4000)]),
    "groups": (groups, list(itertools.product((True, False), repeat=2))),
}


def measure(experiment, case, studies):
    run, cases = EXPERIMENTS[experiment]
    rng = np.random.default_rng([list(EXPERIMENTS).index(experiment), cases.index(case)])
    return summarised(each for _ in range(studies) for each in run(rng, case))


def by_share(results):
    yield "Case", "Share of studies"
    for _, found in itertools.chain(*results.values()):
        for (name, _, case), (hits, total, _) in found.items():
            yield f"{name}{case and ': '}{case}", f"{hits / total:.1%}"


TABLES = [
    Table("paired_costs", ("costs",)),
    Table("test_of_costs", ("rejections",), by_share),
    Table("worst_groups", ("groups",), by_share),
]

if __name__ == "__main__":
    report(
        __doc__,
        measure,
        {name: each for name, (_, each) in EXPERIMENTS.items()},
        TABLES,
        checks={"rejections": unchecked, "groups": unchecked},
    )

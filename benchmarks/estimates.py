"""The error of corrected estimates, and the size and power of tests, in seeded simulations.

Writes its tables into docs/coverage.
"""

import argparse
import itertools
import multiprocessing
import os
import warnings
from collections import defaultdict

import numpy as np
from intervals import SCENARIOS
from pages import publish
from populations import Population, correlated
from scipy import stats

import baserate as br

RULES = {
    "Youden's J": lambda curve: curve.best_threshold(),
    "F1 at 1%": lambda curve: curve.best_threshold("f1"),
    "Sensitivity 0.9": lambda curve: curve.at_sensitivity(0.9),
    "Specificity 0.9": lambda curve: curve.at_specificity(0.9),
    "PPV 0.05 at 1%": lambda curve: curve.at_ppv(0.05),
}
# Each class's distribution; the positives' is the negatives', shifted or stretched.
TAILS = {
    "Exponential": (stats.expon(scale=5), stats.expon()),
    "Logistic": (stats.logistic(3.2), stats.logistic()),
    "Student's t, 5 df": (stats.t(5, 2.2), stats.t(5)),
}
SIZES, STUDIES = sorted({sizes for *_, sizes in SCENARIOS}), 200
SHAPES = {"equal": "Binormal, equal variances", "wide": "Binormal, wide positives", "five": "Five levels"}


def span(values):
    return f"{np.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def cut_off_errors(scenario, studies):
    """For each rule: studies x (apparent, corrected) x (sensitivity, specificity), less the truth at that cut-off."""
    rng, population = np.random.default_rng([1, SCENARIOS.index(scenario)]), Population(*scenario[:2])
    errors = defaultdict(list)
    for _ in range(studies):
        curve = br.from_scores(*population.sample(rng, *scenario[2])).at_prevalence(0.01)
        for rule, choose in RULES.items():
            try:
                matrix = choose(curve)
            except br.InputError:
                continue
            sensitivity, fpr = population.rates(matrix.threshold)
            errors[rule].append(
                [[m.sensitivity - sensitivity, fpr - m.fpr] for m in (matrix, matrix.optimism_corrected())]
            )
    return {rule: np.array(found) for rule, found in errors.items() if len(found) >= studies / 10}


def cut_offs(pool, studies):
    found = pool.starmap(cut_off_errors, [(scenario, 5 * studies) for scenario in SCENARIOS], chunksize=1)
    rows = []
    for kind, rule in itertools.product(("continuous", "five-level"), RULES):
        cases = [
            errors[rule][:, :, rate]
            for scenario, errors in zip(SCENARIOS, found, strict=True)
            for rate in (0, 1)
            if (scenario[0] == "five") == (kind == "five-level") and rule in errors and errors[rule][:, 0, rate].any()
        ]
        rmse, bias = np.array([np.sqrt((c**2).mean(axis=0)) for c in cases]), np.abs([c.mean(axis=0) for c in cases])
        noise = 2 * rmse[:, 0] / np.sqrt([len(case) for case in cases])
        worse = (bias[:, 1] > bias[:, 0] + noise).sum()
        rows.append(
            [
                f"{rule}, {kind}",
                len(cases),
                span(rmse[:, 1] / rmse[:, 0]),
                *np.char.mod("%.4f", bias.mean(axis=0)),
                worse,
            ]
        )
    headings = ["Rule and scores", "Cases", "RMSE ratio", "Apparent bias", "Corrected bias", "More biased"]
    publish("corrected_cut_offs", [headings, *rows], full=studies == STUDIES)


def tail_ratios(shape, roc_auc, sizes, studies):
    """At each prevalence, the medians of the plain and the corrected estimate over the truth."""
    rng, prevalences = np.random.default_rng([2, *sizes]), (0.1, 0.01, 0.001)
    y = np.arange(sum(sizes)) < sizes[0]
    if shape in TAILS:
        ill, well = TAILS[shape]
        recall = (np.arange(200_000) + 0.5) / 200_000
        truths = [(p * recall / (p * recall + (1 - p) * well.sf(ill.isf(recall)))).mean() for p in prevalences]
        samples = (np.r_[ill.rvs(sizes[0], rng), well.rvs(sizes[1], rng)] for _ in range(studies))
    else:
        population = Population(shape, roc_auc)
        truths = [population.area("average_precision", p) for p in prevalences]
        samples = (population.sample(rng, *sizes)[1] for _ in range(studies))
    curves = ([curve.at_prevalence(p) for p in prevalences] for curve in (br.from_scores(y, s) for s in samples))
    found = [[[c.apparent_average_precision, c.average_precision] for c in each] for each in curves]
    return np.median(found, axis=0) / np.array(truths)[:, None]


def tails(pool, studies):
    cases = [*SCENARIOS, *itertools.product(TAILS, [None], SIZES)]
    found, rows = pool.starmap(tail_ratios, [(*case, 10 * studies) for case in cases], chunksize=1), []
    for shape in dict.fromkeys(case[0] for case in cases):
        plain, corrected = np.vstack([f for case, f in zip(cases, found, strict=True) if case[0] == shape]).T
        rows.append(
            [SHAPES.get(shape, shape), len(plain), span(plain), span(corrected), (np.abs(corrected - 1) > 0.2).sum()]
        )
    headings = ["Scores", "Cases", "Apparent over truth", "Estimate over truth", "Beyond 20%"]
    publish("average_precision_bias", [headings, *rows], full=studies == STUDIES)


def wins(negatives, correlation, shift, studies):
    rng, y = np.random.default_rng([3, negatives]), np.arange(negatives // 10 + negatives) < negatives // 10
    found = 0
    for _ in range(studies):
        old, new = correlated(rng, correlation, len(y))
        both = br.compare(y, {"new": new + shift * y, "old": old + 2.9 * y}).at_prevalence(0.002)
        found += both.difference("average_precision", "new", "old").pvalue < 0.05
    return found / studies


def paired_power(pool, studies):
    cases = list(itertools.product((2_000, 10_000, 20_000), (0.9, 0.98)))
    jobs = [(*case, shift, 2 * studies) for case in cases for shift in (2.9, 3.05)]
    found = np.reshape(pool.starmap(wins, jobs, chunksize=1), (-1, 2))
    rows = [
        [f"{n // 10:,} + {n:,}", r, f"{size:.3f}", f"{power:.3f}"]
        for (n, r), (size, power) in zip(cases, found, strict=True)
    ]
    headings = ["Positives + negatives", "Correlation", "Size", "Power"]
    publish("paired_average_precision", [headings, *rows], full=studies == STUDIES)


def drift_results(sizes, drift, studies):
    """The median estimate by each method where the truth is 0.2%, and how often a misfit is refused."""
    rng, y, found = np.random.default_rng([4, *sizes]), np.arange(sum(sizes)) < sizes[0], []

    def probabilities(labels, drift=0.0):
        return 1 / (1 + np.exp(-(2.9 * (rng.normal(2.9 * labels) + drift - 1.45) + 0.5)))

    for _ in range(studies):
        live = probabilities(rng.random(100_000) < 0.002, drift)
        try:
            estimate = br.estimate_prevalence_from_scores(live, reference=br.from_scores(y, probabilities(y))).value
        except br.InputError:
            estimate = np.nan
        assumed = br.estimate_prevalence_from_scores(live, training_prevalence=0.5)
        found.append([assumed.value, estimate])
    assumed, estimates = np.array(found).T
    refused = np.isnan(estimates)
    given = "none" if refused.all() else f"{np.median(estimates[~refused]):.2%}"
    return [f"{np.median(assumed):.2%}", given, f"{refused.mean():.3f}"]


def drift(pool, studies):
    cases = list(itertools.product(((200, 2_000), (2_000, 20_000)), (0, 0.05, 0.15)))
    found = pool.starmap(drift_results, [(*case, studies) for case in cases], chunksize=1)
    rows = [[f"{a:,} + {b:,}", shift, *row] for ((a, b), shift), row in zip(cases, found, strict=True)]
    headings = ["Reference", "Drift", "Assuming calibration", "With the reference", "Refused"]
    publish("drift", [headings, *rows], full=studies == STUDIES)


def main():
    parts = {part.__name__: part for part in (cut_offs, tails, paired_power, drift)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=STUDIES)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    with multiprocessing.Pool(arguments.jobs, initializer=warnings.simplefilter, initargs=("ignore",)) as pool:
        for name in arguments.only:
            parts[name](pool, arguments.studies)


if __name__ == "__main__":
    main()

"""Coverage and width of nominal 95% intervals, in seeded simulations. Prints a Markdown table.

Exits with 1 if a default interval is below 93% in any case by more than simulation error.
"""

import argparse
import itertools
import multiprocessing
import os
import sys
import warnings
from collections import defaultdict
from unittest import mock

import numpy as np
from experiments import EXPERIMENTS
from populations import Population
from scipy.stats import binom

import baserate as br
from baserate._core.evidence import sampled_table, smooth_curve
from baserate._formulas import added_value, differences, joint, prevalence, resampling

TARGET = 0.93
HEADER = "| Quantity | Method | Lowest | Mean | Median width | Cases | Short of 93% |\n|:--|:--|--:|--:|--:|--:|--:|"
SCENARIOS = list(itertools.product(("equal", "wide", "five"), (0.75, 0.9), ((30, 30), (50, 200), (200, 2000))))
# Fewer draws than the product takes. That only adds noise to the limits, which costs coverage rather than adding to it.
FEWER_DRAWS = (
    (resampling, "DIRICHLET_DRAWS", 800),
    (resampling, "BOOTSTRAP_DRAWS", 200),
    (smooth_curve, "DRAWS", 400),
    (added_value, "DRAWS", 150),
    (joint, "DRAWS", 1000),
    (prevalence, "JOINT_DRAWS", 2000),
    (sampled_table, "JOINT_DRAWS", 2000),
    (prevalence, "DRAWS", 2000),
    (differences, "DRAWS", 2000),
)


def measure(experiment, scenario, studies):
    shape, roc_auc, sizes = scenario
    rng = np.random.default_rng([list(EXPERIMENTS).index(experiment), SCENARIOS.index(scenario)])
    return summarised(EXPERIMENTS[experiment](rng, Population(shape, roc_auc), sizes, studies))


def rows_of_studies(one_study, rng, experiment, case, studies):
    """Yield the rows of so many studies, or one that counts a study as refused."""
    for seed in range(studies):
        try:
            yield from list(one_study(rng, experiment, case, seed))
        except br.InputError:
            yield f"Refused: {experiment}", "refused*", None, 0, 0, 0


def summarised(intervals):
    """For each (quantity, method, case): how many intervals covered, how many there were, and their median width."""
    hits, widths = defaultdict(list), defaultdict(list)
    patches = [mock.patch.object(*each) for each in FEWER_DRAWS]
    with warnings.catch_warnings(action="ignore"):
        try:
            for patch in patches:
                patch.start()
            for *key, truth, low, high in intervals:
                hits[tuple(key)].append((low <= truth + 1e-12) & (truth - 1e-12 <= high))
                widths[tuple(key)].append(np.subtract(high, low))
        finally:
            mock.patch.stopall()
        return {
            key: (np.hstack(hits[key]).sum(), np.hstack(hits[key]).size, np.nanmedian(np.hstack(widths[key])))
            for key in hits
        }


def falls_short(covered, total):
    """Whether so few would be covered less than once in a hundred, were the coverage on target."""
    return binom.cdf(covered, total, TARGET) < 0.01


def print_rows(scenarios):
    """From each scenario and its summary. Returns whether a default fell short."""
    rows, failed = defaultdict(list), False
    for scenario, found in scenarios:
        for (quantity, method, case), result in found.items():
            rows[quantity, method].append(result)
            if not method.endswith("*") and falls_short(*result[:2]):
                failed = True
                print("short:", quantity, scenario, case, f"{result[0]}/{result[1]}", file=sys.stderr)
    for (quantity, method), results in sorted(rows.items(), key=lambda row: (row[0][0], row[0][1].endswith("*"))):
        covered, total, width = np.array(results).T
        name = f"{method[:-1]} (textbook)" if method.endswith("*") else f"**{method}**"
        figures = f"{(covered / total).min():.3f} | {(covered / total).mean():.3f} | {np.nanmedian(width):.3g}"
        print(f"| {quantity} | {name} | {figures} | {len(results)} | {falls_short(covered, total).sum()} |", flush=True)
    return failed


def simulated(description, measure, cases, studies):
    """Each experiment that the command line asks for, with each case and its summary. `cases` are by experiment."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--studies", type=int, default=studies, help="simulated studies in each scenario")
    parser.add_argument("--only", nargs="+", choices=cases, default=list(cases))
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--every", type=int, default=1, help="take one scenario in so many")
    parser.add_argument("--start", type=int, default=0, help="the first scenario, from 0")
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    with multiprocessing.Pool(arguments.jobs) as pool:
        for experiment in arguments.only:
            chosen = cases[experiment][arguments.start :: arguments.every]
            results = pool.starmap(measure, [(experiment, case, arguments.studies) for case in chosen], chunksize=1)
            yield experiment, list(zip(chosen, results, strict=True))


def report(description, measure, cases):
    """Prints the coverage of each experiment, and exits with 1 if any falls short."""
    print(HEADER)
    failed = False
    for _, results in simulated(description, measure, cases, 400):
        failed |= print_rows(results)
    sys.exit(int(failed))


if __name__ == "__main__":
    report(__doc__, measure, dict.fromkeys(EXPERIMENTS, SCENARIOS))

"""Coverage and width of nominal 95% intervals, in seeded simulations, and the runner that the other simulations share.

Writes its tables into docs/coverage. Exits with 1 if a default interval is below 93% by more than simulation error.
"""

import argparse
import itertools
import multiprocessing
import os
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import NamedTuple
from unittest import mock

import numpy as np
from experiments import EXPERIMENTS
from pages import markdown, publish
from populations import Population
from scipy.stats import binom

import baserate as br
from baserate._core.evidence import sampled_table, smooth_curve
from baserate._formulas import added_value, differences, joint, prevalence, resampling

TARGET = 0.93
FIGURES = ("Lowest", "Mean", "Median width", "Cases", "Short of 93%")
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


class Coverage(NamedTuple):
    """The `FIGURES` of some cases, as a table shows them. They are blank if a partial run had no such case."""

    lowest: str = ""
    mean: str = ""
    width: str = ""
    cases: str = ""
    short: str = ""

    @classmethod
    def of(cls, cases):
        if not cases:
            return cls()
        covered, total, widths = np.array(cases).T
        shares, width, short = covered / total, np.nanmedian(widths), falls_short(covered, total).sum()
        return cls(
            f"{shares.min():.3f}", f"{shares.mean():.3f}", f"{width:.3g}" * bool(width), str(len(cases)), str(short)
        )


def cases_of(results, wanted=lambda quantity: True, *, default=True):
    """The summary of each case of the `wanted` quantities, by the default methods or else by the others.

    `results` has, for each experiment, its scenarios and what `summarised` found in each.
    """
    return [
        summary
        for scenarios in results.values()
        for _, found in scenarios
        for (quantity, method, _), summary in found.items()
        if wanted(quantity) and method.endswith("*") != default
    ]


def coverage_of(results, *quantities, default=True):
    return Coverage.of(cases_of(results, quantities.__contains__, default=default))


def shares_of(cases):
    return [covered / total for covered, total, _ in cases]


def span(values, form):
    """The range of some values, or just one if they are all written alike."""
    return " to ".join(dict.fromkeys(format(end(values), form) for end in (min, max))) if values else ""


def method_label(method):
    """A default is in bold. Any other is a textbook's method if it has a name, and otherwise a described shortcut."""
    if not method.endswith("*"):
        return f"**{method}**"
    return method[:-1] + " (textbook)" * method[:-1].isidentifier()


def by_quantity(results, without=()):
    """The usual table, with a row for each quantity and method. It leaves out those that start as in `without`."""
    yield "Quantity", "Method", *FIGURES
    for scenarios in results.values():
        rows = defaultdict(list)
        for _, found in scenarios:
            for (quantity, method, _), summary in found.items():
                rows[quantity, method].append(summary)
        for quantity, method in sorted(rows, key=lambda key: (key[0], key[1].endswith("*"))):
            if not quantity.startswith(without):
                yield quantity, method_label(method), *Coverage.of(rows[quantity, method])


def overall(results, labels):
    """A table with one row for each experiment, over all of its default intervals. `labels` are by experiment."""
    yield "Simulation", "Lowest", "Cases", "Short of 93%"
    for experiment, scenarios in results.items():
        found = Coverage.of(cases_of({experiment: scenarios}))
        yield labels[experiment], found.lowest, found.cases, found.short


@dataclass(frozen=True)
class Table:
    """A table in the manual. `shape` turns the results of these experiments into its headings and rows."""

    name: str
    experiments: tuple[str, ...]
    shape: Callable = by_quantity


def check_coverage(experiment, scenarios):
    """Log every row of an experiment, and each case in which a default fell short. Returns whether one did."""
    print(f"\n{experiment}\n\n{markdown(by_quantity({experiment: scenarios}))}", file=sys.stderr)
    failed = False
    for scenario, found in scenarios:
        for (quantity, method, case), (covered, total, _) in found.items():
            if not method.endswith("*") and falls_short(covered, total):
                failed = True
                print("short:", quantity, scenario, case, f"{covered}/{total}", file=sys.stderr)
    return failed


def unchecked(experiment, scenarios):
    """For an experiment that counts something other than intervals that cover."""
    return False


def report(description, measure, cases, tables, studies=400, checks=None):
    """Run the experiments that the command line asks for, publish their `tables`, and exit with 1 if a check fails.

    `cases` are by experiment, and so are any `checks` that replace `check_coverage`. A table is written into the manual
    only if all of its experiments ran, in every scenario and at the usual size. Any other is only printed.
    """
    tabled = [name for name in cases if any(name in table.experiments for table in tables)]
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--studies", type=int, default=studies, help="simulated studies in each scenario")
    parser.add_argument("--only", nargs="+", choices=cases, default=tabled)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--every", type=int, default=1, help="take one scenario in so many")
    parser.add_argument("--start", type=int, default=0, help="the first scenario, from 0")
    given, results, failed = parser.parse_args(), {}, False
    usual = (given.studies, given.start, given.every) == (studies, 0, 1)
    os.environ["OMP_NUM_THREADS"] = "1"
    with multiprocessing.Pool(given.jobs) if given.jobs > 1 else nullcontext() as pool:
        for experiment in given.only:
            chosen = cases[experiment][given.start :: given.every]
            tasks = [(experiment, case, given.studies) for case in chosen]
            found = pool.starmap(measure, tasks, chunksize=1) if pool else itertools.starmap(measure, tasks)
            results[experiment] = list(zip(chosen, found, strict=True))
            failed |= (checks or {}).get(experiment, check_coverage)(experiment, results[experiment])
            for table in tables:
                asked = tuple(name for name in table.experiments if name in given.only)
                if experiment in asked and results.keys() >= set(asked):
                    rows = table.shape({name: results[name] for name in asked})
                    publish(table.name, rows, full=usual and asked == table.experiments)
    sys.exit(int(failed))


TABLES = [
    Table("two_by_two", ("tables",)),
    Table("areas", ("areas", "cohort_areas", "bands")),
    Table("along_a_curve", ("readings",)),
    Table("weights", ("weighted_tables", "weighted_areas")),
    Table("chosen_cut_offs", ("chosen", "assured")),
    Table("paired_scores", ("paired", "close_pairs")),
    Table("estimated_prevalence", ("estimated", "estimated_at_a_chosen_cut_off", "unlabelled", "referenced")),
]

if __name__ == "__main__":
    report(__doc__, measure, dict.fromkeys(EXPERIMENTS, SCENARIOS), TABLES)

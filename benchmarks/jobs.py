"""Whole commands beside their peers, start-up included. Prints Markdown tables.

Contenders take turns within one run, and each one's best time counts. A missed target goes to standard error, and
makes the exit status 1. It needs R with pROC.
"""

import argparse
import compileall
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import baserate

PROC_ONE = """
suppressMessages(library(pROC)); d <- read.csv(commandArgs(TRUE)[1]); r <- roc(d$outcome, d$s100b, quiet = TRUE)
print(ci.auc(r)); print(ci.coords(r, "best", best.policy = "random", progress = "none"))
"""
PROC_PAIRS = """
suppressMessages(library(pROC)); d <- read.csv(commandArgs(TRUE)[1])
curves <- lapply(d[-1], function(s) roc(d$y, s, quiet = TRUE)); print(lapply(curves, ci.auc))
print(combn(curves, 2, function(pair) roc.test(pair[[1]], pair[[2]])$p.value))
"""
POLARS_GROUPS = """
import sys, polars as pl, polars_ds
rows = pl.read_csv(sys.argv[1]).with_columns(pl.col("y").cast(pl.UInt32))
print(rows.group_by("g").agg(polars_ds.query_binary_metrics("y", "m0")))
"""
SHARE = 0.2


def written(folder, rows, markers=1, groups=None):
    """Correlated binormal markers, a fifth of the rows positive."""
    rng = np.random.default_rng(0)
    y, common = rng.random(rows) < SHARE, rng.standard_normal(rows)
    columns = {f"m{i}": ((common + rng.standard_normal(rows)) / np.sqrt(2) + 1.5 * y).round(6) for i in range(markers)}
    grouping = {"g": rng.integers(groups, size=rows)} if groups else {}
    path = folder / f"{rows}-{markers}-{groups}.csv"
    pl.DataFrame({"y": y.astype(int), **columns, **grouping}).write_csv(path)
    return path


def evaluate(path, markers=1, options=""):
    scores = [f"--score=m{i}" for i in range(markers)]
    return [sys.executable, "-m", "baserate", "evaluate", path, "--label=y", *scores, *options.split()]


def race(commands, turns):
    times = {name: [] for name in commands}
    for _ in range(turns):
        for name, command in commands.items():
            start = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            times[name].append(time.perf_counter() - start)
    return {name: min(each) for name, each in times.items()}


def beside(peer, command, jobs, turns, *, targets):
    """`targets` has the highest ratio that is wanted of each job. Returns whether all were met."""
    times, met = race({peer: command, **jobs}, turns), True
    for job, target in zip(jobs, targets, strict=True):
        ratio = times[job] / times[peer]
        print(f"| {job} | {times[job]:.2f} s | {peer} | {times[peer]:.2f} s | {ratio:.2f} |", flush=True)
        if ratio > target:
            print(f"missed: {job}, beside {peer}: {ratio:.2f} for {target}", file=sys.stderr)
            met = False
    return met


def in_r(script, path):
    return ["Rscript", "-e", script.strip().replace("\n", ";"), path]


def peers(folder, turns):
    print("| Job | Time | Beside | Time | Ratio |\n|:--|--:|:--|--:|--:|")
    asah = folder / "asah.csv"
    subprocess.run(["Rscript", "-e", "write.csv(pROC::aSAH, commandArgs(TRUE)[1])", asah], check=True)
    one = [sys.executable, "-m", "baserate", "evaluate", asah, "--label=outcome", "--positive=Poor", "--score=s100b"]
    jobs = {"aSAH, one marker, at 1%": [*one, "--prevalence=1%"]}
    met = beside("pROC: `ci.auc` and `ci.coords`", in_r(PROC_ONE, asah), jobs, turns, targets=[0.5])
    markers = written(folder, 10_000, 10)
    jobs = {"10 markers on 10,000 rows, all pairs": evaluate(markers, 10, "--prevalence=1%")}
    met &= beside("pROC: 10 `ci.auc`, 45 `roc.test`", in_r(PROC_PAIRS, markers), jobs, turns, targets=[2])
    groups = written(folder, 100_000, groups=100)
    jobs = {
        "100 groups in 100,000 rows": evaluate(groups, 1, "--by=g"),
        "The same as JSON, with every measure": evaluate(groups, 1, "--by=g --format=json"),
        "The same with `--no-intervals`": evaluate(groups, 1, "--by=g --no-intervals"),
    }
    met &= beside("polars-ds group-by", [sys.executable, "-c", POLARS_GROUPS, groups], jobs, turns, targets=[3, 6, 2])
    few, report = written(folder, 20_000, groups=100), ["--report", folder / "report.html"]
    jobs = {"A report of 20,000 rows in 100 groups": evaluate(few, 1, "--by=g") + report}
    met &= beside("The same without groups", evaluate(few) + report, jobs, turns // 2 + 1, targets=[4])
    many = written(folder, 10_000_000, groups=1_000_000)
    jobs = {"10,000,000 rows in 1,000,000 clusters": evaluate(many, 1, "--prevalence=1% --cluster=g")}
    plain = evaluate(many, 1, "--prevalence=1%")
    return met & beside("The same without clusters", plain, jobs, turns // 2 + 1, targets=[4])


def growth(folder, turns):
    print("\n| Ten times the | From | Time | Time at ten times | Ratio |\n|:--|:--|--:|--:|--:|")
    report = f"--by=g --report={folder / 'report.html'}"
    jobs = {
        "Rows | 10 markers on 10,000 rows": ((10_000, 10), (100_000, 10), "--prevalence=1%"),
        "Markers | 10 markers on 10,000 rows": ((10_000, 10), (10_000, 100), "--prevalence=1%"),
        "Groups and rows | 100 groups in 100,000 rows": ((100_000, 1, 100), (10**6, 1, 1000), "--by=g"),
        "Groups and rows | The same as JSON": ((100_000, 1, 100), (10**6, 1, 1000), "--by=g --format=json"),
        "Groups and rows | A report of 2,000 rows in 10 groups": ((2000, 1, 10), (20_000, 1, 100), report),
        "Clusters and rows | 1,000,000 rows in 100,000 clusters": ((10**6, 1, 10**5), (10**7, 1, 10**6), "--cluster=g"),
    }
    met = True
    for name, (*sizes, options) in jobs.items():
        commands = {size: evaluate(written(folder, *size), size[1], options) for size in sizes}
        small, large = race(commands, max(1, turns // 4)).values()
        print(f"| {name} | {small:.1f} s | {large:.1f} s | {large / small:.1f} |", flush=True)
        if large > 10 * small:
            print(f"missed: {name}: more than ten times the time", file=sys.stderr)
            met = False
    return met


def main():
    parts = {"peers": peers, "growth": growth}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--turns", type=int, default=8)
    arguments = parser.parse_args()
    # An installed package has its bytecode, and so must a checkout.
    compileall.compile_dir(Path(baserate.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        met = [parts[name](Path(folder), arguments.turns) for name in arguments.only]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())

"""Samples drawn by rank: their errors beside a random sample's, their coverage, and the memory that drawing takes.

    python benchmarks/sampling.py [errors | memory]    or, for coverage, the options of intervals.py

Errors and coverage are written into docs/coverage. Exits with 1 if a figure is beyond its bound.
`memory` writes 1.6 GB to the temporary folder.
"""

import re
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from intervals import Coverage, Table, cases_of, coverage_of, report, summarised
from pages import publish
from populations import measures
from sklearn.metrics import average_precision_score, roc_auc_score

import baserate as br

LABELS, REPEATS = 2000, 40_000
# The most that each error may be, as a share of a random sample's.
PRECISION, RECALL_IF_GOOD, RECALL = 0.2, 0.7, 1.25
MOST_MEGABYTES, LARGE = 1000, 100_000_000
# Each model's shift of the positives, and the share of those that look like negatives. A good one has none.
MODELS = {
    "weak": (1.5, 0),
    "fair": (2.5, 0),
    "strong": (3.5, 0),
    "fair, 10% hidden": (3, 0.1),
    "strong, 10% hidden": (5, 0.1),
}
GOOD = ("fair", "strong")


@dataclass(frozen=True)
class Scored:
    """Rows whose cut-off flags as many as are positive. `b` is a rival score, whose errors are partly the same."""

    model: str
    prevalence: float
    rows: int = 1_000_000
    labels: int = LABELS

    def frame(self):
        rng, (shift, hidden) = np.random.default_rng(0), MODELS[self.model]
        y = rng.random(self.rows) < self.prevalence
        shared, *own = rng.standard_normal((3, self.rows))
        a, b = ((shared + noise) / np.sqrt(2) + shift * y * (rng.random(self.rows) >= hidden) for noise in own)
        # As probabilities these are far from calibrated.
        frame = pl.DataFrame(
            {"y": y, "a": 1 / (1 + np.exp(-a)), "b": b, "region": np.where(rng.random(self.rows) < 0.2, "x", "z")}
        )
        return frame, {name: float(np.quantile(frame[name], 1 - self.prevalence)) for name in "ab"}


def errors(scored):
    """Root mean squared errors of precision and recall, over a random sample's. Both draw from hypergeometric laws."""
    frame, cuts = scored.frame()
    rng, y = np.random.default_rng(1), frame.sort("a", descending=True)["y"].to_numpy()
    todo, flagged = (
        br.sample("a", data=frame, labels=scored.labels, threshold=cuts["a"]),
        (frame["a"] >= cuts["a"]).sum(),
    )
    lasts, drawn = np.unique(
        [int(re.search(r":(\d+)", each)[1]) for each in todo["baserate_sample"]], return_counts=True
    )
    sizes, positives = np.diff(lasts, prepend=0), np.diff(y.cumsum()[lasts - 1], prepend=0)
    found = rng.hypergeometric(positives, sizes - positives, drawn, (REPEATS, len(sizes))) * sizes / drawn
    hits, tp, cases = found[:, lasts <= flagged].sum(axis=1), y[:flagged].sum(), y.sum()
    cells = tp, flagged - tp, cases - tp, len(y) - flagged - cases + tp
    right, wrong, missed, _ = rng.multivariate_hypergeometric(cells, scored.labels, REPEATS).T

    def error(estimates, truth):
        return np.sqrt(np.nanmean((estimates - truth) ** 2))

    return (
        (error(hits / flagged, tp / flagged), error(right / (right + wrong), tp / flagged)),
        (error(hits / found.sum(axis=1), tp / cases), error(right / (right + missed), tp / cases)),
    )


def print_errors():
    prevalences, failed = (0.001, 0.005, 0.01, 0.02, 0.05), False
    table = [("Model (shift of the positives)", *(f"At {100 * each:g}%" for each in prevalences))]
    for model, (shift, hidden) in MODELS.items():
        ratios = [[ours / theirs for ours, theirs in errors(Scored(model, each))] for each in prevalences]
        name = f"{hidden:.0%} hidden" if hidden else model.capitalize()
        table.append((f"{name} ({shift})", *(f"{precision:.2f}, {recall:.2f}" for precision, recall in ratios)))
        for prevalence, (precision, recall) in zip(prevalences, ratios, strict=True):
            if precision > PRECISION or recall > (RECALL_IF_GOOD if model in GOOD else RECALL):
                failed = True
                print("large:", model, prevalence, f"{precision:.3f}, {recall:.3f}", file=sys.stderr)
    publish("errors_by_rank", table, full=True)
    return failed


def truths(frame, score, cut):
    y, scores = frame["y"].to_numpy(), frame[score].to_numpy()
    rates = (scores[y] >= cut).mean(), (scores[~y] >= cut).mean()
    areas = {"roc_auc": roc_auc_score(y, scores), "average_precision": average_precision_score(y, scores)}
    return measures(*rates, y.mean()) | areas | {"prevalence": y.mean(), "ppv at 10%": measures(*rates, 0.1)["ppv"]}


NAMES = ("ppv", "sensitivity", "specificity", "npv", "f1", "prevalence", "roc_auc", "average_precision")


def intervals_of(scored, studies):
    frame, cuts = scored.frame()
    known = {(score, None): truths(frame, score, cuts[score]) for score in "ab"}
    known["a", "x"] = truths(frame.filter(region="x"), "a", cuts["a"])
    frame = frame.with_columns(amount=np.random.default_rng(2).lognormal(3, 1, len(frame)))
    flags, losses = (frame["a"] >= cuts["a"]).to_numpy(), (frame["y"] * frame["amount"]).to_numpy()
    money = {"cost": np.where(flags, 1, losses).mean(), "saving": (flags * (losses - 1)).mean()}
    about = {("a", None): "", ("a", "x"): ": a fifth of the rows", ("b", None): ": another score"}
    for seed in range(studies):
        todo = br.sample("a", data=frame, labels=scored.labels, threshold=cuts["a"], seed=seed)
        # A tenth of the rows are never labelled.
        done = todo.with_columns(label="y").head(len(todo) * 9 // 10)
        try:
            found = br.evaluate("label", ["a", "b"], data=done, threshold=cuts, by="region", seed=seed)
        except br.InputError:
            continue
        for finding in found.findings:
            if (key := (finding.score, finding.group)) in about and finding.curve:
                for name in NAMES:
                    each = (finding.curve if name in NAMES[-2:] else finding.matrix).interval(name, seed=seed)
                    yield name + about[key], each.method, None, known[key][name], each.low, each.high
        curve = br.from_scores("label", "a", data=done)
        each = curve.at_threshold(cuts["a"]).at_prevalence(0.1).interval("ppv")
        yield "ppv at 10%", each.method, None, known["a", None]["ppv at 10%"], each.low, each.high
        costs = (
            br.from_scores("label", "a", data=done, miss_cost="amount")
            .at_threshold(cuts["a"])
            .expected_costs(1, alert_cost=1)
        )
        for name, truth in money.items():
            yield name, "mover", None, truth, getattr(costs, name).low, getattr(costs, name).high
        best = curve.best_threshold("f1")
        flagged = frame["y"].filter(frame["a"] >= best.threshold)
        for name, truth in (("ppv", flagged.mean()), ("sensitivity", flagged.sum() / frame["y"].sum())):
            each = best.interval(name, seed=seed)
            yield name + ": chosen cut-off", each.method, None, truth, each.low, each.high
        both = br.compare("label", ["a", "b"], data=done, threshold=cuts)
        for name in ("ppv", "sensitivity", "roc_auc", "average_precision"):
            each = both.difference(name, "a", "b", seed=seed)
            yield (
                name + ": difference",
                each.method,
                None,
                known["a", None][name] - known["b", None][name],
                each.low,
                each.high,
            )
        # Here the "width" is the actual one over the forecast, and the "coverage" how often it was the wider.
        matrix = br.from_scores("y", "a", data=todo).at_threshold(cuts["a"])
        for name in ("ppv", "sensitivity"):
            each = matrix.interval(name)
            ratio = (each.high - each.low) / getattr(todo.forecast, f"{name}_width")
            yield f"{name}: width over forecast", "forecast*", None, 1, 0, max(ratio, 0)


def measure(experiment, scored, studies):
    return summarised(intervals_of(scored, studies))


SHOWN = {
    "ppv": "PPV",
    "sensitivity": "Recall",
    "prevalence": "Prevalence",
    "roc_auc": "ROC area",
    "average_precision": "Average precision",
}
COLUMNS = {
    "": "The score that ranked the rows",
    ": a fifth of the rows": "In a group of a fifth of the rows",
    ": another score": "Another score",
    ": difference": "Their difference",
}


def by_score(results):
    """Each cell has the lowest coverage, then the median width."""
    yield "Quantity", *COLUMNS.values()
    for name, title in SHOWN.items():
        cells, digits = (coverage_of(results, name + each) for each in COLUMNS), 3 if name == "prevalence" else 2
        yield title, *(each.width and f"{each.lowest}, {float(each.width):.{digits}f}" for each in cells)


def of_the_others(results):
    shown = {name + each for name in SHOWN for each in COLUMNS}
    title = "Specificity, NPV, F1, costs, PPV at another prevalence, and the rates at a chosen cut-off"
    return ("Quantity", "Lowest"), (title, Coverage.of(cases_of(results, lambda each: each not in shown)).lowest)


TABLES = [Table("by_rank", ("coverage",), by_score), Table("by_rank_others", ("coverage",), of_the_others)]
CASES = [
    *(Scored(model, 0.005, 400_000) for model in MODELS),
    *(Scored(model, prevalence, 200_000) for model in ("fair", "strong, 10% hidden") for prevalence in (0.001, 0.03)),
    Scored("strong, 10% hidden", 0.005, 200_000, 10_000),
    Scored("fair, 10% hidden", 0.02, 20_000, 300),
]
PEAK = """
import sys
from baserate.__main__ import run
try:
    run()
finally:
    print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0], file=sys.stderr)
"""


def print_memory():
    import pyarrow as pa
    import pyarrow.parquet as pq

    rng, schema = np.random.default_rng(0), pa.schema({"id": pa.int64(), "s": pa.float64(), "shop": pa.string()})
    shops = pa.array(rng.integers(1000, size=1_000_000).astype(str))
    with tempfile.TemporaryDirectory() as folder:
        with pq.ParquetWriter(path := Path(folder) / "scores.parquet", schema) as writer:
            for start in range(0, LARGE, 1_000_000):
                writer.write_table(
                    pa.table([np.arange(start, start + 1_000_000), rng.random(1_000_000), shops], schema=schema)
                )
        options = f"--score s --threshold 0.995 --labels {LABELS} --output {folder}/todo.xlsx".split()
        start = time.perf_counter()
        run = subprocess.run(
            [sys.executable, "-c", PEAK, "sample", path, *options], capture_output=True, check=True, text=True
        )
    megabytes = int(run.stderr.split()[-1]) * 1024 / 1e6
    print(f"{LARGE:,} rows of Parquet: {time.perf_counter() - start:.0f} s, {megabytes:.0f} MB")
    return megabytes > MOST_MEGABYTES


if __name__ == "__main__":
    if part := {"errors": print_errors, "memory": print_memory}.get(" ".join(sys.argv[1:])):
        with warnings.catch_warnings(action="ignore"):
            sys.exit(int(part()))
    report(__doc__, measure, {"coverage": CASES}, TABLES)

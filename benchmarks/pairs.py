"""Two scores, and clusters, in data that are not loaded, beside one score. Prints Markdown tables.

Parquet is timed as whole commands, start-up included, and its file needs 2 GB in the temporary folder. Spark runs two
executors on loopback, and its answers must be those of the rows in memory. A missed target makes the exit status 1.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import groups
import large
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import baserate as br

MOST_RATIO, MOST_MEGABYTES = 3, 1500
CLUSTERS, PAIRED = 1_000_000, "Two scores, paired"


def write(path, rows):
    """Two correlated binormal scores, 1% positive, and each row's cluster."""
    rng, size = np.random.default_rng(0), min(rows, 1_000_000)
    schema = pa.schema({"label": pa.int8(), "score": pa.float64(), "rival": pa.float64(), "customer": pa.int64()})
    with pq.ParquetWriter(path, schema) as writer:
        for _ in range(rows // size):
            label = (rng.random(size) < 0.01).astype(np.int8)
            score = rng.normal(large.SEPARATION * label)
            rival = 0.9 * score + 0.44 * rng.standard_normal(size)
            writer.write_table(pa.table([label, score, rival, rng.integers(CLUSTERS, size=size)], schema=schema))


def parquet(path, rows, turns):
    write(path, rows)
    jobs = {"One score": "", PAIRED: "--score=rival", f"One score in {CLUSTERS:,} clusters": "--cluster=customer"}
    found = [[groups.run(path, options) for options in jobs.values()] for _ in range(turns)]
    times, peaks = np.min(found, axis=0)[:, 0], np.max(found, axis=0)[:, 1]
    large.heading(f"{rows:,} rows of Parquet", "Time", "Ratio", "Peak memory")
    for job, seconds, peak in zip(jobs, times, peaks, strict=True):
        large.row(job, f"{seconds:.1f} s", f"{seconds / times[0]:.2f}", f"{peak:,.0f} MB")
    print()
    if missed := times[1] > MOST_RATIO * times[0] or peaks[1] > MOST_MEGABYTES:
        print(f"missed: {PAIRED}: {times[1] / times[0]:.2f} for {MOST_RATIO}, {peaks[1]:,.0f} MB", file=sys.stderr)
    return not missed


def limits(data, scores, cluster):
    """The limits of average precision, or of its difference, with those of the ROC area."""
    if len(scores) == 1:
        curve = br.from_scores("label", scores[0], data=data, cluster=cluster).at_prevalence(0.002)
        found = map(curve.interval, ("roc_auc", "average_precision"))
    else:
        comparison = br.compare("label", scores, data=data, cluster=cluster).at_prevalence(0.002)
        found = (comparison.difference(name, *scores) for name in ("roc_auc", "average_precision"))
    return [(each.value, each.low, each.high) for each in found]


def spark(path, rows):
    write(path, rows)
    jobs = {
        "One score": (["score"], None),
        PAIRED: (["score", "rival"], None),
        f"One score in {CLUSTERS:,} clusters": (["score"], "customer"),
    }
    large.heading(f"{rows:,} rows on Spark", "Time")
    session = large.start_cluster(str(path.parent))
    try:
        data = session.read.parquet(str(path))
        # This starts the executors' Python workers.
        limits(data.where("customer < 5000"), ["score"], None)
        for job, question in jobs.items():
            start = time.perf_counter()
            found = limits(data, *question)
            large.row(job, f"{time.perf_counter() - start:.0f} s")
            np.testing.assert_allclose(found, limits(pq.read_table(path), *question), rtol=1e-6)
    finally:
        session.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("parquet", "spark"))
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every number of rows")
    parser.add_argument("--turns", type=int, default=2)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "scores.parquet"
        met = given.only == "spark" or parquet(path, round(large.PARQUET_ROWS * given.scale), given.turns)
        if given.only != "parquet":
            spark(path, round(large.SPARK_ROWS * given.scale))
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())

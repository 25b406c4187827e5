"""Both areas from Parquet beside polars' streaming group-by, and from Spark beside MLlib's evaluator.

    python benchmarks/large.py [--only parquet|spark] [--scale 1.0]

At full scale the Parquet files have 100M rows. They are written one at a time to the temporary folder, which needs
1 GB; the group-by needs about 10 GB of memory. Each contender runs in a fresh process, whose peak memory is reported
whole, and its time leaves out the imports. Spark runs two executors on loopback. Needs Linux or macOS.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

PARQUET_ROWS, SPARK_ROWS = 100_000_000, 10_000_000
SPARK_SHARE = 0.001
SEPARATION = 1.5
SCORES = {
    "binormal": lambda z: z,
    "3 decimals": lambda z: z.round(3),
    "skewed": lambda z: 1 / (1 + np.exp(9 - 3 * z)),
}
SHARES = (0.01, 0.5)
# A run shorter than this is repeated, and its best time kept.
SHORT_SECONDS, REPEATS = 5, 3


def peak_megabytes() -> float:
    # On Linux getrusage starts from the peak of the parent process.
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def write(path: Path, rows: int, share: float, kind: str) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    random = np.random.default_rng(0)
    schema = pa.schema({"label": pa.int8(), "score": pa.float64()})
    with pq.ParquetWriter(path, schema) as writer:
        for start in range(0, rows, 1_000_000):
            label = (random.random(min(1_000_000, rows - start)) < share).astype(np.int8)
            score = SCORES[kind](random.normal(SEPARATION * label))
            writer.write_table(pa.table([label, score], schema=schema))


def with_baserate(path: str) -> dict:
    import baserate._reading.large.streamed  # noqa: F401
    from baserate import from_scores

    start = time.perf_counter()
    curve = from_scores("label", "score", data=path, stream=True)
    found = {"areas": [curve.roc_auc, curve.average_precision], "seconds": time.perf_counter() - start}
    curve.summary()
    curve.best_threshold()
    return found


def with_polars(path: str) -> dict:
    import polars as pl

    start = time.perf_counter()
    positives, rows = pl.col("positives").cast(pl.Float64), pl.col("rows").cast(pl.Float64)
    negatives = rows - positives
    pairs = (negatives * (positives.cum_sum() - positives / 2)).sum()
    areas = (
        pl.scan_parquet(path)
        .group_by("score")
        .agg(positives=pl.col("label").sum(), rows=pl.len())
        .sort("score", descending=True)
        .select(
            roc_auc=pairs / positives.sum() / negatives.sum(),
            average_precision=(positives * positives.cum_sum() / rows.cum_sum()).sum() / positives.sum(),
        )
        .collect(engine="streaming")
    )
    return {"areas": areas.row(0), "seconds": time.perf_counter() - start}


def on_spark(rows: str) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        spark = start_cluster(folder)
        try:
            # A small run first, to start the executors' Python workers and warm their compilers.
            spark_lines(spark, Path(folder) / "small.parquet", 50_000)
            return spark_lines(spark, Path(folder) / "scores.parquet", int(rows))
        finally:
            spark.stop()


def start_cluster(folder: str):
    import pyspark
    from pyspark.sql import SparkSession

    os.environ.setdefault("SPARK_HOME", str(Path(pyspark.__file__).parent))
    os.environ.update(
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_HOSTNAME="127.0.0.1",
        SPARK_WORKER_DIR=f"{folder}/work",
        SPARK_SCALA_VERSION="2.13",
        PYSPARK_PYTHON=sys.executable,
    )
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.sql.warehouse.dir": f"{folder}/warehouse",
        "spark.sql.shuffle.partitions": "8",
        "spark.executor.memory": "2g",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
    }
    return SparkSession.builder.master("local-cluster[2,1,2048]").config(map=settings).getOrCreate()


def spark_lines(spark, path: Path, rows: int) -> dict:
    """Each contender's time and two areas."""
    from pyspark.ml.evaluation import BinaryClassificationEvaluator

    import baserate as br

    write(path, rows, SPARK_SHARE, "binormal")
    data = spark.read.parquet(str(path))
    start = time.perf_counter()
    curve = br.from_scores("label", "score", data=data)
    areas = [curve.roc_auc, curve.average_precision]
    ours = [time.perf_counter() - start, *areas]
    require_agreement(areas, with_polars(str(path))["areas"])

    times, areas = [], []
    for name in ("areaUnderROC", "areaUnderPR"):
        start = time.perf_counter()
        areas.append(BinaryClassificationEvaluator(rawPredictionCol="score", metricName=name).evaluate(data))
        times.append(time.perf_counter() - start)
    return {"lines": {"baserate": ours, "MLlib": [min(times), *areas]}}


CONTENDERS = {"baserate": with_baserate, "polars": with_polars, "spark": on_spark}


def measure(contender: str, argument: object) -> dict:
    output = subprocess.check_output([sys.executable, __file__, "--once", contender, str(argument)], text=True)
    return json.loads(output.splitlines()[-1])


def require_agreement(ours: list[float], theirs: list[float]) -> None:
    # The peer's running sums are the less exact.
    if not np.allclose(ours, theirs, rtol=0, atol=1e-9):
        raise SystemExit(f"The areas differ: {ours} and {theirs}.")


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    row(*cells)
    row(*["---"] * len(cells))


def parquet_line(path: Path, rows: int, share: float, kind: str) -> bool:
    write(path, rows, share, kind)
    runs = [(measure("baserate", path), measure("polars", path))]
    while len(runs) < REPEATS and runs[0][1]["seconds"] < SHORT_SECONDS:
        runs.append((measure("baserate", path), measure("polars", path)))
    require_agreement(*(found["areas"] for found in runs[0]))
    ours, theirs = (min(found["seconds"] for found in side) for side in zip(*runs, strict=True))
    our_peak, their_peak = (max(found["peak"] for found in side) for side in zip(*runs, strict=True))
    if missed := rows == PARQUET_ROWS and theirs < ours:
        print(f"missed: Parquet, {share:.0%}, {kind}: slower than polars", file=sys.stderr)
    row(
        f"{rows:,}",
        f"{share:.0%}",
        kind,
        f"{ours:.2f} s, {our_peak:,.0f} MB",
        f"{theirs:.2f} s, {their_peak:,.0f} MB",
        f"{theirs / ours:.1f}×",
    )
    return not missed


def parquet(scale: float = 1.0) -> bool:
    print("Both areas from Parquet. baserate's peak memory includes `summary()` and `best_threshold()`.\n")
    heading("Rows", "Positive", "Scores", "baserate", "polars group-by", "Lead")
    with tempfile.TemporaryDirectory() as folder:
        path, rows = Path(folder) / "scores.parquet", round(PARQUET_ROWS * scale)
        met = [parquet_line(path, rows, share, kind) for share in SHARES for kind in SCORES]
    print()
    return all(met)


def spark(scale: float = 1.0) -> None:
    rows = round(SPARK_ROWS * scale)
    lines = measure("spark", rows)["lines"]
    print(f"Both areas from {rows:,} rows, {SPARK_SHARE:.1%} positive, on Spark with two executors of one core each.")
    print("MLlib's evaluator has its default of 1,000 bins, and gives `areaUnderPR` for average precision.")
    print("It takes one call for each area; its time is that of the faster call alone.\n")
    heading("Counted by", "Time", "ROC area", "Average precision")
    for name, (seconds, roc_auc, precision) in lines.items():
        row(name, f"{seconds:.1f} s", f"{roc_auc:.6f}", f"{precision:.6f}")
    print()


def run(scale: float = 1.0) -> bool:
    """Return whether baserate was never slower than polars."""
    met = parquet(scale)
    spark(scale)
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=("parquet", "spark"))
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every number of rows")
    parser.add_argument("--once", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.once:
        found = CONTENDERS[arguments.once[0]](arguments.once[1])
        print(json.dumps({**found, "peak": peak_megabytes()}))
    elif arguments.only == "spark":
        spark(arguments.scale)
    else:
        sys.exit(int(not (parquet if arguments.only else run)(arguments.scale)))


if __name__ == "__main__":
    main()

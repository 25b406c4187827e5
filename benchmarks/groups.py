"""Streamed `--by` beside the same command without it, start-up included. Prints a Markdown table.

The Parquet files go to the temporary folder, which needs 1.2 GB. A missed target makes the exit status 1.
"""

import argparse
import datetime
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

GROUPS, MOST_RATIO, MOST_MEGABYTES = 100, 2, 1000
MEASURED = """
import atexit, runpy, sys
from large import peak_megabytes
atexit.register(lambda: print(peak_megabytes()))
runpy.run_module("baserate", run_name="__main__")
"""


def write(folder, rows):
    """A folder for each day, of which one has no positives. Within it, every row has a shop at random."""
    rng = np.random.default_rng(0)
    for day in range(GROUPS):
        label = (rng.random(rows // GROUPS) < 0.01) & (day != 41)
        shop = rng.integers(GROUPS, size=len(label), dtype=np.int32)
        columns = {"label": label.astype(np.int8), "score": rng.standard_normal(len(label)) + 1.5 * label, "shop": shop}
        part = folder / f"day={datetime.date(2026, 1, 1) + datetime.timedelta(day)}"
        part.mkdir()
        pl.DataFrame(columns).with_columns(name=pl.format("shop {}", "shop")).write_parquet(part / "0.parquet")


def run(folder, options):
    """The seconds and the peak megabytes of a whole command."""
    words = ["evaluate", folder, "--label=label", "--score=score", "--prevalence=0.2%", "--stream", *options.split()]
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", MEASURED, *words], check=True, capture_output=True, cwd=Path(__file__).parent
    )
    return time.perf_counter() - start, float(done.stdout.split()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000_000)
    parser.add_argument("--turns", type=int, default=2)
    arguments = parser.parse_args()
    jobs = {
        "No groups": "",
        "Daily folders": "--by=day",
        "Daily folders, fixed cut-off": "--by=day --threshold=2",
        "Numbers, in random order": "--by=shop",
        "Texts, in random order": "--by=name",
    }
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), arguments.rows)
        turns = [[run(folder, options) for options in jobs.values()] for _ in range(arguments.turns)]
    times, peaks = np.min(turns, axis=0)[:, 0], np.max(turns, axis=0)[:, 1]
    print("| Groups | Time | Ratio | Peak memory |\n|:--|--:|--:|--:|")
    status = 0
    for job, seconds, peak in zip(jobs, times, peaks, strict=True):
        print(f"| {job} | {seconds:.1f} s | {seconds / times[0]:.2f} | {peak:,.0f} MB |")
        if seconds > MOST_RATIO * times[0] or peak > MOST_MEGABYTES:
            print(f"missed: {job}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())

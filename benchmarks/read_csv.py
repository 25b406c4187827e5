"""How fast a CSV file is read, how that grows, and what it costs to refuse one past the limits.

    python benchmarks/read_csv.py [--rows 10000000]

Each run is a fresh process, timed without the imports. On a clean file the readers take turns, and the best counts.
Needs Linux or macOS. Exits with status 1 if a clean file takes more than 1.4 times as long as `polars.read_csv`.
"""

import argparse
import gzip
import json
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
import polars as pl

from baserate._reading.files import source
from baserate._reading.files.read import read_file
from baserate._reading.request import Request
from baserate.errors import InputError

TARGET = 1.4


def peak_mib() -> float:
    # On Linux getrusage starts from the peak of the parent process.
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def run_once(reader: str, path: str) -> None:
    before, start, refused = peak_mib(), time.perf_counter(), ""
    try:
        if reader == "polars":
            pl.read_csv(path)
        else:
            read_file(path, Request(["score"], ["label"]))
    except InputError as error:
        refused = str(error)
    print(json.dumps([time.perf_counter() - start, peak_mib() - before, refused]))


def measure(reader: str, path: Path) -> tuple[float, float, str]:
    command = [sys.executable, __file__, "--once", reader, str(path)]
    return tuple(json.loads(subprocess.check_output(command)))


def table(rows: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    return pl.DataFrame({"id": np.arange(rows), "label": random.integers(0, 2, rows), "score": random.random(rows)})


def clean_files(folder: Path, rows: int) -> bool:
    path, frame, met = folder / "clean.csv", table(rows), True
    words = frame.with_columns(pl.col("label").replace_strict({0: "negative", 1: "positive"}), pl.col("score").round(4))
    for title, data, style in (("0/1 labels", frame, "necessary"), ("quoted labels", words, "non_numeric")):
        data.write_csv(path, quote_style=style)
        turns = [(measure("polars", path), measure("baserate", path)) for _ in range(5)]
        theirs, ours = map(min, zip(*turns, strict=True))
        met &= not ours[2] and ours[0] <= TARGET * theirs[0]
        print(
            f"{rows:,} rows, {title}: {ours[0]:.2f} s and {ours[1]:.0f} MiB; "
            f"polars {theirs[0]:.2f} s and {theirs[1]:.0f} MiB; ratio {ours[0] / theirs[0]:.2f}"
        )
    return met


def growth(folder: Path, rows: int) -> None:
    path = folder / "growth.csv"
    kinds = {
        "clean": (rows, {}),
        "semicolons and decimal commas": (rows // 5, {"separator": ";", "decimal_comma": True}),
        "a blank line after each row": (rows // 5, {"line_terminator": "\n\n"}),
    }
    for title, (most, options) in kinds.items():
        for size in (most // 4, most // 2, most):
            table(size).write_csv(path, **options)
            seconds, memory, refused = measure("baserate", path)
            print(f"{title}, {size:,} rows: {seconds:.2f} s, {memory:.0f} MiB {refused}")


def refusals(folder: Path) -> None:
    packed_mib = gzip.compress(b"1" * source.MIB)
    files = {
        "a line of 4 GiB, gzipped": gzip.compress(b"label,score\n") + packed_mib * 4096,
        "a million columns": b"label,score" + b",x" * 10**6 + b"\n1,0.5\n",
        "an unclosed quote above 100 MB": b'label,score\n1,"0.5\n' + b"0,0.1234567890123456\n" * 5 * 10**6,
    }
    path = folder / "refused"
    for title, content in files.items():
        path.write_bytes(content)
        report_refusal(title, path)
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
        book.open("xl/workbook.xml", "w") as xml,
    ):
        for _ in range(source.WORKBOOK_BYTES // source.MIB + 1):
            xml.write(b" " * source.MIB)
    report_refusal("a workbook of over 1 GiB unpacked", path)


def report_refusal(title: str, path: Path) -> None:
    seconds, memory, refused = measure("baserate", path)
    print(f"{title}: {seconds:.2f} s, {memory:.0f} MiB: {refused or 'NOT REFUSED'}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--once", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.once:
        run_once(*arguments.once)
        return 0
    with tempfile.TemporaryDirectory() as name:
        met = clean_files(Path(name), arguments.rows)
        growth(Path(name), arguments.rows)
        refusals(Path(name))
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())

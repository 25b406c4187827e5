"""The examples in the manual, and the files that they use."""

import re
import shlex
import shutil

import numpy as np
import polars as pl
from click.testing import CliRunner
from twins import ROOT

import baserate as br
from baserate._commands import main

PAGES = sorted([*ROOT.glob("README*.md"), *(ROOT / "docs").rglob("*.md")])
BLOCK = re.compile(r"^```(console|pycon|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"\$ baserate ((?:.*\\\n)*.*)\n")


def lay_out_files(folder, page=""):
    shutil.copytree(ROOT / "examples", folder / "examples")
    rng = np.random.default_rng(0)
    fraud = np.arange(200_000) % 2
    log_odds = 3 * (rng.standard_normal(len(fraud)) + 3 * fraud) - 4.5
    pl.DataFrame({"fraud": fraud, "score": (1 / (1 + np.exp(-log_odds))).round(9)}).write_parquet(
        folder / "scores.parquet"
    )
    live = 3 * (rng.standard_normal(500_000) + 3 * (np.arange(500_000) < 1000)) - 4.5
    pl.DataFrame({"score": (1 / (1 + np.exp(-live))).round(9)}).write_parquet(folder / "live.parquet")
    if "done.csv" in page:
        todo = br.sample("score", data=folder / "live.parquet", labels=2000, threshold=0.9)
        row = pl.col("baserate_sample").str.extract(r"row=(\d+)").cast(int)
        todo.with_columns(label=(row < 1000).cast(int)).write_csv(folder / "done.csv")


def run_command(arguments):
    return CliRunner().invoke(main, shlex.split(arguments.replace("\\\n", "")), catch_exceptions=False)

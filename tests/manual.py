"""The examples in the manual, and the files that they use."""

import contextlib
import re
import shlex
import shutil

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
    # The simulated files are made by the code that the first page gives to its readers.
    ((_, recipe),) = BLOCK.findall((ROOT / "docs/index.md").read_text("utf-8"))
    with contextlib.chdir(folder):
        exec(recipe, {})
    if "done.csv" in page:
        todo = br.sample("score", data=folder / "live.parquet", labels=2000, threshold=0.9)
        row = pl.col("baserate_sample").str.extract(r"row=(\d+)").cast(int)
        todo.with_columns(label=(row < 1000).cast(int)).write_csv(folder / "done.csv")


def run_command(arguments):
    return CliRunner().invoke(main, shlex.split(arguments.replace("\\\n", "")), catch_exceptions=False)

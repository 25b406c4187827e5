"""`baserate evaluate FILE` alone: the columns, and a command that runs."""

import datetime
import gzip
import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import workbooks

from baserate._jobs.evaluate import preview
from baserate._wording import blocks

# Five of the six pairs of a case and a control are in order.
ILL, LEVEL, AREA = [1, 1, 0, 0, 0], [9.5, 4.5, 5.5, 2.5, 1.5], 5 / 6
FRAME = pl.DataFrame({"row": range(1, 6), "sex": list("MFMFM"), "age": [50, 61, 47, 72, 58], "crp": LEVEL, "ill": ILL})


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def words_of(result):
    """The last line, as a shell would hand it to the program."""
    script = 'baserate() { printf "%s\\0" "$@"; }\n' + result.stdout.splitlines()[-1]
    return subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout.decode().split("\0")[:-1]


@pytest.fixture
def pasted_area(run):
    def area(result):
        rows = json.loads(run(words_of(result), "--no-intervals --format json").stdout)["rows"]
        return next(row["value"] for row in rows if row["measure"] == "roc_auc")

    return area


WRITERS = {
    "csv": FRAME.write_csv,
    "gzip": lambda path: path.write_bytes(gzip.compress(FRAME.write_csv().encode())),
    "utf-16": lambda path: path.write_text(FRAME.write_csv(separator="\t"), "utf-16"),
    "spaces": lambda path: FRAME.write_csv(path, separator=" "),
    "decimal commas": lambda path: FRAME["ill", "crp"].write_csv(path, separator=";", decimal_comma=True),
    "title, units, footnote": lambda path: path.write_text(
        "Date:,2024\n\nill,crp,age\n,mg/L,years\n"
        + FRAME["ill", "crp", "age"].write_csv(include_header=False)
        + "* Measured at entry.\n"
    ),
    "two header rows": lambda path: workbooks.save(
        path,
        only=[["ill", "sex", "measured", None], [None, None, "age", "crp"], *FRAME["ill", "sex", "age", "crp"].rows()],
    ),
    "row names": lambda path: path.write_text(FRAME.write_csv(separator="\t").removeprefix("row\t")),
    "index": lambda path: path.write_text(FRAME.write_csv().removeprefix("row")),
    "parquet": FRAME.write_parquet,
    "folder": lambda path: FRAME.write_parquet(path, partition_by="ill"),
    "arrow": FRAME.write_ipc,
    "jsonl": FRAME.write_ndjson,
    "xlsx": lambda path: workbooks.save(path, only=[FRAME.columns, *FRAME.rows()]),
    "sav": lambda path: pyreadstat.write_sav(pd.DataFrame(FRAME.to_dict(as_series=False)), path),
}


@pytest.mark.parametrize("form", WRITERS)
def test_each_format_gives_a_command_that_runs(run, pasted_area, tmp_path, form):
    WRITERS[form](tmp_path / "study")
    result = run("evaluate study")
    assert "and 5 rows" in result.stdout
    assert "only a guess" in result.stdout
    assert words_of(result) == ["evaluate", "study", "--label", "ill", "--score", "crp"]
    assert pasted_area(result) == pytest.approx(AREA)


def test_each_column_has_its_kind(run):
    columns = {
        "yes/no": [True, False, None, True],
        "two values": ["a", "b", " A", "b"],
        "numbers": ["<0.1", "0,5", "7", "NA"],
        "grades": pl.Series(["low", "mid", "high", "low"], dtype=pl.Enum(["low", "mid", "high"])),
        "numbers, text": ["1", "2", "3", "ND"],
        "text": ["a", "b", "c", "d"],
        "dates": [datetime.date(2024, 1, day) for day in (1, 2, 3, 4)],
        "one value": [7] * 4,
        "empty": [None] * 4,
        "lists": [[1]] * 4,
    }
    pl.DataFrame({f"c{i}": values for i, values in enumerate(columns.values())}).write_parquet("a.parquet")
    listed = [re.split("  +", line) for line in run("evaluate a.parquet").stdout.splitlines() if re.match(r"c\d", line)]
    assert [row[1] for row in listed] == list(columns)
    assert (listed[1][2], listed[4][2]) == ("a (2), b (2)", "ND, 1, 2, 3")


@pytest.mark.parametrize(
    "name", ["最終 診断", "it's $HOME `x` !", "--label", "CRP\n(mg)", "a\x1b[2Jb\u202e", "a\\b;c*", "長" * 60]
)
def test_any_name_is_shown_safely_and_can_be_pasted(run, pasted_area, name):
    labels = [f"{name} 1" if ill else f"{name} 2" for ill in ILL]
    pl.DataFrame({name: labels, f"{name}=x": LEVEL}).write_csv(f"./{name}.csv")
    result = run(["evaluate", "--", f"{name}.csv"])
    assert result.stdout.replace("\n", "").isprintable()
    assert max(map(blocks.width, result.stdout.splitlines()[:-1])) <= 80
    assert pasted_area(result) == pytest.approx(AREA)


def test_a_workbook_keeps_its_sheet_and_the_language(run, pasted_area):
    rows = [[None, f"P{i}", "悪性" if ill else "良性", x] for i, (ill, x) in enumerate(zip(ILL, LEVEL, strict=True))]
    table = [["表1"], [], [None, "患者番号", "病理", "測定値"], *rows, [None, "合計", None, "=SUM(D4:D8)"]]
    workbooks.save(Path("a.xlsx"), **{"説明": [["研究の概要"]], "空": [], "第 1 群": table, "第 2 群": table})
    for options, sheet in (("", "第 1 群"), ("--sheet 4", "4")):
        result = run("evaluate a.xlsx --language ja", options)
        assert all(text in result.stdout for text in ("3列、5行", "推測", "悪性 (2), 良性 (3)"))
        flags = ["--sheet", sheet, "--label", "病理", "--positive", "悪性", "--score", "測定値", "--language", "ja"]
        assert words_of(result)[2:] == flags
        assert pasted_area(result) == pytest.approx(AREA)


def test_a_subjects_number_is_no_score_even_if_it_repeats(run, tmp_path):
    pl.DataFrame(
        {"pt": [i // 2 for i in range(40)], "ill": [0, 1] * 20, "crp": [0.5, 2.5, 1.5, 4] * 10}, strict=False
    ).write_csv(tmp_path / "a.csv")
    assert run("evaluate", tmp_path / "a.csv").stdout.rstrip().endswith("--score crp")


def test_the_healthy_value_is_not_positive_even_if_it_is_rarer(run, tmp_path):
    (tmp_path / "a.csv").write_text("test,group,n\n+,case,9\n-,case,2\n+,case,1\n-,control,30\n")
    assert " ".join(words_of(run("evaluate a.csv"))[2:]) == "--label group --positive case --score test --frequency n"


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_long_sorted_file_is_judged_by_both_ends(run, monkeypatch, form):
    monkeypatch.setattr(preview, "_END_BYTES", 2000)
    monkeypatch.setattr(preview, "_MOST_ROWS", 100)
    frame = pl.DataFrame({"k": np.repeat(["well", "sick"], [990, 10]), "x": np.arange(1000) / 7, "memo": "a\nb"})
    getattr(frame, f"write_{form}")("long")
    result = run("evaluate long")
    assert "only 100 of the rows" in result.stdout
    assert words_of(result)[2:] == ["--label", "k", "--positive", "sick", "--score", "x"]


def test_a_wide_file_fits_a_screen_and_shows_the_guessed_columns(run):
    pl.DataFrame({f"gene{i}": LEVEL for i in range(600)} | {"ill": ILL}).write_csv("wide.csv")
    text = run("evaluate wide.csv").stdout
    assert len(text.splitlines()) <= 35
    assert "And 581 more columns" in text
    assert re.search("^ill +yes/no", text, re.MULTILINE)


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("a,b\n1,2\n3,4\n5,6\n", "--label COLUMN"),
        ("y,y,s\n1,0,2\n0,1,3\n1,1,4\n", "--label COLUMN"),
        ('y;s\n1;"1,234"\n0;"2,345"\n0;"3,456"\n', "It will stop until this is settled"),
        ("y,s\n1,0,5\n0,0,25\n", "more fields than the header"),
    ],
)
def test_a_command_that_would_not_run_is_not_passed_off(run, tmp_path, content, told):
    (tmp_path / "a.csv").write_text(content)
    result = run("evaluate a.csv")
    assert told in result.stdout + result.stderr


def test_standard_input_must_be_piped_again(run):
    result = run("evaluate - --separator ;", input=FRAME.write_csv(separator=";"))
    assert words_of(result)[:4] == ["evaluate", "-", "--separator", ";"]
    assert "Pipe the same table" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ("", "FILE is needed"),
        ("a.csv --label ill", "--score is needed"),
        ("a.csv --format json", "--label is needed"),
        ("a.csv --prevalence 1%", "--label is needed"),
        ("a.csv --sheet 1", "does not apply"),
        ("absent.csv", "There is no file"),
        ("names.csv", "no rows"),
        ("blank.csv", "it is empty"),
        ("binary", "not in a known format"),
    ],
)
def test_anything_else_is_an_error(run, tmp_path, arguments, told):
    FRAME.write_csv("a.csv")
    for name, content in {"names.csv": b"y,s\n", "blank.csv": b",\n,\n", "binary": b"ab\0\0\0\0cd\n" * 9}.items():
        (tmp_path / name).write_bytes(content)
    result = run("evaluate", arguments, status=2)
    assert told in result.stderr
    assert not result.stdout

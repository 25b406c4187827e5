"""Choosing rows to label. Errors and coverage are measured in benchmarks/sampling.py."""

import csv
import datetime as dt
import re
import warnings
from collections import Counter

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from scipy.stats import chisquare

import baserate as br

TICKETS = "baserate_sample"


def scored(rows=5000, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.random(rows) < 0.03
    return pl.DataFrame(
        {"id": np.arange(rows), "s": (rng.standard_normal(rows) + 3 * truth).round(6), "truth": truth.astype(int)}
    )


def ranks(todo):
    return [tuple(map(int, re.search(r"ranks=(\d+):(\d+)", each).groups())) for each in todo[TICKETS]]


SCORES = {
    "smooth": lambda rng, n: rng.standard_normal(n),
    "narrow": lambda rng, n: rng.standard_normal(n).astype(np.float32),
    "grades": lambda rng, n: rng.poisson(0.6, n),
    "rare yes": lambda rng, n: (np.arange(n) % 400 == 7).astype(np.uint8),
    "saturated": lambda rng, n: rng.normal(0, 2, n).clip(-1, 1),
}


@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize("seed", range(6))
def test_strata_divide_the_ranking_and_hold_their_rows(kind, seed):
    rng = np.random.default_rng(seed)
    scores = SCORES[kind](rng, int(rng.choice([40, 900, 20_000])))
    labels, lower, threshold = int(rng.choice([30, 101, 800])), seed % 2 == 1, [None, None, 0.5][seed % 3]
    todo = br.sample(scores, labels=labels, threshold=threshold, lower_is_positive=lower, seed=seed)
    assert len(todo) == todo["index"].n_unique() == min(labels, len(scores))
    assert todo["score"].to_list() == scores[todo["index"]].tolist()
    strata, turned = sorted(set(ranks(todo))), -scores.astype(float) if lower else scores
    assert [first for first, _ in strata] == [1, *(last + 1 for _, last in strata[:-1])]
    assert strata[-1][1] == len(scores)
    for row, (first, last) in zip(todo["index"], ranks(todo), strict=True):
        assert first <= (turned > turned[row]).sum() + 1 <= (turned >= turned[row]).sum() <= last
    if threshold:
        assert (scores <= 0.5 if lower else scores >= 0.5).sum() in [last for _, last in strata]


def test_each_row_of_a_stratum_has_the_same_chance_and_the_order_shows_nothing():
    scores, drawn, firsts = np.arange(300.0), Counter(), []
    for seed in range(150):
        todo = br.sample(scores, labels=60, threshold=280, seed=seed)
        drawn.update(todo["index"])
        firsts.append(np.corrcoef(todo["score"], np.arange(60))[0, 1])
    first, last = max(ranks(todo))
    assert chisquare([drawn[300 - rank] for rank in range(first, last + 1)]).pvalue > 0.01
    assert abs(np.mean(firsts)) < 0.04


def test_only_the_order_of_the_scores_matters():
    frame = scored()
    todo = br.sample("s", data=frame, labels=200, threshold=2, seed=3)
    bent = br.sample("s", data=frame.with_columns(pl.col("s") ** 3), labels=200, threshold=8, seed=3)
    assert todo["id"].to_list() == bent["id"].to_list()
    assert todo["id"].to_list() != br.sample("s", data=frame, labels=200, threshold=2, seed=4)["id"].to_list()


def source(kind, frame, folder):
    path = folder / f"scores.{kind}"
    writers = {
        "csv": frame.write_csv,
        "parquet": frame.write_parquet,
        "jsonl": frame.write_ndjson,
        "arrow": frame.write_ipc,
    }
    writers |= {"xlsx": frame.write_excel, "sav": lambda path: pyreadstat.write_sav(frame.to_pandas(), path)}
    if kind in writers:
        writers[kind](path)
        return path
    if kind == "awkward":
        lines = frame.write_csv(separator=";", decimal_comma=True).replace("\n1", "\n\n1")
        path.write_bytes(f"検査の結果\n\n{lines}".encode("cp932"))
        return path
    if kind == "files":
        for i, part in enumerate(frame.iter_slices(400)):
            part.write_parquet(folder / f"{i}.parquet")
        return sorted(folder.glob("*.parquet"))
    table = frame.to_arrow()
    return {
        "pandas": frame.to_pandas,
        "table": lambda: table,
        "reader": table.to_reader,
        "duckdb": lambda: duckdb.from_arrow(table),
        "lazy": frame.lazy,
        "lists": lambda: frame.to_dict(as_series=False),
    }[kind]()


@pytest.mark.parametrize(
    ("kind", "stream"),
    [
        *(
            (kind, None)
            for kind in [
                "csv",
                "awkward",
                "parquet",
                "jsonl",
                "arrow",
                "xlsx",
                "sav",
                "pandas",
                "table",
                "reader",
                "duckdb",
                "lazy",
                "lists",
            ]
        ),
        *((kind, True) for kind in ["parquet", "files", "lazy"]),
    ],
)
def test_every_source_gives_the_same_rows(kind, stream, tmp_path, monkeypatch):
    monkeypatch.setattr("baserate._reading.large.scan.MOST_ROWS", 97)
    frame = scored(1000).with_columns(s=pl.when(pl.col("id") != 5).then("s"), code=pl.format("00{}あ", "id"))
    options = {"labels": 120, "threshold": 2, "nan_policy": "omit"}
    todo = br.sample("s", data=source(kind, frame, tmp_path), stream=stream, **options)
    assert todo.rows() == br.sample("s", data=frame, **options).rows()
    assert todo.drop("label", TICKETS).rows() == frame[todo["id"]].rows()
    assert todo["label"].null_count() == 120


def test_standard_input_is_read(run, tmp_path):
    run("sample - --score s --labels 50 --output", tmp_path / "todo.csv", input=scored().write_csv())
    assert (
        pl.read_csv(tmp_path / "todo.csv")["id"].to_list() == br.sample("s", data=scored(), labels=50)["id"].to_list()
    )


def test_pandas_keeps_its_index_and_types():
    frame = pd.DataFrame(
        {"s": np.arange(40.0), "day": pd.date_range("2024-01-01", periods=40), "n": pd.array([None, 2**60] * 20)}
    )
    todo = br.sample("s", data=frame.set_axis(pd.Index([f"c{i}" for i in range(40)], name="card")), labels=40).sort("s")
    assert todo.select("card", "day", "n").row(1) == ("c1", dt.datetime(2024, 1, 2), 2**60)


TEXTS = ["=1+1", "+SUM(A1)", "@x", "-2+3", "007", "1.10", "1234567890123456789", 'a,"b"\nc', "http://a.example", "-"]


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    frame = pl.DataFrame({"=name": TEXTS * 4, "big": [2**62] * 40, "s": np.arange(40, dtype=np.float32) / 10})
    todo = br.sample("s", data=frame, labels=40, output=tmp_path / "todo.xlsx")
    cells = list(openpyxl.load_workbook(tmp_path / "todo.xlsx").active.iter_rows())
    assert [row[0].value for row in cells] == ["=name", *todo["=name"]]
    assert {row[0].data_type for row in cells} == {"s"}
    assert {row[1].value for row in cells[1:]} == {str(2**62)}
    assert sorted(row[2].value for row in cells[1:]) == [i / 10 for i in range(40)]
    br.sample("s", data=frame, labels=40, output=tmp_path / "todo.csv")
    with (tmp_path / "todo.csv").open(encoding="utf-8-sig", newline="") as file:
        assert {row[0] for row in csv.reader(file)} == {"'=name", *(f"'{text}" for text in TEXTS[:4]), *TEXTS[4:]}


def test_ids_in_a_text_file_are_not_taken_for_numbers(tmp_path):
    lines = (f"{i:03},{10**17 + i},{i}.{i + 1},{i},{i}.50" for i in range(40))
    (tmp_path / "in.csv").write_text("\n".join(["zip,card,version,n,s", *lines]))
    todo = br.sample("s", data=tmp_path / "in.csv", labels=40).sort("s")
    assert todo.row(9)[:5] == ("009", str(10**17 + 9), "9.10", 9, 9.5)


def test_a_second_round_undoes_what_the_file_did_to_the_first(tmp_path):
    frame = scored().with_columns(phone=pl.lit("+81-3-1234"), rival=pl.col("s") / 3)
    br.sample("s", data=frame, labels=100, output=(path := tmp_path / "first.csv"))
    pl.read_csv(path).with_columns(label="truth").write_csv(path, separator=";", decimal_comma=True)
    both = br.sample("s", data=frame, labels=50, add_to=path)
    assert both.drop("label", TICKETS).equals(frame[both["id"]])


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_labels_are_never_overwritten(suffix, tmp_path):
    path, write = tmp_path / f"todo.{suffix}", "write_csv" if suffix == "csv" else "write_excel"
    br.sample("s", data=scored(), labels=50, output=path)
    todo = br.sample("s", data=scored(), labels=60, output=path)
    for edited in (
        todo.with_columns(label=pl.when(pl.int_range(60) == 59).then(0)),
        todo.with_columns(verdict=1),
        scored(),
    ):
        getattr(edited, write)(path)
        before = path.read_bytes()
        with pytest.raises(br.InputError, match="is not a sample that is still unlabelled"):
            br.sample("s", data=scored(), labels=50, output=path)
        assert path.read_bytes() == before


def test_a_decision_gives_the_score_the_cut_off_and_the_direction(run_json, tmp_path):
    frame = scored().with_columns(-pl.col("s"))
    frame.write_csv(tmp_path / "live.csv")
    br.from_scores("truth", "s", data=frame, lower_is_positive=True).at_threshold(-2).save(tmp_path / "d.json")
    found = run_json(
        "sample", tmp_path / "live.csv", "--decision", tmp_path / "d.json", "--labels 400 --output", tmp_path / "t.csv"
    )
    assert found["rows"][0]["flagged"] == (frame["s"] <= -2).sum()
    rows = {row["measure"]: row for row in run_json("evaluate", tmp_path / "t.csv", "--label truth --score s")["rows"]}
    assert (rows["ppv"]["threshold"], rows["ppv"]["threshold_rule"]) == (-2, "fixed")
    assert rows["positive_rate"]["value"] == pytest.approx((frame["s"] <= -2).mean())


def test_grades_are_sampled_and_judged(run, run_json, tmp_path):
    grades = ["-"] * 900 + ["±"] * 60 + ["+"] * 40
    pl.DataFrame({"g": grades, "truth": [0] * 940 + [1] * 60}).write_csv(tmp_path / "in.csv")
    said = run(
        "sample", tmp_path / "in.csv", "--score g --order -,±,+ --threshold ± --labels 200 --output", tmp_path / "t.csv"
    )
    assert "--order" in said.stderr
    rows = run_json("evaluate", tmp_path / "t.csv", "--label truth --score g --order -,±,+")["rows"]
    assert [(row["threshold"], row["value"]) for row in rows if row["measure"] == "positive_rate"] == [
        ("±", pytest.approx(0.1))
    ]


def test_the_forecast_says_when_recall_cannot_be_pinned_down_and_what_it_takes():
    rng = np.random.default_rng(0)
    truth = rng.random(200_000) < 0.005
    frame = pl.DataFrame({"truth": truth, "s": rng.standard_normal(len(truth)) + 3.5 * truth})
    options = {"data": frame, "threshold": frame["s"].quantile(0.995)}
    with pytest.warns(br.SampleWarning, match="1,000 labels cannot pin down recall") as said:
        br.sample("s", labels=1000, **options)
    needed = int(re.search(r"About ([\d,]+) labels", str(said[0].message))[1].replace(",", ""))
    with warnings.catch_warnings(action="error"):
        todo = br.sample("s", labels=needed, **options)
    table = br.from_scores("truth", "s", data=todo).at_threshold(options["threshold"])
    ppv, recall = (each.high - each.low for each in map(table.interval, ("ppv", "sensitivity")))
    assert 0.6 * todo.forecast.ppv_width < ppv <= todo.forecast.ppv_width
    assert recall == pytest.approx(todo.forecast.sensitivity_width, rel=0.3)
    assert br.sample("s", labels=needed, prevalence=0.0005, **options).forecast.sensitivity_width > 2 * recall


@pytest.mark.parametrize("suffix", [None, "xlsx", "csv"])
def test_a_second_round_keeps_the_first_and_adds_new_rows(suffix, tmp_path):
    frame = scored().with_columns(day=dt.date(2024, 1, 2), s=pl.col("s").cast(pl.Float32))
    first = br.sample("s", data=frame, labels=200, threshold=2).with_columns(label="truth", comment=pl.lit("seen"))
    earlier = first
    if suffix:
        (first.write_csv if suffix == "csv" else first.write_excel)(earlier := tmp_path / f"first.{suffix}")
    both = br.sample("s", data=frame, labels=150, add_to=earlier, seed=0 if suffix else 5)
    assert both["id"].n_unique() == len(both) == 350
    assert both.head(200).select("id", "label", "comment").equals(first.select("id", "label", "comment"))
    assert both["label"].null_count() == 150
    assert both.forecast.prevalence == pytest.approx(br.from_scores("label", "s", data=first).prevalence)
    assert Counter(ranks(both)) == Counter(ranks(br.sample("s", data=frame, labels=350, threshold=2)))
    assert {row["threshold"] for row in br.evaluate("truth", "s", data=both).to_dicts()} == {None, 2}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": 5}, "30 or more"),
        ({"labels": 10**7}, "the limit is 1,000,000"),
        ({"threshold": 99}, "flags no row, or every row"),
        ({"threshold": 2, "decision": "d.json"}, "threshold cannot be used with decision"),
        ({"output": "todo.parquet"}, "End its name with one of .csv, .xlsx"),
        ({"column": "truth"}, "already have values in 'truth'"),
        ({"data": {"s": [1.0, None] * 40}}, "'s' is missing in 40 rows, first at index 1"),
        ({"data": {"s": [None] * 40}}, "has no scores"),
        ({"data": {"s": range(40), "x": [1]}}, "differ in length"),
        ({"data": {"s": [3] * 40}}, "All the scores, or nearly all, are equal"),
        ({"data": "sample"}, "drawn by rank"),
        ({"add_to": "sample", "threshold": 1}, "by another score or cut-off"),
        ({"add_to": "sample", "data": scored().reverse()}, "in the same order"),
    ],
)
def test_bad_input_is_refused(options, message):
    todo = br.sample("s", data=scored(), labels=50, threshold=2)
    given = {name: todo if isinstance(value, str) and value == "sample" else value for name, value in options.items()}
    with pytest.raises(br.InputError, match=message):
        br.sample("s", **{"data": scored(), "labels": 50} | given)


def test_a_query_that_changes_between_passes_is_refused():
    rng = np.random.default_rng(0)
    noisy = pl.col("s").map_batches(lambda s: s + rng.random(len(s)), pl.Float64)
    for stream in (True, False):
        with pytest.raises(br.InputError, match="The data changed"):
            br.sample("s", data=scored().lazy().with_columns(noisy), labels=50, stream=stream)


def test_the_command_speaks_japanese(run, tmp_path):
    scored().write_parquet(tmp_path / "in.parquet")
    said = run("sample", tmp_path / "in.parquet", "--score s --labels 100 --language ja --output", tmp_path / "t.xlsx")
    assert "5,000行から100行を抽出しました" in said.stdout
    assert "再現率を絞り込めません" in said.stderr

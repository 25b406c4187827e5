"""Periods of every kind, every source, and every output of `watch`."""

import datetime
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from production import DOUBLED, SLIPPED, USUAL, assert_same, column, counted, decide, varied, watch

import baserate as br

STARTS = {
    None: lambda t: f"{t:%Y-%m-%d}",
    "week": lambda t: f"{t - datetime.timedelta(t.weekday()):%Y-%m-%d}",
    "month": lambda t: f"{t:%Y-%m}",
    "hour": lambda t: f"{t:%Y-%m-%d %H}:00",
}


@pytest.mark.parametrize("seed", range(12))
def test_the_counts_are_those_of_a_loop_over_the_rows(tmp_path, seed):
    frame, options = varied(seed)
    frame, wanted = frame.drop_nulls("y"), {}
    for row in frame.drop_nulls().iter_rows(named=True):
        weight, flagged = row.get(options["frequency"], 1) * row.get(options["sample_weight"], 1), row["s"] >= 1
        cost = 2 if flagged else row["y"] * row["amount"]
        if weight:
            name = STARTS[options["every"]](row["t"])
            wanted[name] = wanted.get(name, 0) + weight * np.array([1, flagged, flagged and row["y"], cost, row["s"]])
    found = br.watch("y", data=frame, decision=decide(tmp_path, (70, 16, 30, 84), 0.3), **options).to_dicts()
    assert [row["period"] for row in found] == sorted(wanted)
    for row in found:
        ours = [row["rows"], row["alerts"], row["tp"], row["cost"], row["score_mean"] * row["rows"]]
        assert ours == pytest.approx(wanted[row["period"]], abs=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_every_source_gives_the_same_rows(decision, seed, tmp_path, monkeypatch):
    monkeypatch.setattr("baserate._reading.large.scan.FEWEST_ROWS", 1)
    monkeypatch.setattr("baserate._reading.large.scan.MOST_ROWS", 70)
    frame, options = varied(seed)
    frame.write_parquet(tmp_path / "a.parquet")
    wanted = br.watch("y", data=frame, decision=decision, **options)
    for data, stream in ((frame.lazy(), True), (tmp_path / "a.parquet", True), (frame.to_pandas(), None)):
        assert_same(br.watch("y", data=data, decision=decision, stream=stream, **options), wanted)
    if frame["s"].dtype == pl.Float64:
        frame.write_csv(tmp_path / "a.csv")
        frame.write_excel(tmp_path / "a.xlsx")
        for name in ("a.csv", "a.xlsx"):
            assert_same(br.watch("y", data=tmp_path / name, decision=decision, **options), wanted)


def periods(decision, values, **options):
    return column(br.watch(None, np.zeros(len(values)), decision=decision, period=values, **options), "period")


@pytest.mark.parametrize(
    ("values", "names"),
    [
        ([10, 9, 9.0], ["9", "10"]),
        (["week 10", "week 9"], ["week 9", "week 10"]),
        (["2026-W10", "2026-W09"], ["2026-W09", "2026-W10"]),
        (["Q1 2026", "Q4 2025", "Q1 2025"], ["Q1 2025", "Q4 2025", "Q1 2026"]),
        (["Mar 2026", "Apr 2026"], ["Mar 2026", "Apr 2026"]),
        (["2026/3/10", "2026年3月9日", "2026-03-09 23:59"], ["2026-03-09", "2026-03-10"]),
        ([20260310, 20260309], ["2026-03-09", "2026-03-10"]),
        (["2026-03-09T23:30:00-05:00"], ["2026-03-09"]),
        (pd.Series(pd.to_datetime(["2026-03-09 00:30"]).tz_localize("Asia/Tokyo")), ["2026-03-09"]),
        (pl.Series([datetime.datetime(2026, 3, 9, 0, 30)]).dt.replace_time_zone("Asia/Tokyo"), ["2026-03-09"]),
        ([datetime.date(1969, 12, 31)], ["1969-12-31"]),
    ],
)
def test_periods_are_named_and_ordered_as_people_would(decision, values, names):
    assert periods(decision, values) == names


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (["03/04/2026", "04/04/2026"], {}, "year first"),
        (["2026-03-01", "2026-03-02", "2026-02-30"], {}, "'2026-02-30'"),
        (["05-Mar-2026", "04-Mar-2026"], {}, "year first"),
        (pl.Series(["2026-03-01 01:30 PM"]), {"every": "hour"}, "year first"),
        ([51, 52, 1, 2], {}, "start again at 1"),
        ([1, 2], {"every": "week"}, "year first"),
        ([1, 2], {"every": "year"}, "Choose from"),
        (np.arange(10_001), {}, "limit of 10,000 periods"),
        ([1, None], {}, "'period' is missing in 1 row, first at index 1"),
        ([None], {"nan_policy": "omit"}, "no rows to watch"),
        ([1], {"alert_cost": 1}, "needs miss_cost"),
        ([1], {"delay": -1}, "0 or more"),
    ],
)
def test_bad_periods_and_options_are_refused(decision, values, options, message):
    with pytest.raises(br.InputError, match=message):
        periods(decision, values, **options)


@pytest.mark.parametrize("stream", [True, False])
def test_partitions_of_year_month_and_day_are_dates(decision, tmp_path, stream):
    data = counted([USUAL, USUAL, SLIPPED]).with_columns(year=2026, month=pl.col("day") + 8)
    data.write_parquet(tmp_path / "days", partition_by=["year", "month", "day"])
    options = {"decision": decision, "period": ["year", "month", "day"], "frequency": "n", "stream": stream}
    found = br.watch("y", data=tmp_path / "days", **options)
    assert column(found, "period") == ["2026-09-01", "2026-10-02", "2026-11-03"]
    assert column(found, "verdict") == ["steady", "steady", "model"]


@pytest.mark.parametrize("stream", [True, False])
def test_a_model_cannot_pass_by_failing_to_score(decision, stream):
    data = counted([USUAL] * 2).with_columns(pl.col("s").shift()).lazy()
    with pytest.raises(br.InputError, match="'s' is missing in 1 row, first at index 0"):
        br.watch("y", data=data, decision=decision, period="day", stream=stream)


@pytest.mark.parametrize(
    ("scores", "options", "cut_off"),
    [
        (np.float32([0.7, 0.9, 0.2, 0.6]), {}, 0.7),
        ([1, 2, 4, 3], {"lower_is_positive": True}, 2),
        (["high", "mid", "low", "low"], {"order": ["low", "mid", "high"]}, "mid"),
        ([1e200, 1, -1e200, 0], {}, 1),
        ([np.inf, 1, -np.inf, 0], {}, 1),
    ],
)
def test_the_alerts_are_those_that_the_decision_predicts(tmp_path, scores, options, cut_off):
    br.from_scores([1, 1, 0, 1], scores, **options).at_threshold(cut_off).save(tmp_path / "d.json")
    found = br.watch([1, 0, 0, 1], scores, decision=tmp_path / "d.json", period=[1, 2, 3, 4])
    assert column(found, "alerts") == [1, 1, 0, 0]


def test_the_command_exits_with_1_and_gives_pythons_rows(decision, tmp_path, run):
    counted([USUAL, DOUBLED, SLIPPED]).write_csv(tmp_path / "a.csv")
    words = "watch", tmp_path / "a.csv", "--label y --period day --frequency n --decision", decision
    document = json.loads(run(*words, "--format json", status=1).stdout)
    assert [row["verdict"] for row in document["rows"]] == ["steady", "prevalence", "model"]
    assert [row["due_to_model"] for row in document["rows"]] == column(
        watch(decision, [USUAL, DOUBLED, SLIPPED]), "due_to_model"
    )
    assert (document["passed"], document["failures"][0]["code"]) == (False, "model_worse")
    assert run(*words, "--language ja", status=1).stdout.startswith("期間3 以降、モデルが悪化しました。")
    counted([USUAL, DOUBLED]).write_csv(tmp_path / "a.csv")
    assert "Passed: the model is not shown to be worse." in run(*words).stderr
    assert "alerts<=300 fails: it is 316 (2)" in run(*words, "--require alerts<=300", status=1).stderr
    run(*words, "--report", tmp_path / "a.csv", status=2)
    assert (tmp_path / "a.csv").read_text().startswith("y,")


def test_the_figure_marks_the_periods_that_changed(decision):
    figure = br.plot.watch(watch(decision, [USUAL, DOUBLED, SLIPPED]))
    assert [ax.get_title("left") for ax in figure.axes] == ["Precision", "Prevalence", "Recall", "False positive rate"]
    lines = {line.get_label(): line.get_xydata().tolist() for line in figure.axes[0].lines}
    assert (lines["the model is worse"], lines["the prevalence changed"]) == ([[2, 1 / 3]], [[1, 216 / 316]])
    figure = br.plot.watch(watch(decision, [USUAL], (None,) * 4))
    assert [ax.get_title("left") for ax in figure.axes] == ["Alert rate", "Score shift"]


def test_the_report_is_one_page_in_which_names_stay_text(decision, tmp_path):
    data = counted([USUAL, SLIPPED]).with_columns(day=pl.format("<script>$x_{}", "day"))
    found, path = watch(decision, data, language="ja"), tmp_path / "w.html"
    for _ in range(2):
        br.report(found, path)
    page = path.read_text("utf-8")
    assert ("<script" in page, "&lt;script&gt;$x_2 以降" in page, page.count("<img")) == (False, True, 4)
    assert "<script" not in found._repr_html_()
    with pytest.raises(br.InputError, match="cannot be used with Watch"):
        br.report(found, path, prevalences=[0.1], language="en")

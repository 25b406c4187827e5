"""Streamed groups, costs and other sources give the answers of the same rows in memory."""

import datetime
import math

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from test_large_doors import GROUPINGS, assert_same_rows, binormal, grouped_case

import baserate as br
from baserate._reading.large import scan

DAY = datetime.date(2026, 3, 1)


@pytest.mark.parametrize("seed", range(2 * len(GROUPINGS)))
def test_streamed_groups_are_those_in_memory(seed, monkeypatch, tmp_path):
    monkeypatch.setattr(scan, "FEWEST_ROWS", 1)
    monkeypatch.setattr(scan, "MOST_ROWS", 23)
    frame, options = grouped_case(seed)
    frame.write_parquet(path := tmp_path / "rows.parquet", row_group_size=31)
    found = br.evaluate("y", "s", data=path if seed % 2 else frame.lazy(), stream=True, **options)
    assert_same_rows(found, br.evaluate("y", "s", data=frame, **options))


def test_too_many_groups_are_refused():
    frame = binormal(30_000, 0.1).with_row_index("id")
    with pytest.raises(br.InputError, match="10,000 groups"):
        br.evaluate("y", "s", data=frame.lazy(), by="id", stream=True)


@pytest.fixture
def days(tmp_path):
    """The third day has no positives."""
    frame = binormal(1200, 0.2).with_columns(day=pl.lit(DAY) + pl.duration(days=pl.int_range(1200) // 300))
    frame = frame.filter((pl.col("day").dt.day() != 3) | (pl.col("y") == 0))
    frame.write_parquet(tmp_path / "days", partition_by="day")
    return frame, tmp_path / "days"


def test_daily_partitions_give_one_table_and_a_trend(days, run, tmp_path):
    frame, folder = days
    options = "--label y --score s --by day --threshold 1 --prevalence 5% --stream --plot"
    lines = run("evaluate", folder, options, tmp_path / "trend.png").stdout.splitlines()
    assert [line[:10] for line in lines if line.startswith("2026")] == [f"2026-03-0{day}" for day in "1234"]
    found = br.evaluate("y", "s", data=folder, by="day", threshold=1, stream=True)
    recall = frame.group_by("day").agg((pl.col("s") >= 1).filter(pl.col("y") == 1).mean()).sort("day")["s"]
    drawn, *_, last_days_limits = (line.get_ydata() for line in br.plot.trend(found, "sensitivity").lines)
    assert last_days_limits[0] < recall[3] < last_days_limits[1]
    assert list(drawn) == pytest.approx(recall.fill_null(math.nan).to_list(), nan_ok=True)


@pytest.mark.parametrize("rule", [{"at_positive_rate": 0.2, "bound": "upper"}, {"at_ppv": 0.5, "bound": "lower"}])
def test_a_day_without_positives_takes_the_cut_off_at_the_common_prevalence(days, rule):
    frame, options = days[0], {"by": "day", "intervals": False, **rule}
    found = br.evaluate("y", "s", data=frame.lazy(), stream=True, **options)
    assert_same_rows(found, br.evaluate("y", "s", data=frame, **options))


def test_a_frame_that_speaks_arrow_is_still_read_by_column():
    class Frame(dict):
        columns = "y", "s"

        def __arrow_c_stream__(self, requested_schema=None):
            raise TypeError("some other column has no Arrow type")

    assert br.from_scores("y", "s", data=Frame(y=[1, 0, 1, 0], s=[4, 3, 2, 1])).roc_auc == 0.75


def test_a_list_of_paths(days, run, run_json):
    frame, folder = days
    files = sorted(folder.rglob("*.parquet"))[:2]
    expected = br.evaluate("y", "s", data=frame[:600], by="day", intervals=False)
    for stream in (False, True):
        assert_same_rows(br.evaluate("y", "s", data=files, by="day", intervals=False, stream=stream), expected)
    rows = run_json("evaluate", *files, "--label y --score s")["rows"]
    assert sum(row["value"] for row in rows if row["measure"] in ("n_positive", "n_negative")) == 600
    assert "twice" in run("evaluate", folder, files[0], "--label y --score s", status=2).stderr
    frame.write_csv(text := folder.parent / "rows.csv")
    assert "not Parquet" in run("evaluate", files[0], text, "--label y --score s", status=2).stderr
    with pytest.raises(br.InputError, match=r"absent\.parquet"):
        br.from_scores("y", "s", data=[files[0], folder / "absent.parquet"])


class Stream:
    """It has nothing but the protocol, and can be read once."""

    def __init__(self, frame):
        self.reader = pa.RecordBatchReader.from_stream(frame.to_arrow().to_reader(100))

    def __arrow_c_stream__(self, requested_schema=None):
        return self.reader.__arrow_c_stream__(requested_schema)


@pytest.mark.parametrize("stream", [None, True])
@pytest.mark.parametrize(
    "source", [Stream, lambda f: f.to_arrow().to_reader(100), lambda f: duckdb.connect().from_arrow(f.to_arrow())]
)
def test_arrow_streams_and_duckdb(source, stream, days):
    frame, options = days[0], {"by": "day", "intervals": False}
    found = br.evaluate("y", "s", data=source(frame), stream=stream, **options)
    assert_same_rows(found, br.evaluate("y", "s", data=frame, **options))
    with pytest.raises(br.InputError, match="'day'"):
        br.from_scores("y", "risk", data=source(frame), stream=stream)


def test_a_stream_that_breaks_gives_no_answer():
    table = binormal(100, 0.3).to_arrow()

    def batches():
        yield from table.to_batches()
        raise OSError("the disk went away")

    with pytest.raises(br.InputError, match="went away"):
        br.from_scores("y", "s", data=pa.RecordBatchReader.from_batches(table.schema, batches()))


def test_a_url_points_to_the_recipes():
    with pytest.raises(br.InputError, match=r"scan_parquet.*Data too large for memory"):
        br.from_scores("y", "s", data="s3://127.0.0.1/scores.parquet")


def test_a_streamed_decision_flags_the_same_rows(tmp_path):
    frame = binormal(2000, 0.2).cast({"s": pl.Float32})
    table = br.from_scores("y", "s", data=frame.lazy(), stream=True).at_prevalence(0.2).at_positive_rate(0.1)
    table.save(tmp_path / "decision.json")
    assert (
        np.count_nonzero(br.load(tmp_path / "decision.json").predict(frame["s"])) == table.counts.tp + table.counts.fp
    )

"""Sources that can be read only once lose no row, and columns that are not used do not matter."""

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

import baserate as br
from baserate._reading import sources

RNG = np.random.default_rng(0)
Y = np.sort(RNG.random(3000) < 0.3)
TABLE = pa.table(
    {"y": Y, "s": RNG.normal(Y).round(1), "wait": pa.array([(1, 2, 3)] * 3000, pa.month_day_nano_interval())}
)
PLAIN = TABLE.drop_columns("wait")


def generated(table):
    return pa.RecordBatchReader.from_batches(table.schema, (batch for batch in table.to_batches(100)))


def plugin():
    batches = iter(PLAIN.to_batches(100))

    def rows(with_columns, predicate, n_rows, batch_size):
        yield from (pl.DataFrame(batch).select(with_columns or pl.all()) for batch in batches)

    return pl.io.plugins.register_io_source(rows, schema=pl.DataFrame(PLAIN).schema)


SOURCES = {
    "reader": lambda: pl.scan_arrow_c_stream(PLAIN.to_reader(100)).drop_nulls(),
    "generator": lambda: pl.scan_arrow_c_stream(generated(PLAIN)).drop_nulls(),
    "plugin": plugin,
    "stream with an interval": lambda: generated(TABLE),
    "relation with an interval": lambda: duckdb.from_arrow(TABLE),
    "relation with a column twice": lambda: duckdb.from_arrow(TABLE).project("y, s, s"),
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(("beyond", "stream"), [(1000, None), (10**6, None), (1000, True), (1000, False)])
def test_every_row_is_counted(monkeypatch, capfd, source, beyond, stream):
    monkeypatch.setattr(sources, "STREAM_BEYOND_ROWS", beyond)
    curve = br.from_scores("y", "s", data=SOURCES[source](), stream=stream)
    assert (curve.n_positive, curve.n_negative) == (Y.sum(), (~Y).sum())
    assert curve.roc_auc == pytest.approx(roc_auc_score(Y, TABLE["s"]))
    assert capfd.readouterr().err == ""


def test_an_error_of_the_query_is_called_that(capfd):
    relation = duckdb.sql("SELECT i % 2 AS y, CAST('x' || i AS DOUBLE) AS s, INTERVAL 1 DAY AS wait FROM range(9) t(i)")
    with pytest.raises(br.InputError, match=r"^The query or Arrow stream failed: .*Could not convert string 'x0'"):
        br.from_scores("y", "s", data=relation)
    with pytest.raises(br.InputError, match="'wait' is of type Struct"):
        br.from_scores("y", "wait", data=relation)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("stream", [False, True])
def test_later_files_gain_lose_and_change_columns_that_are_not_used(run, tmp_path, stream):
    frame = pl.DataFrame(PLAIN)
    parts = [frame[:1000].with_columns(a=1, b=1), frame[1000:2000].with_columns(b=pl.lit("x")), frame[2000:]]
    for day, part in enumerate(parts):
        (folder := tmp_path / f"day={day}").mkdir()
        part.select(pl.lit(0).alias(f"new {day}"), pl.all()).write_parquet(folder / "part.parquet")
    assert br.from_scores("y", "s", data=tmp_path, stream=stream).roc_auc == pytest.approx(roc_auc_score(Y, TABLE["s"]))
    assert "--label y" in run("evaluate", tmp_path).stdout
    with pytest.raises(br.InputError, match="differ in the columns 'a'"):
        br.from_scores("y", "a", data=tmp_path, stream=stream)


@pytest.mark.parametrize("stream", [False, True])
def test_a_parquet_file_with_an_interval(run, tmp_path, capfd, stream):
    duckdb.from_arrow(TABLE).write_parquet(str(path := tmp_path / "a.parquet"))
    assert br.from_scores("y", "s", data=path, stream=stream).roc_auc == pytest.approx(roc_auc_score(Y, TABLE["s"]))
    assert "--label y" in run("evaluate", path).stdout
    shift = "--score y --training-prevalence 50% --prevalence 1% --output", tmp_path / "b.parquet"
    assert "'wait' in" in run("recalibrate", path, *shift, status=2).stderr
    assert capfd.readouterr().err == ""

"""Real Spark, on loopback, gives the answers of the same rows in memory."""

import importlib.util
import math
import os
import re
import shutil
import socket
import subprocess
import sys
from decimal import Decimal

import numpy as np
import polars as pl
import production
import pytest
from test_large_doors import (
    assert_counts_by_definition,
    assert_same_curve,
    assert_same_results,
    assert_same_rows,
    awkward_case,
    binormal,
    grouped_case,
)
from test_large_several import assert_same_evaluation, several_case
from test_large_unverified import assert_same_outcome, unverified_case
from twins import ROOT

import baserate as br

pytest.importorskip("pyspark", reason="needs the spark extra")
pytest.importorskip("pyarrow", reason="needs the spark extra")
pytestmark = pytest.mark.skipif(not (shutil.which("java") or os.environ.get("JAVA_HOME")), reason="Spark needs Java")

GUIDE = ROOT / "docs" / "guides" / "models.md"
BATCH_ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch"


@pytest.fixture(scope="module")
def port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def spark(port, tmp_path_factory):
    from pyspark.sql import SparkSession

    folder = tmp_path_factory.mktemp("spark")
    # On the executors, these stand in the way of the installed packages.
    for package in ("baserate", "pandas", "polars"):
        (folder / f"{package}.py").write_text(f"raise ImportError('the executors do not have {package}')")
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.sql.ansi.enabled": "true",
        "spark.sql.shuffle.partitions": "2",
        BATCH_ROWS: "13",
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(port),
        "spark.executorEnv.PYTHONPATH": str(folder),
        # Short queries end before the optimising compiler pays off.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
        yield session
        session.stop()


def on(spark, frame, partitions=3):
    return spark.createDataFrame(frame.to_arrow(compat_level=pl.CompatLevel.oldest())).repartition(partitions)


def table(spark, names, *rows):
    """From rows of SQL literals."""
    return spark.sql(f"select * from values {', '.join(f'({row})' for row in rows)} as t({names})")


@pytest.mark.parametrize("seed", range(12))
def test_spark_gives_the_same_answer(seed, spark, monkeypatch):
    monkeypatch.setattr("baserate._reading.large.spark.ROWS_AT_ONCE", 20)
    frame, options = awkward_case(seed)
    curve = br.from_scores("y", "s", data=on(spark, frame, 1 + seed % 4), **options)
    assert_same_curve(curve, br.from_scores("y", "s", data=frame, **options), options["thresholds"])
    assert_counts_by_definition(curve, frame, options)


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 4, 9, 10, 12, 20])
def test_groups_and_costs_are_those_in_memory(seed, spark):
    frame, options = grouped_case(seed)
    # Spark's rows have no first spelling to name a group by.
    frame = frame.with_columns(
        pl.selectors.string().replace(" ａ", "a"), (pl.selectors.by_name("g") & pl.selectors.float()).abs()
    )
    found = br.evaluate("y", "s", data=on(spark, frame), **options)
    assert_same_rows(found, br.evaluate("y", "s", data=frame, **options))


@pytest.mark.parametrize("seed", range(4))
def test_a_watch_is_that_in_memory(seed, spark, tmp_path):
    frame, options = production.varied(seed)
    options |= {"decision": production.decide(tmp_path)}
    if not seed:
        options |= {"miss_cost": None, "alert_cost": None, "delay": None}
    if seed == 1:
        frame, options["period"] = (
            frame.with_columns(m=pl.col("t").dt.month(), d=pl.col("t").dt.day(), a=2026),
            [*"amd"],
        )
    label = "y" if seed else None
    production.assert_same(br.watch(label, data=on(spark, frame), **options), br.watch(label, data=frame, **options))


def test_names_of_groups_are_told_apart_as_in_memory(spark):
    def groups(*names):
        rows = (f"{y}, {y}, '{name}'" for name in names for y in (0, 1))
        found = br.evaluate("y", "s", data=table(spark, "y, s, g", *rows), by="g", intervals=False).to_dicts()
        return [row["value"] for row in found if row["measure"] == "n_positive" and row["group"]]

    assert list(dict.fromkeys(groups("1", "1.0", "1.00", "AA", "Aa", "aa", "Male", "male"))) == [3, 1, 2]
    with pytest.raises(br.InputError, match="one name or several"):
        groups("M", "m")


@pytest.mark.parametrize(
    ("mechanism", "seed"),
    [
        ("step", 1),
        ("mostly", 2),
        ("smooth", 3),
        ("step", 4),
        ("chance", 0),
        ("reported", 13),
        ("enriched", 6),
        ("thin", 1),
    ],
)
def test_rows_without_a_label_are_treated_as_in_memory(mechanism, seed, spark):
    frame, options = unverified_case(mechanism, seed, 500)
    assert_same_outcome(on(spark, frame), frame, options)


def test_results_figures_and_report(spark, tmp_path):
    frame = binormal(3000, 0.1)
    curve = br.from_scores("y", "s", data=on(spark, frame))
    assert_same_results(curve, br.from_scores(frame["y"], frame["s"]), tmp_path)
    with pytest.raises(br.InputError, match=r"thresholds=\[-1.5\]"):
        curve.at_threshold(-1.5)


def test_the_executors_lack_the_package(spark):
    def probe(batches):
        import baserate  # noqa: F401

        yield from batches

    with pytest.raises(Exception, match="do not have baserate"):
        spark.range(1, numPartitions=1).mapInArrow(probe, "id long").collect()


def test_over_spark_connect(spark, port, tmp_path):
    pytest.importorskip("grpc", reason="needs pyspark[connect]")
    code = """if True:
        import sys
        import baserate as br
        from pyspark.ml.linalg import Vectors
        from pyspark.sql import SparkSession

        spark = SparkSession.builder.remote(sys.argv[1]).getOrCreate()
        rows = [(y, Vectors.dense(1 - p, p), w) for y, p, w in [(0, 0.1, 1), (1, 0.2, 1), (0, 0.3, 2), (1, 0.4, 2)]]
        data = spark.createDataFrame(rows, ["is ill", "p.hat", "n"])
        assert "connect" in type(data).__module__
        curve = br.from_scores("is ill", "p.hat", data=data, frequency="n", thresholds=[0.25])
        assert abs(curve.roc_auc - 7 / 9) < 1e-12 and curve.at_threshold(0.25).counts.fp == 2
    """
    subprocess.run([sys.executable, "-c", code, f"sc://127.0.0.1:{port}"], check=True, cwd=tmp_path, timeout=300)


def test_the_guide(spark):
    from pyspark.ml.linalg import Vectors
    from sklearn.metrics import roc_auc_score

    rows = [(float(y), Vectors.dense(s)) for y, s in binormal(400, 0.3).iter_rows()]
    train, test = (spark.createDataFrame(part, ["label", "features"]) for part in (rows[:200], rows[200:]))
    scope = {"train": train, "test": test}
    (snippet,) = re.findall(r"```py\n(.*?)```", GUIDE.read_text(encoding="utf-8").partition("## Spark")[2], re.DOTALL)
    exec(snippet, scope)
    found = scope["predictions"].collect()
    expected = roc_auc_score([row.label for row in found], [row.probability[1] for row in found])
    assert scope["curve"].roc_auc == pytest.approx(expected, abs=1e-12)
    assert scope["curve"].at_threshold(0.5).counts.tp == sum(row.label * row.prediction for row in found)


def test_sparse_and_missing_vectors(spark):
    from pyspark.ml.linalg import Vectors

    rows = [
        (0, Vectors.sparse(2, {0: 1.0})),
        (0, Vectors.sparse(2, {0: 0.4, 1: 0.6})),
        (1, Vectors.sparse(2, {1: 1.0})),
        (1, Vectors.dense(0.5, 0.5)),
        (1, Vectors.sparse(2, {})),
        (1, Vectors.dense(0.5, math.nan)),
        (0, None),
    ]
    curve = br.from_scores("y", "p", data=spark.createDataFrame(rows, ["y", "p"]), nan_policy="omit")
    assert (curve.n_positive, curve.n_negative, curve.roc_auc) == (3, 2, pytest.approx(3.5 / 6))


@pytest.mark.parametrize(
    ("labels", "size", "options", "text"),
    [
        ((0, 1), 3, {}, "do not have two entries"),
        ((0, 1), 2, {"pos_label": 0}, "condition is 0"),
        (("no", "yes"), 2, {}, "condition is 'yes'"),
    ],
)
def test_a_vector_is_never_guessed_at(labels, size, options, text, spark):
    from pyspark.ml.linalg import Vectors

    data = spark.createDataFrame([(label, Vectors.dense([1 / size] * size)) for label in labels], ["y", "p"])
    with pytest.raises(br.InputError, match=text):
        br.from_scores("y", "p", data=data, **options)


def test_odd_names(spark):
    data = table(spark, "a, b, c, d, e", "0, 1, 4, 1, 0", "1, 2, 3, 1, 0", "0, 3, 2, 2, 0", "1, 4, 1, 2, 0")
    data = data.toDF("is `ill`", "p.hat", "P.HAT", "label", "score")
    assert br.from_scores("IS `ILL`", "p.hat", data=data, frequency="label").roc_auc == pytest.approx(7 / 9)
    assert br.from_scores("is `ill`", "P.HAT", data=data).roc_auc == 0.25
    with pytest.raises(br.InputError, match="more than once"):
        br.from_scores("is `ill`", "P.hat", data=data)
    with pytest.raises(br.InputError, match="There is no column 'p'"):
        br.from_scores("is `ill`", "p", data=data)


def test_decimals_and_spellings(spark):
    labels = ["ill", "ILL ", "well", "unsure", "N/A", None, "well", "ill"]
    scores = [Decimal(text) for text in ("0.3", "0.7", "0.3", "0.1", "0.5", "0.5", "0.9", "0.2")]
    options = {"pos_label": "ill", "neg_label": ["well", "unsure"], "nan_policy": "omit", "thresholds": [0.3]}
    data = spark.createDataFrame(zip(labels, scores, strict=True), "y string, s decimal(38, 18)")
    loaded = br.from_scores(labels, np.array(scores, float), **options)
    assert_same_curve(br.from_scores("y", "s", data=data, **options), loaded, [0.3])


@pytest.mark.parametrize(
    ("last", "options", "text"),
    [
        ("1, double('nan'), 1", {}, "'s' is missing in 1 row"),
        ("null, null, 1", {}, "'y' is missing in 1 row"),
        ("2, 3, 1", {}, "third label, 2"),
        ("1, 3, -1", {"sample_weight": "w"}, "'w' has -1"),
        ("1, 3, double('nan')", {"sample_weight": "w"}, "'w' has a missing value"),
        ("1, 3, double('inf')", {"frequency": "w"}, "'w' has inf"),
        ("1, 3, 1.5", {"frequency": "w"}, "whole number"),
        (f"1, 3, {2**53}", {"frequency": "w"}, "cannot be counted exactly"),
        (f"1, {2**70}, 1", {}, "too large"),
        ("1, 3, 1", {"pos_label": [0, 1], "neg_label": 5}, "no negatives"),
    ],
)
def test_faults_are_refused(last, options, text, spark):
    with pytest.raises(br.InputError, match=text):
        br.from_scores("y", "s", data=table(spark, "y, s, w", "0, 1, 1", "1, 2, 1", last), **options)


def test_an_old_spark_is_named(spark, monkeypatch):
    monkeypatch.setattr("pyspark.__version__", "3.5.1")
    with pytest.raises(br.InputError, match=r"4\.0 or later, but this is 3\.5\.1"):
        br.from_scores("y", "s", data=table(spark, "y, s", "1, 2", "0, 1"))


def test_unusable_frames_are_refused(spark, monkeypatch):
    data = table(spark, "y, s, t, a", "0, 1, '1', array(1)", "1, 2, '2', array(2)")
    for call, text in (
        (lambda: br.from_scores("y", "t", data=data), "type string, not numbers"),
        (lambda: br.from_scores("a", "s", data=data), "not labels"),
        (lambda: br.from_scores("y", "s", data=data.limit(0)), "no usable rows"),
        (lambda: br.from_scores("y", "s", data=data, stream=False), "toArrow"),
        (lambda: br.from_scores("y", "s", data=data, encoding="utf-8"), "applies only"),
        (lambda: br.from_scores("y", "s", data=data.groupBy("y")), "Pass a pyspark.sql.DataFrame"),
        (lambda: br.from_scores("y", "s", data=spark.readStream.format("rate").load()), "no last row"),
        (lambda: br.from_predictions("y", "y", data=data), "toArrow"),
        (lambda: br.from_scores("y", "s", data=data, cluster="t", per_cluster=True), "needs the rows"),
    ):
        with pytest.raises(br.InputError, match=text):
            call()
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(br.InputError, match=r"baserate\[spark\]"):
        br.from_scores("y", "s", data=data)


def test_the_limit_counts_only_the_positives_distinct_scores(spark):
    data = spark.range(1_000_003).selectExpr("id < 2 as rare", "id >= 2 as common", "id as score")
    spark.conf.set(BATCH_ROWS, "10000")
    try:
        with pytest.raises(br.InputError, match="more than 1,000,000 different values among the positives"):
            br.from_scores("common", "score", data=data)
        assert br.from_scores("rare", "score", data=data).n_negative == 1_000_001
    finally:
        spark.conf.set(BATCH_ROWS, "13")


@pytest.mark.parametrize("changed", ["0,2,1", "0,1,2"])
def test_a_source_that_changes_is_refused(changed, spark, monkeypatch, tmp_path):
    from baserate._reading.large import spark as counting
    from baserate._reading.large.spark import _positives

    # Text of the same length, since Spark remembers a file's size.
    (path := tmp_path / "rows.csv").write_text("1,3,1\n0,1,1\n")
    levels = _positives

    def rewriting(*arguments):
        found = levels(*arguments)
        path.write_text(f"1,3,1\n{changed}\n")
        return found

    monkeypatch.setattr(counting, "_positives", rewriting)
    with pytest.raises(br.InputError, match="changed while"):
        br.from_scores("y", "s", data=spark.read.csv(str(path), "y int, s int, w int"), sample_weight="w")


def test_named_missing_values_and_a_column_that_is_there_twice(spark):
    rows = [("ill", 4.0, "a"), ("well", 1.0, "a"), ("Unknown", 9.0, "a"), ("ill", -999.0, "b"), ("well", 3.0, "?")]
    rows += [("ill", 2.0, "b"), ("well", 2.5, "b")]
    frame = spark.createDataFrame(rows, "y string, s float, g string").select("y", "s", "s", "g")
    options = {"data": frame, "pos_label": "ill", "nan_policy": "omit", "unverified": "omit", "threshold": 2}
    found = br.evaluate("y", "s", by="g", missing_values=["unknown", -999, "?"], **options).to_dicts()
    areas = {row["group"]: row["value"] for row in found if row["measure"] == "roc_auc"}
    assert areas == {None: pytest.approx(4 / 6), "a": 1, "b": 0}
    with pytest.raises(br.InputError, match="among its ordinary values"):
        br.evaluate("y", "s", missing_values=["unknown", 3], **options)


def test_a_day_with_no_positives(spark):
    frame = spark.createDataFrame([(0, float(i), i % 2) for i in range(10)], "y int, s double, g int")
    found = br.evaluate("y", "s", data=frame, by="g", threshold=7).to_dicts()
    assert {row["group"]: row["value"] for row in found if row["measure"] == "specificity"} == {
        None: 0.7,
        "0": 0.8,
        "1": 0.6,
    }


@pytest.mark.parametrize("lower", [False, True])
def test_rows_to_label_are_drawn_from_the_same_strata(lower, spark):
    rng = np.random.default_rng(0)
    scores = pl.Series(rng.standard_normal(2000), dtype=pl.Float32).scatter(3, None)
    frame = pl.DataFrame({"id": np.arange(2000), "a.`b": scores, "row": ["=x"] * 2000})
    options = {"threshold": -2 if lower else 2, "lower_is_positive": lower, "nan_policy": "omit"}

    def strata(todo):
        return todo["baserate_sample"].str.extract(r"(ranks=.*)").sort().to_list()

    data = on(spark, frame)
    todo = br.sample("a.`b", data=data, labels=200, **options)
    assert strata(todo) == strata(br.sample("a.`b", data=frame, labels=200, **options))
    assert todo.drop("label", "baserate_sample").rows() == frame[todo["id"]].rows()
    more = br.sample("a.`b", data=on(spark, frame.reverse(), 2), labels=100, add_to=todo, **options).with_columns(
        label=pl.col("id") % 2
    )
    assert more["id"].n_unique() == 300
    assert br.from_scores("label", "a.`b", data=more).at_threshold(options["threshold"]).positive_rate == pytest.approx(
        (scores <= -2 if lower else scores >= 2).mean()
    )
    with pytest.raises(br.InputError, match="drawn by rank needs the rows"):
        br.from_scores("label", "a.`b", data=on(spark, more))


def test_equal_rows_are_drawn_one_by_one(spark):
    data = spark.sql("select cast(id < 100 as int) as s, map('a', 1) as m from range(1000)")
    done = br.sample("s", data=data, labels=60, threshold=1).with_columns(label="s")
    assert done["baserate_sample"].n_unique() == 60
    assert br.from_scores("label", "s", data=done).prevalence == pytest.approx(0.1)


@pytest.mark.parametrize("seed", [2, 3, 4])
def test_several_scores_and_clusters_are_those_in_memory(seed, spark, monkeypatch):
    monkeypatch.setattr("baserate._reading.large.spark.ROWS_AT_ONCE", 40)
    frame, scores, options = several_case(seed, 150)
    data = spark.createDataFrame(frame.to_arrow(compat_level=pl.CompatLevel.oldest()))
    found = br.evaluate("y", scores, data=data, **options)
    assert_same_evaluation(found, br.evaluate("y", scores, data=frame, **options))

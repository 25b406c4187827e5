"""Several scores and clusters, streamed, give the answers of the same rows in memory."""

import pickle

import numpy as np
import polars as pl
import pytest
from test_large_doors import WEIGHTS

import baserate as br

IDS = [
    lambda n: n,
    lambda n: f"p{n}",
    lambda n: [f"Site {n // 2}", f" site  {n // 2}"][n % 2],
    lambda n: None if n % 9 == 0 else n / 2,
]
RULES = [
    {},
    {"threshold": {"a": 0.55, "b": 0.2}},
    {"miss_cost": "cost", "alert_cost": 0.3, "population": 1000},
    {"at_sensitivity": 0.4, "bound": "lower"},
    {"by": "g", "threshold": 0.5},
    {"at_positive_rate": 0.3, "lower_is_positive": {"b": True}},
    {"by": "g"},
]


def several_case(seed, rows=300):
    """A frame, its scores and options for `evaluate`. Seeds go through the kinds in turn."""
    random = np.random.default_rng(seed)
    cluster = random.integers(rows // 5, size=rows)
    group = (cluster if seed % 4 < 2 else random.integers(3, size=rows)) % 3
    y = (random.random(rows) < 0.4) & ((group > 0) | (seed % 5 > 1))
    shared = random.normal(size=rows) + random.normal(size=rows)[cluster] + 2 * y
    a, b, c = shared + random.normal(size=(3, rows))
    if seed % 3 == 2:
        a[::17] = b[::11] = np.nan
    columns = {"y": y, "a": a, "b": b.round(1).astype(np.float32), "c": c.round().astype(np.int16), "g": group}
    amounts = {"f": random.integers(4, size=rows), "w": random.exponential(size=rows), "cost": random.random(rows) * 5}
    frame = pl.DataFrame({**columns, **amounts, "id": list(map(IDS[seed // 2 % 4], cluster.tolist()))})
    options = {"prevalences": [0.1], "nan_policy": "omit"} | RULES[seed % 7] | WEIGHTS[seed // 3 % 4]
    scores = ["a"] if seed % 14 in (7, 13) else ["a", "b", "c"] if seed % 8 == 0 else ["a", "b"]
    return frame, scores, options | ({"cluster": "id"} if seed % 2 else {})


def assert_same_evaluation(found, loaded):
    for ours, theirs in zip(found.to_dicts(), loaded.to_dicts(), strict=True):
        # The draws are summed in single precision.
        near = {
            key: pytest.approx(x, rel=1e-6, nan_ok=True) if isinstance(x, float) else x for key, x in theirs.items()
        }
        assert ours == near, theirs
    # Streamed groups are checked for differing rates only at a fixed cut-off, and a note says so.
    ours, theirs = (
        {(n.code, n.score, n.group) for n in each.notes if "groups_" not in n.code} for each in (found, loaded)
    )
    assert ours == theirs


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("baserate._reading.large.scan.FEWEST_ROWS", 70)
    monkeypatch.setattr("baserate._reading.large.scan.MOST_ROWS", 70)
    monkeypatch.setattr("baserate._reading.large.scan_source.ROWS_AT_ONCE", 120)


@pytest.mark.parametrize("seed", range(28))
def test_streaming_gives_every_number_of_the_rows_in_memory(seed, small_blocks, tmp_path):
    frame, scores, options = several_case(seed)
    frame.write_parquet(path := tmp_path / "rows.parquet")
    found = br.evaluate("y", scores, data=frame.lazy() if seed % 3 else path, stream=True, **options)
    assert_same_evaluation(found, br.evaluate("y", scores, data=frame, **options))


def large_case():
    """So many rows that negatives share their normal draws, and are ranked among a sample of their scores."""
    random, rows = np.random.default_rng(0), 30_000
    cluster, y = random.integers(3000, size=rows), random.random(rows) < 0.05
    a, b = random.normal(size=rows)[cluster] + random.normal(2 * y) + random.normal(size=(2, rows))
    return pl.DataFrame({"y": y, "a": a, "b": b, "id": cluster, "w": random.exponential(size=rows)})


@pytest.mark.parametrize("options", [{}, {"sample_weight": "w"}, {"cluster": "id"}])
def test_large_classes_are_resampled_as_in_memory(options, monkeypatch):
    monkeypatch.setattr("baserate._reading.large.scan.MOST_ROWS", 7_000)
    frame, options = large_case(), options | {"prevalences": [0.01]}
    found = br.evaluate("y", ["a", "b"], data=frame.lazy(), stream=True, **options)
    assert_same_evaluation(found, br.evaluate("y", ["a", "b"], data=frame, **options))


def test_a_streamed_difference_has_delongs_variance_by_its_definition(small_blocks):
    frame = several_case(0)[0]
    ill, well = (frame.filter(pl.col("y") == wanted) for wanted in (True, False))
    wins = [(np.sign(ill[s].to_numpy()[:, None] - well[s].to_numpy()) + 1) / 2 for s in "ac"]
    gaps = wins[0] - wins[1]
    variance = gaps.mean(axis=1).var(ddof=1) / len(ill) + gaps.mean(axis=0).var(ddof=1) / len(well)
    found = br.compare("y", ["a", "c"], data=frame.lazy(), stream=True).difference("roc_auc", "a", "c")
    assert (found.value, found.statistic) == pytest.approx((gaps.mean(), gaps.mean() / variance**0.5), rel=1e-12)


def test_compare_counts_its_thresholds_while_streaming(small_blocks):
    frame = several_case(0)[0]
    found = br.compare("y", ["a", "b"], data=frame.lazy(), threshold=0.55, stream=True)
    well = frame.filter(~pl.col("y"))
    expected = (well["a"] < 0.55).mean() - (well["b"] < 0.55).mean()
    assert found.difference("specificity", "a", "b").value == pytest.approx(expected)
    assert pickle.loads(pickle.dumps(found)).difference("specificity", "a", "b").value == pytest.approx(expected)


def test_scores_that_rank_alike_differ_by_exactly_nothing(small_blocks):
    frame = several_case(0)[0].with_columns(b=pl.col("a").exp())
    found = br.compare("y", ["a", "b"], data=frame.lazy(), stream=True).difference("average_precision", "a", "b")
    assert (found.value, found.low, found.high) == (0, 0, 0)


@pytest.mark.parametrize("options", [{}, {"cluster": "id"}, {"cluster": "id", "by": "g", "threshold": 0.5}])
def test_every_output_is_written_from_streamed_rows(options, browser, tmp_path):
    frame = several_case(0)[0]
    found = br.evaluate("y", ["a", "b"], data=frame.lazy(), stream=True, prevalences=[0.1], **options)
    br.plot.overview(found).savefig(tmp_path / "overview.png", dpi=30)
    br.report(found, tmp_path / "report.html")
    with browser.new_page() as page:
        page.goto((tmp_path / "report.html").as_uri())
        page.wait_for_selector("body[data-charts=drawn]")
        assert f"{br.from_scores('y', 'a', data=frame).roc_auc:.3f}" in page.inner_text("main")


@pytest.mark.parametrize("changed", [{"a": pl.when("y").then("a").otherwise(pl.col("a") - 1)}, {"w": pl.col("w") / 10}])
@pytest.mark.parametrize("opened", [str, pl.scan_parquet])
def test_rows_that_change_after_they_were_counted_are_refused(changed, opened, tmp_path):
    frame, path = several_case(0)[0], tmp_path / "rows.parquet"
    frame.write_parquet(path)
    found = br.compare("y", ["a", "b"], data=opened(path), sample_weight="w", stream=True)
    copy = pickle.loads(pickle.dumps(found))
    frame.with_columns(**changed).write_parquet(path)
    for each in (found, copy):
        with pytest.raises(br.InputError, match="data changed"):
            each.difference("roc_auc", "a", "b")


FLAGGED = {
    "a": pl.col("y") | (pl.col("a") > 1),
    "b": pl.col("y") & (pl.col("g") > 0) | (pl.col("b") > 2) & ~pl.col("y"),
}
ALL_MISSING = {name: pl.when(pl.col("f") > 0).then(name) for name in "abc"}
MEETINGS = {
    "a test that misses no case": (FLAGGED, "ab", {}),
    "a test that misses none, in groups": (FLAGGED, "ab", {"by": "g", "sample_weight": "w"}),
    "a test whose no is positive": ({"a": ~FLAGGED["a"]}, "a", {"lower_is_positive": True, "by": "g"}),
    "positives at 1, and negatives anywhere": ({"a": pl.when("y").then(1).otherwise("a")}, "a", {}),
    "weights at the common prevalence": ({"b": pl.col("b").round()}, "abc", {"by": "g", "sample_weight": "w"}),
    "scores missing together": (ALL_MISSING, "abc", {}),
    "a group whose cases have no cluster": (
        {"id": pl.when((pl.col("g") > 0) | ~pl.col("y")).then("id")},
        "a",
        {"by": "g", "cluster": "id"},
    ),
    "a name like a pattern": ({"^i.*$": pl.col("id")}, "a", {"cluster": "^i.*$"}),
}


@pytest.mark.parametrize("case", MEETINGS)
def test_where_features_meet(case, small_blocks):
    change, scores, options = MEETINGS[case]
    frame, options = several_case(24)[0].with_columns(**change), options | {"nan_policy": "omit"}
    found = br.evaluate("y", list(scores), data=frame.lazy(), stream=True, **options)
    assert_same_evaluation(found, br.evaluate("y", list(scores), data=frame, **options))


def test_every_score_keeps_its_own_intervals_at_the_prevalence_that_weighted_groups_share():
    rows = br.evaluate(
        "y", ["a", "b", "c"], data=several_case(24)[0], by="g", sample_weight="w", threshold=0.5
    ).to_dicts()
    whole = [row for row in rows if row["group"] is None and row["measure"] == "ppv"]
    own, shared = (
        [(r["low"], r["high"]) for r in whole if r["prevalence_source"] == s] for s in ("sample", "measured")
    )
    assert len(own) == 3 and shared == own


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"id": pl.when(pl.col("id") > 0).then("id")}, {"cluster": "id"}, "'id' is missing in"),
        ({"id": pl.when("y").then(pl.lit("M")).otherwise(pl.lit("m"))}, {"cluster": "id"}, "one name or several"),
        ({"b": pl.when(~pl.col("y")).then("b")}, {"nan_policy": "omit"}, "missing in every row of one class"),
        ({"b": pl.when(~pl.col("y")).then("b")}, {}, "'b' is missing in"),
    ],
)
def test_what_memory_refuses_is_refused(change, options, message):
    frame = several_case(0)[0].with_columns(**change)
    for data, stream in ((frame, None), (frame.lazy(), True)):
        with pytest.raises(br.InputError, match=message):
            br.evaluate("y", ["a", "b"], data=data, stream=stream, **options)


@pytest.mark.parametrize(("scores", "options"), [(["a", "b"], {}), ("a", {"cluster": "id"})])
def test_labels_that_a_score_decided_are_never_just_left_out(scores, options):
    frame = large_case().with_columns(y=pl.when((pl.col("a") > 0) | (pl.col("w") > 1)).then("y"))
    with pytest.raises(br.InputError, match="without a label needs the rows"):
        br.evaluate("y", scores, data=frame.lazy(), stream=True, nan_policy="omit", **options)

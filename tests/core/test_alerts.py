"""Only flagged rows have labels, as in a fraud queue."""

import math

import numpy as np
import polars as pl
import pytest
from scipy import stats

import baserate as br

ROWS, ALERTS, RIGHT = 50_000, 1007, 515


@pytest.fixture(scope="module")
def day():
    """The alerts score from 0.9 up."""
    rng = np.random.default_rng(0)
    labels = np.r_[rng.permutation(np.arange(ALERTS) < RIGHT), np.full(ROWS - ALERTS, np.nan)]
    scores = np.r_[rng.uniform(0.9, 1, ALERTS), rng.uniform(0, 0.9, ROWS - ALERTS)]
    return pl.DataFrame({"fraud": labels, "score": scores, "shop": rng.integers(0, 3, ROWS)}).fill_nan(None)


def found(result, group=None, score=None):
    rows = result["rows"] if isinstance(result, dict) else result.to_dicts()
    own = (row for row in rows if row["prevalence"] is None and row["group"] == group)
    return {row["measure"]: row for row in own if score in (None, row["score"])}


def ends(row):
    return row["value"], row["low"], row["high"]


def exact(hits, trials):
    return pytest.approx((hits / trials, *stats.binomtest(hits, trials).proportion_ci()))


def test_a_stored_decision_is_judged_by_its_alerts(day, run, run_json, tmp_path):
    holdout = br.from_scores([1, 1, 0, 1, 0, 0, 0], [0.99, 0.95, 0.92, 0.5, 0.3, 0.2, 0.1])
    holdout.at_prevalence(0.002).at_threshold(0.9).save(tmp_path / "d.json")
    day.write_parquet(tmp_path / "day.parquet")
    command = ["evaluate", str(tmp_path / "day.parquet"), "--label=fraud", "--score=score"]
    for options in (["--decision", str(tmp_path / "d.json")], "--threshold 0.9 --stream", "", "--stream"):
        rows = found(run_json(command, options))
        assert ends(rows["ppv"]) == exact(RIGHT, ALERTS)
        assert ends(rows["positive_rate"]) == exact(ALERTS, ROWS)
        defined = {name: row["value"] for name, row in rows.items() if row["value"] is not None}
        assert defined.keys() == {"ppv", "positive_rate", "tp", "fp", "expected_tp", "expected_fp"}
        assert (defined["tp"], defined["fp"], rows["ppv"]["threshold"]) == (RIGHT, ALERTS - RIGHT, 0.9)
    printed = run(command, "--threshold 0.9")
    assert "51.1% (48.0–54.3)  515/1,007" in printed.stdout and "Nobody was verified" in printed.stderr
    assert "陽性と判定された行にしかラベルがありません" in run(command, "--language ja").stdout
    assert "Clopper" in run(command, "--format markdown").stdout
    run(command, "--threshold 0.9 --require ppv.low>=0.4 --require positive_rate<0.03 --require tp>=500")
    for requirement in ("ppv>=0.6", "recall>=0.1", "fpr.high<0.5", "roc_auc.low>0.1", "fn<9999", "prevalence<0.9"):
        run(command, "--threshold 0.9 --require", requirement, status=1)
    assert "undefined" in run(command, "--threshold 0.9 --prevalence 1% --require ppv>0.001", status=1).stderr
    for option, name in (("--save", "e.json"), ("--table", "t.md"), ("--plot", "p.svg"), ("--report", "r.html")):
        for more in ("", "--prevalence 1%"):
            refused = run(command, "--threshold 0.9", more, option, tmp_path / name, status=2)
            assert "Only flagged rows have labels" in refused.stderr and not (tmp_path / name).exists()


@pytest.mark.parametrize("stream", [False, True])
def test_each_group_and_each_cut_off_within_the_labelled_stretch(day, stream):
    flipped = day.with_columns(-pl.col("score")).lazy()
    options = {"by": "shop", "stream": stream}
    for result in (
        br.evaluate("fraud", "score", data=day.lazy(), threshold=0.95, **options),
        br.evaluate("fraud", "score", data=flipped, threshold=-0.95, lower_is_positive=True, **options),
    ):
        for (shop,), rows in day.group_by("shop"):
            alerts = rows.filter(pl.col("score") >= 0.95)["fraud"]
            assert ends(found(result, str(shop))["ppv"]) == exact(int(alerts.sum()), len(alerts))
            assert ends(found(result, str(shop))["positive_rate"]) == exact(len(alerts), len(rows))
    beyond = br.evaluate("fraud", "score", data=day.lazy(), threshold=0.89, require="ppv>0.01", **options)
    assert len(beyond.failures) == 4
    assert found(beyond)["positive_rate"]["value"] == (day["score"] >= 0.89).mean()


def test_a_yes_no_test(day):
    with pytest.warns(br.InputWarning, match="Nobody was verified"):
        table = br.from_predictions(day["fraud"], day["score"] >= 0.9)
    ppv = table.interval("ppv")
    assert (ppv.value, ppv.low, ppv.high) == exact(RIGHT, ALERTS)
    assert (table.counts.tp, table.positive_rate) == (RIGHT, ALERTS / ROWS)
    with pytest.warns(br.UndefinedMeasureWarning, match="Nobody was verified"):
        assert all(map(math.isnan, (table.sensitivity, table.npv, table.at_prevalence(0.002).ppv, table.counts.tn)))
    assert "n/a" in str(table.summary()) and "ppv=0.511" in repr(table)
    for needs_more in (table.post_test, lambda: table.prevalence_for(ppv=0.5), lambda: br.report(table)):
        with pytest.raises(br.InputError, match="Only flagged rows have labels"):
            needs_more()


def test_nothing_is_chosen_and_there_is_no_curve(day):
    with pytest.raises(br.InputError, match=r"there is no curve.*evaluate\(threshold=\)"):
        br.from_scores("fraud", "score", data=day)
    with pytest.raises(br.InputError, match="no cut-off can be chosen"):
        br.evaluate("fraud", "score", data=day, at_ppv=0.5)
    with pytest.raises(br.InputError, match=r"calibration.* cannot be judged"):
        br.evaluate("fraud", "score", data=day, calibration=True)


def test_alerts_that_await_review(day):
    def reviewed(chosen):
        return day.with_columns(fraud=pl.when(chosen).then("fraud"))

    pending = reviewed(pl.int_range(ROWS) % 10 > 0)
    result = br.evaluate("fraud", "score", data=pending, threshold=0.9)
    assert ends(found(result)["ppv"]) == exact(int(pending["fraud"].sum()), pending["fraud"].count())
    assert found(result)["positive_rate"]["value"] == ALERTS / ROWS
    assert any("leave out 101 flagged rows" in note.message for note in result.notes)
    # Analysts get through all of the top band, and a tenth of the next.
    bands = {"y": [1, 0, 1, 0, None, None], "s": [2, 2, 1, 1, 1, 0], "n": [80, 20, 2, 18, 180, 9700]}
    rows = found(br.evaluate("y", "s", data=bands, frequency="n"))
    assert (rows["ppv"]["value"], rows["tp"]["value"]) == pytest.approx((100 / 300, 100))


def test_frauds_that_victims_report_stand_for_nobody(day):
    reported = day.with_columns(fraud=pl.when(pl.int_range(ROWS) % 500 == 499).then(1).otherwise("fraud"))
    alerts = reported.filter(pl.col("score") >= 0.9)["fraud"]
    result = br.evaluate("fraud", "score", data=reported, threshold=0.9)
    assert ends(found(result)["ppv"]) == exact(int(alerts.sum()), ALERTS)
    assert math.isnan(found(result)["sensitivity"]["value"])
    assert math.isnan(found(br.evaluate("fraud", "score", data=reported, threshold=0.85))["ppv"]["value"])


@pytest.mark.parametrize("label", [0, 1])
def test_alerts_that_are_all_wrong_or_all_right(label):
    result = br.evaluate([label] * 12 + [None] * 500, -np.arange(512), threshold=-11)
    assert ends(found(result)["ppv"]) == exact(12 * label, 12)


def test_those_positive_on_either_of_two_tests_are_verified():
    data = {"y": [1, 0, 1, 0, 1, 0, None], "a": [1, 1, 1, 1, 0, 0, 0], "b": [1, 1, 0, 0, 1, 1, 0]}
    result = br.evaluate("y", ["a", "b"], data=data | {"n": [30, 5, 10, 20, 4, 11, 920]}, frequency="n")
    assert ends(found(result, score="a")["ppv"]) == exact(40, 65)
    assert ends(found(result, score="b")["ppv"]) == exact(34, 50)


def test_a_second_model_has_no_ppv_where_it_flags_other_rows(day):
    data = day.with_columns(new=pl.col("score").shuffle(1))
    result = br.evaluate("fraud", ["score", "new"], data=data, threshold=0.9)
    assert found(result, score="score")["ppv"]["value"] == RIGHT / ALERTS
    assert math.isnan(found(result, score="new")["ppv"]["value"])


def test_with_clusters_weights_and_a_group_without_alerts(day):
    twice = pl.concat([day.with_row_index("card")] * 2)
    ppv = found(br.evaluate("fraud", "score", data=twice, cluster="card"))["ppv"]
    assert ends(ppv) == pytest.approx((RIGHT / ALERTS, *stats.binomtest(RIGHT, ALERTS).proportion_ci()), abs=0.002)
    some_ids = day.with_columns(card=pl.when(pl.col("fraud").is_not_null()).then(pl.int_range(ROWS) // 2))
    result = br.evaluate("fraud", "score", data=some_ids, cluster="card", nan_policy="omit")
    assert found(result)["positive_rate"]["value"] == ALERTS / ROWS
    weighted = day.with_columns(w=pl.col("fraud").fill_null(0) * 2 + 1, quiet=pl.col("score") < 0.1)
    result = br.evaluate("fraud", "score", data=weighted, sample_weight="w", by="quiet")
    assert found(result)["ppv"]["value"] == pytest.approx(3 * RIGHT / (2 * RIGHT + ALERTS))
    quiet = found(result, "True")
    assert quiet["positive_rate"]["value"] == quiet["tp"]["value"] == 0 and math.isnan(quiet["ppv"]["value"])


def payments(seed):
    rng = np.random.default_rng(seed)
    fraud = rng.random(30_000) < 0.015
    return fraud, rng.normal(3.5 * fraud), rng.random(30_000)


@pytest.mark.parametrize("audited", [0.0002, 0.01])
def test_reported_frauds_among_a_few_other_labels_stand_for_nobody(audited):
    fraud, scores, luck = payments(0)
    flagged = scores >= 2.5
    labels = np.where(flagged | (luck < np.where(fraud, 0.6, audited)), fraud, np.nan)
    given = [(scores, {"threshold": 2.5}), (-scores, {"threshold": -2.5, "lower_is_positive": True})]
    given.append(({"score": scores, "other": luck[::-1]}, {"threshold": 2.5}))
    # A yes/no test shows it only if the unflagged labels as a whole are positive more often than the alerts.
    given += [(flagged, {})] if audited < 0.01 else []
    for score, options in given:
        result = br.evaluate(labels, score, **options)
        rows = found(result, score="score")
        assert ends(rows["ppv"]) == exact(fraud[flagged].sum(), flagged.sum())
        assert math.isnan(rows["sensitivity"]["value"]) and "too many of the labels are positive" in str(result.notes)


def test_a_second_test_whose_alerts_are_more_often_right_is_no_contradiction():
    data = {"y": [1, 0, 1, 0, 1, 0, None], "a": [1, 1, 0, 0, 0, 0, 0], "b": [0, 0, 1, 1, 0, 0, 0]}
    result = br.evaluate("y", ["a", "b"], data=data | {"n": [50, 450, 180, 20, 2, 198, 1800]}, frequency="n")
    rows = {row["measure"]: row["value"] for row in result.to_dicts() if row["score"] == "a" and not row["versus"]}
    assert rows["sensitivity"] == pytest.approx(50 / (50 + 180 + 20))


@pytest.mark.parametrize(
    ("audited", "missed", "recall"),
    [(80, 0, math.nan), (80, 1, math.nan), (400, 0, math.nan), (400, 1, 0.8), (2000, 0, 1), (80, 8, 400 / 4400)],
)
def test_an_audit_that_is_too_thin_is_as_none(audited, missed, recall):
    data = {"y": [1, 0, 1, 0, None], "t": [1, 1, 0, 0, 0], "n": [400, 300, missed, audited - missed, 40_000 - audited]}
    result = br.evaluate("y", "t", data=data, frequency="n", require="recall>=0.05")
    rows = {row["measure"]: row for row in result.to_dicts()}
    assert rows["sensitivity"]["value"] == pytest.approx(recall, nan_ok=True)
    assert ends(rows["ppv"]) == exact(400, 700)
    assert result.passed == (not math.isnan(recall))


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("audited", [0, 0.001])
def test_a_group_without_an_audit_keeps_its_alerts(stream, audited, tmp_path):
    fraud, scores, luck = payments(1)
    shop, flagged = np.where(np.arange(len(luck)) % 2, "a", "b"), scores >= 2.5
    labels = np.where(flagged | (luck < np.where(shop == "a", 0.2, audited)), fraud, np.nan)
    data = pl.LazyFrame({"y": labels, "s": scores, "t": flagged * 1, "shop": shop})
    alerts = fraud[flagged & (shop == "b")]
    for score, options in (("s", {"threshold": 2.5}), ("t", {})):
        result = br.evaluate(
            "y", score, data=data, by="shop", stream=stream, require=["ppv>=0.5", "recall>=0.5"], **options
        )
        assert ends(found(result, "b")["ppv"]) == exact(alerts.sum(), len(alerts))
        assert [note.message for note in result.failures] == ["recall>=0.5 fails: it is undefined (b)."]
        assert f"{alerts.sum()}/{len(alerts)}" in str(result)
    br.write_table(result, tmp_path / "t.md")
    assert f"{alerts.sum()}/{len(alerts)}" in (tmp_path / "t.md").read_text("utf-8")


def test_asking_for_the_correction_does_not_cost_the_alerts(day):
    result = br.evaluate("fraud", "score", data=day.with_columns(w=2), sample_weight="w", unverified="reweight")
    assert found(result)["ppv"]["value"] == pytest.approx(RIGHT / ALERTS)


def test_other_options_for_an_output_keep_what_is_known_of_flagged_rows(tmp_path):
    rng = np.random.default_rng(1)
    y, site = np.arange(600) % 3 == 0, np.arange(600) // 300
    scores = rng.normal(1.5 * y).round(2)
    alone = br.evaluate(np.where(scores > 0.5, y, np.nan), scores, threshold=0.51)
    with pytest.raises(br.InputError, match="Only flagged rows have labels"):
        br.report(alone, prevalences=[0.1])
    beside = br.evaluate(np.where((scores > 0.5) | (site == 0), y, np.nan), scores, by=site, threshold=0.51)
    br.write_table(beside, tmp_path / "a.md", prevalences=[0.1])
    assert "For 1, the reference results determine only PPV" in (tmp_path / "a.md").read_text("utf-8")

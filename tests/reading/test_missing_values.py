"""Values that the user names as missing give the results of empty cells."""

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import twins

import baserate as br

ILL, SCORES = twins.sample(0, 60)
SCORES = np.round(SCORES, 3)
CLEAN = pl.DataFrame(
    {
        "y": pl.Series(np.where(ILL, "ill", "well")).scatter([0, 7, 31], None),
        "s": pl.Series(SCORES).scatter([3, 40], None),
        "g": pl.Series(["a", "b"] * 30).scatter([11], None),
    }
)
OPTIONS = {"pos_label": "ill", "by": "g", "threshold": 0, "nan_policy": "omit", "intervals": False}


def rows(data, **options):
    return pl.DataFrame(br.evaluate("y", "s", data=data, **OPTIONS, **options).to_dicts(), infer_schema_length=None)


@pytest.mark.parametrize("source", ["csv", "xlsx", "parquet", "pandas", "polars", "lists", "streamed"])
@pytest.mark.parametrize(("word", "code"), [("Unknown", -999.0), ("不明", "ND")])
def test_every_source(tmp_path, source, word, code):
    in_words = isinstance(code, str) and source != "streamed"
    scores = pl.col("s").cast(pl.String).fill_null(code) if in_words else pl.col("s").fill_null(-999.0)
    data = CLEAN.with_columns(pl.col("y", "g").fill_null(word), scores)
    path = tmp_path / f"a.{source}"
    writers = {"csv": data.write_csv, "xlsx": data.write_excel, "parquet": data.write_parquet}
    given = {"pandas": data.to_pandas(), "polars": data, "lists": data.to_dict(as_series=False)}.get(source, path)
    writers.get(source, data.write_parquet)(path)
    named = {"missing_values": [word.lower(), "nd", "-999"], "stream": source == "streamed"}
    assert rows(given, **named).equals(rows(CLEAN))


def test_the_error_shows_the_way_out(run, run_json, tmp_path):
    labels = ["ill"] * 5 + ["well"] * 2 + ["不明"] * 3
    pl.DataFrame({"y": labels, "s": range(10)}).write_csv(path := tmp_path / "a.csv")
    command = "evaluate", path, "--label y --positive ill --score s --unverified omit"
    assert "pass --missing-value 不明" in run(*command, status=2).stderr
    assert "--missing-value 不明" in run(*command, "--language ja", status=2).stderr
    found = {row["measure"]: row["value"] for row in run_json(*command, "--missing-value y=不明")["rows"]}
    assert (found["n_positive"], found["n_negative"]) == (5, 2)
    assert "columns in use" in run(*command, "--missing-value outcome=不明", status=2).stderr


def test_unknown_is_not_healthy_for_want_of_another_label():
    with pytest.raises(br.InputError, match="missing_values='unknown'"):
        br.from_scores(["ill", "unknown"], [2, 1], pos_label="ill")
    assert br.from_scores(["ill", "unknown"], [2, 1], pos_label="ill", neg_label="unknown").roc_auc == 1


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("scores", [[12, 9, 5, 10, 3], [8, 9, 5, 7, 3]])
def test_a_code_for_the_label_does_not_take_scores_with_it(stream, scores):
    options = {"data": pl.LazyFrame({"y": [1, 0, 9, 1, 0], "s": scores}), "nan_policy": "omit", "stream": stream}
    with pytest.raises(br.InputError, match=r"pass missing_values=\{'y': 9\}"):
        br.from_scores("y", "s", pos_label=1, neg_label=0, **options)
    with pytest.raises(br.InputError, match="'s' has 9 among its ordinary values"):
        br.from_scores("y", "s", missing_values=[9], **options)
    assert br.from_scores("y", "s", missing_values={"y": 9}, **options).n_negative == 2
    assert br.from_scores("y", "s", missing_values={"y": 9, "S": [9]}, **options).n_negative == 1


@pytest.mark.parametrize(
    ("scores", "options"),
    [
        (["<0.1", "2", "-999", "0.5"], {}),
        (["5%", "70%", "-999", "10%"], {}),
        (["-", "+", "-999", "-"], {}),
        (["low", "high", "n.d.", "low"], {"order": ["low", "high"]}),
        (["1", "7", "n.d.", "2"], {"indeterminate": "equivocal"}),
        (pd.Categorical(["low", "high", "n.d.", "low"], ["low", "high", "n.d."], ordered=True), {}),
        (np.array([1, 7, 99.9, 2], np.float32), {}),
    ],
)
def test_scores_of_every_kind(scores, options):
    curve = br.from_scores([0, 1, 0, 0], scores, missing_values=[-999, "n.d.", 99.9], nan_policy="omit", **options)
    assert (curve.n_negative, curve.roc_auc) == (2, 1)


def test_a_value_is_missing_or_a_result():
    for door in (br.from_scores, br.from_predictions):
        with pytest.raises(br.InputError, match="both as missing and as a result"):
            door([0, 1, 1], [0, 1, -9], missing_values=-9, indeterminate=-9)


def test_a_labelled_code_of_a_package(tmp_path):
    data = pd.DataFrame({"y": [1.0, 0, 9, 1, 0], "s": [5.0, 1, 2, 99, 2]})
    labels = {"y": {1: "yes", 0: "no", 9: "unknown"}, "s": {99: "unknown"}}
    pyreadstat.write_sav(data, path := tmp_path / "a.sav", variable_value_labels=labels)
    for named in (["unknown"], [9, 99]):
        curve = br.from_scores("y", "s", data=path, missing_values=named, nan_policy="omit")
        assert (curve.n_positive, curve.n_negative) == (1, 2)


def test_the_other_doors(run, tmp_path):
    named = {"missing_values": "?", "nan_policy": "omit"}
    y, calls = ["yes", "no", "?", "yes", "no"], ["yes", "no", "no", "?", "yes"]
    assert vars(br.from_predictions(y, calls, **named).counts) == {"tp": 1, "fp": 1, "fn": 0, "tn": 1}
    assert br.from_classes(y, calls, **named).accuracy == pytest.approx(2 / 3)
    assert br.compare(y, {"a": range(5), "b": calls}, **named).curves["b"].n_positive == 1
    (path := tmp_path / "a.csv").write_text("y,p\nyes,0.5\nno,-1\n?,0.4\nno,0.1\n")
    shift = "--score p --training-prevalence 50% --prevalence 20% --missing-value -1 --output"
    run("recalibrate", path, shift, tmp_path / "b.csv")
    assert pl.read_csv(tmp_path / "b.csv")["p_recalibrated"].to_list()[:2] == [pytest.approx(0.2), None]
    run("estimate", path, "--score p --label y --missing-value y=? --missing-value p=-1 --reference", path)


@pytest.mark.parametrize("score", [br.metrics.roc_auc_score, br.metrics.recall_score])
@pytest.mark.parametrize(("y", "given"), [([0, 1, 1], [0, 1, np.nan]), ([0, 1, np.nan], [0, 1, 1])])
def test_a_scorer_advises_no_option_that_it_lacks(score, y, given):
    with pytest.raises(br.InputError, match=r"first at index 2\. Fill in or remove those rows first\.$"):
        score(y, given)


@pytest.mark.parametrize(
    "call",
    [
        lambda: br.metrics.roc_auc_score([0, 1, 1], ["1", "2", "unknown"]),
        lambda: br.metrics.recall_score([0, 1, 2], [0, 1, 1]),
        lambda: br.recalibrate(["0.5", "unknown"], training_prevalence=0.5, prevalence=0.1),
        lambda: br.load(twins.ROOT / "tests" / "stored" / "decision_v1.json").predict("unknown"),
    ],
)
def test_nor_does_another_function_of_bare_arrays(call):
    with pytest.raises(br.InputError, match="Correct") as refusal:
        call()
    assert not any(name in str(refusal.value) for name in ("missing_values", "indeterminate", "order=", "neg_label"))

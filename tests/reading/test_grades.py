"""Results that are grades or indeterminate, and names of groups."""

import copy
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.stats import binomtest

import baserate as br

Y = [0, 0, 0, 1, 0, 1, 1, 1]
ORDER = ["low", "mid", "high"]
GRADES = ["low", "low", "mid", "mid", "high", "high", "high", "low"]
ORDERED = pd.Categorical(GRADES, ORDER, ordered=True)
# Of 10 with the condition, 6 positive, 2 negative and 2 indeterminate; of 20 without, 3, 16 and 1.
TRUTH = [1] * 10 + [0] * 20
RESULTS = ["陽性"] * 6 + ["陰性"] * 2 + ["判定保留"] * 2 + ["陽性"] * 3 + ["陰性"] * 16 + ["判定保留"]


def saved(tmp_path, **columns):
    pl.DataFrame(columns).write_csv(tmp_path / "a.csv")
    return ["evaluate", str(tmp_path / "a.csv"), "--label=y"]


@pytest.mark.parametrize(
    "scores",
    [ORDERED, pd.Series(ORDERED), pa.array(ORDERED), pl.Series(GRADES, dtype=pl.Enum(ORDER))],
    ids=lambda each: type(each).__module__,
)
def test_a_columns_own_order(scores):
    curve = br.from_scores(Y, scores)
    assert curve.roc_auc == 21 / 32
    assert curve.at_threshold("high").sensitivity == 0.5
    assert br.from_scores(Y, scores, indeterminate="mid").roc_auc == pytest.approx(6 / 9)
    assert br.from_scores(Y, scores, order=ORDER[::-1]).roc_auc == pytest.approx(11 / 32)


@pytest.mark.parametrize("write", ["to_parquet", "to_feather"])
def test_an_order_that_a_file_declares(run, tmp_path, write):
    getattr(pd.DataFrame({"y": Y, "s": ORDERED}), write)(tmp_path / "a")
    assert br.from_scores("y", "s", data=tmp_path / "a").roc_auc == 21 / 32
    assert "s >= mid (fixed" in run("evaluate", tmp_path / "a", "--label y --score s --threshold mid").stdout


@pytest.mark.filterwarnings("ignore::baserate.InputWarning")
def test_declared_orders_of_numbers_and_pairs():
    def curve(values, order):
        return br.from_scores([1, 0], pl.Series(values, dtype=pl.Enum(order)))

    assert curve(["10", "2"], ["2", "10"]).at_threshold(7.5).accuracy == 1
    assert curve(["yes", "no"], ["yes", "no"]).roc_auc == 1
    with pytest.raises(br.InputError, match="its type orders them '2', '1'"):
        curve(["1", "2"], ["2", "1"])
    assert br.from_scores([1, 0], pl.Series(["1", "2"], dtype=pl.Enum(["2", "1"])), order=[2, 1]).roc_auc == 1
    assert curve(["1", "-"], ["-", "1"]).n_negative == 1


def test_numbers_keep_their_own_order_if_their_type_only_sorts_them_as_text():
    alphabetical = pd.Categorical(map(str, [1, 2, 3, 9, 10, 11, 12, 2]), ordered=True)
    assert br.from_scores(Y, alphabetical).roc_auc == 12.5 / 16


def test_grades_that_differ_only_in_case():
    genotypes = dict(zip(ORDER, ["aa", "Aa", "AA"], strict=True))
    scores, order = [genotypes[grade] for grade in GRADES], list(genotypes.values())
    for curve in br.from_scores(Y, scores, order=order), br.from_scores(Y, pd.Categorical(scores, order, True)):
        assert (curve.roc_auc, curve.at_threshold("Aa").sensitivity) == (21 / 32, 0.75)
    with pytest.raises(br.InputError, match="'aA' at index 0, which is not among"):
        br.from_scores(Y, ["aA", *scores[1:]], order=order)


@pytest.mark.parametrize("role", ["cluster", "by"])
def test_a_nan_in_a_list_of_names_is_missing(role):
    def report(gap):
        names = ["a", "a", gap, "a", "b", "b", gap, "b"]
        return str(br.evaluate(Y, range(8), nan_policy="omit", intervals=False, **{role: names}))

    with pytest.warns(br.InputWarning):
        assert report(np.nan) == report(None)


def test_no_order_is_guessed():
    for scores in (GRADES, pd.Categorical(GRADES), pl.Series(GRADES, dtype=pl.Categorical)):
        with pytest.raises(br.InputError, match=r"'low', 'mid', 'high' are grades.*order=\["):
            br.from_scores(Y, scores)


@pytest.mark.parametrize(
    ("written", "order"),
    [("−±＋", "-±+"), (["ー", "1+", "２＋"], ["-", "1+", "2+"]), ("ⅠⅡⅢ", ["I", "II", "III"]), ([3, 2, 1], [3, 2, 1])],
)
def test_grades_as_they_are_written(written, order):
    curve = br.from_scores(Y, [written[ORDER.index(grade)] for grade in GRADES], order=list(order))
    assert curve.roc_auc == 21 / 32
    best = curve.best_threshold()
    assert best.tied_thresholds == (str(order[2]), str(order[1]))
    assert curve.at_threshold(best.threshold).counts == copy.deepcopy(best).counts
    assert curve.points().to_polars()["threshold"].to_list() == ["inf", *map(str, reversed(order))]
    assert pickle.loads(pickle.dumps(best)).threshold == str(order[2])


def test_every_output_shows_the_grade(run, run_json, tmp_path):
    command = [*saved(tmp_path, y=Y, s=GRADES, t=GRADES[::-1], x=range(8)), "--score=s", "--order=s=low,mid,high"]
    assert "Cut-off: s >= high (chosen" in run(command, "--all-thresholds --report", tmp_path / "r.html").stdout
    assert '"thresholds":["low","mid","high","inf"]' in (tmp_path / "r.html").read_text("utf-8")
    both = [*command, "--score=t", "--order=t=low,mid,high", "--score=x", "--threshold=s=mid", "--threshold=t=MID"]
    assert {row["threshold"] for row in run_json(both)["rows"] if row["score"] == "s"} == {None, "mid"}
    assert "s <= low" in run(command, "--lower-is-positive s --threshold low --format markdown").stdout.replace(
        "\\", ""
    )
    found = br.evaluate(Y, {"s": GRADES, "x": range(8)}, order={"s": ORDER})
    assert "high" in found.to_polars()["threshold"]
    assert "≥ high" in br.plot.roc(found).get_legend().get_texts()[0].get_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": ORDER[:2]}, "'high' at index 4, which is not among the grades"),
        ({"order": [*ORDER, "low"]}, "same as another"),
        ({"order": ORDER, "indeterminate": "LOW"}, "same as another"),
        ({"order": set(ORDER)}, "needs a list"),
        ({"order": "low,mid,high"}, "needs a list"),
        ({"order": ORDER, "threshold": 1}, "threshold is 1. Choose from 'low'"),
        ({"order": ORDER, "calibration": True}, "the scores are grades"),
        ({"order": ORDER, "sample_weight": ORDERED}, "holds grades, but numbers"),
        ({"order": {"other": ORDER}}, "Choose from 'score'"),
        ({"indeterminate": "NA"}, "means a missing value"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(br.InputError, match=message):
        br.evaluate(Y, GRADES, **options)


def test_a_prevalence_from_unlabelled_grades():
    reference = br.from_scores(Y * 20, GRADES * 20, order=ORDER)
    positives = [grade for grade, ill in zip(GRADES, Y, strict=True) if ill]
    assert br.estimate_prevalence_from_scores((GRADES + positives * 2) * 9, reference=reference).value == pytest.approx(
        0.75
    )


@pytest.mark.filterwarnings("ignore::baserate.InputWarning")
@pytest.mark.parametrize("door", ["predictions", "words", "codes", "numbers"])
def test_indeterminate_results_left_out_and_counted_as_wrong(door):
    if door == "predictions":
        table = br.from_predictions(TRUTH, RESULTS, indeterminate="判定保留")
    else:
        spelt = {"words": ("陽性", "陰性", "判定保留"), "codes": (1, 0, 9), "numbers": ("1,5", "0,2", "ND")}[door]
        scores = [spelt[("陽性", "陰性", "判定保留").index(each)] for each in RESULTS]
        table = br.from_scores(TRUTH, scores, indeterminate=spelt[2]).at_threshold(1)
    assert (table.sensitivity, table.specificity) == (6 / 8, 16 / 19)
    rows = {row["measure"]: (row["value"], row["low"], row["high"]) for row in table.summary().to_dicts()}
    for name, (hits, total) in {
        "indeterminate_in_positives": (2, 10),
        "indeterminate_in_negatives": (1, 20),
        "sensitivity_with_indeterminate": (6, 10),
        "specificity_with_indeterminate": (16, 20),
        "ppv_with_indeterminate": (6, 10),
        "npv_with_indeterminate": (16, 20),
    }.items():
        assert rows[name] == pytest.approx((hits / total, *binomtest(hits, total).proportion_ci()))


def test_indeterminate_results_on_the_command_line(run, run_json, tmp_path):
    command = [*saved(tmp_path, y=TRUTH, s=RESULTS, g=np.arange(30) % 2, id=np.arange(30) // 2), "--score=s"]
    assert "--indeterminate 判定保留" in run(command, status=2).stderr
    command.append("--indeterminate=判定保留")
    assert "sensitivity is 60% and specificity 80%" in run(command, "--format markdown").stdout
    assert "感度（保留を誤判定に）" in run(command, "--language ja --full").stdout
    for more, group, share in (
        ("--by g", "0", 1 / 5),
        ("--cluster id", None, 1 / 5),
        ("--cluster id --per-cluster", None, 1 / 5),
    ):
        rows = run_json(command, more)["rows"]
        found = next(row for row in rows if (row["group"], row["measure"]) == (group, "indeterminate_in_positives"))
        assert found["low"] < found["value"] == share
    with pytest.raises(br.InputError, match="indeterminate='判定保留'"):
        br.from_predictions(TRUTH, RESULTS)


@pytest.mark.parametrize("pair", [("有り", "無し"), ("○", "×"), ("〇", "✕")])
def test_more_pairs(pair):
    with pytest.warns(br.InputWarning, match="as 1"):
        assert br.from_scores([*pair, pair[0]], [*pair, pair[1]]).roc_auc == 0.75


def groups(by, **options):
    rows = br.evaluate([0, 1] * len(by), range(2 * len(by)), by=by.repeat(2), intervals=False, **options).to_dicts()
    return list(dict.fromkeys(row["group"] for row in rows))[1:]


def test_groups_keep_their_order_and_their_digits():
    assert groups(pd.Categorical(ORDER[::-1], ORDER, ordered=True)) == ORDER
    assert groups(np.array([0.1, 0.7, 0.2], np.float32)) == ["0.1", "0.2", "0.7"]


def test_namibia_is_a_group_where_the_format_has_nulls(run_json, tmp_path):
    frame = pl.DataFrame({"y": [0, 1] * 3, "s": range(6), "g": ["NA", "NA", "ZA", "ZA", None, None]})
    frame.write_parquet(tmp_path / "a.parquet")
    frame.write_csv(tmp_path / "a.csv")
    for name, more, expected in (("a.parquet", "", "NA ZA"), ("a.csv", "", "ZA"), ("a.csv", "--exact-groups", "NA ZA")):
        rows = run_json("evaluate", tmp_path / name, "--label y --score s --by g", more)["rows"]
        assert {row["group"] for row in rows} == {None, *expected.split()}


def test_an_arrow_array_of_wide_decimals():
    assert br.from_scores([1, 0], pa.array([Decimal("0.25"), Decimal("0.125")], pa.decimal256(60, 3))).roc_auc == 1


@pytest.mark.parametrize("columns", ["--label=z --score=s", "--label=y --score=t"])
def test_garbled_values_get_a_hint_at_the_encoding(run, tmp_path, columns):
    (tmp_path / "a.csv").write_bytes("y,z,s,t\n1,да,2,да\n0,нет,1,нет\n".encode("cp1251"))
    assert "--encoding" in run("evaluate", tmp_path / "a.csv", columns, status=2).stderr


@pytest.mark.parametrize("site", ["St Mary Hospital of the Sea", "Site: A", "* A"])
def test_no_subject_passes_for_units_or_a_footnote(tmp_path, site):
    rows = ["CIN2/3,+/-", *["normal,-"] * 300, *["carcinoma in situ,++"] * 5]
    (tmp_path / "a.csv").write_text("".join(f"{site},{row}\n" for row in ["y,s", *rows]))
    curve = br.from_scores(
        "y",
        "s",
        data=tmp_path / "a.csv",
        neg_label="normal",
        pos_label=["CIN2/3", "carcinoma in situ"],
        order=["-", "+/-", "++"],
    )
    assert (curve.n_positive, curve.notes) == (6, ())


def test_naming_an_indeterminate_result_settles_no_decimal_mark(tmp_path):
    (tmp_path / "a.csv").write_text("y;s\n1;850\n1;eq\n0;1.200\n")
    with pytest.raises(br.InputError, match="could be a decimal mark"):
        br.from_scores("y", "s", data=tmp_path / "a.csv", indeterminate="eq")


def test_a_cluster_with_an_indeterminate_row_is_so_unless_another_is_positive():
    results = ["neg", "eq", "pos", "eq", "neg", "neg"]
    table = br.from_predictions(
        [1, 1, 1, 1, 0, 0], results, indeterminate="eq", cluster=list("aabbcc"), per_cluster=True
    )
    rows = {row["measure"]: (row["prevalence"], row["value"]) for row in table.summary().to_dicts()}
    assert (rows["sensitivity"], rows["indeterminate_in_positives"]) == ((2 / 3, 1), (2 / 3, 1 / 2))

"""`br.evaluate`: the command's job from Python, with groups."""

import filecmp
import json
import math
import pickle
import re

import matplotlib.text
import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import baserate as br


@pytest.fixture
def study(tmp_path):
    rng = np.random.default_rng(0)
    y = rng.random(360) < 0.4
    columns = {
        "y": y.astype(int),
        "a": 1 / (1 + np.exp(-rng.normal(1.5 * y))),
        "b": 1 / (1 + np.exp(-rng.normal(y))),
        "w": rng.integers(1, 4, 360),
        "site": rng.choice([10, 2, 1], 360),
        "sex": rng.choice(["M", "F"], 360),
    }
    pl.DataFrame(columns).write_parquet(path := tmp_path / "study.parquet")
    return path


def pick(rows, **wanted):
    return [row for row in rows if wanted.items() <= row.items()]


def groups(evaluation):
    return list(dict.fromkeys(row["group"] for row in evaluation.to_dicts()))


def as_in_json(value):
    if not isinstance(value, float) or math.isfinite(value):
        return value
    return None if math.isnan(value) else str(value)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--prevalence 1% --prevalence-counts 3/100", {"prevalences": [0.01, br.Prevalence(cases=3, total=100)]}),
        ("--by site --by sex --threshold a=0.6", {"by": ["site", "sex"], "threshold": {"a": 0.6}}),
        (
            "--weight w --at-specificity 0.7 --bound lower",
            {"sample_weight": "w", "at_specificity": 0.7, "bound": "lower"},
        ),
        ("--frequency w --cost-ratio 5 --no-intervals", {"frequency": "w", "cost_ratio": 5, "intervals": False}),
        ("--calibration --method delong --seed 3", {"calibration": True, "method": "delong", "seed": 3}),
        ("--lower-is-positive b --alternative less", {"lower_is_positive": {"b": True}, "alternative": "less"}),
    ],
)
def test_the_rows_and_notes_are_the_commands(run_json, study, flags, options):
    printed = run_json("evaluate", study, "--label y --score a --score b", flags)
    found = br.evaluate("y", ["a", "b"], data=study, **options)
    assert [{key: as_in_json(value) for key, value in row.items()} for row in found.to_dicts()] == printed["rows"]
    assert [(n.code, n.score, n.group) for n in found.notes] == [
        (n["code"], n["score"], n["group"]) for n in printed["notes"]
    ]
    assert not any("()" in note.message or "curve." in note.message[:-1] for note in found.notes)


@pytest.mark.parametrize("language", ["en", "ja"])
def test_it_prints_what_the_command_does_in_the_language_that_it_was_asked_in(run, study, language):
    printed = run("evaluate", study, "--label y --score a --prevalence 1% --language", language).stdout
    found = repr(br.evaluate("y", "a", data=study, prevalences=[0.01], language=language))
    # The last paragraph names an option, which each spells in its own way.
    assert found.startswith(printed.rpartition("\n\n")[0])


def test_arrays_give_what_columns_do_and_survive_pickling(study):
    frame = pl.read_parquet(study)
    arrays = br.evaluate(frame["y"], {"a": frame["a"].to_list()}, by={"site": frame["site"], "sex": frame["sex"]})
    expected = br.evaluate("y", "a", data=frame, by=["site", "sex"]).to_polars()
    assert pickle.loads(pickle.dumps(arrays)).to_polars().equals(expected)
    assert arrays.to_pandas().shape == expected.shape


def test_a_notebook_shows_names_as_text():
    shown = br.evaluate([1, 0, 1, 0], {"<b>s": [4, 3, 2, 1]}, by=["<i>", "<i>", "x", "x"])._repr_html_()
    assert "<table" in shown
    assert ("&lt;b&gt;s" in shown, "&lt;i&gt;" in shown, "<b>" in shown, "<i>" in shown) == (True, True, False, False)


def test_several_columns_are_crossed_and_each_group_is_its_own_study(study):
    found, frame = br.evaluate("y", "a", data=study, by=["site", "sex"], prevalences=[0.01]), pl.read_parquet(study)
    assert groups(found) == [None, *(f"site={site}, sex={sex}" for site in (1, 2, 10) for sex in "FM")]
    for (site, sex), part in frame.group_by("site", "sex"):
        rows = pick(found.to_dicts(), group=f"site={site}, sex={sex}", versus_group=None)
        assert pick(rows, measure="roc_auc")[0]["value"] == pytest.approx(roc_auc_score(part["y"], part["a"]))
        alone = br.evaluate("y", "a", data=part, prevalences=[0.01]).to_dicts()
        assert json.dumps([row | {"group": None} for row in rows]) == json.dumps(alone)


@pytest.mark.parametrize(
    "names",
    [
        ["1", "2", "10"],
        ["-3", "0.5", "2", "a"],
        ["day 1", "Day 2", "day 10", "week 1"],
        ["9" * 5000 + "x", "y"],
        ["(-inf, -1]", "(-1, 5]", "(5, 20]", "(20, inf]"],
    ],
)
def test_groups_sort_naturally(names):
    by = np.repeat(names[::-1], 2)
    assert groups(br.evaluate([1, 0] * len(names), range(len(by)), by=by, intervals=False)) == [None, *names]


def test_two_combinations_never_share_a_name():
    by = {"a": ["1, b=2"] * 2 + ["1"] * 2, "b": ["3"] * 2 + ["2, b=3"] * 2}
    assert len(groups(br.evaluate([1, 0, 1, 0], [4, 3, 2, 1], by=by, intervals=False))) == 3


ONE_CLASS = {"y": [1, 1, 0, 0, 1, 1, 1, 0, 0], "s": [9, 8, 2, 1, 7, 6, 0, 3, 4], "g": list("aaaabbbcc")}


@pytest.mark.parametrize(("threshold", "rule"), [(None, "whole_sample"), (6, "fixed")])
def test_a_group_with_one_class_keeps_the_rate_that_is_defined(threshold, rule):
    found = br.evaluate("y", "s", data=ONE_CLASS, by="g", threshold=threshold)

    def row(group, measure):
        return pick(found.to_dicts(), group=group, measure=measure, prevalence_source="sample")[0]

    assert (row("b", "sensitivity")["value"], row("c", "specificity")["value"]) == (pytest.approx(2 / 3), 1)
    assert row("c", "specificity")["low"] == pytest.approx(0.025**0.5)
    assert (row("b", "sensitivity")["threshold"], row("b", "sensitivity")["threshold_rule"]) == (6, rule)
    assert all(math.isnan(row("b", measure)["value"]) for measure in ("specificity", "roc_auc", "lr_pos"))
    assert [note.group for note in found.notes if note.code == "one_class"] == ["b", "c"]
    assert re.search(r"^b .* 66\.7% \(9\.4–99\.2\)", repr(found), re.MULTILINE)


def test_the_whole_sample_is_shown_once(study):
    lines = repr(br.evaluate("y", "a", data=study, by="sex")).splitlines()
    assert len([line for line in lines if line.startswith("At ") and "group" not in line]) == 1


def test_the_limits_are_stated():
    y, many = np.arange(20_002) % 2, np.arange(20_002) // 2
    with pytest.raises(br.InputError, match="10,001 groups, but the limit is 10,000"):
        br.evaluate(y, many, by=many)
    with pytest.raises(br.InputError, match="10,001 groups"):
        br.evaluate(y, many, by={"a": many // 100, "b": many % 100})
    with pytest.raises(br.InputError, match=r"501 scores.* 500"):
        br.evaluate("y", [f"s{i}" for i in range(501)], data="never read.csv")


def test_a_pair_does_not_depend_on_the_other_scores_or_prevalences(study):
    few = br.evaluate("y", ["a", "b"], data=study, prevalences=[0.01]).to_dicts()
    many = br.evaluate("y", ["w", "a", "b"], data=study, prevalences=[0.3, 0.01]).to_dicts()
    ours, theirs = (pick(rows, score="a", versus="b", prevalence=0.01) for rows in (few, many))
    assert len(ours) == 2
    assert [row | {"pvalue_adjusted": None} for row in theirs] == ours


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"thresholds": 0.5}, "pass threshold=0.5"),
        ({"min_specificity": 2}, "min_specificity"),
        ({"threshold": 0.5, "criterion": "f1"}, "criterion"),
        ({"at_ppv": 0.5, "at_sensitivity": 0.9}, "at_sensitivity"),
        ({"bound": "lower"}, "needs one of"),
        ({"prevalences": [5]}, "For 5%"),
        ({"threshold": {"c": 1}}, "'c'"),
    ],
)
def test_bad_options_are_refused_at_once(study, options, words):
    with pytest.raises(br.InputError, match=words):
        br.evaluate("y", "a", data=study, **options)


def test_figures_and_the_report_are_the_commands(run, study, tmp_path):
    flags = "--label y --score a --score b --by sex --prevalence 1% --at-sensitivity 0.9"
    run("evaluate", study, flags, "--plot", tmp_path / "1.png", "--report", tmp_path / "1.html")
    found = br.evaluate("y", ["a", "b"], data=study, by="sex", prevalences=[0.01], at_sensitivity=0.9)
    br.plot.overview(found, tmp_path / "2.png")
    br.report(found, tmp_path / "2.html")
    assert filecmp.cmp(tmp_path / "1.png", tmp_path / "2.png", shallow=False)
    ours, theirs = (re.findall(r"\d+", (tmp_path / f"{n}.html").read_text("utf-8")) for n in (1, 2))
    assert ours == theirs


def test_another_threshold_for_the_report_reaches_the_paired_tests(study, tmp_path):
    br.report(br.evaluate("y", ["a", "b"], data=study, threshold=0.5), tmp_path / "moved.html", threshold=0.7)
    br.report(br.evaluate("y", ["a", "b"], data=study, threshold=0.7), tmp_path / "direct.html")
    assert filecmp.cmp(tmp_path / "moved.html", tmp_path / "direct.html", shallow=False)


def test_columns_to_group_by_may_be_renamed_or_repeated(study):
    assert (
        groups(br.evaluate("y", "a", data=study, by={"Site": "site", "Sex": "sex"}, intervals=False))[1]
        == "Site=1, Sex=F"
    )
    assert groups(br.evaluate("y", "a", data=study, by=["sex", "sex"], intervals=False)) == [None, "F", "M"]


@pytest.mark.parametrize("scores", [[[4, 3, 2, 1], [4, 2, 3, 1]], {1: [4, 3, 2, 1], "1": [4, 2, 3, 1]}])
def test_several_arrays_need_names(scores):
    with pytest.raises(br.InputError, match="each needs a name in text"):
        br.evaluate([1, 0, 1, 0], scores)


Y, A = [1, 1, 1, 1, 0, 0, 0, 0], [8, 7, 6, 3, 5, 4, 2, 1]


def test_scores_with_different_rows_are_each_headed_by_their_own_prevalence():
    scores = {"m": [None, None, None, 3, 5, 1, 2, 1], "a": A}
    text = str(br.evaluate(Y, scores, nan_policy="omit"))
    assert text.startswith("At each sample's own prevalence.")
    assert re.findall(r"^(\w) .* (\d / \d)$", text, re.MULTILINE) == [("m", "1 / 4"), ("a", "4 / 4")]
    rows = br.evaluate(Y, scores, nan_policy="omit", by=[1, 2] * 4, intervals=False).to_dicts()
    assert {row["prevalence"] for row in pick(rows, prevalence_source="measured")} == {0.5}
    with pytest.raises(br.InputError, match="'m' is missing in every row of one class"):
        br.evaluate(Y, {"a": A, "m": [1, 2, 3, 4, None, None, None, None]}, nan_policy="omit")


def test_a_yes_no_test_is_known_by_its_whole_column():
    for scores, rule in (([5, 3, 2, 0, 1, 1, 0, 0], "youden"), ([1, 0, 0, 0, 1, 1, 0, 0], "fixed")):
        rows = br.evaluate([1, 1, 0, 0] * 2, scores, by=list("AAAABBBB"), intervals=False).to_dicts()
        assert {row["threshold_rule"] for row in pick(rows, group="B", measure="ppv")} == {rule}


def test_data_frames_give_several_columns_and_dates_keep_their_names():
    days = np.array(["2024-02-01", "2024-01-31"] * 4, "datetime64[ns]")
    found = br.evaluate(Y, pl.DataFrame({"a": A, "b": A[::-1]}), by=days, intervals=False)
    assert groups(found) == [None, "2024-01-31", "2024-02-01"]
    assert {row["score"] for row in found.to_dicts()} == {"a", "b"}


def test_errors_and_warnings_name_their_score():
    with pytest.raises(br.InputError, match=r"^b: No cut-off .* a: No cut-off"):
        br.evaluate(Y, {"b": A[::-1], "a": A}, at_ppv=0.9, bound="lower", prevalences=[0.01])
    with pytest.warns(br.SampleWarning, match="^a: 4 negatives cannot resolve"):
        br.evaluate(Y, {"b": [1, 2, 3, 8, 9, 0, 0, 0], "a": A}, prevalences=[0.001])


def test_a_figure_marks_the_prevalence_that_its_cut_off_was_chosen_for(study):
    found = br.evaluate("y", "a", data=study, at_ppv=0.4, bound="lower", prevalences=[0, 0.001, 0.2], calibration=True)
    figure, (row, *_) = br.plot.overview(found), pick(found.to_dicts(), prevalence=0.2, measure="ppv")
    texts = " ".join(each.get_text() for each in figure.findobj(matplotlib.text.Text))
    assert float(texts.partition("a ≥ ")[2].split()[0].rstrip(":")) == pytest.approx(row["threshold"], abs=1e-3)
    assert ("prevalence 20%" in texts, "No cut-off met the goal at a prevalence of 0.1%" in texts) == (True, True)
    assert br.plot.reliability(found).lines


def test_a_long_display_is_cut_but_print_is_not():
    found = br.evaluate([1, 0] * 300, [2, 1] * 300, by=np.arange(600) // 2, intervals=False, all_groups=True)
    assert ("\n299 " in str(found), "\n299 " in repr(found), "101 more rows" in repr(found)) == (True, False, True)
    found = br.evaluate([1, 0] * 100, [2, 1] * 100, by=np.arange(200) // 2, intervals=False, full=True)
    assert ("group 99" in str(found), "group 99" in repr(found), "stops here" in found._repr_html_()) == (
        True,
        False,
        True,
    )

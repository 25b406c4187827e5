"""Requirements decide the exit status, at every prevalence asked for and in every group."""

import json
import re
from functools import partial
from operator import attrgetter

import numpy as np
import polars as pl
import pytest
import twins
from scipy.stats import binomtest

import baserate as br

MATRIX = "matrix --tp 90 --fn 10 --fp 20 --tn 80"
LOW = binomtest(90, 100).proportion_ci().low


@pytest.mark.parametrize(
    ("requirement", "passes"),
    [
        ("sensitivity>=0.9", True),
        ("sensitivity>0.9", False),
        ("recall >= 90%", True),
        ("ｒｅｃａｌｌ≥９０％", True),
        ("fpr<=1/5", True),
        ("fpr<0.2", False),
        (f"sensitivity.low>={LOW - 1e-9}", True),
        (f"sensitivity.low>={LOW + 1e-9}", False),
        ("ppv>=0.043", True),
        ("ppv>=0.044", False),
        ("lr_pos>4", True),
        ("tp>=90", True),
        ("expected_fp<1900", False),
    ],
)
def test_the_exit_status(run, requirement, passes):
    result = run(MATRIX, "--prevalence 1% --format json --require", [requirement], status=0 if passes else 1)
    found = json.loads(result.stdout)
    assert (found["passed"], len(found["failures"])) == (passes, not passes)
    assert (requirement in result.stderr) != passes


def test_each_prevalence_that_was_asked_for_and_no_other(run):
    run(MATRIX, "--prevalence 90% --require ppv>0.9")
    result = run(MATRIX, "--prevalence 90% --prevalence 1% --require ppv>0.9 --require npv>0 --format json", status=1)
    assert [each["prevalence"] for each in json.loads(result.stdout)["failures"]] == [0.01]


@pytest.mark.parametrize("requirement", ["ppv>=0", "ppv<=1", "ppv.high>=0"])
def test_an_undefined_value_fails(run, requirement):
    assert "undefined" in run("matrix --tp 0 --fn 10 --fp 0 --tn 80 --require", requirement, status=1).stderr


@pytest.mark.parametrize(
    "requirement",
    [
        *("", "ppv", "ppv.low", "ppv=0.5", "pvv>0.5", "ppv.lo>0.5", "ppv>nan", "ppv>50", "ppv>1/0", "ppv.pvalue<0.05"),
        *("ppv>0.1 and npv>0.1", "ppv>0.2+0.1", "print(1)>0", "roc_auc>0.5", "ppv_difference>0", "other:ppv>0"),
    ],
)
def test_a_requirement_that_cannot_be_checked_is_bad_input(run, requirement):
    result = run(MATRIX, "--require", [requirement], status=2)
    assert "--require" in result.stderr
    assert not result.stdout


def test_a_limit_needs_intervals(run):
    assert "no interval" in run(MATRIX, "--no-intervals --require ppv.low>0", status=2).stderr


def test_every_group_must_pass():
    days = {"good": [(1, 2), (0, 0)], "poor": [(1, 0), (1, 2), (0, 0)], "no cases": [(0, 0)], "lost": [(1, None)]}
    data = pl.DataFrame(
        [(day, *row) for day, rows in days.items() for row in rows * 9], ["day", "y", "s"], orient="row"
    )
    found = br.evaluate("y", "s", data=data, by="day", threshold=1, nan_policy="omit", require="recall>=0.6")
    assert not found.passed
    assert {note.group for note in found.failures} == {"poor", "no cases", "lost"}
    found = br.evaluate("y", "s", data=data, by="day", threshold=1, nan_policy="omit", require="fpr<0.1")
    assert {note.group for note in found.failures} == {"lost"}
    assert br.evaluate("y", "s", data=data, threshold=1, nan_policy="omit", require=["recall>=0.6"]).passed


def test_scores_and_their_differences(run):
    command = "evaluate", twins.WDBC, "--label diagnosis --positive malignant --score radius --score texture --require"
    run(*command, "radius:roc_auc>0.9 --require roc_auc_difference.low>0.1 --require roc_auc_difference.pvalue<0.001")
    assert "(texture)" in run(*command, "roc_auc>0.9", status=1).stderr
    assert "radius minus texture" in run(*command, "roc_auc_difference.low>0.12", status=1).stderr
    run(*command, "recall_at_specificity_difference.low>0.2 --at-specificity 0.9")
    assert "不合格" in run(*command, "roc_auc>0.9 --language ja", status=1).stderr


def test_a_difference_between_groups():
    y, site = np.tile([1, 0], 100), np.repeat(["a", "b"], 100)
    scores = y * np.r_[np.ones(100), np.arange(100) < 50]
    for requirement, passed in (("recall_difference>=0.5", True), ("recall_difference.high<0.5", False)):
        assert br.evaluate(y, scores, by=site, threshold=1, require=requirement).passed == passed


def test_a_model_cannot_pass_by_failing_to_score(run, tmp_path):
    (file := tmp_path / "a.csv").write_text("y,s\n1,2\n1,\n0,0\n")
    command = "evaluate", file, "--label y --score s --threshold 1 --require recall>0.9"
    assert "--nan-policy omit" in run(*command, status=2).stderr
    run(*command, "--nan-policy omit")


def test_only_a_cut_off_that_passed_is_stored(tmp_path):
    (y, scores), path = twins.sample(2, 100), tmp_path / "decision.json"
    failed = br.evaluate(y, scores, require="recall>1")
    assert not failed
    with pytest.raises(br.InputError, match="requirement failed"):
        failed.save(path)
    with pytest.raises(br.InputError, match="Each group chose"):
        br.evaluate(y, scores, by=np.arange(100) % 2, require="recall>0").save(path)
    assert not path.exists()
    br.evaluate(y, scores, by=np.arange(100) % 2, threshold=0, require="recall>0").save(path)
    assert br.load(path).threshold == 0


def test_nothing_passes_without_a_requirement():
    for found in (br.evaluate([1, 0], [2, 1]), br.evaluate([1, 0], [2, 1], require=[])):
        for ask in (bool, attrgetter("passed"), attrgetter("failures")):
            with pytest.raises(br.InputError, match="require="):
                ask(found)


def test_a_stated_prevalence_cannot_be_required(run):
    command = "matrix --tp 230 --fn 170 --fp 99 --tn 99501 --require prevalence<=0.003"
    assert "it is 0.004" in run(command, status=1).stderr
    for stated in ("--prevalence 0.2%", "--prevalence-counts 20/10000"):
        assert "cannot fail" in run(command, stated, status=2).stderr
    assert "不合格になりえません" in run(command, "--prevalence 0.2% --language ja", status=2).stderr


SCORES = "evaluate wdbc.csv --label diagnosis --positive malignant --score radius"


@pytest.mark.parametrize(
    ("command", "foregone", "open_"),
    [
        (MATRIX, "ppv>=0", "ppv>0"),
        (MATRIX, "recall.high<=100%", "recall.high<100%"),
        (MATRIX, "fpr>-0.1", "fpr>0.1"),
        (MATRIX, "mcc>=-1", "mcc>=0"),
        (MATRIX, "f1<=5", "f1<=0.9"),
        (MATRIX, "lr_pos.low>=0", "lr_pos.low>=1"),
        (MATRIX, "fp>=0", "fp>=1"),
        (f"{MATRIX} --prevalence 0.2%", "expected_fn<=20", "expected_fn<20"),
        (f"{MATRIX} --prevalence 0.2%", "expected_fp<=9980", "expected_fp<=9979"),
        (f"{MATRIX} --prevalence 100%", "ppv>=0.9", "recall>=0.9"),
        (f"{MATRIX} --prevalence 0", "npv>=0.9", "specificity>=0.8"),
        (f"{SCORES} --min-specificity 0.9", "partial_auc<=0.5", "partial_auc<0.1"),
        (f"{SCORES} --score texture", "roc_auc_difference.low>=-1", "roc_auc_difference.low>=0"),
        (f"{SCORES} --score texture", "roc_auc_difference.pvalue<=1", "roc_auc_difference.pvalue<0.05"),
        (f"{SCORES} --at-sensitivity 0.9", "recall.high>=0.9", "recall.high>=0.91"),
        (f"{SCORES} --at-specificity 0.9", "fpr.low<=0.1", "fpr<=0.2"),
        (f"{SCORES} --at-ppv 0.8 --bound lower", "ppv.low>=0.8", "recall.low>=0.5"),
        (f"{SCORES} --at-positive-rate 0.3 --bound upper", "positive_rate<=0.3", "positive_rate>=0.1"),
    ],
)
def test_a_requirement_that_cannot_fail_is_refused(run, monkeypatch, command, foregone, open_):
    monkeypatch.chdir(twins.WDBC.parent)
    result = run(command, "--require", foregone, status=2)
    assert "cannot fail" in result.stderr
    assert not result.stdout
    run(command, "--require", open_)


def test_a_goal_can_be_required_where_it_may_be_missed():
    y, scores = twins.sample(2, 400)
    goal = {"at_sensitivity": 0.8, "bound": "lower", "require": "recall.low>=0.8"}
    assert br.evaluate(y, scores, by=np.arange(400) % 2, **goal)
    assert [note.group for note in br.evaluate(y, scores, by=np.arange(400) < 10, **goal).failures] == ["True"]


@pytest.mark.parametrize("seed", [2, 4, 6])
def test_a_chosen_cut_off_is_judged_as_corrected(seed):
    y, scores = twins.sample(seed, 120)
    amounts = {"miss_cost": np.full(120, 50), "alert_cost": 2}
    table = br.from_scores(y, scores, miss_cost=amounts["miss_cost"]).at_prevalence(0.1).best_threshold()
    for measure, sign, of in (
        ("ppv", ">=", attrgetter("ppv")),
        ("youden", ">=", attrgetter("youden")),
        ("expected_fp", "<=", lambda each: each.expected_counts().fp),
        ("expected_cost", "<=", lambda each: each.expected_costs(alert_cost=2).cost.value),
    ):
        apparent, corrected = of(table), of(table.optimism_corrected())
        for limit, passes in (((apparent + corrected) / 2, False), (corrected, True)):
            wanted = f"{measure}{sign}{limit}"
            found = br.evaluate(y, scores, prevalences=[0.1], criterion="youden", require=wanted, **amounts)
            assert found.passed == passes, wanted


def test_a_goal_that_was_only_just_met_fails(run, monkeypatch):
    monkeypatch.chdir(twins.WDBC.parent)
    assert "fails" in run(SCORES, "--prevalence 1% --at-ppv 0.5 --require ppv>=0.5", status=1).stderr


def test_what_nothing_corrects_is_not_judged():
    with pytest.raises(br.InputError, match="nothing corrects"):
        br.evaluate([1, 0, 0], [3, 2, 1], require="recall>=0.9")
    found = br.evaluate([1, 1, 0, 0, 1, 0, 0], [9, 8, 1, 2, 7, 3, 4], by=list("aaaabbb"), require="recall>=0.5")
    assert [(note.group, "undefined" in note.message) for note in found.failures] == [("b", True)]


def test_indeterminate_results_are_judged_at_every_prevalence():
    y, results = [1] * 10 + [0] * 10, [1] * 9 + ["?"] + [1] + [0] * 9
    options = {"indeterminate": "?", "prevalences": [0.5, 0.01], "require": "ppv_with_indeterminate>=0.5"}
    assert [note.prevalence for note in br.evaluate(y, list(map(str, results)), **options).failures] == [0.01]
    assert not br.evaluate(y, list(map(str, results)), **options | {"require": "expected_indeterminate<=100"})


def day(name, tp, fn, fp, tn):
    cells = {"fraud": [1, 1, 0, 0], "score": [1.0, 0.0, 1.0, 0.0], "rows": [tp, fn, fp, tn]}
    return pl.DataFrame(cells).with_columns(day=pl.lit(name), amount=53.0)


@pytest.fixture
def watch(run, tmp_path):
    """The same model on a usual day, on one with few frauds and on one with many."""
    days = day("usual", 115, 85, 100, 99_700), day("few", 23, 17, 100, 99_860), day("many", 230, 170, 99, 99_501)
    pl.concat(days).write_parquet(file := tmp_path / "days.parquet")
    curve = br.from_scores("fraud", "score", data=days[0], frequency="rows")
    curve.at_prevalence(0.002).at_threshold(1).save(decision := tmp_path / "decision.json")
    return partial(run, "evaluate", file, "--label fraud --frequency rows --by day --decision", decision)


def failed(result):
    return [(each["group"], each["prevalence"]) for each in json.loads(result.stdout)["failures"]]


@pytest.mark.parametrize("stream", ["--stream", "--no-stream"])
def test_new_data_are_judged_as_they_happened(watch, stream):
    result = watch(stream, "--require ppv>=0.4 --format json", status=1)
    assert failed(result) == [("few", 0.0004)]
    assert f"it is {23 / 123:.6f}" in result.stderr
    assert failed(watch(stream, "--require prevalence<=0.003 --format json", status=1)) == [("many", 0.004)]
    watch(stream, "--require ppv>=0.4 --prevalence 0.2%")


def test_new_data_are_shown_as_they_happened(watch):
    assert re.search(r"^few +18\.7% ", watch().stdout, re.MULTILINE)
    assert {row["prevalence_source"] for row in json.loads(watch("--format json").stdout)["rows"]} == {"sample"}


def test_a_day_without_cases_shows_that_every_alert_was_false():
    data = pl.concat([day("2026-03-01", 23, 17, 100, 9860), day("2026-03-02", 0, 0, 100, 9900)])
    found = br.evaluate("fraud", "score", data=data, frequency="rows", by="day", threshold=1, require="ppv>=0.1")
    assert re.search(r"^2026-03-02 +0\.0% ", str(found), re.MULTILINE)
    assert [note.group for note in found.failures] == ["2026-03-02"]


def test_a_day_costs_what_it_cost(watch):
    money = "--miss-cost amount --alert-cost 5 --require expected_cost<=9000"
    result = watch(money, "--population 100000 --format json", status=1)
    assert failed(result) == [("many", 0.004)]
    assert f"it is {170 * 53 + (230 + 99) * 5}" in result.stderr
    assert "--population" in watch(money, status=2).stderr


def test_groups_are_judged_as_they_happened_without_a_decision():
    data = pl.concat([day("few", 23, 17, 100, 99_860), day("many", 230, 170, 99, 99_501)])
    judge = partial(br.evaluate, "fraud", "score", data=data, frequency="rows", by="day", threshold=1)
    assert [note.group for note in judge(require="ppv>=0.4").failures] == ["few"]
    # A difference is the model's, so it is taken at one prevalence.
    assert judge(require="ppv_difference>-0.01")
    with pytest.raises(br.InputError, match="only at one prevalence"):
        judge(require=["ppv>=0.1", "ppv_difference>-0.01"])


@pytest.mark.parametrize("stream", ["--stream", "--no-stream"])
def test_rows_cannot_hide_in_no_group(run, tmp_path, stream):
    def gate(days, *more, status):
        rows = {"y": [1, 0, 1, 0], "s": [2.0, 0, 2, 0], "day": pl.Series(days, dtype=pl.String)}
        pl.DataFrame(rows).write_parquet(file := tmp_path / "a.parquet")
        options = "--label y --score s --threshold 1 --by day --require recall>0.9"
        return run("evaluate", file, options, stream, *more, status=status).stderr

    assert "no group to judge" in gate([None] * 4, status=2)
    assert "no group to judge" in gate([None] * 4, "--nan-policy omit", status=2)
    assert "--nan-policy omit" in gate(["a", "a", None, None], status=2)
    gate(["a", "a", None, None], "--nan-policy omit", status=0)

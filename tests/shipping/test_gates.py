"""Requirements decide the exit status, at every prevalence asked for and in every group."""

import json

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
    with pytest.raises(br.InputError, match="require="):
        bool(br.evaluate([1, 0], [2, 1]).passed)

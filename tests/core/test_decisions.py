"""A stored decision flags the rows that the analysis did, and every version's file stays readable."""

import json
import math
from functools import reduce
from operator import getitem

import numpy as np
import pandas as pd
import polars as pl
import pytest
import twins

import baserate as br

# Never change this file: users hold others like it.
VERSION_1 = twins.ROOT / "tests" / "stored" / "decision_v1.json"
LABEL = "--label diagnosis --positive malignant"
POOLS = [
    np.array([-math.inf, -1e300, -0.0, 5e-324, 0.7, math.nextafter(0.7, 1), math.inf]),
    np.array([0.1, 0.3, 0.7, np.nextafter(np.float32(0.7), np.float32(1)), 0.9], np.float32),
    np.array([0.1, 0.2, 0.7, 0.9], np.float16),
    np.array([-(2**63), -1, 2**53, 2**53 + 1, 2**63 - 1]),
    np.array([0, 3, 200, 255], np.uint8),
    np.array([False, True]),
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "decision.json"


def assert_flags_the_same(table, y, scores, path):
    table.save(path)
    flagged = br.load(path).predict(scores)
    assert flagged.dtype == bool
    assert ((flagged & y).sum(), (flagged & ~y).sum()) == (table.counts.tp, table.counts.fp)


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("pool", POOLS, ids=lambda pool: pool.dtype.name)
def test_it_flags_the_rows_that_the_analysis_did(pool, lower, path):
    rng = np.random.default_rng(0)
    y, scores = rng.random(80) < 0.5, rng.choice(pool, 80)
    curve = br.from_scores(y, scores, lower_is_positive=lower)
    for table in (*map(curve.at_threshold, [*(1 * pool).tolist(), 0.7, 2.5, 1e300]), curve.best_threshold()):
        if not (table.flags_nobody and table.threshold in (math.inf, -math.inf)):
            assert_flags_the_same(table, y, scores, path)


def test_floats_are_compared_in_the_narrower_type(path):
    narrow = np.array([0.7, 0.6], np.float32)
    assert float(narrow[0]) < 0.7 < float(np.float32(0.1)) + 0.6
    for made_with in (narrow, np.array([0.7, 0.6])):
        br.from_scores([1, 0], made_with).at_threshold(0.7).save(path)
        for given in (narrow, [0.7, 0.6], pl.Series(narrow), pd.Series(narrow)):
            assert br.load(path).predict(given).tolist() == [True, False]


def test_grades(path):
    y, grades = np.array([1, 1, 0, 1, 0, 0], bool), ["2+", "1+", "1+", "2+", "-", "-"]
    assert_flags_the_same(br.from_scores(y, grades, order=["-", "1+", "2+"]).at_threshold("1+"), y, grades, path)
    assert br.load(path).threshold == "1+"
    with pytest.raises(br.InputError, match=r"3\+"):
        br.load(path).predict(["3+"])
    for lower, threshold in ((False, -math.inf), (True, math.inf)):
        curve = br.from_scores(y, grades, order=["-", "1+", "2+"], lower_is_positive=lower)
        assert_flags_the_same(curve.at_threshold(threshold), y, grades, path)


def test_a_corrected_table_stores_the_same_decision(path):
    table = br.from_scores(*twins.sample(2, 60)).best_threshold()
    table.save(path)
    plain = path.read_text()
    table.optimism_corrected().save(path)
    assert path.read_text() == plain


@pytest.mark.parametrize(
    "scores", [[1.0, None], [1.0, math.nan], pl.Series([1, None]), np.ma.array([1, 2], mask=[0, 1])]
)
def test_missing_scores_are_refused(scores):
    with pytest.raises(br.InputError, match="missing in 1 row"):
        br.load(VERSION_1).predict(scores)


def test_version_1_opens_whole():
    decision, stored = br.load(VERSION_1), json.loads(VERSION_1.read_text("utf-8"))
    assert (decision.score, decision.threshold, decision.lower_is_positive) == ("radius", 15.05, False)
    assert (decision.threshold_rule, decision.prevalence) == ("youden", 0.01)
    assert vars(decision.counts) == {"tp": 161, "fp": 11, "fn": 51, "tn": 346}
    assert decision.expected["ppv"].value < twins.ppv(161 / 212, 11 / 357, 0.01)
    for name, found in decision.expected.items():
        kept = [stored["expected"][name][key] for key in ("corrected", "low", "high", "method")]
        assert [found.value, found.low, found.high, found.method] == kept
    assert decision.predict([15.04, 15.05, 20]).tolist() == [False, True, True]


def test_what_is_written_is_version_1(run, path):
    run("evaluate", twins.WDBC, LABEL, "--score radius --criterion youden --prevalence 1% --save", path)
    ours, kept = (json.loads(each.read_text("utf-8")) for each in (path, VERSION_1))
    assert ours.keys() == kept.keys()
    for key in ("version", "score", "threshold", "rule", "counts"):
        assert ours[key] == kept[key]
    assert path.stat().st_size < 2000


def keys_of(document, above=()):
    for key, value in document.items():
        yield (*above, key)
        yield from keys_of(value, (*above, key)) if isinstance(value, dict) else ()


def test_every_damaged_field_is_refused(path):
    for *above, key in keys_of(json.loads(VERSION_1.read_text("utf-8"))):
        for wrong in (..., [[]], math.nan):
            document = json.loads(VERSION_1.read_text("utf-8"))
            holder = reduce(getitem, above, document)
            holder[key] = wrong
            if wrong is ...:
                del holder[key]
            path.write_text(json.dumps(document))
            with pytest.raises(br.InputError, match="not a stored decision" if key == "format" else key):
                br.load(path)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda text: text[:300], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: "[]", "not a stored decision"),
        (lambda text: text + " " * 2**20, "not a stored decision"),
        (lambda text: text.replace('"version": 1', '"version": 2, "new": 0'), "Upgrade"),
        (lambda text: text.replace('"threshold": 15.05', '"threshold": 15.05, "threshold": 1'), "twice"),
        (lambda text: text.replace('"threshold": 15.05', '"threshold": 15.05, "treshold": 1'), "treshold"),
        (lambda text: text.replace("15.05", '"15.05"'), "threshold"),
        (lambda text: text.replace("15.05", "1e999"), "threshold"),
        (lambda text: text.replace("false", '"false"', 1), "lower_is_positive"),
    ],
)
def test_a_damaged_file(change, said, path):
    path.write_text(change(VERSION_1.read_text("utf-8")))
    with pytest.raises(br.InputError, match=said):
        br.load(path)
    with pytest.raises(br.InputError, match="判定ルール"):
        br.load(path, language="ja")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_again(encoding, path):
    path.write_text(VERSION_1.read_text("utf-8"), encoding, newline="\r\n")
    assert br.load(path) == br.load(VERSION_1)


def test_it_is_judged_as_a_fixed_cut_off(run_json):
    for prevalence in ("", "--prevalence 5%"):
        found = run_json("evaluate", twins.WDBC, LABEL, prevalence, "--decision", VERSION_1)
        fixed = run_json("evaluate", twins.WDBC, LABEL, prevalence, "--score radius --threshold 15.05")
        assert found["rows"] == fixed["rows"]
    assert "a PPV of 17.1%" in next(note["message"] for note in found["notes"] if note["code"] == "decision")


def test_what_it_expects_is_corrected(path):
    table = br.from_scores(*twins.sample(2, 60)).at_prevalence(0.05).best_threshold()
    table.save(path)
    stored, corrected = json.loads(path.read_text())["expected"], table.optimism_corrected()
    assert corrected.ppv < table.ppv
    for name, found in br.load(path).expected.items():
        assert found.value == stored[name]["value"] == stored[name]["corrected"] == getattr(corrected, name)
    br.from_scores([1, 0, 0], [3, 2, 1]).best_threshold().save(path)
    assert math.isnan(br.load(path).expected["ppv"].value)


@pytest.mark.parametrize("options", ["", "--prevalence 0.1%", "--require recall>0.5"])
def test_the_default_rule_is_not_stored(run, path, options):
    table = path.with_suffix(".md")
    result = run("evaluate", twins.WDBC, LABEL, "--score radius", options, "--table", table, "--save", path, status=2)
    assert "--criterion youden" in result.stderr
    assert not path.exists()
    assert not table.exists()


@pytest.mark.parametrize(
    "rule",
    [
        *({"at_ppv": 0.8}, {"at_npv": 0.8}, {"at_positive_rate": 0.3}, {"criterion": "f1"}, {"cost_ratio": 3}),
        {"criterion": "closest", "cost_ratio": 3},
        {"miss_cost": np.full(200, 9), "alert_cost": 2},
    ],
)
@pytest.mark.parametrize("parts", [{}, {"by": np.arange(200) % 2}, {"derive_on": np.arange(200) < 120}])
def test_a_rule_that_moves_needs_a_stated_prevalence(path, rule, parts):
    rows = twins.sample(2, 200)
    with pytest.raises(br.InputError, match="state the prevalence"):
        br.evaluate(*rows, **rule, **parts).save(path)
    assert not path.exists()
    br.evaluate(*rows, **rule, **parts, prevalences=[0.3]).save(path)
    assert json.loads(path.read_text())["rule"]["prevalence"] == 0.3


def test_every_way_to_store_needs_them(run, path):
    y, scores = twins.sample(2, 200)
    curve = br.from_scores(y, scores)
    for table in (curve.at_ppv(0.8), curve.at_ppv(0.8).at_prevalence(0.01)):
        with pytest.raises(br.InputError, match="有病率を明示"):
            table.save(path, language="ja")
    with pytest.raises(br.InputError, match="rule that you named"):
        br.evaluate(y, scores, derive_on=np.arange(200) < 120).save(path)
    said = run("evaluate", twins.WDBC, LABEL, "--score radius --at-ppv 0.8 --save", path, status=2).stderr
    assert "--prevalence" in said
    assert not path.exists()
    # Nothing moves in these, or the prevalence is stated, or the test has only one cut-off.
    curve.at_sensitivity(0.8).save(path)
    curve.at_prevalence(curve.prevalence).at_ppv(0.8).save(path)
    br.evaluate(y, scores > 0).save(path)


def test_it_keeps_its_direction(run, run_json, path):
    options = "--score radius --lower-is-positive radius --threshold 13"
    run("evaluate", twins.WDBC, "--label diagnosis --positive benign", options, "--save", path)
    found, expected = (
        run_json("evaluate", twins.WDBC, "--label diagnosis --positive benign", *each)["rows"]
        for each in (["--decision", path], [options])
    )
    assert found == expected


def test_another_score_gets_a_note(run):
    assert "'texture'" in run("evaluate", twins.WDBC, LABEL, "--score texture --decision", VERSION_1).stderr


@pytest.mark.parametrize("option", ["--threshold 3", "--at-ppv 0.5", "--lower-is-positive radius"])
def test_nothing_overrides_it(run, option):
    assert option.split()[0] in run("evaluate", twins.WDBC, LABEL, option, "--decision", VERSION_1, status=2).stderr


def test_what_cannot_be_stored(run, path):
    with pytest.raises(br.InputError, match="no cut-off"):
        br.from_binormal(roc_auc=0.8).at_threshold(1).save(path)
    for options in ("--score texture", "--prevalence 1% --prevalence 2%"):
        assert (
            "one score"
            in run("evaluate", twins.WDBC, LABEL, "--score radius", options, "--save", path, status=2).stderr
        )
    run("evaluate", twins.WDBC, LABEL, "--score radius --require ppv>0.99 --save", path, status=1)
    assert "--save" in run("evaluate", twins.WDBC, LABEL, "--score radius --agreement --save", path, status=2).stderr
    assert not path.exists()


@pytest.mark.parametrize(
    "rule", ["--criterion youden", "--cost-ratio 1", "--at-sensitivity 0.9", "--at-specificity 0.9", "--threshold 15"]
)
def test_an_inverted_score_does_not_replace_a_good_decision(run, path, rule):
    path.write_bytes(VERSION_1.read_bytes())
    options = "--score radius --lower-is-positive radius --prevalence 1%", rule, "--table", path.with_suffix(".md")
    assert "--lower-is-positive" in run("evaluate", twins.WDBC, LABEL, *options, "--save", path, status=2).stderr
    assert (path.read_bytes(), list(path.parent.iterdir())) == (VERSION_1.read_bytes(), [path])


def test_one_score_gives_one_answer():
    decision = br.load(VERSION_1)
    given = [15.05, 15.04, 16, np.float32(15.05), np.array(3.5), "20"]
    assert [decision.predict(each) for each in given] == [True, False, True, True, False, True]
    assert all(type(decision.predict(each)) is bool for each in given)
    for missing in (None, math.nan):
        with pytest.raises(br.InputError, match="missing"):
            decision.predict(missing)


def test_flagging_nobody_is_not_stored_but_such_a_file_opens(path):
    with pytest.raises(br.InputError, match="flags nobody"):
        br.from_scores([0, 1], [math.inf, 1]).at_prevalence(0.5).at_positive_rate(0.1).save(path)
    path.write_text(json.dumps(json.loads(VERSION_1.read_text("utf-8")) | {"threshold": None}))
    assert br.load(path).predict([math.inf, 1]).tolist() == [False, False]
    with pytest.raises(br.InputError, match="flags nobody"):
        br.evaluate([0, 1], [math.inf, 1], decision=path)

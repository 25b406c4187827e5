"""Two tests together. Coverage itself is measured in benchmarks/clinic.py."""

import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.optimize import linprog
from twins import WDBC

import baserate as br

RULES = {"and": np.logical_and, "or": np.logical_or}


def sample(seed, n=300):
    rng = np.random.default_rng(seed)
    y, shared = np.arange(n) % 3 == 0, rng.standard_normal(n)
    first, second = (shared + rng.standard_normal(n) + 2 * y > 0.8 for _ in range(2))
    return y, first, second, rng


def people(found):
    return {(row["stage"], row["measure"]): row["value"] for row in found.programme(1000).to_dicts()}


def test_the_reference_pair(shared):
    both = br.compare("d", ["y1", "y2"], data=shared / "reference/data/paired.csv", frequency="n")
    found = both.combined("and").at_prevalence(0.01)
    assert (found.counts.tp, found.counts.fp) == (319, 31)
    assert (round(found.ppv, 3), round(found.if_independent.ppv, 3)) == (0.057, 0.093)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("design", ["plain", "sample_weight", "frequency", "cluster"])
def test_the_same_subjects_give_the_table_of_their_joint_result(rule, design):
    y, first, second, rng = sample(0)
    options = {} if design == "plain" else {design: rng.integers(1, 30 if design == "cluster" else 4, len(y))}
    found = br.compare(y, {"a": first, "b": second}, **options).combined(rule)
    twin = br.from_predictions(y, RULES[rule](first, second), **options)
    assert found.counts == twin.counts
    for ours, theirs in ((found, twin), (found.at_prevalence(0.01), twin.at_prevalence(0.01))):
        assert ours.interval("ppv").low == pytest.approx(theirs.interval("ppv").low)
    assert found.worst_case.ppv == found.ppv


@pytest.mark.parametrize("rule", RULES)
def test_the_programme_counts_the_people_at_each_stage(rule):
    y, first, second, _ = sample(1)
    weights = np.where(y, 50 / y.sum(), 950 / (~y).sum())
    found = people(br.compare(y, {"a": first, "b": second}).at_prevalence(0.05).combined(rule))
    sent, final = first == (rule == "and"), RULES[rule](first, second)
    for stage, took, result in (("first", y | ~y, first), ("second", sent, second), ("both", y | ~y, final)):
        cells = {"tp": y & result, "fp": ~y & result, "fn": y & ~result, "tn": ~y & ~result}
        for cell, rows in cells.items():
            assert found[stage, f"expected_{cell}"] == pytest.approx(weights[took & rows].sum())
    assert found["second", "expected_tests"] == pytest.approx(weights[sent].sum())
    assert found["both", "tests_per_case"] == pytest.approx((1000 + weights[sent].sum()) / weights[y & final].sum())


@pytest.mark.parametrize("rule", RULES)
def test_only_those_who_are_sent_on_need_the_second_test(rule):
    y, first, second, rng = sample(2)
    sent = first == (rule == "and")

    def combined(has):
        return br.compare(y, {"a": first, "b": np.where(has, second, np.nan)}, nan_policy="omit").combined(rule)

    records = combined(sent)
    assert records.counts == br.from_predictions(y, RULES[rule](first, second)).counts
    with pytest.raises(br.InputError, match="own rates are unknown"):
        records.if_independent  # noqa: B018
    has = sent & (rng.random(len(y)) < 0.7)
    gaps = combined(has)
    settled = first[y].mean() if rule == "or" else 0
    assert gaps.sensitivity == pytest.approx(settled + sent[y].mean() * second[y & has].mean())
    assert f"{(sent & ~has).sum()} rows" in next(n.message for n in gaps.notes if n.code == "second_test_missing")


def test_scores_need_cut_offs_and_three_need_naming():
    data = {"data": WDBC, "pos_label": "malignant"}
    with pytest.raises(br.InputError, match="cut-off for 'texture'"):
        br.compare("diagnosis", ["radius", "texture"], threshold={"radius": 15}, **data).combined("and")
    three = br.compare("diagnosis", ["radius", "texture", "concavity"], threshold={"radius": 15, "texture": 20}, **data)
    with pytest.raises(br.InputError, match="Choose from"):
        three.combined("and")
    assert three.combined("or", "texture", "radius").counts == three.combined("or", "radius", "texture").counts


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("seed", range(8))
def test_separate_studies_span_every_joint_table(rule, seed):
    (se1, sp1), (se2, sp2) = rates = np.random.default_rng(seed).uniform(0.3, 1, (2, 2)).round(2).tolist()
    found = br.combine(*(br.from_rates(sensitivity=se, specificity=sp) for se, sp in rates), rule=rule)
    flagged = np.array([1, 0, 0, 0] if rule == "and" else [1, 1, 1, 0])
    margins = [[1, 1, 0, 0], [1, 0, 1, 0], [1, 1, 1, 1]]
    for name, a, b, sign in (("sensitivity", se1, se2, 1), ("fpr", 1 - sp1, 1 - sp2, -1)):
        assert getattr(found, name) == pytest.approx(flagged @ np.outer([a, 1 - a], [b, 1 - b]).ravel())
        for case, way in ((found.worst_case, sign), (found.best_case, -sign)):
            assert getattr(case, name) == pytest.approx(way * linprog(way * flagged, A_eq=margins, b_eq=[a, b, 1]).fun)
    assert [note.code for note in found.notes] == ["assumes_independence"]
    with pytest.raises(br.InputError, match="no counts"):
        found.interval("sensitivity")


def test_a_second_test_that_passes_everybody_changes_nothing():
    test = br.from_counts(tp=45, fp=10, fn=5, tn=190).at_prevalence(0.02)
    found = br.combine(test, br.from_rates(sensitivity=1, specificity=0), rule="and")
    for name in ("sensitivity", "fpr", "ppv", "npv", "lr_pos", "accuracy"):
        for each in (found, found.worst_case, pickle.loads(pickle.dumps(found))):
            ours, theirs = each.interval(name), test.interval(name)
            assert (ours.value, ours.low, ours.high) == pytest.approx((theirs.value, theirs.low, theirs.high))


def test_one_test_taken_twice_has_one_sampling_error():
    test = br.from_counts(tp=45, fp=10, fn=5, tn=190)
    assert br.combine(test, test, rule="and").interval("fpr").low == pytest.approx(test.interval("fpr").low ** 2)


def test_what_cannot_be_combined():
    test = br.from_counts(tp=45, fp=10, fn=5, tn=190)
    for first, second, message in (
        (test, br.from_binormal(roc_auc=0.8), "must be one test"),
        (test.at_prevalence(0.1), test.at_prevalence(0.2), "a programme has one"),
        (test, br.from_counts(tp=4, fn=1, fp=0, tn=0), "needs both rates"),
    ):
        with pytest.raises(br.InputError, match=message):
            br.combine(first, second, rule="and")
    y, first, second, _ = sample(3)
    curves = br.compare(y, {"a": first, "b": second}).curves
    with pytest.raises(br.InputError, match=r"same subjects.*compare\(\).combined"):
        br.combine(*(curve.at_threshold(1) for curve in curves.values()), rule="and")


def test_every_output_takes_a_combination(tmp_path):
    tests = br.from_counts(tp=45, fp=10, fn=5, tn=190), br.from_counts(tp=90, fp=40, fn=10, tn=160)
    found = br.combine(*tests, rule="and").at_prevalence(0.01)
    br.write_table(found, tmp_path / "a.md")
    assert "err independently" in (tmp_path / "a.md").read_text()
    br.report(found, tmp_path / "a.html")
    ax = br.plot.combined(found, ax=Figure().subplots())
    for line, case in zip(ax.lines, (found, found.worst_case, found.best_case, tests[0]), strict=False):
        x, y = line.get_xydata()[100]
        assert y == pytest.approx(case.at_prevalence(x).ppv)


def test_the_command(run, run_json, tmp_path):
    tests = "--first sensitivity=90%,specificity=80% --second sensitivity=0.95,specificity=0.9 --rule and"
    rows = run_json("combine", tests, "--prevalence 1%")["rows"]
    assert {row["test"]: row["value"] for row in rows if row["measure"] == "ppv"} == pytest.approx(
        {"combined": 85.5 / 283.5, "worst_case": 85 / 1075, "best_case": 1, "first": 90 / 2070}
    )
    assert len({tuple(row) for row in rows}) == 1
    assert "7.9% to 100.0%" in run("combine", tests, "--prevalence 1%").stdout
    assert "2次検査" in run("combine", tests, "--prevalence 1% --language ja --plot", tmp_path / "a.png").stdout
    assert "give --prevalence" in run("combine", tests).stdout
    assert "two rates or its four cells" in run("combine --first 0.9,0.8 --second 1 --rule or", status=2).stderr
    assert "In --first" in run("combine --first tp=-1,fp=1,fn=1,tn=1 --second 1 --rule or", status=2).stderr
    assert "--score twice" in run("combine", WDBC, "--label diagnosis --score radius --rule or", status=2).stderr


def test_a_programme_given_in_the_wrong_order_is_refused():
    y, first, second, _ = sample(2)
    records = {"confirm": np.where(first, second, np.nan), "screen": first}
    with pytest.raises(br.InputError, match="'screen' seems to be the first test"):
        br.compare(y, records, nan_policy="omit").combined("and")


def test_independence_is_not_worked_out_from_a_second_test_that_many_lack():
    y, first, second, rng = sample(3)
    lacking = first & (rng.random(len(y)) < 0.3)
    found = br.compare(y, {"a": first, "b": np.where(lacking, np.nan, second)}, nan_policy="omit").combined("and")
    with pytest.raises(br.InputError, match="own rates are unknown"):
        _ = found.if_independent
    kept = y & first & ~lacking
    assert found.sensitivity == pytest.approx(first[y].mean() * second[kept].mean())


def test_a_combination_can_be_combined_again():
    a, b, c = (br.from_rates(sensitivity=se, specificity=sp) for se, sp in ((0.9, 0.8), (0.8, 0.7), (0.95, 0.9)))
    found = br.combine(br.combine(a, b, rule="or"), c, rule="and")
    assert (found.sensitivity, found.fpr) == pytest.approx(((1 - 0.1 * 0.2) * 0.95, (1 - 0.8 * 0.7) * 0.1))
    # At worst the first two miss the same cases, and the third misses others.
    assert (found.worst_case.sensitivity, found.worst_case.fpr) == pytest.approx((0.9 - 0.05, 0.1))
    assert (found.best_case.sensitivity, found.best_case.fpr) == pytest.approx((0.95, 0))
    assert [note.code for note in found.notes] == ["assumes_independence", "nested_combination"]


def test_a_combination_is_a_test_like_any_other(tmp_path):
    first, second = br.from_counts(tp=90, fn=10, fp=40, tn=160), br.from_counts(tp=76, fn=4, fp=30, tn=270)
    both, other = br.combine(first, second, rule="and"), br.from_counts(tp=35, fn=15, fp=4, tn=96)
    gap, ours, theirs = br.difference("sensitivity", both, other), *(x.interval("sensitivity") for x in (both, other))
    assert gap.value == pytest.approx(0.9 * 0.95 - 0.7)
    assert gap.value - gap.low == pytest.approx(np.hypot(ours.value - ours.low, theirs.high - theirs.value))
    found = br.estimate_prevalence(both, tested_positive=1035, tested=10_000)
    known = br.estimate_prevalence(
        br.from_rates(sensitivity=0.855, specificity=0.98), tested_positive=1035, tested=10_000
    )
    assert found.value == pytest.approx(0.1)
    assert found.interval().low < known.interval().low - 0.005
    assert [note.code for note in found.notes] == ["assumes_independence"]
    assert both.at_prevalence(found).interval("ppv").low < both.at_prevalence(0.1).interval("ppv").low
    three = br.combine(other, both, rule="or").at_prevalence(0.1)
    assert three.post_test().to_dicts()[0]["post_test_probability"] == pytest.approx(three.ppv)
    assert three.interval("sensitivity").low < 1 - 0.3 * 0.145 < three.interval("sensitivity").high
    br.write_table(three, tmp_path / "t.docx")
    br.report(three, tmp_path / "r.html")
    assert br.plot.fagan(three).lines


def test_a_combination_against_its_own_first_test_counts_that_study_once():
    first, second = br.from_counts(tp=90, fn=10, fp=40, tn=160), br.from_counts(tp=45, fn=5, fp=3, tn=57)
    gap = br.difference("specificity", br.combine(first, second, rule="and"), first)
    assert (gap.n_positive, gap.n_negative) == (150, 260)
    assert "shared_test" in [note.code for note in gap.notes]

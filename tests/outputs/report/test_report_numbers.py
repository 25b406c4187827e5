"""Whatever the controls are set to, the page's numbers are the library's."""

import math

import numpy as np
import pytest
from report_pages import assert_same, scored
from scipy import stats

import baserate as br
from baserate._core.analysis.from_results import analyse
from baserate._core.analysis.question import Question
from baserate._core.base_rate import BaseRate
from baserate._core.evidence.rules import goal_rule
from baserate._outputs.figures import charts
from baserate._outputs.tables.paper import in_print
from baserate._wording import numbers

SURVEY = br.Prevalence(cases=10, total=1000)


def test_number_formats_are_pythons(visit):
    rng = np.random.default_rng(0)
    spread = 10 ** rng.uniform(-12, 8, 400)
    ties = [0.0625, 0.3125, 0.125, 0.25, 10.25, 100.5, 101.5, 1000.5, 0.9995, 0.9996, 0.00095, 9.9996, 99.96, 999.96]
    values = [0.0, 1.0, 1e-6, 1e-8, 1e-4, 1e22, math.inf, -math.inf, math.nan, *ties, *spread, *-spread[:50]]
    values = list(map(float, [*values, *(1 - spread[spread < 1]), *np.arange(2001) / 2000]))
    page = visit(br.from_rates(sensitivity=0.9, specificity=0.8))
    for name in ("number", "percent", "count", "whole", "pvalue"):
        inputs = [x for x in values if name not in ("percent", "pvalue") or not 1 < abs(x) < math.inf]
        found = page.tab.evaluate("([name, xs]) => xs.map(x => Numbers[name](x))", [name, inputs])
        assert found == [in_print(getattr(numbers, name)(x)) for x in inputs]
    shares = [x for x in values if not abs(x) > 1]
    triples = [[b, a, c] for a, b, c in np.sort(rng.choice(shares, (500, 3))).tolist()]
    triples += [[0.0, 0.0, 0.003], [1.0, 0.9991, 1.0], [math.inf, 12.0, math.inf], [0.5, math.nan, math.nan]]
    for style in numbers.STYLES:
        found = page.tab.evaluate("([style, all]) => all.map(each => Numbers.estimate(each, style))", [style, triples])
        assert found == [list(map(in_print, numbers.estimate(*each, style))) for each in triples]


def test_rates_follow_every_control(visit):
    page = visit(br.from_rates(sensitivity=0.9, specificity=0.8))
    assert page.text("#sentence") == "Of 10,000 people tested, 2,070 test positive, and 90 of those have the condition."
    page.tab.fill("#sensitivity-slider", "731")
    page.type("specificity", "99.96%")
    page.type("prevalence", "3/7000")
    page.type("population", "250,000")
    rates = {"sensitivity": 0.731, "specificity": 0.9996, "prevalence": 3 / 7000}
    page.agrees_with(br.from_rates(**rates), 250_000)
    areas, curve = {r["measure"]: r["value"] for r in page.records("moving", "fixed")}, br.from_binormal(**rates)
    assert areas["roc_auc"] == pytest.approx(curve.roc_auc, rel=1e-10)
    assert areas["average_precision"] == pytest.approx(curve.average_precision, rel=1e-9)
    page.drawn()
    assert "not data" in page.text("#roc-remarks")
    for sensitivity, specificity in ((0.3, 0.7), (0, 1), (1, 1)):
        page.type("sensitivity", f"{sensitivity:.0%}")
        page.type("specificity", f"{specificity:.0%}")
        page.agrees_with(br.from_rates(sensitivity=sensitivity, specificity=specificity, prevalence=3 / 7000), 250_000)
    page.drawn()
    assert "No curve can be assumed" in page.text("#pr-remarks")


@pytest.mark.parametrize(
    ("cells", "method"),
    [
        ((26, 14, 15, 58), None),
        ((12, 0, 29, 72), None),
        ((0, 0, 9, 30), None),
        ((12, 0, 29, 72), ["wilson", "adjusted_logit", "log"]),
        ((26, 14, 15, 58), "logit"),
    ],
)
def test_counts_at_each_kind_of_prevalence(visit, cells, method):
    matrix = br.from_counts(**dict(zip(("tp", "fp", "fn", "tn"), cells, strict=True)))
    options = {"method": method, "confidence_level": 0.9}
    page = visit(matrix, prevalences=[SURVEY], **options)
    page.agrees_with(matrix.at_prevalence(SURVEY), **options)
    page.tab.click("#prevalence-chips button")
    page.agrees_with(matrix, **options)
    for text, prevalence in (("1%", 0.01), ("0.000037", 3.7e-5), ("0", 0), ("100%", 1)):
        page.type("prevalence", text)
        there = matrix.at_prevalence(prevalence)
        page.agrees_with(there, **options)
        for note in there.summary().notes:
            assert note.code != "undefined" or note.message in page.text("#notes")


def test_a_table_with_one_class(visit):
    matrix = br.from_counts(tp=8, fp=0, fn=2, tn=0)
    page = visit(matrix)
    page.agrees_with(matrix)
    page.type("prevalence", "1%")
    page.agrees_with(matrix.at_prevalence(0.01))
    assert "lacks one of the two classes" in page.text("#sentence")


@pytest.mark.parametrize("weighted", [False, True])
def test_scores_at_chosen_and_other_thresholds(visit, weighted):
    y, score = scored()
    weights = np.random.default_rng(2).uniform(0.5, 4, len(y)) if weighted else None
    curve = br.from_scores(y, -score if weighted else score, sample_weight=weights, lower_is_positive=weighted)
    page, best = visit(curve, prevalences=[0.004, SURVEY]), curve.best_threshold()

    def everywhere(matrix):
        for chip, prevalence in ((0, None), (1, 0.004), (2, SURVEY)):
            page.tab.click(f"#prevalence-chips button >> nth={chip}")
            page.agrees_with(matrix if prevalence is None else matrix.at_prevalence(prevalence))
        page.tab.fill("#prevalence-slider", "-1.32")
        page.agrees_with(matrix.at_prevalence(0.05))

    page.areas_agree_with(curve.at_prevalence(0.004))
    assert curve.at_prevalence(0.004).notes[0].message in page.text("#moving-remarks")
    everywhere(best)
    page.areas_agree_with(curve.at_prevalence(0.05))
    corrected = {r["measure"]: r["value"] for r in page.records("moving") if r["estimate"] == "corrected"}
    assert corrected["ppv"] == pytest.approx(best.optimism_corrected().at_prevalence(0.05).ppv)
    for row in ("0", "30", page.tab.get_attribute("#threshold-slider", "max")):
        page.tab.fill("#threshold-slider", row)
        matrix = curve.at_threshold(page.threshold())
        everywhere(matrix) if row == "30" else page.agrees_with(matrix.at_prevalence(0.05))
    assert "treated as fixed in advance" in page.text("#notes")


def test_an_area_between_stops_is_not_guessed(visit):
    page = visit(br.from_scores(*scored(40)), "#prevalence=0.0123", confidence_level=None)
    assert ["average precision", "not computed"] in [row[:2] for row in page.rows("moving")]
    assert "cannot resolve" in page.text("#moving-remarks")
    assert "Too few negatives" in page.text("#pr-warning")
    assert not any(record.get("method") for record in page.records("moving", "fixed"))


def test_a_prevalence_estimated_with_the_same_test(visit):
    curve = br.from_scores(*scored(80))
    test = curve.at_threshold(float(curve.points().to_dicts()[30]["threshold"]))
    estimated = br.estimate_prevalence(test, tested_positive=400, tested=1000)
    page = visit(curve, prevalences=[estimated], all_thresholds=True)
    for threshold in (test.threshold, 1.5):
        page.type("threshold", threshold)
        page.agrees_with(curve.at_threshold(page.threshold()).at_prevalence(estimated))


def test_large_integers_stay_apart(visit):
    big = 2**62
    curve = br.from_scores([0, 0, 1, 0, 1, 1], np.arange(6) + big)
    page = visit(curve, threshold=big + 1, all_thresholds=True)
    page.type("threshold", big + 3)
    assert f"≥ {big + 3}" in page.text("#context")
    page.agrees_with(curve.at_threshold(big + 3))
    assert page.csv("matrix")[0]["threshold"] == str(big + 3)


def test_censored_values_keep_their_wording(visit, tmp_path):
    path = tmp_path / "lab.csv"
    path.write_text("ill,level\n0,<0.5\n0,<0.5\n1,0.7\n0,0.9\n1,2\n1,>50\n")
    page = visit(br.from_scores("ill", "level", data=path), confidence_level=None, all_thresholds=True)
    page.type("threshold", 50)
    assert page.text("[data-measure=sensitivity] .value") == "33.3%"
    for unknowable in (60, 0.3):
        page.type("threshold", unknowable)
        assert "does not hold" in page.text("#threshold-problem")
    page.type("threshold", 60)
    page.tab.click("#threshold-chips button")
    assert "recorded as '>50'" in page.text("#context")


def test_streamed_scores_offer_only_counted_thresholds(visit, tmp_path):
    import polars

    y, score = scored(60)
    polars.DataFrame({"y": y, "s": score}).write_parquet(tmp_path / "rows.parquet")
    curve = br.from_scores("y", "s", data=tmp_path / "rows.parquet", stream=True, thresholds=[-0.505])
    page = visit(curve, all_thresholds=True)
    offered = page.tab.evaluate("DATA.groups[0].tests[0].cuts.thresholds")
    assert set(map(float, offered)) == {*score[y], -0.505, math.inf}
    page.type("threshold", -0.505)
    page.agrees_with(br.from_scores(y, score).at_threshold(-0.505))


def test_an_assumed_curve(visit):
    curve = br.from_binormal(roc_auc=0.93)
    page = visit(curve)
    page.areas_agree_with(curve.at_prevalence(0.01))
    page.type("threshold", 2)
    page.agrees_with(curve.at_threshold(2).at_prevalence(0.01))
    assert "assumed, not measured" in page.text("#notes")


def test_cut_offs_that_depend_on_the_prevalence(visit, tmp_path):
    rows = [0, 1, 1, 0, 1, 0, 1, 0, 0, 0], range(10, 0, -1)
    curve = br.from_scores(*rows)
    for goal in (0.65, 0.999):
        question = Question(rule=goal_rule("ppv", goal, "estimate"))
        found = analyse(curve, question, [0.001, 0.7], None)
        br.report(found, tmp_path / f"{goal}.html")
        page = visit(tmp_path / f"{goal}.html")
        assert "No cut-off gives" in page.text("#warnings")
        if goal == 0.65:
            page.agrees_with(curve.at_prevalence(0.7).at_ppv(goal).at_prevalence(0.001))
            page.tab.click("#threshold-chips button >> nth=1")
            page.agrees_with(curve.at_ppv(goal).at_prevalence(0.001))
        else:
            assert "Youden" in page.text("#context")


def test_scores_in_subgroups(visit):
    y, new = scored(60)
    old = np.round(new + np.random.default_rng(3).normal(size=60), 1)
    parts = {"young": slice(30), "old": slice(30, None)}
    groups = {name: br.compare(y[rows], {"new": new[rows], "old": old[rows]}) for name, rows in parts.items()}
    page = visit(groups, all_thresholds=True)
    page.tab.select_option("#group", "old")
    page.tab.select_option("#score", "old")
    page.tab.fill("#prevalence-slider", "-1")
    page.type("threshold", 1)
    threshold, there = page.threshold(), groups["old"].at_prevalence(0.1)
    page.agrees_with(there.curves["old"].at_threshold(threshold))
    for record in page.records("differences"):
        difference = there.difference(record["measure"], "new", "old")
        assert_same(record, vars(difference))
        assert record["pvalue"] == pytest.approx(difference.pvalue)
    ppvs = [record for record in page.records("subgroups") if record["measure"] == "ppv"]
    assert [record["group"] for record in ppvs] == list(groups)
    for record in ppvs:
        curve = groups[record["group"]].curves["old"].at_prevalence(0.1)
        assert_same(record, vars(curve.at_threshold(threshold).interval("ppv")))


@pytest.mark.full_size("GRID")
def test_calibration_follows_the_slider(visit):
    y, score = scored(60)
    curve = br.from_scores(y, 1 / (1 + np.exp(0.7 - score)))
    page = visit(curve, calibration=True, training_prevalence=0.5)
    page.tab.fill("#prevalence-slider", "-1.7")
    judged = curve.at_prevalence(0.02).calibration(training_prevalence=0.5)
    for record in page.records("calibration"):
        assert record["value"] == pytest.approx(getattr(judged, record["measure"]))
    page.drawn()
    line = page.lines("decision")[0]["y"]
    assert line == pytest.approx([row["net_benefit"] for row in judged.net_benefit().to_dicts()], rel=1e-6)
    assert judged.notes[0].message in page.text("#notes")
    page.type("prevalence", "1.23%")
    page.drawn()
    assert page.text("#sentence").startswith("Calibration was not computed at 1.23%")
    assert page.records("calibration") == []
    assert not any(page.tab.is_visible(f"#{card}-card") for card in ("reliability", "decision", "bins", "benefits"))
    assert "calibration" not in page.text("#methods").lower()
    page.tab.click("#lead-ways >> text=Go to 1.5%")
    slope = curve.at_prevalence(0.015).calibration(training_prevalence=0.5).slope
    assert page.text(".tile[data-measure=slope] .value") == f"{slope:.3f}"


def test_textbook_methods_at_other_thresholds(visit):
    curve, options = br.from_scores(*scored(40)), {"method": ["wilson", "adjusted_logit", "log"]}
    page = visit(curve, prevalences=[0.01], all_thresholds=True, **options)
    for threshold in (0.2, 9):
        page.type("threshold", threshold)
        page.agrees_with(curve.at_threshold(page.threshold()).at_prevalence(0.01), **options)


def test_a_prevalence_that_contradicts_the_test_gives_the_librarys_intervals(visit):
    test = br.from_counts(tp=90, fp=200, fn=10, tn=800)
    moved = test.at_prevalence(br.estimate_prevalence(test, tested_positive=10, tested=1000))
    assert math.isnan(moved.interval("accuracy").low)
    visit(moved).agrees_with(moved)


def test_groups_leave_the_whole_samples_intervals_as_they_are(visit):
    y, scores = scored()
    page = visit(br.evaluate(y, scores, by=np.arange(len(y)) % 2, threshold=0.5))
    assert "measured" in page.text("#context")
    page.agrees_with(br.from_scores(y, scores).at_threshold(0.5))


def test_a_group_with_one_class_shows_its_defined_rate(visit):
    y, scores = scored()
    group = np.where(~y & (np.arange(len(y)) < 40), "controls", "mixed")
    page = visit(br.evaluate(y, scores, by=group, threshold=0.5))
    page.tab.select_option("#group", "controls")
    cleared, rows = int((scores[group == "controls"] < 0.5).sum()), int((group == "controls").sum())
    low, high = stats.binomtest(cleared, rows).proportion_ci()
    records = {record["measure"]: record for record in page.records("fixed")}
    assert_same(records["specificity"], {"value": cleared / rows, "method": "exact", "low": low, "high": high})
    assert math.isnan(records["sensitivity"]["value"])


@pytest.mark.parametrize("design", ["shift", "spread", "lone", "unverified"])
def test_linked_rows_at_any_prevalence_and_threshold(visit, design):
    y, score = scored(240)
    ids, rng = np.arange(240) // 8, np.random.default_rng(0)
    score = (score + rng.normal(size=30)[ids] * (2 * y - 1 if design == "spread" else 1)).round(1)
    if design == "unverified":
        curve = br.from_scores(np.where((score > 1) | (rng.random(240) < 0.4), y, np.nan), score, unverified="reweight")
    else:
        curve = br.from_scores(y, score, cluster=np.where(y, 0, ids) if design == "lone" else ids)
    page = visit(curve, all_thresholds=True)
    page.agrees_with(curve.best_threshold())
    page.type("prevalence", "30%")
    page.agrees_with(curve.best_threshold().at_prevalence(0.3))
    page.type("threshold", 1.4)
    page.agrees_with(curve.at_threshold(1.4).at_prevalence(0.3))
    assert ("rows tested" in page.text("#sentence")) == (design != "unverified")


def test_indeterminate_results_are_among_the_tested(visit):
    y, score = scored()
    curve = br.from_scores(y, np.where(np.arange(len(y)) % np.where(y, 3, 10), score, -9), indeterminate=-9)
    page, matrix = visit(curve, prevalences=[0.004], threshold=0.5), curve.at_threshold(0.5)
    for chip, there in ((0, matrix), (1, matrix.at_prevalence(0.004))):
        page.tab.click(f"#prevalence-chips button >> nth={chip}")
        page.agrees_with(there)
    page.areas_agree_with(curve.at_prevalence(0.004))
    page.type("threshold", "1")
    page.agrees_with(curve.at_threshold(1).at_prevalence(0.004))
    assert page.rows("matrix")[2][0] == "indeterminate"
    assert page.text("[data-cell=total] b") == "10,000"
    measured = page.lines("pr")[0]
    assert measured["y"][-1] == pytest.approx(curve.at_threshold(score.min()).at_prevalence(0.004).ppv, rel=1e-5)


def test_the_top_of_an_unresolved_curve_is_dotted_as_in_the_figure(visit):
    y, score = scored()
    curve = br.from_scores(y, score)
    page = visit(curve, prevalences=[0.001])
    (drawn,) = charts.precision_recall(curve, [BaseRate.given(0.001)], None)
    measured, guessed, *_ = page.lines("pr")
    assert max(measured["y"]) < 0.1
    assert (guessed["dash"], guessed["y"]) == ("dot", pytest.approx(drawn.extrapolated.y, rel=1e-4))
    assert "extrapolated" in page.text("#pr-remarks")

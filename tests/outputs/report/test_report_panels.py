"""The cards for bands, two tests, pooled studies, classes and budgets hold the library's numbers."""

import numpy as np
import pytest
from report_pages import WDBC, assert_same, scored

import baserate as br


def column(page, key, panel=0):
    return [record[key] for record in page.records(f"panel{panel}")]


def test_bands_follow_the_slider(visit):
    y, score = scored()
    page = visit(br.from_scores(y, score), strata=[0, 1])
    page.type("prevalence", "5.1%")
    band = np.digitize(score, [0, 1])
    ill, well = (weight * np.bincount(band[rows]) / rows.sum() for weight, rows in ((0.051, y), (0.949, ~y)))
    assert sorted(column(page, "post_test_probability")) == pytest.approx(sorted(ill / (ill + well)))
    assert page.tab.locator(".tile .value").last.text_content() == f"{(ill / (ill + well))[-1]:.1%}"
    assert "Youden" not in page.text(".page")
    assert page.tab.is_hidden("#threshold-control")


def test_grades_are_typed_by_name(visit):
    y, score = scored()
    order = ["none", "mild", "severe"]
    curve = br.from_scores(y, np.array(order)[np.digitize(score, [0, 1])], order=order)
    page = visit(curve)
    assert len(page.records("panel0")) == 3
    page.type("threshold", "Mild")
    page.agrees_with(curve.at_threshold("mild"))
    page.type("threshold", "1")
    assert "none, mild, severe" in page.text("#threshold-problem")


def test_a_grey_zone(visit):
    zone = br.from_scores(*scored()).at_prevalence(0.1).grey_zone(sensitivity=0.95, specificity=0.95)
    page = visit(zone)
    for key in ("share", "post_test_probability_high"):
        assert column(page, key) == pytest.approx([row[key] for row in zone.post_test().to_dicts()])
    assert "After a result that rules out" in page.text("#sentence")
    assert page.tab.locator("#matrix-card").count() == 0


@pytest.mark.parametrize(("rule", "name"), [("and", "a and b, both positive"), ("or", "a or b, either positive")])
def test_two_tests(visit, rule, name):
    y, score = scored()
    noisy = score + np.random.default_rng(0).normal(size=len(y))
    both = br.compare(y, {"a": score > 0.5, "b": noisy > 0.5}).combined(rule)
    page = visit(both)
    page.type("prevalence", "2%")
    page.agrees_with(both.at_prevalence(0.02))
    assert page.text("#matrix-about").startswith(name)
    stages = [record["value"] for record in page.records("panel0") if record["stage"]]
    assert stages == pytest.approx([row["value"] for row in both.at_prevalence(0.02).programme(10_000).to_dicts()])
    assert "binormal" not in page.text("#methods")


def test_separate_tests_state_their_assumption(visit):
    tests = br.from_counts(tp=26, fp=14, fn=15, tn=58), br.from_counts(tp=40, fp=4, fn=5, tn=90)
    both = br.combine(*tests, rule="and").at_prevalence(0.01)
    page = visit(both)
    page.agrees_with(both)
    assert "err independently" in page.text("#warnings")
    assert "if they err independently" in page.text("#matrix-about")


@pytest.mark.full_size("GRID")
def test_pooled_studies_put_a_new_setting_first(visit):
    pooled = br.pool(WDBC.with_name("studies.csv"))
    page = visit(pooled)
    for prevalence, names in ((0.07, ("ppv", "accuracy", "sensitivity", "lr_pos")), (0.077, ("ppv", "npv"))):
        page.type("prevalence", prevalence)
        records = {record["measure"]: record for record in page.records("moving", "fixed")}
        for name in names:
            assert_same(records[name], vars(pooled.at_prevalence(prevalence).interval(name)))
        assert ("not computed" in page.text("#moving-remarks")) == ("accuracy" not in names)
    new = pooled.at_prevalence(0.077).prediction_interval("ppv")
    assert page.text(".tile[data-measure=ppv] .range") == f"a new setting: {new.low:.1%} to {new.high:.1%}"
    assert page.text("#values-about").startswith("the mean of the pooled studies")
    band = page.tab.evaluate("Figures.values(Controls.current()).series[1].band")
    there = pooled.at_prevalence(band[0][23]).prediction_interval("ppv")
    assert (band[1][23], band[2][23]) == pytest.approx((there.low, there.high))
    assert any("prediction" in line["name"] for line in page.lines("roc"))


def test_each_class_starts_at_its_share(visit):
    rng = np.random.default_rng(0)
    names, truth = np.array(["cat", "dog", "fox"]), rng.integers(3, size=300)
    said = np.where(rng.random(300) < 0.8, truth, rng.integers(3, size=300))
    mix = [0.9, 0.08, 0.02]
    classes = br.from_classes(names[truth], names[said]).at_prevalence(dict(zip(names.tolist(), mix, strict=True)))
    page = visit(classes)
    page.tab.select_option("#group", "fox")
    flagged = [share * np.mean(said[truth == each] == 2) for each, share in enumerate(mix)]
    ppv = next(record["value"] for record in page.records("moving") if record["measure"] == "ppv")
    assert (page.box("prevalence"), ppv) == ("2%", pytest.approx(flagged[2] / sum(flagged)))
    assert page.tab.is_hidden("#study-card")
    assert page.text("#methods").startswith("3 classes in 300 rows.")


def test_a_budget_shows_the_share_flagged(visit):
    page = visit(br.evaluate(*scored(), prevalences=[0.1], at_positive_rate=0.2))
    assert 10 < float(page.text(".tile[data-measure=positive_rate] .value")[:-1]) <= 20
    assert "Over the budget" not in page.text("#tiles")
    page.type("prevalence", "50%")
    assert "Over the budget of 20%" in page.text(".tile[data-measure=positive_rate]")
    assert "At a prevalence of 10%: On new data" in page.text("#notes")


def test_money_follows_the_chosen_cut_off(visit):
    y, score = scored()
    page = visit(br.evaluate(y, score, prevalences=[0.02], miss_cost=np.full(len(y), 20), alert_cost=1))
    page.type("prevalence", "2.3%")
    page.type("population", 500)
    seen = set()
    for chip in (0, 1):
        page.tab.click(f"#threshold-chips button >> nth={chip}")
        shown = page.tab.locator("[data-panel=costs]:visible").get_attribute("id")
        seen.add(threshold := float(page.box("threshold")))
        flagged = 0.023 * np.mean(score[y] >= threshold), 0.977 * np.mean(score[~y] >= threshold)
        row = page.csv(shown)[0]
        assert float(row["value"]) == pytest.approx(500 * (20 * (0.023 - flagged[0]) + sum(flagged)))
    assert len(seen) == 2
    page.type("threshold", -0.5)
    assert page.records("panel0") == []
    assert "A missed case" not in page.text("#methods")
    page.tab.click("#panel0-ways button")
    assert page.records("panel0")[0]["threshold"] == {"exact": page.box("threshold")}

"""A page of many groups resamples each at fewer stops. What it shows is the library's, and it says what it lacks."""

import numpy as np
import pytest
from report_pages import assert_same, scored
from test_report_file import data_of

import baserate as br
from baserate._core.base_rate import BaseRate
from baserate._core.estimate import Confidence
from baserate._reading.counted import CountedScore

AREAS = ("average_precision", "pr_auc")
LACKING = "intervals of a group's precision-recall areas were not computed"


def in_groups(count, size=40):
    return *scored(count * size), np.array([f"g{i % count:03}" for i in range(count * size)])


def moving_areas(page):
    return {record["measure"]: record for record in page.records("moving") if record["measure"] in AREAS}


@pytest.mark.parametrize("design", [None, "sample_weight", "cluster"])
def test_one_of_many_groups_has_every_estimate_and_the_intervals_that_were_asked_for(visit, design):
    y, scores, groups = in_groups(21)
    rows, column = groups == "g003", 1 + np.arange(len(y)) // 42
    options, own = ({design: column}, {design: column[rows]}) if design else ({}, {})
    page = visit(br.evaluate(y, scores, by=groups, prevalences=[0.33], **options))
    whole, curve = br.from_scores(y, scores, **options), br.from_scores(y[rows], scores[rows], **own)
    page.type("prevalence", "20%")
    page.areas_agree_with(whole.at_prevalence(0.2))
    assert LACKING not in page.text("#moving-remarks") and LACKING in page.text("#subgroups-remarks")
    page.tab.select_option("#group", "g003")
    page.agrees_with(curve.best_threshold().at_prevalence(0.2))
    for prevalence in (0.5, 0.0001, 0.2):
        page.type("prevalence", prevalence)
        found = moving_areas(page)
        for row in curve.at_prevalence(prevalence).summary().to_dicts():
            if row["measure"] in AREAS:
                assert_same(found[row["measure"]], row | {"low": None, "high": None, "method": None})
    page.drawn()
    assert LACKING in page.text("#moving-remarks") and LACKING in page.text("#pr-remarks")
    page.tab.click("#moving-ways button:last-child")
    page.drawn()
    assert LACKING not in page.text("#moving-remarks")
    page.type("prevalence", "33%")
    page.areas_agree_with(curve.at_prevalence(0.33))
    page.tab.get_by_role("button", name="Study").click()
    page.areas_agree_with(curve)


def test_its_bands_are_the_librarys_at_a_few_rates_with_nothing_drawn_between(visit):
    y, scores, groups = in_groups(21)
    page = visit(br.evaluate(y, scores, by=groups, prevalences=[0.33]))
    page.drawn()
    assert "Bands" in page.text("#roc-remarks")
    page.tab.select_option("#group", "g003")
    page.drawn()
    evidence = br.from_scores(y[groups == "g003"], scores[groups == "g003"]).evidence
    for chart in ("roc", "pr"):
        script = "name => Figures[name](Controls.current()).series[0].band.map(side => [...side])"
        rates, *limits = page.tab.evaluate(script, chart)
        rates = np.round(rates, 2)
        (pr,) = evidence.pr_bands(rates, [BaseRate.given(0.33)], Confidence())
        np.testing.assert_allclose(limits, pr if chart == "pr" else evidence.roc_band(rates, Confidence()), atol=1e-4)
        assert page.tab.get_attribute(f"#{chart}-plot .band", "d").count("M") == len(rates)
        assert "none were computed between them" in page.text(f"#{chart}-remarks")


def test_its_differences_that_move_are_withheld_at_the_other_stops(visit):
    y, new, groups = in_groups(21)
    old, rows = np.round(new + np.random.default_rng(3).normal(size=len(y)), 1), groups == "g003"
    page = visit(br.evaluate(y, {"new": new, "old": old}, by=groups, prevalences=[0.33]), language="ja")
    page.tab.select_option("#group", "g003")
    there = br.compare(y[rows], {"new": new[rows], "old": old[rows]}).at_prevalence(0.33)
    found = {record["measure"]: record for record in page.records("differences")}
    assert_same(found["average_precision"], vars(there.difference("average_precision", "new", "old")))
    page.type("prevalence", "20%")
    page.drawn()
    assert [record["measure"] for record in page.records("differences")] == ["roc_auc"]
    assert all("グループが多いため" in page.text(f"#{card}-remarks") for card in ("differences", "scores", "roc"))


@pytest.mark.parametrize(("count", "bounded"), [(20, 8), (21, 1)])
def test_twenty_groups_have_intervals_at_every_stop_and_more_at_the_opening_one(tmp_path, count, bounded):
    y, scores, groups = in_groups(count)
    br.report(br.evaluate(y, scores, by=groups, case_control=True), tmp_path / "r.html")
    data = data_of(tmp_path / "r.html")
    (test,) = data["groups"][-1]["tests"]
    keys = [key for key, stop in test["stops"].items() if "low" in stop["areas"]["average_precision"]]
    assert len(keys) == bounded and data["start"] in keys
    assert {*keys, *test["withoutIntervals"]} == set(test["stops"])


def test_a_group_is_not_counted_at_every_other_groups_cut_off(tmp_path, monkeypatch):
    calls, study_at = [], CountedScore.study_at
    monkeypatch.setattr(CountedScore, "study_at", lambda *given: calls.append(1) or study_at(*given))
    monkeypatch.setattr("baserate._outputs.report.page._BYTES_OF_DATA", 0)
    counts = []
    for count in (25, 100):
        y, scores, groups = in_groups(count, 20)
        calls.clear()
        result = br.evaluate(y, scores + np.linspace(0, 0.01, len(y)), by=groups)
        br.report(result, tmp_path / "r.html", confidence_level=None)
        counts.append(len(calls))
    assert counts[1] < 5 * counts[0]

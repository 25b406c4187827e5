"""What the page says is true of its view: thresholds, boxes, captions, calibration and the methods text."""

import csv
import math

import numpy as np
import pytest
from report_pages import WDBC, scored

import baserate as br

TABLE = br.from_counts(tp=26, fp=14, fn=15, tn=58)


@pytest.fixture(scope="module")
def tumours(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "wdbc.html"
    br.report(
        br.compare("diagnosis", ["radius", "concavity"], data=WDBC, pos_label="malignant"), path, all_thresholds=True
    )
    return path


def counts(page):
    page.drawn()
    return [int(page.text(f"[data-count={cell}] b").replace(",", "")) for cell in ("tp", "fp", "fn", "tn")]


def counted(ill, flagged):
    return [int(each.sum()) for each in (ill & flagged, ~ill & flagged, ill & ~flagged, ~ill & ~flagged)]


def probabilities(n=400):
    y, score = scored(n, share=0.5)
    return y, 1 / (1 + np.exp(0.98 - 1.4 * score))


def test_a_typed_threshold_has_its_own_counts(visit, tumours):
    rows = list(csv.DictReader(WDBC.read_text("utf-8").splitlines()))
    ill, radius = np.array([r["diagnosis"] == "malignant" for r in rows]), np.array([float(r["radius"]) for r in rows])
    page = visit(tumours)
    for typed in ("18", "17.99", "17.991", "0", "1000"):
        page.type("threshold", typed)
        assert page.box("threshold") == typed
        assert counts(page) == counted(ill, radius >= float(typed))
        assert f"radius ≥ {typed} " in page.text("#context")


@pytest.mark.parametrize("lower", [False, True])
def test_a_threshold_is_counted_exactly_or_refused(visit, lower):
    rng = np.random.default_rng(0)
    ill = rng.random(3000) < 0.4
    score = rng.normal(ill * (-1.0 if lower else 1.0))
    page = visit(br.from_scores(ill, score, lower_is_positive=lower), confidence_level=None, all_thresholds=True)
    refusals = []
    for typed in rng.normal(size=25).round(4):
        shown = counts(page)
        page.type("threshold", typed)
        refusals.append("does not hold" in page.text("#threshold-problem"))
        assert counts(page) == (shown if refusals[-1] else counted(ill, score <= typed if lower else score >= typed))
    assert set(refusals) == {True, False}
    for typed in (0.5, -1, 1.2):
        page.type("threshold", typed)
        assert counts(page) == counted(ill, score <= typed if lower else score >= typed)


def test_each_score_keeps_its_threshold(visit, tumours):
    page = visit(tumours)
    page.type("threshold", 18)
    page.tab.select_option("#score", "concavity")
    page.type("threshold", 0.1)
    page.tab.select_option("#score", "radius")
    assert page.box("threshold") == "18"
    assert [row[1] for row in page.rows("scores")] == ["≥ 18", "≥ 0.1"]


def test_typing_the_chosen_cut_off_treats_it_as_fixed(visit):
    curve = br.from_scores(*scored())
    page, best = visit(curve), curve.best_threshold()
    assert "widened" in page.text("#methods")
    page.type("threshold", 2)
    page.type("threshold", best.threshold)
    page.agrees_with(curve.at_threshold(best.threshold))
    assert "the same rows as the cut-off that the data chose" in page.text("#threshold-hint")
    assert "Youden" not in page.text("#methods").replace("Youden's J and", "")


def test_groups_say_whose_cut_off_is_in_the_box(visit):
    y, score = scored(160)
    groups = {"a": br.from_scores(y[:80], score[:80]), "b": br.from_scores(y[80:], score[80:] + 1)}
    page = visit(groups, all_thresholds=True)
    assert "This one is for a" in page.text("#threshold-hint")
    own = [curve.best_threshold().threshold for curve in groups.values()]
    assert [float(row[1][2:]) for row in page.rows("subgroups")] == own
    page.tab.click("text=Use it in every group")
    assert [float(row[1][2:]) for row in page.rows("subgroups")] == [own[0]] * 2


def test_differences_are_shown_only_at_their_own_thresholds(visit):
    y, score = scored()
    page = visit(br.compare(y, {"a": score, "b": score.round()}), threshold={"a": 0.7, "b": 1})
    row = next(row for row in page.csv("differences") if row["measure"] == "sensitivity")
    assert (row["threshold"], row["versus_threshold"]) == ("0.7", "1")
    page.type("threshold", 2)
    measures = {row["measure"] for row in page.csv("differences")}
    assert "roc_auc" in measures
    assert not measures & {"sensitivity", "specificity", "ppv", "npv"}
    assert "only at the analysis's own" in page.text("#differences-remarks")
    assert "McNemar" not in page.text("#methods")


def test_a_bare_share_says_how_it_was_read(visit):
    page = visit(TABLE)
    page.type("prevalence", "0.5")
    assert page.text("#prevalence-hint") == "0.5 was read as 50%. For 0.5%, type the % sign."
    page.tab.fill("#prevalence-slider", "-1")
    assert page.text("#prevalence-hint") == ""


def test_boxes_show_what_was_taken(visit):
    page = visit(br.from_rates(sensitivity=0.9, specificity=0.8))
    page.type("prevalence", "1/300")
    page.type("sensitivity", "95")
    assert (page.box("prevalence"), page.box("sensitivity")) == ("≈0.333%", "95%")
    page.type("specificity", "9O")
    page.type("population", 600)
    assert page.box("specificity") == "9O"
    assert "still shows 80%" in page.text("#specificity-problem")
    page.agrees_with(br.from_rates(sensitivity=0.95, specificity=0.8, prevalence=1 / 300), 600)


def test_the_methods_follow_the_controls_and_can_be_copied(visit, browser):
    page = visit(br.from_rates(sensitivity=0.9, specificity=0.8))
    page.type("sensitivity", "95%")
    page.type("specificity", "70%")
    page.type("prevalence", "3%")
    text = page.text("#methods")
    assert all(share in text for share in ("95%", "70%", "3%"))
    assert not any(share in text for share in ("90%", "80%", "1%"))
    browser.grant_permissions(["clipboard-read", "clipboard-write"])
    page.tab.click("#copy")
    page.tab.wait_for_selector("text=Copied")
    assert page.tab.evaluate("navigator.clipboard.readText()").replace("\n", "") == text


def test_the_methods_name_the_interval_that_is_shown(visit):
    page = visit(TABLE)

    def method_for_ppv():
        return next(part for part in page.text("#methods").split(";") if "PPV (precision)" in part)

    assert "MOVER" not in method_for_ppv()
    page.type("prevalence", "1%")
    assert "MOVER" in method_for_ppv()


def test_every_card_and_file_says_what_it_shows(visit):
    y, score = scored()
    columns = {"ill": y, "crp": score, "ward": np.where(np.arange(len(y)) % 2, "east", "west")}
    page = visit(br.evaluate("ill", "crp", data=columns, by="ward", threshold=0.5, prevalences=[0.02]))
    page.tab.select_option("#group", "east")
    page.drawn()
    for card in ("roc", "pr", "tree", "icons", "matrix", "study", "cells", "values", "moving", "fixed"):
        assert page.text(f"#{card}-about").startswith("crp ≥ 0.5 · east")
    for card in ("pr", "tree", "icons", "matrix", "moving", "subgroups"):
        assert page.text(f"#{card}-about").endswith("at a prevalence of 2%")
    row = page.csv("matrix")[0]
    assert [row[key] for key in ("score", "group", "threshold", "prevalence")] == ["crp", "east", "0.5", "0.02"]
    picture = page.tab.evaluate("Charts.standalone('pr', Controls.current()).textContent")
    assert "crp ≥ 0.5 · east · at a prevalence of 2%" in picture


def test_a_lone_curve_or_table_names_its_marker(visit):
    curve = br.from_scores("ill", "crp", data=dict(zip(("ill", "crp"), scored(40), strict=True)))
    for result in (curve, curve.at_threshold(1)):
        assert visit(result).text("#matrix-about").startswith("crp ≥")


def test_a_perfect_looking_number_has_its_doubt_beside_it(visit):
    page = visit(br.from_counts(tp=12, fp=0, fn=29, tn=72).at_prevalence(0.01))
    assert page.text(".tile[data-measure=ppv] .value") == "100.0%"
    assert "anywhere from 5.0% to 100.0%" in page.text(".tile[data-measure=ppv] .unsure")
    assert counts(page) == [12, 0, 29, 72]


def test_miscalibration_shows_at_a_low_prevalence(visit):
    curve = br.from_scores(*probabilities())
    page = visit(curve, calibration=True, prevalences=[0.002])
    assert page.ticks("reliability", "y")[-3:] == ["1%", "10%", "100%"]
    assert page.ticks("decision", "x")[:2] == ["0.1%", "1%"]
    side = page.tab.locator("#reliability-plot .line").last.bounding_box()
    for spot in page.tab.locator("#reliability-plot .spot").all()[-5:]:
        box = spot.bounding_box()
        across, up = (box["x"] - side["x"]) / side["width"], 1 - (box["y"] - side["y"]) / side["height"]
        assert across - up > 0.1
    judged = curve.at_prevalence(0.002).calibration()
    for name, table, keys in (
        ("bins", judged.reliability(), ("predicted", "observed", "low", "high")),
        ("benefits", judged.net_benefit(), ("net_benefit", "net_benefit_all")),
    ):
        for found, row in zip(page.csv(name), table.to_dicts(), strict=True):
            assert [float(found[key]) for key in keys] == pytest.approx([row[key] for key in keys])
    page.tab.fill("#prevalence-slider", str(math.log10(0.5)))
    page.drawn()
    assert page.ticks("reliability", "x")[:2] == ["0%", "20%"]


def test_a_raw_threshold_is_placed_on_the_shifted_scale(visit):
    page = visit(br.from_scores(*probabilities(100)), calibration=True, training_prevalence=0.5, prevalences=[0.1])
    page.type("threshold", 0.5)
    page.drawn()
    assert "it is a risk of 10%" in page.text("#threshold-hint")
    assert "this cut-off, at a risk of 10%" in page.text("#decision-legend")


def test_many_groups_keep_their_calibration_charts(visit):
    y, score = probabilities(300)
    page = visit(br.evaluate(y, score, by=np.arange(300) % 5, calibration=True, intervals=False))
    page.tab.select_option("#group", index=2)
    page.type("prevalence", "2%")
    page.drawn()
    assert "1 · at a prevalence of 2%" in page.text("#reliability-about")

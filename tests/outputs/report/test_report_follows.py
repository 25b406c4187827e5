"""Every part of a page answers to the same controls, and each page leads with its own job's answer."""

import re

import numpy as np
import pytest
from report_pages import WDBC, scored

import baserate as br
from baserate._outputs.report.curves import DETAIL
from baserate._outputs.text.methods import Methods

TABLE = br.from_counts(tp=26, fp=14, fn=15, tn=58)
SURVEY = br.Prevalence(cases=10, total=1000)


def assert_rows(records, rows, keys):
    for record, row in zip(records, rows, strict=True):
        for key in keys:
            expected = None if row[key] is None else pytest.approx(row[key], rel=1e-6, abs=1e-12, nan_ok=True)
            assert record.get(key) == expected, (key, row)


def curve_of(design):
    y, score = scored(200)
    rng = np.random.default_rng(0)
    if design == "indeterminate":
        return br.from_scores(y, np.where(np.arange(200) % np.where(y, 3, 10), score, -9), indeterminate=-9)
    options = {"weights": {"sample_weight": rng.uniform(1, 4, 200)}, "clusters": {"cluster": np.arange(200) // 4}}
    return br.from_scores(y, score, **options.get(design, {}))


@pytest.mark.parametrize("design", ["plain", "weights", "clusters", "indeterminate"])
@pytest.mark.parametrize("kind", ["bands", "fixed", "chosen"])
def test_a_patients_page_has_the_librarys_numbers_at_every_prevalence(visit, design, kind):
    curve = curve_of(design)
    test = curve.best_threshold() if kind == "chosen" else curve.at_threshold(0.5)

    def table(prevalence):
        result = curve if kind == "bands" else test
        result = result if prevalence is None else result.at_prevalence(prevalence)
        return (
            result.strata([0, 1, 9], confidence_level=0.9)
            if kind == "bands"
            else result.post_test(confidence_level=0.9)
        )

    page = visit(table(SURVEY))
    for step, prevalence in enumerate((SURVEY, None, 0.25, 3.7e-5)):
        if step:
            page.tab.click("#prevalence-chips >> text=Study") if step == 1 else page.type("prevalence", prevalence)
        rows = table(prevalence).to_dicts()
        keys = [key for key in rows[0] if "post_test" in key or key.startswith("lr") or key == "share"]
        assert_rows(page.records("panel0"), rows, keys)
        printed = " ".join(str(table(prevalence)).split()).replace("inf", "∞")
        assert all(cell in printed for row in page.rows("panel0") for cell in row[1:])


def test_a_patients_page_leads_with_both_results(visit, run, tmp_path):
    run("patient --sensitivity 0.9 --specificity 0.8 --prevalence 10% --report", path := tmp_path / "patient.html")
    page = visit(path)
    page.type("prevalence", "25%")
    # 0.225 / (0.225 + 0.15), and 0.025 / (0.025 + 0.6)
    assert page.text("#sentence").endswith(
        "is 25%. After a positive result it is 60.0%, and after a negative one 4.0%."
    )
    assert page.tab.is_hidden("#sensitivity-control")
    positive = page.lines("after")[0]
    assert positive["y"] == pytest.approx([0.9 * p / (0.9 * p + 0.2 * (1 - p)) for p in positive["x"]])


@pytest.mark.parametrize("rule", ["and", "or"])
@pytest.mark.parametrize("source", ["rates", "counts", "clusters"])
def test_two_tests_follow_the_prevalence_and_the_population(visit, rule, source):
    y, score = scored(200)
    noisy = score + np.random.default_rng(0).normal(size=200)
    if source == "clusters":
        both = br.compare(y, {"a": score, "b": noisy}, threshold=0.5, cluster=np.arange(200) // 4).combined(rule)
    else:
        first = TABLE if source == "counts" else br.from_rates(sensitivity=0.7, specificity=0.6)
        both = br.combine(first, br.from_rates(sensitivity=0.95, specificity=0.85), rule=rule)
    page = visit(both)
    assert page.tab.is_hidden("#sensitivity-control")
    assert ("second test (b ≥ 0.5)" if source == "clusters" else "second test has a sensitivity of 95%") in page.text(
        "#said"
    )
    page.type("population", 700)
    for prevalence in (0.02, 0.237):
        page.type("prevalence", prevalence)
        there, records = both.at_prevalence(prevalence), page.records("panel0")
        stages, rows = [each for each in records if each["stage"]], there.programme(700).to_dicts()
        assert_rows(stages, rows, ["value"])
        cells = [i for i, row in enumerate(rows) if prevalence == 0.02 or "tests" not in row["measure"]]
        assert_rows([stages[i] for i in cells], [rows[i] for i in cells], ["low", "high"])
        assert ("not computed" in page.text("#panel0-remarks")) == (prevalence == 0.237 and source != "rates")
        assert page.rows("panel0")[0][1].startswith(page.text(".tile[data-measure=ppv] .value"))
        worst = [each["value"] for each in records if (each["test"], each["measure"]) == ("worst_case", "npv")]
        assert worst == ([] if source == "clusters" else [pytest.approx(there.worst_case.npv)])


def test_a_pooled_page_is_for_a_new_setting_throughout(visit):
    pooled = br.pool(WDBC.with_name("studies.csv"))
    page = visit(pooled)
    page.type("prevalence", "25%")
    rows = {row["measure"]: row for row in pooled.at_prevalence(0.25).summary().to_dicts()}
    records = page.records("panel0")[:6]
    assert_rows(
        records, [rows[each["measure"]] for each in records], ["value", "low", "prediction_low", "prediction_high"]
    )
    low, high = (f"{rows['ppv'][f'prediction_{end}']:.1%}" for end in ("low", "high"))
    assert f"25%, a new setting should expect a PPV of {low} to {high}" in page.text("#sentence")
    page.tab.locator("#pr-marks .spot").hover(force=True)
    assert f"({low[:-1]}–{high[:-1]})" in page.text("#pr-hover")
    assert "prediction intervals" in page.text("#pr-hover")


def study(n=240):
    y, score = scored(n)
    rng = np.random.default_rng(0)
    others = {name: (score + rng.normal(size=n)).round(2) for name in "bc"}
    return {
        "y": y,
        "a": score,
        **others,
        "site": np.array(["east", "west"])[np.arange(n) % 2],
        "amount": rng.gamma(2, 9, n),
    }


def test_comparisons_leave_out_what_was_counted_at_another_cut_off(visit):
    data = study()
    found = br.evaluate("y", ["a", "b"], data=data, by="site", threshold=0.5, prevalences=[0.1], require="roc_auc>0.5")
    page = visit(found, all_thresholds=True)

    def card(key):
        return page.tab.get_attribute(f"[data-panel={key}]", "id")

    assert {each["measure"] for each in page.records(card("between"))} == {
        f"{name}_difference" for name in ("roc_auc", "sensitivity", "specificity")
    }
    page.tab.select_option("#group", "east")
    page.drawn()
    both = (data["site"] == "east") & data["y"] & (data["a"] >= 0.5) & (data["b"] >= 0.5)
    assert page.rows(card("joint"))[0][1] == str(both.sum())
    assert "Passed" in page.text("[data-panel=requirements]")
    page.type("threshold", 1)
    assert [each["measure"] for each in page.records(card("between"))] == ["roc_auc_difference"]
    assert page.rows(card("joint")) == []
    assert page.text("[data-panel=requirements]") == ""
    assert "Miettinen" not in page.text("#methods")
    page.tab.select_option("#score", "b")
    assert {each["score"] for each in page.records(card("between"))} == {"b"}
    assert len(page.records(card("between"))) == 3


def test_a_verdict_is_shown_only_beside_the_cut_off_that_it_judged(visit):
    page = visit(br.evaluate(*scored(300), at_ppv=0.6, prevalences=[0.1, 0.4], require="roc_auc>0.6"))
    page.tab.click("#threshold-chips button >> nth=1")
    assert page.text("[data-panel=requirements]") == ""
    page.type("prevalence", "40%")
    assert "Passed" in page.text("[data-panel=requirements]")


def test_a_difference_in_cost_follows_the_population(visit):
    options = {"threshold": 0.5, "miss_cost": "amount", "alert_cost": 2, "prevalences": [0.1]}
    page = visit(br.evaluate("y", ["a", "b"], data=study(), **options))
    page.type("population", 300)
    rows = br.evaluate("y", ["a", "b"], data=study(), population=300, **options).to_dicts()
    rows = [row for row in rows if row["measure"] == "expected_cost_difference" and row["prevalence"] == 0.1]
    assert_rows(
        [each for each in page.records("differences") if each["measure"] == "expected_cost"], rows, ["value", "low"]
    )


def test_grades_follow_the_group(visit):
    data = study(400)
    grade = np.digitize(data["a"], [0, 1])
    page = visit(br.evaluate(data["y"], grade, by=data["site"], prevalences=[0.1]))
    page.tab.select_option("#group", "west")
    cases = np.bincount(grade[data["y"] & (data["site"] == "west")])
    assert [each["n_positive"] for each in page.records("panel0")] == cases.tolist()


def test_the_methods_say_whose_cut_off_applies_in_the_groups(visit):
    page = visit(br.evaluate("y", ["a", "b", "c"], data=study(), by="site"), all_thresholds=True)
    assert "moved to the whole sample's prevalence" in page.text("#notes")
    page.type("threshold", 1)
    page.type("prevalence", "3%")
    assert "moved to the whole sample's prevalence" not in page.text("#notes")
    assert "In every group, a positive result was a ≥ 1." in page.text("#methods")
    assert "chose anew" not in page.text("#methods")
    page.tab.select_option("#score", "b")
    assert "b: Each group chose anew." in page.text("#methods")
    assert "every group" not in page.text("#methods")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"threshold": 0.5},
        {"at_sensitivity": 0.9},
        {"cluster": "site"},
        {"sample_weight": "amount"},
        {"intervals": False},
    ],
    ids=str,
)
def test_each_sentence_of_the_methods_is_one_of_the_papers(visit, options):
    found = br.evaluate("y", "a", data=study(), prevalences=[0.1], **options)
    page = visit(found)
    paper = re.sub(r" \[[\d,]+\]", "", " ".join(Methods(found, DETAIL).paragraphs()))
    texts = re.sub(r" \[[\d,]+\]", "", " ".join(page.tab.locator("#methods > p").all_text_contents()))
    for sentence in re.split(r"(?<=\.) (?=[A-Z9])", texts.replace(", corrected for optimism", "")):
        # The page has more measures than the paper, and lists them.
        parts = re.findall(r"(?:used|;) ([^;]*?) for ", sentence) if sentence.startswith("95%") else [sentence]
        assert parts
        assert all(part in paper for part in parts), sentence


def test_the_methods_describe_no_interval_that_a_group_lacks(visit):
    data = study() | {"patient": np.where(np.arange(240) % 2, -1, np.arange(240) // 4)}
    page = visit(br.evaluate("y", "a", data=data, by="site", cluster="patient", threshold=0.5, prevalences=[0.1]))
    assert "confidence intervals used" in page.text("#methods")
    page.tab.select_option("#group", "west")
    assert "n/a" in page.text(".tile[data-measure=sensitivity] .range")
    assert "confidence intervals used" not in page.text("#methods")
    assert "gave no confidence intervals" in page.text("#methods")


def test_a_classes_page_gives_observed_counts_and_keeps_to_its_mix(visit):
    truth, said = (
        np.repeat(list("aaabbbccc"), [80, 15, 5, 20, 70, 10, 13, 7, 80]),
        np.repeat(list("abcabcabc"), [80, 15, 5, 20, 70, 10, 13, 7, 80]),
    )
    page = visit(br.from_classes(truth, said).at_prevalence({"a": 0.1, "b": 0.8, "c": 0.1}))
    assert "both positive in 80, only the test in 33," in page.text("#methods")
    assert "72.0%" in page.text("#sentence")  # 0.08 + 0.56 + 0.08
    page.type("population", 1000)
    assert page.rows("panel0")[-1] == ["c", "13", "7", "80"]
    page.type("prevalence", "30%")
    assert page.rows("panel0") == []
    assert page.text("#sentence").startswith("Of 1,000 rows")
    page.tab.click("#panel0-ways button")
    assert page.box("prevalence") == "10%"


def test_weighted_cells_are_not_told_as_counts(visit):
    y, score = scored()
    page = visit(br.from_scores(y, score, sample_weight=np.full(len(y), 2.5)).at_threshold(0.5))
    assert page.text("#methods").startswith(f"We analysed {y.sum()} with the condition and {(~y).sum()} without.")


def test_a_risk_models_page_leads_with_its_calibration(visit):
    y, score = scored(300)
    risk = 1 / (1 + np.exp(0.98 - 1.4 * score))
    page = visit(br.from_scores(y, risk), calibration=True, prevalences=[0.02])
    mean = 0.02 * risk[y].mean() + 0.98 * risk[~y].mean()
    assert page.text("#sentence") == f"The mean predicted risk is {mean:.1%}, and the true risk is 2%."
    slope = br.from_scores(y, risk).at_prevalence(0.02).calibration().interval("slope")
    assert_rows(
        [each for each in page.records("calibration") if each["measure"] == "slope"], [vars(slope)], ["low", "high"]
    )
    order = np.argsort(risk, kind="stable")
    weights = np.where(y, 0.02 / y.sum(), 0.98 / (~y).sum())[order]
    shares = np.array([each["share"] for each in page.records("bins")])
    assert np.abs(np.cumsum(shares)[:, None] - np.cumsum(weights)).min(axis=1) == pytest.approx(0, abs=1e-12)
    assert f"to {shares.max():.1%} of those tested" in page.text("#methods")


def test_many_distinct_probabilities_have_a_slope_at_every_stop(visit):
    rng = np.random.default_rng(0)
    y = rng.random(60_000) < 0.5
    page = visit(br.from_scores(y, 1 / (1 + np.exp(0.5 - rng.normal(y)))), calibration=True, confidence_level=None)
    page.type("prevalence", "10%")
    # The scores are the true risks at one half.
    found = {each["measure"]: each["value"] for each in page.records("calibration")}
    assert (found["slope"], found["intercept"]) == pytest.approx((1, np.log(1 / 9)), abs=0.03)


def test_added_value_leads_and_follows_the_controls(visit):
    def rows(prevalence):
        found = br.evaluate("y", ["a", "b"], data=study(), given=["c"], prevalences=[prevalence])
        return found, {r["measure"]: r for r in found.to_dicts() if (r["score"], r["prevalence"]) == ("b", prevalence)}

    page = visit(rows(0.1)[0])
    page.tab.select_option("#score", "b")
    assert page.text("#sentence").startswith("With b, the ROC area goes from")
    for prevalence, keys in ((0.1, ["value", "low", "high"]), (0.237, ["value"])):
        page.type("prevalence", prevalence)
        records, expected = page.records("panel0"), rows(prevalence)[1]
        assert_rows(records, [expected[each["measure"]] for each in records], keys)


@pytest.mark.parametrize("text", ["0.85", "nonsense"])
def test_a_click_that_ends_the_typing_is_not_lost(visit, text):
    page = visit(br.from_rates(sensitivity=0.9, specificity=0.8))
    page.tab.fill("#specificity-box", text)
    button = page.tab.locator("#share").bounding_box()
    with page.tab.expect_download() as waiting:
        page.tab.mouse.click(button["x"] + 5, button["y"] + 5, delay=50)
    assert ('data-view="specificity=0.85"' in waiting.value.path().read_text("utf-8")) == (text == "0.85")


def test_an_entry_is_kept_when_a_slider_is_pressed_next(visit):
    page = visit(br.from_rates(sensitivity=0.9, specificity=0.8))
    page.tab.click("#population-box", click_count=3)
    page.tab.keyboard.type("500")
    page.tab.click("#sensitivity-slider")
    assert page.text("#sentence").startswith("Of 500 people")
    assert page.box("sensitivity") != "90%"


def test_a_pooled_patient_is_told_that_the_ranges_are_for_a_new_setting(visit):
    page = visit(br.pool(WDBC.with_name("studies.csv")).at_prevalence(0.1).post_test())
    page.drawn()
    assert page.text("#tiles .range").startswith("a new setting")
    assert "prediction intervals" in page.text("#panel0-remarks")
    assert "()" not in page.text("#notes")


def test_weighted_classes_say_so(visit):
    truth = np.arange(60) % 3
    page = visit(
        br.from_classes(
            truth,
            np.roll(truth, 1) * (np.arange(60) < 9) + truth * (np.arange(60) >= 9),
            sample_weight=1 + np.arange(60) % 4,
        )
    )
    page.drawn()
    assert "sums of weights" in page.text("#panel0")
    assert "weight" in page.text("#methods")
    assert "reweighted to the mix" not in page.text(".page")


@pytest.mark.parametrize("size", [(844, 390), (568, 320)])
def test_a_phone_held_sideways_has_room_for_the_results(visit, size):
    page = visit(br.from_rates(sensitivity=0.9, specificity=0.8))
    page.tab.set_viewport_size({"width": size[0], "height": size[1]})
    assert page.tab.locator("#controls").bounding_box()["height"] < size[1] / 5
    page.tab.click("#more")
    assert page.tab.is_visible("#specificity-slider")


def test_no_number_breaks_on_paper(visit):
    names = [f"The {i}th multicentre collaborative study of the regional working group, " * 2 for i in range(4, 8)]
    page = visit(
        br.pool(
            {
                "study": names,
                "tp": [11900, 12400, 9800, 15000],
                "fp": [21000, 18000, 30500, 12000],
                "fn": [1200, 2100, 1500, 1100],
                "tn": [210000, 180000, 199000, 250000],
            }
        )
    )
    page.tab.set_viewport_size({"width": 703, "height": 1000})
    page.tab.emulate_media(media="print")
    page.tab.evaluate("dispatchEvent(new Event('beforeprint'))")
    lines = "all => all.map(each => each.getClientRects().length)"
    assert set(page.tab.eval_on_selector_all("[data-panel=studies] td .whole", lines)) == {1}
    assert page.tab.evaluate("document.documentElement.scrollWidth") == 703


def test_each_of_many_markers_has_its_own_line_and_the_point_is_named(visit):
    y, score = scored(60)
    scores = {f"m{i}": score + np.random.default_rng(i).normal(size=60) for i in range(9)}
    page = visit(br.compare(y, scores), threshold=0.5, confidence_level=None)
    page.tab.select_option("#score", "m7")
    page.drawn()
    looks = "all => all.map(line => line.getAttribute('stroke') + line.getAttribute('stroke-dasharray'))"
    assert len(set(page.tab.eval_on_selector_all("#roc-plot .line", looks))) == 9 + 1
    assert "operating point: m7 ≥ 0.5" in page.text("#roc-legend")


def test_the_ends_of_the_scales_are_in_words(visit):
    page = visit(br.from_scores(*scored(60)), prevalences=[0.1])
    page.tab.fill("#threshold-slider", page.tab.get_attribute("#threshold-slider", "max"))
    page.drawn()
    assert "score above all values" in page.text("#context")
    assert not re.search(r"\binf\b", page.tab.inner_text(".page") + page.box("threshold"))
    page = visit(br.from_rates(sensitivity=0.9, specificity=0.9, prevalence=0.1))
    for population, words in (
        (1, "Of all who are tested, 18% test positive, and 9% are"),
        (6, "1 tests positive, and 1 of those has the"),
    ):
        page.type("population", population)
        assert words in page.text("#sentence")
        assert words in str(
            br.evaluate([1] * 10 + [0] * 10, [1] * 9 + [0, 1] + [0] * 9, prevalences=[0.1], population=population)
        ).replace("\n", " ")

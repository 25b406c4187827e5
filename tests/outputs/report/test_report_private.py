"""A mailed report singles nobody out: its cut-offs are round, and at least five people apart."""

import base64
import itertools

import numpy as np
import polars as pl
import pytest
from report_pages import scored
from test_report_file import data_of

import baserate as br


def offered(result, path, **options):
    """For each group, its cut-offs with their counts of positives and negatives; and the analysis's own."""
    br.report(result, path, confidence_level=None, **options)
    found = {}
    for group in data_of(path)["groups"]:
        (test,) = group["tests"]
        tp, fp = (np.frombuffer(base64.b64decode(each["$f8"])) for each in test["cuts"]["cells"][:2])
        marks = {float(mark[key]) for mark in test["marks"] for key in ("threshold", "written")}
        found[group["name"]] = (
            dict(zip(map(float, test["cuts"]["thresholds"]), zip(tp, fp, strict=True), strict=True)),
            marks,
        )
    return found


def small_steps(cuts, marks, flagged, people):
    """Those that hold fewer than five people, unless the analysis's own cut-offs and the ends alone make them."""
    fixed = {*marks, min(cuts), max(cuts)}
    steps = ((a, b) for a, b in itertools.pairwise(sorted(cuts)) if not {a, b} <= fixed)
    return [(a, b) for a, b in steps if len(set(people[flagged(a) != flagged(b)])) < 5]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("design", ["plain", "lower", "float32", "weights", "frequency", "clusters", "streamed"])
def test_no_step_singles_anybody_out(tmp_path, design, seed):
    rng, n = np.random.default_rng(seed), 150
    y = rng.random(n) < 0.5
    lower, people = design == "lower", np.arange(n) // (3 if design == "clusters" else 1)
    scores = np.exp(rng.normal(y * (-1 if lower else 1))) if design != "clusters" else rng.normal(size=50)[people] + y
    scores = scores.astype(np.float32) if design == "float32" else scores
    weights = rng.uniform(1, 9, n) if design == "weights" else np.ones(n)
    options = {
        "weights": {"sample_weight": "w"},
        "frequency": {"frequency": "w"},
        "clusters": {"cluster": "id"},
        "streamed": {"stream": True},
    }.get(design, {})
    data = pl.LazyFrame({"y": y, "s": scores, "w": weights, "id": people})
    curve = br.from_scores("y", "s", data=data, lower_is_positive=lower, **options)
    ((cuts, marks),) = offered(curve, tmp_path / "r.html").values()

    def flagged(cut):
        return scores <= cut if lower else scores >= cut

    assert len(cuts) > 8
    assert small_steps(cuts, marks, flagged, people) == []
    assert curve.best_threshold().threshold in map(scores.dtype.type, cuts)
    assert not any((scores == cut).any() for cut in set(cuts) - marks)
    assert max(len(f"{cut:.15g}") for cut in set(cuts) - marks) <= 6
    for cut, counts in cuts.items():
        assert counts == pytest.approx((weights[y & flagged(cut)].sum(), weights[~y & flagged(cut)].sum()))


@pytest.mark.parametrize("sizes", [(80, 60), (100, 90, 3), (60, 60, 60, 2, 1)])
@pytest.mark.parametrize("last_has_no_name", [False, True])
def test_nor_in_a_group_nor_in_what_the_groups_leave_of_the_whole(tmp_path, sizes, last_has_no_name):
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(len(sizes)), sizes)
    y = np.arange(len(group)) % 2 == 0
    scores, names = rng.normal(y), [None if last_has_no_name and i == len(sizes) - 1 else str(i) for i in group]
    found = offered(br.evaluate(y, scores, by=names, threshold=0.512), tmp_path / "r.html")
    whole = found.pop(None)[0]
    for name, (cuts, marks) in found.items():
        own = scores[group == int(name)]
        assert small_steps(cuts, marks, own.__ge__, np.arange(len(own))) == []
        assert len(cuts) > 4 or len(own) < 10
    for a, b in itertools.combinations(whole, 2):
        if not {a, b} <= {0.512, min(whole), max(whole)}:
            steps = [abs(sum(cuts[a]) - sum(cuts[b])) for cuts, _ in found.values() if a in cuts and b in cuts]
            assert not 0 < abs(sum(whole[a]) - sum(whole[b])) - sum(steps) < 5


def test_a_value_that_many_share_is_a_cut_off_and_a_rare_one_joins_its_neighbour(tmp_path):
    scores = np.repeat([0, 1, 2, 3, 7], [20, 20, 20, 20, 2])
    curve = br.from_scores(np.arange(82) % 5 <= scores, scores)
    for every, bands in ((False, ["< 1", ">= 1, < 2", ">= 2, < 3", ">= 3"]), (True, ["0", "1", "2", "3", "7"])):
        ((cuts, _),) = offered(curve, tmp_path / "r.html", threshold=2, all_thresholds=every).values()
        assert [cut for cut in cuts if 0 < cut < 9] == ([1, 2, 3, 7] if every else [1, 2, 3])
        card = data_of(tmp_path / "r.html")["panels"][0]
        assert [row[card["keys"].index("result")] for row in card["rows"]] == bands


@pytest.mark.parametrize("seed", range(4))
def test_no_note_or_bin_holds_somebodys_score(tmp_path, seed):
    y, scores = np.arange(16) % 2, np.sort(np.random.default_rng(seed).random(16)).round(6)
    found = br.evaluate(y, scores, calibration=True, intervals=False)
    assert "tied_thresholds" in [note.code for note in found.notes]
    br.report(found, path := tmp_path / "r.html")
    assert [score for score in scores if str(score) in path.read_text("utf-8")] == [scores[-1]]
    (judged,) = data_of(path)["groups"][0]["calibration"]["stops"]["sample"]["scores"]
    means = np.frombuffer(base64.b64decode(judged["bins"]["predicted"]["$f8"]))
    assert means == pytest.approx([scores[:8].mean(), scores[8:].mean()])


def test_the_curve_is_exact_and_the_page_says_why_a_threshold_is_refused(visit, run, tmp_path):
    y, scores = scored(60)
    private, every = (visit(br.from_scores(y, scores), all_thresholds=each) for each in (False, True))
    assert private.lines("roc") == every.lines("roc")
    for page in (private, every):
        page.type("threshold", scores.max())
    assert "does not hold" in private.text("#threshold-problem")
    assert "five people" in private.text("#threshold-hint")
    assert every.text("#threshold-problem") == ""
    assert "Each person's score" in every.text("#threshold-hint")
    assert "--report" in run("evaluate a.csv --label y --score s --all-thresholds", status=2).stderr


def test_a_patients_page_merges_rare_grades_or_says_why_it_has_none(visit):
    scores = np.repeat([0, 1, 7], [20, 20, 2])
    page = visit(br.from_scores(np.arange(42) % 3 <= scores, scores).strata())
    assert [row[0] for row in page.rows("panel0")] == ["< 1", "≥ 1"]
    assert "rare values share a band" in page.text("#said")
    few = br.from_scores([0, 0, 1, 0, 1, 1], [1, 1, 2, 2, 3, 3]).strata()
    assert "would single them out" in visit(few).text("#warnings")
    assert len(visit(few, all_thresholds=True).rows("panel0")) == 3


def test_a_tiny_group_shows_nobodys_amount_risk_or_grade(visit):
    y, score = scored(203)
    y[-3:] = True, False, False
    data = {
        "y": y,
        "risk": np.digitize(score, [0, 1]) / 4 + 0.1,
        "amount": np.full(203, 37.17),
        "site": ["large"] * 200 + ["tiny"] * 3,
    }
    found = br.evaluate(
        "y", "risk", data=data, by="site", miss_cost="amount", alert_cost=5, calibration=True, threshold=0.5
    )
    for every in (False, True):
        page = visit(found, all_thresholds=every)
        for group in ("large", "tiny"):
            page.tab.select_option("#group", group)
            page.drawn()
            held = [page.tab.locator(f"{card} table:visible").count() for card in ("[data-panel=costs]", "#bins-card")]
            assert held == [int(every or group == "large")] * 2
        assert every or page.tab.is_hidden("[data-panel=strata]")

"""A result's share is of all in its class, those with an indeterminate result too."""

import numpy as np
import pytest

import baserate as br
from baserate.errors import InputError

COUNTS = [50, 5, 45, 10, 185, 5]
TRUTH = np.repeat([1, 1, 1, 0, 0, 0], COUNTS)
RESULTS = np.repeat(["positive", "negative", "equivocal"] * 2, COUNTS).tolist()
# The same study, with the equivocal results counted as the other result.
RULING_IN, RULING_OUT = br.from_counts(tp=50, fp=10, fn=50, tn=190), br.from_counts(tp=95, fp=15, fn=5, tn=185)
ONE_RESULT = {
    "ppv": RULING_IN,
    "lr_pos": RULING_IN,
    "positive_rate": RULING_IN,
    "npv": RULING_OUT,
    "lr_neg": RULING_OUT,
}


def ends(found):
    return [found.value, found.low, found.high]


@pytest.fixture
def arguments(tmp_path):
    path = tmp_path / "study.csv"
    path.write_text("y,t\n" + "".join(f"{y},{t}\n" for y, t in zip(TRUTH, RESULTS, strict=True)), encoding="utf-8")
    return path, "--label", "y", "--score", "t", "--indeterminate", "equivocal", "--prevalence", "10%"


def test_a_patient_gets_bayes_theorem_for_each_of_three_results(run_json, arguments):
    rows = {row["result"]: row for row in run_json("patient", *arguments)["rows"]}
    for result, (ill, well) in {
        "positive": (0.5, 0.05),
        "negative": (0.05, 0.925),
        "indeterminate": (0.45, 0.025),
    }.items():
        share, row = 0.1 * ill + 0.9 * well, rows[result]
        assert [row["post_test_probability"], row["lr"], row["share"]] == pytest.approx(
            [0.1 * ill / share, ill / well, share]
        )
    others = RULING_OUT.at_prevalence(0.1).interval("positive_rate")
    assert [rows["negative"]["share_low"], rows["negative"]["share_high"]] == pytest.approx(
        [1 - others.high, 1 - others.low]
    )


def test_expected_counts_leave_room_for_them(run, run_json, arguments):
    found = {
        row["measure"]: row["value"] for row in run_json("evaluate", *arguments)["rows"] if row["prevalence"] == 0.1
    }
    cells = [found[f"expected_{cell}"] for cell in ("tp", "fp", "fn", "tn", "indeterminate")]
    assert cells == pytest.approx([500, 450, 50, 8325, 675])
    assert found["accuracy"] == pytest.approx(8825 / 9325)
    assert ["indeterminate", "450", "225", "675"] in [
        line.split() for line in run("evaluate", *arguments).stdout.splitlines()
    ]


@pytest.mark.parametrize("prevalence", [None, 0.1, br.Prevalence(cases=20, total=200)])
@pytest.mark.parametrize("name", ONE_RESULT)
def test_a_measure_of_one_result_has_the_intervals_of_its_own_two_by_two(name, prevalence):
    tests = br.from_predictions(TRUTH, RESULTS, indeterminate="equivocal"), ONE_RESULT[name]
    ours, theirs = (test if prevalence is None else test.at_prevalence(prevalence) for test in tests)
    for method in (None, {"ppv": "logit", "npv": "mover", "positive_rate": None}.get(name, "log")):
        assert ends(ours.interval(name, method=method)) == pytest.approx(ends(theirs.interval(name, method=method)))


def test_the_samples_prevalence_counts_them():
    test = br.from_predictions(TRUTH, RESULTS, indeterminate="equivocal")
    assert ends(test.interval("prevalence")) == pytest.approx(ends(RULING_IN.interval("prevalence")))
    assert test.at_prevalence(test.prevalence).ppv == pytest.approx(test.ppv) == 50 / 60
    assert test.prevalence_for(ppv=0.5) == pytest.approx(1 / 11)
    assert test.sweep([0.1]).to_dicts()[0]["ppv"] == pytest.approx(10 / 19)


def scored(seed, **design):
    """A score; and its twin, in which the indeterminate results are the lowest scores."""
    rng = np.random.default_rng(seed)
    y = np.arange(400) < 150
    scores, lost = rng.normal(2.0 * y), rng.random(400) < np.where(y, 0.4, 0.1)
    options = {key: make(rng) for key, make in design.items()}
    curve = br.from_scores(
        y, ["?" if gone else s for gone, s in zip(lost, scores, strict=True)], indeterminate="?", **options
    )
    return curve, br.from_scores(y, np.where(lost, -99, scores), **options)


DESIGNS = [{}, {"sample_weight": lambda rng: rng.uniform(1, 3, 400)}, {"cluster": lambda rng: np.arange(400) // 3}]


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("seed", range(3))
def test_cut_offs_are_chosen_and_judged_among_all_who_are_tested(seed, design):
    curve, twin = (each.at_prevalence(0.05) for each in scored(seed, **design))
    for choose in (
        lambda each: each.at_threshold(1.0),
        lambda each: each.at_ppv(0.3),
        lambda each: each.at_positive_rate(0.1),
        lambda each: each.best_threshold("cost", cost_ratio=10),
    ):
        ours, theirs = choose(curve), choose(twin)
        assert [ours.threshold, ours.ppv, ours.lr_pos, ours.positive_rate] == pytest.approx(
            [theirs.threshold, theirs.ppv, theirs.lr_pos, theirs.positive_rate]
        )
    ours, theirs = (each.at_threshold(1.0).interval("ppv") for each in (curve, twin))
    assert ends(ours) == pytest.approx(ends(theirs), rel=0.15)
    ours, theirs = (each.interval("ppv", at_positive_rate=0.1) for each in (curve, twin))
    assert ours.value == pytest.approx(theirs.value)
    ours, theirs = (each.points().to_dicts()[40] for each in (curve, twin))
    assert [ours[key] for key in ("ppv", "positive_rate", "lift")] == pytest.approx(
        [theirs[key] for key in ("ppv", "positive_rate", "lift")]
    )


def test_average_precision_is_the_mean_ppv_over_the_positives_with_a_result():
    curve, twin = (each.at_prevalence(0.05) for each in scored(0))
    points = twin.points().to_dicts()[:-1]
    gains = np.diff([row["sensitivity"] for row in points])
    expected = np.average([row["ppv"] for row in points[1:]], weights=gains)
    assert curve.apparent_average_precision == pytest.approx(expected)
    found = curve.interval("average_precision")
    assert found.low < found.value == curve.average_precision < found.high


def test_bands_and_zones_share_out_everybody():
    curve = scored(1)[0].at_prevalence(0.2)
    for table in (curve.strata([0, 1, 2]), curve.grey_zone(sensitivity=0.95, specificity=0.95).post_test()):
        rows = table.to_dicts()
        assert sum(row["share"] for row in rows) == pytest.approx(1)
        assert sum(row["share"] * row["post_test_probability"] for row in rows) == pytest.approx(0.2)


def test_what_cannot_allow_for_them_is_refused():
    test = br.from_predictions(TRUTH, RESULTS, indeterminate="equivocal")
    both = br.compare(TRUTH, {"a": RESULTS, "b": RESULTS[::-1]}, indeterminate="equivocal")
    for refused in (
        lambda: br.estimate_prevalence(test, tested_positive=30, tested=200),
        lambda: br.estimate_prevalence_from_scores([0.1, 2.0], reference=scored(0)[0]),
        lambda: br.combine(test, RULING_IN, rule="and"),
        lambda: br.pool({"a": test, "b": RULING_IN, "c": RULING_OUT}),
        lambda: both.at_prevalence(0.1).difference("ppv", "a", "b"),
    ):
        with pytest.raises(InputError, match="indeterminate"):
            refused()
    assert {row["measure"] for row in both.summary().to_dicts() if row["versus"]} == {
        "roc_auc_difference",
        "sensitivity_difference",
        "specificity_difference",
    }


def test_only_the_saving_is_known_in_money():
    curve, twin = scored(0, miss_cost=lambda rng: np.full(400, 100))
    ours, theirs = (each.at_prevalence(0.1).at_threshold(1.0) for each in (curve, twin))
    found = ours.expected_costs(alert_cost=5)
    assert found.saving.value == pytest.approx(theirs.expected_costs(alert_cost=5).saving.value)
    assert np.isnan([found.cost.value, found.flagging_nobody.value]).all()
    assert "only the saving" in ours.notes[-1].message

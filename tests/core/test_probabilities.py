"""Shifting probabilities, judging them, and estimating a prevalence."""

import math

import numpy as np
import pytest
from scipy import special, stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss

import baserate as br


def model_output(seed, size, prevalence):
    """Labels at this prevalence, with probabilities that are calibrated at one half."""
    rng = np.random.default_rng(seed)
    y = rng.random(size) < prevalence
    return y, special.expit(2 * (rng.normal(size=size) + 2 * y) - 2)


def test_shifting_multiplies_the_odds():
    shifted = br.recalibrate([0, 0.2, 0.5, 1, None], training_prevalence=0.2, prevalence=0.01)
    assert shifted == pytest.approx([0, 0.01, 4 / 103, 1, math.nan], nan_ok=True, rel=1e-14, abs=0)
    with pytest.raises(br.InputError, match=r"1\.2 at index 1"):
        br.recalibrate([0.1, 1.2], training_prevalence=0.5, prevalence=0.1)


def test_shifted_probabilities_are_calibrated():
    y, p = model_output(0, 300_000, 0.02)
    shifted = br.recalibrate(p, training_prevalence=0.5, prevalence=0.02)
    assert shifted.mean() == pytest.approx(y.mean(), rel=0.03)
    balanced = br.from_scores(*model_output(1, 100_000, 0.5)).at_prevalence(0.02)
    for judged in (br.from_scores(y, shifted).calibration(), balanced.calibration(training_prevalence=0.5)):
        assert (judged.intercept, judged.slope) == pytest.approx((0, 1), abs=0.06)
        assert all(
            row["observed"] == pytest.approx(row["predicted"], abs=row["high"] - row["low"])
            for row in judged.reliability().to_dicts()
        )
    assert balanced.calibration().intercept_in_the_large == pytest.approx(special.logit(0.02), abs=0.05)
    assert [balanced.calibration(**o).notes[0].code for o in ({}, {"training_prevalence": 0.5})] == [
        "not_shifted",
        "shifted",
    ]


@pytest.mark.parametrize("prevalence", [0.5, 0.01])
def test_calibration_matches_reweighted_rows(prevalence):
    y, p = model_output(0, 400, 0.4)
    weights = np.where(y, prevalence / y.sum(), (1 - prevalence) / (~y).sum())
    judged = br.from_scores(y, p).at_prevalence(prevalence).calibration()
    fit = LogisticRegression(C=np.inf, tol=1e-12, solver="newton-cholesky").fit(
        special.logit(p)[:, None], y, sample_weight=weights
    )
    assert (judged.intercept, judged.slope) == pytest.approx((fit.intercept_[0], fit.coef_[0, 0]))
    assert judged.brier == pytest.approx(brier_score_loss(y, p, sample_weight=weights))
    for row in judged.net_benefit().to_dicts():
        worth = weights * np.where(y, 1, -row["threshold"] / (1 - row["threshold"]))
        assert (row["net_benefit"], row["net_benefit_all"]) == pytest.approx(
            (worth[p >= row["threshold"]].sum(), worth.sum())
        )


def test_calibration_refuses_what_it_cannot_judge():
    with pytest.raises(br.InputError, match="from -1 to 2"):
        br.from_scores([1, 0], [2, -1]).calibration()
    for scores in ([0.9, 0.8, 0.2, 0.1], [0.9, 0, 0.2, 0.1]):
        with pytest.warns(br.UndefinedMeasureWarning):
            assert math.isnan(br.from_scores([1, 1, 0, 0], scores).calibration().slope)


def test_rogan_gladen():
    test = br.from_rates(sensitivity=0.9, specificity=0.8)
    found = br.estimate_prevalence(test, tested_positive=300, tested=1000).interval()
    apparent = stats.binomtest(300, 1000).proportion_ci()
    assert (found.value, found.low, found.high) == pytest.approx([(rate - 0.2) / 0.7 for rate in (0.3, *apparent)])
    with pytest.warns(br.InputWarning, match="clipped"):
        clipped = br.estimate_prevalence(test, tested_positive=190, tested=1000)
    assert (clipped.value, clipped.raw_prevalence) == (0, pytest.approx(-1 / 70))
    with pytest.raises(br.InputError, match="no better than chance"):
        br.estimate_prevalence(br.from_rates(sensitivity=0.3, specificity=0.7), tested_positive=1, tested=2)


def test_a_chosen_cut_off_is_corrected_before_it_estimates_a_prevalence():
    chosen = br.from_scores(*model_output(0, 100, 0.5)).best_threshold()
    se, sp = (corrected := chosen.optimism_corrected()).sensitivity, corrected.specificity
    found = br.estimate_prevalence(chosen, tested_positive=4000, tested=10_000).interval()
    assert found.value == pytest.approx((0.4 + sp - 1) / (se + sp - 1))
    fixed = br.estimate_prevalence(br.from_counts(**vars(chosen.counts)), tested_positive=4000, tested=10_000)
    assert found.value > fixed.value
    assert found.high - found.value > fixed.interval().high - fixed.value


def test_a_counted_prevalence_is_not_taken_as_exact(run):
    matrix = "matrix --tp 26 --fp 14 --fn 15 --tn 58 --prevalence"
    said = run(matrix, "41/113", status=2).stderr
    assert "--prevalence-counts 41/113" in said
    assert "--prevalence 0.362832" in said
    for rate in ("1/250", "3/100000"):
        run(matrix, rate)
    run("sweep --sensitivity 0.9 --specificity 0.8 --prevalence 41/113")


def test_counts_that_contradict_the_test_get_no_interval():
    curve = br.from_scores(*model_output(0, 400, 0.5))
    test = curve.at_threshold(0.3)
    found = br.estimate_prevalence(test, tested_positive=5, tested=1000)
    assert "beyond chance" in test.sweep([found]).notes[0].message
    other = br.from_counts(tp=9, fp=2, fn=1, tn=8)
    for estimate in (found.interval(), *(m.at_prevalence(found).interval("npv") for m in (test, other))):
        assert (math.isnan(estimate.low), estimate.notes[0].code) == (True, "no_interval")
    assert math.isnan(curve.at_prevalence(found).interval("average_precision").high)


def test_an_estimate_carries_its_uncertainty_along():
    curve = br.from_scores(*model_output(0, 400, 0.5))
    test = curve.at_threshold(0.7)
    found = br.estimate_prevalence(test, tested_positive=2000, tested=10_000)
    assert found.interval().low < found.interval(method="exact").low
    assert test.at_prevalence(found).interval("ppv").method == "joint"
    others = (
        (br.from_counts(tp=90, fp=20, fn=10, tn=80), "ppv"),
        (curve.at_threshold(0.5), "ppv"),
        (curve, "average_precision"),
    )
    for result, name in ((test, "ppv"), *others):
        carried, known = (result.at_prevalence(p).interval(name) for p in (found, found.value))
        assert carried.low < known.low < known.high < carried.high


@pytest.mark.parametrize("prevalence", [0.01, 0.3, 0.9])
def test_the_prevalence_of_unlabelled_scores_is_recovered(prevalence):
    _, p = model_output(0, 50_000, prevalence)
    found, guess = br.estimate_prevalence_from_scores(p, training_prevalence=0.5), 0.5
    for _ in range(500):
        guess = np.mean(guess * p / (guess * p + (1 - guess) * (1 - p)))
    assert found.value == pytest.approx(guess)
    assert found.interval().low < prevalence < found.interval().high < found.interval().low + 0.02
    assert found.notes[0].code == "assumes_calibration"


def test_estimates_at_the_ends():
    assert br.estimate_prevalence_from_scores([0.1, 0, 0.2], training_prevalence=0.5).value == 0
    certain = br.estimate_prevalence_from_scores([1, 0, 0, 0], training_prevalence=0.3).interval()
    assert 0 < certain.low < certain.value == pytest.approx(0.25)


def test_a_certain_probability_costs_only_what_is_undefined():
    y, p = [1, 0, 1, 0, 1, 0, 1, 0, 1], [0.9, 0.7, 0.6, 0.2, 0.3, 1, 0, 0, 1]
    judged, inside = br.from_scores(y, p).calibration(), br.from_scores(y[:5], p[:5]).calibration()
    for name in ("slope", "intercept", "intercept_in_the_large"):
        with pytest.warns(br.InputWarning, match="leave out 4 probabilities .* 2 were wrong"):
            assert getattr(judged, name) == pytest.approx(getattr(inside, name))
    assert judged.brier == pytest.approx(np.mean(np.subtract(y, p) ** 2))
    with pytest.warns(br.UndefinedMeasureWarning, match="threshold of 1"):
        rows = judged.net_benefit([0, 0.5, 1]).to_dicts()
    assert [row["net_benefit"] for row in rows] == pytest.approx([5 / 9, 1 / 9, np.nan], nan_ok=True)


def test_calibration_where_it_is_undefined_leaves_the_rest(run_json, tmp_path):
    path = tmp_path / "forest.csv"
    path.write_text("y,p\n1,1\n1,0\n0,0\n0,1\n1,1\n")
    found = run_json("evaluate", path, "--label y --score p --calibration --prevalence 0 --report", tmp_path / "a.html")
    assert [row["value"] for row in found["rows"] if row["measure"] == "brier"] == [pytest.approx(0.4)]
    assert any("Calibration is undefined at a prevalence of 0%" in note["message"] for note in found["notes"])

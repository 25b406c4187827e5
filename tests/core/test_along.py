"""Points along a curve, and its extrapolated top."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
import twins
from scipy import stats

import baserate as br
from baserate._core.base_rate import BaseRate
from baserate._core.estimate import Confidence
from baserate._formulas import resampling


def codes(result):
    return [note.code for note in result.notes]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("weight", [None, 0.1])
def test_a_point_is_on_the_straight_line_curve(seed, weight):
    y, scores = twins.sample(seed, 700 if seed > 9 else None)
    curve = br.from_scores(y, scores, sample_weight=weight and np.full(len(y), weight)).at_prevalence(0.1)
    points = [point[1:] for point in twins.roc_points(y, scores)]
    segments = list(itertools.pairwise(points))
    goal, p = Fraction(3, 4), Fraction(1, 10)
    recall = next(a + (b - a) * (1 - goal - f) / (g - f) for (a, f), (b, g) in segments if g > 1 - goal)
    fpr = next(f + (g - f) * (goal - a) / (b - a) for (a, f), (b, g) in segments if b >= goal)
    expected = {
        ("recall", "at_specificity"): recall,
        ("ppv", "at_specificity"): twins.ppv(recall, 1 - goal, p),
        ("specificity", "at_sensitivity"): 1 - fpr,
        ("precision", "at_sensitivity"): twins.ppv(goal, fpr, p),
    }
    for (name, held), value in expected.items():
        found = curve.interval(name, **{held: 0.75})
        assert found.value == pytest.approx(float(value), abs=1e-12)
        assert 0 <= found.low <= found.value <= found.high <= 1


def test_each_result_says_which_question_it_answers():
    y = np.arange(22_000) < 2000
    curve = br.from_scores(y, np.random.default_rng(3).normal(2.9 * y))
    along, at_cut_off = curve.interval("recall", at_specificity=0.999), curve.at_specificity(0.999).interval("recall")
    assert along.value == at_cut_off.value
    assert along.low < stats.norm.sf(stats.norm.isf(0.001) - 2.9) < along.high
    assert along.high - along.low > 1.5 * (at_cut_off.high - at_cut_off.low)
    assert "along_the_curve" in repr(along)
    assert "at_this_threshold" in repr(at_cut_off)
    assert "curve.interval('sensitivity', at_specificity=0.999)" in at_cut_off.notes[0].message


def test_ties_and_rates_beyond_the_sample_get_a_word():
    curve = br.from_scores([1, 1, 0, 1, 0, 0, 0], [3, 2, 2, 1, 1, 0, 0])
    assert codes(curve.interval("sensitivity", at_specificity=0.75)) == ["along_the_curve"]
    assert codes(curve.interval("sensitivity", at_specificity=0.6)) == ["along_the_curve", "interpolated"]
    assert "beyond_sample" in codes(curve.interval("specificity", at_sensitivity=0.9))


def test_a_point_beyond_the_sample_has_an_interval_and_no_estimate():
    # The highest of 30 negatives lies near a specificity of 97%, where this score finds four times as much.
    rng, y = np.random.default_rng(0), np.arange(60) < 30
    scores = {name: rng.standard_normal(60) + 1.8 * y for name in "ab"}
    found = br.from_scores(y, scores["a"]).interval("recall", at_specificity=0.999)
    assert np.isnan(found.value)
    assert found.low < stats.norm.sf(stats.norm.isf(0.001) - 1.8) < found.high
    for intervals in (True, False):
        rows = br.evaluate(y, scores, at_specificity=0.999, intervals=intervals).to_dicts()
        values = [row["value"] for row in rows if row["measure"].startswith("sensitivity_at_specificity")]
        assert np.isnan(values).tolist() == [True] * 3
    assert not br.evaluate(y, scores["a"], at_specificity=0.999, require="recall_at_specificity>=0.1")


@pytest.mark.parametrize(
    ("measure", "options", "words"),
    [
        ("recall", {}, "at_specificity="),
        ("recall", {"at_sensitivity": 0.9}, "'specificity', 'ppv'"),
        ("roc_auc", {"at_specificity": 0.9}, "'sensitivity', 'ppv'"),
        ("ppv", {"at_sensitivity": 0.9, "at_specificity": 0.9}, "exactly one"),
        ("recall", {"at_specificity": 1}, "strictly between"),
        ("recall", {"at_specificity": 0.9, "method": "exact"}, "'dirichlet', 'bootstrap'"),
    ],
)
def test_a_point_that_makes_no_sense(measure, options, words):
    with pytest.raises(br.InputError, match=words):
        br.from_scores(*twins.sample(0)).interval(measure, **options)


def test_the_command_gives_the_same_point(run, run_json):
    command = "evaluate", twins.WDBC, "--label diagnosis --positive malignant --score radius --prevalence 1%"
    curve = br.from_scores("diagnosis", "radius", data=twins.WDBC, pos_label="malignant").at_prevalence(0.01)
    rows = run_json(*command, "--at-specificity 0.95")["rows"]
    rows = {(row["measure"], row["estimate"]): row for row in rows if row["prevalence"] == 0.01}
    for name in ("sensitivity", "ppv"):
        row, found = rows[f"{name}_at_specificity", "apparent"], curve.interval(name, at_specificity=0.95)
        assert (row["value"], row["low"], row["high"], row["at_specificity"]) == (
            found.value,
            found.low,
            found.high,
            0.95,
        )
    assert "曲線上の特異度0.95の点" in run(*command, "--at-specificity 0.95 --language ja --full").stdout


@pytest.mark.parametrize("design", [None, "sample_weight", "cluster"])
@pytest.mark.parametrize(("n", "digits"), [(4, 3), (60, 0), (60, 1), (300, 9)])
def test_bands_are_the_quantiles_of_curves_that_are_read_one_at_a_time(design, n, digits):
    rng, y = np.random.default_rng(n), np.arange(n) % 2
    options = {design: 1 + np.arange(n) // 2} if design else {}
    evidence = br.from_scores(y, rng.normal(y).round(digits), **options).evidence
    rates, confidence = np.array([1e-4, 0.05, 0.5, 0.77, 0.99, 1]), Confidence()
    statistics = [
        lambda batch: resampling.interpolate_roc(batch.shares, fpr=rates),
        lambda batch: resampling.interpolate_roc(batch.shares, recall=rates),
    ]
    size = resampling.dirichlet_draws(evidence.tally, 0.95)
    recall, fpr = evidence.design.resample(evidence.tally, "dirichlet", statistics, size, confidence, lambda _: None)
    bands = evidence.roc_band(rates, confidence), *evidence.pr_bands(rates, [BaseRate.given(0.5)], confidence)
    for band, draws in zip(bands, (recall, rates / (rates + fpr)), strict=True):
        np.testing.assert_allclose(band, np.quantile(draws, [0.025, 0.975], axis=0), rtol=1e-12)


def test_a_class_in_one_cluster_has_no_band():
    y = np.arange(40) % 2
    evidence = br.from_scores(y, np.arange(40) + 9 * y, cluster=np.where(y, np.arange(40), 0)).evidence
    assert np.isnan(evidence.roc_band(np.array([0.1, 1]), Confidence())).all()

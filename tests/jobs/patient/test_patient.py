"""Post-test probabilities, bands and the grey zone. Coverage itself is measured in benchmarks/clinic.py."""

import math
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy.stats import beta, norm
from twins import WDBC

import baserate as br

RADIUS = (WDBC, "--label diagnosis --positive malignant --score radius")


def sample(seed, n=120, decimals=1):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 3 == 0
    return y, (rng.standard_normal(n) + 1.3 * y).round(decimals), rng


def ends(row, key):
    return [row[key], row[f"{key}_low"], row[f"{key}_high"]]


def limits(found):
    return [found.value, found.low, found.high]


def test_probabilities_follow_bayes_in_exact_arithmetic():
    test = br.from_counts(tp=26, fp=14, fn=15, tn=58).at_prevalence(0.1)
    for row, ratio in zip(
        test.post_test().to_dicts(), (Fraction(26 * 72, 41 * 14), Fraction(15 * 72, 41 * 58)), strict=True
    ):
        assert (row["lr"], row["post_test_probability"]) == (float(ratio), float(ratio / (9 + ratio)))
        odds = np.array(ends(row, "lr")) / 9
        assert ends(row, "post_test_probability") == pytest.approx(odds / (1 + odds))


def test_a_tiny_probability_after_a_negative_keeps_its_digits():
    test = br.from_rates(sensitivity=0.999999, specificity=0.5, prevalence=1e-12)
    assert test.post_test().to_dicts()[1]["post_test_probability"] == pytest.approx(2e-18, rel=1e-9, abs=0)


def test_a_cohort_has_clopper_pearson_limits():
    row = br.from_counts(tp=26, fp=14, fn=15, tn=58).post_test().to_dicts()[1]
    assert ends(row, "post_test_probability") == pytest.approx(
        [15 / 73, beta.ppf(0.025, 15, 59), beta.ppf(0.975, 16, 58)]
    )


@pytest.mark.parametrize("design", ["plain", "sample_weight", "frequency", "cluster"])
@pytest.mark.parametrize("lower", [False, True])
def test_each_band_counts_its_own_rows(design, lower):
    y, scores, rng = sample(1)
    options = {} if design == "plain" else {design: rng.integers(1, 25 if design == "cluster" else 4, len(y))}
    if design == "sample_weight":
        # A score tells more of weights that vary within a class than a yes/no result does, which moves the limits.
        options[design] = np.where(y, 2, 3)
    weights = np.ones(len(y)) if design in ("plain", "cluster") else options[design]
    sign = -1 if lower else 1
    curve = br.from_scores(y, sign * scores, lower_is_positive=lower, **options).at_prevalence(0.2)
    rows = curve.strata([sign * cut for cut in (1, 0, 0.5)]).to_dicts()
    for row, start, stop in zip(rows, (-9, 0, 0.5, 1), (0, 0.5, 1, 9), strict=True):
        inside = (start <= scores) & (scores < stop)
        ill, well = (weights[inside & side].sum() for side in (y, ~y))
        assert (row["n_positive"], row["n_negative"]) == (ill, well)
        assert row["lr"] == pytest.approx(ill / weights[y].sum() / (well / weights[~y].sum()))
        if design != "cluster":
            alone = br.from_predictions(y, inside, **options).at_prevalence(0.2)
            assert ends(row, "post_test_probability") == pytest.approx(limits(alone.interval("ppv")))
    assert sum(row["share"] * row["post_test_probability"] for row in rows) == pytest.approx(0.2)
    names = (
        ["> 0", "> -0.5, <= 0", "> -1, <= -0.5", "<= -1"] if lower else ["< 0", ">= 0, < 0.5", ">= 0.5, < 1", ">= 1"]
    )
    assert [row["result"] for row in rows] == names


def test_repeating_each_patient_does_not_narrow_a_band():
    y, scores, _ = sample(2)
    once = br.from_scores(y, scores).at_prevalence(0.2).strata([0, 1]).to_dicts()[1]
    repeated = br.from_scores(y.repeat(5), scores.repeat(5), cluster=np.arange(len(y)).repeat(5))
    assert ends(repeated.at_prevalence(0.2).strata([0, 1]).to_dicts()[1], "lr") == pytest.approx(
        ends(once, "lr"), rel=0.05
    )


def test_every_grade_is_a_band_and_empty_cells_have_limits():
    grades = ["-"] * 20 + ["1+"] * 10 + ["3+"] * 10
    curve = br.from_scores([0] * 25 + [1] * 15, grades, order=["-", "1+", "2+", "3+"]).at_prevalence(0.1)
    table = curve.strata()
    none, some, empty, only = table.to_dicts()
    assert [row["result"] for row in table.to_dicts()] == ["-", "1+", "2+", "3+"]
    assert none["lr"] == none["lr_low"] == 0 < none["lr_high"] < 1
    assert some["lr"] == pytest.approx(5 / 3)
    assert 1 < only["lr_low"] < only["lr"] == math.inf
    assert math.isnan(empty["lr"])
    assert ends(empty, "post_test_probability")[1:] == [0, 1]
    assert "'2+'" in table.notes[-1].message
    assert [row["result"] for row in curve.strata(["2+"]).to_dicts()] == ["-, 1+", "2+, 3+"]


@pytest.mark.parametrize(
    ("cuts", "message"),
    [(None, "Give cut-offs"), ([], "0 cut-offs"), ([1, 1.0], "No score can"), ([math.inf], "No score can")],
)
def test_bad_bands_are_refused(cuts, message):
    with pytest.raises(br.InputError, match=message):
        br.from_scores(*sample(0)[:2]).strata(cuts)


def test_streamed_and_assumed_bands(tmp_path):
    y, scores, _ = sample(3, decimals=6)
    pl.DataFrame({"y": y, "s": scores}).write_parquet(tmp_path / "a.parquet")
    streamed = br.from_scores("y", "s", data=tmp_path / "a.parquet", stream=True, thresholds=[0, 1])
    assert streamed.strata([0, 1]).to_dicts() == br.from_scores(y, scores).strata([0, 1]).to_dicts()
    assumed = br.from_binormal(roc_auc=norm.cdf(2**0.5), prevalence=0.1).strata([0, 1]).to_dicts()[1]
    assert assumed["lr"] == pytest.approx((norm.cdf(-1) - norm.cdf(-2)) / (norm.cdf(1) - 0.5))


@pytest.mark.parametrize("seed", range(12))
def test_at_npv_rules_out_the_most_of_all_cut_offs(seed):
    y, scores, rng = sample(seed)
    goal, cleared = Fraction(int(rng.integers(91, 100)), 100), {}
    for t in np.unique(scores)[1:]:
        missed, spared = Fraction(int((scores[y] < t).sum()), 40), Fraction(int((scores[~y] < t).sum()), 80)
        if 9 * spared / (9 * spared + missed) >= goal:
            cleared[t] = spared, -missed
    found = br.from_scores(y, scores).at_prevalence(0.1).at_npv(float(goal))
    assert found.threshold == max(cleared, key=cleared.get)
    assert found.threshold_rule == "npv"


def test_at_npv_has_the_safeguards_of_a_chosen_cut_off(tmp_path):
    curve = br.from_scores(*sample(4, 900, 4)[:2]).at_prevalence(0.1)
    with pytest.warns(br.SampleWarning, match="lower 95% limit"):
        plain = curve.at_npv(0.97)
    safe = curve.at_npv(0.97, bound="lower")
    assert plain.interval("npv").low < 0.97 <= safe.interval("npv").low
    assert plain.interval("npv").method == "mover_widened"
    assert plain.optimism_corrected().npv < plain.npv
    with pytest.raises(br.InputError, match="best attainable"):
        curve.at_npv(0.9999, bound="lower")
    assert "goal_met_untested" in [note.code for note in curve.at_npv(0.9).notes]
    safe.save(tmp_path / "d.json")
    assert br.load(tmp_path / "d.json").threshold == safe.threshold


def test_at_npv_on_an_assumed_curve_meets_the_goal_exactly():
    found = br.from_binormal(roc_auc=norm.cdf(2**0.5), prevalence=0.1).at_npv(0.99)
    spared, missed = 0.9 * norm.cdf(found.threshold), 0.1 * norm.cdf(found.threshold - 2)
    assert spared / (spared + missed) == pytest.approx(0.99, abs=1e-10)


def test_the_grey_zone_is_what_neither_cut_off_settles():
    y, scores, _ = sample(5, 600, 3)
    curve = br.from_scores(y, scores).at_prevalence(0.1)
    zone = curve.grey_zone(npv=0.98, specificity=0.95)
    assert (zone.rule_out.threshold, zone.rule_in.threshold) == (
        curve.at_npv(0.98).threshold,
        curve.at_specificity(0.95).threshold,
    )
    grey = (zone.rule_out.threshold <= scores) & (scores < zone.rule_in.threshold)
    assert zone.share == pytest.approx(0.1 * grey[y].mean() + 0.9 * grey[~y].mean())
    assert zone.interval().low < zone.share < zone.interval().high
    out, _, ruled_in = zone.post_test().to_dicts()
    assert out["post_test_probability"] <= 0.02
    assert ruled_in["corrected_post_test_probability"] < ruled_in["post_test_probability"]


def test_crossed_cut_offs_leave_no_grey_zone():
    zone = br.from_scores(*sample(5, 600, 3)[:2]).grey_zone(sensitivity=0.5, specificity=0.5)
    assert zone.share == 0
    assert min(zone.rule_in.sensitivity, zone.rule_in.specificity) >= 0.5
    assert zone.rule_in.threshold == zone.rule_out.threshold
    assert zone.notes[0].code == "no_grey_zone"


def test_the_command_gives_the_library_s_rows(run_json):
    curve = br.from_scores("diagnosis", "radius", data=WDBC, pos_label="malignant").at_prevalence(0.1)
    assert run_json("patient", *RADIUS, "--prevalence 10% --strata 12,15")["rows"] == curve.strata([12, 15]).to_dicts()
    zone = curve.grey_zone(npv=0.98, ppv=0.6, bound="lower").post_test().to_dicts()
    assert run_json("patient", *RADIUS, "--prevalence 10% --at-npv 98% --at-ppv 60% --bound lower")["rows"] == zone
    rows = run_json("evaluate", *RADIUS, "--prevalence 10% --at-npv 98% --bound lower")["rows"]
    assert {row["threshold"] for row in rows if row["prevalence"] == 0.1} == {None, zone[1]["threshold"]}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((), "Describe the test"),
        (("--sensitivity 0.9 --specificity 0.8",), "Pass --prevalence"),
        (("--tp 1 --fp 1 --fn 1 --tn 1 --strata 1",), "--strata cannot be used"),
        ((*RADIUS, "--at-npv 0.9 --at-sensitivity 0.9"), "cannot be used with --at-npv"),
        ((*RADIUS, "--threshold 3 --strata 4"), "cannot be used with --threshold"),
        ((*RADIUS, "--bound lower"), "needs one of"),
        (RADIUS, "--strata 0.1,0.3"),
    ],
)
def test_the_command_refuses(run, words, message):
    assert message in run("patient", *words, status=2).stderr


def test_the_nomogram_s_lines_cross_the_middle_scale_at_their_ratios():
    ax = br.plot.fagan(br.from_rates(sensitivity=0.9, specificity=0.7, prevalence=0.1), ax=Figure().subplots())
    marks = {(round(2 * text.get_position()[0]), text.get_text()): text.get_position()[1] for text in ax.texts}
    start, end = next(line for line in ax.lines if line.get_marker() == "o").get_ydata()
    assert (start, (start + end) / 2) == pytest.approx((marks[0, "10%"], marks[1, "3"]))
    assert marks[2, "20%"] < end < marks[2, "50%"]


def test_in_japanese_with_a_figure(run, tmp_path):
    result = run(
        "patient", *RADIUS, "--prevalence 10% --at-npv 99% --at-ppv 80% --language ja --plot", tmp_path / "a.svg"
    )
    assert "グレーゾーン" in result.stdout
    assert (tmp_path / "a.svg").read_text().startswith("<?xml")


def test_the_cut_off_is_printed_short_for_counted_rows_and_for_an_assumed_curve():
    scores = [8.1234567, 7.2345678, 6.3456789, 5.4567891]
    counted = br.from_scores([1, 1, 0, 0], scores, frequency=[10**6] * 4).best_threshold()
    assert ">= 7.23 " in str(counted.post_test())
    # Youden's cut-off lies midway between the two means, which are 2 apart.
    assumed = br.from_binormal(sensitivity=0.841344746, specificity=0.841344746, prevalence=0.1).best_threshold()
    assert ">= 1 " in str(assumed.post_test())

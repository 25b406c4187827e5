"""Intervals for calibration and net benefit. Coverage itself is measured in benchmarks/calibration.py.

The expected values are from R 4.2.2 with rms 6.5-0, and from dcurves 1.1.7 for Python.
"""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import expit, logit
from twins import WDBC

import baserate as br

DATA = pl.read_csv(WDBC).select(
    y=pl.col("diagnosis") == "malignant",
    a=1 / (1 + ((21 - pl.col("texture")) / 3).exp()),
    b=1 / (1 + (15 - pl.col("radius")).exp()),
)
MEASURES = ("intercept_in_the_large", "slope", "observed_over_expected", "brier", "intercept")


def judged(data=DATA, **options):
    return br.from_scores("y", "a", data=data, **options).calibration()


def ends(found):
    return found.low, found.high


def width(found):
    return found.high - found.low


def test_the_pima_slope(shared):
    curve = br.from_scores("type", "prob", data=shared / "reference/data/pima.csv", pos_label="Yes")
    slope = curve.calibration().interval("slope")
    assert (round(slope.value, 3), round(slope.low, 2), round(slope.high, 2)) == (0.953, 0.74, 1.17)


def test_the_measures_of_val_prob_and_glm():
    found = judged()
    assert (found.brier, found.intercept, found.slope) == pytest.approx((0.1919636306, -0.1983202572, 0.7039217358))
    assert found.observed_over_expected == pytest.approx(0.9634528517)
    wald = {"slope": (0.550203, 0.857640), "intercept": (-0.395359, -0.001281), MEASURES[0]: (-0.283327, 0.116922)}
    for name, limits in wald.items():
        assert ends(found.interval(name, method="wald")) == pytest.approx(limits, abs=1e-5)
    assert found.summary().to_dicts()[0]["measure"] == "intercept_in_the_large"


def test_the_smooth_curve_of_lrm_with_rcs():
    points = [judged().smooth().to_dicts()[i] for i in (0, 16, 32, 49)]
    assert [each["predicted"] for each in points] == pytest.approx([0.05450927, 0.25738746, 0.67571523, 0.93339196])
    assert [each["observed"] for each in points] == pytest.approx([0.05512816, 0.23264949, 0.67431828, 0.58995765])
    assert all(each["low"] < each["observed"] < each["high"] for each in points)
    rare = judged().at_prevalence(0.01).smooth().to_dicts()[16]["observed"]
    assert logit(rare) == pytest.approx(logit(0.23264949) + logit(0.01) - logit(212 / 569))


@pytest.mark.parametrize(
    ("prevalence", "a", "b"),
    [
        (212 / 569, [0.3079476665, 0.2124027115], [0.3274751025, 0.2816972132]),
        (0.05, [-0.0381671746, -0.1076544769], [0.0083767155, -0.0100081542]),
    ],
)
def test_the_net_benefits_of_dcurves_and_their_differences(prevalence, a, b):
    both = br.compare("y", ["a", "b"], data=DATA).at_prevalence(prevalence)
    rows = both.curves["a"].calibration().net_benefit([0.1, 0.3]).to_dicts()
    assert [row["net_benefit"] for row in rows] == pytest.approx(a)
    gaps = [both.difference("net_benefit", "a", "b", risk_threshold=t).value for t in (0.1, 0.3)]
    assert gaps == pytest.approx(np.subtract(a, b))


def test_net_benefit_joins_the_exact_limits_of_the_two_rates():
    (row,) = judged().at_prevalence(0.05).net_benefit([0.2]).to_dicts()
    found, alarms = (len(DATA.filter(pl.col("a") >= 0.2, y=side)) for side in (True, False))
    ill, well = stats.binomtest(found, 212).proportion_ci(), stats.binomtest(alarms, 357).proportion_ci()
    fall = np.hypot(0.05 * (found / 212 - ill.low), 0.95 / 4 * (well.high - alarms / 357))
    assert row["net_benefit"] - row["low"] == pytest.approx(fall)


@pytest.mark.full_size("smooth_curve.DRAWS")
def test_a_large_sample_has_the_textbook_limits():
    rng = np.random.default_rng(0)
    a = expit(rng.normal(-1, 1.5, 20_000))
    y, b = rng.random(len(a)) < a, expit(logit(a) + rng.normal(0, 1, len(a)))
    found, z = br.from_scores(y, a).calibration(), 2 * 1.96 / np.sqrt(len(a))
    assert width(found.interval("brier")) == pytest.approx(z * ((y - a) ** 2).std(), rel=0.08)
    assert width(found.interval("observed_over_expected")) == pytest.approx(z * (y - a).std() / a.mean(), rel=0.08)
    assert width(found.interval("slope", method="dirichlet")) == pytest.approx(
        width(found.interval("slope", method="wald")), rel=0.08
    )
    gaps, gap = (y - a) ** 2 - (y - b) ** 2, br.compare(y, {"a": a, "b": b}).difference("brier", "a", "b")
    assert (gap.value, width(gap)) == (pytest.approx(gaps.mean()), pytest.approx(z * gaps.std(), rel=0.08))


def test_wald_gives_way_where_the_line_does_not_hold():
    rng = np.random.default_rng(0)
    y = rng.random(2000) < 0.3
    found = br.from_scores(y, expit(4 * rng.normal(y - 0.5))).calibration()
    default, wald = (found.interval(MEASURES[0], method=method) for method in (None, "wald"))
    assert (default.method, wald.method) == ("dirichlet", "wald")
    assert width(default) > 1.3 * width(wald)
    with pytest.raises(br.InputError, match="Choose from 'dirichlet'"):
        found.at_prevalence(0.1).interval("slope", method="wald")


@pytest.mark.parametrize("name", MEASURES)
def test_the_design_decides_the_width(name):
    copies = pl.concat([DATA.with_row_index("id")] * 9)
    plain, many, clustered = (
        each.at_prevalence(0.2).interval(name) for each in (judged(), judged(copies), judged(copies, cluster="id"))
    )
    assert plain.value == pytest.approx(clustered.value)
    assert width(many) < 0.45 * width(plain) < 0.55 * width(clustered)
    counts = judged(DATA.with_columns(n=9), frequency="n").at_prevalence(0.2).interval(name)
    weights = judged(DATA.with_columns(w=9.0), sample_weight="w").at_prevalence(0.2).interval(name)
    assert (ends(counts), ends(weights)) == (pytest.approx(ends(many)), pytest.approx(ends(plain)))
    assert judged(DATA.sample(fraction=1, shuffle=True, seed=1)).at_prevalence(0.2).interval(name) == plain


def test_a_counted_prevalence_widens_the_intercept_and_net_benefit():
    given, counted = (judged().at_prevalence(p) for p in (0.2, br.Prevalence(cases=10, total=50)))
    assert width(counted.interval(MEASURES[0])) > 2 * width(given.interval(MEASURES[0]))
    assert counted.net_benefit([0.1]).to_dicts()[0]["low"] < given.net_benefit([0.1]).to_dicts()[0]["low"] - 0.05


@pytest.mark.filterwarnings("ignore::baserate.BaserateWarning", "error::RuntimeWarning")
@pytest.mark.parametrize(
    "scores", [[0.9, 0.8, 0.2, 0.1], [1, 0, 1, 0], [0.5] * 4, [1, 0.4, 0.6, 0], [1, 1, 0.3, 0.2], [0] * 4]
)
def test_degenerate_probabilities_give_every_output(scores, tmp_path):
    y, scores = np.tile([1, 1, 0, 0], 3), np.tile(scores, 3)
    found = br.evaluate(y, {"a": scores, "b": scores}, risk_thresholds=[0.3], prevalences=[0.01])
    rows = {(row["measure"], row["score"]): row for row in found.to_dicts() if row["prevalence"] == 0.5}
    assert rows["brier", "a"]["value"] == pytest.approx(((y - scores) ** 2).mean())
    assert rows["brier", "a"]["low"] >= 0
    assert (rows["brier_difference", "a"]["value"], rows["brier_difference", "a"]["pvalue"]) == (0, 1)
    br.write_table(found, tmp_path / "t.docx")
    br.plot.overview(found, tmp_path / "f.png", panels=["reliability", "decision_curve", "distribution"])


def test_the_command_gives_the_same_numbers_at_the_named_thresholds(run, run_json, tmp_path):
    DATA.write_csv(tmp_path / "d.csv")
    command = (
        "evaluate",
        tmp_path / "d.csv",
        "--label y --score a --score b --risk-threshold 0.123 --risk-threshold 30%",
    )
    rows = run_json(*command, "--prevalence 5% --training-prevalence 40%")["rows"]
    both = br.compare("y", ["a", "b"], data=DATA).at_prevalence(0.05)
    found = both.curves["a"].calibration(training_prevalence=0.4)

    def limits(measure, risk=None):
        place = measure, "a", 0.05, risk
        (row,) = (r for r in rows if (r["measure"], r["score"], r["prevalence"], r["risk_threshold"]) == place)
        return pytest.approx((row["low"], row["high"]))

    assert all(limits(name) == ends(found.interval(name)) for name in MEASURES)
    assert limits("brier_difference") == ends(both.difference("brier", "a", "b", training_prevalence=0.4))
    for risk, row in zip((0.123, 0.3), found.net_benefit([0.123, 0.3]).to_dicts(), strict=True):
        assert limits("net_benefit", risk) == (row["low"], row["high"])
        gap = both.difference("net_benefit", "a", "b", risk_threshold=risk, training_prevalence=0.4)
        assert limits("net_benefit_difference", risk) == ends(gap)
    assert "a minus b" in run(*command, ["--require", "a:brier_difference.high<0"], status=1).output


@pytest.mark.parametrize("language", ["en", "ja"])
@pytest.mark.parametrize("suffix", ["md", "tex"])
def test_a_cut_off_is_shown_only_if_one_was_asked_for(language, suffix, tmp_path):
    for options in ({}, {"criterion": "youden"}):
        found = br.evaluate("y", "a", data=DATA, calibration=True, language=language, **options)
        br.write_table(found, path := tmp_path / f"t.{suffix}")
        for text in (str(found), path.read_text("utf-8")):
            assert "0.704" in text
            assert ("Youden" in text) == bool(options)


def test_bad_options():
    both = br.compare("y", ["a", "b"], data=DATA)
    for measure, options, message in (
        ("net_benefit", {}, "needs risk_threshold"),
        ("brier", {"risk_threshold": 0.1}, "cannot be used"),
        ("roc_auc", {"training_prevalence": 0.1}, "cannot be used"),
        ("net_benefit", {"risk_threshold": 1}, "risk_threshold"),
    ):
        with pytest.raises(br.InputError, match=message):
            both.difference(measure, "a", "b", **options)
    with pytest.raises(br.InputError, match="between 0 and 1"):
        br.compare("diagnosis", ["radius", "texture"], data=WDBC, pos_label="malignant").difference(
            "brier", "radius", "texture"
        )


def test_each_group_is_calibrated_at_its_own_prevalence():
    data = DATA.with_columns(site=pl.col("b") > 0.3)
    rows = br.evaluate("y", "a", data=data, by="site", calibration=True, intervals=False).to_dicts()
    found = [row["value"] for row in rows if row["measure"] == "observed_over_expected" and row["group"]]
    own = [part["y"].mean() / part["a"].mean() for part in data.partition_by("site")]
    assert sorted(found) == pytest.approx(sorted(own))


def test_a_prevalence_near_the_samples_own_keeps_the_slopes_interval():
    curve = br.from_scores("y", "a", data=DATA)
    wald, moved = (each.calibration().interval("slope") for each in (curve, curve.at_prevalence(0.372)))
    assert ends(moved) == pytest.approx(ends(curve.calibration().interval("slope", method="dirichlet")), abs=0.005)
    assert ends(judged(DATA.with_row_index("id"), cluster="id").interval("slope")) == ends(wald)


def test_the_band_allows_for_cases_that_thin_sampling_missed():
    risk = expit(np.r_[np.linspace(-6, -3, 60), np.linspace(-2.9, 1, 400)])
    y = np.r_[np.zeros(60, bool), np.random.default_rng(0).random(400) < risk[60:]]
    points = br.from_scores(y, risk, sample_weight=np.r_[[20] * 60, [1] * 400]).calibration().smooth().to_dicts()
    assert all(each["low"] < each["predicted"] < each["high"] for each in points if each["predicted"] < 0.05)


@pytest.mark.parametrize("least", [0.0, 1e-30])
def test_a_weighted_curve_takes_a_vanishing_probability(least):
    risk = np.r_[least, DATA["a"][1:]]
    points = br.from_scores(DATA["y"], risk, sample_weight=1 + np.arange(569) % 3).calibration().smooth().to_dicts()
    assert len(points) == 50
    assert all(each["low"] < each["observed"] < each["high"] for each in points)

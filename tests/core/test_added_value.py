"""What a score adds to given predictors. Size, power and coverage are measured in benchmarks/added_value.py.

The expected values are from R 4.2.2, with rms 6.5-0 and survey 4.1-1.
"""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import norm
from twins import WDBC

import baserate as br

DATA = pl.read_csv(WDBC).with_columns(
    y=pl.col("diagnosis") == "malignant",
    band=pl.when(pl.col("smoothness") <= 0.09)
    .then(pl.lit("low"))
    .when(pl.col("smoothness") <= 0.1)
    .then(pl.lit("mid"))
    .otherwise(pl.lit("high")),
)
GIVEN = ["texture", "band"]


def added(data=DATA, score="smoothness", given=GIVEN, **options):
    rows = br.evaluate("y", score, data=data, given=given, **options).to_dicts()
    return {row["measure"]: row for row in rows if row["group"] is None}


def test_the_likelihood_ratio_test_of_anova_glm():
    rows = br.evaluate("y", ["smoothness", "concavity"], data=DATA, given=GIVEN, intervals=False).to_dicts()
    first, second = (row for row in rows if row["measure"] == "added_value")
    assert (first["value"], second["value"]) == pytest.approx((12.764938, 211.17795))
    assert (first["pvalue"], first["method"]) == (pytest.approx(0.00035318, rel=1e-4), "likelihood_ratio")
    assert second["pvalue_adjusted"] == 2 * second["pvalue"]


@pytest.mark.full_size("added_value.DRAWS")
def test_the_corrected_areas_of_validate_lrm():
    found = added()
    # The apparent areas are 0.8347 and 0.8417.
    assert found["roc_auc_without"]["value"] == pytest.approx(0.8316, abs=0.0015)
    assert found["roc_auc_with"]["value"] == pytest.approx(0.8372, abs=0.0015)
    assert found["roc_auc_gain"]["value"] == pytest.approx(0.8372 - 0.8316, abs=0.0007)


def test_clusters_give_the_working_likelihood_ratio_test_of_survey():
    data = pl.read_csv(WDBC.with_name("lesions.csv")).rename({"malignant": "y"})
    found = added(data, "size", ["uptake"], cluster="patient")["added_value"]
    assert (found["pvalue"], found["method"]) == (pytest.approx(0.95306, abs=0.002), "likelihood_ratio_widened")


def test_copies_add_evidence_only_as_counts():
    plain = added()["added_value"]["value"]
    copies = pl.concat([DATA.with_row_index("id")] * 4)
    assert added(copies)["added_value"]["value"] == pytest.approx(4 * plain)
    assert added(DATA.with_columns(n=4), frequency="n")["added_value"]["value"] == pytest.approx(4 * plain)
    assert added(copies, cluster="id")["added_value"]["value"] == pytest.approx(plain, rel=0.03)
    by_class = DATA.with_columns(w=1 + 50 * ~pl.col("y"))
    assert 0.7 * plain < added(by_class, sample_weight="w")["added_value"]["value"] <= plain + 1e-6


def test_ppv_is_that_of_the_prevalence_and_the_rate_asked_for():
    found, rare = (added(prevalences=[p], at_specificity=0.8) for p in (0.5, 0.01))
    for name in ("ppv_without", "ppv_with"):
        even = found[name]["value"]
        assert (rare[name]["value"], rare[name]["at_specificity"]) == (
            pytest.approx(even / (even + 99 * (1 - even))),
            0.8,
        )
    assert rare["ppv_gain"]["value"] == pytest.approx(rare["ppv_with"]["value"] - rare["ppv_without"]["value"])
    assert added()["ppv_gain"]["at_sensitivity"] == 0.9


@pytest.mark.filterwarnings("ignore::baserate.InputWarning")
def test_a_useless_marker_gains_nothing_over_categories():
    gains = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        y = np.arange(160) < 60
        data = {"y": y, "new": rng.normal(size=160), "sex": np.where(rng.random(160) < 0.3 + 0.4 * y, "F", "M")}
        found = added(data, "new", ["sex"], threshold=0)
        gains.append(found["roc_auc_gain"]["value"])
        assert found["roc_auc_gain"]["low"] <= 0 or found["added_value"]["pvalue"] < 0.05
    assert abs(np.mean(gains)) < 0.015


def test_order_scale_direction_and_type_change_nothing(tmp_path):
    def numbers(found):
        return [found[name][key] for name in ("roc_auc_gain", "ppv_gain") for key in ("value", "low", "high")]

    expected = added()
    DATA.to_pandas().to_csv(tmp_path / "d.csv", sep=";", decimal=",", index=False)
    for found in (added(DATA.reverse()), added(tmp_path / "d.csv")):
        assert numbers(found) == pytest.approx(numbers(expected))
    rescaled = added(DATA.with_columns(pl.col("texture") * 1e9 + 1e12))
    assert numbers(rescaled)[::3] == pytest.approx(numbers(expected)[::3])
    codes = pl.col("band").replace_strict({"low": "1", "mid": "3", "high": "2"})
    arrays = br.evaluate(DATA["y"], -DATA["smoothness"], given=DATA.select(GIVEN), lower_is_positive=True).to_dicts()
    for found in (
        added(DATA.with_columns(codes.cast(pl.Categorical))),
        added(DATA.with_columns(codes.cast(int)).to_pandas().astype({"band": pd.CategoricalDtype()})),
        {row["measure"]: row for row in arrays},
    ):
        assert found["added_value"]["value"] == pytest.approx(expected["added_value"]["value"])


def test_rows_that_lack_a_predictor_leave_only_the_models():
    data = DATA.with_columns(pl.when(pl.int_range(569) >= 20).then(pl.col("texture")))
    with pytest.raises(br.InputError, match="'texture' is missing in 20 rows"):
        added(data)
    found = added(data, nan_policy="omit")
    assert found["added_value"]["value"] == pytest.approx(added(DATA[20:])["added_value"]["value"])
    assert found["n_positive"]["value"] == 212
    assert "leave out 20 in whom" in str(br.evaluate("y", "smoothness", data=data, given=GIVEN, nan_policy="omit"))


def test_each_group_has_its_own_models_or_a_note():
    data = DATA.with_columns(site=pl.when(pl.int_range(569) < 30).then(pl.lit("small")).otherwise("band"))
    found = br.evaluate("y", "concavity", data=data, given=GIVEN, by="site", intervals=False)
    tests = {row["group"]: row["value"] for row in found.to_dicts() if row["measure"] == "added_value"}
    assert tests["mid"] == pytest.approx(
        added(data.filter(site="mid"), "concavity", ["texture"])["added_value"]["value"]
    )
    assert "small" not in tests
    assert [note.group for note in found.notes if note.code == "no_added_value"] == ["small"]


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        (pl.when(pl.col("radius") > 20).then(pl.lit("huge")).otherwise("band"), {}, "'x' is 'huge' .*separation"),
        (pl.col("y") + pl.col("texture") / 100, {}, "model of 'x' has no finite fit"),
        ((pl.col("radius") > 20).cast(int), {}, "model of 'x' has no finite fit"),
        (pl.col("smoothness") - pl.col("y"), {}, "no finite fit"),
        (pl.col("smoothness") * 3 + 1, {}, "'smoothness' is constant, or follows from"),
        (pl.format("site {}", pl.int_range(569) % 60), {}, "too few .* 60 terms take 300"),
        (pl.format("id {}", pl.int_range(569)), {}, "limit is 100"),
        (pl.col("texture").cast(str).replace("10.38", "1O.38"), {}, "1O.38"),
        (pl.col("texture").replace(10.38, np.inf), {}, "infinite at index 0"),
        (pl.col("texture"), {"derive_on": {"band": "low"}}, "cannot be used with given"),
        (pl.col("texture"), {"agreement": True}, "cannot be used with"),
        (pl.col("texture"), {"given": ["smoothness"]}, "is the label or a score"),
    ],
)
def test_what_cannot_be_fitted_is_refused(column, options, message):
    with pytest.raises(br.InputError, match=message):
        added(DATA.with_columns(x=column), **{"given": ["x"]} | options)


@pytest.mark.parametrize("language", ["en", "ja"])
def test_every_output_has_the_test(run, tmp_path, language):
    DATA.write_csv(tmp_path / "d.csv")
    command = (
        "evaluate",
        tmp_path / "d.csv",
        f"--label y --score smoothness --given texture --given band --language {language}",
    )
    shown = run(*command, "--prevalence 5% --table", tmp_path / "t.md", "--report", tmp_path / "r.html").stdout
    assert "Youden" not in shown
    for text in (shown, run(*command, "--full").stdout, *(each.read_text("utf-8") for each in tmp_path.glob("[tr].*"))):
        assert "12.76" in text


def test_a_risk_enters_as_its_logit():
    rng = np.random.default_rng(0)
    x = rng.normal(-2, 2, 5000)
    y, marker, risk = rng.random(5000) < 1 / (1 + np.exp(-x)), x + rng.normal(size=5000), 1 / (1 + np.exp(-x))
    data = pl.DataFrame({"y": y, "marker": marker, "risk": risk, "x": x, "share": (x + 20) / 40})
    found = [added(data, "marker", name, intervals=False)["added_value"] for name in ("risk", "x")]
    assert found[0]["value"] == pytest.approx(found[1]["value"], abs=1e-6)
    assert "risk (logit)" in str(br.evaluate("y", "marker", data=data, given="risk", intervals=False))
    assert "share (linear)" in str(br.evaluate("y", "marker", data=data, given="share", intervals=False))


def test_a_marker_that_spans_many_powers_of_ten_is_not_separation():
    rng = np.random.default_rng(18)
    y = np.arange(300) < 100
    marker = np.exp(np.r_[rng.normal(4.5, 3.2, 100), rng.normal(1.3, 0.8, 200)])
    data = pl.DataFrame({"y": y, "marker": marker, "age": rng.normal(size=300) + 0.5 * y})
    assert added(data, "marker", "age", intervals=False)["added_value"]["value"] == pytest.approx(163.11420)


@pytest.mark.filterwarnings("ignore::baserate.BaserateWarning")
def test_a_given_predictor_may_have_decided_who_was_verified():
    rng = np.random.default_rng(0)
    y = rng.random(20_000) < 0.25
    old, new = rng.normal(1.2 * y), rng.normal(0.5 * y)
    verified = rng.random(20_000) < np.where(old > 0.7, 1, 0.2)
    data = pl.DataFrame({"y": np.where(verified, y, np.nan), "old": old, "new": new})
    found = added(data, "new", "old", intervals=False)
    assert found["roc_auc_without"]["value"] == pytest.approx(norm.cdf(1.2 / 2**0.5), abs=0.02)
    assert found["roc_auc_with"]["value"] == pytest.approx(norm.cdf(1.3 / 2**0.5), abs=0.02)
    notes = br.evaluate("y", "new", data=data, given="old", unverified="omit", intervals=False).notes
    assert any("depends on 'old'" in note.message for note in notes)

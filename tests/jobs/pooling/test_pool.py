"""Several studies of one test. Coverage itself is measured in benchmarks/clinic.py."""

import json
import math
import pickle

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy import stats
from scipy.special import expit, logit
from twins import WDBC

import baserate as br
from baserate._formulas import differences
from baserate._jobs.pooling import bivariate

STUDIES = WDBC.with_name("studies.csv")
CELLS = ["tp", "fp", "fn", "tn"]


def codes(result):
    return [note.code for note in result.notes]


def frame(rows, *, named=True):
    return dict(zip(CELLS, np.transpose(rows), strict=True)) | ({"study": np.arange(len(rows))} if named else {})


def slow_likelihood(table, means, spreads, correlation):
    """By a sum over a fine grid."""
    z = np.linspace(-6, 6, 241)
    first, other = np.meshgrid(z, z)
    se = expit(means[0] + spreads[0] * first)
    sp = expit(means[1] + spreads[1] * (correlation * first + math.sqrt(1 - correlation**2) * other))
    density = stats.norm.pdf(first) * stats.norm.pdf(other)
    return sum(
        math.log((stats.binom.pmf(tp, tp + fn, se) * stats.binom.pmf(tn, tn + fp, sp) * density).sum())
        for tp, fp, fn, tn in table
    )


def test_the_reference_fit(shared):
    cases = json.loads((shared / "reference/designs/expected.json").read_text())["cases"]
    (case,) = (case for case in cases if case["kind"] == "pooled")
    found = br.pool(shared / "reference" / case["input"]["data"]).at_prevalence(0.1)
    for name in ("sensitivity", "specificity", "tau_sensitivity", "tau_specificity", "correlation"):
        assert getattr(found, name) == pytest.approx(case["expected"][name], rel=case["rtol"])
    assert round(found.ppv, 3) == 0.320
    # Wald's limits, and those that take the spread as known, lie just inside ours.
    mean, new = found.interval("ppv"), found.prediction_interval("ppv")
    assert 0.265 < mean.low < 0.275 < 0.366 < mean.high < 0.376
    assert 0.14 < new.low < 0.18 < 0.47 < new.high < 0.51


def test_the_fit_is_the_top_of_the_likelihood_with_zero_cells_and_lone_classes():
    table = [
        (20, 9, 0, 60),
        (14, 2, 9, 70),
        (30, 15, 3, 50),
        (8, 0, 6, 45),
        (25, 4, 2, 80),
        (11, 12, 7, 40),
        (9, 0, 8, 0),
    ]
    found = br.pool(frame([*table, (0, 20, 0, 50)]))
    assert codes(found) == ["one_class", "pooled_mean"]
    top = [
        *logit([found.sensitivity, found.specificity]),
        found.tau_sensitivity,
        found.tau_specificity,
        found.correlation,
    ]

    def height(p):
        return slow_likelihood([*table, (0, 20, 0, 50)], p[:2], p[2:4], p[4])

    best = height(top)
    assert all(height(top + step) < best for step in np.r_[np.eye(5), -np.eye(5)] * 0.01)


def test_huge_studies_give_the_textbook_t_intervals():
    logits = np.random.default_rng(0).multivariate_normal([1.5, 2], [[0.2, -0.1], [-0.1, 0.15]], 8)
    tp, tn = (10**7 * expit(logits)).round().T
    found = br.pool({"tp": tp, "fn": 10**7 - tp, "tn": tn, "fp": 10**7 - tn})
    assert found.tau_sensitivity == pytest.approx(logits[:, 0].std(), rel=1e-3)
    for name, values, scale in (("sensitivity", logits[:, 0], logit), ("dor", logits.sum(axis=1), np.log)):
        for ask, factor in ((found.interval, 1 / 8), (found.prediction_interval, 9 / 8)):
            expected = stats.t.interval(0.9, 7, values.mean(), values.std(ddof=1) * math.sqrt(factor))
            got = ask(name, confidence_level=0.9)
            assert scale([got.low, got.high]) == pytest.approx(expected, abs=0.003)


def test_the_order_of_studies_and_the_naming_of_classes_do_not_matter():
    data = pl.read_csv(STUDIES)
    found, swapped = (
        br.pool(data),
        br.pool(data.reverse(), tp_column="tn", tn_column="tp", fp_column="fn", fn_column="fp"),
    )
    ours, theirs = (
        found.at_prevalence(0.2).prediction_interval("ppv"),
        swapped.at_prevalence(0.8).prediction_interval("npv"),
    )
    assert (ours.value, ours.low, ours.high) == pytest.approx((theirs.value, theirs.low, theirs.high), abs=0.002)
    assert pickle.loads(pickle.dumps(found)).interval("sensitivity") == found.interval("sensitivity")


def test_studies_that_agree_still_get_room():
    found = br.pool(frame([(9 * n, 2 * n, n, 8 * n) for n in (3, 4, 6, 11, 16, 19)]))
    assert codes(found)[:2] == ["no_spread", "penalised_fit"]
    # A mean logit lies a little beyond the logit of the mean, by as much as the spread implies.
    spread_out = logit([0.9, 0.8]) + np.array([0.4, 0.3]) * np.square([found.tau_sensitivity, found.tau_specificity])
    assert (logit([0.9, 0.8]) <= logit([found.sensitivity, found.specificity])).all()
    assert (logit([found.sensitivity, found.specificity]) <= spread_out).all()
    assert 0 < found.tau_specificity < found.tau_sensitivity < 0.25
    assert found.prediction_interval("sensitivity").low < found.interval("sensitivity").low - 0.01


def test_few_studies_have_no_correlation_and_one_is_refused():
    data = pl.read_csv(STUDIES)
    assert "takes 5 with both rates" in br.pool(data[:4]).notes[0].message
    assert math.isnan(br.pool(data[:4]).correlation)
    with pytest.raises(br.InputError, match="only one study"):
        br.pool(data[:1])
    with pytest.raises(br.InputError, match="No study gives a specificity"):
        br.pool(data.with_columns(fp=0, tn=0))


def test_a_rate_with_hardly_any_errors_stays_near_its_counts():
    found = br.pool(frame([(40 + n, 1 if n == 3 else 0, 5 + 2 * n, 100 + n) for n in range(6)]))
    assert "few_errors" in codes(found)
    summed = stats.binomtest(615, 616).proportion_ci()
    mean = found.interval("specificity")
    assert 0.9 < mean.low < summed.low < found.specificity < mean.high
    assert found.prediction_interval("specificity").low < mean.low


def test_studies_at_both_extremes_get_a_result_and_a_caution():
    found = br.pool(frame([*((50 + n, 10 + n, 0, 90) for n in range(5)), (2, 12, 48, 90), (0, 9, 40, 80)]))
    assert "wide_spread" in codes(found)
    assert found.prediction_interval("sensitivity").low < 0.04


def test_a_prevalence_is_not_estimated_from_pooled_rates():
    pooled = br.pool(STUDIES)
    for test in (pooled, br.combine(pooled, br.from_counts(tp=9, fp=2, fn=1, tn=8), rule="and")):
        with pytest.raises(br.InputError, match="in that very setting"):
            br.estimate_prevalence(test, tested_positive=300, tested=1000)


def test_a_fit_that_did_not_converge_is_never_returned(monkeypatch):
    monkeypatch.setattr(bivariate.StudyCounts, "likelihood", lambda self, p: (p.sum(), np.ones(5), np.eye(5)))
    with pytest.raises(br.InputError, match="counts are valid"):
        br.pool(STUDIES)


def test_a_measured_prevalence_widens_both_intervals():
    given, counted = (br.pool(STUDIES).at_prevalence(p) for p in (0.1, br.Prevalence(cases=5, total=50)))
    assert counted.interval("ppv").low < given.interval("ppv").low - 0.1
    assert counted.prediction_interval("ppv").low < given.prediction_interval("ppv").low
    assert given.post_test().to_dicts()[0]["post_test_probability_low"] == given.prediction_interval("ppv").low


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("K,-3,4,5,6", r"'tp' is -3 at line 12 \('K'\)"),
        ("K,3.5,4,5,6", "'tp' is 3.5 at line 12"),
        ("K,3,,5,6", "'fp' is missing at line 12"),
        ("K,0,0,0,0", "All four counts are 0 or missing at line 12"),
        ("K,3,x,5,6", "line 12"),
        ("study c,3,4,5,6", r"line 12 \('study c'\) repeats the one at line 4"),
        ("合計,3,4,5,6", "line 12 .* are totals"),
        ("Everything,{},{},{},{}", "line 12 .* are totals"),
        (",{},{},{},{}", "line 12 are totals"),
    ],
)
def test_a_bad_row_is_named(tmp_path, line, message):
    path = tmp_path / "a.csv"
    path.write_text(STUDIES.read_text() + line.format(*pl.read_csv(STUDIES)[CELLS].sum().row(0)) + "\n", "utf-8")
    with pytest.raises(br.InputError, match=message):
        br.pool(path)


def test_repeats_and_subtotals():
    rows = pl.read_csv(STUDIES)[CELLS].rows()
    with pytest.raises(br.InputError, match="index 10 repeat those at index 1"):
        br.pool(frame([*rows, rows[1]], named=False))
    tables = [br.from_counts(**dict(zip(CELLS, row, strict=True))) for row in [*rows, rows[1]]]
    with pytest.warns(br.InputWarning, match="published twice"):
        br.pool(tables)
    with pytest.raises(br.InputError, match="index 3 repeats the one at index 0"):
        br.pool([*tables[:3], tables[0]])
    with pytest.raises(br.InputError, match=r"index 10 .* sums of those from index 7"):
        br.pool(frame([*rows, np.sum(rows[-3:], axis=0)]))
    curve = br.from_scores("diagnosis", "radius", data=WDBC, pos_label="malignant")
    with pytest.raises(br.InputError, match="index 1 repeats the one at index 0"):
        br.pool([curve.at_threshold(cut) for cut in (13, 14, 15)])
    with pytest.raises(br.InputError, match="index 1 is no plain count"):
        br.pool([tables[0], br.from_rates(sensitivity=0.9, specificity=0.8), *tables[2:]])
    with pytest.raises(br.InputError, match="limit is 2,000"):
        br.pool(frame([(n, 1, 1, 1) for n in range(2001)]))


@pytest.fixture
def subjects(tmp_path):
    long = pl.read_csv(STUDIES).unpivot(index="study", value_name="n")
    long = long.with_columns(ill=pl.col("variable").is_in(["tp", "fn"]), test=pl.col("variable").is_in(["tp", "fp"]))
    long.write_csv(tmp_path / "long.csv")
    return tmp_path / "long.csv"


def test_every_form_of_input_gives_one_answer(subjects, run_json):
    data = pl.read_csv(STUDIES)
    tables = {row.pop("study"): br.from_counts(**row) for row in data.to_dicts()}
    by_study = br.evaluate("ill", "test", data=subjects, frequency="n", by="study")
    forms = data, data.to_pandas(), data.rename(str.upper), tables, tables.values(), list(tables.values()), by_study
    assert {br.pool(each).sensitivity for each in forms} == {br.pool(STUDIES).sensitivity}
    rows = run_json("pool", STUDIES, "--prevalence 10%")["rows"]
    assert (
        run_json("pool", subjects, "--label ill --score test --frequency n --study study --prevalence 10%")["rows"]
        == rows
    )
    (ppv,) = (row for row in rows if row["measure"] == "ppv")
    assert ppv["prediction_low"] == br.pool(STUDIES).at_prevalence(0.1).prediction_interval("ppv").low
    assert {row["study"] for row in rows} == {None, *tables}


def test_groups_that_differ_are_noted_at_the_whole_sample(subjects, run):
    (note,) = (
        n
        for n in br.evaluate("ill", "test", data=subjects, frequency="n", by="study").notes
        if n.code == "groups_differ"
    )
    assert note.group is None
    assert "br.pool()" in note.message
    assert "baserate pool" in " ".join(
        run("evaluate", subjects, "--label ill --score test --frequency n --by study").stderr.split()
    )


def test_groups_are_judged_at_one_cut_off_whatever_their_prevalence():
    rng = np.random.default_rng(1)
    site = np.arange(3000) % 3
    y = rng.random(3000) < 0.1 + 0.3 * site
    scores = rng.standard_normal(3000) + 2 * y
    assert "groups_differ" not in codes(br.evaluate(y, scores, by=site))
    # Each site's own best cut-off would hide a shift in its scale.
    assert "groups_differ" in codes(br.evaluate(y, scores + site, by=site))


def test_the_test_of_groups_is_pearson_s_where_counts_are_ample():
    hits, misses = np.array([80.0, 95, 60]), np.array([40.0, 30, 45])
    assert differences.homogeneity_pvalue(hits, misses) == pytest.approx(stats.chi2_contingency([hits, misses]).pvalue)


def test_figures_and_words(run, tmp_path):
    found = br.pool(STUDIES).at_prevalence(0.1)
    new = found.prediction_interval("sensitivity")
    bars = br.plot.forest(found, ax=Figure(figsize=(10, 6)).subplots()).child_axes[0]
    assert list(bars.lines[0].get_xdata()) == [new.low, new.high]
    region, _, mean, studies, _ = br.plot.roc(found, ax=Figure().subplots()).lines
    assert region.get_ydata().min() < new.low
    assert mean.get_xydata().tolist() == [[found.fpr, found.sensitivity]]
    assert len(studies.get_xdata()) == 10
    printed = run("pool", STUDIES, "--prevalence 10% --language ja --plot", tmp_path / "a.pdf").stdout
    assert printed.index("予測区間") < printed.index("信頼区間")
    br.write_table(found, tmp_path / "a.md")
    assert "bivariate binomial model" in (tmp_path / "a.md").read_text()

"""Reviews as they come: perfect rates, two studies, several tests, and their paper."""

import math

import docx
import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy import stats
from scipy.special import expit, logit
from twins import WDBC

import baserate as br

STUDIES = pl.read_csv(WDBC.with_name("studies.csv"))
PERFECT = "18,0,6,80 / 30,0,5,120 / 11,0,9,45 / 42,0,8,200 / 25,0,3,60"
TWO = "40,9,10,91 / 27,14,5,106"
FLAT = "12,3,0,60 / 20,0,4,85 / 9,6,0,41 / 31,2,9,110 / 0,4,2,37 / 16,11,3,70"
WORSE = STUDIES[:6].with_columns(tp=pl.col("tp") - 8, fn=pl.col("fn") + 8)
BOTH = pl.concat([STUDIES.with_columns(test=pl.lit("CT")), WORSE.with_columns(test=pl.lit("US"))])


def review(text):
    rows = [list(map(int, row.split(","))) for row in text.split("/")]
    return pl.DataFrame(rows, schema=["tp", "fp", "fn", "tn"], orient="row")


def ends(found):
    return found.low, found.high


def test_a_rate_of_100_percent_is_summed_and_the_other_is_modelled():
    found = br.pool(review(PERFECT)).at_prevalence(0.1)
    # lme4 1.1-31: glmer(cbind(tp, fn) ~ (1 | study), family = binomial, nAGQ = 21)
    assert (found.sensitivity, found.tau_sensitivity) == pytest.approx((0.8003648, 0.4637691), abs=1e-4)
    assert (found.specificity, *ends(found.interval("specificity"))) == pytest.approx((1, 0.025 ** (1 / 505), 1))
    assert found.prediction_interval("specificity").low == pytest.approx(
        0.025 ** (1 / stats.hmean([80, 120, 45, 200, 60]))
    )
    assert math.isnan(found.tau_specificity)
    assert 0.5 < found.prediction_interval("ppv").low < found.interval("ppv").low < found.ppv == 1


def test_either_rate_or_both_may_be_perfect():
    data = review(PERFECT)
    turned = br.pool(data.rename({"tp": "tn", "tn": "tp", "fp": "fn", "fn": "fp"}))
    for ours, theirs in (("sensitivity", "specificity"), ("specificity", "sensitivity")):
        assert ends(turned.interval(ours)) == pytest.approx(ends(br.pool(data).interval(theirs)))
    assert br.pool(data.with_columns(fn=0)).interval("sensitivity").low == pytest.approx(0.025 ** (1 / 126))


def test_two_studies_are_summed_and_predict_nothing(run, tmp_path):
    found = br.pool(review(TWO)).at_prevalence(0.1)
    assert (found.sensitivity, found.specificity) == pytest.approx((67 / 82, 197 / 220))
    assert ends(found.interval("sensitivity")) == pytest.approx(stats.binomtest(67, 82).proportion_ci())
    with pytest.warns(br.UndefinedMeasureWarning, match="No prediction for a new setting can be made"):
        assert np.isnan(ends(found.prediction_interval("ppv"))).all()
    assert found.post_test().to_dicts()[0]["post_test_probability_low"] == found.interval("ppv").low
    review(TWO).write_csv(tmp_path / "two.csv")
    shown = run("pool", tmp_path / "two.csv", "--plot", tmp_path / "f.png", "--report", tmp_path / "r.html").stdout
    assert "No prediction for a new setting" in shown
    assert "n/a" not in shown


def test_two_studies_that_disagree_get_wider_limits():
    dispersion = stats.chi2_contingency([[95, 5], [60, 40]], correction=False).statistic
    low = stats.beta.ppf(0.025, 155 / dispersion, 45 / dispersion + 1)
    assert br.pool(review("95,9,5,91 / 60,14,40,106")).interval("sensitivity").low == pytest.approx(low)


def test_the_spread_that_is_printed_is_that_of_the_prediction():
    found = br.pool(review(FLAT))
    low, high = logit(ends(found.prediction_interval("sensitivity")))
    assert (low + high) / 2 == pytest.approx(logit(found.sensitivity))
    assert 1 < (high - low) / 2 / (stats.t.ppf(0.975, 5) * found.tau_sensitivity) < 2


@pytest.mark.filterwarnings("ignore::baserate.InputWarning")
@pytest.mark.parametrize("seed", range(30))
def test_any_valid_counts_give_an_estimate_inside_its_interval(seed):
    rng = np.random.default_rng(seed)
    k = rng.choice([2, 3, 4, 6, 12])
    sizes = np.ceil(rng.choice([5, 50, 50_000], (2, 1)) * rng.lognormal(0, 1, (2, k))).astype(int)
    logits = rng.choice([1, 3, 7], (2, 1)) + rng.choice([0, 1, 4], (2, 1)) * rng.standard_normal((2, k))
    tp, tn = rng.binomial(sizes, expit(logits))
    found = br.pool({"study": np.arange(k), "tp": tp, "fn": sizes[0] - tp, "tn": tn, "fp": sizes[1] - tn})
    for name in ("sensitivity", "specificity", "ppv", "npv"):
        each = found.at_prevalence(0.1).interval(name)
        assert each.low < each.value < each.high or each.low < each.value == each.high == 1


def test_swapped_columns_are_warned_of():
    with pytest.warns(br.InputWarning, match="below one half"):
        found = br.pool(STUDIES.rename({"tp": "fn", "fn": "tp", "fp": "tn", "tn": "fp"}))
    assert found.notes[0].code == "low_roc_auc"
    with pytest.warns(br.InputWarning, match="below one half in 'index 2'"):
        br.pool(review("40,9,10,91 / 27,14,5,106 / 6,80,30,7 / 50,12,8,130 / 44,10,9,120"))


def test_each_group_is_pooled_by_itself_and_compared():
    found = br.pool(BOTH, by="test").at_prevalence(0.1)
    first, second = (br.pool(each).interval("sensitivity") for each in (STUDIES, WORSE))
    assert [each.interval("sensitivity") for each in found.groups.values()] == [first, second]
    (row,) = (row for row in found.summary().to_dicts() if row["measure"] == "sensitivity_difference")
    low = first.value - second.value - math.hypot(first.value - first.low, second.high - second.value)
    assert (row["group"], row["versus_group"], row["low"]) == ("CT", "US", pytest.approx(low))
    assert row["pvalue"] == br.difference("sensitivity", *found.groups.values()).pvalue < 0.05
    assert "CT minus US" in str(found.summary())
    for draw in (br.plot.forest, br.plot.roc):
        assert draw(found, ax=Figure().subplots()).lines


def test_subjects_are_pooled_by_group_too(run_json, tmp_path):
    calls = {"tp": (1, 1), "fp": (0, 1), "fn": (1, 0), "tn": (0, 0)}
    lines = [(row["test"], row["study"], *calls[cell], row[cell]) for row in BOTH.to_dicts() for cell in calls]
    pl.DataFrame(lines, schema=["test", "study", "y", "s", "n"], orient="row").write_csv(tmp_path / "people.csv")
    BOTH.write_csv(tmp_path / "tables.csv")
    people = run_json("pool", tmp_path / "people.csv", "--by test --study study --label y --score s --frequency n")
    assert people["rows"] == run_json("pool", tmp_path / "tables.csv", "--by test")["rows"]


@pytest.mark.parametrize(
    ("data", "by", "message"),
    [
        (BOTH, None, "name their column with by"),
        (pl.concat([BOTH, BOTH[:1]]), "test", "repeats the one"),
        (BOTH.with_columns(test=pl.lit("CT"), study=pl.int_range(16)), "test", "makes 1 group"),
        (BOTH.with_columns(pl.col("test").replace("US", None)), "test", "'test' is missing at index 10"),
    ],
)
def test_bad_groups(data, by, message):
    with pytest.raises(br.InputError, match=message):
        br.pool(data, by=by)


@pytest.mark.parametrize(("language", "method"), [("en", "bivariate binomial model"), ("ja", "二変量二項モデル")])
def test_the_paper_has_the_means_the_studies_and_the_methods(run, tmp_path, language, method):
    BOTH.write_csv(tmp_path / "both.csv")
    run(
        "pool",
        tmp_path / "both.csv",
        "--by test --prevalence 10% --language",
        [language, "--table"],
        tmp_path / "t.docx",
    )
    paper = docx.Document(tmp_path / "t.docx")
    means, studies, gaps = ([[cell.text for cell in row.cells] for row in table.rows] for table in paper.tables)
    assert means[9][3].startswith(f"{br.pool(WORSE).sensitivity:.1%} (")
    assert [tuple(map(int, row[2:6])) for row in studies[1:]] == BOTH.select("tp", "fp", "fn", "tn").rows()
    assert len(gaps) == 5
    assert "".join(each.text for each in paper.paragraphs).count(method) == 2
    br.write_table(br.pool(STUDIES), tmp_path / "t.md", prevalences=[0.1], language=language)
    assert method in (tmp_path / "t.md").read_text("utf-8")


def test_too_few_studies_give_a_difference_no_test():
    found = br.pool(pl.concat([BOTH.filter(test="CT"), BOTH.filter(test="US")[:2]]), by="test")
    gap = br.difference("sensitivity", *found.groups.values())
    assert gap.value == found.groups["CT"].sensitivity - found.groups["US"].sensitivity
    assert np.isnan([gap.low, gap.high, gap.pvalue]).all()
    assert "too_few_studies" in {note.code for note in gap.notes} & {note.code for note in found.notes}


def test_pooled_rows_are_not_independent_of_themselves():
    rng = np.random.default_rng(0)
    y = rng.random(600) < 0.4
    x = rng.normal(y)
    found = br.pool(br.evaluate(y, x, threshold=0.5, by=np.arange(600) % 4))
    with pytest.raises(br.InputError, match="same subjects"):
        br.difference("sensitivity", found, br.from_scores(y, x).at_threshold(0.5))

"""Differences between groups, paired predictive values, margins, and the partial area over sensitivity."""

import json

import differences
import intervals
import numpy as np
import polars as pl
import pytest
import twins
from scipy.stats import chi2_contingency, norm

import baserate as br

CANCER = pl.read_csv(twins.WDBC).with_columns(odd=pl.int_range(569) % 2 == 0)


def ends(found):
    return found.low, found.high


def cancer(score, data=CANCER):
    return br.from_scores("diagnosis", score, data=data, pos_label="malignant")


def finding(hits, of):
    return br.from_counts(tp=hits, fn=of - hits, fp=10, tn=90)


def paired(positives, negatives, **options):
    """Each class as the counts flagged by both, by a alone, by b alone, and by neither."""
    calls = {"a": [1, 1, 0, 0] * 2, "b": [1, 0, 1, 0] * 2}
    return br.compare([1] * 4 + [0] * 4, calls, frequency=[*positives, *negatives], **options)


def test_the_reference_studies(shared):
    folder = shared / "reference"
    cases = {
        case["kind"]: case["expected"] for case in json.loads((folder / "designs/expected.json").read_text())["cases"]
    }
    asah = pl.read_csv(folder / "data/asah.csv")
    women, men = (
        br.from_scores("outcome", "s100b", data=asah.filter(gender=each), pos_label="Poor")
        for each in ("Female", "Male")
    )
    found = br.difference("roc_auc", women, men)
    assert [found.value, found.statistic, found.pvalue] == pytest.approx(
        list(cases["unpaired_delong"].values()), rel=1e-8
    )
    both = br.compare("d", ["y1", "y2"], data=folder / "data/paired.csv", frequency="n")
    for name in ("ppv", "npv", "lr_pos", "lr_neg"):
        method = "kosinski" if name.endswith("pv") else "gu_pepe"
        assert both.difference(name, "y1", "y2", method=method).pvalue == pytest.approx(
            cases["paired_tables"][f"{name}_p_value"], rel=1e-6
        )


def test_separate_roc_areas_match_proc():
    # pROC 1.18.0: roc.test(roc1, roc2, paired = FALSE)
    found = br.difference("roc_auc", *(cancer("radius", CANCER.filter(odd=each)) for each in (True, False)))
    assert (found.statistic, found.pvalue) == pytest.approx((2.59267504051268, 0.00984464338612))
    assert (found.method, found.n_positive, found.n_negative) == ("delong", 212, 357)


# pROC 1.18.0: auc(r, partial.auc = c(1, 0.8), partial.auc.focus = "se"), and with partial.auc.correct = TRUE
@pytest.mark.parametrize(
    ("score", "raw", "standardized"),
    [("radius", 0.143984197453, 0.844400548479), ("texture", 0.0893171608266, 0.6925476689628)],
)
def test_the_partial_area_over_sensitivity_matches_proc(run_json, score, raw, standardized):
    curve = cancer(score)
    assert curve.partial_auc(min_sensitivity=0.8) == pytest.approx(raw)
    assert curve.partial_auc(min_sensitivity=0.8, standardized=True) == pytest.approx(standardized)
    found = curve.interval("partial_auc", min_sensitivity=0.8)
    assert 0 < found.low < raw < found.high < 0.2
    command = "evaluate", twins.WDBC, "--label diagnosis --positive malignant --min-sensitivity 0.8 --score", score
    (row,) = (row for row in run_json(*command)["rows"] if row["measure"] == "partial_auc")
    assert (row["value"], row["low"], row["high"]) == pytest.approx((raw, *ends(found)))


@pytest.mark.parametrize("seed", range(10))
def test_that_area_is_the_usual_one_with_the_classes_swapped(seed):
    y, scores = twins.sample(seed)
    mirrored = br.from_scores(~y, -scores).partial_auc(min_specificity=0.7)
    assert br.from_scores(y, scores).partial_auc(min_sensitivity=0.7) == pytest.approx(mirrored)


# Newcombe (1998), Statistics in Medicine 17:873, table II.
@pytest.mark.parametrize(
    ("first", "second", "limits"), [((56, 70), (48, 80), (0.0528, 0.3382)), ((10, 10), (0, 20), (0.7156, 1))]
)
def test_separate_rates_have_miettinen_and_nurminens_limits(first, second, limits):
    found = br.difference("sensitivity", finding(*first), finding(*second))
    assert ends(found) == pytest.approx(limits, abs=5e-5)
    table, n = [[hits, of - hits] for hits, of in (first, second)], first[1] + second[1]
    assert found.statistic**2 == pytest.approx(chi2_contingency(table, correction=False).statistic * (n - 1) / n)


def tango(wins, losses, n, gap):
    """Tango's z, with the constrained estimate found by search."""
    q = np.linspace(max(0, -gap), (1 - gap) / 2, 200_001)[1:-1]
    q = q[np.argmax(wins * np.log(q + gap) + losses * np.log(q) + (n - wins - losses) * np.log(1 - 2 * q - gap))]
    return (wins - losses - n * gap) / np.sqrt(n * (2 * q + gap * (1 - gap)))


@pytest.mark.parametrize("counts", [(20, 12, 2, 16), (80, 3, 6, 11), (40, 0, 0, 10)])
def test_a_margin_brings_tangos_test_and_interval(counts):
    found = paired(counts, (5, 5, 5, 85)).difference("sensitivity", "a", "b", margin=0.1)
    z = [tango(*counts[1:3], sum(counts), gap) for gap in (*ends(found), -0.1)]
    assert z[:2] == pytest.approx([1.959964, -1.959964], abs=1e-3)
    assert (found.pvalue, found.margin, found.method) == (pytest.approx(norm.sf(z[2]), rel=1e-2), 0.1, "tango")


@pytest.mark.parametrize("seed", range(8))
def test_non_inferiority_is_shown_when_the_interval_clears_the_margin(seed):
    rng = np.random.default_rng(seed)
    both = paired(rng.integers(3, 40, 4), rng.integers(3, 40, 4)).at_prevalence(0.2)
    for name in ("roc_auc", "sensitivity", "specificity", "ppv", "npv", "lr_pos", "lr_neg"):
        limits = both.difference(name, "a", "b", margin=0.5)
        worst = limits.high if name == "lr_neg" else -limits.low
        for margin in (worst * 0.9, worst * 1.1) if 0 < worst < 0.9 else ():
            assert (both.difference(name, "a", "b", margin=margin).pvalue < 0.025) == (margin > worst), name


def test_paired_predictive_values_follow_the_prevalence():
    both = paired((60, 20, 5, 15), (10, 10, 30, 150))
    for prevalence in (0.3, 0.001):
        found = both.at_prevalence(prevalence).difference("ppv", "a", "b")
        assert found.value == pytest.approx(twins.ppv(0.8, 0.1, prevalence) - twins.ppv(0.65, 0.2, prevalence))
        assert 0 < found.low < found.value < found.high
        # Equal PPVs are equal positive likelihood ratios.
        assert found.pvalue == pytest.approx(both.difference("lr_pos", "a", "b").pvalue)
    back = both.at_prevalence(0.001).difference("ppv", "b", "a")
    assert (-back.high, -back.low) == pytest.approx(ends(found), rel=0.05)


def test_groups_are_compared_as_separate_studies(run_json, tmp_path):
    CANCER.write_csv(tmp_path / "a.csv")
    options = "--label diagnosis --positive malignant --score radius --threshold 15 --by odd --prevalence 1%"
    rows = [row for row in run_json("evaluate", tmp_path / "a.csv", options)["rows"] if row["versus_group"]]
    (roc,) = {
        (round(row["value"], 9), round(row["pvalue"], 9)) for row in rows if row["measure"] == "roc_auc_difference"
    }
    assert roc[1] == pytest.approx(0.00984464338612, abs=1e-9)
    (ppv,) = (row for row in rows if (row["measure"], row["prevalence"]) == ("ppv_difference", 0.01))
    parts = (CANCER.filter(odd=each) for each in (False, True))
    rates = [
        twins.rates((part["diagnosis"] == "malignant").to_numpy(), part["radius"].to_numpy(), 15) for part in parts
    ]
    assert ppv["value"] == pytest.approx(twins.ppv(*rates[0], 0.01) - twins.ppv(*rates[1], 0.01))


def test_a_groups_own_rows_stay_the_only_ones_under_a_measures_name():
    found = br.evaluate("diagnosis", "radius", data=CANCER, pos_label="malignant", by="odd", threshold=15).to_dicts()
    assert {row["group"]: row["value"] > 0.9 for row in found if row["measure"] == "roc_auc"} == dict.fromkeys(
        (None, "False", "True"), True
    )
    assert not any(row["versus"] for row in found)


def test_groups_that_share_clusters_are_not_compared():
    y, scores = twins.sample(0, 200)
    for by, compared in ((np.arange(200) % 2, False), (np.arange(200) // 100, True)):
        found = br.evaluate(y, scores, by=by, cluster=np.arange(200) // 2)
        assert any(row["versus_group"] for row in found.to_dicts()) == compared
        assert ("groups_not_compared" in [note.code for note in found.notes]) != compared


def test_a_side_cannot_turn_a_margin_round():
    y, scores = twins.sample(0, 400)
    two = {"poor": -scores, "good": scores}
    rows = br.evaluate(y, two, alternative="less", margin=0.05).to_dicts()
    assert [row["pvalue"] > 0.99 for row in rows if row["margin"]] == [True]
    with pytest.raises(br.InputError, match="contradicts"):
        br.compare(y, two).difference("roc_auc", "poor", "good", alternative="less", margin=0.05)


def test_a_difference_counts_rows_and_not_weights():
    y, scores = twins.sample(0, 200)
    curves = (br.from_scores(y[i::2], scores[i::2], sample_weight=1 + np.arange(100) % 5) for i in (0, 1))
    found = br.difference("sensitivity", *(curve.at_threshold(0.5) for curve in curves))
    assert (found.n_positive, found.n_negative) == (y.sum(), (~y).sum())


def test_an_infinite_difference_has_no_p_value():
    found = br.difference("lr_pos", br.from_counts(tp=20, fn=0, fp=0, tn=30), finding(48, 80))
    assert np.isnan(found.pvalue)
    assert "no p value" in found.notes[-1].message


def test_a_default_that_is_given_counts():
    both = br.compare([1, 0, 1, 0], {"a": [4, 3, 2, 1], "b": [4, 2, 3, 1]})
    with pytest.raises(br.InputError, match="'two-sided' contradicts"):
        both.difference("roc_auc", "a", "b", alternative="two-sided", margin=0.1)
    with pytest.raises(br.InputError, match="'two-sided' contradicts"):
        br.difference("sensitivity", finding(56, 70), finding(48, 80), alternative="two-sided", margin=0.1)
    with pytest.raises(br.InputError, match="only to 'partial_auc'"):
        both.difference("roc_auc", "a", "b", min_specificity=0.9)


def test_a_misleading_comparison_warns():
    with pytest.warns(br.InputWarning, match="which alone moves"):
        br.difference("ppv", finding(56, 70), finding(48, 80))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: br.difference("roc_auc", finding(5, 9), finding(4, 9)), "needs two of Curve"),
        (lambda: br.difference("ppv", cancer("radius"), finding(4, 9)), "at_threshold"),
        (lambda: br.difference("sensitivity", finding(5, 9), finding(4, 9), margin=5), "margin"),
        (lambda: br.difference("ppv", *[br.from_rates(sensitivity=0.9, specificity=0.8, prevalence=0.1)] * 2), "count"),
        (lambda: br.evaluate([1, 0], [2, 1], margin=0.1), "margin"),
        (lambda: cancer("radius").partial_auc(min_sensitivity=0.8, min_specificity=0.8), "min_sensitivity"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(br.InputError, match=words):
        call()


@pytest.mark.parametrize("experiment", ["paired", "separate", "derived"])
@pytest.mark.full_size("DRAWS")
def test_a_slice_of_the_coverage_benchmark(experiment):
    found = differences.measure(experiment, ("equal", 0.75, (30, 30)), 50)
    assert found
    assert [key for key, (covered, total, _) in found.items() if intervals.falls_short(covered, total)] == []

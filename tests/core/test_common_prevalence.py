"""Groups are compared at the whole sample's prevalence, which is an estimate."""

import math
import re

import numpy as np
import polars as pl
import pytest
import twins
from scipy.stats import binomtest

import baserate as br

KEYS = ("score", "versus", "measure", "estimate", "bin", "risk_threshold")
NUMBERS = ("prevalence", "value", "low", "high", "method", "threshold", "pvalue")


def numbers(rows, source, group=None):
    return {
        tuple(map(row.get, KEYS)): [repr(row[key]) for key in NUMBERS]
        for row in rows
        if (row["group"], row["versus_group"], row["prevalence_source"]) == (group, None, source)
    }


def one(rows, measure, **keys):
    (row,) = (row for row in rows if row["measure"] == measure and keys.items() <= row.items())
    return row


def test_asah(run, shared):
    command = "evaluate", shared / "reference/data/asah.csv", "--label outcome --positive Poor --score s100b"
    assert re.search(
        r"^whole sample +65\.0% \(48\.3–79\.4\)", run(*command, "--threshold 0.22 --by gender").stdout, re.M
    )


@pytest.mark.parametrize(
    ("cut_off", "design"),
    [
        ({"at_ppv": 0.3, "bound": "lower"}, {}),
        ({"at_specificity": 0.8}, {"sample_weight": 1 + np.arange(150) % 7}),
        ({"threshold": 0.5}, {"cluster": np.arange(150) // 4}),
    ],
)
def test_groups_leave_the_whole_sample_as_it_is(cut_off, design):
    y, scores = twins.sample(2, 150)
    both = {"a": scores + y, "b": twins.sample(4, 150)[1] + 2 * y}
    alone = numbers(br.evaluate(y, both, **cut_off, **design).to_dicts(), "sample")
    rows = br.evaluate(y, both, by=np.arange(150) < 80, **cut_off, **design).to_dicts()
    assert numbers(rows, "sample") == alone
    shared = numbers(rows, "measured")
    assert {"ppv", "npv", "average_precision"} <= {key[2] for key in shared}
    assert shared == {key: alone[key] for key in shared}


def test_a_group_allows_for_the_prevalence_as_for_one_that_was_counted():
    (y, scores), first = twins.sample(2, 150), np.arange(150) < 80
    cases, options = int(y.sum()), {"by": np.where(first, "a", "b"), "threshold": 0.5}
    rows, known = (br.evaluate(y, scores, prevalences=each, **options).to_dicts() for each in (None, [y.mean()]))
    found = one(rows, "prevalence", group="a", prevalence_source="measured")
    assert (found["low"], found["high"]) == pytest.approx(tuple(binomtest(cases, 150).proportion_ci()))
    table = br.from_scores(y[first], scores[first]).at_threshold(0.5)
    for measure in ("ppv", "npv"):
        found = one(rows, measure, group="a", prevalence_source="measured")
        counted = table.at_prevalence(br.Prevalence(cases=cases, total=150)).interval(measure)
        assert (found["low"], found["high"]) == pytest.approx((counted.low, counted.high))
        exact = one(known, measure, group="a", prevalence_source="given")
        assert found["low"] < exact["low"] < exact["high"] < found["high"]


def test_a_difference_counts_the_prevalences_error_once():
    """With rates that are all but exact, the groups differ in PPV at any prevalence that the few cases allow."""
    cells = {"y": [1, 0, 0] * 2, "s": [1, 1, 0] * 2, "n": [60, 1000, 99_000, 60, 1250, 98_750], "by": list("aaabbb")}
    options = {"data": cells, "frequency": "n", "by": "by"}
    found, exact = (
        one(br.evaluate("y", "s", prevalences=each, **options).to_dicts(), "ppv_difference")
        for each in (None, [120 / 200_120])
    )
    assert found["low"] < exact["low"] < exact["high"] < found["high"]
    assert found["low"] > 0
    assert exact["pvalue"] <= found["pvalue"] < 0.01


def test_the_prevalence_has_its_designs_interval():
    y, scores = twins.sample(2, 40)
    repeated = {"cluster": np.arange(40).repeat(5), "by": np.arange(40).repeat(5) % 2}
    rows = br.evaluate(y.repeat(5), scores.repeat(5), threshold=0.5, **repeated).to_dicts()
    found = one(rows, "prevalence", group="1", prevalence_source="measured")
    low, high = binomtest(int(y.sum()), 40).proportion_ci()
    assert found["high"] - found["low"] > 0.95 * (high - low)


def test_one_cluster_gives_no_interval():
    y, scores = twins.sample(2, 40)
    rows = br.evaluate(y, scores, threshold=0.5, cluster=np.zeros(40), by=np.arange(40) % 2).to_dicts()
    assert math.isnan(one(rows, "ppv", group="1", prevalence_source="measured")["low"])


def test_streamed_groups_get_the_same():
    y, scores = twins.sample(2, 300)
    data = pl.DataFrame({"y": y, "s": np.r_[scores[0], 9, scores[2:]], "site": np.arange(300) % 2})
    streamed, loaded = (
        br.evaluate("y", "s", data=data.lazy(), by="site", threshold=0.5, stream=stream).to_dicts()
        for stream in (True, False)
    )
    keys = {"group": "1", "prevalence_source": "measured"}
    assert one(streamed, "ppv", **keys) == pytest.approx(one(loaded, "ppv", **keys))


def test_indeterminate_results_count_in_it():
    y, results = [1] * 20 + [0] * 20, ["1", "1", "?", "?", "0"] * 4 + ["0", "0", "0", "0", "1"] * 4
    rows = br.evaluate(y, results, indeterminate="?", by=np.arange(40) % 2).to_dicts()
    found = one(rows, "prevalence", group="1", prevalence_source="measured")
    assert (found["value"], found["low"], found["high"]) == pytest.approx((0.5, *binomtest(20, 40).proportion_ci()))


def test_dates_stay_as_they_happened():
    y, scores = twins.sample(2, 60)
    rows = br.evaluate(y, scores, threshold=0.5, by=["2026-03-01", "2026-03-02"] * 30).to_dicts()
    assert {row["prevalence_source"] for row in rows} == {"sample"}

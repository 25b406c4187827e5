"""Paired comparisons."""

import math
import pickle

import numpy as np
import pytest
import twins
from scipy import stats

import baserate as br


def two_scores(seed, size=90):
    y, a = twins.sample(seed, size)
    return y, a, (a + np.random.default_rng(seed + 99).normal(size=size)).round(1)


@pytest.mark.parametrize("seed", range(6))
def test_paired_delong_matches_its_definition(seed):
    y, a, b = two_scores(seed)
    table = twins.wins(y, a) - twins.wins(y, b)
    z = table.mean() / math.sqrt(twins.delong_variance(table))
    both = pickle.loads(pickle.dumps(br.compare(y, {"a": a, "b": -b}, lower_is_positive={"b": True})))
    for alternative, p in {
        "two-sided": 2 * stats.norm.sf(abs(z)),
        "greater": stats.norm.sf(z),
        "less": stats.norm.cdf(z),
    }.items():
        found = both.difference("roc_auc", "a", "b", alternative=alternative)
        assert (found.value, found.statistic, found.pvalue) == pytest.approx((table.mean(), z, p))


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
def test_mcnemar_is_an_exact_binomial_test(alternative):
    y, a, b = two_scores(0)
    fixed = br.compare(y, {"a": a, "b": b}, threshold={"a": 0.5, "b": 1})
    yes_no = br.compare(y, {"a": a >= 0.5, "b": np.where(b >= 1, "陽性", "陰性")})
    for name, among in (("sensitivity", y), ("specificity", ~y)):
        first, second = ((a >= 0.5) == y)[among], ((b >= 1) == y)[among]
        expected = stats.binomtest(
            int((first & ~second).sum()), int((first != second).sum()), alternative=alternative
        ).pvalue
        for both in (fixed, yes_no):
            found = both.difference(name, "a", "b", alternative=alternative, method="mcnemar")
            assert (found.value, found.pvalue) == pytest.approx((first.mean() - second.mean(), expected))
    with pytest.raises(br.InputError, match="fixed in advance"):
        br.compare(y, {"a": a, "b": b}).difference("sensitivity", "a", "b")


def test_pairs_use_the_rows_that_have_both():
    y, a, b = two_scores(0)
    gappy = {
        "a": np.where(np.arange(90) % 7 == 3, np.nan, a),
        "b": np.where(np.arange(90) % 5 == 3, np.nan, b),
        "c": a + b,
    }
    three = br.compare(y, gappy, nan_policy="omit").at_prevalence(0.1)
    for other in ("b", "c"):
        kept = ~np.isnan(gappy["a"] + gappy[other])
        clean = br.compare(y[kept], {name: gappy[name][kept] for name in ("a", other)}).at_prevalence(0.1)
        for measure in ("roc_auc", "average_precision"):
            found, expected = three.difference(measure, "a", other), clean.difference(measure, "a", other)
            assert (found.value, found.low, found.n_positive + found.n_negative) == (
                expected.value,
                expected.low,
                kept.sum(),
            )
            assert f"{kept.sum()} rows that have both" in found.notes[0].message


def test_a_difference_names_the_prevalence_of_its_own_rows():
    y, a, b = two_scores(0)
    kept = ~y | (np.arange(90) < 30)
    rows = br.compare(y, {"a": a, "b": np.where(kept, b, np.nan)}, nan_policy="omit").summary().to_dicts()
    assert {row["prevalence"] for row in rows if row["versus"]} == {y[kept].mean()}


def test_holm_applies_beyond_two_scores():
    y, a, b = two_scores(0)
    rows = br.compare(y, {"a": a, "b": b, "c": a + b}).summary().to_dicts()
    tests = sorted((row["pvalue"], row["pvalue_adjusted"]) for row in rows if row["measure"] == "roc_auc_difference")
    steps = [3 * tests[0][0], 2 * tests[1][0], tests[2][0]]
    assert [adjusted for _, adjusted in tests] == pytest.approx([min(1, max(steps[: i + 1])) for i in range(3)])
    assert all(row["pvalue_adjusted"] is None for row in br.compare(y, {"a": a, "b": b}).summary().to_dicts())


def test_the_difference_in_average_precision_is_at_the_target_prevalence():
    y, a, b = two_scores(0)
    found = br.compare(y, {"a": a, "b": b}).at_prevalence(0.02).difference("average_precision", "a", "b")
    first, second = (br.from_scores(y, each).at_prevalence(0.02).average_precision for each in (a, b))
    assert found.value == pytest.approx(first - second)
    assert found.low < found.value < found.high


@pytest.mark.parametrize(("positives", "negatives", "prevalence"), [(800, 1500, 0.05), (400, 12_500, 0.3)])
def test_paired_limits_are_those_of_a_row_by_row_twin(positives, negatives, prevalence):
    y = np.arange(positives + negatives) < positives
    shared, *own = np.random.default_rng(0).normal(size=(3, len(y)))
    a, b = shared + own[0] / 2 + 1.2 * y, shared + own[1] / 2 + y
    found = br.compare(y, {"a": a, "b": b}).at_prevalence(prevalence).difference("average_precision", "a", "b")
    own, one = (
        -np.diff(twins.dirichlet_areas(y, [a, b], prevalence, 2000, each)[:, 0], axis=0) for each in (False, True)
    )
    apart = min(1, math.sqrt(2000 / negatives))
    assert twins.within_a_twentieth_of_the_width(found, apart * own + (1 - apart) * one)


def test_no_variance_gives_no_p_value():
    y, a, _ = two_scores(0)
    found = br.compare(y, {"a": a, "b": 2 * a}).difference("roc_auc", "a", "b")
    assert (found.value, math.isnan(found.pvalue), [note.code for note in found.notes]) == (0, True, ["no_interval"])


def test_a_score_against_itself_differs_by_exactly_nothing():
    y, scores = twins.sample(1, 80)
    found = (
        br.compare(y, {"a": scores, "b": np.exp(scores)}).at_prevalence(0.002).difference("average_precision", "a", "b")
    )
    assert (found.value, found.low, found.high, found.pvalue) == (0, 0, 0, 1)
    assert found.notes[0].code == "same_ranking"
    perfect = br.compare([1, 0, 0, 0], {"a": [9, 3, 2, 1], "b": [9, 1, 2, 3]}).difference("average_precision", "a", "b")
    assert perfect.low < 0 < perfect.high


def test_a_small_gain_by_a_near_copy_is_found():
    rng, y, wins = np.random.default_rng(0), np.arange(22_000) < 2000, 0
    for _ in range(6):
        z, noise = rng.standard_normal((2, len(y)))
        both = br.compare(y, {"old": z + 2.9 * y, "new": 0.98 * z + np.sqrt(1 - 0.98**2) * noise + 3.05 * y})
        wins += both.at_prevalence(0.002).difference("average_precision", "new", "old").pvalue < 0.05
    assert wins >= 5


def test_a_widened_delong_test_has_its_own_name():
    y, scores = twins.sample(0, 80)
    both = br.compare(y, {"a": scores, "b": scores.round()}, sample_weight=np.where(scores > 0.5, 1, 4))

    def row(**options):
        return next(r for r in both.summary(**options).to_dicts() if r["measure"] == "roc_auc_difference")

    assert (row()["method"], row(method="delong")["method"]) == ("delong_widened", "delong")
    assert row()["low"] < row(method="delong")["low"]


def test_a_difference_does_not_depend_on_what_was_asked_before():
    y = np.arange(13_200) < 200
    columns = dict(zip("abc", np.random.default_rng(0).normal(y, size=(3, len(y))), strict=True))
    fresh, used = br.compare(y, columns), br.compare(y, columns)
    used.summary()
    assert used.difference("average_precision", "a", "b") == fresh.difference("average_precision", "a", "b")
    assert used.curves["a"] is used.curves["a"]

"""Budgets, money, and differences where a model will run, against every cut-off tried in turn."""

from fractions import Fraction

import numpy as np
import polars as pl
import pytest
import twins
from scipy.stats import beta, binomtest
from sklearn.metrics import roc_auc_score, roc_curve

import baserate as br
from baserate._formulas import proportions

MARKER = "--label diagnosis --positive malignant --score radius"


def codes(result):
    return [note.code for note in result.notes]


@pytest.mark.parametrize("seed", range(40))
def test_a_budget_takes_the_most_sensitive_cut_off_within_it(seed):
    y, scores = twins.sample(seed)
    p, budget = Fraction(1 + seed % 7, 20), Fraction(1 + seed % 5, 10)
    within = [(se, t) for t, se, fpr in twins.roc_points(y, scores) if p * se + (1 - p) * fpr <= budget]
    curve = br.from_scores(y, -scores if seed % 3 else scores, lower_is_positive=bool(seed % 3))
    found = curve.at_prevalence(float(p)).at_positive_rate(float(budget))
    assert (found.sensitivity, abs(found.threshold)) == (float(max(within)[0]), abs(max(within)[1]))
    assert found.flags_nobody == (max(within)[0] == 0)


def test_a_budget_is_precision_at_k():
    y, scores = twins.sample(2, 1000)
    found = br.from_scores(y, scores).interval("precision", at_positive_rate=50 / 1000)
    assert found.value == pytest.approx(y[np.argsort(-scores)[:50]].mean())


def test_a_budget_can_be_kept_with_confidence():
    curve = br.from_scores(*twins.sample(4, 3000)).at_prevalence(0.02)
    with pytest.warns(br.SampleWarning, match="bound"):
        plain = curve.at_positive_rate(0.1)
    safe = curve.at_positive_rate(0.1, bound="upper")
    assert safe.interval("positive_rate", method="mover").high <= 0.1 < plain.interval("positive_rate").high
    with pytest.raises(br.InputError, match="upper"):
        curve.at_positive_rate(0.1, bound="lower")


def test_points_have_the_share_flagged_and_the_lift():
    y, scores = twins.sample(5, 50)
    rows, p = br.from_scores(y, scores).at_prevalence(0.05).points().to_dicts(), Fraction(1, 20)
    for row, (_, se, fpr) in list(zip(rows, twins.roc_points(y, scores), strict=True))[1:]:
        assert row["positive_rate"] == pytest.approx(p * se + (1 - p) * fpr)
        assert row["lift"] == pytest.approx(twins.ppv(se, fpr, p) / p)


def test_a_budget_as_a_count(run, run_json):
    common = "evaluate", twins.WDBC, MARKER, "--prevalence 1%"
    share = run_json(*common, "--population 5000 --at-positive-rate 2%")
    assert run_json(*common, "--population 5000 --at-positive-rate 100") == share
    assert "--population" in run(*common, "--at-positive-rate 100", status=2).stderr
    assert "more than all" in run(*common, "--population 50 --at-positive-rate 100", status=2).stderr


def cost(y, scores, amounts, weights, threshold, p, alert):
    flagged = scores >= threshold
    of_positive = np.average(np.where(flagged, alert, amounts)[y], weights=weights[y])
    return p * of_positive + (1 - p) * alert * np.average(flagged[~y], weights=weights[~y])


@pytest.mark.parametrize("seed", range(30))
def test_the_cheapest_cut_off(seed):
    (y, scores), rng = twins.sample(seed), np.random.default_rng(seed)
    amounts, weights = rng.lognormal(3, 1.5, len(y)), rng.integers(1, 4, len(y)) if seed % 3 else np.ones(len(y))
    design = [{}, {"frequency": weights}, {"sample_weight": weights}][seed % 3]
    curve = br.from_scores(y, scores, miss_cost=np.where(y, amounts, np.nan), **design).at_prevalence(0.05)
    every = {t: cost(y, scores, amounts, weights, t, 0.05, 2) for t in [np.inf, *np.unique(scores)]}
    best = curve.best_threshold("cost", alert_cost=2)
    found = best.expected_costs(1000)
    assert best.threshold == min(every, key=every.get)
    expected = [every[best.threshold], every[np.inf], every[np.inf] - every[best.threshold]]
    assert [each.value / 1000 for each in vars(found).values()] == pytest.approx(expected)
    assert all(each.low <= each.value <= each.high for each in vars(found).values())
    assert best.ppv == pytest.approx(curve.at_threshold(best.threshold).ppv, nan_ok=True)
    assert curve.roc_auc == br.from_scores(y, scores, **design).roc_auc


@pytest.mark.parametrize(("hits", "rows"), [(0, 12), (1, 30), (17, 40), (9, 9)])
def test_a_mean_of_zeros_and_ones_has_exact_limits(hits, rows):
    ones = np.ones(rows)
    found = proportions.mean_limits(proportions.WeightedSums.of(1.0 * (np.arange(rows) < hits), ones, ones), 1, 0.95)
    assert (found.low, found.high) == pytest.approx(binomtest(hits, rows).proportion_ci())


def test_a_mean_of_amounts_has_the_limits_of_one_more_row():
    values, ones = np.random.default_rng(0).beta(1, 6, 40), np.ones(40)
    found = proportions.mean_limits(proportions.WeightedSums.of(values, ones, ones), 1, 0.9)
    for limit, more, tail in ((found.low, np.r_[values, 0], 0.05), (found.high, np.r_[values, 1], 0.95)):
        size = 41 * more.mean() * (1 - more.mean()) / more.var()
        assert limit == pytest.approx(beta.ppf(tail, size * more.mean(), size * (1 - more.mean())))


@pytest.mark.parametrize("wrong", [-1, np.nan, np.inf])
def test_every_positive_needs_its_cost(wrong):
    with pytest.raises(br.InputError, match="cost"):
        br.from_scores([1, 0, 1, 0], [4, 3, 2, 1], miss_cost=[5, 0, wrong, 0])


def test_costs_need_both_sums():
    with pytest.raises(br.InputError, match="miss_cost"):
        br.from_scores([1, 0], [2, 1]).best_threshold("cost", alert_cost=1)
    with pytest.raises(br.InputError, match="alert_cost"):
        br.from_scores([1, 0], [2, 1], miss_cost=[3, 0]).at_threshold(2).expected_costs()


def test_money_on_the_command_line(run, run_json, tmp_path):
    data = pl.read_csv(twins.WDBC)
    y, scores, amounts = data["diagnosis"].to_numpy() == "malignant", *data["radius", "texture"].to_numpy().T
    every = {t: 10_000 * cost(y, scores, amounts, np.ones(len(y)), t, 0.02, 1) for t in [np.inf, *scores]}
    command = "evaluate", twins.WDBC, MARKER, "--prevalence 2% --miss-cost texture --alert-cost 1"
    rows = {
        r["measure"]: r for r in run_json(*command)["rows"] if (r["prevalence"], r["estimate"]) == (0.02, "apparent")
    }
    assert rows["expected_cost"]["threshold"] == min(every, key=every.get)
    assert rows["expected_cost"]["value"] == pytest.approx(min(every.values()))
    assert rows["expected_cost_flagging_nobody"]["value"] == pytest.approx(every[np.inf])
    assert "削減額" in run(*command, "--language ja --table", tmp_path / "table.md").stdout
    assert f"{every[np.inf]:,.0f}" in (tmp_path / "table.md").read_text("utf-8")


@pytest.fixture(scope="module")
def pair():
    rng = np.random.default_rng(1)
    y, shared = np.arange(900) < 300, rng.normal(size=900)
    return y, {"new": shared + rng.normal(size=900) + 2.5 * y, "old": shared + rng.normal(size=900) + 1.5 * y}


@pytest.mark.parametrize(("option", "goal"), [("at_specificity", 0.8955), ("at_positive_rate", 0.1234)])
def test_differences_at_one_point_of_the_curves(pair, option, goal):
    y, scores = pair
    weight, share = (0, 1 - goal) if option == "at_specificity" else (0.1, goal)

    def at_the_point(name, weights=None):
        fpr, recall, _ = roc_curve(y, scores[name], sample_weight=weights)
        recall, fpr = (np.interp(share, weight * recall + (1 - weight) * fpr, each) for each in (recall, fpr))
        return np.array([recall, twins.ppv(recall, fpr, 0.1)])

    draws = [
        at_the_point("new", w) - at_the_point("old", w) for w in np.random.default_rng(0).exponential(size=(600, 900))
    ]
    both = br.compare(y, scores).at_prevalence(0.1)
    for i, measure in enumerate(("recall", "precision")):
        found = both.difference(measure, "new", "old", **{option: goal})
        assert found.value == pytest.approx((at_the_point("new") - at_the_point("old"))[i])
        low, high = np.quantile(draws, [0.025, 0.975], axis=0)[:, i]
        assert (found.low, found.high) == pytest.approx((low, high), abs=(high - low) / 6)
        assert found.pvalue < 0.01


def test_the_difference_in_partial_area(pair):
    y, scores = pair
    least = 0.2**2 / 2
    new, old = (least + (2 * roc_auc_score(y, s, max_fpr=0.2) - 1) * (0.2 - least) for s in scores.values())
    found = br.compare(y, scores).difference("partial_auc", "new", "old", min_specificity=0.8)
    assert found.value == pytest.approx(new - old)
    assert 0 < found.low < found.value < found.high < 0.2


def test_evaluate_compares_at_the_budget(pair):
    rows = br.evaluate(*pair, prevalences=[0.1], at_positive_rate=0.1).to_dicts()
    (row,) = (r for r in rows if (r["measure"], r["prevalence"]) == ("ppv_at_positive_rate_difference", 0.1))
    alone = br.compare(*pair).at_prevalence(0.1).difference("ppv", "new", "old", at_positive_rate=0.1)
    assert (row["value"], row["at_positive_rate"]) == (alone.value, 0.1)


def test_a_poor_default_names_the_other_choices(pair, run):
    curve = br.from_scores(pair[0], pair[1]["old"])
    assert "poor_default" in codes(curve.at_prevalence(0.002).best_threshold())
    assert "poor_default" not in codes(curve.at_prevalence(0.3).best_threshold())
    assert "poor_default" not in codes(curve.at_prevalence(0.002).at_sensitivity(0.9))
    assert "--at-positive-rate" in run("evaluate", twins.WDBC, MARKER, "--prevalence 0.1%").stderr


@pytest.mark.parametrize(("language", "people"), [("en", "people"), ("ja", "人")])
def test_the_unit_is_the_users(run, language, people):
    for command in (["evaluate", twins.WDBC, MARKER], ["matrix --tp 26 --fp 14 --fn 15 --tn 58"]):
        text = run(*command, "--prevalence 1% --unit payments --language", language).stdout
        assert "payments" in text
        assert people not in text

"""Intervals allow for what a sample may lack, and tests agree with them. Coverage is measured in benchmarks/."""

import numpy as np
import pytest
from scipy import stats

import baserate as br


def ends(found):
    return found.low, found.high


def thinned(seed, every_positive=False):
    """A tenth of the positives look like negatives, and one low score in a thousand was labelled."""
    rng = np.random.default_rng(seed)
    y = rng.random(200_000) < 0.005
    scores = rng.exponential(size=len(y)) * np.where(y & (rng.random(len(y)) < 0.9), 30, 1)
    chances = np.select([y & every_positive, scores >= 5, scores >= 3], [1, 0.3, 0.1], 0.001)
    kept = rng.random(len(y)) < chances
    return y[kept], scores[kept], 1 / chances[kept]


@pytest.mark.parametrize("seed", range(5))
def test_weighted_recall_allows_for_a_heavy_positive_that_was_not_drawn(seed):
    y, scores, weights = thinned(seed)
    curve = br.from_scores(y, scores, sample_weight=weights)
    tables = [(cut, curve.at_threshold(cut)) for cut in (1, 5, 20)]
    tables.append((5, br.from_predictions(y, scores >= 5, sample_weight=weights)))
    for cut, table in tables:
        assert table.interval("sensitivity").low < 0.9 * np.exp(-cut / 30) + 0.1 * np.exp(-cut)
    # No flagged row is heavy, so precision is well known.
    low, high = ends(curve.at_threshold(5).interval("ppv"))
    assert high - low < 0.1
    assert curve.interval("roc_auc").low < 0.9 * 30 / 31 + 0.05


def test_recall_is_not_widened_where_only_the_negatives_were_thinned():
    y, scores, weights = thinned(0, every_positive=True)
    table = br.from_scores(y, scores, sample_weight=weights).at_threshold(5)
    expected = stats.binomtest(int((scores[y] >= 5).sum()), int(y.sum())).proportion_ci()
    assert ends(table.interval("sensitivity")) == pytest.approx(tuple(expected))


def test_a_weighted_limit_is_a_quantile_of_two_gamma_totals():
    cells = {"y_true": [1, 1, 0, 0], "y_pred": [1, 0, 1, 0], "frequency": [90, 3, 20, 50]}
    found = br.from_predictions(**cells, sample_weight=[2, 10, 2, 100]).interval("sensitivity")
    # The misses weigh 30, and one more might weigh as a cleared negative does. One more hit would weigh 2.
    low = 180 / (180 + 130 * stats.f.ppf(0.975, 2 * 130**2 / (300 + 100**2), 2 * 90))
    high = 182 / (182 + 30 * stats.f.ppf(0.025, 2 * 3, 2 * 91))
    assert ends(found) == pytest.approx((low, high))


@pytest.mark.parametrize("clusters", [50, 100])
def test_a_sample_without_a_hot_card_does_not_rule_one_in_fifty_out(clusters):
    rng = np.random.default_rng(clusters)
    ids = np.arange(clusters).repeat(20)
    y = rng.random(len(ids)) < 0.3
    curve = br.from_scores(y, 0.7 * rng.standard_normal(len(y)) + 2.5 * y, cluster=ids)
    table = curve.at_threshold(1.25)
    assert curve.interval("roc_auc").low < 0.98 * curve.roc_auc
    # Two in a hundred negatives, above most positives, would cost average precision more than this.
    assert curve.interval("average_precision").low < curve.average_precision - 0.05
    assert table.interval("specificity").low < 0.98 * table.specificity
    assert table.interval("fpr").high == pytest.approx(1 - table.interval("specificity").low)


def test_the_roc_area_covers_where_large_clusters_score_worse():
    rng = np.random.default_rng(0)

    def sample(clusters):
        effects = rng.standard_normal(clusters)
        ids = np.arange(clusters).repeat(1 + rng.poisson(np.exp(1 - effects)))
        y = rng.random(len(ids)) < 0.3
        return y, 0.7 * (effects[ids] * (2 * y - 1) + rng.standard_normal(len(y))) + 2.5 * y, ids

    y, scores, _ = sample(50_000)
    truth = stats.mannwhitneyu(scores[y], scores[~y]).statistic / y.sum() / (~y).sum()
    found = [br.from_scores(y, s, cluster=ids).interval("roc_auc") for y, s, ids in (sample(50) for _ in range(200))]
    assert np.mean([each.low <= truth <= each.high for each in found]) >= 0.93


def test_the_cost_of_very_heavy_amounts_is_covered():
    rng, y = np.random.default_rng(0), np.arange(100) < 50
    covered = []
    for _ in range(150):
        amounts = rng.lognormal(-(2.5**2) / 2, 2.5, 100)
        table = br.from_scores(y, rng.normal(y), miss_cost=amounts).at_prevalence(0.01).at_threshold(1)
        low, high = ends(table.expected_costs(100, alert_cost=0.05).flagging_nobody)
        covered.append(low <= 1 <= high)
    assert np.mean(covered) >= 0.93


def test_a_grade_that_just_meets_its_goal_may_have_done_so_by_luck():
    curve = br.from_scores([1, 1, 0, 0], [1, 0, 1, 0], frequency=[181, 19, 900, 1100])
    lucky, safe = (curve.at_sensitivity(goal).interval("sensitivity") for goal in (0.9, 0.7))
    exact = stats.binomtest(181, 200).proportion_ci()
    # At a true 84.5%, one sample in eighty would choose this grade, and most of those would look like this one.
    assert lucky.low < 0.845 < exact.low
    assert safe.low == pytest.approx(exact.low, abs=0.002)


def test_the_study_guides_specificities_differ_by_both_test_and_interval():
    calls = {"a": [1, 1, 0, 0, 1], "b": [1, 0, 1, 0, 1]}
    both = br.compare([0, 0, 0, 0, 1], calls, frequency=[1, 17, 7, 149, 110])
    found = both.difference("specificity", "a", "b")
    assert found.high < 0
    assert (found.method, found.pvalue) == ("tango", pytest.approx(stats.chi2.sf((17 - 7) ** 2 / 24, 1)))


@pytest.mark.parametrize("design", [{}, {"sample_weight": 1 + np.arange(80) % 3}, {"cluster": np.arange(80) // 3}])
def test_a_p_value_is_where_the_interval_reaches_zero(design):
    rng, y = np.random.default_rng(3), np.arange(80) % 2 == 0
    scores = {"a": rng.normal(1.6 * y), "b": rng.normal(0.7 * y)}
    cohort = br.compare(y, scores, threshold={"a": 0.7, "b": 0.5}, **design)
    names = "roc_auc", "average_precision", "sensitivity", "specificity", "ppv", "npv", "lr_pos", "lr_neg"
    for both, name in [*((cohort, name) for name in names), (cohort.at_prevalence(0.02), "ppv")]:
        p = np.clip(both.difference(name, "a", "b").pvalue, 0.05, 0.45)
        for alpha in (0.99 * p, 1.01 * p):
            found = both.difference(name, "a", "b", confidence_level=1 - alpha)
            assert (found.pvalue < alpha) == (found.low > 0 or found.high < 0), name


def test_holms_p_is_never_alone_beside_an_unadjusted_interval():
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    shown = str(br.evaluate(y, {name: rng.normal(y) for name in "abc"}))
    assert any(line.split()[-3:] == ["p", "p", "(Holm)"] for line in shown.splitlines())


def test_the_roc_area_covers_with_few_cases_that_spread_wide():
    rng, y = np.random.default_rng(0), np.arange(205) < 5
    shift = stats.norm.ppf(0.9) * np.hypot(1, 2.5)
    found = [br.from_scores(y, rng.normal(shift * y, 1 + 1.5 * y)).interval("roc_auc") for _ in range(400)]
    assert np.mean([each.low <= 0.9 <= each.high for each in found]) >= 0.93


def test_a_plan_with_few_cases_has_its_power_with_that_interval():
    plan, rng = br.plan_roc_auc(roc_auc=0.95, goal=0.8, negatives_per_positive=10), np.random.default_rng(0)
    y = np.arange(plan.total) < plan.n_positive
    curves = (br.from_scores(y, rng.normal(np.sqrt(2) * stats.norm.ppf(0.95) * y)) for _ in range(400))
    assert plan.n_positive < 60
    assert np.mean([curve.interval("roc_auc").low > 0.8 for curve in curves]) >= 0.8

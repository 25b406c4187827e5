"""Sample sizes and power."""

import itertools
import math

import pytest
from scipy import stats

import baserate as br

TEST = {"sensitivity": 0.9, "specificity": 0.8}


def test_buderer_takes_the_larger_need():
    plan = br.plan_half_width(**TEST, half_width=0.05, prevalence=0.1)
    assert (
        plan.total == math.ceil(stats.norm.ppf(0.975) ** 2 * 0.09 / 0.0025 / 0.1) == plan.n_positive + plan.n_negative
    )
    assert br.plan_half_width(**TEST, half_width=0.05, prevalence=0.9).total == 2459


def test_obuchowski_matches_proc():
    # pROC's power.roc.test(auc = 0.73, ncases = 41, ncontrols = 72)
    assert br.plan_roc_auc(roc_auc=0.73, n_positive=41, n_negative=72).power == pytest.approx(0.9897453)
    plan = br.plan_roc_auc(roc_auc=0.7, power=0.9)
    fewer = br.plan_roc_auc(roc_auc=0.7, n_positive=plan.n_positive - 1, n_negative=plan.n_negative - 1)
    assert fewer.power < 0.9 <= plan.power


@pytest.mark.parametrize(("name", "goal"), [("ppv", 0.18), ("npv", 0.94)])
def test_power_is_the_chance_that_the_default_interval_clears_the_goal(name, goal):
    expected = sum(
        stats.binom.pmf(tp, 15, 0.9) * stats.binom.pmf(fp, 25, 0.2)
        for tp, fp in itertools.product(range(1, 16), range(25))
        if br.from_counts(tp=tp, fp=fp, fn=15 - tp, tn=25 - fp).at_prevalence(0.1).interval(name).low >= goal
    )
    plan = br.plan_predictive_value(**TEST, prevalence=0.1, **{name: goal}, n_positive=15, n_negative=25)
    assert 0.2 < expected < 0.9
    assert (plan.power, plan.simulated_power) == (pytest.approx(expected), pytest.approx(expected, abs=0.01))


@pytest.mark.parametrize("options", [{}, {"negatives_per_positive": 0.5}, {"n_positive": 200}, {"n_negative": 5000}])
@pytest.mark.parametrize("goal", [{"ppv": 0.28}, {"npv": 0.97}])
def test_a_plan_reaches_its_power_without_much_to_spare(options, goal):
    plan = br.plan_predictive_value(**TEST, prevalence=0.1, power=0.9, **goal, **options)
    assert 0.9 <= plan.power < 0.95
    assert plan.simulated_power == pytest.approx(plan.power, abs=0.01)


def test_a_goal_out_of_reach_names_the_specificity_that_it_would_take():
    with pytest.raises(br.InputError, match=r"specificity above 0\.990909"):
        br.plan_predictive_value(**TEST, prevalence=0.01, ppv=0.5)
    with pytest.raises(br.InputError, match="higher sensitivity"):
        br.plan_predictive_value(**TEST, prevalence=0.5, npv=0.99)
    with pytest.raises(br.InputError, match="No study"):
        br.plan_predictive_value(**TEST, prevalence=0.1, ppv=0.3, n_positive=3)

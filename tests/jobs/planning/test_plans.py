"""Sample sizes and power."""

import functools
import itertools
import math

import numpy as np
import pytest
from scipy import optimize, stats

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


def rate_power(n, rate, goal, alpha=0.025):
    hits = np.arange(n + 1)
    return stats.binom.pmf(hits, n, rate)[stats.binom.sf(hits - 1, n, goal) <= alpha].sum()


def first_and_stable(powers, wanted):
    """From the power at 1, 2, 3 and so on."""
    enough = [power >= wanted for power in powers]
    return enough.index(True) + 1, len(enough) - enough[::-1].index(False) + 1


@pytest.mark.parametrize(
    ("rate", "goal", "power", "alpha"), [(0.95, 0.9, 0.8, 0.025), (0.6, 0.3, 0.9, 0.05), (1, 0.95, 0.5, 0.01)]
)
def test_a_goal_has_a_first_size_and_one_from_which_all_have_the_power(rate, goal, power, alpha):
    plan = br.plan_rate(specificity=rate, goal=goal, power=power, alpha=alpha)
    powers = [rate_power(n, rate, goal, alpha) for n in range(1, 2 * plan.total)]
    assert (plan.first_size, plan.n_negative) == first_and_stable(powers, power)
    assert (plan.n_positive, plan.power) == (0, pytest.approx(powers[plan.total - 1]))


def test_a_goal_is_met_when_the_default_interval_clears_it():
    wins = [tp for tp in range(41) if br.from_counts(tp=tp, fn=40 - tp, fp=1, tn=1).interval("sensitivity").low > 0.7]
    plan = br.plan_rate(sensitivity=0.9, goal=0.7, n_positive=40)
    assert (plan.power, plan.first_size) == (pytest.approx(stats.binom.pmf(wins, 40, 0.9).sum()), None)


def test_a_cohort_holds_the_class_on_average_and_a_note_says_what_is_safe():
    plan = br.plan_rate(sensitivity=0.95, goal=0.9, prevalence=0.1)
    assert (plan.n_positive, plan.n_negative, plan.total) == (255, 2295, 2550)
    assert f"{255 + int(stats.nbinom.ppf(0.9, 255, 0.1)):,} has a 90% chance" in plan.notes[-1].message
    assert br.plan_rate(specificity=0.95, goal=0.9, prevalence=0.25).total == 340


@functools.cache
def mcnemar_p(wins, losses):
    return stats.binom.cdf(losses, wins + losses, 0.5)


def tango_p(wins, losses, n, margin):
    """The score test, with the likeliest share of wins under the null found by search."""

    def deviance(share):
        return -np.dot([wins, losses, n - wins - losses], np.log([share, share + margin, 1 - 2 * share - margin]))

    share = optimize.minimize_scalar(deviance, bounds=(0, (1 - margin) / 2), options={"xatol": 1e-9}).x
    return stats.norm.sf((wins - losses + n * margin) / math.sqrt(n * (2 * share + margin - margin**2)))


def paired_power(n, shares, succeeds):
    won = [(a, b, n - a - b) for a in range(n + 1) for b in range(n + 1 - a) if succeeds(a, b)]
    return stats.multinomial.pmf(won, n, [*shares, 1 - sum(shares)]).sum() if won else 0


@pytest.mark.parametrize(("options", "tail"), [({}, 0.025), ({"alternative": "greater"}, 0.05), ({"alpha": 0.2}, 0.1)])
def test_a_paired_plan_is_for_mcnemars_exact_test(options, tail):
    plan = br.plan_paired(sensitivity=0.75, versus=0.25, discordant=0.95, **options)
    powers = [paired_power(n, (0.725, 0.225), lambda a, b: mcnemar_p(a, b) <= tail) for n in range(1, 60)]
    assert (plan.first_size, plan.n_positive) == first_and_stable(powers, 0.8)
    assert (plan.method, plan.power) == ("mcnemar", pytest.approx(powers[plan.total - 1]))


@pytest.mark.parametrize(("rate", "discordant", "shares"), [(0.8, 0.2, (0.1, 0.1)), (0.75, 0.05, (0, 0.05))])
def test_a_plan_with_a_margin_is_for_tangos_test(rate, discordant, shares):
    plan = br.plan_paired(specificity=rate, versus=0.8, discordant=discordant, margin=0.2, n_negative=30)
    expected = paired_power(30, shares, lambda a, b: tango_p(a, b, 30, 0.2) < 0.025)
    assert 0.2 < expected < 0.9
    assert (plan.method, plan.power) == ("tango", pytest.approx(expected))


def test_the_search_for_a_paired_size_passes_every_saw_tooth():
    pair = {"sensitivity": 0.95, "versus": 0.97, "discordant": 0.02, "margin": 0.08}
    plan = br.plan_paired(**pair)
    powers = [br.plan_paired(**pair, n_positive=n).power for n in range(1, 400)]
    assert plan.first_size < plan.total
    assert (plan.first_size, plan.total) == first_and_stable(powers, 0.8)


def test_tests_that_never_disagree_need_the_size_at_which_no_loss_is_evidence():
    # Tango's z is then the root of n * margin / (1 - margin).
    assert br.plan_paired(sensitivity=0.9, versus=0.9, discordant=0, margin=0.05).total == math.ceil(1.96**2 * 19)


def test_an_area_against_a_goal_follows_obuchowski():
    # Her variance function, worked in R, is 0.11946 at an area of 0.8 and 0.06843 at 0.9.
    cases = (1.95996 * math.sqrt(0.11946) + 0.84162 * math.sqrt(0.06843)) ** 2 / 0.1**2
    assert br.plan_roc_auc(roc_auc=0.9, goal=0.8).unrounded_total == pytest.approx(2 * cases, rel=1e-3)


def test_an_area_near_one_gets_the_subjects_that_the_default_interval_needs():
    plan, rng = br.plan_roc_auc(roc_auc=0.999, goal=0.99), np.random.default_rng(0)
    y = np.arange(plan.total) < plan.n_positive
    curves = (br.from_scores(y, rng.normal(math.sqrt(2) * stats.norm.ppf(0.999) * y)) for _ in range(300))
    assert np.mean([curve.interval("roc_auc").low > 0.99 for curve in curves]) == pytest.approx(0.8, abs=0.07)
    assert plan.method == "modified_newcombe"


def test_the_command_gives_both_sizes_in_each_form(run, run_json):
    command = "plan --sensitivity 95% --goal 0.9"
    (row,) = run_json(command)["rows"]
    assert (row["first_size"], row["n_positive"], row["method"]) == (231, 255, "exact")
    assert "first reaches 80% at 231" in run(command).stdout
    assert "疾患あり255人" in run(command, "--language ja").stdout
    assert (
        run_json("plan --roc-auc 0.9 --goal 0.8")["rows"] == br.plan_roc_auc(roc_auc=0.9, goal=0.8).summary().to_dicts()
    )
    assert "73 subjects without" in run("plan --specificity 0.9 --versus 0.9 --discordant 0 --margin 5%").stdout


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ("--goal 0.9", "--sensitivity, --specificity"),
        ("--sensitivity 0.9 --goal 0.9", "not above --goal 0.9"),
        ("--sensitivity 0.9001 --goal 0.9", "limit of 50,000"),
        ("--sensitivity 0.95 --goal 0.9 --n-positive 1000001", "limit is 1,000,000"),
        ("--sensitivity 0.95 --goal 0.9 --n-negative 50", "--n-negative cannot be used"),
        ("--sensitivity 0.95 --goal 0.9 --n-positive 50 --power 0.9", "--power cannot be used"),
        ("--sensitivity 0.95 --goal 0.9 --margin 0.1", "--margin cannot be used"),
        ("--sensitivity 0.95 --goal 0.9 --power 0.2", "0.5 or more"),
        ("--sensitivity 0.95 --goal 0.9 --alpha 0.95", "0.2 or less"),
        ("--sensitivity 0.95 --goal 0.9 --prevalence 1e-12", "cohort would be over"),
        ("--sensitivity 0.9 --versus 0.8", "between 0.1 and 0.3, and is 0.26"),
        ("--sensitivity 0.9 --versus 0.8 --discordant 0.05", "impossible"),
        ("--sensitivity 0.8 --versus 0.9 --discordant 0.2", "give --margin"),
        ("--sensitivity 0.8 --versus 0.9 --discordant 0.2 --margin 0.1", "no study can show non-inferiority"),
        ("--sensitivity 0.9 --versus 0.9 --discordant 0.2 --margin 0.001", "limit of 50,000"),
        ("--roc-auc 0.7 --goal 0.8", "not above --goal 0.8"),
        ("--roc-auc 0.7 --goal 0.4", "0.5 or more"),
    ],
)
def test_a_plan_that_cannot_be_made_says_why(run, options, told):
    assert told in run("plan", options, status=2).stderr

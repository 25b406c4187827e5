"""Intervals against published values, twins and simulation."""

import math

import intervals
import numpy as np
import pytest
import twins
from scipy import stats

import baserate as br


def ends(estimate):
    return estimate.low, estimate.high


def test_mover_check_values():
    m = br.from_counts(tp=26, fp=14, fn=15, tn=58)
    assert ends(m.at_prevalence(0.01).interval("ppv")) == pytest.approx((0.0188, 0.0564), abs=5e-5)
    assert ends(m.at_prevalence(br.Prevalence(cases=10, total=1000)).interval("ppv")) == pytest.approx(
        (0.0132, 0.0724), abs=5e-5
    )
    assert ends(br.from_counts(tp=12, fp=0, fn=29, tn=72).at_prevalence(0.01).interval("ppv")) == pytest.approx(
        (0.0502, 1), abs=5e-5
    )


@pytest.mark.parametrize("method", ["exact", "wilson"])
@pytest.mark.parametrize(("hits", "total"), [(0, 9), (3, 9), (9, 9), (1200, 10**7)])
def test_proportions_match_scipy(method, hits, total):
    m = br.from_counts(tp=hits, fn=total - hits, fp=1, tn=1)
    expected = stats.binomtest(hits, total).proportion_ci(0.9, method)
    assert ends(m.interval("recall", method=method, confidence_level=0.9)) == pytest.approx(tuple(expected), rel=1e-7)


def test_textbook_limits_on_the_log_scale():
    m = br.from_counts(tp=26, fp=14, fn=15, tn=58)
    spread = stats.norm.ppf(0.975) * math.sqrt(1 / 26 - 1 / 41 + 1 / 14 - 1 / 72)
    ratios = (26 / 41) / (14 / 72) * np.exp([-spread, spread])
    assert ends(m.interval("lr_pos", method="log")) == pytest.approx(ratios)
    assert ends(m.at_prevalence(0.01).interval("ppv", method="logit")) == pytest.approx(ratios / (ratios + 99))
    odds_ratio = stats.contingency.odds_ratio([[26, 14], [15, 58]], kind="sample").confidence_interval()
    assert ends(m.interval("dor", method="log")) == pytest.approx(tuple(odds_ratio))
    assert [n.code for n in br.from_counts(tp=5, fp=0, fn=1, tn=5).interval("lr_pos", method="log").notes] == [
        "no_interval"
    ]


def test_the_method_follows_the_state_not_the_value():
    m = br.from_counts(tp=30, fp=10, fn=20, tn=40)
    assert (m.interval("ppv").method, m.at_prevalence(0.5).interval("ppv").method) == ("exact", "mover")
    with pytest.raises(br.InputError, match="'mover', 'logit'"):
        m.at_prevalence(0.5).interval("ppv", method="exact")


def test_newcombe_at_perfect_separation():
    y = np.arange(60) >= 30
    assert ends(br.from_scores(y, np.arange(60)).interval("roc_auc")) == pytest.approx((0.93302, 1), abs=5e-6)
    assert ends(br.from_scores(y, -np.arange(60)).interval("roc_auc")) == pytest.approx((0, 1 - 0.93302), abs=5e-6)
    assert br.from_scores(y, np.arange(60)).interval("average_precision").low < 0.99
    assert [note.code for note in br.from_scores(y[10:], np.arange(50)).interval("roc_auc").notes] == ["small_class"]


@pytest.mark.parametrize("seed", range(6))
def test_delong_matches_its_definition(seed):
    y, scores = twins.sample(seed, 80)
    table = twins.wins(y, scores)
    half = stats.norm.ppf(0.975) * math.sqrt(twins.delong_variance(table))
    assert ends(br.from_scores(y, scores).interval("roc_auc", method="delong")) == pytest.approx(
        table.mean() + np.array([-half, half])
    )


def test_delong_on_many_rows_matches_its_form_in_ranks():
    y, scores = twins.sample(4, 400_000)
    ranks = stats.rankdata(scores)
    ahead, behind = ((ranks[side] - stats.rankdata(scores[side])) / (~side).sum() for side in (y, ~y))
    half = stats.norm.ppf(0.975) * math.hypot(stats.sem(ahead), stats.sem(behind))
    found = br.from_scores(y, scores).interval("roc_auc", method="delong")
    assert ends(found) == pytest.approx(ahead.mean() + np.array([-half, half]), rel=1e-10)


@pytest.mark.parametrize("seed", range(2))
def test_dirichlet_matches_a_row_by_row_twin(seed):
    y, scores = twins.sample(seed, 50)
    rng, size = np.random.default_rng(9), 40_000
    classes = []
    for own in (scores[y], scores[~y]):
        values = np.c_[np.tile(own, (size, 1)), rng.choice([-99, 99], size)]
        classes.append((values, rng.dirichlet(np.ones(len(own) + 1), size)))
    draws = 0
    for x, weight in zip(classes[0][0].T, classes[0][1].T, strict=True):
        recall, fpr = (((values >= x[:, None]) * weights).sum(axis=1) for values, weights in classes)
        alone = (scores == x[0]).sum() == 1
        draws += weight * twins.ppv(recall - weight / 2 * alone, fpr, 0.05)
    found = br.from_scores(y, scores).at_prevalence(0.05).interval("average_precision")
    assert ends(found) == pytest.approx(np.quantile(draws, [0.025, 0.975]), rel=0.04)


@pytest.mark.parametrize("seed", range(2))
def test_the_bootstrap_matches_resampled_rows(seed):
    y, scores = twins.sample(seed, 300)
    table, rng = twins.wins(y, scores), np.random.default_rng(1)
    draws = [table[np.ix_(*(rng.integers(n, size=n) for n in table.shape))].mean() for _ in range(2000)]
    assert ends(br.from_scores(y, scores).interval("roc_auc", method="bootstrap")) == pytest.approx(
        np.quantile(draws, [0.025, 0.975]), abs=0.006
    )


@pytest.mark.parametrize("prevalence", [0.3, 0.001])
@pytest.mark.full_size("DRAWS")
def test_many_distinct_scores_get_the_limits_of_a_row_by_row_twin(prevalence):
    y, scores = twins.sample(2, 3000)
    curve = br.from_scores(y, scores).at_prevalence(prevalence)
    (draws,) = twins.dirichlet_areas(y, [scores], prevalence, 10_000)
    assert twins.within_a_twentieth_of_the_width(curve.interval("average_precision"), draws[0])
    assert twins.within_a_twentieth_of_the_width(curve.interval("partial_auc"), draws[1])


def test_random_methods_follow_the_seed_and_not_the_threads(monkeypatch):
    def found(seed):
        curve = br.from_scores(*twins.sample(0, 400))
        return [curve.interval("average_precision", method=method, seed=seed) for method in ("dirichlet", "bootstrap")]

    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    alone = found(0)
    monkeypatch.delenv("OMP_NUM_THREADS")
    assert found(0) == alone != found(1)


def test_sampling_weights_count_only_by_their_ratios():
    y, scores = twins.sample(0, 120)
    weights = np.random.default_rng(0).exponential(size=120)

    def limits(weights):
        curve = br.from_scores(y, scores, sample_weight=weights).at_prevalence(0.05)
        rows = curve.summary().to_dicts() + curve.at_threshold(0.5).summary().to_dicts()[1:]
        return np.array([[row["low"], row["high"]] for row in rows if row["measure"] != "pr_auc"])

    assert limits(weights * 1e6) == pytest.approx(limits(weights), rel=1e-6)
    assert limits(np.full(120, 0.1)) == pytest.approx(limits(None), rel=0.03)
    assert np.diff(limits(weights)[0]) > np.diff(limits(None)[0])
    with pytest.raises(br.InputError, match="sampling weights"):
        br.from_scores(y, scores, sample_weight=weights).interval("roc_auc", method="bootstrap")


@pytest.mark.parametrize("experiment", ["weighted_tables", "weighted_areas"])
@pytest.mark.full_size("DRAWS")
def test_heavy_rows_that_are_seldom_sampled_are_allowed_for(experiment):
    found = intervals.measure(experiment, ("wide", 0.9, (30, 30)), 150)
    assert [key for key, (covered, total, _) in found.items() if intervals.falls_short(covered, total)] == []


def test_a_measured_prevalence_widens_what_moves():
    curve = br.from_scores(*twins.sample(0, 2000))
    for result, name in ((curve, "average_precision"), (curve.at_threshold(1), "ppv"), (curve.at_threshold(1), "f1")):
        known, counted = (result.at_prevalence(p).interval(name) for p in (0.05, br.Prevalence(cases=5, total=100)))
        assert counted.low < known.low < known.high < counted.high
    textbook = curve.at_prevalence(br.Prevalence(cases=5, total=100)).interval("average_precision", method="bootstrap")
    assert [note.code for note in textbook.notes] == ["textbook_interval"]


@pytest.mark.parametrize("seed", range(12))
def test_the_resolution_check_follows_its_definition(seed):
    y, scores = twins.sample(seed, 20 * (seed + 1))
    for prevalence in (0.3, 0.03, 0.001):
        burdened = twins.average_precision(np.r_[y, False], np.r_[scores, 99], prevalence)
        notes = [n for n in br.from_scores(y, scores).at_prevalence(prevalence).notes if n.code == "unresolved"]
        assert bool(notes) == (1 - burdened / twins.average_precision(y, scores, prevalence) > 0.25)


def test_an_unresolved_estimate_warns():
    with pytest.warns(br.SampleWarning, match="At least 990 negatives"):
        assert br.from_scores([1, 0, 1, 0], [4, 3, 2, 1]).at_prevalence(0.01).average_precision < 0.1


def test_newcombes_interval_is_the_textbooks():
    """Its limits solve his equation, and the default's lie outside them where a class is small."""
    rng = np.random.default_rng(0)
    curve = br.from_scores(y := np.arange(210) < 10, rng.normal(y, 1 + 2 * y))
    found, default = curve.interval("roc_auc", method="newcombe"), curve.interval("roc_auc")
    for limit in (found.low, found.high):
        variance = limit * (1 - limit) * (1 + 104 * ((1 - limit) / (2 - limit) + limit / (1 + limit))) / 2000
        assert abs(found.value - limit) / variance**0.5 == pytest.approx(1.959964, rel=1e-6)
    assert (found.method, default.method) == ("newcombe", "modified_newcombe")
    assert default.low < found.low < found.high < default.high


@pytest.mark.parametrize("design", [{"sample_weight": 1 + np.arange(80) % 3}, {"cluster": np.arange(80) // 3}])
def test_a_method_on_effective_counts_does_not_take_the_textbooks_name(design):
    curve = br.from_scores(*twins.sample(0, 80), **design)
    table = curve.at_threshold(0)
    for method in ("exact", "wilson"):
        found = table.interval("sensitivity", method=method)
        assert found.method == f"{method}_effective"
        assert table.interval("sensitivity", method=found.method) == found
    with pytest.raises(br.InputError, match="Choose from 'modified_newcombe'"):
        curve.interval("roc_auc", method="newcombe")


@pytest.mark.parametrize("experiment", intervals.EXPERIMENTS)
@pytest.mark.full_size("DRAWS")
def test_a_slice_of_the_coverage_benchmark(experiment):
    found = intervals.measure(experiment, ("equal", 0.9, (30, 30)), 120 if experiment in ("tables", "areas") else 50)
    short = {key for key, (covered, total, _) in found.items() if intervals.falls_short(covered, total)}
    assert found
    assert not {key for key in short if not key[1].endswith("*")}
    if experiment in ("tables", "areas"):
        assert short, "the textbook intervals fail here, so this check can fail"

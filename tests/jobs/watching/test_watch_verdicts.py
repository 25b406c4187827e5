"""What `watch` concludes from complete labels, and how it splits a change in precision."""

import itertools
import math
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from production import DOUBLED, DRIFTED, NOISY, QUIET, SLIPPED, USUAL, column, decide, watch, words
from scipy.special import xlogy
from scipy.stats import binomtest

import baserate as br
from baserate._jobs.watching import changes


def test_each_cause_is_named(decision):
    days = [USUAL, DOUBLED, USUAL, QUIET, USUAL, NOISY, USUAL, SLIPPED, (100, 100, 300, 99_500)]
    found = watch(decision, days)
    named = ["steady", "prevalence", "steady", "prevalence", "steady", "model", "steady", "model", "both"]
    assert column(found, "verdict") == named
    assert (found.passed, bool(found)) == (False, False)
    assert [(note.code, note.group) for note in found.failures] == [("model_worse", "8"), ("model_worse", "6")]
    assert words(found).startswith("Since period 8, the model did worse: its recall was 25.0%, where the decision")
    assert "In period 6, the model did worse: its false positive rate was 0.30%" in words(found)
    assert not any(word in words(found) for word in ("people", "patient"))


@pytest.mark.parametrize("day", [USUAL, DOUBLED, QUIET, (0, 0, 0, 5), (0, 0, 1, 499), (160, 30, 40, 99_770)])
def test_only_a_worse_model_fails(decision, day):
    assert watch(decision, [USUAL, day]).passed
    assert watch(decision, [day]).passed


def test_a_small_slip_gathers_evidence(decision):
    assert watch(decision, [USUAL] * 5 + [DRIFTED]).passed
    assert column(watch(decision, [USUAL] * 5 + [DRIFTED] * 5), "verdict") == ["steady"] * 5 + ["model"] * 5


def test_a_lucky_day_does_not_end_a_slip_and_a_good_one_does(decision):
    assert column(watch(decision, [USUAL, *[DRIFTED] * 8, (102, 100, 98, 99_700)]), "verdict")[-1] == "model"
    assert column(watch(decision, [SLIPPED, USUAL, SLIPPED]), "verdict") == ["model", "steady", "model"]


def test_a_day_with_no_positive_is_not_blamed_for_a_slip_around_it(decision):
    assert column(watch(decision, [SLIPPED, QUIET, SLIPPED], delay=0), "verdict") == ["model", "prevalence", "model"]


def test_the_decisions_own_sample_is_allowed_for(tmp_path):
    days = [DRIFTED] * 30
    assert watch(decide(tmp_path, (27, 50, 23, 49_950)), days).passed
    assert not watch(decide(tmp_path), days).passed


def test_a_trifle_is_no_change_however_many_rows_show_it(tmp_path):
    decision = decide(tmp_path, np.multiply(USUAL, 100_000))
    assert column(watch(decision, [np.multiply((109, 102, 97, 99_692), 100_000)]), "verdict") == ["steady"]


def test_another_prevalence_can_be_expected(decision):
    assert column(watch(decision, [DOUBLED, DOUBLED, USUAL], prevalence=0.004), "verdict")[1:] == [
        "steady",
        "prevalence",
    ]


@pytest.mark.parametrize("seed", range(8))
def test_the_runs_are_the_best_of_all_partitions(seed):
    rng = np.random.default_rng(seed)
    hits = rng.binomial(60, rng.choice([0.2, 0.5, 0.6], 8))

    def worth(parts):
        counts = np.array([(hits[part].sum(), 60 * len(part) - hits[part].sum()) for part in parts])
        return xlogy(counts, counts / counts.sum(axis=1, keepdims=True)).sum() - 6.8 * len(parts)

    every = (np.split(np.arange(8), cuts) for n in range(8) for cuts in itertools.combinations(range(1, 8), n))
    assert worth(changes.runs(hits, 60 - hits)) == pytest.approx(max(map(worth, every)))


def test_the_numbers_are_as_observed_with_exact_limits(decision):
    (row,) = watch(decision, [(70, 130, 230, 49_570)]).to_dicts()
    assert [row[key] for key in ("period", "rows", "alerts", "tp", "fp", "fn")] == ["1", 50_000, 200, 70, 130, 230]
    shares = {"ppv": (70, 200), "sensitivity": (70, 300), "fpr": (130, 49_700), "prevalence": (300, 50_000)}
    for name, (hits, total) in (shares | {"positive_rate": (200, 50_000)}).items():
        wanted = hits / total, *binomtest(hits, total).proportion_ci()
        assert [row[name + end] for end in ("", "_low", "_high")] == pytest.approx(wanted)


def test_the_parts_average_the_two_orders_and_add_up(decision):
    def ppv(share, rates):
        return share * rates[0] / (share * rates[0] + (1 - share) * rates[1])

    old, new = (Fraction(54, 100), Fraction(1, 1000)), (Fraction(70, 300), Fraction(130, 49_700))
    before, after = Fraction(2, 1000), Fraction(6, 1000)
    (row,) = watch(decision, [(70, 130, 230, 49_570)]).to_dicts()
    assert row["ppv_change"] == pytest.approx(0.35 - ppv(before, old))
    assert row["due_to_prevalence"] == pytest.approx(sum(ppv(after, r) - ppv(before, r) for r in (old, new)) / 2)
    assert row["due_to_model"] == pytest.approx(sum(ppv(p, new) - ppv(p, old) for p in (before, after)) / 2)
    assert row["due_to_model_low"] < row["due_to_model"] < row["due_to_model_high"] < 0 < row["due_to_prevalence_low"]


def test_the_models_part_has_the_limits_of_a_simulation(decision):
    rng, size = np.random.default_rng(0), 200_000
    old = rng.beta(1080, 920, size), rng.beta(50, 49_950, size)
    new, share = (rng.beta(500, 1500, size), rng.beta(1000, 997_000, size)), rng.beta(2000, 998_000, size)
    gaps = [
        np.subtract(*(p * recall / (p * recall + (1 - p) * fpr) for recall, fpr in (new, old))) for p in (0.002, share)
    ]
    (row,) = watch(decision, [np.multiply(SLIPPED, 10)]).to_dicts()
    wanted = np.quantile(np.mean(gaps, axis=0), [0.025, 0.975])
    assert [row["due_to_model_low"], row["due_to_model_high"]] == pytest.approx(wanted, abs=0.006)


def test_a_quiet_day_has_no_recall_and_its_fall_is_the_prevalences(decision):
    (row,) = watch(decision, [QUIET]).to_dicts()
    assert math.isnan(row["sensitivity"])
    assert (row["ppv"], row["due_to_model"]) == pytest.approx((0, 0), abs=1e-12)
    assert row["due_to_prevalence"] == pytest.approx(-108 / (108 + 99.8))


def test_one_missed_card_is_no_slip_if_the_clusters_are_named(decision):
    frauds = [(1, 1.0)] * 108 + [(1, 0.0)] * 92
    lines = [(*each, 1, i) for i, each in enumerate(frauds)] + [(1, 0.0, 150, 999)]
    lines += [(0, 1.0, 1, 1000 + i) for i in range(100)] + [(0, 0.0, 100, 2000 + i) for i in range(997)]
    data = pl.DataFrame(lines, ["y", "s", "n", "card"], orient="row").with_columns(day=1)
    assert not watch(decision, data).passed
    assert watch(decision, data, cluster="card").passed
    spread = data.with_columns(n=pl.when(pl.col("card") == 999).then(0).otherwise("n"))
    missed = pl.DataFrame([(1, 0.0, 1, 5000 + i, 1) for i in range(150)], data.schema, orient="row")
    assert not watch(decision, pl.concat([spread, missed]), cluster="card").passed


def test_weights_stand_for_rows_but_are_no_evidence(decision):
    data = pl.DataFrame({"y": [1, 0, 1, 0], "s": [1.0, 1, 0, 0], "n": [5, 10, 15, 9970], "w": 10.0, "day": 1})
    found = watch(decision, data, sample_weight="w")
    assert (found.passed, column(found, "rows"), column(found, "sensitivity")) == (True, [100_000], [0.25])
    assert column(found, "sensitivity_high") == pytest.approx([binomtest(5, 20).proportion_ci().high])


@pytest.mark.parametrize(
    ("rule", "failing"),
    [
        ("recall.high>=0.4", []),
        ("recall>=0.6", ["1", "3"]),
        ("alerts<=300", ["3"]),
        ("precision>=0.1", ["2"]),
        ("specificity.high>=0.9999", ["1", "2", "3"]),
    ],
)
def test_the_users_rules_hold_in_each_period_that_has_something_to_count(decision, rule, failing):
    found = watch(decision, [USUAL, QUIET, DOUBLED], require=rule)
    assert ([note.group for note in found.failures], found.passed) == (failing, not failing)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("ppv>=0", "cannot fail"),
        ("rows>=0", "cannot fail"),
        ("roc_auc>=0.9", "not known there"),
        ("cost<=5", "needs miss_cost"),
        ("alerts.low<=5", "no interval"),
        ("ppv_difference>0", "one score is watched"),
    ],
)
def test_a_rule_that_cannot_be_checked_or_cannot_fail_is_refused(decision, rule, message):
    with pytest.raises(br.InputError, match=message):
        watch(decision, [USUAL], require=rule)


def test_a_better_model_is_steady_but_is_remarked_on(decision):
    found = watch(decision, [(160, 100, 40, 99_700)] * 3)
    assert set(column(found, "verdict")) == {"steady"}
    assert "it did better: its recall was 80.0%, where the decision expected 54.0%" in words(found)


def test_more_false_alerts_in_the_newest_period_come_with_a_word_on_late_labels(decision):
    assert "give delay" in words(watch(decision, [USUAL, NOISY]))
    assert "give delay" not in words(watch(decision, [USUAL, NOISY], delay=0))


def test_a_steady_model_is_shown_beside_the_decisions_own_intervals(decision):
    ppv, recall = (br.load(decision).expected[name] for name in ("ppv", "sensitivity"))
    ends = [f"{100 * each.low:.1f}–{100 * each.high:.1f}" for each in (ppv, recall)]
    assert f"The decision expected 52.0% ({ends[0]}) and 54.0% ({ends[1]})." in words(watch(decision, [USUAL] * 2))

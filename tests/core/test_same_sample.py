"""A result errs together with a prevalence that was estimated from its own subjects, or that may have been."""

import numpy as np
import pytest

import baserate as br

SORTED = np.arange(200) < 100
SHUFFLED = np.random.default_rng(0).permutation(SORTED)


def scores(y, seed):
    return np.random.default_rng(seed).normal(2.0 * y)


def estimated_with(test):
    return br.estimate_prevalence(test, tested_positive=400, tested=1000)


def is_widened(test, estimate):
    """Against the same table with one negative more, which is plainly another sample."""
    ours = test.at_prevalence(estimate).interval("ppv")
    counts = vars(test.counts)
    other = br.from_counts(**counts | {"tn": counts["tn"] + 1}).at_prevalence(estimate).interval("ppv")
    return ours.high - ours.low > 1.1 * (other.high - other.low)


@pytest.mark.parametrize("y", [SORTED, SHUFFLED, np.arange(200) % 3 == 0])
def test_equal_class_totals_get_the_interval_that_holds_either_way(y):
    estimate = estimated_with(br.from_scores(y, scores(y, 0)).at_threshold(1))
    alike, larger = (br.from_scores(labels, scores(labels, 1)).at_threshold(0.5) for labels in (y, np.r_[y, True]))
    assert is_widened(alike, estimate)
    assert is_widened(br.from_counts(**vars(alike.counts)), estimate)
    assert not is_widened(larger, estimate)


def test_scores_that_were_compared_share_their_subjects_though_one_has_gaps():
    gaps = np.where(np.arange(200) % 9, scores(SORTED, 1), np.nan)
    curves = br.compare(SORTED, {"a": scores(SORTED, 0), "b": gaps}, nan_policy="omit").curves
    assert is_widened(curves["b"].at_threshold(0.5), estimated_with(curves["a"].at_threshold(1)))


def test_labels_in_an_order_of_their_own_show_the_same_subjects():
    estimate = estimated_with(br.from_predictions(SHUFFLED, scores(SHUFFLED, 0) > 1))
    for labels, same in ((SHUFFLED, True), (SHUFFLED[::-1], False)):
        gaps = np.where(np.arange(200) % 9, scores(labels, 1), np.nan)
        assert is_widened(br.from_scores(labels, gaps, nan_policy="omit").at_threshold(0.5), estimate) == same

"""A result errs together with a prevalence that was estimated from its own subjects, and with no other."""

import numpy as np
import pytest

import baserate as br

SORTED = np.arange(200) < 100
SHUFFLED = np.random.default_rng(0).permutation(SORTED)


def scores(y, seed):
    return np.random.default_rng(seed).normal(2.0 * y)


def estimated_with(test):
    return br.estimate_prevalence(test, tested_positive=400, tested=1000)


def taken_as(test, estimate):
    """A table that is typed in has no subjects to share, so its interval is the one for a separate study."""
    ours, bare = (each.at_prevalence(estimate).interval("ppv") for each in (test, br.from_counts(**vars(test.counts))))
    if (ours.low, ours.high) == (bare.low, bare.high):
        return "separate", [note.code for note in ours.notes]
    assert ours.low < bare.low < bare.high < ours.high
    return "same", [note.code for note in ours.notes]


@pytest.mark.parametrize("y", [SORTED, np.arange(200) % 2 == 0, np.arange(200) % 3 == 0])
def test_equal_class_totals_change_no_number_but_get_a_note(y):
    estimate = estimated_with(br.from_scores(y, scores(y, 0)).at_threshold(1))
    unrelated, larger = (br.from_scores(labels, scores(labels, 1)) for labels in (y, np.r_[y, False]))
    assert taken_as(unrelated.at_threshold(0.5), estimate) == ("separate", ["taken_as_separate"])
    assert taken_as(larger.at_threshold(0.5), estimate) == ("separate", [])
    area = unrelated.at_prevalence(estimate).interval("average_precision")
    assert [note.code for note in area.notes].count("taken_as_separate") == 1


def test_the_same_score_is_known_in_any_order():
    estimate = estimated_with(br.from_scores(SORTED, scores(SORTED, 0)).at_threshold(1))
    again = br.from_scores(SORTED[::-1], scores(SORTED, 0)[::-1])
    assert taken_as(again.at_threshold(0.5), estimate) == ("same", [])


def test_scores_that_were_compared_share_their_subjects():
    curves = br.compare(SORTED, {"a": scores(SORTED, 0), "b": scores(SORTED, 1)}).curves
    assert taken_as(curves["b"].at_threshold(0.5), estimated_with(curves["a"].at_threshold(1))) == ("same", [])


def test_labels_in_an_order_of_their_own_show_the_same_subjects():
    estimate = estimated_with(br.from_predictions(SHUFFLED, scores(SHUFFLED, 0) > 1))
    assert taken_as(br.from_scores(SHUFFLED, scores(SHUFFLED, 1)).at_threshold(0.5), estimate) == ("same", [])
    others = SHUFFLED[::-1]
    assert taken_as(br.from_scores(others, scores(others, 1)).at_threshold(0.5), estimate)[0] == "separate"

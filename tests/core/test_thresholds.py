"""Choosing cut-offs."""

import contextlib
import itertools
import math
import re
from fractions import Fraction

import numpy as np
import pytest
import twins
from scipy import stats

import baserate as br

P = Fraction(1, 10)
BOUNDS = ("estimate", "lower")
MERITS = {
    "youden": lambda se, fpr: se - fpr,
    "closest": lambda se, fpr: -((1 - se) ** 2) - fpr**2,
    "f1": lambda se, fpr: 2 * P * se / (P + P * se + (1 - P) * fpr),
    "cost": lambda se, fpr: -3 * P * (1 - se) - (1 - P) * fpr,
}


@pytest.mark.parametrize("seed", range(30))
def test_criteria_and_constraints_match_a_search_of_every_cut_off(seed):
    y, scores = twins.sample(seed)
    curve, points = br.from_scores(y, scores).at_prevalence(0.1), twins.roc_points(y, scores)
    for criterion, merit in MERITS.items():
        best = max(merit(se, fpr) for _, se, fpr in points)
        found = curve.best_threshold(criterion, cost_ratio=3 if criterion == "cost" else None)
        assert found.tied_thresholds == tuple(t for t, se, fpr in points if merit(se, fpr) == best)
        assert found.counts == curve.at_threshold(found.tied_thresholds[0]).counts
    assert curve.at_specificity(0.8).sensitivity == float(max(se for _, se, fpr in points if fpr <= Fraction(1, 5)))
    assert curve.at_sensitivity(0.6).fpr == float(min(fpr for _, se, fpr in points if se >= Fraction(3, 5)))
    if reach := [se for _, se, fpr in points if se and twins.ppv(se, fpr, P) >= Fraction(1, 4)]:
        assert curve.at_ppv(0.25).sensitivity == float(max(reach))
    else:
        best = max(twins.ppv(se, fpr, P) for _, se, fpr in points[1:])
        with pytest.raises(br.InputError, match=f"best attainable is {math.floor(best * 1000) / 1000:.3f}"):
            curve.at_ppv(0.25)


@pytest.mark.parametrize("weights", [None, [0.1] * 101])
def test_rounding_decides_no_constraint(weights):
    curve = br.from_scores([1] + [0] * 100, [1] + [2] * 10 + [0] * 90, sample_weight=weights)
    assert curve.at_specificity(0.9).threshold == 1
    assert curve.at_specificity(0.9000001).flags_nobody


def test_flagging_nobody_is_said():
    for sign in (1, -1):
        curve = br.from_scores([0, 1, 1, 0], sign * np.array([4, 3, 2, 1]), lower_is_positive=sign < 0)
        best = curve.at_prevalence(0.01).best_threshold("cost", cost_ratio=1)
        assert (best.threshold, best.flags_nobody) == (sign * math.inf, True)
        assert "flags_nobody" in {note.code for note in best.summary().notes}


@pytest.mark.parametrize(("name", "goal"), [("ppv", 0.2), ("specificity", 0.9), ("sensitivity", 0.8)])
def test_a_lower_bound_meets_the_goal_with_confidence(name, goal):
    y, scores = twins.sample(0, 600)
    curve = br.from_scores(y, scores).at_prevalence(0.1)
    with pytest.warns(br.SampleWarning, match="bound='lower'"):
        getattr(curve, f"at_{name}")(goal)
    safe = getattr(curve, f"at_{name}")(goal, bound="lower")
    meeting = [t for t in scores[y] if curve.at_threshold(t).interval(name).low >= goal]
    assert safe.threshold in meeting
    if name == "sensitivity":
        assert safe.specificity == curve.at_threshold(max(meeting)).specificity
    else:
        assert safe.threshold == min(meeting)
    assert safe.interval(name).low >= goal
    with pytest.raises(br.InputError, match="best attainable"):
        getattr(curve, f"at_{name}")(0.9999, bound="lower")


def test_noise_seldom_assures_a_ppv_by_luck():
    rng, y, assured = np.random.default_rng(0), np.arange(400) % 2, 0
    for _ in range(30):
        with contextlib.suppress(br.InputError):
            br.from_scores(y, rng.random(400)).at_prevalence(0.5).at_ppv(0.5, bound="lower")
            assured += 1
    assert assured <= 2


def test_f1_where_nobody_has_the_condition():
    assert br.from_scores([1, 0, 1, 0], [4, 3, 2, 1]).at_prevalence(0).best_threshold("f1").threshold == 4
    assert br.from_binormal(roc_auc=0.8, prevalence=0).best_threshold("f1").flags_nobody


def test_cut_offs_that_need_a_word():
    def codes(matrix):
        return [note.code for note in matrix.notes]

    assert codes(br.from_scores([1, 0], [8, 5.1]).at_threshold(0.065)) == ["threshold_outside_scores"]
    assert codes(br.from_scores([1, 0, 0], [3, 2, 1]).best_threshold()) == ["choice_not_allowed_for"]
    assert "censored_threshold" in codes(br.from_scores([1, 1, 0, 0], ["<5", "9", "6", "<5"]).at_sensitivity(1))


def test_a_chosen_cut_off_pays_for_the_choice_and_a_fixed_one_does_not():
    curve = br.from_scores(*twins.sample(0, 80)).at_prevalence(0.01)
    chosen = curve.best_threshold()
    fixed = curve.at_threshold(chosen.threshold)
    assert (chosen.threshold_rule, fixed.threshold_rule) == ("youden", "fixed")
    assert chosen.interval("ppv").low < fixed.interval("ppv").low
    assert chosen.optimism_corrected().youden < chosen.youden
    assert fixed.optimism_corrected() == fixed


@pytest.mark.parametrize(("size", "studies"), [(30, 60), (3000, 6)])
def test_the_correction_removes_most_optimism(size, studies):
    rng, y, errors = np.random.default_rng(0), np.arange(2 * size) < size, []
    for _ in range(studies):
        m = br.from_scores(y, rng.normal(size=2 * size) + y).best_threshold()
        truth = stats.norm.cdf(m.threshold) - stats.norm.cdf(m.threshold - 1)
        errors.append([m.youden - truth, m.optimism_corrected().youden - truth])
    apparent, corrected = np.mean(errors, axis=0)
    assert corrected < apparent
    assert abs(corrected) < 0.25 / math.sqrt(size)


def test_the_correction_is_nearer_the_truth_at_the_printed_cut_off():
    rng, y, errors = np.random.default_rng(0), np.arange(280) < 30, []
    for _ in range(150):
        m = br.from_scores(y, rng.normal(0.4 * y)).best_threshold()
        truth = stats.norm.sf(m.threshold - 0.4), stats.norm.cdf(m.threshold)
        errors.append(
            [np.subtract((each.sensitivity, each.specificity), truth) for each in (m, m.optimism_corrected())]
        )
    apparent, corrected = np.sqrt(np.mean(np.square(errors), axis=0))
    assert (corrected < apparent).all()
    apparent, corrected = np.abs(np.mean(errors, axis=0))
    assert (corrected < apparent).all()


@pytest.mark.parametrize("seed", range(10))
def test_a_useless_marker_is_corrected_at_its_own_cut_off(seed):
    best = br.from_scores(np.arange(300) < 40, np.random.default_rng(seed).random(300)).best_threshold()
    low, high = stats.binomtest(best.counts.tn, 260).proportion_ci()
    assert low <= best.optimism_corrected().specificity <= high


def test_a_textbook_name_gives_the_textbook_interval():
    chosen = br.from_scores(*twins.sample(0, 80)).best_threshold()
    cells = chosen.counts
    for method in ("exact", "wilson"):
        found = chosen.interval("sensitivity", method=method)
        expected = stats.binomtest(cells.tp, cells.tp + cells.fn).proportion_ci(method=method)
        assert (found.low, found.high, found.method) == (
            pytest.approx(expected.low),
            pytest.approx(expected.high),
            method,
        )
        assert [note.code for note in found.notes] == ["textbook_interval"]
    widened = chosen.interval("sensitivity")
    assert widened.method == "exact_widened"
    assert widened.low < chosen.interval("sensitivity", method="exact").low
    assert widened == chosen.interval("sensitivity", method="exact_widened")
    there, plain = chosen.at_prevalence(0.01), br.from_counts(**vars(cells)).at_prevalence(0.01)
    assert there.interval("ppv").method == "mover_widened"
    assert there.interval("ppv", method="mover").low == plain.interval("ppv").low


def test_a_constraint_takes_the_cases_that_cost_nothing():
    curve = br.from_scores([1, 1, 1, 1, 1, 0, 1, 0, 0, 0], range(10, 0, -1))
    assert curve.at_sensitivity(0.5).threshold == 6


@pytest.mark.parametrize("seed", range(20))
def test_no_rule_returns_a_dominated_cut_off(seed):
    y, scores = twins.sample(seed)
    points = twins.roc_points(y, scores)
    for prevalence in (0, 0.1, 1):
        curve = br.from_scores(y, scores).at_prevalence(prevalence)
        found = [curve.best_threshold(criterion) for criterion in ("youden", "closest", "f1")]
        found += [curve.best_threshold(criterion, cost_ratio=3) for criterion in ("closest", "cost")]
        for name, goal, bound in itertools.product(("sensitivity", "specificity", "ppv"), (0, 0.3, 1), BOUNDS):
            with contextlib.suppress(br.InputError):
                found.append(getattr(curve, f"at_{name}")(goal, bound=bound))
        for threshold in {threshold for matrix in found for threshold in matrix.tied_thresholds}:
            se, fpr = twins.rates(y, scores, threshold)
            assert not [t for t, s, f in points if s >= se and f <= fpr and (s, f) != (se, fpr)]


@pytest.mark.parametrize("seed", range(10))
def test_the_best_attainable_is_attainable(seed):
    y, scores = twins.sample(seed, 400)
    curve = br.from_scores(np.r_[y, False], np.r_[scores, 9]).at_prevalence(0.002)
    for name, bound in [("ppv", "estimate"), ("ppv", "lower"), ("sensitivity", "lower"), ("specificity", "lower")]:
        choose = getattr(curve, f"at_{name}")
        with pytest.raises(br.InputError, match="best attainable") as refusal:
            choose(0.9999, bound=bound)
        best, threshold = map(float, re.search(r"is ([\d.]+), at the threshold (\S+)\. ", str(refusal.value)).groups())
        found = choose(best, bound=bound)
        assert found.counts == curve.at_threshold(threshold).counts
        assert (found.interval(name).low if bound == "lower" else getattr(found, name)) >= best

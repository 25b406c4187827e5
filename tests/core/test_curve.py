"""Areas and curves against twins and scikit-learn, and the properties that they must have."""

import dataclasses
import itertools
import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
import twins
from scipy import integrate, stats
from sklearn import metrics

import baserate as br
from baserate._formulas import parallel
from baserate._formulas.class_rows import ClassRows
from baserate._formulas.counting import by_lookup, by_sorting, count, in_pieces
from baserate._formulas.ordering import Locator, sort_columns, sort_with_rows

SEEDS = range(24)


def areas(curve):
    return pytest.approx([curve.roc_auc, curve.average_precision, curve.pr_auc, curve.partial_auc()], rel=1e-12)


@pytest.mark.parametrize("seed", SEEDS)
def test_areas_match_their_definitions(seed):
    y, scores = twins.sample(seed)
    curve = br.from_scores(y, scores).at_prevalence(0.02)
    assert curve.roc_auc == pytest.approx(twins.wins(y, scores).mean())
    assert curve.apparent_average_precision == pytest.approx(float(twins.average_precision(y, scores, Fraction(1, 50))))
    points, area = [(float(se), float(fpr)) for _, se, fpr in twins.roc_points(y, scores)], 0
    for a, b in itertools.pairwise(np.array(points)):
        area += (b - a)[0] and (b - a)[0] * integrate.quad(
            lambda u, a=a, b=b: twins.ppv(*(a + u * (b - a)), 0.02), 0, 1
        )[0]
    assert curve.pr_auc == pytest.approx(area)
    assert [(row["sensitivity"], row["fpr"]) for row in curve.points().to_dicts()] == points


@pytest.mark.parametrize(
    ("size", "share", "weighted"),
    [(50, 0.4, True), *itertools.product([300_000], [0.01, 0.6], [False, True])],
)
@pytest.mark.parametrize(
    "shape", [lambda s: s, lambda s: s.round(2), lambda s: 1 / (1 + np.exp(-12 * s)), lambda s: s.astype("f4")]
)
def test_scikit_learn_agrees_on_every_counting_path(size, share, weighted, shape):
    rng = np.random.default_rng(size)
    y = rng.random(size) < share
    scores, weights = shape(rng.normal(size=size) + y), rng.exponential(size=size) if weighted else None
    curve = br.from_scores(y, scores, sample_weight=weights)
    assert [
        curve.roc_auc,
        curve.average_precision,
        curve.partial_auc(min_specificity=0.8, standardized=True),
    ] == pytest.approx(
        [
            metrics.roc_auc_score(y, scores, sample_weight=weights),
            metrics.average_precision_score(y, scores, sample_weight=weights),
            metrics.roc_auc_score(y, scores, sample_weight=weights, max_fpr=0.2),
        ],
        rel=1e-11,
    )


def awkward_scores(rng, kind):
    edges = [0.0, -0.0, np.inf, -np.inf, 5e-324, -5e-324, 1.7e308, -1.7e308, 1.0, -1.0]
    return [
        np.r_[rng.normal(size=40_000) * 10.0 ** rng.integers(-300, 300, 40_000), edges * 50],
        1 - rng.random(40_000) ** 40,
        2**62 + rng.integers(-5000, 5000, 40_000),
        rng.integers(0, 2**64, 40_000, np.uint64),
    ][kind % 4]


@pytest.mark.parametrize("seed", range(12))
def test_sorting_by_packed_rows_agrees_with_a_stable_argsort(seed):
    rng = np.random.default_rng(seed)
    scores = rng.choice(awkward_scores(rng, seed), [1, 256, 70_000][seed % 3])
    ordered, rows = sort_with_rows(scores)
    assert np.array_equal(rows, scores.argsort(kind="stable"))
    assert np.array_equal(ordered, np.sort(scores))
    columns = scores, rng.random(len(scores)), rng.integers(0, 9, len(scores), np.int8)
    for found, column in zip(sort_columns(*columns), columns, strict=True):
        assert found.dtype == column.dtype
        assert np.array_equal(found, column[rows])


@pytest.mark.parametrize("spread", [parallel.in_parallel, parallel.pipelined])
def test_threads_keep_the_order_and_pass_on_an_error(spread):
    assert list(spread(str, range(500))) == list(map(str, range(500)))
    with pytest.raises(ZeroDivisionError):
        list(spread(lambda n: 1 / (n - 250), range(500)))


@pytest.mark.parametrize("decimals", [2, 12])
def test_each_way_of_counting_gives_the_counts_by_definition(decimals):
    rng = np.random.default_rng(0)
    ill, well = (ClassRows(rng.normal(shift, size=size).round(decimals)) for shift, size in ((1, 60), (0, 600_000)))
    levels = np.unique(ill.scores)
    tallies = by_sorting(ill, well), in_pieces(ill.scores, well.scores), by_lookup(levels, ill, well)
    for tally in tallies:
        assert tally.steps.tp.tolist() == [0, *((ill.scores >= level).sum() for level in levels[::-1])]
        assert tally.steps.fp.tolist() == [0, *((well.scores >= level).sum() for level in levels[::-1])]
        assert tally.steps.above.tolist() == [*((well.scores > level).sum() for level in levels[::-1]), 600_000]
        assert (tally.n_positive, tally.n_negative) == (60, 600_000)


@pytest.mark.parametrize("decimals", [2, 5, 15])
@pytest.mark.parametrize(("repeated", "weighted"), [(False, False), (True, False), (False, True), (True, True)])
def test_large_classes_with_weights_give_the_sums_by_definition(decimals, repeated, weighted):
    rng = np.random.default_rng(0)
    # Eighths are summed without rounding, in any order.
    ill, well = (
        ClassRows(
            rng.normal(shift, size=size).round(decimals),
            rng.integers(1, 4, size) if repeated else None,
            rng.integers(1, 99, size) / 8 if weighted else None,
        )
        for shift, size in ((1, 140_000), (0, 150_000))
    )
    levels = np.unique(ill.scores)

    def beyond(side, power, bound):
        order = side.scores.argsort()
        amounts = np.ones(len(order)) * (side.frequencies if repeated else 1)
        below = np.r_[0, (amounts * (side.sampling_weights**power if weighted else 1))[order].cumsum()]
        return below[-1] - below[np.r_[side.scores[order].searchsorted(levels, bound)[::-1], 0]]

    for tally in by_sorting(ill, well), by_lookup(levels, ill, well):
        assert np.array_equal(tally.levels, levels[::-1])
        assert (tally.squares is not None, tally.steps.tp.dtype.kind) == (weighted, "f" if weighted else "i")
        for power, steps in enumerate([tally.steps, tally.squares][: 1 + weighted], 1):
            assert np.array_equal(steps.tp, [0, *beyond(ill, power, "left")[:-1]])
            assert np.array_equal(steps.fp, [0, *beyond(well, power, "left")[:-1]])
            assert np.array_equal(steps.above, beyond(well, power, "right"))


def test_equal_weights_on_tied_scores_give_the_unweighted_rates():
    rng = np.random.default_rng(0)
    by_class = [rng.normal(shift, size=300_000).round(2) for shift in (1, 0)]
    plain = count(*map(ClassRows, by_class))
    weighted = count(*(ClassRows(scores, None, np.full(len(scores), 0.3)) for scores in by_class))
    assert weighted.steps.all_shares.fp == pytest.approx(plain.steps.all_shares.fp, rel=1e-13, abs=0)


def test_rare_weighted_positives_give_the_areas_of_scikit_learn():
    rng = np.random.default_rng(0)
    y, weights = rng.random(600_000) < 0.02, rng.exponential(size=600_000)
    scores = rng.normal(y).round(4)
    curve = br.from_scores(y, scores, sample_weight=weights)
    areas = metrics.roc_auc_score, metrics.average_precision_score
    expected = [area(y, scores, sample_weight=weights) for area in areas]
    assert [curve.roc_auc, curve.average_precision] == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize(("column", "value"), [(0, np.nan), (1, np.nan), (1, -1.0), (1, np.inf)])
def test_one_bad_value_among_a_million_is_found(column, value):
    y, columns = np.arange(1_200_000) % 3 == 0, np.ones((2, 1_200_000))
    columns[column, 1_100_000] = value
    with pytest.raises(br.InputError, match=r"index 1,?100,?000"):
        br.from_scores(y, columns[0], sample_weight=columns[1])


@pytest.mark.parametrize("seed", range(12))
def test_the_lookup_table_agrees_with_a_plain_search(seed):
    rng = np.random.default_rng(seed)
    scores = awkward_scores(rng, seed)
    levels = np.unique(rng.choice(scores, [1, 300, 30_000][seed % 3]))
    expected = np.searchsorted(levels, scores, "left") + np.searchsorted(levels, scores, "right")
    assert np.array_equal(Locator(levels, len(scores))(scores), expected)


@pytest.mark.parametrize("seed", SEEDS)
def test_what_must_change_nothing(seed):
    y, scores = twins.sample(seed)
    curve, order = br.from_scores(y, scores), np.random.default_rng(seed).permutation(len(y))
    for same in (
        br.from_scores(y[order], scores[order]),
        br.from_scores(y, np.exp(scores)),
        br.from_scores(y, -scores, lower_is_positive=True),
        br.from_scores(y, stats.rankdata(-scores, "dense").astype("u1"), lower_is_positive=True),
        br.from_scores(y, scores, sample_weight=np.full(len(y), 0.3)),
        curve.at_prevalence(0.01).at_prevalence(y.mean()),
        pickle.loads(pickle.dumps(curve)),
    ):
        assert areas(same).expected == areas(curve)
    moved = curve.at_prevalence(0.001)
    assert (moved.roc_auc, moved.partial_auc()) == (curve.roc_auc, curve.partial_auc())
    assert moved.points().to_polars()["fpr", "sensitivity"].equals(curve.points().to_polars()["fpr", "sensitivity"])


@pytest.mark.parametrize("seed", range(6))
def test_frequencies_equal_repeated_rows(seed):
    y, scores = twins.sample(seed)
    counts = np.r_[2, 1, np.random.default_rng(seed).integers(0, 4, len(y) - 2)]
    short, long = br.from_scores(y, scores, frequency=counts), br.from_scores(y.repeat(counts), scores.repeat(counts))
    assert short.summary().to_dicts() == long.summary().to_dicts()
    assert short.best_threshold().optimism_corrected() == long.best_threshold().optimism_corrected()
    assert short.at_threshold(0.5).counts == long.at_threshold(0.5).counts


@pytest.mark.parametrize("size", [30, 200_000])
def test_a_sweep_gives_each_prevalences_own_value(size):
    curve = br.from_scores(*twins.sample(2, size))
    for row in curve.sweep().to_dicts():
        assert row["average_precision"] == pytest.approx(
            curve.at_prevalence(row["prevalence"]).average_precision, rel=1e-13, nan_ok=True
        )


def test_counts_do_not_overflow():
    curve = br.from_scores([1, 0, 1, 0], [4, 3, 2, 1], frequency=[3 * 10**12] * 4)
    assert (curve.n_positive, curve.roc_auc, curve.at_threshold(2).counts.tp) == (6 * 10**12, 0.75, 6 * 10**12)
    assert br.from_scores([1, 1, 0], [2, 2, 1], frequency=np.array([200, 200, 1], "u1")).n_positive == 400


def test_scores_are_compared_exactly():
    big = br.from_scores([0, 1], [2**62, 2**62 + 1])
    assert (big.roc_auc, big.best_threshold().threshold, big.at_threshold(2**62 + 1).counts.fp) == (1, 2**62 + 1, 0)
    assert big.points().to_dicts()[1]["threshold"] == 2**62 + 1
    assert br.from_scores([0, 1], [1.0, math.nextafter(1, 2)]).roc_auc == 1
    assert br.from_scores([0, 1], [-0.0, 0.0]).roc_auc == 0.5
    assert br.from_scores([0, 0, 1], [-math.inf, 1e308, math.inf]).roc_auc == 1
    assert br.from_scores([1, 0], np.array([-(2**63), 0]), lower_is_positive=True).roc_auc == 1
    assert br.from_scores([1, 0], np.array([0.7, 0.1], "f4")).at_threshold(0.7).counts.tp == 1


@pytest.mark.parametrize("dtype", ["i1", "u1", "i8", "u8", "f2", "f4"])
@pytest.mark.parametrize("lower", [False, True])
def test_any_threshold_on_any_type(dtype, lower):
    values = [0, 1, 2, 3, 127]
    curve = br.from_scores([1] * 5 + [0], np.array([*values, 1], dtype), lower_is_positive=lower)
    for t in (-math.inf, -1e30, -1, 0, 1.5, 2, 127, 300, 10**30, math.inf):
        assert curve.at_threshold(t).counts.tp == sum(v <= t if lower else v >= t for v in values)


def test_direction_is_remarked_on_not_flipped():
    with pytest.warns(br.InputWarning, match="below one half"):
        assert br.from_scores([1, 1, 0], [1, 2, 3]).roc_auc == 0


def test_ends_of_the_prevalence_range():
    curve = br.from_scores([1, 0, 1, 0], [4, 3, 2, 1])
    assert (curve.at_prevalence(1).average_precision, curve.at_prevalence(1).pr_auc) == (1, 1)
    with pytest.warns(br.UndefinedMeasureWarning):
        assert math.isnan(curve.at_prevalence(0).average_precision)
    assert br.from_scores([0, 1], [2, 1]).at_prevalence(0).average_precision == 0
    assert len(curve.sweep()) == 29
    for prevalence in (0, 1, br.Prevalence(cases=0, total=50), br.Prevalence(cases=50, total=50)):
        assert len(curve.at_prevalence(prevalence).summary()) == 4


def test_results_are_frozen_and_keep_no_reference_to_the_data():
    y, scores = twins.sample(0)
    curve = br.from_scores(y, scores)
    before = curve.at_threshold(0.5)
    scores[:] = 0
    assert curve.at_threshold(0.5) == before
    for result, name in ((curve, "roc_auc"), (before, "ppv"), (before.counts, "tp"), (before.interval("ppv"), "low")):
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(result, name, 0)
        with pytest.raises(TypeError):
            iter(result)


def test_the_binormal_curve():
    curve = br.from_binormal(sensitivity=0.9, specificity=0.8)
    assert curve.roc_auc == pytest.approx(0.93336, abs=5e-6)
    found = [row["average_precision"] for row in curve.sweep([0.5, 0.1, 0.01]).to_dicts()]
    assert found == pytest.approx([0.93395, 0.70630, 0.31756], abs=5e-6)
    d = stats.norm.ppf(0.9) + stats.norm.ppf(0.8)
    assert curve.partial_auc() == pytest.approx(
        integrate.quad(lambda f: stats.norm.cdf(d + stats.norm.ppf(f)), 0, 0.1)[0]
    )
    assert br.from_binormal(roc_auc=0.7).partial_auc(min_specificity=0) == pytest.approx(0.7)
    assert curve.at_specificity(0.8).sensitivity == pytest.approx(0.9)
    assert curve.at_sensitivity(0.9).specificity == pytest.approx(0.8)
    rare = curve.at_prevalence(0.01)
    assert rare.at_ppv(0.5).ppv == pytest.approx(0.5)
    assert rare.best_threshold("cost", cost_ratio=5).threshold == pytest.approx(d / 2 + math.log(99 / 5) / d)
    assert {note.code for note in rare.summary().notes} == {"assumed_curve", "no_counts"}
    with pytest.raises(br.InputError, match="would look perfect"):
        br.from_binormal(sensitivity=1, specificity=0.8)

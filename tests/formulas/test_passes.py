"""Passes over blocks of rows, and the numbers that they hand to the resampling."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from baserate._formulas import counting, joint, passes
from baserate._formulas.caches import DrawCache
from baserate._formulas.class_rows import ClassRows
from baserate._formulas.clusters import Clusters
from baserate._formulas.paired import RankedScore
from baserate._reading.frames import categories_of


@pytest.mark.parametrize("seed", range(5))
def test_rows_are_looked_up_in_the_cells_that_a_merged_tally_counts_them_in(seed):
    random = np.random.default_rng(seed)
    by_class = [ClassRows(random.normal(mean, size=200).round(1)) for mean in (1, 0)]
    tally = counting.count(*by_class)
    corners = np.unique(np.r_[0, random.integers(tally.steps.size, size=6), tally.steps.size])
    cells = passes.cell_numbers(passes.HeldRows(by_class), tally.levels, corners)
    for side, expected in enumerate(tally.merged(corners).steps.cell_totals()):
        assert np.bincount(cells(side, by_class[side].scores) - 1, minlength=len(expected)).tolist() == list(expected)


def test_a_large_class_ranked_among_a_sample_of_its_scores_has_the_design_effect_of_its_exact_ranks(monkeypatch):
    monkeypatch.setattr(passes, "BLOCK", 5_000)
    random = np.random.default_rng(0)
    links = random.integers(50, size=(2, 20_000))
    scores = np.exp(5 * (random.normal(size=50)[links] + random.normal(size=links.shape)))
    rows = counting.linked_rows(*(ClassRows(own, links=each) for own, each in zip(scores, links, strict=True)))
    deviations = stats.rankdata(scores[1]) - 10_000.5
    expected = (np.bincount(links[1], deviations) ** 2).sum() / (deviations**2).sum()
    assert Clusters(rows).ranks[1].raw_effect == pytest.approx(expected, rel=1e-4)


def test_the_shared_draws_of_a_large_class_have_the_covariance_of_independent_weights():
    random = np.random.default_rng(0)
    common = [random.normal(mean, size=size) for mean, size in ((1.5, 300), (0, 40_000))]
    scores = [[ClassRows(each + random.normal(size=len(each))) for each in common] for _ in range(2)]
    members = [joint.JointScore(RankedScore(counting.count(*each), passes.HeldRows(each)), ()) for each in scores]
    drawn = [negative[2 * 50] for _, negative in joint.subject_weights(members, 4000, DrawCache(0))(slice(0, 4000))]
    flagged = np.array([own[1].scores >= m.merged.levels[49] for own, m in zip(scores, members, strict=True)], float)
    assert np.mean(drawn, axis=1) == pytest.approx(flagged.sum(axis=1), rel=1e-3)
    assert np.cov(drawn) == pytest.approx(flagged @ flagged.T, rel=0.12)


def test_subjects_weights_are_exponential():
    ranked = RankedScore(counting.count(*(rows := [ClassRows(np.array([1.0]))] * 2)), passes.HeldRows(rows))
    ((positive, _),) = joint.subject_weights([joint.JointScore(ranked, ())], 20_000, DrawCache(0))(slice(0, 20_000))
    assert stats.kstest(positive[-1], "expon").pvalue > 0.01


@pytest.mark.parametrize("odd", ["07", "+7", "-0", " 7", "7.0", "9" * 19, "7"])
def test_ids_of_digits_are_coded_as_any_text_is(odd):
    texts = [*map(str, np.random.default_rng(0).integers(50, size=200).tolist()), "0", "7", odd]
    column = categories_of(pl.Series(texts), "id")
    assert list(column.values) == list(dict.fromkeys(text.strip() for text in texts))
    assert [column.values[code] for code in column.codes] == [text.strip() for text in texts]

"""Many tied scores are counted no differently."""

import numpy as np
import pytest
from sklearn import metrics

import baserate as br
from baserate._formulas import counting, ties

ROWS = 1_200_000
POOLS = {
    "rounded": lambda rng: rng.normal(size=5000).round(3),
    "edges": lambda rng: np.array([0.0, -0.0, np.inf, -np.inf, 5e-324, -5e-324, 1.0, np.nextafter(1, 2)]),
    "one score": lambda rng: np.array([0.5]),
    "beyond float64": lambda rng: 2**62 + rng.integers(-500, 500, 1000),
    "unsigned": lambda rng: rng.integers(0, 2**64, 1000, np.uint64),
    "small integers": lambda rng: np.arange(-128, 128).astype(np.int8),
    "float32": lambda rng: rng.normal(size=1000).astype(np.float32),
}


def assert_counted_by_definition(positives, negatives):
    tally = counting.count(counting.ClassRows(positives), counting.ClassRows(negatives))
    levels, positives, negatives = np.unique(positives)[::-1], np.sort(positives), np.sort(negatives)
    assert (tally.n_positive, tally.n_negative, tally.levels.dtype) == (len(positives), len(negatives), levels.dtype)
    assert np.array_equal(tally.levels, levels)
    assert np.array_equal(tally.steps.tp, [0, *len(positives) - positives.searchsorted(levels)])
    assert np.array_equal(tally.steps.fp, [0, *len(negatives) - negatives.searchsorted(levels)])
    assert np.array_equal(
        tally.steps.above, [*len(negatives) - negatives.searchsorted(levels, "right"), len(negatives)]
    )


@pytest.mark.parametrize("n_positive", [40, ROWS - 40])
@pytest.mark.parametrize("pool", POOLS)
def test_tied_scores_are_counted_exactly(pool, n_positive):
    rng = np.random.default_rng(n_positive)
    classes = np.split(rng.choice(POOLS[pool](rng), ROWS), [n_positive])
    assert_counted_by_definition(*classes)


def test_tied_negatives_among_varied_positives_are_counted_exactly():
    rng = np.random.default_rng(0)
    positives, negatives = rng.random(900_000), rng.integers(0, 10, ROWS) / 10
    assert not ties.TieCounter().add(positives, np.zeros(len(positives), np.int8))
    assert_counted_by_definition(positives, negatives)


@pytest.mark.parametrize("pool", POOLS)
def test_a_stream_of_tied_scores_is_condensed_exactly(pool):
    rng, found = np.random.default_rng(0), ties.TieCounter()
    scores = rng.choice(POOLS[pool](rng), 100_000)
    assert all(found.add(part, np.zeros(len(part), np.int8)) for part in np.split(scores, 4))
    values, _, frequencies = found.rows()
    assert np.array_equal(np.sort(values.repeat(frequencies)), np.sort(scores))


@pytest.mark.parametrize("dtype", [">f8", ">i4", np.float16, np.longdouble, bool])
def test_unusual_types_of_tied_score(dtype):
    rng = np.random.default_rng(0)
    labels = rng.random(ROWS) < 0.05
    scores = (rng.integers(0, 5, ROWS) + labels).astype(dtype)
    expected = metrics.roc_auc_score(labels, scores.astype(float))
    assert br.from_scores(labels, scores).roc_auc == pytest.approx(expected, abs=1e-12)

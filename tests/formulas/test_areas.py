"""The areas of a batch of resampled curves, against quadrature along each curve."""

import itertools

import numpy as np
import pytest
from scipy.integrate import quad

from baserate._formulas import areas, resampling
from baserate._formulas.caches import DrawCache, RandomStream
from baserate._formulas.tally import Steps, Tally

DRAWS = 24


@pytest.fixture
def batch():
    """Poisson weights leave some levels empty, at the top too. Others are tied with negatives."""
    steps = Steps.from_cells(np.array([0, 1, 1, 3, 1, 2]), np.array([0, 0, 0, 1, 0, 2, 4, 0, 0, 3, 5, 6]))
    tally, cache = Tally(np.arange(5.0)[::-1], steps, None, 8, 21), DrawCache(0)
    positive, negative = resampling.running_weights(tally, cache, RandomStream.POISSON, DRAWS)
    extras = resampling.extra_subjects(cache, DRAWS)
    return resampling.with_extras(positive, negative, *extras, resampling.untied_positives(tally), slice(None))


def segments(shares, draw):
    """Yield the sensitivity and the false positive rate at both ends of each rise of a curve."""
    for (low, high), start, end in zip(
        itertools.pairwise(shares.tp[draw]), shares.above[draw], shares.fp[draw, 1:], strict=False
    ):
        if high > low:
            yield (low, high), (start, end)


def integral(shares, draw, height):
    def along(recall, rise, run):
        return height(recall, np.interp(recall, rise, run))

    return sum(quad(along, *rise, (rise, run), epsabs=1e-13, limit=200)[0] for rise, run in segments(shares, draw))


@pytest.mark.parametrize("p", [1e-4, 0.3, 1.0])
def test_the_precision_recall_areas(batch, p):
    def precision(recall, fpr):
        return p * recall / (p * recall + (1 - p) * fpr)

    shares, column = batch.shares, np.full((DRAWS, 1), p)
    assert areas.pr_auc(shares, column) == pytest.approx([integral(shares, i, precision) for i in range(DRAWS)], 1e-9)
    sums = [sum((b - a) * precision(b, end) for (a, b), (_, end) in segments(shares, i)) for i in range(DRAWS)]
    assert areas.average_precision(shares, column) == pytest.approx(sums, 1e-12)


@pytest.mark.parametrize("edge", [0.01, 0.25, 0.6, 1.0])
def test_the_partial_area(batch, edge):
    expected = [integral(batch.shares, i, lambda _, fpr: max(edge - fpr, 0)) for i in range(DRAWS)]
    assert areas.partial_auc(batch.shares, edge) == pytest.approx(expected, abs=1e-9)

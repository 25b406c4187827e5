import numpy as np
import pytest
from scipy import stats

from baserate._formulas import proportions


@pytest.mark.parametrize("level", [1e-9, 0.5, 0.95, 1 - 1e-12, 1.0])
def test_the_normal_critical_value(level):
    assert proportions.z_for(level) == pytest.approx(stats.norm.isf((1 - level) / 2), rel=1e-14)


@pytest.mark.parametrize("degrees", [0.01, 0.7, 1, 2, 9.5, 99, 999, 100_000])
def test_the_tail_of_chi_square(degrees):
    points = [0, *stats.chi2.isf([1 - 1e-9, 0.9, 0.5, 0.025, 1e-4, 1e-8, 1e-15, 1e-40], degrees), 1e12]
    found = [proportions.chi_square_tail(degrees, each) for each in points]
    assert found == pytest.approx(stats.chi2.sf(points, degrees), abs=1e-9)


def test_exact_limits_of_numbers_are_those_of_arrays_each_time():
    hits, misses = np.array([0, 3, 3, 7.5]), np.array([4, 0, 9, 2.25])
    for level in (0.9, 0.99, 0.9):
        singly = [proportions.exact(hit, miss, level) for hit, miss in zip(hits, misses, strict=True)]
        np.testing.assert_array_equal(np.transpose(singly), proportions.exact(hits, misses, level))

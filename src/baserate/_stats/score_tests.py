"""Score tests of a difference between two proportions, and the intervals that invert them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from baserate._stats.proportions import Limits, z_for


@np.errstate(divide="ignore", invalid="ignore")
def _z(gap: Any, variance: Any) -> Any:
    """With no variance, a gap of 0 is no evidence and any other is certain."""
    return np.where(gap == 0, 0.0, gap / np.sqrt(np.maximum(variance, 0)))


def tango(only_first: Any, only_second: Any, total: Any, null: float) -> Any:
    """Tango's z against a difference of `null` between paired proportions. The counts may be arrays."""
    slope = (2 * total - only_first + only_second) * null - only_first - only_second
    root = np.sqrt(np.maximum(slope**2 + 8 * total * only_second * null * (1 - null), 0))
    second = (root - slope) / (4 * total)
    return _z(only_first - only_second - total * null, total * (2 * second + null * (1 - null)))


def miettinen_nurminen(first: tuple[float, float], second: tuple[float, float], null: float) -> Any:
    """Their z against a difference of `null` between separate proportions, each given as hits and misses."""
    n, m = sum(first), sum(second)
    p, q = first[0] / n, second[0] / m
    # The likeliest second proportion under the null is a root of this cubic, divided through by n + m.
    b = ((n + 2 * m) * null - n - m - first[0] - second[0]) / (n + m)
    c = ((m * null - n - m - 2 * second[0]) * null + first[0] + second[0]) / (n + m)
    d = second[0] * null * (1 - null) / (n + m)
    radius = max(b * b / 9 - c / 3, 0) ** 0.5
    cosine = min(max((b**3 / 27 - b * c / 6 + d / 2) / radius**3, -1), 1) if radius else 0
    low = 2 * radius * np.cos((np.pi + np.arccos(cosine)) / 3) - b / 3
    variance = (low + null) * (1 - low - null) / n + low * (1 - low) / m
    return _z(p - q - null, variance * (n + m) / max(n + m - 1, 1))


def inverted(z_against: Callable[[float], Any], value: float, level: float) -> Limits:
    """The differences that a two-sided test does not reject."""
    critical = z_for(level)
    # A test that is undefined at one difference inside the range is so at all.
    if np.isnan(z_against(value / 2 + 0.25)):
        return Limits(value, np.nan, np.nan)

    def limit(outside: float) -> float:
        inside = value
        for _ in range(40):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if abs(z_against(middle)) < critical else (inside, middle)
        return inside

    return Limits(value, limit(-1.0), limit(1.0))

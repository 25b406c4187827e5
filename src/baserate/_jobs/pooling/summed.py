"""A rate that is summed, since its studies cannot show how it varies: they are too few, or have no error."""

from dataclasses import dataclass, replace

import numpy as np

from baserate._formulas import proportions
from baserate._formulas.parallel import Array
from baserate._formulas.proportions import Limits


@dataclass(frozen=True)
class SummedRate:
    """The effective hits and misses of so many studies. `typical_size` is the harmonic mean of their sizes."""

    hits: float
    misses: float
    studies: int
    typical_size: float

    @classmethod
    def of(cls, hits: Array, misses: Array) -> "SummedRate":
        """Sum the studies, and divide by Pearson's dispersion if they differ by more than chance."""
        sizes, rate = hits + misses, hits.sum() / (hits + misses).sum()
        hits, sizes, dispersion = hits[sizes > 0], sizes[sizes > 0], 1.0
        if len(sizes) > 1 and 0 < rate < 1:
            dispersion = max(((hits - sizes * rate) ** 2 / sizes).sum() / (rate * (1 - rate) * (len(sizes) - 1)), 1)
        return cls(float(hits.sum() / dispersion), float(misses.sum() / dispersion), len(sizes), 1 / np.mean(1 / sizes))

    @property
    def rate(self) -> float:
        return self.hits / (self.hits + self.misses)

    @property
    def in_one_study(self) -> "SummedRate":
        """A setting that is worse than one study of a typical size can rule out would have shown in its study."""
        return replace(self, hits=self.rate * self.typical_size, misses=(1 - self.rate) * self.typical_size)

    def limits(self, level: float) -> Limits:
        return proportions.exact(self.hits, self.misses, level)

    def quantiles(self, shares: Array) -> Array:
        """Return quantiles of the distribution whose two tails give Clopper and Pearson's limits."""
        _, low, high = proportions.exact(self.hits, self.misses, np.abs(2 * shares - 1))
        return np.asarray(np.where(shares < 0.5, low, high))

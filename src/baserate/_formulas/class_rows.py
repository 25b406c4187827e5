"""The rows of one class: their scores, weights and links."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from baserate._formulas.parallel import Array


@dataclass(frozen=True, eq=False)
class ClassRows:
    """The rows of one class. `links` numbers each row's cluster, verification band or group, from 0."""

    scores: Array
    frequencies: Array | None = None
    sampling_weights: Array | None = None
    links: Array | None = None

    @classmethod
    def joined(cls, parts: Sequence["ClassRows"]) -> "ClassRows":
        first, *others = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(np.concatenate(first), *(None if each[0] is None else np.concatenate(each) for each in others))

    @classmethod
    def standing_for(cls, scores: Array, weights: Array, squares: Array, links: Array | None) -> "ClassRows":
        """Return rows with these sums of weights and of squared weights. Their frequencies are effective counts."""
        typical = np.divide(squares, weights, out=np.ones(len(weights)), where=squares > 0)
        return cls(scores, weights / typical, typical, links)

    @property
    def rows(self) -> int:
        """The number of rows, with each counted as often as its frequency."""
        return len(self.scores) if self.frequencies is None else int(self.frequencies.sum())

    @property
    def total_weight(self) -> float:
        """The sum of the sampling weights, or without them the number of rows."""
        return self.rows if self.sampling_weights is None else float(self.sampling_weights.sum())

    @property
    def is_plain(self) -> bool:
        return self.frequencies is None and self.sampling_weights is None

    @property
    def weights(self) -> Array | None:
        """Each row's frequency times its sampling weight, or None if there are neither."""
        if self.sampling_weights is None:
            return self.frequencies
        return self.sampling_weights if self.frequencies is None else self.sampling_weights * self.frequencies

    @property
    def squares(self) -> Array | None:
        """Each row's frequency times its squared sampling weight, or None without sampling weights."""
        return None if self.sampling_weights is None else self.sampling_weights * self.weights

    @property
    def summed_columns(self) -> list[Array | None]:
        """What a tally sums: the frequencies and, with sampling weights, also the `weights` and the `squares`."""
        return [self.frequencies, *([] if self.sampling_weights is None else [self.weights, self.squares])]

    @property
    def squares_or_frequencies(self) -> Array | None:
        """The `squares`, taking the sampling weights as 1 if there are none."""
        return self.summed_columns[-1]

    def weight_columns(self, chosen: Array | slice) -> list[Array | None]:
        """Return the frequencies and the sampling weights of the chosen rows."""
        return [None if column is None else column[chosen] for column in (self.frequencies, self.sampling_weights)]

    def take(self, chosen: Array | slice) -> "ClassRows":
        frequencies, weights = self.weight_columns(chosen)
        return ClassRows(self.scores[chosen], frequencies, weights, None if self.links is None else self.links[chosen])

    @property
    def weights_or_ones(self) -> Array:
        return np.ones(len(self.scores)) if (weights := self.weights) is None else weights.astype(float)

    def rows_reaching(self, cut: float) -> tuple[int, int]:
        """Count the rows at or above a cut, and the rest, without their sampling weights."""
        return (flagged := self.take(self.scores >= cut).rows), self.rows - flagged

    def split(self, flagged: Array, squared: bool = False) -> tuple[Any, Any]:
        """Sum the weights, or the squared weights, of the flagged rows and of the rest."""
        amounts = self.squares if squared else self.weights
        if amounts is None:
            hits = int(np.count_nonzero(flagged))
            return hits, len(flagged) - hits
        return amounts[flagged].sum().item(), amounts[~flagged].sum().item()

"""Resampled tallies of clustered rows: a cluster's rows share one random weight."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from baserate._stats import joint, resampling
from baserate._stats.blocks import Array
from baserate._stats.design_effects import Mean
from baserate._stats.dice import Dice, Stream
from baserate._stats.linked import LinkedRows, Placed
from baserate._stats.ordering import run_starts
from baserate._stats.tally import Tally

# More clusters are dealt at random into this many, which are as independent. That keeps a variance to about 3%.
_MOST_UNITS = 2_048
# A smaller share of the variance is not worth a random number for every cell.
_NEGLIGIBLE = 0.03


def _keys(rows: LinkedRows, length: int) -> list[Array]:
    """Numbers for each cluster that come from what it holds, so that no name or order of rows changes a draw."""
    marks = (2 * run_starts(rows.scores).cumsum() + rows.positive) ** 2 % 999_983 + 1
    return [np.bincount(rows.links, marks * each, length) for each in (rows.amounts, rows.frequencies)]


def _units(samples: Sequence[LinkedRows], dice: Dice) -> Array:
    """The unit whose weight each cluster takes."""
    length = max(rows.size for rows in samples)
    keys = np.sum([_keys(rows, length) for rows in samples], axis=0)
    held = np.flatnonzero(keys[1])
    units, places = np.zeros(length, np.intp), np.arange(len(held))
    if len(held) > _MOST_UNITS:
        places = dice.generator(Stream.BUCKETS).permutation(places) % _MOST_UNITS
    units[held[np.lexsort(keys[:, held])]] = places
    return units


@dataclass(frozen=True, eq=False)
class _Cells:
    """For each class, what each unit holds in each cell, after a first row of zeros. The heaviest row counts as 1."""

    matrices: list[Array]
    heaviest: float

    @classmethod
    def of(cls, placed: Placed, units: Array) -> "_Cells":
        rows, width = placed.rows, int(units.max()) + 1
        heaviest, matrices = float(rows.weights.max()), []
        for side, chosen in enumerate(rows.sides):
            height, places = (side + 1) * len(placed.through), (placed.cells(side) + 1) * width
            totals = np.bincount(places + units[rows.links[chosen]], rows.amounts[chosen] / heaviest, height * width)
            matrices.append(totals.reshape(height, width).astype(np.float32))
        return cls(matrices, heaviest)

    def totals(self, weights: Array) -> list[Array]:
        return [np.multiply(matrix @ weights, self.heaviest, dtype=float) for matrix in self.matrices]


def _weights(units: Array, stream: Stream, draws: int, dice: Dice) -> Array:
    """A row for each unit. The first rows are the same however many follow."""
    count = int(units.max()) + 1
    made = 1 << (count - 1).bit_length()

    def make() -> Array:
        rng = dice.generator(Stream.CLUSTERS, stream)
        if stream is Stream.POISSON:
            return rng.poisson(1, (made, draws)).astype(np.float32)
        return rng.standard_exponential((made, draws), np.float32)

    return dice.keep((Stream.CLUSTERS, stream, made, draws), make, 4 * made * draws)[:count]


def _placed(tally: Tally) -> Placed:
    assert tally.placed is not None
    return tally.placed


def drawn_variance(means: Sequence[Mean]) -> float:
    """What a Bayesian bootstrap of the clusters gives the sum of these means."""
    errors, clusters = np.sum([mean.errors for mean in means], axis=0), min(m.sizes.effective_count for m in means)
    return float(errors @ errors) * clusters / (clusters + 1)


def shortfall(mean: Mean, effect: float) -> float:
    """The part of a design effect that resampling the clusters does not show."""
    missing = effect - (drawn_variance([mean]) / mean.independent if mean.independent else 0)
    return missing if missing > _NEGLIGIBLE * effect else 0.0


def running_weights(
    tally: Tally, dice: Dice, stream: Stream, draws: int, shortfalls: Sequence[float] = (0, 0, 0)
) -> list[Array]:
    """As `resampling.running_weights`. Each class's cells, and the prevalence, then vary by their `shortfall` too."""
    units = _units([_placed(tally).rows], dice)
    totals = _Cells.of(_placed(tally), units).totals(_weights(units, stream, draws, dice))
    # Rounding in a design effect must not decide which random numbers a cell draws.
    *within, between = (float(f"{each:.3g}") for each in shortfalls)
    for side, (cells, (rows, _), more) in enumerate(zip(totals, tally.effective_cells(), within, strict=True)):
        if more:
            held, rng = np.flatnonzero(rows), dice.generator(Stream.SHORTFALL, side)
            shapes = (rows[held, None] / more).astype(np.float32)
            cells[held + 1] *= rng.standard_gamma(shapes, (len(held), draws), np.float32) / shapes + 1e-30
    if between:
        spread = np.sqrt(between * np.reciprocal(tally.effective_sizes()).sum())
        factors = np.exp(dice.generator(Stream.SHORTFALL, 2).normal(0, spread / 2, draws))
        totals = [totals[0] * factors, totals[1] / factors]
    return list(map(resampling.running, totals))


def shared_weights(members: Sequence[joint.Member], draws: int, dice: Dice) -> joint.Drawer:
    """As `joint.subject_weights`, with one weight for each cluster."""
    placed = [_placed(member.merged) for member in members]
    units = _units([each.rows for each in placed], dice)
    weights, cells = _weights(units, Stream.GAMMA, draws, dice), [_Cells.of(each, units) for each in placed]

    def draw(batch: slice) -> Iterator[list[Array]]:
        return ([side.cumsum(axis=0) for side in each.totals(weights[:, batch])] for each in cells)

    return draw

"""Resampled tallies: the Dirichlet draws behind the default intervals, and the textbook bootstrap."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from baserate._stats import areas
from baserate._stats.blocks import Array, in_parallel, spans
from baserate._stats.tally import Shares, Steps, Tally

DIRICHLET_DRAWS = 10_000
BOOTSTRAP_DRAWS = 2_000
MOST_LEVELS = 250
_CELLS_AT_ONCE = 1 << 17

Advance = Callable[[float], None]


@dataclass(frozen=True, eq=False)
class Draws:
    """A batch of resampled curves, one to a row.

    `recall` is where each level's precision is judged, if not at its corner. `prevalence` is each draw's own, as a
    column. `rows` says which draws of the whole run these are.
    """

    shares: Shares
    recall: Array | None
    prevalence: Array
    rows: slice


Statistic = Callable[[Draws], Any]


def in_batches(
    work: Callable[["np.random.Generator", slice], Sequence[Array]], draws: int, width: int, seed: int, advance: Advance
) -> list[Array]:
    """Run `work` on batches of draws, and join each of its results. A batch's own seed keeps threads out of it."""

    def batch(rows: slice) -> Sequence[Array]:
        results = work(np.random.default_rng([seed, rows.start]), rows)
        advance((rows.stop - rows.start) / draws)
        return results

    batches = in_parallel(batch, spans(draws, max(1, _CELLS_AT_ONCE // width)))
    return [np.concatenate(parts) for parts in zip(*batches, strict=True)]


def gamma_weights(rng: "np.random.Generator", cells: tuple[Array, Array], draws: int) -> Array:
    """A Gamma(rows) weight for every cell: the sum of an Exp(1) weight for each of its rows."""
    rows, weight = cells
    filled = np.flatnonzero(rows)
    weights = np.zeros((draws, len(rows)))
    weights[:, filled] = rng.standard_gamma(rows[filled], (draws, len(filled))) * weight[filled]
    return weights


def lone_positives(tally: Tally) -> Array:
    """Which levels hold a single positive and no negative."""
    (positive, _), (negative, _) = tally.effective_cells()
    lone: Array = (positive == 1) & (negative[1::2] == 0)
    return lone


def extra_weights(rng: "np.random.Generator", tally: Tally, draws: int) -> Array:
    return rng.exponential(np.array(tally.typical_weights())[:, None], (2, draws))


def with_extras(positive: Array, negative: Array, extras: Array, coins: Array, lone: Array, rows: slice) -> Draws:
    """Add a level above all the data and one below, and let a coin put each extra subject on one of them."""
    draws, levels = positive.shape
    top = extras * coins
    bottom = extras - top
    tp, fp = np.zeros((draws, levels + 3)), np.zeros((draws, 2 * levels + 6))
    tp[:, 1], tp[:, 2:-1], tp[:, -1] = top[0], positive, bottom[0]
    fp[:, 2], fp[:, 3:-2], fp[:, -2] = top[1], negative, bottom[1]
    steps = Steps.from_cells(tp, fp)
    shares = steps.shares()
    recall = shares.tp[:, 1:].copy()
    # A lone positive stands for a stretch of the distribution, and is judged at its middle.
    recall[:, 1:-1] -= positive * (lone / 2) / tp[:, -1:]
    return Draws(shares, recall, tp[:, -1:] / (tp[:, -1:] + fp[:, -1:]), rows)


def coarse(tally: Tally, most: int | None = None) -> Tally:
    """The tally with few enough levels to resample. Callers shift their draws by what the merging changed."""
    return tally.merged(tally.landmarks(most or MOST_LEVELS))


def dirichlet(tally: Tally, statistics: Sequence[Statistic], draws: int, seed: int, advance: Advance) -> list[Array]:
    """Each statistic over a Bayesian bootstrap with one extra positive and one extra negative."""
    positive, negative = tally.effective_cells()
    lone = lone_positives(tally)

    def work(rng: "np.random.Generator", rows: slice) -> list[Array]:
        size = rows.stop - rows.start
        weights = gamma_weights(rng, positive, size), gamma_weights(rng, negative, size)
        batch = with_extras(*weights, extra_weights(rng, tally, size), rng.integers(2, size=(2, size)), lone, rows)
        return [statistic(batch) for statistic in statistics]

    return in_batches(work, draws, 2 * tally.steps.size + 6, seed, advance)


def _redrawn(rng: "np.random.Generator", running: Array, draws: int, every_row: bool = False) -> Array:
    """Running totals after drawing a class's rows again, with replacement. `every_row` says that they rise by ones."""
    rows = int(running[-1])
    if 8 * len(running) < rows:
        counts = rng.multinomial(rows, np.diff(running, prepend=0) / rows, draws)
        return np.cumsum(counts, axis=1)
    totals = np.empty((draws, rows + 1), np.int64)
    for total in totals:
        np.cumsum(np.bincount(rng.integers(1, rows + 1, size=rows), minlength=rows + 1), out=total)
    return totals if every_row else totals.take(running, axis=1, mode="clip")


def bootstrap(tally: Tally, statistics: Sequence[Statistic], draws: int, seed: int, advance: Advance) -> list[Array]:
    """Each statistic over a bootstrap of the counts, with the class sizes fixed."""
    steps = tally.steps
    positives, negatives = steps.tp.astype(np.intp), steps.interleaved().astype(np.intp)
    own = steps.positive / (steps.positive + steps.negative)

    def work(rng: "np.random.Generator", rows: slice) -> list[Array]:
        size = rows.stop - rows.start
        tp, fp = _redrawn(rng, positives, size, steps.positive == steps.size), _redrawn(rng, negatives, size)
        batch = Draws(Steps(tp, fp[:, 0::2], fp[:, 1::2]).shares(), None, np.full((size, 1), own), rows)
        return [statistic(batch) for statistic in statistics]

    return in_batches(work, draws, len(negatives), seed, advance)


def along(shares: Shares, *, fpr: Array | None = None, recall: Array | None = None) -> Array:
    """Each curve's sensitivity at given false positive rates, or its false positive rate at given recalls."""
    xs, ys = (np.atleast_2d(side) for side in areas.outline(shares))
    if fpr is not None:
        return np.array([np.interp(fpr, x, y) for x, y in zip(xs, ys, strict=True)])
    assert recall is not None
    # Read from the far end, so that a flat stretch gives the point at which the recall is first reached.
    return np.array([np.interp(-recall, -y[::-1], x[::-1]) for x, y in zip(xs, ys, strict=True)])

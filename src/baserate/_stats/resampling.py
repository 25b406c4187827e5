"""Resampled tallies: the Dirichlet draws behind the default intervals, and the textbook bootstrap."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from baserate._stats import areas
from baserate._stats.blocks import Array, in_parallel, spans
from baserate._stats.dice import Dice, Stream
from baserate._stats.tally import Shares, Steps, Tally

DIRICHLET_DRAWS = 5_000
BOOTSTRAP_DRAWS = 2_000
MOST_LEVELS, _FEW_LEVELS = 200, 64
_CELLS_AT_ONCE, _BUFFER_CELLS = 1 << 17, 1 << 20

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


def enough_draws(usual: int, level: float) -> int:
    """Up to eight times as many above a level of 96%, to keep enough of them beyond each limit."""
    return round(usual * min(max(0.04 / (1 - level), 1), 8))


def dirichlet_draws(tally: Tally, level: float) -> int:
    """Twice as many for few levels, where they cost little and the limits lie in long tails."""
    return enough_draws(DIRICHLET_DRAWS * (2 if tally.steps.size <= _FEW_LEVELS else 1), level)


def in_batches(work: Callable[[slice], Sequence[Array]], draws: int, at_once: int, advance: Advance) -> list[Array]:
    """Run `work` on batches of draws, and join each of its results."""

    def batch(rows: slice) -> Sequence[Array]:
        results = work(rows)
        advance((rows.stop - rows.start) / draws)
        return results

    batches = in_parallel(batch, spans(draws, max(1, at_once)))
    return [np.concatenate(parts) for parts in zip(*batches, strict=True)]


def running(cells: Array) -> Array:
    """Running totals down the first axis, in place. Row by row is several times faster than `cumsum` there."""
    for before, row in itertools.pairwise(cells):
        np.add(before, row, out=row)
    return cells


def running_weights(tally: Tally, dice: Dice, stream: Stream, draws: int) -> list[Array]:
    """For each class, the resampled total down its cells, from a first row of zeros. A column is a draw."""
    totals = []
    for side, (rows, weight) in enumerate(tally.effective_cells()):
        cells = dice.weights(stream, side, np.r_[0, rows], draws)
        if tally.squares:
            cells[1:] *= weight[:, None]
        totals.append(running(cells))
    return totals


def lone_positives(tally: Tally) -> Array:
    """Which levels hold a single positive and no negative."""
    (positive, _), (negative, _) = tally.effective_cells()
    lone: Array = (positive == 1) & (negative[1::2] == 0)
    return lone


def extra_subjects(dice: Dice, draws: int) -> tuple[Array, Array]:
    """Each class's extra subject: an Exp(1) weight and a fair coin for every draw.

    With few negatives these decide a limit, so they take evenly spaced quantiles, in random order.
    """

    def make() -> tuple[Array, Array]:
        rng = dice.generator(Stream.EXTRAS)
        places, coins = divmod(np.array([rng.permutation(draws), rng.permutation(draws)]), 2)
        return -np.log((places + 0.5) / ((draws + 1) // 2)), coins

    return dice.keep((Stream.EXTRAS, draws), make, 32 * draws)


def with_extras(positive: Array, negative: Array, extras: Array, coins: Array, lone: Array, rows: slice) -> Draws:
    """Add a level above all the data and one below, and let a coin put each extra subject on one of them.

    `positive` and `negative` are as `running_weights` gives them.
    """
    totals = positive[-1] + extras[0], negative[-1] + extras[1]
    tp, fp = np.empty((len(positive) + 2, extras.shape[1])), np.empty((len(negative) + 4, extras.shape[1]))
    tp[0], tp[-1], fp[:2], fp[-2:] = 0, 1, 0, 1
    for inner, data, top, total in zip((tp[1:-1], fp[2:-2]), (positive, negative), extras * coins, totals, strict=True):
        np.add(data, top, out=inner)
        np.divide(inner, total, out=inner)
    gain = tp[1:] - tp[:-1]
    # A lone positive stands for a stretch of the distribution, and is judged at its middle.
    recall = gain * np.r_[0, lone / -2, 0][:, None]
    recall += tp[1:]
    own = totals[0] / (totals[0] + totals[1])
    return Draws(Shares(tp.T, fp[0::2].T, fp[1::2].T, gain.T), recall.T, own[:, None], rows)


def coarse(tally: Tally, most: int | None = None) -> Tally:
    """The tally with few enough levels to resample. Callers shift their draws by what the merging changed."""
    return tally.merged(tally.landmarks(most or MOST_LEVELS))


def weighed(extras: Array, coins: Array, ends: Array) -> Array:
    """`ends` has a row for each class: the weight of its extra subject below all the data, and above."""
    return np.asarray(extras * np.take_along_axis(ends, coins.astype(np.intp), axis=1))


def dirichlet(
    tally: Tally, totals: Sequence[Array], ends: Array, statistics: Sequence[Statistic], dice: Dice, advance: Advance
) -> list[Array]:
    """Each statistic over a Bayesian bootstrap's running `totals`, with one extra positive and one extra negative."""
    (positive, negative), draws = totals, totals[0].shape[1]
    lone, (extras, coins) = lone_positives(tally), extra_subjects(dice, draws)
    extras = weighed(extras, coins, ends)

    def work(rows: slice) -> list[Array]:
        batch = with_extras(positive[:, rows], negative[:, rows], extras[:, rows], coins[:, rows], lone, rows)
        return [statistic(batch) for statistic in statistics]

    return in_batches(work, draws, _CELLS_AT_ONCE // len(negative), advance)


def _redraw(rng: "np.random.Generator", running: Array, out: Array) -> None:
    """Into each row of `out`, the running totals after drawing a class's rows again, with replacement."""
    rows = int(running[-1])
    if 8 * len(running) < rows:
        np.cumsum(rng.multinomial(rows, np.diff(running, prepend=0) / rows, len(out)), axis=1, out=out)
        return
    every_row = np.array_equal(running, np.arange(rows + 1))
    by_row = np.empty(rows + 1, np.int64)
    for totals in out:
        drawn = np.bincount(rng.integers(1, rows + 1, size=rows), minlength=rows + 1)
        np.cumsum(drawn, out=totals if every_row else by_row)
        if not every_row:
            by_row.take(running, mode="clip", out=totals)


def bootstrap(tally: Tally, statistics: Sequence[Statistic], draws: int, dice: Dice, advance: Advance) -> list[Array]:
    """Each statistic over a bootstrap of the counts, with the class sizes fixed."""
    steps = tally.steps
    positives, negatives = steps.tp.astype(np.intp), steps.interleaved().astype(np.intp)
    own, width = steps.positive / (steps.positive + steps.negative), len(positives) + len(negatives)

    def work(rows: slice) -> list[Array]:
        # A batch's own seed keeps the number of threads out of the result.
        rng = np.random.default_rng([dice.seed, rows.start])
        totals, found = np.empty((rows.stop - rows.start, width), np.int64), []
        for part in spans(len(totals), max(1, _CELLS_AT_ONCE // len(negatives))):
            tp, fp = np.hsplit(totals[part], [len(positives)])
            _redraw(rng, positives, tp)
            _redraw(rng, negatives, fp)
            there = slice(rows.start + part.start, rows.start + part.stop)
            batch = Draws(Steps(tp, fp[:, 0::2], fp[:, 1::2]).shares(), None, np.full((len(tp), 1), own), there)
            found.append([statistic(batch) for statistic in statistics])
        return list(map(np.concatenate, zip(*found, strict=True)))

    # One buffer holds many draws. With an array for each, the time goes on fetching memory from the system.
    return in_batches(work, draws, min(_BUFFER_CELLS // width, draws // 8), advance)


def along(shares: Shares, *, fpr: Array | None = None, recall: Array | None = None) -> Array:
    """Each curve's sensitivity at given false positive rates, or its false positive rate at given recalls."""
    xs, ys = (np.atleast_2d(side) for side in areas.outline(shares))
    if fpr is not None:
        return np.array([np.interp(fpr, x, y) for x, y in zip(xs, ys, strict=True)])
    assert recall is not None
    # Read from the far end, so that a flat stretch gives the point at which the recall is first reached.
    return np.array([np.interp(-recall, -y[::-1], x[::-1]) for x, y in zip(xs, ys, strict=True)])

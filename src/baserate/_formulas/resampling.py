"""Resampled curves: the Bayesian bootstrap (Rubin, 1981) behind the default intervals, and the ordinary bootstrap.

The Bayesian bootstrap, or Dirichlet method, adds one *extra subject* to each class, for scores that the sample has not
met. As in a mid-p interval, a fair coin puts it above or below all the data.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from baserate._formulas import areas
from baserate._formulas.caches import DrawCache, RandomStream
from baserate._formulas.parallel import Array, in_parallel, spans
from baserate._formulas.tally import Shares, Steps, Tally

DIRICHLET_DRAWS = 5_000
BOOTSTRAP_DRAWS = 2_000
MOST_LEVELS, _FEW_LEVELS = 200, 64
_CELLS_AT_ONCE, _BUFFER_CELLS = 1 << 17, 1 << 20

# Called with the share of the work that has just been finished.
ProgressCallback = Callable[[float], None]


@dataclass(frozen=True, eq=False)
class ResampledCurves:
    """A batch of resampled curves, one to a row.

    `recall`, if set, is the recall at which each level's precision is taken. `prevalence` is a column of each draw's
    own prevalence. `rows` gives the batch's place among all the draws.
    """

    shares: Shares
    recall: Array | None
    prevalence: Array
    rows: slice


Statistic = Callable[[ResampledCurves], Any]


def enough_draws(usual: int, level: float) -> int:
    """Raise the number of draws up to eightfold above a level of 96%, to keep enough of them beyond each limit."""
    return round(usual * min(max(0.04 / (1 - level), 1), 8))


def dirichlet_draws(tally: Tally, level: float) -> int:
    """Return the number of draws for a tally. Few levels get twice as many, as they are cheap and have long tails."""
    return enough_draws(DIRICHLET_DRAWS * (2 if tally.steps.size <= _FEW_LEVELS else 1), level)


def in_batches(
    work: Callable[[slice], Sequence[Array]], draws: int, at_once: int, advance: ProgressCallback
) -> list[Array]:
    """Run `work` on batches of draws in parallel, and concatenate each of its results across the batches."""

    def batch(rows: slice) -> Sequence[Array]:
        results = work(rows)
        advance((rows.stop - rows.start) / draws)
        return results

    batches = in_parallel(batch, spans(draws, max(1, at_once)))
    return [np.concatenate(parts) for parts in zip(*batches, strict=True)]


def cumulative_rows(cells: Array) -> Array:
    """Take cumulative sums down the first axis in place. Row by row is several times faster than `cumsum` there."""
    for before, row in itertools.pairwise(cells):
        np.add(before, row, out=row)
    return cells


def running_weights(tally: Tally, draw_cache: DrawCache, stream: RandomStream, draws: int) -> list[Array]:
    """Draw each class's cumulative weight down its cells, after a first row of zeros. Each column is one draw."""
    totals = []
    for side, (rows, weight) in enumerate(tally.effective_cells()):
        running = np.empty((len(rows) + 1, draws))
        running[0] = 0
        cells = draw_cache.weights(stream, side, rows, draws)
        if tally.squares:
            cells = map(np.multiply, cells, weight)
        # Summing straight from the cache's rows saves gathering them first.
        for (before, row), cell in zip(itertools.pairwise(running), cells, strict=True):
            np.add(before, cell, row)
        totals.append(running)
    return totals


def untied_positives(tally: Tally) -> Array:
    """Mark the levels that hold a single positive and no negative."""
    (positive, _), (negative, _) = tally.effective_cells()
    lone: Array = (positive == 1) & (negative[1::2] == 0)
    return lone


def extra_subjects(draw_cache: DrawCache, draws: int) -> tuple[Array, Array]:
    """Draw an Exp(1) weight and a fair coin for each class's extra subject, in every draw.

    With few negatives these decide a limit, so they are stratified: evenly spaced quantiles, in random order.
    """

    def make() -> tuple[Array, Array]:
        rng = draw_cache.generator(RandomStream.EXTRAS)
        places, coins = divmod(np.array([rng.permutation(draws), rng.permutation(draws)]), 2)
        return -np.log((places + 0.5) / ((draws + 1) // 2)), coins

    return draw_cache.get_or_make((RandomStream.EXTRAS, draws), make, 32 * draws)


def with_extras(
    positive: Array, negative: Array, extras: Array, coins: Array, untied: Array, rows: slice
) -> ResampledCurves:
    """Build a batch of curves with each extra subject on a new level, above all the data (coin 1) or below (coin 0).

    `positive` and `negative` come from `running_weights`, and `untied` from `untied_positives`.
    """
    totals = positive[-1] + extras[0], negative[-1] + extras[1]
    tp, fp, above = np.empty((3, len(positive) + 2, extras.shape[1]))
    tops = extras * coins
    for shares, data, side in ((tp, positive, 0), (fp, negative[0::2], 1), (above, negative[1::2], 1)):
        shares[0], shares[-1] = 0, 1
        inner = np.add(data, tops[side], out=shares[1:-1])
        inner /= totals[side]
    gain = tp[1:] - tp[:-1]
    # An untied positive stands for a range of scores, so its precision is taken at the middle of its weight.
    recall = gain * np.concatenate([[0], -0.5 * untied, [0]])[:, None]
    recall += tp[1:]
    # An empty top level carries no weight, and any recall spares its precision a 0/0.
    recall[0, gain[0] == 0] = 1
    prevalence = totals[0] / (totals[0] + totals[1])
    return ResampledCurves(Shares(tp.T, fp.T, above.T, gain.T), recall.T, prevalence[:, None], rows)


def coarse(tally: Tally, most: int | None = None) -> Tally:
    """Merge a tally to few enough levels to resample. Callers shift their draws by what the merging changed."""
    return tally.merged(tally.key_corners(most or MOST_LEVELS))


def scale_extras(extras: Array, coins: Array, ends: Array) -> Array:
    """Scale the extra subjects' weights. `ends` has a row for each class: its factor below all the data, and above."""
    return np.asarray(extras * np.take_along_axis(ends, coins.astype(np.intp), axis=1))


def dirichlet(
    tally: Tally,
    totals: Sequence[Array],
    ends: Array,
    statistics: Sequence[Statistic],
    draw_cache: DrawCache,
    advance: ProgressCallback,
) -> list[Array]:
    """Return each statistic's Bayesian bootstrap draws, from `running_weights` and the `ends` of `scale_extras`."""
    (positive, negative), draws = totals, totals[0].shape[1]
    untied, (extras, coins) = untied_positives(tally), extra_subjects(draw_cache, draws)
    extras = scale_extras(extras, coins, ends)

    # NumPy copies rows that are shorter than its buffer. `errstate` puts the usual size back.
    @np.errstate()
    def work(rows: slice) -> list[Array]:
        np.setbufsize(256)
        batch = with_extras(positive[:, rows], negative[:, rows], extras[:, rows], coins[:, rows], untied, rows)
        return [statistic(batch) for statistic in statistics]

    return in_batches(work, draws, 2 * _CELLS_AT_ONCE // len(negative), advance)


def _redraw(rng: "np.random.Generator", cumulative: Array, out: Array) -> None:
    """Resample one class's rows with replacement, writing one draw's cumulative counts into each row of `out`."""
    rows = int(cumulative[-1])
    if 8 * len(cumulative) < rows:
        np.cumsum(rng.multinomial(rows, np.diff(cumulative, prepend=0) / rows, len(out)), axis=1, out=out)
        return
    every_row = np.array_equal(cumulative, np.arange(rows + 1))
    by_row = np.empty(rows + 1, np.int64)
    for totals in out:
        drawn = np.bincount(rng.integers(1, rows + 1, size=rows), minlength=rows + 1)
        np.cumsum(drawn, out=totals if every_row else by_row)
        if not every_row:
            by_row.take(cumulative, mode="clip", out=totals)


def bootstrap(
    tally: Tally, statistics: Sequence[Statistic], draws: int, draw_cache: DrawCache, advance: ProgressCallback
) -> list[Array]:
    """Return the draws of each statistic in an ordinary bootstrap, stratified so that the class sizes are fixed."""
    steps = tally.steps
    positives, negatives = steps.tp.astype(np.intp), steps.interleaved().astype(np.intp)
    prevalence, width = steps.positive / (steps.positive + steps.negative), len(positives) + len(negatives)

    def work(rows: slice) -> list[Array]:
        # Each batch has its own seed, so the result does not depend on the number of threads.
        rng = np.random.default_rng([draw_cache.seed, rows.start])
        totals, results = np.empty((rows.stop - rows.start, width), np.int64), []
        for part in spans(len(totals), max(1, _CELLS_AT_ONCE // len(negatives))):
            tp, fp = np.hsplit(totals[part], [len(positives)])
            _redraw(rng, positives, tp)
            _redraw(rng, negatives, fp)
            place = slice(rows.start + part.start, rows.start + part.stop)
            batch = ResampledCurves(
                Steps(tp, fp[:, 0::2], fp[:, 1::2]).shares(), None, np.full((len(tp), 1), prevalence), place
            )
            results.append([statistic(batch) for statistic in statistics])
        return list(map(np.concatenate, zip(*results, strict=True)))

    # One buffer holds many draws. With an array for each, the time goes on fetching memory from the system.
    return in_batches(work, draws, min(_BUFFER_CELLS // width, draws // 8), advance)


def interpolate_roc(shares: Shares, *, fpr: Array | None = None, recall: Array | None = None) -> Array:
    """Interpolate each curve's recall at given false positive rates, or its false positive rate at given recalls."""
    xs, ys = (np.atleast_2d(side) for side in areas.roc_vertices(shares))
    if fpr is not None:
        return np.array([np.interp(fpr, x, y) for x, y in zip(xs, ys, strict=True)])
    assert recall is not None
    # Read from the far end, so that a flat stretch gives the point at which the recall is first reached.
    return np.array([np.interp(-recall, -y[::-1], x[::-1]) for x, y in zip(xs, ys, strict=True)])

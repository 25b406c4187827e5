"""The tally: cumulative counts of each class by score, from which every curve and table is derived.

Scores here are oriented so that higher means positive. The package uses these terms throughout:

A *level* is a distinct score among the positives, and a *gap* is the range of scores between two levels or beyond the
last. Levels and gaps are the *cells* in which rows are counted. A *corner* is a candidate cut-off: corner k flags every
row at or above the k-th highest level. The ROC curve turns only at levels, so these counts determine it.
"""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from baserate._formulas.linked import CornerPositions, FlaggedRows, LinkedRows
from baserate._formulas.measures import Cells, ratio
from baserate._formulas.parallel import Array, spans

# The classes' sampling weights are compared at this many levels at each end of the score.
_END_LEVELS = 9


def orient(scores: Array, lower_is_positive: bool) -> Array:
    """Reverse the scores' order without rounding if lower means positive. Applying it twice restores them."""
    if not lower_is_positive:
        return scores
    return 0.0 - scores if scores.dtype.kind == "f" else ~scores


def _accumulate(cells: Array) -> None:
    """Take cumulative sums in place. Each block is copied, since NumPy's in-place `cumsum` holds up other threads."""
    for block in spans(cells.shape[-1]):
        if block.start:
            cells[..., block.start] += cells[..., block.start - 1]
        cells[..., block] = cells[..., block].cumsum(axis=-1, dtype=cells.dtype)


@dataclass(frozen=True, eq=False)
class Steps:
    """The cumulative counts of each class at every corner. Corner 0 flags nobody.

    `tp[k]` and `fp[k]` are the positives and negatives flagged at corner k. `above[k]` counts the negatives strictly
    above the next level down, so its last entry is all of them. Resampled steps have one row for each draw.
    """

    tp: Array
    fp: Array
    above: Array

    @classmethod
    def from_cells(cls, positive: Array, negative: Array) -> "Steps":
        """Build steps from each class's cell totals, highest first after a leading zero. They are summed in place."""
        _accumulate(positive)
        _accumulate(negative)
        return cls(positive, negative[..., 0::2], negative[..., 1::2])

    @property
    def size(self) -> int:
        """The number of levels."""
        return int(self.tp.shape[-1]) - 1

    @property
    def positive(self) -> Any:
        return self.tp[-1].item()

    @property
    def negative(self) -> Any:
        return self.above[-1].item()

    def interleaved(self) -> Array:
        """Return the cumulative count of negatives from zero, after each gap and each level in turn."""
        return np.stack([self.fp, self.above], axis=-1).reshape(*self.fp.shape[:-1], -1)

    def cell_totals(self) -> tuple[Array, Array]:
        """Return the positives on each level, and the negatives above the first, on it, above the second and so on."""
        return np.diff(self.tp).astype(float), np.diff(self.interleaved()).astype(float)

    def at(self, corners: Any) -> Cells:
        tp, fp = self.tp[corners].astype(float), self.fp[corners].astype(float)
        return Cells(tp, fp, self.positive - tp, self.negative - fp)

    def merged(self, corners: Array) -> "Steps":
        """Keep only these corners, which include the first and last. Rows between two of them become tied."""
        return Steps(self.tp[corners], self.fp[corners], self.above[corners])

    def shares(self, levels: slice = slice(None)) -> "Shares":
        """Return the corners that bound these levels, with each count divided by the size of its class."""
        span = slice(levels.start, None if levels.stop is None else levels.stop + 1)
        # A single curve is divided by Python floats, which is much faster than by arrays of one element.
        positive, negative = (
            side[..., -1:] if side.size > side.shape[-1] else float(side.item(-1)) for side in (self.tp, self.above)
        )
        tp = self.tp[..., span] / positive
        return Shares(tp, self.fp[..., span] / negative, self.above[..., span] / negative, tp[..., 1:] - tp[..., :-1])

    @cached_property
    def all_shares(self) -> "Shares":
        """The cached shares of all the levels. To bound memory, use it only where there are few."""
        return self.shares()


@dataclass(frozen=True, eq=False)
class Shares(Steps):
    """Steps as rates: `tp` is the sensitivity, `fp` the false positive rate, and `gain` each level's rise in `tp`."""

    gain: Array


@np.errstate(divide="ignore", invalid="ignore")
def _weight_ratio(numerators: Array, denominators: Array) -> Any:
    """Return the upper quartile of the ratios of two sets of weights along the first axis, or 1 if none is defined."""
    known = (numerators > 0) & (denominators > 0)
    if not len(known):
        return 1.0
    count = known.sum(axis=0, keepdims=True)
    descending = -np.sort(np.where(known, -numerators / denominators, 0), axis=0)
    return np.where(count, np.take_along_axis(descending, (count - 1).clip(0) // 4, axis=0), 1.0)[0][()]


@dataclass(frozen=True)
class Study:
    """An observed 2x2 table, with what its intervals need to know about the rows.

    With sampling weights, `squares` sums the squared weights in each cell, and `relative` holds
    `Tally.relative_weights` if the table came from a score. With clusters or verification bands, `flagged_rows` says
    which rows it flags. `heaviest` has the least weights of an unseen flagged and cleared row, if known.
    """

    cells: Cells
    squares: Cells | None = None
    flagged_rows: FlaggedRows | None = field(default=None, compare=False, kw_only=True)
    relative: tuple[float, float] | None = field(default=None, compare=False, kw_only=True)
    heaviest: tuple[float, float] | None = field(default=None, compare=False, kw_only=True)

    def with_flagged_rows(self, rows: LinkedRows, start: Any, stop: Any) -> "Study":
        """Return the table with a record that it flags `rows[start:stop]`."""
        return replace(self, flagged_rows=FlaggedRows.of(rows, start, stop, self.cells, self.squares))

    @classmethod
    def stacked(cls, studies: Sequence["Study"]) -> "Study":
        """Combine the tables at several cut-offs of one score into one table whose cells are arrays."""
        squares = [study.squares for study in studies if study.squares]
        cells = Cells(*np.array([study.cells for study in studies], float).T)
        table = cls(cells, Cells(*np.array(squares, float).T) if squares else None)
        flagged = [study.flagged_rows for study in studies if study.flagged_rows]
        stops = np.array([each.stop for each in flagged])
        return table.with_flagged_rows(flagged[0].rows, 0, stops) if flagged else table

    def excluding(self, stricter: "Study") -> "Study":
        """Return the table of a test that is positive between this cut-off and a stricter one of the same score."""
        squares = self.squares.excluding(stricter.squares) if self.squares and stricter.squares else None
        band = Study(self.cells.excluding(stricter.cells), squares, relative=self.relative)
        if self.flagged_rows and stricter.flagged_rows:
            return band.with_flagged_rows(self.flagged_rows.rows, stricter.flagged_rows.stop, self.flagged_rows.stop)
        return band

    def __add__(self, other: "Study") -> "Study":
        def total(ours: Cells, theirs: Cells) -> Cells:
            return Cells(*map(operator.add, ours, theirs))

        squares = total(self.squares, other.squares) if self.squares and other.squares else None
        return Study(total(self.cells, other.cells), squares)

    @np.errstate(divide="ignore", invalid="ignore")
    def unseen_weights(self) -> Cells:
        """Estimate, for each cell, the sampling weight of one more row that the sample may have missed.

        It is the cell's own size-biased mean weight or, if larger, the one implied by the other class on the same side
        of the cut-off. A class's own rows can all be light when its few heavy ones were not drawn.
        """
        assert self.squares is not None
        cells, squares = self.cells, self.squares
        tp, fp, fn, tn = np.nan_to_num(np.array(np.broadcast_arrays(*map(np.divide, squares, cells))), posinf=0)
        sides = np.array([tp, fn]), np.array([fp, tn])
        positive, negative = self.relative or (_weight_ratio(*sides), _weight_ratio(*sides[::-1]))
        implied = [positive * fp, negative * tp, positive * tn, negative * fn]
        if self.heaviest:
            # The label had no say in who was drawn, so an unseen row of either class weighs the same.
            flagged, cleared = (
                np.maximum(least, np.maximum(*side))
                for least, side in zip(self.heaviest, ((tp, fp), (fn, tn)), strict=True)
            )
            implied = [flagged, flagged, cleared, cleared]
        weights = Cells(*np.maximum([tp, fp, fn, tn], implied))
        # If one side of the cut-off has no rows, take the weights of the other side.
        return Cells(*np.where(np.array(weights) > 0, weights, [weights.fn, weights.tn, weights.tp, weights.fp]))


@dataclass(frozen=True, eq=False)
class Tally:
    """The counts of one score: its levels, highest first, and the cumulative `steps` down them.

    With sampling weights, `steps` sums the weights and `squares` their squares, while `n_positive` and `n_negative`
    still count rows. With clusters or verification bands, `placed` locates the corners among the rows. If misses have
    costs, `found` is the total amount of the positives that each corner flags.
    """

    levels: Array
    steps: Steps
    squares: Steps | None
    n_positive: int
    n_negative: int
    placed: CornerPositions | None = None
    found: Array | None = None

    @cached_property
    def relative_weights(self) -> tuple[float, float] | None:
        """The weight ratio of positives to negatives at the lowest scores, and the reverse ratio at the highest.

        Both are 1 if the score alone decided who was sampled. None without sampling weights.
        """
        steps, squares = self.steps, self.squares
        if squares is None:
            return None
        mixed = np.flatnonzero((steps.fp[1:] > steps.fp[:-1]) & (steps.tp[1:] > steps.tp[:-1]))

        def mean_weights(levels: Array) -> list[Array]:
            pairs = (squares.tp, steps.tp), (squares.fp, steps.fp)
            return [ratio(*(each[levels + 1] - each[levels] for each in pair)) for pair in pairs]

        lowest, highest = mean_weights(mixed[-_END_LEVELS:]), mean_weights(mixed[:_END_LEVELS])
        return _weight_ratio(*lowest), _weight_ratio(*highest[::-1])

    def with_relative_weights(self, study: Study) -> Study:
        """Return a table of these rows with the tally's `relative_weights` attached."""
        return replace(study, relative=self.relative_weights) if self.squares else study

    def _with_row_details(self, study: Study, start: Any, stop: Any) -> Study:
        """Attach the relative weights and the flagged rows to a table that flags from corner `start` to `stop`."""
        placed, study = self.placed, self.with_relative_weights(study)
        return study.with_flagged_rows(placed.rows, placed.through[start], placed.through[stop]) if placed else study

    def study(self, corners: Any) -> Study:
        """Return the table at a corner, or at an array of corners."""
        squares = self.squares.at(corners) if self.squares else None
        return self._with_row_details(Study(self.steps.at(corners), squares), 0, corners)

    def study_at(self, corner: int) -> Study:
        """Return the table at one corner in Python numbers, which are integers without sampling weights."""
        cells = self.steps.at(corner)
        if self.squares is None:
            return self._with_row_details(Study(cells.map(int)), 0, corner)
        return self._with_row_details(Study(cells.map(float), self.squares.at(corner).map(float)), 0, corner)

    def between(self, corners: Array) -> Study:
        """Return the tables of the tests that each flag only the rows between two neighbouring corners."""

        def cells(steps: Steps) -> Cells:
            tp, fp = np.diff(steps.tp[corners]).astype(float), np.diff(steps.fp[corners]).astype(float)
            return Cells(tp, fp, steps.positive - tp, steps.negative - fp)

        study = Study(cells(self.steps), cells(self.squares) if self.squares else None)
        return self._with_row_details(study, corners[:-1], corners[1:])

    def merged(self, corners: Array) -> "Tally":
        squares = self.squares.merged(corners) if self.squares else None
        levels, placed = self.levels[corners[1:] - 1], self.placed.merged(corners) if self.placed else None
        found = None if self.found is None else self.found[corners]
        return Tally(levels, self.steps.merged(corners), squares, self.n_positive, self.n_negative, placed, found)

    def typical_weights(self) -> tuple[float, float]:
        """Return each class's size-biased mean weight: the sum of the squared weights over the sum of the weights."""
        if self.squares is None:
            return 1.0, 1.0
        return self.squares.positive / self.steps.positive, self.squares.negative / self.steps.negative

    def effective_sizes(self) -> tuple[float, float]:
        """Return Kish's effective sample size of each class."""
        positive, negative = self.typical_weights()
        return self.steps.positive / positive, self.steps.negative / negative

    def effective_cells(self) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
        """Return, for each class, the effective number of rows in every cell and the weight of one such row."""
        totals = self.steps.cell_totals()
        squares = self.squares.cell_totals() if self.squares else totals
        return effective_rows(totals[0], squares[0]), effective_rows(totals[1], squares[1])

    def key_corners(self, most: int, include: Any = ()) -> Array:
        """Choose about `most` corners that keep the curve's shape, densest at the top, where precision is decided."""
        steps = self.steps
        if steps.size <= most:
            return np.arange(steps.size + 1)
        each = most // 5
        shares = np.linspace(0, 1, each)
        corners = [np.arange(each), np.array([steps.size, *include], dtype=int)]
        for running, rows in ((steps.tp, self.n_positive), (steps.fp, self.n_negative)):
            marks = running[-1] * np.r_[shares, np.geomspace(1 / max(rows, 1), 1, each)]
            corners.append(first_reaching(running, marks))
        return np.unique(np.concatenate(corners))

    def key_corners_around(self, corner: int, most: int) -> Array:
        """Return `key_corners` plus this corner and its neighbours, at distances that grow geometrically."""
        offsets = np.geomspace(1, max(self.steps.size, 1), most // 4).astype(int)
        return self.key_corners(most, np.clip(corner + np.r_[0, offsets, -offsets], 0, self.steps.size))


def first_reaching(running: Array, marks: Array) -> Array:
    """Find the first corner at which a cumulative total reaches each mark, or the last corner if it never does.

    This is `searchsorted`, without the copy that it makes of a long strided array of another type.
    """
    low, high = np.zeros(len(marks), int), np.full(len(marks), len(running) - 1)
    while (low < high).any():
        middle = (low + high) // 2
        short = running[middle] < marks
        low, high = np.where(short, np.minimum(middle + 1, high), low), np.where(short, high, middle)
    return low


def effective_rows(totals: Array, squares: Array) -> tuple[Array, Array]:
    """Return each cell's effective number of rows (Kish), and the equal weight at which they give its total."""
    # Rounded, so that floating-point error in the cumulative sums cannot change which random numbers a cell draws.
    rows = np.divide(totals * totals, squares, out=np.ones_like(totals), where=squares > 0).round(6).clip(1)
    return np.where(totals > 0, rows, 0), totals / rows

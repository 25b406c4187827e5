"""The tally: all that any result needs to know about the rows.

Only the positives' distinct scores, the *levels*, can be corners of a ROC curve, so it is enough to count each class
on and between them. Scores here are oriented so that higher means positive.
"""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from baserate._stats.blocks import Array, spans
from baserate._stats.linked import LinkedRows, Placed, Run
from baserate._stats.measures import Cells, ratio

# How many levels at each end of a score show whether the classes were sampled alike.
_NEAREST = 9


def orient(scores: Array, lower_is_positive: bool) -> Array:
    """Reverse the order exactly, if asked to. Doing it twice gives the scores back."""
    if not lower_is_positive:
        return scores
    return 0.0 - scores if scores.dtype.kind == "f" else ~scores


def _accumulate(cells: Array) -> None:
    """Running totals in place. Through a copy of each block, since NumPy's own way keeps other threads waiting."""
    for block in spans(cells.shape[-1]):
        if block.start:
            cells[..., block.start] += cells[..., block.start - 1]
        cells[..., block] = cells[..., block].cumsum(axis=-1, dtype=cells.dtype)


@dataclass(frozen=True, eq=False)
class Steps:
    """Running totals down the levels. Corner k flags the top k levels; corner 0 flags nobody.

    `tp[k]` and `fp[k]` are flagged at corner k. `above[k]` counts the negatives strictly above the next level, so its
    last entry is all of them. Resampled steps have one row for each draw.
    """

    tp: Array
    fp: Array
    above: Array

    @classmethod
    def from_cells(cls, positive: Array, negative: Array) -> "Steps":
        """From cell totals, highest first, each led by a zero. They are summed in place."""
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
        """The negatives' running total after each gap and each level in turn."""
        return np.stack([self.fp, self.above], axis=-1).reshape(*self.fp.shape[:-1], -1)

    def cell_totals(self) -> tuple[Array, Array]:
        """The positives on each level; and the negatives above the first, on it, above the second, and so on."""
        return np.diff(self.tp).astype(float), np.diff(self.interleaved()).astype(float)

    def at(self, corners: Any) -> Cells:
        tp, fp = self.tp[corners].astype(float), self.fp[corners].astype(float)
        return Cells(tp, fp, self.positive - tp, self.negative - fp)

    def merged(self, corners: Array) -> "Steps":
        """Only these corners, which include the first and last. Rows between two of them become tied."""
        return Steps(self.tp[corners], self.fp[corners], self.above[corners])

    def shares(self, levels: slice = slice(None)) -> "Shares":
        """The corners around these levels, as shares of each class."""
        span = slice(levels.start, None if levels.stop is None else levels.stop + 1)
        # Plain numbers, where there is one row, are much the quicker to divide by.
        positive, negative = (
            side[..., -1:] if side.size > side.shape[-1] else float(side.item(-1)) for side in (self.tp, self.above)
        )
        tp = self.tp[..., span] / positive
        return Shares(tp, self.fp[..., span] / negative, self.above[..., span] / negative, tp[..., 1:] - tp[..., :-1])

    @cached_property
    def all_shares(self) -> "Shares":
        """Kept, so only for short steps."""
        return self.shares()


@dataclass(frozen=True, eq=False)
class Shares(Steps):
    """Steps in which each class sums to one. `gain` is the recall that each level adds."""

    gain: Array


@np.errstate(divide="ignore", invalid="ignore")
def _relative(ours: Array, theirs: Array) -> Any:
    """The upper quartile of these weights' ratios, along the first axis. With none to go by, the classes are alike."""
    known = (ours > 0) & (theirs > 0)
    if not len(known):
        return 1.0
    count = known.sum(axis=0, keepdims=True)
    falling = -np.sort(np.where(known, -ours / theirs, 0), axis=0)
    return np.where(count, np.take_along_axis(falling, (count - 1).clip(0) // 4, axis=0), 1.0)[0][()]


@dataclass(frozen=True)
class Study:
    """A 2x2 table as observed. With sampling weights, `squares` sums the squared weights in each cell.

    `relative` is `Tally.relative_weights`, where a score tells them better than the four cells do.
    """

    cells: Cells
    squares: Cells | None = None
    run: Run | None = field(default=None, compare=False, kw_only=True)
    relative: tuple[float, float] | None = field(default=None, compare=False, kw_only=True)

    def among(self, rows: LinkedRows, start: Any, stop: Any) -> "Study":
        """The table, knowing which of these rows it flags."""
        return replace(self, run=Run.of(rows, start, stop, self.cells, self.squares))

    @classmethod
    def stacked(cls, studies: Sequence["Study"]) -> "Study":
        """Many tables as one whose cells are arrays."""
        squares = [study.squares for study in studies if study.squares]
        cells = Cells(*np.array([study.cells for study in studies], float).T)
        found = cls(cells, Cells(*np.array(squares, float).T) if squares else None)
        runs = [study.run for study in studies if study.run]
        return found.among(runs[0].rows, 0, np.array([run.stop for run in runs])) if runs else found

    def less(self, stricter: "Study") -> "Study":
        """The band between two cut-offs of one score, as a test."""
        squares = self.squares.less(stricter.squares) if self.squares and stricter.squares else None
        band = Study(self.cells.less(stricter.cells), squares, relative=self.relative)
        return band.among(self.run.rows, stricter.run.stop, self.run.stop) if self.run and stricter.run else band

    def __add__(self, other: "Study") -> "Study":
        def total(ours: Cells, theirs: Cells) -> Cells:
            return Cells(*map(operator.add, ours, theirs))

        squares = total(self.squares, other.squares) if self.squares and other.squares else None
        return Study(total(self.cells, other.cells), squares)

    @np.errstate(divide="ignore", invalid="ignore")
    def unseen_weights(self) -> Cells:
        """What one more row of each cell might weigh: as its own rows do, or as the other class's on that side imply.

        A class's own rows can all be light when the few heavy ones were missed. Those of the other class show it.
        """
        assert self.squares is not None
        cells, squares = self.cells, self.squares
        tp, fp, fn, tn = np.nan_to_num(np.array(np.broadcast_arrays(*map(np.divide, squares, cells))), posinf=0)
        sides = np.array([tp, fn]), np.array([fp, tn])
        positive, negative = self.relative or (_relative(*sides), _relative(*sides[::-1]))
        found = Cells(*np.maximum([tp, fp, fn, tn], [positive * fp, negative * tp, positive * tn, negative * fn]))
        # Where a side has no rows, one of any class might weigh as much as those on the other.
        return Cells(*np.where(np.array(found) > 0, found, [found.fn, found.tn, found.tp, found.fp]))


@dataclass(frozen=True, eq=False)
class Tally:
    """The levels, highest first, and the steps down them. `squares` is as in `Study`; the sizes count rows.

    `placed` is there if the rows are linked. `found` is there if misses have costs: it sums those as `tp` counts.
    """

    levels: Array
    steps: Steps
    squares: Steps | None
    n_positive: int
    n_negative: int
    placed: Placed | None = None
    found: Array | None = None

    @cached_property
    def relative_weights(self) -> tuple[float, float] | None:
        """How many times the weight of a negative of like score a low positive has; and the reverse, for a high one.

        Both are 1 if the score alone decided who was sampled. None without sampling weights.
        """
        steps, squares = self.steps, self.squares
        if squares is None:
            return None
        mixed = np.flatnonzero((steps.fp[1:] > steps.fp[:-1]) & (steps.tp[1:] > steps.tp[:-1]))

        def at(levels: Array) -> list[Array]:
            pairs = (squares.tp, steps.tp), (squares.fp, steps.fp)
            return [ratio(*(each[levels + 1] - each[levels] for each in pair)) for pair in pairs]

        return _relative(*at(mixed[-_NEAREST:])), _relative(*at(mixed[:_NEAREST])[::-1])

    def own(self, study: Study) -> Study:
        """A table of these rows, with what their scores tell of the weights."""
        return replace(study, relative=self.relative_weights) if self.squares else study

    def _linked(self, study: Study, start: Any, stop: Any) -> Study:
        placed, study = self.placed, self.own(study)
        return study.among(placed.rows, placed.through[start], placed.through[stop]) if placed else study

    def study(self, corners: Any) -> Study:
        return self._linked(
            Study(self.steps.at(corners), self.squares.at(corners) if self.squares else None), 0, corners
        )

    def study_at(self, corner: int) -> Study:
        """In plain numbers, which are whole for counts."""
        cells = self.steps.at(corner)
        if self.squares is None:
            return self._linked(Study(cells.map(int)), 0, corner)
        return self._linked(Study(cells.map(float), self.squares.at(corner).map(float)), 0, corner)

    def between(self, corners: Array) -> Study:
        """The tables of tests that each flag only the rows between two neighbouring corners."""

        def cells(steps: Steps) -> Cells:
            tp, fp = np.diff(steps.tp[corners]).astype(float), np.diff(steps.fp[corners]).astype(float)
            return Cells(tp, fp, steps.positive - tp, steps.negative - fp)

        study = Study(cells(self.steps), cells(self.squares) if self.squares else None)
        return self._linked(study, corners[:-1], corners[1:])

    def merged(self, corners: Array) -> "Tally":
        squares = self.squares.merged(corners) if self.squares else None
        levels, placed = self.levels[corners[1:] - 1], self.placed.merged(corners) if self.placed else None
        found = None if self.found is None else self.found[corners]
        return Tally(levels, self.steps.merged(corners), squares, self.n_positive, self.n_negative, placed, found)

    def typical_weights(self) -> tuple[float, float]:
        """The weight of one more positive and of one more negative: each class's size-biased mean."""
        if self.squares is None:
            return 1.0, 1.0
        return self.squares.positive / self.steps.positive, self.squares.negative / self.steps.negative

    def effective_sizes(self) -> tuple[float, float]:
        """Kish's effective size of each class."""
        positive, negative = self.typical_weights()
        return self.steps.positive / positive, self.steps.negative / negative

    def effective_cells(self) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
        """For each class, the effective number of rows in every cell and the weight of each."""
        totals = self.steps.cell_totals()
        squares = self.squares.cell_totals() if self.squares else totals
        return effective_rows(totals[0], squares[0]), effective_rows(totals[1], squares[1])

    def landmarks(self, most: int, include: Any = ()) -> Array:
        """About `most` corners that keep the curve's shape: dense at the top, where precision is decided."""
        steps = self.steps
        if steps.size <= most:
            return np.arange(steps.size + 1)
        each = most // 5
        shares = np.linspace(0, 1, each)
        found = [np.arange(each), np.array([steps.size, *include], dtype=int)]
        for running, rows in ((steps.tp, self.n_positive), (steps.fp, self.n_negative)):
            marks = running[-1] * np.r_[shares, np.geomspace(1 / max(rows, 1), 1, each)]
            found.append(first_reaching(running, marks))
        return np.unique(np.concatenate(found))

    def around(self, corner: int, most: int) -> Array:
        """`landmarks`, with this corner and its neighbours kept too."""
        offsets = np.geomspace(1, max(self.steps.size, 1), most // 4).astype(int)
        return self.landmarks(most, np.clip(corner + np.r_[0, offsets, -offsets], 0, self.steps.size))


def first_reaching(running: Array, marks: Array) -> Array:
    """The first corner at which a running total reaches each mark, or else the last.

    This is `searchsorted`, without the copy that it makes of a long strided array of another type.
    """
    low, high = np.zeros(len(marks), int), np.full(len(marks), len(running) - 1)
    while (low < high).any():
        middle = (low + high) // 2
        short = running[middle] < marks
        low, high = np.where(short, np.minimum(middle + 1, high), low), np.where(short, high, middle)
    return low


def effective_rows(totals: Array, squares: Array) -> tuple[Array, Array]:
    """Equal-weight rows with the same total and spread as each cell's own: how many, and the weight of each."""
    # Running totals leave rounding in each cell. It must not decide which random numbers a cell draws.
    rows = np.divide(totals * totals, squares, out=np.ones_like(totals), where=squares > 0).round(6).clip(1)
    return np.where(totals > 0, rows, 0), totals / rows

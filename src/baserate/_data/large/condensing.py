"""Rows without a label in data that are not loaded. The data are condensed to few rows, and treated as in memory.

Rows are merged if they share a class, a weight, a cost and a cell among some levels. With a level at each positive's
score the tally is exact. With one at each score of the verified rows, or else of the unverified, so is every run of
`verification.Profile`, and the correction with it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import polars as pl

from baserate._data import dependence, labels
from baserate._data.columns import Columns, Numbers
from baserate._data.counted import Condensed
from baserate._data.large import refusals
from baserate._data.large.grouping import GroupIds
from baserate._data.roles import Roles
from baserate._data.rows import Rows
from baserate._data.scale import Scale
from baserate._data.selection import Plan
from baserate._stats.blocks import Array
from baserate._stats.grouped import GroupLevels
from baserate._stats.ordering import distinct
from baserate._stats.tally import orient
from baserate._stats.verification import MOST_GRADES
from baserate._text.note import Note

# A row's key is `(group << GROUP_SHIFT) + (cell + 1) * KINDS + class + 1`. The cell of a row with no score is -1.
KINDS, GROUP_SHIFT = 4, 40


class Cells(Protocol):
    """An engine's passes over the rows that are in play. Scores are as they were read, and not oriented."""

    ids: GroupIds

    def scores(self, kinds: Sequence[int], *, grouped: bool) -> tuple[Array, Array]:
        """The groups and scores of the rows of these classes. Repeats may be left out."""

    def totals(self, levels: Array, in_groups: GroupLevels | None, *, grouped: bool, exact: bool) -> pl.DataFrame:
        """For each `key`, its `rows` and their `low` and `high` score. Cells are among `in_groups`, if it is given.

        With `exact` the rows are checked, and each `weight` and `miss_cost` has a line of its own. Without it, a row
        that lacks its weight counts as having no score.
        """


def reachable(cuts: Sequence[float], dtype: np.dtype[Any]) -> Array:
    """Cuts in the scores' type, without those that lie above every integer."""
    if dtype.kind == "f":
        return np.array(cuts, dtype)
    limits = np.iinfo(dtype)
    return np.array([max(cut, limits.min) for cut in cuts if cut <= limits.max], dtype)


def _rows(totals: pl.DataFrame, roles: Roles) -> tuple[Rows, Array]:
    """A row at each cell's lowest score, and another at its highest; and their groups, which ascend."""
    totals = totals.sort([name for name in ("key", "weight", "miss_cost") if name in totals.columns])
    spread = (totals["low"] != totals["high"]).to_numpy()
    lines = np.arange(len(totals)).repeat(1 + spread)
    first, second = np.r_[lines[1:] == lines[:-1], False], np.r_[False, lines[1:] == lines[:-1]]
    keys, low, high, sizes = (totals[name].to_numpy()[lines] for name in ("key", "low", "high", "rows"))
    (score,) = roles.scores
    numbers = {score: Numbers(np.where(second, high, low) + 0, keys % (1 << GROUP_SHIFT) < KINDS)}

    def added(name: str, values: Array) -> str:
        """Under a name of its own, since one column may have two roles."""
        name = f"{name} {len(numbers)}" if name in numbers else name
        numbers[name] = Numbers(values)
        return name

    weight, cost = (
        added(name, totals[column].to_numpy()[lines]) if name and column in totals.columns else None
        for name, column in ((roles.sample_weight, "weight"), (roles.miss_cost, "miss_cost"))
    )
    frequency = added(score, np.where(second, 1, sizes - first))
    roles = replace(roles, frequency=frequency, sample_weight=weight, miss_cost=cost)
    return Rows(Columns(numbers, {}), roles, (keys % KINDS - 1).astype(np.int8)), keys >> GROUP_SHIFT


def _places(groups: Array, number: int) -> Array:
    return np.arange(*groups.searchsorted([number, number + 1]))


@dataclass(eq=False)
class _Condenser:
    """`groups` and `scores` make the levels. `size` counts the rows, which every pass must find again."""

    cells: Cells
    roles: Roles
    numbers: dict[str, int]
    notes: tuple[Note, ...]
    size: int
    groups: Array
    scores: Array

    def _cuts(self, thresholds: Sequence[float]) -> Array:
        scale = Scale(self.scores.dtype, self.roles.scores[0] in self.roles.lower_is_positive)
        return orient(reachable(list(map(scale.cut, thresholds)), scale.dtype), scale.lower_is_positive)

    def _totals(self, levels: Array, in_groups: GroupLevels | None) -> pl.DataFrame:
        found = self.cells.totals(levels, in_groups, grouped=in_groups is not None, exact=True)
        positives = found.filter(pl.col("key") % KINDS == labels.POSITIVE + 1)
        if found["rows"].sum() != self.size or (positives["low"] != positives["high"]).any():
            raise refusals.changed()
        return found

    def whole(self, thresholds: Sequence[float]) -> Rows:
        more = self._cuts(thresholds)
        while True:
            found = self._totals(distinct(np.concatenate([self.scores, more])), None)
            scored = found.filter(pl.col("key") >= KINDS)
            seen = distinct(np.concatenate([scored["low"].to_numpy(), scored["high"].to_numpy()]))
            if len(seen) > MOST_GRADES or (scored["low"] == scored["high"]).all():
                return _rows(found, self.roles)[0]
            # So few scores may be grades, each a band. Look inside the cells.
            more = np.concatenate([more, seen])

    def by_group(self, thresholds: Sequence[float], plan: Plan) -> tuple[Iterator[tuple[str, Rows]], tuple[Note, ...]]:
        if not self.numbers:
            return iter(()), self.notes
        cuts = [
            self._cuts(thresholds),
            self.scores[:1],
            np.array(plan.step[1:] if plan.step else [], self.scores.dtype),
        ]
        if plan.reported:
            cuts.append(orient(np.array(plan.reported[1:]), plan.reported[0] in self.roles.lower_is_positive))
        shared, every = distinct(np.concatenate([*cuts, *self._grades(plan)])), np.arange(len(self.cells.ids))
        groups = np.concatenate([self.groups, every.repeat(len(shared))])
        scores = np.concatenate([self.scores, np.tile(shared, len(every))])
        levels = distinct(scores)
        rows, groups = _rows(self._totals(levels, GroupLevels(levels, groups, scores)), self.roles)
        return ((name, rows.take(_places(groups, number))) for name, number in self.numbers.items()), self.notes

    def _grades(self, plan: Plan) -> list[Array]:
        kinds = (labels.POSITIVE, labels.NEGATIVE, labels.MISSING)
        return [self.cells.scores(kinds, grouped=False)[1]] if plan.graded else []


def examine(cells: Cells, roles: Roles) -> Condensed | tuple[Note, ...]:
    """The means to make up for the rows without a label, if that is to be done; or else what to say of them."""
    if roles.unverified is None:
        return ()
    found = (distinct(cells.scores([kind], grouped=False)[1]) for kind in (labels.POSITIVE, labels.NEGATIVE))
    if (marks := next((dependence.thinned(each) for each in found if len(each)), None)) is None:
        return ()
    rows, groups = _rows(cells.totals(marks, None, grouped=bool(roles.by), exact=False), roles)
    sizes = rows.stands_for(np.ones(len(groups), bool))
    numbers, notes = cells.ids.names(np.bincount(groups, sizes, len(cells.ids))) if roles.by else ({}, [])
    verdict = dependence.verdict(rows, [_places(groups, number) for number in numbers.values()], marks)
    if not verdict.reweights:
        return verdict.cautions.get(roles.scores[0], ())
    fewer = labels.MISSING if 2 * sizes[rows.classes == labels.MISSING].sum() < sizes.sum() else labels.NEGATIVE
    levels = cells.scores([labels.POSITIVE, fewer], grouped=bool(roles.by))
    if not len(levels[1]):
        levels = np.zeros(len(marks), int), marks
    condenser = _Condenser(cells, roles, numbers, tuple(notes), int(sizes.sum()), *levels)
    return Condensed(condenser.whole, condenser.by_group)

"""Condensing data that are not loaded to a few rows, so that missing labels can be corrected for as in memory.

Rows are merged if they share a class, a weight, a cost and a cell among some levels. With a level at each positive's
score the tally is exact. With one at each score of the verified rows, or else of the unverified, every run of
`verification.Profile` is exact too, and so is the correction.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import polars as pl

from baserate._formulas.ordering import distinct
from baserate._formulas.parallel import Array
from baserate._formulas.stream_counting import GroupLevels, cuts_in_type
from baserate._formulas.tally import orient
from baserate._formulas.verification import MOST_GRADES
from baserate._reading import labels, selection
from baserate._reading.columns import Columns, Numbers
from baserate._reading.counted import CondensedRows
from baserate._reading.large.grouping import GroupIds
from baserate._reading.request import Roles
from baserate._reading.rereading import data_changed
from baserate._reading.rows import Rows
from baserate._reading.scale import Scale
from baserate._reading.selection import VerificationPlan
from baserate._wording.messages import Note, Option, bad_input
from baserate.errors import InputError

# A row's key is `(group << GROUP_SHIFT) + (cell + 1) * KINDS + class + 1`. The cell of a row with no score is -1.
KINDS, GROUP_SHIFT = 4, 40


class Engine(Protocol):
    """The passes that condensing needs from polars or Spark, over the rows in use. Scores are not oriented."""

    ids: GroupIds

    def scores(self, kinds: Sequence[int], *, grouped: bool) -> tuple[Array, Array]:
        """Return the groups and scores of the rows of these classes. Repeats may be left out."""

    def totals(self, levels: Array, in_groups: GroupLevels | None, *, grouped: bool, exact: bool) -> pl.DataFrame:
        """Total the `rows` of each `key`, with their `low` and `high` score.

        Cells are among `in_groups` if it is given, or else among the `levels`. With `exact` the rows are checked, and
        each `weight` and `miss_cost` has a line of its own. Without it, a row that lacks its weight counts as having no
        score.
        """


def too_varied_to_correct(name: str, most: int) -> InputError:
    return bad_input(
        "Correcting for the rows without a label would keep more than {most:count} different values of {name:quote} "
        "or of the weights, which is the limit here. Round them, or load the rows: pass {option}, or from Spark "
        "collect the columns.",
        name=name,
        most=most,
        option=Option("stream", False),
    )


def _rows_from_totals(totals: pl.DataFrame, roles: Roles) -> tuple[Rows, Array]:
    """Make a row at each cell's lowest score and one at its highest. Also return their groups, which ascend."""
    totals = totals.sort([name for name in ("key", "weight", "miss_cost") if name in totals.columns])
    spread = (totals["low"] != totals["high"]).to_numpy()
    lines = np.arange(len(totals)).repeat(1 + spread)
    first, second = np.r_[lines[1:] == lines[:-1], False], np.r_[False, lines[1:] == lines[:-1]]
    keys, low, high, sizes = (totals[name].to_numpy()[lines] for name in ("key", "low", "high", "rows"))
    (score,) = roles.scores
    numbers = {score: Numbers(np.where(second, high, low) + 0, keys % (1 << GROUP_SHIFT) < KINDS)}

    def added(name: str, values: Array) -> str:
        """Add a column under a name that is not taken, since one column may have two roles."""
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


def _positions_of_group(groups: Array, number: int) -> Array:
    return np.arange(*groups.searchsorted([number, number + 1]))


@dataclass(eq=False)
class _Condenser:
    """Condenses the data at levels made of `groups` and `scores`. Every pass must find `size` rows."""

    engine: Engine
    roles: Roles
    numbers: dict[str, int]
    notes: tuple[Note, ...]
    size: int
    groups: Array
    scores: Array

    def _cuts(self, thresholds: Sequence[float]) -> Array:
        scale = Scale(self.scores.dtype, self.roles.scores[0] in self.roles.lower_is_positive)
        return orient(cuts_in_type(list(map(scale.cut, thresholds)), scale.dtype), scale.lower_is_positive)

    def _totals(self, levels: Array, in_groups: GroupLevels | None) -> pl.DataFrame:
        found = self.engine.totals(levels, in_groups, grouped=in_groups is not None, exact=True)
        positives = found.filter(pl.col("key") % KINDS == labels.POSITIVE + 1)
        if found["rows"].sum() != self.size or (positives["low"] != positives["high"]).any():
            raise data_changed()
        return found

    def whole(self, thresholds: Sequence[float]) -> Rows:
        more = self._cuts(thresholds)
        while True:
            found = self._totals(distinct(np.concatenate([self.scores, more])), None)
            scored = found.filter(pl.col("key") >= KINDS)
            seen = distinct(np.concatenate([scored["low"].to_numpy(), scored["high"].to_numpy()]))
            if len(seen) > MOST_GRADES or (scored["low"] == scored["high"]).all():
                return _rows_from_totals(found, self.roles)[0]
            # So few scores may be grades, which each need a band. Split the cells that hold several, and count again.
            more = np.concatenate([more, seen])

    def by_group(
        self, thresholds: Sequence[float], plan: VerificationPlan
    ) -> tuple[Iterator[tuple[str, Rows]], tuple[Note, ...]]:
        if not self.numbers:
            return iter(()), self.notes
        cuts = [
            self._cuts(thresholds),
            self.scores[:1],
            np.array(plan.step[1:] if plan.step else [], self.scores.dtype),
        ]
        if plan.reported:
            cuts.append(orient(np.array(plan.reported[1:]), plan.reported[0] in self.roles.lower_is_positive))
        shared, every = distinct(np.concatenate([*cuts, *self._grades(plan)])), np.arange(len(self.engine.ids))
        groups = np.concatenate([self.groups, every.repeat(len(shared))])
        scores = np.concatenate([self.scores, np.tile(shared, len(every))])
        levels = distinct(scores)
        rows, groups = _rows_from_totals(self._totals(levels, GroupLevels(levels, groups, scores)), self.roles)
        return (
            (name, rows.take(_positions_of_group(groups, number))) for name, number in self.numbers.items()
        ), self.notes

    def _grades(self, plan: VerificationPlan) -> list[Array]:
        kinds = (labels.POSITIVE, labels.NEGATIVE, labels.MISSING)
        return [self.engine.scores(kinds, grouped=False)[1]] if plan.graded else []


def condense_if_needed(engine: Engine, roles: Roles) -> CondensedRows | tuple[Note, ...]:
    """Return the means to reweight the labelled rows if that is called for, or else any cautions on omitting."""
    if roles.unverified is None:
        return ()
    found = (distinct(engine.scores([kind], grouped=False)[1]) for kind in (labels.POSITIVE, labels.NEGATIVE))
    if (marks := next((selection.choose_marks(each) for each in found if len(each)), None)) is None:
        return ()
    rows, groups = _rows_from_totals(engine.totals(marks, None, grouped=bool(roles.by), exact=False), roles)
    sizes = rows.frequencies(np.ones(len(groups), bool))
    numbers, notes = engine.ids.names(np.bincount(groups, sizes, len(engine.ids))) if roles.by else ({}, [])
    verdict = selection.check_dependence(
        rows, [_positions_of_group(groups, number) for number in numbers.values()], marks
    )
    if not verdict.reweights:
        return verdict.cautions.get(roles.scores[0], ())
    fewer = labels.MISSING if 2 * sizes[rows.classes == labels.MISSING].sum() < sizes.sum() else labels.NEGATIVE
    levels = engine.scores([labels.POSITIVE, fewer], grouped=bool(roles.by))
    if not len(levels[1]):
        levels = np.zeros(len(marks), int), marks
    condenser = _Condenser(engine, roles, numbers, tuple(notes), int(sizes.sum()), *levels)
    return CondensedRows(condenser.whole, condenser.by_group)

"""Data in which only flagged rows have labels. At a cut-off, they show how many are flagged, and how many rightly."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from baserate._data import labels, preparing, selection, unverified
from baserate._data.dependence import lacking
from baserate._data.rows import LeftOut, Rows
from baserate._data.scale import Scale
from baserate._data.selection import Plan
from baserate._data.unverified import NobodyVerifiedError
from baserate._stats import counting
from baserate._stats.blocks import Array
from baserate._stats.tally import Study
from baserate._text.messages import ByInterface, Message, bad_input, msg
from baserate._text.note import Note

_KINDS = (labels.POSITIVE, labels.NEGATIVE, labels.MISSING)


@dataclass(frozen=True, eq=False)
class Alerts:
    """One score in one group. `sizes` counts the rows that are flagged, and those that are not.

    The `everyone` table holds the same, as its tp and tn. The `labelled` table has only the flagged rows, by their
    labels; where those do not show the share that is right, `unknown` says why.
    """

    threshold: float
    scale: Scale
    sizes: tuple[int, int]
    everyone: Study
    labelled: Study | None
    reweighted: bool
    unknown: Message | None
    notes: tuple[Note, ...]


@dataclass(frozen=True, eq=False)
class Queue:
    """Each score in the whole sample, under None, and in each group. `fact` says which rows have no labels."""

    fact: Message
    groups: Mapping[str | None, Mapping[str, Alerts]]


def _table(
    rows: Rows, name: str, masks: tuple[Array, Array], calls: tuple[bool, bool]
) -> tuple[Study, tuple[int, int]]:
    """Of two sets of rows as the two classes, each flagged or not as a whole."""
    first, second = (
        replace(side, scores=np.full(len(side.scores), call, np.int8))
        for side, call in zip(rows.by_class(name, masks), calls, strict=True)
    )
    return counting.count_results(first, second), (first.rows, second.rows)


def _alerts(rows: Rows, name: str, threshold: Any, plan: Plan, whole: Alerts | None) -> Alerts:
    roles, scale = rows.roles, rows.scale(name)
    lost = rows.checked_missing(name, selection.untested(rows, name))
    if roles.cluster is not None and rows.links is not None:
        # Ids may have been looked up only for the alerts. The other rows still count, each as a cluster of its own.
        alone = (rows.links < 0) & (rows.classes == labels.MISSING)
        links = np.where(alone, rows.links.max() + alone.cumsum(), rows.links)
        rows, lost = replace(rows, links=links), lost | rows.checked_missing(roles.cluster, links < 0)
    left_out = LeftOut(*(rows.count(lost & (rows.classes == kind)) for kind in _KINDS))
    usable = rows.in_play(~lost)
    flagged = usable & ~lacking(rows, name) & (selection.oriented(rows, name) >= scale.cut(threshold))
    everyone, sizes = _table(rows, name, (flagged, usable & ~flagged), (True, False))
    found = Alerts(scale.checked(threshold), scale, sizes, everyone, None, False, None, left_out.notes())

    rows = rows.within(flagged)
    notes: tuple[Note, ...] = ()
    if rows.has_unlabelled:
        if whole and whole.unknown:
            return replace(found, unknown=whole.unknown)
        step = selection.step_in(rows)
        if step or not rows.in_play(rows.classes != labels.MISSING).any():
            try:
                weighted, _, notes = unverified.reweighted(rows, replace(plan, step=step))
            except NobodyVerifiedError as error:
                return replace(found, unknown=error.fact)
            rows = weighted if notes else rows
    positive, negative, pending = (rows.in_play(rows.classes == kind) for kind in _KINDS)
    labelled, _ = _table(rows, name, (positive, negative), (True, True))
    if pending.any():
        text = msg(
            "PPV and its counts leave out {n:# flagged row|# flagged rows} without a label.", n=rows.count(pending)
        )
        notes = (*notes, Note("rows_left_out", text))
    return replace(found, labelled=labelled, reweighted=rows.weights is not None, notes=(*found.notes, *notes))


def cut_offs(rows: Rows, error: NobodyVerifiedError, fixed: Mapping[str, Any] | None) -> dict[str, Any]:
    """Without one that is fixed, a score flags its whole labelled stretch. With `fixed` None, a curve was wanted."""
    unverified.require_negatives(rows, error.floors)
    if not error.floors:
        raise error
    if fixed is None:
        raise bad_input(
            "{fact} So there is no curve, and no cut-off can be chosen. For PPV and the share flagged at a fixed "
            "cut-off, use {way}.",
            fact=error.fact,
            way=ByInterface("evaluate(threshold=)", "baserate evaluate --threshold"),
        )
    return {name: fixed.get(name, floor) for name, floor in error.floors.items()}


def queue(
    parts: Iterable[tuple[str | None, Rows]], plan: Plan, thresholds: Mapping[str, Any], error: NobodyVerifiedError
) -> Queue:
    """The whole sample comes first."""
    groups: dict[str | None, dict[str, Alerts]] = {}
    for group, read in parts:
        rows, whole = selection.trusted(preparing.units(read, reweights=True)[0], plan), groups.get(None, {})
        groups[group] = {name: _alerts(rows, name, each, plan, whole.get(name)) for name, each in thresholds.items()}
    return Queue(error.fact, groups)

"""Counting data in which only flagged rows have labels: how many are flagged, and how many of those rightly."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from baserate._formulas import counting
from baserate._formulas.parallel import Array
from baserate._formulas.tally import Study
from baserate._reading import labels, selection, unverified
from baserate._reading.rows import LeftOut, Rows
from baserate._reading.scale import Scale
from baserate._reading.selection import VerificationPlan
from baserate._reading.unverified import NobodyVerifiedError
from baserate._wording.messages import ByInterface, Message, Note, Option, bad_input, msg

_KINDS = (labels.POSITIVE, labels.NEGATIVE, labels.MISSING)


@dataclass(frozen=True, eq=False)
class AlertCounts:
    """One score's alerts in one group. `sizes` counts the rows that are flagged, and those that are not.

    The `everyone` table has those two as its tp and tn. The `labelled` table has only the flagged rows, by their
    labels. If they cannot show the PPV, it is None and `unknown` says why.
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
class AlertQueue:
    """The alerts of each score in each group, with the whole sample under None. `fact` says which rows lack labels."""

    fact: Message
    groups: Mapping[str | None, Mapping[str, AlertCounts]]


def _table(
    rows: Rows, name: str, masks: tuple[Array, Array], calls: tuple[bool, bool]
) -> tuple[Study, tuple[int, int]]:
    """Count two sets of rows as the positives and the negatives. `calls` says whether each set is flagged."""
    first, second = (
        replace(side, scores=np.full(len(side.scores), call, np.int8))
        for side, call in zip(rows.by_class(name, masks), calls, strict=True)
    )
    return counting.count_results(first, second), (first.rows, second.rows)


def _count_alerts(
    rows: Rows, name: str, threshold: Any, plan: VerificationPlan, whole: AlertCounts | None
) -> AlertCounts:
    roles, scale = rows.roles, rows.scale(name)
    lost = rows.checked_missing(name, rows.untested(name))
    if roles.cluster is not None and rows.links is not None:
        # Cluster ids may have been looked up only for the alerts. Each other row counts as a cluster of its own.
        alone = (rows.links < 0) & (rows.classes == labels.MISSING)
        links = np.where(alone, rows.links.max() + alone.cumsum(), rows.links)
        rows, lost = replace(rows, links=links), lost | rows.checked_missing(roles.cluster, links < 0)
    left_out = LeftOut(*(rows.count(lost & (rows.classes == kind)) for kind in _KINDS))
    usable = rows.in_use(~lost)
    flagged = usable & ~rows.missing(name) & (rows.oriented(name) >= scale.cut(threshold))
    everyone, sizes = _table(rows, name, (flagged, usable & ~flagged), (True, False))
    found = AlertCounts(scale.checked(threshold), scale, sizes, everyone, None, False, None, left_out.notes())

    rows = rows.within(flagged)
    notes: tuple[Note, ...] = ()
    if rows.has_unlabelled:
        if whole and whole.unknown:
            return replace(found, unknown=whole.unknown)
        step = selection.TestedRows.of(rows).step()
        if step or not rows.in_use(rows.classes != labels.MISSING).any():
            try:
                weighted, _, notes = unverified.reweighted(rows, replace(plan, step=step))
            except NobodyVerifiedError as error:
                return replace(found, unknown=error.fact)
            rows = weighted if notes else rows
    positive, negative, pending = (rows.of_class(kind) for kind in _KINDS)
    labelled, _ = _table(rows, name, (positive, negative), (True, True))
    if pending.any():
        text = msg(
            "PPV and its counts leave out {n:# flagged row|# flagged rows} without a label.", n=rows.count(pending)
        )
        notes = (*notes, Note("rows_left_out", text))
    return replace(found, labelled=labelled, reweighted=rows.weights is not None, notes=(*found.notes, *notes))


def cut_offs(rows: Rows, error: NobodyVerifiedError, fixed: Mapping[str, Any] | None) -> dict[str, Any]:
    """Return each score's cut-off: the fixed one, or else the lowest above the rows that nobody verified.

    `fixed` is None if the caller needs a curve, which these data cannot give.
    """
    unverified.require_negatives(rows, error.floors)
    if not error.floors:
        raise error
    if fixed is None:
        raise bad_input(
            "{fact} So there is no curve, and no cut-off can be chosen. For PPV and the share flagged at a fixed "
            "cut-off, use {way}.",
            fact=error.fact,
            way=ByInterface("evaluate(threshold=)", "baserate evaluate --threshold", Option("threshold")),
        )
    return {name: fixed.get(name, floor) for name, floor in error.floors.items()}


def count_queue(
    parts: Iterable[tuple[str | None, Rows]],
    plan: VerificationPlan,
    thresholds: Mapping[str, Any],
    error: NobodyVerifiedError,
) -> AlertQueue:
    """Count the alerts of each part. The whole sample must come first."""
    groups: dict[str | None, dict[str, AlertCounts]] = {}
    for group, read in parts:
        rows = selection.without_reported_labels(unverified.units_of_analysis(read, reweights=True)[0], plan)
        whole = groups.get(None, {})
        groups[group] = {
            name: _count_alerts(rows, name, each, plan, whole.get(name)) for name, each in thresholds.items()
        }
    return AlertQueue(error.fact, groups)

"""From rows as they were read to the rows that are counted, by what the user said about the study."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from baserate._data import clusters, dependence, labels, selection, unverified
from baserate._data.dependence import Verdict
from baserate._data.rows import Flow, Rows, Scored
from baserate._data.selection import Plan
from baserate._stats.blocks import Array
from baserate._text.messages import Option, bad_input, msg
from baserate._text.note import Note


@dataclass(frozen=True)
class Handling:
    """What is done about the rows without a label, in the whole sample and in every part of it alike."""

    verdict: Verdict
    plan: Plan | None


def _with(rows: Rows, *, reweights: bool) -> Rows:
    return replace(rows, roles=replace(rows.roles, reweights=reweights))


def _partly_labelled(rows: Rows) -> tuple[Note, ...]:
    """A cluster's own label is unsure while one of its rows has none, unless another is positive."""
    assert rows.links is not None
    usable, roles = rows.in_play(rows.links >= 0), rows.roles
    positive, negative, unknown = (
        rows.links[usable & (rows.classes == kind)] for kind in (labels.POSITIVE, labels.NEGATIVE, labels.MISSING)
    )
    loose = rows.in_play((rows.links < 0) & (rows.classes == labels.MISSING))
    if roles.reweights and loose.any():
        raise bad_input(
            "{name:quote} is missing in {n:# row|# rows} without a label, so with {option} the unverified clusters "
            "cannot be counted. Give each row its id.",
            name=roles.cluster,
            n=np.count_nonzero(loose),
            option=Option("per_cluster", True),
        )
    partly = np.intersect1d(unknown, np.r_[positive, negative])
    if len(partly) and roles.unverified != "omit":
        raise bad_input(
            "In {n:# cluster|# clusters}, only some rows have a label. With {option}, each must be verified wholly "
            "or not at all. Give every row its cluster's own label, or pass {omit} to go by the labelled rows alone.",
            n=len(partly),
            option=Option("per_cluster", True),
            omit=Option("unverified", "omit"),
        )
    if not (unsure := len(np.setdiff1d(partly, positive))):
        return ()
    text = msg("{n:# cluster was|# clusters were} taken as negative, though some rows there have no label.", n=unsure)
    return (Note("partly_labelled", text),)


def units(rows: Rows, *, reweights: bool) -> tuple[Rows, tuple[Note, ...]]:
    """The rows, or a row for each cluster if that is what is counted."""
    rows = _with(rows, reweights=reweights)
    if not rows.roles.per_cluster:
        return rows, ()
    notes = _partly_labelled(rows) if rows.has_unlabelled else ()
    return clusters.merged(rows), notes


def handling(rows: Rows, groups: Collection[Array] = (), verdict: Verdict | None = None) -> Handling:
    """From the whole sample, and the positions of each group's rows; or from a verdict that was reached on those."""
    if verdict is None and rows.roles.per_cluster and rows.has_unlabelled:
        verdict = dependence.verdict(clusters.merged(_with(rows, reweights=True)))
        verdict = replace(verdict, reweights=verdict.reweights or rows.roles.unverified == "reweight")
    verdict = verdict or dependence.verdict(rows, groups)
    return Handling(verdict, selection.plan(units(rows, reweights=True)[0]) if verdict.reweights else None)


def _flow(read: Rows, scored: Scored, stood_for: int, deciding: tuple[str, ...]) -> Flow:
    lines = len(read.classes)
    rows = read.count(read.in_play(np.ones(lines, bool))) if read.roles.frequency or read.kept is not None else lines
    weightless = 0
    if read.kept is not None:
        # Lines with a frequency of 0 stand for nobody.
        stands = True if read.roles.frequency is None else read.columns.numbers[read.roles.frequency].values != 0
        weightless = read.count(~read.kept & stands)
    positive, negative = (side.rows for side in scored.indeterminate) if scored.indeterminate else (0, 0)
    return Flow(scored.left_out, (positive, negative), lines, rows + weightless, weightless, stood_for, deciding)


def scores_of(read: Rows, how: Handling, *, is_group: bool = False) -> Iterator[tuple[str, Scored]]:
    """Each score's usable rows. Raises `NobodyVerifiedError` where some have nobody to stand for them."""
    names, left_out, stood_for = dict.fromkeys(read.roles.scores), {}, 0
    if read.roles.per_cluster:
        checked = read.within(read.classes >= 0) if how.plan else read
        left_out = {name: checked.scored(name).left_out for name in names}
    rows, notes = units(read, reweights=how.plan is not None)
    if how.plan:
        every, (rows, stood_for, notes) = rows, unverified.reweighted(rows, how.plan)
        unverified.require_audit(every, how.plan)
        unverified.require_plain_weights(rows)
    for name in names:
        scored, cautions = rows.scored(name), () if is_group else how.verdict.cautions.get(name, ())
        scored = replace(scored, left_out=left_out.get(name, scored.left_out), remarks=(*notes, *cautions))
        yield name, replace(scored, flow=_flow(read, scored, stood_for, how.plan.deciding if how.plan else ()))

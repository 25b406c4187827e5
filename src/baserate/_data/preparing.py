"""From rows as they were read to the rows that are counted, by what the user said about the study."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from baserate._data import clusters, unverified
from baserate._data.rows import Flow, Rows, Scored
from baserate._text.note import Note


def _flow(read: Rows, scored: Scored) -> Flow:
    lines = len(read.classes)
    rows = read.count(read.in_play(np.ones(lines, bool))) if read.roles.frequency or read.kept is not None else lines
    weightless = 0
    if read.kept is not None:
        # Lines with a frequency of 0 stand for nobody.
        stands = True if read.roles.frequency is None else read.columns.numbers[read.roles.frequency].values != 0
        weightless = read.count(~read.kept & stands)
    positive, negative = (side.rows for side in scored.indeterminate) if scored.indeterminate else (0, 0)
    return Flow(scored.left_out, (positive, negative), lines, rows + weightless, weightless)


def scores_of(rows: Rows, group: str | None = None) -> Iterator[tuple[str, Scored]]:
    """Each score's usable rows. `group` names the subgroup that these are."""
    roles, names = rows.roles, dict.fromkeys(rows.roles.scores)
    read, left_out = rows, {}
    notes: tuple[Note, ...] = ()
    if roles.per_cluster:
        checked = rows.within(rows.classes >= 0) if roles.reweights else rows
        left_out = {name: checked.scored(name).left_out for name in names}
        notes, rows = clusters.partly_labelled(rows), clusters.merged(rows)
    if roles.reweights:
        rows, notes = unverified.reweighted(rows, group)
    for name in names:
        scored = rows.scored(name)
        scored = replace(scored, left_out=left_out.get(name, scored.left_out), remarks=notes)
        if scored.left_out.unlabelled and not roles.reweights and group is None:
            scored = replace(scored, remarks=(*notes, *unverified.suspicion(read, name)))
        yield name, replace(scored, flow=_flow(read, scored))

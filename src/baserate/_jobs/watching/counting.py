"""Counting any source by period: loaded, block by block, or on Spark."""

from dataclasses import replace
from typing import Any

import numpy as np

from baserate._core.from_rows import roles_of
from baserate._core.results.decision import Decision
from baserate._formulas.parallel import pipelined
from baserate._jobs.watching.totals import Counted, count_rows
from baserate._reading import groups, labels, sources, strata
from baserate._reading.columns import Categories, Columns
from baserate._reading.counted import needs_rows
from baserate._reading.request import NO_LABEL, TICKETS, Roles
from baserate._reading.rereading import data_changed
from baserate._reading.rows import Rows, leave_out
from baserate._reading.sources import Inputs
from baserate._wording.messages import Option, bad_input, msg
from baserate._wording.progress import progress


def roles_for(inputs: Inputs, label: Any, score: Any, period: Any, decision: Decision, **options: Any) -> Roles:
    label = NO_LABEL if label is None else inputs.category("y_true", label)
    name = inputs.number("y_score", score)
    columns = period if inputs.data is not None and isinstance(period, list | tuple) and period else [period]
    by = [(each, each) for each in (inputs.period("period", column) for column in columns)]
    scale = decision.scale
    roles = roles_of(
        inputs, label, {name: name}, by=by, lower_is_positive=scale.lower_is_positive, order=scale.grades, **options
    )
    return replace(roles, one_class_will_do=True)


def _unlabelled(columns: Columns, roles: Roles) -> Rows:
    codes = np.full(len(columns.numbers[roles.scores[0]].values), -1, np.int8)
    return Rows.of(replace(columns, categories={**columns.categories, NO_LABEL: Categories(codes, [])}), roles, [])


def _count_loaded(inputs: Inputs, roles: Roles, decision: Decision) -> Counted:
    columns = inputs.load(tickets=roles.label != NO_LABEL)
    if TICKETS in columns.categories and 2 * (columns.categories[TICKETS].codes < 0).mean() > 1:
        raise bad_input(
            "Most rows have no {name:quote}, so these are the data joined with a sample of them. Leave out the "
            "sample's columns, and give its file as {option}.",
            name=TICKETS,
            option=Option("audit"),
        )
    rows = _unlabelled(columns, roles) if roles.label == NO_LABEL else Rows.of(columns, roles)
    rows = strata.weighted(groups.with_clusters(rows))
    if drawn := rows.roles.drawn:
        # The labelled rows stand for all.
        rows = rows.within(rows.classes != labels.MISSING)
    found = count_rows(rows, [columns.categories[key] for _, key in roles.by], decision)
    return replace(found, notes=(*columns.notes, *rows.notes), heaviest=drawn.heaviest if drawn else None)


def _count_streamed(inputs: Inputs, roles: Roles, decision: Decision) -> Counted:
    from baserate._reading.frames import hours_of
    from baserate._reading.large import passes
    from baserate._reading.large.scan import Scan, ScanBlock

    scan, found, labelling = Scan.of(inputs.source, roles, inputs.options), Counted(), None
    if roles.label != NO_LABEL:
        with progress(msg("Reading the labels"), scan.rows) as advance:
            labelling = passes.read_labels(scan.blocks(advance, labels_only=True), roles)

    def work(block: ScanBlock) -> Counted:
        named = zip(roles.by, block.by, strict=True)
        periods = [roles.missing.in_categories(name, hours_of(series, name)) for (_, name), series in named]
        return count_rows(labelling.rows_of(block) if labelling else _unlabelled(block, roles), periods, decision)

    seen = 0
    with progress(msg("Counting the rows"), scan.rows) as advance:
        for rows, part in pipelined(lambda block: (len(block.by[0]), work(block)), scan.blocks(advance)):
            seen += rows
            found.add(part.totals, part.totals.values())
            for name, lost in part.lacking.items():
                found.lose(name, *lost)
    if labelling and seen != labelling.rows:
        raise data_changed()
    return found


def _count(inputs: Inputs, roles: Roles, decision: Decision, stream: bool | None) -> Counted:
    if not sources.should_stream(inputs.source, stream):
        return _count_loaded(inputs, roles, decision)
    if roles.cluster is not None or inputs.graded:
        raise needs_rows(Option("cluster") if roles.cluster else msg("Reading grades or indeterminate results"))
    if not sources.is_path(inputs.source):
        sources.refuse_file_options(inputs.options)
    if not sources.is_spark(inputs.source):
        return _count_streamed(inputs, roles, decision)
    from baserate._jobs.watching import spark

    return spark.count(inputs.source, roles, decision)


def count(inputs: Inputs, roles: Roles, decision: Decision, stream: bool | None) -> Counted:
    """Count any source. A row without a score, a period or a cluster is refused, unless such rows may be left out."""
    found = _count(inputs, roles, decision, stream)
    notes = [leave_out(roles, name, *lost) for name, lost in found.lacking.items()]
    if not found.totals:
        raise bad_input("There are no rows to watch. Each needs a score and a period.")
    return replace(found, notes=(*found.notes, *notes))

"""From any source to counted scores. This is the one place that decides whether to stream."""

import itertools
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from baserate._data import alerts, clusters, derivation, groups, preparing, sources
from baserate._data.counted import Condensed, CountedScore, Streamed, needs_rows
from baserate._data.dependence import Verdict
from baserate._data.inputs import Inputs
from baserate._data.preparing import Handling
from baserate._data.roles import IF_NEEDED, Roles
from baserate._data.rows import Rows, Scored, require_both_classes
from baserate._data.unverified import NobodyVerifiedError
from baserate._stats.blocks import Array
from baserate._text.messages import Message, Option, bad_input, msg
from baserate._text.note import Note
from baserate._text.progress import progress
from baserate.errors import InputError


@dataclass(frozen=True, eq=False)
class CountedData:
    """Each column of scores in the whole sample, and in each group, where a class may be empty.

    If some rows are for `derivation`, they are the last group, `whole` has the others, and `all_rows` has both.
    If only flagged rows have labels, there is the `queue` and no score. If that is so only in some groups, each of
    those is among the `queues` and not the `groups`.
    """

    whole: Mapping[str, CountedScore]
    groups: Mapping[str, Mapping[str, CountedScore]]
    notes: tuple[Note, ...]
    groups_share_clusters: bool = False
    derivation: str | None = None
    all_rows: Mapping[str, CountedScore] | None = None
    queue: alerts.Queue | None = None
    queues: Sequence[alerts.Queue] = ()

    @cached_property
    def sample(self) -> frozenset[Hashable]:
        return frozenset(each for score in self.whole.values() for each in score.fingerprints)


Lent = Callable[[CountedData], Sequence[float]]


def _whole(scored: Scored, name: str, roles: Roles) -> CountedScore:
    if len(roles.scores) > 1 and any(len(present) and not present.any() for present in scored.present or ()):
        raise bad_input(
            "{name:quote} is missing in every row of one class, so it has no curve. Leave that score out.", name=name
        )
    require_both_classes(roles, *(side.mass for side in scored.by_class))
    return CountedScore.of(scored)


def _require_curves(scores: Mapping[str, CountedScore], part: Message) -> None:
    for name, score in scores.items():
        if not (score.tally.n_positive and score.tally.n_negative):
            raise bad_input(
                "In the {part} rows, {name:quote} has {positives:# positive|# positives} and "
                "{negatives:# negative|# negatives}, but both classes are needed. Check {option}.",
                part=part,
                name=name,
                positives=score.tally.n_positive,
                negatives=score.tally.n_negative,
                option=Option("derive_on"),
            )


def _streamed(found: Streamed, score: str, lent: Lent | None) -> CountedData:
    whole, within = CountedData({score: found.whole}, {}, ()), found.groups
    if lent and found.settled and not all(each.tally.n_positive for each in within.values()):
        within = {**within, **found.settled(lent(whole))}
    return CountedData(whole.whole, {name: {score: each} for name, each in within.items()}, found.notes)


def _prefixed(group: str | None, error: InputError) -> InputError:
    return InputError(error if group is None else msg("{name}: {text}", name=group, text=str(error)))


def _part(rows: Rows, how: Handling, whole: Mapping[str, CountedScore], name: str | None) -> dict[str, CountedScore]:
    try:
        own = preparing.scores_of(rows, how, is_group=name is not None)
        return {score: CountedScore.of(scored, whole[score]) for score, scored in own}
    except NobodyVerifiedError as error:
        raise _prefixed(name, error) from error


def _groups(
    members: Iterable[tuple[str, Rows]],
    how: Handling,
    whole: Mapping[str, CountedScore],
    fixed: Mapping[str, Any] | None,
    advance: Callable[[], None],
) -> tuple[dict[str, dict[str, CountedScore]], list[alerts.Queue], list[Note]]:
    """A correction that nobody asked for does not stop the run at a group that is too small for it.

    At cut-offs that are fixed, a group whose unflagged rows lack labels still has its alerts.
    """
    within, queues, notes = {}, [], []
    for name, rows in members:
        try:
            within[name] = _part(rows, how, whole, name)
        except InputError as error:
            if not isinstance(cause := error.__cause__, NobodyVerifiedError):
                raise
            settled = all(score in (fixed or ()) or each.is_yes_no for score, each in whole.items())
            if how.plan and cause.floors and fixed is not None and settled:
                cut_offs = {score: fixed.get(score, each.yes) for score, each in whole.items()}
                queues.append(alerts.queue([(name, rows)], how.plan, cut_offs, cause))
            elif rows.roles.unverified == IF_NEEDED:
                notes.append(Note("one_class", msg("This group has no results. {fact}", fact=cause.fact), group=name))
            else:
                raise
        advance()
    return within, queues, notes


def _from_condensed(
    found: Condensed, roles: Roles, thresholds: Sequence[float], lent: Lent | None, fixed: Mapping[str, Any] | None
) -> CountedData:
    (name,), rows = roles.scores, found.whole(thresholds)
    how = preparing.handling(rows, verdict=Verdict(reweights=True))
    assert how.plan is not None
    try:
        ((_, scored),) = preparing.scores_of(rows, how)
    except NobodyVerifiedError as error:
        cut_offs = alerts.cut_offs(rows, error, fixed)
        members, notes = found.groups(list(cut_offs.values()), how.plan)
        return CountedData({}, {}, notes, queue=alerts.queue([(None, rows), *members], how.plan, cut_offs, error))
    whole = {name: _whole(scored, name, roles).without_rows(thresholds)}
    if lent and roles.by:
        thresholds = [*thresholds, *lent(CountedData(whole, {}, ()))]
    members, notes = found.groups(thresholds, how.plan)
    within, queues, lost = _groups(members, how, whole, fixed, lambda: None)
    streamed = {group: {name: each[name].without_rows(thresholds)} for group, each in within.items()}
    return CountedData(whole, streamed, (*notes, *lost), queues=queues)


def count(
    inputs: Inputs,
    roles: Roles,
    thresholds: Sequence[float] = (),
    stream: bool | None = None,
    lent: Lent | None = None,
    fixed: Mapping[str, Any] | None = None,
) -> CountedData:
    """`thresholds` are the cut-offs that must be exact even if the rows are not kept.

    `lent` gives those that a group without positives will borrow from the whole sample, which must be exact too.
    Data in which only flagged rows have labels are refused, unless `fixed` says which columns have cut-offs.
    """
    if sources.streams(inputs.source, stream):
        purposes = [
            (roles.cluster is not None, Option("cluster")),
            (inputs.graded, msg("Reading grades or indeterminate results")),
            (roles.derive_on, Option("derive_on")),
            (len(roles.scores) > 1, msg("A paired test")),
        ]
        if purpose := next((purpose for applies, purpose in purposes if applies), None):
            raise needs_rows(purpose)
        found = sources.count_streamed(inputs.source, roles, thresholds, inputs.options)
        if isinstance(found, Streamed):
            return _streamed(found, roles.scores[0], lent)
        return _from_condensed(found, roles, thresholds, lent, fixed)
    rows = clusters.linked(Rows.of(inputs.load(), roles))
    parts = derivation.divide(rows) if roles.derive_on else None
    members, ungrouped = groups.split(rows, parts.validation if parts else None) if roles.by else ({}, [])
    remarks, linked = (*rows.columns.notes, *ungrouped), clusters.spanning(rows, members.values()) > 0
    names, how = dict.fromkeys(roles.scores), preparing.handling(rows, members.values())
    whole: dict[str, CountedScore] = {}
    fixed = None if parts else fixed

    def some(positions: Array) -> Rows:
        return clusters.renumbered(rows.take(positions))

    each_group = ((group, some(positions)) for group, positions in members.items())
    with progress(msg("Counting the rows"), len(names) * (2 if members else 1)) as advance:
        try:
            for name, scored in preparing.scores_of(rows, how):
                whole[name] = _whole(scored, name, roles)
                advance(1)
        except NobodyVerifiedError as error:
            assert how.plan is not None
            cut_offs = alerts.cut_offs(rows, error, fixed)
            queue = alerts.queue(itertools.chain([(None, rows)], each_group), how.plan, cut_offs, error)
            return CountedData({}, {}, remarks, linked, queue=queue)
        within, queues, lost = _groups(each_group, how, whole, fixed, lambda: advance(len(names) / len(members)))
    if parts is None:
        return CountedData(whole, within, (*remarks, *lost), linked, queues=queues)
    derived = _part(some(np.flatnonzero(parts.derivation)), how, whole, parts.name)
    validated = _part(some(np.flatnonzero(parts.validation)), how, whole, None)
    _require_curves(derived, msg("derivation"))
    _require_curves(validated, msg("validation"))
    remarks = (*remarks, *lost, *parts.notes)
    return CountedData(validated, {**within, parts.name: derived}, remarks, linked, parts.name, whole)

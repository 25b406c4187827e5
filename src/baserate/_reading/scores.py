"""Counting the scores of any source, in the whole sample and in each group. This is where streaming is decided."""

import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from baserate._formulas.parallel import Array
from baserate._reading import alerts, covariates, follow_up, groups, sources, strata, unverified
from baserate._reading.counted import CondensedRows, CountedScore, StreamedCounts, needs_rows
from baserate._reading.follow_up import TooShortError
from baserate._reading.request import IF_NEEDED, Roles
from baserate._reading.rows import Rows, ScoredRows, require_both_classes
from baserate._reading.selection import DependenceVerdict
from baserate._reading.sources import Inputs
from baserate._reading.unverified import NobodyVerifiedError, UnverifiedHandling
from baserate._wording.messages import Message, Note, Option, bad_input, msg
from baserate._wording.progress import progress
from baserate.errors import InputError


@dataclass(frozen=True, eq=False)
class CountedData:
    """Each score, counted in the whole sample and in each group. In a group, a class may be empty.

    If some rows are for `derivation`, they are the last group, `whole` has the others, and `all_rows` has both. If only
    flagged rows have labels, there is a `queue` and no score. If that is so only in some groups, each of those is among
    the `queues` and not the `groups`. `roles` are those asked for, with what the data themselves add to them.
    """

    roles: Roles
    whole: Mapping[str, CountedScore]
    groups: Mapping[str, Mapping[str, CountedScore]]
    notes: tuple[Note, ...]
    groups_share_clusters: bool = False
    derivation: str | None = None
    all_rows: Mapping[str, CountedScore] | None = None
    queue: alerts.AlertQueue | None = None
    queues: Sequence[alerts.AlertQueue] = ()

    @cached_property
    def sample(self) -> frozenset[Hashable]:
        """Fingerprints by which another result can be recognised as coming from the same rows."""
        return frozenset(each for score in self.whole.values() for each in score.fingerprints)


# Gives the cut-offs chosen in the whole sample, at which a group without positives is judged.
SharedCutOffs = Callable[[CountedData], Sequence[float]]


def _missing_in_a_class(name: str) -> InputError:
    return bad_input(
        "{name:quote} is missing in every row of one class, so it has no curve. Leave that score out.", name=name
    )


def _count_whole(scored: ScoredRows, name: str, roles: Roles) -> CountedScore:
    if len(roles.scores) > 1 and any(len(present) and not present.any() for present in scored.present or ()):
        raise _missing_in_a_class(name)
    require_both_classes(roles, *(side.total_weight for side in scored.by_class))
    return CountedScore.of(scored)


def _require_classes_in(scores: Mapping[str, CountedScore], part: Message) -> None:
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


def _from_streamed(found: StreamedCounts, roles: Roles, lent: SharedCutOffs | None) -> CountedData:
    (score,) = roles.scores
    whole = CountedData(roles, {score: found.whole}, {}, ())
    if lent and not all(each.tally.n_positive for each in found.groups.values()):
        found = found.recounted(lent(whole))
    return CountedData(roles, whole.whole, {name: {score: each} for name, each in found.groups.items()}, found.notes)


def _from_rereadable(
    inputs: Inputs, roles: Roles, thresholds: Sequence[float], lent: SharedCutOffs | None
) -> CountedData:
    def shared(whole: Mapping[str, CountedScore]) -> Sequence[float]:
        return lent(CountedData(roles, whole, {}, ())) if lent else ()

    found = sources.count_rereadable(inputs.source, roles, thresholds, inputs.options, shared)
    for name, score in found.whole.items():
        lost, tally = score.left_out, score.tally
        if len(roles.scores) > 1 and (
            (lost.positive and not tally.n_positive) or (lost.negative and not tally.n_negative)
        ):
            raise _missing_in_a_class(name)
        require_both_classes(roles, tally.steps.positive, tally.steps.negative)
    return CountedData(roles, found.whole, found.groups, found.notes, found.groups_share_clusters)


def _in_group(group: str, error: InputError) -> InputError:
    return bad_input("{name}: {text}", name=group, text=str(error))


def _no_results(group: str, fact: Message) -> Note:
    return Note("one_class", msg("This group has no results. {fact}", fact=fact), group=group)


def _count_part(
    rows: Rows, how: UnverifiedHandling, whole: Mapping[str, CountedScore], *, is_group: bool = True
) -> dict[str, CountedScore]:
    found = unverified.usable_rows(rows, how, is_group=is_group)
    return {name: CountedScore.of(scored, whole[name]) for name, scored in found}


def _count_groups(
    members: Iterable[tuple[str, Rows]],
    how: UnverifiedHandling,
    whole: Mapping[str, CountedScore],
    fixed: Mapping[str, Any] | None,
    advance: Callable[[], None],
) -> tuple[dict[str, dict[str, CountedScore]], list[alerts.AlertQueue], list[Note]]:
    """Count each group's scores.

    A group whose unflagged rows lack labels still has its alerts counted, if the cut-offs are fixed. Otherwise it gets
    a note if the correction was automatic, and an error if the user asked for it.
    """
    within, queues, notes = {}, [], []
    for name, rows in members:
        try:
            within[name] = _count_part(rows, how, whole)
        except NobodyVerifiedError as error:
            settled = all(score in (fixed or ()) or each.is_yes_no for score, each in whole.items())
            if how.plan and error.floors and fixed is not None and settled:
                cut_offs = {score: fixed.get(score, each.yes) for score, each in whole.items()}
                queues.append(alerts.count_queue([(name, rows)], how.plan, cut_offs, error))
            elif rows.roles.unverified == IF_NEEDED:
                notes.append(_no_results(name, error.fact))
            else:
                raise _in_group(name, error) from error
        advance()
    return within, queues, notes


def _from_condensed(
    found: CondensedRows,
    roles: Roles,
    thresholds: Sequence[float],
    lent: SharedCutOffs | None,
    fixed: Mapping[str, Any] | None,
) -> CountedData:
    """Count data that were not loaded, and whose labelled rows have to be reweighted."""
    (name,), rows = roles.scores, found.whole(thresholds)
    how = unverified.choose_handling(rows, verdict=DependenceVerdict(reweights=True))
    assert how.plan is not None
    try:
        ((_, scored),) = unverified.usable_rows(rows, how)
    except NobodyVerifiedError as error:
        cut_offs = alerts.cut_offs(rows, error, fixed)
        members, notes = found.groups(list(cut_offs.values()), how.plan)
        return CountedData(
            roles, {}, {}, notes, queue=alerts.count_queue([(None, rows), *members], how.plan, cut_offs, error)
        )
    whole = {name: _count_whole(scored, name, roles).without_rows(thresholds)}
    if lent and roles.by:
        thresholds = [*thresholds, *lent(CountedData(roles, whole, {}, ()))]
    members, notes = found.groups(thresholds, how.plan)
    within, queues, lost = _count_groups(members, how, whole, fixed, lambda: None)
    streamed = {group: {name: each[name].without_rows(thresholds)} for group, each in within.items()}
    return CountedData(roles, whole, streamed, (*notes, *lost), queues=queues)


def count(
    inputs: Inputs,
    roles: Roles,
    thresholds: Sequence[float] = (),
    stream: bool | None = None,
    lent: SharedCutOffs | None = None,
    fixed: Mapping[str, Any] | None = None,
) -> CountedData:
    """Read the data and count each score.

    The counts at the `thresholds`, and at those that `lent` gives, are exact even if the rows are not kept. Data in
    which only flagged rows have labels are refused, unless `fixed` has the scores' cut-offs.
    """
    if not sources.should_stream(inputs.source, stream):
        rows = covariates.with_covariates(Rows.of(inputs.load(tickets=True), roles), inputs.options.decimal)
        return _from_rows(strata.weighted(groups.with_clusters(rows)), fixed)
    if roles.given:
        raise needs_rows(Option("given"))
    if roles.follow_up:
        raise needs_rows(Option("time"))
    if roles.per_cluster:
        raise needs_rows(Option("per_cluster", True))
    if inputs.graded:
        raise needs_rows(msg("Reading grades or indeterminate results"))
    if roles.derive_on:
        raise needs_rows(Option("derive_on"))
    if len(roles.scores) > 1 or roles.cluster is not None:
        return _from_rereadable(inputs, roles, thresholds, lent)
    found = sources.count_streamed(inputs.source, roles, thresholds, inputs.options)
    if isinstance(found, StreamedCounts):
        return _from_streamed(found, roles, lent)
    return _from_condensed(found, roles, thresholds, lent, fixed)


def _from_rows(rows: Rows, fixed: Mapping[str, Any] | None) -> CountedData:
    """Count data that are in memory."""
    roles = rows.roles
    parts = groups.split_for_derivation(rows) if roles.derive_on else None
    members, ungrouped = groups.split(rows, parts.validation if parts else None) if roles.by else ({}, [])
    read, too_short = rows, list[Note]()
    if roles.follow_up:
        read = follow_up.with_times(rows, [*([parts.derivation] if parts else []), *members.values()])
        rows = follow_up.at_horizon(read)
        roles = rows.roles
    remarks, linked = (*rows.columns.notes, *ungrouped), groups.count_shared_clusters(rows, members.values()) > 0
    names, how = dict.fromkeys(roles.scores), unverified.choose_handling(rows, members.values())
    whole: dict[str, CountedScore] = {}
    fixed = None if parts else fixed

    def subset(positions: Array) -> Rows:
        part = groups.with_clusters_renumbered(read.take(positions))
        return follow_up.at_horizon(part, roles.follow_up.model) if roles.follow_up else part

    def each_group() -> Iterator[tuple[str, Rows]]:
        for group, positions in members.items():
            try:
                yield group, subset(positions)
            except TooShortError as error:
                too_short.append(_no_results(group, error.fact))

    with progress(msg("Counting the rows"), len(names) * (2 if members else 1)) as advance:
        try:
            for name, scored in unverified.usable_rows(rows, how):
                whole[name] = _count_whole(scored, name, roles)
                advance(1)
        except NobodyVerifiedError as error:
            assert how.plan is not None
            cut_offs = alerts.cut_offs(rows, error, fixed)
            queue = alerts.count_queue(itertools.chain([(None, rows)], each_group()), how.plan, cut_offs, error)
            return CountedData(roles, {}, {}, remarks, linked, queue=queue)
        within, queues, lost = _count_groups(
            each_group(), how, whole, fixed, lambda: advance(len(names) / len(members))
        )
    lost += too_short
    if parts is None:
        return CountedData(roles, whole, within, (*remarks, *lost), linked, queues=queues)
    try:
        derived = _count_part(subset(np.flatnonzero(parts.derivation)), how, whole)
    except (NobodyVerifiedError, TooShortError) as error:
        raise _in_group(parts.name, error) from error
    validated = _count_part(subset(np.flatnonzero(parts.validation)), how, whole, is_group=False)
    _require_classes_in(derived, msg("derivation"))
    _require_classes_in(validated, msg("validation"))
    remarks = (*remarks, *lost, *parts.notes)
    return CountedData(roles, validated, {**within, parts.name: derived}, remarks, linked, parts.name, whole)

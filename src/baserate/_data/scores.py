"""From any source to counted scores. This is the one place that decides whether to stream."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from baserate._data import clusters, derivation, groups, preparing, sources
from baserate._data.counted import CountedScore, Streamed, needs_rows
from baserate._data.inputs import Inputs
from baserate._data.roles import Roles
from baserate._data.rows import Rows, Scored, require_both_classes
from baserate._stats.blocks import Array
from baserate._text.messages import Message, Option, bad_input, msg
from baserate._text.note import Note
from baserate._text.progress import progress


@dataclass(frozen=True, eq=False)
class CountedData:
    """Each column of scores in the whole sample, and in each group, where a class may be empty.

    If some rows are for `derivation`, they are the last group, `whole` has the others, and `all_rows` has both.
    """

    whole: Mapping[str, CountedScore]
    groups: Mapping[str, Mapping[str, CountedScore]]
    notes: tuple[Note, ...]
    groups_share_clusters: bool = False
    derivation: str | None = None
    all_rows: Mapping[str, CountedScore] | None = None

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


def count(
    inputs: Inputs, roles: Roles, thresholds: Sequence[float] = (), stream: bool | None = None, lent: Lent | None = None
) -> CountedData:
    """`thresholds` are the cut-offs that must be exact even if the rows are not kept.

    `lent` gives those that a group without positives will borrow from the whole sample, which must be exact too.
    """
    if sources.streams(inputs.source, stream):
        purposes = [
            (roles.cluster is not None, Option("cluster")),
            (roles.reweights, Option("unverified", "reweight")),
            (inputs.graded, msg("Reading grades or indeterminate results")),
            (roles.derive_on, Option("derive_on")),
            (len(roles.scores) > 1, msg("A paired test")),
        ]
        if purpose := next((purpose for applies, purpose in purposes if applies), None):
            raise needs_rows(purpose)
        return _streamed(
            sources.count_streamed(inputs.source, roles, thresholds, inputs.options), roles.scores[0], lent
        )
    rows, notes = clusters.linked(Rows.of(inputs.load(), roles))
    parts = derivation.divide(rows) if roles.derive_on else None
    members, ungrouped = groups.split(rows, parts.validation if parts else None) if roles.by else ({}, [])
    names = dict.fromkeys(roles.scores)
    whole: dict[str, CountedScore] = {}

    def some(positions: Array, group: str | None) -> dict[str, CountedScore]:
        own = preparing.scores_of(clusters.renumbered(rows.take(positions)), group)
        return {name: CountedScore.of(scored, whole[name]) for name, scored in own}

    with progress(msg("Counting the rows"), len(names) * (2 if members else 1)) as advance:
        for name, scored in preparing.scores_of(rows):
            whole[name] = _whole(scored, name, roles)
            advance(1)
        within = {}
        for group, positions in members.items():
            within[group] = some(positions, group)
            advance(len(names) / len(members))
    remarks = (*rows.columns.notes, *notes, *ungrouped)
    linked = clusters.spanning(rows, members.values()) > 0
    if parts is None:
        return CountedData(whole, within, remarks, linked)
    derived, validated = (
        some(np.flatnonzero(parts.derivation), parts.name),
        some(np.flatnonzero(parts.validation), None),
    )
    _require_curves(derived, msg("derivation"))
    _require_curves(validated, msg("validation"))
    return CountedData(validated, {**within, parts.name: derived}, (*remarks, *parts.notes), linked, parts.name, whole)

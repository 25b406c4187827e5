"""From any source to counted scores. This is the one place that decides whether to stream."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from baserate._data import clusters, groups, preparing, sources
from baserate._data.counted import CountedScore, needs_rows
from baserate._data.inputs import Inputs
from baserate._data.roles import Roles
from baserate._data.rows import Rows, Scored, require_both_classes
from baserate._text.messages import Option, bad_input, msg
from baserate._text.note import Note
from baserate._text.progress import progress


@dataclass(frozen=True, eq=False)
class CountedData:
    """Each column of scores in the whole sample, and in each group, where a class may be empty."""

    whole: Mapping[str, CountedScore]
    groups: Mapping[str, Mapping[str, CountedScore]]
    notes: tuple[Note, ...]

    @cached_property
    def sample(self) -> frozenset[Hashable]:
        return frozenset(each for score in self.whole.values() for each in score.fingerprints)


def _whole(scored: Scored, name: str, roles: Roles) -> CountedScore:
    if len(roles.scores) > 1 and any(len(present) and not present.any() for present in scored.present or ()):
        raise bad_input(
            "{name:quote} is missing in every row of one class, so it has no curve. Leave that score out.", name=name
        )
    require_both_classes(roles, *(side.mass for side in scored.by_class))
    return CountedScore.of(scored)


def count(inputs: Inputs, roles: Roles, thresholds: Sequence[float] = (), stream: bool | None = None) -> CountedData:
    """`thresholds` are the cut-offs that must be exact even if the rows are not kept."""
    if sources.streams(inputs.data, stream):
        purposes = [
            (roles.cluster is not None, Option("cluster")),
            (roles.reweights, Option("unverified", "reweight")),
            (inputs.graded, msg("Reading grades or indeterminate results")),
            (roles.by, Option("by")),
            (len(roles.scores) > 1, msg("A paired test")),
        ]
        if purpose := next((purpose for applies, purpose in purposes if applies), None):
            raise needs_rows(purpose)
        return CountedData(
            {roles.scores[0]: sources.count_streamed(inputs.data, roles, thresholds, inputs.options)}, {}, ()
        )
    rows, notes = clusters.linked(Rows.of(inputs.load(), roles))
    members, ungrouped = groups.split(rows) if roles.by else ({}, [])
    names, whole, within = dict.fromkeys(roles.scores), {}, {}
    with progress(msg("Counting the rows"), len(names) * (2 if members else 1)) as advance:
        for name, scored in preparing.scores_of(rows):
            whole[name] = _whole(scored, name, roles)
            advance(1)
        for group, positions in members.items():
            own = preparing.scores_of(clusters.renumbered(rows.take(positions)), group)
            within[group] = {name: CountedScore.of(scored, whole[name]) for name, scored in own}
            advance(len(names) / len(members))
    return CountedData(whole, within, (*rows.columns.notes, *notes, *ungrouped))

"""From any source to counted scores. This is the one place that decides whether to stream."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from baserate._data import groups, sources
from baserate._data.counted import CountedScore, needs_rows
from baserate._data.inputs import Inputs
from baserate._data.rows import Roles, Rows, require_both_classes
from baserate._text.messages import Option, msg
from baserate._text.note import Note
from baserate._text.progress import progress
from baserate.errors import InputError


@dataclass(frozen=True, eq=False)
class CountedData:
    """Each column of scores in the whole sample, and in each group, where a class may be empty."""

    whole: Mapping[str, CountedScore]
    groups: Mapping[str, Mapping[str, CountedScore]]
    notes: tuple[Note, ...]

    @cached_property
    def sample(self) -> frozenset[Hashable]:
        return frozenset(each for score in self.whole.values() for each in score.fingerprints)


def _whole(rows: Rows, name: str) -> CountedScore:
    scored = rows.scored(name)
    if len(rows.roles.scores) > 1 and any(len(present) and not present.any() for present in scored.present or ()):
        raise InputError(
            msg(
                "{name:quote} is missing in every row of one class, so it has no curve. Leave that score out.",
                name=name,
            )
        )
    require_both_classes(rows.roles, *(side.mass for side in scored.by_class))
    return CountedScore.of(scored)


def count(inputs: Inputs, roles: Roles, thresholds: Sequence[float] = (), stream: bool | None = None) -> CountedData:
    """`thresholds` are the cut-offs that must be exact even if the rows are not kept."""
    if sources.streams(inputs.data, stream):
        if len(roles.scores) > 1 or roles.by:
            raise needs_rows(Option("by") if roles.by else msg("A paired test"))
        return CountedData(
            {roles.scores[0]: sources.count_streamed(inputs.data, roles, thresholds, inputs.options)}, {}, ()
        )
    rows = Rows.of(inputs.load(), roles)
    members, notes = groups.split(rows) if roles.by else ({}, [])
    names, whole, within = dict.fromkeys(roles.scores), {}, {}
    with progress(msg("Counting the rows"), len(names) * (2 if members else 1)) as advance:
        for name in names:
            whole[name] = _whole(rows, name)
            advance(1)
        for group, positions in members.items():
            own = rows.take(positions)
            within[group] = {name: CountedScore.of(own.scored(name), whole[name]) for name in names}
            advance(len(names) / len(members))
    return CountedData(whole, within, (*rows.columns.notes, *notes))

"""Counting several scores, or clusters, in data that are not loaded.

Each score is counted by itself. What pairs and clusters need beyond that is left to later passes over the rows.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
import polars as pl

from baserate._formulas.linked import CornerPositions, LinkedRows
from baserate._formulas.ordering import distinct
from baserate._formulas.paired import positives_with_costs
from baserate._formulas.parallel import Array
from baserate._formulas.stream_counting import cuts_in_type, recount
from baserate._reading import groups
from baserate._reading.counted import (
    CondensedRows,
    CountedScore,
    RereadCounts,
    SharedThresholds,
    StreamedCounts,
    needs_rows,
    with_losses,
)
from baserate._reading.frames import categories_of
from baserate._reading.request import Roles
from baserate._reading.rereading import RereadRows, Source, data_changed
from baserate._reading.rows import Flow, LeftOut, refuse_missing
from baserate._wording.messages import msg


@dataclass(frozen=True, eq=False)
class ClusterIds:
    """The ascending `keys` of the ids in a source, and each one's cluster number, which is -1 for a missing id."""

    keys: Array
    numbers: Array

    @cached_property
    def count(self) -> int:
        return int(self.numbers.max(initial=-1)) + 1

    def among(self, keys: Array) -> tuple["ClusterIds", Array]:
        """Keep these keys, and number their clusters from 0. Also return the numbers that those had."""
        places = self.keys.searchsorted(keys := np.sort(keys)).clip(max=len(self.keys) - 1)
        if not np.array_equal(self.keys[places], keys):
            raise data_changed()
        held, numbers = np.unique(np.r_[-1, self.numbers[places]], return_inverse=True)
        return ClusterIds(keys, numbers[1:] - 1), held[1:]


class Engine(Source, Protocol):
    """What counting several scores needs from polars or Spark, beyond passes."""

    def count(self, score: str, thresholds: Sequence[float]) -> StreamedCounts | CondensedRows: ...

    def distinct_ids(self) -> pl.DataFrame:
        """List each cluster `id` once, with a `key` of 64 bits and its number of `rows` in use."""

    def within(self, spellings: Any, rows: int) -> Self:
        """Select one group, given `StreamedCounts.spellings` and its number of rows."""

    def numbered(self, ids: ClusterIds) -> Self:
        """Give the rows of each pass their cluster numbers as links."""


def _cluster_ids(engine: Engine, roles: Roles) -> tuple[ClusterIds, bool]:
    """Number the clusters. Also return whether some rows have none."""
    assert roles.cluster is not None
    name, found = roles.cluster, engine.distinct_ids().sort("key")
    if found["key"].is_duplicated().any():
        raise needs_rows(msg("Telling these ids of clusters apart"))
    column = roles.missing.in_categories(name, replace(categories_of(found["id"], name), typed=True))
    numbers = groups.cluster_numbers(name, column, roles.exact_groups)
    if (loose := int(found["rows"].to_numpy()[numbers < 0].sum())) and roles.nan_policy == "raise":
        raise refuse_missing(name, loose, [])
    return ClusterIds(found["key"].to_numpy(), numbers), loose > 0


def _recounted(score: CountedScore, rows: RereadRows, thresholds: Sequence[float]) -> CountedScore:
    """Count a score again without the rows that have no cluster, and at these thresholds too."""
    cuts = list({*score.named, *map(score.scale.cut, thresholds)})
    tally, studies = recount(rows, score.tally, [cuts_in_type([cut], score.scale.dtype) for cut in cuts])
    lost = LeftOut(score.tally.n_positive - tally.n_positive, score.tally.n_negative - tally.n_negative)
    lost += score.left_out
    notes = (*lost.notes(), *(note for note in score.notes if note.code != "rows_left_out"))
    return replace(score, tally=tally, named=dict(zip(cuts, studies, strict=True)), flow=Flow(lost), notes=notes)


def _with_clusters(score: CountedScore, rows: RereadRows) -> CountedScore:
    """Link a score's tally, its named tables and its costs to the clusters of its rows."""
    # A cut beyond the range of the scores' type flags all or none.
    cuts = {cut: cuts_in_type([cut], score.scale.dtype) for cut in score.named}
    linked = LinkedRows(rows, distinct(np.concatenate([score.tally.levels, *cuts.values()]))[::-1])
    named = {
        cut: study.with_flagged_rows(linked, 0, linked.place_of(cuts[cut]).sum()) for cut, study in score.named.items()
    }
    losses = score.losses and positives_with_costs(rows)[0]
    tally = replace(score.tally, placed=CornerPositions.of(linked, score.tally.levels))
    return replace(score, tally=with_losses(tally, losses), named=named, losses=losses)


def _sizes(score: CountedScore) -> tuple[int, int]:
    return score.tally.n_positive, score.tally.n_negative


def _rows_read(score: CountedScore) -> int:
    return sum(_sizes(score)) + sum(astuple(score.left_out))


def _rereading(
    engine: Engine, scores: Mapping[str, CountedScore], roles: Roles, loose: bool, thresholds: Sequence[float] = ()
) -> dict[str, CountedScore]:
    """Give streamed counts the means to read their rows again. `loose` is whether some rows have no cluster."""
    seen, found = dict[Hashable, tuple[int, ...]](), {}
    for name, score in scores.items():
        rows, sizes = RereadRows(engine, list(scores), name, frozenset([name]), seen), _sizes(score)
        if not loose:
            rows.expect(sizes if roles.frequency is None else rows.lines, sizes)
        usable = replace(_recounted(score, rows, thresholds) if loose else score, reread=rows)
        found[name] = usable if roles.cluster is None else _with_clusters(usable, rows)
    return found


def count(engine: Engine, roles: Roles, thresholds: Sequence[float], lent: SharedThresholds) -> RereadCounts:
    """Count each score in the whole sample and in each group."""
    counts = {}
    for name in dict.fromkeys(roles.scores):
        if isinstance(found := engine.count(name, thresholds), CondensedRows):
            raise needs_rows(msg("With several scores or with clusters, correcting for the rows without a label"))
        counts[name] = found
    ids, loose = _cluster_ids(engine, roles) if roles.cluster is not None else (None, False)
    engine, first = engine.numbered(ids) if ids else engine, next(iter(counts.values()))
    whole = _rereading(engine, {name: each.whole for name, each in counts.items()}, roles, loose)
    for score in () if engine.is_stable else whole.values():
        # Later passes may come long after, and are checked against this one.
        assert score.reread is not None
        score.reread.check()
    more: Sequence[float] = ()
    # A group may also lose its positives with the rows that have no cluster.
    if first.groups and (
        loose or not all(x.tally.n_positive for each in counts.values() for x in each.groups.values())
    ):
        more = lent(whole)
        counts = {name: each.recounted(more) for name, each in counts.items()}
    within, groups_holding = {}, np.zeros(ids.count if ids else 0, int)
    for group in first.groups:
        assert first.spellings is not None
        scores = {name: each.groups[group] for name, each in counts.items()}
        part, lacking = engine.within(first.spellings(group), max(map(_rows_read, scores.values()))), False
        if ids:
            own, held = ids.among(part.distinct_ids().filter(pl.col("rows") > 0)["key"].to_numpy())
            part, lacking = part.numbered(own), bool((own.numbers < 0).any())
            groups_holding[held] += 1
        within[group] = _rereading(part, scores, roles, lacking, more)
    return RereadCounts(whole, within, first.notes, bool((groups_holding > 1).any()))

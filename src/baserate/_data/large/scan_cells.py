"""The passes over a scan that condense its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from baserate._data import labels
from baserate._data.dependence import lacking
from baserate._data.large import refusals, survey
from baserate._data.large.condensing import GROUP_SHIFT, KINDS
from baserate._data.large.grouping import GroupIds
from baserate._data.large.levels import Levels
from baserate._data.large.scan import Block, Scan
from baserate._data.large.streamed_groups import Pairs
from baserate._stats.blocks import Array, pipelined
from baserate._stats.grouped import GroupLevels
from baserate._stats.locate import Locator
from baserate._text.messages import msg
from baserate._text.progress import progress

# Each takes some 400 bytes by the time that it is counted.
MOST_LINES = 10_000_000
_FEWEST_TO_MERGE = 1 << 21


def _merged(lines: pl.DataFrame) -> pl.DataFrame:
    keys = [name for name in lines.columns if name not in ("low", "high", "rows")]
    return lines.group_by(keys).agg(pl.min("low"), pl.max("high"), pl.sum("rows"))


class ScanCells:
    """As `condensing.Cells`."""

    def __init__(self, scan: Scan, labelling: survey.Labelling) -> None:
        self._scan, self.ids = scan, GroupIds(scan.roles)
        self._labelling = replace(labelling, roles=replace(labelling.roles, reweights=True))

    def _blocks(self, grouped: bool) -> Iterator[Block]:
        with progress(msg("Looking at the rows without a label"), self._labelling.rows) as advance:
            for block in self._scan.blocks(advance):
                yield replace(block, links=self.ids.of(block.by)) if grouped else block

    def scores(self, kinds: Sequence[int], *, grouped: bool) -> tuple[Array, Array]:
        (name,), labelling, pairs, levels = self._scan.roles.scores, self._labelling, Pairs(), None
        sizes = {labels.POSITIVE: labelling.positives, labels.MISSING: labelling.unlabelled}
        expected = sum(sizes.get(kind, labelling.rows - sum(sizes.values())) for kind in kinds)
        for block in self._blocks(grouped):
            rows = labelling.rows_of(block)
            chosen = rows.in_play(np.logical_or.reduce([rows.classes == kind for kind in kinds]) & ~lacking(rows, name))
            scores = block.numbers[name].values.compress(chosen)
            if block.links is None:
                levels = levels or Levels(scores.dtype, expected)
                levels.add(scores)
            else:
                pairs.add(block.links.compress(chosen), scores)
        return (np.zeros(0, int), levels.ascending()) if levels else pairs.joined()

    def totals(self, levels: Array, in_groups: GroupLevels | None, *, grouped: bool, exact: bool) -> pl.DataFrame:
        roles, (name,), labelling = self._scan.roles, self._scan.roles.scores, self._labelling
        if len(levels) > MOST_LINES:
            raise refusals.too_varied_to_correct(name, MOST_LINES)
        locate = Locator(levels, labelling.rows)
        locate_in_group = Locator(in_groups.keys, labelling.rows) if in_groups else None

        def work(block: Block) -> pl.DataFrame | None:
            rows = labelling.rows_of(block)
            placed, kept = ~lacking(rows, name), rows.in_play(np.ones(len(rows.classes), bool))
            if exact and labelling.scored(block) is None:
                return None
            if exact:
                unverified = [kept & placed & (rows.classes == labels.MISSING)]
                rows.amounts(roles.frequency, unverified, "frequency")
                rows.amounts(roles.sample_weight, unverified, "weight")
            elif roles.sample_weight is not None:
                placed &= ~lacking(rows, roles.sample_weight)
            scores = np.where(placed, block.numbers[name].values, levels[0])
            cells = locate(scores)
            if in_groups and locate_in_group and block.links is not None:
                cells = locate_in_group(in_groups.key(block.links, cells))
            keys = (cells + 1) * placed * KINDS + (rows.classes + 1)
            if block.links is not None:
                keys += block.links.astype(np.int64) << GROUP_SHIFT
            lines = {"key": keys}
            amounts = {"weight": (roles.sample_weight, placed)}
            amounts["miss_cost"] = roles.miss_cost, placed & (rows.classes == labels.POSITIVE)
            for column, (source, read) in amounts.items():
                if exact and source is not None:
                    lines[column] = np.where(read, block.numbers[source].values, 1).astype(float)
            frame = pl.DataFrame(lines | {"low": scores, "high": scores})
            frame = frame if rows.kept is None else frame.filter(kept)
            return _merged(frame.with_columns(rows=rows.stands_for(kept).astype(np.int64)))

        parts, size, room = [], 0, _FEWEST_TO_MERGE
        for found in pipelined(work, self._blocks(grouped)):
            if found is None:
                raise survey.first_fault(self._scan.blocks(lambda amount: None), labelling)
            parts.append(found)
            if (size := size + len(found)) > room:
                parts = [self._bounded(parts)]
                size, room = len(parts[0]), max(room, 2 * len(parts[0]))
        return self._bounded(parts)

    def _bounded(self, parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
        if len(merged := _merged(pl.concat(parts))) > MOST_LINES:
            raise refusals.too_varied_to_correct(self._scan.roles.scores[0], MOST_LINES)
        return merged

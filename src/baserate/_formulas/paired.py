"""What two scores on the same rows have in common: DeLong's covariance, their joint table, and their ranking."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from baserate._formulas import areas, delong
from baserate._formulas.caches import Memo
from baserate._formulas.class_rows import ClassRows
from baserate._formulas.losses import MissCosts
from baserate._formulas.parallel import Array
from baserate._formulas.passes import Block, CellLookup, HeldRows, Lines, ScoreRows, Sums, cell_numbers, held, links_of
from baserate._formulas.tally import Tally

# A sum of squared differences in placement below this share of the weights is rounding.
_ROUNDING = 1e-28


@dataclass(frozen=True, eq=False)
class RankedScore:
    """One score's tally together with its rows, so that each subject can be matched with another score's."""

    tally: Tally
    rows: ScoreRows
    memo: Memo = field(default_factory=Memo, init=False)

    @property
    def by_class(self) -> Sequence[ClassRows]:
        """The rows, where they are known to be in memory."""
        return held(self.rows)

    @property
    def roc_auc(self) -> float:
        return self.memo.get_or_make("roc_auc", lambda: areas.roc_auc(self.tally.steps))

    def placement_lookup(self) -> CellLookup:
        """Return the lookup of each row's placement value, as `delong.placements` defines it, less their mean."""
        tables = [each - self.roc_auc for each in delong.placements(self.tally.steps.shares())]
        return CellLookup(self.rows, tables, self.tally.levels)


Pair = tuple[RankedScore, RankedScore]


def _once_each(kind: Hashable, pairs: Sequence[Pair], make: Callable[[list[Pair]], Sequence[Any]]) -> list[Any]:
    """Return each pair's value. Those that are not yet known are made together."""
    known: list[dict[RankedScore, Any]] = [first.memo.get_or_make(kind, dict) for first, _ in pairs]
    if new := [i for i, (_, second) in enumerate(pairs) if second not in known[i]]:
        for i, value in zip(new, make([pairs[i] for i in new]), strict=True):
            known[i][pairs[i][1]] = value
    return [own[second] for own, (_, second) in zip(known, pairs, strict=True)]


def _members(pairs: Sequence[Pair]) -> tuple[list[RankedScore], list[tuple[int, int]]]:
    """List the scores of some pairs once each, and give each pair as two positions in that list."""
    places = {score: i for i, score in enumerate(dict.fromkeys(score for pair in pairs for score in pair))}
    return list(places), [(places[first], places[second]) for first, second in pairs]


def _delong_variances(pairs: Sequence[Pair]) -> list[float]:
    members, places = _members(pairs)
    lookups = [member.placement_lookup() for member in members]

    def sums_of_squares(block: Block, side: int) -> Sums:
        placed = [look_up(side, each[side].scores) for look_up, each in zip(lookups, block.scores, strict=True)]
        squares, gaps = block.by_class[side].squares_or_frequencies, (placed[i] - placed[j] for i, j in places)
        sums = [np.einsum("i,i", gap, gap if squares is None else gap * squares) for gap in gaps]
        return Sums(np.arange(len(places)), [np.array(sums)], len(places))

    first, *others = members
    sums = first.rows.run(lambda block: [sums_of_squares(block, side) for side in (0, 1)], [m.rows for m in others])
    by_class, squares = np.concatenate(sums), first.tally.squares or first.tally.steps
    # Placements that differ only by a constant leave rounding, which must not pass for a tiny variance.
    by_class *= by_class > _ROUNDING * np.array([[squares.positive], [squares.negative]])
    return [delong.variance_from_sums(first.tally, each) for each in by_class.T]


def delong_variances(pairs: Sequence[Pair]) -> list[float]:
    """Return the variance of each pair's difference in ROC area (DeLong and others, 1988). All share their rows."""
    return _once_each("delong", pairs, _delong_variances)


def _rank_alike(pair: Pair) -> bool:
    ours, theirs = (score.tally.steps for score in pair)
    if ours.size != theirs.size or not np.allclose(ours.fp, theirs.fp, rtol=1e-9, atol=0):
        return False
    lookups = [cell_numbers(score.rows, score.tally.levels) for score in pair]

    def task(block: Block) -> list[Lines]:
        ranks = [
            [
                *(look_up(side, rows.scores) for side, rows in enumerate(each)),
                np.unique(np.concatenate([rows.scores for rows in each]), return_inverse=True)[1],
            ]
            for look_up, each in zip(lookups, block.scores, strict=True)
        ]
        return [Lines([np.array([all(map(np.array_equal, *ranks))])])]

    return bool(pair[0].rows.run(task, [pair[1].rows])[0][0].all())


def rank_alike(first: RankedScore, second: RankedScore) -> bool:
    """Return whether two scores put every row in the same cell, and those of each block in the same order."""
    return bool(_once_each("alike", [(first, second)], lambda new: list(map(_rank_alike, new)))[0])


def flags(scores: Array, cut: float | None) -> Array:
    """Mark the scores that reach a cut. A cut of None flags nobody."""
    return np.zeros(len(scores), bool) if cut is None else scores >= cut


@dataclass(frozen=True, eq=False)
class JointResults:
    """Two tests' yes/no results. For each class, `flagged` has each test's mask of the rows of `ranked`.

    Rows with the same results and link are merged into one.
    """

    ranked: RankedScore
    flagged: list[tuple[Array, Array]]

    @classmethod
    def of(cls, tally: Tally, sums: Sequence[Array]) -> "JointResults":
        """`sums` has each class's `summed_columns`, under four times the link plus two bits for the results."""
        by_class, flagged = [], []
        for counts, *weights in sums:
            keys = np.flatnonzero(counts)
            results, links = keys % 4, keys // 4
            if weights:
                by_class.append(ClassRows.standing_for(results, weights[0][keys], weights[1][keys], links))
            else:
                by_class.append(ClassRows(results, counts[keys].astype(np.int64), None, links))
            flagged.append((results >= 2, results % 2 == 1))
        return cls(RankedScore(tally, HeldRows(by_class)), flagged)


def joint_results(pairs: Sequence[Pair], cuts: dict[RankedScore, float | None]) -> list[JointResults]:
    """Count each pair's results at the scores' cuts. All share their rows."""
    (first, *others), places = _members(pairs)
    own_cuts, size = [cuts[member] for member in (first, *others)], 4 * max(first.rows.link_count, 1)

    def sums(block: Block, side: int) -> list[Sums]:
        rows, flagged = block.by_class[side], list(map(flags, (each[side].scores for each in block.scores), own_cuts))
        firsts, columns = 4 * links_of(rows), rows.summed_columns
        return [Sums(firsts + 2 * flagged[i] + flagged[j], columns, size) for i, j in places]

    found = first.rows.run(lambda block: sums(block, 0) + sums(block, 1), [each.rows for each in others])
    return [JointResults.of(score.tally, found[i :: len(pairs)]) for i, (score, _) in enumerate(pairs)]


def positives_with_costs(rows: ScoreRows, *others: ScoreRows) -> list[MissCosts]:
    """Collect the positives and what missing each would cost, once for each of some scores on the same rows."""

    def task(block: Block) -> list[Lines]:
        assert block.miss_costs is not None
        own = block.by_class[0]
        columns = block.miss_costs, own.frequencies, own.sampling_weights, own.links
        kept = (Lines([] if column is None else [column]) for column in columns)
        return [Lines([each[0].scores for each in block.scores]), *kept]

    scores, (amounts,), *columns = rows.run(task, others)
    return [MissCosts(ClassRows(own, *(each[0] if each else None for each in columns)), amounts) for own in scores]

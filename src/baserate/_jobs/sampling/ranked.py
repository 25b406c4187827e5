"""The scored rows of any source, as the draw sees them: counted and thinned by stratum, block by block."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from baserate._formulas.parallel import Array, float_bits, spans
from baserate._formulas.tally import orient
from baserate._jobs.sampling import whole_rows
from baserate._reading import sources
from baserate._reading.columns import Columns, missing_mask
from baserate._reading.files.columnar import scan_parquet
from baserate._reading.large.scan import Scan
from baserate._reading.request import Roles
from baserate._reading.scale import Scale
from baserate._reading.sources import Inputs
from baserate._wording.messages import Message, Note, msg
from baserate._wording.progress import progress

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Census:
    """The rows in each stratum, those with no score and the first of their places, and a checksum of the rest."""

    sizes: Array
    missing: int
    places: list[Message]
    checksum: int


@dataclass(frozen=True)
class Candidates:
    """Some rows: their numbers in the source, their oriented scores, and their lots, which are uniform from 0 to 1."""

    rows: Array
    scores: Array
    lots: Array


class RankedRows(ABC):
    """A source's scores. `edges` are oriented scores, ascending, and strata are numbered from the highest."""

    scale: Scale
    notes: tuple[Note, ...] = ()

    @abstractmethod
    def census(self, edges: Array) -> Census: ...

    @abstractmethod
    def thinned(self, edges: Array, shares: Array, seed: int) -> Candidates:
        """Return the rows whose lot is below their stratum's share."""

    @abstractmethod
    def whole(self, rows: Array, scores: Array) -> pl.DataFrame:
        """Return every column of these rows, which are ascending and have these oriented scores."""


def strata_of(scores: Array, edges: Array) -> Array:
    strata = np.zeros(len(scores), np.int8)
    for edge in edges:
        strata += scores < edge
    return strata


def _mixed(bits: Array) -> Array:
    """Scramble 64-bit integers in place, as SplitMix64 does."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits


def lots(rows: Array, seed: int) -> Array:
    """Draw each row's lot from its number alone, so that the size of the blocks cannot change a sample."""
    start = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    return np.asarray((_mixed(rows.astype(np.uint64) * _GOLDEN_RATIO + start) >> np.uint64(11)) * 2.0**-53)


class InBlocks(RankedRows):
    """Rows that pass through this process: `blocks` yields their columns in order, and `take` gives whole rows."""

    def __init__(
        self,
        roles: Roles,
        first: Columns,
        blocks: Callable[[], Iterable[Columns]],
        take: Callable[[Array], pl.DataFrame],
    ) -> None:
        (self._name,), self._blocks, self._take = roles.scores, blocks, take
        column, self.notes = first.numbers[self._name], first.notes
        self.scale = Scale(column.values.dtype, bool(roles.lower_is_positive), column.censored, column.grades)

    def _scored(self, lacking: list[tuple[int, list[Message]]] | None = None) -> Iterator[tuple[Array, Array]]:
        """Yield the numbers and oriented scores of the rows that have one, and record the others in `lacking`."""
        start = 0
        for block in self._blocks():
            column = block.numbers[self._name]
            if (missing := missing_mask(column)) is not None and lacking is not None:
                lacking.append((int(missing.sum()), list(map(block.where, np.flatnonzero(missing)[:3].tolist()))))
            for span in spans(len(column.values)):
                kept = slice(None) if missing is None else ~missing[span]
                scores = orient(column.values[span][kept], self.scale.lower_is_positive)
                yield np.arange(start + span.start, start + span.stop)[kept], scores
            start += len(column.values)

    def census(self, edges: Array) -> Census:
        sizes, checksum = np.zeros(len(edges) + 1, np.int64), 0
        lacking: list[tuple[int, list[Message]]] = []
        for rows, scores in self._scored(lacking):
            sizes += np.bincount(strata_of(scores, edges), minlength=len(sizes))
            checksum += int(_mixed(rows.view(np.uint64) * _GOLDEN_RATIO + float_bits(scores).view(np.uint64)).sum())
        return Census(sizes, sum(n for n, _ in lacking), [place for _, each in lacking for place in each][:3], checksum)

    def thinned(self, edges: Array, shares: Array, seed: int) -> Candidates:
        found = []
        for rows, scores in self._scored():
            drawn = lots(rows, seed)
            kept = drawn < shares.take(strata_of(scores, edges))
            found.append((rows[kept], scores[kept], drawn[kept]))
        return Candidates(*map(np.concatenate, zip(*found, strict=True)))

    def whole(self, rows: Array, scores: Array) -> pl.DataFrame:
        return whole_rows.with_scores(self._take(rows), self._name, scores, self.scale)


def streamed(inputs: Inputs, roles: Roles) -> InBlocks:
    source = inputs.source
    if not sources.is_path(source):
        sources.refuse_file_options(inputs.options)
    scan = Scan.of(source, roles, inputs.options)
    frame = scan_parquet(source, None) if sources.is_path(source) else source

    def blocks() -> Iterator[Columns]:
        with progress(msg("Choosing the rows"), scan.rows) as advance:
            yield from scan.blocks(advance)

    def take(rows: Array) -> pl.DataFrame:
        with scan.guarded_pass():
            return whole_rows.of_query(frame, rows)

    return InBlocks(
        roles, scan.converted(pl.DataFrame(schema=scan.frame.collect_schema()), roles.scores, (), 0), blocks, take
    )

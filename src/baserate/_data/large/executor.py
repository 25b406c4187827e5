"""The counting that runs on Spark's executors, which have NumPy and pyarrow but need not have this package."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from baserate._stats.blocks import Array
from baserate._stats.grouped import GroupLevels

# Each total travels under the key `KINDS * place + kind`. Rows are counted by cell, numbered as `Locator` numbers
# them, and by band, the number of named cuts at or below their score. Each group has bands of its own, and cells
# among the keys of a `GroupLevels`. A positive's kind is one more than a negative's.
CELLS, BANDS, CHECKSUMS, GROUP_CELLS, KINDS = 0, 2, 4, 6, 8
ROWS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Groups:
    """The number of the group that each spelling is."""

    ids: dict[str, int]
    levels: GroupLevels


def counter(
    levels: Array, cuts: Array, *, lower_is_positive: bool, weighted: bool, checksums: list[str], groups: Groups | None
) -> Callable[[Any], Iterator[Any]]:
    """A function for `mapInArrow`, from batches of rows to totals under their keys.

    It is nested so that it is pickled by value, and must use nothing from this package. Arrays travel as bytes, since
    the executors' NumPy may not read the driver's pickles.
    """
    dtype, packed = levels.dtype.str, (levels.tobytes(), cuts.tobytes())
    cells_kind, bands_kind, checksums_kind, kinds, at_once = CELLS, BANDS, CHECKSUMS, KINDS, ROWS_AT_ONCE
    group_cells_kind, numbers = GROUP_CELLS, groups.ids if groups else {}
    packed_keys, width = (groups.levels.keys.tobytes(), groups.levels.width) if groups else (b"", 0)

    def count(batches: Any) -> Iterator[Any]:
        import numpy as np
        import pyarrow as pa

        levels, cuts = (np.frombuffer(data, dtype) for data in packed)

        def batch_of(keys: Any, rows: Any, *weights: Any) -> Any:
            names = ["key", "rows", "weights", "squares"][: 2 + len(weights)]
            return pa.RecordBatch.from_arrays([np.asarray(keys, np.int64), np.asarray(rows, np.int64), *weights], names)

        def summed(kind: int, places: Any, amounts: list[Any]) -> Any:
            order = np.argsort(places, kind="stable")
            starts = np.flatnonzero(np.diff(places[order], prepend=-1))
            sums = (np.add.reduceat(amount[order], starts) for amount in amounts)
            return batch_of(kinds * places[order[starts]] + kind, *sums)

        def located(ascending: Any, values: Any) -> Any:
            below = ascending.searchsorted(values)
            return 2 * below + (ascending.take(below, mode="clip") == values) if len(ascending) else below

        def totals(table: Any) -> Iterator[Any]:
            sums = [table[name].to_numpy().sum() for name in checksums]
            yield batch_of(kinds * np.arange(len(sums)) + checksums_kind, sums, *[np.zeros(len(sums))] * 2 * weighted)
            for positive in (0, 1):
                part = table.filter(pa.array(table["counted_as"].to_numpy() == positive))
                if not len(part):
                    continue
                scores = part["score"].to_numpy()
                if lower_is_positive:
                    scores = -scores if scores.dtype.kind == "f" else ~scores
                order = np.argsort(scores)
                scores = scores[order]
                rows = part["frequency"].to_numpy()[order] if "frequency" in part.column_names else np.ones(len(part))
                amounts = [rows.astype(np.int64)]
                if weighted:
                    weights = part["weight"].to_numpy()[order]
                    amounts += [weights * rows, weights * (weights * rows)]
                cells, bands = located(levels, scores), cuts.searchsorted(scores, "right")
                if numbers:
                    spelt = part["group"].combine_chunks().dictionary_encode()
                    # A group that was not there before changes the checksums, where the driver notices it.
                    known = [numbers.get(each, 0) for each in spelt.dictionary.to_pylist()]
                    ids = np.array(known, np.int64)[spelt.indices.to_numpy()][order]
                    in_group = located(np.frombuffer(packed_keys, np.int64), ids * width + cells + 1)
                    yield summed(group_cells_kind + positive, in_group, amounts)
                    bands += ids * (len(cuts) + 1)
                yield summed(cells_kind + positive, cells, amounts)
                yield summed(bands_kind + positive, bands, amounts)

        held, size = [], 0
        for batch in batches:
            held.append(batch)
            size += len(batch)
            if size >= at_once:
                yield from totals(pa.Table.from_batches(held))
                held, size = [], 0
        if size:
            yield from totals(pa.Table.from_batches(held))

    return count


def keyer(
    levels: Array, in_groups: GroupLevels | None, numbers: dict[str, int] | None, kinds: int, group_shift: int
) -> Callable[[Any], Iterator[Any]]:
    """A function for `mapInArrow`, nested as above, that gives each row its `key` in `condensing`."""
    dtype, packed = levels.dtype.str, levels.tobytes()
    packed_keys, width = (in_groups.keys.tobytes(), in_groups.width) if in_groups else (b"", 0)

    def keyed(batches: Any) -> Iterator[Any]:
        import numpy as np
        import pyarrow as pa

        def located(ascending: Any, values: Any) -> Any:
            below = ascending.searchsorted(values)
            return 2 * below + (ascending.take(below, mode="clip") == values) if len(ascending) else below

        for batch in batches:
            cells, ids = located(np.frombuffer(packed, dtype), batch["score"].to_numpy()), 0
            if numbers is not None:
                spelt = batch["group"].dictionary_encode()
                known = [numbers.get(each, 0) for each in spelt.dictionary.to_pylist()]
                ids = np.array(known, np.int64)[spelt.indices.to_numpy()]
            if width:
                cells = located(np.frombuffer(packed_keys, np.int64), ids * width + cells + 1)
            cells = np.where(batch["placed"].to_numpy(zero_copy_only=False), cells + 1, 0)
            keys = (ids << group_shift) + cells * kinds + batch["kind"].to_numpy() + 1
            kept = [name for name in batch.schema.names if name not in ("group", "kind", "placed")]
            yield batch.select(kept).append_column("key", pa.array(keys, pa.int64()))

    return keyed

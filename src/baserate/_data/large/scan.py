"""Parquet or a LazyFrame, read as often as needed in blocks of typed columns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from baserate._data.columns import Categories, Columns, FileOptions, at_index
from baserate._data.files import parquet_files, reading, scan_parquet
from baserate._data.files.columnar import at_row
from baserate._data.files.frames import categories_of, numbers_of
from baserate._data.files.numerals import NumberColumn
from baserate._data.files.read import find_source, with_rows
from baserate._data.forks import require_threads
from baserate._data.large import refusals
from baserate._data.request import checked
from baserate._data.roles import Roles
from baserate._data.spelling import find_column
from baserate._stats.blocks import Array
from baserate._text.messages import Message, Option, bad_input
from baserate._text.output import PathLike
from baserate.errors import InputError

FEWEST_ROWS, MOST_ROWS = 1 << 16, 1 << 18


@contextmanager
def running_query() -> Iterator[None]:
    """Turn the failure of a user's LazyFrame into an InputError."""
    require_threads()
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise bad_input(
            "The LazyFrame cannot be read: {reason}. Check that its query runs with collect().",
            reason=(str(error) or type(error).__name__).splitlines()[0][:200].rstrip("."),
        ) from error


def narrowed(frame: pl.LazyFrame, names: Sequence[str]) -> pl.LazyFrame:
    """Only the named columns. They are picked by position, since polars reads some names as patterns."""
    header = frame.collect_schema().names()
    return frame.select(pl.nth(sorted({find_column(name, header) for name in names})))


def has_more_rows(frame: pl.LazyFrame, than: int) -> bool:
    return bool(frame.head(than + 1).select(pl.len()).collect(engine="streaming").item() > than)


@dataclass(frozen=True)
class Block(Columns):
    """`by` has the columns to group by, as they were read. `links` are as in `Rows`."""

    by: Sequence[pl.Series] = ()
    links: Array | None = None


@dataclass(frozen=True, eq=False)
class Scan:
    """The columns that have a role. `where` tells a row's place, and `guard` words the engine's errors."""

    frame: pl.LazyFrame
    roles: Roles
    where: Callable[[int], Message] = at_index
    guard: Callable[[], AbstractContextManager[None]] = running_query
    rows: int | None = None
    stamps: dict[Path, object] = field(default_factory=dict)

    @classmethod
    def of_query(cls, frame: pl.LazyFrame, roles: Roles) -> "Scan":
        with running_query():
            return cls(_usable(frame, roles), roles)

    @classmethod
    def of_parquet(cls, path: PathLike, roles: Roles, options: FileOptions) -> "Scan":
        source = find_source(path, checked(options))
        with reading(path):
            stamps = {file: _stamp(file) for file in parquet_files(path) or ()}
            frame = _usable(scan_parquet(path, [*roles.categories, *roles.numbers]), roles)
            rows = frame.select(pl.len()).collect().item()
        if not rows:
            with_rows(Columns({}, {}), source)
        return cls(frame, roles, at_row, lambda: reading(path), rows, stamps)

    def where_grouped_by(self, values: Sequence[pl.Series]) -> "Scan":
        """Only the rows that have one of these values in each column of groups. The engine can then skip files."""
        header = self.frame.collect_schema().names()
        places = (find_column(column, header) for _, column in self.roles.by)
        tests = (pl.nth(place).is_in(each.implode()) for place, each in zip(places, values, strict=True))
        return replace(self, frame=self.frame.filter(*tests))

    def blocks(self, advance: Callable[[float], None], *, labels_only: bool = False) -> Iterator[Block]:
        """One pass over the rows, in order."""
        numbers, start = [] if labels_only else self.roles.numbers, 0
        by = [] if labels_only else [column for _, column in self.roles.by]
        with self._watched():
            batches = narrowed(self.frame, [self.roles.label, *numbers, *by]).collect_batches(engine="streaming")
            for batch in _resized(batches):
                yield self.converted(batch, numbers, by, start)
                start += len(batch)
                advance(len(batch))

    def converted(self, batch: pl.DataFrame, numbers: Sequence[str], by: Sequence[str], start: int) -> Block:
        def where(row: int) -> Message:
            return self.where(start + row)

        def series(name: str) -> pl.Series:
            return batch.to_series(find_column(name, batch.columns))

        label = self.roles.label
        block = Block(
            {name: numbers_of(_plain(series(name), name), NumberColumn(name, where)) for name in numbers},
            {label: _two_integers(series(label)) or categories_of(series(label), label)},
            where,
            by=list(map(series, by)),
        )
        return self.roles.missing.applied(block)

    @contextmanager
    def _watched(self) -> Iterator[None]:
        """A file that is rewritten during a pass may read as damaged, or as a mixture of its two versions."""
        try:
            with self.guard():
                yield
        except InputError:
            self._require_unchanged()
            raise
        self._require_unchanged()

    def _require_unchanged(self) -> None:
        if any(_stamp(file) != stamp for file, stamp in self.stamps.items()):
            raise refusals.changed()


def _resized(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The engine's own batches, which need no copying, unless they are too small or too large to work on."""
    held, rows = [], 0
    for batch in batches:
        held.append(batch)
        rows += len(batch)
        if rows >= FEWEST_ROWS:
            yield from (pl.concat(held) if len(held) > 1 else batch).iter_slices(MOST_ROWS)
            held, rows = [], 0
    if rows:
        yield pl.concat(held)


def _two_integers(series: pl.Series) -> Categories | None:
    """The usual labels, found several times faster than by comparing with each value."""
    if (
        not series.dtype.is_integer()
        or series.dtype in (pl.Int128, pl.UInt128)
        or series.null_count()
        or not len(series)
    ):
        return None
    values = series.to_numpy()
    low, high = values.min().item(), values.max().item()
    if high - low > 1:
        return None
    return Categories((values != low).view(np.int8), range(low, high + 1))


def _stamp(file: Path) -> object:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _usable(frame: pl.LazyFrame, roles: Roles) -> pl.LazyFrame:
    """The columns that have a role, once their types are known to mean the same in every block."""
    frame = narrowed(frame, [*roles.categories, *roles.numbers])
    empty = pl.DataFrame(schema=frame.collect_schema())
    for name in roles.numbers:
        # Decimal marks and limits of measurement are decided from a whole column.
        if empty.dtypes[find_column(name, empty.columns)] in (pl.String, pl.Categorical, pl.Enum):
            raise bad_input(
                "Column {name:quote} is text, which cannot be read as numbers while streaming. Cast it to a "
                "number type, or pass {option} to load the rows.",
                name=name,
                option=Option("stream", False),
            )
    block = Scan(frame, roles).converted(empty, roles.numbers, [column for _, column in roles.by], 0)
    for series in block.by:
        categories_of(series, series.name)
    return frame


def _plain(series: pl.Series, name: str) -> pl.Series:
    """Decimals and 128-bit integers in a type that follows from the column's, not from one block's values."""
    dtype: Any = series.dtype
    if dtype in (pl.Int128, pl.UInt128) or (dtype.is_decimal() and not dtype.scale):
        plain = series.cast(pl.Int64, strict=False)
        fits = plain.null_count() == series.null_count()
    elif dtype.is_decimal():
        # Through text, which rounds once.
        plain = series.cast(pl.String).cast(pl.Float64)
        fits = (plain.abs() < 2.0**53).all()
    else:
        return series
    if not fits:
        raise refusals.too_large(name)
    return plain

"""Reading Parquet, a LazyFrame or an Arrow stream as often as needed, in blocks of typed columns."""

import importlib.util
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from baserate._formulas.parallel import Array
from baserate._reading import large
from baserate._reading.columns import Categories, Columns, at_index
from baserate._reading.files.columnar import at_row, parquet_files, scan_parquet
from baserate._reading.files.read import find_source, no_rows
from baserate._reading.files.source import display_name, file_errors, require_working_polars, translating_errors
from baserate._reading.frames import categories_of, numbers_of
from baserate._reading.numerals import NumberParser
from baserate._reading.request import FileOptions, Request, Roles, normalised_options
from baserate._reading.rereading import data_changed
from baserate._reading.spelling import find_column
from baserate._wording.messages import Message, Option, bad_input
from baserate._writing import PathLike
from baserate.errors import InputError

# The size of a block.
FEWEST_ROWS, MOST_ROWS = 1 << 16, 1 << 18


@contextmanager
def running_query() -> Iterator[None]:
    """Turn the failure of a user's LazyFrame into an InputError."""
    require_working_polars()
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise bad_input(
            "The LazyFrame cannot be read: {reason}. Check that its query runs with collect().",
            reason=(str(error) or type(error).__name__).splitlines()[0][:200].rstrip("."),
        ) from error


def narrowed(frame: pl.LazyFrame, names: Sequence[str] | None) -> pl.LazyFrame:
    """Select the named columns. They are picked by position, since polars reads some names as patterns."""
    return frame.select(pl.nth(_positions(names, frame.collect_schema().names())))


def _positions(
    names: Sequence[str] | None, header: Sequence[str], same: Callable[[int, int], bool] | None = None
) -> list[int]:
    if names is None:
        return list(range(len(header)))
    return sorted({find_column(name, header, same) for name in Request(names, ()).with_tickets(header).names})


def has_more_rows(data: pl.LazyFrame | PathLike, than: int) -> bool:
    with running_query() if isinstance(data, pl.LazyFrame) else file_errors(display_name(data)):
        frame = data if isinstance(data, pl.LazyFrame) else scan_parquet(data, ())
        return bool(frame.head(than + 1).select(pl.len()).collect(engine="streaming").item() > than)


def repeatable_query(frame: pl.LazyFrame, names: Sequence[str] | None) -> pl.LazyFrame:
    """Return a query that can be run again. One that is fed by Python code may not be, so its rows are saved."""
    with running_query():
        if "PYTHON SCAN" not in frame.explain(optimized=False):
            return frame
        # The rows may not fit in memory. The file has no name, and is deleted along with the frame.
        with tempfile.TemporaryFile() as file:
            narrowed(frame, names).sink_parquet(file, compression="lz4", statistics=False)
            file.seek(0)
            return pl.scan_parquet(file)


def collect_stream(stream: Any, names: Sequence[str] | None) -> pl.DataFrame:
    """Load these columns of an Arrow stream or a DuckDB relation, or with None all of them."""
    with translating_errors(_stream_failed):
        if type(stream).__name__ == "DuckDBPyRelation":
            return _from_duckdb(stream, names)
        return _through_pyarrow(stream, names) if importlib.util.find_spec("pyarrow") else pl.DataFrame(stream)


def _stream_failed(error: BaseException) -> InputError:
    return bad_input(
        "The query or Arrow stream failed: {reason}. Check that it runs by itself.",
        reason=(str(error) or type(error).__name__).splitlines()[0][:300].rstrip("."),
    )


def _from_duckdb(relation: Any, names: Sequence[str] | None) -> pl.DataFrame:
    def same(one: int, other: int) -> bool:
        return not relation.filter(f"#{one + 1} IS DISTINCT FROM #{other + 1}").limit(1).fetchall()

    # Columns are taken by position, so that no name becomes part of a query.
    places = _positions(names, relation.columns, same)
    return pl.DataFrame(relation.project(", ".join(f"#{place + 1}" for place in places)))


def _through_pyarrow(stream: Any, names: Sequence[str] | None) -> pl.DataFrame:
    import pyarrow as pa

    reader = stream if isinstance(stream, pa.RecordBatchReader) else pa.RecordBatchReader.from_stream(stream)
    places = _positions(names, reader.schema.names)
    schema = pa.schema([reader.schema.field(place) for place in places])
    return pl.DataFrame(pa.Table.from_batches([batch.select(places) for batch in reader], schema))


@dataclass(frozen=True)
class ScanBlock(Columns):
    """A block of rows. `by` has the columns to group by as they were read, and `links` each row's group number."""

    by: Sequence[pl.Series] = ()
    links: Array | None = None


@dataclass(frozen=True, eq=False)
class Scan:
    """A query for the columns that have a role.

    `where` names a row's place, and `guard` words the engine's errors. `stamps` has each file's size and time, which
    show whether it has changed.
    """

    frame: pl.LazyFrame
    roles: Roles
    where: Callable[[int], Message] = at_index
    guard: Callable[[], AbstractContextManager[None]] = running_query
    rows: int | None = None
    stamps: dict[Path, object] = field(default_factory=dict)

    @classmethod
    def of(cls, data: pl.LazyFrame | PathLike, roles: Roles, options: FileOptions) -> "Scan":
        if isinstance(data, pl.LazyFrame):
            with running_query():
                return cls(_checked_columns(data, roles), roles)
        source = find_source(data, normalised_options(options))
        with file_errors(source.name):
            stamps = {file: _stamp(file) for file in parquet_files(data) or ()}
            frame = _checked_columns(scan_parquet(data, [*roles.categories, *roles.numbers]), roles)
            rows = frame.select(pl.len()).collect().item()
        if not rows:
            raise no_rows(source)
        return cls(frame, roles, at_row, partial(file_errors, source.name), rows, stamps)

    def where_grouped_by(self, values: Sequence[pl.Series]) -> "Scan":
        """Keep only the rows that have one of these values in each `by` column. The engine can then skip files."""
        header = self.frame.collect_schema().names()
        places = (find_column(column, header) for _, column in self.roles.by)
        tests = (pl.nth(place).is_in(each.implode()) for place, each in zip(places, values, strict=True))
        return replace(self, frame=self.frame.filter(*tests))

    def blocks(self, advance: Callable[[float], None], *, labels_only: bool = False) -> Iterator[ScanBlock]:
        """Make one pass over the rows, in order. `advance` is called with the number of rows read."""
        numbers, start = [] if labels_only else self.roles.numbers, 0
        by = [] if labels_only else [column for _, column in self.roles.by]
        with self.guarded_pass():
            query = narrowed(self.frame, [*self.roles.label_columns, *numbers, *by])
            for batch in _resized(query.collect_batches(engine="streaming")):
                yield self.converted(batch, numbers, by, start)
                start += len(batch)
                advance(len(batch))

    def converted(self, batch: pl.DataFrame, numbers: Sequence[str], by: Sequence[str], start: int) -> ScanBlock:
        def where(row: int) -> Message:
            return self.where(start + row)

        def series(name: str) -> pl.Series:
            return batch.to_series(find_column(name, batch.columns))

        block = ScanBlock(
            {name: numbers_of(_as_native_type(series(name), name), NumberParser(name, where)) for name in numbers},
            {
                name: _two_integers(series(name)) or categories_of(series(name), name)
                for name in self.roles.label_columns
            },
            where,
            by=list(map(series, by)),
        )
        return self.roles.missing.applied(block)

    @contextmanager
    def guarded_pass(self) -> Iterator[None]:
        """Word the errors of a pass, and refuse it if a file was rewritten meanwhile, whether or not that broke it."""
        try:
            with self.guard():
                yield
        except InputError:
            self._require_unchanged()
            raise
        self._require_unchanged()

    def _require_unchanged(self) -> None:
        if any(_stamp(file) != stamp for file, stamp in self.stamps.items()):
            raise data_changed()


def _resized(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Yield the engine's own batches, which need no copying, but join small ones and slice large ones."""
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
    """Convert the usual labels, two adjacent integers, several times faster than `categories_of` does."""
    is_integer = series.dtype.is_integer() and series.dtype not in (pl.Int128, pl.UInt128)
    if not is_integer or series.null_count() or not len(series):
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


def _checked_columns(frame: pl.LazyFrame, roles: Roles) -> pl.LazyFrame:
    """Select the columns that have a role, and refuse any type that could be read differently in each block."""
    frame = narrowed(frame, [*roles.categories, *roles.numbers])
    large.refuse_tickets(frame.collect_schema())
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


def _as_native_type(series: pl.Series, name: str) -> pl.Series:
    """Convert decimals and 128-bit integers to a type that depends on the column's, not on one block's values."""
    dtype: Any = series.dtype
    if dtype in (pl.Int128, pl.UInt128) or (dtype.is_decimal() and not dtype.scale):
        plain = series.cast(pl.Int64, strict=False)
        fits = plain.null_count() == series.null_count()
    elif dtype.is_decimal():
        # Going through text rounds only once.
        plain = series.cast(pl.String).cast(pl.Float64)
        fits = (plain.abs() < 2.0**53).all()
    else:
        return series
    if not fits:
        raise large.too_large(name)
    return plain

"""Sources that can be read only once. Their named columns are kept, to be read as often as needed."""

import importlib.util
import tempfile
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from baserate._data.files.source import explaining
from baserate._data.large.scan import narrowed, running_query
from baserate._data.spelling import find_column
from baserate._text.messages import bad_input
from baserate.errors import InputError


def may_run_dry(frame: pl.LazyFrame) -> bool:
    """Whether Python code supplies its rows. Nothing tells if that code would supply them a second time."""
    with running_query():
        return "PYTHON SCAN" in frame.explain(optimized=False)


def spooled(frame: pl.LazyFrame, names: Sequence[str]) -> pl.LazyFrame:
    """It may be larger than memory, so it goes to a file that has no name, and ends with the frame."""
    with running_query(), tempfile.TemporaryFile() as file:
        narrowed(frame, names).sink_parquet(file, compression="lz4", statistics=False)
        file.seek(0)
        return pl.scan_parquet(file)


def _stream_failed(error: BaseException) -> InputError:
    return bad_input(
        "The query or Arrow stream failed: {reason}. Check that it runs by itself.",
        reason=(str(error) or type(error).__name__).splitlines()[0][:300].rstrip("."),
    )


def _places(names: Sequence[str] | None, header: Sequence[str], same: Callable[[int, int], bool] | None) -> list[int]:
    return sorted(range(len(header)) if names is None else {find_column(name, header, same) for name in names})


def _of_duckdb(relation: Any, names: Sequence[str] | None) -> pl.DataFrame:
    def same(one: int, other: int) -> bool:
        return not relation.filter(f"#{one + 1} IS DISTINCT FROM #{other + 1}").limit(1).fetchall()

    # By position, so that no name becomes part of a query.
    places = _places(names, relation.columns, same)
    return pl.DataFrame(relation.project(", ".join(f"#{place + 1}" for place in places)))


def _through_pyarrow(stream: Any, names: Sequence[str] | None) -> pl.DataFrame:
    import pyarrow as pa

    reader = stream if isinstance(stream, pa.RecordBatchReader) else pa.RecordBatchReader.from_stream(stream)
    places = _places(names, reader.schema.names, None)
    schema = pa.schema([reader.schema.field(place) for place in places])
    return pl.DataFrame(pa.Table.from_batches([batch.select(places) for batch in reader], schema))


def collected(stream: Any, names: Sequence[str] | None) -> pl.DataFrame:
    """These columns of an Arrow stream, or else all."""
    with explaining(_stream_failed):
        if type(stream).__name__ == "DuckDBPyRelation":
            return _of_duckdb(stream, names)
        return _through_pyarrow(stream, names) if importlib.util.find_spec("pyarrow") else pl.DataFrame(stream)

"""Telling one kind of `data=` from another."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from baserate._data import arrays
from baserate._data.columns import Columns, FileOptions
from baserate._data.counted import Condensed, Streamed
from baserate._data.request import Request
from baserate._data.roles import Roles
from baserate._text import checks
from baserate._text.messages import Option, bad_input
from baserate.errors import InputError

# Up to here the rows are loaded, and so keep every feature.
STREAM_BEYOND_ROWS = 20_000_000


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def _is_lazy(data: Any) -> bool:
    return arrays.library(data) == "polars" and hasattr(data, "collect_batches")


def _is_spark(data: Any) -> bool:
    return arrays.library(data) == "pyspark"


def _refuse_loading_spark() -> InputError:
    return bad_input(
        "A Spark DataFrame is counted on its executors and never loaded, but this call needs the rows. If they fit "
        "in memory, pass data.select(...).toArrow() instead."
    )


def is_arrow_stream(data: Any) -> bool:
    """Tables speak the protocol too, but their columns can be had one by one. A DuckDB relation's are only names."""
    kind = type(data)
    if not hasattr(kind, "__arrow_c_stream__"):
        return False
    if arrays.library(data):
        return hasattr(kind, "read_next_batch")
    return "duckdb" in kind.__module__ or not (hasattr(data, "columns") and hasattr(kind, "__getitem__"))


def opened(data: Any, names: Sequence[str]) -> Any:
    """`data` in a form that can be read more than once. Of a source that cannot, the named columns are kept."""
    if isinstance(data, list | tuple) and data and all(map(is_path, data)):
        from baserate._data.files.listed import listed

        return listed(data)
    if not (is_arrow_stream(data) or _is_lazy(data)):
        return data
    from baserate._data import one_pass

    if _is_lazy(data):
        return one_pass.spooled(data, names) if one_pass.may_run_dry(data) else data
    return one_pass.collected(data, names).lazy()


def streams(data: Any, stream: bool | None) -> bool:
    """Whether `data` is counted block by block, rather than loaded."""
    if data is None and stream is None:
        return False
    wanted = None if stream is None else checks.flag("stream", stream)
    if _is_spark(data):
        if wanted is False:
            raise _refuse_loading_spark()
        return True
    if wanted is False:
        return False
    if is_path(data) or _is_lazy(data):
        from baserate._data.files import parquet_files, reading, scan_parquet
        from baserate._data.large.scan import has_more_rows, running_query

        if not is_path(data):
            with running_query():
                return wanted or has_more_rows(data, STREAM_BEYOND_ROWS)
        if parquet_files(data):
            with reading(data):
                return wanted or has_more_rows(scan_parquet(data, ()), STREAM_BEYOND_ROWS)
    if wanted:
        raise bad_input(
            "{option} needs a Parquet file, a folder of them or a polars LazyFrame. Check the path or convert the "
            "data, or leave the option out.",
            option=Option("stream", True),
        )
    return False


def count_streamed(data: Any, roles: Roles, thresholds: Sequence[float], options: FileOptions) -> Streamed | Condensed:
    """Count the roles's one score, with the named thresholds exact."""
    if not is_path(data):
        refuse_file_options(options)
    if _is_spark(data):
        from baserate._data.large import spark

        return spark.count(data, roles, thresholds)
    from baserate._data.large import streamed
    from baserate._data.large.scan import Scan

    scan = Scan.of_parquet(data, roles, options) if is_path(data) else Scan.of_query(data, roles)
    return streamed.count(scan, thresholds)


def load(data: Any, request: Request) -> Columns:
    """The named columns, whole and in memory."""
    return request.missing.applied(_read(data, request))


def _read(data: Any, request: Request) -> Columns:
    if is_path(data):
        from baserate._data.files.read import read

        return read(data, request)
    refuse_file_options(request.options)
    if _is_spark(data):
        raise _refuse_loading_spark()
    if _is_lazy(data):
        from baserate._data.large.scan import narrowed, running_query

        with running_query():
            data = narrowed(data, request.names).collect()
    named = hasattr(data, "columns") or getattr(getattr(data, "dtype", None), "names", None)
    if not named and not isinstance(data, Mapping):
        raise bad_input(
            "data is a {kind}. Pass a data frame, a mapping of columns, an Arrow stream, a path "
            "or a list of Parquet paths.",
            kind=type(data).__name__,
        )
    return arrays.from_frame(data, request)


def refuse_file_options(options: FileOptions) -> None:
    for name, value in vars(options).items():
        if value is not None:
            raise bad_input("{option} applies only when data= is the path of a file.", option=Option(name, value))

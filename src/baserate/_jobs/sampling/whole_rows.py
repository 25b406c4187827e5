"""Reading every column of a few rows, from any source, as a polars frame."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from baserate._formulas.parallel import Array
from baserate._jobs.sampling.sheet import SPREADSHEET_DIGITS
from baserate._reading import arrays, sources
from baserate._reading.columns import Columns
from baserate._reading.files.book import open_workbook
from baserate._reading.files.columnar import is_interval, scan_columnar
from baserate._reading.files.delimited import DelimitedFile
from baserate._reading.files.jsonl import json_objects
from baserate._reading.files.packages import package_head
from baserate._reading.files.read import find_source
from baserate._reading.files.source import COLUMNAR, BufferedStdin, FileSource, file_errors
from baserate._reading.files.text import TextFile
from baserate._reading.files.workbook import read_workbook, sheet_rows
from baserate._reading.frames import as_shown
from baserate._reading.large.scan import collect_stream, repeatable_query, running_query
from baserate._reading.request import Request, normalised_options
from baserate._reading.rereading import data_changed
from baserate._reading.scale import Scale
from baserate._reading.sources import Inputs
from baserate._reading.spelling import find_column
from baserate._wording.messages import bad_input

_WHOLE, _FRACTION = f"-?(0|[1-9][0-9]{{0,{SPREADSHEET_DIGITS - 1}}})", r"\.[0-9]+([eE][-+]?[0-9]+)?|[eE]-[0-9]+"
_ROW = "\0row"


def rereadable(data: Any) -> Any:
    """Return a source that can be read a second time, with all its columns."""
    if sources.is_path(data) and (os.fspath(data) == "-" or (os.path.exists(data) and not _is_on_disk(data))):  # noqa: PTH110
        return BufferedStdin(origin=os.fspath(data))
    if sources.is_lazy_frame(data):
        return repeatable_query(data, None)
    return collect_stream(data, None) if sources.is_arrow_stream(data) else data


def _is_on_disk(path: Any) -> bool:
    return os.path.isfile(path) or os.path.isdir(path)  # noqa: PTH112, PTH113 (unlike Path's, these take any name)


def _as_text(cell: object) -> str:
    return json.dumps(cell, ensure_ascii=False, default=str) if isinstance(cell, list | dict) else str(as_shown(cell))


def _numbers_if_plain(texts: pl.Series, *, decimal_comma: bool) -> pl.Series:
    """Convert text to numbers, unless that could lose something: a leading zero, a sign, or the digits of an id."""
    plain = texts.str.replace_all(".", "_", literal=True).str.replace(",", ".") if decimal_comma else texts
    if not texts.count() or not plain.str.contains(f"^{_WHOLE}({_FRACTION})?$").all():
        return texts
    decimals = plain.str.extract(r"\.([0-9]+)$")
    # A last zero is part of a code such as 250.10, unless all the values have as many decimals, as amounts do.
    if decimals.str.contains(".0$").any() and decimals.str.len_bytes().drop_nulls().n_unique() > 1:
        return texts
    return plain.cast(pl.Int64 if plain.str.contains(f"^{_WHOLE}$").all() else pl.Float64)


def series_of(cells: Iterable[object]) -> pl.Series:
    """Type a column of Python values. If they are of several kinds, they all become text."""
    values = [None if arrays.is_absent(cell) or cell == "" or cell != cell else cell for cell in cells]
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {float} and all(
        x is None or (isinstance(x, float) and x.is_integer() and abs(x) < 2**53) for x in values
    ):
        return pl.Series(values).cast(pl.Int64)
    if kinds == {int, float} and all(not isinstance(x, int) or abs(x) < 2**53 for x in values):
        return pl.Series(values, dtype=pl.Float64, strict=False)
    if len(kinds) == 1 and not kinds & {list, dict, tuple}:
        with suppress(TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            if (series := pl.Series(values)).dtype != pl.Object:
                return series
    return pl.Series([None if cell is None else _as_text(cell) for cell in values], dtype=pl.String)


def frame_of(header: Iterable[object], columns: Iterable[pl.Series]) -> pl.DataFrame:
    """Name the columns. One with no name is kept only if it holds something, and a repeated name gets its place."""
    found: dict[str, pl.Series] = {}
    for place, (name, column) in enumerate(zip(map(str, header), columns, strict=False), 1):
        if name or column.count():
            found[f"{name} ({place})".strip() if name in found or not name else name] = column
    return pl.DataFrame(found)


def with_scores(frame: pl.DataFrame, name: str, scores: Array, scale: Scale) -> pl.DataFrame:
    """Check that the rows are those that were drawn, and give them their scores as numbers if they were text."""
    if len(frame) != len(scores):
        raise data_changed()
    own, values = frame.to_series(find_column(name, frame.columns)), scale.thresholds(scores)
    if scale.grades or scale.censored:
        return frame
    if own.dtype.is_float() and not np.allclose(own.to_numpy(), values, rtol=1e-6, atol=0):
        raise data_changed()
    return (
        frame if own.dtype.is_numeric() or own.dtype == pl.Boolean else frame.with_columns(pl.Series(own.name, values))
    )


def of_query(frame: pl.LazyFrame, rows: Array) -> pl.DataFrame:
    if intervals := [name for name, dtype in frame.collect_schema().items() if is_interval(dtype)]:
        raise bad_input("The intervals in {names:list} cannot be copied. Drop or convert them.", names=intervals)
    wanted = pl.col(_ROW).is_in(pl.Series(rows, dtype=pl.get_index_type()).implode())
    return frame.with_row_index(_ROW).filter(wanted).drop(_ROW).collect(engine="streaming")


def _of_text(table: DelimitedFile, loaded: Columns, rows: Array) -> pl.DataFrame:
    found, start, comma = [], 0, loaded.decimal_comma and not loaded.has_points
    for records in table.blocks():
        used = np.flatnonzero(records.used_fields > 0)
        if len(own := rows[(rows >= start) & (rows < start + len(used))]):
            found.append(records.cells(range(table.width))[used[own - start]])
        start += len(used)
    return frame_of(
        table.layout.names,
        (_numbers_if_plain(column.replace("", None), decimal_comma=comma) for column in pl.concat(found)),
    )


def _of_cells(header: Sequence[object], rows: Sequence[Sequence[object]]) -> pl.DataFrame:
    return frame_of(header, map(series_of, zip(*rows, strict=True)))


def _of_file(source: FileSource, request: Request, loaded: Columns, rows: Array) -> pl.DataFrame:
    if source.kind == "text":
        return _of_text(DelimitedFile(source, request), loaded, rows)
    if source.kind in COLUMNAR:
        return of_query(scan_columnar(source, None), rows)
    if source.kind == "workbook":
        with open_workbook(source) as book:
            table = read_workbook(book, replace(request, numbers=(), categories=request.names))
            lines = {table.rows[row] for row in rows.tolist()}
            cells = [row for line, row in enumerate(sheet_rows(book.sheet(table.sheet))) if line in lines]
        return _of_cells(table.columns.header, cells)
    if source.kind == "jsonl":
        wanted, text = set(rows.tolist()), TextFile(source, request.options.encoding)
        objects = [_unpaired(pairs) for row, (_, pairs) in enumerate(json_objects(text)) if row in wanted]
        header = list(dict.fromkeys(key for each in objects for key in each))
        return _of_cells(header, [list(map(each.get, header)) for each in objects])
    columns = package_head(source, request.options.encoding, lambda _: int(rows[-1]) + 1)
    return frame_of(columns, (series_of(cells[row] for row in rows.tolist()) for cells in columns.values()))


def _unpaired(value: Any) -> Any:
    """Turn the pairs in which `json_objects` gives an object back into one."""
    if isinstance(value, tuple):
        return {key: _unpaired(each) for key, each in value}
    return list(map(_unpaired, value)) if isinstance(value, list) else value


def _column(values: Any, rows: Array) -> pl.Series:
    if arrays.library(values) in ("polars", "pyarrow"):
        return pl.Series(values).gather(rows)
    if arrays.library(values) == "pandas":
        values, rows = values.take(rows), np.arange(len(rows))
        values = values.to_numpy() if isinstance(values.dtype, np.dtype) else values.tolist()
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind in "biuf":
        return pl.Series(values[rows], nan_to_null=True)
    if type(values) is np.ndarray and values.dtype.kind in "Mm":
        return pl.Series(values[rows].astype(f"{values.dtype.kind}8[us]"))
    cells = (values[row] for row in rows.tolist())
    return series_of(cell.tolist() if isinstance(cell, np.generic | np.ndarray) else cell for cell in cells)


def _of_frame(frame: Any, rows: Array) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame):
        return frame[rows]
    header = arrays.header_of(frame)
    columns = [arrays.column_at(frame, header, place) for place in range(len(header))]
    if isinstance(frame, Mapping) and len(set(map(len, columns))) > 1:
        raise bad_input("The columns of data differ in length. Give each one value per row.")
    # pandas keeps ids in the index, and without them nobody could find the rows again.
    if hasattr(frame, "iloc") and (any(frame.index.names) or not np.array_equal(frame.index, np.arange(len(frame)))):
        header += [name or "index" for name in frame.index.names]
        columns += map(frame.index.get_level_values, range(frame.index.nlevels))
    return frame_of(header, (_column(column, rows) for column in columns))


def taken(inputs: Inputs, loaded: Columns, rows: Array) -> pl.DataFrame:
    """Return these rows, which are ascending, of the data from which the `inputs` have `loaded` some columns."""
    if sources.is_lazy_frame(data := inputs.source):
        with running_query():
            return of_query(data, rows)
    if not sources.is_path(data):
        return _of_frame(data, rows)
    request = replace(inputs.request, options=normalised_options(inputs.options))
    source = find_source(data, request.options)
    with file_errors(source.name):
        return _of_file(source, request, loaded, rows)

"""A copy of a file with one more column."""

import functools
import gzip
import io
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baserate._data.columns import Columns, FileOptions
from baserate._data.files.append_text import append_delimited, append_json_lines
from baserate._data.files.append_xlsx import append_xlsx
from baserate._data.files.book import open_book
from baserate._data.files.columnar import is_interval, read_scan, scan_columnar, with_orders
from baserate._data.files.delimited import Delimited
from baserate._data.files.jsonl import read_json_lines
from baserate._data.files.packages import package_frame, read_package
from baserate._data.files.read import find_source, read, with_rows
from baserate._data.files.source import COLUMNAR, Source, guarded, local
from baserate._data.files.workbook import read_workbook
from baserate._data.missing import NONE_MISSING, MissingValues
from baserate._data.request import Request, checked
from baserate._data.spelling import fold
from baserate._text import output
from baserate._text.messages import bad_input, msg
from baserate._text.note import Note
from baserate._text.output import OutputKind, PathLike
from baserate._text.progress import progress
from baserate._text.safe import printable
from baserate.errors import InputError

_SUFFIXES = {
    "text": (".csv", ".tsv", ".txt"),
    "jsonl": (".jsonl", ".ndjson", ".json"),
    "parquet": (".parquet", ".pq"),
    "arrow": (".arrow", ".feather", ".ipc"),
    "arrows": (".arrows", ".arrow", ".ipc"),
    "workbook": (".xlsx", ".xlsm"),
}
_KNOWN_SUFFIXES = {suffix for suffixes in _SUFFIXES.values() for suffix in suffixes} | {
    *(".xls", ".xlsb", ".ods", ".sav", ".zsav", ".por", ".dta", ".sas7bdat", ".xpt", ".zip", ".bz2", ".xz", ".zst")
}
# These describe the old set of columns, and would hide the new one.
_STALE_METADATA = ("ARROW:schema", "org.apache.spark", "parquet.avro", "avro.schema", "iceberg.schema")


def append_column(
    source: PathLike,
    destination: PathLike,
    *,
    score: str,
    name: str,
    compute: Callable[[Columns], NDArray[np.float64]],
    options: FileOptions,
    missing: MissingValues = NONE_MISSING,
) -> tuple[Note, ...]:
    """Write `source` to `destination` with a column `name`, computed from the column `score`. NaN is left empty.

    Returns the notes from reading and from writing.
    """
    if os.fspath(destination) == "-":
        raise bad_input("The new file cannot go to standard output. Give a file name.")
    output.require_unused(destination, [] if os.fspath(source) == "-" else [local(source)])
    if not name.strip() or printable(name) != name:
        raise bad_input("{name:quote} cannot be the name of a column. Choose another name.", name=name)
    request = Request([score], [], checked(options), missing)
    missing.require_among([score])
    kind = OutputKind(
        msg("a table with the columns {names:list}", names=[score, name]),
        functools.cache(lambda file: _has(file, [score, name], request)),
    )
    output.check_destination(destination, kind)
    opened = find_source(source, request.options, held=True)
    if opened.is_folder and local(source).resolve() in Path(destination).resolve().parents:
        raise bad_input("'{path}' is inside the folder being read. Choose another place.", path=destination)
    job = _Job(opened, request, Path(destination), name, compute, io.BytesIO())
    # It is all written to memory first, so that no library stands between a full disk and its message.
    with guarded(opened.name):
        by_kind = {"text": job.text, "jsonl": job.json_lines, "workbook": job.workbook}
        notes = by_kind.get(opened.kind, job.columnar if opened.kind in COLUMNAR else job.package)()
    with progress(msg("Writing '{path}'", path=destination)):
        content = job.out.getbuffer()
        packed = job.destination.suffix.lower() == ".gz"
        output.write(destination, gzip.compress(content, 6) if packed else content, kind)
    return notes


def _has(file: Path, columns: list[str], request: Request) -> bool:
    """The input never has the new column, and an earlier output does. One made from SPSS takes none of the options."""
    for each in dict.fromkeys([request.options, FileOptions()]):
        with suppress(InputError):
            return bool(read(file.absolute(), replace(request, numbers=columns, options=each)))
    return False


def _is_beyond_polars(dtype: pl.DataType) -> bool:
    return is_interval(dtype) or any(
        int(digits) > 38 for digits in re.findall(r"Decimal\(precision=([0-9]+)", str(dtype))
    )


def _is_saturated(column: pl.Series) -> bool:
    """polars reads an INT96 time that nanoseconds cannot hold as the last that they can."""
    if column.dtype == pl.Struct:
        return any(map(_is_saturated, column.struct.unnest()))
    if column.dtype in (pl.List, pl.Array):
        return _is_saturated(column.explode(empty_as_null=True))
    return column.dtype == pl.Datetime and column.to_physical().max() == 2**63 - 1


@dataclass(frozen=True)
class _Job:
    source: Source
    request: Request
    destination: Path
    name: str
    compute: Callable[[Columns], NDArray[np.float64]]
    out: io.BytesIO

    def text(self) -> tuple[Note, ...]:
        self._keep_format()
        table = Delimited(self.source, self.request)
        columns, decimal_comma = table.read()
        append_delimited(table, decimal_comma, self.name, self._values(columns, table.layout.names).tolist(), self.out)
        return columns.notes

    def json_lines(self) -> tuple[Note, ...]:
        self._keep_format()
        lines = read_json_lines(self.source, self.request)
        append_json_lines(self.source, lines, self.name, self._values(lines.columns, lines.keys).tolist(), self.out)
        return lines.columns.notes

    def workbook(self) -> tuple[Note, ...]:
        with open_book(self.source) as book:
            if book.format != "xlsx":
                raise bad_input(
                    "A column cannot be added to an {kind} file without losing some of what it holds. "
                    "Save {file} as xlsx or CSV first.",
                    kind=book.format,
                    file=self.source.name,
                )
            # Excel will not open a workbook with macros under the name of one without, nor the reverse.
            macros = b"macroEnabled.main" in book.archive.read("[Content_Types].xml")
            self._require_suffix([".xlsm" if macros else ".xlsx"])
            table = read_workbook(book, self.request)
            append_xlsx(book, table, self.name, self._values(table.columns, table.header).tolist(), self.out)
        return table.columns.notes

    def columnar(self) -> tuple[Note, ...]:
        self._keep_format()
        source, scan = self.source, scan_columnar(self.source, None)
        self._refuse([name for name, dtype in scan.collect_schema().items() if _is_beyond_polars(dtype)])
        frame = with_orders(scan.collect(), source)
        self._refuse([column.name for column in frame if _is_saturated(column)])
        frame = self._extended(frame, columns := read_scan(frame.lazy(), self.request, source))
        if source.kind == "parquet":
            metadata = {} if source.is_folder else pl.read_parquet_metadata(source.packed())
            kept = {key: value for key, value in metadata.items() if not key.startswith(_STALE_METADATA)}
            frame.write_parquet(self.out, metadata=kept or None)
        else:
            write = frame.write_ipc if source.kind == "arrow" else frame.write_ipc_stream
            write(self.out, compat_level=pl.CompatLevel.oldest())
        return columns.notes

    def _refuse(self, columns: list[str]) -> None:
        if columns:
            raise bad_input(
                "{names:list} in {file} cannot be copied unchanged: it is an interval, a decimal has over 38 digits, "
                "or an INT96 time lies outside the years 1677 to 2262. Drop or convert it, or call recalibrate() from "
                "Python.",
                names=columns,
                file=self.source.name,
            )

    def package(self) -> tuple[Note, ...]:
        self._require_suffix([".csv", ".parquet"])
        columns = read_package(self.source, self.request)
        frame = self._extended(package_frame(self.source, self.request.options.encoding), columns)
        if self.destination.suffix.lower() == ".csv":
            frame.write_csv(self.out, include_bom=True)
        else:
            frame.write_parquet(self.out)
        text = msg(
            "'{path}' holds the stored codes without their labels, and user-defined missing values are empty in it.",
            path=self.destination,
        )
        return (*columns.notes, Note("format_changed", text))

    def _extended(self, frame: pl.DataFrame, columns: Columns) -> pl.DataFrame:
        return frame.hstack([pl.Series(self.name, self._values(columns, frame.columns), nan_to_null=True)])

    def _values(self, columns: Columns, header: Sequence[str]) -> NDArray[np.float64]:
        if fold(self.name) in map(fold, header):
            raise bad_input(
                "{file} already has a column {name:quote}. Choose another name.", file=self.source.name, name=self.name
            )
        return np.asarray(self.compute(self.request.missing.applied(with_rows(columns, self.source))), np.float64)

    def _keep_format(self) -> None:
        name = self.destination.name.lower()
        suffix = Path(name.removesuffix(".gz") if self.source.kind in ("text", "jsonl") else name).suffix
        if suffix in {*_KNOWN_SUFFIXES, ".gz"} - set(_SUFFIXES[self.source.kind]):
            self._require_suffix(_SUFFIXES[self.source.kind])

    def _require_suffix(self, suffixes: Sequence[str]) -> None:
        if self.destination.suffix.lower() not in suffixes:
            raise bad_input(
                "{file} cannot be written in the format that '{path}' names. End the name in one of {suffixes:list}.",
                file=self.source.name,
                path=self.destination,
                suffixes=suffixes,
            )

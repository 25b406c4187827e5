"""A copy of a file with one more column."""

import gzip
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baserate._data.columns import Columns, FileOptions
from baserate._data.files.append_text import append_delimited, append_json_lines
from baserate._data.files.append_xlsx import append_xlsx
from baserate._data.files.book import open_book
from baserate._data.files.columnar import read_scan, scan_columnar
from baserate._data.files.delimited import read_delimited
from baserate._data.files.jsonl import read_json_lines
from baserate._data.files.packages import package_frame, read_package
from baserate._data.files.read import find_source, with_rows
from baserate._data.files.request import Request, checked
from baserate._data.files.source import COLUMNAR, Source, guarded, local
from baserate._data.files.workbook import read_workbook
from baserate._data.spelling import fold
from baserate._text.messages import msg
from baserate._text.note import Note
from baserate._text.output import PathLike, check_destination, writing
from baserate._text.progress import progress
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
) -> tuple[Note, ...]:
    """Write `source` to `destination` with a column `name`, computed from the column `score`. NaN is left empty.

    Returns the notes from reading and from writing.
    """
    if os.fspath(destination) == "-":
        raise InputError(msg("The new file cannot go to standard output. Give a file name."))
    check_destination(destination, [] if os.fspath(source) == "-" else [local(source)])
    if not name.strip() or any(char < " " for char in name):
        raise InputError(msg("{name:quote} cannot be the name of a column. Choose another name.", name=name))
    request = Request([score], [], checked(options))
    opened = find_source(source, request.options)
    if isinstance(opened.content, Path) and opened.content.resolve() in Path(destination).resolve().parents:
        raise InputError(msg("'{path}' is inside the folder being read. Choose another place.", path=destination))
    job = _Job(opened, request, Path(destination), name, compute)
    if opened.kind in ("text", "jsonl"):
        return job.text()
    if opened.kind == "workbook":
        return job.workbook()
    return job.columnar() if opened.kind in COLUMNAR else job.package()


@dataclass(frozen=True)
class _Job:
    source: Source
    request: Request
    destination: Path
    name: str
    compute: Callable[[Columns], NDArray[np.float64]]

    def text(self) -> tuple[Note, ...]:
        self._keep_format()
        if self.source.kind == "jsonl":
            with guarded(self.source.name):
                lines = read_json_lines(self.source, self.request)
            values = self._values(lines.columns, lines.keys).tolist()
            with self._output() as out:
                append_json_lines(self.source, lines, self.name, values, out)
            return lines.columns.notes
        with guarded(self.source.name):
            table = read_delimited(self.source, self.request)
        values = self._values(table.columns, table.layout.header).tolist()
        with self._output() as out:
            append_delimited(self.source, table, self.name, values, out)
        return table.columns.notes

    def workbook(self) -> tuple[Note, ...]:
        with guarded(self.source.name), open_book(self.source) as book:
            if book.format != "xlsx":
                raise InputError(
                    msg(
                        "A column cannot be added to an {kind} file without losing some of what it holds. "
                        "Save {file} as xlsx or CSV first.",
                        kind=book.format,
                        file=self.source.name,
                    )
                )
            # Excel will not open a workbook with macros under the name of one without, nor the reverse.
            macros = b"macroEnabled.main" in book.archive.read("[Content_Types].xml")
            self._require_suffix([".xlsm" if macros else ".xlsx"])
            table = read_workbook(book, self.request)
        values = self._values(table.columns, table.header).tolist()
        with self._output() as out, open_book(self.source) as book:
            append_xlsx(book, table, self.name, values, out)
        return table.columns.notes

    def columnar(self) -> tuple[Note, ...]:
        self._keep_format()
        metadata = {}
        with guarded(self.source.name):
            frame = scan_columnar(self.source).collect()
            columns = read_scan(frame.lazy(), self.request)
            if self.source.kind == "parquet" and not (
                isinstance(self.source.content, Path) and self.source.content.is_dir()
            ):
                with self.source.open() as stream:
                    metadata = pl.read_parquet_metadata(stream)
        frame = self._extended(frame, columns)
        with self._output() as out:
            if self.source.kind == "parquet":
                kept = {key: value for key, value in metadata.items() if not key.startswith(_STALE_METADATA)}
                frame.write_parquet(out, metadata=kept or None)
            elif self.source.kind == "arrow":
                frame.write_ipc(out, compat_level=pl.CompatLevel.oldest())
            else:
                frame.write_ipc_stream(out, compat_level=pl.CompatLevel.oldest())
        return columns.notes

    def package(self) -> tuple[Note, ...]:
        self._require_suffix([".csv", ".parquet"])
        with guarded(self.source.name):
            columns = read_package(self.source, self.request)
            frame = package_frame(self.source, self.request.options.encoding)
        frame = self._extended(frame, columns)
        with self._output() as out:
            if self.destination.suffix.lower() == ".csv":
                frame.write_csv(out, include_bom=True)
            else:
                frame.write_parquet(out)
        text = msg(
            "'{path}' holds the stored codes without their labels, and user-defined missing values are empty in it.",
            path=self.destination,
        )
        return (*columns.notes, Note("format_changed", text))

    def _extended(self, frame: pl.DataFrame, columns: Columns) -> pl.DataFrame:
        return frame.hstack([pl.Series(self.name, self._values(columns, frame.columns), nan_to_null=True)])

    def _values(self, columns: Columns, header: Sequence[str]) -> NDArray[np.float64]:
        if fold(self.name) in map(fold, header):
            raise InputError(
                msg(
                    "{file} already has a column {name:quote}. Choose another name.",
                    file=self.source.name,
                    name=self.name,
                )
            )
        return np.asarray(self.compute(with_rows(columns, self.source)), np.float64)

    def _keep_format(self) -> None:
        name = self.destination.name.lower()
        suffix = Path(name.removesuffix(".gz") if self.source.kind in ("text", "jsonl") else name).suffix
        if suffix in {*_KNOWN_SUFFIXES, ".gz"} - set(_SUFFIXES[self.source.kind]):
            self._require_suffix(_SUFFIXES[self.source.kind])

    def _require_suffix(self, suffixes: Sequence[str]) -> None:
        if self.destination.suffix.lower() not in suffixes:
            raise InputError(
                msg(
                    "{file} cannot be written in the format that '{path}' names. "
                    "End the name in one of {suffixes:list}.",
                    file=self.source.name,
                    path=self.destination,
                    suffixes=suffixes,
                )
            )

    @contextmanager
    def _output(self) -> Iterator[IO[bytes]]:
        with (
            progress(msg("Writing '{path}'", path=self.destination)),
            writing(self.destination) as temporary,
            temporary.open("wb") as out,
        ):
            if self.destination.suffix.lower() != ".gz":
                yield out
                return
            with gzip.GzipFile(self.destination.stem, "wb", 6, out) as packed:
                yield cast(IO[bytes], packed)

"""Reading the named columns of a file, by handing it to the reader for its format."""

from dataclasses import replace

from baserate._reading.columns import Columns
from baserate._reading.files.book import open_workbook
from baserate._reading.files.columnar import parquet_files, read_scan, scan_columnar
from baserate._reading.files.delimited import DelimitedFile
from baserate._reading.files.jsonl import read_json_lines
from baserate._reading.files.packages import read_package
from baserate._reading.files.source import (
    COLUMNAR,
    FileSource,
    ParquetFileList,
    display_name,
    file_errors,
    local_path,
    open_source,
)
from baserate._reading.files.text import TextFile
from baserate._reading.files.workbook import read_workbook
from baserate._reading.request import FileOptions, Request, normalised_options
from baserate._wording.messages import Option, bad_input, msg
from baserate._wording.progress import progress
from baserate._writing import PathLike
from baserate.errors import InputError


def read_file(path: PathLike, request: Request) -> Columns:
    """Read the requested columns of a file, of a folder of Parquet files, or of standard input if `path` is "-"."""
    request = replace(request, options=normalised_options(request.options))
    source = find_source(path, request.options)
    with file_errors(source.name):
        return require_rows(_read_by_format(source, request), source)


def _read_by_format(source: FileSource, request: Request) -> Columns:
    if source.kind == "text":
        return DelimitedFile(source, request).read()
    if source.kind == "jsonl":
        return read_json_lines(TextFile(source, request.options.encoding), request)[0]
    with progress(msg("Reading {file}", file=source.name)):
        if source.kind in COLUMNAR:
            return read_scan(scan_columnar(source, request.names), request, source)
        if source.kind == "workbook":
            with open_workbook(source) as book:
                return read_workbook(book, request).columns
        return read_package(source, request)


def find_source(path: PathLike, options: FileOptions, *, in_memory: bool = False) -> FileSource:
    """Open a file or a folder, and refuse the options that do not apply to its format."""
    if parquet_files(path) and local_path(path).is_dir():
        source = FileSource(
            display_name(path), local_path(path), "parquet", listed=path if isinstance(path, ParquetFileList) else None
        )
    else:
        source = open_source(path, in_memory=in_memory)
    applies = {
        "sheet": source.kind == "workbook",
        "separator": source.kind == "text",
        "encoding": source.kind not in (*COLUMNAR, "workbook"),
    }
    for option, allowed in applies.items():
        if not allowed and getattr(options, option) is not None:
            raise bad_input(
                "{option} does not apply to the format of {file}. Leave it out.",
                option=Option(option),
                file=source.name,
            )
    return source


def require_rows(columns: Columns, source: FileSource) -> Columns:
    """Return the columns, unless they have no rows."""
    arrays = [each.values for each in columns.numbers.values()] + [each.codes for each in columns.categories.values()]
    if not any(map(len, arrays)):
        raise no_rows(source)
    return columns


def no_rows(source: FileSource) -> InputError:
    return bad_input(
        "{file} has column names, but no rows under them. Check that it is the right file.", file=source.name
    )

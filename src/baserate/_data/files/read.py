"""The one way in: from a path to the reader for its format."""

from collections.abc import Sequence
from dataclasses import replace

from baserate._data.columns import Columns, FileOptions
from baserate._data.files.book import open_book
from baserate._data.files.columnar import parquet_files, read_scan, scan_columnar
from baserate._data.files.delimited import Delimited
from baserate._data.files.jsonl import read_json_lines
from baserate._data.files.packages import read_package
from baserate._data.files.source import COLUMNAR, Listed, Source, guarded, local, named, open_source
from baserate._data.files.workbook import read_workbook
from baserate._data.request import Request, checked
from baserate._text.messages import Option, bad_input, msg
from baserate._text.output import PathLike
from baserate._text.progress import progress
from baserate.errors import InputError


def read_columns(path: PathLike, *, numbers: Sequence[str], categories: Sequence[str], options: FileOptions) -> Columns:
    """The named columns of a file, of a folder of Parquet files, or of standard input if `path` is "-"."""
    return read(path, Request(numbers, categories, options))


def read(path: PathLike, request: Request) -> Columns:
    request = replace(request, options=checked(request.options))
    source = find_source(path, request.options)
    with guarded(source.name):
        if source.kind == "text":
            return with_rows(Delimited(source, request).read()[0], source)
        if source.kind == "jsonl":
            return read_json_lines(source, request).columns
        with progress(msg("Reading {file}", file=source.name)):
            if source.kind in COLUMNAR:
                return with_rows(read_scan(scan_columnar(source, request.names), request, source), source)
            if source.kind != "workbook":
                return with_rows(read_package(source, request), source)
            with open_book(source) as book:
                return with_rows(read_workbook(book, request).columns, source)


def find_source(path: PathLike, options: FileOptions, *, held: bool = False) -> Source:
    folder = parquet_files(path) and local(path).is_dir()
    listed = path if isinstance(path, Listed) else None
    source = Source(named(path), local(path), "parquet", listed=listed) if folder else open_source(path, held=held)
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


def with_rows(columns: Columns, source: Source) -> Columns:
    arrays = [each.values for each in columns.numbers.values()] + [each.codes for each in columns.categories.values()]
    if not any(map(len, arrays)):
        raise no_rows(source)
    return columns


def no_rows(source: Source) -> InputError:
    return bad_input(
        "{file} has column names, but no rows under them. Check that it is the right file.", file=source.name
    )

"""The one way in: from a path to the reader for its format."""

from collections.abc import Sequence

from baserate._data.columns import Columns, FileOptions
from baserate._data.files.columnar import read_scan, scan_columnar
from baserate._data.files.delimited import read_delimited
from baserate._data.files.request import Request, checked
from baserate._data.files.source import guarded, open_source
from baserate._data.output import PathLike


def read_columns(path: PathLike, *, numbers: Sequence[str], categories: Sequence[str], options: FileOptions) -> Columns:
    request = Request(numbers, categories, checked(options))
    source = open_source(path)
    with guarded(source.name):
        if source.kind == "text":
            return read_delimited(source, request).columns
        return read_scan(scan_columnar(source), request)

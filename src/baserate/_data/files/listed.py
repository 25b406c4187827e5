"""Parquet files and folders that were named one by one, as one table."""

import os
from collections.abc import Sequence
from pathlib import Path

from baserate._data.files.columnar import parquet_files
from baserate._data.files.source import Listed, local, named, open_source
from baserate._text.messages import bad_input
from baserate._text.output import PathLike


def listed(paths: Sequence[PathLike]) -> Listed:
    """Folders such as `day=1` become columns, even if all the files share them."""
    files: dict[Path, Path] = {}
    for path in paths:
        if not (found := parquet_files(path)):
            if os.fspath(path) != "-":
                open_source(path)  # for its error, if there is no such file
            raise bad_input(
                "{file} is not Parquet. Several files are read as one only if they all are.", file=named(path)
            )
        for file in found:
            if file.resolve() in files:
                raise bad_input("{file} is named twice, so its rows would count twice. Name it once.", file=named(file))
            files[file.resolve()] = Path(os.path.normpath(local(file)))
    root = Path(os.path.commonpath([file.parent for file in files.values()]))
    while "=" in root.name:
        root = root.parent
    return Listed(root, tuple(files.values()))

"""Reading Parquet files, folders and lists of them, and Arrow files."""

import importlib.util
import itertools
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from baserate._reading.arrays import as_enum
from baserate._reading.columns import Columns
from baserate._reading.files.source import (
    FileSource,
    ParquetFileList,
    corrupt_file,
    display_name,
    encrypted_file,
    file_errors,
    format_from_signature,
    local_path,
    open_source,
)
from baserate._reading.frames import frame_columns
from baserate._reading.request import TICKETS, Request
from baserate._reading.spelling import fold
from baserate._wording.messages import Message, bad_input, msg
from baserate._writing import PathLike

_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def parquet_files(path: PathLike) -> list[Path] | None:
    """Return the Parquet files that a path means: itself, or those under it. Return None if there are none."""
    if isinstance(path, ParquetFileList):
        return list(path.files)
    if os.fspath(path) in ("-", ""):
        return None
    root = local_path(path)
    with file_errors(display_name(path)):
        if not root.is_dir():
            return [root] if root.is_file() and _is_parquet(root) else None
        for above in {*root.parents, *root.resolve().parents}:
            _refuse_versioned_table(above)
        return _files_under(root, {root.resolve()}) or None


def list_parquet_files(paths: Sequence[PathLike]) -> ParquetFileList:
    """Combine several paths into one source. Folders such as `day=1` become columns, even if all files share them."""
    files: dict[Path, Path] = {}
    for path in paths:
        if not (found := parquet_files(path)):
            if os.fspath(path) != "-":
                open_source(path)  # for its error, if there is no such file
            raise bad_input(
                "{file} is not Parquet. Several files are read as one only if they all are.", file=display_name(path)
            )
        for file in found:
            if file.resolve() in files:
                raise bad_input(
                    "{file} is named twice, so its rows would count twice. Name it once.", file=display_name(file)
                )
            files[file.resolve()] = Path(os.path.normpath(local_path(file)))
    root = Path(os.path.commonpath([file.parent for file in files.values()]))
    while "=" in root.name:
        root = root.parent
    return ParquetFileList(root, tuple(files.values()))


def _refuse_versioned_table(folder: Path) -> None:
    iceberg = any(folder.glob("metadata/[v0-9]*.metadata.json"))
    if iceberg or (folder / "_delta_log").is_dir() or (folder / ".hoodie").is_dir():
        raise bad_input(
            "{file} is a versioned table (Delta, Iceberg or Hudi), whose files also hold deleted rows. "
            "Export it as plain Parquet.",
            file=display_name(folder),
        )


def _files_under(folder: Path, seen: set[Path]) -> list[Path]:
    """List the Parquet files under a folder, without hidden files, checksums and markers such as _SUCCESS."""
    _refuse_versioned_table(folder)
    found = []
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith(".") or entry.suffix == ".crc" or (entry.name[0] == "_" and "=" not in entry.name):
            continue
        # A link such as "latest" must not count the same rows again.
        if entry.resolve() in seen:
            continue
        seen.add(entry.resolve())
        if entry.is_dir():
            found += _files_under(entry, seen)
        # A file named .parquet that lacks the signature is corrupt. It is kept, to be refused rather than skipped.
        elif entry.suffix.lower() == ".parquet" or (entry.is_file() and _is_parquet(entry)):
            found.append(entry)
    return found


def _is_parquet(file: Path) -> bool:
    with file.open("rb") as stream:
        return format_from_signature(stream.read(8)) == "parquet"


def scan_parquet(path: PathLike, needed: Sequence[str] | None) -> pl.LazyFrame:
    """Scan the rows of `parquet_files(path)` in order. Folders such as `label=1` below `path` become columns.

    A table gains columns over time, so those in which the files differ are left out. They are refused if they are
    `needed`, and None means that all are.
    """
    files, root = parquet_files(path) or [], local_path(path)
    schemas = [_schema(file, display_name(path if file == root else file)) for file in files]
    partitions = [
        _partition_values(file.relative_to(root), schema) for file, schema in zip(files, schemas, strict=True)
    ]
    uneven: set[str] = set()
    for file, schema, partition in zip(files, schemas, partitions, strict=True):
        differing = {name for name, _ in schema.items() ^ schemas[0].items()}
        differing |= partition.keys() ^ partitions[0].keys()
        if wanted := [name for name in differing if needed is None or fold(name) in map(fold, [*needed, TICKETS])]:
            raise bad_input(
                "'{first}' and '{other}' differ in the columns {names:list}. "
                "Give one file, or a folder whose files have the same columns and types.",
                first=files[0],
                other=file,
                names=sorted(wanted),
            )
        uneven |= differing
    types = {key: _partition_type([each[key] for each in partitions]) for key in partitions[0] if key not in uneven}
    scans = []
    for (schema, partition), group in itertools.groupby(
        zip(files, schemas, partitions, strict=True), key=lambda each: each[1:]
    ):
        scan = _scan([file for file, _, _ in group])
        if uneven:
            scan = scan.select(pl.nth([place for place, name in enumerate(schema) if name not in uneven]))
        constants = (pl.lit(partition[key], pl.String).cast(dtype).alias(key) for key, dtype in types.items())
        scans.append(scan.with_columns(constants))
    return pl.concat(scans, how="diagonal") if len(scans) > 1 else scans[0]


def _scan(files: list[Path]) -> pl.LazyFrame:
    # polars' own partitions would read 01 as 1, and let a folder above the one given overwrite a column.
    return pl.scan_parquet(files, glob=False, hive_partitioning=False)


def _schema(file: Path, name: Message) -> dict[str, pl.DataType]:
    with file_errors(name):
        if FileSource(name, file).head().startswith(b"PARE"):
            raise encrypted_file(name)
        return dict(_scan([file]).collect_schema())


def _partition_values(relative: Path, schema: dict[str, pl.DataType]) -> dict[str, str | None]:
    """Return the columns that folders such as `label=1` give a file, unless the file has them itself."""
    pairs = [part.partition("=") for part in relative.parts[:-1] if "=" in part]
    return {
        unquote(key): None if value == _NULL_PARTITION else unquote(value)
        for key, _, value in pairs
        if unquote(key) not in schema
    }


def _partition_type(values: list[str | None]) -> type[pl.DataType]:
    whole = all(value is None or re.fullmatch(r"0|-?[1-9][0-9]{0,17}", value) for value in values)
    return pl.Int64 if whole else pl.String


def scan_columnar(source: FileSource, needed: Sequence[str] | None) -> pl.LazyFrame:
    """Scan a Parquet or Arrow source. `needed` is as in `scan_parquet`."""
    if source.kind == "parquet" and isinstance(source.content, Path):
        return scan_parquet(source.listed or source.content, needed)
    if source.head().startswith(b"PARE"):
        raise encrypted_file(source.name)
    content = source.content.read_bytes() if isinstance(source.content, Path) else source.content
    if source.kind != "arrows":
        return pl.scan_parquet(content) if source.kind == "parquet" else pl.scan_ipc(content)
    # Cut between two batches, a stream would read as a shorter table.
    if not content.endswith(_END_OF_STREAM):
        raise corrupt_file(source.name, "Arrow IPC")
    return pl.read_ipc_stream(content).lazy()


def read_scan(scan: pl.LazyFrame, request: Request, source: FileSource) -> Columns:
    request = request.with_tickets(header := scan.collect_schema().names())
    positions = request.positions(header)
    frame = scan.select(pl.nth(sorted(set(positions.values())))).collect()
    return replace(frame_columns(with_declared_orders(frame, source), request, at_row), header=header)


def with_declared_orders(frame: pl.DataFrame, source: FileSource) -> pl.DataFrame:
    """Turn ordered dictionary columns into Enums. polars drops their order, so it takes pyarrow to find it."""
    names = [name for name, dtype in frame.schema.items() if dtype == pl.Categorical]
    if not names or source.kind == "arrows" or source.is_folder or not importlib.util.find_spec("pyarrow"):
        return frame
    with source.open() as stream:
        reader = importlib.import_module("pyarrow.parquet" if source.kind == "parquet" else "pyarrow.feather")
        table = reader.read_table(stream, columns=names)
    return frame.with_columns(enum for name in names if (enum := as_enum(name, table[name])) is not None)


def is_interval(dtype: pl.DataType) -> bool:
    """Tell whether a type is an interval, which polars shows as a struct and can neither read nor write."""
    return re.search(r"Struct\(\{'months': \w+, 'days': \w+, '\w+seconds'", str(dtype)) is not None


def at_row(row: int) -> Message:
    return msg("row {n}", n=row + 1)
